"""Parquet files, whose rows cross to and from the engine as batches of columns."""

from __future__ import annotations

import contextlib
import glob
import itertools
import json
import os
import re
import urllib.parse
from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Mapping, Sequence

from . import _engine
from ._column_types import ROWS, WITH_NANOSECONDS, BatchReader, ColumnType, Misfit, sql_name, sql_text, type_of
from ._errors import BadInput
from ._inference import NUMBERS, NoType, Seen, joined
from ._paths import Paths, absolute, listed_paths
from ._readers import Reader
from ._rows import cells_of, plain_records
from ._sinks import OUTPUT_FORMAT, Sink, ToScript
from ._stream import Batches, Stream
from ._tables import place_of

# The engine's limit for a batch, and the size that one is meant to have.
MOST_ROWS, BATCH_SIZE = 2048, 1 << 20
SURVEYED_AT_ONCE = 256
MOST_COLUMNS = 10000
NUMBER_TYPE = re.compile(r"[A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d,]+\)")
NULLS_IN_DIRECTORIES = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def checked_types(types: Mapping[str, Any] | None) -> dict[str, str]:
    """Each in SQL."""
    if types is not None and not (isinstance(types, Mapping) and all(isinstance(name, str) for name in types)):
        raise TypeError(f"types must give types by name, as {{'price': float}} does, not {types!r:.100}")
    return {name: type_of(given).sql for name, given in (types or {}).items()}


# ---- Reading ----


def _comparable(path: str) -> str:
    return os.path.normpath(re.sub(r"^[a-z][a-z0-9]*://[^/]*", "", path)) + "/"


def roots_of(paths: Paths) -> tuple[str, ...]:
    """What each path names before any pattern."""
    roots = []
    for path in map(absolute, listed_paths(paths)):
        while (glob.has_magic(path) or "{" in path) and not os.path.lexists(path):
            path = os.path.dirname(path)
        roots.append(_comparable(path))
    return tuple(roots)


@dataclass
class ParquetRows(Reader):
    columns: tuple[str, ...] | None
    types: dict[str, str]
    # Directories such as day=2026-01-01 are columns only below these.
    roots: tuple[str, ...]
    keeps_nanoseconds: bool = False

    def _directory_columns(self, path: str) -> Iterator[tuple[str, str]]:
        """Their names, and their values in SQL."""
        directory = _comparable(os.path.dirname(path))
        root = min((root for root in self.roots if directory.startswith(root)), key=len, default=directory)
        for step in directory[len(root):].split("/"):
            name, sign, value = map(urllib.parse.unquote, step.partition("="))
            if name and sign:
                yield name, "NULL" if step.partition("=")[2] in NULLS_IN_DIRECTORIES else sql_text(value)

    def _select(self) -> tuple[Sequence[str], list[ColumnType], str]:
        path, own_types = _engine.parquet_header()
        # Each column's value in SQL, and its type.
        columns = {name: (sql_name(name), own) for name, own in own_types.items()}
        for name, value in self._directory_columns(os.fsdecode(path)):
            if name.lower() not in map(str.lower, own_types):
                # As in SQL, the innermost directory of a name counts.
                known = next((column for column in columns if column.lower() == name.lower()), name)
                columns[known] = f"CAST({value} AS VARCHAR)", "VARCHAR"
        names = list(columns)
        casts = {name: "JSON" for name, own in own_types.items() if own == "VARIANT"}
        casts.update({names[place_of(name, names)]: wanted for name, wanted in self.types.items()})
        columns.update({name: (f"CAST({columns[name][0]} AS {wanted})", wanted) for name, wanted in casts.items()})
        keys = self.columns or names
        chosen = [columns[names[place_of(key, names)]] for key in self.columns] if self.columns else columns.values()
        types = []
        for key, (_, own) in zip(keys, chosen):
            try:
                types.append((WITH_NANOSECONDS.get(own) if self.keeps_nanoseconds else None) or type_of(own))
            except ValueError as error:
                raise BadInput(f"column {key!r}: {error}; read it as text, with types={{{key!r}: str}}") from None
        return keys, types, ", ".join(value for value, _ in chosen)

    def chosen_among(self, own_types: Mapping[str, str]) -> dict[str, str]:
        """The rows' keys, and their types in SQL."""
        names = list(own_types)
        types = {**own_types, **{names[place_of(name, names)]: wanted for name, wanted in self.types.items()}}
        return {key: types[names[place_of(key, names)]] for key in self.columns or names}

    def _batches(self) -> Iterator[list[dict[str, Any]]]:
        keys, types, selection = self._select()
        _engine.note_reading_ahead()
        while read := _engine.read_parquet_batch(selection):
            batch, wanted = read
            reader, (count,) = BatchReader(batch), ROWS.unpack_from(batch)
            rows = zip(*[own.read(reader, count) for own in types])
            yield [dict(zip(keys, row)) for row in itertools.islice(rows, wanted)]

    def read(self) -> Stream:
        return Batches(self._batches())


# ---- Writing ----


def _named_rows(stream: Stream, columns: Sequence[str] | None) -> Iterator[dict[Any, Any]]:
    for record in plain_records(stream):
        cells = record if type(record) in (dict, tuple) else cells_of(record)
        if isinstance(cells, dict):
            # A record may be changed and given again.
            yield dict(cells)
        elif columns and len(cells) != len(columns):
            raise BadInput(f"columns= names {len(columns)}, but a record has {len(cells)} cells")
        else:
            yield dict(zip(columns or (f"column{number}" for number in itertools.count(1)), cells))


def _keys_of(rows: Iterable[dict[Any, Any]], columns: Sequence[str] | None) -> Sequence[str]:
    keys = dict.fromkeys(itertools.chain.from_iterable(rows))
    if columns and (others := keys.keys() - columns):
        raise BadInput(f"a record has the key {min(others, key=repr)!r}, which is not among columns=")
    for key in keys:
        if not isinstance(key, str) or not key or "\0" in key:
            raise BadInput(f"a record has the key {key!r}, but a column's name is text that is not empty")
    return columns or list(keys)


def _without_type(name: str, values: NoType) -> BadInput:
    return BadInput(f"column {name!r} has {values}; convert them, or name a type that holds them in types=")


@dataclass
class Survey(ToScript):
    """Tells what each column has held, but for those with a type."""

    columns: tuple[str, ...] | None
    types: dict[str, str]

    def condense(self, stream: Stream) -> Stream:
        records, seen = _named_rows(stream, self.columns), dict[str, Seen]()
        while rows := list(itertools.islice(records, SURVEYED_AT_ONCE)):
            for name in _keys_of(rows, self.columns):
                try:
                    more = Seen() if name in self.types else Seen.of([row.get(name) for row in rows])
                except NoType as values:
                    raise _without_type(name, values) from None
                seen[name] = seen[name] | more if name in seen else more
            if len(seen) > MOST_COLUMNS:
                raise BadInput(f"the records have over {MOST_COLUMNS} different keys, so they are no table")
        yield seen


def _type_for(seen: Seen, known: str | None) -> str:
    """Values cannot show how wide their numbers' type was, and NULLs show nothing."""
    with contextlib.suppress(ValueError):
        if known and (not seen.kinds or (seen.kinds <= NUMBERS and NUMBER_TYPE.fullmatch(known))):
            return type_of(known).sql
    return seen.type().sql


def inferred_types(survey: Survey, findings: Iterable[dict[str, Seen]], known: Mapping[str, str]) -> dict[str, str]:
    seen = dict.fromkeys(survey.columns or known, Seen())
    for found in findings:
        seen = joined(seen, found)
    types = {}
    for name in list(seen or survey.types) or ["column1"]:
        try:
            types[name] = survey.types.get(name) or _type_for(seen.get(name, Seen()), known.get(name))
        except NoType as values:
            raise ValueError(str(_without_type(name, values))) from None
    if seen and (unknown := survey.types.keys() - seen):
        raise ValueError(f"types names {min(unknown)!r}, but the columns are {', '.join(map(repr, seen)):.800}")
    return types


@dataclass
class ToParquet(Sink):
    columns: tuple[str, ...] | None
    # Of all columns, in their order.
    types: dict[str, str]
    intervals_as_text: bool

    def __post_init__(self) -> None:
        if len(set(map(str.lower, self.types))) < len(self.types):
            raise ValueError(f"two columns' names differ only in letter case: {list(self.types)!r:.800}")

    def params(self) -> dict[str, str]:
        return {
            OUTPUT_FORMAT: "parquet",
            "faro.output.columns": json.dumps(list(self.types.items())),
            "parquet.intervals": "text" if self.intervals_as_text else "native",
        }

    def _batches(self, stream: Stream) -> Iterator[bytes]:
        types = {name: type_of(sql) for name, sql in self.types.items()}
        records, count = _named_rows(stream, self.columns), 1
        while rows := list(itertools.islice(records, count)):
            pieces = [ROWS.pack(len(rows))]
            for name in _keys_of(rows, list(types)):
                try:
                    types[name].write([row.get(name) for row in rows], pieces)
                except Misfit as misfit:
                    raise BadInput("column {!r} has {!r:.100}, which is no {}".format(name, *misfit.args)) from None
            batch = b"".join(pieces)
            count = max(min(count * BATCH_SIZE // len(batch), 8 * count, MOST_ROWS), 1)
            yield batch

    def take(self, stream: Stream) -> None:
        _engine.emit_values(self._batches(stream))
