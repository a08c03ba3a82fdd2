"""torchvision's own decoder and v2 transforms, on uint8 tensors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import webdataset
from torchvision.io import decode_image
from torchvision.transforms import v2


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    torch.set_num_threads(1)
    augment = v2.Compose([v2.RandomResizedCrop(side, antialias=True), v2.RandomHorizontalFlip()])

    def prepare(jpeg: bytes) -> Any:
        return augment(decode_image(torch.frombuffer(bytearray(jpeg), dtype=torch.uint8), "RGB"))

    dataset = (
        webdataset.WebDataset([str(shard) for shard in shards * 1000], shardshuffle=len(shards))
        .shuffle(100)
        .to_tuple("jpg;png;webp", "cls")
        .map_tuple(prepare, int)
        .batched(batch_size)
    )
    return (images for images, _ in dataset)
