"""The functions that make a Dataset."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable, Iterable, Literal, Mapping, Sequence, TypeVar, overload

from . import _arrays, _gathering, _json_lines, _kv_datasets, _parquet, _readers, _schemas, _sequences, _tables, _text
from . import _writables
from ._advice import RECURSIVE, SKIPS_DIRECTORIES, SPLIT_SIZE
from ._column_types import sql_text
from ._dataset import Dataset, positive
from ._errors import JobError
from ._graph import Source
from ._habits import CSV_ARGUMENTS, knows_arguments_of_pandas
from ._options import parameter_text
from ._paths import Path, Paths, absolute, goes_through_subdirectories, input_argument, listed_paths
from ._pickling import pack_pieces
from ._rows import is_of_pandas, listed_names, records_of_pandas, with_index_as_columns
from ._stream import is_array

T = TypeVar("T")

INPUT_FORMAT = "faro.input.format"
FEWEST_PIECES, MOST_PIECES = 16, 1024


def _read_files(
    paths: Paths,
    reader: _readers.Reader,
    own: Mapping[str, object],
    recursive: bool | None,
    split_size: int | str | None,
    params: Mapping[str, object] | None,
) -> Dataset[Any]:
    given: dict[str, object] = {**own, SPLIT_SIZE: split_size, **(params or {})}
    if recursive is not None:
        given[RECURSIVE if recursive else SKIPS_DIRECTORIES] = True
    texts = {name: parameter_text(value) for name, value in given.items() if value is not None}
    listed = listed_paths(paths)
    is_listed_once = any(map(goes_through_subdirectories, listed))
    return Dataset(Source([], input_argument(listed), texts, reader, is_listed_once=is_listed_once))


@overload
def read_text(
    paths: Paths,
    *,
    record_lines: None = ...,
    encoding: str = ...,
    errors: str = ...,
    recursive: bool | None = ...,
    split_size: int | str | None = ...,
    params: Mapping[str, object] | None = ...,
) -> Dataset[str]:
    ...


@overload
def read_text(
    paths: Paths,
    *,
    record_lines: None = ...,
    encoding: None,
    errors: str = ...,
    recursive: bool | None = ...,
    split_size: int | str | None = ...,
    params: Mapping[str, object] | None = ...,
) -> Dataset[bytes]:
    ...


@overload
def read_text(
    paths: Paths,
    *,
    record_lines: int,
    encoding: str | None = ...,
    errors: str = ...,
    recursive: bool | None = ...,
    split_size: int | str | None = ...,
    params: Mapping[str, object] | None = ...,
) -> Dataset[Any]:
    ...


def read_text(
    paths: Paths,
    *,
    record_lines: int | None = None,
    encoding: str | None = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[Any]:
    """The lines of text files, without their line ends.

    `paths` is a file, a directory or a pattern such as "logs/*.gz", or a list of them. Compressed files
    are decoded. `encoding` and `errors` are as for open; with encoding=None, lines are bytes.
    A subdirectory is an error, unless `recursive` says whether to read it. `split_size`, such as "64K", is
    the input of one task: make it small if each line takes long. `params` has any of the engine's -D
    parameters, such as {"faro.record.maxsize": "1G"}.

    With a `record_lines` above 1, each record is a tuple of so many consecutive lines.
    """
    count = positive("record_lines", record_lines)
    lines = _text.Lines(None if encoding is None else _text.Decoding.checked(encoding, errors))
    reader = _text.LineGroups(lines, count) if count and count > 1 else lines
    own = {INPUT_FORMAT: "text", "faro.input.record.lines": count}
    return _read_files(paths, reader, own, recursive, split_size, params)


def read_fastq(
    paths: Paths,
    *,
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[_sequences.FastqRecord]:
    """The reads of FASTQ files, as named tuples of `name`, `sequence` and `quality`.

    The name is the whole first line, without its @. The arguments are as for read_text.
    """
    reader = _sequences.Sequences(True, _text.Decoding.checked(encoding, errors))
    return _read_files(paths, reader, {INPUT_FORMAT: "fastq"}, recursive, split_size, params)


def read_fasta(
    paths: Paths,
    *,
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[_sequences.FastaRecord]:
    """The records of FASTA files, as named tuples of `name` and `sequence`.

    The name is the whole first line, without its >. A wrapped sequence is joined. The arguments are as for read_text.
    """
    reader = _sequences.Sequences(False, _text.Decoding.checked(encoding, errors))
    return _read_files(paths, reader, {INPUT_FORMAT: "fasta"}, recursive, split_size, params)


@knows_arguments_of_pandas(CSV_ARGUMENTS)
def read_csv(
    paths: Paths,
    *,
    columns: Sequence[str] | None = None,
    types: Mapping[str, Callable[[str], Any]] | None = None,
    names: Sequence[str] | None = None,
    header: bool | None = None,
    skip: int | None = None,
    units: bool | None = None,
    footer: bool | None = None,
    subtotals: bool | None = None,
    joined: bool | None = None,
    empty: Literal["keep", "skip"] | None = None,
    comment: str | Literal[False] | None = None,
    separator: str | None = None,
    quote: str | Literal[False] | None = None,
    escape: str | Literal[False] | None = None,
    trim: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: str | float | None = None,
    bad: Literal["fail", "skip"] | None = None,
    max_row_size: int | str | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[dict[str, Any]]:
    """The rows of CSV or TSV files, as dicts of str by each file's own header.

    `columns` chooses some by name. `types` converts them, as in {"price": float}: with int, float or bool, a
    cell that is empty or is the text `missing` gives None, and any other function gets the cell's text.
    With header=False the columns are column1, column2 and so on. `names` gives them other names.

    Commas, semicolons, tabs and bars are told apart. Where a file can be read in two ways, the job stops, and
    names the argument that settles it:

        header              whether the first row names the columns
        skip                lines to pass over at the top of each file
        units               whether to leave out the row below the header
        footer, subtotals   whether to leave out a last row called Total, and any row of subtotals
        joined              whether to leave out a row that repeats the header
        empty               what to do with a row of empty cells
        separator           one character
        comment             the character that starts a comment line, or False for none
        quote, escape       one character each, or False for none
        trim                whether to drop the spaces around cells
        decimal             the decimal mark, for int and float
        bad                 what to do with a row of the wrong width, or with text for an int or a float
        max_row_size        the longest row, by default "1M"

    The other arguments are as for read_text.
    """
    if names is not None and header is None:
        raise ValueError("with names, say header=False if the first row is data, or header=True to replace it")
    options: dict[str, object] = {
        "header": header, "skip": skip, "units": units, "footer": footer, "subtotals": subtotals, "joined": joined,
        "empty": empty, "separator": separator, "trim": trim, "decimal": decimal, "missing": missing, "bad": bad,
        "row.maxsize": max_row_size,
    }
    for name, mark in ("comment", comment), ("quote", quote), ("escape", escape):
        options[name] = "none" if mark is False else mark
    if not isinstance(missing, (str, int, float, type(None))):
        raise TypeError(f"missing must be one text or number, not {missing!r:.100}")
    reader = _tables.Rows(
        listed_names("columns", columns),
        listed_names("names", names),
        _tables.checked_types(types or {}, missing),
        _text.Decoding.checked(encoding, errors),
    )
    own: dict[str, object] = {INPUT_FORMAT: "csv", **{f"table.{name}": value for name, value in options.items()}}
    return _read_files(paths, reader, own, recursive, split_size, params)


def read_json(
    paths: Paths,
    *,
    arrays: bool = False,
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[Any]:
    """The values of JSON Lines files, which have one on each line. Blank lines are passed over.

    A file that starts with an array of objects is refused, since it is most likely one whole document. With
    `arrays`, such a line is a record like any other. The other arguments are as for read_text.
    """
    reader = _json_lines.JsonLines(_text.Lines(_text.Decoding.checked(encoding, errors)), bool(arrays))
    return _read_files(paths, reader, {INPUT_FORMAT: "text"}, recursive, split_size, params)


def read_parquet(
    paths: Paths,
    *,
    columns: Sequence[str] | None = None,
    types: Mapping[str, Any] | None = None,
    recursive: bool = True,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[dict[str, Any]]:
    """The rows of Parquet files, as dicts by each file's own columns. This needs DuckDB's library.

    Values are None, bool, int, float, Decimal, str, bytes, UUID, date, datetime, time, timedelta, list and dict.
    Directories such as day=2026-01-01 below the path are columns of str.

    `columns` chooses some by name, and the others are not read. `types` converts some as SQL's CAST does, to a
    class such as str, int or date, or to a type such as "DECIMAL(9,2)". The other arguments are as for read_text.
    """
    paths = listed_paths(paths)
    reader = _parquet.ParquetRows(
        listed_names("columns", columns), _parquet.checked_types(types), _parquet.roots_of(paths)
    )
    rows = _read_files(paths, reader, {INPUT_FORMAT: "parquet"}, recursive, split_size, params)
    assert isinstance(rows._node, Source)
    rows._node.find_columns = functools.partial(_columns_of_parquet, list(map(absolute, paths)), reader)
    return rows


def _columns_of_parquet(paths: list[str], reader: _parquet.ParquetRows) -> dict[str, str]:
    """None are known if the files do not make one table."""
    from ._sql import sql  # It builds on this module.

    try:
        described = sql(f"DESCRIBE FROM read_parquet([{', '.join(map(sql_text, paths))}])").collect()
    except JobError:
        return {}
    return reader.chosen_among({row["column_name"]: row["column_type"] for row in described})


def read_kv(
    path: Path,
    *,
    start: Any = None,
    stop: Any = None,
    prefix: Any = None,
    columns: Sequence[str] | None = None,
    version: int | None = None,
    split_size: int | str | None = None,
) -> Dataset[dict[str, Any]]:
    """The rows of a keyed table, as dicts in the order of their keys. The arguments are as for KeyedTable.scan.

    The dataset has the version that is the latest now, or that of `version`, whatever is written later. That
    version stays on disk for as long as the dataset is in use. `split_size` is as for read_text.
    """
    source = _kv_datasets.source_of(path, (start, stop, prefix), columns, version)
    source.params.update({} if split_size is None else {SPLIT_SIZE: str(split_size)})
    return Dataset(source)


def read_hdf5(
    paths: Paths,
    dataset: str | Sequence[str] | None = None,
    *,
    fields: str | Sequence[str] | None = None,
    optional: bool | None = None,
    unpack: bool | None = None,
    batch_size: int | str = "1M",
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[Any]:
    """The rows of a dataset in HDF5 or NetCDF-4 files. A row is all that shares the first index. It needs NumPy.

        peak = faro.read_hdf5("run-*.h5", "/energy").map_batches(lambda array: array.max()).reduce(max)

    map_batches gets them as NumPy arrays of the file's type, without a copy, and may change or keep those.
    A batch has up to about `batch_size` bytes, counting at least 8 for a number. Strings are str. A compound gives
    a structured array, and `fields` chooses a list of its members, or one alone. A file with only one dataset
    needs no `dataset`. With `optional`, files that lack it are passed over.

    A list of datasets with the same number of rows gives structured arrays, with a field of each name. A
    variable-length sequence is an array within an array of objects. hdf5_attribute and hdf5_dataset give your
    functions more of the file.

    NetCDF's scales and offsets are applied, unless unpack=False. A missing value is NaN, so a batch of integers
    that has one comes as floats. The other arguments are as for read_text.
    """
    _gathering.require("numpy", "read_hdf5")
    chosen = (fields,) if isinstance(fields, str) else listed_names("fields", fields)
    if chosen and any("," in name for name in chosen):
        raise ValueError("a field with a comma in its name cannot be chosen; read all fields instead")
    names = None if isinstance(dataset, str) else listed_names("dataset", dataset)
    # The last comma keeps the list from being taken for one name that has commas.
    listed = names and "".join(name.replace("\\", "\\\\").replace(",", "\\,") + "," for name in names)
    own = {
        INPUT_FORMAT: "hdf5",
        "hdf5.dataset": listed or dataset,
        "hdf5.fields": chosen and ",".join(chosen),
        "hdf5.optional": optional,
        "hdf5.unpack": unpack,
        "hdf5.slab.size": batch_size,
    }
    decoding = _text.Decoding.checked(encoding, errors)
    reader = _arrays.Slabs(names, fields if isinstance(fields, str) else chosen, decoding)
    return _read_files(paths, reader, own, recursive, split_size, params)


def read_sequence(
    paths: Paths,
    *,
    encoding: str = "utf-8",
    errors: str = "strict",
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[tuple[Any, Any]]:
    """The (key, value) pairs of Hadoop's SequenceFiles or MapFiles.

    Text is str, BytesWritable bytes and NullWritable None. Numbers and booleans are Python's. A MapWritable is
    a dict, and an ArrayWritable a list of str. A class that is not Hadoop's own comes as its serialized bytes.
    The arguments are as for read_text.
    """
    reader = _writables.Pairs(_text.Decoding.checked(encoding, errors))
    return _read_files(paths, reader, {INPUT_FORMAT: "sequence"}, recursive, split_size, params)


def files(
    paths: Paths,
    *,
    recursive: bool | None = None,
    split_size: int | str | None = None,
    params: Mapping[str, object] | None = None,
) -> Dataset[str]:
    """The absolute path of each file, for your function to open with any library.

        sizes = faro.files("photos/*.jpg").map(lambda path: PIL.Image.open(path).size).collect()

    Each file is a task, unless `split_size` lets small ones share one, up to that size together. The other
    arguments are as for read_text.
    """
    own = {INPUT_FORMAT: "paths", "faro.input.combine": split_size is not None}
    return _read_files(paths, _text.FileNames(), own, recursive, split_size, params)


def from_items(items: Iterable[T], *, partitions: int | None = None) -> Dataset[T]:
    """The items of a list, a range, a NumPy array or any other iterable, as they are now.

    They are cut into `partitions` pieces, each for one task. The default is 16, or for more than 256
    items their number's square root, up to 1024. A range is never written out, so it can be huge.
    """
    if isinstance(items, (str, bytes)):
        raise TypeError(f"from_items takes a list of records, not {items!r:.50}; for a file, use read_text")
    are_slices = isinstance(items, range) or is_array(items)
    columns = {}
    if is_of_pandas(items):
        if getattr(items, "ndim") == 2:
            columns = _schemas.columns_of_frame(with_index_as_columns(items))
        items = records_of_pandas(items)
    listed: Any = items if are_slices else list(items)
    size = len(listed)
    wanted = positive("partitions", partitions) or min(max(math.isqrt(size), FEWEST_PIECES), MOST_PIECES)
    count = max(min(wanted, size), 1)
    slices = (listed[size * i // count:size * (i + 1) // count] for i in range(count))
    blob, ends = pack_pieces([piece] if are_slices else piece for piece in slices)
    # A piece is a row to the engine, which chooses the number of reducers by the rows' size.
    piece_size = str(max(ends[-1], 8 * size, count) // count)
    params = {INPUT_FORMAT: "rows", "fixedlengthinputformat.record.length": piece_size, SPLIT_SIZE: piece_size}
    return Dataset(Source([], str(count), params, _readers.Items(blob, [0, *ends], are_slices, size), columns))
