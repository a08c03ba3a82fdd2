import collections
import functools
import itertools
import math

import numpy as np
import pytest
import torch
from augmenting import IMAGES, SUBJECT, assert_drawn_from, draws, dumped, shard_of
from harness import TRAIN_SAMPLES, call, refusal
from PIL import Image, ImageFilter
from torchvision import transforms
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as tv
from torchvision.transforms.autoaugment import _apply_op

QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]


def resizes():
    for name, size in itertools.product(
        ["bilinear", "bicubic", "box", "hamming", "lanczos", "nearest"], [(32, 64), (256, 128)]
    ):
        stage = f"resize: {{size: {list(size)}, interpolation: {name}}}"
        reference = transforms.Resize(size, InterpolationMode(name))
        yield stage, reference, 0 if name == "nearest" else 2


def warps():
    cases = [
        *(("random_rotation", "degrees", "Rotate", angle) for angle in (9, -135, 90, 0.4)),
        *(("shear_x", "slope", "ShearX", slope) for slope in (0.09, -0.99)),
        *(("shear_y", "slope", "ShearY", slope) for slope in (-0.27, 0.99)),
        *(("translate_x", "pixels", "TranslateX", pixels) for pixels in (30.45, -3.9)),
        *(("translate_y", "pixels", "TranslateY", pixels) for pixels in (7, -30.45)),
    ]
    ways = ["nearest", "bilinear", "bicubic"]
    for (name, option, theirs, value), way in itertools.product(cases, ways):
        options = f"{option}: [{value}, {value}], interpolation: {way}, fill: [9, 99, 199]"
        reference = functools.partial(
            _apply_op,
            op_name=theirs,
            magnitude=value,
            interpolation=InterpolationMode(way),
            fill=[9, 99, 199],
        )
        yield f"{name}: {{{options}}}", reference, int(way != "nearest")


def colours():
    def given(function, value):
        return lambda image: function(image, value)

    for name, factor in itertools.product(
        ["brightness", "contrast", "saturation", "sharpness"], [0, 0.1, 0.73, 1.9]
    ):
        yield f"{name}: {{factor: {factor}}}", given(getattr(tv, f"adjust_{name}"), factor), 0
    for turns in (-0.5, -0.07, 0, 0.3):
        yield f"hue: {{turns: {turns}}}", given(tv.adjust_hue, turns), 1
    for bits in (0, 3, 8):
        yield f"posterize: {{bits: {bits}}}", given(tv.posterize, bits), 0
    for threshold in (0, 128, 178.5, 255, 256):
        yield f"solarize: {{threshold: {threshold}}}", given(tv.solarize, threshold), 0
    for sigma in (0.1, 0.9, 2, 11):
        blur = given(Image.Image.filter, ImageFilter.GaussianBlur(sigma))
        yield f"gaussian_blur: {{sigma: {sigma}}}", blur, 2
    yield "grayscale: {}", transforms.Grayscale(3), 0
    yield "invert: {}", tv.invert, 0
    yield "auto_contrast: {}", tv.autocontrast, 0
    yield "equalize: {}", tv.equalize, 0


@pytest.mark.parametrize(
    ("stage", "reference", "levels"),
    [pytest.param(*case, id=case[0]) for case in (*resizes(), *warps(), *colours())],
)
def test_pixels_are_torchvisions(tmp_path, stage, reference, levels):
    recipe = [f"data.val={shard_of(tmp_path, IMAGES)}", f"augment.val=[{{{stage}}}]"]
    ours = dumped(tmp_path / "out", *recipe, "--split", "val")
    for image, pixels in zip(IMAGES, ours, strict=True):
        assert np.abs(pixels.astype(int) - reference(image)).max() <= levels, image.size


def chances_of(*steps):
    """Each step is a list of (chance, operation, magnitudes, whether signed, bin)."""
    outcomes = [(1.0, SUBJECT)]
    for step in steps:
        outcomes = [
            (
                before * chance / len(signs),
                _apply_op(image, name, sign * size, InterpolationMode.NEAREST, None),
            )
            for before, image in outcomes
            for chance, name, sizes, signed, bin_index in step
            for signs in [(1, -1) if signed else (1,)]
            for size in [float(sizes[bin_index]) if sizes.ndim else 0.0]
            for sign in signs
        ]
    chances = collections.Counter()
    for chance, image in outcomes:
        chances[image.tobytes()] += chance
    return chances


def test_rand_augment_draws_as_torchvision(tmp_path):
    space = transforms.RandAugment()._augmentation_space(31, SUBJECT.size[::-1])
    step = [(1 / 14, name, *space[name], 9) for name in space]
    assert_drawn_from(chances_of(step, step), draws(tmp_path, SUBJECT, "rand_augment", 4000))


def test_trivial_augment_draws_as_torchvision(tmp_path):
    space = transforms.TrivialAugmentWide()._augmentation_space(31)
    step = [
        (1 / 14 / 31, name, *space[name], bin_index) for name in space for bin_index in range(31)
    ]
    assert_drawn_from(chances_of(step), draws(tmp_path, SUBJECT, "trivial_augment_wide", 4000))


@pytest.mark.parametrize("policy", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_draws_as_torchvision(tmp_path, policy):
    theirs = transforms.AutoAugment(transforms.AutoAugmentPolicy(policy))
    space = theirs._augmentation_space(10, SUBJECT.size[::-1])
    chances = collections.Counter()
    for pair in theirs.policies:
        steps = [
            [(p, name, *space[name], bin_index), (1 - p, "Identity", torch.tensor(0), False, None)]
            for name, p, bin_index in pair
        ]
        chances.update({pixels: p / 25 for pixels, p in chances_of(*steps).items()})
    stage = f"{{auto_augment: {{policy: {policy}}}}}"
    assert_drawn_from(chances, draws(tmp_path, SUBJECT, stage, 3000))


def test_vertical_flip_draws_as_torchvision(tmp_path):
    chances = {SUBJECT.tobytes(): 0.7, tv.vflip(SUBJECT).tobytes(): 0.3}
    assert_drawn_from(chances, draws(tmp_path, SUBJECT, "{vertical_flip: {p: 0.3}}", 300))


def test_color_jitter_takes_its_operations_in_any_order(tmp_path):
    steps = [(tv.adjust_brightness, 1.7), (tv.adjust_contrast, 0.6), (tv.adjust_saturation, 1.4)]
    chances = collections.Counter({SUBJECT.tobytes(): 0.2})
    for order in itertools.permutations(steps):
        image = functools.reduce(lambda so_far, step: step[0](so_far, step[1]), order, SUBJECT)
        chances[image.tobytes()] += 0.8 / 6
    options = "brightness: [1.7, 1.7], contrast: [0.6, 0.6], saturation: [1.4, 1.4], p: 0.8"
    assert_drawn_from(chances, draws(tmp_path, SUBJECT, f"{{color_jitter: {{{options}}}}}", 600))


@pytest.mark.parametrize(
    ("stage", "reference"),
    [
        ("{color_jitter: {brightness: 1.2}}", transforms.ColorJitter(brightness=1.2)),
        (
            "{color_jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.2, hue: 0.1}}",
            transforms.ColorJitter(0.4, 0.4, 0.2, 0.1),
        ),
        (
            "{random_rotation: {degrees: 40, interpolation: bilinear}}",
            transforms.RandomRotation(40, InterpolationMode.BILINEAR),
        ),
    ],
    ids=["brightness", "jitter", "rotation"],
)
def test_ranges_are_distributed_as_torchvisions(tmp_path, stage, reference):
    ys, xs = np.mgrid[:24, :24]
    image = Image.fromarray(np.dstack([40 + 6 * ys, 20 + 3 * xs, 60 + 0 * xs]).astype(np.uint8))
    torch.manual_seed(0)
    theirs = [np.asarray(reference(image)) for _ in range(1500)]
    ours = draws(tmp_path, image, stage, 1500)
    found, expected = (np.quantile([p[12, 20] for p in ps], QUANTILES, 0) for ps in (ours, theirs))
    assert (np.abs(found - expected) <= 2 + 0.08 * np.ptp(expected, 0)).all()


def test_erased_boxes_are_distributed_as_torchvisions(tmp_path):
    white = Image.new("RGB", (90, 40), "white")
    boxes = []
    for pixels in draws(tmp_path, white, "{random_erasing: {p: 0.75, value: [1, 2, 3]}}", 2000):
        ys, xs = np.nonzero(pixels[..., 0] != 255)
        if len(ys):
            boxes.append((ys[0], xs[0], ys[-1] + 1 - ys[0], xs[-1] + 1 - xs[0]))
            assert (pixels[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1] == [1, 2, 3]).all()
    torch.manual_seed(0)
    draw, tensor = transforms.RandomErasing.get_params, tv.to_tensor(white)
    theirs = [draw(tensor, (0.02, 0.33), (0.3, 3.3), [0])[:4] for _ in range(4000)]
    assert len(boxes) == pytest.approx(1500, abs=70)
    assert np.quantile(boxes, QUANTILES, 0) == pytest.approx(
        np.quantile(theirs, QUANTILES, 0), abs=2
    )


def test_random_erasing_is_standard_normal_once_normalised(tmp_path):
    stage = "{random_erasing: {p: 1, scale: [0.9, 0.9], ratio: [1, 1], value: random}}"
    inner = np.array(draws(tmp_path, Image.new("RGB", (60, 60)), stage, 10))[:, 4:-4, 4:-4]
    values = (inner / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    for channel in np.quantile(values, QUANTILES, (0, 1, 2)).T:
        assert channel == pytest.approx([-1.28, -0.52, 0, 0.52, 1.28], abs=0.08)
    neighbours = [values[0, 1:, 1:, 0], values[0, :-1, 1:, 0], values[0, 1:, :-1, 0]]
    others = [values[0, 1:, 1:, 1], values[1, 1:, 1:, 0]]
    correlations = np.corrcoef([plane.ravel() for plane in neighbours + others])
    assert correlations == pytest.approx(np.eye(5), abs=0.08)


def test_sizes_change_at_the_first_step_boundary_past_their_amount(shards, tmp_path):
    stage = "{random_resized_crop: {size: [[0, 8], [0.5ep, [12, 10]], [1ep, 16]]}}"
    recipe = [f"data.train={shards}", "batch={micro: 8, global: 24}", f"augment.train=[{stage}]"]
    whole = dumped(tmp_path / "whole", *recipe, "--count", 240)
    second, third = (math.ceil(share * TRAIN_SAMPLES / 24) * 24 for share in (0.5, 1))
    assert [pixels.shape[:2] for pixels in whole] == (
        [(8, 8)] * second + [(12, 10)] * (third - second) + [(16, 16)] * (240 - third)
    )
    late = dumped(tmp_path / "late", *recipe, "--from", second - 3, "--count", 9)
    assert [p.tobytes() for p in late] == [p.tobytes() for p in whole[second - 3 : second + 6]]
    words = [*recipe, f"augment.val=[{stage}]", "--out", tmp_path]
    assert "augment.val: sizes cannot change" in refusal("tarmill-loader", "dump", *words, status=2)


def test_preview_shows_what_dump_writes(shards, tmp_path):
    recipe = [f"data.train={shards}", "augment.train=[{resize: {size: [40, 48]}}, rand_augment]"]
    recipe += ["--from", 5, "--count", 11]
    call("tarmill-loader", "preview", *recipe, "--out", tmp_path / "new" / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "new" / "sheet.png"))
    assert sheet.shape == (3 * 84 + 4, 4 * 100 + 4, 3)
    for number, pixels in enumerate(dumped(tmp_path / "out", *recipe)):
        top, left = 4 + number // 4 * 84, 4 + number % 4 * 100
        assert (sheet[top : top + 80 : 2, left : left + 96 : 2] == pixels).all()
    words = ["preview", *recipe, "--out", tmp_path / "sheet.jpg"]
    assert "ends in .png" in refusal("tarmill-loader", *words, status=2)
