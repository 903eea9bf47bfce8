"""How functions and values travel between the script and the executors.

cloudpickle sends what an executor cannot import by value: functions and classes of the script, and
here also those of the modules beside it. Such a class goes once with each job's program, under a name.
Values then refer to it by that name, which keeps them small, and the same from run to run.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import pickle
import re
import sys
import threading
import types
import weakref
from typing import Any, Callable, Iterable, Iterator, NamedTuple, TypeVar

from . import _engine, _generators, _keys, _modules
from ._errors import Error

try:
    import cloudpickle  # type: ignore[import]
except ImportError:
    raise ImportError(f"Faro needs cloudpickle, which {sys.executable} lacks: pip install cloudpickle") from None

PROTOCOL = 5
# After a larger pickle, a pickler's memo would be slow to clear for each small one.
MOST_BYTES_BEFORE_REUSE = 16 << 10

CACHED_FUNCTION: Any = type(functools.lru_cache(len))
# dataclasses knows these by their identity. With copies, asdict would find no fields.
DATACLASS_MARKS = {
    id(getattr(dataclasses, name)): name for name in ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
}

_names: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()
_classes: weakref.WeakValueDictionary[str, type] = weakref.WeakValueDictionary()
_namesakes: dict[str, int] = {}
_lock = threading.RLock()


class Blob:
    """Bytes that go to the ranks as a file of their own, in the session's directory.

    Its pickle has only the name, which is their hash, and the classes that their values refer to.
    """

    # In an executor.
    directory = ""

    def __init__(self, content: bytes, classes: Iterable[type] = ()) -> None:
        self.name = hashlib.sha256(content).hexdigest()[:16]
        self.content: bytes | None = content
        self.classes = list(classes)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "content": None}

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        if self.content is not None:
            return self.content[start:end]
        with open(os.path.join(self.directory, self.name), "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)


def _name_class(kind: type) -> str:
    """A notebook defines classes of one name again and again."""
    if kind not in _names:
        base = f"{kind.__module__}.{kind.__qualname__}"
        _namesakes[base] = _namesakes.get(base, 0) + 1
        _adopt({f"{base}#{_namesakes[base]}": kind})
    return _names[kind]


def _adopt(classes: dict[str, type]) -> None:
    _classes.update(classes)
    _names.update({kind: name for name, kind in classes.items()})


def _find_class(name: str) -> type:
    """A follower's totals name this function, and may name a class as an earlier run had numbered it."""
    if name in _classes:
        return _classes[name]
    base = name.rpartition("#")[0]
    namesakes = [kind for other, kind in _classes.items() if other.rpartition("#")[0] == base]
    if not namesakes:
        raise Error(f"a value is of the class {base}, which the job's functions do not use")
    return namesakes[-1]


def _cache_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_typed_named_tuple(kind: type) -> bool:
    return NamedTuple in vars(kind).get("__orig_bases__", ())


def _with_namespace(namespace: dict[str, str], reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """typing.NamedTuple needs __module__ to make a class, and refuses __slots__. cloudpickle knows that from 2.2.1."""
    make, arguments, *rest = reduced
    return make, tuple(namespace if isinstance(argument, dict) else argument for argument in arguments), *rest


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, PROTOCOL)

    def reducer_override(self, value: Any) -> Any:
        if id(value) in DATACLASS_MARKS:
            return getattr, (dataclasses, DATACLASS_MARKS[id(value)])
        # It pickles as its name, which an executor cannot look up in the script.
        if isinstance(value, CACHED_FUNCTION) and self._goes_by_value(value):
            return _cache_function, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if reduced is not NotImplemented and isinstance(value, type) and _is_typed_named_tuple(value):
            return _with_namespace({"__module__": value.__module__}, reduced)
        return reduced

    def reduce(self, value: Any) -> Any:
        """What it would pickle for an object that is not one of Python's own containers."""
        if (reduced := self.reducer_override(value)) is not NotImplemented:
            return reduced
        reducer = self.dispatch_table.get(type(value))
        # The protocol after this one lends buffers.
        return reducer(value) if reducer else value.__reduce_ex__(4)

    @staticmethod
    def _goes_by_value(function: Any) -> bool:
        module = function.__module__
        is_importable = module in sys.modules and module != "__main__" and "<" not in function.__qualname__
        return not is_importable or module in cloudpickle.list_registry_pickle_by_value()


# ---- Values ----


class _Packing(threading.local):
    # While the script packs values: the classes that they refer to, which get their names meanwhile.
    classes: dict[str, type] | None = None


_packing = _Packing()


class _ValuePickler(Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Blob):
            raise TypeError("a broadcast cannot be part of a record; let the function use it")
        if not isinstance(value, type):
            return super().reducer_override(value)
        if value not in _names:
            reduced = super().reducer_override(value)
            if reduced is NotImplemented or _packing.classes is None:
                return reduced
        name = _name_class(value)
        if _packing.classes is not None:
            _packing.classes[name] = value
        return _find_class, (name,)


# A pickler takes longer to make than a small value does to pickle.
_idle_picklers: list[_ValuePickler] = []


def pickle_value(value: Any) -> bytes:
    try:
        pickler = _idle_picklers.pop()
    except IndexError:
        pickler = _ValuePickler()
    pickler.dump(value)
    pickled = pickler.file.getvalue()
    if len(pickled) <= MOST_BYTES_BEFORE_REUSE:
        pickler.file.seek(0)
        pickler.file.truncate()
        pickler.clear_memo()
        pickler.globals_ref.clear()
        _idle_picklers.append(pickler)
    return pickled


@contextlib.contextmanager
def _by_value(modules: Iterable[types.ModuleType]) -> Iterator[None]:
    """cloudpickle's list is the whole process's, so it is left as it was."""
    with _lock:
        listed = cloudpickle.list_registry_pickle_by_value()
        added = [module for module in modules if module.__name__ not in listed]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def pack_pieces(pieces: Iterable[Iterable[Any]]) -> tuple[Blob, list[int]]:
    """In the script: a blob of values, and the offset at which each piece of them ends."""
    content, ends = io.BytesIO(), []
    classes: dict[str, type] = {}
    outer, _packing.classes = _packing.classes, classes
    try:
        with _by_value(_modules.Beside().modules.values()):
            for piece in pieces:
                content.write(_engine.pack(iter(piece), sys.maxsize)[0])
                ends.append(content.tell())
    finally:
        _packing.classes = outer
    return Blob(content.getvalue(), classes.values()), ends


# ---- Programs ----


def _tracked_as(name: str, reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """cloudpickle tracks a class by a random word, with which no two runs would have the same program."""
    make, arguments, *rest = reduced
    return make, tuple(name if _is_random_word(word) else word for word in arguments), *rest


def _is_random_word(word: object) -> bool:
    return isinstance(word, str) and bool(re.fullmatch("[0-9a-f]{32}", word))


class _ProgramPickler(Pickler):
    """It refuses what would import one of the modules that go by value, which would then be there twice."""

    def __init__(self, by_value: _modules.Beside | None = None) -> None:
        super().__init__()
        self.by_value = by_value
        self.classes: dict[str, type] = {}
        self.blobs: list[Blob] = []
        self.generators: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Blob):
            self.blobs.append(value)
        elif _generators.is_generator(value):
            self.generators.append(value)
        elif isinstance(value, types.CodeType) and self.by_value and self.by_value.is_imported_by(value):
            raise pickle.PicklingError(f"{value.co_name} imports a module beside the script")
        elif isinstance(value, types.ModuleType) and self.by_value and self.by_value.is_namespace(value):
            raise pickle.PicklingError(f"{value.__name__} is a namespace package")
        elif isinstance(value, TypeVar) and isinstance(reduced := self.dispatch_table[TypeVar](value), tuple):
            return _tracked_as(f"{value.__module__}.{value}", reduced)
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or (reduced is NotImplemented and value not in _names):
            return reduced
        name = _name_class(value)
        self.classes[name] = value
        return reduced if reduced is NotImplemented else _tracked_as(name, reduced)

    def dump_all(self, sources: dict[str, bytes], states: Any, program: Any) -> tuple[Blob, list[Blob]]:
        """As load_program takes them."""
        for part in sources, states, program:
            self.dump(part)
        self.dump(dict(self.classes))
        # A function that reads the script's arguments is another one when they differ.
        self.dump((self.generators, sys.argv[1:] if b"argv" in self.file.getvalue() else []))
        for generator in self.generators:
            _generators.advance(generator)
        return Blob(self.file.getvalue(), self.classes.values()), self.blobs


def _pickle_if_possible(value: Any) -> bytes:
    pickler = Pickler()
    with contextlib.suppress(Exception):
        pickler.dump(value)
        return pickler.file.getvalue()
    return b""


def dump_program(program: Any) -> tuple[Blob, list[Blob]]:
    """Its pickle, and the other blobs that it refers to."""
    beside = _modules.Beside()
    # What an object raises when it cannot be pickled is up to its class.
    with contextlib.suppress(Exception), _by_value(beside.modules.values()):
        return _ProgramPickler(beside).dump_all({}, {}, program)
    try:
        with _lock:
            states = beside.globals(lambda value: bool(_pickle_if_possible(value)))
            return _ProgramPickler().dump_all(beside.sources(), states, program)
    except Error:
        raise
    except Exception as cause:
        raise Error(
            f"a function uses something that cannot be sent to the ranks: {cause}. Make or open it inside the function"
        ) from cause


def _are_alike(first: Any, second: Any) -> bool:
    return first is second or _pickle_if_possible(first) == _pickle_if_possible(second)


def load_program(name: str) -> tuple[Any, list[Any]]:
    """In an executor. With it, the generators of random numbers that it has."""
    with open(os.path.join(Blob.directory, name), "rb") as file:
        unpickler = pickle.Unpickler(io.BytesIO(file.read()))
    _modules.import_sources(unpickler.load())
    _modules.set_globals(unpickler.load(), _are_alike)
    program = unpickler.load()
    _adopt(unpickler.load())
    return program, unpickler.load()[0]


_engine.use_pickler(pickle_value, pickle.loads)
_engine.use_key_encoder(_keys.encode_other)
