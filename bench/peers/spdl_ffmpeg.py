"""SPDL: its tar reader, and FFmpeg's decoder and filters in a pipeline of threads."""

import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spdl.io
from spdl.pipeline import PipelineBuilder


def images(shards: list[Path]) -> Iterator[bytes]:
    for shard in itertools.cycle(shards):
        with shard.open("rb") as file:
            yield from (
                data for name, data in spdl.io.iter_tarfile(file) if not name.endswith(".cls")
            )


def random_crop_filter(width: int, height: int, side: int) -> str:
    """RandomResizedCrop and a flip, for FFmpeg."""
    crop = f"{min(width, height)}:{min(width, height)}"
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            crop = f"{w}:{h}:{random.randint(0, width - w)}:{random.randint(0, height - h)}"
            break
    flip = random.choice(["", "hflip,"])
    return f"crop={crop},scale={side}:{side}:flags=bilinear,{flip}format=pix_fmts=rgb24"


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    def decode(jpeg: bytes) -> Any:
        packets = spdl.io.demux_image(jpeg)
        filters = random_crop_filter(packets.codec.width, packets.codec.height, side)
        return spdl.io.decode_packets(packets, filter_desc=filters)

    pipeline = (
        PipelineBuilder()
        .add_source(images(shards))
        .pipe(decode)
        .aggregate(batch_size)
        .pipe(lambda frames: spdl.io.to_numpy(spdl.io.convert_frames(frames)))
        .add_sink(2)
        .build(num_threads=1, max_failures=0)
    )
    with pipeline.auto_stop():
        yield from pipeline.get_iterator(timeout=600)
