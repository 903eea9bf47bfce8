"""The script of `faro run`, whose jobs can be resumed. src/cli/script.c starts it."""

from __future__ import annotations

import atexit
import collections
import contextlib
import glob
import hashlib
import json
import os
import shutil
import signal
import sys
import time
import traceback
import types
from typing import Any

from . import _late_options
from ._errors import Error, JobStopped
from ._options import KNOWN, Options
from ._session import Session, use_session
from ._workspace import Workspace

STATUS_FAILED, STATUS_USAGE, STATUS_STOPPED = 1, 2, 75
STOP_SIGNALS = signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP
# After a failure, the workspace stays if its jobs have taken this many seconds.
WORTH_KEEPING = 30
# Marks the workspace of a run that has ended. It goes once the same command succeeds.
NOT_IN_USE = "ended"


class _Stop(BaseException):
    """Like KeyboardInterrupt, it passes `except Exception`."""


def _has_jobs(workspace: str) -> bool:
    return bool(glob.glob(f"{glob.escape(workspace)}/jobs/*"))


class _CommandSession(Session):
    is_of_command = True

    def __init__(self, options: Options, command: list[str]) -> None:
        super().__init__(options, os.environ["FARO_SOCKET"] or None)
        self.summaries: list[dict[str, Any]] = []
        # The jobs of a Slurm array may differ in nothing else.
        identity = ascii([os.path.realpath(command[0]), *command[1:], os.environ.get("SLURM_ARRAY_TASK_ID")])
        name = f".faro-{os.path.basename(command[0])[:100]}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}-"
        self._stem = os.path.join(options.checkpoint or os.getcwd(), name)
        self._own_stem = f"{self._stem}{os.environ.get('SLURM_JOB_ID', 'run')}-"
        self._earlier = self._find_earlier() if options.resume else None
        self.is_resumed = bool(self._earlier)

    def _workspaces_of_command(self) -> list[str]:
        return [path for path in glob.glob(f"{glob.escape(self._stem)}*") if os.lstat(path).st_uid == os.geteuid()]

    def _find_earlier(self) -> str | None:
        """A Slurm job that is requeued takes only its own."""
        found = self._workspaces_of_command()
        own = [path for path in found if path.startswith(self._own_stem)]
        if "SLURM_JOB_ID" in os.environ and (own or os.environ.get("SLURM_RESTART_COUNT")):
            found = own
        # A slip of the hand since then must not hide the run that has got far.
        return max(found, key=lambda path: (_has_jobs(path), os.path.getmtime(path))) if found else None

    def _make_workspace(self) -> Workspace:
        directory = self._earlier or f"{self._own_stem}{os.urandom(3).hex()}"
        os.makedirs(directory, mode=0o700, exist_ok=bool(self._earlier))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(directory, NOT_IN_USE))
        return Workspace(directory, is_resumable=True)

    def note_ending(self, summary: dict[str, Any]) -> None:
        kept = summary.keys() if self.options.json else summary.keys() & {"status", "seconds", "following"}
        self.summaries.append({key: summary[key] for key in kept})

    def finish(self, status: int) -> None:
        """After a quick failure, only the empty workspace stays, for faro.resumed()."""
        if self.options.replay:
            # What the failed run has kept is left as it is.
            self._end()
            return
        directory = self.workspace.directory
        batch_jobs = [summary for summary in self.summaries if "following" not in summary]
        finished = [summary["seconds"] for summary in batch_jobs if summary["status"] == "succeeded"]
        for earlier in self._workspaces_of_command():
            if os.path.exists(os.path.join(earlier, NOT_IN_USE)) and not (status and _has_jobs(earlier)):
                shutil.rmtree(earlier, ignore_errors=True)
        is_worth_keeping = self.is_resumed or self.workspace.is_precious or sum(finished) >= WORTH_KEEPING
        keeps_all = status == STATUS_STOPPED or status and is_worth_keeping
        # A follower's output has all that it needs to carry on.
        if self.has_followed and not finished and not self.workspace.is_precious and not _has_jobs(directory):
            keeps_all = False
        if keeps_all:
            print(f"faro: {os.path.relpath(directory)} keeps what --resume needs", file=sys.stderr)
        else:
            self.workspace.remove()
        if keeps_all or status and finished:
            with contextlib.suppress(OSError):
                os.makedirs(directory, mode=0o700, exist_ok=True)
                open(os.path.join(directory, NOT_IN_USE), "w").close()


def _stop(number: int, frame: object) -> None:
    _ignore_signals()
    raise _Stop


def _ignore_signals() -> None:
    """By a handler, since a child would inherit SIG_IGN."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: None)


def _show_exception(error: BaseException, script: str) -> None:
    """As Python would for the script alone."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename != script:
        trace = trace.tb_next
    if sys.excepthook is sys.__excepthook__:
        traceback.print_exception(type(error), error, trace)
    else:
        sys.excepthook(type(error), error, trace)


def _warn_of_mistakes(source: bytes) -> None:
    """Both come of how other kinds of job are run."""
    if b"stdin" in source and b"faro" not in source:
        print(f"faro: {sys.argv[0]} does not import faro; a mapper runs with 'faro streaming'", file=sys.stderr)
    for name in (word.partition("=")[0] for word in sys.argv[1:]):
        if name in {*KNOWN, "--resume"} and name[2:].encode() not in source:
            print(f"faro: {name} goes to the script; Faro's options come before the script's name", file=sys.stderr)


def _run_as_main(session: Session, script: str) -> None:
    """Unlike runpy, it leaves the module in place, for the script's threads and exit handlers."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = script
    with open(script, "rb") as file:
        source = file.read()
    _warn_of_mistakes(source)
    session.script = script, source.splitlines()
    exec(compile(source, script, "exec", dont_inherit=True), vars(module))


def _execute(session: Session, command: list[str]) -> tuple[int, str | None]:
    """The exit status, and the cause of a failure."""
    script = os.path.abspath(command[0])
    sys.argv[:] = command
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        try:
            for number in STOP_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, _stop)
            _run_as_main(session, script)
        finally:
            _ignore_signals()
    except (_Stop, JobStopped, KeyboardInterrupt):
        return STATUS_STOPPED, "the script was stopped"
    except SystemExit as leaving:
        if isinstance(leaving.code, int) or leaving.code is None:
            return (leaving.code or 0) % 256, f"the script exited with status {leaving.code}"
        print(leaving.code, file=sys.stderr)
        return STATUS_FAILED, str(leaving.code)
    except BaseException as error:
        _show_exception(error, script)
        return STATUS_FAILED, "".join(traceback.format_exception_only(type(error), error)).strip()
    return 0, None


def _print_json(status: int, cause: str | None, seconds: float, jobs: list[dict[str, Any]]) -> None:
    counters: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for group, values in (item for job in jobs for item in job["counters"].items()):
        counters[group].update(values)
    word = {0: "succeeded", STATUS_STOPPED: "stopped"}.get(status, "failed")
    error = {"error": cause} if status else {}
    lag = {"following": job["following"] for job in jobs if "following" in job}
    result = {"version": 1, "status": word, "seconds": seconds, **error, **lag, "counters": counters, "jobs": jobs}
    print(json.dumps(result))


def _check_following(session: Session, asked: list[str]) -> tuple[int, str | None]:
    """Of a script that has succeeded. Otherwise a plain batch would pass for a follower."""
    if session.has_followed or not asked:
        return 0, None
    cause = f"{sys.argv[0]} ran once and followed nothing, since " + (
        "only a write can follow, such as write_kv or write_text, and not collect, count or the like"
        if session.options.follow
        else f"{asked[0].partition('=')[0]} needs --follow"
    )
    print(f"faro: {cause}", file=sys.stderr)
    return STATUS_FAILED, cause


def main(arguments: list[str]) -> int:
    """Takes a word for each option, "--", and the script with its arguments."""
    options, began = Options(), time.monotonic()
    for word in arguments[:arguments.index("--")]:
        options.take(word)
    command = arguments[arguments.index("--") + 1:]
    try:
        command = _late_options.take_from(command, options)
    except ValueError as refusal:
        print(f"faro: {refusal}", file=sys.stderr)
        return STATUS_USAGE
    if os.environ.pop("FARO_RESTARTED", None):
        options.resume, options.faults = options.resume or "--resume", []
    if options.replay:
        options.resume, options.faults, options.json = None, [], False
    try:
        session = _CommandSession(options, command)
        # Before the script does anything, so that a later run knows that it may have.
        session.workspace
    except Error as error:
        print(f"faro: {error}", file=sys.stderr)
        return STATUS_FAILED
    if session.is_resumed:
        print(
            f"faro: resuming: {command[0]} runs again from its first line. Its finished jobs are skipped, "
            "but all else that it does happens again, unless it asks faro.resumed()",
            file=sys.stderr,
        )
    elif options.resume and not options.follow:
        print(f"faro: no stopped run of {command[0]} was kept, so only finished writes are skipped", file=sys.stderr)
    use_session(session)
    own_process = os.getpid()

    # After the script's own handlers and threads, which may still run jobs.
    @atexit.register
    def finish() -> None:
        if os.getpid() == own_process:
            session.finish(status)
            if options.json:
                _print_json(status, cause, time.monotonic() - began, session.summaries)

    # Before faro.start adds the script's own, which may be meant for its other runs.
    asked = [options.follow] if options.follow else list(options.of_following)
    status, cause = _execute(session, command)
    if not status:
        status, cause = _check_following(session, asked)
    return status
