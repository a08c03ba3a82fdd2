"""What the other loaders fetch while one of them is rested."""

import contextlib
import signal

import pytest
from faulty_server import ShardServer
from harness import call, received, write_tar

from tools.jobs import command

SAMPLES = 2048
# Each of four loaders has two slots, and makes one read for every 64 steps of a slot.
RECIPE = ["batch={micro: 1, global: 8}", "data.shuffle.run=64"]


@pytest.fixture(scope="module")
def site(image_folder, tmp_path_factory):
    root, image = tmp_path_factory.mktemp("site"), min(image_folder.glob("*/*.jpg")).read_bytes()
    members = {}
    for number in range(SAMPLES):
        members |= {f"{number}.jpg": image, f"{number}.cls": b"%d" % (number % 5)}
    call("shardtool", "index", write_tar(root / "a.tar", members))
    return root


def test_the_other_loaders_do_not_fetch_their_prefetched_bytes_again(site, start, tmp_path):
    stored = (site / "a.tar").stat().st_size
    endpoints = [f"ipc://{tmp_path}/{number}" for number in range(4)]
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(ShardServer(site)) for _ in endpoints]
        loaders = []
        for server, endpoint in zip(servers, endpoints, strict=True):
            data = [f"data.train={server.url}/a.tar", "data.cache=none", "--threads", 1]
            loaders.append(start(command("tarmill-loader", "serve", *data, "--bind", endpoint)))
            loaders[-1].wait_to_say("serving at")
            server.take_bytes_sent()

        def freeze_once_the_third_quarter_is_prefetched(transfer):
            if sum(t.length for t in [*servers[0].transfers, transfer]) > 0.7 * stored / 4:
                loaders[0].signal_all(signal.SIGSTOP)

        servers[0].fault_for = freeze_once_the_third_quarter_is_prefetched
        pixels = received(*RECIPE, "--loaders", ",".join(endpoints), samples=SAMPLES)

    assert pixels == received(*RECIPE, f"data.train={site}", samples=SAMPLES)
    transfers = [t for server in servers[1:] for t in server.transfers if t.name == "a.tar"]
    covered = bytearray(stored)
    for transfer in transfers:
        covered[transfer.start : transfer.start + transfer.sent] = b"\1" * transfer.sent
    assert sum(covered) > 0.8 * stored, "the others took over"
    # None need come twice, but a busy machine may have the client rest one more loader by mistake.
    # A new deal of all the work would fetch a quarter of the shard again.
    assert sum(transfer.sent for transfer in transfers) - sum(covered) < 0.1 * stored
