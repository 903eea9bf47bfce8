"""A slow file system, or one that stands still, delays a job and does nothing else to it."""

import signal

from harness import FaroTest, events, wait_until
from slow_files import SlowFiles
from test_faults_base import IMPATIENT, RESTARTS, FaultTest, in_place_only
from test_serve_base import ServerTest

STALL = 3.5  # well past the timeout, and long enough to be told of


class Stalls(FaultTest):
    def stall(self, call, name, seconds=STALL):
        self.slow = SlowFiles(self, self.out, stall_s=seconds, stall_call=call, stall_name=name)
        self.env |= self.slow.env

    def assert_unharmed(self, run):
        self.assert_right(run)
        self.assertTrue(self.slow.has_stalled)
        self.assertEqual(self.logged("rank_lost"), [])
        self.assertEqual(len(self.logged("epoch")), 1)
        self.assertEqual(self.slow.calls_on_loop, [])

    def test_while_the_output_is_claimed(self):
        self.stall("mkdir", "epoch-1")
        self.assert_unharmed(self.start_job(*IMPATIENT))

    def test_while_the_log_is_written(self):
        self.stall("write", "events.jsonl")
        self.assert_unharmed(self.start_job(*IMPATIENT))

    def test_no_task_runs_before_the_log_has_the_jobs_files(self):
        self.stall("write", "events.jsonl", seconds=1)
        self.place("hold.map.0")
        run = self.start_job()
        self.await_waiters("map")
        self.assertTrue(self.logged("sources"))
        self.remove("hold.map.0")
        self.assert_right(run)

    def test_while_a_part_is_published(self):
        self.stall("rename", "part-")
        self.assert_unharmed(self.start_job(*IMPATIENT))

    def test_while_the_log_is_synced(self):
        self.stall("sync", "events.jsonl")
        self.assert_unharmed(self.start_job(*IMPATIENT))

    def test_before_success(self):
        self.stall("rename", "_SUCCESS")
        self.assert_unharmed(self.start_job(*IMPATIENT))

    def test_while_a_standby_takes_over(self):
        self.stall("mkdir", "epoch-2")
        self.assert_right(self.start_job(*IMPATIENT, "--inject", "kill,rank=master,at=shuffle"))
        self.assertTrue(self.slow.has_stalled)
        self.assertEqual([event["rank"] for event in self.logged("rank_lost")], [] if RESTARTS else [0])
        self.assertEqual([event["master"] for event in self.logged("epoch")], [0, 0 if RESTARTS else 1])

    @in_place_only
    def test_a_rank_that_dies_meanwhile_is_noticed(self):
        self.stall("write", "events.jsonl")
        self.place("hold.map.0")
        run = self.start_job(*IMPATIENT)
        wait_until(lambda: self.slow.has_stalled, "the stall")
        self.strike(run, 2, signal.SIGKILL)
        self.remove("hold.map.0")
        self.assert_right(run)
        self.assertEqual([event["rank"] for event in self.logged("rank_lost")], [2])

    def test_a_job_that_is_stopped_meanwhile_can_be_resumed(self):
        self.stall("rename", "part-", seconds=2)
        self.place("hold.commit.5")
        run = self.start_job()
        wait_until(lambda: self.slow.has_stalled, "the stall")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        self.remove("hold.commit.5")
        self.assert_right(self.start_job("--resume"))


class Progress(FaroTest):
    def test_it_says_what_the_job_waits_for(self):
        self.write("in", "a b\n")
        slow = SlowFiles(self, self.dir / "out", stall_s=STALL, stall_call="rename", stall_name="part-")
        run = self.faro("run", "wordcount", "in", "out", env=slow.env)
        self.assertIn("waiting for the file system to publish part-r-00000\n", run.stderr)

    def test_it_names_a_task_that_stands_still(self):
        self.write("in", "a b\n")
        slow = SlowFiles(self, self.dir / "saves", stall_s=7, stall_call="write", stall_name="slot")
        run = self.faro("run", "wordcount", "--checkpoint", "saves", "in", "out", env=slow.env)
        self.assertIn("waiting for map 0 on rank 0\n", run.stderr)

    def test_many_slow_calls_lose_no_rank(self):
        self.write("in.csv", "kind,n\n" + "".join(f"k{n % 150},{n}\n" for n in range(600)))
        slow = SlowFiles(self, self.dir / "out", delay_ms=2)
        self.faro("-np", 4, "run", "bin", *IMPATIENT, "-D", "by=kind", "in.csv", "out", env=slow.env)
        self.assertEqual(len(list(self.dir.glob("out/kind=*/part-*"))), 150)
        self.assertNotIn("rank_lost", {event["event"] for event in events(self.dir / "out")})
        self.assertEqual(slow.calls_on_loop, [])


class Server(ServerTest):
    def test_a_stalled_job_holds_up_no_other(self):
        slow = SlowFiles(self, self.dir / "stalled", stall_s=600, stall_call="rename", stall_name="part-")
        server = self.start("serve", env=slow.env)
        self.wait_for_ready(server)
        stalled = self.detach(*self.word_count("stalled"))
        wait_until(lambda: slow.has_stalled, "the stall")
        self.faro("submit", *self.word_count("quick"))
        self.check_word_count("quick")
        self.assertFalse((self.dir / "stalled" / "_SUCCESS").exists())
        self.assertEqual(self.job(stalled)["status"], "running")

    def test_a_stalled_job_can_be_killed_and_stopped(self):
        slow = SlowFiles(self, self.dir / "stalled", stall_s=600, stall_call="mkdir", stall_name="epoch-1")
        server = self.start("-np", 2, "serve", env=slow.env)
        self.wait_for_ready(server)
        killed = self.start("submit", *self.word_count("stalled/1"))
        wait_until(lambda: slow.has_stalled, "the stall")
        self.faro("job", "-kill", 1)
        self.assertIn("killed", self.finish(killed, 1).stderr)
        stopped = self.start("submit", *self.word_count("stalled/2"))
        wait_until(lambda: len(self.faro("job", "-list", "--json").json["jobs"]) == 2, "the second job")
        self.stop(server)
        self.finish(stopped, 75)
