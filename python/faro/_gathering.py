"""From the batches that a job has fetched to one array, or one DataFrame. No value is changed on the way."""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import numbers
import sys
from typing import Any, Iterable, Mapping, Sequence

from ._rows import cells_of
from ._stream import is_array
from ._times import FineMoment

EXACT_IN_A_FLOAT = 1 << 53
# What pandas makes of values of these types.
DTYPES = {
    **{f"{sign}{name}": "int64" for sign in ("", "U") for name in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")},
    **{f"TIMESTAMP{unit}": "datetime64[ns]" for unit in ("", "_S", "_MS", "_NS")},
    "TIMESTAMP WITH TIME ZONE": "datetime64[ns, UTC]", "INTERVAL": "timedelta64[ns]",
    "FLOAT": "float64", "DOUBLE": "float64", "BOOLEAN": "bool",
}


def require(library: str, function: str) -> None:
    if not sys.modules.get(library) and not importlib.util.find_spec(library):
        raise ImportError(f"{function} needs {library}, which is not installed for {sys.executable}", name=library)


def _has_wide_floats(array: Any) -> bool:
    return array.dtype.kind == "f" and array.itemsize >= 8 and bool((abs(array) >= EXACT_IN_A_FLOAT).any())


def _rounds(items: Iterable[Any]) -> bool:
    return any(isinstance(item, numbers.Integral) and float(int(item)) != int(item) for item in items)


def _array_of(records: list[Any], dtype: Any) -> Any:
    numpy = importlib.import_module("numpy")
    if dtype is not None:
        return numpy.array(records, dtype)
    if records and type(records[0]) is dict:
        columns = {str(name): _array_of(cells, None) for name, cells in _named_columns(records, None).items()}
        return structured(columns, (len(records),))
    try:
        array = numpy.array(records)
    except ValueError as error:
        raise ValueError(f"the records differ in shape, so they make no array; collect takes any ({error})") from None
    if array.dtype.kind not in "SU" and not _has_wide_floats(array):
        return array
    objects = numpy.array(records, "O")
    if array.dtype.kind == "f":
        return objects if _rounds(objects.flat) else array
    return array if array.tolist() == objects.tolist() else objects


def _joined(arrays: list[Any]) -> Any:
    numpy = importlib.import_module("numpy")
    if len(shapes := {array.shape[1:] for array in arrays}) > 1:
        raise ValueError(f"the rows differ in shape, so they make no array: some are {' and '.join(map(str, shapes))}")
    if len(names := {array.dtype.names for array in arrays}) > 1:
        raise ValueError(f"the rows differ in their fields: some have {' and '.join(map(str, names))}")
    if arrays[0].dtype.names and len({array.dtype for array in arrays}) > 1:
        columns = {name: _joined([array[name] for array in arrays]) for name in arrays[0].dtype.names}
        shape = (sum(map(len, arrays)), *shapes.pop())
        return structured(columns, shape)
    kinds = {array.dtype.kind for array in arrays}
    may_become_floats = len(kinds) > 1 and ("f" in kinds or any(array.dtype == "u8" for array in arrays))
    if (len(kinds) > 1 and kinds & {"S", "U"}) or (
        may_become_floats and any(array.dtype.kind in "iu" and _has_wide_floats(array * 1.0) for array in arrays)
    ):
        arrays = [array.astype("O") for array in arrays]
    has_masks = any(hasattr(array, "mask") for array in arrays)
    return (numpy.ma if has_masks else numpy).concatenate(arrays)


def structured(columns: dict[str, Any], shape: tuple[int, ...]) -> Any:
    types = [(name, cells.dtype, cells.shape[len(shape):]) for name, cells in columns.items()]
    table = importlib.import_module("numpy").empty(shape, types)
    for name, cells in columns.items():
        table[name] = cells
    return table


def as_array(batches: Iterable[Any], dtype: Any) -> Any:
    arrays: list[Any] = []
    for are_arrays, run in itertools.groupby(batches, is_array):
        if are_arrays:
            arrays += [array if dtype is None else array.astype(dtype) for array in run]
        else:
            arrays.append(_array_of(list(itertools.chain.from_iterable(run)), dtype))
    if len(arrays) == 1 and arrays[0].flags.writeable:
        return arrays[0]
    return _joined(arrays) if arrays else _array_of([], dtype)


def _check_chosen(names: Sequence[str], known: Iterable[Any]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"the records have no column {unknown[0]!r}; they have {list(known)!r:.800}")


def _named_columns(rows: list[Any], names: Sequence[str] | None) -> dict[Any, list[Any]]:
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("some records name their columns, as dicts do, and others do not")
    known = dict.fromkeys(itertools.chain.from_iterable(rows))
    _check_chosen(names or (), known)
    return {name: [row.get(name) for row in rows] for name in names or known}


def _numbered_columns(columns: Sequence[Any], names: Sequence[str] | None) -> dict[Any, Any]:
    if names and len(names) != len(columns):
        raise ValueError(f"columns= names {len(names)}, but the records have {len(columns)}")
    return dict(zip(names or itertools.count(), columns))


def _columns_of_records(records: list[Any], names: Sequence[str] | None) -> dict[Any, Any]:
    rows = [record if type(record) in (dict, tuple) else cells_of(record) for record in records]
    if any(isinstance(row, dict) for row in rows):
        return _named_columns(rows, names)
    if len(widths := set(map(len, rows))) > 1:
        raise ValueError(f"the records disagree: some have {min(widths)} cells, and others {max(widths)}")
    return _numbered_columns([[row[i] for row in rows] for i in range(widths.pop())], names)


def _columns_of_array(array: Any, names: Sequence[str] | None) -> dict[Any, Any]:
    if array.dtype.names and array.ndim == 1:
        _check_chosen(names or (), array.dtype.names)
        return {name: array[name] for name in names or array.dtype.names}
    return _numbered_columns([array] if array.ndim == 1 else [array[:, i] for i in range(array.shape[1])], names)


def _series(cells: Any) -> Any:
    pandas = importlib.import_module("pandas")
    if is_array(cells):
        is_flat = cells.ndim == 1 and not cells.dtype.names
        return pandas.Series(cells) if is_flat else pandas.Series(list(cells), dtype="O")
    if FineMoment in set(map(type, cells)):
        cells = [
            pandas.Timestamp(cell).replace(nanosecond=cell.nanosecond) if type(cell) is FineMoment else cell
            for cell in cells
        ]
    series = pandas.Series(cells)
    # Beside a None, pandas makes floats of integers.
    return pandas.Series(cells, dtype="O") if _has_wide_floats(series.to_numpy()) and _rounds(cells) else series


def as_frame(listed: list[Any], names: Sequence[str] | None, known: Mapping[Any, str]) -> Any:
    """None of the listed batches is empty."""
    pandas = importlib.import_module("pandas")
    if not listed and known:
        _check_chosen(names or (), known)
        return pandas.DataFrame({name: pandas.Series(dtype=DTYPES.get(known[name], "O")) for name in names or known})
    if not listed:
        return pandas.DataFrame(columns=names)
    if all(map(is_array, listed)):
        columns = _columns_of_array(_joined(listed), names)
    else:
        columns = _columns_of_records(list(itertools.chain.from_iterable(listed)), names)
    return pandas.DataFrame({name: _series(cells) for name, cells in columns.items()}, copy=False)
