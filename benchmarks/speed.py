#!/usr/bin/env python3
"""Times faro -np 2 beside DuckDB on 2 threads, and measures its memory and its idle CPU share.

Prints Markdown. The status is 1 if an output is wrong or a target is missed.
"""

import argparse
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Sequence, Union

import processes
from workloads import Workload, workloads

HERE = Path(__file__).resolve().parent
MIB = 1 << 20
RANKS = 2
BUDGET = 128 * MIB
MEMORY_LIMIT = 1.25 * RANKS * BUDGET
IDLE_LIMIT = 0.05
IDLE_SECONDS = 5
TIME_LIMIT = 600
HOW_TO_GET_DUCKDB = """\
The peer needs a Python that has DuckDB. Make one with either of
    python3 -m venv DIR && DIR/bin/pip install duckdb
    micromamba create -y -p DIR -c conda-forge python-duckdb
and pass --duckdb-python DIR/bin/python"""
ASK_MPI_VERSION = """\
import ctypes, sys
text = ctypes.create_string_buffer(8192)
ctypes.CDLL(sys.argv[1]).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
print(text.value.decode())"""

Command = Sequence[Union[str, Path]]


def output_of(command: Command) -> str:
    return subprocess.check_output(command, text=True, timeout=TIME_LIMIT).strip()


def timed(command: Command) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


@contextmanager
def in_background(command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command) as process:
        try:
            yield process
            if status := process.wait(TIME_LIMIT):
                raise subprocess.CalledProcessError(status, command)
        finally:
            process.terminate()


def while_running(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    deadline = time.monotonic() + TIME_LIMIT
    while process.poll() is None:
        if time.monotonic() > deadline:
            raise subprocess.TimeoutExpired(process.args, TIME_LIMIT)
        yield
        time.sleep(0.005)


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


@dataclass
class Row:
    cells: list[str]
    target_met: bool
    output_right: bool = True

    def __str__(self) -> str:
        verdict = "met" if self.target_met else "MISSED"
        return table_line([*self.cells, verdict if self.output_right else "WRONG OUTPUT"])


@dataclass
class Benchmark:
    faro: Path
    duckdb_python: str
    cache: Path
    scratch: Path
    runs: int
    answers: dict[Workload, set[str]] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        return self.scratch / "output"

    def faro_command(self, job: str, source: Path, *options: str) -> Command:
        return [self.faro, "-np", str(RANKS), "run", job, "--quiet", *options, source, self.output]

    def output_agrees(self, workload: Workload) -> bool:
        """With every earlier one of the workload, from either program. Removes the output."""
        answers = self.answers.setdefault(workload, set())
        answers.add(workload.fingerprint(self.output))
        shutil.rmtree(self.output)
        return len(answers) == 1

    def speed(self, workload: Workload) -> Row:
        source = workload.input(self.cache)
        driver = HERE / "duckdb_job.py"
        commands: dict[str, Command] = {
            "Faro": self.faro_command(workload.job, source),
            "DuckDB": [self.duckdb_python, driver, workload.job, source, self.output],
        }
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        right = True
        for _ in range(self.runs):
            for name, command in commands.items():
                seconds[name].append(timed(command))
                print(f"{workload.title}: {name} {seconds[name][-1]:.2f} s", file=sys.stderr)
                right &= self.output_agrees(workload)
        faro, duckdb = (statistics.median(times) for times in seconds.values())
        cells = [
            f"{workload.title}, {workload.size / 1e6:,g} MB",
            f"{faro:.2f}",
            f"{duckdb:.2f}",
            f"{duckdb / faro:.2f}×",
            f"{workload.speedup_target:g}×",
        ]
        return Row(cells, duckdb / faro >= workload.speedup_target, right)

    def memory(self, workload: Workload) -> Row:
        budget = f"{BUDGET // MIB}M"
        command = self.faro_command(workload.job, workload.input(self.cache), "--memory", budget)
        with in_background(command) as launcher:
            samples = [processes.memory(launcher.pid) for _ in while_running(launcher)]
        if not any(sample.arena_count == RANKS for sample in samples):
            raise RuntimeError("no sample saw an arena for each rank; try a larger --scale")
        peak = max(samples).total
        cells = [
            f"Peak memory of {workload.title}, {workload.size / 1e6:,g} MB, `--memory {budget}`",
            f"{peak / MIB:.0f} MiB in {len(samples)} samples",
            f"{MEMORY_LIMIT / MIB:.0f} MiB",
        ]
        return Row(cells, peak <= MEMORY_LIMIT, self.output_agrees(workload))

    def idle_share(self) -> Row:
        source, started = self.scratch / "one-line", self.scratch / "started"
        source.write_text("sleep\n")
        options = "-D", f"started={started}", "-D", f"seconds={IDLE_SECONDS + 2}"
        command = self.faro_command(str(HERE / "idle_job.c"), source, *options)
        with in_background(command) as launcher:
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
        return Row(cells, share < IDLE_LIMIT)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory / (1 << 30):.0f} GiB, {platform.system()} {platform.release()}"
    )


def mpi_version(faro: Path) -> str:
    """That of the MPI that the program is linked with, which may not be the one on the PATH."""
    library = re.search(r"libmpi\.so\S* => (.*) \(0x", output_of(["ldd", faro]))
    if not library:
        return "an unknown MPI"
    # Loaded here, the library would take a share of its pages out of the ranks' PSS.
    return output_of([sys.executable, "-c", ASK_MPI_VERSION, library[1]]).split(",")[0]


def duckdb_version(python: str) -> str:
    command = [python, "-c", "import duckdb; print(duckdb.__version__)"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        raise RuntimeError(f"{python} cannot import duckdb\n{HOW_TO_GET_DUCKDB}") from None


def print_table(heading: list[str], rows: list[Row]) -> None:
    print("", table_line(heading), "|---" * len(heading) + "|", *rows, sep="\n", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="keeps the inputs (2.5 GB) for later runs")
    parser.add_argument("--duckdb-python", default=sys.executable, help="a Python that has DuckDB")
    parser.add_argument("--faro", type=Path, default=HERE.parent / "build" / "faro")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default 3)")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the inputs, for a trial")
    options = parser.parse_args()
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")
    if not options.faro.is_file():
        parser.error(f"{options.faro} is missing: run ./quickstart.sh, or pass --faro")
    return options


def main() -> int:
    options = parse_options()
    faro, cache = options.faro.resolve(), options.directory.resolve()
    duckdb = duckdb_version(options.duckdb_python)
    versions = f"{output_of([faro, '--version'])}, {mpi_version(faro)}, DuckDB {duckdb}"
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        benchmark = Benchmark(faro, options.duckdb_python, cache, Path(scratch), options.runs)
        zipf, unique, tera = workloads(options.scale)
        speeds = [benchmark.speed(workload) for workload in (zipf, unique, tera)]
        print(f"{machine()}; {versions}.")
        print(f"Wall time of the whole process, input cached; the median of {options.runs}.")
        if options.scale != 1:
            print(f"A trial at scale {options.scale:g}: the targets are meant for scale 1.")
        print_table(["Workload", "Faro, s", "DuckDB, s", "Speed-up", "Target", "Result"], speeds)
        limits = [benchmark.memory(tera), benchmark.idle_share()]
        print_table(["Measure", "Faro", "Limit", "Result"], limits)
    return 0 if all(row.target_met and row.output_right for row in speeds + limits) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        sys.exit(f"speed.py: {error}")
