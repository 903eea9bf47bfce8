"""faro export to PostgreSQL. A failed export of Sqoop's left some rows behind, and a retry doubled them."""

import os
import signal
from contextlib import suppress

from database_harness import PostgresTest, wait_for_event
from harness import events, wait_until

ROWS, FILES = 600, 6


class Export(PostgresTest):
    def setUp(self):
        super().setUp()
        (self.dir / "in").mkdir()
        self.work = self.dir / "log/.last.faro"
        db = self.duck()
        for file in range(FILES):
            db.execute(f"COPY (FROM range({file * ROWS // FILES}, {(file + 1) * ROWS // FILES}) t(id)) TO '{self.dir}/in/{file}.parquet'")

    def export(self, *options, launcher=(), table="t"):
        return self.start(*launcher, "export", "--log", "log", "-D", "faro.input.combine=false", "in", self.url, table, *options)

    def create_gated_in_staging(self):
        """The task of one of the later files stops at the gate."""
        self.sql(
            f"""CREATE DOMAIN gated AS int CHECK (CASE WHEN VALUE = {ROWS - 150} THEN gate() END);
            CREATE TABLE t (id gated); INSERT INTO t VALUES (-1)"""
        )
        self.close_gate()

    def create_gated_at(self, timing):
        self.sql(
            f"""CREATE TABLE t (id int); INSERT INTO t VALUES (-1);
            CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM gate(); RETURN NULL; END';
            CREATE CONSTRAINT TRIGGER wait AFTER INSERT ON t INITIALLY {timing} FOR EACH ROW WHEN (NEW.id = 0) EXECUTE FUNCTION wait()"""
        )
        self.close_gate()

    def wait_for_staged_rows(self):
        self.wait_for_waiters()
        wait_for_event(self.work, "done")

    def assert_exported(self, times):
        self.assertEqual(self.sql("SELECT count(*), count(DISTINCT id) FROM t"), f"{1 + times * ROWS}|{1 + ROWS * bool(times)}")
        self.assertEqual(self.tables(), ["t"])

    def test_a_failure_leaves_nothing_and_names_its_cause(self):
        self.sql(f"CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES ({ROWS - 1})")
        told = self.finish(self.export(), 1).stderr
        self.assertIn("the table is as it was", told)
        self.assertRegex(told, rf'unique constraint "t_pkey".*\n.*Key \(id\)=\({ROWS - 1}\) already exists')
        self.assert_exported(0)
        self.sql("ALTER TABLE t ALTER id TYPE varchar(2) USING -1")
        self.assertRegex(self.finish(self.export(), 1).stderr, r'too long.*\n.*column id: "\d00"')
        self.assert_exported(0)
        self.sql("ALTER TABLE t ALTER id TYPE text")
        self.finish(self.export("--resume"))
        self.assert_exported(1)

    def test_each_run_that_succeeds_adds_its_rows_and_resume_adds_none(self):
        self.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (-1)")
        for options, times in ((), 1), (("--resume",), 1), ((), 2):
            self.finish(self.export(*options))
            self.assert_exported(times)
        self.finish(self.export("--replace"))
        self.assertEqual(self.sql("SELECT count(*), min(id) FROM t"), f"{ROWS}|0")

    def test_lost_ranks_and_crashes(self):
        self.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (-1)")
        faults = "kill,rank=1,at=map:30%", "kill,rank=master,at=map:60%", "crash,task=map:0"
        run = self.export("--slots", 1, *(f"--inject={fault}" for fault in faults), launcher=("-np", 3))
        self.assertIn("1 new master", self.finish(run).stderr)
        self.assert_exported(1)

    def test_the_rows_of_an_attempt_that_does_not_count_stay_out(self):
        self.create_gated_in_staging()
        run = self.export("--slots", 1, launcher=("-np", 2))
        wait_until(lambda: any(event.get("backup") for event in events(self.work)), "a backup")
        self.wait_for_waiters(2)
        # Both attempts commit their rows before the master hears of either.
        ranks = run.ranks().values()
        for pid in ranks:
            os.kill(pid, signal.SIGSTOP)
        self.open_gate()
        staging = self.tables()[0]
        wait_until(lambda: self.sql(f"SELECT count(*) FROM {staging} WHERE id = {ROWS - 150}") == "2", "both attempts")
        for pid in ranks:
            os.kill(pid, signal.SIGCONT)
        self.finish(run)
        self.assert_exported(1)

    def test_after_ctrl_c_resume_keeps_what_is_staged_if_it_is_still_there(self):
        self.create_gated_in_staging()
        for times, is_swept in (1, False), (2, True):
            run = self.export("--slots", 1)
            self.wait_for_staged_rows()
            run.process.send_signal(signal.SIGINT)
            self.finish(run, 75)
            self.assertEqual(self.sql("SELECT count(*) FROM t"), str(1 + (times - 1) * ROWS))
            if is_swept:
                self.faro("export", "in", self.url, "other")
                self.assertEqual(self.tables(), ["other", "t"])
                self.sql("DROP TABLE other")
            self.open_gate()
            self.assertEqual("finished map" in self.finish(self.export("--resume")).stderr, not is_swept)
            self.assert_exported(times)
            self.close_gate()

    def test_another_export_leaves_a_running_ones_staging_and_a_loss_of_rows_is_noticed(self):
        self.create_gated_in_staging()
        run = self.export("--slots", 1)
        self.wait_for_staged_rows()
        self.faro("export", "in", self.url, "other")
        self.sql(f"DROP TABLE other; DELETE FROM {self.tables()[0]} WHERE id = 0")
        self.open_gate()
        self.assertIn(f"the tasks staged {ROWS} rows, and {ROWS - 1} are there now", self.finish(run, 1).stderr)
        self.assert_exported(0)

    def test_ctrl_c_in_the_last_transaction(self):
        self.create_gated_at("IMMEDIATE")
        run = self.export("--replace")
        self.wait_for_waiters()
        run.process.send_signal(signal.SIGINT)
        self.finish(run, 75)
        self.open_gate()
        self.assertEqual(self.sql("TABLE t"), "-1")
        self.finish(self.export())
        self.assert_exported(1)

    def commit_unheard(self, run):
        """Lets the last transaction commit, while the process that waits for that stands still."""
        self.wait_for_waiters()
        for pid, (name, _) in run.processes().items():
            with suppress(ProcessLookupError):
                if name == "faro-executor":
                    os.kill(pid, signal.SIGSTOP)
        before = self.sql("SELECT count(*) FROM t")
        self.open_gate()
        wait_until(lambda: self.sql("SELECT count(*) FROM t") != before, "the commit")

    def test_a_commit_that_nobody_heard_of_is_not_repeated(self):
        self.create_gated_at("DEFERRED")
        for times, options in (1, ["--resume"]), (2, []):
            run = self.export()
            self.commit_unheard(run)
            run.kill()
            self.assertIn("none was added twice", self.finish(self.export(*options)).stderr)
            self.assert_exported(times)
            self.close_gate()
        run = self.export("--slots", 1, launcher=("-np", 2))
        self.commit_unheard(run)
        for pid, (name, _) in run.processes().items():
            if name == "faro-executor" or pid == run.ranks().get(0):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.finish(run)
        self.assert_exported(3)

    def test_a_new_table_gets_fitting_types(self):
        columns = {
            "true": ("boolean", "t"),
            "200::UTINYINT": ("smallint", "200"),
            "18446744073709551615::UBIGINT": ("numeric(20,0)", "18446744073709551615"),
            "0.1::FLOAT": ("real", "0.1"),
            "-'nan'::DOUBLE": ("double precision", "NaN"),
            "-1.50::DECIMAL(30,2)": ("numeric(30,2)", "-1.50"),
            "'\\.' || chr(13) || chr(9) || '\\N'": ("text", "\\.\n\t\\N"),
            "'\\x00\\x5C'::BLOB": ("bytea", "\\x005c"),
            "TIMESTAMP '0001-01-01 10:00:00' - INTERVAL 1 DAY": ("timestamp without time zone", "0001-12-31 10:00:00 BC"),
            "TIMESTAMPTZ '1800-01-01 00:00:00+01'": ("timestamp with time zone", "1799-12-31 23:00:00+00"),
            "INTERVAL 90 MINUTES": ("interval", "01:30:00"),
            """['a"\\', NULL, 'NULL', '', '{,}']""": ("text[]", '{"a\\"\\\\",NULL,"NULL","","{,}"}'),
            "['\\xFF'::BLOB]": ("bytea[]", '{"\\\\xff"}'),
            "[[1], [], [2, 3]]": ("jsonb", "[[1], [], [2, 3]]"),
            "{a: 1, b: [MAP {'k': 2}]}": ("jsonb", '{"a": 1, "b": [{"k": 2}]}'),
        }
        self.parquet("typed.parquet", "SELECT " + ", ".join(f'{sql} AS "C.""{i}"' for i, sql in enumerate(columns)))
        self.sql('CREATE SCHEMA "A b"')
        self.faro("export", "typed.parquet", self.url, 'a B."New;"')
        table = '"A b"."New;"'
        described = f"SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
        values = [self.sql(f'SELECT "C.""{i}" FROM {table}') for i in range(len(columns))]
        self.assertEqual(list(zip(self.sql(f"{described} ORDER BY attnum").split("\n"), values)), list(columns.values()))

    def test_columns_are_matched_by_name(self):
        self.sql(
            """CREATE TABLE t (n int GENERATED ALWAYS AS IDENTITY, "Day" date, kept text DEFAULT 'usual', amount int,
                twice int GENERATED ALWAYS AS (amount * 2) STORED)"""
        )
        self.parquet("some.parquet", "SELECT 3.0::DOUBLE AS AMOUNT, '2024-02-29' AS day, 7 AS n, 0 AS twice, 1 AS more")
        self.assertIn("public.t has no column 'more'", self.refused("export", "some.parquet", self.url, "t"))
        run = self.faro("export", "some.parquet", self.url, "T", "--columns", "amount,day,n,twice")
        self.assertIn("column 'twice' was left out", run.stderr)
        self.assertEqual(self.rows("TABLE t"), [{"n": 7, "Day": "2024-02-29", "kept": "usual", "amount": 3, "twice": 6}])

        self.parquet("none.parquet", "SELECT 1 AS n WHERE false")
        self.faro("export", "none.parquet", self.url, "t", "--replace")
        self.assertEqual((self.rows("TABLE t"), self.tables()), ([], ["t"]))

    def test_cells_of_a_csv_file_stay_as_they_are_in_columns_of_text(self):
        self.sql("CREATE TABLE t (version text, answer varchar(3), n numeric(4,2), day date)")
        self.write("in.csv", "\ufeffVersion,answer,n,day\r\n1.10,yes,1.10,2024-02-29\r\n2.0,no,,2024-03-01")
        self.faro("export", "in.csv", self.url, "t")
        self.assertEqual(self.sql("TABLE t"), "1.10|yes|1.10|2024-02-29\n2.0|no||2024-03-01")
