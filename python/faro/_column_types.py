"""The types of columns, and their values to and from the batches that src/duckdb/batch.h describes."""

from __future__ import annotations

import array
import datetime
import itertools
import operator
import re
import struct
import typing
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Callable, Iterator, Sequence

from . import _times
from ._rows import is_missing, named_cells, plain
from ._values import Values

ROWS = struct.Struct("=I")
MOST_DIGITS = 38
NONE: type = None.__class__
LISTS = (list, tuple, set, frozenset, Values)
UNION_TAG = "_member"


class Misfit(Exception):
    """Its arguments are a value, and the type that cannot hold it."""


class BatchReader:
    def __init__(self, batch: bytes) -> None:
        self.batch, self.at = batch, ROWS.size

    def take(self, size: int) -> bytes:
        self.at += size
        return self.batch[self.at - size:self.at]

    def numbers(self, code: str, count: int) -> list[Any]:
        return array.array(code, self.take(count * struct.calcsize(code))).tolist()

    def sizes(self, count: int) -> tuple[Iterator[slice], int]:
        """Where the strings or lists lie in what follows, and their total."""
        bounds = list(itertools.accumulate(self.numbers("I", count), initial=0))
        return map(slice, bounds, bounds[1:]), bounds[-1]


def is_nan(value: Any) -> bool:
    return isinstance(value, (float, Decimal)) and value != value


def plain_values(values: Sequence[Any]) -> tuple[Sequence[Any], set[type]]:
    """With NumPy's as Python's, and their classes."""
    classes = set(map(type, values))
    if any(own.__module__.startswith(("numpy", "pandas")) for own in classes):
        values = list(map(plain, values))
        classes = set(map(type, values))
    return values, classes


@dataclass
class ColumnType:
    sql: str

    def read(self, reader: BatchReader, count: int) -> list[Any]:
        if reader.take(1) == b"\0":
            return self._read(reader, count)
        flags = reader.take(count)
        values = iter(self._read(reader, count - flags.count(0)))
        return [next(values) if flag else None for flag in flags]

    def write(self, values: Sequence[Any], to: list[bytes]) -> None:
        values, classes = plain_values(values)
        # That is how pandas marks what is missing.
        if (float in classes and self.sql not in ("DOUBLE", "FLOAT")) or Decimal in classes:
            values = [None if is_nan(value) else value for value in values]
            classes = set(map(type, values))
        elif float in classes and any(map(operator.ne, values, values)):
            values = [None if is_missing(value) else value for value in values]
            classes = set(map(type, values))
        if NONE in classes:
            to += b"\1", bytes([value is not None for value in values])
            values = [value for value in values if value is not None]
        else:
            to.append(b"\0")
        self._write(values, classes - {NONE}, to)

    def _read(self, reader: BatchReader, count: int) -> list[Any]:
        raise NotImplementedError

    def _write(self, values: Sequence[Any], classes: set[type], to: list[bytes]) -> None:
        raise NotImplementedError


@dataclass
class Scalar(ColumnType):
    # As the array module has it; or "h16" and "H16" for 128 bits, or "s" for a string.
    code: str
    # The class whose values are stored as they are.
    stored_as_is: type | None = None
    # For the others. It raises TypeError, ValueError or an ArithmeticError for one that does not fit.
    to_stored: Callable[[Any], Any] | None = None
    from_stored: Callable[[Any], Any] | None = None

    def _read(self, reader: BatchReader, count: int) -> list[Any]:
        stored: Any
        if self.code == "s":
            places, total = reader.sizes(count)
            stored = map(reader.take(total).__getitem__, places)
        elif self.code.endswith("16"):
            stored = [int.from_bytes(reader.take(16), "little", signed=self.code == "h16") for _ in range(count)]
        else:
            stored = reader.numbers(self.code, count)
        return list(map(self.from_stored, stored) if self.from_stored else stored)

    def _packed(self, values: Sequence[Any], classes: set[type]) -> bytes:
        if classes - {self.stored_as_is}:
            if not self.to_stored:
                raise TypeError
            values = list(map(self.to_stored, values))
        if self.code == "s":
            return array.array("I", map(len, values)).tobytes() + b"".join(values)
        if self.code.endswith("16"):
            return b"".join(value.to_bytes(16, "little", signed=self.code == "h16") for value in values)
        return struct.pack(f"={len(values)}{self.code}", *values)

    def _write(self, values: Sequence[Any], classes: set[type], to: list[bytes]) -> None:
        try:
            to.append(self._packed(values, classes))
        except (TypeError, ValueError, ArithmeticError, struct.error):
            if len(values) == 1:
                raise Misfit(values[0], self.sql) from None
            for value in values:
                self._write([value], {type(value)}, to)
            raise


@dataclass
class List(ColumnType):
    element: ColumnType

    def _read(self, reader: BatchReader, count: int) -> list[Any]:
        places, total = reader.sizes(count)
        return list(map(self.element.read(reader, total).__getitem__, places))

    def _listed(self, value: Any) -> list[Any]:
        if not isinstance(value, LISTS):
            raise Misfit(value, self.sql)
        return sorted(value, key=repr) if isinstance(value, (set, frozenset)) else list(value)

    def _write(self, values: Sequence[Any], classes: set[type], to: list[bytes]) -> None:
        lists = list(map(self._listed, values))
        to.append(array.array("I", map(len, lists)).tobytes())
        self.element.write(list(itertools.chain.from_iterable(lists)), to)


@dataclass
class Struct(ColumnType):
    # Empty if its values are tuples.
    names: list[str]
    fields: list[ColumnType]

    def _read(self, reader: BatchReader, count: int) -> list[Any]:
        rows = zip(*[field.read(reader, count) for field in self.fields])
        if self.names[:1] == [UNION_TAG] and self.fields[0].sql == "UTINYINT":
            return [None if row[0] is None else row[row[0] + 1] for row in rows]
        return [dict(zip(self.names, row)) for row in rows] if self.names else list(rows)

    def _in_order(self, value: Any) -> Sequence[Any]:
        named = named_cells(value)
        if named is None and isinstance(value, (tuple, list)) and len(value) == len(self.fields):
            return value
        if named is None or named.keys() - self.names:
            raise Misfit(value, self.sql)
        return list(map(named.get, self.names))

    def _write(self, values: Sequence[Any], classes: set[type], to: list[bytes]) -> None:
        rows = list(map(self._in_order, values))
        for place, field in enumerate(self.fields):
            field.write([row[place] for row in rows], to)


class Map(List):
    """Its elements are pairs."""

    def _read(self, reader: BatchReader, count: int) -> list[Any]:
        pairs = super()._read(reader, count)
        assert isinstance(self.element, Struct)
        return list(map(dict, pairs)) if isinstance(self.element.fields[0], Scalar) else pairs

    def _listed(self, value: Any) -> list[Any]:
        named = named_cells(value)
        if named is None or any(key is None or is_nan(key) for key in named):
            raise Misfit(value, self.sql)
        return list(named.items())


# ---- Single values ----


def _integer(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, float, Decimal)) or value != int(value):
        raise ValueError
    return int(value)


def _real(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float, Decimal)):
        raise TypeError
    return float(value)


def _binary(value: Any) -> bytes:
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError
    return bytes(value)


def _uuid_number(value: Any) -> int:
    """DuckDB turns the first bit over."""
    return (value if isinstance(value, uuid.UUID) else uuid.UUID(str.strip(value))).int ^ 1 << 127


def decimal_type(digits: int, scale: int) -> Scalar:
    if not 0 <= scale <= digits or not 1 <= digits <= MOST_DIGITS:
        raise ValueError(f"a DECIMAL has 1 to {MOST_DIGITS} digits, of which its scale is a part")

    def unscaled(value: Any) -> int:
        _real(value)
        numerator, denominator = (Decimal(repr(value)) if isinstance(value, float) else value).as_integer_ratio()
        number, rest = divmod(numerator * 10**scale, denominator)
        if rest or abs(number) >= 10**digits:
            raise ValueError
        return int(number)

    code = "h" if digits <= 4 else "i" if digits <= 9 else "q" if digits <= 18 else "h16"
    # That is what a sum of integers is stored as.
    is_integer = (digits, scale) == (MOST_DIGITS, 0)
    from_stored = None if is_integer else lambda number: Decimal(f"{number}E-{scale}")
    return Scalar(f"DECIMAL({digits},{scale})", code, None, unscaled, from_stored)


INTEGERS = {"TINYINT": "b", "SMALLINT": "h", "INTEGER": "i", "BIGINT": "q", "HUGEINT": "h16"}
SCALARS = {
    scalar.sql: scalar
    for scalar in [
        *(Scalar(name, code, int, _integer) for name, code in INTEGERS.items()),
        *(Scalar(f"U{name}", code.upper(), int, _integer) for name, code in INTEGERS.items()),
        Scalar("BOOLEAN", "B", bool, None, bool),
        Scalar("FLOAT", "f", float, _real),
        Scalar("DOUBLE", "d", float, _real),
        Scalar("VARCHAR", "s", None, str.encode, bytes.decode),
        Scalar("JSON", "s", None, None, bytes.decode),
        Scalar("BLOB", "s", bytes, _binary),
        Scalar("GEOMETRY", "s"),
        Scalar('"NULL"', "i"),
        Scalar("UUID", "H16", None, _uuid_number, lambda number: uuid.UUID(int=number ^ 1 << 127)),
        Scalar("DATE", "i", None, _times.days_of, _times.date_of),
        Scalar("TIME", "q", None, _times.micros_of_time, _times.time_of),
        Scalar("TIME_NS", "q", None, None, _times.time_of_nanos),
        Scalar("TIME WITH TIME ZONE", "Q", None, _times.bits_of_zoned_time, _times.zoned_time_of),
        Scalar("INTERVAL", "H16", None, _times.bits_of_span, _times.span_of),
        *(Scalar(clock.sql, "q", None, clock.ticks_of, clock.moment_of) for clock in _times.CLOCKS),
    ]
}
WITH_NANOSECONDS = {
    clock.sql: Scalar(clock.sql, "q", None, clock.ticks_of, clock.fine_moment_of)
    for clock in _times.CLOCKS
    if clock.nanos_in_tick == 1
}
OTHER_NAMES = {"INT": "INTEGER", "TEXT": "VARCHAR", "TIMESTAMPTZ": "TIMESTAMP WITH TIME ZONE"}
BY_CLASS: dict[Any, str] = {
    bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "VARCHAR", bytes: "BLOB", uuid.UUID: "UUID",
    datetime.date: "DATE", datetime.datetime: "TIMESTAMP", datetime.time: "TIME", datetime.timedelta: "INTERVAL",
}


# ---- Names of types ----


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def list_type(element: ColumnType) -> List:
    return List(f"{element.sql}[]", element)


def struct_type(names: list[str], fields: list[ColumnType]) -> Struct:
    listed = ", ".join(f"{sql_name(name)} {field.sql}" for name, field in zip(names, fields))
    return Struct(f"STRUCT({listed})", names, fields)


def map_type(key: ColumnType, value: ColumnType) -> Map:
    return Map(f"MAP({key.sql}, {value.sql})", struct_type([], [key, value]))


class TypeParser:
    """What it makes has only the words that it knows, so that can go into SQL."""

    TOKEN = re.compile(r"""(?:"[^"]*")+|(?:'[^']*')+|\w+(?: WITH TIME ZONE\b)?|\S""", re.IGNORECASE)

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = ["", "", *reversed(self.TOKEN.findall(text))]

    def _refusal(self) -> ValueError:
        return ValueError(f"{self.text!r:.200} is not a type that Faro has values for, as it has for 'DECIMAL(9,2)[]'")

    def _next(self) -> str:
        if not self.tokens[-1]:
            raise self._refusal()
        return self.tokens.pop()

    def _take(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def _listed(self, read: Callable[[], Any]) -> list[Any]:
        if not self._take("("):
            raise self._refusal()
        items = [read()]
        while self._take(","):
            items.append(read())
        if not self._take(")"):
            raise self._refusal()
        return items

    def _field(self) -> tuple[str | None, ColumnType]:
        name = None if self.tokens[-2] in ",()[" else self._next()
        return name[1:-1].replace('""', '"') if name and name[0] == '"' else name, self._type()

    def _element(self) -> ColumnType:
        word = self._next().upper()
        word = OTHER_NAMES.get(word, word)
        if word == "GEOMETRY" and self.tokens[-1] == "(":
            self._listed(self._next)
        if word in SCALARS:
            return SCALARS[word]
        if word == "DECIMAL" and len(sizes := self._listed(self._next)) <= 2 and all(map(str.isdigit, sizes)):
            return decimal_type(int(sizes[0]), int(sizes[1]) if sizes[1:] else 0)
        if word == "MAP" and len(parts := self._listed(self._type)) == 2:
            return map_type(*parts)
        if word in ("STRUCT", "TUPLE"):
            names, fields = zip(*self._listed(self._field))
            return struct_type([] if None in names else list(names), list(fields))
        raise self._refusal()

    def _type(self) -> ColumnType:
        found = self._element()
        while self._take("["):
            if not self._take("]"):
                raise self._refusal()
            found = list_type(found)
        return found

    def whole(self) -> ColumnType:
        found = self._type()
        if self.tokens[-1]:
            raise self._refusal()
        return found


def type_of(given: Any) -> ColumnType:
    """For a class such as int or list[str], or a type's name in SQL."""
    if isinstance(given, str):
        return TypeParser(given).whole()
    origin, parts = typing.get_origin(given), typing.get_args(given)
    if origin is list and len(parts) == 1:
        return list_type(type_of(parts[0]))
    if origin is dict and len(parts) == 2:
        return map_type(*map(type_of, parts))
    if not isinstance(given, type) or given not in BY_CLASS:
        raise TypeError(f"a type is such as int, date, list[str] or 'DECIMAL(9,2)', and not {given!r:.100}")
    return SCALARS[BY_CLASS[given]]
