"""One epoch of the classic pipeline over the shards named. Prints its pictures a second."""

import sys
import time

import torch

from bench.classic_loader import classic_batches

if __name__ == "__main__":
    torch.set_num_threads(1)
    start = time.monotonic()
    samples = sum(len(labels) for _, labels in classic_batches(sys.argv[1:], 128))
    print(samples / (time.monotonic() - start))
