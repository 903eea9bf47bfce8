"""JSON Lines, in and out."""

from __future__ import annotations

import datetime
import json
import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Callable, Iterator

from . import _engine
from ._errors import BadInput
from ._readers import Reader
from ._rows import named_cells, plain, plain_records
from ._sinks import OUTPUT_FORMAT, Sink
from ._stream import Stream
from ._text import Lines
from ._values import Values

FOR_DOCUMENTS = (
    "read_json takes JSON Lines, which have one whole value on each line. For files that are each one document, "
    "use faro.files(paths).map(load), with a function that calls json.load, or flat_map for an array's items"
)
# Shown on each side of a fault.
CONTEXT = 40


@dataclass
class JsonLines(Reader):
    lines: Lines
    takes_arrays: bool

    def _values(self) -> Iterator[Any]:
        decode = json.JSONDecoder().decode
        for line in self.lines.read():
            try:
                value = decode(line)
            except json.JSONDecodeError as error:
                if not line.strip():
                    continue
                near = line[max(error.pos - CONTEXT, 0):error.pos + CONTEXT]
                cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}, in {near!r}"
                raise BadInput(f"a line is not JSON: {cause}. {FOR_DOCUMENTS}") from None
            if type(value) is list and not self.takes_arrays and line.startswith("[") and not _engine.position():
                if value and all(type(item) is dict for item in value):
                    raise BadInput(
                        f"the file starts with an array of objects. {FOR_DOCUMENTS}. "
                        "If each line's array is one record, say arrays=True"
                    )
            yield value

    def read(self) -> Iterator[Any]:
        return _engine.follow(self._values())


def _with_decimals(value: Any, encode: Callable[[Any], str]) -> str:
    """The json module writes no number but an int or a float."""
    if isinstance(value, list):
        return f"[{','.join(_with_decimals(item, encode) for item in value)}]"
    if isinstance(value, dict):
        members = (encode({key: 0})[1:-2] + _with_decimals(item, encode) for key, item in value.items())
        return f"{{{','.join(members)}}}"
    return str(value) if isinstance(value, Decimal) else encode(value)


@dataclass
class ToJson(Sink):
    nan_as_null: bool

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "text"}

    def _key(self, key: Any) -> Any:
        key = self._encodable(key)
        if isinstance(key, (list, dict)):
            raise BadInput(f"the key of a JSON object must be a text or a number, not {key!r:.100}")
        return str(key) if isinstance(key, Decimal) else key

    def _encodable(self, value: Any) -> Any:
        value = plain(value)
        if isinstance(value, Decimal) and not value.is_finite():
            value = math.nan if value.is_nan() else float(value)
        if isinstance(value, float) and not math.isfinite(value):
            if self.nan_as_null:
                return None
            raise BadInput(f"JSON has no {value}; say nan_as_null=True to write it as null")
        if value is None or isinstance(value, (str, int, float, Decimal)):
            return value
        if isinstance(value, uuid.UUID):
            return str(value)
        if isinstance(value, (list, tuple, Values)):
            return [self._encodable(item) for item in value]
        if isinstance(value, (datetime.date, datetime.time)):
            return value.isoformat()
        if (named := value if isinstance(value, Mapping) else named_cells(value)) is not None:
            return {self._key(key): self._encodable(item) for key, item in named.items()}
        raise BadInput(f"JSON has no form for the {type(value).__name__} {value!r:.100}; convert it with map first")

    def _lines(self, stream: Stream) -> Iterator[bytes]:
        encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
        for record in plain_records(stream):
            try:
                line = encode(record)
            except (TypeError, ValueError):
                line = None
            if not line:
                record = self._encodable(record)
                try:
                    line = encode(record)
                except TypeError:
                    line = _with_decimals(record, encode)
            # The space tells read_json that this is a record, and no whole document.
            if line.startswith("[{"):
                line = f" {line}"
            # For a lone surrogate, Python's escape is JSON's too.
            yield line.encode("utf-8", "backslashreplace")

    def take(self, stream: Stream) -> None:
        _engine.emit_values(self._lines(stream))
