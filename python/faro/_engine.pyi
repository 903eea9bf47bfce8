"""The extension that python/engine builds. Most of it works only inside a task."""

from typing import Any, Callable, Iterable, Iterator

class AttemptFailed(BaseException):
    """The engine has failed the attempt, and knows why."""

# The executor.
def serve(fds: list[int], make_attempt: Callable[[str, bytes, int, int, int], Callable[[], None]], /) -> int:
    """Runs tasks until the rank has gone, and returns the exit status.

    For each split or reducer, make_attempt gets the program's name, the job's output, the step, the
    input or -1, and the number of the split or reducer. What it makes is called for each file.
    """

def fail(cause: bytes, is_permanent: bool, /) -> None: ...
def count(group: str, name: str, amount: int, /) -> None: ...
def note_progress() -> None: ...
def is_in_task() -> bool: ...
def scratch() -> str: ...
def output() -> str: ...
def param(name: str, /) -> str:
    """Of the job, or "" if it is not set."""

def largest_record() -> int: ...

# Encodings, which work anywhere.
def use_pickler(pickle: Callable[[Any], bytes], unpickle: Callable[[bytes], Any], /) -> None: ...
def pack(values: Iterator[Any], enough: int, /) -> tuple[bytes, int]:
    """Encodes values until there are enough bytes. The number is about what they take as objects."""

def unpack(packed: bytes, start: int = 0, /) -> list[Any]: ...
def use_key_encoder(encode_other: Callable[[Any, bool, int], tuple[bytes, bool]], /) -> None: ...
def encode_key(key: Any, sorts: bool, level: int, /) -> tuple[bytes, bool]:
    """The canonical bytes, and whether decoding them gives the key as it was spelled."""

# Files of any file system. Errors are OSErrors.
def store_connect(socket: bytes, /) -> bool: ...
def file_status(path: str, /) -> tuple[bool, int]:
    """Whether it is a directory, and its size."""

def file_list(path: str, /) -> list[str]: ...
def file_make_directories(path: str, /) -> None: ...
def file_remove(path: str, is_recursive: bool, /) -> None: ...
def file_open(path: str, mode: str, /) -> tuple[object, int]:
    """The mode is r, w or x. With the file, its size. What is written appears only at file_close."""

def file_read(file: object, offset: int, size: int, /) -> bytes: ...
def file_write(file: object, data: bytes, /) -> None: ...
def file_close(file: object, /) -> None: ...

# Keyed tables. Keys and values are text. A table is described by the fields of _kv_types.Schema, and rows are made
# as a _kv_types.RowForm says.
_Schema = tuple[int, str, int, list[tuple[str, str]], bool]
_Form = tuple[tuple[str | None, ...], dict[str, Callable[[str], Any]], dict[str, Any]]
# The key's type, the number of its columns, and the names and types of those and of other columns.
_Columns = tuple[str, int, list[tuple[str, str]]]

def kv_open(path: bytes, version: int, holds: bool, /) -> tuple[object, _Schema]:
    """Version 0 is the latest. Another that it does not hold must be held by something else."""

def kv_close(snapshot: object, /) -> None: ...
def kv_is_latest(snapshot: object, /) -> bool:
    """For one that was opened as the latest, without a hold."""

def kv_hold_while(snapshot: object, mark: bytes, /) -> None: ...
def kv_history(path: bytes, /) -> str: ...
def kv_version_of_job(path: bytes, /) -> int: ...
def kv_lookups_directory() -> str: ...
def kv_get(snapshot: object, key: str, form: _Form, /) -> dict[str, Any] | None: ...
def kv_begin_scan(snapshot: object, start: str | None, stop: str | None, prefix: str | None, /) -> None:
    """Once for each snapshot. The bounds are as `faro kv scan` takes them."""

def kv_next_row(snapshot: object, form: _Form, /) -> dict[str, Any] | None: ...
def kv_read_input(form: _Form, /) -> Iterator[dict[str, Any]]: ...
def kv_begin(path: bytes, /) -> tuple[object, _Schema]: ...
def kv_add(writer: object, news: _Columns | None, key: str, cells: dict[int, str | None] | None, /) -> None:
    """Without cells, it deletes the row. Columns are numbered as they come in the news. In a task, it emits the row."""

def kv_publish(writer: object, what: str, key_of_new_table: _Columns | None, /) -> tuple[int, bytes]:
    """The version, and notes that each end in a NUL. With that key and no rows, it only makes a missing table."""

def kv_end(writer: object, /) -> None: ...
def kv_wider_type(held: str, given: str, /) -> str: ...
def kv_work_directory(table: bytes, number: int, /) -> str: ...

# Cursors: a task's input.
def follow(records: Iterable[Any], /) -> Iterator[Any]: ...
def map(function: Callable[[Any], Any], records: Iterable[Any], /) -> Iterator[Any]: ...
def filter(predicate: Callable[[Any], Any], records: Iterable[Any], /) -> Iterator[Any]: ...
def flat_map(function: Callable[[Any], Iterable[Any]], records: Iterable[Any], /) -> Iterator[Any]: ...
def note_reading_ahead() -> None: ...
def take_latest() -> tuple[tuple[Any, ...], tuple[Any, ...], bool]:
    """What a failure is about, which is then forgotten.

    That is the record that a cursor gave last, if the task had not yet asked for more; the arguments
    of the function or step that failed; and whether the task reads ahead.
    """

def position() -> int:
    """Of the input's latest record."""

def read_lines(decode: Callable[[bytes], str], /) -> Iterator[str]:
    """The function gets the lines that are not UTF-8."""

def read_pairs(convert: Callable[[str, bytes], Any], /) -> Iterator[tuple[Any, Any]]:
    """The function gets the class and the bytes of each Text, and of each Writable that holds others."""

def table_header() -> tuple[bytes, bool]:
    """The file's names, each ending in a NUL, and whether the last is only there for a stray separator."""

def read_rows(
    keys: tuple[str, ...], columns: bytes, decode: Callable[[bytes], str], is_utf8: bool, /
) -> Iterator[dict[str, Any]]:
    """For each key, `columns` has a struct column of python/engine/tables.c."""

def parquet_header() -> tuple[bytes, dict[str, str]]:
    """The file's path, and its columns' types in SQL."""

def read_parquet_batch(selection: str, /) -> tuple[bytes, int] | None:
    """The next rows of SELECT selection, as in src/duckdb/batch.h, and how many of them are input."""

def read_slab() -> tuple[list[bytearray], int, list[bytes]] | None:
    """Each dataset's next rows; their number; and for each, a flag for each element if any is a missing integer."""

def row_layouts() -> list[str]:
    """For each dataset: JSON, as src/hdf5/layout.h describes it."""

def is_reading_arrays() -> bool: ...
def read_whole(name: str, attribute: str | None, /) -> tuple[bytes, int, bytes, str, bool]:
    """A dataset of the current file, or an attribute: as above, and whether it is a scalar."""

def file_has(name: str, attribute: str | None, /) -> bool: ...
def strings_at(pointers: bytes, /) -> list[bytes]:
    """The pointers must be from the latest slab, or from a whole one of its file."""

def sequences_at(places: bytes, item_size: int, /) -> list[bytearray]:
    """Likewise."""

def read_values() -> Iterator[bytes]: ...
def read_positions() -> Iterator[int]: ...
def read_keys() -> Iterator[Any]: ...
def take_values(is_right: bool, enough: int, /) -> tuple[bytes, int, bool]:
    """Of the latest key: some values, packed; their number; and whether there are more."""

def read_reduced(function: Callable[[Any, Any], Any], /) -> Iterator[tuple[Any, Any]]: ...
def read_counted(with_counts: bool, /) -> Iterator[Any]: ...
def read_sorted() -> Iterator[Any]: ...

# A task's output.
def emit_values(values: Iterable[str | bytes], /) -> None: ...
def emit_header(names: bytes, /) -> None: ...
def emit_typed(pairs: Iterable[tuple[Any, Any]], key_type: str, value_type: str, /) -> None:
    """The first call gives the part its types: none, long, double, or text, which comes as bytes."""

def digest_row(text: str, /) -> None:
    """Of each row of a follower's totals, for the trial of src/api/output/continuing.h."""

def declare_form(form: str, /) -> None:
    """The job fails unless all of its parts declare the same."""

def shuffle_pairs(pairs: Iterable[Any], is_right: bool, /) -> None: ...
def shuffle_combined(pairs: Iterable[Any], is_right: bool, function: Callable[[Any, Any], Any], /) -> None: ...
def shuffle_counted(keys: Iterable[Any], /) -> None: ...
def shuffle_sorted(records: Iterable[Any], reverse: bool, key: Callable[[Any], Any] | None, /) -> None: ...
