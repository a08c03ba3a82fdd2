"""TurboLoader's fused crop and flip. It reads one tar of JPEGs, and delivers float32."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import turboloader


def batches(shards: list[Path], side: int, batch_size: int) -> Iterator[Any]:
    (tar,) = shards
    loader = turboloader.DataLoader(
        str(tar),
        batch_size,
        num_workers=1,
        shuffle=True,
        image_size=side,
        output_format="numpy",
        antialias=True,
        train_aug=True,
    )
    # Dropping the short batch at the end of an epoch would waste its decoding, so that counts
    # towards a later batch.
    owed = 0
    for epoch in itertools.count():
        loader.set_epoch(epoch)
        for images, _ in loader:
            if len(images) == batch_size:
                full = images
            owed += len(images)
            while owed >= batch_size:
                owed -= batch_size
                yield full
