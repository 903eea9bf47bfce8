"""The interpreter as one of a rank's executors. It lives as long as its session."""

from __future__ import annotations

import copy
import faulthandler
import json
import os
import sys
import time

from . import _engine, _failures, _modules, _pickling, _replay, _shared
from ._generators import Generators
from ._plan import Pipeline
from ._sinks import Sink

# A file's time lags behind the clock by up to a tick of the kernel's.
TICK_NS = 10_000_000
# As src/python/job.h has it.
FINGERPRINT = "faro.private.python.fingerprint"


class _Executor:
    def __init__(self, directory: str, home: str) -> None:
        self.directory, self.home = directory, home
        self.job: tuple[str, bytes] | None = None
        self.loaded_ns = 0
        self.program: list[list[Pipeline]] = []
        self.generators = Generators([])

    def load(self, program: str, output: bytes) -> list[list[Pipeline]]:
        """Afresh for each job, so that none sees what another's functions have changed."""
        if self.job != (program, output):
            since_ns, self.loaded_ns = self.loaded_ns, time.time_ns() - TICK_NS
            _modules.forget_edited(self.home, since_ns)
            self.program, generators = _pickling.load_program(program)
            self.generators = Generators(generators)
            self.job = program, output
        return self.program


class _Attempt:
    """One split, or one reducer."""

    def __init__(self, executor: _Executor, program: str, output: bytes, step: int, source: int, part: int) -> None:
        self.executor, self.program, self.output = executor, program, output
        self.step, self.source, self.part = step, source, part
        self.files = 0
        self.sink: Sink | None = None

    def _run(self) -> None:
        # A follower's batches share their program, but must not all draw the same random numbers.
        is_batch = bool(_engine.param(FINGERPRINT))
        pipeline = self.executor.load(self.program, b"" if is_batch else self.output)[self.step][self.source]
        if not self.sink:
            self.sink = copy.copy(pipeline.sink)
            self.executor.generators.seed_for(self.step, self.source, self.part, *[self.output] * is_batch)
        if self.sink.has_enough:
            return
        # Each operator is a few frames deep.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + 4 * len(pipeline.operators)))
        stream = pipeline.reader.read()
        for operator in pipeline.operators:
            stream = operator.apply(stream, (self.part, self.files))
        self.files += 1
        self.sink.take(stream)

    def describe_hot_key(self, key: bytes, most: int) -> tuple[str, str]:
        from . import _hot_keys

        reader = self.executor.program[self.step][self.source].reader
        return _hot_keys.name_of(key, most), _hot_keys.advice_for(reader)

    def __call__(self) -> None:
        try:
            self._run()
        except _engine.AttemptFailed:
            pass
        except BaseException as error:
            _failures.report(error, self.executor.directory)
        _engine.take_latest()
        _shared.open_in_task.clear()
        sys.stdout.flush()
        sys.stderr.flush()


def main(arguments: list[str]) -> int:
    """Takes the session's directory, the name of a blob that tells of the script, and the executor's descriptors."""
    directory, surroundings, *fds = arguments
    _pickling.Blob.directory = os.path.join(directory, "blobs")
    with open(os.path.join(_pickling.Blob.directory, surroundings)) as file:
        sys.path[:], sys.argv[:], home = json.load(file)
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[attr-defined]
    # A crash in an extension then shows the line of Python that called it.
    faulthandler.enable(all_threads=False)
    executor = _Executor(directory, home)
    status = _engine.serve([int(fd) for fd in fds], lambda *place: _Attempt(executor, *place))
    os._exit(_replay.await_status() if _replay.has_attempt() else status)
