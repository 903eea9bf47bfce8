"""Whether a script would go on to another write, if the call that is running ever returned.

A follower does not return, and so that write would never start. This reads the bytecode of the callers, and of the
script's functions that they name. It cannot see a write that is reached in other ways, or in a notebook's next statement.
"""

from __future__ import annotations

import dis
import sys
import traceback
import types
from typing import Any, Iterator

from . import _modules

WRITES = frozenset({"write_text", "write_csv", "write_json", "write_parquet", "write_kv", "write_hdf5"})
ENDS = "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"
JUMPS = "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE", "JUMP_BACKWARD_NO_INTERRUPT"


def _steps_after(frame: types.FrameType) -> Iterator[dis.Instruction]:
    """Without those that only an exception leads to."""
    steps = list(dis.get_instructions(frame.f_code))
    places = {step.offset: place for place, step in enumerate(steps)}
    waiting, seen = [sum(step.offset <= frame.f_lasti for step in steps)], set()
    while waiting:
        if (place := waiting.pop()) in seen or place == len(steps):
            continue
        seen.add(place)
        step = steps[place]
        yield step
        if step.opcode in (*dis.hasjrel, *dis.hasjabs) and not step.opname.startswith("SETUP_"):
            waiting.append(places[step.argval])
        if step.opname not in (*ENDS, *JUMPS):
            waiting.append(place + 1)


def _write_among(steps: Iterator[dis.Instruction], names: dict[str, Any], seen: set[types.CodeType]) -> str | None:
    for step in steps:
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in WRITES:
            return str(step.argval)
        called = names.get(step.argval) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") else None
        if isinstance(called, types.FunctionType) and called.__globals__ is names and called.__code__ not in seen:
            seen.add(called.__code__)
            if found := _write_among(dis.get_instructions(called.__code__), names, seen):
                return found
    return None


def later_write() -> str | None:
    """The name of its method."""
    own_modules = {"__main__", *_modules.Beside().modules}
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") in own_modules:
            if found := _write_among(_steps_after(frame), frame.f_globals, set()):
                return found
    return None
