#!/usr/bin/env python3
"""Runs the 22 queries of benchmarks/tpch with faro -np 2 sql, and checks each answer against plain DuckDB's.

Prints Markdown. The status is 1 if an answer is wrong or a target is missed. The sections:
  speed     the time of each query, beside the peers'
  memory    the peak of all processes at --memory 512M, sampled as by limits.py
  kill      each query with a rank killed
The peers, on the same two cores:
  duckdb    a process for each query, with the libduckdb that Faro loads
  spark     Spark SQL, with a process for each query
  session   Spark SQL, with one session for all queries, whose start is not counted
"""

import argparse
import csv
import io
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Iterator

import processes
from harness import (
    DRIVERS,
    HERE,
    MIB,
    RANKS,
    TIME_LIMIT,
    TOUCHING,
    Command,
    Row,
    exit_with,
    in_background,
    keep_to_two_cores,
    log,
    machine,
    output_of,
    parse_options,
    print_table,
    some_of,
    touch_memory,
    while_running,
)
from limits import MOST_OF_BUDGET
from peers import answer_of
from workloads import chunks

HOW_TO_GET_SPARK = """\
Spark is found through a Python. Make it with
    python3 -m venv DIR && DIR/bin/pip install pyspark
or  micromamba create -y -p DIR -c conda-forge pyspark
and pass --python DIR/bin/python. It also needs Java 17 or later (apt-get install default-jre-headless).
--peers duckdb does without."""
SECTIONS = "speed", "memory", "kill"
QUERIES = [str(number) for number in range(1, 23)]
# Each one's name, and the most that Faro may take for all queries, as a multiple of its time.
PEERS = {"duckdb": ("DuckDB", 2.0), "spark": ("Spark", 1.0), "session": ("Spark's session", 1.0)}
LOST_RANK = re.compile(r"rank \d+\b.* is lost")

Rows = list[list[str]]


def file_of(query: str) -> Path:
    return HERE / "tpch" / f"q{int(query):02}.sql"


def rows_of(text: str) -> Rows:
    """Of CSV with a header line."""
    return [row or [""] for row in csv.reader(io.StringIO(text))][1:]


def cells_agree(one: str, other: str) -> bool:
    """Spark divides decimals to six places."""
    try:
        return one == other or math.isclose(float(one), float(other), rel_tol=1e-12, abs_tol=1e-6)
    except ValueError:
        return False


def rows_agree(one: Rows, other: Rows) -> bool:
    if [len(row) for row in one] != [len(row) for row in other]:
        return False
    return all(all(map(cells_agree, row, other_row)) for row, other_row in zip(one, other))


def duckdb_library(faro: Path) -> str:
    config = faro.with_name("config.h")
    configured = re.search(r'FARO_DUCKDB_LIBRARY "(.+)"', config.read_text()) if config.exists() else None
    return os.environ.get("FARO_DUCKDB") or (configured[1] if configured else "libduckdb.so")


def duckdb_command(statements: str) -> Command:
    return [sys.executable, "-I", "-S", DRIVERS / "duckdb_sql.py", os.environ["FARO_DUCKDB"], statements]


def as_csv(select: str) -> str:
    return f"COPY (\n{select.rstrip().rstrip(';')}\n) TO '/dev/stdout' (FORMAT csv, HEADER)"


def cached_tables(directory: Path, scale: float) -> Path:
    tables = directory / f"tpch-{scale:g}"
    if not tables.exists():
        log(f"Writing {tables}")
        draft = directory / f"{tables.name}.draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        variables = f"SET VARIABLE scale = {scale}; SET VARIABLE directory = '.';\n"
        subprocess.run(duckdb_command(variables + (HERE / "tpch/tables.sql").read_text()), cwd=draft, check=True)
        draft.rename(tables)
    for _ in chunks(sorted(tables.glob("*.parquet"))):
        pass
    return tables


class Sections:
    """A method for each of SECTIONS, which prints its table and returns the rows. They run in the tables' directory."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.input_size = sum(path.stat().st_size for path in Path().glob("*.parquet"))
        self.answers = {query: self.answer("duckdb", query) for query in options.queries}

    def faro(self, query: str, *flags: str) -> Command:
        return [self.options.faro, "-np", str(RANKS), "sql", *flags, "-f", file_of(query)]

    def spark(self, queries: list[str]) -> list[tuple[float, Rows]]:
        command: Command = [self.options.python, DRIVERS / "pyspark_sql.py", self.scratch, *map(file_of, queries)]
        printed = subprocess.check_output(command, text=True, timeout=TIME_LIMIT * len(queries))
        return [(result["seconds"], result["rows"]) for result in map(json.loads, printed.splitlines())]

    def answer(self, program: str, query: str) -> Rows:
        if program == "spark":
            return self.spark([query])[0][1]
        duckdb = duckdb_command(as_csv(file_of(query).read_text()))
        command = self.faro(query, "--quiet") if program == "faro" else duckdb
        return rows_of(subprocess.check_output(command, text=True, timeout=TIME_LIMIT))

    def one_run(self) -> Iterator[tuple[str, str, float, Rows]]:
        """The programs take turns, so that a slow minute of the machine slows them all."""
        for query in self.options.queries:
            for program in "faro", *(peer for peer in self.options.peers if peer != "session"):
                touch_memory(self.input_size)
                start = time.perf_counter()
                rows = self.answer(program, query)
                yield program, query, time.perf_counter() - start, rows
        if "session" in self.options.peers:
            touch_memory(self.input_size)
            for query, (seconds, rows) in zip(self.options.queries, self.spark(self.options.queries)):
                yield "session", query, seconds, rows

    def speed(self) -> list[Row]:
        queries, peers = self.options.queries, self.options.peers
        times: dict[tuple[str, str], list[float]] = defaultdict(list)
        wrong = set()
        for _ in range(self.options.runs):
            for program, query, seconds, answer in self.one_run():
                is_right = rows_agree(answer, self.answers[query])
                log(f"query {query}, {program}: {seconds:.2f} s{'' if is_right else ', WRONG'}")
                times[program, query].append(seconds)
                wrong |= set() if is_right else {query}

        def row(title: str, summed: list[str], has_target: bool) -> Row:
            def totals(program: str) -> list[float]:
                return [sum(run) for run in zip(*(times[program, query] for query in summed))]

            cells, is_met = [title, f"{statistics.median(totals('faro')):.2f}"], True
            for peer in peers:
                ratio = statistics.median(ours / theirs for ours, theirs in zip(totals("faro"), totals(peer)))
                target = f" (at most {PEERS[peer][1]:g}×)" if has_target else ""
                cells += [f"{statistics.median(totals(peer)):.2f}", f"{ratio:.2f}×{target}"]
                is_met &= not has_target or ratio <= PEERS[peer][1]
            return Row(cells, is_met, wrong.isdisjoint(summed), "met" if has_target else "right")

        rows = [*(row(query, [query], False) for query in queries), row("All", queries, True)]
        print(f"\nWall time of whole commands, input cached; the median of {self.options.runs}.", end=" ")
        print(f"A ratio is the median of the ratios within each run. {TOUCHING}")
        titles = [title for peer in peers for title in (f"{PEERS[peer][0]}, s", f"Faro ÷ {PEERS[peer][0]}")]
        print_table(["Query", "Faro, s", *titles, "Result"], rows)
        return rows

    def peak(self, query: str) -> Row:
        budgets, printed = RANKS * self.options.memory, self.scratch / "answer.csv"
        command = self.faro(query, "--quiet", f"--memory={self.options.memory}M")
        start = time.perf_counter()
        try:
            with printed.open("w") as file, in_background(command, file) as launcher:
                samples = [processes.memory(launcher.pid) for _ in while_running(launcher)]
        except subprocess.CalledProcessError:
            return Row([query, "failed", "", ""], False)
        seconds = time.perf_counter() - start
        if not any(sample.arena_count == RANKS for sample in samples):
            raise RuntimeError("no sample saw an arena for each rank; try a larger --scale")
        peak, limit = max(samples).total / MIB, MOST_OF_BUDGET * budgets
        log(f"query {query}: {peak:.0f} MiB in {len(samples)} samples")
        cells = [query, f"{seconds:.2f}", f"{peak:.0f} MiB ({peak / budgets:.2f}×)", f"{limit:.0f} MiB"]
        return Row(cells, peak <= limit, rows_agree(rows_of(printed.read_text()), self.answers[query]))

    def memory(self) -> list[Row]:
        rows = [self.peak(query) for query in self.options.queries]
        print(f"\nOne run at `--memory {self.options.memory}M`, which the sampling slows.", end=" ")
        print("The peak is that of all processes, and in brackets as a multiple of the ranks' budgets.")
        print_table(["Query", "Faro, s", "Peak", "At most", "Result"], rows)
        return rows

    def survival(self, query: str) -> Row:
        command = self.faro(query, f"--inject={self.options.inject}", f"--memory={self.options.memory}M")
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT)
        seconds, was_lost = time.perf_counter() - start, bool(LOST_RANK.search(done.stderr))
        log(f"query {query}: {done.stderr if done.returncode else f'{seconds:.2f} s'}")
        if done.returncode:
            return Row([query, "failed", ""], False)
        is_right = rows_agree(rows_of(done.stdout), self.answers[query])
        return Row([query, f"{seconds:.2f}", "yes" if was_lost else "no"], was_lost, is_right, "right")

    def kill(self) -> list[Row]:
        rows = [self.survival(query) for query in self.options.queries]
        print(f"\nOne run with `--inject {self.options.inject} --memory {self.options.memory}M`.")
        print_table(["Query", "Faro, s", "A rank was lost", "Result"], rows)
        return rows


def versions(options: argparse.Namespace) -> str:
    duckdb = rows_of(output_of(duckdb_command(as_csv("SELECT version()"))))[0][0]
    found = [output_of([options.faro, "--version"]), f"DuckDB {duckdb}"]
    if "speed" in options.only and options.peers != ["duckdb"]:
        if not (spark := answer_of([options.python, "-c", "import pyspark; print(pyspark.__version__)"])):
            raise RuntimeError(f"{options.python} cannot import pyspark\n{HOW_TO_GET_SPARK}")
        found.append(f"Spark {spark}")
    return ", ".join(found)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=HOW_TO_GET_SPARK, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", type=some_of(SECTIONS), default=["speed"], help="with commas (default speed)")
    parser.add_argument("--queries", type=some_of(QUERIES), default=QUERIES, help="such as 1,9,21 (default all)")
    parser.add_argument("--peers", type=some_of(list(PEERS)), default="duckdb,spark", help="(default %(default)s)")
    parser.add_argument("--python", default=sys.executable, help="runs Spark")
    parser.add_argument("--memory", type=int, default=512, help="MiB, for memory and kill (default %(default)s)")
    parser.add_argument("--inject", default="kill,rank=1,at=map:50%", help="for kill (default %(default)s)")
    options = parse_options(
        parser,
        "keeps the tables for later runs, as tpch-SCALE",
        "1, the default, gives the largest table 6 million rows, and all tables 0.3 GB",
    )
    options.python = os.path.abspath(shutil.which(options.python) or options.python)
    # Both get the same one.
    library = duckdb_library(options.faro)
    os.environ["FARO_DUCKDB"] = os.path.abspath(library) if "/" in library else library
    keep_to_two_cores()
    print(f"{machine()}; {versions(options)}. Tables at scale {options.scale:g}.", flush=True)
    os.chdir(cached_tables(options.directory, options.scale))
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        sections = Sections(options, Path(scratch))
        rows = [row for name in options.only for row in getattr(sections, name)()]
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
