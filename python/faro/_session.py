"""A session: ranks that stay up for one job after another, and a directory that they share with the script."""

from __future__ import annotations

import atexit
import collections
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from typing import Iterable

from . import _engine, _graph
from ._errors import Error
from ._pickling import Blob

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "faro")

_current: Session | None = None


class Session:
    """Ranks that are up. faro.start makes one."""

    def __init__(self, np: int | None, options: dict[str, object]) -> None:
        self.directory = tempfile.mkdtemp(prefix="faro-")
        for name in "blobs", "failures", "jobs":
            os.mkdir(os.path.join(self.directory, name))
        words = {name: [f"--{name.replace('_', '-')}", str(value)] for name, value in options.items()}
        of_ranks = [word for name in ("slots", "memory", "scratch", "store") for word in words.pop(name, [])]
        self.job_options = [word for pair in words.values() for word in pair]
        self.socket = os.path.join(self.directory, "socket")
        self.caches: weakref.WeakKeyDictionary[_graph.Node, _graph.Source] = weakref.WeakKeyDictionary()
        self.cache_lock = threading.RLock()
        self._removals: weakref.WeakKeyDictionary[_graph.Node, weakref.finalize] = weakref.WeakKeyDictionary()
        self._outputs: collections.Counter[str] = collections.Counter()
        command = [PROGRAM, *(["-np", str(np)] if np else []), "serve", "--socket", self.socket, *of_ranks]
        self._server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True)
        assert self._server.stdout
        if not self._server.stdout.readline():
            raise Error("the ranks did not start")

    def send(self, blobs: Iterable[Blob]) -> None:
        """Puts them where executors find them."""
        for blob in blobs:
            path = os.path.join(self.directory, "blobs", blob.name)
            if not os.path.exists(path):
                with open(path, "wb") as file:
                    file.write(blob.read())

    def new_output(self, identity: str) -> str:
        self._outputs[identity] += 1
        return os.path.join(self.directory, "jobs", f"{identity}-{self._outputs[identity]}")

    def keep_cache(self, node: _graph.Node, source: _graph.Source, output: str) -> None:
        self.caches[node] = source
        self._removals[node] = weakref.finalize(node, shutil.rmtree, output, ignore_errors=True)

    def drop_cache(self, node: _graph.Node) -> None:
        if self.caches.pop(node, None):
            self._removals.pop(node)()

    def stop(self) -> None:
        """Ends the ranks."""
        self._server.terminate()
        self._server.communicate()
        shutil.rmtree(self.directory, ignore_errors=True)


def start(np: int | None = None, **options: object) -> Session:
    """Starts ranks, which stay up until faro.stop."""
    global _current
    stop()
    _current = Session(np, options)
    return _current


@atexit.register
def stop() -> None:
    """Ends the session, if there is one."""
    global _current
    session, _current = _current, None
    if session:
        session.stop()


def running_session() -> Session | None:
    return _current


def current_session() -> Session:
    if _engine.is_in_task():
        raise Error("a task cannot run a job of its own")
    return _current or start()


def resumed() -> bool:
    """Whether this run of the script carries on an earlier one."""
    return False
