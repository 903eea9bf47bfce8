"""Records as the rows of a table, whatever their class, and NumPy's values as Python's."""

from __future__ import annotations

import dataclasses
import itertools
import struct
import sys
from collections.abc import Mapping
from typing import Any, Iterable, Iterator

from . import _engine
from ._stream import Batches, Stream, is_array, records_of

# Of arrays whose values tolist keeps. It would turn some times into integers.
LISTED_KINDS = "biufcOSU"
# A NaN like any other, but its spare bits tell that pandas meant "missing" by it. R marks its NA in the same way.
MISSING_BITS = struct.pack("=Q", 0x7FF8_0000_0000_07A2)
(MISSING,) = struct.unpack("=d", MISSING_BITS)


def is_missing(value: Any) -> bool:
    return isinstance(value, float) and value != value and struct.pack("=d", abs(value)) == MISSING_BITS


def listed_names(argument: str, names: Iterable[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = () if isinstance(names, str) else tuple(names)
    if not listed or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} must be a list of names, such as ['city', 'price'], not {names!r:.100}")
    if len(set(listed)) < len(listed):
        raise ValueError(f"{argument} has a name twice: {names!r:.200}")
    return listed


def plain(value: Any) -> Any:
    """An array is a list, a structured row a dict, a time of NumPy's ISO text, and what is marked missing None."""
    if type(value).__module__ == "builtins" or "numpy" not in sys.modules:
        return value
    numpy, pandas = sys.modules["numpy"], sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, (pandas.Interval, pandas.Period)):
        return str(value)
    if not isinstance(value, (numpy.ndarray, numpy.generic)):
        return value
    if value.dtype.kind in LISTED_KINDS:
        return value.tolist()
    if value.ndim:
        return [plain(item) for item in value]
    if value.dtype.names:
        return {name: plain(value[name]) for name in value.dtype.names}
    if value.dtype.kind in "mM":
        return None if numpy.isnat(value) else str(value)
    return value.item()


def is_of_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas and isinstance(value, (pandas.DataFrame, pandas.Series)))


def _is_data(index: Any) -> bool:
    """As after groupby."""
    return any(name is not None for name in index.names) or (len(index) > 0 and index.dtype.kind not in "iu")


def with_index_as_columns(frame: Any) -> Any:
    frame = frame.reset_index() if _is_data(frame.index) else frame
    if not frame.columns.is_unique:
        raise ValueError(f"the DataFrame has a column's name twice: {list(frame.columns)!r:.200}")
    return frame


def _marked(value: Any) -> Any:
    return MISSING if isinstance(value, float) and value != value else value


def records_of_pandas(table: Any) -> Any:
    """A DataFrame's rows as dicts, or a Series' values. An index may be data, and is not lost."""
    if table.ndim == 2:
        table = with_index_as_columns(table)
        records = table.to_dict("records")
        for name, column in table.items():
            for row in column.isna().to_numpy().nonzero()[0].tolist():
                records[row][name] = _marked(records[row][name])
        return records
    index = table.index
    # value_counts of numbers has an index that looks like what filtering leaves.
    if len(index) and (_is_data(index) or not isinstance(index, sys.modules["pandas"].RangeIndex)):
        raise TypeError("a Series has an index, which would be lost; for pairs say .items(), or else .tolist()")
    return list(map(_marked, table.tolist()))


def _plain_rows(array: Any) -> Any:
    names = array.dtype.names
    if names and array.ndim == 1:
        return (dict(zip(names, row)) for row in zip(*(plain(array[name]) for name in names)))
    return plain(array)


def plain_records(stream: Stream) -> Iterator[Any]:
    """As records_of, but the rows of arrays come as plain gives them, and much sooner."""
    if not isinstance(stream, Batches):
        return records_of(stream)
    batches = (_plain_rows(batch) if is_array(batch) else batch for batch in stream.batches)
    return _engine.follow(itertools.chain.from_iterable(batches))


def named_cells(record: Any) -> dict[Any, Any] | None:
    """None for a record that does not name its parts."""
    if isinstance(record, Mapping):
        return dict(record)
    if isinstance(record, tuple) and hasattr(record, "_fields"):
        return dict(zip(record._fields, record))
    if dataclasses.is_dataclass(type(record)):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return None


def cells_of(record: Any) -> dict[Any, Any] | tuple[Any, ...]:
    """By name if they have names. A single value is a row of one cell."""
    row = plain(record)
    if (named := named_cells(row)) is not None:
        return named
    return tuple(row) if isinstance(row, (tuple, list)) else (record,)
