"""Where a task's records go. A sink is made in the script, and takes records in an executor."""

from __future__ import annotations

import collections
import functools
import itertools
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from . import _engine
from ._stream import Stream, arrays_and_records, frames_of, is_array, records_of

OUTPUT_FORMAT = "faro.output.format"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
OWN_COUNTERS, RESULT_MEMORY = "Python results", "Bytes in memory"


class Sink:
    """Each split or reducer has a shallow copy of its own."""

    # The engine's types of what it emits.
    key_type, value_type = "none", "text"
    # It wants no more of the split.
    has_enough = False

    def params(self) -> dict[str, str]:
        """The engine's, if it writes the job's output."""
        return {}

    def take(self, stream: Stream) -> None:
        """Called for each file of a split, or once for a reducer."""
        raise NotImplementedError


# ---- Into a shuffle ----


class ToShuffle(Sink):
    key_type = "text"
    # As PYTHON_SHUFFLE in src/python/job.h takes it.
    shuffle = "pairs"


@dataclass
class ToPairs(ToShuffle):
    is_right: bool = False

    def take(self, stream: Stream) -> None:
        _engine.shuffle_pairs(records_of(stream), self.is_right)


@dataclass
class ToCombined(ToShuffle):
    function: Callable[[Any, Any], Any]

    def take(self, stream: Stream) -> None:
        _engine.shuffle_combined(records_of(stream), False, self.function)


class ToCounts(ToShuffle):
    shuffle, value_type = "counts", "long"

    def take(self, stream: Stream) -> None:
        _engine.shuffle_counted(records_of(stream))


@dataclass
class ToSorted(ToShuffle):
    key: Callable[[Any], Any] | None
    reverse: bool
    shuffle = "sorted"

    def take(self, stream: Stream) -> None:
        _engine.shuffle_sorted(records_of(stream), self.reverse, self.key)


# ---- For a later step or job ----


class ToFrames(Sink):
    def params(self) -> dict[str, str]:
        """A file that splits can cut."""
        return {OUTPUT_FORMAT: "sequence", COMPRESS: "false", "mapreduce.job.output.value.class": "BytesWritable"}

    def take(self, stream: Stream) -> None:
        _engine.emit_values(frame for frame, _ in frames_of(stream))


# ---- For the script ----


class ToScript(Sink):
    """The parts are frames, one after another."""

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "raw", COMPRESS: "false", "faro.output.lazy": "true"}

    def condense(self, stream: Stream) -> Stream:
        return stream

    def take(self, stream: Stream) -> None:
        for frame, size in frames_of(self.condense(stream)):
            _engine.count(OWN_COUNTERS, RESULT_MEMORY, size)
            _engine.emit_values([frame])


@dataclass
class Head(ToScript):
    wanted: int

    def condense(self, stream: Stream) -> Stream:
        for taken in itertools.islice(records_of(stream), self.wanted):
            self.wanted -= 1
            self.has_enough = not self.wanted
            yield taken


class Count(ToScript):
    def condense(self, stream: Stream) -> Stream:
        total = 0
        for run in arrays_and_records(stream):
            total += len(run) if is_array(run) else sum(last for last, _ in collections.deque(enumerate(run, 1), 1))
        yield total


def _sum_rows(array: Any) -> Any:
    """Integers do not wrap around, and floats have at least a double's digits."""
    if array.dtype.kind == "f" and array.itemsize < 8:
        return array.sum(axis=0, dtype="f8")
    if array.dtype.kind in "iu" and array.ndim == 1:
        return (int((array >> 32).sum()) << 32) + int((array & 0xFFFFFFFF).sum()) if array.itemsize == 8 else int(array.sum())
    return array.sum(axis=0)


class Sum(ToScript):
    def condense(self, stream: Stream) -> Stream:
        yield sum(_sum_rows(run) if is_array(run) else sum(run) for run in arrays_and_records(stream))


@dataclass
class Reduce(ToScript):
    function: Callable[[Any, Any], Any]

    def condense(self, stream: Stream) -> Iterator[Any]:
        records = records_of(stream)
        for first in records:
            yield functools.reduce(self.function, records, first)
