"""One job on a session's ranks. `faro submit python` carries it there, and follows it through faults."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Any, Callable

from . import _failures, _pickling, _shared
from ._console import Console
from ._errors import JobStopped
from ._plan import Plan
from ._session import PROGRAM, Session

BOOT = os.path.join(os.path.dirname(__file__), "_boot.py")
# Each slot has one core. And sets must have one order on every rank.
EXECUTOR_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


@dataclass
class Ending:
    # As --json prints it.
    summary: dict[str, Any]
    text: str
    maps: int

    def counter(self, group: str, name: str) -> int:
        return int(self.summary["counters"].get(group, {}).get(name, 0))


class Job:
    """Without an output of the user's, it has one in the session's directory."""

    def __init__(self, session: Session, plan: Plan, output: str | None = None) -> None:
        self.session, self.plan = session, plan
        self.program, self.blobs = _pickling.dump_program(plan.program)
        self.classes = self.program.classes
        self.is_users = output is not None
        identity = hashlib.sha256(json.dumps([self.program.name, plan.json, plan.arguments]).encode()).hexdigest()
        self.output = output or session.new_output(identity[:16])

    def _words(self, resume: bool) -> list[str]:
        path = json.dumps([os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)])
        executor = [sys.executable, BOOT, "_executor", self.session.directory, path]
        return [
            *self.session.job_options,
            *(["--resume"] if resume else []),
            *([] if self.is_users else ["--sync", "off"]),
            *(f"--executor={word}" for word in executor),
            *("-D", f"python.program={self.program.name}", "-D", f"python.plan={self.plan.json}"),
            *("--", *self.plan.arguments, self.output),
        ]

    def _follow(self, client: subprocess.Popen[bytes], console: Console, on_progress: Callable[[], None]) -> Ending | str:
        """Without an ending, what the client said."""
        ending, said = None, ""
        assert client.stderr
        for line in client.stderr:
            event = json.loads(line) if line.startswith(b'{"event"') else None
            if not event:
                said += line.decode(errors="replace").removeprefix("faro: ")
            elif event["event"] == "ended":
                ending = Ending(event["summary"], event["text"], event["maps"])
            else:
                console.show(event)
                on_progress()
        return ending or said.strip()

    def _submit(self, resume: bool, on_progress: Callable[[], None]) -> Ending | str:
        # In a group of its own, so that Ctrl-C reaches it only through the script.
        with Console() as console, subprocess.Popen(
            [PROGRAM, "submit", "--socket", self.session.socket, "python"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={**EXECUTOR_DEFAULTS, **os.environ},
            start_new_session=True,
        ) as client:
            try:
                assert client.stdin
                with client.stdin:
                    client.stdin.write(b"".join(os.fsencode(word) + b"\0" for word in self._words(resume)))
                return self._follow(client, console, on_progress)
            except BaseException:
                client.send_signal(signal.SIGINT)
                self._follow(client, console, lambda: None)
                raise

    def run(self, resume: bool = False, on_progress: Callable[[], None] = lambda: None) -> Ending:
        self.session.send([self.program, *self.blobs])
        ending = self._submit(resume, on_progress)
        if isinstance(ending, str):
            raise _failures.error_of_job(ending, self.session.directory)
        if ending.summary["status"] == "stopped":
            raise JobStopped(ending.summary["error"])
        if ending.summary["status"] != "succeeded":
            raise _failures.error_of_job(ending.summary["error"], self.session.directory)
        _shared.counted.update(ending.summary["counters"].get(_shared.COUNTER_GROUP, {}))
        for note in ending.summary["notes"]:
            print(f"faro: {note}", file=sys.stderr)
        return ending

    def discard_result(self) -> None:
        """Once the script has read it."""
        shutil.rmtree(self.output, ignore_errors=True)
