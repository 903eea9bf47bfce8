"""What the tests of faults share. They run jobs/fault_gates.c, which says how it is steered.

FARO and MPIRUN choose the MPI, and Open MPI's own OMPI_MCA_ variables the transport. With UCX,
a lost rank means a restart, and the tests expect that.
"""

import atexit
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

from harness import FARO, JOB_COMPILER, ROOT, FaroTest, Run, events, leftovers, parts, tasks_of, wait_until

MAPS, REDUCERS, LINES_PER_MAP, LINE_SIZE = 12, 6, 100, 16
SPLIT_SIZE = LINES_PER_MAP * LINE_SIZE
LINES = [b"%06d %08d" % (line // LINES_PER_MAP, line) for line in range(MAPS * LINES_PER_MAP)]
INPUT = b"".join(line + b"\n" for line in LINES)
JOB_SOURCE = ROOT / "tests" / "e2e" / "jobs" / "fault_gates.c"

# 38 MB of map output, and a budget that sends most of it to scratch.
BULKY = ("-D", "padding=32000")
SPILLING = (*BULKY, "--memory", "32M")
NO_BACKUPS = ("--speculation", "off")
# Only silence gives a stopped rank away. Otherwise a long timeout keeps a busy machine from
# losing ranks of its own accord.
IMPATIENT = ("--rank-timeout", "1s")

RESTARTS = os.environ.get("OMPI_MCA_pml") == "ucx"
in_place_only = unittest.skipIf(RESTARTS, "on UCX no rank goes on without another")

Waiter = namedtuple("Waiter", "task rank pid")
Answer = namedtuple("Answer", "parts counters")


@functools.cache
def workshop():
    directory = Path(tempfile.mkdtemp(prefix="faro-test-", dir="/var/tmp"))
    atexit.register(shutil.rmtree, directory)
    return directory


@functools.cache
def job_library(*flags):
    library = Path(tempfile.mkdtemp(dir=workshop())) / "fault_gates.so"
    subprocess.run([*JOB_COMPILER, *flags, JOB_SOURCE, "-o", library], check=True)
    return library


def job_arguments(*options, library=None, reducers=REDUCERS):
    shape = ["--split-size", SPLIT_SIZE, "--reducers", reducers, "--slots", 1]
    return ["run", library or job_library(), "--json", *shape, *options, "in", "out"]


def record_counters(run):
    """The counters that no fault, and no budget, may change."""
    groups = run.json["counters"]
    return {
        name: value
        for group in groups.keys() - {"Job Counters"}
        for name, value in groups[group].items()
        if name != "SPILLED_RECORDS"
    }


@functools.cache
def fault_free_answer(*options, reducers=REDUCERS):
    directory = Path(tempfile.mkdtemp(dir=workshop()))
    (directory / "in").write_bytes(INPUT)
    run = Run([FARO, *job_arguments(*options, reducers=reducers)], directory).wait()
    run.close()
    assert run.status == 0, run.stderr
    answer = Answer(parts(directory / "out"), record_counters(run))
    assert lines_of(answer.parts) == LINES
    return answer


def lines_of(part_files):
    return sorted(line.split(b"\t")[1] for line in b"".join(part_files.values()).splitlines())


def process_state(pid):
    """The fields of /proc/PID/stat from the state on, or None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except (OSError, IndexError):
        return None


def has_ended(pid):
    state = process_state(pid)
    return state is None or state[0] == "Z"


def send(pid, signal_number):
    """False if the process is gone."""
    try:
        os.kill(pid, signal_number)
    except ProcessLookupError:
        return False
    return True


def starting_ranks(run):
    """Like run.ranks(), which for a moment can take a rank's new child for the rank."""
    mpirun = str(mpirun_of(run))
    return {
        rank: pid
        for rank, pid in run.ranks().items()
        if (state := process_state(pid)) and state[1] == mpirun
    }


def mpirun_of(run):
    """The pid of the launcher's current mpirun, or None."""
    launcher = run.process.pid
    try:
        for child in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
            if Path(f"/proc/{child}/comm").read_text().startswith(("mpirun", "prterun")):
                return int(child)
    except OSError:
        pass
    return None


def mpi_directories(run):
    """Where the launcher has told MPI to keep its files."""
    return {
        Path(value)
        for _, environment in run.processes().values()
        for name, value in environment.items()
        if name.endswith("_backing_directory") and value.startswith("/dev/shm/faro-")
    }


class FaultTest(FaroTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.write("in", INPUT)
        self.out, self.gates, self.tmp = (self.dir / name for name in ("out", "gates", "tmp"))
        self.gates.mkdir()
        self.tmp.mkdir()
        self.env = {"FAULT_GATES": str(self.gates), "TMPDIR": str(self.tmp)}

    def start_job(self, *options, ranks=4, **shape):
        """With no ranks, there is no launcher."""
        launcher = ["-np", ranks] if ranks else []
        return self.start(*launcher, *job_arguments(*options, **shape), env=self.env)

    def run_job(self, *options, status=0, **shape):
        return self.finish(self.start_job(*options, **shape), status)

    def finish(self, run, *arguments, **options):
        super().finish(run, *arguments, **options)
        self.assertEqual(list(self.tmp.iterdir()), [])
        return run

    def assert_right(self, run, *options, **shape):
        """Waits for success, with the output and counters of a run without faults."""
        self.finish(run)
        answer = fault_free_answer(*options, **shape)
        self.assertEqual(run.json["status"], "succeeded")
        self.assertEqual(sorted(os.listdir(self.out)), [".faro", "_SUCCESS", *answer.parts])
        self.assertTrue(parts(self.out) == answer.parts, "the output differs")
        self.assertEqual(record_counters(run), answer.counters)
        self.assertEqual(leftovers(self.out), [])
        return run

    def place(self, *names):
        for name in names:
            (self.gates / name).touch()

    def remove(self, *names):
        for name in names:
            (self.gates / name).unlink()

    def waiters(self, gate):
        signs = (path.name.split(".")[2:] for path in self.gates.glob(f"at.{gate}.*"))
        found = (Waiter(*map(int, sign)) for sign in signs)
        return sorted(waiter for waiter in found if not has_ended(waiter.pid))

    def await_waiters(self, gate, count=1):
        try:
            return wait_until(lambda: len(found := self.waiters(gate)) >= count and found, f"{count} at {gate}")
        except AssertionError as error:
            said = [f"{run.command} has status {run.process.poll()}:\n{run.printed()[1]}" for run in self.started_runs]
            raise AssertionError("\n".join([f"{error}, but saw {self.waiters(gate)}", *said])) from None

    def logged(self, name, **fields):
        wanted = {"event": name, **fields}.items()
        return [event for event in events(self.out) if wanted <= event.items()]

    def await_logged(self, name, count=1, **fields):
        return wait_until(
            lambda: len(found := self.logged(name, **fields)) >= count and found,
            f"{count} of {name} {fields}",
        )

    def done_maps(self, **fields):
        return tasks_of(*self.logged("done", kind="map", **fields))

    def await_done_maps(self, count):
        wait_until(lambda: len(self.done_maps()) >= count, f"{count} maps to be done")

    def await_all_spans_but(self, held):
        """Until all maps are done but that one, and those before it in its span."""

        def is_reached():
            missing = sorted({*range(MAPS)} - {*self.done_maps()})
            latest = [e for e in self.logged("start", kind="map") if held in tasks_of(e)][-1:]
            return latest and missing == [*range(latest[0]["task"], held + 1)] and missing

        wait_until(lambda: held in (waiter.task for waiter in self.waiters("map")), f"map {held}")
        return wait_until(is_reached, f"all spans but that of map {held}")

    def since_last_epoch(self, name, **fields):
        log = events(self.out)
        begin = max(index for index, event in enumerate(log) if event["event"] == "epoch")
        wanted = {"event": name, **fields}.items()
        return [event for event in log[begin:] if wanted <= event.items()]

    def lost_ranks(self):
        return {event["rank"] for event in self.logged("rank_lost")}

    def launches(self):
        """How often mpirun got as far as the job."""
        return len({event["world"] for event in self.logged("epoch")})

    def await_launches(self, count):
        wait_until(lambda: self.launches() >= count, f"launch {count}")

    def await_loss(self, rank):
        """Until the job has got over its first one."""
        if RESTARTS:
            self.await_launches(2)
        else:
            self.await_logged("rank_lost", rank=rank)

    def assert_recovered_from(self, *ranks):
        """From their loss at one time, in the way that the transport calls for."""
        self.assertEqual(self.launches(), 2 if RESTARTS else 1)
        if RESTARTS:
            self.assertEqual({event["master"] for event in self.logged("epoch")}, {0})
            self.assertEqual(self.since_last_epoch("rank_lost"), [])
        else:
            self.assertLessEqual({*ranks}, self.lost_ranks())

    def strike(self, run, rank, signal_number):
        pid = run.ranks()[rank]
        os.kill(pid, signal_number)
        if signal_number == signal.SIGSTOP:
            wait_until(lambda: process_state(pid)[0] == "T", f"rank {rank} to stop")
        return pid
