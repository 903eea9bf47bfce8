"""HDF5 datasets and attributes as NumPy arrays. A slab owns the memory that the engine has read it into."""

from __future__ import annotations

import functools
import importlib
import json
from dataclasses import dataclass
from typing import Any, Iterator

from . import _engine
from ._errors import BadInput, Error
from ._gathering import EXACT_IN_A_FLOAT, structured
from ._readers import Reader
from ._stream import Batches, Stream
from ._text import Decoding

# The types of src/hdf5/layout.h that NumPy calls otherwise: as the engine holds them, and as users get them.
PLAIN_TYPES = {"bool": ("?", "?"), "half": ("f8", "f2"), "pointer": ("P", "O")}
UNPADDED = {"nul": bytes, "space": lambda text: text.rstrip(b" \0"), "any": lambda text: text.partition(b"\0")[0]}

# A row's shape, and its elements' layout, their type as held, and their type as shown.
Described = tuple[tuple[int, ...], Any, Any, Any]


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
    if "sequence" in layout:
        return numpy.dtype("O" if as_shown else f"V{2 * numpy.dtype('P').itemsize}")
    if "shape" in layout:
        return numpy.dtype((_dtype(layout["type"], as_shown), tuple(layout["shape"])))
    if may_be_complex and _is_complex(layout):
        return numpy.dtype("c8" if layout["fields"][0][1] == "f4" else "c16")
    fields = layout["fields"]
    names = [name.encode("latin-1").decode("utf-8", "surrogateescape") for name, _ in fields]
    return numpy.dtype({"names": names, "formats": [_dtype(member, as_shown) for _, member in fields]})


@functools.lru_cache(maxsize=16)
def _described(text: str, may_be_complex: bool) -> Described:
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


def _convert(held: Any, shown: Any, layout: Any, decoding: Decoding) -> None:
    numpy = _numpy()
    while isinstance(layout, dict) and "shape" in layout:
        layout = layout["type"]
    if held.dtype == shown.dtype or layout == "half":
        shown[...] = held
    elif held.dtype.names:
        for name, (_, member) in zip(held.dtype.names, layout["fields"]):
            _convert(held[name], shown[name], member, decoding)
    elif layout != "pointer" and "sequence" in layout:
        item = layout["sequence"]
        item_held, item_shown = _dtype(item, False), _dtype(item, True)
        blocks = _engine.sequences_at(held.tobytes(), item_held.itemsize)
        for place, block in zip(numpy.ndindex(shown.shape), blocks):
            shown[place] = _shown(block, (len(block) // item_held.itemsize,), item, item_held, item_shown, decoding)
    else:
        if layout == "pointer":
            encoded: Any = _engine.strings_at(held.tobytes())
        else:
            encoded = map(UNPADDED[layout["padding"]], held.ravel().tolist())
        shown[...] = numpy.array([*map(decoding, encoded)], "O").reshape(shown.shape)


def _shown(block: Any, shape: tuple[int, ...], layout: Any, held: Any, shown: Any, decoding: Decoding) -> Any:
    array = _numpy().ndarray(shape, held, block)
    if held == shown:
        return array
    converted = _numpy().empty(shape, shown)
    _convert(array, converted, layout, decoding)
    return converted


def _array(block: Any, rows: int, missing: bytes, described: Described, decoding: Decoding) -> Any:
    shape, layout, held, shown = described
    if missing:
        return _with_missing(_numpy().ndarray((rows, *shape), held, block), missing)
    return _shown(block, (rows, *shape), layout, held, shown, decoding)


@dataclass
class _CurrentFile:
    decoding: Decoding
    wholes: dict[tuple[str, str | None], Any]


# Of the latest split that read HDF5.
_current: _CurrentFile | None = None


@dataclass
class Slabs(Reader):
    # What each dataset is called in a batch, if they were listed.
    names: tuple[str, ...] | None
    # The fields that were chosen: one that stands alone, or some.
    fields: str | tuple[str, ...] | None
    decoding: Decoding
    form = "s"

    def _chosen(self, array: Any) -> Any:
        return array[array.dtype.names[0]] if isinstance(self.fields, str) and array.dtype.names else array

    def _arrays(self) -> Iterator[Any]:
        layouts = [_described(text, self.fields is None) for text in _engine.row_layouts()]
        if len(layouts) > 1 and not self.names:
            raise BadInput("the file has no dataset of that name; to read several, give a list of their names")
        for blocks, rows, flags in iter(_engine.read_slab, None):
            arrays = [
                self._chosen(_array(block, rows, missing, described, self.decoding))
                for block, missing, described in zip(blocks, flags, layouts)
            ]
            yield structured(dict(zip(self.names, arrays)), (rows,)) if self.names else arrays[0]

    def read(self) -> Stream:
        global _current
        _current = _CurrentFile(self.decoding, {})
        return Batches(self._arrays())


# ---- What else is in the file ----

_NEEDED: Any = object()


def _whole(name: str, attribute: str | None, default: Any) -> Any:
    if not (_current and _engine.is_reading_arrays()):
        raise Error(
            "there is no current HDF5 file here; ask for attributes and whole datasets in a function that "
            "follows read_hdf5, before any shuffle or cache"
        )
    if (name, attribute) not in _current.wholes:
        if default is not _NEEDED and not _engine.file_has(name, attribute):
            return default
        block, rows, missing, layout, is_scalar = _engine.read_whole(name, attribute)
        array = _array(block, rows, missing, _described(layout, True), _current.decoding)
        array.flags.writeable = False
        _current.wholes[name, attribute] = array[0] if is_scalar else array
    return _current.wholes[name, attribute]


def hdf5_attribute(owner: str, name: str, *, default: Any = _NEEDED) -> Any:
    """An attribute of a group or a dataset, in the file that the current rows come from.

        snapshots.map_batches(lambda masses: (faro.hdf5_attribute("/Header", "Time"), masses.sum()))

    It is for a function that follows read_hdf5, before any shuffle or cache. It gives a NumPy number, a str,
    or an array that cannot be changed. An attribute that is not there fails the job, unless there is a `default`.
    """
    value = _whole(owner, name, default)
    # NetCDF stores a text that is not ASCII as a list of one.
    is_one_text = value is not default and getattr(value, "shape", None) == (1,) and isinstance(value[0], str)
    return value[0] if is_one_text else value


def hdf5_dataset(name: str, *, default: Any = _NEEDED) -> Any:
    """All of a small dataset, such as "/lat", in the file that the current rows come from.

    It is unpacked as the rows are. The rest is as for hdf5_attribute.
    """
    return _whole(name, None, default)
