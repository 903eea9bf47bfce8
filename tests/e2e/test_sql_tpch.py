"""The 22 queries of benchmarks/tpch, on small tables."""

import unittest

from duck import literal, needs_duckdb
from harness import ROOT
from sql_harness import NO_BROADCASTS, ONE_TASK, SqlTest, step_counters

QUERIES = {path.stem: path.read_text().strip().rstrip(";") for path in sorted(ROOT.glob("benchmarks/tpch/q*.sql"))}
LARGE = "lineitem", "orders", "partsupp"


@needs_duckdb
class Queries(SqlTest):
    def setUp(self):
        super().setUp()
        self.db.execute(f"SET VARIABLE scale = 0.01; SET VARIABLE directory = {literal(self.dir)}")
        self.db.execute((ROOT / "benchmarks/tpch/tables.sql").read_text())
        # A row group cannot be split, and at this scale each table has just one.
        for name in LARGE:
            path = literal(self.dir / f"{name}.parquet")
            self.db.execute(f"CREATE TABLE {name} AS FROM {path}; COPY {name} TO {path} (ROW_GROUP_SIZE 2048)")
        self.assertEqual(len(QUERIES), 22)
        self.addCleanup(self.stop, self.serve("--slots", 1, ranks=2))

    def test_all_agree_with_duckdb(self):
        for name, query in QUERIES.items():
            for options in (), NO_BROADCASTS, ("-D", "sql.broadcast.size=8K"):
                with self.subTest(name, options=options):
                    run = self.agree(query, "--split-size", "400K", *options, is_ordered=True)
                    self.assertNotIn(ONE_TASK, run.stderr)

    def test_no_task_reads_a_large_table_whole(self):
        sizes = {name: int(self.db.value(f"SELECT count(*) FROM {name}")) for name in LARGE}
        for name, query in QUERIES.items():
            with self.subTest(name):
                self.sql(query, "--split-size", "100K", "--span", 0, "-o", name)
                read = [rows for kind in ("MAP", "REDUCE") for rows in step_counters(self.dir / name, f"{kind}_INPUT_RECORDS")]
                self.assertLess(max(read), max(size for table, size in sizes.items() if f"'{table}." in query) * 0.7)


if __name__ == "__main__":
    unittest.main()
