"""The jobs behind a dataset's results."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
from typing import Any, Iterator

from . import _follow, _follow_plan, _graph, _limits, _readers, _replay, _sinks
from ._client import Ending
from ._errors import ResultTooLarge, job_error
from ._job import Job, Target
from ._kv_job import TableJob
from ._paths import input_argument
from ._plan import Branch, Plan, branches_of
from ._session import Session, current_session, running_session
from ._stream import batch_of, read_frames

SPLITS_SKIPPED, SPLITS_READ = "faro.input.splits.skipped", "faro.input.splits.read"
# take reads so many times as many splits in each round.
GROWTH = 4
CODECS_BY_ENDING = {".gz": "gzip", ".bz2": "bzip2", ".zst": "zstd"}
# Up to so many parts of a cache keep a task each, however small. A loop with a union would double them each round.
MOST_PARTS_APART = 256


def _parts(output: str) -> list[str]:
    """In order, also past part 99999."""
    names = [name for name in os.listdir(output) if name.startswith("part-")]
    return [os.path.join(output, name) for name in sorted(names, key=lambda name: (len(name), name))]


def _stand_ins(session: Session, last: _graph.Node) -> dict[_graph.Node, _graph.Source]:
    """The caches that are stored, and samples of lists of items, which the engine knows only by the piece."""
    found: dict[_graph.Node, _graph.Source] = dict(session.workspace.caches)
    sample = session.options.sample()
    for node in list(_graph.parents_first(last, found)) if sample else ():
        if isinstance(node, _graph.Source) and isinstance(node.reader, _readers.Items):
            found[node] = dataclasses.replace(node, reader=dataclasses.replace(node.reader, sample=sample))
    return found


def _store(session: Session, node: _graph.Cache) -> None:
    job = Job(session, Plan(branches_of(node.parents[0], _stand_ins(session, node.parents[0])), _sinks.ToFrames(), {}))
    job.run()
    # A job that is resumed tells its input by these times, and the cache may have been made anew.
    parts = _parts(job.output)
    for part in parts:
        os.utime(part, (0, 0))
    reader = _readers.Frames(job.classes)
    params = {"faro.input.format": "sequence", "faro.input.combine": str(len(parts) > MOST_PARTS_APART).lower()}
    if session.options.sample():
        # It was made of the sample, and is read whole.
        params["faro.input.sample"] = "0"
    source = _graph.Source([], input_argument(job.output), params, reader)
    session.workspace.keep_cache(node, source, job.output)


def _branches(session: Session, last: _graph.Node) -> list[Branch]:
    with session.workspace.cache_lock:
        for node in list(_graph.parents_first(last, dict(session.workspace.caches))):
            if isinstance(node, _graph.Cache) and node not in session.workspace.caches:
                _store(session, node)
        return branches_of(last, _stand_ins(session, last))


def uncache(node: _graph.Node) -> None:
    if not isinstance(node, _graph.Cache):
        raise ValueError("this dataset has no cache")
    if session := running_session():
        session.workspace.drop_cache(node)


def _parts_so_far(output: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError):
        return _parts(output)
    return []


def _size_of(output: str) -> int:
    """While the job runs, parts may come and go."""
    with contextlib.suppress(FileNotFoundError):
        return sum(map(os.path.getsize, _parts(output)))
    return 0


def _read_batches(job: Job, ending: Ending) -> Iterator[Any]:
    try:
        for part in _parts(job.output):
            with open(part, "rb") as file:
                yield from map(batch_of, read_frames(file))
    finally:
        job.workspace.release_result(job.output, _size_of(job.output), ending.summary["seconds"])


def _fetch(job: Job, limit: int | None) -> tuple[Ending, Iterator[Any]]:
    if limit is None:
        ending = job.run()
        return ending, _read_batches(job, ending)
    try:
        with _limits.ResultWatch(job.output, limit) as watch:
            ending = job.run(on_progress=lambda: watch.check(_parts_so_far(job.output)))
        _limits.check_result(ending.counter(_sinks.OWN_COUNTERS, _sinks.RESULT_MEMORY), limit)
    except ResultTooLarge:
        job.workspace.discard(job.output)
        raise
    return ending, _read_batches(job, ending)


def fetch(
    node: _graph.Node, sink: _sinks.ToScript, max_size: int | str | None = None, streams: bool = False
) -> Iterator[Any]:
    """The batches that reach the sink. They must fit in memory together, unless the caller streams them."""
    limit = None if streams else _limits.result_limit(max_size)
    session = current_session()
    return _fetch(Job(session, Plan(_branches(session, node), sink, {})), limit)[1]


def take(node: _graph.Node, count: int) -> list[Any]:
    """Its jobs all look keys up in the same versions."""
    session = current_session()
    lookups = session.workspace.new_output(f"lookups-{session.place_in_script()}")
    try:
        return _take(session, node, count, lookups)
    finally:
        if not session.workspace.is_resumable:
            session.workspace.discard(lookups)


def _take(session: Session, node: _graph.Node, count: int, lookups: str) -> list[Any]:
    taken: list[Any] = []
    for branch in _branches(session, node) if count else ():
        skipped, splits, has_more = 0, 1, True
        while has_more and len(taken) < count:
            wanted = count - len(taken)
            reads_files = isinstance(branch.origin, _graph.Source)
            params = {SPLITS_SKIPPED: str(skipped), SPLITS_READ: str(splits)} if reads_files else {}
            job = Job(session, Plan([branch], _sinks.Head(wanted), params))
            job.lookups = lookups
            ending, batches = _fetch(job, _limits.result_limit(None))
            taken += itertools.islice(itertools.chain.from_iterable(batches), wanted)
            has_more = reads_files and ending.maps == splits
            skipped, splits = skipped + splits, splits * GROWTH
    return taken


def refuse_finished_output(target: Target) -> None:
    """As its job would, for a write that has much to do before that."""
    options = current_session().options
    may_exist = target.overwrite or target.resume or options.overwrite or options.resume or _replay.request
    if not may_exist and (os.path.isfile(target.path) or os.path.exists(os.path.join(target.path, "_SUCCESS"))):
        raise job_error(f"output {target.path} already exists; overwrite=True replaces it", FileExistsError())


def will_follow(target: Target) -> bool:
    return bool(_follow.option_for(current_session(), target))


def _write_as(kind: type[Job], node: _graph.Node, sink: _sinks.Sink, params: dict[str, str], target: Target) -> None:
    session = current_session()
    if option := _follow.option_for(session, target):
        plan = _follow_plan.plan_of(node, sink, params, session.workspace)
        _follow.check_write(session, target, option)
        _follow.Follower(session, plan, target, option).follow()
    else:
        kind(session, Plan(_branches(session, node), sink, params), target).run()


def write(node: _graph.Node, sink: _sinks.Sink, compress: str | None, target: Target) -> None:
    compress = compress or CODECS_BY_ENDING.get(os.path.splitext(target.path)[1])
    params = {_sinks.COMPRESS: "true", f"{_sinks.COMPRESS}.codec": compress} if compress else {}
    _write_as(Job, node, sink, params, target)


def write_table(node: _graph.Node, sink: _sinks.Sink, target: Target) -> None:
    _write_as(TableJob, node, sink, {}, target)
