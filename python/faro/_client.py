"""`faro submit`, which carries a job to the ranks and follows it from one master to the next."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Any, Callable, Iterator, NoReturn

from ._errors import Error
from ._ranks import PROGRAM
from ._session import Session

# Each slot has one core. And a set must have the same order on every rank.
EXECUTOR_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
LOOK_INTERVAL_MS = 250

Event = dict[str, Any]


@dataclass
class Ending:
    # As --json prints it, and as a console shows it.
    summary: dict[str, Any]
    text: str
    maps: int
    # That failed or was skipped, as --replay names it; or "".
    task: str

    def counter(self, group: str, name: str) -> int:
        return int(self.summary["counters"].get(group, {}).get(name, 0))


OnEnding = Callable[[Ending], None]


def _ignore(news: object) -> None:
    pass


def _lines(client: subprocess.Popen[bytes], session: Session) -> Iterator[bytes]:
    """The client would wait long for a successor to ranks that have ended."""
    assert client.stderr
    watched, rest = select.poll(), b""
    watched.register(client.stderr, select.POLLIN)
    while True:
        if watched.poll(LOOK_INTERVAL_MS):
            chunk = os.read(client.stderr.fileno(), 1 << 16)
            if not chunk:
                return
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines
        elif session.own_ranks and session.own_ranks.have_ended():
            client.kill()
            raise Error("the ranks have ended, perhaps for lack of memory; the next job starts new ones")


def _follow(client: subprocess.Popen[bytes], session: Session, on_event: Callable[[Event], None]) -> Ending:
    ending, said = None, []
    for line in _lines(client, session):
        event = json.loads(line) if line.startswith(b'{"event"') else None
        if not event:
            said.append(line.decode(errors="replace").removeprefix("faro: "))
        elif event["event"] == "ended":
            ending = Ending(event["summary"], event["text"], event["maps"], event["task"])
        else:
            on_event(event)
    if not ending:
        refusal = "\n".join(line for line in said if not line.startswith("Try 'faro"))
        raise (ValueError if client.wait() == 2 else Error)(refusal or "the process that followed the job was killed")
    return ending


def _interrupt(client: subprocess.Popen[bytes], session: Session, on_ending: OnEnding) -> None:
    """Returns once the job has stopped, or at another Ctrl-C."""
    try:
        client.send_signal(signal.SIGINT)
        with contextlib.suppress(Error, ValueError):
            on_ending(_follow(client, session, _ignore))
    finally:
        client.kill()


def _joined(words: list[str]) -> bytes:
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def replay(session: Session, words: list[str]) -> NoReturn:
    """Ends the script. The words go through a file, since the terminal and its Ctrl-C are for pdb."""
    path = os.path.join(session.workspace.directory, "replay")
    with open(path, "wb") as file:
        file.write(_joined(words))
    sys.stdout.flush()
    command = [PROGRAM, "submit", "--socket", session.socket, "python", path]
    with subprocess.Popen(command, env={**EXECUTOR_DEFAULTS, **os.environ}) as attempt:
        while attempt.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):
                attempt.wait()
    status = attempt.returncode
    sys.exit(status if status >= 0 else f"faro: the attempt ended with signal {-status} ({signal.strsignal(-status)})")


def submit(
    session: Session, words: list[str], on_event: Callable[[Event], None], on_interruption: OnEnding = _ignore
) -> Ending:
    return run(session, ["python"], _joined(words), on_event, on_interruption)


def run(
    session: Session,
    command: list[str],
    stdin: bytes,
    on_event: Callable[[Event], None],
    on_interruption: OnEnding = _ignore,
) -> Ending:
    """A command of `faro submit`. Any exception meanwhile stops the job, and leaves the ranks usable."""
    session.bring_up()
    # In a process group of its own, so that Ctrl-C reaches it only through the script.
    with subprocess.Popen(
        [PROGRAM, "submit", "--socket", session.socket, *session.options.of_submitting, *command],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**EXECUTOR_DEFAULTS, **os.environ},
        start_new_session=True,
    ) as client:
        try:
            assert client.stdin
            request = memoryview(stdin)
            with contextlib.suppress(BrokenPipeError):
                while request:
                    request = request[os.write(client.stdin.fileno(), request):]
            client.stdin.close()
            return _follow(client, session, on_event)
        except BaseException:
            _interrupt(client, session, on_interruption)
            raise
