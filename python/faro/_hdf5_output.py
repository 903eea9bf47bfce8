"""The sinks of write_hdf5: a table of the records, or one array that they fill."""

from __future__ import annotations

import itertools
import math
import numbers
import operator
import struct
from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Mapping, Sequence

from . import _engine
from ._errors import BadInput
from ._gathering import EXACT_IN_A_FLOAT
from ._rows import plain
from ._sinks import LAZY, OUTPUT_FORMAT, PIECE_SIZE, Sink
from ._stream import Stream, arrays_and_records, is_array, records_of
from ._writers import FORM_ADVICE, declare_form, disagreement

CELL_SIZE = 8
HDF5_ADVICE = "Rows must have one shape, and dtype=float or dtype=str gives all values one type"
# The engine's types, as messages call them.
HDF5_TYPES = {"long": "integers", "double": "floats", "text": "text"}
FITTING_ARRAYS = {
    **dict.fromkeys("b1 i1 i2 i4 i8 u1 u2 u4".split(), "long"), **dict.fromkeys("f2 f4 f8".split(), "double")
}


def _typed(value: Any, dtype: type | None) -> tuple[str, Any]:
    """The engine's type for a key or a value, and what the engine takes for it."""
    value = plain(value)
    if dtype is str and isinstance(value, numbers.Number):
        value = str(value)
    if isinstance(value, float):
        return "double", value
    if dtype is float and value is None:
        return "double", float("nan")
    if dtype is float and isinstance(value, int):
        if value.bit_length() > 1023 or float(value) != value:
            raise BadInput(f"a float would round the integer {value}; dtype=str keeps it")
        return "double", float(value)
    if isinstance(value, int):
        if not -(1 << 63) <= value < 1 << 63:
            raise BadInput(f"{value} does not fit in a signed 64-bit integer; write it as text, as dtype=str does")
        return "long", value
    if isinstance(value, (str, bytes)) and dtype is not float:
        encoded = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
        if b"\0" in encoded:
            raise BadInput(f"{value!r:.100} has a NUL character, which an HDF5 string cannot hold")
        return "text", encoded
    if value is None:
        raise BadInput("HDF5 has no None; among values, dtype=float writes it as NaN")
    if isinstance(value, (str, bytes)):
        raise BadInput(f"dtype=float takes numbers, not {value!r:.100}")
    raise BadInput(
        f"write_hdf5 takes numbers, texts, rows of them, or (key, value) pairs, and has no place for the "
        f"{type(value).__name__} {value!r:.100}; write_csv and write_json take records with named fields"
    )


# ---- Rows ----

Shape = tuple[int, ...]


def _cells_of_array(array: Any, dtype: type | None) -> tuple[str, Any] | None:
    """Where its type says that all values fit, none is looked at."""
    value_type = FITTING_ARRAYS.get(array.dtype.str[1:])
    if not value_type or not array.size or hasattr(array, "mask") or dtype is str:
        return None
    if dtype is float and value_type == "long":
        if max(int(array.max()), -int(array.min())) > EXACT_IN_A_FLOAT:
            return None
        value_type = "double"
    return value_type, array.astype("i8" if value_type == "long" else "f8", copy=False)


def _flattened(row: Any) -> tuple[Shape, list[Any]]:
    shape, cells = [], [plain(row)]
    while any(isinstance(cell, (list, tuple)) for cell in cells):
        lengths = {len(cell) if isinstance(cell, (list, tuple)) else None for cell in cells}
        if len(lengths) > 1 or 0 in lengths:
            raise BadInput(f"the row {row!r:.100} is empty, or its parts differ in length")
        shape.append(len(cells[0]))
        cells = [plain(item) for cell in cells for item in cell]
    return tuple(shape), cells


def _cells_of(row: Any, dtype: type | None) -> tuple[str, Shape, bytes]:
    if is_array(row) and (fitting := _cells_of_array(row, dtype)):
        return fitting[0], row.shape, fitting[1].tobytes()
    shape, cells = _flattened(row)
    types, values = zip(*(_typed(cell, dtype) for cell in cells))
    if {*types} == {"long", "double"}:
        return _cells_of(row, float)
    if len({*types}) > 1:
        raise BadInput(f"the row {row!r:.100} has both numbers and text; dtype=str gives all values one type")
    if types[0] == "text":
        return "text", shape, b"\0".join(values) + b"\0"
    return types[0], shape, struct.pack(f"={len(values)}{'q' if types[0] == 'long' else 'd'}", *values)


def _packed_head(value_type: str, shape: Shape) -> bytes:
    """As src/format/hdf5/cells.h has it."""
    return struct.pack(f"=xcB{len(shape)}Q", value_type[0].encode(), len(shape), *shape)


# ---- Attributes ----


def _number_text(what: str, value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, int) and -(1 << 63) <= value < 1 << 63:
        return str(int(value))
    raise TypeError(f"{what} cannot hold {value!r:.100}")


def _attribute_text(name: str, value: Any) -> str:
    """As src/format/hdf5/attributes.h has it."""
    if not isinstance(name, str) or "=" in name:
        raise ValueError(f"{name!r} cannot name an attribute")
    value = plain(value)
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str) and "\0" not in value:
        return f'"{value}"'
    what = f"the attribute {name}, which is a text, a number or a list of numbers,"
    if isinstance(value, (list, tuple)) and value:
        return f"[{','.join(_number_text(what, item) for item in value)}]"
    return _number_text(what, value)


def _attribute_params(attributes: Mapping[str, object]) -> dict[str, str]:
    return {f"hdf5.attribute.{name}": _attribute_text(name, value) for name, value in attributes.items()}


# ---- Sinks ----

# The types of a key and of a value, and the shape of a row.
Form = tuple[str, str, Shape]


def _described(form: Form) -> str:
    key_type, value_type, shape = form
    keys = "" if key_type == "none" else f"{HDF5_TYPES[key_type]} as keys with "
    rows = f"rows of {' x '.join(map(str, shape))} " if shape else ""
    return f"{keys}{rows}{HDF5_TYPES[value_type]} as values"


@dataclass
class ToHdf5(Sink):
    dtype: type | None
    own_params: dict[str, str]
    # The part's, once it has begun.
    _form: Form | None = None

    def params(self) -> dict[str, str]:
        common = {OUTPUT_FORMAT: "hdf5", LAZY: "true", FORM_ADVICE: HDF5_ADVICE, "faro.output.packed.arrays": "true"}
        return {**common, **self.own_params}

    def _check(self, form: Form) -> None:
        if not self._form:
            self._form = form
            declare_form(_described(form))
        elif self._form != form:
            raise disagreement(_described(self._form), _described(form), HDF5_ADVICE)

    def _typed_pairs(self, records: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        for record in records:
            key_type, key = "none", None
            if isinstance(record, tuple) and len(record) == 2:
                (key_type, key), record = _typed(record[0], None), record[1]
            shape: Shape = ()
            if isinstance(record, (list, tuple)) or (is_array(record) and record.ndim):
                value_type, shape, cells = _cells_of(record, self.dtype)
                value = _packed_head(value_type, shape) + cells
            else:
                value_type, value = _typed(record, self.dtype)
            self._check((key_type, value_type, shape))
            yield key, value

    def _pairs_of_array(self, array: Any) -> Iterable[tuple[Any, Any]]:
        fitting = _cells_of_array(array, self.dtype)
        if not fitting:
            return self._typed_pairs(_engine.follow(plain(array)))
        value_type, array = fitting
        self._check(("none", value_type, array.shape[1:]))
        if array.ndim == 1:
            return zip(itertools.repeat(None), array.tolist())
        head = _packed_head(value_type, array.shape[1:])
        return ((None, head + row.tobytes()) for row in array)

    def take(self, stream: Stream) -> None:
        pairs = itertools.chain.from_iterable(
            self._pairs_of_array(run) if is_array(run) else self._typed_pairs(run) for run in arrays_and_records(stream)
        )
        for first in pairs:
            assert self._form
            key_type, value_type, shape = self._form
            _engine.emit_typed(itertools.chain([first], pairs), key_type, "text" if shape else value_type)


@dataclass
class ToShapedArray(ToHdf5):
    shape: Shape = ()
    key_type = "long"

    def _first_cell(self, index: Any) -> tuple[int, Shape]:
        """With the shape that the index leaves to the value."""
        try:
            indexes = tuple(map(operator.index, index if isinstance(plain(index), (tuple, list)) else [index]))
        except TypeError:
            raise BadInput(f"an index is an integer or a tuple of them, not {index!r:.100}") from None
        if len(indexes) > len(self.shape) or not all(0 <= at < size for at, size in zip(indexes, self.shape)):
            raise BadInput(f"the index {indexes} lies outside the array's shape, {self.shape}")
        cell = 0
        for at, size in zip(indexes, self.shape):
            cell = cell * size + at
        rest = self.shape[len(indexes):]
        return cell * math.prod(rest), rest

    def _placed(self, records: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
        for record in records:
            if not isinstance(record, tuple) or len(record) != 2:
                raise BadInput(f"with shape=, write_hdf5 takes (index, value) pairs, not {record!r:.100}")
            cell, wanted = self._first_cell(record[0])
            value_type, shape, cells = _cells_of(record[1], self.dtype)
            if value_type == "text":
                raise BadInput(f"with shape=, values must be numbers, not {record[1]!r:.100}")
            if shape != wanted:
                raise BadInput(
                    f"in an array of the shape {self.shape}, the index {record[0]!r} takes a value of the shape "
                    f"{wanted}, not {shape}"
                )
            self._check(("none", value_type, ()))
            for start in range(0, len(cells), PIECE_SIZE):
                piece = cells[start:start + PIECE_SIZE]
                yield cell + start // CELL_SIZE, _packed_head(value_type, (len(piece) // CELL_SIZE,)) + piece

    def take(self, stream: Stream) -> None:
        _engine.emit_typed(self._placed(records_of(stream)), "long", "text")


def sink_for(
    dtype: type | None,
    shape: int | Sequence[int] | None,
    name: str | None,
    fill: float | None,
    attributes: Mapping[str, object],
) -> ToHdf5:
    if dtype not in (None, float, str):
        raise ValueError(f"dtype must be float or str, not {dtype!r}")
    params = _attribute_params(attributes)
    if shape is None:
        if name is not None or fill is not None:
            raise ValueError("name and fill are for one array, and so need a shape")
        return ToHdf5(dtype, params)
    sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    params["hdf5.shape"] = ",".join(map(str, sizes))
    if name is not None:
        params["hdf5.name"] = name
    if fill is not None:
        params["hdf5.fill"] = _number_text("fill", fill)
    return ToShapedArray(dtype, params, shape=sizes)
