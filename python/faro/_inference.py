"""Finding the type that holds all values of a column."""

from __future__ import annotations

import dataclasses
import datetime
import itertools
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Iterable, Sequence

from ._column_types import (
    BY_CLASS, LISTS, MOST_DIGITS, NONE, SCALARS, ColumnType, decimal_type, is_nan, list_type, map_type, plain_values,
    struct_type,
)
from ._rows import named_cells

# Dicts with more different keys are data, and not records.
MOST_FIELDS = 1000
NUMBERS = {"BIGINT", "DOUBLE", "DECIMAL"}


class NoType(Exception):
    """Its argument says what the values are."""


def _kind_of(value: Any) -> str:
    if isinstance(value, (datetime.datetime, datetime.time)):
        kind = "TIME" if isinstance(value, datetime.time) else "TIMESTAMP"
        return kind if value.utcoffset() is None else f"{kind} WITH TIME ZONE"
    if known := next((BY_CLASS[own] for own in type(value).__mro__ if own in BY_CLASS), None):
        return known
    if isinstance(value, (Decimal, bytearray, memoryview)):
        return "DECIMAL" if isinstance(value, Decimal) else "BLOB"
    if named_cells(value) is not None:
        return "dict"
    if isinstance(value, LISTS):
        return "list"
    raise NoType(f"a {type(value).__name__}, for which Parquet has no type")


@dataclass
class Seen:
    """What some values have been."""

    kinds: set[str] = field(default_factory=set)
    has_nan: bool = False
    has_nanoseconds: bool = False
    # Of integers and decimals.
    largest: int = 0
    scale: int = 0
    has_unroundable_integer: bool = False
    # Of lists; and of dicts, by name for as long as they can be a struct, or else all their keys and values.
    elements: Seen | None = None
    fields: dict[str, Seen] = field(default_factory=dict)
    pairs: tuple[Seen, Seen] | None = None

    @classmethod
    def of(cls, values: Sequence[Any]) -> Seen:
        seen = cls()
        values, classes = plain_values(values)
        by_kind: dict[str, list[Any]] = {}
        for own in classes - {NONE}:
            alike = [value for value in values if type(value) is own]
            if issubclass(own, (datetime.datetime, datetime.time)):
                seen.kinds.update(map(_kind_of, alike))
                seen.has_nanoseconds |= any(getattr(value, "nanosecond", 0) for value in alike)
            elif all(map(is_nan, alike)):
                seen.has_nan = True
            else:
                by_kind.setdefault(_kind_of(alike[0]), []).extend(alike)
        seen.kinds.update(by_kind)
        seen._see_numbers(by_kind.get("BIGINT", []), by_kind.get("DECIMAL", []))
        if "list" in by_kind:
            seen.elements = cls.of(list(itertools.chain.from_iterable(by_kind["list"])))
        if "dict" in by_kind:
            seen._see_dicts([named_cells(value) or {} for value in by_kind["dict"]])
        return seen

    def _see_numbers(self, integers: list[int], decimals: list[Decimal]) -> None:
        self.largest = max(max(integers, default=0), ~min(integers, default=0))
        self.has_unroundable_integer = self.largest > 2**53 and any(
            abs(number) > 2**1023 or float(number) != number for number in integers
        )
        for number in decimals:
            if isinstance(exponent := number.as_tuple().exponent, int):
                self.scale = max(self.scale, -exponent)
                self.largest = max(self.largest, 10 ** min(max(number.adjusted(), 0), MOST_DIGITS) * bool(number))

    def _see_dicts(self, dicts: list[dict[Any, Any]]) -> None:
        keys = dict.fromkeys(itertools.chain.from_iterable(dicts))
        if _can_name_fields(keys):
            self.fields = {key: Seen.of([one[key] for one in dicts if key in one]) for key in keys}
        else:
            self.pairs = Seen.of(list(keys)), Seen.of([value for one in dicts for value in one.values()])

    def _as_pairs(self) -> tuple[Seen, Seen]:
        if self.pairs:
            return self.pairs
        values = Seen()
        for seen in self.fields.values():
            values |= seen
        return Seen.of(list(self.fields)), values

    def __or__(self, other: Seen) -> Seen:
        both = dataclasses.replace(
            self,
            kinds=self.kinds | other.kinds,
            has_nan=self.has_nan or other.has_nan,
            has_nanoseconds=self.has_nanoseconds or other.has_nanoseconds,
            largest=max(self.largest, other.largest),
            scale=max(self.scale, other.scale),
            has_unroundable_integer=self.has_unroundable_integer or other.has_unroundable_integer,
        )
        if other.elements:
            both.elements = self.elements | other.elements if self.elements else other.elements
        if self.pairs or other.pairs or not _can_name_fields({**self.fields, **other.fields}):
            (keys, values), (other_keys, other_values) = self._as_pairs(), other._as_pairs()
            both.fields, both.pairs = {}, (keys | other_keys, values | other_values)
        else:
            both.fields = joined(self.fields, other.fields)
        return both

    def _number_type(self) -> ColumnType:
        if "DOUBLE" in self.kinds and ("DECIMAL" in self.kinds or self.has_unroundable_integer):
            raise NoType("floats beside numbers that a float would round")
        if "DOUBLE" in self.kinds or (self.kinds == {"BIGINT"} and self.largest < 2**63):
            return SCALARS["DOUBLE" if "DOUBLE" in self.kinds else "BIGINT"]
        if self.scale > MOST_DIGITS or self.largest >= 10 ** (MOST_DIGITS - self.scale):
            raise NoType(f"numbers of more than the {MOST_DIGITS} digits that Parquet holds")
        return decimal_type(18 if self.scale <= 18 and self.largest < 10 ** (18 - self.scale) else MOST_DIGITS, self.scale)

    def type(self) -> ColumnType:
        if not self.kinds:
            return SCALARS["DOUBLE" if self.has_nan else "VARCHAR"]
        if self.kinds <= NUMBERS:
            return self._number_type()
        if len(self.kinds) > 1:
            raise NoType(f"values of several types: {', '.join(sorted(self.kinds))}")
        if self.elements:
            return list_type(self.elements.type())
        if self.fields:
            return struct_type(list(self.fields), [seen.type() for seen in self.fields.values()])
        if self.kinds == {"dict"}:
            return map_type(*(seen.type() for seen in self._as_pairs()))
        (kind,) = self.kinds
        return SCALARS["TIMESTAMP_NS" if kind == "TIMESTAMP" and self.has_nanoseconds else kind]


def _can_name_fields(keys: Iterable[Any]) -> bool:
    """To DuckDB, names that differ only in case are the same."""
    names = list(keys)
    are_texts = all(isinstance(name, str) and name and "\0" not in name for name in names)
    return are_texts and len({name.lower() for name in names}) == len(names) <= MOST_FIELDS


def joined(first: dict[str, Seen], second: dict[str, Seen]) -> dict[str, Seen]:
    return {**first, **{name: first[name] | seen if name in first else seen for name, seen in second.items()}}
