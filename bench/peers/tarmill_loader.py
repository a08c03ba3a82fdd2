"""tarmill.Loader with one decoding thread, run and measured as its peers are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

import tarmill


def batches(shards: list[Path], batch_size: int, outputs: dict[str, Any]) -> Iterator[Any]:
    torch.set_num_threads(1)
    loader = tarmill.Loader(shards, batch_size, outputs=outputs, threads=1, data={"cache": "none"})
    while True:
        yield from loader
