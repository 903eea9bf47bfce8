"""Which datasets can be followed, and as which step. A batch has only new records, and must not need the earlier ones."""

from __future__ import annotations

import dataclasses

from . import _graph, _operators, _readers, _sinks
from ._errors import Error
from ._followed_rows import NotingKeys, ToLinesAsRows, ToRows
from ._kv_datasets import KeyedRows, ToKeyedTable
from ._plan import Plan, branches_of
from ._workspace import Workspace
from ._writers import ToText

SHUFFLE_OBSTACLES = {
    _readers.Grouped: "group_by_key needs all of a key's values again for each batch. reduce_by_key keeps a total instead",
    _readers.Sorted: "sort_by needs all records again for each batch. Leave it out; a keyed table is in the order of its keys",
    _readers.Joined: (
        "join needs all earlier records of both sides for each batch. Look the other side up instead, in a "
        "faro.KeyedTable or a faro.broadcast"
    ),
}


def refusal(reason: str) -> Error:
    return Error(f"this write cannot be followed: {reason}")


def _name_of(shuffle: _graph.Shuffle) -> str:
    if isinstance(shuffle.reader, _readers.Counted):
        return "count_by_value" if shuffle.reader.with_counts else "distinct"
    return "reduce_by_key"


def _check_source(source: _graph.Source, workspace: Workspace) -> None:
    if source in workspace.sql_results:
        raise refusal("the result of faro.sql is made once, and nothing is added to it")
    if isinstance(source.reader, (_readers.Items, KeyedRows)):
        name = "read_kv" if isinstance(source.reader, KeyedRows) else "from_items"
        raise refusal(f"only files can be followed, and not {name}. For a write that is to run once, say follow=False")
    if source.is_listed_once:
        raise refusal("** stands only for the files that are there now. Name the directory, with recursive=True")


def _check_step(node: _graph.Node, later_shuffle: _graph.Shuffle | None) -> None:
    if isinstance(node, _graph.Shuffle) and type(node.reader) in SHUFFLE_OBSTACLES:
        raise refusal(SHUFFLE_OBSTACLES[type(node.reader)])
    if isinstance(node, _graph.Shuffle) and later_shuffle:
        raise refusal(
            f"{_name_of(later_shuffle)} after {_name_of(node)} is a second shuffle, which needs all results of the "
            "first for each batch. Follow up to the first, and do the rest with faro.read_kv"
        )
    if len(node.parents) > 1:
        raise refusal("union joins several inputs, and a follower has one. Give one source a list of paths instead")
    if isinstance(node, _graph.Apply) and isinstance(node.operator, _operators.Sample):
        raise refusal("what sample keeps would depend on where batches end. Use filter, by a hash of the record")


def _checked_shuffle(node: _graph.Node, workspace: Workspace) -> _graph.Shuffle | None:
    shuffle, has_batches = None, False
    while not isinstance(node, _graph.Source):
        _check_step(node, shuffle)
        if isinstance(node, _graph.Shuffle):
            shuffle = node
        if shuffle is node and has_batches:
            raise refusal(
                f"map_batches after {_name_of(shuffle)} takes several keys together, and a batch has only some of "
                "the keys. Use map or flat_map"
            )
        has_batches |= isinstance(node, _graph.Apply) and isinstance(node.operator, _operators.MapBatches)
        node = node.parents[0]
    _check_source(node, workspace)
    return shuffle


def _sink_for(sink: _sinks.Sink, shuffle: _graph.Shuffle | None, params: dict[str, str]) -> _sinks.Sink:
    if isinstance(sink, ToKeyedTable):
        if shuffle and sink.duplicates != "refuse":
            raise refusal(f"duplicates={sink.duplicates!r} would choose among the rows of one batch, and not among all")
        if sink.duplicates == "first":
            raise refusal("the last row of a key counts, so duplicates cannot be 'first'")
        return ToRows(sink.key, sink.columns, bool(shuffle))
    if not shuffle:
        return sink
    keeps = f"{_name_of(shuffle)} keeps its totals in a keyed table"
    if not isinstance(sink, ToText):
        raise refusal(f"{keeps}, so use write_kv or write_text. faro.read_kv reads the table")
    if params:
        raise refusal(f"{keeps}, which cannot be compressed")
    return ToLinesAsRows(sink)


def plan_of(node: _graph.Node, sink: _sinks.Sink, params: dict[str, str], workspace: Workspace) -> Plan:
    """It has one step. A cache is passed over, since it would hold only what is there now."""
    sink = _sink_for(sink, _checked_shuffle(node, workspace), params)
    [branch] = branches_of(node, {})
    if isinstance(sink, ToLinesAsRows):
        branch = dataclasses.replace(branch, reader=NotingKeys(branch.reader))
    plan = Plan([branch], sink, params)
    if len(plan.program) > 1:
        raise refusal("it has too many steps for one task. Do several in one function")
    return plan
