#!/usr/bin/env python3
"""Times TeraSort from disk to disk, until it is synced, beside a program that shows the limit.

Checks every output, and prints Markdown. The status is 1 if one is wrong or a target is missed.
The sections:
  small   1 GB, with default options
  large   10 GB at --memory 512M; needs 35 GB of disk, of which the input stays
  sync    what waiting for the disk costs, beside --sync off followed by a sync

The limit is a single-purpose sort of 100-byte records on two threads, run as PROGRAM INPUT OUTDIR.
It writes OUTDIR/part-*, and is followed by a sync of those. For the large sort, the variable SCRATCH
names a directory on disk for its intermediate data. Without --limit, only Faro is measured.
"""

import argparse
import os
import resource
import shlex
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from harness import (
    TOUCHING,
    Command,
    Row,
    exit_with,
    is_tmpfs,
    keep_to_two_cores,
    machine,
    output_of,
    parse_options,
    print_table,
    some_of,
    timed,
)
from peers import Program
from runner import Runner, faro_program
from workloads import Workload

SECTIONS = "small", "large", "sync"
MOST_TIME, AIMED_TIME, MOST_WRITTEN = 1.35, 1.1, 2.1
BLOCK = 512


@dataclass
class Measures:
    """Of a program's runs. Bytes count when they are written to a file on disk, also if it is
    removed before they leave the page cache."""

    seconds: list[float] = field(default_factory=list)
    written: list[int] = field(default_factory=list)

    def time(self, command: Command) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
        self.seconds.append(timed(command))
        blocks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before
        self.written.append(blocks * BLOCK)
        return self.seconds[-1]

    def written_for_each_read(self, workload: Workload) -> float:
        if min(self.written) < 0.99 * workload.size:
            raise RuntimeError("this system does not count all that a program writes")
        return statistics.median(self.written) / workload.size


def then_sync(program: Program) -> Program:
    def command(job: str, source: Path, output: Path) -> Command:
        first = shlex.join(map(str, program.command(job, source, output)))
        return ["bash", "-ec", f'{first}; sync "$0"/part-* "$0"', output]

    return Program(f"{program.name}, then sync", command)


def limit_program(path: Path, scratch: Optional[Path]) -> Program:
    def command(job: str, source: Path, output: Path) -> Command:
        output.mkdir()
        setting = [f"SCRATCH={scratch}"] if scratch else ["-u", "SCRATCH"]
        return ["env", *setting, path, source, output]

    return then_sync(Program(path.name, command))


def sort_beside_limit(
    options: argparse.Namespace, runner: Runner, workload: Workload, memory: str = ""
) -> list[Row]:
    scratch = runner.output.parent
    flags = [f"--memory={memory}", f"--scratch={scratch}"] if memory else []
    ours, theirs = Measures(), Measures()
    turns = [(faro_program(options.faro, "Faro", *flags), ours)]
    if options.limit:
        turns.append((limit_program(options.limit, scratch if memory else None), theirs))
    for _ in range(options.runs):
        for program, measures in turns:
            runner.run(workload, program, measures.time)

    title = runner.title(workload) + (f", `--memory {memory}`" if memory else "")
    right, written = runner.outputs_agree(workload), ours.written_for_each_read(workload)
    seconds = statistics.median(ours.seconds)
    time = Row([f"{title}: seconds", f"{seconds:.2f}", "", "", "", ""], True, right, "")
    cells = [f"{title}: bytes written for each read", f"{written:.2f}", "", ""]
    if options.limit:
        least = statistics.median(theirs.seconds)
        time.cells[2:] = f"{least:.2f}", f"{seconds / least:.2f}×", f"{MOST_TIME}×", f"{AIMED_TIME}×"
        time.target_met, time.success = seconds / least <= MOST_TIME, "met"
        cells[2] = f"{theirs.written_for_each_read(workload):.2f}"
    return [time, Row([*cells, f"{MOST_WRITTEN}", ""], written <= MOST_WRITTEN, right)]


def cost_of_sync(faro: Path, runner: Runner, workload: Workload) -> Row:
    unsynced = faro_program(faro, "Faro, unsynced", "--sync=off")
    synced, *others = runner.medians(workload, faro_program(faro), unsynced, then_sync(unsynced))
    cells = [runner.title(workload), f"{synced:.2f}"]
    cells += [f"{seconds:.2f} ({seconds / synced:.2f}×)" for seconds in others]
    return Row(cells, True, runner.outputs_agree(workload), "agree")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", type=some_of(SECTIONS), default=SECTIONS, help="with commas")
    parser.add_argument("--limit", type=Path, metavar="PROGRAM", help="to time beside Faro")
    options = parse_options(parser, "on the disk to be timed; keeps the inputs for later runs")
    if options.limit and not os.access(options.limit, os.X_OK):
        parser.error(f"{options.limit} is not a program")
    if is_tmpfs(options.directory):
        parser.error(f"{options.directory} is not on a disk")
    options.limit = options.limit and options.limit.resolve()
    keep_to_two_cores()
    print(f"{machine()}; {output_of([options.faro, '--version'])}.")
    print(
        f"Wall time of the whole process until its output is synced, input cached: the median of "
        f"{options.runs} runs, with the programs taking turns. {TOUCHING}",
        flush=True,
    )
    size = round(1e7 * options.scale) * 100
    small, large = (Workload("TeraSort", "tera", "terasort", n, 0) for n in (size, 10 * size))
    rows = []
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        runner = Runner(options, Path(scratch))
        if "small" in options.only:
            rows += sort_beside_limit(options, runner, small)
        if "large" in options.only:
            memory = f"{max(round(512 * options.scale), 32)}M"
            rows += sort_beside_limit(options, runner, large, memory)
        if rows:
            print_table(["Measure", "Faro", "The limit", "Ratio", "At most", "Aim", "Result"], rows)
        if "sync" in options.only:
            zipf = Workload("Word count, zipf", "zipf", "wordcount", size, 0)
            costs = [cost_of_sync(options.faro, runner, workload) for workload in (zipf, small)]
            times = "By default, s", "`--sync off`, s", "The same and then `sync`, s"
            print_table(["Workload", *times, "Outputs"], costs)
            rows += costs
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
