"""Tables and views in a warehouse: their statements, and what crashes, rivals and --resume do to them."""

import json
import os
import shutil
import signal

from duck import DuckDB, identifier, needs_duckdb
from harness import ROOT
from sql_answers import parse_csv
from sql_command_harness import SqlTest

SAMPLE = ROOT / "tests/data/warehouse"


class WarehouseTest(SqlTest):
    def pieces(self):
        return sorted(path.name for path in self.warehouse.glob("data/*"))

    def manifest_path(self):
        return max(self.warehouse.glob("versions/*.json"))

    def edit_manifest(self, edit):
        manifest = json.loads(self.manifest_path().read_text())
        manifest.pop("checksum", None)
        edit(manifest)
        self.manifest_path().write_text(json.dumps(manifest))

    def numbers(self, *arguments, table="t"):
        return [int(row[0]) for row in self.rows(*arguments, f"FROM {table} ORDER BY ALL")]


@needs_duckdb
class Statements(WarehouseTest):
    def assert_as_duckdb(self, script, query, in_faro=None):
        with DuckDB(self.dir) as db:
            db.execute(f"SET TimeZone = 'UTC'; {script}")
            expected = db.query(query)
        self.sql("-D", "sql.timezone=UTC", in_faro or script)
        self.assertEqual([row[:2] for row in self.rows(f"DESCRIBE {query}")], list(zip(expected.names, expected.types)))
        self.assertCountEqual(self.rows("-D", "sql.timezone=UTC", query), expected.rows)

    def test_insertions_are_as_in_duckdb(self):
        script = """
            CREATE TABLE t (day DATE, n int, "A b" text, price numeric(5, 2),){};
            INSERT INTO t VALUES ('2024-01-01', 1.5, 1, 1.005), (NULL, '2', 2.50, DEFAULT), ('2024-01-02', 3, [1, 2], 1),;
            INSERT INTO T (price, N) VALUES (9, 4);
            INSERT INTO t BY NAME SELECT 'x/y=z' AS "a B", 5 AS n, '2024-01-01' AS day;
            INSERT INTO t (SELECT day + 1, n + 10, '', price FROM t);
            INSERT INTO t (n) VALUES (6) UNION ALL SELECT 7;
            INSERT INTO t FROM t WHERE false
        """
        for partitioning in "", ' PARTITIONED BY ("a b", day)':
            self.assert_as_duckdb(script.format(""), "FROM t", "DROP TABLE IF EXISTS t;" + script.format(partitioning))
        self.assertRegex(self.sql("EXPLAIN FROM t WHERE day = '2024-01-03'").stdout, r"\(1 of \d+ files\)")

    def test_types_come_back(self):
        values = """
            -99999999999999999999999999999999999999::HUGEINT, 7::UHUGEINT, INTERVAL '-1 month 3 microseconds', NULL,
            '101'::BIT, '12:00:00+05'::TIMETZ, 'b'::ENUM('a', 'b'), [1, 2]::INT[2], {'a b': [5::HUGEINT]}, MAP {1: 'x'},
            '\\x00'::BLOB, '00000000-0000-0000-0000-000000000001'::UUID, 'nan'::FLOAT, '{"a": 1}'::JSON, 255::UTINYINT,
            TIMESTAMP_NS '2024-01-01 00:00:00.123456789', TIMESTAMP_S '2024-01-01', TIMESTAMPTZ '2024-01-01 12:00:00+02',
            union_value(a := 1)::UNION(a INT, b TEXT), 1 AS twin, 2 AS twin
        """
        self.assert_as_duckdb(f"CREATE TABLE t AS SELECT {values}; INSERT INTO t FROM t", "FROM t")

    def test_a_pivot_has_the_columns_of_its_rows(self):
        self.assert_as_duckdb(
            "CREATE TABLE s AS FROM (VALUES (1, 'a', 0), (2, 'b', 0)) v(n, k, g); CREATE TABLE t AS PIVOT s ON k USING sum(n)", "FROM t"
        )

    def test_replacing_and_dropping_free_the_files(self):
        self.assertEqual(self.rows("DROP TABLE IF EXISTS t; CREATE TEMP TABLE u AS SELECT 1; SHOW TABLES"), [("u",)])
        self.assertFalse(self.warehouse.exists())
        run = self.sql("CREATE TABLE t AS FROM range(3); INSERT INTO t VALUES (3); CREATE TABLE IF NOT EXISTS t AS SELECT 9")
        self.assertIn("made the table 't' with 3 rows\nfaro: added 1 row to", run.stderr)
        self.sql("INSERT OVERWRITE t FROM t WHERE range > 1")
        self.assertEqual((self.numbers(), len(self.pieces())), ([2, 3], 1))
        self.sql("CREATE OR REPLACE TABLE t (s) AS SELECT sum(range) FROM t; SELECT s FROM t")
        self.assertEqual((self.numbers(), len(self.pieces())), ([5], 1))
        self.assertEqual(self.rows("CREATE TEMP TABLE t AS SELECT 1; INSERT INTO t FROM t; SELECT count(*) FROM t"), [("2",)])
        self.assertEqual(self.rows("DROP TABLE main.T; SHOW TABLES"), [])
        self.assertEqual((self.pieces(), self.workspaces()), ([], []))

    def test_mistakes_change_nothing(self):
        self.sql("CREATE TABLE t (a INT, b INT); CREATE VIEW v AS FROM t; CREATE VIEW w AS FROM v")
        for statement, message in {
            "CREATE TABLE T AS SELECT 1": "exists already",
            "CREATE OR REPLACE TABLE v AS SELECT 1": "'v' is a view, and not a table",
            "DROP VIEW t": "'t' is a table",
            "DROP TABLE u": "no table named 'u'",
            "INSERT INTO v VALUES (1, 2)": "is a view",
            "INSERT INTO t VALUES (1, 2), (3)": "row 2 of VALUES: it has 1 value for 2 columns",
            "INSERT INTO t SELECT 1, 2, 3": "the query has 3 values for 2 columns",
            "INSERT INTO t (a, A) VALUES (1, 2)": "named twice",
            "INSERT INTO t BY NAME SELECT 1 AS c": "no column 'c'",
            "INSERT INTO t SELECT range, if(range < 5000, '1', 'x') FROM range(6000)": "Could not convert",
            "CREATE TABLE u (a NOTYPE)": "NOTYPE",
            "CREATE TABLE u PARTITIONED BY (b) AS SELECT 1 AS a": "no such column",
            "CREATE TABLE u PARTITIONED BY (a) AS SELECT [1] AS a, 2": "has parts",
            "CREATE VIEW u AS SELECT c FROM t": "Binder Error",
            "CREATE OR REPLACE VIEW v AS FROM w": "reads itself",
            "CREATE TEMP VIEW x AS SELECT 1; CREATE VIEW u AS FROM x": "no table, view or file named x",
        }.items():
            self.assert_refused(message, statement)
        self.assertEqual([row[:2] for row in self.rows("SHOW ALL TABLES")], [("t", "table"), ("v", "view"), ("w", "view")])
        self.assertEqual((self.rows("FROM w"), self.pieces()), ([], []))

    def test_any_name_is_only_a_name(self):
        names = ["../up", "a.csv", "_x", "it's \"q\"; --", "Ünï", "x" * 400]
        self.sql(";".join(f"CREATE TABLE {identifier(name)} AS SELECT {n} AS {identifier(name)}" for n, name in enumerate(names)))
        self.assertCountEqual(self.rows("SHOW TABLES"), [(name,) for name in names])
        query = " UNION ALL ".join(f"FROM {identifier(name.encode().upper().decode())}" for name in names)
        self.assertEqual(self.numbers(table=f"({query})"), list(range(len(names))))
        self.assertCountEqual(os.listdir(self.dir), ["faro-warehouse", "scratch"])

    def test_tables_are_found_wherever_a_query_names_them(self):
        names = "abcdefghi"
        self.sql(";".join(f"CREATE VIEW {name}1 (n) AS SELECT 1" for name in names))
        query = """
            WITH w AS (TABLE a1) SELECT (SELECT n FROM main.b1), extract(year FROM DATE '2024-01-01') AS "from"
            FROM w, (c1 JOIN "D1" USING (n)) AS j, x: e1 LEFT JOIN f1 ON x.n IN (1, 2), 'g1', LATERAL (FROM h1) l
            WHERE EXISTS (FROM i1)
        """
        self.assertEqual(self.rows(query), [("1", "2024")])

    def test_a_view_keeps_its_files_and_the_warehouse_can_move(self):
        for directory, n in ("h[e]re,", 1), ("there", 100):
            for name in "a.parquet", "b/1.parquet":
                self.parquet(f"{directory}/{name}", f"SELECT {n} AS n")
            self.write(f"{directory}/c.txt", "x" * n)
        view = """
            CREATE VIEW v AS WITH b2 AS (FROM b) SELECT a.n, trim('x' FROM 'a.parquet') AS text, c.size, d.n, e.n, f.n, b2.n
            FROM 'a.parquet' a, read_text('c.txt') c, read_parquet(['a.parquet'], hive_partitioning = false) d, 'b/*' e
            JOIN a.parquet f ON 'a.parquet' IS DISTINCT FROM 'a.b', b2;
            CREATE TABLE t AS SELECT 5
        """
        line = 'cd "$1" && FARO_WAREHOUSE=$2 "$0" submit --socket "$3" sql "$4"'
        self.shell(line, "h[e]re,", "../deep/w", self.socket, view)
        (self.dir / "deep").rename(self.dir / "day=1")
        run = self.shell(line, "there", "../day=1/w", self.socket, "FROM v, t")
        self.assertEqual(parse_csv(run.stdout)[1:], [("1", "a.parquet", "1", "1", "1", "1", "1", "5")])

    def test_a_view_reads_its_files_as_when_it_was_made(self):
        self.write("a.csv", "ver\n1.10\n")
        self.write("b", "ver\n2.50\n")
        self.sql("-D", "sql.types=ver VARCHAR", "CREATE VIEW text AS FROM 'a.csv'")
        self.sql("""
            CREATE VIEW number AS FROM 'a.csv'; SET table.header = false; CREATE VIEW bare AS FROM 'b';
            RESET table.header; CREATE VIEW above AS FROM text t, 'a.csv' a
        """)
        self.assertEqual(self.rows("FROM above, number, 'a.csv'"), [("1.10", "1.1", "1.1", "1.1")])
        self.assertEqual(self.rows("FROM bare"), [("ver",), ("2.50",)])
        run = self.sql("-D", "sql.all_varchar=true", "FROM number, 'a.csv'")
        self.assertEqual(parse_csv(run.stdout)[1:], [("1.1", "1.10")])
        self.assertIn("sql.all_varchar does not apply to the view number", run.stderr)

    def test_a_view_gains_no_columns_from_the_directories_above_it(self):
        self.write("run=7/proj/s.csv", "n\n1\n")
        self.write("run=7/proj/d/day=2/s.csv", "n\n1\n")
        self.write("run=7/proj/more.csv", "n\n1\n")
        tables = f"'s.csv' a, read_csv(['d/*/*'], filename = true) b, '{self.dir}/run=7/proj/more.csv' c"
        line = 'cd run=7/proj && "$0" submit --socket "$1" sql --warehouse ../../faro-warehouse "$2"'
        made = self.shell(line, self.socket, f"CREATE VIEW v AS FROM {tables}; FROM (FROM {tables})")
        self.assertEqual(self.sql("FROM v").stdout, made.stdout)
        by_duckdb = "CREATE VIEW w AS FROM read_csv('s.csv', buffer_size = 4194304)"
        self.assertIn("hive_partitioning = false", self.shell(line, self.socket, by_duckdb, status=1).stderr)

    def test_a_tilde_is_the_home_directory(self):
        (self.dir / "home").mkdir()
        self.sql("COPY (SELECT 1 AS n) TO '~/z.csv'; CREATE VIEW v AS FROM '~/z.csv'", env={"HOME": str(self.dir / "home")})
        self.assertEqual((self.dir / "home/z.csv").read_text(), "n\n1\n")
        self.assertEqual(self.rows("FROM v", env={"HOME": "/none"}), [("1",)])

    def test_queries_that_need_stored_or_named_tables(self):
        self.sql("CREATE TABLE t AS SELECT 9 - i AS n FROM range(5) r(i); INSERT INTO t VALUES (1); CREATE VIEW v AS FROM query_table(t)")
        self.assertEqual(self.rows("SELECT rowid, n FROM t WHERE n IN (1, 8) ORDER BY 1"), [("1", "8"), ("5", "1")])
        self.assertEqual(self.rows("SELECT sum(n) FROM query_table(['t', 'v'])"), [("72",)])
        self.sql("CREATE VIEW a AS SELECT bitstring_agg(n) AS bits FROM t; CREATE VIEW b AS SELECT max(rowid) FROM t")
        self.assertEqual(self.rows("FROM a, b"), [("100011111", "5")])

    def test_a_pivot_over_the_warehouse(self):
        self.sql("CREATE TABLE t AS FROM (VALUES ('a', 1), ('b', 2)) v(c, n)")
        self.assertEqual(self.rows("PIVOT main.t ON c USING sum(n)"), [("1", "2")])
        self.assertEqual(self.rows("WITH t AS (SELECT c, 2 * n AS n FROM t) PIVOT t ON c USING sum(n)"), [("2", "4")])
        self.assert_refused("list the values", "CREATE VIEW p AS PIVOT t ON c USING sum(n)")
        self.assertEqual(self.rows("CREATE VIEW p AS PIVOT t ON c IN ('b') USING sum(n); FROM p"), [("2",)])

    def test_brackets_in_a_directory_are_no_pattern_to_duckdbs_own_reader(self):
        for number, home in enumerate(["d[1]", "d1"]):
            self.write(f"{home}/x.csv", f"n\n{number}\n")
        for number, path in enumerate(["'~/x.csv'", "'~/*.csv'", "['~/x.csv']"]):
            view = f"CREATE VIEW v{number} AS FROM read_csv({path}, null_padding = true)"
            self.sql(view, env={"HOME": str(self.dir / "d[1]")})
            self.assertEqual(self.rows(f"FROM v{number}"), [("0",)])
        self.assertEqual(self.rows("FROM 'd[01]'"), [("1",)])
        self.assertEqual(self.rows("CREATE VIEW v AS FROM 'd{1,2}'; FROM v"), [("1",)])

    def test_duckdbs_own_lists_of_tables_are_refused(self):
        for table in [
            "(SHOW TABLES)", "(show all tables)", "(DESCRIBE)", "information_schema.tables", 'system."INFORMATION_SCHEMA".columns',
            "duckdb_tables()", "main.duckdb_views", "sqlite_master", "pg_catalog.pg_class", "pragma_table_info('t')",
        ]:
            self.assert_refused("SHOW TABLES", f"SELECT count(*) FROM {table}")
        self.assert_refused("SHOW TABLES", "DESCRIBE")
        self.parquet("pg_tables/a.parquet", "SELECT 2")
        own = "WITH pg_views AS (SELECT 3) FROM pg_class, pg_tables, pg_views, (SELECT count(*) > 0 FROM duckdb_keywords())"
        self.assertEqual(self.rows(f"CREATE TABLE pg_class AS SELECT 1; {own}"), [("1", "2", "3", "true")])

    def test_explain_shows_the_query_of_a_change_and_changes_nothing(self):
        self.parquet("t.parquet", "SELECT 1 AS a")
        for start in "INSERT INTO t", "CREATE TABLE t AS":
            self.assertIn("scan t.parquet: a", self.sql(f"EXPLAIN {start} FROM 't.parquet'").stdout)
        self.assertIn("scan t.parquet: a", self.sql("EXPLAIN COPY 't.parquet' TO 'o.csv'").stdout)
        self.assert_refused("EXPLAIN ANALYZE takes only a query", "EXPLAIN ANALYZE INSERT INTO t SELECT 1")
        self.assertCountEqual(os.listdir(self.dir), ["t.parquet", "scratch"])

    def test_outputs_are_checked_before_the_first_statement(self):
        self.sql("CREATE TABLE t AS SELECT 1 AS n; COPY t TO 'old.csv'; COPY t TO 'parts/'")
        self.write("mine.csv", "n\n")
        insert = "INSERT INTO t VALUES (2)"
        for output, advice in ("old.csv", "--overwrite replaces it"), ("parts/", "--overwrite replaces it"), ("mine.csv", "remove it"):
            self.assert_refused(advice, "-o", output, f"{insert}; FROM t")
            self.assert_refused(advice, f"{insert}; COPY t TO '{output}'")
        self.assert_refused("leaves it alone", "--overwrite", "-o", "mine.csv", f"{insert}; FROM t")
        self.assert_refused("and not delimiter", f"{insert}; COPY t TO 'new.csv' (DELIMITER '|')")
        self.sql("--overwrite", "-o", "old.csv", f"{insert}; FROM t ORDER BY n")
        self.assertEqual((self.dir / "old.csv").read_text(), "n\n1\n2\n")

    def test_a_run_that_is_refused_does_not_count_for_resume(self):
        script = "CREATE TABLE t AS SELECT 1; COPY t TO 't.csv'; INSERT INTO t FROM 'late.csv'"
        self.assert_refused("--resume leaves out", script)
        self.assert_refused("t.csv already exists", script)
        self.write("late.csv", "n\n2\n")
        self.sql("--resume", script)
        self.assertEqual(self.numbers(), [1, 2])

    def test_syntax_is_checked_before_the_first_statement(self):
        self.sql("CREATE TABLE t (n INT)")
        typo = "SELECT 'ééé',\n\t'日',\u00a0n FORM t\nWHERE true"
        shown = 'line 4: syntax error at or near "t"\n   \'日\', n FORM t\n' + " " * 16 + "^\n"
        for statement in typo, f"CREATE VIEW v AS {typo}", f"COPY ({typo}) TO 'o.csv'", f"EXPLAIN {typo}":
            self.write("q.sql", f"INSERT INTO t VALUES (1);\n\n{statement};")
            self.assertEqual(self.sql("-f", "q.sql", status=1).stderr, f"faro: q.sql, {shown}")
        self.assert_refused("line 2: syntax error", "INSERT INTO t VALUES (1);\nCREATE TABLE u (a INT b TEXT)")
        self.assert_refused("line 3: syntax error: this bracket", "INSERT INTO t VALUES (1);\nSELECT\n(1")
        self.assert_refused('line 3: syntax error at "SELECT": expected AS\n  SELECT 1\n  ^', "FROM t;\nCREATE VIEW v\nSELECT 1")
        self.assertEqual(self.rows("FROM t"), [])
        self.write("q.sql", f"-- alone\n\n{typo}")
        self.assert_refused(shown, "-f", "q.sql")
        self.assert_refused("line 4: syntax error", "-f", "q.sql", "-o", "out")
        wide = self.sql(f"SELECT {'1, ' * 2000}n FORM t {'x ' * 2000}", status=1).stderr.splitlines()
        self.assertEqual((wide[1][wide[2].index("^") - 5 :][:6], len(wide[1]) < 100), ("FORM t", True))

    def test_in_the_store(self):
        command = "sql", "--store", "store", "--warehouse", "faro:///w"
        self.faro("-np", 2, *command, "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t FROM t; INSERT OVERWRITE t SELECT sum(n) FROM t")
        self.faro("-np", 2, *command, "-o", "t.csv", "FROM t")
        self.assertEqual((self.dir / "t.csv").read_text(), "n\n2\n")
        self.assert_refused("the ranks have none", "--warehouse", "faro:///w", "SHOW TABLES")


@needs_duckdb
class Format(WarehouseTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLE, self.warehouse)

    def test_version_1(self):
        self.assertEqual(self.rows("FROM totals ORDER BY ALL"), [("2024-05-01", "12"), ("2024-05-02", "30"), (None, "1")])
        self.sql("INSERT INTO Sales VALUES ('2024-05-02', 'x', 1)")
        self.assertEqual(self.rows("SELECT count(*), typeof(any_value(amount)) FROM sales"), [("5", "HUGEINT")])

    def test_a_lost_version_is_not_passed_over(self):
        self.sql("DROP VIEW totals")
        self.manifest_path().unlink()
        for statement in "FROM totals", "CREATE TABLE t (a INT)":
            self.assert_refused("000000000007.json is missing", statement)
        shutil.rmtree(self.warehouse / "latest")
        self.assertEqual(len(self.rows("FROM totals")), 3)

    def test_what_cannot_be_read_is_refused_and_left_alone(self):
        self.edit_manifest(lambda manifest: manifest["entries"]["sales"]["data"].append("../.."))
        self.assert_refused("is damaged", "FROM sales")
        self.sql("DROP VIEW totals")
        self.edit_manifest(lambda manifest: manifest.update(version=2))
        self.assert_refused("version 2 of its format", "DROP TABLE sales")
        self.manifest_path().write_text("{")
        self.assert_refused(f"{self.manifest_path().name} is damaged", "CREATE TABLE t (a INT)")
        self.assertEqual(self.pieces(), sorted(os.listdir(SAMPLE / "data")))


@needs_duckdb
class Rivals(WarehouseTest):
    def hold(self, statement, gate="gate"):
        gate = self.gate(gate)
        run = self.start_sql("--speculation=off", statement.format(gate.table))
        gate.await_task()
        return run, gate

    def test_insertions_never_lose_each_other(self):
        self.sql("CREATE TABLE t (n INT)")
        scripts = [";".join(f"INSERT INTO t VALUES ({3 * writer + n})" for n in range(3)) for writer in range(6)]
        env = self.without_file_locks()
        for run in [self.start_sql("--sync=off", script, env=env) for script in scripts]:
            self.finish(run)
        self.assertEqual(self.numbers(), list(range(18)))
        self.assertEqual(len(os.listdir(self.warehouse / "versions")), 3)

    def test_a_slow_writer_is_neither_seen_nor_harmed(self):
        self.sql("CREATE TABLE t AS SELECT 5 AS n")
        run, gate = self.hold("INSERT INTO t FROM {}")
        self.sql("INSERT OVERWRITE t VALUES (6); INSERT INTO t VALUES (7)")
        self.assertEqual(self.numbers(), [6, 7])
        gate.open()
        self.finish(run)
        self.assertEqual(self.numbers(), [1, 6, 7])

    def test_rewriting_a_table_does_not_lose_an_insertion(self):
        self.sql("CREATE TABLE t AS SELECT 5 AS n")
        run, gate = self.hold("INSERT OVERWRITE t SELECT t.n + g.n FROM t, {} g")
        self.sql("INSERT INTO t VALUES (7)")
        gate.open()
        self.assertIn("changed the table 't' meanwhile", self.finish(run, 1).stderr)
        self.assertEqual((self.numbers(), len(self.pieces())), ([5, 7], 2))

    def test_a_reader_keeps_its_version(self):
        self.sql("CREATE TABLE t AS SELECT 5 AS n")
        run, gate = self.hold("SELECT t.n + g.n AS n FROM t, {} g")
        self.sql("DROP TABLE t")
        self.assertEqual(len(self.pieces()), 1)
        gate.open()
        self.assertEqual(self.finish(run).stdout, "n\n6\n")
        self.assertEqual(self.pieces(), [])

    def test_a_writer_elsewhere_is_given_up_only_after_days_and_then_fails(self):
        def move_claim(**fields):
            self.edit_manifest(lambda manifest: [claim.update(fields) for claim in manifest["claims"].values()])
            self.sql("CREATE OR REPLACE VIEW v AS SELECT 1")
            return json.loads(self.manifest_path().read_text())["claims"]

        run, gate = self.hold("CREATE TABLE t AS FROM {}")
        self.assertTrue(move_claim(owner="1-1-1"))
        self.assertTrue(move_claim(since=0))
        for path in self.warehouse.glob("data/*/**/*"):
            os.utime(path, (0, 0))
        self.assertFalse(move_claim())
        gate.open()
        self.finish(run, 1)
        self.assertEqual(self.rows("SHOW TABLES"), [("v",)])


@needs_duckdb
class Crashes(WarehouseTest):
    def preload(self):
        self.finish(self.start_command(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "tests/e2e/publishing_faults.c", "-o", "faults.so", "-ldl"]))
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return {"LD_PRELOAD": str(self.dir / "faults.so"), "ASAN_OPTIONS": sanitizer}

    def test_a_kill_at_any_step_leaves_all_or_nothing_and_resume_adds_it_once(self):
        self.sql("CREATE TABLE t AS SELECT 0 AS n")
        env, outcomes = self.preload(), set()
        for step in range(1, 100):
            script = f"INSERT OVERWRITE t SELECT max(n) + 1 AS step{step} FROM t"
            killed = self.start_sql("--sync=off", script, env={**env, "KILL_AT_STEP": str(step)}).wait()
            outcomes.add(self.numbers()[0] - step)
            self.sql("--sync=off", "--resume", script)
            if not killed.status:
                break
        self.assertEqual((outcomes, self.numbers()), ({-1, 0}, [step]))
        self.sql("DROP TABLE t")
        self.assertEqual(self.pieces(), [])

    def test_a_writer_that_sleeps_through_many_versions_loses_nothing(self):
        run = self.start_sql("CREATE VIEW late AS SELECT 1", env={**self.preload(), "STOP_BEFORE_PUBLISHING": "1"})
        os.waitpid(run.process.pid, os.WUNTRACED)
        self.sql("CREATE VIEW v AS SELECT 1; DROP VIEW v;" * 3)
        run.process.send_signal(signal.SIGCONT)
        self.finish(run)
        self.assertEqual(self.rows("SHOW TABLES"), [("late",)])


@needs_duckdb
class Resuming(WarehouseTest):
    def test_after_a_failure_the_mended_script_carries_on_with_its_temporary_tables(self):
        start = "CREATE TABLE t (n INT); CREATE TEMP TABLE new AS SELECT count(*) + 1 FROM t; INSERT INTO t FROM new;\n"
        self.write("load.sql", start + "INSERT INTO t FROM neww")
        self.assertIn("keeps what --resume needs", self.sql("-f", "load.sql", status=1).stderr)
        self.write("load.sql", start.replace("+ 1", "+ 2") + "INSERT INTO t FROM new")
        self.assert_refused("the text has changed", "--resume", "-f", "load.sql")
        self.write("load.sql", start + "INSERT INTO t FROM new")
        self.assertIn("3 of 4 statements are done", self.sql("--resume", "-f", "load.sql").stderr)
        self.assertIn("4 of 4", self.sql("--resume", "-f", "load.sql").stderr)
        self.assertEqual((self.numbers(), self.workspaces()), ([1, 1], []))

    def test_a_run_that_has_changed_nothing_starts_again(self):
        script = "CREATE TEMP VIEW v AS FROM 'n.parquet'; CREATE TABLE t AS SELECT n::INT FROM v"
        self.parquet("n.parquet", "SELECT 'x' AS n")
        self.sql(script, status=1)
        self.assertEqual(self.workspaces(), [])
        self.parquet("n.parquet", "SELECT '4' AS n")
        self.sql("--resume", script)
        self.assertEqual(self.numbers(), [4])

    def test_a_finished_run_does_not_stand_for_a_later_one(self):
        self.sql("CREATE TABLE t (n INT)")
        load = "INSERT INTO t FROM 'new.parquet'"
        self.parquet("new.parquet", "SELECT 1")
        self.sql(load, env={"SLURM_JOB_ID": "1"})
        self.sql("--resume", load, env={"SLURM_JOB_ID": "2", "SLURM_RESTART_COUNT": "1"})
        (self.dir / "new.parquet").unlink()
        self.sql(load, status=1)
        self.parquet("new.parquet", "SELECT 3")
        self.sql("--resume", load)
        self.assertEqual(self.numbers(), [1, 1, 3])

    def test_a_stop_keeps_the_statement_at_hand_only_where_a_requeue_may_follow(self):
        gate = self.gate()
        script = f"CREATE TABLE IF NOT EXISTS t AS SELECT 0 AS n; SELECT 1; INSERT INTO t FROM {gate.table}"
        for number, pieces in (signal.SIGINT, 1), (signal.SIGUSR1, 2):
            run = self.start_sql(script, env={"SLURM_JOB_ID": "7"})
            gate.await_task()
            run.process.send_signal(number)
            self.finish(run, 75)
            self.assertEqual(len(self.pieces()), pieces)
            if number == signal.SIGINT:
                os.close(gate.writer)
        kept = self.pieces()
        gate.open()
        run = self.sql("--resume", script, env={"SLURM_JOB_ID": "7", "SLURM_RESTART_COUNT": "1"})
        self.assertEqual((run.stdout, self.numbers(), self.pieces(), self.workspaces()), ("", [0, 1], kept, []))
