"""What import and export share: passwords, the cap on connections, servers and batch scripts, and mistakes."""

import os
import unittest
from itertools import accumulate
from pathlib import Path

from database_harness import OPENSSL, DatabaseTest, PostgresTest, postgres
from harness import events, parts, wait_until

PASSWORD, IN_URL = "s3cr@t/zq:%xv", "s3cr%40t%2Fzq%3A%25xv"


class Access(PostgresTest):
    def setUp(self):
        super().setUp()
        self.sql(
            f"""CREATE ROLE ann LOGIN PASSWORD '{PASSWORD}'; GRANT CREATE ON SCHEMA public TO ann;
            CREATE TABLE t AS SELECT id FROM generate_series(1, 5000) id; GRANT ALL ON t TO ann"""
        )
        self.anns, self.with_password = postgres().url("ann"), postgres().url(f"ann:{IN_URL}")

    def assert_hidden(self, *texts):
        files = [path.read_bytes().decode("latin-1") for path in self.dir.rglob("*") if path.is_file()]
        for text in *texts, *files:
            self.assertNotRegex(text, "s3cr|" + "s3cr".encode().hex())

    def round_trip_over_tcp(self, options):
        """Tells whether the import was encrypted."""
        url = postgres().tcp_url(f"ann:{IN_URL}") + options
        query = "SELECT id, (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()) FROM t"
        self.faro("import", url, "out", "--query", query, "--overwrite")
        self.faro("-np", 2, "export", "out", url, "copy", "--replace")
        self.assertEqual(self.sql("SELECT count(DISTINCT id) FROM copy"), "5000")
        return self.rows("SELECT DISTINCT ssl FROM copy") == [{"ssl": True}]

    def test_over_tcp(self):
        self.assertFalse(self.round_trip_over_tcp("?sslmode=disable"))

    @unittest.skipUnless(OPENSSL, "needs OpenSSL")
    def test_over_tls(self):
        self.assertTrue(self.round_trip_over_tcp(""))
        self.assertTrue(self.round_trip_over_tcp(f"?sslmode=verify-full&sslrootcert={postgres().certificate}"))

    def test_a_password_in_the_url_shows_nowhere(self):
        self.close_gate()
        run = self.start("-np", 2, "import", self.with_password, "t", "out", "--where", "id > 1 OR gate()")
        self.wait_for_waiters()
        lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in run.processes()]
        self.assertGreater(sum("import" in line for line in lines), 4)
        self.open_gate()
        self.finish(run)
        self.faro("report", "out")
        wrong = postgres().url("ann") + "&password=s3cret&sslpassword=s3cret"
        failed = self.refused("export", "out", wrong, "t")
        self.assertIn('password authentication failed for user "ann"', failed)
        self.assert_hidden(*lines, run.stderr, failed)

    def test_other_ways_to_give_a_password(self):
        self.write("password", f"{PASSWORD}\r\n")
        self.write("pgpass", "*:*:*:ann:" + PASSWORD.replace(":", "\\:")).chmod(0o600)
        self.faro("import", self.anns, "t", "a", "--password-file", "password")
        self.faro("import", self.anns, "t", "b", env={"PGPASSFILE": str(self.dir / "pgpass")})
        self.assertIn("no password supplied", self.refused("import", self.anns, "t", "c", env={"PGPASSFILE": "none"}))

    def test_connections_are_capped_whatever_the_slots(self):
        self.sql("ALTER ROLE ann CONNECTION LIMIT 3")
        options = "--slots", 3, "--connections", 3, "--split-size", "16K"
        self.faro("-np", 2, "import", self.anns, "t", "out", *options, env={"PGPASSWORD": PASSWORD})
        self.assertGreater(len(parts(self.dir / "out")), 6)
        self.faro("export", "out", self.with_password, "t", *options, "-D", "faro.input.combine=false", "--log", "log")
        for job in "out", "log/last":
            steps = [{"start": 1, "done": -1, "kill": -1, "fail": 100}.get(event["event"], 0) for event in events(self.dir / job)]
            self.assertEqual(max(accumulate(steps)), 2)
        self.assertEqual(self.sql("SELECT count(*), count(DISTINCT id) FROM t"), "10000|5000")

    def test_a_servers_jobs_have_their_clients_passwords(self):
        self.start("serve", "--socket", "socket", "--slots", 2)
        wait_until((self.dir / "socket").exists, "the server")
        submit = "submit", "--socket", "socket"
        variables = {"PGPASSWORD": PASSWORD, "PGHOST": str(postgres().dir), "PGPORT": str(postgres().port), "PGUSER": "ann"}
        self.faro(*submit, "import", "postgresql:///postgres", "t", "out", env=variables)
        self.faro(*submit, "export", "out", self.with_password, "copy")
        self.assertEqual(self.sql("SELECT count(*) FROM copy"), "5000")
        self.assertIn("no password supplied", self.refused(*submit, "import", self.anns, "t", "other"))
        connected = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'ann'"
        wait_until(lambda: self.sql(connected) == "0", "the connections to end")
        self.assert_hidden()

    def test_a_batch_script_has_no_password(self):
        self.write("bin/sbatch", "#!/bin/sh\ncat > script && SLURM_JOB_NUM_NODES=1 bash script\n").chmod(0o700)
        path = {"PATH": f"{self.dir / 'bin'}:{os.environ['PATH']}"}
        for command in ("import", self.with_password, "t", "out"), ("export", "out", self.with_password, "copy"):
            self.faro("sbatch", "--", *command, env=path)
            self.assertIn(self.anns, (self.dir / "script").read_text())
            self.assert_hidden()
        self.assertEqual(self.sql("SELECT count(*) FROM copy"), "5000")

    def test_missing_permissions(self):
        self.sql("REVOKE ALL ON t FROM ann; GRANT SELECT (id) ON t TO ann")
        self.assertIn("may read only some of its columns", self.faro("import", self.with_password, "t", "out").stderr)
        self.assertIn("no permission to insert into public.t", self.refused("export", "out", self.with_password, "t"))


class Mistakes(DatabaseTest):
    def test_they_are_refused_without_repeating_the_url(self):
        url = f"postgresql://ann:s3cret@/shop?host={self.dir}"
        for arguments, cause in (
            (("import", url, "t"), "needs a URL, a TABLE and an OUTPUT"),
            (("import", url, "t", "out", "--query", "SELECT 1"), "and no TABLE"),
            (("import", "t", "out", url), "the URL comes first"),
            (("export", url, "t", "in"), "the URL comes second"),
            (("import", f"jdbc:{url}", "t", "out"), "without jdbc:"),
            (("import", "user=ann password=s3cret", "t", "out"), "a database's URL is"),
            (("import", "sqlite://shop.db", "t", "out"), "three slashes"),
            (("import", f"{url}&password=x&s3cret", "t", "out"), "as %26"),
            (("export", "in", f"{url}&sslpassword=x&port=1&s3cret=y&user=ann", "t"), "as %26"),
            (("export", "in", "sqlite:///x.db?mode=rwc", "t"), "takes no options"),
            (("export", "in", "sqlite:///:memory:", "t"), "name a file"),
            (("import", url, "t", "out", "--output-format", "text"), "parquet, csv, tsv, jsonl, hdf5 or kv"),
            (("export", "in", url, "t", "--input-format", "fastq"), "parquet, csv, tsv, jsonl, hdf5 or kv"),
            (("import", url, "t", "out", "--after", 1), "needs --incremental"),
            (("import", url, "t", "out", "--password-file", "f"), "leave out --password-file"),
            (("import", url, "t", "out", "--connections", 1), "--connections"),
            (("export", "in", url, "t", "--overwrite"), "--replace replaces"),
            (("sbatch", "--", "import", url, "t"), "needs a URL"),
        ):
            with self.subTest(arguments):
                told = self.refused(*arguments, status=2)
                self.assertIn(cause, told)
                self.assertNotIn("s3cret", told)
        self.assertNotIn("--overwrite", self.faro("export", "--help").stdout)
        for command in "import", "export":
            self.assertNotRegex(self.faro(command, "--help").stdout, r"or text|text\|")

    def test_a_missing_library_is_named(self):
        self.write("shop.db", "")
        missing = {"FARO_LIBPQ": "/no/libpq.so", "FARO_SQLITE": "/no/libsqlite3.so"}
        for url, advice in (f"postgresql:///shop?host={self.dir}", "libpq5"), ("sqlite:///shop.db", "libsqlite3-0"):
            self.assertIn(f"apt-get install {advice}", self.refused("import", url, "t", "out", env=missing))
