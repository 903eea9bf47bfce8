"""What the script knows of a dataset's columns without a look at its records: those of a DataFrame or of a query."""

from __future__ import annotations

import dataclasses
from typing import Any

from . import _graph, _operators
from ._parquet import ParquetRows

# By NumPy's kind and size.
NUMBERS = {
    "i1": "TINYINT", "i2": "SMALLINT", "i4": "INTEGER", "i8": "BIGINT",
    "u1": "UTINYINT", "u2": "USMALLINT", "u4": "UINTEGER", "u8": "UBIGINT",
    "f2": "FLOAT", "f4": "FLOAT", "f8": "DOUBLE",
}
OTHERS = {"b": "BOOLEAN", "M": "TIMESTAMP", "m": "INTERVAL"}


def _type_of_dtype(dtype: Any) -> str:
    if (categories := getattr(dtype, "categories", None)) is not None:
        return _type_of_dtype(categories.dtype)
    if getattr(dtype, "tz", None):
        return "TIMESTAMP WITH TIME ZONE"
    kind = str(dtype.kind)
    return NUMBERS.get(f"{kind}{getattr(dtype, 'itemsize', 8)}", OTHERS.get(kind, "VARCHAR"))


def columns_of_frame(frame: Any) -> dict[Any, str]:
    return {label: _type_of_dtype(dtype) for label, dtype in frame.dtypes.items()}


def name_of_label(label: Any) -> str:
    """pandas takes any value for a label, and a MultiIndex has tuples, such as ("price", "max")."""
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(filter(None, map(str, parts))) or "unnamed"


def with_names(names: dict[Any, str], row: dict[Any, Any]) -> dict[str, Any]:
    return {names.get(label, label): value for label, value in row.items()}


def _is_filter(node: _graph.Node) -> bool:
    return isinstance(node, _graph.Apply) and isinstance(node.operator, _operators.Filter)


def known_columns(node: _graph.Node, is_empty: bool = False) -> dict[Any, str]:
    while _is_filter(node) or isinstance(node, _graph.Cache):
        node = node.parents[0]
    if not isinstance(node, _graph.Source):
        return {}
    return node.find_columns() if is_empty and not node.columns else node.columns


def keeping_nanoseconds(last: _graph.Node) -> _graph.Node:
    """For a sink that has a place for them, if the rows come to it from Parquet as they are."""
    filters, node = [], last
    while _is_filter(node):
        filters.append(node)
        node = node.parents[0]
    if not isinstance(node, _graph.Source) or not isinstance(node.reader, ParquetRows):
        return last
    node = dataclasses.replace(node, reader=dataclasses.replace(node.reader, keeps_nanoseconds=True))
    for step in reversed(filters):
        node = dataclasses.replace(step, parents=[node])
    return node
