#!/usr/bin/env python3
"""What a case of a sweep costs: 10,000 runs of `true`, beside GNU parallel, on two cores.

Faro keeps every case's output and a table, and syncs them. GNU parallel keeps nothing. xargs, which
only starts the processes, shows the floor. Prints Markdown. The status is 1 if the table is wrong or
the target is missed.
"""

import argparse
import csv
import shutil
import statistics
import tempfile
from pathlib import Path

import harness
from harness import RANKS, Command, Row, exit_with, log, machine, output_of, print_table, timed

CASES = 10_000
TARGET = 3


def is_right(output: Path, lines: list[str]) -> bool:
    with open(output / "cases.csv", newline="") as table:
        rows = [(row["parameters"], row["status"], row["exit"]) for row in csv.DictReader(table)]
    return rows == [(line, "succeeded", "0") for line in lines] and (output / "_SUCCESS").exists()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options = harness.parse_options(parser, "for the parameters and the output, on a disk")
    if not shutil.which("parallel") or "GNU" not in (version := output_of(["parallel", "--version"])):
        raise RuntimeError("GNU parallel is missing: apt-get install parallel")
    harness.keep_to_two_cores()
    lines = [str(number) for number in range(max(1, round(CASES * options.scale)))]
    # By its path, so that the shell which GNU parallel starts runs the same program.
    true = shutil.which("true") or "true"
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        params, output = Path(directory, "params"), Path(directory, "out")
        params.write_text("".join(f"{line}\n" for line in lines))
        commands: dict[str, Command] = {
            "faro": [options.faro, "sweep", "--quiet", params, output, "--", true, "{}"],
            "parallel": ["parallel", f"-j{RANKS}", "-a", params, true, "{}"],
            "xargs": ["xargs", f"-P{RANKS}", "-n1", "-a", params, true],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        right = True
        for _ in range(options.runs):
            for name, command in commands.items():
                times[name].append(timed(command))
                log(f"{name}: {times[name][-1]:.2f} s")
            right &= is_right(output, lines)
            shutil.rmtree(output)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    ratio = medians["parallel"] / medians["faro"]
    print(f"{machine()}; {version.splitlines()[0]}. Medians of {options.runs} runs, in turns.")
    cells = [f"{len(lines):,}", *(f"{seconds:.2f} s" for seconds in medians.values())]
    row = Row([*cells, f"{ratio:.1f}×", f"{TARGET}×"], ratio >= TARGET, right)
    heading = ["Runs of `true`", "Faro", "GNU parallel", "xargs", "Speed-up", "Target", "Result"]
    print_table(heading, [row])
    return 0 if row.target_met and right else 1


if __name__ == "__main__":
    exit_with(main)
