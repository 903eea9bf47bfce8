#!/usr/bin/env python3
"""Times faro -np 2 run stats beside DuckDB on 2 threads, over a CSV file of 1 GB.

Prints Markdown. The status is 1 if the outputs differ or a target is missed.
"""

import argparse
import csv
import math
import os
import random
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import (
    DRIVERS,
    RANKS,
    TOUCHING,
    Command,
    Row,
    add_tmpfs_option,
    directory_in_memory,
    exit_with,
    keep_to_two_cores,
    machine,
    output_of,
    parse_options,
    print_table,
    timed,
    touch_memory,
)
from peers import duckdb_version
from workloads import chunks

TOLERANCE = 1e-9  # DuckDB rounds as it adds
COLUMNS = "id,day,shop,customer,quantity,price,weight,note"
Summaries = dict[str, list[float]]


@dataclass(frozen=True)
class Case:
    title: str
    group: str
    value: str
    must: float = 0.67
    aim: float = 0


CASES = [
    Case("1,000 groups, prices", "shop", "price"),
    Case("1,000 groups, numbers of 17 digits", "shop", "weight"),
    Case("200,000 groups, prices", "customer", "price", 1.5, 2.5),
]


def write_sales(path: Path, size: int) -> None:
    """One note in eight needs quotes, and some of those have line breaks."""
    pick = random.Random(1)
    notes = ["", "paid", "by card", "to be sent on Monday"] * 7
    notes += ['"red, large"', '"the 12"" one"', '"Main Street 1\nSpringfield"', '"gift, wrapped"']
    days = [f"2024-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    draw, row = pick.random, 0
    with path.open("w") as file:
        size -= file.write(COLUMNS + "\n")
        while size > 0:
            lines = (
                f"{number},{days[int(draw() * len(days))]},shop{int(draw() * 1000)},"
                f"c{int(draw() * 200000)},{int(draw() * 20)},{draw() ** 3 * 5000:.2f},"
                f"{draw() * 100},{notes[int(draw() * len(notes))]}\n"
                for number in range(row, row + 10000)
            )
            size -= file.write("".join(lines))
            row += 10000
        file.flush()
        os.fsync(file.fileno())


def cached_sales(cache: Path, size: int) -> Path:
    path = cache / f"sales-{size}.csv"
    if not path.exists():
        write_sales(path.with_suffix(".partial"), size)
        path.with_suffix(".partial").rename(path)
    for _ in chunks([path]):
        pass
    return path


def take_summaries(output: Path, group: str) -> Summaries:
    """Removes the output."""
    found = {}
    for part in output.glob("part-*"):
        with part.open(newline="") as file:
            for row in csv.DictReader(file):
                names = "count", "min", "max", "sum", "mean", "deviation"
                found[row[group]] = [float(row[name] or 0) for name in names]
    shutil.rmtree(output)
    return found


def agree(ours: Summaries, theirs: Summaries) -> bool:
    return (
        len(ours) > 0
        and ours.keys() == theirs.keys()
        and all(
            math.isclose(a, b, rel_tol=TOLERANCE)
            for group in ours
            for a, b in zip(ours[group], theirs[group])
        )
    )


def measure(case: Case, source: Path, output: Path, options: argparse.Namespace) -> Row:
    params = f"-Dgroup={case.group}", f"-Dvalue={case.value}"
    peer = options.duckdb_python, DRIVERS / "duckdb_stats.py"
    commands: list[Command] = [
        [options.faro, "-np", str(RANKS), "run", "stats", "--quiet", *params, source, output],
        [*peer, case.group, case.value, source, output],
    ]
    seconds: list[list[float]] = [[], []]
    right = True
    for _ in range(options.runs):
        answers = []
        for command, times in zip(commands, seconds):
            touch_memory(source.stat().st_size)
            times.append(timed(command))
            answers.append(take_summaries(output, case.group))
        right &= agree(*answers)
    faro, duckdb = (statistics.median(times) for times in seconds)
    cells = [case.title, f"{faro:.2f}", f"{duckdb:.2f}", f"{duckdb / faro:.2f}×"]
    cells += [f"{goal:g}×" if goal else "" for goal in (case.must, case.aim)]
    return Row(cells, duckdb / faro >= case.must, right)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duckdb-python", default=sys.executable, help="a Python that has DuckDB")
    parser.add_argument("--prepare", action="store_true", help="only make the input")
    add_tmpfs_option(parser)
    options = parse_options(parser, "keeps the input (1 GB) for later runs")
    keep_to_two_cores()
    source = cached_sales(options.directory, round(1e9 * options.scale))
    if options.prepare:
        return 0
    duckdb = duckdb_version(options.duckdb_python)
    print(f"{machine()}; {output_of([options.faro, '--version'])}, DuckDB {duckdb}.")
    print(f"`stats` over {source.stat().st_size / 1e6:,.0f} MB of CSV.", end=" ")
    print("Wall time of the whole process, input cached, output to tmpfs;", end=" ")
    print(f"the median of {options.runs}. {TOUCHING}", flush=True)
    with directory_in_memory(options.tmpfs) as scratch:
        rows = [measure(case, source, Path(scratch, "output"), options) for case in CASES]
    print_table(["Workload", "Faro, s", "DuckDB, s", "Speed-up", "Must", "Aim", "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
