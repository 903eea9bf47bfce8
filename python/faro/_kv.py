"""KeyedTable: looking rows up and changing them, without a job."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from datetime import datetime
from typing import Any, Iterable, Iterator, Mapping, NoReturn, Sequence, TypeVar, overload

from . import _engine, _kv_versions
from ._errors import Error
from ._kv_rows import RowWriter, check_key_names
from ._kv_types import key_names, native, shown
from ._kv_versions import Snapshot
from ._paths import Path
from ._rows import is_of_pandas, listed_names, named_cells, records_of_pandas

T = TypeVar("T")
Row = dict[str, Any]

_said: set[bytes] = set()


class Batch:
    """Puts and deletes that become one version when the `with` block ends. KeyedTable.batch makes one.

    They count in the order in which they were made. No reader sees them before the end, not even the table
    that made the batch. If the block raises an exception, the table stays as it was.
    """

    def __init__(self, path: str, key: Sequence[str] | None, what: str) -> None:
        self._path, self._key, self._what = path, key, what
        self._writer: RowWriter | None = None
        self._process = 0
        self._lock = threading.RLock()
        # Afterwards: the one that it has made; or if it was empty, the one that it found.
        self.version: int | None = None

    def __enter__(self) -> Batch:
        if self._process:
            raise Error("a batch can be used only once; table.batch() makes another")
        _kv_versions.reach(self._path)
        self._writer, self._process = RowWriter(self._path, self._key), os.getpid()
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if self._process != os.getpid():
            return
        with self._lock:
            writer, self._writer = self._open_writer(), None
        try:
            if kind is None:
                self._publish(writer)
        finally:
            _engine.kv_end(writer.handle)
            _kv_versions.forget_latest(self._path)

    def _publish(self, writer: RowWriter) -> None:
        if writer.is_empty and writer.schema.version:
            self.version = writer.schema.version
            return
        names = self._key or ["key"]
        key_of_new_table = ("text", len(names), [(name, "") for name in names]) if writer.is_empty else None
        self.version, notes = _engine.kv_publish(writer.handle, self._what, key_of_new_table)
        for note in set(notes.split(b"\0")[:-1]) - _said:
            _said.add(note)
            print(f"faro: {note.decode(errors='replace')}", file=sys.stderr)

    def _open_writer(self) -> RowWriter:
        if not self._writer or self._process != os.getpid():
            raise Error("a batch takes changes only within `with table.batch() as batch:`, and in that process")
        return self._writer

    def put(self, key: Any, row: Any = None, /, **columns: Any) -> None:
        """As KeyedTable.put."""
        if row is not None:
            if (named := named_cells(native(row))) is None:
                raise TypeError(f"a row is a dict, and not {shown(row)}; name the column, as in put(key, value=1)")
            columns = {**named, **columns}
        with self._lock:
            self._open_writer().add(key, columns)

    def put_many(self, rows: Any) -> None:
        """As KeyedTable.put_many."""
        if is_of_pandas(rows):
            rows = records_of_pandas(rows) if rows.ndim == 2 else rows.items()
        elif type(rows).__name__ == "Dataset":
            raise TypeError("a Dataset's records are on the ranks; its write_kv adds them to a table")
        for record in rows.items() if isinstance(rows, Mapping) else rows:
            with self._lock:
                self._open_writer().add_record(record)

    def delete(self, key: Any) -> None:
        """As KeyedTable.delete."""
        with self._lock:
            self._open_writer().add(key, None)

    def __reduce__(self) -> NoReturn:
        raise Error("a batch cannot be used inside a task, which may run twice; return the rows, and use write_kv")


class KeyedTable:
    """A directory of rows that are sorted by a key, as `faro kv` keeps it. Only one in the store needs ranks.

        stations = faro.KeyedTable("stations", key="id")
        stations.put("osl", town="Oslo", rain=763)
        print(stations["osl"]["rain"])

    Each call sees the latest version. With `version`, all see that one, which stays on disk until the object is
    closed or collected. `key` names the key's column or columns, and makes an empty table if there is none.
    Without it, the first change makes the table.

    A row is a dict of the key's columns and of those in which it has a value. If you ask for `columns`, it has
    the key's and those, with None for a missing value. A key of several columns is a tuple.

    Your functions can read a table inside a job. All of its tasks then see one version, and none can change it.
    """

    _held: Snapshot | None = None

    def __init__(self, path: Path, version: int | None = None, *, key: str | Sequence[str] | None = None) -> None:
        self.path, self._version = _kv_versions.table_path(path), _kv_versions.checked_version(version)
        self._key = key_names(key)
        if self._version and not _engine.is_in_task():
            self._held = Snapshot(self.path, self._version, holds=True)
        elif self._key and not _engine.is_in_task():
            with self._batch("create"):
                pass
        if self._key:
            check_key_names(self._key, self._snapshot().schema)

    def __getstate__(self) -> tuple[str, int, tuple[str, ...] | None]:
        return self.path, self._version, self._key

    def __setstate__(self, state: tuple[str, int, tuple[str, ...] | None]) -> None:
        self.path, self._version, self._key = state

    def __repr__(self) -> str:
        return f"faro.KeyedTable({self.path!r}{f', version={self._version}' if self._version else ''})"

    def close(self) -> None:
        """Lets go of its files now, as leaving a `with` block does. A later call opens them again."""
        self._held = None
        _kv_versions.forget_latest(self.path)

    def __enter__(self) -> KeyedTable:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # ---- Reading ----

    def _own_snapshot(self) -> Snapshot:
        """For one reader alone. A version that the table no longer keeps may be held here, or by the parent."""
        if _engine.is_in_task():
            return Snapshot(self.path, self._snapshot().schema.version, holds=False)
        if not self._version:
            return Snapshot(self.path, 0, holds=True)
        try:
            return Snapshot(self.path, self._version, holds=True)
        except Error as refusal:
            with contextlib.suppress(Error):
                return Snapshot(self.path, self._version, holds=False)
            raise refusal

    def _snapshot(self) -> Snapshot:
        if _engine.is_in_task():
            return _kv_versions.for_task(self.path, self._version)
        if not self._version:
            return _kv_versions.latest(self.path)
        held = self._held
        if not held or not held.is_open:
            held = self._held = self._own_snapshot()
        return held

    def _look_up(self, keys: Sequence[Any], columns: Sequence[str] | None) -> list[Row | None]:
        names, snapshot = listed_names("columns", columns), self._snapshot()
        try:
            return [snapshot.get(key, names) for key in keys]
        except (Error, OSError):
            if self._version or _engine.is_in_task():
                raise
        # A writer may have given that version up meanwhile.
        snapshot = self._own_snapshot()
        try:
            return [snapshot.get(key, names) for key in keys]
        finally:
            snapshot.close()

    @overload
    def get(self, key: Any, *, columns: Sequence[str] | None = ...) -> Row | None:
        ...

    @overload
    def get(self, key: Any, default: T, *, columns: Sequence[str] | None = ...) -> Row | T:
        ...

    def get(self, key: Any, default: Any = None, *, columns: Sequence[str] | None = None) -> Any:
        """The row of a key, or `default` if there is none. A key that is not of the table's type is a TypeError."""
        (row,) = self._look_up((key,), columns)
        return default if row is None else row

    def __getitem__(self, key: Any) -> Row:
        if (row := self.get(key)) is None:
            raise KeyError(key)
        return row

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> NoReturn:
        raise TypeError("a KeyedTable gives its rows with scan(), or as a Dataset with faro.read_kv(table.path)")

    def get_many(self, keys: Iterable[Any], *, columns: Sequence[str] | None = None) -> list[Row | None]:
        """For each key its row or None, all from one version."""
        if isinstance(keys, (str, bytes)):
            raise TypeError(f"get_many takes a list of keys, not {keys!r:.100}")
        return self._look_up(list(keys), columns)

    def scan(
        self, start: Any = None, stop: Any = None, prefix: Any = None, *, columns: Sequence[str] | None = None
    ) -> Iterator[Row]:
        """The rows in the order of their keys: from `start` on, up to and without `stop`, and with that `prefix`.

        It sees the version of this moment, whatever is written meanwhile. For a key of several columns, each
        of the three can be a tuple of the first ones.
        """
        return self._own_snapshot().scan((start, stop, prefix), listed_names("columns", columns))

    @property
    def version(self) -> int:
        """The number of the version that a look-up would see now."""
        return self._snapshot().schema.version

    @property
    def columns(self) -> dict[str, str]:
        """Each column's type in SQL, the key's first. It is "" for text that came without a type."""
        return dict(self._snapshot().schema.types)

    @property
    def key_columns(self) -> list[str]:
        """The names of the key's columns."""
        return list(self._snapshot().schema.key.names)

    def history(self) -> list[dict[str, Any]]:
        """The versions that are kept, the latest last, with the fields of `faro kv history --json`."""
        _kv_versions.reach(self.path)
        versions: list[dict[str, Any]] = json.loads(_engine.kv_history(os.fsencode(self.path)))
        for one in versions:
            if "time" in one:
                one["time"] = datetime.strptime(one["time"], "%Y-%m-%dT%H:%M:%S%z")
        return versions

    # ---- Changing ----

    def _batch(self, what: str) -> Batch:
        if _engine.is_in_task():
            raise Error(
                "a task cannot change a keyed table, since it may run twice or be given up; "
                "return the rows, and use write_kv"
            )
        if self._version:
            raise Error(f"{self!r} only reads that version; open the table without one to change it")
        return Batch(self.path, self._key, what)

    def batch(self) -> Batch:
        """For any number of puts and deletes that become one version. They need not fit in memory.

            with table.batch() as batch:
                batch.put("osl", rain=770)
                batch.delete("trd")
        """
        return self._batch("batch")

    def put(self, key: Any, row: Any = None, /, **columns: Any) -> int:
        """Sets the columns that a dict or the keywords name, and leaves the row's others. None removes a value.

        It returns the new version, once that is on the disk. For many rows, put_many or a batch is far quicker.
        A new column gets the type of its first value, and a value that its column cannot hold is a TypeError.
        """
        with self._batch("put") as batch:
            batch.put(key, row, **columns)
        return batch.version or 0

    def put_many(self, rows: Any) -> int:
        """Puts many rows as one version, which it returns.

        `rows` is a dict of rows by their keys, a DataFrame, or any iterable of the records that Dataset.write_kv takes.
        """
        with self._batch("put") as batch:
            batch.put_many(rows)
        return batch.version or 0

    def delete(self, key: Any) -> int:
        """Deletes the row of a key, if it has one, and returns the new version."""
        batch = self._batch("delete")
        # A table that is missing is an error.
        self._snapshot()
        with batch:
            batch.delete(key)
        return batch.version or 0
