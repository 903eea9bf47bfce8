"""What the user sees of a job while it runs."""

from __future__ import annotations

import sys
from typing import Any

from ._failures import without_mentions


class Console:
    def __enter__(self) -> Console:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def show(self, event: dict[str, Any]) -> None:
        """Takes a line of src/report/event_console.c."""
        if event["event"] == "printed":
            sys.stdout.write(event["text"])
        elif event["event"] in ("notice", "warning"):
            print(f"faro: {without_mentions(event['text'])}", file=sys.stderr)
