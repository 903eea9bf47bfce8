#!/usr/bin/env python3
"""A reduce by key inside an MPI program: Faro beside MPI_Alltoallv with qsort, written by hand.

Prints Markdown. The status is 1 if the sums differ or a target is missed.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from harness import (
    HERE,
    RANKS,
    TOUCHING,
    Row,
    exit_with,
    keep_to_two_cores,
    machine,
    mpi_version,
    output_of,
    print_table,
    touch_memory,
)

PAIRS, PAIR_SIZE = 50_000_000, 16
KEY_RANGES = {"1,000": 10**3, "1 million": 10**6, "50 million": 5 * 10**7, "2^63": 2**63}
LEAST_RATIO = 2


def build(faro: Path, program: Path) -> Path:
    """Returns the mpirun that suits the program."""
    os.environ["PKG_CONFIG_PATH"] = f"{faro.parent}:{faro.parent.parent / 'lib/pkgconfig'}"
    mpicc = Path(output_of(["pkg-config", "--variable=mpicc", "faro"]))
    flags = output_of(["pkg-config", "--cflags", "--libs", "faro"]).split()
    output_of([mpicc, "-O2", HERE / "reduce_by_key.c", "-o", program, *flags])
    return mpicc.with_name(mpicc.name.replace("mpicc", "mpirun"))


def compare(launch: list[str], pairs: int, keys: str, runs: int) -> Row:
    seconds: dict[str, list[float]] = {"by-hand": [], "faro": []}
    answers = set()
    for _ in range(runs):
        for way, times in seconds.items():
            touch_memory(pairs * PAIR_SIZE)
            taken, found, checksum = output_of([*launch, way, str(pairs), str(KEY_RANGES[keys])]).split()
            times.append(float(taken))
            answers.add((int(found), checksum))
    by_hand, faro = (statistics.median(times) for times in seconds.values())
    cells = [keys, f"{min(answers)[0]:,}", f"{by_hand:.2f} s", f"{faro:.2f} s", f"{by_hand / faro:.1f}×"]
    return Row(cells, by_hand >= LEAST_RATIO * faro, len(answers) == 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faro", type=Path, default=HERE.parent / "build" / "faro")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default 3)")
    parser.add_argument("--pairs", type=int, default=PAIRS, help="on all ranks together")
    options = parser.parse_args()
    faro = options.faro.resolve()
    keep_to_two_cores()
    print(f"{machine()}; {mpi_version(faro)}. {options.pairs:,} pairs on {RANKS} ranks. {TOUCHING}")
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory) / "reduce_by_key"
        launch = [str(build(faro, program)), "--allow-run-as-root", "-np", str(RANKS), str(program)]
        rows = [compare(launch, options.pairs, keys, options.runs) for keys in KEY_RANGES]
    print_table(["Keys drawn from", "Distinct", "By hand", "Faro", "Faro's lead", "Result"], rows)
    return 0 if all(row.target_met and row.output_right for row in rows) else 1


if __name__ == "__main__":
    exit_with(main)
