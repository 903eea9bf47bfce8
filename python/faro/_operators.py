"""The steps that need no shuffle. A task chains them as iterators, so no record waits for another."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Callable, Iterator

from . import _engine
from ._rows import is_of_pandas, records_of_pandas
from ._stream import Batches, Stream, arrays_and_records, frames_of, is_array, records_of

# Which records a stream has: the number of their split or reducer, and of their file within it.
Place = tuple[int, int]


class Operator:
    def apply(self, stream: Stream, place: Place) -> Stream:
        raise NotImplementedError

    def for_branch(self, branch: int) -> Operator:
        """As it applies to one member of a union."""
        return self


@dataclass
class Map(Operator):
    function: Callable[[Any], Any]

    def apply(self, stream: Stream, place: Place) -> Stream:
        return _engine.map(self.function, records_of(stream))


@dataclass
class FlatMap(Operator):
    function: Callable[[Any], Iterable[Any]]

    def apply(self, stream: Stream, place: Place) -> Stream:
        return _engine.flat_map(self.function, records_of(stream))


@dataclass
class Filter(Operator):
    predicate: Callable[[Any], Any]

    def apply(self, stream: Stream, place: Place) -> Stream:
        return _engine.filter(self.predicate, records_of(stream))


def _as_batch(result: Any) -> Any:
    if result is None:
        raise TypeError("map_batches's function returned None; for no records, return []")
    if is_of_pandas(result):
        return records_of_pandas(result)
    if is_array(result):
        return result if result.ndim else [result[()]]
    is_one = isinstance(result, (str, bytes, tuple, Mapping)) or not isinstance(result, Iterable)
    return [result] if is_one else result


@dataclass
class MapBatches(Operator):
    function: Callable[[Any], Any]
    size: int

    def _batches(self, stream: Stream) -> Iterator[Any]:
        for run in arrays_and_records(stream):
            if not is_array(run):
                _engine.note_reading_ahead()
                while batch := list(itertools.islice(run, self.size)):
                    yield batch
            elif len(run):
                yield run

    def apply(self, stream: Stream, place: Place) -> Stream:
        batches = _engine.follow(self._batches(stream))
        return Batches(_engine.map(lambda batch: _as_batch(self.function(batch)), batches))


class NumberFrames(Operator):
    """Packs records into frames, each with a key that sorts them back into their order."""

    def apply(self, stream: Stream, place: Place) -> Stream:
        return (((place, number), frame) for number, (frame, _) in enumerate(frames_of(stream)))


@dataclass
class Sample(Operator):
    fraction: float
    seed: int
    branch: int = 0

    def apply(self, stream: Stream, place: Place) -> Stream:
        import random

        draw, fraction = random.Random(repr((self.seed, self.branch, place))).random, self.fraction
        return (record for record in records_of(stream) if draw() < fraction)

    def for_branch(self, branch: int) -> Operator:
        return replace(self, branch=branch)
