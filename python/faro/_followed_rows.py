"""A follower's way into a keyed table. Its sinks ask the job for the table, which is thus no part of the program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterator, Mapping, Sequence

from . import _engine, _shared
from ._errors import BadInput
from ._kv_rows import KEY, VALUE, RowWriter
from ._readers import Counted, Reader
from ._sinks import OUTPUT_FORMAT, Sink
from ._stream import Stream, records_of
from ._writers import ToText

# In open_in_task: the shuffle's key that the records at hand were made of.
CURRENT_KEY = "the current key"


class _DigestingWriter(RowWriter):
    """A row's bytes depend on the rows before it, so the engine cannot tell by them that it has come out the same."""

    def add(self, key: Any, row: Mapping[str, Any] | None) -> None:
        super().add(key, row)
        _engine.digest_row(ascii((key, row)))


def _open_writer(key: Sequence[str] | None, are_totals: bool) -> RowWriter:
    table, replaces = _engine.param("faro.output.versioned"), _engine.param("faro.output.replaces") == "true"
    return (_DigestingWriter if are_totals else RowWriter)(table, key, replaces)


class _ToFollowedTable(Sink):
    key_type = "text"

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "kv", "faro.kv.writes.described": "true"}


@dataclass
class ToRows(_ToFollowedTable):
    """For write_kv."""

    key: tuple[str, ...] | None
    columns: tuple[str, ...] | None
    are_totals: bool
    _writer: RowWriter | None = None

    def take(self, stream: Stream) -> None:
        self._writer = self._writer or _open_writer(self.key, self.are_totals)
        self._writer.add_records(records_of(stream), self.columns)


@dataclass
class NotingKeys(Reader):
    totals: Reader

    def _noted(self) -> Iterator[Any]:
        is_bare = isinstance(self.totals, Counted) and not self.totals.with_counts
        for record in records_of(self.totals.read()):
            _shared.open_in_task[CURRENT_KEY] = record if is_bare else record[0]
            yield record

    def read(self) -> Stream:
        return _engine.follow(self._noted())


@dataclass
class ToLinesAsRows(_ToFollowedTable):
    """For write_text of totals, after NotingKeys. A line's fields become cells of text, so a scan prints that line."""

    lines: ToText

    @staticmethod
    def _key_width(writer: RowWriter, fields: list[str]) -> int:
        """The first field alone would not tell rows apart where a key's items have a field each."""
        if not writer.schema.is_blank:
            return len(writer.schema.key.names)
        key = _shared.open_in_task[CURRENT_KEY]
        is_spread = isinstance(key, tuple) and 1 < len(key) <= len(fields) and fields[0] != str(key)
        return len(key) if is_spread else 1

    def take(self, stream: Stream) -> None:
        writer, width = _open_writer(None, True), 0
        for record in records_of(stream):
            line = self.lines.line_of(record)
            fields = line.split(self.lines.separator) if self.lines.separator else [line]
            width = width or self._key_width(writer, fields)
            if len(fields) < width:
                raise BadInput(f"the table's {KEY} has {width} columns, but a line has fewer fields")
            cells = {f"{VALUE}{number + 1 if number else ''}": cell for number, cell in enumerate(fields[width:])}
            writer.add(tuple(fields[:width]) if width > 1 else fields[0], cells)
