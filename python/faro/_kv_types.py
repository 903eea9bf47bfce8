"""The values and keys of keyed tables, to and from the text that is stored. That is as DuckDB prints them."""

from __future__ import annotations

import contextlib
import functools
import json
import re
import sys
import uuid
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, Callable, NamedTuple, Sequence

from ._column_types import (
    BY_CLASS, INTEGERS, MOST_DIGITS, ColumnType, List, Map, Misfit, Scalar, Struct, sql_name, type_of,
)
from ._rows import is_missing, listed_names, named_cells, plain
from ._values import Values

# As KV_OPEN_TYPE in src/keyed/schema.h: of a column that has had only None.
OPEN = '"NULL"'
TEXTS, REALS = ("", "VARCHAR"), ("DOUBLE", "FLOAT")
# Room before the point of a new column of decimals.
WHOLE_DIGITS = 10
SEQUENCES = (list, tuple, Values)
UNPRINTED = re.compile(rb"""[^ -~]|[\\'"]""")
ESCAPE = re.compile(rb"\\x([0-9A-Fa-f]{2})")
# It would pass for PostgreSQL's way to write bytes.
LOOKS_HEXADECIMAL = re.compile(r"\\x[0-9A-F]{2}[0-9a-fA-F ]+")
CLOCK = re.compile(r"(.*\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+]\d\d(?::\d\d)*)?")
SPAN = re.compile(r"(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d\d):(\d\d)(?:\.(\d{1,6}))?)?")


def native(value: Any) -> Any:
    """NumPy's and pandas's values as Python's."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.datetime64, numpy.timedelta64)):
        if isinstance(item := value.item(), int):
            coarse = value.astype(f"{value.dtype.kind}8[us]")
            return coarse.item() if coarse == value else value
        return item
    value = plain(value)
    return None if is_missing(value) else value


def shown(value: Any) -> str:
    return f"the {type(value).__name__} {value!r:.100}"


# ---- To text ----


def _blob_text(value: bytes) -> str:
    text = UNPRINTED.sub(lambda found: b"\\x%02X" % found[0][0], value).decode()
    return "".join(f"\\x{byte:02X}" for byte in value) if LOOKS_HEXADECIMAL.fullmatch(text) else text


def _clock_text(value: datetime | time) -> str:
    if isinstance(value, datetime):
        text = datetime.isoformat(datetime.astimezone(value, timezone.utc) if value.tzinfo else value, " ")
    else:
        text = value.isoformat()
    found = CLOCK.fullmatch(text)
    assert found
    fraction = (found[2] or "").rstrip("0")
    return f"{found[1]}{'.' * bool(fraction)}{fraction}{(found[3] or '').removesuffix(':00')}"


def _span_text(value: timedelta) -> str:
    rest = _clock_text((datetime.min + timedelta(0, value.seconds, value.microseconds)).time())
    days = f"{value.days} day{'s' * (abs(value.days) != 1)}"
    return rest if not value.days else days if rest == "00:00:00" else f"{days} {rest}"


def _plain_json(value: Any) -> Any:
    """Refuses what JSON would give back as something else."""
    value = native(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if (named := named_cells(value)) is not None:
        if not all(isinstance(name, str) for name in named):
            raise Misfit(value, "JSON, whose dicts have keys of str")
        return {name: _plain_json(item) for name, item in named.items()}
    if not isinstance(value, SEQUENCES):
        raise Misfit(value, "JSON")
    return [_plain_json(item) for item in value]


def _json_text(value: Any) -> str:
    """For a lone surrogate, Python's escape is JSON's too."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace").decode()


def _nested_json(kind: ColumnType, value: Any) -> Any:
    """For a value that is known to fit."""
    if (value := native(value)) is None:
        return None
    if isinstance(kind, Map):
        assert isinstance(kind.element, Struct)
        keys, values = kind.element.fields
        return {printer(keys.sql)(native(key)): _nested_json(values, item) for key, item in kind._listed(value)}
    if isinstance(kind, List):
        return [_nested_json(kind.element, item) for item in kind._listed(value)]
    if isinstance(kind, Struct):
        items = list(map(_nested_json, kind.fields, kind._in_order(value)))
        return dict(zip(kind.names, items)) if kind.names else items
    text = printer(kind.sql)(value)
    return value if isinstance(value, (int, float)) and not kind.sql.startswith("DECIMAL") else text


def _scalar_text(kind: Scalar, value: Any) -> str:
    """For a value that is known to fit."""
    if kind.sql.startswith("DECIMAL"):
        return format(Decimal(value), "f")
    if kind.sql == "BLOB":
        return _blob_text(bytes(value))
    if kind.sql == "UUID":
        return str(value if isinstance(value, uuid.UUID) else uuid.UUID(value))
    if isinstance(value, (datetime, time)):
        return _clock_text(value)
    return _span_text(value) if isinstance(value, timedelta) else str(value)


def _print_text(value: Any) -> str:
    if not isinstance(value, str):
        raise Misfit(value, "VARCHAR")
    return value


def _print_real(value: Any) -> str:
    if isinstance(value, float):
        return float.__repr__(value)
    if isinstance(value, bool) or not isinstance(value, int) or abs(value) > sys.float_info.max:
        raise Misfit(value, "DOUBLE")
    return int.__repr__(value)


def _print_truth(value: Any) -> str:
    if not isinstance(value, bool):
        raise Misfit(value, "BOOLEAN")
    return "true" if value else "false"


def _integer_printer(sql: str) -> Callable[[Any], str]:
    bits = 8 << list(INTEGERS).index(sql.removeprefix("U"))
    least, past = (0, 1 << bits) if sql.startswith("U") else (-1 << bits - 1, 1 << bits - 1)

    def print_integer(value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value < past:
            raise Misfit(value, sql)
        return int.__repr__(value)

    return print_integer


def _print_other(kind: ColumnType, value: Any) -> str:
    if isinstance(value, float) or (isinstance(value, Decimal) and not value.is_finite()) or kind.sql == OPEN:
        raise Misfit(value, kind.sql)
    kind.write([value], [])
    return _scalar_text(kind, value) if isinstance(kind, Scalar) else _json_text(_nested_json(kind, value))


def _known_type(sql: str) -> ColumnType | None:
    with contextlib.suppress(ValueError):
        return type_of(sql)
    return None


@functools.lru_cache(1024)
def printer(sql: str) -> Callable[[Any], str]:
    """It takes a native value other than None, and raises Misfit for one that would not come back equal."""
    if sql in REALS or sql == "BOOLEAN":
        return _print_real if sql in REALS else _print_truth
    if sql.removeprefix("U") in INTEGERS:
        return _integer_printer(sql)
    if sql == "JSON":
        return lambda value: _json_text(_plain_json(value))
    kind = None if sql in TEXTS else _known_type(sql)
    if kind:
        return functools.partial(_print_other, kind)
    return _print_text


def _decimal_type(value: Decimal) -> str | None:
    exponent = value.as_tuple().exponent
    if not isinstance(exponent, int):
        return None
    scale = max(-exponent, 0)
    digits = max(value.adjusted() + 1 + scale, min(WHOLE_DIGITS + scale, MOST_DIGITS), scale)
    return f"DECIMAL({digits},{scale})" if digits <= MOST_DIGITS else None


def type_for(value: Any) -> str | None:
    """That of a new column with this native value; or None if no column can hold it."""
    if isinstance(value, (datetime, time)):
        return ("TIME" if isinstance(value, time) else "TIMESTAMP") + " WITH TIME ZONE" * bool(value.tzinfo)
    if isinstance(value, int) and not -2**63 <= value < 2**63:
        return f"DECIMAL({MOST_DIGITS},0)"
    if isinstance(value, Decimal):
        return _decimal_type(value)
    if isinstance(value, (bytearray, memoryview)):
        return "BLOB"
    if isinstance(value, SEQUENCES) or named_cells(value) is not None:
        return "JSON"
    return next((BY_CLASS[own] for own in type(value).__mro__ if own in BY_CLASS), None)


# ---- From text ----


def _real_of(text: str) -> float | int:
    """An integer that a float would round stays one."""
    number = float(text)
    return int(text) if len(text) > 15 and text.lstrip("-").isdecimal() and int(text) != number else number


def _blob_of(text: str) -> bytes:
    return ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text.encode(errors="surrogateescape"))


def _iso(text: str) -> str:
    """As fromisoformat takes it before Python 3.11."""
    found = CLOCK.fullmatch(text)
    if not found:
        return text
    zone = "+00" if found[3] == "Z" else found[3] or ""
    return f"{found[1]}.{found[2] or '':0<6.6}{zone}{':00' * (len(zone) == 3)}"


def _span_of(text: str) -> timedelta:
    if not text or not (found := SPAN.fullmatch(text)):
        raise ValueError
    days, sign, hours, minutes, seconds, fraction = found.groups("")
    rest = timedelta(0, (int(hours or 0) * 60 + int(minutes or 0)) * 60 + int(seconds or 0), int(f"{fraction:0<6}"))
    return timedelta(int(days or 0)) + (-rest if sign else rest)


def _nested_value(kind: ColumnType, value: Any) -> Any:
    if isinstance(kind, Map) and isinstance(value, dict):
        assert isinstance(kind.element, Struct)
        keys, values = kind.element.fields
        keys = keys if isinstance(keys, Scalar) else type_of(str)
        return {_nested_value(keys, key): _nested_value(values, item) for key, item in value.items()}
    if isinstance(kind, List) and isinstance(value, list):
        return [_nested_value(kind.element, item) for item in value]
    if isinstance(kind, Struct) and isinstance(value, dict) and list(value) == kind.names:
        return dict(zip(value, map(_nested_value, kind.fields, value.values())))
    parse = parser(kind.sql) if isinstance(kind, Scalar) and isinstance(value, (str, int, float)) else None
    return parse(str(value)) if parse else value


def _or_text(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """What Python has no value for comes as text, such as a date of "infinity"."""

    def parse_or_keep(text: str) -> Any:
        try:
            return parse(text)
        except (ValueError, ArithmeticError):
            return text

    return parse_or_keep


PARSERS: dict[str, Callable[[str], Any]] = {
    "BOOLEAN": lambda text: text.lower() == "true",
    "BLOB": _blob_of,
    "JSON": json.loads,
    "UUID": uuid.UUID,
    "DATE": date.fromisoformat,
    "INTERVAL": _span_of,
    f"DECIMAL({MOST_DIGITS},0)": lambda text: int(Decimal(text)),
    **dict.fromkeys(REALS, _real_of),
    **dict.fromkeys([*INTEGERS, *(f"U{name}" for name in INTEGERS)], int),
}


@functools.lru_cache(1024)
def parser(sql: str) -> Callable[[str], Any] | None:
    """None for a type whose values are str."""
    if sql in PARSERS:
        return _or_text(PARSERS[sql])
    kind = None if sql in TEXTS else _known_type(sql)
    if kind and not isinstance(kind, Scalar):
        nested = functools.partial(_nested_value, kind)
        return _or_text(lambda text: nested(json.loads(text)))
    if sql.startswith("TIME"):
        parse = datetime.fromisoformat if sql.startswith("TIMESTAMP") else time.fromisoformat
        return _or_text(lambda text: parse(_iso(text)))
    return _or_text(Decimal) if sql.startswith("DECIMAL") else None


# ---- Keys ----


def key_names(key: str | Sequence[str] | None) -> tuple[str, ...] | None:
    return (key,) if isinstance(key, str) else listed_names("key", key)


@dataclass
class Key:
    """What a table's keys are."""

    # "text", "integer" or "double"
    order: str
    names: list[str]
    types: list[str]

    @staticmethod
    def like(key: Any, names: Sequence[str]) -> Key:
        """For a new table."""
        fields = [native(field) for field in (key if isinstance(key, tuple) else [key])]
        types = ["" if isinstance(field, str) else type_for(field) for field in fields]
        if None in types or "JSON" in types or not fields:
            raise TypeError(f"{shown(key)} cannot be a key; a key is a text, a number, a date or a tuple of those")
        order = {"BIGINT": "integer", "DOUBLE": "double"}.get(str(types[0]), "text") if len(fields) == 1 else "text"
        return Key(order, list(names), list(map(str, types)))

    def _refusal(self, key: Any) -> TypeError:
        kinds = [
            next((own.__name__ for own, name in BY_CLASS.items() if name == (sql or "VARCHAR")), sql)
            for sql in self.types
        ]
        wanted = f"tuples of ({', '.join(kinds)})" if len(kinds) > 1 else f"of the type {kinds[0]}"
        return TypeError(f"the table's keys are {wanted}, so {shown(key)} cannot be one")

    def field_text(self, sql: str, field: Any, key: Any) -> str:
        """Equal keys must have one spelling."""
        field = native(field)
        if field is None and sql not in TEXTS and len(self.names) > 1:
            return ""
        try:
            text = printer(sql)(field) if field is not None else None
        except Misfit:
            text = None
        if text is None:
            raise self._refusal(key)
        if sql in REALS:
            if float(field) != field:
                raise ValueError(f"{shown(field)} cannot be a key, since no float is equal to it")
            return repr(float(field) + 0.0)
        if sql.startswith("DECIMAL") and isinstance(field, (int, Decimal)):
            return format(Decimal(field or 0), f".{sql[:-1].rpartition(',')[2]}f")
        if len(self.names) > 1 and "\0" in text:
            raise ValueError(f"a key of several columns cannot hold a NUL, as {key!r:.100} does")
        return text

    def text_of(self, key: Any) -> str:
        if len(self.names) == 1:
            if self.types[0] in TEXTS and isinstance(key, str):
                return key
            if type(key) is int and self.types[0] == "BIGINT":
                return str(key)
            return self.field_text(self.types[0], key[0] if isinstance(key, tuple) and len(key) == 1 else key, key)
        if not isinstance(key, tuple) or len(key) != len(self.names):
            raise self._refusal(key)
        return "\0".join([self.field_text(sql, field, key) for sql, field in zip(self.types, key)])

    def _bound(self, name: str, bound: Any) -> str:
        """It may leave out the last columns. A str stands for any value that is sorted as text."""
        fields = bound if isinstance(bound, tuple) else (bound,)
        if not 0 < len(fields) <= len(self.names):
            raise self._refusal(bound)
        texts: list[str] = []
        for column, sql, field in zip(self.names, self.types, map(native, fields)):
            is_text = isinstance(field, str) and self.order == "text"
            texts.append(field if is_text else self.field_text(sql, field, bound))
            if name != "prefix" and self.order == "text" and isinstance(field, (int, float, Decimal, bytes)):
                raise TypeError(
                    f"the column {column!r} is sorted as text, so that 10 comes before 9; if that will do, "
                    f"give {texts[-1]!r} in {name}"
                )
        if name == "prefix" and isinstance(bound, tuple):
            if len(fields) == len(self.names):
                raise ValueError(f"the prefix {bound!r:.100} is a whole key; get gives its row")
            texts.append("")
        if "\0" in (joined := "".join(texts)) or joined != joined.encode(errors="replace").decode():
            raise ValueError(f"{name} must be UTF-8 without a NUL, unlike {bound!r:.100}")
        return ",".join(map(sql_name, texts)) if len(self.names) > 1 else texts[0]

    def bounds(self, start: Any, stop: Any, prefix: Any) -> list[str | None]:
        """As `faro kv scan` takes them."""
        if prefix is not None and self.order != "text":
            raise TypeError("the table's keys are numbers, which have no prefix; give start and stop")
        if prefix is not None and not isinstance(prefix, (str, tuple)):
            raise TypeError(f"a prefix is a str, or a tuple of a key's first columns, and not {shown(prefix)}")
        given = {"start": start, "stop": stop, "prefix": prefix}
        return [None if bound is None else self._bound(name, bound) for name, bound in given.items()]


# ---- Tables ----


def folded(name: str) -> bytes:
    """The engine ignores the case of ASCII letters only."""
    return name.encode(errors="replace").lower()


class RowForm(NamedTuple):
    """How python/engine/keyed_reading.c makes a dict of a row."""

    # For each column, or None if it is left out.
    names: tuple[str | None, ...]
    parsers: dict[str, Callable[[str], Any]]
    empty_row: dict[str, Any]


class Schema:
    """Of one version. A table that is blank, or missing, leaves the types of its key to its first row."""

    def __init__(
        self, version: int, order: str, key_columns: int, columns: list[tuple[str, str]], is_blank: bool
    ) -> None:
        self.version, self.is_blank = version, is_blank
        self.types = dict(columns)
        self.key = Key(order, list(self.types)[:key_columns], list(self.types.values())[:key_columns])
        if order != "text":
            self.key.types = ["BIGINT" if order == "integer" else "DOUBLE"]
        self.spellings = {folded(name): name for name in reversed(self.types)}

    def find(self, name: str) -> str | None:
        return name if name in self.types else self.spellings.get(folded(name))

    def chosen(self, columns: Sequence[str] | None) -> dict[str, str]:
        """The key's columns and those, each with the name that rows have for it."""
        found = {name: name for name in (self.key.names if columns else self.types)}
        for name in columns or ():
            if not (own := self.find(name)) and not self.is_blank:
                raise ValueError(f"there is no column {name!r}; the table has {', '.join(map(repr, self.types)):.800}")
            found[own or name] = name
        return found

    def row_form(self, columns: Sequence[str] | None) -> RowForm:
        chosen = self.chosen(columns)
        types = {**self.types, **dict(zip(self.key.names, self.key.types))}
        parsers = {name: parse for own, name in chosen.items() if (parse := parser(types.get(own, "")))}
        empty = dict.fromkeys(chosen.values()) if columns else {}
        # A key of several columns has no cell for a field that is empty.
        if len(self.key.names) > 1:
            empty.update({chosen[own]: "" if types[own] in TEXTS else None for own in self.key.names})
        return RowForm(tuple(map(chosen.get, self.types)), parsers, empty)
