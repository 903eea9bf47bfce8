#!/usr/bin/env python3
"""Measures a rank's peak memory with each codec and container, for input, map output and output.

A job may be refused for want of memory. It is then run again as the message says, and must succeed.
Cases whose program or module is missing are left out.

Prints Markdown. The status is 1 if a job fails otherwise, or takes over 1.25 times its budget.
"""

import argparse
import importlib.util
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from harness import MIB, TIME_LIMIT, Row, exit_with, parse_options, print_table
from processes import memory, ranks

TARGET = 1.25
TEXT_SIZE = 20 * MIB
COPIES = 4  # of each input, so that every slot has one
CODECS = "gzip", "bzip2", "snappy", "lz4", "zstd", "lzo"
PACKERS = {
    "text.gz": "gzip -1",
    "text.bgz": "bgzip",
    "text.bz2": "bzip2",
    "text.zst": "zstd",
    "window-16M.zst": "zstd --long=24",
    "window-128M.zst": "zstd --long=27",
    "text.lz4": "lz4",
    "legacy.lz4": "lz4 -l",
    "text.lzo": "lzop",
}
BLOCKS = ["--output-format=sequence", "-D", "mapreduce.output.fileoutputformat.compress.type=BLOCK"]
# It keeps the first field of a line as the key, and the rest as the value.
PAIRS_JOB = "#include <faro.h>\nFARO_JOB(job, .value_type = FARO_TEXT);\n"
NO_OUTPUT = "--output-format=null"


def write_text(path: Path) -> None:
    """A table, whose first column has few values."""
    chance = random.Random(1)
    rows = (f"k{n % 6}\t{chance.getrandbits(96):x}{'x' * 36}\n" for n in range(TEXT_SIZE // 64))
    path.write_text("key\tvalue\n" + "".join(rows))


def pack(command: str, text: Path, path: Path) -> None:
    """Through a pipe, so that the program cannot fit its window to the size."""
    plain = text.read_bytes() * (4 if "128M" in path.name else 1)
    path.write_bytes(subprocess.check_output([*command.split(), "-c"], input=plain))


def write_one_snappy_chunk(text: Path, path: Path) -> None:
    plain = text.read_bytes()[: 16 * MIB - 1]
    chunk = b"\xff\xff\xff\x07\xfc" + struct.pack("<I", len(plain) - 1) + plain
    path.write_bytes(struct.pack(">II", len(plain), len(chunk)) + chunk)


def write_sequence(faro: Path, job: str, block_size: int, text: Path, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as top:
        size = f"io.seqfile.compress.blocksize={block_size}"
        options = ["--quiet", "--reducers=1", "--compress=deflate", *BLOCKS, "-D", size]
        subprocess.run([faro, "run", job, *options, text, f"{top}/out"], check=True)
        Path(top, "out", "part-r-00000").rename(path)


def write_hdf5(chunks: tuple[int, int], path: Path) -> None:
    h5py, numpy = map(importlib.import_module, ("h5py", "numpy"))
    values = numpy.random.default_rng(1).integers(0, 1000, (4096, 1024)).astype(float)
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=values, chunks=chunks, compression=1, shuffle=True)


def cases(faro: Path, directory: Path) -> Iterator[tuple[str, Callable[[], list[str]]]]:
    """Each one's name, and what makes its input and gives its arguments."""

    def made(name: str, make: Callable[[Path], None]) -> Path:
        path = directory / name
        if not path.exists():
            make(path)
        return path

    def job(name: str, make: Callable[[Path], None], *words: str) -> Callable[[], list[str]]:
        return lambda: [*words, *[str(made(name, make))] * COPIES]

    text = made("text", write_text)
    pairs = str(directory / "pairs.c")
    Path(pairs).write_text(PAIRS_JOB)
    yield "plain input", job("text", write_text, "sort", NO_OUTPUT)
    for name, command in PACKERS.items():
        if shutil.which(command.split()[0]):
            yield f"input from {command}", job(name, partial(pack, command, text), "sort", NO_OUTPUT)
    table = "sort", NO_OUTPUT, "--input-format=tsv"
    yield "table in bzip2", job("text.bz2", partial(pack, "bzip2", text), *table)
    chunk = partial(write_one_snappy_chunk, text)
    yield "snappy chunk of 16M", job("chunk.snappy", chunk, "sort", NO_OUTPUT)
    for size in 1, 16:
        blocks = partial(write_sequence, faro, pairs, size * MIB, text)
        words = pairs, NO_OUTPUT, "--input-format=sequence"
        yield f"SequenceFile blocks of {size}M", job(f"blocks-{size}", blocks, *words)
    for label, shape in ("1M", (128, 1024)), ("16M", (2048, 1024)), ("1M, 32 abreast", (4096, 32)):
        if importlib.util.find_spec("h5py"):
            name = f"chunks-{shape[0]}.h5"
            yield f"HDF5 chunks of {label}", job(name, partial(write_hdf5, shape), "histogram")
    for codec in CODECS:
        switch = "mapreduce.map.output.compress"
        options = "-D", f"{switch}=true", "-D", f"{switch}.codec={codec}", NO_OUTPUT
        yield f"map output in {codec}", job("text", write_text, "sort", *options)
        yield f"output in {codec}", job("text", write_text, "sort", f"--compress={codec}")
    by_key = "--reducers=0", "--output-by-key", "--compress=bzip2"
    yield "output by key in bzip2", job("text", write_text, pairs, *by_key)
    large = *BLOCKS, "-D", "io.seqfile.compress.blocksize=16M", "--compress=lz4", "--reducers=4"
    yield "output in blocks of 16M", job("text", write_text, "sort", *large)


def run(command: list[str], directory: Path) -> tuple[int, str]:
    """The peak, and what was said if the job failed."""
    with tempfile.TemporaryDirectory(dir=directory) as top, tempfile.TemporaryFile("w+") as said:
        options = "--quiet", "--sync=off", "--speculation=off", f"--scratch={top}"
        process = subprocess.Popen([*command, f"{top}/out", *options], stderr=said)
        peak, deadline = 0, time.monotonic() + TIME_LIMIT
        while process.poll() is None:
            peak = max(peak, *(memory(rank).total for rank in ranks(process.pid)), 0)
            time.sleep(0.02)
            if time.monotonic() > deadline:
                process.terminate()
        said.seek(0)
        return peak, f"status {process.returncode}: {said.read()}" if process.returncode else ""


def measure(command: list[str], budget: int, directory: Path) -> tuple[str, bool]:
    peak, failure = run([*command, f"--memory={budget}M"], directory)
    cell, is_met = f"{peak / MIB:.0f}", peak <= TARGET * budget * MIB
    if advice := re.search(r"Say --memory (\d+)M", failure):
        budget = int(advice[1])
        peak, failure = run([*command, f"--memory={budget}M"], directory)
        cell = f"refused; {peak / MIB:.0f} of {budget}"
        is_met &= peak <= TARGET * budget * MIB
    print(failure, end="", file=sys.stderr)
    return "failed" if failure else cell, is_met and not failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=int, default=64, help="in MiB (default 64)")
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    options = parse_options(parser, "for the inputs, which are kept, and for scratch")
    directory = options.directory / "codec-memory"
    directory.mkdir(exist_ok=True)
    rows = []
    for name, arguments in cases(options.faro, directory):
        if re.search(options.only, name):
            command = [str(options.faro), "-np", "1", "run", *arguments()]
            results = [
                measure([*command, f"--slots={slots}"], options.memory, directory)
                for slots in options.slots
            ]
            rows.append(Row([name, *(cell for cell, _ in results)], all(ok for _, ok in results)))
    print(f"Peak MiB of one rank with its executors, at --memory {options.memory}M.")
    print_table(["Case", *(f"--slots {slots}" for slots in options.slots), "Target"], rows)
    return not all(row.target_met for row in rows)


if __name__ == "__main__":
    exit_with(main)
