"""The slabs of an HDF5 dataset, as NumPy arrays. Each owns the memory that the engine has read it into."""

from __future__ import annotations

import functools
import importlib
import json
from dataclasses import dataclass
from typing import Any, Iterator

from . import _engine
from ._errors import BadInput
from ._gathering import EXACT_IN_A_FLOAT
from ._readers import Reader
from ._stream import Batches, Stream
from ._text import Decoding

# The types of src/hdf5/layout.h that NumPy calls otherwise: as the engine holds them, and as users get them.
PLAIN_TYPES = {"bool": ("?", "?"), "half": ("f8", "f2"), "pointer": ("P", "O")}
UNPADDED = {"nul": bytes, "space": lambda text: text.rstrip(b" \0"), "any": lambda text: text.partition(b"\0")[0]}


def _numpy() -> Any:
    return importlib.import_module("numpy")


def _is_complex(layout: Any) -> bool:
    return layout["fields"] in ([["r", part], ["i", part]] for part in ("f4", "f8"))


def _dtype(layout: Any, as_shown: bool, may_be_complex: bool = True) -> Any:
    numpy = _numpy()
    if isinstance(layout, str):
        return numpy.dtype(PLAIN_TYPES[layout][as_shown] if layout in PLAIN_TYPES else layout)
    if "string" in layout:
        return numpy.dtype("O" if as_shown else f"S{layout['string']}")
    if "shape" in layout:
        return numpy.dtype((_dtype(layout["type"], as_shown), tuple(layout["shape"])))
    if may_be_complex and _is_complex(layout):
        return numpy.dtype("c8" if layout["fields"][0][1] == "f4" else "c16")
    fields = layout["fields"]
    names = [name.encode("latin-1").decode("utf-8", "surrogateescape") for name, _ in fields]
    return numpy.dtype({"names": names, "formats": [_dtype(member, as_shown) for _, member in fields]})


@functools.lru_cache(maxsize=16)
def _described(text: str, may_be_complex: bool) -> tuple[tuple[int, ...], Any, Any, Any]:
    """A row's shape, and its elements' layout, their type as held, and their type as shown."""
    row = json.loads(text)
    element = row["type"]
    return tuple(row["shape"]), element, _dtype(element, False, may_be_complex), _dtype(element, True, may_be_complex)


def _with_missing(integers: Any, flags: bytes) -> Any:
    numpy = _numpy()
    is_missing = numpy.frombuffer(flags, "?").reshape(integers.shape)
    present = integers[~is_missing]
    if present.size and max(int(present.max()), -int(present.min())) > EXACT_IN_A_FLOAT:
        raise BadInput(
            "some integers are missing, and others are too large for the floats that can hold a NaN; "
            "unpack=False gives them all as stored"
        )
    floats = integers.astype("f8")
    floats[is_missing] = numpy.nan
    return floats


@dataclass
class Slabs(Reader):
    # The fields that were chosen: one that stands alone, or some.
    fields: str | tuple[str, ...] | None
    decoding: Decoding
    form = "s"

    def _convert(self, held: Any, shown: Any, layout: Any) -> None:
        while isinstance(layout, dict) and "shape" in layout:
            layout = layout["type"]
        if held.dtype == shown.dtype or layout == "half":
            shown[...] = held
        elif held.dtype.names:
            for name, (_, member) in zip(held.dtype.names, layout["fields"]):
                self._convert(held[name], shown[name], member)
        else:
            if layout == "pointer":
                encoded: Any = _engine.strings_at(held.tobytes())
            else:
                encoded = map(UNPADDED[layout["padding"]], held.ravel().tolist())
            shown[...] = _numpy().array([*map(self.decoding, encoded)], "O").reshape(shown.shape)

    def _arrays(self) -> Iterator[Any]:
        numpy, described = _numpy(), None
        for block, rows, missing in iter(_engine.read_slab, None):
            described = described or _described(_engine.row_layout(), self.fields is None)
            shape, layout, held, shown = described
            array = numpy.ndarray((rows, *shape), held, block)
            if missing:
                array = _with_missing(array, missing)
            elif held != shown:
                converted = numpy.empty((rows, *shape), shown)
                self._convert(array, converted, layout)
                array = converted
            yield array[array.dtype.names[0]] if isinstance(self.fields, str) else array

    def read(self) -> Stream:
        return Batches(self._arrays())
