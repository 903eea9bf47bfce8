"""The memory and CPU time of a run's processes, from /proc. Any of them may end at any moment."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ARENA = "/memfd:faro-arena"


def read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def status_fields(pid: int) -> list[str]:
    """Those after the name: state, parent, and so on."""
    return read(pid, "stat").rpartition(")")[2].split()


def family(ancestor: int) -> list[int]:
    children = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if fields := status_fields(pid):
            children[int(fields[1])].append(pid)
    members = [ancestor]
    for member in members:
        members.extend(children[member])
    return members


def ranks(launcher: int) -> list[int]:
    return [
        pid
        for pid in family(launcher)
        if read(pid, "comm") == "faro\n" and "OMPI_COMM_WORLD_RANK=" in read(pid, "environ")
    ]


def cpu_seconds(ancestor: int) -> float:
    """User and system time of a process, its threads and its descendants."""
    ticks = sum(int(field) for pid in family(ancestor) for field in status_fields(pid)[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def pss_outside_arenas(pid: int) -> int:
    total, in_arena = 0, False
    for line in read(pid, "smaps").splitlines():
        # A mapping's first line begins with its address in lower case, and its figures do not.
        if not line[0].isupper():
            in_arena = ARENA in line
        elif line.startswith("Pss:") and not in_arena:
            total += int(line.split()[1]) * 1024
    return total


def arenas(pid: int) -> dict[int, int]:
    """Allocated bytes by inode. PSS would miss the pages that were written but are not mapped."""
    found = {}
    # The descriptors of a process that is ending are root's.
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if os.readlink(descriptor).startswith(ARENA):
                    status = descriptor.stat()
                    found[status.st_ino] = status.st_blocks * 512
    return found


@dataclass(frozen=True, order=True)
class Memory:
    total: int
    arena_count: int


def memory(launcher: int) -> Memory:
    pids = family(launcher)
    shared = {inode: size for pid in pids for inode, size in arenas(pid).items()}
    return Memory(sum(map(pss_outside_arenas, pids)) + sum(shared.values()), len(shared))
