"""Keyed tables under kills, rivals and lost ranks."""

import os
import shlex
import signal
import time

from harness import FARO, parts, wait_until
from kv_harness import GATED_LOOKUP, KeyedTest
from slow_files import SlowFiles
from test_store_base import seeded

ROWS = "id,n\n" + "".join(f"k{n:05},{n}\n" for n in range(6000))
LOAD = "kv", "load", "t", "--key", "id", "in.csv", "--reducers=3", "--range-size=16K", "--rank-timeout=2s"
# The calls before which a load's finishing task, or then its master, can be caught.
MOMENTS = {
    "while it takes the parts": ("rename", "-000002"),
    "before it publishes": ("open", ".draft"),
    "after it has published": ("open", "/staging/finish-"),
    "before _SUCCESS": ("rename", "_SUCCESS"),
}


class Finishing(KeyedTest):
    def start_stalled(self, moment, seconds=1.5):
        self.load("id,n\nk00001,old\nother,old\n", "--overwrite", "--keep=1", name="old.csv")
        self.before = self.version()
        self.write("in.csv", ROWS)
        slow = SlowFiles(self, self.dir, stall_s=seconds, stall_call=moment[0], stall_name=moment[1])
        run = self.start("-np", "2", *LOAD, env=slow.env)
        ranks = wait_until(lambda: len(run.ranks()) == 2 and run.ranks(), "the ranks")
        wait_until(lambda: slow.has_stalled, "the stall")
        return run, ranks

    def assert_loaded_once(self, puts=0, corrected="1"):
        self.assertEqual(self.version(), self.before + 1 + puts)
        expected = ROWS.replace("k00001,1\n", f"k00001,{corrected}\n") + "other,old\n"
        self.assertEqual(self.scan("--header"), expected.replace(",", "\t"))
        self.kv("put", "t", "other", "n=old")
        self.assertEqual(self.stray_files(), set())

    def test_a_successor_adds_the_version_once(self):
        for name, moment in MOMENTS.items():
            with self.subTest(name):
                run, ranks = self.start_stalled(moment)
                os.kill(ranks[0], signal.SIGKILL)
                self.finish(run)
                self.assert_loaded_once()

    def test_resume_does_not_undo_a_later_change(self):
        for name, moment in MOMENTS.items():
            with self.subTest(name):
                run, _ = self.start_stalled(moment, 60)
                run.kill()
                was_published = self.version() > self.before
                self.assertEqual(was_published, name.startswith(("after", "before _")))
                self.assertEqual(len(self.rows()), 6001 if was_published else 2)
                self.kv("put", "t", "k00001", "n=mine")
                self.faro(*LOAD, "--resume")
                self.assert_loaded_once(1, "mine" if was_published else "1")

    def test_a_run_that_wakes_after_it_was_taken_over_adds_nothing(self):
        for name, moment in list(MOMENTS.items())[:2]:
            with self.subTest(name):
                run, _ = self.start_stalled(moment)
                sleepers = list(run.processes())
                for pid in sleepers:
                    os.kill(pid, signal.SIGSTOP)
                self.faro(*LOAD, "--resume")
                self.kv("put", "t", "k00001", "n=mine")
                for pid in sleepers:
                    os.kill(pid, signal.SIGCONT)
                run.wait()
                self.assert_loaded_once(1, "mine")


class Rivals(KeyedTest):
    def test_the_same_load_at_once_is_not_told_to_remove_the_table(self):
        self.write("in.csv", ROWS)
        slow = SlowFiles(self, self.dir, stall_s=1.5, stall_call="mkdir", stall_name="/.jobs/")
        first = self.start(*LOAD, env=slow.env)
        wait_until(lambda: slow.has_stalled, "the stall")
        self.faro(*LOAD)
        self.assertIn("the same command has just begun to write to t", self.finish(first, 1).stderr)

    def test_the_same_compaction_waits_for_its_turn(self):
        self.load(ROWS)
        for is_killed in False, True:
            before = self.version()
            slow = SlowFiles(self, self.dir, stall_s=60 if is_killed else 1, stall_call="open", stall_name=".draft")
            first = self.start("kv", "compact", "t", env=slow.env)
            wait_until(lambda slow=slow: slow.has_stalled, "the stall")
            second = self.start("kv", "compact", "t")
            if is_killed:
                first.kill()
            else:
                self.finish(first)
            self.finish(second)
            self.assertEqual(self.version(), before + 2 - is_killed)
            self.assertEqual(list(self.dir.glob("t/.jobs/*.turns")), [])

    def test_no_acknowledged_change_is_lost_to_a_rival_or_a_kill(self):
        """Each writer counts up in a column of its own in one row, and in rows of its own."""
        rng, faro = seeded(), shlex.quote(FARO)
        self.load(ROWS, "--range-size=16K")
        loops = {
            "a": f"{faro} kv put t shared a=$n",
            "b": f"{faro} kv put t shared b=$n",
            "c": f"printf 'id,c\\nshared,%s\\nc%s,1\\n' $n $n > c.csv; {faro} kv load t --quiet --key id c.csv",
            "compactions": f"{faro} kv compact t --quiet",
        }

        def start(name):
            count = f"n=$(wc -l < {name}.done); while n=$((n + 1)); do"
            return self.start_command(["sh", "-ec", f"{count} {loops[name]}; echo >> {name}.done; done"], env=environment)

        def done(name):
            return (self.dir / f"{name}.done").stat().st_size

        environment = self.without_file_locks()
        for name in loops:
            self.write(f"{name}.done", "")
        writers = {name: start(name) for name in loops}
        while min(map(done, loops)) < 8:
            time.sleep(rng.random() / 20)
            victim = rng.choice(list(loops))
            self.assertIsNone(writers[victim].process.poll(), writers[victim].printed())
            writers[victim].kill()
            while writers[victim].processes():
                writers[victim].kill()
            least = {name: done(name) for name in "abc"}
            rows = {row["id"]: row for row in self.rows()}
            seen = {name: int(rows.get("shared", {}).get(name, 0)) for name in least}
            self.assertTrue(all(least[name] <= seen[name] for name in least), (least, seen))
            self.assertLessEqual(seen.get(victim, 0), done(victim) + 1)
            self.assertEqual(len(rows), 6000 + ("shared" in rows) + seen["c"])
            writers[victim] = start(victim)


class Readers(KeyedTest):
    def setUp(self):
        super().setUp()
        self.load(ROWS, "--range-size=8K", "--keep=1")

    def replace_everything(self):
        self.load("id,n\nk00001,new\n", "--overwrite", name="new.csv")
        self.kv("compact", "t")

    def test_a_slow_scan_keeps_its_version(self):
        self.load("id,n\n" + "".join(f"k{n:05},{n:0100}\n" for n in range(6000)))
        expected = self.scan()
        run = self.start_command(["sh", "-c", f"{shlex.quote(FARO)} kv scan t | (until [ -e go ]; do sleep .01; done; cat)"])
        wait_until(lambda: os.listdir(self.dir / "t/readers"), "the reader")
        self.replace_everything()
        self.write("go", "")
        self.assertEqual(self.finish(run).stdout, expected)
        self.assertEqual(self.stray_files(), set())

    def assert_one_version(self, job, expected):
        for fault in "master", "everything":
            with self.subTest(fault):
                self.load(ROWS, "--overwrite")
                gate = self.write("hold", "")
                (self.dir / "held").unlink(missing_ok=True)
                command = "-np", "2", *(fault if word == "{}" else word for word in job), "--slots=1", "--rank-timeout=2s"
                run = self.start(*command)
                wait_until((self.dir / "held").exists, "the gate")
                wait_until(lambda: os.listdir(self.dir / "t/readers"), "the job's hold")
                self.replace_everything()
                if fault == "master":
                    os.kill(run.ranks()[0], signal.SIGKILL)
                else:
                    run.kill()
                    self.kv("put", "t", "k00002", "n=new")
                    run = self.start(*command, "--resume")
                gate.unlink()
                self.finish(run)
                self.assertEqual(b"".join(parts(self.dir / fault).values()).decode(), expected)
                self.kv("put", "t", "k00002", "n=new")
                self.assertEqual(self.stray_files(), set())

    def test_a_job_reads_one_version(self):
        self.write("gate.sh", "#!/bin/sh\ntouch {0}/held; while [ -e {0}/hold ]; do sleep .01; done; cat\n".format(self.dir)).chmod(0o755)
        job = "streaming", "-input", "t", "-output", "{}", "-mapper", "./gate.sh", "-numReduceTasks", "0", "--split-size=16K"
        self.assert_one_version([*job, "--exact-lines"], self.scan())

    def test_a_job_looks_up_in_one_version(self):
        self.write("look.c", GATED_LOOKUP)
        self.write("keys", "".join(f"k{n:05}\n" for n in range(6000)))
        self.assert_one_version(["run", "look.c", "keys", "{}", "--split-size=4K"], self.scan())
