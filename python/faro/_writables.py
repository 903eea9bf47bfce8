"""The pairs of Hadoop's SequenceFiles. The extension makes the plain values, and this those that hold others."""

from __future__ import annotations

import io
import struct
from dataclasses import dataclass
from typing import Any, Callable, Iterable, Iterator

from . import _engine
from ._errors import BadInput
from ._readers import Reader
from ._text import Decoding

PACKAGE = "org.apache.hadoop.io."
TYPED_BYTES = "org.apache.hadoop.typedbytes.TypedBytesWritable"
# As struct calls them.
NUMBERS = {
    "BooleanWritable": "?", "ByteWritable": "b", "ShortWritable": "h", "IntWritable": "i", "LongWritable": "q",
    "FloatWritable": "f", "DoubleWritable": "d",
}
# The classes that a MapWritable does not name.
MAP_CLASSES = {
    -127: "ArrayWritable", -126: "BooleanWritable", -125: "BytesWritable", -124: "FloatWritable", -123: "IntWritable",
    -122: "LongWritable", -121: "MapWritable", -119: "NullWritable", -116: "Text", -114: "VIntWritable",
    -113: "VLongWritable",
}
# The codes of typed bytes. Those of applications are like BYTES.
TYPED_NUMBERS = {1: "b", 2: "?", 3: "i", 4: "q", 5: "f", 6: "d"}
BYTES, STRING, VECTOR, LIST, MAP, LIST_END = 0, 7, 8, 9, 10, 255
APPLICATIONS = range(50, 201)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _as_dict(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    listed = [(_hashable(key), value) for key, value in pairs]
    if len(whole := dict(listed)) < len(listed):
        raise ValueError("two of its keys are equal in Python")
    return whole


class _Serialized:
    """Its methods take values off the front, and raise ValueError where there is none."""

    def __init__(self, serialized: bytes, decode: Callable[[bytes], str]) -> None:
        self.rest, self.decode = io.BytesIO(serialized), decode

    def take(self, size: int) -> bytes:
        if len(taken := self.rest.read(max(size, 0))) != size:
            raise ValueError("it is damaged")
        return taken

    def number(self, code: str) -> Any:
        return struct.unpack(f">{code}", self.take(struct.calcsize(f">{code}")))[0]

    def items(self) -> range:
        if (count := self.number("i")) < 0:
            raise ValueError("it is damaged")
        return range(count)

    def variable_integer(self) -> int:
        first: int = self.number("b")
        if first >= -112:
            return first
        is_negative = first < -120
        size = int.from_bytes(self.take((-120 if is_negative else -112) - first), "big")
        return ~size if is_negative else size

    def map(self) -> dict[Any, Any]:
        classes = dict(MAP_CLASSES)
        for _ in range(self.number("B")):
            number = self.number("b")
            classes[number] = self.take(self.number("H")).decode().removeprefix(PACKAGE)

        def item() -> Any:
            number = self.number("b")
            return self.writable(classes.get(number, f"the class with the id {number}"))

        return _as_dict((item(), item()) for _ in self.items())

    def writable(self, name: str) -> Any:
        if name in NUMBERS:
            return self.number(NUMBERS[name])
        if name == "Text":
            return self.decode(self.take(self.variable_integer()))
        if name in ("VIntWritable", "VLongWritable"):
            return self.variable_integer()
        if name == "BytesWritable":
            return self.take(self.number("i"))
        if name == "ArrayWritable":
            return [self.writable("Text") for _ in self.items()]
        if name == "MapWritable":
            return self.map()
        if name == "NullWritable":
            return None
        raise ValueError(f"it holds {name}, which only Java can read")

    def typed(self, code: int | None = None) -> Any:
        code = self.number("B") if code is None else code
        if code in TYPED_NUMBERS:
            return self.number(TYPED_NUMBERS[code])
        if code == STRING:
            return self.decode(self.take(self.number("i")))
        if code == VECTOR:
            return [self.typed() for _ in self.items()]
        if code == LIST:
            return [self.typed(inner) for inner in iter(lambda: self.take(1)[0], LIST_END)]
        if code == MAP:
            return _as_dict((self.typed(), self.typed()) for _ in self.items())
        if code == BYTES or code in APPLICATIONS:
            return self.take(self.number("i"))
        raise ValueError(f"typed bytes have no code {code}")


@dataclass
class Pairs(Reader):
    decoding: Decoding

    def _convert(self, name: str, serialized: bytes) -> Any:
        if name == "Text":
            return self.decoding(serialized)
        source = _Serialized(serialized, self.decoding)
        try:
            value = source.typed() if name == TYPED_BYTES else source.writable(name)
            if source.rest.read(1):
                raise ValueError("it is damaged")
            return value
        except (ValueError, TypeError, RecursionError) as error:
            # An array does not say what it holds.
            cause = "it does not hold Text, or is damaged" if name == "ArrayWritable" else str(error)
        raise BadInput(f"cannot read the {name}: {cause}")

    def read(self) -> Iterator[tuple[Any, Any]]:
        return _engine.read_pairs(self._convert)
