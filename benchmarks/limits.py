#!/usr/bin/env python3
"""Measures the peak memory of faro -np 2 on jobs that strain the budget, and an idle rank's CPU.

Memory is that of all the run's processes, mpirun among them, sampled from /proc. Each output must
have the lines that the job gives with ample memory and plain input. Prints Markdown. The status is 1
if an output is wrong or a limit is passed. The sections:
  sort        TeraSort of 1 GB
  pairs       2,000 maps that each have something for 2,000 reducers
  histogram   Streaming's ValueHistogram, with millions of values under one key
  topn        topn, for many rows and for many groups
  mapjoin     mapjoin with a table that is larger than the budget
  decoders    compressed files, read by several slots at once
  idle        the CPU that ranks take while their only task sleeps
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from typing import Iterable, Iterator

import processes
from harness import (
    HERE,
    MIB,
    RANKS,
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
    while_running,
)
from tables import cached_sales
from workloads import Workload, fingerprint_lines

SECTIONS = "sort", "pairs", "histogram", "topn", "mapjoin", "decoders", "idle"
CODECS = "gzip", "bzip2", "zstd", "lz4", "snappy"
MOST_OF_BUDGET = 1.25
IDLE_LIMIT = 0.05
IDLE_SECONDS = 5


class Sections:
    """A method for each of SECTIONS, which yields its rows."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.output = options, scratch, scratch / "output"

    def size(self, full: float) -> int:
        return max(round(full * float(self.options.scale)), 1)

    def generated(self, kind: str, size: float) -> Path:
        return Workload(kind, kind, "", self.size(size), 0).input(self.options.directory)

    def written(self, name: str, lines: Iterable[str]) -> Path:
        with (self.scratch / name).open("w") as file:
            file.writelines(lines)
        return self.scratch / name

    def command(self, job: Command, *flags: str) -> Command:
        """The job is all that comes before the output."""
        return [self.options.faro, "-np", str(RANKS), *job, self.output, "--quiet", *flags]

    def take_output(self) -> str:
        parts = sorted(self.output.glob("part-*"))
        if not any(part.stat().st_size for part in parts):
            raise RuntimeError("the output is empty")
        contents, _ = fingerprint_lines(parts)
        shutil.rmtree(self.output)
        return contents

    def answer(self, job: Command) -> str:
        output_of(self.command(job))
        return self.take_output()

    def peak(self, title: str, job: Command, budget: int = 64, answer: str = "") -> Row:
        answer, right = answer or self.answer(job), True
        samples: list[processes.Memory] = []
        for _ in range(self.options.runs):
            with in_background(self.command(job, f"--memory={budget}M")) as launcher:
                samples += [processes.memory(launcher.pid) for _ in while_running(launcher)]
            right &= self.take_output() == answer
        if not any(sample.arena_count == RANKS for sample in samples):
            raise RuntimeError("no sample saw an arena for each rank; try a larger --scale")
        peak, budgets = max(samples).total / MIB, RANKS * budget
        log(f"{title}: {peak:.0f} MiB in {len(samples)} samples")
        cells = [f"{title}, `--memory {budget}M`", f"{peak:.0f} MiB ({peak / budgets:.2f}×)"]
        limit = MOST_OF_BUDGET * budgets
        return Row([*cells, f"{limit:.0f} MiB"], peak <= limit, right)

    def sort(self) -> Iterator[Row]:
        source = self.generated("tera", 1e9)
        title = f"TeraSort, {source.stat().st_size / 1e6:,.0f} MB"
        yield self.peak(title, ["run", "terasort", source], 128, fingerprint_lines([source])[0])

    def pairs(self) -> Iterator[Row]:
        source, tasks = self.generated("unique", 2e8), min(self.size(20000), 2000)
        job: Command = ["run", "wordcount", source]
        shape = f"--split-size={source.stat().st_size // tasks}", f"--reducers={tasks}"
        title = f"Word count, {tasks:,} maps × {tasks:,} reducers"
        yield self.peak(title, [*job, *shape], answer=self.answer(job))

    def histogram(self) -> Iterator[Row]:
        count = self.size(5e6)
        source = self.written("values", (f"ValueHistogram:hot\tvalue{n}\n" for n in range(count)))
        job: Command = ["streaming", "-mapper", "cat", "-reducer", "aggregate", "-input", source]
        yield self.peak(f"`ValueHistogram`, {count:,} values of one key", [*job, "-output"])

    def topn(self) -> Iterator[Row]:
        source = cached_sales(self.options.directory, self.size(2e8))
        job: Command = ["run", "topn", "-Dby=weight", source]
        yield self.peak(f"`topn`, {self.size(2e6):,} rows", [*job, f"-Dn={self.size(2e6)}"])
        yield self.peak("`topn`, 10 rows of each customer", [*job, "-Dgroup=customer"])

    def mapjoin(self) -> Iterator[Row]:
        left = cached_sales(self.options.directory, self.size(2e8))
        rows = (f"{n},{n:090}\n" if n else "id,remark\n" for n in range(self.size(2e6)))
        right = self.written("remarks.csv", rows)
        title = f"`mapjoin` with a table of {right.stat().st_size / 1e6:,.0f} MB"
        yield self.peak(title, ["run", "mapjoin", "-Don=id", left, right])

    def decoders(self) -> Iterator[Row]:
        source, packed = self.generated("zipf", 2e8), self.scratch / "packed"
        count: Command = ["run", "wordcount", "--slots=4"]
        answer = self.answer([*count, source])
        copy: Command = ["run", "grep", "-Dpattern=^", "-Dmapreduce.job.maps=8", source]
        for codec in CODECS:
            output_of(self.command(copy, f"--compress={codec}"))
            self.output.rename(packed)
            yield self.peak(f"8 files in {codec} on 8 slots", [*count, packed], answer=answer)
            shutil.rmtree(packed)

    def idle(self) -> Iterator[Row]:
        source, started = self.written("one-line", ["sleep\n"]), self.scratch / "started"
        flags = f"-Dstarted={started}", f"-Dseconds={IDLE_SECONDS + 2}"
        with in_background(self.command(["run", HERE / "idle_job.c", source], *flags)) as launcher:
            for _ in while_running(launcher):
                if started.exists():
                    break
            start = time.monotonic()
            before = {rank: processes.cpu_seconds(rank) for rank in processes.ranks(launcher.pid)}
            time.sleep(IDLE_SECONDS)
            used = [processes.cpu_seconds(rank) - seconds for rank, seconds in before.items()]
            elapsed = time.monotonic() - start
            if len(used) != RANKS or set(processes.ranks(launcher.pid)) != set(before):
                raise RuntimeError(f"the sleeping job did not keep {RANKS} ranks up")
        shutil.rmtree(self.output)
        share = max(used) / elapsed
        cells = ["CPU of the busier idle rank", f"{share:.1%} of a core", f"{IDLE_LIMIT:.0%}"]
        yield Row(cells, share < IDLE_LIMIT)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", type=some_of(SECTIONS), default=SECTIONS, help="with commas")
    options = parse_options(parser, "keeps the inputs (1.6 GB) for later runs")
    keep_to_two_cores()
    print(f"{machine()}; {output_of([options.faro, '--version'])}.")
    print(
        f"The peak of all processes of `faro -np {RANKS}` over {options.runs} runs, and in brackets "
        "as a multiple of the ranks' budgets.",
        flush=True,
    )
    with tempfile.TemporaryDirectory(dir=options.directory) as scratch:
        sections = Sections(options, Path(scratch))
        rows = [row for name in options.only for row in getattr(sections, name)()]
    print_table(["Measure", "Faro", "At most", "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
