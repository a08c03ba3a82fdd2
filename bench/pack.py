"""`shardtool pack` beside Python's ShardWriter and a plain copy, each until it is on the disk."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.common_parts import Verdicts, imagenet_copies, output_of, rounds_asked_for
from tools.jobs import ROOT, command, unpack_data


def seconds_for(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def compare(title: str, source: Path, out: Path, rounds: int, verdicts: Verdicts) -> None:
    pack = command("shardtool", "pack", source, out, "--val-share", 0, "--shard-size", "100MB")
    writer = [sys.executable, str(ROOT / "bench/shard_writer.py"), str(source), str(out)]
    ways: dict[str, Callable[[], float]] = {
        "pack": lambda: seconds_for(lambda: output_of([*pack, "--no-seek-tables"])),
        "pack with seek tables": lambda: seconds_for(lambda: output_of(pack)),
        "ShardWriter": lambda: float(output_of(writer)),
        "cp -r": lambda: seconds_for(lambda: output_of(["cp", "-r", str(source), str(out)])),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            os.sync()
            times[name].append(way() + seconds_for(os.sync))
            shutil.rmtree(out)
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in median.items():
        verdicts.tell(f"{title}: seconds for {name}", seconds)
    with_tables = median["pack with seek tables"]
    verdicts.tell(f"{title}: time with seek tables against without", with_tables / median["pack"])
    verdicts.tell(f"{title}: the same against a plain copy", with_tables / median["cp -r"])
    speed, cost = median["ShardWriter"] / median["pack"], median["pack"] / median["cp -r"]
    verdicts.tell(f"{title}: speed against ShardWriter", speed)
    target = "at most 1.3, or that speed at least 3"
    verdicts.judge(f"{title}: time against a plain copy", cost, target, speed >= 3 or cost <= 1.3)


def main() -> int:
    rounds = rounds_asked_for(__doc__, 5)
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        compare("10,000 ImageNet JPEGs", imagenet_copies(work, 40), work / "out", rounds, verdicts)
        unpack_data("cifar10-jpeg.tar.xz", work)
        compare("50,000 CIFAR-10 JPEGs", work / "cifar10/train", work / "out", rounds, verdicts)
    return verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
