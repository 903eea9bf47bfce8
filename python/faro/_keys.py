"""Canonical keys, for the types that python/engine/keys.c leaves to Python.

Keys that Python calls equal have the same bytes, and bytes are in the order of the keys. A key
starts with the tag of its kind. Text and bytes end in a NUL, with 0xff after each NUL inside them.
A collection has its members, and then a NUL.

Every real number is its nearest double, followed by what that leaves as a continued fraction. So
1, 1.0, True and Decimal(1) are one key, and 2**64 + 1 and Fraction(1, 3) are exact.
"""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
import struct
import sys
from typing import Any, Hashable, Iterable

from . import _engine
from ._values import Values

END, NONE, NUMBER, TEXT, BYTES, TUPLE, LIST, SET, COMPLEX, DATE, NAIVE, AWARE, DURATION, NAMED = (
    bytes([tag]) for tag in range(14)
)
INFINITE_TERM = b"\xfe"
MOST_DIGITS = 10_000
EPOCH = datetime.datetime(1970, 1, 1)
INVERSE = bytes(range(255, -1, -1))


def _term(number: int) -> bytes:
    if number < 0:
        return _term(~number).translate(INVERSE)
    size = (number.bit_length() + 7) // 8
    if number < 64:
        return bytes([0x80 + number])
    return (bytes([0xC0 + size]) if size <= 32 else b"\xe1" + size.to_bytes(4, "big")) + number.to_bytes(size, "big")


def _ratio(numerator: int, denominator: int) -> bytes:
    try:
        nearest = numerator / denominator + 0.0
    except OverflowError:
        nearest = sys.float_info.max if numerator > 0 else -sys.float_info.max
    top, bottom = nearest.as_integer_ratio()
    numerator, denominator = numerator * bottom - top * denominator, denominator * bottom
    terms = []
    while denominator:
        whole, rest = divmod(numerator, denominator)
        terms.append(_term(whole))
        numerator, denominator = denominator, rest
    # A larger term makes the number larger and smaller by turns.
    fraction = b"".join(term.translate(INVERSE) if i % 2 else term for i, term in enumerate([*terms, INFINITE_TERM]))
    double = struct.pack(">d", nearest)
    return NUMBER + (double.translate(INVERSE) if nearest < 0 else bytes([double[0] | 0x80]) + double[1:]) + fraction


def _refuse(key: Any, why: str) -> TypeError:
    """The job's log gets this, and must not get the key."""
    return TypeError(f"this {type(key).__name__} cannot be a key: {why}")


def _check_equals_itself(key: Any) -> None:
    if key != key:
        raise _refuse(key, "it is NaN or NaT, which is equal to nothing; filter such records out, or map them to None")


def _is_of(key: Any, module: str, name: str) -> bool:
    """For a module that is not worth importing: if it is not loaded, nothing is of its classes."""
    return module in sys.modules and isinstance(key, getattr(sys.modules[module], name))


def _nanoseconds(duration: datetime.timedelta) -> int:
    return ((duration.days * 86400 + duration.seconds) * 10**6 + duration.microseconds) * 1000


class _Encoder:
    def __init__(self, sorts: bool, level: int) -> None:
        self.sorts, self.level = sorts, level

    def encode(self, key: Any) -> tuple[bytes, bool]:
        return _engine.encode_key(key, self.sorts, self.level + 1)

    def compares_as(self, key: Any, kind: type) -> bool:
        """A subclass may have its own idea of what is equal, or of the order."""
        methods = ("__eq__", "__lt__") if self.sorts else ("__eq__",)
        return isinstance(key, kind) and all(getattr(type(key), name) is getattr(kind, name) for name in methods)

    def members(self, tag: bytes, members: Iterable[Any]) -> bytes:
        return tag + b"".join([self.encode(member)[0] for member in members]) + END

    def named(self, kind: type, *members: Any) -> bytes:
        return self.members(NAMED, (kind.__module__, kind.__qualname__, *members))

    def numpy_scalar(self, key: Any) -> tuple[bytes, bool]:
        """Integers and text come back as Python's own, which spares a pickle for each."""
        kind = key.dtype.kind
        if kind in "Mm":
            return self.numpy_time(key), False
        if kind == "f" and key.itemsize <= 8:
            return self.encode(float(key))[0], False
        if kind in "fc":
            return self.complex(key), False
        encoded, is_plain = self.encode(key.item())
        return encoded, is_plain and kind in "iuUS"

    def numpy_time(self, key: Any) -> bytes:
        """A day is its midnight, to which NumPy calls it equal."""
        _check_equals_itself(key)
        item = key.item()
        if type(item) is datetime.date:
            item = datetime.datetime.combine(item, datetime.time())
        if not isinstance(item, int):
            return self.time(item)
        if sys.modules["numpy"].datetime_data(key.dtype) != ("ns", 1):
            raise _refuse(key, "no date or duration of Python's is equal to it; make it an int")
        return self.members(NAIVE if key.dtype.kind == "M" else DURATION, [item])

    def number(self, key: Any) -> bytes:
        _check_equals_itself(key)
        if key in (math.inf, -math.inf):
            return self.encode(float(key))[0]
        if _is_of(key, "decimal", "Decimal") and key and abs(key.adjusted()) > MOST_DIGITS:
            raise _refuse(key, f"it has more than {MOST_DIGITS} digits")
        return _ratio(*key.as_integer_ratio())

    def complex(self, key: Any) -> bytes:
        return COMPLEX + self.number(key.real) + self.number(key.imag) if key.imag else self.number(key.real)

    def time(self, key: datetime.date | datetime.timedelta) -> bytes:
        """pandas's subclasses add nanoseconds."""
        _check_equals_itself(key)
        if isinstance(key, datetime.timedelta):
            return self.members(DURATION, [_nanoseconds(key) + getattr(key, "nanoseconds", 0)])
        if not isinstance(key, datetime.datetime):
            return self.members(DATE, [key.toordinal()])
        offset = key.utcoffset()
        since = _nanoseconds(datetime.datetime.combine(key.date(), key.time()) - EPOCH) + getattr(key, "nanosecond", 0)
        return self.members(NAIVE, [since]) if offset is None else self.members(AWARE, [since - _nanoseconds(offset)])

    def other(self, key: Any) -> bytes:
        if self.compares_as(key, str):
            return TEXT + str.encode(key, "utf-8", "surrogatepass").replace(END, b"\0\xff") + END
        if self.compares_as(key, bytes):
            return BYTES + bytes.replace(key, END, b"\0\xff") + END
        if self.compares_as(key, tuple):
            return self.members(TUPLE, key)
        if self.compares_as(key, int) or self.compares_as(key, float):
            return self.number(key)
        if _is_of(key, "decimal", "Decimal") or _is_of(key, "fractions", "Fraction"):
            return self.number(key)
        if self.compares_as(key, complex):
            return self.complex(key)
        if isinstance(key, (datetime.date, datetime.timedelta)):
            return self.time(key)
        if isinstance(key, datetime.time) and key.utcoffset() is None:
            return self.named(datetime.time, key.hour, key.minute, key.second, key.microsecond)
        if self.sorts and (self.compares_as(key, list) or isinstance(key, Values)):
            return self.members(LIST, key)
        if not self.sorts and self.compares_as(key, frozenset):
            return SET + b"".join(sorted(self.encode(member)[0] for member in key)) + END
        if not self.sorts and isinstance(key, enum.Enum) and self.compares_as(key, object):
            return self.named(type(key), key.name or key.value)
        if _is_of(key, "uuid", "UUID"):
            return self.named(sys.modules["uuid"].UUID, key.int)
        if _is_of(key, "pathlib", "PurePosixPath"):
            return self.members(NAMED, ("pathlib", "Path", *key.parts))
        if (names := self.compared_fields(type(key))) is not None:
            return self.named(type(key), *(getattr(key, name) for name in names))
        raise _refuse(key, _advice(key, self.sorts))

    def compared_fields(self, kind: type) -> list[str] | None:
        """Of a dataclass that has the comparison which the decorator writes, and a hash unless it is sorted."""
        method = "__lt__" if self.sorts else "__eq__"
        owner = next(base for base in kind.__mro__ if method in vars(base))
        code = getattr(vars(owner)[method], "__code__", None)
        is_generated = dataclasses.is_dataclass(owner) and code and code.co_filename == "<string>"
        if not is_generated or not (self.sorts or issubclass(kind, Hashable)):
            return None
        return [field.name for field in dataclasses.fields(owner) if field.compare]


def _advice(key: Any, sorts: bool) -> str:
    if isinstance(key, (list, set, dict, bytearray)) and not sorts or _is_of(key, "numpy", "ndarray"):
        return f"it can change; make it a {'frozenset' if isinstance(key, set) else 'tuple'}"
    if dataclasses.is_dataclass(key):
        return f"a dataclass needs {'order' if sorts else 'frozen'}=True, and no comparisons of its own"
    return (
        f"Faro cannot tell on every rank {'its order' if sorts else 'what is equal to it'}. "
        "Use numbers, text, bytes, None, dates, or tuples of them"
    )


def encode_other(key: Any, sorts: bool, level: int) -> tuple[bytes, bool]:
    """As _engine.encode_key."""
    encoder = _Encoder(sorts, level)
    return encoder.numpy_scalar(key) if _is_of(key, "numpy", "generic") else (encoder.other(key), False)
