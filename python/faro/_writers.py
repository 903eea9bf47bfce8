"""Sinks that write the user's files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _engine
from ._sinks import OUTPUT_FORMAT, Sink
from ._stream import Stream, is_array, records_of


@dataclass
class ToText(Sink):
    separator: str

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "text"}

    def _field(self, value: Any) -> str:
        # As text, a long array would lose its middle.
        if is_array(value):
            return str(value.tolist())
        return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else str(value)

    def _line(self, record: Any) -> str:
        fields = record.tolist() if is_array(record) and record.ndim else record if isinstance(record, tuple) else [record]
        return self.separator.join([str(field) if type(field) in (str, int, float) else self._field(field) for field in fields])

    def take(self, stream: Stream) -> None:
        _engine.emit_values(line if type(line) in (str, bytes) else self._line(line) for line in records_of(stream))
