"""From a graph to a job of the engine's.

Everything between two shuffles is fused into one pipeline: a reader, operators and a sink. After a
shuffle, the pipeline runs in that step's reducers. Where it leads into another shuffle, they leave its
records ready for that, and the next step's maps only pass them on, without Python.
"""

from __future__ import annotations

import collections
import json
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from . import _graph
from ._operators import NumberFrames, Operator
from ._readers import Frames, Reader, SortedFrames
from ._sinks import Sink, ToFrames, ToShuffle, ToSorted

REDUCERS = "mapreduce.job.reduces"
# The engine's limit on the inputs of a step.
MOST_INPUTS = 1000
# A task's operators call one another, so past this many the records are stored on the way.
MOST_OPERATORS = 1000
# Each branch does its own work, so a loop that splits a dataset and unites it again doubles that work.
# Past this many branches that repeat another's origin, they are made one.
MOST_REPEATS = 16


@dataclass
class Pipeline:
    reader: Reader
    operators: tuple[Operator, ...]
    sink: Sink


Input = tuple["_graph.Source | Step", "Pipeline | None"]


@dataclass(eq=False)
class Step:
    """A step of the engine's. An input without a pipeline is passed on."""

    inputs: list[Input] = field(repr=False)
    shuffle: str = "none"
    partitions: int | None = None
    after_shuffle: Pipeline | None = None

    def __post_init__(self) -> None:
        self.depth: int = 1 + max((origin.depth for origin, _ in self.inputs if isinstance(origin, Step)), default=0)

    def last_sink(self) -> Sink:
        last = self.after_shuffle or self.inputs[0][1]
        assert last
        return last.sink


@dataclass
class Branch:
    """A pipeline that has no sink yet. A dataset is one or, after a union, several."""

    origin: _graph.Source | Step
    reader: Reader
    operators: tuple[Operator, ...] = ()
    # It runs in the reducers of its origin, which is not complete without it.
    is_in_reducers: bool = False

    def pipeline(self, sink: Sink) -> Pipeline:
        return Pipeline(self.reader, self.operators, sink)

    def end_in(self, sink: Sink) -> Step:
        """A step that leaves just this branch's records."""
        if not self.is_in_reducers:
            return Step([(self.origin, self.pipeline(sink))])
        assert isinstance(self.origin, Step)
        return Step(self.origin.inputs, self.origin.shuffle, self.origin.partitions, self.pipeline(sink))

    def stored(self) -> Branch:
        return Branch(self.end_in(ToFrames()), Frames())

    def then(self, operator: Operator) -> Branch:
        start = self if len(self.operators) < MOST_OPERATORS else self.stored()
        return Branch(start.origin, start.reader, (*start.operators, operator), start.is_in_reducers)

    def for_many_uses(self) -> Branch:
        """A shuffle that is used twice runs once, unless its records may be too large to store."""
        is_worth_storing = self.is_in_reducers and (self.operators or not self.reader.streams_values)
        return self.stored() if is_worth_storing else self


def _inputs_of(feeds: list[tuple[Branch, Sink]]) -> list[Input]:
    """A step reads all its files in one way, so others go through a step of their own."""
    inputs: list[Input] = []
    first: _graph.Source | None = None
    for branch, sink in feeds:
        origin = branch.origin
        needs_own_step = branch.is_in_reducers
        if isinstance(origin, _graph.Source):
            first = first or origin
            needs_own_step = origin.params != first.params
        # Planning samples the keys to sort by, and has no Python to make them.
        if isinstance(sink, ToShuffle) and (needs_own_step or sink.shuffle == "sorted"):
            inputs.append((branch.end_in(sink), None))
        else:
            branch = branch.stored() if needs_own_step else branch
            inputs.append((branch.origin, branch.pipeline(sink)))
    return inputs


def _stored_as_one(branches: list[Branch]) -> Branch:
    return Branch(Step(_inputs_of([(branch, ToFrames()) for branch in branches])), Frames())


def _at_most(most: int, branches: list[Branch]) -> list[Branch]:
    while len(branches) > most:
        branches = [_stored_as_one(branches[i:i + MOST_INPUTS]) for i in range(0, len(branches), MOST_INPUTS)]
    return branches


def _in_parts_by_size(branch: Branch) -> Branch:
    """The same records in the same order. Only a shuffle can lessen the number of parts."""
    step = Step(_inputs_of([(branch.then(NumberFrames()), ToSorted(itemgetter(0), False))]), ToSorted.shuffle)
    return Branch(step, SortedFrames(), is_in_reducers=True).stored()


def _without_many_repeats(branches: list[Branch]) -> list[Branch]:
    if len(branches) - len({branch.origin for branch in branches}) <= MOST_REPEATS:
        return _at_most(MOST_INPUTS, branches)
    return [_in_parts_by_size(branch) for branch in _at_most(1, branches)]


def _branches_of_node(node: _graph.Node, parents: list[list[Branch]]) -> list[Branch]:
    """It may take over the parents' lists."""
    if isinstance(node, _graph.Source):
        return [Branch(node, node.reader)]
    if isinstance(node, _graph.Shuffle):
        share = MOST_INPUTS // len(parents)
        feeds: list[tuple[Branch, Sink]] = [
            (branch, sink) for branches, sink in zip(parents, node.sinks) for branch in _at_most(share, branches)
        ]
        step = Step(_inputs_of(feeds), node.sinks[0].shuffle, node.partitions)
        return [Branch(step, node.reader, is_in_reducers=True)]
    united, *others = parents
    for branches in others:
        united += branches
    if isinstance(node, _graph.Apply):
        return [branch.then(node.operator.for_branch(i)) for i, branch in enumerate(_without_many_repeats(united))]
    return united


def branches_of(last: _graph.Node, stand_ins: dict[_graph.Node, _graph.Source]) -> list[Branch]:
    nodes = [(node, stand_ins.get(node, node)) for node in _graph.parents_first(last, stand_ins)]
    uses = collections.Counter(parent for _, acting in nodes for parent in acting.parents)
    found: dict[_graph.Node, list[Branch]] = {}

    def use(node: _graph.Node) -> list[Branch]:
        uses[node] -= 1
        return list(found[node]) if uses[node] else found.pop(node)

    for node, acting in nodes:
        found[node] = _branches_of_node(acting, [use(parent) for parent in acting.parents])
        if uses[node] > 1:
            found[node] = [branch.for_many_uses() for branch in _without_many_repeats(found[node])]
    return _at_most(MOST_INPUTS, found[last])


class Plan:
    """A job that takes the branches' records to the sink. The last step has the further parameters."""

    def __init__(self, branches: list[Branch], sink: Sink, params: dict[str, str]) -> None:
        last = branches[0].end_in(sink) if len(branches) == 1 else Step(_inputs_of([(one, sink) for one in branches]))
        self._steps = _steps_up_to(last)
        self._numbers = {step: number for number, step in enumerate(self._steps)}
        self._last_readers = {origin: step for step in self._steps for origin, _ in step.inputs}
        self.arguments: list[str] = []
        described = [self._describe(step) for step in self._steps]
        described[-1]["params"].update({**sink.params(), **params})
        # As src/python/driver.h takes it.
        self.json = json.dumps(described)
        # For each step, the pipeline of each input, and last that of the reducers.
        self.program = [[*(pipeline for _, pipeline in step.inputs), step.after_shuffle] for step in self._steps]

    def _describe(self, step: Step) -> dict[str, Any]:
        inputs, params = [], {}
        for origin, _ in step.inputs:
            if isinstance(origin, Step):
                inputs.append({"step": self._numbers[origin]})
            else:
                inputs.append({"argument": len(self.arguments)})
                self.arguments.append(origin.argument)
                params.update(origin.params)
        if step.partitions:
            params[REDUCERS] = str(step.partitions)
        params.update({
            "python.step": str(self._numbers[step]),
            "python.shuffle": step.shuffle,
            "python.key.type": step.last_sink().key_type,
            "python.value.type": step.last_sink().value_type,
            "python.inputs": "".join(pipeline.reader.form if pipeline else "p" for _, pipeline in step.inputs),
        })
        done = {origin for origin, _ in step.inputs if isinstance(origin, Step) and self._last_readers[origin] is step}
        return {"inputs": inputs, "params": params, "releases": sorted(self._numbers[origin] for origin in done)}


def _steps_up_to(last: Step) -> list[Step]:
    """The shallow ones first, since the driver waits for a step's input before it starts any later one."""
    steps, seen = [last], {last}
    for step in steps:
        for origin, _ in step.inputs:
            if isinstance(origin, Step) and origin not in seen:
                seen.add(origin)
                steps.append(origin)
    return sorted(steps, key=lambda step: step.depth)
