"""Fetches one rank's batches for the rest of an epoch."""

from collections.abc import Iterator, Sequence

import torch

from tarmill._connection import Connection
from tarmill._cursor import Cursor, EpochShape
from tarmill._outputs import Output
from tarmill._rows import Rows, never_empty

END_OF_TRAINING = 2**60


class EpochReader:
    def __init__(
        self, connection: Connection, job: str, outputs: Sequence[Output], shape: EpochShape
    ):
        self._connection, self._job, self._outputs, self._shape = connection, job, outputs, shape

    def read(self, start: Cursor) -> Iterator[tuple[Rows, int, int]]:
        """Yields each batch, its first position, and the number of steps that it stands for."""
        shape = self._shape
        shape.check(start.taken)
        shares = self._shares(start)
        fetched = map(self._fetch, self._shares(start))
        batches: Iterator[tuple[Rows, int]]
        if shape.has_short_batches:
            batches = never_empty(map(Rows.without_bad, fetched), is_alone=shape.world_size == 1)
        else:
            batches = ((rows, 1) for rows in fetched)
        for rows, steps in batches:
            own_shares = [next(shares) for _ in range(steps)]
            yield rows, own_shares[0].start, steps

    def _shares(self, start: Cursor) -> Iterator[range]:
        """Yields the positions that this rank takes in each step."""
        cursor = start
        while cursor.epoch == start.epoch:
            share = self._shape.share(self._shape.step_size(cursor.taken))
            yield range(cursor.position + share.start, cursor.position + share.stop)
            cursor = cursor.after_step(self._shape)

    def _fetch(self, share: range) -> Rows:
        shape = self._shape
        end = END_OF_TRAINING if shape.is_training else shape.samples
        if len(share) < shape.batch_size:
            end = share.stop
        # A batch that is all padding takes its shapes from the last sample.
        weights, sent = self._connection.client().fetch(
            self._job, min(share.start, end - 1), shape.batch_size, shape.step, end
        )
        rows = Rows(
            {output: output.receive(sent[output.name]) for output in self._outputs},
            torch.from_dlpack(weights).bool().tolist(),
        )
        if not shape.padding:
            return rows
        return rows.padded(len(rows) if share.start < end else 0, shape.batch_size)
