"""The rows of CSV files, as dicts."""

from __future__ import annotations

import functools
import struct
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Mapping, Sequence

from . import _engine
from ._errors import BadInput
from ._readers import Reader
from ._text import Decoding

Conversion = Callable[[str], Any]

# A struct column of python/engine/tables.c, and the kinds that it converts itself.
COLUMN = struct.Struct("NN")
KINDS: dict[Any, str] = {int: "i", float: "f"}
TRUTHS = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


def _truth(missing: str, text: str) -> bool | None:
    """bool itself takes "False" for true."""
    text = text.strip()
    if text in ("", missing):
        return None
    if text.lower() not in TRUTHS:
        raise BadInput(f"{text!r:.100} is neither true nor false")
    return TRUTHS[text.lower()]


def checked_types(types: Mapping[str, Conversion], missing: object) -> dict[str, Conversion]:
    if not isinstance(types, Mapping) or not all(isinstance(name, str) and callable(types[name]) for name in types):
        raise TypeError(f"types must give functions by name, as {{'price': float}} does, not {types!r:.100}")
    truth: Conversion = functools.partial(_truth, "" if missing is None else str(missing))
    return {name: truth if kind is bool else kind for name, kind in types.items()}


def place_of(name: str, names: Sequence[str]) -> int:
    """As in the engine, a name matches in any letter case unless another matches exactly."""
    if name in names:
        return names.index(name)
    if name.casefold() in (folded := [other.casefold() for other in names]):
        return folded.index(name.casefold())
    raise BadInput(f"there is no column {name!r}; the file has {', '.join(map(repr, names)):.800}")


def _converted(rows: Iterator[dict[str, Any]], conversions: dict[str, Conversion]) -> Iterator[dict[str, Any]]:
    for row in rows:
        for key, convert in conversions.items():
            row[key] = convert(row[key])
        yield row


@dataclass
class Rows(Reader):
    columns: tuple[str, ...] | None
    names: tuple[str, ...] | None
    types: dict[str, Conversion]
    decoding: Decoding

    def _header(self) -> tuple[Sequence[str], bool]:
        """The names, and whether the last is left out of a row in which it is empty."""
        fields, has_spare = _engine.table_header()
        encoded = fields.split(b"\0")[:-1]
        if self.names and len(self.names) == len(encoded):
            return self.names, False
        if self.names and encoded and len(self.names) != len(encoded) - has_spare:
            raise BadInput(f"names= has {len(self.names)} names, but the file has {len(encoded)} columns")
        names = [*self.names, self.decoding(encoded[-1])] if self.names and encoded else [*map(self.decoding, encoded)]
        if len(set(names)) < len(names):
            raise BadInput(f"two columns get the same name in {names!r:.800}; name the file's encoding, or give names=")
        return names, has_spare

    def read(self) -> Iterator[dict[str, Any]]:
        names, has_spare = self._header()
        if not names:
            return iter(())
        types = {place_of(name, names): kind for name, kind in self.types.items()}
        keys = self.columns or tuple(names)
        places = [place_of(key, names) for key in keys] if self.columns else range(len(names))
        kinds = [next((KINDS[own] for own in KINDS if own is types.get(place)), "t") for place in places]
        if has_spare and not self.columns and len(names) - 1 not in types:
            kinds[-1] = "s"
        packed = b"".join(COLUMN.pack(place, ord(kind)) for place, kind in zip(places, kinds))
        rows = _engine.read_rows(keys, packed, self.decoding, self.decoding.is_utf8)
        conversions = {
            key: types[place] for key, place, kind in zip(keys, places, kinds) if place in types and kind == "t"
        }
        return _converted(rows, conversions) if conversions else rows
