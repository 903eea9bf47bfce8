"""An exception's way from a task to the script.

The engine carries a short cause and an outline of the traceback, which also go into the job's log. The
exception itself, with its traceback and its record, goes into a file in the session's directory, which the cause names.
"""

from __future__ import annotations

import contextlib
import linecache
import os
import pickle
import re
import reprlib
import sys
import traceback
from dataclasses import dataclass
from typing import Any

from . import _engine, _pickling, _replay
from ._errors import BadInput, Error, JobError, ResultTooLarge, job_error, put_together, take_apart

PACKAGE = os.path.dirname(__file__) + os.sep
MENTION = re.compile(r" \[failure ([0-9a-f]{16})\]")
PRINTED_LABEL = "\nit printed:\n"
# The engine cuts a long cause short, and the mention at its end must stay.
MOST_CAUSE_BYTES = 400
MOST_MESSAGE_CHARACTERS = 10_000
MOST_OUTLINED = 20
# In a traceback: a frame that has no line of source below it.
BARE_FRAME = re.compile(r'^  File "(.+)", line (\d+), in .+\n(?!    )', re.M)


@dataclass
class _Failure:
    # What the engine was told.
    cause: str
    outline: str
    kind: str
    message: str
    details: str
    # The class, the arguments and the attributes, each value pickled apart; and what stands for an
    # argument that cannot be had.
    pickled_kind: bytes
    arguments: list[tuple[bytes, str]]
    attributes: dict[str, bytes]
    has_read_ahead: bool

    def exception(self) -> BaseException | None:
        arguments = tuple(_unpickle(pickled, shown) for pickled, shown in self.arguments)
        attributes = {name: _unpickle(pickled, None) for name, pickled in self.attributes.items()}
        with contextlib.suppress(Exception):
            return put_together(pickle.loads(self.pickled_kind), arguments, attributes)
        return None


# ---- In an executor ----


def _show(record: Any) -> str:
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 300
    brief.maxtuple = brief.maxlist = brief.maxdict = 20
    with contextlib.suppress(Exception):
        return brief.repr(record)[:1000]
    return f"<{type(record).__name__}>"


def _message_of(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        return str(error)[:MOST_MESSAGE_CHARACTERS]
    return "<str() failed>"


def _describe_records(latest: tuple[Any, ...], given: tuple[Any, ...], has_read_ahead: bool) -> list[str]:
    """The record that the task read last, and what the step that failed was given."""
    read = [f"The record: {_show(record)}" for record in latest]
    blamed = [f"What the step was given: {' and '.join(map(_show, given))}"] if given else []
    if list(map(id, latest)) != list(map(id, given)):
        return read + blamed
    # What was read may be a batch.
    return blamed if has_read_ahead else read


def _format_users_frames(error: BaseException) -> str:
    whole = traceback.TracebackException.from_exception(error)
    parts = [whole]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(PACKAGE)]
        parts += filter(None, [part.__cause__, part.__context__])
    return "".join(whole.format()) if any(part.stack for part in parts) else ""


def _outline(error: BaseException, cause: str) -> str:
    """Others may read the log, so this has no line of source, which may hold a password."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(PACKAGE)]
    places = [f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}' for frame in frames[-MOST_OUTLINED:]]
    return "\n".join(["Traceback (most recent call last):", *places, cause]) if places else ""


def _pickle(value: Any) -> bytes:
    with contextlib.suppress(Exception):
        return _pickling.pickle_value(value)
    return b""


def _failure_of(error: BaseException) -> _Failure:
    latest, given, has_read_ahead = _engine.take_latest()
    kind, message = type(error).__name__, _message_of(error)
    first_line = f"{kind}: {message}".partition("\n")[0].replace("\0", "?").removesuffix(": ")
    cause = first_line.encode(errors="backslashreplace")[:MOST_CAUSE_BYTES].decode(errors="ignore")
    details = "\n".join([*_describe_records(latest, given, has_read_ahead), _format_users_frames(error)])
    arguments, attributes = take_apart(error)
    return _Failure(
        cause,
        _outline(error, cause),
        kind,
        message,
        details,
        _pickle(type(error)),
        [(_pickle(value), _show(value)) for value in arguments],
        {name: _pickle(value) for name, value in attributes.items()},
        has_read_ahead,
    )


def _save(failure: _Failure, directory: str) -> str:
    """Returns its mention."""
    name = os.urandom(8).hex()
    try:
        with open(os.path.join(directory, "failures", name), "wb") as file:
            pickle.dump(failure, file)
        return f" [failure {name}]"
    except OSError as hindrance:
        return f" (its traceback could not be saved: {hindrance.strerror})"


def report(error: BaseException, directory: str) -> None:
    """Fails the attempt."""
    failure = _failure_of(error)
    if _replay.has_attempt():
        _replay.examine(error, failure.details)
        mention = ""
    else:
        with contextlib.suppress(Exception):
            print(failure.outline, end="", file=sys.stderr, flush=True)
        mention = _save(failure, directory)
    _engine.fail((failure.cause + mention).encode(), isinstance(error, (BadInput, ResultTooLarge)))


# ---- In the script ----


def _unpickle(pickled: bytes, fallback: Any) -> Any:
    with contextlib.suppress(Exception):
        return pickle.loads(pickled)
    return fallback


def in_users_terms(text: str) -> str:
    """What the engine says of a failure. To it, the pieces of from_items are the rows that have no file."""
    text = re.sub(r"\nits input: rows:.*", "", MENTION.sub("", text))
    return re.sub(r": at row (\d+)(?=:|$)", r": in piece \1 of from_items", text, count=1, flags=re.M)


def _describe_place(cause: str, directory: str) -> str:
    """A cache's files and a keyed table's manifest mean nothing to the user."""
    stored = re.escape(directory) + r"/jobs/[^/]+/part-[\w-]+"
    cause = re.sub(rf"\nits input: {stored}.*", "", in_users_terms(cause))
    cause = re.sub(r"at byte \d+ of (.*)/versions/\d+\.json(\nits input: .*)?", r"in the keyed table \1", cause)
    return re.sub(rf"at byte \d+ of {stored}", "in a cached dataset", cause)


def _without_outline(cause: str, outline: str) -> str:
    rest, label, printed = cause.rstrip().partition(PRINTED_LABEL)
    printed = printed.removesuffix(outline.rstrip()).rstrip()
    return rest + label + printed if printed else rest


def _with_source(frame: re.Match[str]) -> str:
    """Only a notebook itself has the text of its cells."""
    line = linecache.getline(frame[1], int(frame[2])).strip()
    return f"{frame[0]}    {line}\n" if line else frame[0]


def _load(name: str, directory: str) -> _Failure | None:
    with contextlib.suppress(OSError), open(os.path.join(directory, "failures", name), "rb") as file:
        failure: _Failure = pickle.load(file)
        return failure
    return None


def error_of_job(cause: str, directory: str, advice: str) -> Error:
    """What to raise for the engine's account of a failed job. The advice ends its message."""
    mention = MENTION.search(cause)
    failure = _load(mention[1], directory) if mention else None
    if not mention or not failure:
        return JobError(_describe_place(cause, directory).rstrip() + advice)
    original = failure.exception()
    if isinstance(original, ResultTooLarge):
        return original
    cause = _without_outline(cause.replace(f": {failure.cause}{mention[0]}", "", 1), failure.outline)
    place = _describe_place(cause, directory)
    if failure.has_read_ahead:
        place = re.sub(r": at (?=(byte|row) \d+ of )", ": in a batch that ends at ", place, count=1)
    message = f"{failure.message}\nWhere: {place.strip()}\n{BARE_FRAME.sub(_with_source, failure.details)}"
    return job_error(message.rstrip() + advice, original, f"{failure.kind}: ")
