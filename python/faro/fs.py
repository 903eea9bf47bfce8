"""Files in the store, which is Faro's own file system across the ranks' disks.

    faro.start(np=4, store="store")
    faro.fs.put("books", "/books")
    faro.read_text("faro:///books").count()

Here a path such as "/books" is in the store. Sources and writes know one by the prefix faro://, which
these functions take too. They also work inside a task. Errors are OSErrors, as for ordinary files.
"""

from __future__ import annotations

import errno
import io
import os
import shutil
from typing import IO, Any

from . import _engine, _store
from ._paths import Path, has_scheme

__all__ = ["exists", "get", "is_dir", "ls", "mkdir", "open", "put", "remove", "size"]

PREFIX = "faro://"
CHUNK_SIZE = 4 << 20


def _in_store(path: Path) -> str:
    text = os.fsdecode(path)
    if not has_scheme(text) and not text.startswith("/"):
        raise ValueError(f"a path in the store starts with / or {PREFIX}/, unlike {text!r}")
    _store.connect()
    return text if has_scheme(text) else PREFIX + text


def _status(path: str) -> tuple[bool, int] | None:
    """Whether it is a directory, and its size."""
    try:
        return _engine.file_status(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def exists(path: Path) -> bool:
    """Whether there is such a file or directory."""
    return bool(_status(_in_store(path)))


def is_dir(path: Path) -> bool:
    """Whether there is such a directory."""
    return (_status(_in_store(path)) or (False, 0))[0]


def size(path: Path) -> int:
    """A file's size in bytes."""
    return _engine.file_status(_in_store(path))[1]


def ls(path: Path = "/") -> list[str]:
    """The whole paths, with faro://, of what a directory holds, in order. For a file, its own."""
    whole = _in_store(path)
    if not _engine.file_status(whole)[0]:
        return [whole]
    return [os.path.join(whole, name) for name in _engine.file_list(whole)]


def mkdir(path: Path) -> None:
    """Makes a directory and its parents, where they are missing."""
    _engine.file_make_directories(_in_store(path))


def remove(path: Path, *, recursive: bool = False) -> None:
    """Removes a file or an empty directory for good. With `recursive`, a directory need not be empty."""
    whole = _in_store(path)
    _engine.file_status(whole)
    _engine.file_remove(whole, recursive)


class _File(io.RawIOBase):
    def __init__(self, path: str, mode: str) -> None:
        self.name, self._writes, self._position = path, mode != "r", 0
        self._handle: object = None
        self._handle, self._size = _engine.file_open(path, mode)

    def readable(self) -> bool:
        return not self._writes

    def writable(self) -> bool:
        return self._writes

    def seekable(self) -> bool:
        return not self._writes

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position cannot be negative", self.name)
        self._position = position
        return position

    def _take(self, most: int) -> bytes:
        data = _engine.file_read(self._handle, self._position, max(min(most, self._size - self._position), 0))
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, room: Any) -> int:
        data = self._take(min(len(room), CHUNK_SIZE))
        room[:len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        piece = bytes(data[:CHUNK_SIZE])
        _engine.file_write(self._handle, piece)
        self._position += len(piece)
        return len(piece)

    def abandon(self) -> None:
        """What was written does not appear."""
        self._handle = None

    def close(self) -> None:
        handle, self._handle = self._handle, None
        super().close()
        if handle:
            _engine.file_close(handle)


def open(
    path: Path, mode: str = "r", *, encoding: str = "utf-8", errors: str | None = None, newline: str | None = None
) -> IO[Any]:
    """Opens a file, as the built-in open does, in the modes r, w or x, with or without b.

    A file that is written appears whole once it is closed. Missing directories are made for it.
    """
    kind = mode.replace("b", "", 1) if "b" in mode else mode.replace("t", "", 1)
    if kind not in ("r", "w", "x"):
        raise ValueError(f"a file in the store opens in the modes r, w or x, with or without b, not {mode!r}")
    raw = _create(_in_store(path), kind) if kind != "r" else _File(_in_store(path), kind)
    file: IO[bytes] = io.BufferedReader(raw, 1 << 20) if kind == "r" else io.BufferedWriter(raw, 1 << 20)
    if "b" in mode:
        return file
    return io.TextIOWrapper(file, encoding, errors, newline)


def _create(path: str, mode: str) -> _File:
    _engine.file_make_directories(path[:path.rindex("/") + 1])
    return _File(path, mode)


def _copy(source: str, target: str, overwrite: bool) -> None:
    if _engine.file_status(source)[0]:
        _engine.file_make_directories(target)
        for name in _engine.file_list(source):
            _copy(os.path.join(source, name), os.path.join(target, name), overwrite)
        return
    with _File(source, "r") as original, _create(target, "w" if overwrite else "x") as copy:
        try:
            shutil.copyfileobj(original, copy, CHUNK_SIZE)
        except BaseException:
            copy.abandon()
            raise


def put(local: Path, path: Path, *, overwrite: bool = False) -> None:
    """Copies a file, or a directory with all in it, into the store. Each file appears whole or not at all.

    A file goes into `path` if that is a directory. A directory's copy is `path` itself.
    """
    _transfer(os.path.abspath(os.path.expanduser(local)), _in_store(path), overwrite)


def get(path: Path, local: Path, *, overwrite: bool = False) -> None:
    """Copies a file or a directory out of the store, as put does into it."""
    _transfer(_in_store(path), os.path.abspath(os.path.expanduser(local)), overwrite)


def _transfer(source: str, target: str, overwrite: bool) -> None:
    goes_into = not _engine.file_status(source)[0] and (target.endswith("/") or (_status(target) or (False, 0))[0])
    _copy(source, os.path.join(target, os.path.basename(source)) if goes_into else target, overwrite)
