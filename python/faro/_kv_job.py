"""A job that adds a version to a keyed table.

Each such job works in a directory of its own within the table, which has a random number. A script that can be
resumed notes that number in its workspace, and later that the job has succeeded, since the directory does not last.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import threading
import time
from typing import Any, Callable

from . import _engine, _kv_versions, _replay
from ._client import Ending
from ._console import Console
from ._job import Job, Target
from ._plan import Plan
from ._session import Session
from ._workspace import write_durably


def _load(path: str) -> dict[str, Any]:
    with open(path) as file:
        note: dict[str, Any] = json.load(file)
    return note


def _without_running(counters: dict[str, Any]) -> Ending:
    summary = {"status": "succeeded", "seconds": 0, "counters": counters, "skipped": [], "notes": ["nothing ran"]}
    return Ending(summary, "", 0, "")


class TableJob(Job):
    def __init__(self, session: Session, plan: Plan, target: Target) -> None:
        super().__init__(session, plan, target)
        self._replaces = target.overwrite
        work = int.from_bytes(os.urandom(7), "big") + 1
        self._note: dict[str, Any] = {"identity": self.identity, "place": session.place_in_script(), "work": work}
        self._note_path: str | None = None
        self._carries_on = False

    def _words(self, ways: list[str]) -> list[str]:
        """The session's --overwrite is for directories of parts, and must not empty a table."""
        own = ["--output-format=kv", f"--work-number={self._note['work']}", *["--overwrite"] * bool(self._replaces)]
        return super()._words([*own, *ways])

    def _claim_note(self) -> None:
        """That of the stopped run's same write, or else a new one. Threads may come in another order now."""
        workspace = self.workspace
        stem = os.path.join(workspace.directory, "jobs", f"table-{_kv_versions.short_name(self.output)}-")
        with workspace.cache_lock:
            if stem not in workspace.unclaimed_notes:
                found = sorted(glob.glob(f"{glob.escape(stem)}*.json"))
                workspace.unclaimed_notes[stem] = {path: _load(path) for path in found}
            earlier = workspace.unclaimed_notes[stem]
            here = [path for path, note in earlier.items() if note["place"] == self._note["place"]]
            same = [path for path in here if earlier[path]["identity"] == self.identity]
            if fitting := same or (here if threading.current_thread() is threading.main_thread() else []):
                self._note_path, self._note, self._carries_on = fitting[0], earlier.pop(fitting[0]), True
            else:
                self._note_path = f"{stem}{time.time_ns():020}-{self._note['work']}.json"
                self._save_note()
        workspace.is_precious = True

    def _save_note(self, **more: Any) -> None:
        self._note.update(more)
        if self._note_path:
            write_durably(self._note_path, json.dumps(self._note).encode())

    def _skip_finished(self) -> Ending:
        if self._note["identity"] != self.identity and self.session.options.resume != "--resume=force":
            raise self._error(
                f"cannot resume: the script has written this version of {self.output} already, but its code or a "
                "value that it uses has changed since. With --resume=force, that version stands",
                "",
            )
        return _without_running(self._note["counters"])

    def _after_failure(self) -> None:
        """A job that was told to stop may have succeeded just then."""
        work = _engine.kv_work_directory(os.fsencode(self.output), self._note["work"])
        with contextlib.suppress(OSError):
            if not self._note_path:
                _engine.file_remove(work, True)
            elif _engine.file_status(f"{work}/_SUCCESS"):
                self._save_note(counters={})

    def _submit_in_the_right_way(self, console: Console, on_progress: Callable[[], None]) -> Ending:
        # The run that failed has made the versions of the jobs before the one that is replayed.
        if _replay.request:
            return _without_running({})
        if self.workspace.is_resumable:
            self._claim_note()
        if "counters" in self._note:
            return self._skip_finished()
        ending = None
        try:
            ending = self._submit(console, [self.session.options.resume or "--resume"] * self._carries_on, on_progress)
            return ending
        finally:
            _kv_versions.forget_latest(self.output)
            if ending and ending.summary["status"] == "succeeded":
                self._save_note(identity=self.identity, counters=ending.summary["counters"])
            else:
                self._after_failure()

    def _report(self, console: Console, ending: Ending) -> None:
        """As any other write, it says nothing of its success outside a summary."""
        notes = ending.summary["notes"]
        ending.summary = {**ending.summary, "notes": [note for note in notes if not note.startswith("this is version")]}
        super()._report(console, ending)
