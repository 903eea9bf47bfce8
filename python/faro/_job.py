"""One job on a session's ranks, from its plan to its ending."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from typing import Callable, Literal, Union

from . import _advice, _client, _failures, _modules, _pickling, _replay, _shared
from ._client import Ending, Event
from ._console import Console
from ._errors import JobStopped, job_error
from ._paths import Path, absolute, is_named_as_file
from ._plan import Plan
from ._session import Session

BOOT = os.path.join(os.path.dirname(__file__), "_boot.py")
CANNOT_RESUME = "cannot resume", "output "
FAILED_ATTEMPTS = "NUM_FAILED_MAPS", "NUM_FAILED_REDUCES"
# pandas writes these formats, or compresses so, when a name says it.
FOREIGN_ENDINGS = ".xlsx", ".xls", ".ods", ".feather", ".orc", ".pkl", ".npy", ".npz", ".zip", ".xz", ".tar", ".tgz"

Resume = Union[bool, Literal["force"]]
Follow = Union[bool, Literal["once"], None]


class Target:
    """An output of the user's. Where `single_file` is None, its name decides, and for `follow` the command's options."""

    def __init__(
        self, path: Path, single_file: bool | None, overwrite: bool, resume: Resume, follow: Follow = False
    ) -> None:
        if follow not in (None, False, True, "once"):
            raise ValueError(f"follow must be True, False or 'once', not {follow!r:.100}")
        self.path, self.overwrite, self.follow = absolute(path), overwrite, follow
        self.single_file = is_named_as_file(self.path) if single_file is None else single_file
        self.demands_single_file = bool(single_file)
        if single_file is None and (ending := os.path.splitext(self.path)[1].lower()) in FOREIGN_ENDINGS:
            raise ValueError(f"Faro does not write {ending} files; give {self.path} an ending such as .csv or .csv.gz")
        # As Options has it.
        self.resume = "--resume=force" if resume == "force" else "--resume" if resume else None


class Job:
    """Without a target, it has an output in the workspace."""

    def __init__(self, session: Session, plan: Plan, target: Target | None = None) -> None:
        self.session, self.workspace, self.plan = session, session.workspace, plan
        self.program, self.blobs = _pickling.dump_program(plan.program)
        # As _executor.py takes them. Executors serve one job after another for as long as these stay the same.
        path = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
        self.surroundings = _pickling.Blob(json.dumps([path, sys.argv, _modules.script_directory()]).encode())
        self.classes = self.program.classes
        self.number = next(_replay.job_numbers)
        self.target = target
        self.is_users = target is not None and not target.path.startswith(self.workspace.directory + os.sep)
        identity = hashlib.sha256(json.dumps([self.program.name, plan.json, plan.arguments]).encode()).hexdigest()
        self.identity = identity
        self.output = target.path if target else self.workspace.new_output(identity[:16])
        self._write_name = hashlib.sha256(ascii([identity, self.output]).encode()).hexdigest()[:16]
        # As _kv_versions.py has it.
        self.lookups = self.workspace.new_output(f"lookups-{identity[:16]}") if self.workspace.is_resumable else None

    def _words_of_program(self) -> list[str]:
        command = [sys.executable, BOOT, "_executor", self.workspace.directory, self.surroundings.name]
        return [*(f"--executor={word}" for word in command), f"-Dpython.program={self.program.name}"]

    def _send_program(self) -> None:
        for blob in self.surroundings, self.program, *self.blobs:
            self.workspace.send(blob)

    def _words(self, ways: list[str]) -> list[str]:
        options, directory = self.session.options, self.workspace.directory
        saves_maps = self.workspace.is_resumable and options.checkpoint
        return [
            *options.of_jobs,
            *options.fault_words(),
            *ways,
            *(["--single-file"] if self.target and self.target.single_file else []),
            *([f"--checkpoint={directory}/checkpoints"] if saves_maps else []),
            # Nothing reads it after a crash of the machine.
            *([] if self.is_users or self.workspace.is_resumable else ["--sync=off"]),
            *([f"--lookups={self.lookups}"] if self.lookups else []),
            *self._words_of_program(),
            f"-Dpython.plan={self.plan.json}",
            "--",
            *self.plan.arguments,
            self.output,
        ]

    def _submit(self, console: Console, ways: list[str], on_progress: Callable[[], None]) -> Ending:
        options = self.session.options

        def on_event(event: Event) -> None:
            console.show(event)
            options.drop_struck_fault(event)
            if event["event"] == "progress":
                on_progress()

        ending = _client.submit(self.session, self._words(ways), on_event)
        if any(group.get(name) for group in ending.summary["counters"].values() for name in FAILED_ATTEMPTS):
            options.faults = [fault for fault in options.faults if not fault.startswith("crash")]
        return ending

    def _with_advice_for_script(self, cause: str) -> str:
        if self.session.is_of_command:
            return re.sub(r"--(resume|overwrite)(?= (carries|replaces))", r"\g<0> before the script's name", cause)
        return re.sub(r"--(resume|overwrite)(?!=)", r"\1=True", cause)

    def _error(self, cause: str, task: str) -> Exception:
        if re.match(r"output .* already exists; |.* holds an unfinished job for ", cause):
            return job_error(self._with_advice_for_script(cause), FileExistsError())
        if cause.startswith("cannot resume"):
            return job_error(self._with_advice_for_script(cause), None)
        if re.match(r"input .* (does not exist|matches no files)$", cause):
            return job_error(cause, FileNotFoundError())
        replay = _replay.advice(self.session.options.replay_command, self.number, task)
        return _failures.error_of_job(cause, self.workspace.directory, replay)

    def _submit_in_the_right_way(self, console: Console, on_progress: Callable[[], None]) -> Ending:
        options, target = self.session.options, self.target
        # Before a replay, the run that failed has made the outputs of the jobs before its own.
        resume = options.resume or target and (target.resume or ("--resume" if _replay.request else None))
        overwrites = target and (target.overwrite or options.overwrite)
        # A resumed script must not replace again what it has replaced, or it might never get past that.
        replaces = overwrites and not (resume and (_replay.request or self.workspace.has_written(self._write_name)))
        ways = [*([resume] if resume else []), *(["--overwrite"] if replaces else [])]
        ending = self._submit(console, ways, on_progress)
        # Its input has changed, or it was half removed.
        if resume and ending.summary.get("error", "").startswith(CANNOT_RESUME):
            if not target:
                self.workspace.discard(self.output)
                ending = self._submit(console, [], on_progress)
            elif overwrites and not replaces:
                ending = self._submit(console, ["--overwrite"], on_progress)
        if overwrites and ending.summary["status"] == "succeeded":
            self.workspace.note_written(self._write_name)
        return ending

    def _run_to_end(self, console: Console, on_progress: Callable[[], None]) -> Ending:
        self._send_program()
        if _replay.request and _replay.request.job == self.number:
            _client.replay(self.session, [f"--replay={_replay.request.take()}", *self._words([])])
        ending = self._submit_in_the_right_way(console, on_progress)
        self.session.note_ending(ending.summary)
        if ending.summary["status"] == "stopped":
            raise JobStopped(f"the job was {ending.summary['error']}")
        if ending.summary["status"] != "succeeded":
            raise self._error(ending.summary["error"], ending.task)
        return ending

    def _report(self, console: Console, ending: Ending) -> None:
        options, summary = self.session.options, ending.summary
        if any(note.startswith("nothing ran") for note in summary["notes"]):
            console.say(f"faro: {self.output} was finished already, and is left as it is\n" * self.is_users)
            return
        if self.is_users and self.session.is_of_command and not options.quiet and not options.json:
            text = _advice.reworded(_failures.in_users_terms(ending.text))
            console.say(text.replace("faro: python ", "faro: the job ", 1))
            return
        for skipped in summary["skipped"]:
            console.say(_failures.in_users_terms("faro: skipped {input}, which failed {cause}\n".format(**skipped)))
        for note in summary["notes"]:
            console.say(f"faro: {_advice.reworded(note)}\n")

    def run(self, on_progress: Callable[[], None] = lambda: None) -> Ending:
        """An exception from `on_progress` stops it."""
        with Console(self.session, len(self.plan.program)) as console:
            try:
                ending = self._run_to_end(console, on_progress)
            except BaseException:
                if not self.is_users and not self.workspace.is_resumable:
                    self.workspace.discard(self.output)
                raise
            _shared.counted.update(ending.summary["counters"].get(_shared.COUNTER_GROUP, {}))
            self._report(console, ending)
        return ending
