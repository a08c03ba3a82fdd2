"""The stages that come from timm, held to timm, and the manual's recipes for other projects."""

import collections
import random
import re

import numpy as np
import pytest
import yaml
from augmenting import IMAGES, SUBJECT, assert_drawn_from, draws, dumped, noise, shard_of
from PIL import Image
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as tv

from tools.jobs import ROOT

timm_data = pytest.importorskip("timm.data")


def timms_rand_augment(config, interpolation):
    """RandAugment as timm's training transform sets it up, with its fill colour."""
    _, secondary, _ = timm_data.create_transform(
        224, is_training=True, auto_augment=config, interpolation=interpolation, separate=True
    )
    (rand_augment,) = secondary.transforms
    return rand_augment


def chances_of(rand_augment):
    """The chance of each image that timm can give, if its magnitude has no noise."""
    random.seed(0)
    chance, ops = rand_augment.ops[0].prob, rand_augment.ops
    for op in ops:
        op.prob = 1
    chances = {SUBJECT.tobytes(): 1.0}
    for _ in range(rand_augment.num_layers):
        before, chances = chances, collections.Counter()
        for pixels, share in before.items():
            chances[pixels] += share * (1 - chance)
            for op in ops:
                # All that is left to chance is a sign and a filter, each with even odds.
                image = Image.frombytes("RGB", SUBJECT.size, pixels)
                results = {op(image).tobytes() for _ in range(40)}
                for result in results:
                    chances[result] += share * chance / len(ops) / len(results)
    return chances


def snapped(images, candidates, levels):
    """Replaces each image with the closest candidate, which must be within `levels` of it."""
    stack = np.array([np.frombuffer(pixels, np.uint8) for pixels in candidates])
    for image in images:
        distances = np.abs(stack.astype(np.int16) - image.ravel()).max(1)
        assert distances.min() <= levels
        yield stack[distances.argmin()]


@pytest.mark.parametrize(
    ("config", "interpolation", "levels"),
    [
        ("rand-m9-inc1", "nearest", 0),
        ("rand-m7-n1-p0.9", "nearest", 0),
        ("rand-m15-n1-p1-inc1", "nearest", 0),
        ("rand-m23-mmax30-n1-p1", "nearest", 0),
        ("rand-m13-mmax30-n1-p1-inc1", "nearest", 0),
        ("rand-m9-n1-p1-inc1", "bicubic", 1),
        ("rand-m3-n1-p1-inc1", "random", 1),
    ],
)
def test_rand_augment_draws_timms_images(tmp_path, config, interpolation, levels):
    chances = chances_of(timms_rand_augment(config, interpolation))
    stage = f"{{timm_rand_augment: {{config: {config}, interpolation: {interpolation}}}}}"
    ours = draws(tmp_path, SUBJECT, stage, 600 if "n1" in config else 4000)
    assert_drawn_from(chances, list(snapped(ours, chances, levels)) if levels else ours)


@pytest.mark.parametrize("noise_fields", ["m9-mstd0.5", "m9-mstd3-mmax11", "m8-mstd101"])
def test_rand_augments_magnitudes_are_distributed_as_timms(tmp_path, noise_fields):
    # Only SolarizeAdd changes this image's green alone, and by 11 levels for each magnitude.
    image = Image.new("RGB", (1, 1), (200, 0, 200))
    config = f"rand-{noise_fields}-n1-p1-inc1"
    pixels = np.array(draws(tmp_path, image, f"{{timm_rand_augment: {{config: {config}}}}}", 3000))
    ours = [green for red, green, _ in pixels[:, 0, 0] if red == 200 and green > 0]
    (add,) = (op for op in timms_rand_augment(config, "bicubic").ops if op.name == "SolarizeAdd")
    random.seed(0)
    theirs = [green for _ in range(3000) if (green := add(image).getpixel((0, 0))[1]) > 0]
    assert len(ours) == pytest.approx(200, abs=50)
    found, expected = (np.bincount(a, minlength=256).cumsum() / len(a) for a in (ours, theirs))
    assert np.abs(found - expected).max() < 1.95 / np.sqrt(len(ours))  # Kolmogorov and Smirnov.


@pytest.mark.parametrize("size", [33, 224])
def test_the_longer_side_and_the_padding_are_timms(tmp_path, size):
    # At 33, the first two have a shorter side of 16.5 before it is rounded.
    images = [noise(50, 100), noise(62, 31), *IMAGES]
    stages = f"{{resize: {{size: {size}, side: longer, interpolation: bicubic}}}}"
    stages += ", {pad_to_square: {fill: [9, 99, 199]}}"
    recipe = [f"data.val={shard_of(tmp_path, images)}", f"augment.val=[{stages}]"]
    resize = timm_data.ResizeKeepRatio(size, longest=1, interpolation="bicubic")
    pad = timm_data.CenterCropOrPad(size, fill=(9, 99, 199))
    ours = dumped(tmp_path / "out", *recipe, "--split", "val")
    for image, pixels in zip(images, ours, strict=True):
        assert np.abs(pixels.astype(int) - pad(resize(image))).max() <= 2, image.size


def test_the_longer_side_fits_a_frame_as_in_timm(tmp_path):
    resize = timm_data.ResizeKeepRatio((30, 41), longest=1)
    for number, image in enumerate(IMAGES):
        folder = tmp_path / str(number)
        folder.mkdir()
        (pixels,) = draws(folder, image, "{resize: {size: [30, 41], side: longer}}", 1)
        assert np.abs(pixels.astype(int) - resize(image)).max() <= 2


def test_a_resize_draws_evenly_from_its_filters(tmp_path):
    names = ["nearest", "bilinear", "lanczos"]
    chances = {tv.resize(SUBJECT, [32, 64], InterpolationMode(n)).tobytes(): 1 / 3 for n in names}
    stage = f"{{resize: {{size: [32, 64], interpolation: {names}}}}}"
    assert_drawn_from(chances, list(snapped(draws(tmp_path, SUBJECT, stage, 300), chances, 2)))


def test_the_manuals_recipes_give_images_of_one_size(tmp_path):
    page = (ROOT / "docs/augmentations.md").read_text()
    section = page.split("## Other projects' recipes\n")[1].split("\n## ")[0]
    blocks = [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", section, re.S)]
    chains = [stages for block in blocks for stages in block.get("augment", block).values()]
    shard = shard_of(tmp_path, IMAGES)
    sizes = []
    for number, stages in enumerate(chains):
        recipe = [f"data.train={shard}", f"augment.train={stages}", "--count", len(IMAGES)]
        sizes += {pixels.shape for pixels in dumped(tmp_path / str(number), *recipe)}
    assert sizes == [(224, 224, 3)] * 6 + [(96, 96, 3)]
