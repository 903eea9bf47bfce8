"""Ranks that die or pause while the store is being written."""

import contextlib
import os
import shutil
import signal
import time
import unittest

from harness import FARO, parts, wait_until
from test_faults_base import (
    IMPATIENT,
    RESTARTS,
    FaultTest,
    fault_free_answer,
    job_arguments,
    record_counters,
    send,
)
from test_serve_base import ServerTest
from test_store_base import BLOCK, SMALL_BLOCKS, StoreMixin, StoreTest, seeded, tree

CONTENT = os.urandom(6 << 20)
HALF = 4 << 20


class Put(StoreTest):
    def was_cut_short(self, run):
        """A restart takes with it the blocks that were under way."""
        failed = RESTARTS and run.wait().status != 0
        self.finish(run, 1 if failed else 0)
        return failed

    def put_despite(self, rank, signal_number, *options):
        options = "--racks", 2, "-D", "dfs.blocksize=2500000", *options
        run, pipe = self.start_piped_put("/file", *options, ranks=4)
        pipe.write(CONTENT[:HALF])
        wait_until(lambda: self.replicas() and list(self.store.glob("*/incoming/*")), "a block")
        send(run.ranks()[rank], signal_number)
        with contextlib.suppress(BrokenPipeError), pipe:
            pipe.write(CONTENT[HALF:])
        if self.was_cut_short(run):
            self.assertEqual(self.names(), [])
            self.fs("-put", self.write("file", CONTENT), "/", ranks=4)
        self.assertTrue(self.cat("/file") == CONTENT)
        self.fs("-mkdir", "/later")
        self.assert_sound()

    def test_a_rank_is_killed(self):
        self.put_despite(2, signal.SIGKILL)

    def test_the_master_is_killed(self):
        self.put_despite(0, signal.SIGKILL)

    def test_the_master_is_paused(self):
        self.put_despite(0, signal.SIGSTOP, *IMPATIENT)

    def test_the_master_is_killed_while_all_ranks_copy_a_tree(self):
        for number in range(300):
            self.write(f"tree/{number % 5}/{number}", CONTENT[number : number * 100])
        run = self.start("-np", 4, "fs", *SMALL_BLOCKS, "-put", "tree", "/")
        master = wait_until(lambda: run.ranks().get(0), "the master")
        wait_until(lambda: len(self.replicas()) > 100, "some files")
        send(master, signal.SIGKILL)
        if self.was_cut_short(run):
            self.fs(*SMALL_BLOCKS, "-put", "-f", "tree", "/", ranks=4)
        self.assertRegex(run.stderr, r"rank 0( on \S+)?, the master, is lost")
        self.assertEqual(self.get("/tree"), tree(self.dir / "tree"))

    def test_a_signal_leaves_no_half_file(self):
        run, pipe = self.start_piped_put("/file", ranks=2)
        pipe.write(CONTENT[:HALF])
        run.process.terminate()
        self.assertIn("stopped by a signal", self.finish(run, status=1).stderr)
        self.assertEqual(self.names(), [])
        self.assertEqual(list(self.store.glob("*/incoming/*")), [])

    def test_everything_is_killed_at_random_and_the_log_is_cut(self):
        chance = seeded()
        self.fs("--racks", 2, "-mkdir", "/d", ranks=5)
        old, new = CONTENT[: 3 * BLOCK], CONTENT[-5 * BLOCK :]
        self.write("old", old)
        self.write("new", new)
        script = """i=$1; while fs="$0 fs -D dfs.blocksize=16k"; do i=$((i + 1))
            $fs -put old /d/$i && echo $i old && $fs -appendToFile new /d/$i && echo $i both &&
            $fs -put -f new /d/$i && echo $i new && $0 admin -checkpoint >&2 || exit; done"""
        stages = {"none": None, "old": old, "both": old + new, "new": new}
        acknowledged = {}
        for round_number in range(int(os.environ.get("FARO_TEST_ROUNDS", 8))):
            run = self.start_command(["sh", "-c", script, FARO, 1000 * round_number])
            wait_until(lambda: os.pread(run.files[0].fileno(), 1, 0), "something to be acknowledged")
            time.sleep(chance.uniform(0, 0.4))
            self.assertIsNone(run.process.poll(), os.pread(run.files[1].fileno(), 9999, 0))
            os.killpg(run.process.pid, signal.SIGKILL)
            wait_until(lambda: not run.processes(), "the end of all")
            acknowledged.update(line.split() for line in run.wait().stdout.splitlines())
            for log in chance.sample(self.logs(), 2):
                os.truncate(log, max(log.stat().st_size - chance.randrange(200), 0))
            found = self.get("/d")
            for name in found.keys() | acknowledged.keys():
                stage = list(stages).index(acknowledged.get(name, "none"))
                self.assertTrue(found.get(name) in list(stages.values())[stage : stage + 2], name)
            self.fs("-mkdir", f"/after-{round_number}")
        self.assert_sound()


class Job(StoreMixin, FaultTest):
    def start_on_store(self, *options):
        *words, _, _ = job_arguments("--racks", 2, *options)
        return self.start("-np", 4, *words, "faro:///in", "faro:///out", env=self.env)

    def start_held(self, gate, *options):
        self.fs("--racks", 2, "-D", "dfs.blocksize=1600", "-put", "in", "/", ranks=4)
        self.place(f"hold.{gate}")
        run = self.start_on_store(*options)
        self.await_waiters(gate, 4)
        return run

    def assert_stored(self, run):
        self.finish(run)
        self.assertIn("_SUCCESS", self.get("/out"))
        self.assertTrue(parts(self.dir / "got") == fault_free_answer().parts, "the output differs")
        self.assertEqual(record_counters(run), fault_free_answer().counters)
        self.fs("-mkdir", "/later")
        self.assert_sound()

    def test_a_rank_and_its_volume_go_during_the_maps(self):
        run = self.start_held("map")
        self.strike(run, 3, signal.SIGKILL)
        shutil.rmtree(self.store / "volume-3")
        self.remove("hold.map")
        self.assert_stored(run)

    def test_the_master_and_its_heir_are_killed_before_the_commits(self):
        run = self.start_held("commit")
        ranks = run.ranks()
        for rank in (0, 1):
            send(ranks[rank], signal.SIGKILL)
        self.remove("hold.commit")
        self.assert_stored(run)

    def test_a_paused_master_wakes_to_find_a_successor(self):
        run = self.start_held("reduce", *IMPATIENT)
        pid = self.strike(run, 0, signal.SIGSTOP)
        wait_until(lambda: self.start("fs", "-test", "-e", "/out/.faro/epoch-2").wait().status == 0, "it")
        send(pid, signal.SIGCONT)
        self.remove("hold.reduce")
        self.assert_stored(run)

    def test_a_job_that_lost_everything_resumes(self):
        self.start_held("commit").kill()
        shutil.rmtree(self.tmp)
        self.tmp.mkdir()
        self.remove("hold.commit")
        self.assert_stored(self.start_on_store("--resume"))


class Server(StoreMixin, ServerTest):
    def test_a_server_heals_by_itself_under_a_new_leader(self):
        server = self.serve("--racks", 2, ranks=5)
        files = self.put_tree(ranks=0, racks=0)
        count = len(self.replicas())
        send(server.ranks()[0], signal.SIGKILL)
        (self.store / "volume-0").rename(self.dir / "gone")
        wait_until(lambda: len(self.replicas()) == count, "new replicas")
        self.assertEqual(self.get("/tree"), files)
        self.admin("-recover")
        self.assert_sound()
        self.stop(server)


if __name__ == "__main__":
    unittest.main()
