"""The functions that make a Dataset."""

from __future__ import annotations

import codecs
import math
from typing import Any, Iterable, TypeVar, overload

from . import _readers
from ._dataset import Dataset, positive
from ._graph import Source
from ._paths import Paths, input_argument
from ._pickling import pack_pieces
from ._stream import is_array

T = TypeVar("T")

INPUT_FORMAT = "faro.input.format"
RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
FEWEST_PIECES, MOST_PIECES = 16, 1024


def read_files(
    paths: Paths, params: dict[str, str], reader: _readers.Reader, recursive: bool, split_size: int | str | None
) -> Dataset[Any]:
    if recursive:
        params = {**params, RECURSIVE: "true"}
    if split_size is not None:
        params = {**params, SPLIT_SIZE: str(split_size)}
    return Dataset(Source([], input_argument(paths), params, reader))


@overload
def read_text(
    paths: Paths, *, encoding: str = ..., errors: str = ..., recursive: bool = ..., split_size: int | str | None = ...
) -> Dataset[str]:
    ...


@overload
def read_text(
    paths: Paths, *, encoding: None, errors: str = ..., recursive: bool = ..., split_size: int | str | None = ...
) -> Dataset[bytes]:
    ...


def read_text(
    paths: Paths,
    *,
    encoding: str | None = "utf-8",
    errors: str = "strict",
    recursive: bool = False,
    split_size: int | str | None = None,
) -> Dataset[Any]:
    """The lines of text files, without their line ends.

    `paths` is a file, a directory or a pattern such as "logs/*.gz", or a list of them. Compressed files
    are decoded. `encoding` and `errors` are as for open; with encoding=None, lines are bytes.
    `recursive` reads subdirectories too. `split_size`, such as "64K", is the input of one task: make it
    small if each line takes long.
    """
    if encoding is not None:
        encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        codecs.lookup_error(errors)
        if "\r\n".encode(encoding) != b"\r\n":
            raise ValueError(f"Faro cannot find the line ends of {encoding}; convert the files to UTF-8")
    return read_files(paths, {INPUT_FORMAT: "text"}, _readers.Lines(encoding, errors), recursive, split_size)


def from_items(items: Iterable[T], *, partitions: int | None = None) -> Dataset[T]:
    """The items of a list, a range, a NumPy array or any other iterable, as they are now.

    They are cut into `partitions` pieces, each for one task. The default is 16, or for more than 256
    items their number's square root, up to 1024. A range is never written out, so it can be huge.
    """
    are_slices = isinstance(items, range) or is_array(items)
    if hasattr(items, "columns") and hasattr(items, "to_dict"):
        items = items.to_dict("records")
    listed: Any = items if are_slices else list(items)
    size = len(listed)
    wanted = positive("partitions", partitions) or min(max(math.isqrt(size), FEWEST_PIECES), MOST_PIECES)
    count = max(min(wanted, size), 1)
    slices = (listed[size * i // count:size * (i + 1) // count] for i in range(count))
    blob, ends = pack_pieces([piece] if are_slices else piece for piece in slices)
    # A piece is a row to the engine, which chooses the number of reducers by the rows' size.
    piece_size = str(max(ends[-1], 8 * size, count) // count)
    params = {INPUT_FORMAT: "rows", "fixedlengthinputformat.record.length": piece_size, SPLIT_SIZE: piece_size}
    return Dataset(Source([], str(count), params, _readers.Items(blob, [0, *ends], are_slices)))
