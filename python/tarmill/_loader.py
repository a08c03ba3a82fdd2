import dataclasses
import functools
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import torch

from tarmill._connection import Augment, Connection, Shards, StrPath, recipe_of
from tarmill._cursor import Cursor, EpochShape
from tarmill._epochs import Batches, Epochs, Loop
from tarmill._outputs import OutputReader, OutputSpecs
from tarmill._pixels import Normalize
from tarmill._ranks import Ranks
from tarmill._reading import EpochReader
from tarmill._rows import Rows
from tarmill._transform import Transform, Transformer

STATE_VERSION = 1

# The job's keys on which a saved state and the loader that loads it must agree, each with the name
# that the error message gives it.
MUST_MATCH = {
    "split": "split",
    "fingerprint": "dataset",
    "seed": "seed",
    "shards": "shuffle.shards",
    "layout": "cut into shards",
}

# The job's keys that a state leaves out, since they may change on resume.
MAY_CHANGE = {"stages", "outputs", "replace_bad"}


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Stands where a `DataLoader` has its dataset, for code that asks for its length."""

    samples: int

    def __len__(self) -> int:
        return self.samples


@dataclasses.dataclass(frozen=True)
class SourceInfo:
    """A source that is filtered, balanced or one of several."""

    shards: str
    samples: int
    share: float  # Of the stream.


class Loader:
    """Batches from WebDataset shards, shared out between the ranks of `torch.distributed`.

    A batch is `(images, labels)`, or with `outputs` a dict. One `for` loop is an epoch, with
    `len(loader)` batches on every rank. In training the next loop continues the stream. In
    validation each loop yields every sample once. `next(iter(loader))` is only a peek: it neither
    disturbs a loop nor counts as an epoch.

    Args:
        shards: A folder that `shardtool pack` wrote, or paths, ranges, globs or URLs of tars. Or a
            source, such as `{"shards": folder, "where": {"json:score": {"min": 0.3}}}`, or a list
            of sources to mix.
        batch_size: The number of samples in each rank's batch.
        split: "train" is shuffled, and "val" is in stored order.
        augment: Stages as in a recipe, as a list or as YAML. By default, ImageNet's at 224 pixels.
        seed: Decides the order and the augmentations. Give every rank the same seed.
        device: The device on which the tensors are returned.
        normalize: "imagenet" or `{"mean": […], "std": […]}` for float32; None for uint8.
        loaders: The endpoints of running loaders, or `dns:NAME:PORT`. They read their own shards,
            so `shards` is not opened. By default, a local loader process is started.
        keys: The folder of keys for connecting to `loaders`.
        threads: The local loader's thread count. By default, this rank's share of the CPUs.
        memory: The local loader's memory budget.
        data: Further keys of a recipe's `data`, such as `cache`, `fields` or `shuffle`.
        outputs: What a batch holds, by name, such as `{"image": {"image": "auto"}, "caption":
            {"text": "txt"}, "key": "key"}`. An image with no `augment` or `normalize` of its own
            has the loader's.
        padding: If true, which is the default without `outputs`, all batches are full, and bad and
            padding samples have the label -100, which PyTorch's cross-entropy ignores. If false, a
            bad training sample gives way to another, and validation has shorter batches.
        group: The process group whose ranks share the data out, such as the data-parallel one.
        rank: With `world_size`, in place of `group`. Rank 0 of 1 gets all the data.
        world_size: The number of ranks that share the data out.
        transform: `transform(batch, generator)` returns what the loop gets in place of the batch.
            The `torch.Generator` is seeded by `seed` and the batch's position.
        workers: The threads that run `transform` ahead of the loop. With 0, the loop runs it.

    Raises:
        ValueError: An argument is wrong.
        OSError: The shards cannot be read.
    """

    def __init__(
        self,
        shards: Shards,
        batch_size: int = 128,
        split: Literal["train", "val"] = "train",
        augment: Augment = None,
        seed: int = 0,
        device: str | int | torch.device = "cpu",
        normalize: Normalize = "imagenet",
        loaders: str | Sequence[str] | None = None,
        *,
        keys: StrPath | None = None,
        threads: int | None = None,
        memory: str = "2GiB",
        data: Mapping[str, Any] | None = None,
        outputs: OutputSpecs | None = None,
        padding: bool | None = None,
        group: "torch.distributed.ProcessGroup | None" = None,
        rank: int | None = None,
        world_size: int | None = None,
        transform: Transform | None = None,
        workers: int = 1,
    ):
        data = data or {}
        outputs = data.get("outputs") if outputs is None else outputs
        output_reader = OutputReader(outputs, normalize)
        self._has_named_outputs = outputs is not None
        self._padding = outputs is None if padding is None else bool(padding)
        self._device = torch.device(device)
        self._ranks = Ranks(group, rank, world_size)
        self._transformer = None if transform is None else Transformer(transform, workers, seed)
        self._connection = Connection(
            split,
            recipe_of(shards, batch_size, split, augment, seed, data, output_reader.for_loader()),
            loaders,
            keys,
            threads,
            memory,
            self._padding,
        )
        client = self._connection.client()
        self._outputs = output_reader.outputs(client.forms)
        self._batch_size = int(batch_size)
        self._is_training = split == "train"
        self._epochs = Epochs()
        self._chooses_counts = (
            self._connection.has_own_loader and data.get("counts", "auto") == "auto"
        )
        self._use(self._connection)

    def _use(self, connection: Connection) -> None:
        client = connection.client()
        self._connection = connection
        self._job: str | None = None  # Fixed by the first loop, when the ranks are known.
        self.samples: int = client.samples
        self.class_names: list[str] = client.class_names
        self.dataset = Dataset(self.samples)
        self.sources = [SourceInfo(*source) for source in client.sources]
        self._rules = client.rules
        self._is_counted = client.is_counted
        if not self._is_counted or self.class_names:
            self.classes = client.classes

    @functools.cached_property
    def classes(self) -> int:
        """The number of classes. Published counts do not tell it, so it may take a first pass."""
        if not self._connection.has_own_loader:
            raise ValueError(
                "the loaders go by published counts, which do not tell the number of classes. "
                "Give it yourself, or start them with data.counts=false."
            )
        return self._connection.with_counts(False).client().classes

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def epoch(self) -> int:
        """The number of loops that have ended, with their last batch or with a `break`."""
        return self._epochs.finished(self._shape())

    def __len__(self) -> int:
        return self._shape().steps_in(self.samples)

    def __iter__(self) -> Iterator[Any]:
        shape = self._shape()
        shape.check()
        self._job = self._current_job()
        return Loop(self._epochs, shape, functools.partial(self._batches, shape))

    def state_dict(self) -> dict[str, Any]:
        """Returns the position after the batches yielded so far, which all ranks share."""
        job = json.loads(self._current_job())
        order = {key: value for key, value in job.items() if key not in MAY_CHANGE}
        cursor = dataclasses.asdict(self._epochs.saved())
        counts = {"counts": True} if self._is_counted else {}
        rules = {"rules": self._rules} if self._rules else {}
        return {"version": STATE_VERSION, **cursor, "order": order, **counts, **rules}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop yield the rest of the saved epoch, at any batch or world size."""
        if state.get("version") != STATE_VERSION or "order" not in state:
            raise ValueError("this is not the state of a tarmill.Loader, or is of a later release.")
        # The samples keep the numbers that they had, wherever the shards and indexes are now.
        counts = bool(state.get("counts"))
        if counts != self._is_counted and self._chooses_counts:
            self._use(self._connection.with_counts(counts))
        job, order = json.loads(self._current_job()), state["order"]
        if (rules := state.get("rules", "")) != self._rules:
            change = (
                f"the state is of a loader whose sources have the rules {rules or '{}'}, where "
                f"this one's have {self._rules or '{}'}"
            )
            if job["fingerprint"] != order.get("fingerprint"):
                raise ValueError(f"{change}. Make the loader as before, or leave the state out.")
            warnings.warn(f"{change}. They give the same samples.", stacklevel=2)
        for key, name in MUST_MATCH.items():
            if job.get(key) != order.get(key):
                raise ValueError(
                    f"the state is of a loader with another {name}: {order.get(key)}, where this "
                    f"one has {job.get(key)}. Make the loader as before, or leave the state out."
                )
        self._job = json.dumps(job | dict(order))
        self._epochs.restore(Cursor(*(int(state[key]) for key in ("epoch", "position", "taken"))))

    def close(self) -> None:
        """Stops the local loader now, not at garbage collection. Further use starts another."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shape(self) -> EpochShape:
        rank, world_size = self._ranks.now()
        return EpochShape(
            self.samples, self._batch_size, rank, world_size, self._is_training, self._padding
        )

    def _current_job(self) -> str:
        """Returns the job: JSON that fixes the dataset, sample order, outputs and augmentations."""
        return self._job or self._connection.client().job(self._shape().world_size)

    def _batches(self, shape: EpochShape, start: Cursor) -> Batches:
        reader = EpochReader(self._connection, self._current_job(), self._outputs, shape)
        batches = (
            (self._batch_of(rows), first, steps) for rows, first, steps in reader.read(start)
        )
        if self._transformer:
            yield from self._transformer.map(batches)
        else:
            yield from ((batch, steps) for batch, _, steps in batches)

    def _batch_of(self, rows: Rows) -> dict[str, Any] | tuple[Any, ...]:
        values = rows.values(self._device)
        return values if self._has_named_outputs else tuple(values.values())
