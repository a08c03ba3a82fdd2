"""Python webdataset, Pillow, ToTensor and Normalize in one process, which is their best case."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import webdataset
from torchvision import transforms


def one_pass(
    shards: Sequence[object], side: int, batch_size: int, keys: Container[str] | None = None
) -> Any:
    torch.set_num_threads(1)
    crop = (
        transforms.RandomCrop(32, padding=4) if side == 32 else transforms.RandomResizedCrop(side)
    )
    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    stages = [crop, transforms.RandomHorizontalFlip(), transforms.ToTensor(), normalize]
    return (
        webdataset.WebDataset(
            [str(shard) for shard in shards],
            shardshuffle=len(shards),
            nodesplitter=webdataset.split_by_node,
        )
        .select(lambda sample: keys is None or sample["__key__"] in keys)
        .shuffle(100)
        .decode("pil")
        .to_tuple("jpg;png;webp", "cls")
        .map_tuple(transforms.Compose(stages), int)
        .batched(batch_size)
    )


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    return (images for images, _ in one_pass(shards * 1000, side, batch_size))
