"""What flows through a task: records one by one, or in batches, which may be NumPy arrays."""

from __future__ import annotations

import itertools
import os
import struct
import sys
from typing import Any, BinaryIO, Iterator, Union

from . import _engine

# A frame is the size of its rest, about what its records take in memory, and whether they are one
# array; and then the records, packed.
FRAME_HEAD = struct.Struct("<QQ?")
ARRAY_FRAME_SIZE = 16 << 20
FRAME_SIZE = 64 << 10


class Batches:
    """Each batch is an array, or any other iterable of records."""

    def __init__(self, batches: Iterator[Any]) -> None:
        self.batches = batches


Stream = Union[Iterator[Any], Batches]


def is_array(batch: Any) -> bool:
    return "numpy" in sys.modules and isinstance(batch, sys.modules["numpy"].ndarray)


def records_of(stream: Stream) -> Iterator[Any]:
    if isinstance(stream, Batches):
        return _engine.follow(itertools.chain.from_iterable(stream.batches))
    return stream


def arrays_and_records(stream: Stream) -> Iterator[Any]:
    """The arrays as they are, and an iterator for each run of other records."""
    if not isinstance(stream, Batches):
        yield stream
        return
    for are_arrays, batches in itertools.groupby(stream.batches, is_array):
        if are_arrays:
            yield from batches
        else:
            yield records_of(Batches(batches))


def _frame(packed: bytes, memory: int, is_one_array: bool) -> tuple[bytes, int]:
    return FRAME_HEAD.pack(len(packed), memory, is_one_array) + packed, memory


def frames_of(stream: Stream) -> Iterator[tuple[bytes, int]]:
    """With each, about what its records take in memory."""
    for run in arrays_and_records(stream):
        if is_array(run):
            # A frame is one record to the engine, and those have a limit.
            rows = max(len(run) * ARRAY_FRAME_SIZE // max(run.nbytes, 1), 1)
            for start in range(0, len(run), rows):
                yield _frame(*_engine.pack(iter([run[start:start + rows]]), 1), True)
        else:
            while (packed := _engine.pack(run, FRAME_SIZE))[0]:
                yield _frame(*packed, False)


def batch_of(frame: bytes) -> Any:
    values = _engine.unpack(frame, FRAME_HEAD.size)
    return values[0] if FRAME_HEAD.unpack_from(frame)[2] else values


def memory_of_frames(file: BinaryIO) -> int:
    """It reads only their heads."""
    total = 0
    while head := file.read(FRAME_HEAD.size):
        size, memory, _ = FRAME_HEAD.unpack(head)
        file.seek(size, os.SEEK_CUR)
        total += memory
    return total


def read_frames(file: BinaryIO) -> Iterator[bytes]:
    while head := file.read(FRAME_HEAD.size):
        size = FRAME_HEAD.unpack(head)[0]
        rest = file.read(size)
        if len(rest) < size:
            raise EOFError(f"{file.name} ends within a frame")
        yield head + rest
