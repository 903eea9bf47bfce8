#!/usr/bin/env python3
"""Times a word count over one .bz2 file with faro -np 2, beside bzip2 -dc alone.

It also gives the most that decoding with libbz2 could reach: the count over the plain text, plus
bzip2's own time shared perfectly between the ranks.

Prints Markdown. The status is 1 if the output is wrong or the target is missed.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import RANKS, TIME_LIMIT, Row, exit_with, machine, mpi_version, output_of, parse_options, print_table, timed
from workloads import Workload, chunks

TEXT_SIZE = 62e6  # which packs to about 30 MB
TARGET = 1.7


def packed_copy(text: Path) -> Path:
    """Makes the file unless the cache has it, and brings it into the page cache."""
    path = text.with_suffix(".bz2")
    if not path.exists():
        partial = text.with_suffix(".partial")
        with partial.open("wb") as file:
            subprocess.run(["bzip2", "-c", text], stdout=file, check=True, timeout=TIME_LIMIT)
        partial.rename(path)
    for _ in chunks([path]):
        pass
    return path


def time_bzip2(packed: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["bzip2", "-dc", packed], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compare(faro: Path, workload: Workload, cache: Path, output: Path, runs: int) -> Row:
    answers = set()

    def count_words(source: Path) -> float:
        seconds = timed([faro, "-np", str(RANKS), "run", workload.job, "--quiet", source, output])
        answers.add(workload.fingerprint(output))
        shutil.rmtree(output)
        return seconds

    text = workload.input(cache)
    packed = packed_copy(text)
    rounds = [(count_words(text), count_words(packed), time_bzip2(packed)) for _ in range(runs)]
    plain, ours, theirs = (statistics.median(times) for times in zip(*rounds))
    with_libbz2 = plain + theirs / RANKS
    title = f"{workload.title}, {packed.stat().st_size / 1e6:.0f} MB of bzip2"
    cells = [title, f"{ours:.2f}", f"{theirs:.2f}"]
    cells += [f"{theirs / with_libbz2:.2f}×", f"{theirs / ours:.2f}×", f"{TARGET}×"]
    return Row(cells, theirs / ours >= workload.speedup_target, len(answers) == 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options = parse_options(parser, "keeps the inputs (92 MB) for later runs")
    faro, cache = options.faro, options.directory
    size = round(TEXT_SIZE * options.scale)
    workload = Workload("Word count, zipf", "zipf", "wordcount", size, TARGET)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        row = compare(faro, workload, cache, Path(scratch, "output"), options.runs)
    print(f"{machine()}; {output_of([faro, '--version'])}, {mpi_version(faro)}.")
    print(f"Wall time of the whole process, input cached; the median of {options.runs}.")
    if options.scale != 1:
        print(f"A trial at scale {options.scale:g}: the target is meant for scale 1.")
    times = ["Faro, s", "bzip2 -dc, s"]
    print_table(["Workload", *times, "At best with libbz2", "Speed-up", "Target", "Result"], [row])
    return 0 if row.target_met and row.output_right else 1


if __name__ == "__main__":
    exit_with(main)
