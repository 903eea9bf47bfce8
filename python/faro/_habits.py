"""What to say for the methods that users know from PySpark and dask.bag."""

from __future__ import annotations

EQUIVALENTS = {
    "flatMap": "flat_map",
    "flatten": "flat_map(lambda items: items)",
    "mapPartitions map_partitions": "map_batches",
    "mapValues map_values": "map(lambda pair: (pair[0], f(pair[1])))",
    "keys values pluck starmap keyBy foreach": "map",
    "reduceByKey foldby foldByKey aggregateByKey combineByKey": "reduce_by_key",
    "groupByKey": "group_by_key",
    "groupBy groupby group_by": "map(lambda record: (key(record), record)).group_by_key()",
    "countByValue frequencies": "count_by_value",
    "leftOuterJoin rightOuterJoin fullOuterJoin": "join, with how='left', 'right' or 'outer'",
    "sortBy sortByKey sort sorted": "sort_by",
    "top topk takeOrdered": "sort_by(key, reverse=True).take(n), or without reverse",
    "random_sample": "sample",
    "persist": "cache",
    "unpersist": "uncache",
    "repartition coalesce": "partitions= in a shuffle, or split_size= in a source",
    "compute": "collect; count, sum and the writes run at once",
    "collectAsMap": "dict(pairs.collect())",
    "first head show": "take",
    "max min fold": "reduce, as in reduce(max)",
    "mean": "sum() / count()",
    "toDF to_dataframe toPandas": "to_pandas",
    "saveAsTextFile to_textfiles": "write_text",
}


def no_such_method(name: str) -> AttributeError:
    advice = [f"; use {equivalent}" for names, equivalent in EQUIVALENTS.items() if name in names.split()]
    return AttributeError(f"a Dataset has no {name!r}{''.join(advice)}")
