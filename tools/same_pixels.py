"""Compares another build's pixels with this one's: `python -m tools.same_pixels COMMAND…`.

COMMAND runs the other `tarmill-loader`, such as an older one, or one for Arm under an emulator.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from tools.jobs import command, unpack_data
from tools.shapes import draw_dataset

FORMATS: list[tuple[str, str, dict[str, Any]]] = [
    ("RGB", "jpg", {"subsampling": "4:2:0"}),
    ("RGB", "jpg", {"subsampling": "4:2:2", "quality": 95}),
    ("RGB", "jpg", {"subsampling": "4:4:4", "quality": 100}),
    ("RGB", "jpg", {"progressive": True}),
    ("L", "jpg", {}),
    ("CMYK", "jpg", {}),
    ("RGB", "png", {}),
    ("RGBA", "png", {}),
    ("P", "png", {}),
    ("RGB", "webp", {}),
]
CROP = "{random_resized_crop: {size: 96}}"
CHAINS = [
    *(
        f"[{{random_resized_crop: {{size: 96, interpolation: {name}}}}}, flip]"
        for name in ("bilinear", "bicubic", "lanczos", "nearest")
    ),
    "[{resize: {size: 256}}, {center_crop: {size: 224}}]",
    f"[{CROP}, rand_augment, random_erasing]",
    f"[{CROP}, {{color_jitter: {{brightness: 0.4, saturation: 0.4, hue: 0.1}}}}, gaussian_blur]",
]


def pack_every_format(work: Path) -> Path:
    """Shards of generated images, or of real ones if `TARMILL_DATA` has them."""
    if "TARMILL_DATA" in os.environ:
        unpack_data("imagenet-sample.tar", work / "source")
    else:
        draw_dataset(work / "source", per_class=20, side=300)
    paths = sorted(p for p in (work / "source").rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    (folder := work / "images" / "class").mkdir(parents=True)
    for number, path in enumerate(paths[:100]):
        mode, suffix, options = FORMATS[number % len(FORMATS)]
        Image.open(path).convert("RGB").convert(mode).save(folder / f"{number}.{suffix}", **options)
    subprocess.run(
        command("shardtool", "pack", folder.parent, work / "shards", "--val-share", 0), check=True
    )
    return work / "shards"


def pixels_from(loader: list[str], shards: Path, chain: str, out: Path) -> list[bytes]:
    recipe = [f"data.train={shards}", f"augment.train={chain}", "data.cache=none"]
    subprocess.run(
        [*loader, "dump", *recipe, "--out", str(out)], check=True, stdout=subprocess.DEVNULL
    )
    return [Image.open(path).tobytes() for path in sorted(out.glob("*.png"))]


def main(other: list[str]) -> int:
    status = 0
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shards = pack_every_format(work)
        for number, chain in enumerate(CHAINS):
            ours = pixels_from(command("tarmill-loader"), shards, chain, work / f"ours-{number}")
            theirs = pixels_from(other, shards, chain, work / f"theirs-{number}")
            same = sum(a == b for a, b in zip(ours, theirs, strict=True))
            print(f"{same} of {len(ours)} images are the same with {chain}")
            status |= not ours or same < len(ours)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
