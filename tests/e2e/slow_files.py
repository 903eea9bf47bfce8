"""Slow and stalling files, for the commands that are given `env=SlowFiles(...).env`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

CALLS = {"stat", "open", "list", "read", "write", "sync", "touch", "mkdir", "remove", "link", "rename"}


class SlowFiles:
    """Each call on a file whose absolute path contains `path` takes `delay_ms` longer.

    With `stall_s`, all such calls also stand still once, for that long. The stall begins at the first
    `stall_call` (one of CALLS) on a path that contains `stall_name`, or else at begin_stall(). A
    rename and a link go by the new name."""

    def __init__(self, test, path, delay_ms=0, stall_s=0, stall_call="", stall_name=""):
        assert not stall_call or stall_call in CALLS, stall_call
        directory = tempfile.TemporaryDirectory(prefix="faro-slow-", dir="/var/tmp")
        test.addCleanup(directory.cleanup)
        library, self.mark, self.log = (Path(directory.name, name) for name in ("slow.so", "stall", "log"))
        source = Path(__file__).with_suffix(".c")
        subprocess.check_call(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"])
        self.stall_ms = round(1000 * stall_s)
        self.env = {
            "LD_PRELOAD": str(library),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "SLOW_PATH": str(path),
            "SLOW_MS": str(delay_ms),
            "STALL_MS": str(self.stall_ms),
            "STALL_CALL": stall_call,
            "STALL_NAME": stall_name,
            "STALL_MARK": str(self.mark),
            "LOOP_LOG": str(self.log),
        }

    def begin_stall(self):
        self.mark.symlink_to(str(round(1000 * time.monotonic()) + self.stall_ms))

    @property
    def has_stalled(self):
        """Whether the stall has begun."""
        return self.mark.is_symlink()

    @property
    def calls_on_loop(self):
        """Lines of "CALL PATH": what the main threads of ranks under mpirun have done to the files."""
        return self.log.read_text().splitlines() if self.log.exists() else []
