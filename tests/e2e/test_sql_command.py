"""faro sql: where statements come from, how results print or are written, and the prompt."""

import ctypes.util
import json
import os
import signal

from duck import DuckDB, needs_duckdb
from harness import FARO, wait_until
from launchers import MPIRUN, OVERSUBSCRIBE
from sql_answers import parse_csv
from sql_command_harness import ENDLESS, SqlTest, Terminal

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# Each with what reads it, if that is not its name.
OUTPUTS = {"a": "'a/*.parquet'", "b.parquet": "", "c.csv.gz": "", "d.jsonl": "", "e.csv/": "read_csv('e.csv/part-*')"}


@needs_duckdb
class Printing(SqlTest):
    def table(self, query, columns=80):
        terminal = Terminal(self, [FARO, "submit", "--socket", self.socket, "sql", "--quiet", query], columns)
        self.assertEqual(terminal.finish(), 0, terminal.text)
        self.assertNotIn(b"\x1b", terminal.raw)
        return terminal.text.splitlines()

    def test_a_pipe_gets_csv_in_order_and_nothing_is_left(self):
        self.parquet("t.parquet", "SELECT range AS n FROM range(30000)")
        query = "SELECT n, '' AS \"a,\"\"b\", NULL AS c, 'x,\"y\"' || chr(10) AS d FROM 't.parquet' ORDER BY n DESC"
        run = self.faro("-np", 2, "sql", "--reducers", 3, query)
        expected = [(str(n), "", None, 'x,"y"\n') for n in reversed(range(30000))]
        self.assertTrue(parse_csv(run.stdout) == [("n", 'a,"b', "c", "d"), *expected])
        self.assertEqual(run.stderr, "")
        self.assertCountEqual(os.listdir(self.dir), ["t.parquet", "scratch"])
        self.assertEqual(os.listdir(self.scratch), [])

    def test_a_terminal_gets_a_table(self):
        values = "(1.5, '日本語', true), (-200, 'e\u0301' || chr(27) || '[2J' || chr(10), NULL), (NULL, '', false)"
        self.assertEqual(
            self.table(f"FROM (VALUES {values}) t(amount, name, ok)"),
            [
                "amount | name       | ok",
                "-------+------------+------",
                "   1.5 | 日本語     | true",
                "-200.0 | e\u0301\\x1b[2J\\n | NULL",
                "  NULL |            | false",
                "(3 rows)",
            ],
        )

    def test_a_long_result_is_cut_in_the_middle(self):
        lines = [line.strip() for line in self.table("FROM range(1000)")]
        self.assertEqual(lines[2:], [*map(str, range(20)), "...", *map(str, range(980, 1000)), "(1,000 rows, 40 shown)"])
        self.assertEqual(len(self.table("FROM range(60)")), 63)

    def test_a_wide_result_is_fitted(self):
        self.assertEqual(self.table("SELECT 123456789012345 AS n, repeat('x', 99) AS t", 32)[2], "123456789012345 | xxxxxxxxxxx...")
        lines = self.table("SELECT " + ", ".join(f"{n} AS column_{n}" for n in range(10, 40)), 45)
        self.assertEqual(lines[0], "column_10 | column_11 | ... | column_39")
        self.assertEqual(lines[-1], "(1 row; 30 columns, 3 shown)")

    def test_other_forms(self):
        self.parquet("t.parquet", "SELECT 1 AS a, 2 AS b")
        self.assertIn("\n    scan t.parquet: a, b\n", self.sql("EXPLAIN FROM 't.parquet'").stdout)
        self.assertEqual(self.sql("--output-format", "jsonl", "FROM 't.parquet'").stdout, '{"a":1,"b":2}\n')
        self.assertEqual(self.sql("FROM 't.parquet' WHERE false").stdout, "a,b\n")

    def test_a_row_of_nulls_reads_back_as_a_row(self):
        printed = self.sql("FROM (VALUES ('a,\"'), (NULL), (' '), ('b')) t(s)").stdout
        self.assertEqual(printed, 's\n"a,"""\n""\n" "\nb\n')
        self.write("printed.csv", printed)
        self.assertEqual(self.rows("SELECT count(*) FROM 'printed.csv'"), [("4",)])

    def test_rows_that_are_left_out_are_noted(self):
        self.write("t.csv", "a,b\nx,1\na,b\ny,2\na,b\nz,3\n")
        for statement in "SELECT a, sum(b) FROM 't.csv' GROUP BY a", "CREATE TEMP TABLE t AS FROM 't.csv'":
            self.assertEqual(self.sql(statement).stderr.count("faro: repeated headers skipped: 2\n"), 1)

    def test_what_runs_in_one_task_is_noted(self):
        self.parquet("t.parquet", "SELECT 1 AS a")
        run = self.sql("WITH RECURSIVE r AS (FROM 't.parquet' UNION SELECT a + 1 FROM r WHERE a < 3) FROM r")
        self.assertRegex(run.stderr, r"\Afaro: a part of the query ran in one task, since .*\n\Z")

    def test_a_closed_pipe_ends_it_quietly_unless_statements_remain(self):
        line = 'set -o pipefail; "$0" submit --socket "$1" sql "$2" | head -2'
        run = self.shell(line, self.socket, "FROM range(300000)")
        self.assertEqual((run.stdout, run.stderr), ("range\n0\n", ""))
        run = self.shell(line, self.socket, "FROM range(300000); SELECT 1", status=1)
        self.assertIn("the statements after this one have not run", run.stderr)
        self.assertIn("No space left", self.shell('"$0" submit --socket "$1" sql "SELECT 1" >/dev/full', self.socket, status=1).stderr)
        self.assertEqual(self.workspaces(), [])


@needs_duckdb
class Statements(SqlTest):
    def test_a_file_as_editors_save_it(self):
        text = "\ufeff-- first; a comment\nSELECT 'a;\nb' AS \"x;\";;\n/* ; */ SELECT $$;$$ AS y -- no semicolon"
        for name, content in ("unix.sql", text), ("windows.sql", text.replace("\n", "\r\n")):
            self.write(name, content)
            self.assertEqual(self.sql("-f", name).stdout, '"x;"\n"a;\nb"\ny\n;\n')
        self.assertEqual(self.rows("-- a comment\nSELECT 1"), [("1",)])

    def test_spaces_of_unicode_are_spaces_outside_quotes(self):
        script = "CREATE~TEMP~VIEW~v~AS~SELECT~'a~b'~AS~\"c~d\";~/* it's */~FROM~v~;~"
        for space in "\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff":
            self.assertEqual(self.sql(script.replace("~", space)).stdout, f"c{space}d\na{space}b\n")

    def test_the_standard_input(self):
        self.assertEqual(self.shell('echo "SELECT 1 AS a;" | "$0" submit --socket "$1" sql', self.socket).stdout, "a\n1\n")
        self.shell('echo "SELECT 2 AS a" | "$0" -np 2 sql -f - -o out.csv')
        self.assertEqual((self.dir / "out.csv").read_text(), "a\n2\n")

    def test_mistakes_name_their_line_and_most_come_before_anything_runs(self):
        self.write("latin.sql", b"SELECT 1;\nSELECT '\xe9'")
        self.write("wide.sql", "SELECT 1".encode("utf-16"))
        self.write("late.sql", "SELECT 1 AS a;\n\nSELECT nothing;\nSELECT 3")
        self.write("long.sql", "SELECT " + "1 + " * 600000 + "1")
        self.assert_refused("latin.sql, line 2: the text is not UTF-8", "-f", "latin.sql")
        self.assert_refused("UTF-16", "-f", "wide.sql")
        self.assert_refused("longer than 2", "-f", "long.sql")
        self.assert_refused("cannot read none.sql", "-f", "none.sql")
        self.assert_refused("too much for statements", "-f", "/dev/zero")
        run = self.sql("-f", "late.sql", status=1)
        self.assertEqual(run.stdout, "a\n1\n")
        self.assertRegex(run.stderr, r"^faro: late.sql, line 3: Binder Error")
        for statement, message in {
            "UPDATE t SET a = 1": "does not run UPDATE",
            "delete from t": "INSERT OVERWRITE",
            "ATTACH 'a.db'": "does not run ATTACH, but only queries",
            "selec 1": "did you mean SELECT",
            "WITH a AS (SELECT 1) INSERT INTO t FROM a": "only a query can follow a WITH",
            "EXPLAIN DROP TABLE t": "expected a query",
            "CREATE INDEX i ON t (a)": "TABLE or VIEW",
            "CREATE TABLE t (a INT PRIMARY KEY)": "leave out what starts with PRIMARY",
            "CREATE TABLE t AS SELECT 1) UNION (SELECT 2": "no more closing brackets",
            "CREATE TABLE s.t AS SELECT 1": "no schemas",
            "INSERT INTO t VALUES (1) RETURNING a": "RETURNING",
            "SELECT 'open": "to be closed",
            "SET threads = 4": "there is no parameter threads",
            "SET sql.broadcast.size = large": "sql.broadcast.size",
        }.items():
            with self.subTest(statement):
                run = self.sql(f"SELECT 1;\n{statement}", status=1)
                self.assertEqual(run.stdout, "")
                self.assertRegex(run.stderr, f"^faro: line 2: .*{message}")
        self.assertEqual(self.workspaces(), [])

    def test_options_that_do_not_fit(self):
        for message, arguments in {
            "write LIMIT": ["--sample", 5, "SELECT 1"],
            "put EXPLAIN": ["--explain", "SELECT 1"],
            "--partition-by makes a directory": ["--output-by-key", "SELECT 1"],
            "--record-lines is not for SQL": ["--record-lines", 4, "SELECT 1"],
            "--reducers": ["--reducers", 0, "SELECT 1"],
            "did you mean sql.broadcast.size": ["-D", "sql.brodcast.size=1M", "SELECT 1"],
            "parquet, csv, tsv, jsonl, hdf5 or kv": ["--output-format", "sequence", "-o", "out", "SELECT 1"],
            "--single-file needs -o": ["--single-file", "SELECT 1"],
            "--compress needs -o": ["--compress", "gzip", "SELECT 1"],
            "many files": ["--single-file", "--partition-by", "a", "-o", "out", "SELECT 1"],
            "both print": ["--json", "SELECT 1"],
            "which has none": ["-o", "out", "DROP TABLE t"],
            "one argument": ["SELECT", "1"],
            "write -f q.sql": ["q.sql"],
            "write \"FROM 'rows.csv'\"": [self.write("rows.csv", "n\n1\n").name],
            "no statement": ["; -- nothing"],
        }.items():
            self.assert_refused(message, *arguments, status=2)
        self.assertIn("-D sql.broadcast.size=", self.faro("sql", "--help").stdout)

    def test_set(self):
        hour = "SELECT hour(TIMESTAMPTZ '2024-01-01 12:00:00+00') AS h"
        run = self.sql("-D", "sql.timezone=UTC", f"SET TimeZone = 'Asia/Tokyo'; {hour}; RESET timezone; {hour}")
        self.assertEqual(run.stdout, "h\n21\nh\n12\n")
        self.assert_refused("Mars/Olympus", "SET TIME ZONE 'Mars/Olympus'")

    def test_without_duckdb_it_says_once_how_to_get_that(self):
        run = self.faro("-np", 2, "sql", "SELECT 1; SELECT 2", status=1, env={"FARO_DUCKDB": "/none.so"})
        self.assertEqual(run.stderr.count("conda install"), 1, run.stderr)


@needs_duckdb
class Output(SqlTest):
    QUERY = "SELECT range AS n, range % 2 AS \"Odd one\" FROM range(4)"

    def read(self, table):
        with DuckDB(self.dir) as db:
            return db.rows(f"FROM {table} ORDER BY ALL")

    def test_the_name_tells_the_format_and_whether_it_is_one_file(self):
        for output, table in OUTPUTS.items():
            self.sql("-o", output, self.QUERY)
            self.assertEqual(self.read(table or f"'{output}'"), [("0", "0"), ("1", "1"), ("2", "0"), ("3", "1")])
        self.assert_refused("already exists", "-o", "b.parquet", "SELECT 1")
        self.sql("--overwrite", "-o", "b.parquet", "SET TimeZone = UTC; SELECT 7")
        self.assertEqual(self.read("'b.parquet'"), [("7",)])

    def test_the_ending_of_another_format_is_refused(self):
        for output in "out.xlsx", "OUT.TXT", "out.txt.gz", "out.gz":
            self.assert_refused("--output-format", "-o", output, self.QUERY, status=2)
        self.assert_refused("FORMAT", "COPY (SELECT 1) TO 'out.xlsx'")
        self.assertEqual(os.listdir(self.dir), ["scratch"])
        self.sql("-o", "out.txt", "--output-format", "csv", "SELECT 1 AS a")
        self.assertEqual((self.dir / "out.txt").read_text(), "a\n1\n")
        for directory in "out.db/", "v1.2":
            self.sql("-o", directory, self.QUERY)
            self.assertTrue((self.dir / directory / "_SUCCESS").exists())

    def test_partitions(self):
        self.sql("-o", "p.parquet", "--partition-by", "odd ONE", self.QUERY)
        self.assertEqual(self.read("read_parquet('p.parquet/Odd%20one=1/*', hive_partitioning = false)"), [("1",), ("3",)])

    def test_copy(self):
        self.sql(f"CREATE TEMP VIEW v AS {self.QUERY}; COPY v TO 'v.txt'; COPY (SELECT 1 AS a, 2 AS b) TO 'p' (FORMAT parquet, PARTITION_BY (a))")
        self.assertEqual((self.dir / "v.txt").read_text(), "n,Odd one\n0,0\n1,1\n2,0\n3,1\n")
        self.assertEqual(self.read("'p/*/*.parquet'"), [("2", "1")])
        self.assert_refused("already exists", "COPY (SELECT 1) TO 'v.txt'")
        for word in "false", "no", "'F'", "0":
            self.assert_refused("already exists", f"COPY (SELECT 1) TO 'v.txt' (OVERWRITE {word})")
        self.assert_refused("overwrite takes true or false, not 'never'", "COPY (SELECT 1) TO 'v.txt' (OVERWRITE never)")
        self.sql("COPY (SELECT 1) TO 'v.txt' (OVERWRITE, HEADER no)")
        self.assertEqual((self.dir / "v.txt").read_text(), "1\n")

    def test_one_query_is_an_ordinary_job(self):
        self.assertEqual(self.sql("--json", "-o", "out", self.QUERY).json["status"], "succeeded")
        self.assertIn("nothing ran", self.sql("--resume", "-o", "out", self.QUERY).stderr)
        self.faro("report", "out")
        submit = "submit", "--socket", self.socket, "--detach", "sql"
        self.assertRegex(self.faro(*submit, "-o", "later", self.QUERY).stdout, r"^\d+\n$")
        wait_until((self.dir / "later" / "_SUCCESS").exists, "the detached job")
        self.assertIn("can be detached", self.faro(*submit, self.QUERY, status=2).stderr)

    def test_json_after_several_statements(self):
        view = "CREATE TEMP VIEW v AS SELECT"
        self.assertEqual(self.sql("--json", "-o", "out", f"{view} 1; FROM v").counter("REDUCE_OUTPUT_RECORDS"), 1)
        self.assertIn("Binder Error", json.loads(self.sql("--json", "-o", "new", f"{view} a; FROM v", status=1).stdout)["error"])


@needs_duckdb
class Ranks(SqlTest):
    def test_under_plain_mpirun(self):
        self.write("q.sql", "CREATE TABLE t AS FROM range(3); INSERT INTO t VALUES (7); SELECT sum(range) AS s FROM t")
        run = self.start_command([MPIRUN, *OVERSUBSCRIBE, "-np", 2, FARO, "sql", "-f", "q.sql"], env=AS_ROOT)
        self.assertEqual(self.finish(run).stdout, "s\n10\n")
        self.assertEqual(self.workspaces(), [])

    def test_the_client_outlives_the_leader(self):
        self.parquet("t.parquet", "SELECT range AS n FROM range(1000)")
        script = "CREATE TABLE t AS FROM 't.parquet'; SELECT count(DISTINCT n) AS c FROM t"
        run = self.faro("-np", 2, "sql", "--inject", "kill,rank=0,at=map:0%", script)
        self.assertEqual(run.stdout, "c\n1000\n")
        self.assertEqual(run.stderr.count("injecting"), 1, run.stderr)

    def test_ctrl_c_and_a_kill_leave_nothing(self):
        for number, status in (signal.SIGINT, 75), (signal.SIGKILL, -signal.SIGKILL):
            run = self.start("sql", ENDLESS)
            self.await_job("scratch/.faro-sql-*/*")
            os.killpg(run.process.pid, number)
            self.assertEqual(run.wait().status, status)
            wait_until(lambda: not self.workspaces(), "the workspace to go")

    def test_a_directory_that_cannot_be_written(self):
        self.assertEqual(self.shell('cd /proc && "$0" submit --socket "$1" sql "SELECT 1 AS a"', self.socket).stdout, "a\n1\n")

    def test_sbatch_checks_and_quotes(self):
        query = "SELECT '$(touch ran)\n`touch ran`'"
        self.write("job.sh", self.faro("sbatch", "--dry-run", "--", "sql", "--output-format", "jsonl", query).stdout)
        run = self.finish(self.start_command(["bash", "job.sh"], env={"SLURM_NTASKS": "1"}))
        self.assertEqual(list(json.loads(run.stdout).values()), ["$(touch ran)\n`touch ran`"])
        self.assertFalse((self.dir / "ran").exists())
        for arguments, message in ([], "a query or -f FILE"), (["DELETE FROM t"], "DELETE"), (["--sample=1", "FROM t"], "LIMIT"):
            self.assertIn(message, self.faro("sbatch", "--dry-run", "--", "sql", *arguments, status=2).stderr)


@needs_duckdb
class Prompt(SqlTest):
    def converse(self, command, library):
        terminal = Terminal(self, [FARO, *command], env={"FARO_READLINE": library})

        def answer(keys, prompt="faro> "):
            terminal.type(keys)
            text = terminal.expect(prompt)
            # libedit prompts first, and until it has the terminal, that would take some keys for its own.
            wait_until(lambda: library == "none" or terminal.is_raw(), "the editor to take the terminal")
            return text

        answer("")
        answer("CREATE TEMP TABLE t AS SELECT ';\n", "  ... ")
        self.assertIn("made the table", answer("é' AS a;\n"))
        failure = answer("SELECT nothing; SELECT 1;\n")
        self.assertIn("Binder Error", failure)
        self.assertNotIn("(1 row)", failure)
        for command in ".tables\n", "\\d t\n":
            self.assertIn("SHOW TABLES;", answer(command))
        answer("SELECT\n", "  ... ")
        answer("\x03")
        terminal.type(f"{ENDLESS};\n")
        wait_until(lambda: [log for place in self.workspaces() for log in place.glob("result-*/.faro/*/events.jsonl")], "the query")
        self.assertIn("cancelled", answer("\x03"))
        self.assertIn(";\\né\n(1 row)", answer("FROM t;\n"))
        return terminal, answer

    def leave(self, terminal):
        terminal.type("\x04")
        self.assertEqual(terminal.finish(), 0, terminal.text)
        self.assertEqual(self.workspaces(), [])

    def test_on_ranks_and_without_a_library(self):
        self.leave(self.converse(["-np", 2, "sql"], "none")[0])

    def edit_with(self, name):
        library = ctypes.util.find_library(name) or self.skipTest(f"needs lib{name}")
        terminal, answer = self.converse(["submit", "--socket", self.socket, "sql"], library)
        self.assertIn("(0 rows)", answer("\x1b[A\x7f LIMIT 0;\n"))
        self.leave(terminal)
        history = self.dir / ".faro_history"
        self.assertIn("LIMIT", history.read_text())
        self.assertEqual(history.stat().st_mode & 0o777, 0o600)

    def test_with_readline(self):
        self.edit_with("readline")

    def test_with_libedit(self):
        self.edit_with("edit")
