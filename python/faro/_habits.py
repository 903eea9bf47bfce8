"""What to say for the names that users know from pandas, PySpark and dask.bag."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

METHODS = {
    "flatMap": "flat_map",
    "flatten": "flat_map(lambda items: items)",
    "query where dropna": "filter",
    "mapPartitions map_partitions": "map_batches",
    "mapValues map_values": "map(lambda pair: (pair[0], f(pair[1])))",
    "keys values pluck starmap keyBy foreach apply assign select": "map",
    "reduceByKey foldby foldByKey aggregateByKey combineByKey": "reduce_by_key",
    "groupByKey": "group_by_key",
    "groupBy groupby group_by": "map(lambda record: (key(record), record)).group_by_key()",
    "countByValue frequencies value_counts": "count_by_value",
    "drop_duplicates dropDuplicates unique": "distinct",
    "merge": "join, on two datasets of (key, value) pairs",
    "leftOuterJoin rightOuterJoin fullOuterJoin": "join, with how='left', 'right' or 'outer'",
    "sortBy sortByKey sort sorted sort_values orderBy": "sort_by",
    "top topk takeOrdered": "sort_by(key, reverse=True).take(n), or without reverse",
    "random_sample": "sample",
    "persist": "cache",
    "unpersist": "uncache",
    "repartition coalesce": "partitions= in a shuffle, or split_size= in a source",
    "compute": "collect; count, sum and the writes run at once",
    "fetchall": "collect",
    "collectAsMap": "dict(pairs.collect())",
    "first head show": "take",
    "max min fold": "reduce, as in reduce(max)",
    "mean": "sum() / count()",
    "toDF to_dataframe toPandas df fetchdf": "to_pandas",
    "saveAsTextFile to_textfiles": "write_text",
    "to_csv": "write_csv",
    "to_json": "write_json",
    "to_parquet": "write_parquet",
    "columns dtypes": "take(1), which shows the first record",
    "shape": "count",
}
FUNCTIONS = {
    "from_pandas from_sequence parallelize createDataFrame DataFrame": "from_items",
    "textFile": "read_text",
    "read_table read_tsv": "read_csv",
    "read_jsonl read_ndjson": "read_json",
    "read_hdf": "read_hdf5",
}
CSV_ARGUMENTS = {
    "sep delimiter": "separator",
    "dtype converters": "types",
    "usecols": "columns",
    "skiprows": "skip",
    "na_values": "missing",
    "quotechar": "quote",
    "escapechar": "escape",
    "on_bad_lines": "bad",
    "nrows": "take(n) on the dataset",
    "parse_dates": "types, as in types={'day': datetime.date.fromisoformat}",
}
WRITE_CSV_ARGUMENTS = {
    "sep delimiter": "separator",
    "compression": "compress",
    "index": "the same call without it, since a Dataset has no index",
}
JOIN_ARGUMENTS = {"on left_on right_on": "map to make (key, value) pairs of each side, or join in faro.sql"}


def _advice(name: str, equivalents: Mapping[str, str]) -> str:
    return "".join(f"; use {ours}" for names, ours in equivalents.items() if name in names.split())


def no_such_method(name: str) -> AttributeError:
    return AttributeError(f"a Dataset has no {name!r}{_advice(name, METHODS)}")


def no_such_function(name: str) -> AttributeError:
    return AttributeError(f"module 'faro' has no attribute {name!r}{_advice(name, FUNCTIONS)}")


def knows_arguments_of_pandas(equivalents: Mapping[str, str]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        @functools.wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in options:
                if advice := _advice(name, equivalents):
                    raise TypeError(f"{function.__name__} takes no {name!r}{advice}")
            return function(*arguments, **options)

        return cast(F, checked)

    return decorate
