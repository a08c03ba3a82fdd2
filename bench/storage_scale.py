"""The storage benchmark's cases on datasets that are too large to open, and on their shuffle."""

import contextlib
import io
import itertools
import json
import os
import random
import statistics
import tarfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import webdataset
from PIL import Image

import tarmill
from bench.common_parts import Verdicts, output_of, peak_megabytes, serving
from bench.slow_nginx import slow_nginx
from tools.jobs import children_of, command

BATCH, GROUP = 256, 16
KEYS = {"key": "key"}
SMALL_CROPS = [{"resize": {"size": [8, 8]}}]
LINKS_PER_FILE = 50_000  # ext4 allows 65,000.


def write_tar(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))


def linked_dataset(folder: Path, shards: int, samples: int) -> Path:
    """Indexed shards of tiny labelled images, which are hard links to a few tars."""
    image = io.BytesIO()
    Image.new("L", (8, 8)).save(image, "PNG")
    draw = random.Random(0)
    (folder / "source").mkdir(parents=True)
    for first in range(0, shards, LINKS_PER_FILE):
        tar = folder / "source" / f"{first}.tar"
        members = (
            {f"{i:09}.png": image.getvalue(), f"{i:09}.cls": b"%d" % draw.randrange(1000)}.items()
            for i in range(samples)
        )
        write_tar(tar, itertools.chain.from_iterable(members))
        output_of(command("shardtool", "index", tar))
        for number in range(first, min(first + LINKS_PER_FILE, shards)):
            os.link(tar, folder / f"{number:06}.tar")
            os.link(f"{tar}.idx", folder / f"{number:06}.tar.idx")
    return folder


@contextlib.contextmanager
def own_loader(
    shards: object, position: int, cache: Path
) -> Iterator[tuple[Iterator[object], int]]:
    """The batches from `position` on, of a shuffle by groups, and their loader's process id."""
    data = {"shuffle": {"shards": GROUP}, "cache": cache}
    before = set(children_of(os.getpid()))
    with tarmill.Loader(str(shards), BATCH, augment=SMALL_CROPS, data=data) as loader:
        loader.load_state_dict(loader.state_dict() | {"position": position})
        (process,) = set(children_of(os.getpid())) - before
        yield iter(loader), process


def on_counts(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    shards, samples = 1024, 1000
    site = linked_dataset(work / "site", shards, samples)
    for index in site.glob("*.idx"):
        index.unlink()
    names = sorted(tar.name for tar in site.glob("*.tar"))
    split = {"filenames": names, "shard_lengths": [samples] * shards}
    (site / "_info.json").write_text(json.dumps({"splits": {"train": split}}))
    size = (site / "000000.tar").stat().st_size
    with slow_nginx(site, 0.02) as server:
        url = f"{server.url}/{{000000..{shards - 1:06}}}.tar"
        start = time.monotonic()
        with own_loader(url, 0, work / "cache") as (batches, _):
            next(batches)
            seconds, fetched = time.monotonic() - start, server.take_bytes_sent() / size
            groups = 8
            for _ in itertools.islice(batches, groups * GROUP * samples // BATCH - 4):
                pass
        in_all = fetched + server.take_bytes_sent() / size

        start = time.monotonic()
        buffer = GROUP * samples
        peer = webdataset.WebDataset(url, shardshuffle=100).shuffle(buffer, initial=buffer)
        next(iter(peer.decode("pil").batched(BATCH)))
        peer_seconds = time.monotonic() - start
    verdicts.tell(f"shards fetched for the first batch, in groups of {GROUP}", fetched)
    verdicts.tell(f"shards fetched for {groups} groups", in_all)
    verdicts.tell("seconds to the first batch", seconds)
    verdicts.tell("the same for Python webdataset, to fill as large a buffer", peer_seconds)


def on_billions(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    shards, samples = 200_000, 10_000
    folder, cache = linked_dataset(work / "shards", shards, samples), work / "cache"
    start = time.monotonic()
    with own_loader(folder, 0, cache) as (_, process):
        verdicts.tell(
            "seconds of the first start, which makes a catalogue", time.monotonic() - start
        )
        verdicts.at_most("its MB of memory", peak_megabytes(process), 1024)

    seconds = []
    for position in (0, 1_234_567_890, 10**12, 10**15):
        start = time.monotonic()
        with own_loader(folder, position, cache) as (batches, _):
            next(batches)
            seconds.append(time.monotonic() - start)
    verdicts.at_most("seconds to the first batch, worst of 4 positions", max(seconds), 3)

    with own_loader(folder, 0, cache) as (batches, process):
        for groups, so_far in ((4, 4), (16, 20)):
            for _ in itertools.islice(batches, groups * GROUP * samples // BATCH):
                pass
            verdicts.at_most(
                f"peak MB of memory after {so_far} groups", peak_megabytes(process), 1024
            )


def status_megabytes(process: int, field: str) -> float:
    return float(Path(f"/proc/{process}/status").read_text().split(field)[1].split()[0]) * 1024e-6


def on_full_shuffle(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    folder = linked_dataset(work / "shards", 10_000, 10_000)
    data = [f"data.train={folder}", f"data.cache={work / 'cache'}"]
    for name in ("first", "second"):
        start = time.monotonic()
        with serving(work, 1, *data) as loaders:
            (process,) = (job.pid for job in loaders.values())
            verdicts.tell(
                f"seconds for a machine's {name} loader to open 100 million",
                time.monotonic() - start,
            )
            verdicts.tell("its private MB", status_megabytes(process, "RssAnon:"))
    shared = sum(file.stat().st_size for file in (work / "cache").rglob("*.idx"))
    verdicts.tell("MB of indexes that loaders share", shared / 1e6)


def shards_per_batch(batches: Iterable[list[str]]) -> float:
    return statistics.mean(len({key.split("-")[0] for key in keys}) for keys in batches)


def on_shuffle(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    shards, samples = 256, 1000
    for shard in range(shards):
        write_tar(work / f"{shard:03}.tar", ((f"{shard}-{i}.txt", b"") for i in range(samples)))
    names = f"{work}/{{000..{shards - 1}}}.tar"
    for group in ("all", 64, 16, 4):
        data = {"shuffle": {"shards": group}, "cache": "none"}
        with tarmill.Loader(names, BATCH, outputs=KEYS, data=data) as loader:
            mixed = shards_per_batch(batch["key"] for batch in loader)
        verdicts.tell(f"shards in a batch of {BATCH}, with data.shuffle.shards={group}", mixed)
    for buffer in (1000, 5000):
        peer = webdataset.WebDataset(names, shardshuffle=100).shuffle(buffer).to_tuple("__key__")
        mixed = shards_per_batch(keys for (keys,) in peer.batched(BATCH, partial=False))
        verdicts.tell(f"the same for Python webdataset, with a buffer of {buffer}", mixed)
