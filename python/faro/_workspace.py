"""The directory that a script shares with its ranks.

    blobs/      pickled programs, items and broadcasts, each named by its hash
    jobs/       the output of jobs whose result is for the script, and caches; a mark for each output replaced.
                It is also the warehouse for SQL's TEMP tables, and has notes on keyed tables
    failures/   exceptions on their way to the script
"""

from __future__ import annotations

import collections
import contextlib
import os
import shutil
import threading
import weakref
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from . import _graph
    from ._pickling import Blob

# A result is kept for --resume if it is small, or has taken a second for each so many bytes.
ALWAYS_KEPT, KEPT_PER_SECOND = 1 << 20, 4 << 20


def write_durably(path: str, content: bytes) -> None:
    """Several tasks may write the same at once."""
    draft = f"{path}.{os.urandom(4).hex()}.new"
    with open(draft, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    directory = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


class Workspace:
    def __init__(self, directory: str, is_resumable: bool) -> None:
        self.directory, self.is_resumable = directory, is_resumable
        for name in "blobs", "failures", "jobs":
            os.makedirs(os.path.join(directory, name), exist_ok=True)
        self.caches: weakref.WeakKeyDictionary[_graph.Node, _graph.Source] = weakref.WeakKeyDictionary()
        # Held while a cache is stored, so that two threads do not both do that.
        self.cache_lock = threading.RLock()
        self._cache_outputs: weakref.WeakKeyDictionary[_graph.Node, str] = weakref.WeakKeyDictionary()
        # The directory of each query's result, and the types that its files have otherwise.
        self.sql_results: weakref.WeakKeyDictionary[_graph.Node, tuple[str, dict[str, str]]]
        self.sql_results = weakref.WeakKeyDictionary()
        self.sql_settings: dict[str, str] = {}
        # For each keyed table, the stopped run's notes on writes that this run has yet to reach, by their paths.
        self.unclaimed_notes: dict[str, dict[str, dict[str, Any]]] = {}
        # It tells of what must not happen twice, such as an INSERT.
        self.is_precious = False
        self._sent: weakref.WeakSet[Blob] = weakref.WeakSet()
        self._holders: collections.Counter[str] = collections.Counter()
        self._outputs: collections.Counter[str] = collections.Counter()
        self._lock = threading.RLock()

    def _when_collected(self, holder: object, tidy: Callable[..., Any], *arguments: Any) -> None:
        """Not in a forked child, and not at the exit, when the whole directory goes or is to stay."""
        owner = os.getpid()
        weakref.finalize(holder, lambda: os.getpid() == owner and tidy(*arguments)).atexit = False

    def send(self, blob: Blob) -> None:
        """Puts it where executors find it, for as long as it lives."""
        with self._lock:
            if blob in self._sent:
                return
            self._holders[blob.name] += 1
            try:
                if self._holders[blob.name] == 1:
                    self._write(blob)
            except BaseException:
                self._release(blob.name)
                raise
            self._sent.add(blob)
            self._when_collected(blob, self._release, blob.name)

    def _write(self, blob: Blob) -> None:
        path = os.path.join(self.directory, "blobs", blob.name)
        with open(f"{path}.new", "wb") as file:
            file.write(blob.read())
        os.replace(f"{path}.new", path)

    def _release(self, name: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._holders[name] -= 1
            if not self._holders[name]:
                del self._holders[name]
                os.unlink(os.path.join(self.directory, "blobs", name))

    def new_output(self, identity: str) -> str:
        """A script that runs again gets the same names for the same jobs."""
        with self._lock:
            self._outputs[identity] += 1
            return os.path.join(self.directory, "jobs", f"{identity}-{self._outputs[identity]}")

    def note_written(self, name: str) -> None:
        if self.is_resumable:
            open(os.path.join(self.directory, "jobs", f"written-{name}"), "w").close()

    def has_written(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.directory, "jobs", f"written-{name}"))

    def discard(self, output: str) -> None:
        """_SUCCESS goes first, so that what a kill leaves of it is not taken for finished."""
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(output, "_SUCCESS"))
        shutil.rmtree(output, ignore_errors=True)

    def release_result(self, output: str, size: int, seconds: float) -> None:
        """Once the script has read it."""
        if not self.is_resumable or size > max(ALWAYS_KEPT, KEPT_PER_SECOND * seconds):
            self.discard(output)

    def keep_cache(self, node: _graph.Node, source: _graph.Source, output: str) -> None:
        """A loop that is resumed needs each round's cache again, to tell that the round is finished."""
        self.caches[node], self._cache_outputs[node] = source, output
        if not self.is_resumable:
            self._when_collected(node, self.discard, output)

    def keep_sql_result(self, node: _graph.Node, output: str, types: dict[str, str]) -> None:
        """A script that is resumed must get the same rows, though their tables have changed since."""
        self.sql_results[node] = output, types
        if not self.is_resumable:
            self._when_collected(node, self.discard, output)

    def drop_cache(self, node: _graph.Node) -> None:
        with self.cache_lock:
            if self.caches.pop(node, None):
                self.discard(self._cache_outputs.pop(node))

    def remove(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
