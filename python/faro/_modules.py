"""The modules beside the script, which users change as freely as the script itself.

They go to the executors by value, as the script's own functions do. Where that cannot work, as for a
module that holds a lock or one that a function imports, executors import them all instead. They then
get the modules' globals as the script has them, as far as those can be pickled.
"""

from __future__ import annotations

import dis
import hashlib
import importlib
import importlib.machinery
import os
import sys
import types
from typing import Any, Callable

# In an executor: the sources that it has imported.
_imported: dict[str, bytes] = {}


def script_directory() -> str:
    """Under `python -m`, the main module may be a tool such as a profiler, which lies elsewhere."""
    main = sys.modules.get("__main__")
    script: str | None = getattr(main, "__file__", None)
    if script and not getattr(main, "__spec__", None):
        return os.path.dirname(os.path.realpath(script))
    return os.getcwd()


def _members(module: object) -> dict[str, Any]:
    """Asking a lazy module for an attribute would load it."""
    if not issubclass(type(module), types.ModuleType):
        return {}
    members: dict[str, Any] = object.__getattribute__(module, "__dict__")
    return members


class Beside:
    """Those that are loaded, without packages that have compiled parts, whose classes cannot go by value."""

    def __init__(self, home: str | None = None) -> None:
        self.home = home or script_directory()
        found, left_out = {}, {__package__, "cloudpickle", "__main__", "__mp_main__"}
        prefix = os.path.join(self.home, "")
        for name, module in list(sys.modules.items()):
            path = _members(module).get("__file__")
            if not isinstance(path, str) or not path.startswith(prefix):
                continue
            top = name.partition(".")[0]
            if path.startswith((f"{prefix}{top}.", f"{prefix}{top}/")) and _members(module).get("__name__") == name:
                found[name] = module
                if path.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
                    left_out.add(top)
        self.left_out = left_out
        self.modules = {name: found[name] for name in sorted(found) if name.partition(".")[0] not in left_out}

    def is_namespace(self, module: types.ModuleType) -> bool:
        """Whether it is a directory of them without an __init__.py."""
        name = module.__name__
        return name not in self.modules and any(other.startswith(f"{name}.") for other in self.modules)

    def is_imported_by(self, code: types.CodeType) -> bool:
        if dis.opmap["IMPORT_NAME"] not in code.co_code[::2]:
            return False
        names = {step.argval.partition(".")[0] for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}
        # A relative import names a neighbour of the code's file, or nothing.
        is_beside = any(module.__file__ == code.co_filename for module in self.modules.values())
        places = [self.home, *([os.path.dirname(code.co_filename)] if is_beside else [])]
        return any(
            os.path.exists(os.path.join(place, name + ending))
            for place in places for name in names - self.left_out for ending in (".py", "")
        )

    def sources(self) -> dict[str, bytes]:
        """Their hashes, so that a change makes another program."""
        return {name: _hash_file(str(module.__file__)) for name, module in self.modules.items()}

    def globals(self, can_pickle: Callable[[Any], bool]) -> dict[str, dict[str, Any]]:
        return {
            name: {key: value for key, value in vars(module).items() if _is_state(key, value) and can_pickle(value)}
            for name, module in self.modules.items()
        }


def _is_state(name: str, value: Any) -> bool:
    return not name.startswith("__") and not isinstance(value, types.ModuleType)


def _hash_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).digest()
    except FileNotFoundError:
        return b""


def forget_edited(home: str, since_ns: int) -> None:
    """In an executor, for those that its tasks have imported by themselves."""
    modules = Beside(home).modules
    paths = [str(module.__file__) for module in modules.values()]
    if any(not os.path.exists(path) or os.stat(path).st_mtime_ns >= since_ns for path in paths):
        for name in modules:
            del sys.modules[name]
        _imported.clear()
    importlib.invalidate_caches()


def import_sources(sources: dict[str, bytes]) -> None:
    """In an executor. It imports them anew if any has changed, as they do under a notebook."""
    if any(_imported.get(name) != digest for name, digest in sources.items()):
        for name in sources:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
    for name in sources:
        importlib.import_module(name)
    _imported.update(sources)


def set_globals(states: dict[str, dict[str, Any]], are_alike: Callable[[Any, Any], bool]) -> None:
    """In an executor. What is alike stays, since the module may know it by its identity."""
    for name, state in states.items():
        members = vars(sys.modules[name])
        for key, value in state.items():
            if key not in members or not are_alike(members[key], value):
                members[key] = value
