"""A batch's samples before they become tensors, and how bad and missing ones are dealt with."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from tarmill._outputs import Column, Output


@dataclass(frozen=True)
class Rows:
    columns: Mapping[Output, Column]
    is_good: list[bool]

    def __len__(self) -> int:
        return len(self.is_good)

    def take(self, rows: Sequence[int]) -> Self:
        columns = {output: output.take(column, rows) for output, column in self.columns.items()}
        return type(self)(columns, [self.is_good[row] for row in rows])

    def without_bad(self) -> Self:
        if all(self.is_good):
            return self
        return self.take([row for row, is_good in enumerate(self.is_good) if is_good])

    def padded(self, kept: int, size: int) -> Self:
        """Returns the first `kept` rows and padding, with filler in place of bad samples."""
        if kept == size and all(self.is_good):
            return self
        rows = self if kept == size else self.take([*range(kept), *[0] * (size - kept)])
        is_good = rows.is_good[:kept] + [False] * (size - kept)
        filler = [row for row, good in enumerate(is_good) if not good]
        columns = {out: out.blank(column, filler, kept) for out, column in rows.columns.items()}
        return type(self)(columns, is_good)

    def split(self, parts: int) -> list[Self]:
        if parts == 1:
            return [self]
        ends = [len(self) * part // parts for part in range(parts + 1)]
        return [self.take(range(first, end)) for first, end in itertools.pairwise(ends)]

    def values(self, device: torch.device) -> dict[str, Any]:
        return {out.name: out.finish(column, device) for out, column in self.columns.items()}


def never_empty(steps: Iterable[Rows], is_alone: bool) -> Iterator[tuple[Rows, int]]:
    """Yields batches that are not empty, each with the number of steps that it stands for.

    A step whose samples are all bad takes some of a neighbour's. Only a rank that `is_alone` may
    have fewer batches than steps, since other ranks would wait for it.
    """
    held: Rows | None = None
    owed = 0  # The steps that have yet to be given a batch.
    for rows in itertools.chain(steps, [None]):
        if rows is not None and len(rows) == 0:
            owed += 1
            continue
        if held is not None:
            *parts, last = held.split(min(owed, len(held)))
            yield from ((part, 1) for part in parts)
            last_steps = owed - len(parts) if is_alone else 1
            yield last, last_steps
            owed -= len(parts) + last_steps
        held, owed = rows, owed + (rows is not None)
    if owed:
        raise ValueError(
            "so many validation samples are bad that this rank has none left for a batch. "
            "Raise batch_size, or use padding=True."
        )
