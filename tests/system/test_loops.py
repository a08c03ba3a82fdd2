"""How tarmill.Loader fits ordinary code: peeks, breaks, threads, ranks, transforms and forks."""

import itertools
import os
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from harness import write_tar
from mixed_shards import column, loader_of, write_dataset

import tarmill
from tools.jobs import command, free_port

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

TEXT = {"text": {"text": "txt"}}
STEPS = 10


def text_shard(path, count, bad=()):
    return write_tar(path, {f"{n}.txt": b"\xff" if n in bad else b"%d" % n for n in range(count)})


@pytest.fixture(scope="module")
def shard(tmp_path_factory):
    return text_shard(tmp_path_factory.mktemp("text") / "a.tar", 8 * STEPS + 3)


@pytest.fixture
def loader(shard):
    return loader_of(shard, TEXT, 8, "train")


@pytest.fixture(scope="module")
def stream(shard):
    """The batches of an undisturbed loader."""
    calm = loader_of(shard, TEXT, 8, "train")
    return [batch for _ in range(4) for batch in calm]


@pytest.mark.parametrize("steps", [[0], [1], [STEPS - 1], range(STEPS)])
def test_a_peek_inside_a_loop_disturbs_nothing(loader, stream, steps):
    seen = []
    for step, batch in enumerate(loader):
        seen.append(batch)
        if step in steps:
            next(iter(loader))
        if step < STEPS - 1:
            assert (loader.epoch, loader.state_dict()["taken"]) == (0, 8 * len(seen))
    assert (seen, loader.epoch) == (stream[:STEPS], 1)
    assert list(loader) == stream[STEPS : 2 * STEPS]


def test_peeks_before_the_loops_cost_nothing(loader, stream):
    kept = iter(loader)
    assert next(kept) == next(iter(loader)) == stream[0]
    seen = []
    while loader.epoch < 3:
        seen += loader
    assert seen == stream[: 3 * STEPS]


def test_a_peek_after_a_resume_loses_no_batch(shard, loader, stream):
    list(itertools.islice(loader, 4))
    resumed = loader_of(shard, TEXT, 8, "train")
    resumed.load_state_dict(loader.state_dict())
    next(iter(resumed))
    assert list(resumed) == stream[4:STEPS]


def test_a_break_ends_the_epoch_and_the_next_goes_on(loader, stream):
    seen = []
    while loader.epoch < 3:
        for step, batch in enumerate(loader):
            seen.append(batch)
            if step == 1:
                break
    assert seen == stream[:6]


def test_a_script_that_only_ever_takes_one_batch_still_moves_on(loader, stream):
    seen = []
    while loader.epoch < 5:
        seen.append(next(iter(loader)))
    assert seen == [stream[0]] * 3 + stream[:5]


def test_an_epoch_of_one_batch_counts_and_a_peek_at_it_does_not(shard):
    loader = loader_of(shard, TEXT, 80, "train")
    first = next(iter(loader))
    assert loader.epoch == 0
    assert (list(loader), loader.epoch) == ([first], 1)


@pytest.mark.parametrize("shares_an_iterator", [True, False])
def test_no_two_threads_get_one_batch(loader, stream, shares_an_iterator):
    source = iter(loader) if shares_an_iterator else loader
    together = threading.Barrier(4)

    def take_all(_):
        together.wait()
        return list(source)

    with ThreadPoolExecutor(4) as threads:
        seen = list(itertools.chain(*threads.map(take_all, range(4))))
    epochs = 1 if shares_an_iterator else 4
    assert (sorted(map(stream.index, seen)), loader.epoch) == (list(range(epochs * STEPS)), epochs)


def test_a_peek_from_another_thread_keeps_its_batch(loader, stream):
    loop = iter(loader)
    seen = [next(loop), next(loop)]
    with ThreadPoolExecutor() as threads:
        assert threads.submit(lambda: next(iter(loader))).result() == stream[2]
    assert (seen + list(loop), loader.epoch) == (stream[:2] + stream[3 : STEPS + 1], 1)


def test_validation_deals_every_good_sample_once_in_equal_numbers_of_batches(tmp_path, start):
    choices, endpoint = random.Random(0), f"tcp://127.0.0.1:{free_port()}"
    count, bad = 41, {3, 8, 9, 10, 11, 40}
    recipe = [f"data.val={text_shard(tmp_path / 'a.tar', count, bad)}", "data.outputs={key: key}"]
    start(command("tarmill-loader", "serve", *recipe, "--bind", endpoint)).wait_to_say("serving at")
    shapes = [(4, 1), (4, 2), (10, 4), (5, 8), (64, 3)]
    for size, ranks in shapes + [(choices.randint(3, 20), choices.randint(1, 4)) for _ in range(8)]:
        loaders = [
            loader_of(None, TEXT, size, loaders=endpoint, rank=rank, world_size=ranks)
            for rank in range(ranks)
        ]
        batches = [list(loader) for loader in loaders]
        assert {len(own) for own in batches} == {len(loaders[0])}, (size, ranks)
        assert all(1 <= len(batch["text"]) <= size for own in batches for batch in own)
        seen = sorted(map(int, column(itertools.chain(*batches), "text")))
        assert seen == [n for n in range(count) if n not in bad], (size, ranks)


def test_validation_resumes_on_other_ranks(shard):
    def ranks(size, count):
        return [loader_of(shard, TEXT, size, rank=r, world_size=count) for r in range(count)]

    first, second = ranks(8, 2), ranks(7, 3)
    seen = [batch for loader in first for batch in itertools.islice(loader, 2)]
    for loader in second:
        loader.load_state_dict(first[0].state_dict())
        seen += loader
    assert sorted(map(int, column(seen, "text"))) == list(range(8 * STEPS + 3))


def test_batches_of_one_go_as_far_as_they_can(tmp_path):
    shard = text_shard(tmp_path / "a.tar", 6, bad={0, 2, 5})
    assert column(loader_of(shard, TEXT, 1), "text") == ["1", "3", "4"]
    with pytest.raises(ValueError, match="none left for a batch"):
        list(loader_of(shard, TEXT, 1, rank=0, world_size=2))
    with pytest.raises(ValueError, match="cannot give 4 ranks equal numbers"):
        iter(loader_of(shard, TEXT, 1, rank=0, world_size=4))


def test_without_padding_the_default_outputs_have_no_filler(tmp_path):
    folder = write_dataset(tmp_path, 9, {4: {"jpg": b""}})
    for split, count in (("train", 8), ("val", 8)):
        labels = torch.cat(
            [labels for _, labels in loader_of(folder, None, 4, split, padding=False)]
        )
        assert (len(labels), int(labels.min())) == (count, 0)


GROUPS = """
import sys, torch.distributed as dist, tarmill
shard, store, rank = sys.argv[1], sys.argv[2], int(sys.argv[3])
dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
own = [dist.new_group([r]) for r in range(2)][rank]
for how in ({}, {"group": own}, {"rank": 0, "world_size": 1}, {"group": dist.group.WORLD}):
    loader = tarmill.Loader(shard, 8, "val", outputs={"key": "key"}, threads=1, **how)
    print("first key", next(iter(loader))["key"][0], "of", len(loader))
dist.destroy_process_group()
"""


def test_a_group_or_a_rank_decides_who_shares_the_data(shard, start, tmp_path):
    env = {"PYTHONPATH": Path(tarmill.__file__).parent.parent, "GLOO_SOCKET_IFNAME": "lo"}
    jobs = [
        start([sys.executable, "-c", GROUPS, shard, tmp_path / "s", rank], env) for rank in "01"
    ]
    assert [job.wait() for job in jobs] == [0, 0]
    lines = [line[10:] for line in jobs[1].output().splitlines() if line.startswith("first key")]
    assert lines == ["8 of 6", "0 of 11", "0 of 11", "8 of 6"]


@pytest.mark.parametrize(
    "mistake", [{"rank": 0}, {"rank": 2, "world_size": 2}, {"transform": abs, "workers": -1}]
)
def test_a_mistake_is_named(shard, mistake):
    with pytest.raises(ValueError, match=list(mistake)[-1].replace("rank", "rank and")):
        loader_of(shard, TEXT, **mistake)


def with_noise(batch, generator):
    return batch, torch.rand(1, generator=generator).item()


def test_a_transform_gives_the_same_in_order_on_any_workers_and_after_a_resume(shard, stream):
    def transformed(workers):
        return loader_of(shard, TEXT, 8, "train", transform=with_noise, workers=workers)

    expected = list(transformed(0))
    assert [batch for batch, _ in expected] == stream[:STEPS]
    assert len({noise for _, noise in expected}) == STEPS
    first = transformed(3)
    seen = list(itertools.islice(first, 4))
    second = pickle.loads(pickle.dumps(transformed(1)))
    second.load_state_dict(first.state_dict())
    assert seen + list(second) == expected


def test_transforms_run_together_ahead_of_the_loop_and_their_errors_reach_it(shard, stream):
    together = threading.Barrier(2, timeout=60)

    def transform(batch, _):
        if batch in stream[1:3]:
            together.wait()
        if batch == stream[3]:
            raise KeyError("mine")
        return batch

    loader = loader_of(shard, TEXT, 8, "train", transform=transform, workers=2)
    loop = iter(loader)
    assert list(itertools.islice(loop, 3)) == stream[:3]
    with pytest.raises(KeyError, match="mine"):
        next(loop)
    assert loader.state_dict()["taken"] == 24


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_batch_that_a_forked_child_holds_does_not_change(shards):
    loop = iter(loader_of(shards, None, 16, "train"))
    images, _ = next(loop)
    before = images.tolist()
    wait, signal = os.pipe()
    child = os.fork()
    if child == 0:
        os.read(wait, 1)
        os._exit(int(images.tolist() != before))
    del images
    assert sum(1 for _ in loop) > 8
    os.write(signal, b".")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
