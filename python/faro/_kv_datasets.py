"""Keyed tables as the source and the sink of a dataset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterator, Sequence

from . import _engine, _kv_versions
from ._graph import Source
from ._kv_rows import RowWriter
from ._kv_types import OPEN, Schema, key_names
from ._paths import Path
from ._readers import Reader
from ._rows import listed_names
from ._sinks import COMPRESS, Sink
from ._stream import Stream, records_of

BOUNDS = "kv.from", "kv.to", "kv.prefix"


@dataclass
class KeyedRows(Reader):
    schema: Schema
    columns: tuple[str, ...] | None

    def read(self) -> Iterator[dict[str, Any]]:
        return _engine.kv_read_input(self.schema.row_form(self.columns))


def source_of(path: Path, bounds: Sequence[Any], columns: Sequence[str] | None, version: int | None) -> Source:
    names = listed_names("columns", columns)
    snapshot = _kv_versions.for_dataset(_kv_versions.table_path(path), _kv_versions.checked_version(version))
    schema = snapshot.schema
    params = {"faro.input.format": "kv", "kv.version": str(schema.version), "faro.kv.version.held": "true"}
    params.update({name: bound for name, bound in zip(BOUNDS, snapshot.bounds(bounds)) if bound is not None})
    types = {name: schema.types.get(own, "") for own, name in schema.chosen(names).items()}
    known = {name: "VARCHAR" if sql in ("", OPEN, "JSON") else sql for name, sql in types.items()}
    return Source([], snapshot.path, params, KeyedRows(schema, names), known, hold=snapshot)


@dataclass
class ToKeyedTable(Sink):
    path: str
    key: tuple[str, ...] | None
    columns: tuple[str, ...] | None
    replaces: bool
    duplicates: str
    key_type = "text"
    _writer: RowWriter | None = None

    @staticmethod
    def checked(
        path: Path, key: str | Sequence[str] | None, columns: Sequence[str] | None, replaces: bool, duplicates: str
    ) -> ToKeyedTable:
        if duplicates not in ("refuse", "first", "last"):
            raise ValueError(f"duplicates must be 'refuse', 'first' or 'last', not {duplicates!r}")
        table = _kv_versions.table_path(path)
        sink = ToKeyedTable(table, key_names(key), listed_names("columns", columns), replaces, duplicates)
        # A wrong path or key is refused before any work is done.
        _kv_versions.reach(table)
        RowWriter(table, sink.key, replaces)
        return sink

    def params(self) -> dict[str, str]:
        return {"faro.kv.writes.described": "true", "kv.duplicates": self.duplicates, COMPRESS: "false"}

    def take(self, stream: Stream) -> None:
        self._writer = self._writer or RowWriter(self.path, self.key, self.replaces)
        self._writer.add_records(records_of(stream), self.columns)
