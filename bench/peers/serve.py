"""Runs one peer for the loader benchmark: `python -m bench.peers.serve NAME SIDE SHARD…`.

For each count of batches on standard input it makes that many, and prints the CPU-seconds of the
whole process since the last answer. So neither imports nor warm-up are held against a peer, and
what it prefetches while idle is counted once.
"""

import importlib
import sys
import time
from pathlib import Path

BATCH = 128


def main(name: str, side: int, shards: list[Path]) -> None:
    batches = importlib.import_module(f"bench.peers.{name}").batches(shards, side, BATCH)
    before = 0.0
    for line in sys.stdin:
        for _ in range(int(line)):
            images = next(batches)
            assert images.shape[0] == BATCH
            assert sorted(images.shape[1:]) == [3, side, side]
        now = time.process_time()
        print(f"seconds {now - before}", flush=True)
        before = now


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), [Path(word) for word in sys.argv[3:]])
