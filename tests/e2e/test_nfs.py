"""Hosts that share the output over NFS, and so trust cached names and sizes for a minute.

Each host is a mount namespace, in which nfs_client.c shows the directory "server" as "shared".
"""

import functools
import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import FARO, parts, wait_until
from test_faults_base import (IMPATIENT, NO_BACKUPS, REDUCERS, FaultTest, fault_free_answer, has_ended,
                              job_arguments, workshop)

MPIRUN = os.environ.get("MPIRUN", "mpirun")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
OUT = "shared/out"


@functools.cache
def client_program():
    if os.geteuid() or not os.access("/dev/fuse", os.R_OK | os.W_OK):
        raise unittest.SkipTest("mounting takes root and /dev/fuse")
    if subprocess.run(["pkg-config", "--exists", "fuse3"]).returncode:
        raise unittest.SkipTest("needs libfuse3-dev")
    program, source = workshop() / "nfs_client", Path(__file__).with_name("nfs_client.c")
    libraries = subprocess.check_output(["pkg-config", "--libs", "fuse3"], text=True).split()
    subprocess.run(["cc", "-D_GNU_SOURCE", source, "-o", program, "-pthread", *libraries], check=True)
    return program


class Host:
    def __init__(self, test, name, *options):
        self.test, self.gates = test, test.dir / name
        self.gates.mkdir()
        mount = [client_program(), "server", test.dir / "shared", name, *options]
        client = test.start_command(["unshare", "--mount", *mount])
        wait_until(lambda: (self.gates / "mounted").exists() or client.process.poll(), "the mount")
        if client.process.poll():
            test.skipTest(f"FUSE cannot be mounted here: {client.wait().stderr}")
        self.enter = ["nsenter", f"--mount=/proc/{client.process.pid}/ns/mnt", "env", "-C", test.dir]

    def start(self, *arguments):
        return self.test.start_command([*self.enter, FARO, *arguments], env=self.test.env)

    def start_job(self, *options):
        return self.start(*job_arguments(*options)[:-1], OUT)

    def run(self, *command):
        return subprocess.run([*self.enter, *command], capture_output=True, text=True)

    def hold(self, name):
        (self.gates / f"hold.{name}").touch()

    def await_held(self, name):
        wait_until((self.gates / f"at.{name}").exists, f"the rename to {name}")

    def release(self, name):
        (self.gates / f"hold.{name}").unlink()


class NfsTest(FaultTest):
    MOUNT = ()

    def setUp(self):
        super().setUp()
        for name in "server", "shared":
            (self.dir / name).mkdir()
        self.out = self.dir / "server" / "out"
        self.a, self.b = (Host(self, name, *self.MOUNT) for name in "ab")

    def tearDown(self):
        """A process whose request is held cannot be killed."""
        for hold in self.dir.glob("[ab]/hold.*"):
            hold.unlink()

    def names(self):
        """Of all in the output that is not Faro's own, each with its inode."""
        found = (path for path in self.out.rglob("*") if ".faro" not in path.parts)
        return {str(path.relative_to(self.out)): path.stat().st_ino for path in found}

    def start_ranks(self, *options):
        """Rank 0 on one host, and rank 1 on the other."""
        job = FARO, *job_arguments(*options)[:-1], OUT
        ranks = "-np", 1, *self.a.enter, *job, ":", "-np", 1, *self.b.enter, *job
        command = ["timeout", "120", MPIRUN, "--oversubscribe", "--bind-to", "none", *ranks]
        return self.start_command(command, env={**self.env, **AS_ROOT})

    def assert_whole(self):
        wait_until((self.out / "_SUCCESS").exists, "success")
        self.assertTrue(parts(self.out) == fault_free_answer().parts, "the output differs")


class KeyedTables(NfsTest):
    def test_writers_take_turns_and_each_sees_the_others_change(self):
        for number in range(24):
            writer, reader = (self.a, self.b) if number % 2 else (self.b, self.a)
            put = writer.run(FARO, "kv", "put", "shared/t", f"k{number:02}", "n=1")
            self.assertEqual((put.returncode, put.stderr), (0, ""))
            scan = reader.run(FARO, "kv", "scan", "shared/t")
            self.assertEqual((scan.stdout, scan.stderr), ("".join(f"k{n:02}\t1\n" for n in range(number + 1)), ""))

    def test_a_rename_that_arrives_after_a_rivals_loses_nothing(self):
        self.a.run(FARO, "kv", "put", "shared/t", "k", "first=1")
        self.a.hold("000000000002.json")
        late = self.a.start("kv", "put", "shared/t", "k", "a=1")
        self.a.await_held("000000000002.json")
        self.b.run(FARO, "kv", "put", "shared/t", "k", "b=2")
        self.a.release("000000000002.json")
        self.finish(late)
        self.assertEqual(self.b.run(FARO, "kv", "get", "shared/t", "k").stdout, "k\t1\t2\t1\n")


class Fencing(NfsTest):
    """These clients never learn that a name has changed, so the fence cannot depend on that."""

    MOUNT = ("deaf",)

    def depose_while_it_renames_to(self, name, *options):
        """The rename has left the old master's host, and reaches the server after the fence."""
        self.a.hold(name)
        old = self.a.start_job(*options)
        self.a.await_held(name)
        old.process.send_signal(signal.SIGSTOP)
        (self.out / "part-r-00000").unlink(missing_ok=True)
        self.place("hold.map")
        new = self.b.start_job("--resume", *options)
        self.await_waiters("map")
        before = self.names()
        self.a.release(name)
        old.process.send_signal(signal.SIGCONT)
        wait_until(lambda: old.process.poll() is not None or self.names() != before, "the old master")
        self.assertEqual(self.names(), before)
        self.assertIn("another run has taken over", self.finish_early(old).stderr)
        self.remove("hold.map")
        return new

    def finish_early(self, run):
        self.assertEqual(run.wait().status, 1, run.stderr)
        return run

    def test_it_cannot_publish_a_part(self):
        self.assert_right(self.depose_while_it_renames_to("part-r-00002"))

    def test_it_cannot_publish_success(self):
        self.assert_right(self.depose_while_it_renames_to("_SUCCESS"))

    def test_it_cannot_publish_from_a_directory_within_its_staging(self):
        self.write("keys", "x\t1\ny\t2\n")
        self.write("map.sh", "while [ -e gates/hold ]; do touch gates/at; sleep 0.02; done; cat\n")
        job = "streaming", "-input", "keys", "-output", OUT, "-mapper", "sh map.sh", "--output-by-key"
        self.a.hold("part-00000")
        old = self.a.start(*job)
        self.a.await_held("part-00000")
        self.place("hold")
        new = self.b.start(*job, "--resume")
        wait_until((self.gates / "at").exists, "the new master's map")
        self.a.release("part-00000")
        old.wait()
        self.assertEqual((self.names(), [*self.out.glob(".faro/files/*")]), ({}, []))
        self.finish_early(old)
        self.remove("hold")
        self.finish(new)
        self.assertEqual((self.out / "y/part-00000").read_text(), "y\t2\n")

    def test_it_notices_although_it_has_nothing_to_publish(self):
        self.place("hold.map")
        old = self.a.start_job()
        self.await_waiters("map")
        new = self.b.start_job("--resume")
        old.wait(limit=30)
        self.assertIn("another run has taken over", old.stderr)
        self.remove("hold.map")
        self.assert_right(new)

    def test_a_standby_takes_over_from_it(self):
        self.a.hold("part-r-00002")
        run = self.start_ranks(*IMPATIENT, *NO_BACKUPS)
        self.a.await_held("part-r-00002")
        self.place("hold.commit.2")
        master = run.ranks()[0]
        os.kill(master, signal.SIGSTOP)
        wait_until(lambda: (2, 1) in (waiter[:2] for waiter in self.waiters("commit")), "the standby")
        self.a.release("part-r-00002")
        os.kill(master, signal.SIGCONT)
        wait_until(lambda: has_ended(master), "the old master to leave")
        self.assertNotIn("part-r-00002", self.names())
        self.remove("hold.commit.2")
        self.assert_whole()

    def test_resuming_reads_the_log_to_its_end(self):
        self.place("hold.map", "hold.commit.5")
        first = self.a.start_job("--checkpoint", "shared/saves")
        self.await_waiters("map")
        self.await_logged("epoch")
        self.assertIn('"epoch"', self.b.run("cat", f"{OUT}/.faro/epoch-1/events.jsonl").stdout)
        self.remove("hold.map")
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        first.kill()
        self.remove("hold.commit.5")
        self.finish(self.b.start_job("--checkpoint", "shared/saves", "--resume"))
        self.assert_whole()
        started = self.since_last_epoch("start", kind="reduce")
        self.assertEqual([event["task"] for event in started], [5])


class Looking(NfsTest):
    """What one host has made, another finds, although it has just looked in vain."""

    def test_a_worker_finds_an_output_that_it_had_missed(self):
        self.assertTrue(self.b.run("stat", OUT).returncode)
        self.assertTrue(self.b.run("stat", "shared/saves").returncode)
        self.place("hold.reduce")
        run = self.start_ranks("--checkpoint", "shared/saves")
        wait_until(lambda: len(self.waiters("reduce")) == 2 or self.logged("fail"), "both ranks")
        self.remove("hold.reduce")
        self.assertEqual(self.logged("fail"), [])
        self.assertEqual(run.wait().status, 0, run.stderr)
        self.assert_whole()

    def test_resuming_finds_an_output_that_it_had_missed(self):
        self.assertTrue(self.b.run("stat", OUT).returncode)
        self.finish(self.a.start_job())
        self.assertIn("nothing ran", self.finish(self.b.start_job("--resume")).stdout)

    def test_resuming_does_not_take_a_moved_output_for_the_new_one(self):
        self.finish(self.b.start_job())
        self.a.run("mv", OUT, "shared/earlier")
        self.finish(self.b.start_job("--resume"))
        self.assertTrue((self.out / "_SUCCESS").exists())

    def test_a_job_finds_an_input_that_it_had_missed(self):
        self.assertTrue(self.b.run("stat", "shared/words").returncode)
        self.a.run("sh", "-c", "echo a b a > shared/words")
        self.finish(self.b.start("run", "wordcount", "shared/words", "counts"))
        self.assertEqual(parts(self.dir / "counts"), {"part-r-00000": b"a\t2\nb\t1\n"})
