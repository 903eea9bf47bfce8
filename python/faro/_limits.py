"""How large a result the script can hold."""

from __future__ import annotations

import contextlib
import os
import re
import resource

from ._errors import ResultTooLarge as ResultTooLarge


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
                limits.append(_number_in(f"/sys/fs/cgroup/{controllers}{'/'.join(steps[:depth + 1])}/{name}", r"^(\d+)"))
    return limits


def _free_memory() -> int:
    mapped, resident = (1024 * (_number_in("/proc/self/status", rf"^{name}:\s*(\d+)") or 0) for name in ("VmSize", "VmRSS"))
    free = [1024 * (_number_in("/proc/meminfo", r"^MemAvailable:\s*(\d+)") or 1 << 40)]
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
            f"{limit / 2**20:,.1f} MiB. Write them to files, as with write_text or write_csv; look at a few with take or "
            "sample; or raise the limit, as in collect(max_size='16G')"
        )
