"""Faro's exceptions, and how one from a task reaches the script."""

from __future__ import annotations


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


def job_error(message: str, original: BaseException | None) -> JobError:
    """The error for a failed job, which is also of the class of a task's exception if it can be."""
    error = JobError(message)
    # StopIteration would end the caller's own loop without a word.
    if isinstance(original, Exception) and not isinstance(original, (StopIteration, Error)):
        kind = type(original)
        members = {"__str__": lambda self: message, "__module__": kind.__module__, "__qualname__": kind.__qualname__,
                   "__reduce__": lambda self: (job_error, (message, original))}
        try:
            both = type(kind.__name__, (JobError, kind), members)
            built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
            error = _copy_as(both, built_in, original)
        except Exception:  # such a class takes no subclass, or its state cannot be copied
            error = JobError(message)
    error.original = original
    return error


def _copy_as(both: type, built_in: type[BaseException], original: BaseException) -> JobError:
    """It spares the class's own __init__, whose parameters need not be the exception's args."""
    arguments = built_in.__reduce__(original)[1]
    copy = built_in.__new__(both)
    built_in.__init__(copy, *arguments)
    copy.__dict__.update(original.__dict__)
    assert isinstance(copy, JobError)
    return copy
