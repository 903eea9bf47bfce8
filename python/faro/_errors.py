"""Faro's exceptions, and how one from a task reaches the script."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class Error(Exception):
    """The base of Faro's own exceptions."""


class JobError(Error):
    """A job has failed.

    Where one of your functions raised an exception, what you catch is of that one's class too, so
    `except ValueError` works as it would without Faro. The message then has the task's traceback and
    the record, and `original` is the exception itself.
    """

    original: BaseException | None = None


class JobStopped(Error):
    """The ranks were told to stop, as at a scheduler's time limit, before the job had finished."""


class ResultTooLarge(Error, MemoryError):
    """The records that were asked for would not fit in the script's memory."""


class BadInput(ValueError):
    """For a task to raise, where trying again cannot help."""


def without_own_frames(method: F) -> F:
    """For a method that runs a job. The way by which Faro learned of a failure tells the user nothing."""

    @functools.wraps(method)
    def run_job(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except Error as error:
            raise error.with_traceback(None)

    return cast(F, run_job)


def _built_in_base(kind: Any) -> Any:
    """Of several, the one whose layout it has. No other's __new__ can make it."""
    while kind.__module__ != "builtins":
        kind = kind.__base__
    return kind


def take_apart(error: BaseException) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Its arguments and attributes, as the built-in exception that it is sees them."""
    _, arguments, *state = _built_in_base(type(error)).__reduce__(error)
    return arguments, dict(*state)


def put_together(kind: type, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    """Unlike pickle, it spares the class's own __init__, whose parameters need not be the exception's args."""
    base = _built_in_base(kind)
    error: BaseException = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    for name, value in attributes.items():
        object.__setattr__(error, name, value)
    return error


def _as_job_error(message: str, original: Exception) -> JobError:
    kind = type(original)
    members = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__str__": lambda self: message,
        "__reduce__": lambda self: (_job_error_of_parts, (message, kind, *take_apart(original))),
    }
    error = put_together(type(kind.__name__, (kind, JobError), members), *take_apart(original))
    if isinstance(error, SyntaxError):
        # A traceback shows this in place of the str.
        error.msg = message
    assert isinstance(error, JobError)
    return error


def _job_error_of_parts(message: str, kind: type, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> JobError:
    return job_error(message, put_together(kind, arguments, attributes))


def job_error(message: str, original: BaseException | None, heading: str = "") -> JobError:
    """The error for a failed job, which is also of the class of a task's exception if it can be.

    If it cannot, the heading tells of that class.
    """
    error = JobError(heading + message)
    # StopIteration would end the caller's own loop without a word.
    if isinstance(original, Exception) and not isinstance(original, (StopIteration, StopAsyncIteration)):
        # Some classes take no subclass.
        with contextlib.suppress(Exception):
            error = _as_job_error(message, original)
    object.__setattr__(error, "original", original)
    return error
