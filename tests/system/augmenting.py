"""Images and checks for the tests that hold the augmentation stages to their references."""

import collections
import math

import numpy as np
import pytest
from harness import dump, encoded, write_tar
from PIL import Image


def noise(height, width, low=0, high=256):
    levels = np.random.default_rng(height).integers(low, high, (height, width, 3), np.uint8)
    return Image.fromarray(levels)


IMAGES = [
    noise(67, 93),
    noise(12, 9, 40, 200).resize((131, 98), Image.BICUBIC),
    noise(40, 40).convert("L").convert("RGB"),
    Image.new("RGB", (20, 30), (200, 0, 77)),
    noise(2, 5),
    noise(1, 1),
]
# Dull enough for every operation to change it, and large enough to be equalized.
SUBJECT = noise(24, 30, 30, 220)


def shard_of(folder, images):
    members = {}
    for number, image in enumerate(images):
        members |= {f"{number}.cls": b"0", f"{number}.png": encoded(image)}
    return write_tar(folder / "images.tar", members)


def dumped(folder, *arguments):
    return [np.asarray(Image.open(folder / row["file"])) for row in dump(folder, *arguments)]


def draws(folder, image, stage, count):
    recipe = [f"data.train={shard_of(folder, [image])}", f"augment.train=[{stage}]"]
    return dumped(folder / "out", *recipe, "--count", count)


def assert_drawn_from(chances, images):
    """Every image is one that the reference can give, and a chi-squared test passes."""
    seen = collections.Counter(pixels.tobytes() for pixels in images)
    assert sum(count for pixels, count in seen.items() if pixels not in chances) == 0
    expected = {pixels: p * len(images) for pixels, p in chances.items() if p > 0}
    assert sum(expected.values()) == pytest.approx(len(images))
    statistic = sum((seen[pixels] - count) ** 2 / count for pixels, count in expected.items())
    assert statistic < len(expected) + 4 * math.sqrt(2 * len(expected))
