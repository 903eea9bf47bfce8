"""A query's answer survives lost ranks, crashes, backups and a stop."""

import signal
import unittest

from duck import needs_duckdb
from harness import events, parts, wait_until
from sql_harness import SqlTest

# A broadcast, a key filter, a shuffle of two tables, a second shuffle, and a sort by ranges. A task that runs again
# must see the same time and the same random numbers, or the stages before it would no longer fit.
QUERY = """SELECT a.k, count(*) AS n, sum(b.v * c.w) AS total, bool_and(a.luck < 1 AND a.time < now() + INTERVAL 1 DAY) AS is_fine
    FROM (SELECT *, random() AS luck, now() AS time FROM 'a/*.parquet' WHERE id % 3 = 0) a
    JOIN 'b/*.parquet' b USING (id) JOIN 'c/*.parquet' c ON b.v = c.v GROUP BY ALL ORDER BY total DESC, k"""
OPTIONS = "--slots", 1, "--split-size", "30K", "--reducers", 4, "-D", "sql.broadcast.size=20K"


@needs_duckdb
class Faults(SqlTest):
    def setUp(self):
        super().setUp()
        self.table("a", "SELECT i AS id, i % 500 AS k FROM range(30000) r(i)")
        self.table("b", "SELECT i % 30000 AS id, i % 7 AS v FROM range(60000) r(i)")
        self.table("c", "SELECT i AS v, i * i AS w FROM range(7) r(i)", files=1)

    def start_query(self, output, *options, ranks=3, query=QUERY):
        return self.start("-np", ranks, "sql", *OPTIONS, *options, "-o", output, query)

    def assert_right(self, output):
        self.assertEqual(self.db.rows(f"FROM '{output}/*.parquet'"), self.db.rows(QUERY))

    def logged(self, output, name):
        return [event for event in events(self.dir / output) if event["event"] == name]

    def shuffling_steps(self):
        self.finish(self.start_query("calm"))
        self.assert_right("calm")
        steps = [event["step"] for event in self.logged("calm", "job") if event["reducers"] and event.get("step")]
        self.assertGreaterEqual(len(steps), 2)
        return steps

    def test_lost_ranks(self):
        join, grouping = self.shuffling_steps()[:2]
        for number, fault in enumerate([
            f"rank=1,step={join},at=map:50%",
            f"rank=master,step={join},at=reduce:50%",
            f"rank=2,step={grouping},at=shuffle",
        ]):
            with self.subTest(fault):
                self.finish(self.start_query(f"out{number}", "--inject", f"kill,{fault}"))
                self.assertTrue(self.logged(f"out{number}", "inject"))
                self.assertEqual(parts(self.dir / f"out{number}"), parts(self.dir / "calm"))

    def test_a_crash(self):
        self.finish(self.start_query("out", "--inject", "crash,task=reduce:1"))
        self.assertTrue(self.logged("out", "fail"))
        self.assert_right("out")

    def test_a_stalled_task_is_backed_up(self):
        step = self.shuffling_steps()[0]
        self.finish(self.start_query("out", "--inject", f"slow,rank=1,step={step},by=1000"))
        self.assertTrue([event for event in self.logged("out", "start") if event.get("backup")])
        self.assert_right("out")

    def stop_in(self, step, *options):
        run = self.start_query("out", "--inject", f"pause,rank=1,step={step},for=1s", *options, ranks=2)
        wait_until(lambda: self.logged("out", "inject"), "the pause")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)

    def test_resuming_keeps_finished_stages(self):
        join, grouping = self.shuffling_steps()[:2]
        self.stop_in(grouping, "--checkpoint", "saves")
        self.finish(self.start_query("out", "--checkpoint", "saves", "--resume"))
        self.assert_right("out")
        self.assertEqual([event.get("step") for event in self.logged("out", "job")].count(join), 1)

    def test_resuming_is_refused_for_another_query_or_other_input(self):
        self.stop_in(self.shuffling_steps()[1])
        other = self.start_query("out", "--resume", query=QUERY.replace("% 3", "% 4"))
        self.assertIn("cannot resume", self.finish(other, 1).stderr)
        self.table("c/more", "SELECT 1::BIGINT AS v, 1::BIGINT AS w", files=1)
        (self.dir / "c/more/00.parquet").rename(self.dir / "c/01.parquet")
        self.assertIn("01.parquet is new", self.finish(self.start_query("out", "--resume"), 1).stderr)


if __name__ == "__main__":
    unittest.main()
