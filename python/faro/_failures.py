"""An exception's way from a task to the script.

The engine carries a short cause, which also goes into the job's log. The exception itself, with its
traceback and its record, goes into a file in the session's directory, which the cause names.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import reprlib
import traceback
from typing import Any

from . import _engine, _operators, _pickling
from ._errors import JobError, job_error

PACKAGE = os.path.dirname(__file__) + os.sep
MENTION = re.compile(r" \[failure ([0-9a-f]{16})\]")


class BadInput(ValueError):
    """For a reader to raise, where trying again cannot help."""


def _show(record: Any) -> str:
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 300
    brief.maxtuple = brief.maxlist = brief.maxdict = 20
    return brief.repr(record)[:1000]


def _describe_records(error: BaseException) -> list[str]:
    """The record that the task read last, and what the function that failed was given."""
    shown = [f"The record: {_show(record)}" for record in _engine.take_latest()]
    ours = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename.startswith(PACKAGE)]
    if ours and ours[-1].f_code.co_filename == _operators.__file__ and "record" in ours[-1].f_locals:
        given = _show(ours[-1].f_locals["record"])
        if shown != [f"The record: {given}"]:
            shown.append(f"What the function was given: {given}")
    return shown


def _format_users_frames(error: BaseException) -> str:
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if not frame.filename.startswith(PACKAGE)]
    return "".join(described.format()) if described.stack or error.__context__ else ""


def report(error: BaseException, directory: str) -> None:
    """In an executor: fails the attempt."""
    details = "\n".join([*_describe_records(error), _format_users_frames(error)]).strip()
    try:
        pickled = _pickling.pickle_value(error)
    except Exception:
        pickled = _pickling.pickle_value(None)
    cause = f"{type(error).__name__}: {error}"[:1000]
    name = os.urandom(8).hex()
    try:
        with open(os.path.join(directory, "failures", name), "wb") as file:
            pickle.dump((cause, details, pickled), file)
        cause += f" [failure {name}]"
    except OSError:
        cause += f"\n{details}"
    _engine.fail(cause.replace("\0", "?").encode(errors="backslashreplace"), isinstance(error, BadInput))


def without_mentions(text: str) -> str:
    return MENTION.sub("", text)


def error_of_job(cause: str, directory: str) -> JobError:
    """In the script: what to raise for the engine's account of a failed job."""
    mention = MENTION.search(cause)
    if not mention:
        return JobError(cause)
    try:
        with open(os.path.join(directory, "failures", mention[1]), "rb") as file:
            summary, details, pickled = pickle.load(file)
    except OSError:
        return JobError(without_mentions(cause))
    original = None
    # Many a class cannot be made again from its args.
    with contextlib.suppress(Exception):
        original = pickle.loads(pickled)
    place = without_mentions(cause).replace(f": {summary}", "", 1)
    if isinstance(original, Exception):
        summary = summary.partition(": ")[2]
    return job_error("\n".join(filter(None, [summary, f"Where: {place}", details])), original)
