"""Random queries over awkward tables agree with plain DuckDB. FARO_SQL_QUERIES asks for more of them."""

import os
import random
import unittest

from duck import needs_duckdb
from sql_answers import csv_difference, is_doubtful
from sql_harness import NO_BROADCASTS, ONE_TASK, SqlTest
from sql_model import Model

SEED = int(os.environ.get("FARO_TEST_SEED", 18))
QUERIES = int(os.environ.get("FARO_SQL_QUERIES", 50))
# With the second, some sides are broadcast, and others get key filters.
BROADCASTS = [(), ("-D", "sql.broadcast.size=1K"), NO_BROADCASTS, NO_BROADCASTS]


@needs_duckdb
class RandomQueries(SqlTest):
    def check(self, ranks, slots):
        seed = SEED + ranks
        print(f"FARO_TEST_SEED={SEED}")
        model, rng, split = Model(seed), random.Random(seed), 0
        model.write_tables(self.dir)
        server = self.serve("--slots", slots, ranks=ranks)
        for query, answer in model.cases(self.dir, QUERIES):
            options = [*rng.choice(BROADCASTS), "--split-size", rng.choice(["3K", "8K"])]
            options += rng.choice([(), ("--reducers", 2), ("--reducers", 3)])
            run = self.start("submit", "sql", "--sync", "off", *options, "--", query.sql).wait()
            difference = run.stderr if run.status else csv_difference(run.stdout, answer, query.is_ordered)
            if difference and not is_doubtful(self.dir, query, answer):
                self.fail(f"{query.sql}\n{options}\n{difference}")
            split += ONE_TASK not in run.stderr
        # A planner that gave up on everything would agree too.
        self.assertGreater(split, QUERIES // 2)
        self.stop(server)

    def test_without_a_launcher(self):
        self.check(0, 2)

    def test_on_two_ranks(self):
        self.check(2, 1)

    def test_on_three_ranks(self):
        self.check(3, 1)


if __name__ == "__main__":
    unittest.main()
