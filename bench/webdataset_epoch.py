"""One epoch of the classic pipeline over the shards named. Prints an `Epoch` as JSON."""

import json
import os
import sys
import time
from dataclasses import asdict

from bench.epoch_cost import Epoch, scheduler_times
from bench.peers.classic import one_pass


def clocks() -> tuple[float, float, float]:
    """The CPU time includes that of the `curl` processes that fetch the shards."""
    awake = sum(scheduler_times(os.getpid())[str(os.getpid())])
    return time.monotonic(), sum(os.times()[:4]), awake


if __name__ == "__main__":
    start = clocks()
    images = sum(len(labels) for _, labels in one_pass(sys.argv[1:], 224, 128))
    spent = (now - then for now, then in zip(clocks(), start, strict=True))
    print(json.dumps(asdict(Epoch(images, *spent))))
