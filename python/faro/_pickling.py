"""How functions and values travel between the script and the executors.

cloudpickle sends what an executor cannot import by value: functions and classes of the script, and
here also the modules beside it. Such a class goes once with each job's program, under a name. Values
then refer to it by that name, which keeps them small, and the same from run to run.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.machinery
import io
import os
import pickle
import re
import sys
import threading
import types
import weakref
from typing import Any, Iterable, Iterator

from . import _engine, _keys
from ._errors import Error

try:
    import cloudpickle
except ImportError:
    raise ImportError(f"Faro needs cloudpickle, which {sys.executable} lacks: pip install cloudpickle") from None

PROTOCOL = 5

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
    return _classes[name]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self) -> None:
        self.file = io.BytesIO()
        self.classes: dict[str, type] = {}
        self.blobs: list[Blob] = []
        super().__init__(self.file, PROTOCOL)


class _ValuePickler(_Pickler):
    # While the script packs values, classes that go by value get their names.
    names_classes = False

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value in _names:
            self.classes[_names[value]] = value
            return _find_class, (_names[value],)
        if isinstance(value, Blob):
            raise TypeError("a broadcast cannot be part of a record; let the function use it")
        reduced = super().reducer_override(value)
        if self.names_classes and isinstance(value, type) and reduced is not NotImplemented:
            _name_class(value)
            return self.reducer_override(value)
        return reduced

    def pickle(self, value: Any) -> bytes:
        self.file.seek(0)
        self.file.truncate()
        self.clear_memo()
        self.globals_ref.clear()
        self.dump(value)
        return self.file.getvalue()


class _ProgramPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Blob):
            self.blobs.append(value)
        reduced = super().reducer_override(value)
        if not isinstance(value, type) or (reduced is NotImplemented and value not in _names):
            return reduced
        name = _name_class(value)
        self.classes[name] = value
        if reduced is NotImplemented:
            return reduced
        # cloudpickle tracks a class by a random word, with which no two runs would have the same program.
        make, arguments, *rest = reduced
        arguments = tuple(name if type(word) is str and re.fullmatch("[0-9a-f]{32}", word) else word for word in arguments)
        return (make, arguments, *rest)


def _modules_beside_script() -> list[types.ModuleType]:
    """Without packages that have compiled parts, whose classes cannot go by value."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    home = os.path.dirname(os.path.realpath(script)) if script else os.getcwd()
    beside, compiled = {}, {__package__, "cloudpickle", "__main__", "__mp_main__"}
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        members = object.__getattribute__(module, "__dict__") if issubclass(type(module), types.ModuleType) else {}
        path, top = members.get("__file__"), name.partition(".")[0]
        if not isinstance(path, str) or not path.startswith(os.path.join(home, top)) or members.get("__name__") != name:
            continue
        beside[name] = module
        if path.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
            compiled.add(top)
    return [module for name, module in sorted(beside.items()) if name.partition(".")[0] not in compiled]


@contextlib.contextmanager
def _by_value(modules: list[types.ModuleType]) -> Iterator[None]:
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
    with _by_value(_modules_beside_script()):
        _values.names_classes, _values.classes = True, {}
        try:
            for piece in pieces:
                content.write(_engine.pack(iter(piece), sys.maxsize)[0])
                ends.append(content.tell())
            return Blob(content.getvalue(), _values.classes.values()), ends
        finally:
            _values.names_classes, _values.classes = False, {}


def _dump_program(program: Any, modules: list[types.ModuleType], sources: list[bytes]) -> tuple[Blob, list[Blob]]:
    pickler = _ProgramPickler()
    with _by_value(modules):
        pickler.dump((program, sources))
        pickler.dump(dict(pickler.classes))
    return Blob(pickler.file.getvalue(), pickler.classes.values()), pickler.blobs


def _hash_source(module: types.ModuleType) -> bytes:
    with open(str(module.__file__), "rb") as file:
        return hashlib.sha256(file.read()).digest()


def dump_program(program: Any) -> tuple[Blob, list[Blob]]:
    """Its pickle, and the other blobs that it refers to."""
    modules = _modules_beside_script()
    try:
        return _dump_program(program, modules, [])
    except (TypeError, AttributeError, pickle.PicklingError):
        pass
    # A module may hold a lock or a connection. Executors then import it, and a change must still show.
    try:
        return _dump_program(program, [], [_hash_source(module) for module in modules])
    except (TypeError, AttributeError, pickle.PicklingError) as cause:
        raise Error(
            f"a function uses something that cannot be sent to the ranks: {cause}. "
            "Make or open it inside the function"
        ) from cause


def load_program(name: str) -> Any:
    """In an executor."""
    with open(os.path.join(Blob.directory, name), "rb") as file:
        unpickler = pickle.Unpickler(io.BytesIO(file.read()))
    program, _ = unpickler.load()
    _adopt(unpickler.load())
    return program


_values = _ValuePickler()
pickle_value = _values.pickle
_engine.use_pickler(pickle_value, pickle.loads)
_engine.use_key_encoder(_keys.encode_other)
