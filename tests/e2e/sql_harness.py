"""What the tests of SQL's plans share."""

from duck import DuckDB, literal
from harness import events
from sql_answers import csv_difference
from test_serve_base import ServerTest

NO_BROADCASTS = "-D", "sql.broadcast.size=0"
ONE_TASK = "in one task"


def step_counters(output, name):
    """A counter of each task that has finished, in any step."""
    done = [event for event in events(output) if event["event"] == "done"]
    return [group[name] for event in done for group in event["counters"].values() if name in group]


class SqlTest(ServerTest):
    """Its queries go to a server, which spares each the start of the ranks and of DuckDB."""

    def setUp(self):
        super().setUp()
        self.db = DuckDB(self.dir)
        self.addCleanup(self.db.close)

    def table(self, name, query, files=4):
        """A directory of Parquet files, which have the query's rows in order."""
        (self.dir / name).mkdir(parents=True)
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE made AS {query}")
        rows = int(self.db.value("SELECT count(*) FROM made"))
        for i in range(files):
            first, past = rows * i // files, rows * (i + 1) // files
            path = literal(self.dir / name / f"{i:02}.parquet")
            self.db.execute(f"COPY (FROM made LIMIT {past - first} OFFSET {first}) TO {path} (ROW_GROUP_SIZE 2048)")

    def sql(self, query, *options, status=0):
        """It leaves the processes to the server's end to check."""
        run = self.start("submit", "sql", "--sync", "off", *options, "--", query).wait()
        self.assertEqual(run.status, status, f"{query}\n{run.stderr}")
        return run

    def agree(self, query, *options, is_ordered=False):
        run = self.sql(query, *options)
        difference = csv_difference(run.stdout, self.db.query(query), is_ordered)
        self.assertIsNone(difference, f"{query}\n{options}")
        return run

    def plan(self, query, *options):
        return self.sql(f"EXPLAIN {query}", *options).stdout
