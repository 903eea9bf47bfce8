#!/usr/bin/env python3
"""Times faro -np 2 beside its peers on two cores, checks every output, and prints Markdown.

All programs write to tmpfs. The status is 1 if an output is wrong or a target is missed. The sections:
  targets   word count, TeraSort and the README's job, beside DuckDB
  general   prose, long keys, URLs, sorted input and equal keys, beside DuckDB
  scaling   2 ranks beside 1 rank with 1 slot
  peers     Faro beside DuckDB, Polars, Spark, Hadoop and GNU sort, as a table and a plot
"""

import argparse
import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Sequence

from harness import (
    HERE,
    RANKS,
    TOUCHING,
    Command,
    Row,
    add_tmpfs_option,
    directory_in_memory,
    exit_with,
    keep_to_two_cores,
    log,
    machine,
    mpi_version,
    output_of,
    parse_options,
    print_table,
    some_of,
)
from peers import HOW_TO_GET_PEERS, Program, find_peers
from runner import Runner, faro_program
from speed_plot import plot
from workloads import Workload

SECTIONS = "targets", "general", "scaling", "peers"
PEERS = "duckdb", "polars", "spark", "hadoop", "sort"
PROSE = Path("/usr/share/common-licenses"), Path("/usr/share/doc")
GENERAL_KINDS = {
    "prose": "prose",
    "long": "keys of 100 to 400 bytes",
    "urls": "URLs that share 61 bytes",
    "sorted": "sorted keys",
    "equal": "all keys equal",
}
BESIDE_DUCKDB = ["Workload", "Faro, s", "DuckDB, s", "Speed-up", "Must", "Aim", "Result"]


def readme_job() -> str:
    job = re.search(r"```c\n(.*?)```", (HERE.parent / "README.md").read_text(), re.DOTALL)
    if not job:
        raise RuntimeError("README.md has no job in C")
    return job[1]


class Sections:
    """A method for each of SECTIONS, which prints its table and returns its rows."""

    def __init__(self, options: argparse.Namespace, scratch: Path, outputs: Path) -> None:
        self.options, self.scratch, self.runner = options, scratch, Runner(options, outputs)
        self.faro = faro_program(options.faro)
        self.installed = find_peers(options.duckdb_python, scratch)
        self.zipf = Workload("Word count, zipf", "zipf", "wordcount", self.size(1e9), 4)
        self.unique = Workload("Word count, unique", "unique", "wordcount", self.size(5e8), 2.5)
        self.tera = Workload("TeraSort", "tera", "terasort", self.size(1e9), 3.5)
        prose = {"prose": tuple(path.resolve() for path in options.prose or PROSE)}
        self.varied = [
            Workload(f"{verb}, {title}", kind, job, self.size(1e9), 1.5, prose.get(kind, ()))
            for kind, title in GENERAL_KINDS.items()
            for verb, job in (("Word count", "wordcount"), ("Sort", "sort"))
        ]

    def size(self, full: float) -> int:
        return int(round(full * self.options.scale))

    def duckdb(self) -> Program:
        if program := self.installed["duckdb"]:
            return program
        raise RuntimeError(f"{self.options.duckdb_python} cannot import duckdb\n{HOW_TO_GET_PEERS}")

    def prepare(self) -> None:
        needs = {"scaling": [self.zipf], "general": self.varied}
        for section in self.options.only:
            for workload in needs.get(section, [self.zipf, self.unique, self.tera]):
                workload.input(self.options.directory)

    def print_method(self) -> None:
        options = self.options
        versions = [output_of([options.faro, "--version"]), mpi_version(options.faro)]
        versions += [f"{peer.name} {peer.version}" for peer in self.installed.values() if peer]
        print(f"{machine()}; {', '.join(versions)}.")
        print(
            f"Wall time of the whole process, input cached: the median of {options.runs} runs, "
            f"with the programs taking turns. Faro is `faro -np {RANKS}` with default options. "
            "All programs write to tmpfs. Every run's output is checked: counts must agree with "
            "those of all other runs, and a sort must hold its input's lines in order."
        )
        print(TOUCHING)
        if options.scale != 1:
            print(f"A trial at scale {options.scale:g}: the targets are meant for scale 1.")
        sys.stdout.flush()

    def speedup(
        self, workload: Workload, title: str, seconds: Sequence[float], must: float, aim: float
    ) -> Row:
        ours, theirs = seconds
        cells = [title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"]
        cells += [f"{goal:g}×" for goal in (must, aim)]
        return Row(cells, theirs / ours >= must, self.runner.outputs_agree(workload))

    def beside_duckdb(self, workload: Workload, aim: float) -> Row:
        seconds = self.runner.medians(workload, self.faro, self.duckdb())
        title = self.runner.title(workload)
        return self.speedup(workload, title, seconds, workload.speedup_target, aim)

    def targets(self) -> list[Row]:
        job = self.scratch / "count.c"
        job.write_text(readme_job())
        readme = faro_program(self.options.faro, "the README's job", file=str(job))
        _, *plain = self.runner.medians(self.zipf, self.faro, readme, self.duckdb())
        rows = [
            self.beside_duckdb(self.zipf, 6),
            self.beside_duckdb(self.unique, 4),
            self.beside_duckdb(self.tera, 6),
            self.speedup(self.zipf, "The README's word count in C, zipf", plain, 3, 4),
        ]
        print_table(BESIDE_DUCKDB, rows)
        return rows

    def scaling(self) -> list[Row]:
        one = faro_program(self.options.faro, "1 rank", "--slots", "1", ranks=1)

        def command(job: str, source: Path, output: Path) -> Command:
            first, second = (
                shlex.join(map(str, one.command(job, source, place)))
                for place in (output, output.with_name("twin"))
            )
            remove = f"rm -r {shlex.quote(str(output.with_name('twin')))}"
            return ["bash", "-ec", f"{first} & {second}; wait $!; {remove}"]

        twins = Program("1 rank, twice at once", command)
        two = faro_program(self.options.faro, "2 ranks")
        *seconds, both = self.runner.medians(self.zipf, two, one, twins)
        rows = [self.speedup(self.zipf, self.runner.title(self.zipf), seconds, 1.7, 1.9)]
        times = "2 ranks, s", "1 rank with 1 slot, s"
        print_table(["Workload", *times, "Speed-up", "Must", "Aim", "Result"], rows)
        print(
            f"\nTwo separate jobs of 1 rank at once took {both:.2f} s, so this machine's second "
            f"core gives at most {2 * seconds[1] / both:.2f}×."
        )
        return rows

    def general(self) -> list[Row]:
        rows = [self.beside_duckdb(workload, 3) for workload in self.varied]
        print_table(BESIDE_DUCKDB, rows)
        sources = " and ".join(f"`{path}`" for path in self.options.prose or PROSE)
        print(
            f"\nThe prose is the text under {sources}, with single spaces. Where it runs out, it "
            "starts again with its alphabet shuffled, so that new words and lines keep coming."
        )
        return rows

    def peers(self) -> list[Row]:
        peers = [peer for name in self.options.peers if (peer := self.installed[name])]
        if missing := [name for name in self.options.peers if not self.installed[name]]:
            log(f"Left out, because not installed: {', '.join(missing)}.\n{HOW_TO_GET_PEERS}")
        names = ["Faro", *(peer.name for peer in peers)]
        rows, panels = [], {}
        for workload in self.zipf, self.unique, self.tera:
            ours, *others = self.runner.medians(workload, self.faro, *peers)
            title = self.runner.title(workload)
            panels[title] = dict(zip(names, (ours, *others)))
            cells = [f"{seconds:.2f} ({seconds / ours:.1f}×)" for seconds in others]
            agree = self.runner.outputs_agree(workload)
            rows.append(Row([title, f"{ours:.2f}", *cells], True, agree, "agree"))
        print_table(["Workload", *(f"{name}, s" for name in names), "Outputs"], rows)
        print("\nIn brackets: the time as a multiple of Faro's.")
        if slow := [peer.name for peer in peers if peer.slow]:
            print(f"The slow peers ({', '.join(slow)}) ran only once, so their times are rough.")
            print("Spark is `local[2]`, Hadoop its local runner, and GNU sort counts with `uniq`.")
        if all(row.output_right for row in rows):
            path = self.options.plot or self.options.directory / "speed.svg"
            path.write_text(plot(panels), encoding="utf-8")
            print(f"\n![Wall time of Faro and its peers]({path.name})")
            log(f"The plot is {path}")
        return rows


def parse_own_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=HOW_TO_GET_PEERS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--only", type=some_of(SECTIONS), default=SECTIONS, help="sections, with commas between")
    add("--peers", type=some_of(PEERS), default=PEERS, help=f"some of {','.join(PEERS)}")
    add("--duckdb-python", default=sys.executable, help="a Python that has the peers")
    add("--plot", type=Path, help="the SVG to write (default: speed.svg in the directory)")
    add("--prose", type=Path, action="append", help="a text or a folder (default: /usr/share/doc)")
    add("--prepare", action="store_true", help="only make the sections' inputs")
    add_tmpfs_option(parser)
    options = parse_options(parser, "keeps the inputs (7.5 GB) for later runs")
    for path in (options.prose or []) + ([options.plot.parent] if options.plot else []):
        if not path.exists():
            parser.error(f"{path} does not exist")
    return options


def main() -> int:
    options = parse_own_options()
    keep_to_two_cores()
    on_disk = tempfile.TemporaryDirectory(dir=options.directory)
    with on_disk as scratch, directory_in_memory(options.tmpfs) as outputs:
        sections = Sections(options, Path(scratch), Path(outputs))
        if options.prepare:
            sections.prepare()
            return 0
        if {"targets", "general"} & set(options.only):
            sections.duckdb()
        sections.print_method()
        rows = [row for name in options.only for row in getattr(sections, name)()]
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
