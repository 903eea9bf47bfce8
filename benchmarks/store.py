#!/usr/bin/env python3
"""Times the block store: a put beside cp, a word count beside one on a plain file, and an opening.

The opening is of a namespace that many_files.c writes. Its replicas are empty stand-ins, three to a
block, since opening a store lists replicas and reads none.

Prints Markdown. The status is 1 if an output is wrong or a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import RANKS, Row, exit_with, machine, mpi_version, output_of, parse_options, print_table, timed
from workloads import Workload

TEXT_SIZE = 1e9
FILES = 1e6
REPLICAS = 3
PUT_TARGET, COUNT_TARGET, OPENING_SECONDS, BYTES_PER_FILE = 1.5, 1.15, 5, 300
LINKS_PER_FILE = 30000


def medians(runs: int, *contenders: Callable[[], float]) -> list[float]:
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]


def ratio_row(title: str, ours: float, theirs: float, target: float, is_right: bool) -> Row:
    cells = [title, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}×", f"{target}×"]
    return Row(cells, ours / theirs <= target, is_right)


def fs(faro: Path, store: Path, ranks: int = 0) -> list[str | Path]:
    launcher = ["-np", str(ranks)] if ranks else []
    return [faro, *launcher, "fs", "--store", store]


def compare_put(faro: Path, text: Path, scratch: Path, runs: int) -> Row:
    """Leaves the text in scratch/store as /text."""
    store, copies = scratch / "store", scratch / "copies"

    def afresh(directory: Path, command: list[str | Path]) -> float:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        os.sync()
        return timed(command)

    script = f'for n in $(seq {REPLICAS}); do cp --reflink=never "$0" "$1/$n"; done; sync "$1"/*'
    ours, theirs = medians(
        runs,
        lambda: afresh(store, [*fs(faro, store, REPLICAS), "-put", text, "/text"]),
        lambda: afresh(copies, ["sh", "-ec", script, text, copies]),
    )
    shutil.rmtree(copies)
    same = subprocess.run(["sh", "-c", '"$@" | cmp - "$0"', text, *fs(faro, store), "-cat", "/text"])
    stored = sum(path.stat().st_size for path in store.glob("*/blocks/*"))
    is_right = not same.returncode and stored >= REPLICAS * text.stat().st_size
    title = f"Put of {text.stat().st_size / 1e6:.0f} MB on {REPLICAS} ranks; {REPLICAS} cp and a sync"
    return ratio_row(title, ours, theirs, PUT_TARGET, is_right)


def compare_count(faro: Path, workload: Workload, text: Path, scratch: Path, runs: int) -> Row:
    answers, output = set(), scratch / "output"

    def count_words(*source: str | Path) -> float:
        seconds = timed([faro, "-np", str(RANKS), "run", workload.job, "--quiet", *source, output])
        answers.add(workload.fingerprint(output))
        shutil.rmtree(output)
        return seconds

    ours, theirs = medians(
        runs,
        lambda: count_words("--store", scratch / "store", "faro:///text"),
        lambda: count_words(text),
    )
    title = f"Word count on {RANKS} ranks; from a plain file"
    return ratio_row(title, ours, theirs, COUNT_TARGET, len(answers) == 1)


def fill_namespace(faro: Path, store: Path, files: int) -> None:
    subprocess.run(["make", "-s", "-C", faro.parent, "benchmarks/many_files"], check=True, stdout=2)
    subprocess.run([*fs(faro, store, REPLICAS), "-mkdir", "/data"], check=True)
    output_of([faro, "admin", "--store", store, "-checkpoint"])
    images = list(store.glob("*/journal/image-*"))
    larger = subprocess.check_output([faro.parent / "benchmarks/many_files", images[0], str(files)])
    for image in images:
        image.write_bytes(larger)
    for blocks in store.glob("*/blocks"):
        for number in range(files):
            original = f"{store}/stand-in-{blocks.parent.name}-{number // LINKS_PER_FILE}"
            if not number % LINKS_PER_FILE:
                Path(original).touch()
            os.link(original, f"{blocks}/blk_{number + 1:016x}")


def peak_memory(faro: Path, store: Path) -> int:
    """Of the whole process, read while it has the store open and waits to print more."""
    with subprocess.Popen([*fs(faro, store), "-ls", "-R", "/"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.read(1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def measure_opening(faro: Path, scratch: Path, files: int, runs: int) -> list[Row]:
    store = scratch / "crowded"
    fill_namespace(faro, store, files)
    (seconds,) = medians(runs, lambda: timed([*fs(faro, store), "-test", "-d", "/"]))
    each = peak_memory(faro, store) / files
    is_right = output_of([*fs(faro, store), "-count", "/"]).split()[1] == str(files)
    opening = [f"Opening {files:,} files", f"{seconds:.2f} s", "", "", f"{OPENING_SECONDS} s"]
    size = ["Memory for each", f"{each:.0f} B", "", "", f"{BYTES_PER_FILE} B"]
    return [Row(opening, seconds < OPENING_SECONDS, is_right), Row(size, each < BYTES_PER_FILE, is_right)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options = parse_options(parser, "keeps the input (1 GB), and needs 6 GB more")
    faro, cache = options.faro, options.directory
    size = round(TEXT_SIZE * options.scale)
    workload = Workload("Word count, zipf", "zipf", "wordcount", size, COUNT_TARGET)
    text = workload.input(cache)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        scratch = Path(name)
        rows = [compare_put(faro, text, scratch, options.runs)]
        rows.append(compare_count(faro, workload, text, scratch, options.runs))
        rows += measure_opening(faro, scratch, round(FILES * options.scale), options.runs)
    print(f"{machine()}; {output_of([faro, '--version'])}, {mpi_version(faro)}.")
    print(f"Wall time of the whole process, input cached; the median of {options.runs}.")
    if options.scale != 1:
        print(f"A trial at scale {options.scale:g}: the targets are meant for scale 1.")
    print_table(["Workload; its yardstick", "Store", "Yardstick", "Ratio", "At most", "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
