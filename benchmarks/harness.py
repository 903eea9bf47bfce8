"""What the benchmark scripts share: running and timing commands, and printing their tables."""

import argparse
import mmap
import os
import platform
import re
import select
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Iterator, NoReturn, Optional, Sequence, Union

HERE = Path(__file__).resolve().parent
DRIVERS = HERE / "drivers"  # of the peers
MIB = 1 << 20
RANKS = 2
TIME_LIMIT = 600
TOUCHED_PER_INPUT_BYTE, MOST_TOUCHED = 5, 4_000_000_000
TOUCHING = (
    f"Right before each run of any program, memory of {TOUCHED_PER_INPUT_BYTE} times the input's "
    f"size, at most {MOST_TOUCHED / 1e9:g} GB, is touched and freed, because a virtual machine's "
    "host may take free pages away and be slow to give them back."
)
ASK_MPI_VERSION = """\
import ctypes, sys
text = ctypes.create_string_buffer(8192)
ctypes.CDLL(sys.argv[1]).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
print(text.value.decode())"""

Command = Sequence[Union[str, Path]]


def parse_options(
    parser: argparse.ArgumentParser, directory_help: str, scale_help: str = "shrinks the inputs, for a trial"
) -> argparse.Namespace:
    """Adds what every benchmark with cached inputs takes, and makes their directory."""
    parser.add_argument("directory", type=Path, help=directory_help)
    parser.add_argument("--faro", type=Path, default=HERE.parent / "build" / "faro")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default 3)")
    parser.add_argument("--scale", type=float, default=1, help=scale_help)
    options = parser.parse_args()
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be positive")
    if not options.faro.is_file():
        parser.error(f"{options.faro} is missing: run ./quickstart.sh, or pass --faro")
    options.faro, options.directory = options.faro.resolve(), options.directory.resolve()
    options.directory.mkdir(parents=True, exist_ok=True)
    return options


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return names

    return parse


def exit_with(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def keep_to_two_cores() -> None:
    """The peers are held to two threads, while Faro would take every core."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:RANKS])


def is_tmpfs(directory: Path) -> bool:
    return output_of(["stat", "--file-system", "--format=%T", directory]) == "tmpfs"


def add_tmpfs_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tmpfs", type=Path, default="/dev/shm", help="for outputs (%(default)s)")


def directory_in_memory(tmpfs: Path) -> "tempfile.TemporaryDirectory[str]":
    """For outputs, so that the disk is not what is timed."""
    if not is_tmpfs(tmpfs):
        raise RuntimeError(f"{tmpfs} is not a tmpfs: pass --tmpfs")
    return tempfile.TemporaryDirectory(dir=tmpfs.resolve())


def output_of(command: Command) -> str:
    return subprocess.check_output(command, text=True, timeout=TIME_LIMIT).strip()


def timed(command: Command) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


@contextmanager
def in_background(command: Command, output: Optional[IO[str]] = None) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdout=output) as process:
        try:
            yield process
            if status := process.wait(TIME_LIMIT):
                raise subprocess.CalledProcessError(status, command)
        finally:
            process.terminate()


def while_running(process: "subprocess.Popen[bytes]", interval: float = 0.005) -> Iterator[None]:
    """Yields at each interval, and returns the moment that the process ends."""
    deadline = time.monotonic() + TIME_LIMIT
    with open(os.pidfd_open(process.pid), "rb", buffering=0) as ended:
        while not select.select([ended], [], [], interval)[0]:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(process.args, TIME_LIMIT)
            yield


def touch_memory(input_size: int) -> None:
    """See TOUCHING."""
    if pages := min(TOUCHED_PER_INPUT_BYTE * input_size, MOST_TOUCHED) // mmap.PAGESIZE:
        with mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
            memory.madvise(mmap.MADV_HUGEPAGE)
            memory[:: mmap.PAGESIZE] = b"x" * pages


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


@dataclass
class Row:
    cells: list[str]
    target_met: bool
    output_right: bool = True
    success: str = "met"

    def __str__(self) -> str:
        verdict = self.success if self.target_met else "MISSED"
        return table_line([*self.cells, verdict if self.output_right else "WRONG OUTPUT"])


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


def print_table(heading: list[str], rows: list[Row]) -> None:
    print("", table_line(heading), "|---" * len(heading) + "|", *rows, sep="\n", flush=True)
