"""Faro: parallel jobs over files, on one machine or a cluster.

    import faro

    counts = faro.read_text("books/").flat_map(lambda line: line.split()).count_by_value()
    counts.write_text("counts")

A source such as read_text gives a Dataset. Its steps do nothing until a result is asked for.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import fs
    from ._arrays import hdf5_attribute, hdf5_dataset
    from ._dataset import Dataset
    from ._errors import Error, JobError, JobStopped, ResultTooLarge
    from ._kv import Batch, KeyedTable
    from ._session import Session, resumed, start, stop
    from ._shared import Broadcast, Counter, broadcast
    from ._sources import (
        files, from_items, read_csv, read_fasta, read_fastq, read_hdf5, read_json, read_kv, read_parquet,
        read_sequence, read_text,
    )
    from ._sql import sql
    from ._values import Values

__all__ = [
    "Batch",
    "Broadcast",
    "Counter",
    "Dataset",
    "Error",
    "JobError",
    "JobStopped",
    "KeyedTable",
    "ResultTooLarge",
    "Session",
    "Values",
    "broadcast",
    "files",
    "from_items",
    "fs",
    "hdf5_attribute",
    "hdf5_dataset",
    "read_csv",
    "read_fasta",
    "read_fastq",
    "read_hdf5",
    "read_json",
    "read_kv",
    "read_parquet",
    "read_sequence",
    "read_text",
    "resumed",
    "sql",
    "start",
    "stop",
]

# Each is loaded on first use. So ranks start while the script loads the rest, and executors load only their part.
_MODULES = {
    "Dataset": "_dataset",
    "Values": "_values",
    "sql": "_sql",
    **dict.fromkeys(["hdf5_attribute", "hdf5_dataset"], "_arrays"),
    **dict.fromkeys(["Batch", "KeyedTable"], "_kv"),
    **dict.fromkeys(["Error", "JobError", "JobStopped", "ResultTooLarge"], "_errors"),
    **dict.fromkeys(["Session", "resumed", "start", "stop"], "_session"),
    **dict.fromkeys(["Broadcast", "Counter", "broadcast"], "_shared"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise importlib.import_module("faro._habits").no_such_function(name)
        if name == "fs":
            return importlib.import_module("faro.fs")
        globals()[name] = getattr(importlib.import_module(f"faro.{_MODULES.get(name, '_sources')}"), name)
        return globals()[name]

    def __dir__():
        return __all__
