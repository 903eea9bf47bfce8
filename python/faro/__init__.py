"""Faro: parallel jobs over files, on one machine or a cluster.

    import faro

    counts = faro.read_text("books/").flat_map(lambda line: line.split()).count_by_value()
    counts.write_text("counts")

A source such as read_text gives a Dataset. Its steps do nothing until a result is asked for.
"""

from . import fs
from ._dataset import Dataset
from ._errors import Error, JobError, JobStopped, ResultTooLarge
from ._session import Session, resumed, start, stop
from ._shared import Broadcast, Counter, broadcast
from ._sources import files, from_items, read_csv, read_hdf5, read_json, read_sequence, read_text
from ._values import Values

__all__ = [
    "Broadcast",
    "Counter",
    "Dataset",
    "Error",
    "JobError",
    "JobStopped",
    "ResultTooLarge",
    "Session",
    "Values",
    "broadcast",
    "files",
    "from_items",
    "fs",
    "read_csv",
    "read_hdf5",
    "read_json",
    "read_sequence",
    "read_text",
    "resumed",
    "start",
    "stop",
]
