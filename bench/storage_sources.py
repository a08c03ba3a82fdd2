"""The storage benchmark's cases on selections, mixes and balance."""

import itertools
import json
import random
import shutil
import statistics
import time
from pathlib import Path

import webdataset

import tarmill
from bench.common_parts import Verdicts, output_of, peak_megabytes, serving
from bench.epoch_cost import Epoch, empty_cache, epoch_from, webdataset_epoch
from bench.slow_nginx import SlowServer, slow_nginx
from bench.storage_remote import LONG_RUNS, SHARD_SIZE, packed_copies
from bench.storage_scale import BATCH, GROUP, KEYS, linked_dataset, status_megabytes, write_tar
from tools.jobs import ROOT, Run, command, unpack_data

KEPT = 16 * 128  # A whole block of the order.
POOL = 10 * KEPT


def source_of(shards: object, **rules: object) -> str:
    return json.dumps({"shards": shards, **rules}, default=str)


def write_list(file: Path, keys: list[str]) -> Path:
    file.write_text("".join(f"{key}\n" for key in keys))
    return file


def cold_epochs(work: Path, server: SlowServer, source: str) -> tuple[Epoch, int]:
    """An epoch of `KEPT` images with an empty cache, and the bytes that a first one fetches."""
    server.take_bytes_sent()
    with serving(work, 1, f"data.train={source}", empty_cache(work)) as loaders:
        # A process's first epoch also pays for its memory, threads and connections.
        epoch_from(loaders, KEPT, LONG_RUNS)
        fetched = server.take_bytes_sent()
        empty_cache(work)
        return epoch_from(loaders, KEPT, LONG_RUNS), fetched


def on_selection(work: Path, rounds: int, verdicts: Verdicts) -> None:
    shards = packed_copies(work, POOL, *SHARD_SIZE)
    tars = sorted(shards.glob("*.tar"))
    samples = webdataset.WebDataset([str(tar) for tar in tars], shardshuffle=False)
    sizes = {sample["__key__"]: len(sample["jpg"]) for sample in samples if "jpg" in sample}
    kept = random.Random(0).sample(sorted(sizes), KEPT)
    keep = write_list(work / "keep.txt", kept)
    with slow_nginx(shards, 0.02) as server:
        url, shares = f"{server.url}/", []
        for _ in range(rounds):
            whole, _ = cold_epochs(work, server, url)
            tenth, fetched = cold_epochs(work, server, source_of(url, keep=keep))
            shares.append(whole.cpu_per_image / tenth.cpu_per_image)
        kept_bytes = sum(sizes[key] for key in kept)
        verdicts.at_most("keeping 10%: bytes fetched per byte kept", fetched / kept_bytes, 1.2)
        verdicts.at_least(
            "its rate per CPU-second, as a share of the whole's", statistics.median(shares), 0.8
        )
        verdicts.tell("its images per CPU-second", 1 / tenth.cpu_per_image)

        whole = webdataset_epoch(server.url, tars[:3])
        server.take_bytes_sent()
        tenth = webdataset_epoch(server.url, tars, keep=keep)
        verdicts.tell(
            "Python webdataset's select: bytes per byte kept", server.take_bytes_sent() / kept_bytes
        )
        verdicts.tell(
            "its rate per CPU-second, as a share of the whole's",
            whole.cpu_per_image / tenth.cpu_per_image,
        )
        verdicts.tell("its images per CPU-second", 1 / tenth.cpu_per_image)


def opening(work: Path, source: object) -> tuple[float, float, float]:
    """The seconds, peak MB and private MB that a loader takes to open a source by groups."""
    data = [f"data.train={source}", f"data.cache={work / 'cache'}", f"data.shuffle.shards={GROUP}"]
    start = time.monotonic()
    with serving(work, 1, *data) as loaders:
        (pid,) = (job.pid for job in loaders.values())
        return time.monotonic() - start, peak_megabytes(pid), status_megabytes(pid, "RssAnon:")


def on_long_lists(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    """The shards are links to one tar, so a tenth of its keys stands for a tenth of each shard."""
    per_shard, costs = 10_000, []
    for shards in (1000, 10_000):
        folder = linked_dataset(work / f"shards-{shards}", shards, per_shard)
        samples, keep = shards * per_shard, work / "keep.txt"
        with keep.open("w") as file:
            file.writelines(f"{10 * number:09}\n" for number in range(samples // 10))
        seconds, megabytes, _ = opening(work, source_of(folder, keep=keep))
        costs.append((seconds, megabytes))
        what = f"{samples // 10:,} keys against {samples:,} samples"
        verdicts.tell(f"{what}: seconds", seconds)
        verdicts.tell(f"{what}: peak MB", megabytes)
    for measure, small, large in zip(("seconds", "peak MB"), *costs, strict=True):
        verdicts.at_most(f"{measure} at ten times both, as a multiple", large / small, 11)

    again, _, selected = opening(work, source_of(folder, keep=keep))
    opening(work, folder)  # Makes the catalogue.
    _, _, whole = opening(work, folder)
    verdicts.tell("seconds of a later start, which finds the selection cached", again)
    verdicts.at_most(
        "bits of memory for each sample of the dataset", (selected - whole) * 8e6 / samples, 2
    )
    stored = max(file.stat().st_size for file in (work / "cache").rglob("*.idx"))
    verdicts.at_most("bits of cache for each sample of the dataset", stored * 8 / samples, 2)


def on_far_positions(work: Path, rounds: int, verdicts: Verdicts) -> None:
    draw = random.Random(0)
    labels = ((f"{i}.cls", b"%d" % int(1000 ** draw.random() - 1)) for i in range(100_000))
    write_tar(tar := work / "labels.tar", labels)
    sources = [
        {"shards": tar, "weight": 3, "where": {"label": {"min": 10}}},
        {"shards": tar, "weight": 1, "balance": 0.5},
        {"shards": tar, "weight": 0.1},
    ]
    with tarmill.Loader(sources, 16 * BATCH, outputs=KEYS, data={"cache": "none"}) as loader:
        start = loader.state_dict()

        def seconds_from(position: int) -> float:
            loader.load_state_dict(start | {"position": position})
            began = time.monotonic()
            for _ in itertools.islice(loader, 50):
                pass
            return time.monotonic() - began

        ratio = statistics.median(seconds_from(10**12) / seconds_from(0) for _ in range(3 * rounds))
    verdicts.at_most("a mix from position 10^12: time as a multiple of position 0", ratio, 1.1)


def long_tailed_cifar(work: Path, imbalance: int) -> Path:
    """Shards whose classes shrink by one factor, from 5,000 images to 5,000 / `imbalance`."""
    unpack_data("cifar10-jpeg.tar.xz", work)
    for rank, folder in enumerate(sorted((work / "cifar10/train").iterdir())):
        for image in sorted(folder.iterdir())[int(5000 / imbalance ** (rank / 9)) :]:
            image.unlink()
    output_of(command("shardtool", "pack", work / "cifar10", work / "shards"))
    return work / "shards"


def on_balance(work: Path, rounds: int, verdicts: Verdicts) -> None:
    """The test set has 1,000 images of each class, so its top-1 is the mean over the classes."""
    shards, run = long_tailed_cifar(work, 100), work / "run"
    recipe = [
        ROOT / "recipes/cifar10.yaml",
        "length=12ep",
        "schedule={name: cosine, lr: 0.1, warmup: 1ep}",
    ]
    recipe += ["batch={micro: 128}", "every.eval=never", f"run={run}"]
    for balance in (0, 0.5):
        scores = []
        for seed in range(rounds):
            shutil.rmtree(run, ignore_errors=True)
            source = source_of(shards, balance=balance)
            output_of(command("tarmill", "train", *recipe, f"data.train={source}", f"seed={seed}"))
            scores.append(100 * Run(run).events("eval")[-1]["top1"])
        spread = f"{min(scores):.1f} to {max(scores):.1f}"
        verdicts.tell(
            f"balance {balance}: mean per-class accuracy, %", statistics.mean(scores), spread
        )
