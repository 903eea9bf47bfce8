"""What the user sees of a job while it runs: a bar on a terminal and in a notebook, and lines in a log."""

from __future__ import annotations

import os
import sys
import time
from typing import Any

from ._failures import in_users_terms
from ._session import Session

# A quick job shows no progress.
FIRST_SHOWN = 0.5
LINE_INTERVAL, LINE_STEP = 1.0, 0.05
BAR_CELLS = 20
MOST_NOTICES = 50


def _columns() -> int:
    """0 if nobody watches stderr as it is written."""
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return 100
    try:
        return 0 if os.environ.get("TERM") == "dumb" else os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError, AttributeError):
        return 0


class Console:
    def __init__(self, session: Session, steps: int) -> None:
        self._options, self._steps = session.options, steps
        self._shows_progress = not session.options.quiet and not session.options.json
        self._keeps_log = session.is_of_command
        self.columns = _columns()
        self._began = self._line_at = time.monotonic()
        self._bar_width = self._notices = 0
        self._line: tuple[object, ...] = ()

    def __enter__(self) -> Console:
        return self

    def __exit__(self, *exception: object) -> None:
        self.say("")

    def say(self, text: str) -> None:
        """In place of the bar. A notebook knows no escape that would clear it."""
        erasure = f"\r{' ' * self._bar_width}\r" if self._bar_width else ""
        self._bar_width = 0
        if erasure or text:
            sys.stderr.write(erasure + text)
            sys.stderr.flush()

    def _show_bar(self, text: str) -> None:
        bar = text[:self.columns - 1].ljust(self._bar_width)
        sys.stderr.write(f"\r{bar}")
        sys.stderr.flush()
        self._bar_width = len(bar)

    def relay(self, text: str) -> None:
        """A follower's whole lines, or its bar. What comes next is of another batch."""
        self._began, self._notices = time.monotonic(), 0
        (self.say if text.endswith("\n") else self._show_bar)(text)

    def _describe(self, event: dict[str, Any], cells: int) -> str:
        words = [f"step {event['step'] or self._steps} of {self._steps}"] if self._steps > 1 and event["stages"] else []
        for stage in ("map", "reduce")[:event["stages"]]:
            bar = f"[{'#' * int(event[stage] * cells):.<{cells}}] " if cells else ""
            words.append(f"{stage} {bar}{int(100 * event[stage]):3}%")
        words.append(f"{time.monotonic() - self._began:.1f} s")
        words += [f"{event['retries']} retried"] if event["retries"] else []
        words += [f"{event['skipped']} skipped"] if event["skipped"] else []
        words += [f"waiting for {event['waits_for']}"] if event["waits_for"] else []
        return "  ".join(words)

    def _show_progress(self, event: dict[str, Any]) -> None:
        now = time.monotonic()
        line = event["step"], event["map"] // LINE_STEP, event["reduce"] // LINE_STEP, event["waits_for"]
        if self.columns and now - self._began >= FIRST_SHOWN:
            cells = 0 if event["waits_for"] else max(min((self.columns - 60) // 2, BAR_CELLS), 0)
            self._show_bar(self._describe(event, cells))
        elif not self.columns and self._keeps_log and line != self._line and now - self._line_at >= LINE_INTERVAL:
            self._line, self._line_at = line, now
            self.say(f"faro: {self._describe(event, 0)}\n")

    def show(self, event: dict[str, Any]) -> None:
        """Takes a line of src/report/event_console.c."""
        kind = event["event"]
        if kind == "progress" and self._shows_progress:
            self._show_progress(event)
        elif kind == "printed" and not self._options.quiet:
            label = f"[{event['source']}] " if event["source"] else ""
            self.say("".join(f"{label}{line}\n" for line in event["text"].removesuffix("\n").split("\n")))
        elif kind == "warning" or kind == "notice" and self._shows_progress:
            self._notices += kind == "notice"
            if kind == "warning" or self._notices <= MOST_NOTICES:
                self.say(f"faro: {in_users_terms(event['text'])}\n")
