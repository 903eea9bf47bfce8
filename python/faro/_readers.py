"""Where a task's records come from. A reader is made in the script, and reads in an executor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Collection, Iterator

from . import _engine
from ._pickling import Blob
from ._stream import Batches, Stream, batch_of
from ._values import Values


class Reader:
    # Its records need not fit in memory, so they cannot be stored as they are.
    streams_values = False
    # The letter of enum python_input, in src/python/job.h.
    form = "r"

    def read(self) -> Stream:
        """Called for each file of a split, or once for a reducer."""
        raise NotImplementedError


@dataclass
class Frames(Reader):
    """What an earlier step or job has left."""

    # Those that the records may refer to, so that they go with the program.
    classes: Collection[type] = ()

    def read(self) -> Stream:
        return Batches(map(batch_of, _engine.read_values()))


@dataclass
class Items(Reader):
    """The engine's row numbers stand for pieces of the blob."""

    blob: Blob
    bounds: list[int]
    are_slices: bool
    size: int
    # Only so many of the items are read.
    sample: int | None = None

    def _batches(self) -> Iterator[Any]:
        for piece in _engine.read_positions():
            first = self.size * piece // (len(self.bounds) - 1)
            if self.sample and first >= self.sample:
                return
            values = _engine.unpack(self.blob.read(*self.bounds[piece:piece + 2]))
            items = values[0] if self.are_slices else values
            yield items[:self.sample - first] if self.sample else items

    def read(self) -> Stream:
        return Batches(self._batches())


# ---- After a shuffle ----


@dataclass
class Reduced(Reader):
    function: Callable[[Any, Any], Any]

    def read(self) -> Stream:
        return _engine.read_reduced(self.function)


@dataclass
class Counted(Reader):
    with_counts: bool

    def read(self) -> Stream:
        return _engine.read_counted(self.with_counts)


class Sorted(Reader):
    def read(self) -> Stream:
        return _engine.read_sorted()


class SortedFrames(Reader):
    """What NumberFrames has made."""

    def read(self) -> Stream:
        return Batches(batch_of(frame) for _, frame in _engine.read_sorted())


class Grouped(Reader):
    streams_values = True

    def read(self) -> Stream:
        return _engine.follow((key, Values()) for key in _engine.read_keys())


@dataclass
class Joined(Reader):
    keeps_left: bool
    keeps_right: bool

    def _pairs(self) -> Iterator[Any]:
        no_left, no_right = (None,) * self.keeps_right, (None,) * self.keeps_left
        for key in _engine.read_keys():
            lefts: Values[Any] = Values()
            rights: Collection[Any] = Values(is_right=True).for_many_passes() or no_right
            for left in (lefts or no_left) if rights else ():
                for right in rights:
                    yield key, (left, right)

    def read(self) -> Stream:
        return _engine.follow(self._pairs())
