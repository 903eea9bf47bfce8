"""Each record counts once under --follow, whatever is killed and whoever else follows.

FARO_TEST_SEED repeats the choices of a soak, and FARO_SOAK_ROUNDS makes it longer.
"""

import gzip
import os
import random
import shutil
import signal
import threading
import time
from pathlib import Path

from follow_harness import COUNTS, LINES, WORDS, FollowTest, command
from harness import parts, wait_until
from test_faults_base import IMPATIENT
from test_nfs import Host
from test_store_base import seeded

GATED = "streaming", "-mapper", "sh gate.sh", "-reducer", "NONE", "--exact-lines", "--speculation=off"
GATE = "touch waiting; until [ -e open ]; do sleep 0.01; done; cat\n"


class Writer(threading.Thread):
    """Writes lines in any pieces, and rotates its logs in each of logrotate's ways. All stays in the directory."""

    def __init__(self, directory, seed):
        super().__init__(daemon=True)
        self.directory, self.random, self.is_to_stop = directory, random.Random(seed), threading.Event()
        self.lines = self.rotations = 0
        self.written = []

    def text(self):
        lines = []
        for _ in range(self.random.choice([1, 3, 200])):
            self.lines += 1
            lines.append(f"line{self.lines} word{self.random.randrange(50)}" + self.random.choice(["\n", "\r\n"]))
        self.written += lines
        return "".join(lines).encode()

    def dribble(self, path, data):
        cut = self.random.randrange(len(data))
        with path.open("ab", buffering=0) as file:
            file.write(data[:cut])
            time.sleep(self.random.random() / 200)
            file.write(data[cut:])

    def rotate(self, log):
        self.rotations += 1
        rotated = log.with_name(f"{log.name}.{self.rotations}")
        if self.random.random() < 0.5:
            self.dribble(rotated, log.read_bytes())
            os.truncate(log, 0)
        else:
            log.rename(rotated)
            self.dribble(rotated, self.text())
        if self.random.random() < 0.5:
            self.dribble(rotated.with_name(f"{rotated.name}.gz"), gzip.compress(rotated.read_bytes()))
            rotated.unlink()

    def run(self):
        while not self.is_to_stop.is_set():
            log = self.directory / self.random.choice(["a.log", "b.log"])
            self.dribble(log, self.text())
            if self.random.random() < 0.03:
                self.rotate(log)
            if self.random.random() < 0.02:
                self.dribble(self.directory / f"drop{self.lines}.gz", gzip.compress(self.text()))


class Soak(FollowTest):
    def strike(self, run, kind, chance):
        """Returns the statuses with which the follower may end, or None if it must go on."""
        ranks = run.ranks()
        if kind in ("master", "rank"):
            os.kill(ranks[0 if kind == "master" else chance.choice([1, 2])], signal.SIGKILL)
            return None
        if kind == "everything":
            run.kill()
        elif kind == "signal":
            run.process.send_signal(signal.SIGTERM)
        else:
            keepers = [pid for pid, (name, _) in run.processes().items() if name == "faro-script"]
            os.kill(max(keepers), signal.SIGKILL)
        return {75} if kind == "signal" else {1, 137, -9}

    def await_batch(self, run):
        before = wait_until(lambda: self.lag(run) or run.process.poll() is not None, "the follower")
        self.assertIsNone(run.process.poll(), run.printed()[1])
        wait_until(lambda: self.lag(run)["batches"] > before["batches"] or run.process.poll() is not None, "a batch")
        self.assertIsNone(run.process.poll(), run.printed()[1])

    def soak(self, job):
        chance = seeded()
        (self.dir / "in").mkdir()
        writer = Writer(self.dir / "in", chance.random())
        writer.start()
        self.addCleanup(writer.is_to_stop.set)
        kinds = ["master", "rank", "follower", "everything", "everything", "signal"] * int(os.environ.get("FARO_SOAK_ROUNDS", 1))
        for kind in chance.sample(kinds, len(kinds)):
            ranks = 3 if kind in ("master", "rank") else 0
            run = self.follow(job, *IMPATIENT, "--slots=1", f"--batch-size={chance.choice(['20K', '1G'])}", ranks=ranks)
            self.await_batch(run)
            time.sleep(chance.random() / 10)
            statuses = self.strike(run, kind, chance)
            if statuses is None:
                self.await_batch(run)
                statuses = self.strike(run, "everything", chance)
            self.assertIn(run.wait().status, statuses, run.stderr)
            wait_until(lambda: not run.processes(), "its processes to end")
        writer.is_to_stop.set()
        writer.join()
        self.assertEqual(self.once(job, "--json", "--finished-after=0").json["following"]["waiting_bytes"], 0)
        self.assertLessEqual(len(os.listdir(self.dir / "out/.jobs")), 1)
        self.assertGreater(writer.rotations, 0)
        return writer

    def test_totals(self):
        self.soak(COUNTS)
        self.assertEqual(set(self.scan().splitlines()) ^ set(self.batch_answer(COUNTS, "--quiet").decode().splitlines()), set())

    def test_parts(self):
        writer = self.soak(LINES)
        lines = self.text().decode().splitlines()
        self.assertEqual(set(lines) ^ {line.rstrip() for line in writer.written}, set())
        self.assertEqual(len(lines), len(writer.written))


class Crashes(FollowTest):
    def start_gated(self, *before):
        self.write("gate.sh", GATE)
        run = self.start(*before, *command(GATED, "--follow", "--json"))
        wait_until((self.dir / "waiting").exists, "the mapper")
        return run

    def test_parts_that_are_committed_are_moved_by_the_next_run(self):
        self.write("in/a", "a\n")
        self.once()
        (work,) = (self.dir / "out/.jobs").iterdir()
        self.rename("out/part-0000000001-00000", work / "part-m-00000")
        self.once()
        self.assertEqual(parts(self.dir / "out"), {"part-0000000001-00000": b"a\t1\n"})

    def test_a_file_that_is_rotated_under_its_batch_is_read_again(self):
        self.write("in/a.log", "a\n")
        run = self.start_gated()
        shutil.copy(self.dir / "in/a.log", self.dir / "in/a.log.1")
        self.write("in/a.log", "bb\n")
        self.write("open", "")
        self.await_consumed(run, 5)
        self.interrupt(run)
        self.assertEqual(sorted(self.text().split()), [b"a", b"bb"])

    def test_a_second_follower_on_the_host_is_refused(self):
        self.write("in/a", "a\n")
        run = self.start_gated()
        self.assertIn("is following into out already", self.faro(*command(GATED, "--follow=once"), status=1, limit=9).stderr)
        self.interrupt(run)
        self.assertEqual(self.text(), b"")

    def test_one_that_started_at_the_same_moment_keeps_its_directory(self):
        self.write("in/a", "a\n")
        run = self.start_gated()
        space = next((self.dir / "out/.jobs").iterdir()).name.split("-")[0]
        born = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
        (rival := self.dir / f"out/.jobs/{space}-{os.getpid()}-{born}").mkdir()
        self.write("open", "")
        self.await_consumed(run, 2)
        self.interrupt(run)
        self.assertTrue(rival.exists())

    def test_one_that_was_overtaken_counts_nothing_twice(self):
        """Without its directory, the first looks like one on another host."""
        for job, read in (WORDS, self.text), (COUNTS, self.scan):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            self.write("in/a", "a\n")
            stale = self.follow(job)
            self.await_consumed(stale, 2)
            os.killpg(stale.process.pid, signal.SIGSTOP)
            shutil.rmtree(self.dir / "out/.jobs")
            self.append("in/a", "b\n")
            self.once(job)
            before = read()
            os.killpg(stale.process.pid, signal.SIGCONT)
            self.assertIn("another run is writing out", self.finish(stale, 1).stderr)
            self.assertEqual((read(), len(before)), (before, 8))

    def test_a_batch_that_is_stopped_just_after_its_commit_is_reported(self):
        self.write("in/a", "a\n")
        for _ in range(5):
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            run = self.follow(COUNTS)
            while not list(self.dir.glob("out/versions/*.json")):
                self.assertIsNone(run.process.poll())
            self.interrupt(run)
            self.assertEqual(self.lag(run)["batches"], self.scan().count("a\t1\n"))

    def test_an_injected_fault_strikes_one_batch(self):
        self.write("in/a", "a\n" * 100)
        options = "--follow=once", "--batch-size=100", "--split-size=10", "--inject=kill,rank=0,at=map:50%", *IMPATIENT
        self.assertIn("injecting", self.faro("-np", 2, *command(COUNTS, *options)).stderr)
        self.assertEqual(self.scan(), "a\t100\n")


class OverNfs(FollowTest):
    env = None

    def test_cached_sizes_and_other_device_numbers_do_no_harm(self):
        self.write("server/in/a.log", "one\n")
        (self.dir / "shared").mkdir()
        first, second = Host(self, "a"), Host(self, "b")
        words = *COUNTS, "--json", "shared/in", "shared/out"
        run = first.start(*words, "--follow")
        self.await_consumed(run, 4)
        self.append("server/in/a.log", "two\n")
        wait_until(lambda: self.lag(run)["consumed_bytes"] == 8, "the line", limit=30)
        self.interrupt(run)
        self.append("server/in/a.log", "three\n")
        self.rename("server/in/a.log", "server/in/a.log.1")
        self.finish(second.start(*words, "--follow=once"))
        self.assertEqual(self.scan("server/out"), "one\t1\nthree\t1\ntwo\t1\n")
