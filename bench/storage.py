"""Remote shards beside local ones, the start of a large dataset, selections and mixes."""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from bench.common_parts import Verdicts, output_of, peak_megabytes
from bench.storage_remote import (
    on_cold,
    on_hub,
    on_open_files,
    on_rest,
    on_shared_cache,
    on_single_samples,
    on_webdataset,
)
from bench.storage_scale import on_billions, on_counts, on_full_shuffle, on_shuffle
from bench.storage_sources import on_balance, on_far_positions, on_long_lists, on_selection
from tools.jobs import command

IMAGENET_SAMPLES, IMAGENET_SHARDS = 1_281_167, 1024


def synthetic_dataset(folder: Path, times: int) -> Path:
    """Each shard has its own index, and is a hard link to one of two tars."""
    source, out = folder / "source", folder / f"times-{times}"
    length, longer = divmod(IMAGENET_SAMPLES, IMAGENET_SHARDS)
    if not source.exists():
        for number in range(2 * length + 1):
            (source / str(number % 1000)).mkdir(parents=True, exist_ok=True)
            Image.new("L", (8, 8), number % 256).save(source / f"{number % 1000}/n{number:014}.jpg")
        options = ["--val-share", 0, "--shard-samples", length + 1]
        output_of(command("shardtool", "pack", source, folder / "two", *options))
    long, short = sorted((folder / "two").glob("*.tar"))
    out.mkdir()
    for number in range(IMAGENET_SHARDS * times):
        tar = long if number % IMAGENET_SHARDS < longer else short
        (out / f"{number:06}.tar").hardlink_to(tar)
        shutil.copy(f"{tar}.idx", out / f"{number:06}.tar.idx")
    return out


@dataclass
class Start:
    seconds: float
    megabytes: float


def first_batch(shards: Path, position: int) -> Start:
    """A whole process that makes one batch and writes it out."""
    options = ["--from", position, "--count", 128, "--out", shards.parent / "seen"]
    words = command("tarmill-loader", "dump", f"data.train={shards}", *options)
    start = time.monotonic()
    # Poll the child's peak: the one that the kernel reports at exit includes this process's.
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    peak = 0.0
    while child.poll() is None:
        with contextlib.suppress(OSError, IndexError):
            peak = peak_megabytes(child.pid)
        time.sleep(0.005)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, words)
    return Start(time.monotonic() - start, peak)


def on_start(work: Path, _rounds: int, verdicts: Verdicts) -> None:
    positions = [0, 640_000, 115_305_030, 10**12, 10**15]
    datasets = [synthetic_dataset(work, 1), synthetic_dataset(work, 10)]
    os.sync()
    once, tenfold = (
        [first_batch(shards, position) for position in positions] for shards in datasets
    )
    verdicts.at_most(
        "seconds to the first batch, worst of 5 positions", max(s.seconds for s in once), 1
    )
    verdicts.tell("MB of memory for that", max(s.megabytes for s in once))
    for measure in ("seconds", "megabytes"):
        small, large = (
            statistics.median(getattr(s, measure) for s in runs) for runs in (once, tenfold)
        )
        verdicts.at_most(f"{measure} at ten times the count, as a multiple", large / small, 10)


CASES: dict[str, Callable[[Path, int, Verdicts], None]] = {
    "cold": on_cold,
    "single-samples": on_single_samples,
    "webdataset": on_webdataset,
    "shared-cache": on_shared_cache,
    "rest": on_rest,
    "open-files": on_open_files,
    "hub": on_hub,
    "start": on_start,
    "counts": on_counts,
    "billions": on_billions,
    "full-shuffle": on_full_shuffle,
    "shuffle": on_shuffle,
    "selection": on_selection,
    "long-lists": on_long_lists,
    "far-positions": on_far_positions,
    "balance": on_balance,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, help="by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, verdicts = parser.parse_args(), Verdicts()
    for case in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as work:
            CASES[case](Path(work), arguments.rounds, verdicts)
    return verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
