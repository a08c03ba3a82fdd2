"""NVIDIA DALI with no GPU: its WebDataset reader, and its decoder that crops."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import Pipeline, fn, types


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    with Pipeline(batch_size, num_threads=1, device_id=None) as pipeline:
        jpegs, labels = fn.readers.webdataset(
            paths=[str(shard) for shard in shards], ext=["jpg;png;webp", "cls"], random_shuffle=True
        )
        images = fn.decoders.image_random_crop(
            jpegs, device="cpu", output_type=types.RGB, random_area=[0.08, 1.0]
        )
        images = fn.resize(images, resize_x=side, resize_y=side, interp_type=types.INTERP_LINEAR)
        pipeline.set_outputs(fn.flip(images, horizontal=fn.random.coin_flip()), labels)
    pipeline.build()
    while True:
        images = pipeline.run()[0]
        yield (
            np.array(images.as_tensor(), copy=False)
            if images.is_dense_tensor()
            else images.as_array()
        )
