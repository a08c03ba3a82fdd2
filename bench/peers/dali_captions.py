"""Images and captions from NVIDIA DALI with no GPU, with its decoder that crops."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import Pipeline, fn, types


def batches(shards: list[Path], batch_size: int) -> Iterator[Any]:
    with Pipeline(batch_size, num_threads=1, device_id=None) as pipeline:
        jpegs, texts = fn.readers.webdataset(
            paths=[str(shard) for shard in shards], ext=["jpg", "txt"], random_shuffle=True
        )
        crops = fn.decoders.image_random_crop(
            jpegs, device="cpu", output_type=types.RGB, random_area=[0.9, 1.0]
        )
        resized = fn.resize(crops, resize_x=224, resize_y=224, interp_type=types.INTERP_CUBIC)
        pipeline.set_outputs(resized, texts)
    pipeline.build()
    while True:
        images, captions = pipeline.run()
        yield {
            "image": np.array(images.as_tensor(), copy=False)
            if images.is_dense_tensor()
            else images.as_array(),
            "caption": [captions.at(row).tobytes().decode() for row in range(batch_size)],
        }
