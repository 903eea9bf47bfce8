#!/usr/bin/env python3
"""Times faro -np 2 import of 10 million rows of mixed types, in turns with psql's \\copy of them to a file.

The server is one that this script starts, on a private socket, and it shares the two cores with its client.
Prints Markdown. The status is 1 if the imported rows are wrong or the target is missed.
"""

import argparse
import os
import pwd
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from harness import (
    RANKS,
    TIME_LIMIT,
    TOUCHING,
    Command,
    Row,
    add_tmpfs_option,
    directory_in_memory,
    exit_with,
    keep_to_two_cores,
    log,
    machine,
    output_of,
    parse_options,
    print_table,
    timed,
    touch_memory,
)

ROWS = 10_000_000
TABLE = """\
CREATE UNLOGGED TABLE events AS SELECT
    n::bigint AS id,
    abs(hashint4(n) % 1000000) AS user_id,
    timestamptz '2024-01-01' + n * interval '2.718281 s' AS created,
    date '2024-01-01' + abs(hashint4(-n) % 365) AS due,
    (abs(hashint8(3 * n) % 1000000) / 100.0)::numeric(12,2) AS amount,
    hashint8(5 * n) / 2147483648.0::float8 AS score,
    n % 3 = 0 AS paid,
    (ARRAY['new', 'packed', 'shipped', 'returned'])[abs(hashint4(n) % 4) + 1] AS status,
    CASE WHEN n % 10 > 0 THEN 'order ' || left(md5(n::text), 8 + n % 24) END AS note
FROM generate_series(1, {rows}) n"""
# It means the same to both databases.
CHECK = """\
SELECT count(*), count(DISTINCT id), sum(user_id), max(created) = timestamptz '{last}', sum(due - date '2024-01-01'),
    sum(amount), count(*) FILTER (WHERE score > 0.5 AND paid), sum(length(status)), count(note), sum(length(note))
FROM {table}"""


def find_programs() -> Path:
    for initdb in *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb"):
        if initdb:
            return Path(initdb).resolve().parent
    raise RuntimeError("this needs PostgreSQL's server and psql: apt-get install postgresql")


@contextmanager
def server_in(parent: Path, programs: Path) -> Iterator[str]:
    """Gives its URL. Its settings are the defaults, but for syncing, which only making the table would need."""
    with tempfile.TemporaryDirectory(dir=parent) as directory, tempfile.TemporaryDirectory() as sockets:
        owner: dict[str, Any] = {"cwd": directory, "stdout": subprocess.DEVNULL}
        if not os.geteuid():
            nobody = pwd.getpwnam("nobody")
            owner.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
            for path in directory, sockets:
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        initdb = [str(programs / "initdb"), "--no-sync", "-A", "trust", "-U", "bench", "-E", "UTF8", "--locale=C", "data"]
        subprocess.run(initdb, check=True, timeout=TIME_LIMIT, **owner)
        postgres = [str(programs / "postgres"), "-D", "data", "-k", sockets, "-h", "", "-F"]
        url = f"postgresql://bench@/postgres?host={sockets}"
        with subprocess.Popen(postgres, stderr=subprocess.DEVNULL, **owner) as server:
            try:
                while subprocess.run([programs / "pg_isready", "-q", "-d", url], check=False).returncode:
                    if server.poll() is not None:
                        raise RuntimeError("PostgreSQL does not start")
                    time.sleep(0.05)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)


def busy_seconds() -> float:
    """Of this process's cores, so the server's time counts too."""
    lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    own = [line for line in lines if line[0] in {f"cpu{core}" for core in os.sched_getaffinity(0)}]
    return sum(int(line[field]) for line in own for field in (1, 2, 3, 6, 7)) / os.sysconf("SC_CLK_TCK")


def measure(command: Command, size: int) -> tuple[float, float]:
    touch_memory(size)
    before = busy_seconds()
    return timed(command), busy_seconds() - before


def is_right(faro: Path, psql: Command, output: Path) -> bool:
    last = output_of([*psql, "SELECT max(created) FROM events"])
    expected = output_of([*psql, CHECK.format(table="events", last=last)]).replace("|t|", "|true|").split("|")
    answer = output.with_name("answer.csv")
    query = CHECK.format(table=f"'{output}'", last=last)
    output_of([faro, "sql", "--quiet", "-o", answer, "--single-file", "--output-format", "csv", query])
    return answer.read_text().splitlines()[1].split(",") == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_tmpfs_option(parser)
    options = parse_options(parser, "for the server's files, which are removed afterwards; under root, nobody must reach it")
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    keep_to_two_cores()
    programs, rows = find_programs(), max(int(ROWS * options.scale), 1)
    with server_in(options.directory, programs) as url, directory_in_memory(options.tmpfs) as outputs:
        psql: Command = [programs / "psql", "-XqAt", url, "-c"]
        log(f"making {rows:,} rows")
        output_of([*psql, TABLE.format(rows=rows), "-c", "VACUUM (FREEZE, ANALYZE) events", "-c", "CHECKPOINT"])
        size = int(output_of([*psql, "SELECT pg_relation_size('events')"]))
        copied, imported = Path(outputs) / "events.txt", Path(outputs) / "events"
        peer, own = [], []
        for _ in range(options.runs):
            shutil.rmtree(imported, ignore_errors=True)
            peer.append(measure([*psql, f"\\copy events TO '{copied}'"], size))
            copied.unlink()
            own.append(measure([options.faro, "-np", str(RANKS), "import", "--quiet", url, "events", imported], size))
            log(f"psql {peer[-1][0]:.2f} s, Faro {own[-1][0]:.2f} s")
        right = is_right(options.faro, psql, imported)
        version = output_of([*psql, "SHOW server_version"]).split()[0]
    ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in zip(own, peer))
    times = [f"{statistics.median(run[part] for run in runs):.2f} s" for runs in (own, peer) for part in (0, 1)]
    row = Row([f"{rows:,} rows, {size / 1e6:,.0f} MB", *times, f"{ratio:.2f}×", "1×"], ratio <= 1, right)
    print(f"{machine()}, PostgreSQL {version}. Medians of {options.runs} runs; CPU time includes the server's. {TOUCHING}")
    print_table(["Import", "Faro", "CPU", "psql's `\\copy`", "CPU", "Ratio", "At most", "Target"], [row])
    return 0 if row.target_met and right else 1


if __name__ == "__main__":
    exit_with(main)
