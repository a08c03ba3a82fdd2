"""DINO's ten crops from torchvision on Pillow, with one decode, up to 8-bit tensors.

The blur is Pillow's, as in DINO's own code, since torchvision's goes through tensors and is slower.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import webdataset
from PIL import Image, ImageFilter
from torchvision import transforms


def blur(p: float) -> Any:
    def blurred(image: Image.Image) -> Image.Image:
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))

    return transforms.RandomApply([blurred], p)


def crop(side: int, scale: tuple[float, float], *last: Any) -> Any:
    bicubic = transforms.InterpolationMode.BICUBIC
    stages = [
        transforms.RandomResizedCrop(side, scale, interpolation=bicubic),
        transforms.RandomHorizontalFlip(),
        transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        transforms.RandomGrayscale(0.2),
    ]
    return transforms.Compose([*stages, *last, transforms.PILToTensor()])


def batches(shards: list[Path], batch_size: int) -> Iterator[Any]:
    torch.set_num_threads(1)
    first = crop(224, (0.4, 1), blur(1))
    second = crop(224, (0.4, 1), blur(0.1), transforms.RandomSolarize(128, 0.2))
    small = crop(96, (0.05, 0.4), blur(0.5))

    def crops(sample: dict[str, Any]) -> tuple[torch.Tensor, ...]:
        image = sample["jpg"]
        return first(image), second(image), torch.stack([small(image) for _ in range(8)])

    dataset = (
        webdataset.WebDataset([str(shard) for shard in shards * 1000], shardshuffle=len(shards))
        .shuffle(100)
        .decode("pil", only=["jpg"])
        .map(crops)
        .batched(batch_size)
    )
    return (dict(zip(["first", "second", "small"], batch, strict=True)) for batch in dataset)
