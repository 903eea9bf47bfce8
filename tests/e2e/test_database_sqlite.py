"""Import from SQLite, and export to it."""

import sqlite3

from database_harness import DatabaseTest, needs_sqlite, wait_for_event
from harness import parts, wait_until

URL, ROWS = "sqlite:///my shop?.db", 4000
SMALL_SPLITS = "--split-size", "16K"


@needs_sqlite
class Sqlite(DatabaseTest):
    def connect(self):
        db = sqlite3.connect(self.dir / "my shop?.db", isolation_level=None, timeout=0)
        self.addCleanup(db.close)
        return db

    def create_numbers(self):
        db = self.connect()
        db.executescript(
            f"""CREATE TABLE t (id INTEGER PRIMARY KEY, round INT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS}) INSERT INTO t SELECT i, 1 FROM n"""
        )
        return db

    def summary(self, output):
        return [int(value) for value in self.read(output, "count(*), count(DISTINCT id), min(round), max(round)").rows[0]]

    def tables(self, db):
        return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]

    def test_a_quiet_day_exports_no_rows(self):
        db = self.create_numbers()
        for name in "none.jsonl", "none.csv", "none.parquet":
            self.faro("import", URL, "t", name, "--incremental", "id", "--after", ROWS)
            self.faro("export", name, URL, "t")
        self.assertEqual(db.execute("SELECT count(*) FROM t").fetchone(), (ROWS,))
        self.assertIn("columns are not known", self.faro("export", "none.jsonl", URL, "new", status=1).stderr)

    def test_a_writer_in_the_middle_changes_nothing(self):
        db = self.create_numbers()
        db.execute("PRAGMA journal_mode = wal")
        pause = "--inject", "pause,rank=0,at=map:30%,for=300ms", "--slots", 1
        run = self.start("import", URL, "t", "out", *SMALL_SPLITS, *pause)
        wait_for_event(self.dir / "out", "inject")
        db.executescript("UPDATE t SET round = 2; PRAGMA wal_checkpoint(TRUNCATE)")
        self.finish(run)
        self.assertGreater(len(parts(self.dir / "out")), 2)
        self.assertEqual(self.summary("out"), [ROWS, ROWS, 1, 1])

        db.execute("UPDATE t SET round = 3")
        self.assertIn("write-ahead log is in use", self.faro("import", URL, "t", "later", *SMALL_SPLITS).stderr)
        self.assertEqual(self.summary("later"), [ROWS, ROWS, 3, 3])

    def test_every_row_of_any_table_or_view(self):
        self.create_numbers().executescript(
            """CREATE TABLE "a.b" (rowid, id INT, round INT); INSERT INTO "a.b" SELECT NULL, * FROM t;
            UPDATE "a.b" SET oid = CASE id WHEN 1 THEN -9223372036854775808 ELSE 9223372036854775807 END WHERE id < 3;
            CREATE TABLE keyed (id PRIMARY KEY, round) WITHOUT ROWID; INSERT INTO keyed SELECT * FROM t;
            CREATE VIEW seen AS SELECT id + 0 AS id, round FROM t"""
        )
        for number, source in enumerate((["a.b"], ["KEYED"], ["seen"], ["--query", "SELECT * FROM t;"])):
            with self.subTest(source):
                run = self.faro("import", f"sqlite://{self.dir}/my shop?.db", *source, f"out{number}", *SMALL_SPLITS)
                self.assertEqual(self.summary(f"out{number}"), [ROWS, ROWS, 1, 1])
                self.assertEqual("one task read all" in run.stderr, number > 0)
        run = self.faro("import", URL, "seen", "new", "--incremental", "id", "--after", 999)
        self.assertIn(f"--after {ROWS},", run.stderr)
        self.assertEqual(self.summary("new")[0], ROWS - 999)

    def test_no_value_is_changed_silently(self):
        self.connect().executescript(
            """CREATE TABLE t (i INT, r REAL, s TEXT, b BLOB, flag BOOLEAN, price DECIMAL(9,2), day DATE, loose);
            INSERT INTO t VALUES (9223372036854775807, 0.1, 'a' || char(10), x'00', 1, 2.00, '2024-02-29', 1),
                (1, 2, '', x'', 0, NULL, NULL, 2.5);
            CREATE TABLE odd (i INT, wide, s TEXT);
            INSERT INTO odd VALUES ('n/a', 9007199254740993, CAST(x'e9' AS TEXT)), (1, 0.5, '')"""
        )
        self.faro("import", URL, "t", "out")
        self.assertEqual(
            self.read("out")[1:],
            (
                ["BIGINT", "DOUBLE", "VARCHAR", "BLOB", "BOOLEAN", "DOUBLE", "VARCHAR", "DOUBLE"],
                [
                    ("1", "2.0", "", "", "false", None, None, "2.5"),
                    ("9223372036854775807", "0.1", "a\n", "\\x00", "true", "2.0", "2024-02-29", "1.0"),
                ],
            ),
        )
        for column, what in ("i", 'the text "n/a"'), ("wide", 'the integer "9007199254740993"'), ("s", 'the text "\\xe9"'):
            told = self.refused("import", URL, "odd", "odd", "--columns", column)
            self.assertIn(f"column '{column}' of odd has {what}", told)
        self.faro("import", URL, "odd", "odd", "--columns", "i,wide", "--as-text", "i,wide")
        self.assertEqual(self.read("odd").rows, [("1", "0.5"), ("n/a", "9007199254740993")])

    def test_reals_as_text_are_short_and_exact(self):
        values = 0.3, 0.1 + 0.2, 1e22, 100.0, -1 / 3, 5e-324, -float("inf")
        db = self.connect()
        db.execute("CREATE TABLE t (v)")
        db.executemany("INSERT INTO t VALUES (?)", [(value,) for value in (*values, b"ab", "it's", 7, None)])
        self.faro("import", URL, "t", "out", "--as-text", "v")
        self.assertEqual([text for (text,) in self.read("out", rest="").rows], [*map(repr, values), "X'6162'", "it's", "7", None])

    def test_the_name_of_the_output_chooses_its_form(self):
        self.create_numbers()
        self.faro("import", URL, "t", "one.csv", "--where", "id = 1")
        self.assertEqual((self.dir / "one.csv").read_text(), "id,round\n1,1\n")
        self.faro("import", URL, "t", "many.jsonl/")
        self.assertIn("is not named like a file", self.faro("import", URL, "t", "t.xlsx", status=2).stderr)
        self.faro("import", URL, "t", "t.txt", "--output-format", "tsv")
        self.assertTrue((self.dir / "t.txt").is_file())
        self.faro("import", URL, "t", "split.csv", "--partition-by", "round")
        self.assertTrue(list(self.dir.glob("many.jsonl/part*.jsonl")) and list(self.dir.glob("split.csv/round=1/part-?-00000")))

    def test_the_summary_and_its_absence(self):
        self.create_numbers().executescript("CREATE VIEW v AS SELECT * FROM t; CREATE TABLE empty (id INT)")
        told = self.faro("import", URL, "v", "out").stderr
        self.assertRegex(told, r"4,000 rows \(6\d\.\d K")
        self.assertIn("faro: one task read all", told)
        self.assertIn("0 rows (0 B)", self.faro("import", URL, "empty", "none").stderr)
        for command in ("import", URL, "v", "again", "--incremental", "id"), ("export", "out", URL, "copy"):
            self.assertEqual(self.faro(*command, "--quiet").stderr, "")

    def test_a_mistyped_name_makes_no_database(self):
        self.assertIn("my shop?.db: No such file", self.refused("import", URL, "t", "out"))
        self.assertFalse((self.dir / "my shop?.db").exists())

    def test_export_makes_the_table_and_keeps_values(self):
        self.parquet(
            "in.parquet",
            """SELECT true AS "a ""b", 0.1::DOUBLE AS r, 12.50::DECIMAL(30,2) AS d, 9007199254740993::DECIMAL(38,0) AS n,
            '007' AS s, ''::BLOB AS b, NULL::INT AS i, DATE '2024-02-29' AS day, TIMESTAMPTZ '2024-01-01 00:00:00+01' AS at, [1] AS l""",
        )
        self.faro("export", "in.parquet", URL, "My table")
        db = self.connect()
        row = 1, 0.1, 12.5, 9007199254740993, "007", b"", None, "2024-02-29", "2023-12-31 23:00:00+00:00", "[1]"
        self.assertEqual(db.execute('SELECT * FROM "My table"').fetchall(), [row])
        for value, what in ("'nan'::DOUBLE", "a NaN"), ("0.12345678901234567", "0.12345678901234567"):
            self.parquet("odd.parquet", f"SELECT {value} AS x")
            self.assertIn(f"column 'x' has {what}, which SQLite would", self.refused("export", "odd.parquet", URL, "odd"))
        self.assertEqual(self.tables(db), ["My table"])

    def test_export_is_all_or_nothing(self):
        db = self.create_numbers()
        self.faro("import", URL, "t", "in", *SMALL_SPLITS)
        db.execute(f"DELETE FROM t WHERE id < {ROWS}")
        export = "export", "in", URL, "t", "--log", "log", "-D", "faro.input.combine=false"
        self.assertRegex(self.refused(*export), "as it was: row 4,000: .*UNIQUE constraint failed: t.id")
        self.assertEqual(db.execute("SELECT count(*) FROM t").fetchall(), [(1,)])
        self.assertEqual(list(self.dir.glob("log/*/part-*")), [])
        self.faro("-np", 2, *export, "--replace", "--slots", 1, "--inject", "kill,rank=master,at=map:50%")
        self.assertEqual(db.execute("SELECT count(*) FROM t").fetchall(), [(ROWS,)])
        self.assertEqual((self.tables(db), list(self.dir.glob("log/*/part-*"))), (["t"], []))

    def test_a_commit_that_could_not_be_noted_is_not_repeated(self):
        db = self.connect()
        self.parquet("in.parquet", "SELECT 1 AS n")
        db.executescript("CREATE TABLE t (n); BEGIN; SELECT * FROM t")
        export = "export", "in.parquet", URL, "t", "--log", "log"
        run = self.start(*export)
        wait_until((self.dir / "my shop?.db-journal").exists, "the last transaction")
        (self.dir / "log/committed").mkdir()
        db.execute("COMMIT")
        self.assertIn("the rows are in the table", self.finish(run, 1).stderr)
        (self.dir / "log/committed").rmdir()
        self.assertIn("none was added twice", self.faro(*export).stderr)
        self.assertEqual((db.execute("SELECT * FROM t").fetchall(), self.tables(db)), ([(1,)], ["t"]))
