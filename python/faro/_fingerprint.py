"""A hash of what a program does, by which a follower knows its own output again.

A pickle will not do. It has the script's path and its line numbers, and it changes from run to run with the order of
sets, the state of generators of random numbers, and which equal objects are one.
"""

from __future__ import annotations

import contextlib
import hashlib
import sys
import types
from typing import Any, Iterable, Iterator, TypeVar

from . import _engine, _generators, _modules, _pickling
from ._pickling import Blob

SHOWN_WHOLE = frozenset({type(None), bool, float, complex, str})
# Of a class. They tell where it stands, or come and go as it is used.
INCIDENTAL = frozenset({"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"})


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _content_of(cell: Any) -> Any:
    with contextlib.suppress(ValueError):
        return cell.cell_contents
    return None


class _Hasher:
    def __init__(self) -> None:
        self._own_modules = {"__main__", *_modules.Beside().modules}
        self._pickler = _pickling.Pickler()
        # By id, each with its object, which keeps that id in use.
        self._known: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind in SHOWN_WHOLE:
            return ascii(value).encode()
        if kind is int:
            return b"%x" % value
        if kind in (bytes, bytearray):
            return hashlib.sha256(value).digest()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"itself"
            parts = [kind.__name__.encode(), *self._parts(value)]
            whole = b"".join([b"%d:%b" % (len(part), part) for part in parts])
            self._known[id(value)] = value, hashlib.sha256(whole).digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterable[bytes]:
        if type(value) in (tuple, list):
            return map(self.digest, value)
        if type(value) in (dict, types.MappingProxyType):
            return sorted([self.digest(key) + b":" + self.digest(item) for key, item in value.items()])
        if isinstance(value, (set, frozenset)):
            return sorted(map(self.digest, value))
        return map(self.digest, self._essence(value))

    def _is_own(self, value: Any) -> bool:
        """Any other is a library's, and is known by its name."""
        return value.__module__ in self._own_modules or value.__module__ not in sys.modules

    def _essence(self, value: Any) -> Iterable[Any]:
        if isinstance(value, types.FunctionType):
            return self._of_function(value)
        if isinstance(value, types.CodeType):
            handlers = getattr(value, "co_exceptiontable", b"")
            return value.co_code, value.co_consts, value.co_names, value.co_argcount, handlers
        if isinstance(value, type):
            if not self._is_own(value):
                return value.__module__, value.__qualname__
            members = {name: member for name, member in vars(value).items() if name not in INCIDENTAL}
            return value.__qualname__, value.__bases__, members
        if isinstance(value, types.ModuleType):
            members = vars(value) if value.__name__ in self._own_modules else {}
            return value.__name__, {name: member for name, member in members.items() if not name.startswith("__")}
        if isinstance(value, Blob):
            return _engine.unpack(value.read())
        return () if _generators.is_generator(value) else self._as_pickled(value)

    def _of_function(self, function: types.FunctionType) -> Iterable[Any]:
        closure = [_content_of(cell) for cell in function.__closure__ or ()]
        if not self._is_own(function):
            return function.__module__, function.__qualname__, closure if "<" in function.__qualname__ else ()
        names = list(_names_in(function.__code__))
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        arguments = sys.argv[1:] if "argv" in names else ()
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, closure, used, vars(function), arguments

    def _as_pickled(self, value: Any) -> Iterable[Any]:
        """What cannot be pickled, such as a module's lock, counts by its class alone."""
        if isinstance(value, TypeVar):
            return [value.__name__]
        try:
            reduced = self._pickler.reduce(value)
        except Exception:
            return [type(value)]
        if isinstance(reduced, str):
            return [reduced]
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        return make, arguments, state, list(items or ()), dict(pairs or ())


def fingerprint(program: Any) -> str:
    limit = sys.getrecursionlimit()
    # It takes more frames for each level of a value than the pickler did.
    sys.setrecursionlimit(4 * limit)
    try:
        return _Hasher().digest(program).hex()[:16]
    finally:
        sys.setrecursionlimit(limit)
