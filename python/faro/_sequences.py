"""The records of FASTQ and FASTA files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, NamedTuple

from . import _engine
from ._readers import Reader
from ._text import Decoding


class FastqRecord(NamedTuple):
    name: str
    sequence: str
    quality: str


class FastaRecord(NamedTuple):
    name: str
    sequence: str


@dataclass
class Sequences(Reader):
    has_quality: bool
    decoding: Decoding

    def read(self) -> Iterator[FastqRecord | FastaRecord]:
        pairs = _engine.read_pairs(lambda _, encoded: self.decoding(encoded))
        if self.has_quality:
            return _engine.follow(FastqRecord(name, *value.split("\t", 1)) for name, value in pairs)
        return _engine.follow(map(FastaRecord._make, pairs))
