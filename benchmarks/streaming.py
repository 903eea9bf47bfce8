#!/usr/bin/env python3
"""Times an awk word count under faro -np 2 streaming, beside the same scripts joined by sort.

Prints Markdown. The status is 1 if the outputs differ or Faro is not the faster.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import RANKS, Command, exit_with, machine, output_of, parse_options, timed
from workloads import Workload

SCRIPTS = {
    "map.awk": '{ for (i = 1; i <= NF; i++) print $i "\\t1" }',
    "reduce.awk": """
        BEGIN { FS = "\\t" }
        ($1 "") != key && NR > 1 { print key "\\t" sum; sum = 0 }
        { key = $1 ""; sum += $2 }
        END { if (NR) print key "\\t" sum }""",
}
MAPPER, REDUCER = (f"awk -f {name}" for name in SCRIPTS)
PIPELINE = f'mkdir out && {MAPPER} "$1" | sort --parallel={RANKS} -T . | {REDUCER} > out/part-0'


def compare(workload: Workload, source: Path, faro: Path, runs: int) -> bool:
    """Prints the workload's row."""
    job: Command = ["-input", source, "-output", "out", "-mapper", MAPPER, "-reducer", REDUCER]
    commands: list[Command] = [
        [faro, "-np", str(RANKS), "streaming", "--quiet", "-numReduceTasks", str(RANKS), *job],
        ["bash", "-o", "pipefail", "-c", PIPELINE, "pipeline", source],
    ]
    seconds: list[list[float]] = [[], []]
    outputs = set()
    for _ in range(runs):
        for command, times in zip(commands, seconds):
            times.append(timed(command))
            outputs.add(workload.fingerprint(Path("out")))
            shutil.rmtree("out")
    ours, theirs = (statistics.median(times) for times in seconds)
    result = "WRONG OUTPUT" if len(outputs) > 1 else "met" if ours < theirs else "MISSED"
    figures = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}× | over 1×"
    print(f"| {workload.title}, {workload.size / 1e6:g} MB | {figures} | {result} |", flush=True)
    return result == "met"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options = parse_options(parser, "keeps the inputs (300 MB) for later runs")
    faro, cache = options.faro, options.directory
    os.environ["LC_ALL"] = "C"
    awk = Path(shutil.which("awk") or "awk").resolve().name
    print(f"{machine()}; {output_of([faro, '--version'])}, {awk}.")
    print(f"Wall time of the whole process, input cached; the median of {options.runs}.\n")
    print("| Workload | Faro, s | Pipeline, s | Speed-up | Target | Result |\n" + "|---" * 6 + "|")
    met = True
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        os.chdir(scratch)
        for name, text in SCRIPTS.items():
            Path(name).write_text(text)
        for kind, size in ("zipf", 2e8), ("unique", 1e8):
            workload = Workload(f"Word count, {kind}", kind, "wordcount", round(size * options.scale), 1)
            met &= compare(workload, workload.input(cache), faro, options.runs)
    return 0 if met else 1


if __name__ == "__main__":
    exit_with(main)
