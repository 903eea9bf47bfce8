"""What the tests of import and export share: a PostgreSQL of their own, on a socket in a private directory and on loopback."""

import atexit
import ctypes.util
import functools
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from duck import DuckDB, literal, needs_duckdb
from harness import FaroTest, events, wait_until

# Nothing may lead to any other server.
for variable in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[variable]


def find_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return next((Path(initdb).resolve().parent for initdb in found if initdb), None)


PROGRAMS = find_programs()
needs_postgres = unittest.skipUnless(PROGRAMS and (PROGRAMS / "psql").exists(), "needs PostgreSQL")
needs_sqlite = unittest.skipUnless(ctypes.util.find_library("sqlite3"), "needs SQLite")
OPENSSL = shutil.which("openssl")


def reserve_port():
    """While this process lives, the kernel gives the port only to a server that asks for it by number."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class Postgres:
    """The user boss needs no password on the socket. All others do, and over TCP everyone."""

    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="faro-test-", dir="/var/tmp"))
        atexit.register(shutil.rmtree, self.dir)
        owner = {"cwd": self.dir, "stdout": subprocess.DEVNULL}
        if not os.geteuid():
            nobody = pwd.getpwnam("nobody")
            os.chown(self.dir, nobody.pw_uid, nobody.pw_gid)
            owner.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        initdb = PROGRAMS / "initdb", "--no-sync", "-A", "trust", "-U", "boss", "-E", "UTF8", "--locale=C", "data"
        subprocess.run(initdb, check=True, **owner)
        rules = "local all boss trust", "local all all scram-sha-256", "host all all 127.0.0.1/32 scram-sha-256"
        (self.dir / "data/pg_hba.conf").write_text("\n".join(rules) + "\n")
        self.port = reserve_port()
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "fsync=off", "autovacuum=off", "timezone=UTC"]
        settings += "shared_buffers=16MB", f"ssl={bool(OPENSSL)}"
        self.certificate = self.dir / "data/server.crt"
        if OPENSSL:
            key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "data/server.key"
            request = OPENSSL, "req", "-x509", *key, "-subj", "/CN=127.0.0.1", "-out", self.certificate
            subprocess.run(request, check=True, stderr=subprocess.DEVNULL, **owner)
        command = PROGRAMS / "postgres", "-D", "data", "-k", self.dir, *(f"-c{setting}" for setting in settings)
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **owner)
        atexit.register(self.stop)
        self.psql = PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url()
        self.wait_until_up()

    def wait_until_up(self):
        wait_until(lambda: not subprocess.run([*self.psql, "-c", ""], capture_output=True).returncode, "PostgreSQL")

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, user="boss"):
        return f"postgresql://{user}@/postgres?host={self.dir}&port={self.port}&client_encoding=UTF8"

    def tcp_url(self, user):
        return f"postgresql://{user}@127.0.0.1:{self.port}/postgres"


postgres = functools.cache(Postgres)


def wait_for_event(output, name):
    wait_until(lambda: any(event["event"] == name for event in events(output)), f"the event {name}")


class Session:
    """A psql that stays, with whatever locks it takes."""

    END = "-- the end --\n"

    def __init__(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(postgres().psql, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8")

    def send(self, statements):
        self.process.stdin.write(f"{statements};\n\\echo {self.END}")
        self.process.stdin.flush()

    def __call__(self, statements):
        self.send(statements)
        text = ""
        while (line := self.process.stdout.readline()) != self.END:
            assert line, self.process.stderr.read()
            text += line
        return text.removesuffix("\n")

    def close(self):
        self.process.kill()
        self.process.communicate()


@needs_duckdb
class DatabaseTest(FaroTest):
    maxDiff = None

    def start_command(self, command, env=None, **options):
        return super().start_command(command, env={"XDG_STATE_HOME": str(self.dir / "state"), **(env or {})}, **options)

    def duck(self):
        db = DuckDB(self.dir)
        self.addCleanup(db.close)
        db.execute("SET TimeZone = 'UTC'")
        return db

    def read(self, output, select="*", rest="ORDER BY 1"):
        files = [literal(path) for path in (self.dir / output).rglob("*.parquet") if ".faro" not in path.parts]
        return self.duck().query(f"SELECT {select} FROM read_parquet([{', '.join(files)}]) {rest}")

    def parquet(self, name, select):
        self.duck().execute(f"COPY ({select}) TO {literal(self.dir / name)} (ROW_GROUP_SIZE 2048)")

    def refused(self, *arguments, status=1, **options):
        return self.faro(*arguments, status=status, **options).stderr


@needs_postgres
class PostgresTest(DatabaseTest):
    # A statement that calls gate() waits there, between close_gate and open_gate.
    GATE = """CREATE FUNCTION gate() RETURNS boolean SET lock_timeout = 0 LANGUAGE sql
              AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL'"""

    def setUp(self):
        super().setUp()
        self.url = postgres().url()
        self.sql = self.session()
        self.sql(
            """SET client_min_messages = error;
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename IS NOT NULL AND datname IS NOT NULL
                AND pid <> pg_backend_pid();
            SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE nspname !~ '^pg_|^information' \\gexec
            DROP ROLE IF EXISTS ann; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO public;"""
            + self.GATE
        )

    def session(self):
        session = Session()
        self.addCleanup(session.close)
        return session

    def rows(self, select):
        return json.loads(self.sql(f"SELECT coalesce(jsonb_agg(t), '[]') FROM ({select}) t"))

    def close_gate(self):
        self.sql("SELECT pg_advisory_lock(1)")

    def open_gate(self):
        self.sql("SELECT pg_advisory_unlock(1)")

    def wait_for_waiters(self, count=1):
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        wait_until(lambda: int(self.sql(waiting)) >= count, "a statement to wait")

    def tables(self):
        return self.sql("SELECT relname FROM pg_stat_user_tables ORDER BY 1").split("\n")
