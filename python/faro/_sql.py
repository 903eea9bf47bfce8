"""SQL on a session's ranks. `faro submit sql` runs the statements, and leaves a result as Parquet in the workspace."""

from __future__ import annotations

import hashlib
import json
import os
import re
from typing import Any, Mapping

from . import _client, _graph, _parquet, _sources
from ._column_types import sql_name, sql_text
from ._console import Console
from ._dataset import Dataset
from ._errors import Error, JobStopped, job_error, without_own_frames
from ._inference import NoType, Seen
from ._job import Target
from ._options import definitions_of
from ._paths import Path, absolute
from ._rows import is_of_pandas, with_index_as_columns
from ._session import Session, current_session
from ._workspace import write_durably

# Any other parameter is for the script's own functions, and may be one that no command line should show.
ENGINES_PARAMETER = re.compile(r"-D(sql|table|kv|hdf5|jsonl|parquet|faro|mapreduce|dfs)\.")
# Parquet has these as decimals and as text.
STORED_OTHERWISE = re.compile(r"\b(U?HUGEINT|INTERVAL)\b(?! )")


def _words(session: Session, result: str, warehouse: str | None, params: list[str], views: dict[str, Any]) -> list[str]:
    options, workspace = session.options, session.workspace
    return [
        "sql",
        f"--python={result}",
        f"--python-session={json.dumps({'settings': workspace.sql_settings, 'views': views})}",
        *(word for word in options.of_jobs if not word.startswith("-D") or ENGINES_PARAMETER.match(word)),
        *params,
        *options.fault_words(),
        *([options.resume or "--resume"] if workspace.is_resumable else []),
        *([f"--checkpoint={options.checkpoint}"] if workspace.is_resumable and options.checkpoint else []),
        *(["--overwrite"] if options.overwrite else []),
        *([f"--warehouse={warehouse}"] if warehouse else []),
        "-f",
        "-",
    ]


def _submit(session: Session, words: list[str], query: str) -> dict[str, Any]:
    """What src/cli/sql/running.c tells of statements that have succeeded."""
    with Console(session, 0) as console:

        def on_event(event: _client.Event) -> None:
            console.show(event)
            session.options.drop_struck_fault(event)

        try:
            summary = _client.run(session, words, query.encode(), on_event).summary
        except Error as refusal:
            raise job_error(str(refusal), None) from None
    session.workspace.is_precious |= summary["sql"]["has_changed_warehouse"]
    session.workspace.sql_settings = summary["sql"]["settings"]
    session.note_ending(summary)
    if summary["status"] == "stopped":
        raise JobStopped(f"the statement was {summary['error']}")
    if summary["status"] != "succeeded":
        is_missing = re.match(r"(line \d+: )?input .* (does not exist|matches no files)$", summary["error"])
        unknown = re.search(r"there is no table, view or file named (\w+)$", summary["error"])
        advice = f"; pass a dataset or a DataFrame by keyword, as in faro.sql(query, {unknown[1]}=...)" if unknown else ""
        raise job_error(summary["error"] + advice, FileNotFoundError() if is_missing else None)
    outcome: dict[str, Any] = summary["sql"]
    return outcome


def _stored_otherwise(types: Mapping[str, str]) -> dict[str, str]:
    return {name: kind for name, kind in types.items() if STORED_OTHERWISE.search(kind)}


def _as_view(session: Session, table: Dataset[Any], place: str) -> dict[str, str]:
    """A query's result is a table already. Other records are written to `place`."""
    path, types = session.workspace.sql_results.get(table._node, (place, {}))
    if path == place:
        target = Target(place, single_file=False, overwrite=True, resume=False)
        types = _stored_otherwise(table._write_parquet(_parquet.Survey(None, {}), True, None, target))
    casts = ", ".join(f"CAST({sql_name(name)} AS {kind}) AS {sql_name(name)}" for name, kind in types.items())
    return {"query": f"SELECT * {f'REPLACE ({casts})' if casts else ''} FROM read_parquet({sql_text(path)})"}


def _run(
    session: Session, result: str, query: str, warehouse: str | None, params: list[str], tables: dict[str, Any]
) -> dict[str, Any]:
    """A script that is resumed finds the outcome of each call that had ended, and repeats none."""
    workspace, record = session.workspace, f"{result}.json"
    if os.path.exists(record):
        with open(record) as file:
            outcome: dict[str, Any] = json.load(file)
        workspace.sql_settings = outcome["settings"]
        return outcome
    places = {name: f"{result}-table-{number}" for number, name in enumerate(tables)}
    try:
        views = {name: _as_view(session, table, places[name]) for name, table in tables.items()}
        outcome = _submit(session, _words(session, result, warehouse, params, views), query)
    except BaseException:
        if not workspace.is_resumable:
            workspace.discard(result)
        raise
    finally:
        for place in places.values():
            workspace.discard(place)
    if workspace.is_resumable:
        write_durably(record, json.dumps(outcome).encode())
    return outcome


def _from_pandas(name: str, table: Any) -> Dataset[Any]:
    """A task would find a mixed column too, but its advice is for write_parquet."""
    for label, column in with_index_as_columns(table).items() if table.ndim == 2 else ():
        try:
            Seen.of(column.tolist() if column.dtype.kind in "Oc" else []).type()
        except NoType as values:
            raise TypeError(
                f"column {label!r} of the table {name} has {values}; convert it first, as astype('string') does"
            ) from None
    return _sources.from_items(table)


def _checked_tables(tables: Mapping[str, object]) -> dict[str, Dataset[Any]]:
    """By their names as SQL compares them."""
    checked: dict[str, Dataset[Any]] = {}
    for name, table in tables.items():
        key = name.encode().lower().decode()
        if key in checked:
            raise ValueError(f"two tables' names differ only in letter case: {name!r}")
        if not isinstance(table, Dataset) and not is_of_pandas(table):
            raise TypeError(f"the table {name} must be a Dataset or a DataFrame, not {table!r:.100}")
        checked[key] = table if isinstance(table, Dataset) else _from_pandas(name, table)
    return checked


@without_own_frames
def sql(
    query: str, /, *, warehouse: Path | None = None, params: Mapping[str, object] | None = None, **tables: object
) -> Dataset[dict[str, Any]]:
    """Runs SQL at once, as `faro sql` does, and gives the last statement's rows as dicts. This needs DuckDB's library.

        faro.sql("SELECT region, sum(amount) AS total FROM 'sales/*.csv' GROUP BY ALL").to_pandas()

    A statement without a result gives an empty dataset. Each other keyword names a Dataset of dicts, or a pandas
    DataFrame, which is a table in this call. `warehouse` is as --warehouse, and `params` has what -D would set.
    The result, TEMP tables and what SET has set last as long as the session.
    """
    if not isinstance(query, str):
        raise TypeError(f"the query must be a str, not {query!r:.100}")
    named, session = _checked_tables(tables), current_session()
    directory = None if warehouse is None else absolute(warehouse)
    definitions = definitions_of(params or {})
    identity = hashlib.sha256(ascii([query, directory, definitions, list(named)]).encode()).hexdigest()
    result = session.workspace.new_output(f"sql-{identity[:16]}")
    outcome = _run(session, result, query, directory, definitions, named)
    if not outcome["has_result"]:
        return _sources.from_items([])
    columns = dict(outcome["columns"])
    types = _stored_otherwise(columns)
    rows = _sources.read_parquet(result, types=types)
    assert isinstance(rows._node, _graph.Source)
    rows._node.columns = columns
    session.workspace.keep_sql_result(rows._node, result, types)
    return rows
