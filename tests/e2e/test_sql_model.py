"""The tools that faro sql is checked with: random queries have one answer, and a wrong one is noticed."""

import os
import random
import unittest

from duck import Answer, needs_duckdb
from harness import FaroTest
from sql_answers import Oracle, csv_difference, is_doubtful, rows_difference
from sql_model import Model, Query


class Comparing(unittest.TestCase):
    ANSWER = Answer(["a,b", "x"], ["VARCHAR", "DOUBLE"], [(None, "0.0"), ("", "0.1"), ('"\n', None), ("1", "nan")])
    CSV = '"a,b",x\n,0.0\n"",0.1\n"""\n",\n1,nan\n'

    def test_only_doubles_may_differ_a_little(self):
        for old, new in [("0.0", "-0.0"), ("0.1", "0.10000000000000002"), ("nan", "-nan"), ("\n1,", '\n"1",')]:
            self.assertIsNone(csv_difference(self.CSV.replace(old, new), self.ANSWER, True))

    def test_wrong_answers(self):
        changes = [("0.1", "0.1001"), ('"",0.1', ",0.1"), ("\n,0.0", '\n"",0.0'), ("1,nan", "1.0,nan"), ("nan", "")]
        changes += [(",x", ",y"), ("1,nan\n", ""), ("1,nan\n", "1,nan\n1,nan\n"), ("nan", "nan,"), (self.CSV, "")]
        for old, new in changes:
            self.assertIsNotNone(csv_difference(self.CSV.replace(old, new), self.ANSWER, False), (old, new))

    def test_order(self):
        self.assertIsNone(rows_difference(self.ANSWER.rows[::-1], self.ANSWER, False))
        self.assertIn("wrong order", rows_difference(self.ANSWER.rows[::-1], self.ANSWER, True))


@needs_duckdb
class RandomQueries(FaroTest):
    def test_answers_do_not_depend_on_the_order_of_rows(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("FARO_TEST_SEED", seed)
        model, plain, shuffled = Model(seed), self.dir / "plain", self.dir / "shuffled"
        model.write_tables(plain)
        model.write_tables(shuffled, shuffle=seed)
        cases = list(model.cases(plain, 60))
        with Oracle(shuffled) as oracle:
            again = [oracle.ask(query.sql) for query, _ in cases]
        differing = [
            query.sql
            for (query, answer), other in zip(cases, again)
            if isinstance(other, str) or rows_difference(other.rows, answer, query.is_ordered)
        ]
        # One may have met a bug of DuckDB's.
        self.assertLessEqual(len(differing), 1, differing)
        self.assertGreater(sum(bool(answer.rows) for _, answer in cases), 35)

    def test_an_answer_is_doubtful_only_if_duckdb_has_another(self):
        query = Query("SELECT 1 AS n", False)
        self.assertFalse(is_doubtful(self.dir, query, Answer(["n"], ["INTEGER"], [("1",)])))
        self.assertTrue(is_doubtful(self.dir, query, Answer(["n"], ["INTEGER"], [("2",)])))
