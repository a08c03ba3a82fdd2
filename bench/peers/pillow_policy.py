"""torchvision on Pillow with RandAugment and erasing, in one process.

It stops at 8-bit tensors, as tarmill's loader does, and so is spared normalising.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import webdataset
from torchvision import transforms


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    torch.set_num_threads(1)
    stages = [
        transforms.RandomResizedCrop(side),
        transforms.RandomHorizontalFlip(),
        transforms.RandAugment(interpolation=transforms.InterpolationMode.BILINEAR),
        transforms.PILToTensor(),
        transforms.RandomErasing(0.25, inplace=True),
    ]
    dataset = (
        webdataset.WebDataset([str(shard) for shard in shards * 1000], shardshuffle=len(shards))
        .shuffle(100)
        .decode("pil")
        .to_tuple("jpg", "cls")
        .map_tuple(transforms.Compose(stages), int)
        .batched(batch_size)
    )
    return (images for images, _ in dataset)
