"""The interpreter as one of a rank's executors. It lives as long as its session."""

from __future__ import annotations

import copy
import json
import os
import sys

from . import _engine, _failures, _pickling
from ._plan import Pipeline
from ._sinks import Sink


class _Executor:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.job: tuple[str, bytes] | None = None
        self.program: list[list[Pipeline]] = []

    def load(self, program: str, output: bytes) -> list[list[Pipeline]]:
        """Afresh for each job, so that none sees what another's functions have changed."""
        if self.job != (program, output):
            self.program = _pickling.load_program(program)
            self.job = program, output
        return self.program


class _Attempt:
    """One split, or one reducer."""

    def __init__(self, executor: _Executor, program: str, output: bytes, step: int, source: int, part: int) -> None:
        self.executor, self.job = executor, (program, output)
        self.step, self.source, self.part = step, source, part
        self.files = 0
        self.sink: Sink | None = None

    def _run(self) -> None:
        pipeline = self.executor.load(*self.job)[self.step][self.source]
        self.sink = self.sink or copy.copy(pipeline.sink)
        if self.sink.has_enough:
            return
        # Each operator is a few frames deep.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + 4 * len(pipeline.operators)))
        stream = pipeline.reader.read()
        for operator in pipeline.operators:
            stream = operator.apply(stream, (self.part, self.files))
        self.files += 1
        self.sink.take(stream)

    def __call__(self) -> None:
        try:
            self._run()
        except _engine.AttemptFailed:
            pass
        except BaseException as error:
            _failures.report(error, self.executor.directory)
        _engine.take_latest()
        sys.stdout.flush()
        sys.stderr.flush()


def main(arguments: list[str]) -> int:
    """Takes the session's directory, the script's sys.path, and the executor's descriptors."""
    directory, path, *fds = arguments
    sys.path[:] = json.loads(path)
    _pickling.Blob.directory = os.path.join(directory, "blobs")
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[attr-defined]
    executor = _Executor(directory)
    status = _engine.serve([int(fd) for fd in fds], lambda *place: _Attempt(executor, *place))
    os._exit(status)
