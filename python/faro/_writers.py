"""Sinks that write the user's files."""

from __future__ import annotations

import hashlib
import sys
from dataclasses import dataclass
from typing import Any, Iterator

from . import _engine
from ._errors import BadInput
from ._rows import cells_of, is_of_pandas, named_cells, plain, plain_records
from ._sinks import LAZY, OUTPUT_FORMAT, Sink
from ._stream import Stream, is_array, records_of

# As src/python/parts.h has it.
FORM_ADVICE = "python.form.advice"
TABLE_ADVICE = "For dicts, list all keys in columns=, and each may then lack some"
LONGEST_FORM = 200
SHOWN_WHOLE = frozenset({str, int, float, bool, type(None)})


def _holds_pandas(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_holds_pandas, value))
    named = named_cells(value)
    return is_of_pandas(value) if named is None else any(map(_holds_pandas, named.values()))


def _text_of(value: Any) -> str:
    """As str, but NumPy and pandas would leave out the middle of what is long."""
    if is_array(value):
        return str(value.tolist())
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "surrogateescape")
    text = str(value)
    # pandas's own text always has several lines, unless it is empty.
    if ("\n" in text or "Series(" in text) and _holds_pandas(value):
        raise BadInput(
            "a DataFrame or a Series cannot be written as a record or a cell; make its rows the records, "
            "as flat_map(lambda frame: frame.to_dict('records')) does"
        )
    if "array(" in text and "numpy" in sys.modules:
        with sys.modules["numpy"].printoptions(threshold=sys.maxsize, linewidth=sys.maxsize, floatmode="unique"):
            return str(value)
    return text


def declare_form(form: str) -> None:
    if len(encoded := form.encode(errors="backslashreplace")) > LONGEST_FORM:
        form = f"{encoded[:LONGEST_FORM].decode(errors='ignore')}... (#{hashlib.sha256(encoded).hexdigest()[:16]})"
    _engine.declare_form(form)


def disagreement(first: str, other: str, advice: str) -> BadInput:
    """Within a part, in the engine's words for one between parts."""
    return BadInput(f"the records disagree: some have {first}, and others {other}. {advice}")


@dataclass
class ToText(Sink):
    separator: str

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "text"}

    def line_of(self, record: Any) -> str:
        if type(record) is tuple and SHOWN_WHOLE.issuperset(map(type, record)):
            return self.separator.join(map(str, record))
        if is_array(record) and record.ndim:
            record = tuple(record.tolist())
        elif type(record).__name__ == "void" and record.dtype.names:
            record = tuple(record)
        if not isinstance(record, tuple):
            return _text_of(record)
        return self.separator.join(map(_text_of, record))

    def take(self, stream: Stream) -> None:
        _engine.emit_values(line if type(line) in (str, bytes) else self.line_of(line) for line in records_of(stream))


def _cell(value: Any) -> str:
    value = plain(value)
    return "" if value is None or (isinstance(value, float) and value != value) else _text_of(value)


def _fields(cells: Any) -> str:
    """As the engine takes a row."""
    texts = [cell if type(cell) is str else str(cell) if type(cell) is int else _cell(cell) for cell in cells]
    row = "\0".join(texts)
    if row.count("\0") != len(texts) - 1:
        raise BadInput("a cell has a NUL character, which a table cannot hold" if texts else "a record has no cells")
    return row + "\0"


@dataclass
class ToTable(Sink):
    columns: tuple[str, ...] | None
    has_header: bool
    separator: str
    # The part's columns, once it has begun, and whether its records name them.
    _keys: tuple[Any, ...] = ()
    _are_named: bool = False

    def params(self) -> dict[str, str]:
        # A part without a row would not know its header.
        own = {} if self.columns else {LAZY: "true", FORM_ADVICE: TABLE_ADVICE}
        name = "csv" if self.separator == "," else "tsv"
        return {OUTPUT_FORMAT: name, "table.output.header": str(self.has_header).lower(), **own}

    def _begin(self, keys: tuple[Any, ...]) -> None:
        self._keys = keys
        _engine.emit_header(_fields(map(_text_of, keys)).encode("utf-8", "surrogateescape"))

    def _form(self, cells: Any) -> str:
        if not isinstance(cells, dict):
            return f"{len(cells)} cell{'s' * (len(cells) != 1)}"
        names = [repr(_text_of(key)) for key in cells]
        # Without a header, only their order tells columns apart.
        return f"the columns {', '.join(sorted(names) if self.has_header else names)}"

    def _begin_as(self, cells: Any) -> None:
        self._are_named = isinstance(cells, dict)
        self._begin(tuple(cells) if self._are_named else tuple(f"column{i + 1}" for i in range(len(cells))))
        declare_form(self._form(cells))

    def _in_order(self, cells: Any) -> Any:
        """For cells that are not just like the first."""
        keys = self._keys
        if self.columns and not isinstance(cells, dict):
            raise BadInput(f"columns= names {len(keys)}, but a record has {self._form(cells)}")
        if self.columns:
            named = {_text_of(key): cell for key, cell in cells.items()}
            ordered = [named.pop(key, None) for key in keys]
            if named:
                raise BadInput(f"a record has the key {next(iter(named))!r}, which is not among columns=")
            return ordered
        first = dict.fromkeys(keys) if self._are_named else keys
        if isinstance(cells, dict) and isinstance(first, dict) and cells.keys() == first.keys() and self.has_header:
            return [cells[key] for key in keys]
        raise disagreement(self._form(first), self._form(cells), TABLE_ADVICE)

    def _rows(self, stream: Stream) -> Iterator[str]:
        for record in plain_records(stream):
            cells = record if type(record) in (dict, tuple) else cells_of(record)
            if not self._keys:
                self._begin_as(cells)
            if type(cells) is dict:
                yield _fields(cells.values() if tuple(cells) == self._keys else self._in_order(cells))
            else:
                yield _fields(cells if len(cells) == len(self._keys) and not self._are_named else self._in_order(cells))

    def take(self, stream: Stream) -> None:
        if self.columns and not self._keys:
            self._begin(self.columns)
        _engine.emit_values(self._rows(stream))
