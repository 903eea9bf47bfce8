"""How large a result the script can hold."""

from __future__ import annotations

import contextlib
import os
import re
import resource
import sys
from typing import Iterable

from ._errors import ResultTooLarge
from ._stream import memory_of_frames


def _number_in(path: str, pattern: str) -> int | None:
    with contextlib.suppress(OSError), open(path) as file:
        found = re.search(pattern, file.read(), re.M)
        return int(found[1]) if found else None
    return None


def _cgroup_limits() -> list[int | None]:
    """A limit may be on any ancestor of the process's group."""
    limits = []
    with contextlib.suppress(OSError), open("/proc/self/cgroup") as groups:
        for _, controllers, path in (line.strip().split(":", 2) for line in groups):
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            steps = path.rstrip("/").split("/")
            for depth in range(len(steps) if name else 0):
                group = "/".join(steps[:depth + 1])
                limits.append(_number_in(f"/sys/fs/cgroup/{controllers}{group}/{name}", r"^(\d+)"))
    return limits


def _bytes_in(path: str, name: str) -> int:
    return 1024 * (_number_in(path, rf"^{name}:\s*(\d+) kB") or 0)


def _free_memory() -> int:
    mapped, resident = _bytes_in("/proc/self/status", "VmSize"), _bytes_in("/proc/self/status", "VmRSS")
    free = [_bytes_in("/proc/meminfo", "MemAvailable") or sys.maxsize]
    free += [limit - resident for limit in _cgroup_limits() if limit]
    if os.environ.get("SLURM_MEM_PER_NODE", "").isdigit() and (granted := int(os.environ["SLURM_MEM_PER_NODE"])):
        free.append((granted << 20) - resident)
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        free.append(address_space - mapped)
    return max(min(free), 2 << 20)


def result_limit(max_size: int | str | None) -> int:
    if max_size is None:
        return _free_memory() // 2
    size = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:i?B)?", str(max_size), re.I)
    if not size:
        raise ValueError(f"max_size must be a size such as '2G', not {max_size!r}")
    return int(float(size[1]) * (1 << 10 * " KMGT".index(size[2].upper() or " ")))


def check_result(size: int, limit: int) -> None:
    if size > limit:
        raise ResultTooLarge(
            f"the records would take at least {size / 2**20:,.1f} MiB of the script's memory, and the limit is "
            f"{limit / 2**20:,.1f} MiB. Write them to files, as with write_text or write_csv; look at a few with "
            "take or sample; or raise the limit, as in collect(max_size='16G')"
        )


def _limit_file(output: str) -> str:
    return output + ".limit"


def limit_of_job(output: str) -> int:
    """In a task."""
    try:
        with open(_limit_file(output)) as file:
            return int(file.read())
    except FileNotFoundError:
        return sys.maxsize


class ResultWatch:
    """Holds a running job to a limit: each task by itself, and all that have finished together.

    Tasks find the limit in a file. In the program, it would make the job another whenever the free
    memory had changed, and no run could carry on an earlier one.
    """

    def __init__(self, output: str, limit: int) -> None:
        self._file = _limit_file(output)
        self._limit = limit
        self._memory: dict[str, int] = {}

    def __enter__(self) -> ResultWatch:
        with open(self._file, "w") as file:
            file.write(str(self._limit))
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._file)

    def check(self, parts: Iterable[str]) -> None:
        for part in parts:
            if part not in self._memory:
                # A new master may have taken it back.
                with contextlib.suppress(FileNotFoundError), open(part, "rb") as file:
                    self._memory[part] = memory_of_frames(file)
        check_result(sum(self._memory.values()), self._limit)
