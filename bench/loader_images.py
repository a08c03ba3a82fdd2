"""The loader benchmark's cases on validation, and on other images than ImageNet's JPEGs."""

import contextlib
import subprocess
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bench.common_parts import Verdicts, imagenet_copies, only_tars, output_of, packed_imagenet
from bench.loader_contest import (
    BATCH,
    DALI,
    PEERS,
    PEERS_PYTHON,
    Contest,
    Rate,
    Script,
    Task,
    own_rate,
    start,
)
from tools.jobs import command

NO_CACHE = "data.cache=none"
# FFCV's own format holds small baseline JPEGs, whatever it was made from.
JPEG_PEERS = {name: script for name, script in PEERS.items() if name != "FFCV"}
OTHER_PEERS = {name: script for name, script in JPEG_PEERS.items() if name != "TurboLoader"}


def converted(
    work: Path, convert: Callable[[Path, Path], object], suffix: str, count: int = 250
) -> Path:
    """Shards of the ImageNet sample's first images, after `convert(source, destination)`."""
    for image in sorted(imagenet_copies(work, 1).glob("*/*"))[:count]:
        (folder := work / "converted" / image.parent.name).mkdir(parents=True)
        convert(image, folder / f"{image.stem}.{suffix}")
    output_of(command("shardtool", "pack", work / "converted", work / "packed"))
    return work / "packed"


def saved_by_pillow(source: Path, destination: Path, **options: object) -> None:
    Image.open(source).convert("RGB").save(destination, None, **options)


def as_progressive(source: Path, destination: Path) -> None:
    subprocess.run(["jpegtran", "-progressive", "-outfile", destination, source], check=True)


def as_photo(source: Path, destination: Path) -> None:
    """Enlarged to 12 megapixels, with a sensor's noise, and saved as cameras do."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000)))
    noise = np.random.default_rng(0).integers(-5, 6, (3000, 4000, 1), dtype=np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(destination, quality=92)


def judge(
    title: str,
    ours: Mapping[str, Rate],
    peers: Mapping[str, Script],
    task: Task,
    targets: Mapping[str, float],
    rounds: int,
    verdicts: Verdicts,
) -> None:
    """A peer with no target must only be slower."""
    with contextlib.ExitStack() as stack:
        started = {name: start(name, script, task, 3, stack) for name, script in peers.items()}
        contest = Contest({**started, **ours}, rounds)
    for name, rate in contest.median.items():
        verdicts.tell(f"{title}, {name}: images per CPU-second", rate)
    for name in ours:
        for peer in (peer for peer in peers if peer in contest.median):
            verdicts.at_least(
                f"{title}, {name}, against {peer}", contest.ratio(name, peer), targets.get(peer, 1)
            )


def on_validation(work: Path, rounds: int, verdicts: Verdicts) -> None:
    packed = packed_imagenet(work)
    stages = "augment.train=[{resize: {size: 256}}, {center_crop: {size: 224}}]"
    ours = {"seek tables": own_rate(packed, 48, stages)}
    peers = {DALI: Script("dali_validation", PEERS_PYTHON)}
    judge("Validation", ours, peers, Task.of_crops(packed, 224), {DALI: 7}, rounds, verdicts)


def on_progressive(work: Path, rounds: int, verdicts: Verdicts) -> None:
    bare, rewritten = (
        only_tars(converted(work, as_progressive, "jpg"), work / "bare"),
        work / "rewritten",
    )
    output_of(command("shardtool", "reshard", bare, rewritten, "--baseline"))
    ours = {"unprepared": own_rate(bare, 16, NO_CACHE)}
    judge("Progressive", ours, JPEG_PEERS, Task.of_crops(bare, 224), {DALI: 2.5}, rounds, verdicts)
    # DALI too reads the rewritten shards.
    ours, peers = {"seek tables": own_rate(rewritten, 64)}, {DALI: PEERS[DALI]}
    judge(
        "After --baseline", ours, peers, Task.of_crops(rewritten, 224), {DALI: 6}, rounds, verdicts
    )


def on_png(work: Path, rounds: int, verdicts: Verdicts) -> None:
    packed = converted(work, saved_by_pillow, "png")
    ours, task = {"tarmill": own_rate(packed, 16)}, Task.of_crops(packed, 224, BATCH // 2)
    judge("PNG", ours, OTHER_PEERS, task, {"classic": 3}, rounds, verdicts)


def on_webp(work: Path, rounds: int, verdicts: Verdicts) -> None:
    packed = converted(work, partial(saved_by_pillow, quality=80), "webp")
    ours, task = {"tarmill": own_rate(packed, 8)}, Task.of_crops(packed, 224, BATCH // 2)
    judge("WebP", ours, OTHER_PEERS, task, {}, rounds, verdicts)


def on_photos(work: Path, rounds: int, verdicts: Verdicts) -> None:
    packed = converted(work, as_photo, "jpg", count=16)
    ours = {
        "unprepared": own_rate(only_tars(packed, work / "bare"), 1, NO_CACHE),
        "seek tables": own_rate(packed, 1),
    }
    judge("12 megapixels", ours, JPEG_PEERS, Task.of_crops(packed, 224, 8), {}, rounds, verdicts)


IMAGE_CASES = {
    "validation": on_validation,
    "progressive": on_progressive,
    "png": on_png,
    "webp": on_webp,
    "photos": on_photos,
}
