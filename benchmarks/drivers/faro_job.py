"""Faro's side of python_jobs.py.

faro_job.py count|pairs FILE DIRECTORY    writes each word and its count
faro_job.py squares FILE                  prints the sum of the squares of the dataset x
faro_job.py tiny JOBS                     prints the seconds of each job
"""

import sys
import time

import faro


def count(source: str, output: str) -> None:
    faro.read_text(source).flat_map(lambda line: line.split()).count_by_value().write_text(output)


def pairs(source: str, output: str) -> None:
    words = faro.read_text(source).flat_map(lambda line: line.split())
    words.map(lambda word: (word, 1)).reduce_by_key(lambda a, b: a + b).write_text(output)


def squares(source: str) -> None:
    print(faro.read_hdf5(source, "x").map_batches(lambda values: (values * values).sum()).sum())


def tiny(jobs: int) -> None:
    """No two are the same job. The first, which starts the executors, is left out."""
    for number in range(1 + jobs):
        start = time.perf_counter()
        total = faro.from_items(range(100)).map(lambda item: item + number).sum()
        seconds = time.perf_counter() - start
        if total != 4950 + 100 * number:
            sys.exit(f"job {number} gave {total}")
        if number:
            print(seconds)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    faro.start(np=2)
    if job == "tiny":
        tiny(int(*arguments))
    elif job == "squares":
        squares(*arguments)
    else:
        {"count": count, "pairs": pairs}[job](*arguments)
