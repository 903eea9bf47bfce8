"""From the input's bytes to text, and the readers that give only text."""

from __future__ import annotations

import codecs
import os
from dataclasses import dataclass
from typing import Any, Iterator

from . import _engine
from ._errors import BadInput
from ._readers import Reader

# Shown on each side of a byte that cannot be decoded.
CONTEXT = 30


@dataclass
class Decoding:
    encoding: str
    errors: str

    @staticmethod
    def checked(encoding: str, errors: str) -> Decoding:
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        codecs.lookup_error(errors)
        if "\r\n".encode(name) != b"\r\n":
            raise ValueError(f"Faro cannot find the line ends of {name}; convert the files to UTF-8")
        return Decoding(name, errors)

    @property
    def is_utf8(self) -> bool:
        """Then the extension decodes what is well-formed."""
        return self.encoding == "utf-8"

    def __call__(self, encoded: bytes) -> str:
        try:
            return encoded.decode(self.encoding, self.errors)
        except UnicodeDecodeError as error:
            at = error.start
        raise BadInput(
            f"the byte 0x{encoded[at]:02x} in {encoded[max(at - CONTEXT, 0):at + CONTEXT]!r} is not {self.encoding}. "
            "Name the file's encoding, such as encoding='cp1252', or say errors='replace'"
        )


@dataclass
class Lines(Reader):
    # Without one, lines are bytes.
    decoding: Decoding | None

    def read(self) -> Iterator[Any]:
        if not self.decoding:
            return _engine.read_values()
        if self.decoding.is_utf8:
            return _engine.read_lines(self.decoding)
        return _engine.follow(map(self.decoding, _engine.read_values()))


@dataclass
class LineGroups(Reader):
    """The engine sees to it that no group is short."""

    lines: Lines
    size: int

    def read(self) -> Iterator[tuple[Any, ...]]:
        return _engine.follow(zip(*[self.lines.read()] * self.size))


class FileNames(Reader):
    def read(self) -> Iterator[str]:
        return _engine.follow(path for path, _ in _engine.read_pairs(lambda _, path: os.fsdecode(path)))
