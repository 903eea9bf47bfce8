#!/usr/bin/env python3
"""Times a keyed table of 50 million rows beside SQLite: loading, warm random look-ups, and changes of 1,000 rows.

It needs the sqlite3 program and SQLite's header, and builds keyed_calls beside the faro program. Both stores lie in
the directory and are synced. Prints Markdown. The status is 1 if an answer is wrong or a target is missed.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import (
    RANKS,
    TOUCHING,
    Row,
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

ROWS, GETS, CHANGES, SQLITE_CHANGES = 50_000_000, 500_000, 400, 5
# The keys come in no order, so they are sorted first. A larger cache makes that slower.
SQLITE_LOAD = [
    "PRAGMA journal_mode = OFF; PRAGMA threads = 2",
    "CREATE TABLE t (id TEXT PRIMARY KEY, visits INTEGER, town TEXT) WITHOUT ROWID",
    "CREATE TEMP TABLE unsorted (id TEXT, visits INTEGER, town TEXT)",
    ".import --csv --skip 1 --schema temp '{}' unsorted",
    "INSERT INTO t SELECT * FROM unsorted ORDER BY id",
]


class Bench:
    def __init__(self, faro: Path, inputs: Path, work: Path) -> None:
        self.faro, self.inputs, self.work = faro, inputs, work
        self.calls = faro.parent / "benchmarks" / "keyed_calls"
        output_of(["make", "-s", "-C", faro.parent, "benchmarks/keyed_calls"])

    def input_of(self, rows: int) -> Path:
        path = self.inputs / f"keyed-{rows}.csv"
        if not path.exists():
            with open(self.work / "new.csv", "wb") as file:
                subprocess.run([self.calls, "rows", str(rows)], stdout=file, check=True)
            (self.work / "new.csv").rename(path)
        return path

    def path_of(self, store: str, rows: int) -> Path:
        return self.work / f"{store}-{rows}"

    def load(self, store: str, rows: int) -> float:
        source, path = self.input_of(rows), self.path_of(store, rows)
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        touch_memory(source.stat().st_size)
        if store == "sqlite":
            return timed(["sqlite3", path, *(step.format(source) for step in SQLITE_LOAD)])
        return timed([self.faro, "-np", str(RANKS), "kv", "load", "--quiet", path, "--key", "id", source])

    def call(self, what: str, store: str, rows: int, count: int) -> list[float]:
        printed = output_of([self.calls, what, store, self.path_of(store, rows), str(rows), str(count)])
        return [float(line) for line in printed.split()]

    def get_row(self, name: str, rows: int, runs: int) -> Row:
        times = [[self.call("get", store, rows, GETS)[0] for store in ("faro", "sqlite")] for _ in range(runs)]
        ratio = statistics.median(own / peer for own, peer in times)
        cells = [f"{statistics.median(column) * 1e6:.1f} µs" for column in zip(*times)]
        return Row([name, *cells, f"{ratio:.2f}×", "2×"], ratio <= 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options = parse_options(parser, "for the inputs, which are kept, and the tables")
    keep_to_two_cores()
    rows = max(int(ROWS * options.scale), 10)
    with tempfile.TemporaryDirectory(dir=options.directory) as work:
        bench = Bench(options.faro, options.directory, Path(work))
        loads = []
        for _ in range(options.runs):
            loads.append((bench.load("faro", rows), bench.load("sqlite", rows)))
            log(f"Faro {loads[-1][0]:.2f} s, SQLite {loads[-1][1]:.2f} s")
        ratio = statistics.median(own / peer for own, peer in loads)
        is_whole = f'"rows_written": {rows},' in output_of([options.faro, "kv", "history", "--json", bench.path_of("faro", rows)])
        cells = [f"{statistics.median(column):.1f} s" for column in zip(*loads)]
        beside = [Row([f"Load {rows:,} rows", *cells, f"{ratio:.2f}×", "0.33×"], ratio <= 1 / 3, is_whole)]
        beside.append(bench.get_row("A warm random get", rows, options.runs))

        bench.load("faro", rows // 10)
        changes: dict[int, list[float]] = {rows: [], rows // 10: []}
        for _ in range(10):
            for size, times in changes.items():
                times += bench.call("change", "faro", size, CHANGES // 10)
        beside.append(bench.get_row(f"The same after {CHANGES} changes", rows, options.runs))
        peer = statistics.mean(bench.call("change", "sqlite", rows, SQLITE_CHANGES))

    print(f"{machine()}, SQLite {output_of(['sqlite3', '--version']).split()[0]}. Medians of {options.runs} runs. {TOUCHING}")
    print_table(["Keyed table", "Faro", "SQLite", "Ratio", "At most", "Target"], beside)
    large, small = (statistics.mean(times) for times in changes.values())
    cells = [f"{statistics.mean(times) * 1e3:.1f} ms, at most {max(times) * 1e3:.0f} ms" for times in changes.values()]
    level = Row([f"Mean of {CHANGES}", *cells, f"{large / small:.2f}×", "1.25×"], large / small <= 1.25)
    print_table(["A change of 1,000 rows", f"At {rows:,}", f"At {rows // 10:,}", "Ratio", "At most", "Target"], [level])
    print(f"\nSQLite takes {peer * 1e3:.0f} ms for such a change at {rows:,} rows.")
    return 0 if all(row.target_met and row.output_right for row in [*beside, level]) else 1


if __name__ == "__main__":
    exit_with(main)
