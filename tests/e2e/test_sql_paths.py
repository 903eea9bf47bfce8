"""Which files make a table of SQL, wherever they lie and whatever happens to them."""

import contextlib
import os
import socket
import unittest

from duck import literal, needs_duckdb
from harness import wait_until
from hdf5_harness import h5py
from sql_files_harness import SMALL_SPLITS, FilesTest
from sql_harness import SqlTest
from test_store_base import StoreMixin

FORMATS = ["parquet", "csv", "jsonl", *["hdf5"] * bool(h5py)]


@needs_duckdb
class Paths(FilesTest):
    def parquet(self, name, query, options=""):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        self.db.execute(f"COPY ({query}) TO {literal(self.dir / name)} (FORMAT parquet {options})")

    def test_two_stars_are_any_depth(self):
        for number, name in enumerate(["t/a.csv", "t/x/b.csv", "t/x/y/z/c.csv", "t/_temporary/d.csv", "t/x/e.txt"]):
            self.write(name, f"n\n{10**number}\n")
        (self.dir / "t/x/loop").symlink_to("..")
        sums = {"t/**/*.csv": 111, "t/**": 10111, "**/z/*": 100, "t/?/**/*.csv": 110, "t/**/y/**/c.csv": 100}
        query = " UNION ALL ".join(f"SELECT '{path}', sum(n) FROM '{path}'" for path in sums)
        self.assertEqual({path: int(total) for path, total in self.rows(query)}, sums)

    def test_odd_names(self):
        names = ["a[1].X", "it's, a \"b\" {c}.X", "*.X", "a1.X", "back\\slash?.X"]
        for number, name in enumerate(names):
            self.write(name.replace("X", "csv"), f"n\n{number}\n")
            self.parquet("made.tmp", f"SELECT {number} AS n")
            (self.dir / "made.tmp").rename(self.dir / name.replace("X", "parquet"))
        for kind in "csv", "parquet":
            paths = [name.replace("X", kind) for name in names]
            query = f"SELECT n, filename FROM read_{kind}([{', '.join(map(literal, paths))}])"
            self.assertEqual(self.rows(query), [[str(number), path] for number, path in enumerate(paths)])

    def test_a_hidden_name_is_read_if_it_is_named_exactly(self):
        for number, name in enumerate(["m/v.csv", "m/_v.csv", "m/.d/v.csv"]):
            self.write(name, f"n\n{number}\n")
        self.assertEqual(self.rows("FROM read_csv(['m', 'm/_v.csv', 'm/.d'])"), [["0"], ["1"], ["2"]])
        self.assert_refused("FROM 'm/_*'", "is hidden")

    def test_a_tilde_is_the_home_directory(self):
        self.write("h[o]me/d/v.csv", "n\n7\n")
        script = "CREATE TEMP VIEW v AS FROM '~/d/v.csv'; SELECT sum(n) AS n FROM (FROM v UNION ALL FROM read_csv('~/d/*'))"
        self.assertEqual(self.faro("sql", script, env={"HOME": str(self.dir / "h[o]me")}).stdout, "n\n14\n")

    def test_an_output_without_rows_is_an_empty_table(self):
        rows = "SELECT 1 AS n, '2026' AS year, DATE '2026-01-01' AS day"
        for kind in FORMATS:
            options = "--output-format", kind, "--partition-by", "year,day"
            self.sql(f"{rows} WHERE false", "-o", f"{kind}/run=1", *options)
            self.assertEqual(self.sql(f"FROM '{kind}/*' WHERE day > DATE '2000-01-01' AND year > 2000").stdout, "n,day,run,year\n")
            self.sql(rows, "-o", f"{kind}/run=2", *options)
            self.assertEqual(self.sql(f"FROM '{kind}'").stdout, "n,day,run,year\n1,2026-01-01,2,2026\n")
            self.assertEqual(self.sql(f"FROM '{kind}/run=1' x JOIN '{kind}/run=2' y USING (n)").stdout.count("\n"), 1)
        self.sql(f"{rows} WHERE false", "-o", "lines", "--output-format", "jsonl", "--compress", "gzip")
        self.assertEqual(self.types("'lines'"), {"n": "INTEGER", "year": "VARCHAR", "day": "DATE"})
        self.write("csv/run=1/.faro-columns", '{"version": 2}')
        self.assert_refused("FROM 'csv/run=1'", ".faro-columns", "later version")
        (self.dir / "bare").mkdir()
        self.assert_refused("FROM 'bare'", "bare has no files")

    def test_a_value_too_long_for_a_directory(self):
        long = "SELECT 1 AS a, repeat('李', 40) AS k"
        self.assert_refused(long, "the value of 'k' is too long", "362 bytes", options=["-o", "a", "--partition-by", "k"])
        nested = "SELECT 1 AS a, repeat('x', 200) AS i, repeat('x', 253) AS j, i AS k"
        self.assert_refused(nested, "'j' is too long", "most is 512", options=["-o", "b", "--partition-by", "i,j,k"])
        self.sql(nested, "-o", "c", "--partition-by", "i,j")

    def test_addresses_are_refused_without_a_connection(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            host = f"127.0.0.1:{server.getsockname()[1]}"
            for table, scheme in (f"'http://{host}/a.csv'", "http"), (f"read_parquet('s3://{host}/*')", "s3"):
                self.assert_refused(f"FROM {table}", f"{scheme}://{host}", "faro:///")
            self.assertRaises(BlockingIOError, server.accept)

    def test_directories_are_columns_in_every_format(self):
        rows = """SELECT i AS n, DATE '2026-01-01' + (i % 3)::INT AS day,
            ['a/b=c d%', 'NULL', NULL, '007'][i % 4 + 1] AS tag FROM range(24) t(i)"""
        expected = self.sql(rows).stdout
        for kind in FORMATS:
            self.sql(rows, "-o", kind, "--output-format", kind, "--partition-by", "day,tag")
            self.assertEqual(self.sql(f"FROM '{kind}' ORDER BY n").stdout, expected)
            self.assertIn("(1 of 12 files)", self.plan(f"FROM '{kind}' WHERE day > DATE '2026-01-02' AND tag IS NULL"))

    def test_types_of_directories(self):
        self.write("t/k=1/v=1.5/a.csv", "n\n1\n")
        self.assertEqual(self.types("'t'"), {"n": "BIGINT", "k": "BIGINT", "v": "VARCHAR"})
        self.assertEqual(self.types("read_csv('t', hive_types = {v: 'double'})")["v"], "DOUBLE")
        self.assert_refused("FROM read_csv('t', hive_types = {v: 'int'})", "v=1.5 does not fit")
        self.write("t/k=2/b.csv", "n\n2\n")
        self.assert_refused("FROM 't'", "k=2/b.csv", "hive_partitioning = false")
        self.assertEqual(self.rows("FROM read_csv('t', hive_partitioning = false)"), [["1"], ["2"]])

    def test_parquet_files_that_differ(self):
        self.parquet("t/a.parquet", "SELECT 1::INT AS n, 'x' AS s")
        self.parquet("t/b.parquet", "SELECT 'y' AS S, 5000000000 AS N")
        self.assertEqual(self.sql("FROM 't'").stdout, "n,s\n1,x\n5000000000,y\n")
        self.parquet("t/c.parquet", "SELECT 'many' AS n, 'z' AS s")
        self.assert_refused("FROM 't'", "c.parquet: column 'n' is VARCHAR there and BIGINT in the table")
        self.parquet("t/c.parquet", "SELECT 2 AS n, {'a': 1} AS more")
        self.assert_refused("FROM 't'", "c.parquet lacks the column 's'", "union_by_name")
        united = "FROM read_parquet('t/*', union_by_name = true)"
        self.assertNotIn("one task", self.agree(united).stderr)
        self.write("t/d.csv", "n\n1\n")
        self.assert_refused("FROM 't'", "of one format", "d.csv")

    def test_damaged_parquet_is_named(self):
        self.parquet("t/a.parquet", "SELECT i AS n, md5(i::VARCHAR) AS s FROM range(5000) t(i)")
        whole = (self.dir / "t/a.parquet").read_bytes()
        for damaged in b"", whole[:-9], whole[:4] + b"\xff" * 3000 + whole[3004:], whole[:-200] + b"\xff" * 192 + whole[-8:]:
            self.write("t/b.parquet", damaged)
            self.assert_refused("SELECT sum(n), sum(length(s)) FROM 't'", "t/b.parquet")

    def test_many_small_files(self):
        for number in range(600):
            self.write(f"t/k={number % 20}/{number}.jsonl", f'{{"n": {number}}}\n')
        self.assertEqual(self.rows("SELECT count(*), sum(n), sum(k) FROM 't'"), [["600", "179700", "5700"]])

    def change_in_mid_query(self, table, change):
        """DuckDB reads the pipe in a stage before the scan's, and so after planning."""
        gate = self.dir / "gate"
        os.mkfifo(gate)
        least = "(SELECT max(m) FROM read_csv('gate', columns = {m: 'INT'}, auto_detect = false))"
        run = self.start("submit", "sql", f"SELECT count(*) FROM '{table}' WHERE n >= {least}")
        pipes = []

        def is_open():
            with contextlib.suppress(OSError):
                pipes.append(os.open(gate, os.O_WRONLY | os.O_NONBLOCK))
            return pipes

        wait_until(is_open, "the reader of the pipe")
        with open(pipes[0], "w") as pipe:
            change()
            pipe.write("0\n")
        gate.unlink()
        return run.wait()

    def append(self, name, content):
        with open(self.dir / name, "ab") as file:
            file.write(content)

    def test_only_the_planned_bytes_of_a_growing_file_are_read(self):
        for name, first, more in ("t.csv", b"n\n1\n2", b"x\n3\n"), ("t.jsonl", b'{"n":1}\n{"n":2}', b'x\n{"n":3}\n'):
            self.write(name, first)
            run = self.change_in_mid_query(name, lambda: self.append(name, more))  # noqa: B023
            self.assertEqual((run.stdout.split()[-1:], run.status), (["2"], 0), run.stderr)

    def test_a_changed_file_fails_the_query(self):
        self.write("t.csv", "n\n1\n")
        self.parquet("t.parquet", "SELECT 1 AS n")
        twice = (self.dir / "t.parquet").read_bytes()
        changes = {"t.csv": lambda: self.write("t.csv", "n\n2\n"), "t.parquet": lambda: self.append("t.parquet", twice)}
        for name, change in changes.items():
            run = self.change_in_mid_query(name, change)
            self.assertEqual(run.status, 1)
            self.assertRegex(run.stderr, f"{name} (was|has) ")


@needs_duckdb
class InTheStore(StoreMixin, SqlTest):
    def test_every_format_in_the_store_and_in_an_archive(self):
        """Parquet's bloom filters lie outside its row groups, and a missing one would hide rows."""
        rows = "SELECT i AS n, 'w' || (i // 50) AS word FROM range(20000) t(i)"
        (self.dir / "in").mkdir()
        for kind, options in ("parquet", "(ROW_GROUP_SIZE 2048)"), ("csv", ""), ("jsonl", ""):
            self.db.execute(f"COPY ({rows}) TO {literal(self.dir / 'in' / f't.{kind}')} {options}")
        filters = self.db.value("SELECT count(bloom_filter_offset) FROM parquet_metadata('in/t.parquet')")
        self.assertGreater(int(filters), 1)
        for number in range(10, 16):
            self.db.execute(f"COPY (SELECT {number} AS n) TO {literal(self.dir / 'in' / f'alike{number}.pq')} (FORMAT parquet)")
        self.fs("-D", "dfs.blocksize=65536", "-put", "in", "/")
        self.faro("sql", rows, "-o", "faro:///in/t.h5")
        self.faro("sql", rows, "-o", "in/t.h5")
        self.faro("archive", "-archiveName", "a.har", "-p", "in", ".")
        places = "faro:///in", f"har://{self.dir}/a.har"
        tables = [f"'{place}/t.{kind}'" for place in places for kind in ("parquet", "csv", "jsonl", "h5")]
        query = " UNION ALL ".join(f"SELECT count(*), sum(n) FROM {table} WHERE word = 'w333'" for table in tables)
        run = self.faro("-np", 2, "sql", *SMALL_SPLITS, query)
        self.assertEqual(run.stdout.split()[1:], [f"50,{sum(range(16650, 16700))}"] * 8)
        # The copies of these have one size, and may get one inode, yet each has its own footer.
        query = "SELECT sum(n) FROM 'faro:///in/alike*' WHERE n > 11"
        self.assertEqual(self.faro("sql", "--slots", 1, "-D", "faro.input.combine=false", query).stdout.split()[-1], "54")


if __name__ == "__main__":
    unittest.main()
