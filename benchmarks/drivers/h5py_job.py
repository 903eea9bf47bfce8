"""The h5py side of hdf5.py, for a Python that has h5py.

h5py_job.py make FILE VALUES LAYOUT
h5py_job.py whole|slabs FILE BINS [MIN MAX]    prints each bin's lower edge and count
"""

import importlib
import sys
from typing import Mapping

# By name, so that the type checker needs neither.
h5py, np = map(importlib.import_module, ("h5py", "numpy"))

SLAB = 1 << 20
LAYOUTS: dict[str, dict[str, object]] = {
    "contiguous": {},
    "gzip": {"chunks": (1 << 17,), "compression": "gzip", "compression_opts": 1, "shuffle": True},
}


def make(path: str, count: int, layout: Mapping[str, object]) -> None:
    random = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (count,), "f8", **layout)
        for start in range(0, count, SLAB):
            dataset[start : start + SLAB] = random.normal(size=min(SLAB, count - start))


def histogram(path: str, in_slabs: bool, bins: int, ends: list[float]) -> None:
    with h5py.File(path) as file:
        dataset = file["x"]
        if in_slabs:
            starts = range(0, len(dataset), SLAB)
            if not ends:
                slabs = (dataset[start : start + SLAB] for start in starts)
                lows, highs = zip(*((slab.min(), slab.max()) for slab in slabs))
                ends = [min(lows), max(highs)]
            counts = 0
            for start in starts:
                more, edges = np.histogram(dataset[start : start + SLAB], bins, ends)
                counts += more
        else:
            counts, edges = np.histogram(dataset[:], bins, ends or None)
    for edge, count in zip(edges.tolist(), np.array(counts).tolist()):
        print(edge, count)


if __name__ == "__main__":
    verb, path, number, *rest = sys.argv[1:]
    if verb == "make":
        make(path, int(number), LAYOUTS[rest[0]])
    else:
        histogram(path, verb == "slabs", int(number), [float(end) for end in rest])
