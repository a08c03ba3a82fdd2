"""Which batch each loop over a `Loader` gets next, and what counts as an epoch."""

import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tarmill._cursor import Cursor, EpochShape

# A script that only ever takes one batch at a time must not get the same one for good.
MAX_PEEKS_IN_A_ROW = 3


@dataclass(frozen=True)
class Peek:
    """A loop's first batch, which counts only if the loop asks for a second."""

    cursor: Cursor  # After that batch.
    thread: threading.Thread


@dataclass(eq=False)
class LoopState:
    taken: int | None = None  # Samples yielded in this loop's epoch; None before its first batch.
    peek: Peek | None = None
    is_over: bool = False  # Whether it has had its last batch.
    is_left: bool = False  # Whether its iterator is gone. Any thread may set this at any time.
    is_counted: bool = False  # Whether it was left before the step that is under way began.


class Epochs:
    """The one position that all loops of a loader take their batches from.

    Hold `lock` from `start_of_step` until `advance`. Reading needs no lock.
    """

    def __init__(self) -> None:
        self._cursor = Cursor()  # Where the last batch that counts has left the stream.
        self._resumes = False  # Whether the next loop finishes the cursor's epoch.
        self._loops: list[LoopState] = []  # The loops whose epochs the cursor has yet to count.
        self._peek: Peek | None = None  # The latest, unless the cursor has moved since.
        self._peeks_in_a_row = 0
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        left = [replace(loop, is_left=True) for loop in self._loops]
        return vars(self) | {"_loops": left, "_peek": None, "_locks": {}}

    @property
    def lock(self) -> threading.Lock:
        # Each process has its own, since a fork may copy one that is held.
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def finished(self, shape: EpochShape) -> int:
        return self._cursor.settled(shape).epoch + sum(loop.is_left for loop in self._loops)

    def saved(self) -> Cursor:
        """Returns the cursor after the batches yielded so far."""
        peek = self._peek
        return peek.cursor if peek and not self._has_running_loop() else self._cursor

    def restore(self, cursor: Cursor) -> None:
        with self.lock:
            for loop in self._loops:
                loop.taken = None
            self._cursor, self._resumes = cursor, True
            self._loops, self._peek, self._peeks_in_a_row = [], None, 0

    def start_of_step(self, loop: LoopState, shape: EpochShape) -> Cursor | None:
        """Returns where the loop's next step starts, or None if its epoch is over."""
        if loop.peek:
            self._count_first_batch(loop, loop.peek)
        if self._peek and self._peek.thread is not threading.current_thread():
            if shape.is_training:  # That thread keeps its batch.
                self._cursor = replace(self._cursor, position=self._peek.cursor.position)
            self._peek = None
        if loop.is_over:
            return None
        cursor, taken = self._cursor.settled(shape), loop.taken
        if taken is None:
            taken = cursor.taken if self._resumes else 0
        for other in self._loops:
            other.is_counted = other.is_left
        epoch = cursor.epoch + sum(other.is_counted for other in self._loops)
        return Cursor(epoch, cursor.position if shape.is_training else taken, taken)

    def advance(self, loop: LoopState, start: Cursor, end: Cursor) -> None:
        """Records that the loop has been given the batch between these cursors."""
        is_first = loop.taken is None
        loop.taken, loop.is_over = end.taken, end.epoch != start.epoch
        # Not every loop asks for more after the last batch of a resumed epoch.
        may_be_peek = is_first and not (start.taken and loop.is_over)
        if may_be_peek and (self._peeks_in_a_row < MAX_PEEKS_IN_A_ROW or self._has_running_loop()):
            loop.peek = self._peek = Peek(end, threading.current_thread())
            self._peeks_in_a_row += 1
            return
        self._move_to(end, loop)
        if not is_first:
            self._peeks_in_a_row = 0

    def _count_first_batch(self, loop: LoopState, peek: Peek) -> None:
        loop.peek, self._peeks_in_a_row = None, 0
        if peek == self._peek:
            self._move_to(peek.cursor, loop)
        else:  # Another loop has moved the cursor meanwhile.
            loop.is_left = loop.is_over
            self._loops.append(loop)

    def _move_to(self, cursor: Cursor, loop: LoopState) -> None:
        others = [other for other in self._loops if other is not loop and not other.is_counted]
        self._loops = others if loop.is_over else [*others, loop]
        self._cursor, self._resumes, self._peek = cursor, False, None

    def _has_running_loop(self) -> bool:
        return any(not loop.is_left for loop in self._loops)


type Batches = Iterator[tuple[Any, int]]  # Each batch, with the steps that it stands for.


class Loop(Iterator[Any]):
    """One epoch of a loader. Several threads may take batches from it."""

    def __init__(self, epochs: Epochs, shape: EpochShape, read: Callable[[Cursor], Batches]):
        """`read` gives the batches from a cursor to the end of its epoch, and may work ahead."""
        self._epochs, self._shape, self._read = epochs, shape, read
        self._state = LoopState()
        self._ahead: dict[tuple[int, int, int], Batches] = {}  # By `_place_of` their next batch.

    def __next__(self) -> Any:
        with self._epochs.lock:
            start = None
            if not self._state.is_left:
                start = self._epochs.start_of_step(self._state, self._shape)
            if start is None:
                raise StopIteration
            batches = self._ahead.pop(self._place_of(start), None) or self._read(start)
            batch, steps = next(batches)
            end = start
            for _ in range(steps):
                end = end.after_step(self._shape)
            self._epochs.advance(self._state, start, end)
            self._ahead = {} if self._state.is_over else {self._place_of(end): batches}
            return batch

    def close(self) -> None:
        """Ends the loop, as `break` does."""
        self._state.is_left, self._ahead = True, {}

    __del__ = close

    @staticmethod
    def _place_of(cursor: Cursor) -> tuple[int, int, int]:
        # A forked child has none of the threads that were working ahead.
        return os.getpid(), cursor.position, cursor.taken
