"""What a Dataset stands for: a graph of sources and steps, which _plan.py turns into a job."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Iterator

from ._operators import Operator
from ._readers import Reader
from ._sinks import ToShuffle


@dataclass(eq=False)
class Node:
    parents: list[Node] = field(repr=False)


@dataclass(eq=False)
class Source(Node):
    # The engine's INPUT argument, and its parameters for that.
    argument: str
    params: dict[str, str]
    reader: Reader
    # The keys of its dicts and their types in SQL, where those are known even without a record.
    columns: dict[Any, str] = field(default_factory=dict)
    # Finds those where that takes a job, which is worth it only if there are no records.
    find_columns: Callable[[], dict[Any, str]] = field(default=dict)
    # What keeps its input on disk for as long as it lives.
    hold: object = None
    # Its argument has the files that a pattern matched when it was made.
    is_listed_once: bool = False


@dataclass(eq=False)
class Apply(Node):
    operator: Operator


class Union(Node):
    pass


@dataclass(eq=False)
class Shuffle(Node):
    # One for each parent.
    sinks: list[ToShuffle]
    reader: Reader
    partitions: int | None


class Cache(Node):
    """Once it is stored, its session has a Source that stands for it."""


def parents_first(last: Node, stand_ins: dict[Node, Source]) -> Iterator[Node]:
    """Each node once, and none behind one that has a stand-in. A loop can make a graph too deep to recurse."""
    seen = set()
    waiting = [(last, False)]
    while waiting:
        node, parents_are_done = waiting.pop()
        if parents_are_done:
            yield node
        elif node not in seen:
            seen.add(node)
            waiting.append((node, True))
            waiting += [(parent, False) for parent in reversed(node.parents) if node not in stand_ins]
