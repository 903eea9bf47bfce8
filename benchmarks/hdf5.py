#!/usr/bin/env python3
"""Times faro -np 2 run histogram over 1 GB of doubles, beside h5py with NumPy.

NumPy's time is the better of reading the dataset whole and reading it in slabs. Prints Markdown.
The status is 1 if the outputs differ or a target is missed.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import DRIVERS, RANKS, Command, exit_with, machine, output_of, parse_options

BINS = 100
VALUES = 125_000_000
VERSIONS = "import h5py, numpy; print(f'h5py {h5py.__version__}, NumPy {numpy.__version__}')"


@dataclass
class Case:
    title: str
    layout: str
    ends: list[str]
    target: Optional[float]


CASES = [
    Case("Contiguous, range given", "contiguous", ["-4", "4"], 2),
    Case("Contiguous, range found", "contiguous", [], 2),
    Case("Gzip chunks, range given", "gzip", ["-4", "4"], None),
]


def compare(case: Case, options: argparse.Namespace, output: Path) -> bool:
    """Prints the case's row."""
    values = max(round(VALUES * options.scale), 1)
    source = options.directory / f"normal-{values}-{case.layout}.h5"
    numpy: Command = [options.python, DRIVERS / "h5py_job.py"]
    if not source.exists():
        draft = source.with_suffix(".draft")
        output_of([*numpy, "make", draft, str(values), case.layout])
        draft.rename(source)
    params = [f"bins={BINS}", *(f"{name}={end}" for name, end in zip(("min", "max"), case.ends))]
    defined = [word for param in params for word in ("-D", param)]
    commands: list[Command] = [
        [options.faro, "-np", str(RANKS), "run", "histogram", "--quiet", *defined, source, output],
        *([*numpy, way, source, str(BINS), *case.ends] for way in ("whole", "slabs")),
    ]
    seconds: list[list[float]] = [[] for _ in commands]
    answers = set()
    # The first round only fills the page cache.
    for _ in range(1 + options.runs):
        for command, times in zip(commands, seconds):
            start = time.perf_counter()
            text = output_of(command)
            times.append(time.perf_counter() - start)
            if output.exists():
                text = (output / "part-r-00000").read_text()
                shutil.rmtree(output)
            answers.add(tuple(map(float, text.split())))
    ours, *ways = (statistics.median(times[1:]) for times in seconds)
    speed_up = min(ways) / ours
    is_right = len(answers) == 1 and len(answers.pop()) == 2 * BINS
    met = is_right and speed_up >= (case.target or 0)
    success = "met" if case.target else "same counts"
    result = success if met else "MISSED" if is_right else "WRONG OUTPUT"
    target = f"at least {case.target:g}×" if case.target else "none"
    figures = f"{ours:.2f} | {min(ways):.2f} | {speed_up:.2f}× | {target}"
    print(f"| {case.title}, {values * 8 / 1e6:g} MB | {figures} | {result} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="a Python that has h5py")
    options = parse_options(parser, "keeps the inputs (2 GB) for later runs")
    found = subprocess.run([options.python, "-c", VERSIONS], capture_output=True, text=True)
    if found.returncode:
        parser.error(f"{options.python} has no h5py; name one that has with --python")
    print(f"{machine()}; {output_of([options.faro, '--version'])}, {found.stdout.strip()}.")
    print(f"Wall time of the whole process, input cached; the median of {options.runs}.\n")
    print("| Histogram | Faro, s | h5py, s | Speed-up | Target | Result |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        met = [compare(case, options, Path(scratch) / "out") for case in CASES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    exit_with(main)
