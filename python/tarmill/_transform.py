"""Runs a script's own function on batches, ahead of its loop."""

import hashlib
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch

type Transform = Callable[[Any, torch.Generator], Any]


class Transformer:
    def __init__(self, transform: Transform, workers: int, seed: int):
        if not callable(transform):
            raise ValueError(f"transform: expected a function, but found {transform!r}.")
        if not 0 <= operator.index(workers) <= 1024:
            raise ValueError(f"workers: expected 0 to 1024, but found {workers}.")
        self._transform, self._workers, self._seed = transform, workers, seed

    def map[Tag](self, batches: Iterable[tuple[Any, int, Tag]]) -> Iterator[tuple[Any, Tag]]:
        """Takes each batch with its position and a tag, and yields the results in order."""
        if self._workers == 0:
            yield from ((self._apply(batch, position), tag) for batch, position, tag in batches)
            return
        pool = ThreadPoolExecutor(self._workers, thread_name_prefix="tarmill")
        pending: deque[tuple[Future[Any], Tag]] = deque()
        try:
            for batch, position, tag in batches:
                pending.append((pool.submit(self._apply, batch, position), tag))
                if len(pending) > self._workers:
                    yield self._oldest(pending)
            while pending:
                yield self._oldest(pending)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    @staticmethod
    def _oldest[Tag](pending: deque[tuple[Future[Any], Tag]]) -> tuple[Any, Tag]:
        future, tag = pending.popleft()
        return future.result(), tag

    def _apply(self, batch: Any, position: int) -> Any:
        # PyTorch's generator uses only the low 32 bits of its seed, so all must be mixed in.
        digest = hashlib.blake2b(f"{self._seed} {position}".encode(), digest_size=8).digest()
        return self._transform(batch, torch.Generator().manual_seed(int.from_bytes(digest)))
