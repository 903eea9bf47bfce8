"""A lost partition is made again alone."""

import os
import random
import signal

from graph_model import JOIN, LEFT, RIGHT, TWICE, UNSAVED, GraphTest
from harness import events, tasks_of, wait_until
from test_faults_base import RESTARTS

RANKS = 3


class LostPartitions(GraphTest):
    def start_gated(self, *options):
        self.gate = self.dir / "gate"
        self.gate.mkdir()
        run = self.start_graph(RANKS, "--slots", 1, "-D", "gate=gate", *options)
        wait_until((self.gate / "reached").exists, "the driver's gate")
        wait_until(lambda: sum(e["event"] == "step" for e in events(self.dir / "out")) == 4, "the log")
        self.before = len(events(self.dir / "out"))
        return run

    def kill(self, run, rank):
        os.kill(run.ranks()[rank], signal.SIGKILL)
        if RESTARTS:
            wait_until(lambda: len(self.logged("epoch", 0)) == 2, "the restart")
        else:
            wait_until(lambda: self.logged("rank_lost", 0, rank=rank), "the loss")

    def lost_with(self, rank, step, kind):
        """A restart loses what every rank has made."""
        done = events(self.dir / "out")[: self.before]
        wanted = {"event": "done", "step": step, "kind": kind, **({} if RESTARTS else {"rank": rank})}.items()
        return tasks_of(*(event for event in done if wanted <= event.items()))

    def started_again(self, step, kind):
        """It goes by the attempts' ends, since a span may be cut after its start."""
        later = [e for e in events(self.dir / "out")[self.before :] if e["event"] in ("done", "fail", "kill")]
        return tasks_of(*(e for e in later if (e.get("step"), e["kind"]) == (step, kind)))

    def assert_only_its_work_ran_again(self, rank):
        self.assertIn(len(self.lost_with(rank, LEFT, "reduce")), [6] if RESTARTS else range(1, 6))
        for kind in "map", "reduce":
            self.assertEqual(self.started_again(LEFT, kind), self.lost_with(rank, LEFT, kind))
        doubled = self.lost_with(rank, TWICE, "map")
        self.assertEqual(self.started_again(TWICE, "map"), doubled)
        # Of the step before that, only what those maps read.
        lost = self.lost_with(rank, RIGHT, "reduce")
        self.assertEqual(self.started_again(RIGHT, "reduce"), [part for part in lost if part in doubled])
        self.assertEqual(len(self.logged("job", LEFT)), 1 + RESTARTS)

    def test_with_a_worker(self):
        run = self.start_gated(*UNSAVED)
        self.kill(run, 1)
        (self.gate / "open").touch()
        self.assert_right(run)
        self.assert_only_its_work_ran_again(1)

    def test_with_the_master(self):
        run = self.start_gated(*UNSAVED)
        self.kill(run, 0)
        (self.gate / "open").touch()
        self.assert_right(run)
        self.assert_only_its_work_ran_again(0)

    def test_while_the_last_job_reads_them(self):
        run = self.start_gated(*UNSAVED)
        (self.gate / "hold").touch()
        (self.gate / "open").touch()
        wait_until(lambda: len(self.logged("start", JOIN)) >= RANKS, "the last job's maps")
        self.kill(run, 1)
        (self.gate / "release").touch()
        self.assert_right(run)
        # A map elsewhere may have fetched one of them already.
        for kind in "map", "reduce":
            self.assertLessEqual({*self.started_again(LEFT, kind)}, {*self.lost_with(1, LEFT, kind)})
        self.assertEqual(len(self.logged("epoch", 0)), 1 + RESTARTS)

    def test_saved_ones_are_restored_alone(self):
        run = self.start_gated()
        self.kill(run, 2)
        (self.gate / "open").touch()
        self.assert_right(run)
        restored = [part for event in self.logged("restore", LEFT) for part in event["parts"]]
        self.assertEqual(sorted(restored), self.lost_with(2, LEFT, "reduce"))
        self.assertEqual([self.started_again(step, "map") for step in (LEFT, RIGHT, TWICE)], [[]] * 3)

    def test_losses_at_random(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("FARO_TEST_SEED", seed)
        chance = random.Random(seed)
        for number in range(int(os.environ.get("FARO_TEST_ROUNDS", 3))):
            options = [*chance.choice([(), UNSAVED, UNSAVED]), "--shuffle", chance.choice(["pull", "alltoall"])]
            for rank in chance.sample(range(4), 2):
                at = chance.choice(["start", "map:50%", "shuffle", "reduce:50%"])
                options += ["--inject", f"kill,rank={rank},step={chance.randint(1, 5)},at={at}"]
            with self.subTest(seed=seed, options=options):
                self.assert_right(self.start_graph(4, *options, output=f"out{number}"), f"out{number}")
