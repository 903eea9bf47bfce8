"""The master is lost, and a standby or a new rank 0 carries on from the event log."""

import os
import signal

from harness import tasks_of, wait_until
from test_faults_base import (
    BULKY,
    IMPATIENT,
    MAPS,
    NO_BACKUPS,
    REDUCERS,
    RESTARTS,
    FaultTest,
    has_ended,
    in_place_only,
    send,
)


class LostMaster(FaultTest):
    def assert_led_by(self, *masters):
        """Or, by restarts, as many times by rank 0."""
        expected = ([0] * len(masters), len(masters)) if RESTARTS else ([*masters], 1)
        self.assertEqual(([event["master"] for event in self.logged("epoch")], self.launches()), expected)

    def assert_first_master_logged_nothing(self):
        first = self.logged("epoch")[0]
        self.assertEqual((first["epoch"] > 1, first["master"] == 0), (True, RESTARTS))

    def part_identities(self):
        return {path.name: path.stat().st_ino for path in self.out.glob("part-*")}

    def test_killed_during_planning(self):
        self.place("hold.plan")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("plan")
        self.strike(run, 0, signal.SIGKILL)
        self.remove("hold.plan")
        self.assert_right(run)
        self.assert_first_master_logged_nothing()

    def test_the_survivors_keep_their_finished_maps(self):
        self.place(f"hold.map.{MAPS - 1}")
        run = self.start_job(*NO_BACKUPS)
        unfinished = self.await_all_spans_but(MAPS - 1)
        lost = self.done_maps(rank=0)
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("epoch", 2)
        self.remove(f"hold.map.{MAPS - 1}")
        self.assert_right(run)
        self.assert_led_by(0, 1)
        again = tasks_of(*self.since_last_epoch("done", kind="map"))
        self.assertEqual(again, [*range(MAPS)] if RESTARTS else sorted(lost + unfinished))

    def test_committed_reducers_are_kept(self):
        self.place("hold.commit.3")
        run = self.start_job(*NO_BACKUPS)
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        before = self.part_identities()
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("epoch", 2)
        self.remove("hold.commit.3")
        self.assert_right(run)
        self.assertEqual([e["task"] for e in self.since_last_epoch("start", kind="reduce")], [3])
        self.assertLess(before.items(), self.part_identities().items())

    def test_killed_twice_in_a_row(self):
        self.place("hold.map.7", "hold.reduce")
        run = self.start_job()
        self.await_waiters("map")
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("epoch", 2)
        self.remove("hold.map.7")
        self.await_waiters("reduce", 3)
        self.strike(run, 0 if RESTARTS else 1, signal.SIGKILL)
        self.await_logged("epoch", 3)
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assert_led_by(0, 1, 2)

    @in_place_only
    def test_the_heir_is_killed_while_it_takes_over(self):
        self.place("hold.reduce")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("reduce")
        self.place("hold.plan.rank1")
        self.strike(run, 0, signal.SIGKILL)
        self.await_waiters("plan")
        self.strike(run, 1, signal.SIGKILL)
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assert_led_by(0, 2)

    @in_place_only
    def test_killed_while_its_heir_is_stopped(self):
        self.place("hold.reduce")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("reduce")
        heir = self.strike(run, 1, signal.SIGSTOP)
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("rank_lost", rank=1)
        os.kill(heir, signal.SIGCONT)
        wait_until(lambda: has_ended(heir), "the heir to leave")
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assert_led_by(0, 2)

    def test_killed_as_an_alltoall_begins(self):
        fault = ("--inject", "kill,rank=master,at=shuffle")
        self.assert_right(self.start_job(*BULKY, "--shuffle", "alltoall", *fault), *BULKY)
        self.assert_led_by(0, 1)

    def wake_a_deposed_master(self, ranks):
        """Its reducer ends during the pause, so it wakes with a part to publish."""
        self.place("hold.commit")
        run = self.start_job(*IMPATIENT, *NO_BACKUPS, ranks=ranks)
        self.await_waiters("commit", ranks)
        self.place("hold.plan")
        master = self.strike(run, 0, signal.SIGSTOP)
        self.remove("hold.commit")
        self.await_waiters("plan")
        self.place("hold.commit")
        self.remove("hold.plan")
        self.await_logged("epoch", 2)
        os.kill(master, signal.SIGCONT)
        wait_until(lambda: has_ended(master), "the old master to leave")
        self.assertEqual(self.part_identities(), {})
        self.remove("hold.commit")
        self.assert_right(run)
        self.assert_led_by(0, 1)

    @in_place_only
    def test_one_that_was_only_paused_cannot_publish(self):
        self.wake_a_deposed_master(ranks=4)

    @in_place_only
    def test_nor_can_it_with_one_other_rank(self):
        self.wake_a_deposed_master(ranks=2)

    @in_place_only
    def test_one_that_wakes_while_its_heir_plans(self):
        self.place("hold.map")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("map", 4)
        self.place("hold.plan")
        master = self.strike(run, 0, signal.SIGSTOP)
        self.await_waiters("plan")
        self.remove("hold.map")
        os.kill(master, signal.SIGCONT)
        wait_until(lambda: has_ended(master), "the old master to leave")
        self.remove("hold.plan")
        self.assert_right(run)
        self.assert_led_by(0, 1)

    def test_one_that_was_paused_during_planning(self):
        self.place("hold.plan.rank0", "hold.reduce")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("plan")
        master = self.strike(run, 0, signal.SIGSTOP)
        self.remove("hold.plan.rank0")
        self.await_waiters("reduce")
        send(master, signal.SIGCONT)
        wait_until(lambda: has_ended(master), "the old master to leave")
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assert_first_master_logged_nothing()
