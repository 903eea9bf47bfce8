"""Backup attempts, and what becomes of the loser."""

import os
import signal

from harness import tasks_of, wait_until
from test_faults_base import (
    IMPATIENT,
    MAPS,
    NO_BACKUPS,
    REDUCERS,
    FaultTest,
    has_ended,
    in_place_only,
    process_state,
    send,
)

OUTRUN = "another attempt finished first"


class Speculation(FaultTest):
    def assert_backup_won(self, kind, straggler):
        (backup,) = self.logged("start", kind=kind, task=straggler.task, backup=True)
        self.assertNotEqual(backup["rank"], straggler.rank)
        (done,) = self.logged("done", kind=kind, task=straggler.task)
        self.assertEqual(done["rank"], backup["rank"])
        (kill,) = (e for e in self.logged("kill", kind=kind) if straggler.task in tasks_of(e))
        self.assertEqual((kill["rank"], kill["reason"]), (straggler.rank, OUTRUN))

    def test_a_stuck_map_is_backed_up_and_killed(self):
        self.place("catch.map.5", "hold.commit")
        run = self.start_job()
        (straggler,) = self.await_waiters("map")
        wait_until(lambda: has_ended(straggler.pid), "the loser to be killed")
        self.assertIsNone(run.process.poll())
        self.remove("hold.commit")
        self.assert_right(run)
        self.assert_backup_won("map", straggler)

    def test_a_stuck_reducer_is_backed_up(self):
        self.place("catch.reduce.4")
        run = self.start_job()
        (straggler,) = self.await_waiters("reduce")
        self.assert_right(run)
        self.assert_backup_won("reduce", straggler)

    def wake_a_loser_with_a_whole_part(self, kind, gate, *options, reducers):
        """Its rank stops, it writes all of its part, and its backup wins before the rank wakes."""
        self.place(f"hold.{gate}")
        run = self.start_job(*options, reducers=reducers)
        waiters = sorted(self.await_waiters(gate, 4), key=lambda waiter: waiter.rank)
        last, loser = waiters[1:3]
        rank = self.strike(run, loser.rank, signal.SIGSTOP)
        self.place(f"hold.{gate}.{last.task}")
        self.remove(f"hold.{gate}")
        self.await_logged("done", kind=kind, task=loser.task)
        part = self.out / f"part-{kind[0]}-{loser.task:05}"
        published = part.stat()
        os.kill(rank, signal.SIGCONT)
        wait_until(lambda: (process_state(rank) or "Z")[0] in "SZ", "the rank to catch up")
        self.remove(f"hold.{gate}.{last.task}")
        self.assert_right(run, reducers=reducers)
        self.assertEqual(part.stat().st_ino, published.st_ino)
        self.assertEqual(len(self.logged("done", kind=kind, task=loser.task)), 1)

    def test_a_losing_map_that_wakes_commits_nothing(self):
        self.wake_a_loser_with_a_whole_part("map", "map", "--rank-timeout", "10m", reducers=0)

    @in_place_only
    def test_a_losing_reducer_that_wakes_commits_nothing(self):
        self.wake_a_loser_with_a_whole_part("reduce", "commit", *IMPATIENT, reducers=4)

    def test_a_reducer_paused_just_before_its_commit_is_outrun(self):
        self.place("catch.commit.2")
        run = self.start_job()
        (loser,) = self.await_waiters("commit")
        send(loser.pid, signal.SIGSTOP)
        self.remove("caught.commit")
        self.await_logged("done", kind="reduce", task=loser.task)
        send(loser.pid, signal.SIGCONT)
        self.assert_right(run)
        self.assert_backup_won("reduce", loser)

    def test_backups_finish_a_job_before_a_stopped_rank_times_out(self):
        self.place("hold.map")
        run = self.start_job("--rank-timeout", "10m", reducers=0)
        self.await_waiters("map", 4)
        self.strike(run, 2, signal.SIGSTOP)
        self.remove("hold.map")
        self.assert_right(run, reducers=0)
        self.assertEqual(self.lost_ranks(), set())

    def test_a_healthy_job_has_no_backups(self):
        waits = ("-D", "map.wait=8000", "-D", "reduce.wait=20000")
        run = self.assert_right(self.start_job(*waits, ranks=6))
        self.assertEqual(run.counter("TOTAL_LAUNCHED_MAPS"), MAPS)
        self.assertEqual(run.counter("TOTAL_LAUNCHED_REDUCES"), REDUCERS)

    def test_without_speculation_a_stuck_map_has_to_time_out(self):
        self.place("catch.map.5")
        self.assert_right(self.start_job(*NO_BACKUPS, "--task-timeout", "1500ms"))
        self.assertEqual(self.logged("start", backup=True), [])
        (failure,) = self.logged("fail")
        self.assertEqual(tasks_of(failure)[-1], 5)
        self.assertIn("timed out", failure["cause"])
