#!/usr/bin/env python3
"""What --follow costs: the time from a line's arrival to its result, a backlog beside the batch job, and what grows
over many batches.

Prints Markdown. The status is 1 if an output is wrong or a target is missed.
"""

import argparse
import gzip
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from harness import MIB, RANKS, Command, Row, exit_with, log, machine, output_of, parse_options, print_table, some_of, timed
from latency import footprint
from workloads import Workload, fingerprint_lines

SECTIONS = "latency", "python", "backlog", "costly", "level"
LATENCY_LIMIT, BACKLOG_SHARE, LEVEL_FACTOR = 0.5, 0.7, 1.1
ARRIVALS = 100
# The ranks remember the latest 1,000 jobs, after which nothing more should grow.
WARMING_BATCHES = 1100
WORDS = 500
TINY_FILES, TINY_SIZE, PACKED_FILES = 30000, 1000, 40
SCRIPT = """import sys, faro
faro.read_text(sys.argv[1]).flat_map(str.split).count_by_value().write_kv(sys.argv[2])
"""


@dataclass
class Follower:
    process: "subprocess.Popen[str]"
    written: int = 0

    def add(self, path: Path, line: str) -> float:
        """Returns the seconds until the follower says that the line is committed."""
        assert self.process.stdout
        start = time.perf_counter()
        with path.open("a") as file:
            self.written += file.write(line)
        for said in self.process.stdout:
            if json.loads(said).get("following", {}).get("consumed_bytes") == self.written:
                return time.perf_counter() - start
        raise RuntimeError("the follower has ended")


def files_below(directory: Path) -> list[Path]:
    return [Path(top, name) for top, _, names in os.walk(directory) for name in names]


def parts() -> list[Path]:
    return sorted(Path("out").glob("part-*"))


def cut_into_files(source: Path, directory: Path, count: int, size: int, is_packed: bool = False) -> Path:
    directory.mkdir()
    with source.open("rb") as file:
        for number in range(count):
            lines = b"".join(file.readlines(size))
            name, content = (f"{number}.gz", gzip.compress(lines, 1)) if is_packed else (str(number), lines)
            (directory / name).write_bytes(content)
    return directory


@dataclass
class Benchmark:
    options: argparse.Namespace

    @contextmanager
    def following(self, *options: str, job: str = "wordcount") -> Iterator[Follower]:
        for name in "in", "out":
            shutil.rmtree(name, ignore_errors=True)
        os.mkdir("in")
        command: Command = [self.options.faro, "-np", str(RANKS), "run", "--follow", "--json", *options, job]
        with subprocess.Popen([*command, "in", "out"], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Follower(process)
            finally:
                process.terminate()
                process.communicate()

    def count_of(self, word: str) -> int:
        return int(output_of([self.options.faro, "kv", "get", "out", word]).split()[1])

    def latency(self, job: str = "wordcount", remark: str = "") -> list[Row]:
        arrivals = max(round(ARRIVALS * self.options.scale), 5)
        with self.following(job=job) as follower:
            follower.add(Path("in/log"), "first\n")
            seconds = []
            for _ in range(arrivals):
                # So that lines come at any moment between two polls.
                time.sleep(random.random() / 10)
                seconds.append(follower.add(Path("in/log"), "line\n"))
        figures = f"{statistics.median(seconds):.3f} s, and at most {max(seconds):.3f} s"
        cells = [f"From a line's arrival to its count on disk{remark}, {arrivals} times", figures, f"{LATENCY_LIMIT} s"]
        return [Row(cells, max(seconds) < LATENCY_LIMIT, self.count_of("line") == arrivals)]

    def python(self) -> list[Row]:
        """The python3 of the PATH needs cloudpickle."""
        Path("words.py").write_text(SCRIPT)
        return self.latency("words.py", ", in Python")

    def race(self, title: str, job: list[str], source: Path, answer: Callable[[], list[Path]]) -> Row:
        """`answer` gives the lines of the follower's output."""
        def median(*arguments: str) -> float:
            seconds = []
            for _ in range(self.options.runs):
                shutil.rmtree("out", ignore_errors=True)
                seconds.append(timed([self.options.faro, "run", *job, "--quiet", *arguments, source, "out"]))
            return statistics.median(seconds)

        batch = median()
        expected = fingerprint_lines(parts() or self.scan())[0]
        followed = median("--follow=once")
        figures = f"{batch / followed:.0%}: {followed:.2f} s beside {batch:.2f} s"
        size = sum(path.stat().st_size for path in files_below(source) or [source])
        cells = [f"A backlog of {size / 1e6:,.0f} MB, {title}", figures, f"{BACKLOG_SHARE:.0%}"]
        return Row(cells, batch / followed >= BACKLOG_SHARE, fingerprint_lines(answer())[0] == expected)

    def scan(self) -> list[Path]:
        with open("scan", "wb") as file:
            subprocess.run([self.options.faro, "kv", "scan", "out"], stdout=file, check=True)
        return [Path("scan")]

    def backlog(self) -> list[Row]:
        size = round(1e9 * self.options.scale)
        source = Workload("Word count, zipf", "zipf", "wordcount", size, 0).input(self.options.directory)
        grep = ["grep", "-D", "pattern=q.*z"]
        return [
            self.race("word count", ["wordcount"], source, self.scan),
            self.race("grep", grep, source, parts),
        ]

    def costly(self) -> list[Row]:
        """Backlogs in which following costs most: it keeps a state for each key, and an entry for each file."""
        size = round(2e8 * self.options.scale)
        unique = Workload("Word count, unique", "unique", "wordcount", size // 2, 0).input(self.options.directory)
        zipf = Workload("Word count, zipf", "zipf", "wordcount", size, 0).input(self.options.directory)
        tiny_files = max(round(TINY_FILES * self.options.scale), 1)
        tiny = cut_into_files(zipf, Path("tiny"), tiny_files, TINY_SIZE)
        packed = cut_into_files(zipf, Path("packed"), PACKED_FILES, size // PACKED_FILES, is_packed=True)
        os.sync()
        return [
            self.race("each word once", ["wordcount"], unique, self.scan),
            self.race("the same beside a job that writes a keyed table", ["wordcount", "--output-format=kv"], unique, self.scan),
            self.race(f"{PACKED_FILES} gzip files", ["wordcount"], packed, self.scan),
            self.race(f"{tiny_files:,} files", ["wordcount"], tiny, self.scan),
        ]

    def level(self) -> list[Row]:
        """One log grows, and in every tenth batch a file is dropped and the one before it is removed."""
        batches = self.options.batches
        warming = min(WARMING_BATCHES, batches // 2)
        states: list[list[tuple[int, int, int, int]]] = [[], []]
        with self.following("--poll=1ms") as follower:
            for batch in range(1, batches + 1):
                follower.add(Path("in/log" if batch % 10 else f"in/drop-{batch}"), f"line word{batch % WORDS}\n")
                Path(f"in/drop-{batch - 10}").unlink(missing_ok=True)
                # Compaction makes the files come and go, so these are the most of a stretch of batches.
                for end, seen in zip((warming, batches), states):
                    if end - 32 < batch <= end:
                        time.sleep(0.02)
                        files = files_below(Path("out"))
                        logs = sum(path.stat().st_size for path in files if path.suffix == ".jsonl")
                        seen.append((*footprint(follower.process.pid), logs, len(files)))
                if batch % 1000 == 0:
                    log(f"{batch:,} batches")
        is_right = self.count_of("line") == batches
        measures = ("Memory of all processes, MiB", MIB), ("Descriptors", 1), ("Log, KiB", 1024), ("Files in OUTPUT", 1)
        rows = []
        for index, (title, unit) in enumerate(measures):
            before, after = (max(state[index] for state in seen) for seen in states)
            cells = [f"{title}, after {warming:,} and {batches:,} batches", f"{before / unit:.4g} and {after / unit:.4g}"]
            rows.append(Row([*cells, f"{LEVEL_FACTOR - 1:.0%} more"], after <= LEVEL_FACTOR * before, is_right))
        return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=10000, help="for what must stay level (default 10,000)")
    parser.add_argument("--only", type=some_of(SECTIONS), default=SECTIONS, help=f"some of {','.join(SECTIONS)}")
    options = parse_options(parser, "keeps the generated input, and holds the outputs")
    if options.batches < 64:
        parser.error("--batches must be at least 64")
    benchmark = Benchmark(options)
    print(f"{machine()}. Outputs are on disk, and synced.")
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        os.chdir(directory)
        rows = [row for section in options.only for row in getattr(benchmark, section)()]
    print_table(["Measure", "Faro", "Limit", "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
