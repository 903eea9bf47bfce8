"""New rows for a keyed table, whose columns and types follow from their values."""

from __future__ import annotations

import os
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

from . import _engine
from ._column_types import Misfit
from ._errors import BadInput
from ._kv_types import OPEN, TEXTS, Key, Schema, folded, native, printer, shown, type_for
from ._rows import cells_of, named_cells

KEY, VALUE = "key", "value"
# These need no look, unlike a float, which may be pandas's mark for a missing value.
NATIVE = frozenset({str, int, bool})


class _Column(NamedTuple):
    number: int
    sql: str
    print: Callable[[Any], str]


def _refusal(name: str, sql: str, value: Any, misfit: Misfit | None) -> TypeError:
    if misfit and misfit.args[1].startswith("JSON"):
        return TypeError(f"the column {name!r} cannot take {shown(misfit.args[0])} within {misfit.args[1]}")
    if sql == OPEN:
        return TypeError(f"the column {name!r} cannot take {shown(value)}, for which a keyed table has no type")
    holds = "text" if sql in TEXTS else f"values of the type {sql}"
    return TypeError(f"the column {name!r} holds {holds}, so it cannot take {shown(value)}; convert the value")


def check_key_names(names: Sequence[str], schema: Schema) -> None:
    """A table's key that has no name of its own goes by any."""
    own = schema.key.names
    if not schema.is_blank and list(map(schema.find, names)) != own and (own != [KEY] or len(names) > 1):
        raise ValueError(f"the table's key is {', '.join(map(repr, own))}, and not {', '.join(map(repr, names))}")


class RowWriter:
    """A row that is refused leaves no trace, and others can follow it."""

    def __init__(self, path: str, key_names: Sequence[str] | None = None, replaces: bool = False) -> None:
        self.handle, described = _engine.kv_begin(os.fsencode(path))
        self.schema = Schema(*described)
        # That of the table, if the caller names none.
        self._usual_names = [] if self.schema.is_blank and self.schema.key.names == [KEY] else self.schema.key.names
        if replaces:
            self.schema = Schema(0, "text", 0, [], True)
        if key_names:
            check_key_names(key_names, self.schema)
        self._given_names, self._replaces = key_names, replaces
        self._key: Key | None = None
        self._record_key: Sequence[str] = ()
        self._columns: dict[str, _Column] = {}
        self._spellings: dict[bytes, str] = {}

    @property
    def is_empty(self) -> bool:
        return not self._key

    def _key_like(self, key: Any) -> Key:
        if not self.schema.is_blank:
            return self.schema.key
        count = len(key) if isinstance(key, tuple) else 1
        names = self._given_names or self._record_key or self._usual_names
        if not names or (self._replaces and not self._given_names and len(names) != count):
            names = [f"{KEY}{i + 1}" for i in range(count)] if count > 1 else [KEY]
        if len(names) != count:
            raise TypeError(f"the key is {', '.join(map(repr, names))}, so {shown(key)} cannot be one")
        return Key.like(key, names)

    # ---- Cells ----

    def _spell(self, name: Any, row: Mapping[str, Any]) -> str:
        """As the table or an earlier row does, unless this row has that spelling too."""
        if not isinstance(name, str):
            raise TypeError(f"a column's name is a str, and not {shown(name)}")
        known = self.schema.find(name) or self._spellings.get(folded(name))
        return known if known and known not in row else name

    def _widened(self, name: str, column: _Column, value: Any) -> tuple[_Column, str]:
        """For a value that the column does not take as it is."""
        if not (own := type_for(value)):
            raise _refusal(name, column.sql, value, None)
        sql = _engine.kv_wider_type(column.sql, own)
        try:
            return _Column(column.number, sql, printer(sql)), printer(sql)(value)
        except Misfit as misfit:
            raise _refusal(name, column.sql, value, misfit) from None

    def _cells(self, key: Key, text: str, row: Mapping[str, Any], news: dict[str, _Column]) -> dict[int, str | None]:
        cells: dict[int, str | None] = {}
        added = 0
        for name, value in row.items():
            column = self._columns.get(name)
            if not column:
                name = self._spell(name, row)
                if name in key.names:
                    self._check_key_cell(key, text, name, value)
                    continue
                column = news.get(name) or self._columns.get(name)
                if column and column.number in cells:
                    raise ValueError(f"the column {name!r} is given twice")
            if not column:
                sql = self.schema.types.get(name, OPEN)
                column = news[name] = _Column(len(key.names) + len(self._columns) + added, sql, printer(sql))
                added += 1
            if type(value) not in NATIVE:
                value = native(value)
            try:
                cells[column.number] = None if value is None else column.print(value)
            except Misfit:
                news[name], cells[column.number] = self._widened(name, column, value)
        return cells

    @staticmethod
    def _check_key_cell(key: Key, text: str, name: str, value: Any) -> None:
        """A row that get has given can be put back."""
        place = key.names.index(name)
        own = text.split("\0")[place] if len(key.names) > 1 else text
        if key.field_text(key.types[place], value, value) != own:
            raise ValueError(f"the column {name!r} is the table's key, so a put cannot change it to {value!r:.100}")

    # ---- Rows ----

    def add(self, key: Any, row: Mapping[str, Any] | None) -> None:
        """Without a row, it deletes."""
        kind = self._key or self._key_like(key)
        text = kind.text_of(key)
        news: dict[str, _Column] = {}
        cells = None if row is None else self._cells(kind, text, row, news)
        if self._key and not news:
            _engine.kv_add(self.handle, None, text, cells)
            return
        columns = list(zip(kind.names, kind.types if self.schema.is_blank else self.schema.types.values()))
        columns += [(name, column.sql) for name, column in news.items()]
        _engine.kv_add(self.handle, (kind.order, len(kind.names), columns), text, cells)
        self._key = kind
        self._columns.update(news)
        for name, _ in columns:
            self._spellings.setdefault(folded(name), name)

    def _take_key(self, row: dict[Any, Any]) -> Any:
        """Out of a row that names it."""
        if not self._record_key:
            names = self._given_names or self._usual_names
            if self._replaces and not self._given_names and not row.keys() >= set(names):
                names = []
            self._record_key = names or list(row)[:1] or [KEY]
        fields = []
        for wanted in self._record_key:
            name = wanted if wanted in row else next((n for n in row if folded(str(n)) == folded(str(wanted))), None)
            if name is None:
                raise BadInput(
                    f"a record has no {wanted!r}, which is the key; it has {', '.join(map(repr, row)):.800}. "
                    "Name another column with key="
                )
            fields.append(row.pop(name))
        return tuple(fields) if len(fields) > 1 else fields[0]

    def add_record(self, record: Any, names: Sequence[str] | None = None) -> None:
        """A row with its key, a pair of a key and a row or a value, or a tuple whose items have those names."""
        cells = dict(record) if type(record) is dict else record if type(record) is tuple else cells_of(record)
        if isinstance(cells, tuple) and names:
            if len(cells) != len(names):
                raise BadInput(f"columns= names {len(names)}, but a record has {len(cells)} cells")
            cells = dict(zip(names, cells))
        if isinstance(cells, dict):
            self.add(self._take_key(cells), cells)
        elif len(cells) == 2:
            row = None if type(cells[1]) in NATIVE else named_cells(cells[1])
            self.add(cells[0], {VALUE: cells[1]} if row is None else row)
        else:
            raise BadInput(f"a record is a dict, a named tuple or a (key, value) pair, and not {shown(record)}")

    def add_records(self, records: Iterable[Any], names: Sequence[str] | None) -> None:
        """In a task, where a second try would refuse the same record."""
        for record in records:
            try:
                self.add_record(record, names)
            except (TypeError, ValueError) as refusal:
                raise BadInput(str(refusal)) from None
