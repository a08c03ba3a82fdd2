"""Pictures per CPU-second, from tar to a received batch, beside the classic Python pipeline."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.jobs import ROOT, command, unpack_data

BATCH = 128
TARGET = 2.7


def output_of(words: list[str]) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tarmill_rate(shards: Path) -> float:
    """Loader and receiver, start-up included, as the kernel counts them."""
    samples = 48 * BATCH
    before = children_cpu_seconds()
    recipe = [f"data.train={shards}", f"batch.micro={BATCH}"]
    output_of(command("tarmill-loader", "bench", *recipe, "--samples", samples, "--threads", 1))
    return samples / (children_cpu_seconds() - before)


def classic_rate(shards: Path) -> float:
    samples = 12 * BATCH
    script = ROOT / "bench" / "classic_loader.py"
    return samples / float(output_of([*map(str, (sys.executable, script, shards, samples, BATCH))]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        unpack_data("imagenet-sample.tar", work)
        shards = work / "shards"
        output_of(command("shardtool", "pack", work / "imagenet-sample" / "images", shards))
        print("round  classic  tarmill  ratio   (pictures per CPU-second)")
        ratios = []
        for number in range(1, rounds + 1):
            classic, ours = classic_rate(shards), tarmill_rate(shards)
            ratios.append(ours / classic)
            print(f"{number:5}  {classic:7.0f}  {ours:7.0f}  {ratios[-1]:5.2f}", flush=True)
    median = statistics.median(ratios)
    print(f"median ratio {median:.2f}, target {TARGET}: {'met' if median >= TARGET else 'MISSED'}")
    return 0 if median >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
