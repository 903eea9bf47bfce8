#!/usr/bin/env python3
"""Measures how much of a wide machine a job with default splits and reducers can use.

Its tasks wait rather than compute, for a time in proportion to their input, so that many slots fit
on few cores. The ideal is the sum of all waits, divided by the slots. Prints Markdown. The status is
1 if an output is wrong or a target is missed.
"""

import argparse
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import HERE, Row, exit_with, machine, output_of, parse_options, print_table, timed

LINE_SIZE = 10_000
SLOTS_OF_RANK = 8


@dataclass(frozen=True)
class Case:
    size: int
    slots: int
    target: float = 0


CASES = Case(1_000_000_000, 64, 0.85), Case(50_000_000, 16)


def write_lines(path: Path, count: int) -> None:
    with path.open("wb") as file:
        for _ in range(count):
            file.write(b"x" * (LINE_SIZE - 1) + b"\n")
    output_of(["sync", path])


def take_output(output: Path, lines: int) -> tuple[int, bool]:
    """Its number of parts, and whether each line's key is there once. Removes it."""
    parts = list(output.glob("part-*"))
    found = [line for part in parts for line in part.read_text().splitlines()]
    shutil.rmtree(output)
    return len(parts), sorted(found) == sorted(f"{line}\t{line}" for line in range(lines))


def measure(case: Case, options: argparse.Namespace, scratch: Path) -> Row:
    source, output = scratch / "input", scratch / "output"
    lines = max(round(case.size * options.scale) // LINE_SIZE, 1)
    write_lines(source, lines)
    wait = round(options.seconds * 1e6 * case.slots * LINE_SIZE / case.size)
    parameters = {"keys": lines, "line.size": LINE_SIZE, "map.wait": wait, "reduce.wait": wait}
    command = [options.faro, "-np", str(case.slots // SLOTS_OF_RANK), "run", HERE / "waiting.c"]
    command += ["--quiet", f"--slots={SLOTS_OF_RANK}", source, output]
    command += [f"-D{name}={value}" for name, value in parameters.items()]
    times, outputs = [], set()
    for _ in range(options.runs):
        times.append(timed(command))
        outputs.add(take_output(output, lines))
    seconds, ideal = statistics.median(times), 2 * lines * wait / 1e6 / case.slots
    parts, right = min(outputs)
    cells = [f"{lines * LINE_SIZE / 1e6:,.0f} MB", str(case.slots), str(parts)]
    cells += [f"{seconds:.2f}", f"{ideal:.2f}", f"{case.slots * ideal / seconds:.1f}×"]
    cells += [f"{ideal / seconds:.0%}", f"{case.target:.0%}" if case.target else ""]
    met = ideal / seconds >= case.target
    return Row(cells, met, right and len(outputs) == 1, "met" if case.target else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="of an ideal phase (default 15)")
    options = parse_options(parser, "for the input (1 GB), which is removed")
    print(f"{machine()}; {output_of([options.faro, '--version'])}.")
    print(
        f"Ranks of {SLOTS_OF_RANK} slots, and otherwise default options. Each line of {LINE_SIZE:,} "
        "bytes waits once in its map and once, under a key of its own, in its reducer. Wall time of "
        f"the whole process, with its start and compiling; the median of {options.runs}.",
        flush=True,
    )
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        rows = [measure(case, options, Path(scratch)) for case in CASES]
    heading = ["Input", "Slots", "Parts", "Faro, s", "Ideal, s", "Speed-up", "Of ideal", "Must"]
    print_table([*heading, "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
