"""One epoch of the classic pipeline over the shards named. Prints an `Epoch` as JSON."""

import argparse
import json
import os
import time
from dataclasses import asdict
from pathlib import Path

from bench.epoch_cost import Epoch, scheduler_times
from bench.peers.classic import one_pass


def clocks() -> tuple[float, float, float]:
    """The CPU time includes that of the `curl` processes that fetch the shards."""
    awake = sum(scheduler_times(os.getpid())[str(os.getpid())])
    return time.monotonic(), sum(os.times()[:4]), awake


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", nargs="+")
    parser.add_argument("--keep", type=Path, help="a list of the keys to select")
    arguments = parser.parse_args()
    keys = set(arguments.keep.read_text().split()) if arguments.keep else None
    start = clocks()
    images = sum(len(labels) for _, labels in one_pass(arguments.shards, 224, 128, keys=keys))
    spent = (now - then for now, then in zip(clocks(), start, strict=True))
    print(json.dumps(asdict(Epoch(images, *spent))))
