"""Export of CSV and JSON Lines, whose values reach the database as they are written."""

import gzip
import json
import os
import random
import sqlite3

from database_harness import DatabaseTest, PostgresTest, needs_sqlite
from test_database_import import create_table_of_types

LONG = "12345678901234567890.123456789"


class ToPostgres(PostgresTest):
    def export(self, name, text, *options, table="t", **more):
        self.write(name, text)
        return self.faro("export", "--replace", name, self.url, table, *options, **more)

    def refusal(self, name, text, *options, **more):
        return self.export(name, text, *options, status=1, **more).stderr

    def assert_same(self, first, second):
        self.assertEqual(*(self.sql(f"SELECT t::text FROM {table} t ORDER BY id") for table in (first, second)))

    def types_of(self, table):
        columns = f"pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum"
        return self.sql(f"SELECT format_type(atttypid, atttypmod) FROM {columns}").split("\n")

    def test_a_csv_file_arrives_as_by_copy(self):
        self.sql(
            """CREATE DOMAIN exact AS numeric(20,6);
            CREATE TABLE t (id int, n numeric, f exact, at timestamp, day date, zoned timestamptz, dmy date, b bytea, s text, j json);
            CREATE TABLE copied (LIKE t); SET DateStyle = 'ISO, DMY'"""
        )
        late = "2024-01-01T01:00:00+02:00"
        text = f'id,n,f,at,day,zoned,dmy,b,s,j\n1,{LONG},12345678901234.123456,{late},{late},{late},03/04/2024,\\x016162,"",1.10\n'
        self.export("in.csv", text + "2,1.10,,,,,01/02/2024,\\x,,2.0\n", env={"PGDATESTYLE": "German, DMY"})
        self.sql(f"\\copy copied FROM '{self.dir}/in.csv' CSV HEADER\n")
        self.assert_same("t", "copied")
        self.assertEqual(self.sql("SELECT n, day, dmy FROM t WHERE id = 1"), f"{LONG}|2024-01-01|2024-04-03")

    def test_json_values_arrive_as_they_are(self):
        self.sql("CREATE TABLE t (id int, n numeric, b jsonb, j json, s text, u text, ns numeric[], js jsonb[])")
        at, uuid = "2024-01-01T10:00:00+02:00", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
        self.export(
            "in.jsonl",
            f'{{"id":1.0,"n":{LONG},"b":{{"a":{LONG}}},"j":{{"a":1,  "a":2}},"s":"{at}","u":"{uuid}","ns":[{LONG},null],"js":[[1],"2"]}}\n'
            f'{{"id":2,"n":"1.10","b":{{"b":"{at}"}},"j":"12","s":"{at}","ns":[[1],[2]]}}\n',
        )
        self.assertEqual(
            self.sql("TABLE t").split("\n"),
            [
                f'1|{LONG}|{{"a": {LONG}}}|{{"a":1,  "a":2}}|{at}|{uuid}|{{{LONG},NULL}}|{{[1],"\\"2\\""}}',
                f'2|1.10|{{"b": "{at}"}}|"12"|{at}||{{{{1}},{{2}}}}|',
            ],
        )

    def test_strings_are_taken_for_json_text_only_if_all_hold_some_and_the_summary_says_so(self):
        self.sql("CREATE TABLE t (j jsonb)")
        self.export("in.jsonl", '{"j":"12"}\n{"j":"hello"}\n')
        self.assertEqual(self.sql("TABLE t"), '"12"\n"hello"')
        self.assertIn("""-D sql.types='"j" JSON'""", self.export("in.jsonl", '{"j":"12"}\n').stderr)
        self.assertEqual(self.sql("TABLE t"), "12")
        self.export("in.jsonl", '{"j":"12"}\n', "-D", "sql.types=j JSON")
        self.assertEqual(self.sql("TABLE t"), '"12"')
        for usual, rare in ('"12"', "12"), ("null", '"12"'):
            lines = f'{{"j":{usual}{" " * 1000}}}\n' * 2500
            (self.dir / "in.jsonl.gz").write_bytes(gzip.compress(f'{lines}{{"j":{rare}}}\n'.encode()))
            told = self.refused("export", "in.jsonl.gz", self.url, "t", "-D", "sql.sample_size=1")
            self.assertRegex(told, f"line 2501: column 'j' has {rare}, and the sample did not show")

    def test_a_new_table_loses_no_digit(self):
        self.export("in.csv", f"id,n,day\n1,{LONG},25.03.2026\n2,1e-400,\n", table="a")
        self.assertEqual(self.types_of("a"), ["bigint", "numeric", "date"])
        self.assertEqual(self.sql("SELECT n, day FROM a"), f"{LONG}|2026-03-25\n0.{'0' * 399}1|")
        self.export("in.jsonl", f'{{"n":{LONG},"l":[{LONG}],"o":{{"a":{LONG},"a":1}}}}\n{{"n":"NaN","o":{{"b":"10:00"}}}}\n', table="b")
        self.assertEqual(self.types_of("b"), ["numeric", "numeric[]", "json"])
        self.assertEqual(self.sql("TABLE b"), f'{LONG}|{{{LONG}}}|{{"a":{LONG},"a":1}}\nNaN||{{"b":"10:00"}}')
        self.parquet("in.parquet", """SELECT '{"a":1, "a":2}'::JSON AS j""")
        self.faro("export", "in.parquet", self.url, "c")
        self.assertEqual(self.sql("TABLE c"), '{"a":1, "a":2}')

    def test_the_options_for_text_hold(self):
        self.sql("CREATE TABLE t (n numeric, i int, day date, at timestamp, s text)")
        text = "n;i;day;at;s\n12.345.678.901.234.567,891;3,0;04/03/2024;04/03/2024 01:00+02:00;é\nNA;NA;2024-03-05;infinity;NA\n"
        (self.dir / "in.csv").write_bytes(text.encode("latin-1"))
        options = "table.decimal=,", "table.missing=NA", "sql.dateformat=%d/%m/%Y", "sql.encoding=latin-1"
        self.faro("export", "in.csv", self.url, "t", *(f"-D{option}" for option in options))
        self.assertEqual(self.sql("TABLE t"), "12345678901234567.891|3|2024-03-04|2024-03-04 01:00:00|é\n||2024-03-05|infinity|NA")
        for text, options, advice in (
            ("n;s\n1,5;a\n", (), "-D table.decimal=,"),
            ("n;s\n1.500;a\n", (), "-D table.decimal=,"),
            ("n;s\n1.5;a\n", ("-Dtable.decimal=,",), 'has "1.5"'),
            ("n,s\n1,a\nNA,b\n", (), "-D table.missing='NA'"),
            ("day,s\n03-04-2024,a\n", ("-Dsql.dateformat=%d/%m/%Y",), 'has "03-04-2024"'),
        ):
            with self.subTest(text):
                told = self.refusal("in.csv", text, *options)
                self.assertIn(advice, told)
                self.assertNotRegex(told, "read_csv|types = ")

    def test_the_format_that_is_asked_for_counts(self):
        self.export("in.csv", '{"a":1,"b":2}\n', "--input-format", "jsonl")
        self.assertEqual(self.rows("TABLE t"), [{"a": 1, "b": 2}])

    def test_every_type_comes_back_from_text(self):
        create_table_of_types(self.sql)
        self.sql(
            r"""ALTER TABLE types ADD js jsonb[], ADD grid json[][], ADD bytes bytea[], ADD days date[], ADD reals real[], ADD x xml;
            UPDATE types SET js = ARRAY['{"a": "]''"}', '[1]', '"s"', 'null', NULL]::jsonb[], grid = '{{"[1]"},{2}}', x = '',
                bytes = ARRAY['\x016162', '', NULL, 'a,''\\']::bytea[], days = '{"0044-03-15 BC"}', reals = '{0.1,NaN}' WHERE id = 0;
            CREATE TABLE t (LIKE types)"""
        )
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print(f"FARO_TEST_SEED={seed}")
        rng = random.Random(seed)
        pieces = [*"a01fF ,'\"\\[]{}():=\n\té\x01", "NULL", "null", "\\x"]
        for row in range(4, 200):
            texts = ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(3)]
            array = f"ARRAY[{', '.join(f'$v${text}$v$' for text in texts)}]"
            blobs = ", ".join(f"'\\x{text.encode().hex()}'" for text in ["\x01" + texts[0], *texts])
            values = f"SELECT {array} a, ARRAY[{blobs}]::bytea[] b"
            self.sql(f"INSERT INTO types (id, c14, c16, c27, bytes) SELECT {row}, a[1], b[1], ARRAY[a], b FROM ({values}) v")
        self.sql(f"\\copy types TO '{self.dir}/psql.csv' CSV HEADER\n")
        for name in "psql.csv", "own.csv", "own.jsonl":
            with self.subTest(name):
                if name != "psql.csv":
                    self.faro("import", self.url, "types", name, "--single-file")
                self.faro("export", "--replace", name, self.url, "t")
                self.assert_same("t", "types")

    def test_bytes_are_never_misread_silently(self):
        self.sql("CREATE TABLE t (b bytea)")
        self.faro("sql", "-o", "out.csv", r"SELECT unnest(['\x01ab', 'abc', '\x00\xFF', NULL]::BLOB[]) AS b")
        self.faro("export", "out.csv", self.url, "t")
        self.assertEqual(self.sql("TABLE t"), "\\x016162\n\\x616263\n\\x00ff\n")
        duckdbs, advice = "b\n\\x01ab\n\\x00\\xFF\n", """-D sql.types='"b" BLOB'"""
        self.assertIn(advice, self.refusal("in.csv", duckdbs))
        self.export("in.csv", duckdbs, "-D", "sql.types=b BLOB")
        self.assertEqual(self.sql("TABLE t"), "\\x016162\n\\x00ff")
        self.assertIn(advice, self.export("in.csv", "b\n\\x01ab\n").stderr)
        self.assertEqual(self.sql("TABLE t"), "\\x01ab")

    def test_rows_that_a_trigger_skips_are_not_counted(self):
        self.sql(
            """CREATE TABLE t (id int); CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
            CREATE TRIGGER skip BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION skip()"""
        )
        told = self.export("in.csv", "id\n1\n2\n3\n").stderr
        self.assertIn("output  2 rows in t", told)
        self.assertIn("the table took 2 of the 3 rows", told)


@needs_sqlite
class ToSqlite(DatabaseTest):
    URL = "sqlite:///shop.db"

    def setUp(self):
        super().setUp()
        self.db = sqlite3.connect(self.dir / "shop.db", isolation_level=None)
        self.addCleanup(self.db.close)

    def export(self, name, text, *options, table="t", **more):
        self.write(name, text)
        return self.faro("export", name, self.URL, table, *options, **more)

    def rows(self, table="t"):
        return self.db.execute(f"SELECT * FROM {table}").fetchall()

    def test_values_arrive_as_written(self):
        self.db.execute("CREATE TABLE t (r REAL, n NUMERIC, i INT, flag BOOLEAN, at TIMESTAMP, s TEXT, b BLOB, word STRING, loose)")
        at = "2024-01-01T01:00:00+02:00"
        self.export("in.csv", f"r,n,i,flag,at,s,b,word,loose\n0.30000000000000004,1.10,n/k,t,{at},{LONG},\\x016162,true,1.5\n")
        self.export("in.jsonl", f'{{"r":1e300,"i":true,"flag":false,"at":"{at}","s":{{"a": {LONG}}},"b":"a\\\\x00","loose":"10:00"}}\n')
        first = 0.30000000000000004, 1.1, "n/k", 1, at, LONG, b"\x01ab", "true", 1.5
        self.assertEqual(self.rows(), [first, (1e300, None, 1, 0, at, f'{{"a": {LONG}}}', b"a\0", None, "10:00")])

    def test_a_number_that_would_be_rounded_is_refused(self):
        self.db.execute("CREATE TABLE t (r REAL, n NUMERIC, loose)")
        for table, column, number in ("t", "r", 2**53 + 1), ("t", "n", LONG), ("t", "n", "1e400"), ("t", "loose", LONG), ("new", "n", LONG):
            told = self.export("in.csv", f"{column}\n{number}\n", table=table, status=1).stderr
            self.assertIn(f"column '{column}' has {number}, which SQLite would round", told)
        self.parquet("in.parquet", f"SELECT '{LONG}' AS n")
        self.assertIn("SQLite would round", self.refused("export", "in.parquet", self.URL, "t"))
        self.export("in.csv", f"n\n{LONG}\n", "-D", "sql.types=n DOUBLE")
        self.assertEqual(self.rows(), [(None, float(LONG), None)])

    def test_values_come_back_from_text(self):
        rows = [(1, b"\x01ab", "", 1 / 3), (2, b"", None, float("-inf")), (3, b"a\\,\xff", "007", 5e-324), (None,) * 4]
        self.db.executescript("CREATE TABLE t (id INT, b BLOB, s TEXT, r REAL); CREATE TABLE back (id INT, b BLOB, s TEXT, r REAL)")
        self.db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        for name in "own.csv", "own.jsonl":
            self.faro("import", self.URL, "t", name, "--single-file", "--columns", "s,id,b,r")
            self.faro("export", "--replace", name, self.URL, "back")
            self.assertEqual(self.rows("back"), rows)

    def test_rows_that_are_ignored_are_not_counted(self):
        self.db.executescript(
            """CREATE TABLE t (id INT UNIQUE ON CONFLICT IGNORE); CREATE VIEW seen AS SELECT * FROM t;
            CREATE TRIGGER pass INSTEAD OF INSERT ON seen BEGIN INSERT INTO t VALUES (NEW.id); END"""
        )
        for table, ids in ("t", "1\n1\n2"), ("seen", "2\n3\n4"):
            summary = json.loads(self.export("in.csv", f"id\n{ids}\n", "--json", table=table).stdout)
            self.assertEqual(summary["sql"]["rows_written"], 2)
            self.assertIn("the table took 2 of the 3 rows", " ".join(summary["notes"]))
