"""Where a task's records go. A sink is made in the script, and takes records in an executor."""

from __future__ import annotations

import collections
import functools
import itertools
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from . import _engine, _limits
from ._stream import Stream, arrays_and_records, frames_of, is_array, records_of

OUTPUT_FORMAT = "faro.output.format"
LAZY = "faro.output.lazy"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
PIECE_SIZE = 1 << 20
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

    # What its records will take in the script, and may.
    _memory = 0
    _limit: int | None = None

    def params(self) -> dict[str, str]:
        return {OUTPUT_FORMAT: "raw", COMPRESS: "false", LAZY: "true"}

    def condense(self, stream: Stream) -> Stream:
        return stream

    def take(self, stream: Stream) -> None:
        for frame, memory in frames_of(self.condense(stream)):
            self._memory += memory
            if self._limit is None:
                self._limit = _limits.limit_of_job(_engine.output())
            _limits.check_result(self._memory, self._limit)
            _engine.count(OWN_COUNTERS, RESULT_MEMORY, memory)
            # In pieces, the engine's limit on a record does not apply.
            _engine.emit_values(frame[start:start + PIECE_SIZE] for start in range(0, len(frame), PIECE_SIZE))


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
    """A sum of single integers does not wrap around, and floats have at least a double's digits."""
    if array.dtype.kind == "f" and array.itemsize < 8:
        return array.sum(axis=0, dtype="f8")
    if array.dtype.kind not in "iu" or array.ndim > 1:
        return array.sum(axis=0)
    if array.itemsize < 8:
        return int(array.sum())
    return (int((array >> 32).sum()) << 32) + int((array & 0xFFFFFFFF).sum())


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
