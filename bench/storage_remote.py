"""The storage benchmark's cases on remote shards, all served on loopback."""

import contextlib
import math
import os
import shutil
import signal
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from unittest import mock

from bench.common_parts import Verdicts, imagenet_copies, output_of, serving
from bench.epoch_cost import Epoch, cold_epoch, empty_cache, epoch_from, webdataset_epoch
from bench.slow_nginx import slow_nginx
from tests.system.hub_server import REPOSITORY, Hub
from tools.jobs import command

# Whole blocks of the order. A last block of another width is read in single samples, and would be a
# third of so short an epoch, against about 0.3% of ImageNet's.
IMAGES = 6 * 16 * 128
SHARD_SIZE = ["--shard-size", "100MB"]
PEER = "Python webdataset"
PEER_IMAGES = 750  # One shard. The peer reads shards one by one, so more would only take longer.
LOCAL, FIRST = "local", ", new"
LONG_RUNS = "data.shuffle.run=16"  # The default for a large dataset.


def packed_copies(work: Path, images: int, *options: object) -> Path:
    """Shards of that many ImageNet JPEGs, with seek tables."""
    folder = imagenet_copies(work, math.ceil(images / 250))
    copies = sorted(folder.glob("*/*_1.*"))
    for surplus in copies[: -images % 250]:
        surplus.unlink()
    output_of(command("shardtool", "pack", folder, work / "shards", "--val-share", 0, *options))
    shutil.rmtree(folder)
    return work / "shards"


def stored_bytes(shards: Path) -> int:
    return sum(tar.stat().st_size for tar in shards.glob("*.tar"))


def cpu_ratio(remote: Sequence[Epoch], local: Sequence[Epoch]) -> float:
    return statistics.median(
        far.cpu_per_image / near.cpu_per_image for far, near in zip(remote, local, strict=True)
    )


@contextlib.contextmanager
def places_of(shards: Path) -> Iterator[dict[str, object]]:
    with slow_nginx(shards, 0.02) as near, slow_nginx(shards, 0.1) as far:
        yield {LOCAL: shards, "20 ms": near.url, "100 ms": far.url}


def compare(
    name: str, readers: Mapping[str, Callable[[], Epoch]], rounds: int, verdicts: Verdicts
) -> None:
    """Reads from each place once in every round. Ratios are taken within rounds."""
    turns = [{place: read() for place, read in readers.items()} for _ in range(rounds)]
    for place in readers:
        case, epochs = f"{name}, {place}", [turn[place] for turn in turns]
        cpu = statistics.median(epoch.cpu_per_image for epoch in epochs)
        waiting = statistics.median(epoch.percent_waiting for epoch in epochs)
        verdicts.tell(f"{case}: images a second", statistics.median(e.rate for e in epochs))
        verdicts.tell(f"{case}: µs of CPU time an image", cpu * 1e6)
        for what, figure, target in [
            ("CPU time against local", cpu_ratio(epochs, [turn[LOCAL] for turn in turns]), 1.3),
            ("% of the time that the decoder waits", waiting, 5),
        ]:
            if name == PEER or name.endswith(FIRST) or place == LOCAL:
                verdicts.tell(f"{case}: {what}", figure)
            else:
                verdicts.at_most(f"{case}: {what}", figure, target)


def compare_cold_caches(shards: Path, run: int, rounds: int, verdicts: Verdicts) -> None:
    """Each place has one loader, whose cache is emptied before every epoch.

    The first epoch is told apart, since it also pays for memory, threads and connections.
    """
    with contextlib.ExitStack() as stack:

        def reader_of(place: object) -> Callable[[], Epoch]:
            work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            loaders = stack.enter_context(
                serving(work, 1, f"data.train={place}/", empty_cache(work))
            )

            def read() -> Epoch:
                empty_cache(work)
                return epoch_from(loaders, IMAGES, f"data.shuffle.run={run}")

            return read

        places = stack.enter_context(places_of(shards))
        readers = {name: reader_of(place) for name, place in places.items()}
        compare(f"runs of {run}{FIRST}", readers, 1, verdicts)
        compare(f"runs of {run}", readers, rounds, verdicts)


def on_cold(work: Path, rounds: int, verdicts: Verdicts) -> None:
    compare_cold_caches(packed_copies(work, IMAGES, *SHARD_SIZE), 16, rounds, verdicts)


def on_single_samples(work: Path, rounds: int, verdicts: Verdicts) -> None:
    compare_cold_caches(packed_copies(work, IMAGES, *SHARD_SIZE), 1, rounds, verdicts)


def on_webdataset(work: Path, rounds: int, verdicts: Verdicts) -> None:
    shards = packed_copies(work, PEER_IMAGES, *SHARD_SIZE)
    tars = sorted(shards.glob("*.tar"))
    with places_of(shards) as places:
        readers = {name: partial(webdataset_epoch, place, tars) for name, place in places.items()}
        compare(PEER, readers, rounds, verdicts)


def on_shared_cache(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    shards = packed_copies(work, IMAGES, *SHARD_SIZE)
    with slow_nginx(shards, 0.02) as server:
        for run in (16, 1):
            data = [f"data.train={server.url}/", empty_cache(work)]
            for seed, (epoch, target) in enumerate([("first", 1.1), ("second", 0)]):
                with serving(work, 4, *data) as loaders:
                    epoch_from(loaders, IMAGES, f"data.shuffle.run={run}", f"seed={seed}")
                what = f"4 loaders, runs of {run}, {epoch} epoch: bytes per byte stored"
                verdicts.at_most(what, server.take_bytes_sent() / stored_bytes(shards), target)


def on_rest(work: Path, rounds: int, verdicts: Verdicts) -> None:
    """With no cache, whatever is prefetched twice comes from the server twice."""
    shards = packed_copies(work, IMAGES, *SHARD_SIZE)
    with slow_nginx(shards, 0.02) as server:

        def fetched(signals: Mapping[float, int]) -> float:
            with serving(work, 4, f"data.train={server.url}/", "data.cache=none") as loaders:
                victim = list(loaders.values())[1]
                for seconds, number in signals.items():
                    threading.Timer(seconds, victim.signal_all, [number]).start()
                epoch_from(loaders, IMAGES, LONG_RUNS, "batch.micro=16")
            return server.take_bytes_sent() / stored_bytes(shards)

        faults = {"calm": {}, "one frozen for 1 s": {1.5: signal.SIGSTOP, 2.5: signal.SIGCONT}}
        for name, signals in faults.items():
            median = statistics.median(fetched(signals) for _ in range(rounds))
            verdicts.tell(f"4 loaders with no cache, {name}: bytes per byte stored", median)


def on_open_files(work: Path, rounds: int, verdicts: Verdicts) -> None:
    shards = packed_copies(work, IMAGES, *SHARD_SIZE)
    its_tars = sorted(shards.glob("*.tar"))[:1]
    with slow_nginx(shards, 0.02) as server:
        contestants: dict[str, Callable[[list[str]], Epoch]] = {
            "runs of 1": lambda limit: cold_epoch(
                work, f"{server.url}/", IMAGES, "data.shuffle.run=1", before=limit
            ),
            PEER: lambda limit: webdataset_epoch(server.url, its_tars, limit),
        }
        for name, epoch_of in contestants.items():
            share = statistics.median(
                epoch_of(["prlimit", "--nofile=1024"]).rate / epoch_of([]).rate
                for _ in range(rounds)
            )
            verdicts.tell(f"{name}, 1,024 open files: share of the usual speed", share)


def on_hub(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    images = 1000
    shards = packed_copies(work, images, "--shard-samples", 10)
    tars, hub = sorted(shards.glob("*.tar")), Hub(shards)
    hub.large_suffixes = {".tar", ".idx"}

    def take_resolves() -> float:
        total = hub.resolves.total() - hub.resolves["_info.json"]
        hub.resolves.clear()
        return total / len(tars)

    with (
        hub.running(),
        mock.patch.dict(os.environ, HF_ENDPOINT=hub.url, HF_HUB_DISABLE_IMPLICIT_TOKEN="1"),
    ):
        name = f"hf://datasets/{REPOSITORY}"
        cold_epoch(work, name, images)
        verdicts.at_most("the Hub, with indexes: resolves for each shard", take_resolves(), 2)
        for index in shards.glob("*.idx"):
            index.unlink()
        cold_epoch(work, name, images)
        verdicts.at_most("the Hub, without indexes: resolves for each shard", take_resolves(), 2)
        webdataset_epoch(f"{hub.url}/datasets/{REPOSITORY}/resolve/main", tars)
        verdicts.tell(f"the Hub, {PEER}: resolves for each shard", take_resolves())
