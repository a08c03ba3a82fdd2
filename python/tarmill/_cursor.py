"""Where a loader is in its stream, counted in samples so that any number of ranks can go on."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Shape:
    samples: int  # Of the dataset.
    step: int  # Samples in the batches of all ranks.
    is_training: bool

    def steps_in(self, samples: int) -> int:
        """Training leaves a part of a step to the next epoch, and validation pads it."""
        return samples // self.step if self.is_training else -(-samples // self.step)


@dataclass(frozen=True)
class Cursor:
    epoch: int = 0
    position: int = 0  # Of the next step's first sample.
    taken: int = 0  # Samples yielded in this epoch.

    def steps_left(self, shape: Shape) -> int:
        return shape.steps_in(max(shape.samples - self.taken, 0))

    def next_epoch(self, shape: Shape) -> Self:
        position = self.position if shape.is_training else 0
        return replace(self, epoch=self.epoch + 1, position=position, taken=0)

    def settled(self, shape: Shape) -> Self:
        """An epoch ends with its last batch, as not every loop asks for one more."""
        return self.next_epoch(shape) if self.taken and not self.steps_left(shape) else self

    def after_step(self, shape: Shape) -> Self:
        moved = replace(self, position=self.position + shape.step, taken=self.taken + shape.step)
        return moved.settled(shape)
