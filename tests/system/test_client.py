"""tarmill.Loader, against what `tarmill-loader dump` says that the stream is."""

import contextlib
import itertools
import json
import os
import pickle
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
import torch
from harness import FIXTURES, TRAIN_SAMPLES, VAL_SAMPLES, call, dump
from PIL import Image

import tarmill
from tools.jobs import children_of, command, free_port, is_running

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

ENVIRONMENT = {"PYTHONPATH": Path(tarmill.__file__).parent.parent, "GLOO_SOCKET_IFNAME": "lo"}
# An area that no vector width divides, and large enough to travel through shared memory.
AUGMENT = {
    "train": [{"random_resized_crop": {"size": 61}}, "flip"],
    "val": [{"resize": {"size": [24, 32]}}],
}


def arguments(shards, batch_size, split="train", **more):
    given = {"shards": str(shards), "batch_size": batch_size, "split": split}
    return given | {"augment": AUGMENT[split], "seed": 7, "normalize": None, "threads": 1} | more


def loader_of(*given, **more):
    return tarmill.Loader(**arguments(*given, **more))


def joined(batches):
    return [torch.cat(parts) for parts in zip(*batches, strict=True)]


@pytest.fixture(scope="session")
def stream(shards, tmp_path_factory):
    """Checks that batches hold the samples from a position on, and returns the next position."""
    dumped = {}
    for split, count in (("train", 3 * TRAIN_SAMPLES), ("val", VAL_SAMPLES)):
        out = tmp_path_factory.mktemp(split)
        recipe = [f"data.train={shards}", f"augment={json.dumps(AUGMENT)}", "seed=7"]
        samples = dump(out, *recipe, "--split", split, "--count", count)
        pixels = numpy.stack([Image.open(out / sample["file"]) for sample in samples])
        labels = [sample["label"] for sample in samples]
        dumped[split] = torch.tensor(pixels).permute(0, 3, 1, 2), torch.tensor(labels)

    def check(batches, first=0, split="train"):
        images, labels = joined(batches)
        kept = labels != -100
        end = first + int(kept.sum())
        assert torch.equal(labels[kept], dumped[split][1][first:end])
        assert torch.equal(images[kept], dumped[split][0][first:end])
        return end

    return check


def own_loaders():
    def serves(pid):
        return is_running(pid) and b"\0serve\0" in Path(f"/proc/{pid}/cmdline").read_bytes()

    return set(filter(serves, children_of(os.getpid())))


def test_a_loop_is_an_epochs_whole_steps_and_the_next_goes_on(shards, stream):
    loader = loader_of(shards, 16)
    assert (len(loader), loader.samples, loader.classes) == (12, TRAIN_SAMPLES, 5)
    assert loader.class_names == json.loads((shards / "_info.json").read_text())["classes"]
    assert stream(loader) == 192
    assert stream(itertools.islice(loader, 3), 192) == 240
    assert stream(loader, 240) == 432
    assert loader.epoch == 3


@pytest.mark.parametrize("split", ["train", "val"])
def test_images_are_normalised_exactly_as_on_a_device(shards, split):
    from tarmill._pixels import normalized, read_levels

    pixels = joined(loader_of(shards, 8, split))[0]
    normalize = {"mean": [0.1, 0.5, 0.7], "std": [0.2, 1, 3]}
    images = joined(loader_of(shards, 8, split, normalize=normalize))[0]
    assert images.is_contiguous()
    assert torch.equal(images, normalized(pixels, read_levels(normalize)))
    mean, deviation = torch.tensor(list(normalize.values())).view(2, 3, 1, 1)
    torch.testing.assert_close(images, (pixels / 255 - mean) / deviation)


def test_the_defaults_are_imagenets_and_tensors_go_to_the_device(shards):
    images, labels = next(iter(tarmill.Loader(shards, 4, device="meta")))
    assert (images.shape, images.dtype) == ((4, 3, 224, 224), torch.float32)
    assert (images.is_meta, labels.is_meta, labels.dtype) == (True, True, torch.int64)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gets_what_the_cpu_does(shards):
    loaders = [loader_of(shards, 16, normalize="imagenet", device=d) for d in ("cuda", "cpu")]
    torch.testing.assert_close(*map(joined, loaders), check_device=False)


def test_a_bad_image_keeps_its_position_and_is_named_once(capfd):
    loader = loader_of(FIXTURES / "shards/damaged-images.tar", 4, "val")
    for _ in range(2):
        assert joined(loader)[1].tolist() == [0, -100, -100, -100, 4, -100, -100, -100]
    assert capfd.readouterr().err.count("cut_jpeg") == 1


def test_ranks_share_the_stream_and_one_goes_on_where_two_stopped(shards, stream, start, tmp_path):
    tasks = {
        "train": {"arguments": arguments(shards, 8), "steps": 5},
        "val": {"arguments": arguments(shards, 20, "val"), "steps": None},
    }
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    script = Path(__file__).with_name("client_rank.py")
    jobs = [start([sys.executable, script, tmp_path, rank, "2"], ENVIRONMENT) for rank in "01"]
    assert [job.wait() for job in jobs] == [0, 0]
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")

    def in_step_order(name):
        steps = zip(first[name]["batches"], second[name]["batches"], strict=True)
        return list(itertools.chain(*steps))

    assert (first["train"]["len"], first["val"]["len"]) == (12, 2)
    assert stream(in_step_order("train")) == 80
    assert stream(in_step_order("val"), split="val") == VAL_SAMPLES
    assert second["val"]["batches"][1][1].tolist() == [-100] * 20
    assert first["train"]["state"] == second["train"]["state"]

    alone = loader_of(shards, 8)
    alone.load_state_dict(first["train"]["state"])
    assert stream(alone, 80) == 200
    assert stream(alone, 200) == 400


def test_any_history_of_resumes_gives_the_stream_of_the_first_start(shards):
    local = {"data": {"shuffle": {"run": 4}}}  # Then the order depends on the first batch size.
    with loader_of(shards, 12, **local) as calm:
        state = calm.state_dict()
        expected = joined([batch for _ in range(4) for batch in calm])[0]
    loaders = [loader_of(shards, size, **local) for size in (3, 10, 32)]
    choices, seen = random.Random(0), []
    while sum(len(images) for images, _ in seen) < 500:
        loader = choices.choice(loaders)
        loader.load_state_dict(json.loads(json.dumps(state)))
        seen += itertools.islice(loader, choices.randint(1, 7))
        state = loader.state_dict()
    images = joined(seen)[0]
    assert torch.equal(images, expected[: len(images)])


def test_a_state_from_the_first_release_still_resumes(stream, shards):
    loader = loader_of(shards, 10, "val")
    order = loader.state_dict()["order"] | {"split": "val", "seed": 7, "run": 1, "width": 1}
    loader.load_state_dict({"version": 1, "epoch": 4, "position": 30, "taken": 30, "order": order})
    assert stream(loader, 30, "val") == VAL_SAMPLES
    assert (stream(loader, 0, "val"), loader.epoch) == (VAL_SAMPLES, 6)


def test_remote_loaders_stand_in_for_each_other(shards, stream, start, tmp_path):
    call("tarmill-loader", "keygen", tmp_path / "keys")
    endpoints = [f"tcp://127.0.0.1:{free_port()}" for _ in range(3)]
    serve = ["serve", f"data.train={shards}", "--keys", tmp_path / "keys", "--bind"]
    servers = [start(command("tarmill-loader", *serve, endpoint)) for endpoint in endpoints]
    for server in servers:
        server.wait_to_say("serving at")
    loader = loader_of(None, 2, loaders=endpoints, keys=tmp_path / "keys")
    position = stream(loader)
    servers[0].kill()
    servers[1].signal_all(signal.SIGSTOP)
    assert stream(loader, position) == 404


def test_its_own_loader_is_restarted_outlives_a_thread_and_ends_with_it(shards, stream):
    before = own_loaders()
    with ThreadPoolExecutor() as threads:
        loader = threads.submit(loader_of, shards, 8).result()
    (server,) = own_loaders() - before
    assert stream(loader) == 200
    os.kill(server, signal.SIGKILL)
    assert stream(loader, 200) == 400

    copy = pickle.loads(pickle.dumps(loader))
    loader.close()
    assert not own_loaders() - before
    assert stream(copy, 400) == 600


def test_a_loader_that_keeps_dying_ends_the_loop_with_the_cure(shards):
    before = own_loaders()
    # Endless, since a loader that is killed late may have served a whole epoch.
    batches = itertools.chain.from_iterable(itertools.repeat(loader_of(shards, 8)))

    def kill_each():
        while not waited.done():
            for server in own_loaders() - before:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(server, signal.SIGKILL)

    for server in own_loaders() - before:
        os.kill(server, signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        waited = threads.submit(all, batches)
        kill_each()
    with pytest.raises(OSError, match="keeps dying"):
        waited.result()


INTERRUPTED = """
import os, signal, sys, tarmill
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
loader = tarmill.Loader(sys.argv[1], 1, "val", "[{resize: {size: [8, 8]}}]")
if os.fork() == 0:
    sys.exit()  # A child's end must not be the loader's.
os.wait()
while True:
    try:
        print("receiving", flush=True)
        while True:
            assert all(images.shape == (1, 3, 8, 8) for images, _ in loader)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
        tarmill.Loader(None, loaders=sys.argv[2])
"""


def test_ctrl_c_ends_any_wait_and_leaves_no_process(shards, start):
    nobody = f"tcp://127.0.0.1:{free_port()}"
    job = start([sys.executable, "-c", INTERRUPTED, shards, nobody], ENVIRONMENT)
    job.wait_to_say("receiving")
    (server,) = job.children("serve")
    os.kill(server, signal.SIGSTOP)
    time.sleep(0.5)  # For it to be deep in the wait.
    job.signal_all(signal.SIGINT)
    job.wait_to_say("interrupted")
    time.sleep(0.5)
    job.signal_all(signal.SIGINT)
    assert job.wait() == -signal.SIGINT
    assert "died" not in job.output()
    assert not is_running(server)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"shards": "no-such-folder"}, "no-such-folder"),
        ({"shards": None}, "no shards are given"),
        ({"batch_size": 0}, "batch.micro"),
        ({"batch_size": 204}, "Lower batch_size"),
        ({"split": "test"}, "'train' or 'val'"),
        ({"augment": ["flop"]}, "flip"),
        ({"augment": [abs]}, "as in a recipe"),
        ({"normalize": {"mean": [128] * 3, "std": [64] * 3}}, "from 0 to 1"),
        ({"memory": "lots"}, "memory"),
        ({"data": {"cach": "none"}}, "cache"),
        ({"loaders": ["http://localhost:5555"]}, "tcp://HOST:5555"),
    ],
)
def test_a_mistake_is_named(shards, mistake, words):
    with pytest.raises((ValueError, TypeError, OSError), match=words):
        next(iter(tarmill.Loader(**arguments(shards, 8) | mistake)))


def test_the_state_of_another_stream_is_refused(shards):
    state = loader_of(shards, 8).state_dict()
    with pytest.raises(ValueError, match="another seed: 7"):
        loader_of(shards, 8, seed=8).load_state_dict(state)
    with pytest.raises(ValueError, match="another dataset"):
        loader_of(min(shards.glob("*train*.tar")), 8).load_state_dict(state)
