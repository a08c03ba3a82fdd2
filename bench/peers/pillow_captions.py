"""Images and captions as open_clip loads them, with webdataset and Pillow, up to 8-bit tensors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import webdataset
from torchvision import transforms


def batches(shards: list[Path], batch_size: int) -> Iterator[Any]:
    torch.set_num_threads(1)
    crop = transforms.RandomResizedCrop(
        224, scale=(0.9, 1), interpolation=transforms.InterpolationMode.BICUBIC
    )
    dataset = (
        webdataset.WebDataset([str(shard) for shard in shards * 1000], shardshuffle=len(shards))
        .shuffle(100)
        .decode("pil", only=["jpg", "txt"])  # tarmill does not parse the JSON either.
        .to_tuple("jpg", "txt")
        .map_tuple(transforms.Compose([crop, transforms.PILToTensor()]), None)
        .batched(batch_size)
    )
    return ({"image": images, "caption": captions} for images, captions in dataset)
