"""The MPI under test, and programs that stand between a launcher and Faro."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import FARO, ROOT
from test_faults_base import workshop

MPIRUN = os.environ.get("MPIRUN", "mpirun")
IS_MPI_4 = ") 4." in subprocess.run([MPIRUN, "--version"], capture_output=True, text=True).stdout
OVERSUBSCRIBE = ("--oversubscribe",) if IS_MPI_4 else ("--map-by", ":OVERSUBSCRIBE")
LIBFARO = Path(FARO).parent / ".libs"

OWN_PROGRAM = """
#include <faro.h>
static int map(faro_task *task, faro_bytes at, faro_bytes line) { faro_emit(task, line, line); return 0; }
FARO_JOB(lines, .map = map);
int main(int argc, char **argv) { return faro_main(argc, argv); }
"""


def mpicc(*arguments):
    mpirun = Path(shutil.which(MPIRUN))
    compiler = mpirun.with_name(mpirun.name.replace("mpirun", "mpicc"))
    subprocess.run([compiler, *arguments], env={**os.environ, "OMPI_CC": "cc"}, check=True)


@functools.cache
def mpi_parent():
    mpicc(ROOT / "tests/e2e/jobs/mpi_parent.c", "-o", workshop() / "mpi_parent")
    return workshop() / "mpi_parent"


@functools.cache
def own_program():
    """Made with faro_main. It loads only with LIBFARO in LD_LIBRARY_PATH."""
    source, program = workshop() / "own.c", workshop() / "own"
    source.write_text(OWN_PROGRAM)
    flags = "-I", ROOT / "include", "-L", LIBFARO, *os.environ.get("CFLAGS", "").split()
    subprocess.run(["cc", source, *flags, "-lfaro", "-o", program], check=True)
    return program


def read_environment(path):
    """What `env -0` wrote."""
    entries = os.fsdecode(Path(path).read_bytes()).split("\0")[:-1]
    return dict(entry.split("=", 1) for entry in entries)
