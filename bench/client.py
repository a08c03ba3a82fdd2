"""Images a second through tarmill.Loader, beside the C++ client of `tarmill-loader bench`."""

import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

from bench.common_parts import Verdicts, output_of, packed_imagenet, rounds_asked_for
from bench.loader_contest import BATCH, Contest, Rate, bench_words
from tools.jobs import BIN

BATCHES = 128


def native_rate(shards: Path, threads: int) -> Rate:
    words = bench_words(shards, BATCHES, threads)
    return lambda: float(json.loads(output_of(words))["samples_per_second"])


def python_rate(shards: Path, threads: int, normalize: Literal["imagenet"] | None) -> Rate:
    """Timed as the C++ client is: from the first request to a new loader, to the last batch."""
    from tarmill import Loader

    def rate() -> float:
        with Loader(shards, BATCH, normalize=normalize, threads=threads) as loader:
            batches = itertools.chain.from_iterable(itertools.repeat(loader))
            began = time.perf_counter()
            samples = sum(len(images) for images, _ in itertools.islice(batches, BATCHES))
            return samples / (time.perf_counter() - began)

    return rate


def main() -> int:
    rounds = rounds_asked_for(__doc__, 7)
    sys.path.insert(0, str(BIN.parent / "python"))
    threads = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        shards = packed_imagenet(Path(name))
        ours = {
            "Python, as bytes": python_rate(shards, threads, None),
            "Python, normalised on the CPU": python_rate(shards, threads, "imagenet"),
        }
        contest = Contest({"C++": native_rate(shards, threads), **ours}, rounds)
    verdicts = Verdicts()
    for name, rate in contest.median.items():
        verdicts.tell(f"{name}: images a second", rate)
    for name in ours:
        verdicts.at_least(f"{name}, against C++", contest.ratio(name, "C++"), 0.9)
    return verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
