"""What flows through a task: records one by one, or in batches, which may be NumPy arrays."""

from __future__ import annotations

import itertools
import struct
import sys
from typing import Any, BinaryIO, Iterator, Union

from . import _engine

# A frame is the size of its rest, whether that is one array or many records, and those, packed.
FRAME_HEAD = struct.Struct("<Q?")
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


def frames_of(stream: Stream) -> Iterator[tuple[bytes, int]]:
    """With each, about what its records take in memory."""
    for run in arrays_and_records(stream):
        if is_array(run):
            # A frame is one record to the engine, and those have a limit.
            rows = max(len(run) * (16 << 20) // max(run.nbytes, 1), 1)
            for start in range(0, len(run), rows):
                packed, size = _engine.pack(iter([run[start:start + rows]]), 1)
                yield FRAME_HEAD.pack(len(packed), True) + packed, size
        else:
            for packed, size in iter(lambda: _engine.pack(run, FRAME_SIZE), (b"", 0)):
                yield FRAME_HEAD.pack(len(packed), False) + packed, size


def batch_of(frame: bytes) -> Any:
    values = _engine.unpack(frame, FRAME_HEAD.size)
    return values[0] if FRAME_HEAD.unpack_from(frame)[1] else values


def read_frames(file: BinaryIO) -> Iterator[bytes]:
    while head := file.read(FRAME_HEAD.size):
        size = FRAME_HEAD.unpack(head)[0]
        rest = file.read(size)
        if len(rest) < size:
            raise EOFError(f"{file.name} ends within a frame")
        yield head + rest
