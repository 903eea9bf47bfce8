"""Dask's side of python_jobs.py, on two cores.

dask_job.py count FILE DIRECTORY    writes each word and its count
dask_job.py squares FILE CHUNK      prints the sum of the squares of the dataset x, in chunks such as 8MiB
"""

import os
import sys
from importlib import import_module  # so that the type checker needs no Dask, and a job loads only its own part


def count(source: str, output: str) -> None:
    """Processes, since threads would share one interpreter. By default each would be handed six tasks at once."""
    lines = import_module("dask.bag").read_text(source, blocksize=os.path.getsize(source) // 8 + 1)
    counts = lines.map(lambda line: line.split()).flatten().frequencies()
    text = counts.map(lambda pair: f"{pair[0]}\t{pair[1]}")
    text.to_textfiles(f"{output}/part-*", last_endline=True, scheduler="processes", num_workers=2, chunksize=1)


def squares(source: str, chunk: str) -> None:
    with import_module("h5py").File(source) as file:
        values = import_module("dask.array").from_array(file["x"], chunks=chunk, name=False)
        print(float((values * values).sum().compute(scheduler="threads", num_workers=2)))


if __name__ == "__main__":
    job, path, last = sys.argv[1:]
    (count if job == "count" else squares)(path, last)
