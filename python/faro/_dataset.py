"""Dataset: the steps and the results that users call."""

from __future__ import annotations

import functools
import itertools
import operator
import os
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Callable, Generic, Iterable, Iterator, Literal, Mapping, Sequence, TypeVar
from typing import overload

from . import _actions, _advice, _gathering, _graph, _habits, _hdf5_output, _json_lines, _operators, _readers, _rows
from . import _follow_plan, _kv_datasets, _parquet, _schemas, _sinks, _writers
from ._errors import Error, without_own_frames
from ._job import Follow, Resume, Target
from ._paths import Path

if TYPE_CHECKING:
    from ._values import Values

T = TypeVar("T", covariant=True)
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
W = TypeVar("W")

# Whether keys that only the left has are kept, and those that only the right has.
JOINS = {"inner": (False, False), "left": (True, False), "right": (False, True), "outer": (True, True)}

_unseeded_samples = itertools.count()


def positive(name: str, number: int | None) -> int | None:
    if number is not None and operator.index(number) < 1:
        raise ValueError(f"{name} must be at least 1, not {number}")
    return number


def _callable(function: U) -> U:
    is_callable = callable(function)
    if not is_callable:
        raise TypeError(f"a function is needed here, not {function!r:.100}")
    return function


def _node_of(other: Dataset[Any]) -> _graph.Node:
    if not isinstance(other, Dataset):
        raise TypeError(f"a Dataset is needed here, not a {type(other).__name__}; faro.from_items makes one")
    return other._node


class Dataset(Generic[T]):
    """Records that are worked on in parallel. A record is any object that pickles.

    A step, such as map, gives a new dataset and runs nothing. A result, such as collect or write_text,
    runs a job. Records keep the order of the input, except through a shuffle. Their order then follows
    from the data, and never from the number of ranks.

    A shuffle brings the records of each key together. Keys that Python calls equal are one key. They
    can be None, numbers, text, bytes, dates, enums, frozen dataclasses, and tuples or frozensets of
    those. `partitions` is the number of tasks after it, which by default goes by the input's size.
    """

    def __init__(self, node: _graph.Node) -> None:
        self._node = node

    def __reduce__(self) -> tuple[Any, ...]:
        raise Error("a Dataset cannot be used inside a task; join with it, or broadcast what collect gives")

    def __repr__(self) -> str:
        return "<faro.Dataset; take(5) shows its first records>"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise _habits.no_such_method(name)

        def __iter__(self):
            raise TypeError("a Dataset's records are on the ranks; collect() or take(n) gives a list of them")

        def __len__(self):
            raise TypeError("a Dataset has no len(), since finding that takes a job; use count()")

        def __bool__(self):
            return True

        def __getitem__(self, index):
            raise TypeError("a Dataset has no []; use take(n) for records, or map(lambda row: row[NAME]) for a column")

    # ---- Steps ----

    def _apply(self, step: _operators.Operator) -> Dataset[Any]:
        return Dataset(_graph.Apply([self._node], step))

    def map(self, function: Callable[[T], U]) -> Dataset[U]:
        """What the function returns for each record."""
        return self._apply(_operators.Map(_callable(function)))

    def flat_map(self, function: Callable[[T], Iterable[U]]) -> Dataset[U]:
        """All the items that the function returns, or yields, for each record."""
        return self._apply(_operators.FlatMap(_callable(function)))

    def filter(self, predicate: Callable[[T], object]) -> Dataset[T]:
        """The records for which the function is true."""
        return self._apply(_operators.Filter(_callable(predicate)))

    def map_batches(self, function: Callable[[Any], Any], *, size: int = 1024) -> Dataset[Any]:
        """Calls the function on many records at once.

        Rows of an array, as from read_hdf5, come as NumPy arrays, without a copy. Other records come in
        lists of up to `size`. The function returns a list, an array, a DataFrame or an iterator of any
        number of records. A number, a text, a tuple or a dict is one record. So is `[array]`, as a
        histogram that sum is to add up must be.
        """
        positive("size", size)
        return self._apply(_operators.MapBatches(_callable(function), size))

    def union(self, *others: Dataset[U]) -> Dataset[T | U]:
        """These records, and then those of the others. Equal ones are all kept."""
        return Dataset(_graph.Union([self._node, *map(_node_of, others)]))

    def sample(self, fraction: float, *, seed: int | None = None) -> Dataset[T]:
        """Keeps each record with that probability.

        The same seed and input give the same sample. Without a seed, each call gives another sample,
        but a script gets the same ones each time that it runs.
        """
        if not 0 <= fraction <= 1:
            raise ValueError(f"the fraction must be from 0 to 1, not {fraction}")
        chosen = ~next(_unseeded_samples) if seed is None else operator.index(seed)
        return self._apply(_operators.Sample(fraction, chosen))

    def cache(self) -> Dataset[T]:
        """Has these records computed only once: the first job that needs them stores them for the rest.

        It holds for this dataset, which it returns, and for those that are made from it afterwards. The records
        lie in the session's directory, so they outlive a lost rank, and need not fit in memory.
        """
        if not isinstance(self._node, _graph.Cache):
            self._node = _graph.Cache([self._node])
        return self

    def uncache(self) -> None:
        """Removes what cache has stored. If it is needed again, it is computed again."""
        _actions.uncache(self._node)

    # ---- Shuffles ----

    def _shuffle(self, sink: _sinks.ToShuffle, reader: _readers.Reader, partitions: int | None) -> Dataset[Any]:
        return Dataset(_graph.Shuffle([self._node], [sink], reader, positive("partitions", partitions)))

    def reduce_by_key(
        self: Dataset[tuple[K, V]], function: Callable[[V, V], V], *, partitions: int | None = None
    ) -> Dataset[tuple[K, V]]:
        """From (key, value) pairs, one pair for each key, with its values combined by the function.

        Values are combined in the order of the input, but in groups, so the function must be associative.
        It may change its first argument only if no two records share that object.
        """
        return self._shuffle(_sinks.ToCombined(_callable(function)), _readers.Reduced(function), partitions)

    def group_by_key(self: Dataset[tuple[K, V]], *, partitions: int | None = None) -> Dataset[tuple[K, Values[V]]]:
        """From (key, value) pairs, a (key, values) pair for each key. The Values need not fit in memory."""
        return self._shuffle(_sinks.ToPairs(), _readers.Grouped(), partitions)

    def count_by_value(self, *, partitions: int | None = None) -> Dataset[tuple[T, int]]:
        """A (record, count) pair for each different record. `dict(counts.collect())` makes them a dict."""
        return self._shuffle(_sinks.ToCounts(), _readers.Counted(with_counts=True), partitions)

    def distinct(self, *, partitions: int | None = None) -> Dataset[T]:
        """Each different record once."""
        return self._shuffle(_sinks.ToCounts(), _readers.Counted(with_counts=False), partitions)

    @overload
    def join(
        self: Dataset[tuple[K, V]],
        other: Dataset[tuple[K, W]],
        how: Literal["inner"] = ...,
        *,
        partitions: int | None = ...,
    ) -> Dataset[tuple[K, tuple[V, W]]]:
        ...

    @overload
    def join(
        self: Dataset[tuple[K, V]], other: Dataset[tuple[K, W]], how: Literal["left"], *, partitions: int | None = ...
    ) -> Dataset[tuple[K, tuple[V, W | None]]]:
        ...

    @overload
    def join(
        self: Dataset[tuple[K, V]], other: Dataset[tuple[K, W]], how: Literal["right"], *, partitions: int | None = ...
    ) -> Dataset[tuple[K, tuple[V | None, W]]]:
        ...

    @overload
    def join(
        self: Dataset[tuple[K, V]],
        other: Dataset[tuple[K, W]],
        how: Literal["left", "right", "outer"],
        *,
        partitions: int | None = ...,
    ) -> Dataset[tuple[K, tuple[V | None, W | None]]]:
        ...

    @_habits.knows_arguments_of_pandas(_habits.JOIN_ARGUMENTS)
    def join(self, other: Dataset[Any], how: str = "inner", *, partitions: int | None = None) -> Dataset[Any]:
        """From two datasets of (key, value) pairs, (key, (left, right)) for each two with the same key.

        With how="left", "right" or "outer", the keys that only this one, only the other, or either has
        are kept too, with None for the missing value.
        """
        if how not in JOINS:
            raise ValueError(f"how must be 'inner', 'left', 'right' or 'outer', not {how!r}")
        sinks: list[_sinks.ToShuffle] = [_sinks.ToPairs(), _sinks.ToPairs(is_right=True)]
        reader = _readers.Joined(*JOINS[how])
        return Dataset(_graph.Shuffle([self._node, _node_of(other)], sinks, reader, positive("partitions", partitions)))

    def sort_by(
        self, key: Callable[[T], Any] | None = None, *, reverse: bool = False, partitions: int | None = None
    ) -> Dataset[T]:
        """The records in the order of what `key` returns, or of themselves. As with sorted, ties keep their order.

        Where Python would refuse to compare two keys, None comes first, then numbers, text, bytes and tuples.
        """
        sink = _sinks.ToSorted(None if key is None else _callable(key), bool(reverse))
        return self._shuffle(sink, _readers.Sorted(), partitions)

    # ---- Results ----

    def _fetch(self, sink: _sinks.ToScript, max_size: int | str | None = None, streams: bool = False) -> Iterator[Any]:
        with _advice.in_keywords():
            return _actions.fetch(self._node, sink, max_size, streams)

    @without_own_frames
    def collect(self, *, max_size: int | str | None = None) -> list[T]:
        """All records, as a list.

        It raises ResultTooLarge if they would take more than `max_size`, such as "2G". The default is half
        of the memory that is free.
        """
        return list(itertools.chain.from_iterable(self._fetch(_sinks.ToScript(), max_size)))

    @without_own_frames
    def take(self, count: int) -> list[T]:
        """The first records, as a list. It reads only as much input as that needs, unless a shuffle comes between."""
        if operator.index(count) < 0:
            raise ValueError(f"take needs a count of 0 or more, not {count}")
        with _advice.in_keywords():
            return _actions.take(self._node, count)

    def _partial_results(self, sink: _sinks.ToScript) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._fetch(sink, streams=True))

    @without_own_frames
    def count(self) -> int:
        """The number of records."""
        return sum(self._partial_results(_sinks.Count()))

    @without_own_frames
    def sum(self) -> T:
        """The sum of the records, which is 0 if there are none. Rows of an array add up to an array."""
        total: T = sum(self._partial_results(_sinks.Sum()))
        return total

    @without_own_frames
    def reduce(self: Dataset[U], function: Callable[[U, U], U]) -> U:
        """All records combined by the function, in their order but in groups, so it must be associative."""
        partial = self._partial_results(_sinks.Reduce(_callable(function)))
        for first in partial:
            return functools.reduce(function, partial, first)  # type: ignore[no-any-return]
        raise ValueError("the dataset is empty, so there is nothing to reduce")

    @without_own_frames
    def to_numpy(self, *, dtype: Any = None, max_size: int | str | None = None) -> Any:
        """All records as one NumPy array, with a row for each. `max_size` is as for collect.

        Dicts give a structured array. Without a `dtype`, the array holds objects where any other type
        would change a value, as of numbers beside text.
        """
        _gathering.require("numpy", "to_numpy")
        return _gathering.as_array(self._fetch(_sinks.ToScript(), max_size), dtype)

    @without_own_frames
    def to_pandas(self, *, columns: Sequence[str] | None = None, max_size: int | str | None = None) -> Any:
        """All records as a pandas DataFrame, with a row for each. `max_size` is as for collect.

        The columns are the keys of dicts, or the fields of named tuples, dataclasses or a structured
        array, and `columns` chooses among them. For tuples, rows of an array or single values, it names them.
        """
        _gathering.require("pandas", "to_pandas")
        names = _rows.listed_names("columns", columns)
        fetched = Dataset[T](_schemas.keeping_nanoseconds(self._node))._fetch(_sinks.ToScript(), max_size)
        batches = [batch for batch in fetched if len(batch)]
        return _gathering.as_frame(batches, names, _schemas.known_columns(self._node, is_empty=not batches))

    def _write(self, sink: _sinks.Sink, compress: str | None, target: Target) -> None:
        if compress is not None and not isinstance(compress, str):
            raise TypeError(f"compress must name a codec, such as 'gzip', not {compress!r}")
        with _advice.in_keywords():
            _actions.write(self._node, sink, compress, target)

    @without_own_frames
    def write_text(
        self,
        path: Path,
        *,
        separator: str = "\t",
        compress: str | None = None,
        single_file: bool | None = None,
        overwrite: bool = False,
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Writes a line for each record. A tuple's items have `separator` between them.

        If `path` has an ending, as "counts.txt" has, it becomes one file, which appears whole. After a step by
        key, it is in key order. Otherwise it becomes a directory of files named part-*, which is faster for a
        large result, and _SUCCESS appears once all are whole. `single_file` chooses, whatever the name is.

        `compress` is a codec, such as "gzip" or "zstd". With `resume`, a write that was stopped carries on.
        `overwrite` replaces an earlier job's output, once this write has succeeded.

        With `follow`, it keeps processing the files and lines that are added to the input, and never returns.
        follow="once" does what has arrived. `path` is then always a directory. Each batch adds parts, but after
        count_by_value, distinct or reduce_by_key, it is a keyed table that has the totals. A later run carries on,
        unless its functions or their values differ; resume="force" does so even then. By default it follows under
        `faro run --follow`.
        """
        self._write(_writers.ToText(separator), compress, Target(path, single_file, overwrite, resume, follow))

    @without_own_frames
    @_habits.knows_arguments_of_pandas(_habits.WRITE_CSV_ARGUMENTS)
    def write_csv(
        self,
        path: Path,
        *,
        columns: Sequence[str] | None = None,
        header: bool = True,
        separator: Literal[",", "\t"] | None = None,
        compress: str | None = None,
        single_file: bool | None = None,
        overwrite: bool = False,
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Writes a table, which read_csv reads back cell for cell. The other arguments are as for write_text.

        Each file starts with the header. That is `columns`, or else the keys of dicts or the fields of named
        tuples, dataclasses or a structured array, or else column1, column2 and so on. All records must have
        the same columns, but a dict may lack some of `columns`. None and NaN are empty cells. The
        separator is a comma, or a tab if the name ends in .tsv.
        """
        if separator is None:
            separator = "\t" if ".tsv" in PurePath(os.fsdecode(path).lower()).suffixes[-2:] else ","
        if separator not in (",", "\t"):
            raise ValueError(f"the separator must be ',' or '\\t', not {separator!r}")
        names = _rows.listed_names("columns", columns) or tuple(map(str, _schemas.known_columns(self._node)))
        sink = _writers.ToTable(names or None, bool(header), separator)
        self._write(sink, compress, Target(path, single_file, overwrite, resume, follow))

    @without_own_frames
    def write_json(
        self,
        path: Path,
        *,
        nan_as_null: bool = False,
        compress: str | None = None,
        single_file: bool | None = None,
        overwrite: bool = False,
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Writes JSON Lines: a line of JSON for each record. The other arguments are as for write_text.

        Tuples, Values and NumPy arrays become lists, dataclasses and structured rows objects, and dates ISO text.
        A Decimal is a number with all its digits, and a UUID is text.
        JSON has no NaN or infinity, so those are an error unless you say `nan_as_null`.
        """
        self._write(_json_lines.ToJson(bool(nan_as_null)), compress, Target(path, single_file, overwrite, resume, follow))

    @without_own_frames
    def write_parquet(
        self,
        path: Path,
        *,
        columns: Sequence[str] | None = None,
        types: Mapping[str, Any] | None = None,
        intervals_as_text: bool = False,
        compress: str | None = None,
        single_file: bool | None = None,
        overwrite: bool = False,
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Writes Parquet, which needs DuckDB's library. Records and `columns` are as for write_csv.

        `types` gives columns a class such as int, date or list[str], or a type such as "DECIMAL(9,2)". Unless
        it covers all of `columns`, the records are first stored, as by cache, to find the type that holds each
        other column's values. Parquet has no timedelta that is negative or finer than a millisecond, so those
        need `intervals_as_text`. `compress` is "snappy", the default, "gzip", "zstd" or "lz4".

        The other arguments are as for write_text, but a single file has the tasks' rows, and not key order.
        """
        survey = _parquet.Survey(_rows.listed_names("columns", columns), _parquet.checked_types(types))
        target = Target(path, single_file, overwrite, resume, follow)
        self._write_parquet(survey, bool(intervals_as_text), compress, target)

    def _write_parquet(
        self, survey: _parquet.Survey, intervals_as_text: bool, compress: str | None, target: Target
    ) -> dict[str, str]:
        """Gives the columns' types."""
        labels = _schemas.known_columns(self._node)
        names = {label: _schemas.name_of_label(label) for label in labels}
        known = dict(zip(names.values(), labels.values()))
        if len(known) < len(labels):
            raise ValueError(f"two columns would have the same name: {list(labels)!r:.800}")
        records = Dataset[Any](_schemas.keeping_nanoseconds(self._node))
        if list(known) != list(labels):
            records = records.map(functools.partial(_schemas.with_names, names))
        needs_survey = not survey.columns or survey.columns - survey.types.keys()
        stores = needs_survey and not isinstance(records._node, _graph.Cache)
        records = records.cache() if stores else records
        if not _actions.will_follow(target):
            _actions.refuse_finished_output(target)
        elif needs_survey:
            raise _follow_plan.refusal(
                "write_parquet finds the columns' types from all records. Give it columns=, and types= for each"
            )
        try:
            findings: Iterator[Any] = filter(None, records._partial_results(survey) if needs_survey else ())
            first: dict[str, Any] = next(findings, {})
            if needs_survey and not first:
                known = known or _schemas.known_columns(self._node, is_empty=True)
            found = _parquet.inferred_types(survey, itertools.chain([first], findings), known)
            records._write(_parquet.ToParquet(survey.columns, found, intervals_as_text), compress, target)
            return found
        finally:
            if stores:
                records.uncache()

    @without_own_frames
    def write_kv(
        self,
        path: Path,
        *,
        key: str | Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        overwrite: bool = False,
        duplicates: Literal["refuse", "first", "last"] = "refuse",
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Adds the records to a keyed table as one new version, and makes the table if it is missing.

        A record is a dict, a named tuple or a dataclass. `key` names its key, which may be several columns; the
        default is the table's key, or else the first column. A record can also be a pair of a key and such a row,
        or of a key and a value for the column "value". `columns` names the items of other tuples.

        Each record is put as KeyedTable.put does it. With `overwrite`, the new version has only these rows and
        columns. A key that comes twice is an error, unless `duplicates` says which record counts.

        `follow` is as for write_text, and `resume` goes with it. Without a shuffle, a key's last record then counts.
        """
        sink = _kv_datasets.ToKeyedTable.checked(path, key, columns, bool(overwrite), duplicates)
        target = Target(sink.path, False, overwrite, resume, follow)
        if resume and not _actions.will_follow(target):
            raise ValueError("write_kv takes resume only with follow")
        with _advice.in_keywords():
            _actions.write_table(self._node, sink, target)

    @without_own_frames
    def write_hdf5(
        self,
        path: Path,
        *,
        shape: int | Sequence[int] | None = None,
        name: str | None = None,
        fill: float | None = None,
        attributes: Mapping[str, object] | None = None,
        dtype: type[float] | type[str] | None = None,
        compress: str | None = None,
        single_file: bool | None = None,
        overwrite: bool = False,
        resume: Resume = False,
        follow: Follow = None,
    ) -> None:
        """Writes numbers, texts or rows of them as the dataset /values, or (key, value) pairs as /keys and /values.

        If `path` is a directory, its file all.h5 has the records of all parts. Integers and floats get 64 bits,
        and none is rounded. The values must be all integers, all floats or all texts, unless `dtype` makes
        them float or str, and so must the keys. Rows must have one shape.

        With `shape`, `path` is one file with one array, which is called `name`. The records are then (index, value)
        pairs: a tuple of all indexes takes a number, and fewer take an array of the rest. Cells without a
        record are `fill`, or else NaN.

        `attributes` are texts, numbers or lists of numbers. A name such as "/Header/Time" places one elsewhere
        than on the values. `compress` can be "gzip". The rest is as for write_text.
        """
        sink = _hdf5_output.sink_for(dtype, shape, name, fill, attributes or {})
        target = Target(path, shape is not None or single_file, overwrite, resume, follow)
        if _actions.will_follow(target):
            raise _follow_plan.refusal("write_hdf5 joins its parts in one file, which cannot grow by whole batches")
        self._write(sink, compress, target)
