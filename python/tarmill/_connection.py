"""Converts a `Loader`'s arguments for the native client, and owns that client."""

import copy
import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from tarmill import _programs

try:
    from tarmill import _native as native
except ImportError as error:
    raise ImportError(
        "tarmill.Loader needs the package's native module. Install the wheel that "
        "`./run package` builds, or put a checkout's build/python on PYTHONPATH."
    ) from error

__all__ = ["Augment", "Connection", "Shards", "StrPath", "native", "recipe_of"]

type StrPath = str | os.PathLike[str]
type Source = StrPath | Mapping[str, Any]
type Shards = Source | Iterable[Source] | None
type Augment = str | Sequence[str | Mapping[str, Any]] | None


def _to_json_type(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # A NumPy array or a PyTorch tensor.
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(
        f"a Loader's settings are written as in a recipe, such as "
        f"augment=[{{'random_resized_crop': {{'size': 224}}}}, 'flip'], but found {value!r}."
    )


def _yaml(value: object) -> bytes:
    """Encodes `value` as JSON, which is valid YAML."""
    return os.fsencode(json.dumps(value, ensure_ascii=False, default=_to_json_type))


def recipe_of(
    shards: Shards,
    batch_size: int,
    split: str,
    augment: Augment,
    seed: int,
    data: Mapping[str, Any],
    outputs: Mapping[str, Any] | None,
) -> dict[str, bytes]:
    """Returns the recipe keys that these arguments stand for, each with its value as YAML."""
    if split not in ("train", "val"):
        raise ValueError(f"split: expected 'train' or 'val', but found {split!r}.")
    recipe = {
        "data": _yaml({**data, "train": [], "val": [], split: shards}),
        "batch.micro": _yaml(batch_size),
        "seed": _yaml(seed),
    }
    if outputs is not None:
        try:
            recipe["data.outputs"] = _yaml(outputs)
        except TypeError as error:
            raise ValueError(f"outputs: {error}") from None
    if augment is not None:
        stages = os.fsencode(augment) if isinstance(augment, str) else _yaml(augment)
        recipe[f"augment.{split}"] = stages
    return recipe


def _cpus_per_local_rank() -> int:
    return max(1, native.usable_cpus() // int(os.environ.get("LOCAL_WORLD_SIZE") or 1))


class Connection:
    """A native client that connects on first use in each process, so it survives pickle or fork."""

    def __init__(
        self,
        split: str,
        recipe: Mapping[str, bytes],
        loaders: str | Sequence[str] | None,
        keys: StrPath | None,
        threads: int | None,
        memory: str,
        padding: bool,
    ):
        if threads is not None and not 1 <= operator.index(threads) <= 1024:
            raise ValueError(f"threads: expected 1 to 1024, but found {threads}.")
        endpoints = loaders.split(",") if isinstance(loaders, str) else loaders or []
        self._arguments: dict[str, Any] = {
            "split": split,
            "recipe": recipe,
            "loaders": [endpoint.strip() for endpoint in endpoints],
            "keys": None if keys is None else os.fsencode(keys),
            "programs": os.fsencode(_programs.FOLDER),
            "threads": threads or _cpus_per_local_rank(),
            "memory": memory,
            "padding": padding,
        }
        self._client: native.Client | None = None
        self._process = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_client": None}

    def client(self) -> native.Client:
        if self._client is None or self._process != os.getpid():
            self._client, self._process = native.connect(**self._arguments), os.getpid()
        return self._client

    @property
    def has_own_loader(self) -> bool:
        return not self._arguments["loaders"]

    def with_counts(self, counts: bool) -> Self:
        """Returns a connection to another local loader, which has `data.counts` set."""
        other = copy.copy(self)
        recipe = self._arguments["recipe"] | {"data.counts": _yaml(counts)}
        other._arguments = self._arguments | {"recipe": recipe}
        return other

    def close(self) -> None:
        self._client = None
