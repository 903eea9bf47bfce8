"""The values of one key."""

from __future__ import annotations

import itertools
import os
import reprlib
import sys
import weakref
from typing import Any, Collection, Iterator, TypeVar

from . import _engine
from ._errors import BadInput

V = TypeVar("V", covariant=True)

CHUNK_SIZE = 256 << 10
SPOOL_SIZE = 64 << 20


class _Spool:
    """A file without a name. Values share one, since a batch may hold more of them than files can be open."""

    _latest: weakref.ref[_Spool] | None = None

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile(dir=_engine.scratch())
        weakref.finalize(self, self._file.close)
        self.size = 0

    @classmethod
    def with_room(cls) -> _Spool:
        """Its space comes back only when all its Values have gone, so a large one takes no more."""
        spool = cls._latest and cls._latest()
        if not spool or spool.size > SPOOL_SIZE:
            spool = cls()
            cls._latest = weakref.ref(spool)
        return spool

    def append(self, chunk: bytes) -> None:
        self.size += self._file.write(chunk)
        self._file.flush()

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)


class Values(Collection[V]):
    """The values of one key, from group_by_key, in the order of the input.

    They need not fit in memory: past a quarter of a megabyte, they are streamed from scratch. You can
    take their len, go through them as often as you like, and give them to NumPy. For indexing, make them
    a list. They become one when they leave the task, as in collect.
    """

    __slots__ = "_first", "_count", "_spilled", "__weakref__"

    def __init__(self, is_right: bool = False) -> None:
        self._first, self._count, has_more = _engine.take_values(is_right, CHUNK_SIZE)
        self._spilled = self._spill(is_right) if has_more else None

    def _spill(self, is_right: bool) -> tuple[_Spool, list[int]]:
        """With the spool, where the chunks lie in it."""
        spool = _Spool.with_room()
        bounds, has_more = [spool.size], True
        while has_more:
            chunk, count, has_more = _engine.take_values(is_right, CHUNK_SIZE)
            spool.append(chunk)
            bounds.append(spool.size)
            self._count += count
        return spool, bounds

    def _chunks(self, spool: _Spool, bounds: list[int]) -> Iterator[list[V]]:
        yield _engine.unpack(self._first)
        for start, end in zip(bounds, bounds[1:]):
            _engine.note_progress()
            yield _engine.unpack(spool.read(start, end))

    def __iter__(self) -> Iterator[V]:
        if self._spilled:
            return itertools.chain.from_iterable(self._chunks(*self._spilled))
        return iter(_engine.unpack(self._first))

    def __len__(self) -> int:
        return self._count

    def __contains__(self, value: object) -> bool:
        return any(own is value or own == value for own in self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Without it, NumPy would take them all for one object."""
        return sys.modules["numpy"].array(list(self), dtype=dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (list, Values)):
            return NotImplemented
        return len(self) == len(other) and all(own == others for own, others in zip(self, other))

    def __repr__(self) -> str:
        return f"Values({reprlib.repr(list(itertools.islice(self, 7)))})"

    def _as_one_record(self) -> Iterator[V]:
        """The engine would refuse too many, but only after they had filled the memory."""
        size = self._spilled[1][-1] - self._spilled[1][0] if self._spilled else 0
        if size and _engine.is_in_task() and size > _engine.largest_record():
            raise BadInput(
                f"the {len(self):,} values of a key take {size >> 20:,} MiB, which is too much for one record. "
                "After group_by_key, sum them up with map, or make them many records with flat_map"
            )
        return iter(self)

    def __str__(self) -> str:
        return f"[{', '.join(map(repr, self._as_one_record()))}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, self._as_one_record()

    def for_many_passes(self) -> Collection[V]:
        """A list where that is small, since it is quicker to go through."""
        return self if self._spilled else list(self)
