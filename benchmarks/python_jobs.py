#!/usr/bin/env python3
"""Times jobs written with import faro, on 2 ranks, beside Dask and PySpark on the same two cores.

Prints Markdown. The status is 1 if the outputs differ or a target is missed.
"""

import argparse
import math
import os
import shutil
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from harness import (
    DRIVERS,
    TOUCHING,
    Command,
    Row,
    add_tmpfs_option,
    directory_in_memory,
    exit_with,
    keep_to_two_cores,
    log,
    machine,
    output_of,
    parse_options,
    print_table,
    some_of,
    touch_memory,
)
from peers import answer_of
from workloads import Workload, chunks

HOW_TO_GET_PEERS = """\
All programs run in one Python. Make it with
    python3 -m venv DIR && DIR/bin/pip install cloudpickle 'dask[array,bag]' h5py pyspark
or  micromamba create -y -p DIR -c conda-forge cloudpickle dask-core numpy h5py pyspark
and pass --python DIR/bin/python. PySpark also needs Java 17 or later (apt-get install default-jre-headless)."""
LIBRARIES: dict[str, list[str]] = {
    "count": ["dask", "pyspark"],
    "pairs": ["pyspark"],
    "squares": ["dask", "h5py", "numpy"],
    "tiny": [],
}
TEXT_BYTES, HDF5_VALUES = 200e6, 125e6
DASK_CHUNKS = "8MiB", "32MiB", "auto"
TINY_TARGET_MS = 50


@dataclass
class Program:
    """Its time is that of its fastest way."""

    name: str
    ways: list[Command]
    target: float = 0
    seconds: float = math.inf
    answers: list[str] = field(default_factory=list)


@dataclass
class Benchmark:
    options: argparse.Namespace
    output: Path

    def driver(self, name: str, *arguments: "str | Path") -> Command:
        return [self.options.python, DRIVERS / f"{name}_job.py", *arguments]

    def race(self, programs: list[Program], source: Path, answer: Callable[[str], str]) -> None:
        """The programs take turns, so that a slow minute of the machine slows them all."""
        ways: list[tuple[Program, Command, list[float]]] = [(one, way, []) for one in programs for way in one.ways]
        for _ in range(self.options.runs):
            for program, command, times in ways:
                touch_memory(source.stat().st_size)
                start = time.perf_counter()
                printed = output_of(command)
                times.append(time.perf_counter() - start)
                log(f"{program.name}: {times[-1]:.2f} s")
                program.answers.append(answer(printed))
                if self.output.exists():
                    shutil.rmtree(self.output)
        for program, _, times in ways:
            program.seconds = min(program.seconds, statistics.median(times))

    def rows(self, title: str, programs: list[Program], agree: Callable[[str, str], bool]) -> list[Row]:
        ours, *peers = programs
        rows = []
        for peer in peers:
            speedup = peer.seconds / ours.seconds
            figures = f"{ours.seconds:.2f}", peer.name, f"{peer.seconds:.2f}", f"{speedup:.2f}×"
            is_right = all(agree(ours.answers[0], answer) for answer in ours.answers + peer.answers)
            rows.append(Row([title, *figures, f"at least {peer.target:g}×"], speedup >= peer.target, is_right))
        return rows

    def words(self, title: str, job: str, peers: list[tuple[str, str, float]]) -> list[Row]:
        """A peer is its name, its driver and the target."""
        workload = Workload(title, "zipf", "wordcount", round(TEXT_BYTES * self.options.scale), 0)
        source = workload.input(self.options.directory)
        programs = [
            Program(name, [self.driver(driver, job, source, self.output)], target)
            for name, driver, target in [("Faro", "faro", 0.0), *peers]
        ]
        self.race(programs, source, lambda _: workload.fingerprint(self.output))
        return self.rows(f"{title}, {workload.size / 1e6:g} MB of zipf", programs, str.__eq__)

    def count(self) -> list[Row]:
        return self.words("`count_by_value`", "count", [("dask.bag", "dask", 5), ("PySpark", "pyspark", 5)])

    def pairs(self) -> list[Row]:
        return self.words("`map` and `reduce_by_key`", "pairs", [("PySpark", "pyspark", 2.5)])

    def squares(self) -> list[Row]:
        values = max(round(HDF5_VALUES * self.options.scale), 1)
        source = self.options.directory / f"normal-{values}-contiguous.h5"
        if not source.exists():
            draft = source.with_suffix(".draft")
            output_of(self.driver("h5py", "make", draft, str(values), "contiguous"))
            draft.rename(source)
        for _ in chunks([source]):
            pass
        programs = [
            Program("Faro", [self.driver("faro", "squares", source)]),
            Program("dask.array", [self.driver("dask", "squares", source, chunk) for chunk in DASK_CHUNKS], 1.5),
        ]
        self.race(programs, source, str)
        # The programs add in different orders.
        title = f"Sum of squares in NumPy, {values * 8 / 1e6:g} MB of HDF5"
        return self.rows(title, programs, lambda one, other: math.isclose(float(one), float(other), rel_tol=1e-12))

    def tiny(self) -> Row:
        jobs = self.options.tiny_jobs
        times = [1000 * float(line) for line in output_of(self.driver("faro", "tiny", str(jobs))).split()]
        median = statistics.median(times)
        figures = f"{median:.1f}", f"{max(times):.1f}", f"a median under {TINY_TARGET_MS}"
        return Row([f"`map` and `sum` of 100 items, {jobs} times", *figures], median < TINY_TARGET_MS)


def versions(python: str, cases: list[str]) -> str:
    found = [output_of([python, "--version"])]
    for module in sorted({"cloudpickle", *(module for case in cases for module in LIBRARIES[case])}):
        version = answer_of([python, "-c", f"import {module}; print({module}.__version__)"])
        if not version:
            raise RuntimeError(f"{python} cannot import {module}\n{HOW_TO_GET_PEERS}")
        found.append(f"{module} {version}")
    return ", ".join(found)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=HOW_TO_GET_PEERS, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--python", default=sys.executable, help="runs Faro's jobs and the peers'")
    parser.add_argument(
        "--cases", type=some_of(list(LIBRARIES)), default=list(LIBRARIES), help=f"some of {','.join(LIBRARIES)}"
    )
    parser.add_argument("--tiny-jobs", type=int, default=200, help="in the open session (default %(default)s)")
    add_tmpfs_option(parser)
    options = parse_options(parser, "keeps the inputs (1.2 GB) for later runs")
    if options.tiny_jobs < 1:
        parser.error("--tiny-jobs must be positive")
    packages = options.faro.parent / "python"
    if not (packages / "faro/bin").exists():
        parser.error(f"{options.faro} is not in a build directory that has the Python package")
    os.environ["PYTHONPATH"] = str(packages)
    keep_to_two_cores()

    print(f"{machine()}; {output_of([options.faro, '--version'])}, {versions(options.python, options.cases)}.")
    print(f"Wall time of the whole process, input cached, output to a tmpfs; the median of {options.runs}.")
    print(f"dask.array's is that of the best of these chunk sizes: {', '.join(DASK_CHUNKS)}. {TOUCHING}")
    if options.scale != 1:
        print(f"A trial at scale {options.scale:g}: the targets are meant for scale 1.")
    with directory_in_memory(options.tmpfs) as scratch:
        benchmark = Benchmark(options, Path(scratch, "out"))
        races = {"count": benchmark.count, "pairs": benchmark.pairs, "squares": benchmark.squares}
        rows = [row for case in options.cases if case in races for row in races[case]()]
        if rows:
            print_table(["Job", "Faro, s", "Peer", "Peer, s", "Speed-up", "Target", "Result"], rows)
        if "tiny" in options.cases:
            rows.append(benchmark.tiny())
            print_table(["In an open session", "Median, ms", "Worst, ms", "Target", "Result"], rows[-1:])
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
