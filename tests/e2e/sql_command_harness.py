"""What the tests of faro sql share: a server that spares each command the start of DuckDB, a gate, and a terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from duck import DuckDB, literal
from harness import FARO, TIME_LIMIT, FaroTest, Run, wait_until
from sql_answers import parse_csv

# It runs until it is stopped.
ENDLESS = "SELECT max(hash(range)) AS n FROM range(1000000000000000)"
ESCAPE = re.compile(r"\x1b\[[?\d;]*[a-zA-Z]|\r")


class SqlTest(FaroTest):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="faro-test-", dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.socket = Path(directory.name) / "socket"
        server = Run([FARO, "serve", "--socket", cls.socket, "--slots", 3], directory.name)
        cls.addClassCleanup(server.close)
        wait_until(cls.socket.exists, "the server")

    def setUp(self):
        super().setUp()
        self.warehouse = self.dir / "faro-warehouse"
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()

    def start_command(self, command, env=None, **options):
        unset = {"FARO_WAREHOUSE": "", "SLURM_JOB_ID": "", "SLURM_RESTART_COUNT": ""}
        return super().start_command(command, env={**unset, "TMPDIR": str(self.scratch), **(env or {})}, **options)

    def shell(self, line, *arguments, status=0, **options):
        """In which $0 is faro."""
        return self.finish(self.start_command(["bash", "-c", line, FARO, *arguments], **options), status)

    def start_sql(self, *arguments, **options):
        return self.start("submit", "--socket", self.socket, "sql", *arguments, **options)

    def sql(self, *arguments, status=0, **options):
        return self.finish(self.start_sql(*arguments, **options), status)

    def rows(self, *arguments, **options):
        return parse_csv(self.sql(*arguments, **options).stdout)[1:]

    def assert_refused(self, message, *arguments, status=1):
        with self.subTest(arguments):
            self.assertIn(message, self.sql(*arguments, status=status).stderr)

    def parquet(self, name, query):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        with DuckDB() as db:
            db.execute(f"COPY ({query}) TO {literal(self.dir / name)}")

    def workspaces(self):
        return [*self.dir.glob(".faro-sql-*"), *self.scratch.glob(".faro-sql-*")]

    def await_job(self, pattern):
        """Until a job has begun in a directory of that name."""
        wait_until(lambda: list(self.dir.glob(f"{pattern}/.faro/epoch-*/events.jsonl")), f"a job in {pattern}")

    def gate(self, name="gate"):
        return Gate(self.dir / name)


class Gate:
    """A FIFO that DuckDB reads as a table of one row, with the column n. A task waits there until it is opened."""

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self.writer = path, None
        self.table = f"read_csv({literal(path)}, columns = {{'n': 'INT'}}, auto_detect = false, buffer_size = 4194304)"

    def await_task(self):
        def connect():
            try:
                return os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                return None

        self.writer = wait_until(connect, "a task at the gate")

    def open(self):
        """For good."""
        self.path.with_suffix(".new").write_text("1\n")
        self.path.with_suffix(".new").replace(self.path)
        try:
            os.write(self.writer, b"1\n")
        except BrokenPipeError:
            pass
        os.close(self.writer)


class Terminal:
    """A command with a terminal of its own."""

    def __init__(self, test, command, columns=80, env=None):
        self.fd, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        own = {"TERM": "xterm", "HOME": str(test.dir), "TMPDIR": str(test.scratch), "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen(
            [str(word) for word in command],
            cwd=test.dir,
            env={**os.environ, **own, **(env or {})},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)
        self.raw, self.seen = b"", 0
        test.addCleanup(self.close)

    @property
    def text(self):
        return ESCAPE.sub("", self.raw.decode(errors="replace"))

    def _read(self, deadline):
        if not select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0]:
            raise AssertionError(f"the terminal is stuck at:\n{self.text}")
        try:
            chunk = os.read(self.fd, 1 << 16)
        except OSError:
            return False
        self.raw += chunk
        return bool(chunk)

    def expect(self, wanted):
        """All since the last call, up to that text."""
        deadline = time.monotonic() + TIME_LIMIT
        while (found := self.text.find(wanted, self.seen)) < 0:
            if not self._read(deadline):
                raise AssertionError(f"the command ended without {wanted!r}:\n{self.text}")
        start, self.seen = self.seen, found + len(wanted)
        return self.text[start:found]

    def is_raw(self):
        return not termios.tcgetattr(self.fd)[3] & termios.ICANON

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def finish(self):
        deadline = time.monotonic() + TIME_LIMIT
        while self._read(deadline):
            pass
        return self.process.wait(TIME_LIMIT)

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        os.close(self.fd)
