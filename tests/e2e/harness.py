"""What the end-to-end tests share. FARO names the program under test."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
FARO = str(Path(os.environ.get("FARO", ROOT / "build" / "faro")).resolve())
TIME_LIMIT = 60
# By default UCX patches the C library as it is loaded, and spins for 0.2 s meanwhile. An Open MPI that is
# linked with it then does so in every process.
QUICK_UCX = {"UCX_MEM_MMAP_HOOK_MODE": "reloc"}
os.environ.update(QUICK_UCX)
# A shell starts its background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Compiles a job into a library, with the sanitizers that make puts into CFLAGS.
JOB_COMPILER = ["cc", "-O1", "-shared", "-fPIC", "-I", ROOT / "include", *os.environ.get("CFLAGS", "").split()]


def parts(output):
    """The part files' bytes, by name."""
    return {path.name: path.read_bytes() for path in sorted(Path(output).glob("part-*"))}


def events(output):
    """The whole lines of a job's log, oldest first."""
    segments = Path(output).glob(".faro/epoch-*/events.jsonl")
    ordered = sorted(segments, key=lambda path: int(path.parent.name.split("-")[1]))
    return [json.loads(line) for path in ordered for line in path.read_bytes().split(b"\n")[:-1]]


def tasks_of(*attempts):
    """The tasks that these events of attempts are about, in order. A span has several."""
    return sorted(event["task"] + i for event in attempts for i in range(event.get("splits", 1)))


def map_digests(output):
    """Of each map that has finished: (step, map, digest)."""
    done = [event for event in events(output) if (event["event"], event.get("kind")) == ("done", "map")]
    return {
        (event.get("step"), task, digest)
        for event in done
        for task, digest in zip(tasks_of(event), event.get("digests") or [event["digest"]])
    }


def leftovers(output):
    """What is in a job's own directory, other than its log, its lists of files and its receipt."""
    own = Path(output) / ".faro"
    kept = {*own.glob("epoch-*"), *own.glob("epoch-*/events.jsonl"), *own.glob("files/*"), *own.glob("receipts/*")}
    return sorted(str(path.relative_to(own)) for path in {*own.rglob("*")} - kept - {own / "files", own / "receipts"})


def wait_until(condition, what, limit=TIME_LIMIT):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.005)
    return value


class Run:
    """A command in the background. A mark in the environment tells its processes from all others."""

    def __init__(self, command, cwd, env=None, **popen):
        self.mark = uuid.uuid4().hex
        self.command = [str(word) for word in command]
        self.files = tempfile.TemporaryFile(), tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            self.command,
            cwd=cwd,
            env={**os.environ, **(env or {}), "TEST_RUN_MARK": self.mark},
            stdin=subprocess.DEVNULL,
            stdout=self.files[0],
            stderr=self.files[1],
            start_new_session=True,
            **popen,
        )

    def processes(self):
        """The living ones: pid -> (name, environment)."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                pairs = (entry / "environ").read_text(errors="replace").split("\0")
                if f"TEST_RUN_MARK={self.mark}" in pairs:
                    environment = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
                    found[int(entry.name)] = (entry / "comm").read_text().strip(), environment
            except OSError:
                pass
        return found

    def ranks(self):
        """rank -> pid, under mpirun."""
        return {
            int(environment["OMPI_COMM_WORLD_RANK"]): pid
            for pid, (name, environment) in self.processes().items()
            if name == "faro" and "OMPI_COMM_WORLD_RANK" in environment
        }

    def printed(self):
        """stdout and stderr, so far."""
        return [os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace") for file in self.files]

    def wait(self, limit=TIME_LIMIT):
        """Sets status, stdout and stderr."""
        try:
            self.status = self.process.wait(limit)
        except subprocess.TimeoutExpired:
            self.status = None
            self.kill()
        self.stdout, self.stderr = self.printed()
        if self.status is None:
            raise AssertionError(f"{self.command} hung:\n{self.stderr}")
        return self

    def kill(self):
        pids = list(self.processes())
        # A process shows no environment, and so no mark, until its exec is complete.
        if self.process.returncode is None:
            pids.append(-self.process.pid)
        for pid in pids:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        self.process.wait()

    def close(self):
        self.kill()
        for file in self.files:
            file.close()

    @property
    def json(self):
        return json.loads(self.stdout)

    def counter(self, name):
        return next(group[name] for group in self.json["counters"].values() if name in group)


class FaroTest(unittest.TestCase):
    """Each test has an empty directory, self.dir, in which its commands run."""

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="faro-test-", dir="/var/tmp")
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name)
        self.started_runs = []

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def without_file_locks(self):
        """The environment in which flock fails, as it does on many clusters' file systems."""
        self.write("no_locks.c", "#include <errno.h>\nint flock(int fd, int how) { errno = ENOLCK; return -1; }\n")
        subprocess.check_call("cc -shared -fPIC no_locks.c -o no_locks.so".split(), cwd=self.dir)
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return {"LD_PRELOAD": str(self.dir / "no_locks.so"), "ASAN_OPTIONS": sanitizer}

    def start_command(self, command, **options):
        run = Run(command, self.dir, **options)
        self.addCleanup(run.close)
        self.started_runs.append(run)
        return run

    def start(self, *arguments, **options):
        return self.start_command([FARO, *arguments], **options)

    def finish(self, run, status=0, limit=TIME_LIMIT):
        """Waits, and checks the status and that no process is left."""
        run.wait(limit)
        if run.status and "this Faro was built without" in run.stderr:
            self.skipTest(run.stderr)
        self.assertEqual(run.status, status, f"{run.command}\n{run.stderr or run.stdout[-4000:]}")
        self.assertEqual({pid: name for pid, (name, _) in run.processes().items()}, {})
        return run

    def faro(self, *arguments, status=0, limit=TIME_LIMIT, **options):
        return self.finish(self.start(*arguments, **options), status, limit)
