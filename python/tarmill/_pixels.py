"""Turns the uint8 pixels that a loader sends into the tensor that a model takes."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import torch

from tarmill._connection import native

type Normalize = Literal["imagenet"] | Mapping[str, Sequence[float]] | None

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


class Levels(NamedTuple):
    """The mean and standard deviation of each channel, on the scale of 0 to 255."""

    mean: list[float]
    deviation: list[float]


def read_levels(normalize: Normalize, setting: str = "normalize") -> Levels | None:
    if normalize is None:
        return None
    given = IMAGENET if normalize == "imagenet" else normalize
    try:
        mean, deviation = ([255 * float(x) for x in given[key]] for key in ("mean", "std"))
    except (KeyError, TypeError, ValueError):
        mean = deviation = []
    if not (
        len(mean) == len(deviation) == 3
        and all(0 <= x <= 255 for x in mean)
        and all(0 < x < math.inf for x in deviation)
    ):
        raise ValueError(
            f"{setting}: expected 'imagenet', None, or a dict with three means from 0 to 1 as "
            f"'mean' and three positive deviations as 'std', but found {normalize!r}."
        )
    return Levels(mean, deviation)


def upload(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copies `tensor` to `device`, without waiting for the work that a GPU has queued."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def normalized(pixels: torch.Tensor, levels: Levels) -> torch.Tensor:
    """Converts uint8 […, 3, height, width] to normalised float32, on the same device."""
    mean, deviation = upload(torch.tensor(levels, device="cpu"), pixels.device).view(2, 3, 1, 1)
    images = pixels.to(torch.float32, memory_format=torch.contiguous_format)
    return images.sub_(mean).div_(deviation)


class PixelConverter:
    """Converts uint8 […, height, width, 3] to […, 3, height, width], normalised unless None."""

    def __init__(self, levels: Levels | None):
        self._levels = levels
        self._normalizer = native.Normalizer(*levels) if levels else None

    def __reduce__(self) -> tuple[type[Self], tuple[Levels | None]]:
        return type(self), (self._levels,)

    def __call__(self, pixels: torch.Tensor, device: torch.device) -> torch.Tensor:
        if self._normalizer and device.type == "cpu":
            images = torch.from_dlpack(self._normalizer(pixels.flatten(end_dim=-4)))
            return images.view(pixels.shape[:-3] + images.shape[1:])
        # A GPU is sent uint8 pixels, a quarter the size of float32, and normalises them itself.
        images = upload(pixels, device).movedim(-1, -3)
        return normalized(images, self._levels) if self._levels else images
