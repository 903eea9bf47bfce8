"""What the script shares with its tasks: counters, and large values."""

from __future__ import annotations

import operator
import threading
import weakref
from typing import Any, Generic, Mapping, TypeVar

from . import _engine
from ._errors import Error
from ._pickling import Blob, pack_pieces

T = TypeVar("T")

COUNTER_GROUP = "Python"


class _Totals:
    """By name, over all jobs of this process, which several threads may run."""

    def __init__(self) -> None:
        self._totals: dict[str, int] = {}
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> int:
        return self._totals.get(name, 0)

    def update(self, amounts: Mapping[str, int]) -> None:
        with self._lock:
            self._totals.update({name: self[name] + amount for name, amount in amounts.items()})


counted = _Totals()
# In an executor: what the running task has open, by a name of the opener's.
open_in_task: dict[object, Any] = {}


class Counter:
    """A number that tasks add to, and the script reads.

        empty = faro.Counter("empty lines")
        lines.map(lambda line: line or empty.add()).count()
        print(empty.value)

    A task that is tried again, or backed up, counts once. A dataset that is used twice, by two jobs or
    in one, counts twice unless it is cached. Counters of one name count together, and are in the job's
    summary and report.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a counter needs a name, not {name!r}")
        self.name = name
        self._start = counted[name]

    def add(self, amount: int = 1) -> None:
        """Adds a whole number."""
        if _engine.is_in_task():
            _engine.count(COUNTER_GROUP, self.name, operator.index(amount))
        else:
            counted.update({self.name: operator.index(amount)})

    @property
    def value(self) -> int:
        """What the jobs that have succeeded since it was made have added."""
        if _engine.is_in_task():
            raise Error(f"a task can add to the counter {self.name!r}, but only the script can read it")
        return counted[self.name] - self._start

    def __reduce__(self) -> tuple[Any, ...]:
        return Counter, (self.name,)

    def __repr__(self) -> str:
        return f"Counter({self.name!r})" if _engine.is_in_task() else f"<Counter {self.name!r}: {self.value}>"


class Broadcast(Generic[T]):
    """A large value that every task can read. faro.broadcast makes one."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._loaded: list[T] = []

    @property
    def value(self) -> T:
        """The value as it was when it was broadcast. Do not change it."""
        if not self._loaded:
            self._loaded = _engine.unpack(self._blob.read())
        return self._loaded[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_broadcast, (self._blob,)


# An executor keeps those that its latest program uses.
_broadcasts: weakref.WeakValueDictionary[str, Broadcast[Any]] = weakref.WeakValueDictionary()


def _find_broadcast(blob: Blob) -> Broadcast[Any]:
    return _broadcasts.setdefault(blob.name, Broadcast(blob))


def broadcast(value: T) -> Broadcast[T]:
    """Shares a large value, such as a table to look things up in. A function reads it as `.value`.

    Whatever else a function uses is sent anew with each job. A broadcast is sent once, and an executor
    keeps it for as long as one job after another uses it.
    """
    return Broadcast(pack_pieces([[value]])[0])
