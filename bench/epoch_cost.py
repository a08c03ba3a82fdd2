"""What one epoch costs a loader: tarmill's, or Python webdataset."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.common_parts import client_report, output_of, serving
from tools.jobs import Job


@dataclass(frozen=True)
class Epoch:
    images: int
    seconds: float
    cpu_seconds: float  # The loaders' own, without the server's or the client's.
    awake_seconds: float  # How long a decoding thread ran, or was queued for a core.

    @property
    def rate(self) -> float:
        return self.images / self.seconds

    @property
    def cpu_per_image(self) -> float:
        return self.cpu_seconds / self.images

    @property
    def percent_waiting(self) -> float:
        """All of the decoding thread's sleep, whether it waited for reads or for its client."""
        return max(100 * (1 - self.awake_seconds / self.seconds), 0)


def scheduler_times(pid: int) -> dict[str, tuple[float, float]]:
    """The seconds that each thread of a process has run, and has been queued for a core."""
    times = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        running, queued, _ = map(int, (thread / "schedstat").read_text().split())
        times[thread.name] = (running * 1e-9, queued * 1e-9)
    return times


def epoch_from(loaders: Mapping[str, Job], images: int, *recipe: str) -> Epoch:
    """Counts from the client's first request to its last batch."""
    pid = next(iter(loaders.values())).pid
    before = scheduler_times(pid)
    report = client_report(loaders, "batch={micro: 32, global: 128}", *recipe, "--samples", images)
    # The decoding thread is the one that has run the longest.
    running, queued = max(
        (running - before.get(thread, (0, 0))[0], queued - before.get(thread, (0, 0))[1])
        for thread, (running, queued) in scheduler_times(pid).items()
    )
    cpu_seconds = sum(report["microseconds_per_sample"].values()) * 1e-6 * images
    return Epoch(images, report["seconds"], cpu_seconds, running + queued)


def empty_cache(work: Path) -> str:
    """Returns the setting for a cold cache, once the disk has nothing left to write."""
    shutil.rmtree(work / "cache", ignore_errors=True)
    os.sync()
    return f"data.cache={work / 'cache'}"


def cold_epoch(
    work: Path, shards: object, images: int, *recipe: str, before: Sequence[str] = ()
) -> Epoch:
    """An epoch from one new loader with an empty cache."""
    with serving(work, 1, f"data.train={shards}", empty_cache(work), before=before) as loaders:
        return epoch_from(loaders, images, *recipe)


def webdataset_epoch(
    folder: object, tars: Iterable[Path], before: Sequence[str] = (), keep: Path | None = None
) -> Epoch:
    words = [f"{folder}/{tar.name}" for tar in tars] + ([f"--keep={keep}"] if keep else [])
    script = [sys.executable, "-m", "bench.webdataset_epoch"]
    return Epoch(**json.loads(output_of([*before, *script, *words])))
