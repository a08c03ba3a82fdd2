"""The limit on open files. Every system test runs under a soft limit of 1,024."""

import os
import resource

import pytest
from faulty_server import ShardServer
from harness import call, received, refusal

from tools.jobs import command, free_port

HARD_LIMIT = ["prlimit", "--nofile=1024"]
# Each sample is a read of its own, and a batch asks for more of them than can be in flight.
SCATTERED = ["batch={micro: 512, global: 512}", "data.patience=1ms"]


@pytest.fixture(scope="module")
def many(shards, tmp_path_factory):
    """1,024 shards of one sample each, with their indexes."""
    few, many = tmp_path_factory.mktemp("few") / "shards", tmp_path_factory.mktemp("many")
    call("shardtool", "reshard", shards, few, "--shard-samples", 1)
    tars = sorted(few.glob("*train*.tar"))
    for number in range(1024):
        for suffix in ("", ".idx"):
            os.link(f"{tars[number % len(tars)]}{suffix}", many / f"{number:04}.tar{suffix}")
    return many


@pytest.fixture(scope="module")
def pixels(many):
    return received(f"data.train={many}", *SCATTERED, samples=1024)


def test_a_program_raises_its_soft_limit(shards, start):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    serve = ["serve", f"data.train={shards}", "--bind", f"tcp://127.0.0.1:{free_port()}"]
    job = start(command("tarmill-loader", *serve))
    job.wait_to_say("serving at")
    assert resource.prlimit(job.process.pid, resource.RLIMIT_NOFILE) == (min(hard, 65536), hard)


def test_local_shards_fit_a_hard_limit(many, pixels):
    assert received(f"data.train={many}", *SCATTERED, samples=1024, before=HARD_LIMIT) == pixels


@pytest.mark.parametrize("limit", [[], HARD_LIMIT], ids=["soft", "hard"])
def test_slow_remote_shards_beside_local_ones_fit_the_limit(many, pixels, tmp_path, limit):
    with ShardServer(many, delay=0.05) as server:
        both = f"data.train={many}/{{0000..0511}}.tar::{server.url}/{{0512..1023}}.tar"
        recipe = [both, f"data.index={many}", f"data.cache={tmp_path}", *SCATTERED]
        assert received(*recipe, samples=1024, before=limit) == pixels


def test_a_lack_of_descriptors_is_named_with_its_cure(shards):
    """Each limit stops another step: libcurl's handle, its resolver or its socket."""
    with ShardServer(shards) as server:
        url = f"http://localhost:{server.server_port}/shapes-val-000000.tar"
        dump = ["dump", f"data.train={url}", "data.cache=none", "data.patience=1ms", "--out", "out"]
        for limit in (4, 5):
            said = refusal("tarmill-loader", *dump, before=["prlimit", f"--nofile={limit}"])
            assert f"Too many open files. Raise the limit of {limit} open files: ulimit -n" in said
