"""The classic Python pipeline in one process, its best case. Prints its CPU-seconds."""

import sys
import time
from pathlib import Path
from typing import Any

import torch
import webdataset
from torchvision import transforms


def classic_batches(shards: list[str], batch_size: int) -> Any:
    transform = transforms.Compose(
        [
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    return (
        webdataset.WebDataset(shards, shardshuffle=len(shards))
        .shuffle(100)
        .decode("pil")
        .to_tuple("jpg;png", "cls")
        .map_tuple(transform, int)
        .batched(batch_size)
    )


def main(folder: Path, samples: int, batch_size: int) -> None:
    torch.set_num_threads(1)
    shards = sorted(map(str, folder.glob("*-train-*.tar")))
    stream = iter(classic_batches(shards * samples, batch_size))
    next(stream)  # Neither its imports nor its first batch are held against it.
    start = time.process_time()
    for _ in range(samples // batch_size):
        next(stream)
    print(time.process_time() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
