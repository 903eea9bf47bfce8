#!/usr/bin/env python3
"""Measures what a slow, a killed and a stopped rank cost a job. Exits 1 if a target is missed."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RANKS, REDUCERS, KEYS = 8, 8, 80
LINES_PER_MAP, LINE = 25, b"1234567\n"
REDUCE_SECONDS = 0.1
TARGET = 1.3


@dataclass(frozen=True)
class Shape:
    maps: int
    map_seconds: float
    rank_timeout: float


@dataclass
class Case:
    name: str
    options: list[str]
    has_target: bool = True
    may_time_out: bool = False
    seconds: list[float] = field(default_factory=list)


def make_cases() -> list[Case]:
    slow = ["--inject", "slow,rank=3,by=10"]
    halfway = "rank=3,at=map:50%"
    return [
        Case("healthy", [], has_target=False),
        Case("one rank 10x slower", slow),
        Case("the same, --speculation off", [*slow, "--speculation", "off"], has_target=False),
        Case("one rank killed halfway", ["--inject", f"kill,{halfway}"], may_time_out=True),
        Case("one rank stopped halfway", ["--inject", f"pause,{halfway}"], may_time_out=True),
    ]


def prepare(directory: Path, shape: Shape) -> None:
    (directory / "in").write_bytes(LINE * LINES_PER_MAP * shape.maps)
    source, headers = ROOT / "benchmarks" / "waiting.c", ROOT / "include"
    compiler = ["cc", "-O2", "-shared", "-fPIC", f"-I{headers}", str(source), "-o", "waiting.so"]
    subprocess.run(compiler, cwd=directory, check=True)


def check_output(output: Path, shape: Shape) -> None:
    found = [line for part in output.glob("part-*") for line in part.read_text().splitlines()]
    lines = LINES_PER_MAP * shape.maps
    expected = [f"{key}\t{sum(range(key, lines, KEYS))}" for key in range(min(KEYS, lines))]
    if sorted(found) != sorted(expected):
        sys.exit("the output is wrong")


def time_job(faro: Path, directory: Path, shape: Shape, options: list[str]) -> float:
    parameters = {
        "keys": KEYS,
        "line.size": len(LINE),
        "map.wait": round(shape.map_seconds * 1e6 / LINES_PER_MAP),
        "reduce.wait": round(REDUCE_SECONDS * 1e6 * REDUCERS / KEYS),
    }
    command = [str(faro), "-np", str(RANKS), "run", "waiting.so", "--quiet", "--slots", "1"]
    command += ["--reducers", str(REDUCERS), "--split-size", str(len(LINE) * LINES_PER_MAP)]
    command += ["--rank-timeout", f"{shape.rank_timeout * 1000:.0f}ms", *options]
    command += [f"-D{name}={value}" for name, value in parameters.items()]
    began = time.monotonic()
    subprocess.run([*command, "in", "out"], cwd=directory, check=True, timeout=600)
    seconds = time.monotonic() - began
    check_output(directory / "out", shape)
    shutil.rmtree(directory / "out")
    return seconds


def report(cases: list[Case], shape: Shape) -> bool:
    """True if every target is met."""
    healthy = statistics.median(cases[0].seconds)
    all_met = True
    print(f"{'':30}{'median':>9}{'range':>16}{'ratio':>8}  target")
    for case in cases:
        median = statistics.median(case.seconds)
        spread = f"{min(case.seconds):.2f}-{max(case.seconds):.2f} s"
        line = f"{case.name:30}{median:7.2f} s{spread:>16}{median / healthy:7.2f}x"
        if case.has_target:
            limit = TARGET + case.may_time_out * shape.rank_timeout / healthy
            reason = f" ({TARGET}x plus the timeout)" if case.may_time_out else ""
            met = median / healthy <= limit
            all_met &= met
            line += f"  {limit:.2f}x{reason}: {'met' if met else 'MISSED'}"
        print(line)
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faro", nargs="?", type=Path, default=ROOT / "build" / "faro")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--maps", type=int, default=64)
    parser.add_argument("--map-seconds", type=float, default=0.5)
    parser.add_argument("--rank-timeout", type=float, default=1.0, help="in seconds")
    options = parser.parse_args()
    shape = Shape(options.maps, options.map_seconds, options.rank_timeout)
    print(
        f"{RANKS} ranks of 1 slot; {shape.maps} maps that wait {shape.map_seconds} s, then "
        f"{REDUCERS} reducers that wait {REDUCE_SECONDS} s.\n"
        f"With few maps or long reducers, no scheduler could meet {TARGET}x on {RANKS - 1} ranks.\n"
        f"Whole commands with --rank-timeout {shape.rank_timeout}s, {options.repeats} times each, "
        "in turn.\n",
        flush=True,
    )
    faro, cases = options.faro.resolve(), make_cases()
    with tempfile.TemporaryDirectory(prefix="faro-stragglers-") as name:
        directory = Path(name)
        prepare(directory, shape)
        for _ in range(options.repeats):
            for case in cases:
                case.seconds.append(time_job(faro, directory, shape, case.options))
    return 0 if report(cases, shape) else 1


if __name__ == "__main__":
    sys.exit(main())
