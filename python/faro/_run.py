"""The script of `faro run`, whose jobs can be resumed. src/cli/script.c starts it."""

from __future__ import annotations

import atexit
import collections
import glob
import hashlib
import json
import os
import signal
import sys
import time
import traceback
import types
from typing import Any

from ._errors import JobStopped
from ._options import Options
from ._session import Session, use_session
from ._workspace import Workspace

STATUS_FAILED, STATUS_STOPPED = 1, 75
STOP_SIGNALS = signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP
# After a failure, the workspace stays if its jobs have taken this many seconds.
WORTH_KEEPING = 30


class _Stop(BaseException):
    """Like KeyboardInterrupt, it passes `except Exception`."""


class _CommandSession(Session):
    is_of_command = True

    def __init__(self, options: Options, command: list[str]) -> None:
        super().__init__(options, os.environ["FARO_SOCKET"])
        self.summaries: list[dict[str, Any]] = []
        identity = hashlib.sha256(ascii([os.path.realpath(command[0]), *command[1:]]).encode()).hexdigest()
        name = f".faro-{os.path.basename(command[0])[:100]}-{identity[:8]}-"
        self._stem = os.path.join(options.checkpoint or os.getcwd(), name)
        self._earlier = self._find_earlier() if options.resume else None

    def _find_earlier(self) -> str | None:
        """The jobs of a Slurm array may have the same command, so one that is requeued takes only its own."""
        found = [path for path in glob.glob(f"{glob.escape(self._stem)}*") if os.stat(path).st_uid == os.geteuid()]
        own = [path for path in found if path.startswith(f"{self._stem}{os.environ.get('SLURM_JOB_ID')}-")]
        return max(own if own or os.environ.get("SLURM_RESTART_COUNT") else found, key=os.path.getmtime, default=None)

    def _make_workspace(self) -> Workspace:
        directory = self._earlier or f"{self._stem}{os.environ.get('SLURM_JOB_ID', 'run')}-{os.urandom(3).hex()}"
        os.makedirs(directory, mode=0o700, exist_ok=bool(self._earlier))
        return Workspace(directory, is_resumable=True)

    def note_ending(self, summary: dict[str, Any]) -> None:
        self.summaries.append(summary if self.options.json else {"seconds": summary["seconds"]})

    def finish(self, status: int) -> None:
        workspace = self._workspace or (self.workspace if self._earlier else None)
        is_worth_keeping = self._earlier or sum(summary["seconds"] for summary in self.summaries) >= WORTH_KEEPING
        if not workspace or status == STATUS_STOPPED:
            return
        if status and is_worth_keeping:
            print(f"faro: {workspace.directory} keeps the finished jobs for --resume, or can be removed", file=sys.stderr)
        else:
            workspace.remove()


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


def _run_as_main(script: str) -> None:
    """Unlike runpy, it leaves the module in place, for the script's threads and exit handlers."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = script
    with open(script, "rb") as file:
        code = compile(file.read(), script, "exec", dont_inherit=True)
    exec(code, vars(module))


def _execute(command: list[str]) -> tuple[int, str | None]:
    """The exit status, and the cause of a failure."""
    script = os.path.abspath(command[0])
    sys.argv[:] = command
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        try:
            for number in STOP_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, _stop)
            _run_as_main(script)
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
    print(json.dumps({"version": 1, "status": word, "seconds": seconds, **error, "counters": counters, "jobs": jobs}))


def main(arguments: list[str]) -> int:
    """Takes a word for each option, "--", and the script with its arguments."""
    options, began = Options(), time.monotonic()
    for word in arguments[:arguments.index("--")]:
        options.take(word)
    command = arguments[arguments.index("--") + 1:]
    if os.environ.pop("FARO_RESTARTED", None):
        options.resume, options.faults = options.resume or "--resume", []
    if options.resume:
        print(
            f"faro: resuming: {command[0]} runs again from its first line. Its finished jobs are skipped, but all else "
            "that it does happens again, unless it asks faro.resumed()",
            file=sys.stderr,
        )
    session = _CommandSession(options, command)
    use_session(session)
    own_process = os.getpid()

    # After the script's own handlers and threads, which may still run jobs.
    @atexit.register
    def finish() -> None:
        if os.getpid() == own_process:
            session.finish(status)
            if options.json:
                _print_json(status, cause, time.monotonic() - began, session.summaries)

    status, cause = _execute(command)
    return status
