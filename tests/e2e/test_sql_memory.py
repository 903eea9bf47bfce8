"""Queries keep to the budget, or say what they need."""

import unittest

from duck import needs_duckdb
from sql_answers import csv_difference
from sql_harness import SqlTest
from test_job_memory import MIB, finish_within_budget

SMALL = "--memory", "200M", "--slots", 1
# One large group, and awkward small ones: of NULLs, of one value, and with infinities.
GROUPS = """
    SELECT 'large' AS g, nullif(hash(i) % 1000003, 7)::BIGINT AS n, hash(i + 1) / 1e15 AS x FROM range(1100000) r(i)
    UNION ALL SELECT nullif(i % 37, 0)::VARCHAR, (hash(i) % 50)::BIGINT - 25, (hash(i) % 997) / 7 FROM range(500) r(i)
    UNION ALL VALUES ('nulls', NULL, NULL), ('one', 1, 'inf'::DOUBLE), ('odd', 1, 'nan'), ('odd', NULL, '-inf'), ('odd', 4, '2')
"""


@needs_duckdb
class Memory(SqlTest):
    def test_one_task_spills_into_scratch_and_leaves_nothing(self):
        self.table("t", "SELECT i, md5(i::VARCHAR) AS text FROM range(1500000) r(i)", files=1)
        (self.dir / "scratch").mkdir()
        query = "SELECT sum(i * n) AS total FROM (SELECT i, row_number() OVER (ORDER BY text) n FROM 't/*.parquet')"
        run = self.faro("sql", *SMALL, "--scratch", "scratch", query)
        self.assertEqual(run.stdout, f"total\n{self.db.value(query)}\n")
        self.assertEqual(list((self.dir / "scratch").iterdir()), [])

    def test_the_quantiles_of_a_group_that_outgrows_memory(self):
        self.db.execute(f"COPY (SELECT (hash(i) % 99991)::BIGINT AS n FROM range(12000000) r(i)) TO '{self.dir}/t.parquet'")
        query = "SELECT median(n) AS a, percentile_cont(0.95) WITHIN GROUP (ORDER BY n) AS b, quantile(n, 0.1) AS c FROM 't.parquet'"
        run = self.start("sql", *SMALL, "--scratch=.", query)
        finish_within_budget(self, run, 200 * MIB)
        self.assertIsNone(csv_difference(run.stdout, self.db.query(query), is_ordered=True))

    def test_quantiles_by_sorting_are_duckdbs(self):
        self.table("t", GROUPS, files=2)
        for items in [
            "median(n), median(x), quantile_cont(x, 0.95), quantile_cont(n, [0, 0.3, 1])[2], count(*), count(DISTINCT n % 9)",
            "quantile_disc(x, [0, 0.1, 0.5, 0.9, 1]), quantile(n, 1), quantile_cont(x, 1 / 3), quantile_cont(n::INT, -0.2)",
            "median(n / 3) FILTER (x > 50), quantile_cont(n / 3, 0.7) FILTER (x > 50), median((n / 7)::DECIMAL(12, 2))",
            "median(DATE '2026-01-01' + n::INT % 99), median(DISTINCT n % 9), median(g), median(x::FLOAT)",
        ]:
            for query in f"SELECT g, {items} FROM 't/*.parquet' GROUP BY g ORDER BY g", f"SELECT {items} FROM 't/*.parquet'":
                with self.subTest(query):
                    run = self.faro("sql", "--memory", "320M", "--slots", 1, "--reducers", 1, "--scratch=.", query)
                    self.assertIsNone(csv_difference(run.stdout, self.db.query(query), is_ordered=True))

    def test_a_large_budget_holds_what_cannot_spill(self):
        query = "SELECT strlen(string_agg(repeat('x', 1000), '')) AS n FROM range(200000)"
        self.assertIn("Raise --memory", self.faro("sql", "--memory", "512M", query, status=1).stderr)
        self.assertEqual(self.faro("sql", "--memory", "6G", query).stdout, "n\n200000000\n")

    def test_too_little_is_refused(self):
        self.assertIn("raise --memory", self.faro("sql", "--memory", "48M", "--slots", 1, "SELECT 1", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
