#!/usr/bin/env python3
"""What a 1 KB word count costs: alone, under mpirun, as a step of a chain, and on a server.

Prints Markdown. The status is 1 if an output is wrong or a target is missed.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import processes
from harness import HERE, MIB, RANKS, Command, Row, exit_with, machine, mpi_version, print_table, timed

TEXT = "".join(f"word{line % 37} and {line % 11} more\n" for line in range(58))
COUNTS = sorted(f"{word}\t{count}" for word, count in Counter(TEXT.split()).items())
CHAIN_ROUNDS = 200
SERVED_JOBS = 1000
EMPTY_MPI_PROGRAM = """#include <mpi.h>
int main(void) { MPI_Init(0, 0); return MPI_Finalize(); }"""


def timed_count(command: Command) -> float:
    seconds = timed([*command, "in", "out"])
    lines = "".join(part.read_text() for part in Path("out").glob("part-*")).splitlines()
    if sorted(lines) != COUNTS:
        raise RuntimeError(f"wrong output from {command}")
    shutil.rmtree("out")
    return seconds


def within(title: str, seconds: float, limit: float) -> Row:
    return Row([title, f"{seconds * 1000:.1f} ms", f"{limit * 1000:g} ms"], seconds < limit)


def footprint(server: int) -> tuple[int, int]:
    """Bytes and descriptors of all its processes. Libraries' pages are left out, since other
    programs share them."""
    memory = descriptors = 0
    for pid in processes.family(server):
        sizes = re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", processes.read(pid, "status"))
        memory += 1024 * sum(map(int, sizes))
        descriptors += len(os.listdir(f"/proc/{pid}/fd"))
    return memory, descriptors


@dataclass
class Benchmark:
    faro: Path
    runs: int

    def median(self, *arguments: str) -> float:
        command: Command = [self.faro, *arguments, "--quiet"]
        return statistics.median(timed_count(command) for _ in range(self.runs))

    def alone(self) -> Row:
        return within("A 1 KB job with no launcher", self.median("run", "wordcount"), 0.05)

    def launched(self) -> Row:
        subprocess.run("mpicc -x c - -o empty".split(), input=EMPTY_MPI_PROGRAM.encode(), check=True)
        mpirun = ["mpirun", "--allow-run-as-root", "-np", str(RANKS), "./empty"]
        empty = statistics.median(timed(mpirun) for _ in range(self.runs))
        job = self.median("-np", str(RANKS), "run", "wordcount")
        title = f"The same on {RANKS} ranks ({job:.2f} s), over an empty `mpirun` ({empty:.2f} s)"
        return within(title, job - empty, 0.1)

    def chained(self) -> Row:
        chain = "-np", str(RANKS), "run", str(HERE / "tiny_chain.c")
        extra = self.median(*chain, "-D", f"rounds={CHAIN_ROUNDS}") - self.median(*chain)
        return within("One more step of a chain", extra / CHAIN_ROUNDS, 0.02)

    def served(self) -> list[Row]:
        serve: Command = [self.faro, "-np", str(RANKS), "serve", "--socket", "socket"]
        submit: Command = [self.faro, *"submit --socket socket run wordcount --quiet".split()]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                if not server.stdout or not re.search(r"\bready\b", server.stdout.readline()):
                    raise RuntimeError("the server did not start")
                for _ in range(100):
                    timed_count(submit)
                memory, descriptors = footprint(server.pid)
                seconds = statistics.median(timed_count(submit) for _ in range(SERVED_JOBS))
                later_memory, later_descriptors = footprint(server.pid)
            finally:
                server.terminate()
        after = f"before and after {SERVED_JOBS:,} more"
        sizes = f"{memory / MIB:.1f} and {later_memory / MIB:.1f} MiB"
        return [
            within("A submitted job", seconds, 0.05),
            Row([f"The server's memory {after}", sizes, "10% more"], later_memory < 1.1 * memory),
            Row(
                [f"Its descriptors {after}", f"{descriptors} and {later_descriptors}", "no more"],
                later_descriptors <= descriptors,
            ),
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faro", type=Path, default=HERE.parent / "build" / "faro")
    parser.add_argument("--runs", type=int, default=9, help="of each command (default 9)")
    options = parser.parse_args()
    benchmark = Benchmark(options.faro.resolve(), options.runs)
    print(f"{machine()}; {mpi_version(benchmark.faro)}. Medians of the whole process's wall time.")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        Path("in").write_text(TEXT)
        rows = [benchmark.alone(), benchmark.launched(), benchmark.chained(), *benchmark.served()]
    print_table(["Measure", "Faro", "Limit", "Result"], rows)
    return 0 if all(row.target_met for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
