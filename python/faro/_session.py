"""A session: ranks that stay up for one job after another, and a workspace that they share with the script."""

from __future__ import annotations

import atexit
import hashlib
import os
import sys
import tempfile
import threading
import traceback
from typing import Any, Callable, Mapping

from . import _engine, _replay
from ._errors import Error
from ._options import Options, options_of_call
from ._ranks import Ranks
from ._workspace import Workspace


class Session:
    """Ranks that are up for this process's jobs. faro.start makes one, and so does the first job."""

    # It is that of `faro run`, whose options stand, and which sums up each job that writes.
    is_of_command = False
    is_resumed = has_followed = False
    # Under `faro run`: the script's path, and its lines as they were when it began.
    script: tuple[str, list[bytes]] = "", []

    def __init__(self, options: Options, socket: str | None) -> None:
        """With a socket, it joins the server there."""
        self.options = options
        _replay.ask_for(options.replay)
        self._workspace: Workspace | None = None
        self._lock = threading.Lock()
        # Called while the ranks are still up.
        self.before_end: set[Callable[[], None]] = set()
        self.own_ranks = None if socket else Ranks(options.placement, options.of_ranks)
        self.socket = self.own_ranks.socket if self.own_ranks else os.path.abspath(str(socket))
        try:
            self.bring_up()
        except BaseException:
            self._end()
            raise

    def bring_up(self) -> None:
        """Ranks of its own that have ended are started again."""
        if self.own_ranks:
            self.own_ranks.bring_up()

    def _make_workspace(self) -> Workspace:
        """Only the working directory is likely to be on every host."""
        is_local = self.own_ranks and not self.own_ranks.facts["spans_hosts"]
        scratch = [word.partition("=")[2] for word in self.options.of_ranks if word.startswith("--scratch=")]
        parent = self.options.checkpoint or ([tempfile.gettempdir(), *scratch][-1] if is_local else os.getcwd())
        os.makedirs(parent, exist_ok=True)
        directory = os.path.abspath(tempfile.mkdtemp(prefix=".faro-session-", dir=parent))
        if self.own_ranks:
            self.own_ranks.remove_if_abandoned(directory)
        return Workspace(directory, is_resumable=False)

    @property
    def workspace(self) -> Workspace:
        with self._lock:
            try:
                self._workspace = self._workspace or self._make_workspace()
            except OSError as cause:
                option = "--checkpoint DIR" if self.is_of_command else "faro.start(checkpoint=DIR)"
                raise Error(
                    f"cannot make the directory that the script shares with its ranks: {cause}. "
                    f"With {option}, name one that every host can write to"
                ) from None
            return self._workspace

    def place_in_script(self) -> str:
        """A name for the lines that have led to this call. It outlasts changes to the script's other lines."""
        path, lines = self.script
        stack = traceback.walk_stack(sys._getframe())
        numbers = [number for frame, number in stack if frame.f_code.co_filename == path]
        return hashlib.sha256(b"\n".join(b"".join(lines[n - 1:n]).strip() for n in numbers if n)).hexdigest()[:16]

    def note_ending(self, summary: dict[str, Any]) -> None:
        """Of each job, as --json prints it."""

    def _end(self) -> None:
        for tidy in self.before_end:
            tidy()
        if self.own_ranks:
            self.own_ranks.stop()
        if self._workspace:
            self._workspace.remove()

    def stop(self) -> None:
        """As faro.stop, if this is the session in use."""
        if self is _current:
            stop()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        if not self.own_ranks:
            return f"<faro.Session on the server at {self.socket}>"
        ranks, slots = self.own_ranks.facts["ranks"], self.own_ranks.facts["slots"]
        return f"<faro.Session with {ranks} rank{'s' * (ranks > 1)} and {slots} slot{'s' * (slots > 1)}>"


_current: Session | None = None
_of_parent: Session | None = None
_lock = threading.RLock()


def start(np: int | None = None, *, params: Mapping[str, object] | None = None, **options: object) -> Session:
    """Starts `np` ranks, which stay up until faro.stop or the end of the process. It ends any earlier session.

    A rank is one process of MPI's. Without `np`, there is one, which uses every core; or, if FARO_SOCKET
    names a server and no option is about the ranks, the session joins that. A script need not call this:
    its first job does.

    The options are those of `faro run`, such as memory="2G", slots=4, hosts=["a", "b"], store="DIR",
    max_attempts=1 or quiet=True. A time is in seconds, or has a unit, as in task_timeout="2h".
    `params` has what -D would set. Under `faro run`, the ranks are the
    command's, and its options come before these.
    """
    global _current
    chosen = options_of_call(np, params or {}, options)
    with _lock:
        if _engine.is_in_task():
            raise Error("a task cannot run a job of its own")
        if _current and _current.is_of_command:
            given = {word.partition("=")[0] for word in _current.options.of_jobs}
            _current.options.of_jobs += [word for word in chosen.of_jobs if word.partition("=")[0] not in given]
            _current.options.of_following[:0] = chosen.of_following
            return _current
        stop()
        joins = not chosen.placement and not chosen.of_ranks
        _current = Session(chosen, os.environ.get("FARO_SOCKET") if joins else None)
        return _current


def stop() -> None:
    """Ends the session's ranks, and removes its caches. A later job starts another session."""
    global _current
    with _lock:
        if _current and not _current.is_of_command:
            session, _current = _current, None
            session._end()


def resumed() -> bool:
    """Whether this run of the script carries on one that was stopped, as with `faro run --resume`.

    Such a run starts at the script's first line. Use this to guard what must not happen twice.
    """
    return bool(_current and _current.is_resumed)


def use_session(session: Session | None) -> None:
    global _current
    _current = session


def running_session() -> Session | None:
    return _current


def parents_session() -> Session | None:
    """In a forked child."""
    return _of_parent


def current_session() -> Session:
    with _lock:
        return _current or start()


def _leave_to_parent() -> None:
    global _current, _of_parent, _lock
    if _current and _current.own_ranks:
        _current.own_ranks.disown()
    _current, _of_parent, _lock = None, _current or _of_parent, threading.RLock()


atexit.register(stop)
os.register_at_fork(after_in_child=_leave_to_parent)
