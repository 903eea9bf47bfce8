"""One attempt of one of a script's jobs, alone and under pdb. docs/debugging.md shows it.

The script runs again up to that job, which is known by its number, and `faro submit python` then
does as src/replay/replay.h says: it turns into the executor that has the attempt.
"""

from __future__ import annotations

import atexit
import itertools
import os
import re
import shlex
import sys

from ._errors import Error

# For a script that Python itself runs, in place of --replay.
VARIABLE = "FARO_REPLAY"
# As in src/replay/replay.c and src/report/console.h.
STATUS_VARIABLE, TASK_MARK = "FARO_REPLAY_STATUS", "\x01"
# As in src/history/secrets.c.
PASSWORD_OPTION = re.compile(r"-+([\w.-]*(?:pass|pw|secret|token|credential|api_?key)[\w.-]*)(=.{4,})?", re.I | re.S)

job_numbers = itertools.count(1)

# ---- In the script ----


class Request:
    """Such as job:2,map:3."""

    def __init__(self, text: str) -> None:
        found = re.fullmatch(r"job:([1-9]\d*),(.+)", text)
        if not found:
            raise Error(f"a script's task to replay is named as in job:1,map:3, not {text!r}")
        self.job, self._task = int(found[1]), found[2]
        self._process = os.getpid()
        atexit.register(self._say_it_never_came)

    def _say_it_never_came(self) -> None:
        if os.getpid() == self._process:
            print(f"faro: nothing was replayed, since the script ended before its job {self.job}", file=sys.stderr)

    def take(self) -> str:
        """The task, as the engine names it."""
        atexit.unregister(self._say_it_never_came)
        return self._task


request: Request | None = None


def ask_for(text: str | None) -> None:
    """By the option, or else by the variable, which the script's children must not inherit."""
    global request
    text = text or os.environ.pop(VARIABLE, None)
    if text:
        request = Request(text)


def _shell_word(word: str, before: str) -> str:
    """A console is often a batch job's file, so the shell is left to ask for a password."""
    joined, apart = PASSWORD_OPTION.fullmatch(word), PASSWORD_OPTION.fullmatch(before)
    if joined and joined[2]:
        name, start = joined[1], f"{word[:joined.end(1)]}="
    elif apart and not apart[2] and len(word) >= 4 and not word.startswith("-"):
        name, start = apart[1], ""
    else:
        return shlex.quote(word)
    return f'{start}"${{{re.sub(r"[^A-Za-z0-9]|^(?=[0-9])", "_", name)}?set it to the value that the job had}}"'


def advice(command_of_run: str | None, job: int, task: str) -> str:
    """For the end of an error. A notebook or a prompt has no command to run again."""
    name = f"job:{job},{task}"
    if task in ("", "plan"):
        return ""
    if command_of_run:
        command = command_of_run.replace(TASK_MARK, name)
    elif os.path.isfile(getattr(sys.modules["__main__"], "__file__", "")):
        words = [sys.executable, *getattr(sys, "orig_argv", ["", *sys.argv])[1:]]
        command = " ".join([f"{VARIABLE}={name}", *map(_shell_word, words, ["", *words])])
    else:
        return ""
    return f"\nTo run that attempt alone, under pdb:\n  {command}"


# ---- In the executor ----


def has_attempt() -> bool:
    return STATUS_VARIABLE in os.environ


def examine(error: BaseException, shown: str) -> None:
    """Stops in the innermost frame that is not Faro's."""
    import bdb
    import pdb

    if isinstance(error, bdb.BdbQuit):
        return
    trace = last = error.__traceback__
    while trace:
        last = last if trace.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep) else trace
        trace = trace.tb_next
    if last and last is not error.__traceback__:
        last.tb_next = None
    print(shown, end="", file=sys.stderr)
    pdb.post_mortem(error.__traceback__)


def await_status() -> int:
    """It comes once the ending has been told. Any longer message is an order to leave."""
    status = 1
    while said := os.read(int(os.environ[STATUS_VARIABLE]), 2):
        status = said[0] if len(said) == 1 else status
    return status
