"""Words for a key that has most of a reducer's records: its name, from the bytes of _keys.py, and what would help."""

from __future__ import annotations

import datetime
import math
import struct
from fractions import Fraction

from . import _keys, _readers
from ._keys import END, INFINITE_TERM, INVERSE


class _Decoder:
    """Gives each key as Python prints one that is equal to it, or nearly so."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, size: int, inverted: bool = False) -> bytes:
        self.at += size
        taken = self.data[self.at - size:self.at]
        return taken.translate(INVERSE) if inverted else taken

    def skip(self, wanted: bytes) -> bool:
        found = self.data.startswith(wanted, self.at)
        self.at += len(wanted) * found
        return found

    def escaped(self) -> bytes:
        pieces: list[bytes] = []
        while not pieces or self.skip(b"\xff"):
            pieces.append(self.take(self.data.index(END, self.at) - self.at))
            self.skip(END)
        return END.join(pieces)

    def term(self, inverted: bool) -> int:
        if self.data[self.at] ^ 0xFF * inverted < 0x80:
            return ~self.term(not inverted)
        first = self.take(1, inverted)[0]
        if first < 0xC0:
            return first - 0x80
        size = int.from_bytes(self.take(4, inverted), "big") if first == 0xE1 else first - 0xC0
        return int.from_bytes(self.take(size, inverted), "big")

    def number(self) -> int | float:
        double = self.take(8)
        double = double.translate(INVERSE) if double[0] < 0x80 else bytes([double[0] & 0x7F]) + double[1:]
        nearest: float = struct.unpack(">d", double)[0]
        terms: list[int] = []
        while not self.skip(INFINITE_TERM.translate(INVERSE) if len(terms) % 2 else INFINITE_TERM):
            terms.append(self.term(bool(len(terms) % 2)))
        is_whole = math.isfinite(nearest) and len(terms) == 1 and Fraction(nearest).denominator == 1
        return int(nearest) + terms[0] if is_whole and abs(nearest) < 1e40 else nearest

    def members(self) -> list[str]:
        names = []
        while not self.skip(END):
            names.append(self.name())
        return names

    def time(self, tag: bytes) -> str:
        count = int(self.members()[0])
        if tag == _keys.DATE:
            return str(datetime.date.fromordinal(count))
        since = datetime.timedelta(microseconds=count // 1000)
        return str(since) if tag == _keys.DURATION else f"{_keys.EPOCH + since}{' UTC' * (tag == _keys.AWARE)}"

    def name(self) -> str:
        tag = self.take(1)
        if tag == _keys.NONE:
            return "None"
        if tag == _keys.NUMBER:
            return repr(self.number())
        if tag == _keys.TEXT:
            return repr(self.escaped().decode("utf-8", "surrogatepass"))
        if tag == _keys.BYTES:
            return repr(self.escaped())
        if tag == _keys.COMPLEX:
            return f"complex({self.name()}, {self.name()})"
        if tag in (_keys.DATE, _keys.NAIVE, _keys.AWARE, _keys.DURATION):
            return self.time(tag)
        members = self.members()
        if tag == _keys.NAMED:
            return f"{members[1][1:-1]}({', '.join(members[2:])})"
        brackets = "[]" if tag == _keys.LIST else "{}" if tag == _keys.SET else ["(", ",)" if len(members) == 1 else ")"]
        return f"{brackets[0]}{', '.join(members)}{brackets[1]}"


def name_of(key: bytes, most: int) -> str:
    """It is cut after `most` characters. A reversed sort inverts its keys' bytes."""
    name = _Decoder(key if key[0] < 0x80 else key.translate(INVERSE)).name()
    return name if len(name) <= most else f"{name[:most]}..."


def advice_for(reader: _readers.Reader) -> str:
    if isinstance(reader, _readers.Grouped):
        return "If the values are only added up or the like, use `reduce_by_key` for `group_by_key`: it shrinks the key in each map."
    if isinstance(reader, _readers.Joined):
        return (
            "If one side of the `join` is small, share it with `faro.broadcast` and look it up in `map`. "
            "If the key stands for a missing value, `filter` it out first."
        )
    if isinstance(reader, _readers.Sorted):
        return "Give `sort_by` a key that tells these records apart, such as a tuple with a second field."
    return "Each map combines it already. Add a number to the key, and merge the results with a second `reduce_by_key`."
