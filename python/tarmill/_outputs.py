"""Turns what a loader sends for each output into the values that a script takes."""

import abc
import copy
import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from tarmill._pixels import Levels, Normalize, PixelConverter, read_levels, upload

type OutputSpecs = Mapping[str, str | Mapping[str, Any]]
type Column = torch.Tensor | list[Any]

IGNORED_LABEL = -100

# PyTorch's name for each of NumPy's kinds of number.
NUMBER_KINDS = {b"i": "int", b"u": "uint", b"f": "float", b"c": "complex"}


def _decode_array(item: bytes) -> torch.Tensor:
    kind, item_bytes, rank = struct.unpack_from("<cBB", item)
    shape = struct.unpack_from(f"<{rank}q", item, 3)
    dtype = torch.bool if kind == b"b" else getattr(torch, f"{NUMBER_KINDS[kind]}{8 * item_bytes}")
    if math.prod(shape) == 0:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.frombuffer(bytearray(memoryview(item)[3 + 8 * rank :]), dtype=dtype).view(shape)


@dataclass(frozen=True)
class ListForm:
    decode: Callable[[bytes], Any]
    filler: Any


LIST_FORMS = {
    # Only a key may not be UTF-8, and tarfile escapes it in the same way.
    "text": ListForm(lambda item: item.decode(errors="surrogateescape"), filler=""),
    "json": ListForm(json.loads, filler=None),
    "bytes": ListForm(bytes, filler=b""),
    "arrays": ListForm(_decode_array, filler=None),
}


class Output(abc.ABC):
    """What is done with one output's column, which has a row for each sample."""

    def __init__(self, name: str):
        self.name = name

    @abc.abstractmethod
    def receive(self, sent: Any) -> Column:
        """Makes the column of what the native client returned."""

    @abc.abstractmethod
    def take(self, column: Any, rows: Sequence[int]) -> Column:
        """Returns a new column of those rows."""

    @abc.abstractmethod
    def blank(self, column: Any, rows: Sequence[int], first_padding: int) -> Column:
        """Puts filler in `rows`, of which those before `first_padding` are bad samples."""

    @abc.abstractmethod
    def finish(self, column: Any, device: torch.device) -> Any:
        """Returns the value that a batch holds."""


class Numbers(Output):
    def __init__(self, name: str, has_views: bool):
        super().__init__(name)
        self._row_axis = int(has_views)

    def receive(self, sent: Any) -> torch.Tensor:
        return torch.from_dlpack(sent)

    def take(self, column: torch.Tensor, rows: Sequence[int]) -> torch.Tensor:
        return column.index_select(self._row_axis, self._index(rows))

    def blank(self, column: torch.Tensor, rows: Sequence[int], first_padding: int) -> torch.Tensor:
        filler = 0 if column.is_floating_point() else IGNORED_LABEL
        return column.index_fill(self._row_axis, self._index(rows), filler)

    def finish(self, column: torch.Tensor, device: torch.device) -> torch.Tensor:
        return upload(column, device)

    @staticmethod
    def _index(rows: Sequence[int]) -> torch.Tensor:
        return torch.tensor(rows, dtype=torch.int64, device="cpu")


class Images(Numbers):
    def __init__(self, name: str, has_views: bool, levels: Levels | None):
        super().__init__(name, has_views)
        self._convert = PixelConverter(levels)

    def blank(self, column: torch.Tensor, rows: Sequence[int], first_padding: int) -> torch.Tensor:
        # A bad image has a neighbour's pixels, so that batch statistics see only real images.
        column[..., first_padding:, :, :, :] = 0
        return column

    def finish(self, column: torch.Tensor, device: torch.device) -> torch.Tensor:
        return self._convert(column, device)


class Items(Output):
    def __init__(self, name: str, form: str, default: Any):
        super().__init__(name)
        self._form, self._default = form, default

    def receive(self, sent: list[bytes | None]) -> list[Any]:
        decode = LIST_FORMS[self._form].decode
        return [copy.deepcopy(self._default) if item is None else decode(item) for item in sent]

    def take(self, column: list[Any], rows: Sequence[int]) -> list[Any]:
        return [column[row] for row in rows]

    def blank(self, column: list[Any], rows: Sequence[int], first_padding: int) -> list[Any]:
        for row in rows:
            column[row] = LIST_FORMS[self._form].filler
        return column

    def finish(self, column: list[Any], device: torch.device) -> Any:
        return column


class RaggedArrays(Items):
    def finish(self, column: list[Any], device: torch.device) -> list[torch.Tensor | None]:
        return [None if array is None else upload(array, device) for array in column]


class StackedArrays(Items):
    def blank(self, column: list[Any], rows: Sequence[int], first_padding: int) -> list[Any]:
        model = next((array for array in column if array is not None), torch.empty(0, device="cpu"))
        for row in rows:
            column[row] = torch.zeros_like(model)
        return column

    def finish(self, column: list[Any], device: torch.device) -> torch.Tensor:
        return upload(torch.stack(column), device)


class OutputReader:
    """Splits the `outputs` of a `Loader` into what the loader does and what is done here."""

    def __init__(self, specs: OutputSpecs | None, normalize: Normalize):
        if specs is not None and not (
            isinstance(specs, Mapping) and all(isinstance(name, str) for name in specs)
        ):
            raise ValueError(
                f"outputs: expected a dict by name, such as {{'caption': {{'text': 'txt'}}}}, "
                f"but found {specs!r}."
            )
        self._specs = specs
        self._default_levels = read_levels(normalize)
        self._levels = {
            name: read_levels(self._options(name)["normalize"], f"outputs.{name}.normalize")
            for name in specs or {}
            if "normalize" in self._options(name)
        }

    def for_loader(self) -> dict[str, Any] | None:
        """Returns the recipe's `data.outputs`. A list's default may be any object, so it stays."""
        if self._specs is None:
            return None
        sent: dict[str, Any] = dict(self._specs)
        for name in sent:
            options = self._options(name)
            if "default" in options and options.keys() & {"text", "json", "bytes"}:
                sent[name] = {**options, "default": None}
        return sent

    def outputs(self, forms: Mapping[str, tuple[str, bool, bool]]) -> list[Output]:
        """`forms` has each output's form, whether it has views, and whether it is ragged."""
        return [self._output(name, *form) for name, form in forms.items()]

    def _output(self, name: str, form: str, has_views: bool, is_ragged: bool) -> Output:
        if form == "images":
            return Images(name, has_views, self._levels.get(name, self._default_levels))
        if form == "numbers":
            return Numbers(name, has_views)
        if form == "arrays":
            return (RaggedArrays if is_ragged else StackedArrays)(name, form, default=None)
        return Items(name, form, self._options(name).get("default"))

    def _options(self, name: str) -> Mapping[str, Any]:
        spec = (self._specs or {}).get(name)
        return spec if isinstance(spec, Mapping) else {}
