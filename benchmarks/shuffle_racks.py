#!/usr/bin/env python3
"""Runs the exchanges on four test hosts in two racks, with slow links between the racks and without.

It checks a model against those runs, applies it to large clusters, and prints Markdown. It needs
root, to make the hosts.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import shuffle_model as model
from shuffle_model import CHUNK, EXCHANGES, KIB, MIB, Cluster

ROOT = Path(__file__).resolve().parents[1]
RACKS = {"n1": "rack1", "n2": "rack1", "n3": "rack2", "n4": "rack2"}
BYTES_PER_MEGABIT = 125000
LARGE_RANKS, LARGE_NODE, LARGE_RACK, LARGE_GIGABITS = (1000, 10000), 25, 250, 100

Result = dict[str, Any]


@dataclass(frozen=True)
class Case:
    megabits: float
    size: int
    chunk: int = CHUNK
    fits_model: bool = False

    def cells(self) -> list[str]:
        link = f"{self.megabits:g} Mbit/s" if math.isfinite(self.megabits) else "unlimited"
        return [link, show_size(self.size), show_size(self.chunk)]


CASES = [
    Case(1, 4 * KIB),
    Case(1, 32 * KIB),
    Case(10, 256 * KIB, chunk=4 * KIB),
    Case(100, 2 * MIB),
    Case(math.inf, 256 * KIB, chunk=4 * KIB, fits_model=True),
    Case(math.inf, 16 * MIB, fits_model=True),
]


def show_size(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def show_time(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def measure(case: Case, faro: Path, ranks_per_host: int, repeat: int) -> Result:
    ranks = ranks_per_host * len(RACKS)
    hosts = ",".join(f"{host}:{ranks_per_host}" for host in RACKS)
    # A small bucket, or a short run would pass for free; a long queue, so that nothing is dropped.
    burst = max(2 * KIB, case.megabits * BYTES_PER_MEGABIT / 250)
    shaper = f"root tbf rate {case.megabits}mbit burst {burst:.0f} limit 64m"
    ends = ("uplink", "downlink") if math.isfinite(case.megabits) else ()
    script = "".join(f"tc qdisc replace dev {end} {shaper}; " for end in ends) + 'exec "$@"'
    command = [
        *(sys.executable, ROOT / "tests/e2e/hosts.py", "sh", "-ec", script, "sh"),
        *(faro, "-np", ranks, "--hosts", hosts, "bench", "shuffle", "--json", "--topology=racks"),
        *(f"--bytes={case.size}", f"--chunk-size={case.chunk}", f"--partitions={ranks}"),
        f"--repeat={repeat}",
    ]
    # The hosts share this machine's cores, so MPI_Alltoallv must not spin on them.
    environment = {**os.environ, "FARO": str(faro), "OMPI_MCA_mpi_yield_when_idle": "1"}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as shared:
        Path(shared, "racks").write_text("".join(f"{host} {RACKS[host]}\n" for host in RACKS))
        words = list(map(str, command))
        run = subprocess.run(words, cwd=shared, env=environment, stdout=subprocess.PIPE, check=False)
    if run.returncode:
        sys.exit(f"{case} failed")
    document: Result = json.loads(run.stdout)
    by_exchange = {result["shuffle"]: result for result in document["results"]}
    return {**by_exchange, "machine": document["machine"]}


def verdict(flat: Result, gathered: Result) -> str:
    """A difference counts if the two sets of runs do not overlap."""
    wins = gathered["seconds_max"] < flat["seconds_min"]
    loses = gathered["seconds_min"] > flat["seconds_max"]
    word = "wins" if wins else "loses" if loses else "within the spread"
    return f"{flat['seconds'] / gathered['seconds']:.2f}×, {word}"


def print_runs(measured: dict[Case, Result]) -> None:
    rows = [
        [
            *case.cells(),
            *(show_time(results[exchange]["seconds"]) for exchange in EXCHANGES),
            verdict(results["alltoall"], results["hierarchical"]),
        ]
        for case, results in measured.items()
    ]
    last = "Speed of `hierarchical` beside `alltoall`"
    print_table(["Uplink", "A rank", "Chunk", *(f"`{name}`" for name in EXCHANGES), last], rows)


def print_check(measured: dict[Case, Result], cluster: Cluster) -> None:
    print("Model ÷ measurement, for the time and, in brackets, the messages between nodes.")
    print("The costs of a message and of a copy are fitted to the two starred figures.\n")
    rows = []
    for case, results in measured.items():
        limited = replace(cluster, uplink=case.megabits * BYTES_PER_MEGABIT)
        row = case.cells()
        for exchange in EXCHANGES:
            arguments, result = (exchange, limited, case.size, case.chunk), results[exchange]
            time = model.seconds(*arguments) / result["seconds"]
            messages = model.work(*arguments).messages_between_nodes
            star = "\\*" if case.fits_model and exchange == "alltoall" else ""
            row.append(f"{time:.2f}{star} ({messages / result['messages_between_nodes']:.2f})")
        rows.append(row)
    print_table(["Uplink", "A rank", "Chunk", *(f"`{name}`" for name in EXCHANGES)], rows)


def print_projection(cluster: Cluster) -> None:
    print(
        f"**These figures are a model's, not measurements.** It assumes {LARGE_NODE} ranks a node,",
        f"each with a core, {LARGE_RACK} ranks a rack, TCP, uplinks of {LARGE_GIGABITS} Gbit/s, and",
        f"the fitted costs: {cluster.message_seconds * 1e6:.1f} µs a message and",
        f"{cluster.copy_seconds * 1e9:.2f} ns for each copy of a byte.\n",
    )
    uplink = LARGE_GIGABITS * 1000 * BYTES_PER_MEGABIT
    costs = cluster.message_seconds, cluster.copy_seconds
    rows = []
    for ranks in LARGE_RANKS:
        large = Cluster(ranks, LARGE_NODE, LARGE_RACK, ranks, uplink, *costs)
        for size in MIB, 64 * MIB, 1024 * MIB:
            times = [show_time(model.seconds(exchange, large, size)) for exchange in EXCHANGES]
            rows.append([f"{ranks:,}", show_size(size), *times])
    print_table(["Ranks", "A rank", *(f"`{name}` (model)" for name in EXCHANGES)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faro", type=Path, default=ROOT / "build" / "faro")
    parser.add_argument("--ranks-per-host", type=int, default=4)
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    each, cores = options.ranks_per_host, len(os.sched_getaffinity(0))
    measured = {case: measure(case, options.faro.resolve(), each, options.repeat) for case in CASES}

    ranks = each * len(RACKS)
    cluster = Cluster(ranks, each, ranks // 2, min(cores, ranks), math.inf)
    fitted = [
        (model.work("alltoall", cluster, case.size, case.chunk), results["alltoall"]["seconds"])
        for case, results in measured.items()
        if case.fits_model
    ]
    message_seconds, copy_seconds = model.fit_costs(cluster, fitted)
    cluster = replace(cluster, message_seconds=message_seconds, copy_seconds=copy_seconds)

    machine = measured[CASES[0]]["machine"]
    print("### Measured\n")
    print(f"{ranks} ranks on 4 hosts in 2 racks, made of namespaces that share {cores} cores;")
    print(f"{machine['mpi']}, {machine['transport']}. Medians of {options.repeat} runs.\n")
    print_runs(measured)
    print("### The model beside those runs\n")
    print_check(measured, cluster)
    print("### The model at scale\n")
    print_projection(cluster)


if __name__ == "__main__":
    main()
