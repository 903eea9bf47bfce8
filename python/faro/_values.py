"""The values of one key."""

from __future__ import annotations

import itertools
import os
import reprlib
import weakref
from typing import Any, Collection, Iterator, TypeVar

from . import _engine

V = TypeVar("V", covariant=True)

CHUNK_SIZE = 256 << 10


class Values(Collection[V]):
    """The values of one key, from group_by_key, in the order of the input.

    They need not fit in memory: past a quarter of a megabyte, they are streamed from scratch. You can
    take their len, and go through them as often as you like. For indexing, make them a list. They
    become one when they leave the task, as in collect.
    """

    __slots__ = "_first", "_count", "_spilled", "__weakref__"

    def __init__(self, is_right: bool = False) -> None:
        self._first, self._count, has_more = _engine.take_values(is_right, CHUNK_SIZE)
        self._spilled = self._spill(is_right) if has_more else None

    def _spill(self, is_right: bool) -> tuple[int, list[int]]:
        """A file without a name, and where the chunks lie in it."""
        import tempfile

        file = tempfile.TemporaryFile(dir=_engine.scratch())
        weakref.finalize(self, file.close)
        bounds, has_more = [0], True
        while has_more:
            chunk, count, has_more = _engine.take_values(is_right, CHUNK_SIZE)
            bounds.append(bounds[-1] + file.write(chunk))
            self._count += count
        file.flush()
        return file.fileno(), bounds

    def _chunks(self, fd: int, bounds: list[int]) -> Iterator[list[V]]:
        yield _engine.unpack(self._first)
        for start, end in zip(bounds, bounds[1:]):
            _engine.note_progress()
            yield _engine.unpack(os.pread(fd, end - start, start))

    def __iter__(self) -> Iterator[V]:
        if self._spilled:
            return itertools.chain.from_iterable(self._chunks(*self._spilled))
        return iter(_engine.unpack(self._first))

    def __len__(self) -> int:
        return self._count

    def __contains__(self, value: object) -> bool:
        return value in iter(self)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, (list, Values)) else NotImplemented

    def __repr__(self) -> str:
        return f"Values({reprlib.repr(list(itertools.islice(self, 7)))})"

    def __str__(self) -> str:
        return str(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def for_many_passes(self) -> Collection[V]:
        """A list where that is small, since it is quicker to go through."""
        return self if self._spilled else list(self)
