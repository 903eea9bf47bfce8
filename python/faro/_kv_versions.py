"""Which version of a keyed table a reader gets, and how long that stays open and on disk.

The script shares the latest version among its look-ups, holds nothing, and closes the files once they are idle.
A job's tasks agree on a version through the engine. Where the script may run that job again, or several for one
result, the version is also noted in the workspace. A note holds its version for as long as it is there.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import operator
import os
import threading
import weakref
from typing import Any, Iterator, Sequence

from . import _engine, _session, _shared, _store
from ._kv_types import RowForm, Schema
from ._paths import Path, absolute, has_scheme
from ._workspace import write_durably

IDLE_SECONDS = 2.0


def table_path(path: Path) -> str:
    """One spelling, as far as that goes without a look at the disk."""
    whole = absolute(path)
    return (whole if has_scheme(whole) or ".." in whole.split("/") else os.path.normpath(whole)).rstrip("/") or "/"


def checked_version(version: int | None) -> int:
    """0 stands for the latest."""
    if version is not None and not 0 < operator.index(version) < 2**63:
        raise ValueError(f"versions are numbered from 1, so there is no version {version}")
    return operator.index(version or 0)


def short_name(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def reach(path: str) -> None:
    if has_scheme(path):
        _store.connect()
        if session := _session.running_session():
            session.before_end.add(_close_those_in_store)


class Snapshot:
    """One version, which is open until it is closed or collected."""

    def __init__(self, path: str, version: int, holds: bool) -> None:
        reach(path)
        self.path, self.is_in_store = path, has_scheme(path)
        self.handle, described = _engine.kv_open(os.fsencode(path), version, holds)
        self.schema = Schema(*described)
        self.is_open = self.was_used = True
        self._forms: dict[tuple[str, ...] | None, RowForm] = {}
        _open[id(self)] = self

    def close(self) -> None:
        self.is_open = False
        _engine.kv_close(self.handle)

    def form(self, columns: tuple[str, ...] | None) -> RowForm:
        if columns not in self._forms:
            self._forms[columns] = self.schema.row_form(columns)
        return self._forms[columns]

    def get(self, key: Any, columns: tuple[str, ...] | None) -> dict[str, Any] | None:
        if self.schema.is_blank:
            return None
        return _engine.kv_get(self.handle, self.schema.key.text_of(key), self.form(columns))

    def bounds(self, given: Sequence[Any]) -> list[str | None]:
        return [None] * 3 if self.schema.is_blank else self.schema.key.bounds(*given)

    def scan(self, bounds: Sequence[Any], columns: tuple[str, ...] | None) -> Iterator[dict[str, Any]]:
        """It uses the snapshot up."""
        _engine.kv_begin_scan(self.handle, *self.bounds(bounds))
        return self._rows(self.form(columns))

    def _rows(self, form: RowForm) -> Iterator[dict[str, Any]]:
        try:
            while (row := _engine.kv_next_row(self.handle, form)) is not None:
                yield row
        finally:
            self.close()


_open: weakref.WeakValueDictionary[int, Snapshot] = weakref.WeakValueDictionary()


def _all_open() -> list[Snapshot]:
    return [snapshot for reference in _open.valuerefs() if (snapshot := reference())]


def _close_those_in_store() -> None:
    for snapshot in _all_open():
        if snapshot.is_in_store:
            snapshot.close()


def _close_all() -> None:
    for snapshot in _all_open():
        snapshot.close()


# ---- The latest, in the script ----

_latest: dict[str, Snapshot] = {}
_sweeper: threading.Timer | None = None
_lock = threading.Lock()


def _sweep_soon() -> None:
    global _sweeper
    # No thread starts while the interpreter exits.
    with _lock, contextlib.suppress(RuntimeError):
        if not _sweeper:
            _sweeper = threading.Timer(IDLE_SECONDS, _sweep)
            _sweeper.daemon = True
            _sweeper.start()


def _sweep() -> None:
    """An open file takes room on the disk even after it has been removed."""
    global _sweeper
    for path, snapshot in _latest.copy().items():
        if not snapshot.was_used:
            _latest.pop(path, None)
        snapshot.was_used = False
    _sweeper = None
    if _latest:
        _sweep_soon()


def latest(path: str) -> Snapshot:
    """Its files may vanish, if a writer gives it up."""
    snapshot = _latest.get(path)
    if not snapshot or not _engine.kv_is_latest(snapshot.handle):
        forget_latest(path)
        snapshot = _latest[path] = Snapshot(path, 0, holds=False)
        _sweep_soon()
    snapshot.was_used = True
    return snapshot


def forget_latest(path: str) -> None:
    _latest.pop(path, None)


def _leave_to_parent() -> None:
    global _sweeper, _lock
    _sweeper, _lock = None, threading.Lock()
    _close_all()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_leave_to_parent)


# ---- Notes ----


def _noted_version(note: str) -> int:
    with contextlib.suppress(FileNotFoundError), open(note) as file:
        return int(file.read())
    return 0


def _make_note(note: str, snapshot: Snapshot) -> None:
    write_durably(note, b"%d" % snapshot.schema.version)
    _engine.kv_hold_while(snapshot.handle, os.fsencode(note))


def for_dataset(path: str, version: int) -> Snapshot:
    """A script that is resumed gets the one that it had, though it may have changed the table since."""
    session = _session.running_session()
    if not session or not session.is_of_command:
        return Snapshot(path, version, holds=True)
    note = session.workspace.new_output(f"version-{short_name(path)}-{version}-{session.place_in_script()}")
    if noted := _noted_version(note):
        return Snapshot(path, noted, holds=False)
    snapshot = Snapshot(path, version, holds=True)
    _make_note(note, snapshot)
    return snapshot


def _of_job(path: str) -> Snapshot:
    directory = _engine.kv_lookups_directory()
    note = os.path.join(directory, short_name(path))
    noted = _noted_version(note) if directory else 0
    snapshot = Snapshot(path, noted or _engine.kv_version_of_job(os.fsencode(path)), holds=False)
    if directory and not noted:
        os.makedirs(directory, exist_ok=True)
        _make_note(note, snapshot)
    return snapshot


def for_task(path: str, version: int) -> Snapshot:
    """The job holds the latest, and the script any other."""
    snapshot: Snapshot | None = _shared.open_in_task.get((path, version))
    if not snapshot or not snapshot.is_open:
        snapshot = Snapshot(path, version, holds=False) if version else _of_job(path)
        _shared.open_in_task[path, version] = snapshot
    return snapshot
