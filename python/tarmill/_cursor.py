"""A loader's position in its stream, in samples so that it can resume on any number of ranks."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class EpochShape:
    """How the samples of an epoch are dealt to steps and ranks."""

    samples: int
    batch_size: int
    rank: int
    world_size: int
    is_training: bool
    padding: bool

    @property
    def step(self) -> int:
        """The samples in a full step: the batches of all ranks together."""
        return self.batch_size * self.world_size

    @property
    def has_short_batches(self) -> bool:
        return not (self.is_training or self.padding)

    def steps_in(self, samples: int) -> int:
        """Counts steps. Training carries a partial step into the next epoch; validation doesn't."""
        return samples // self.step if self.is_training else -(-samples // self.step)

    def step_size(self, taken: int) -> int:
        """Returns the size of the step that follows `taken` samples of the epoch."""
        left = self.samples - taken
        if not self.has_short_batches or left >= self.step + self.world_size:
            return self.step
        # If the last step would leave a rank with nothing, the last two share what is left.
        return left if left <= self.step else (left + 1) // 2

    def share(self, step_size: int) -> range:
        """Returns this rank's part of a step."""
        each, extra = divmod(step_size, self.world_size)
        first = self.rank * each + min(self.rank, extra)
        return range(first, first + each + (self.rank < extra))

    def check(self, taken: int = 0) -> None:
        """Raises `ValueError` unless every rank can have as many batches of the rest."""
        if self.steps_in(self.samples) == 0:
            raise ValueError(
                f"a step of all ranks takes {self.step} samples, and the dataset has only "
                f"{self.samples}. Lower batch_size."
            )
        left = self.samples - taken
        if self.has_short_batches and left < self.steps_in(left) * self.world_size:
            raise ValueError(
                f"{left} validation samples cannot give {self.world_size} ranks equal numbers of "
                f"batches of 1 to {self.batch_size}. Use padding=True, "
                + ("or fewer ranks." if left < self.world_size else "or raise batch_size.")
            )


@dataclass(frozen=True)
class Cursor:
    """The fields are keys of `Loader.state_dict()`, so their names are stored in checkpoints."""

    epoch: int = 0
    position: int = 0  # The stream position of the next step's first sample.
    taken: int = 0  # Samples yielded in this epoch.

    def settled(self, shape: EpochShape) -> Self:
        """Moves to the next epoch if this one has no step left.

        An epoch ends with its last batch, because not every loop asks for one more.
        """
        if not self.taken or shape.steps_in(max(shape.samples - self.taken, 0)):
            return self
        position = self.position if shape.is_training else 0
        return replace(self, epoch=self.epoch + 1, position=position, taken=0)

    def after_step(self, shape: EpochShape) -> Self:
        size = shape.step_size(self.taken)
        return replace(self, position=self.position + size, taken=self.taken + size).settled(shape)
