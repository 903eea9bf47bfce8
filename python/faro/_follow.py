"""A write that follows its input. The program is sent once, and src/cli/following.c then runs batch after batch."""

from __future__ import annotations

import json
import os
import re
import sys

from . import _advice, _client, _failures, _kv_versions, _shared
from ._client import Ending, Event
from ._console import Console
from ._errors import JobStopped, job_error
from ._fingerprint import fingerprint
from ._follow_plan import refusal
from ._job import Job, Target
from ._later_writes import later_write
from ._plan import REDUCERS, Plan
from ._session import Session

PHRASES = {
    "the job cannot be followed": "this write cannot be followed",
    "its reduce made other records": "the steps after its shuffle made other records",
    "name them with -D kv.key=COLUMNS": "name them in write_kv's key=",
    "so the combiner must shrink them": "so the function of reduce_by_key must shrink them",
}


def option_for(session: Session, target: Target) -> str | None:
    """--follow or --follow=once, if the write is to follow. The call says whether, and the command can say for how long."""
    if target.follow is None:
        return session.options.follow
    if not target.follow:
        return None
    return session.options.follow or ("--follow=once" if target.follow == "once" else "--follow")


def check_write(session: Session, target: Target, option: str) -> None:
    if target.demands_single_file:
        raise refusal("a single file cannot grow by whole batches. Leave out single_file, for a directory of parts")
    if session.options.sample():
        raise refusal("sample= would leave some of each batch out")
    if option == "--follow" and (name := later_write()):
        once = "--follow=once" if session.options.follow else "follow='once'"
        raise refusal(
            f"it would never return, so the {name} that comes after it would never start. "
            f"Give each write a script of its own, or do one after another with {once}"
        )


class Follower(Job):
    def __init__(self, session: Session, plan: Plan, target: Target, option: str) -> None:
        super().__init__(session, plan, target)
        # Each batch looks keys up in the latest versions.
        self.lookups = None
        self._target, self._option = target, option

    def _ways_to_start(self) -> list[str]:
        """A batch script says overwrite=True so that it can run again, which must not undo its own earlier runs."""
        options, target = self.session.options, self._target
        resume = options.resume or target.resume
        overwrites, starts_anew = options.overwrite or target.overwrite, options.overwrite or target.follow
        return [*([resume] if resume else []), *["--overwrite"] * bool(overwrites), *["--spare-followed"] * (not starts_anew)]

    def _all_words(self, console: Console) -> list[str]:
        options, [step] = self.session.options, json.loads(self.plan.json)
        params = {**step["params"], **({REDUCERS: "0"} if step["params"]["python.shuffle"] == "none" else {})}
        return [
            *options.of_jobs,
            *options.of_following,
            *options.fault_words(),
            self._option,
            *self._ways_to_start(),
            *["--quiet"] * options.quiet,
            *["--json"] * options.json,
            f"--columns={console.columns}",
            f"--fingerprint={fingerprint(self.plan.program)}",
            *(f"--set={name}={value}" for name, value in params.items()),
            *self._words_of_program(),
            "--",
            *self.plan.arguments,
            self.output,
        ]

    def _in_scripts_terms(self, text: str) -> str:
        for phrase, replacement in PHRASES.items():
            text = text.replace(phrase, replacement)
        if self.session.is_of_command:
            return text
        text = text.replace("--resume=force", "resume='force'").replace("--overwrite", "overwrite=True")
        return re.sub(r"--(finished-after|batch-size|poll)", lambda at: f"faro.start({at[1].replace('-', '_')}=...)", text)

    def _show(self, console: Console, event: Event) -> None:
        if event["event"] == "lag":
            print(json.dumps({"version": 1, **event["summary"]}), flush=True)
        elif event["event"] == "said":
            console.relay(self._in_scripts_terms(_advice.reworded(event["text"])))
        else:
            console.show(event)

    def _note_ending(self, console: Console, ending: Ending) -> None:
        """Its batches count, however it has ended."""
        _kv_versions.forget_latest(_kv_versions.table_path(self.output))
        _shared.counted.update(ending.summary["counters"].get(_shared.COUNTER_GROUP, {}))
        self.session.note_ending(ending.summary)
        console.say(ending.text)

    def _failure(self, cause: str) -> Exception:
        if re.match(r"output .* already exists, and ", cause):
            return job_error(self._in_scripts_terms(cause), FileExistsError())
        said = cause if _failures.MENTION.search(cause) else self._in_scripts_terms(cause)
        return _failures.error_of_job(said, self.workspace.directory, "")

    def follow(self) -> None:
        """Only --follow=once returns."""
        self._send_program()
        sys.stdout.flush()
        with Console(self.session, 1) as console:
            if self._target.single_file and not os.path.exists(self.output):
                console.say(f"faro: {self.output} will be a directory, since one file cannot grow by whole batches\n")
            words = self._all_words(console)
            self.session.has_followed = True
            try:
                ending = _client.submit(
                    self.session,
                    words,
                    lambda event: self._show(console, event),
                    on_interruption=lambda ending: self._note_ending(console, ending),
                )
            except KeyboardInterrupt as interruption:
                raise interruption.with_traceback(None)
            self._note_ending(console, ending)
        if ending.summary["status"] == "stopped":
            raise JobStopped(f"the follower was {ending.summary['error']}")
        if ending.summary["status"] != "succeeded":
            raise self._failure(ending.summary["error"])
