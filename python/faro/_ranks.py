"""Ranks that the script starts for itself: `faro serve` as a session of src/serve/session.h."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import Any

from ._errors import Error

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "faro")
# The server's own limit on stopping is shorter.
STOP_PATIENCE = 20


class Ranks:
    """They end with this process, however that ends."""

    def __init__(self, placement: list[str], options: list[str]) -> None:
        self.directory = tempfile.mkdtemp(prefix="faro-session-", dir="/tmp")
        self.socket = os.path.join(self.directory, "socket")
        os.mkfifo(os.path.join(self.directory, "alive"), 0o600)
        self._alive = os.open(os.path.join(self.directory, "alive"), os.O_RDWR)
        self._command = [PROGRAM, *placement, "serve", "--session", self.directory, *options]
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.facts: dict[str, Any] = {}

    def have_ended(self) -> bool:
        return not self._process or self._process.poll() is not None

    def bring_up(self) -> None:
        """Unless they are. Ctrl-C is for the script alone, so they get a process group of their own."""
        with self._lock:
            if not self.have_ended():
                return
            self._process = process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            assert process.stdout
            # The first job will need it, and MPI takes a while.
            importlib.import_module("faro._sources")
            said = ""
            for line in process.stdout:
                if line.startswith(b"{"):
                    self.facts = json.loads(line)
                    sys.stderr.write(said)
                    threading.Thread(target=self._pass_on, args=[process], daemon=True).start()
                    return
                said += line.decode(errors="replace")
            process.communicate()
            cause = said.removeprefix("faro: ").partition("\nTry 'faro")[0].strip()
            raise (ValueError if process.returncode == 2 else Error)(f"the ranks did not start: {cause}")

    def _pass_on(self, process: subprocess.Popen[bytes]) -> None:
        """Through sys.stderr, which in a notebook is not the process's own."""
        assert process.stdout
        with process.stdout:
            for line in process.stdout:
                if not line.startswith(b"{"):
                    sys.stderr.write(line.decode(errors="replace"))

    def remove_if_abandoned(self, directory: str) -> None:
        """Has the ranks remove it, should this process be killed."""
        os.symlink(directory, os.path.join(self.directory, "files"))

    def disown(self) -> None:
        """In a forked child, which must not keep them up."""
        os.close(self._alive)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(STOP_PATIENCE)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        os.close(self._alive)
        shutil.rmtree(self.directory, ignore_errors=True)
