"""faro import from PostgreSQL. The first tests are the faults that Sqoop had."""

import csv
import json
import os
import signal

from database_harness import PostgresTest, wait_for_event
from harness import parts, wait_until

ROWS = 3000
SMALL_SPLITS = "--split-size", "32K"
IN_TASK = "current_setting('transaction_isolation') = 'repeatable read'"
# The tasks of the later half of the pages stop at the gate.
GATED = "--where", f"CASE WHEN id = {ROWS * 3 // 4} AND {IN_TASK} THEN gate() ELSE true END"
# A column's type, the type that it gets, and values as PostgreSQL takes them and as DuckDB then prints them.
TYPES = [
    ("boolean", "BOOLEAN", {"t": "true", "f": "false"}),
    ("smallint", "SMALLINT", ["-32768", "32767"]),
    ("integer", "INTEGER", ["-2147483648", "7"]),
    ("bigint", "BIGINT", ["-9223372036854775808", "9223372036854775807"]),
    ("oid", "UINTEGER", ["4294967295"]),
    ("real", "FLOAT", {"0.1": "0.1", "NaN": "nan", "-Infinity": "-inf"}),
    ("float8", "DOUBLE", {"0.30000000000000004": "0.30000000000000004", "5e-324": "5e-324", "Infinity": "inf"}),
    ("numeric(4,1)", "DECIMAL(4,1)", ["-999.9", "0.0", "0.1"]),
    ("numeric(9,5)", "DECIMAL(9,5)", ["0.00001", "-1000.00000", "1234.56789"]),
    ("numeric(18,0)", "DECIMAL(18,0)", ["100000000000000000", "-999999999999999999"]),
    ("numeric(38,19)", "DECIMAL(38,19)", ["-" + "9" * 19 + "." + "9" * 19, "0." + "0" * 18 + "1"]),
    ("numeric(3,-2)", "DECIMAL(5,0)", ["99900"]),
    ("numeric", "VARCHAR", ["NaN", "Infinity", "1" * 50 + ".50"]),
    ("numeric(50,2)", "VARCHAR", ["1" * 48 + ".25"]),
    ("text", "VARCHAR", ["", "a,\"b\"\r\n\t\\N", "é🙂" * 9]),
    ("char(3)", "VARCHAR", {"a": "a  "}),
    ("bytea", "BLOB", {"\\x00ff41": "\\x00\\xFFA", "": ""}),
    ("date", "DATE", {"1969-12-31": "1969-12-31", "0044-03-15 BC": "0044-03-15 (BC)", "-infinity": "-infinity"}),
    ("time", "TIME", ["23:59:59.999999", "00:00:00"]),
    ("timetz", "VARCHAR", ["10:00:00+05:30"]),
    ("timestamp", "TIMESTAMP", ["1999-12-31 23:59:59.999999", "infinity", "-infinity"]),
    ("timestamptz", "TIMESTAMP WITH TIME ZONE", {"2024-03-01 00:30:00+02": "2024-02-29 22:30:00+00"}),
    ("interval", "VARCHAR", {"-14 mon -1 day +0.000001 s": "-1 year -2 months -1 day 00:00:00.000001"}),
    ("uuid", "UUID", ["00112233-4455-6677-8899-aabbccddeeff", "ffffffff-0000-0000-0000-000000000001"]),
    ("json", "JSON", ['{"b": 1,  "a": 0.12345678901234567890123}']),
    ("jsonb", "JSON", ['{"a": [1, null]}', "null"]),
    ("int[]", "INTEGER[]", {"{1,NULL,3}": "[1, NULL, 3]", "{}": "[]"}),
    ("text[][]", "VARCHAR[][]", {'{{a,b},{"c d",NULL}}': "[[a, b], [c d, NULL]]"}),
    ("mood", "VARCHAR", ["glad"]),
    ("mood[]", "VARCHAR[]", {"{sad,glad}": "[sad, glad]"}),
    ("price", "DECIMAL(6,2)", ["12.50"]),
    ("price[]", "DECIMAL(6,2)[]", {"{1.5}": "[1.50]"}),
    ("inet", "VARCHAR", ["10.0.0.1", "10.0.0.0/8"]),
    ("pair", "VARCHAR", ["(,)", "(1,2)"]),
    ("int4range", "VARCHAR", ["[1,5)"]),
]


def create_table_of_types(sql):
    """Gives its rows as DuckDB should print them."""
    columns = [values if isinstance(values, dict) else dict(zip(values, values)) for _, _, values in TYPES]
    sql("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(6,2); CREATE TYPE pair AS (a int, b int)")
    sql(f"CREATE TABLE types (id int, {', '.join(f'c{i} {own}' for i, (own, _, _) in enumerate(TYPES))})")
    rows = [[[*column.items(), *[(None, None)] * 4][row] for column in columns] for row in range(4)]
    for number, row in enumerate(rows):
        sql(f"INSERT INTO types VALUES ({number}, {', '.join('NULL' if v is None else f'$v${v}$v$' for v, _ in row)})")
    return [(str(number), *(shown for _, shown in row)) for number, row in enumerate(rows)]


class Import(PostgresTest):
    def setUp(self):
        super().setUp()
        self.sql(f"CREATE TABLE t AS SELECT id, 1 AS round, repeat('x', 30) AS pad FROM generate_series(1, {ROWS}) id")

    def assert_whole(self, round, output="out"):
        answer = self.read(output, "count(*), count(DISTINCT id), min(round), max(round)")
        self.assertEqual(answer.rows, [(str(ROWS), str(ROWS), str(round), str(round))])

    def start_gated(self, *launcher, options=()):
        self.close_gate()
        run = self.start(*launcher, "import", self.url, "t", "out", *SMALL_SPLITS, *GATED, "--speculation=off", *options)
        self.wait_for_waiters()
        wait_until(lambda: parts(self.dir / "out"), "a part")
        return run

    def test_every_row_once_whatever_the_key(self):
        self.sql(
            """CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            CREATE TABLE keys AS SELECT id, (ARRAY['a', 'A', 'b', 'B', NULL, ''])[id % 6 + 1] COLLATE blind AS key, 1 AS round FROM t;
            CREATE INDEX ON keys (key)"""
        )
        self.faro("-np", 2, "import", self.url, "keys", "out", *SMALL_SPLITS)
        self.assertGreater(len(parts(self.dir / "out")), 3)
        self.assert_whole(1)
        counts = self.read("out", "key, count(*)", "GROUP BY 1").rows
        self.assertCountEqual(counts, [(key, str(ROWS // 6)) for key in ("a", "A", "b", "B", None, "")])

    def test_all_tasks_see_one_moment(self):
        run = self.start_gated(options=("--slots", 1))
        self.sql("UPDATE t SET round = 2; INSERT INTO t SELECT -id, 2 FROM t; DELETE FROM t WHERE id % 2 = 0; VACUUM t")
        self.open_gate()
        self.finish(run)
        self.assert_whole(1)

    def test_a_snapshot_that_ends_with_its_connection_is_never_mixed_with_the_next(self):
        run = self.start_gated(options=("--slots", 1, "--incremental", "round"))
        self.sql("UPDATE t SET round = 2")
        self.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle in transaction'")
        wait_for_event(self.dir / "out", "redo_all")
        self.open_gate()
        self.assertEqual(self.finish(run).stderr.count("the last value"), 1)
        self.assertIn("--after 2", run.stderr)
        self.assert_whole(2)

    def test_a_lost_worker_keeps_the_snapshot_and_a_lost_master_starts_again(self):
        for rank, round in (1, 1), (0, 3):
            with self.subTest(rank=rank):
                run = self.start_gated("-np", 2, options=("--slots", 1))
                self.sql("UPDATE t SET round = round + 1")
                os.kill(run.ranks()[rank], signal.SIGKILL)
                wait_for_event(self.dir / "out", "rank_lost")
                self.open_gate()
                self.assertIn("1 lost rank", self.finish(run).stderr)
                self.assert_whole(round)
                (self.dir / "out").rename(self.dir / f"out{rank}")
                self.sql("VACUUM FULL t")

    def test_resume_starts_again_but_leaves_a_finished_output(self):
        run = self.start_gated(options=("--incremental", "round"))
        run.process.send_signal(signal.SIGINT)
        self.finish(run, 75)
        self.open_gate()
        self.sql("UPDATE t SET round = 2; ALTER TABLE t ADD more int")
        command = "import", self.url, "t", "out", *SMALL_SPLITS, *GATED, "--incremental", "round", "--resume"
        self.faro(*command)
        self.assert_whole(2)
        self.sql("UPDATE t SET round = 3")
        told = self.faro(*command).stderr
        self.assertIn("--after 2", told)
        self.assertNotIn("--after 3", told)
        self.assert_whole(2)

    def test_a_reload_that_it_waits_for_is_seen_and_one_that_waits_for_it_goes_first(self):
        loader = self.session()
        loader("BEGIN; CREATE TEMP TABLE old AS SELECT * FROM t; TRUNCATE t; INSERT INTO t SELECT id, 2, pad FROM old")
        run = self.start("import", self.url, "t", "first", *SMALL_SPLITS)
        self.wait_for_waiters()
        loader("COMMIT")
        self.finish(run)
        self.assert_whole(2, "first")

        run = self.start_gated(options=("--slots", 1))
        loader.send("TRUNCATE t")
        self.wait_for_waiters(2)
        self.open_gate()
        self.assertIn("the import gives way", self.finish(run, 1).stderr)

    def test_values_arrive_intact(self):
        expected = create_table_of_types(self.sql)
        run = self.faro("import", self.url, "types", "out")
        answer = self.read("out")
        self.assertEqual(answer.types[1:], [typed for _, typed, _ in TYPES])
        self.assertEqual(answer.rows, expected)
        self.assertIn("so that no digit is lost: 'c12', 'c13'", run.stderr)

        self.sql("CREATE TABLE back (LIKE types)")
        self.faro("export", "out", self.url, "back")
        self.assertEqual(*(self.sql(f"SELECT t::text FROM {table} t ORDER BY id") for table in ("back", "types")))

    def test_a_value_that_its_type_cannot_hold_is_named(self):
        self.sql("CREATE TABLE odd AS SELECT 'NaN'::numeric(5,2) AS n, '{{1},{2}}'::int[] AS a, '[0:0]={1}'::int[] AS z")
        for column, what in ("n", "NaN"), ("a", "an array with other dimensions"), ("z", "an array whose first index"):
            told = self.refused("import", self.url, "odd", "out", "--columns", column)
            self.assertIn(f"column '{column}' of public.odd has {what}", told)
        self.faro("import", self.url, "odd", "out", "--as-text", "n,a,z")
        self.assertEqual(self.read("out").rows, [("NaN", "{{1},{2}}", "[0:0]={1}")])

    def test_other_formats_and_partitions(self):
        self.sql("""CREATE TABLE notes AS SELECT * FROM (VALUES (1, E'a,\\n"b', 'x/y'), (2, '', NULL), (3, NULL, 'x/y')) v(id, note, day)""")
        self.faro("import", self.url, "notes", "notes.jsonl", "--single-file", "--columns", "NOTE, id")
        rows = list(map(json.loads, (self.dir / "notes.jsonl").read_text().splitlines()))
        self.assertEqual(rows, self.rows("SELECT note, id FROM notes"))
        self.faro("import", self.url, "notes", "table", "--output-format", "csv", "--where", "id = 1 -- the first")
        (part,) = parts(self.dir / "table").values()
        self.assertEqual(list(csv.reader(part.decode().splitlines(True))), [["id", "note", "day"], ["1", 'a,\n"b', "x/y"]])
        self.faro("import", self.url, "notes", "out", "--partition-by", "day")
        self.assertEqual(self.read("out", "id, day", "WHERE id <> 2 ORDER BY 1").rows, [("1", "x/y"), ("3", "x/y")])
        self.assertEqual(len(list(self.dir.glob("out/day=*"))), 2)

    def test_partitions_and_heirs_are_split_and_views_and_queries_are_not(self):
        self.sql(
            """CREATE TABLE whole (LIKE t) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (500); CREATE TABLE rest PARTITION OF whole DEFAULT;
            INSERT INTO whole SELECT * FROM t;
            CREATE TABLE heir () INHERITS (t); WITH moved AS (DELETE FROM t WHERE id > 900 RETURNING *) INSERT INTO heir SELECT * FROM moved;
            CREATE VIEW seen AS SELECT * FROM t"""
        )
        for number, (source, is_split) in enumerate([(["whole"], 1), (["t"], 1), (["seen"], 0), (["--query", "TABLE t; "], 0)]):
            with self.subTest(source):
                run = self.faro("import", self.url, *source, f"out{number}", *SMALL_SPLITS)
                self.assert_whole(1, f"out{number}")
                self.assertEqual(len(parts(self.dir / f"out{number}")) > 3, is_split)
                self.assertEqual("one task read all of" not in run.stderr, is_split)

    def test_only_what_is_new(self):
        def import_after(output, *options):
            run = self.faro("import", self.url, "log", output, "--incremental", "at", *options)
            return [id for (id,) in self.read(output, "id").rows], run.stderr

        self.sql("CREATE TABLE log (id int, at timestamptz); INSERT INTO log VALUES (1, '2024-01-01 10:00:00.5'), (2, NULL)")
        ids, told = import_after("monday")
        self.assertEqual(ids, ["1", "2"])
        self.assertIn("--after '2024-01-01 10:00:00.5+00'", told)
        self.faro("import", self.url, "log", "tuesday", "--incremental", "at", "--after-import", "monday", "--single-file")
        self.assertEqual(self.duck().value("SELECT count(*) FROM read_parquet('tuesday')"), "0")
        self.sql("INSERT INTO log VALUES (3, '2024-01-01 10:00:00.500001')")
        self.assertEqual(import_after("wednesday", "--after-import", "tuesday")[0], ["3"])
        self.assertEqual(import_after("again", "--after", "2024-01-01")[0], ["1", "3"])
        told = self.refused("import", self.url, "log", "bad", "--incremental", "id", "--after-import", "monday")
        self.assertIn('monday went by column "at"', told)

    def test_names_stay_names(self):
        self.sql(
            """CREATE SCHEMA "My.Schema"; CREATE TABLE "My.Schema"."it's ""x""; --" AS SELECT 1 AS "a,b", 2 AS "Select", 3 AS "\\";
            CREATE TABLE "T" AS SELECT 4 AS n, 5 AS "N\""""
        )
        self.faro("import", self.url, '"my.schema"."it\'s ""x""; --"', "out", "--columns", '\\,"a,b",select')
        self.assertEqual(self.read("out")[::2], (["\\", "a,b", "Select"], [("3", "1", "2")]))
        self.assertIn("two columns named 'N'", self.refused("import", self.url, "T", "bad"))
        self.assertIn("no table or view named t; DROP TABLE t", self.refused("import", self.url, "t; DROP TABLE t", "bad"))
        self.assertIn("no column 'ids', but 'id', 'round', 'pad'", self.refused("import", self.url, "t", "bad", "--columns", "ids"))
        self.assertIn("multiple commands", self.refused("import", self.url, "t", "bad", "--where", "true); DROP TABLE t; SELECT (1"))
        self.assertEqual(self.tables(), ["T", 'it\'s "x"; --', "t"])
