"""NVIDIA DALI with no GPU, as its ImageNet example validates: decode, resize, crop the centre."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import Pipeline, fn, types


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    with Pipeline(batch_size, num_threads=1, device_id=None) as pipeline:
        jpegs, labels = fn.readers.webdataset(paths=list(map(str, shards)), ext=["jpg", "cls"])
        images = fn.decoders.image(jpegs, device="cpu", output_type=types.RGB)
        images = fn.resize(images, resize_shorter=256, interp_type=types.INTERP_LINEAR)
        pipeline.set_outputs(fn.crop(images, crop=(side, side)), labels)
    pipeline.build()
    while True:
        images = pipeline.run()[0]
        yield (
            np.array(images.as_tensor(), copy=False)
            if images.is_dense_tensor()
            else images.as_array()
        )
