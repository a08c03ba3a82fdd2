import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import torch

from tarmill._connection import Augment, Connection, Place, Shards, recipe_of
from tarmill._cursor import Cursor, Shape
from tarmill._pixels import Normalize, normalized, read_levels, upload

STATE_VERSION = 1

# What a state must share with the loader that takes it, by its name in a job.
FIXED = {
    "split": "split",
    "fingerprint": "dataset",
    "seed": "seed",
    "shards": "shuffle.shards",
    "layout": "cut into shards",
}


def _rank_and_ranks() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


class Loader:
    """Batches of `(images, labels)` from WebDataset shards, split by `torch.distributed` rank.

    One `for` loop is an epoch, with `len(loader)` full batches on every rank. In training the next
    loop continues the stream. In validation each loop has every sample once. Bad and padding
    samples have the label -100, which PyTorch's cross-entropy ignores.

    Args:
        shards: A folder that `shardtool pack` wrote, or paths, ranges, globs or URLs of tars.
        batch_size: Of each rank.
        split: "train" is shuffled, and "val" is in stored order.
        augment: Stages as in a recipe, as a list or as YAML. By default, ImageNet's at 224 pixels.
        seed: Decides the order and the augmentations. Give every rank the same.
        device: Where the tensors are.
        normalize: "imagenet" or `{"mean": […], "std": […]}` for float32; None for uint8.
        loaders: Endpoints or `dns:NAME:PORT`, in place of a loader of its own. They have the
            shards, so `shards` is not opened.
        keys: The folder of keys for those loaders.
        threads: Of its own loader. By default, this rank's share of the processors.
        memory: Of its own loader.
        data: Further keys of a recipe's `data`, such as `cache`, `fields` or `shuffle`.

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
        keys: Place | None = None,
        threads: int | None = None,
        memory: str = "2GiB",
        data: Mapping[str, Any] | None = None,
    ):
        self._device = torch.device(device)
        self._levels = read_levels(normalize)
        # A GPU gets bytes, which are a quarter as much to send, and normalises them itself.
        self._normalized_natively = self._levels is not None and self._device.type == "cpu"
        self._connection = Connection(
            split,
            recipe_of(shards, batch_size, split, augment, seed, data or {}),
            loaders,
            keys,
            threads,
            memory,
            self._levels if self._normalized_natively else None,
        )
        client = self._connection.client()
        self._batch_size = int(batch_size)
        self._is_training = split == "train"
        self._job: str | None = None  # Settled by the first loop, when the ranks are known.
        self._cursor = Cursor()
        self._resumes = False

        self.samples: int = client.samples
        self.classes: int = client.classes
        self.class_names: list[str] = client.class_names

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def epoch(self) -> int:
        """How many epochs have ended. One ends as its last batch is yielded."""
        return self._cursor.settled(self._shape()).epoch

    def __len__(self) -> int:
        return self._shape().steps_in(self.samples)

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        shape, (rank, _) = self._shape(), _rank_and_ranks()
        if len(self) == 0:
            raise ValueError(
                f"a step of all ranks takes {shape.step} samples, and the dataset has only "
                f"{self.samples}. Lower batch_size."
            )
        self._job = self._current_job()
        self._cursor = self._cursor.settled(shape)
        if self._cursor.taken and not self._resumes:  # The last loop was left early.
            self._cursor = self._cursor.next_epoch(shape)
        epoch = self._cursor.epoch
        while self._cursor.epoch == epoch:
            first = self._cursor.position + rank * self._batch_size
            batch = self._tensors(*self._connection.client().fetch(self._job, first, shape.step))
            self._cursor, self._resumes = self._cursor.after_step(shape), False
            yield batch

    def state_dict(self) -> dict[str, Any]:
        """Where the batches yielded so far have brought it. It is the same on every rank."""
        order = json.loads(self._current_job())
        del order["stages"]
        return {"version": STATE_VERSION, **dataclasses.asdict(self._cursor), "order": order}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next loop yields the rest of that epoch, at any batch size and number of ranks."""
        if state.get("version") != STATE_VERSION or "order" not in state:
            raise ValueError("this is not the state of a tarmill.Loader, or is of a later release.")
        job, order = json.loads(self._current_job()), state["order"]
        for key, name in FIXED.items():
            if job.get(key) != order.get(key):
                raise ValueError(
                    f"the state is of a loader with another {name}: {order.get(key)}, where this "
                    f"one has {job.get(key)}. Make the loader as before, or leave the state out."
                )
        self._cursor = Cursor(int(state["epoch"]), int(state["position"]), int(state["taken"]))
        self._job = json.dumps(job | dict(order))
        self._resumes = True

    def close(self) -> None:
        """Ends its own loader now, and not when it is collected. Further use starts another."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _shape(self) -> Shape:
        return Shape(self.samples, self._batch_size * _rank_and_ranks()[1], self._is_training)

    def _current_job(self) -> str:
        return self._job or self._connection.client().job(_rank_and_ranks()[1])

    def _tensors(self, pixels: object, labels: object) -> tuple[torch.Tensor, torch.Tensor]:
        images = upload(torch.from_dlpack(pixels), self._device)
        if not self._normalized_natively:
            images = images.permute(0, 3, 1, 2)
            if self._levels is not None:
                images = normalized(images, self._levels)
        return images, upload(torch.from_dlpack(labels), self._device)
