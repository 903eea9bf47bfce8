"""Every form of --inject, and jobs that may skip bad input."""

import signal

from harness import parts, tasks_of, wait_until
from test_faults_base import (
    IMPATIENT,
    LINES,
    LINES_PER_MAP,
    MAPS,
    NO_BACKUPS,
    RESTARTS,
    SPLIT_SIZE,
    FaultTest,
    has_ended,
    lines_of,
    process_state,
)


def inject(*specs):
    return [word for spec in specs for word in ("--inject", spec)]


class Inject(FaultTest):
    def test_kills_at_each_point(self):
        points = ["start", "map:50%", "shuffle", "reduce:10%"]
        specs = [f"kill,rank={rank},at={point}" for rank, point in enumerate(points, 1)]
        self.place("hold.commit.5")
        run = self.start_job(*inject(*specs), ranks=5)
        if RESTARTS:
            self.await_logged("inject", 4)
            wait_until(lambda: not self.since_last_epoch("inject"), "the last restart")
        else:
            self.await_logged("rank_lost", 4)
        self.assertEqual(sorted(run.ranks()), [*range(5 if RESTARTS else 1)])
        self.remove("hold.commit.5")
        self.assert_right(run)
        fired = self.logged("inject")
        self.assertEqual([event["spec"] for event in fired], specs)
        maps_done = [e["time"] for e in self.logged("done", kind="map") for _ in tasks_of(e)]
        self.assertLess(fired[0]["time"], maps_done[0])
        self.assertGreaterEqual(fired[2]["time"], maps_done[MAPS - 1])

    def test_kills_whoever_leads_once_each(self):
        specs = ["kill,rank=master,at=map:25%", "kill,rank=master,at=reduce:50%"]
        self.assert_right(self.start_job(*inject(*specs)))
        self.assertEqual([event["master"] for event in self.logged("epoch")], [0, 0, 0] if RESTARTS else [0, 1, 2])

    def test_kills_the_only_rank_after_a_time(self):
        self.place("hold.map")
        run = self.start_job(*inject("kill,rank=0,at=200ms"), ranks=1)
        self.await_logged("epoch", 2)
        self.remove("hold.map")
        self.assert_right(run)
        self.assertEqual(len(self.logged("inject")), 1)

    def test_a_pause_stops_the_rank_and_its_executor(self):
        self.place("hold.map")
        run = self.start_job(*inject("pause,rank=1,at=shuffle"), *IMPATIENT, *NO_BACKUPS, ranks=2)
        executor = next(waiter.pid for waiter in self.await_waiters("map", 2) if waiter.rank == 1)
        stopped = [run.ranks()[1], executor]
        self.place("hold.reduce")
        self.remove("hold.map")
        wait_until(lambda: all(process_state(pid)[0] == "T" for pid in stopped), "the pause")
        self.remove("hold.reduce")
        self.assert_right(run)

    def test_short_pauses_lose_nobody(self):
        specs = ["pause,rank=1,at=map:50%,for=300ms", "pause,rank=master,at=shuffle,for=300ms"]
        self.assert_right(self.start_job(*inject(*specs), "--shuffle", "alltoall"))
        self.assertEqual((len(self.logged("inject")), self.lost_ranks()), (2, set()))

    def test_a_long_pause_of_the_master_deposes_it(self):
        self.place("hold.commit")
        run = self.start_job(*inject("pause,rank=master,at=shuffle,for=3s"), *IMPATIENT)
        self.await_logged("inject")
        master = run.ranks()[0]
        self.await_loss(0)
        wait_until(lambda: has_ended(master), "the old master to be gone")
        self.remove("hold.commit")
        self.assert_right(run)

    def test_a_slow_rank_is_outrun(self):
        run = self.start_job(*inject("slow,rank=1,by=1000"), "-D", "map.wait=500")
        self.assert_right(run)
        self.assertTrue(self.logged("kill", kind="map", rank=1))
        self.assertEqual(self.logged("done", kind="map", rank=1), [])

    def test_crashes_cost_an_attempt_each(self):
        specs = ["crash,task=map:3,times=2", "crash,task=reduce:1"]
        run = self.assert_right(self.start_job(*inject(*specs), ranks=2))
        failures = run.counter("NUM_FAILED_MAPS"), run.counter("NUM_FAILED_REDUCES")
        self.assertEqual(failures, (2, 1))
        self.assertIn("signal 11", self.logged("fail")[0]["cause"])

    def test_too_many_crashes_fail_the_job(self):
        run = self.run_job(*inject("crash,task=map:3,times=4"), status=1, ranks=0)
        self.assertIn("map 3 failed 4 times", run.stderr)

    def test_what_cannot_be_done_is_a_usage_error(self):
        unreadable = ["maim,rank=1", "kill", "kill,rank=0,at=map:101%", "slow,rank=0,by=0"]
        impossible = ["kill,rank=1", f"crash,task=map:{MAPS}"]
        for spec in unreadable + impossible:
            with self.subTest(spec):
                self.assertIn(spec, self.run_job(*inject(spec), status=2, ranks=0).stderr)
                self.assertFalse(self.out.exists())
        self.assertIn("0 to 1; faro -np N", self.run_job(*inject("kill,rank=2"), status=2, ranks=2).stderr)


class BadInput(FaultTest):
    BAD = [2, 9]

    def setUp(self):
        super().setUp()
        self.place(*(f"fail.map.{task}" for task in self.BAD))

    def allow(self, percent):
        return "-D", f"mapreduce.map.failures.maxpercent={percent}"

    def assert_skipped(self, run):
        self.finish(run)
        self.assertEqual([skip["map"] for skip in run.json["skipped"]], self.BAD)
        for skip in run.json["skipped"]:
            self.assertRegex(skip["input"], rf"\b{skip['map'] * SPLIT_SIZE}\b")
            self.assertIn(str(self.dir / "in"), skip["input"])
            self.assertIn(f"skipped {skip['input']}", run.stderr)
        self.assertEqual(len(lines_of(parts(self.out))), run.counter("MAP_INPUT_RECORDS"))
        self.assertEqual(run.counter("LINES"), len(LINES) - len(self.BAD) * LINES_PER_MAP)

    def test_every_skipped_range_is_named_even_after_a_takeover(self):
        self.assert_skipped(self.start_job(*self.allow(17), *inject("kill,rank=0,at=shuffle")))

    def test_in_a_map_only_job(self):
        self.assert_skipped(self.start_job(*self.allow(17), ranks=0, reducers=0))

    def test_more_than_the_share_fails_and_a_larger_share_resumes(self):
        self.assertIn("told to fail", self.run_job(*self.allow(16), status=1, ranks=0).stderr)
        self.assert_skipped(self.start_job(*self.allow(50), "--resume", ranks=0))

    def test_resuming_with_no_share_tries_the_skipped_maps_again(self):
        self.place("hold.commit.3")
        run = self.start_job(*self.allow(50), ranks=0)
        self.await_waiters("commit")
        run.process.send_signal(signal.SIGUSR1)
        self.finish(run, 75)
        self.remove("hold.commit.3", *(f"fail.map.{task}" for task in self.BAD))
        self.assert_right(self.start_job("--resume", ranks=0))
