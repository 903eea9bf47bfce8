"""A chain of jobs through lost ranks, lost masters and lost launches."""

import os
import random
import signal

from chain_model import LARGE, ChainTest
from harness import events, wait_until
from test_faults_base import RESTARTS

LAST = 9  # past the steps, so it is the job that writes the output


class Losses(ChainTest):
    def logged(self, kind, field, output="out"):
        return {event[field] for event in events(self.dir / output) if event["event"] == kind}

    def test_a_lost_worker(self):
        for step, options in ((4, ()), (4, LARGE), (LAST, LARGE)):
            with self.subTest(step=step, options=options):
                output = f"out{step}{len(options)}"
                fault = f"kill,rank=1,step={step},at=start"
                self.stir(3, *options, "--inject", fault, output=output)
                if RESTARTS:
                    self.assertEqual(len(self.logged("epoch", "world", output)), 2)
                else:
                    self.assertEqual(self.logged("rank_lost", "rank", output), {1})
                self.check_output(output)
                if not options:
                    self.assertEqual(self.runs_of_step(2, output), 1)

    def test_a_lost_master(self):
        self.stir(3, "--inject", "kill,rank=master,step=5,at=shuffle")
        self.assertEqual(self.logged("epoch", "master"), {0} if RESTARTS else {0, 1})
        self.check_output()
        self.assertEqual([self.runs_of_step(step) for step in range(1, 5)], [1] * 4)

    def test_losses_at_random_steps(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("FARO_TEST_SEED", seed)
        chance = random.Random(seed)
        for number in range(int(os.environ.get("FARO_TEST_ROUNDS", 3))):
            options = [*chance.choice([(), LARGE, (*LARGE, "--checkpoint", "saves")])]
            options += ["--shuffle", chance.choice(["pull", "alltoall"])]
            for rank in chance.sample(range(4), 2):
                at = chance.choice(["start", "map:50%", "shuffle", "reduce:50%"])
                options += ["--inject", f"kill,rank={rank},step={chance.randint(1, LAST)},at={at}"]
            with self.subTest(seed=seed, options=options):
                self.stir(4, *options, output=f"out{number}")
                self.check_output(f"out{number}")

    def test_a_step_that_comes_out_differently_makes_the_later_ones_run_again(self):
        self.write("noise", "")
        run = self.stir(3, *LARGE, "-D", "noise=noise", "--inject", "kill,rank=1,step=4")
        self.assertEqual(self.runs_of_step(3), 2)
        self.assertEqual(run.counter("last sum"), run.counter("printed sum"))


class Resume(ChainTest):
    ROUNDS = ("-D", "rounds=60")

    def stop_after_a_few_steps(self, *options):
        pause = ("--inject", "pause,rank=1,step=6,for=1s")
        run = self.start(*self.command(2, *self.ROUNDS, *pause, *options))
        wait_until(lambda: any(e["event"] == "inject" for e in events(self.dir / "out")), "step 6")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)

    def test_saved_steps_do_not_run_again(self):
        options = (*LARGE, "--checkpoint", "saves")
        self.stop_after_a_few_steps(*options)
        self.stir(3, *self.ROUNDS, *options, "--resume")
        self.check_output(rounds=60)
        self.assertEqual([self.runs_of_step(step) for step in range(1, 6)], [1] * 5)
        self.stir(0, *self.ROUNDS, *options, "--resume")
        self.assertEqual(self.runs_of_step(61), 1)

    def test_damaged_saves_are_made_again(self):
        self.stop_after_a_few_steps()
        saves = [path for path in self.dir.glob("out/.faro/saved*/**/*") if path.is_file()]
        self.assertTrue(saves)
        for path in saves:
            path.write_bytes(bytes(byte ^ (i % 97 == 50) for i, byte in enumerate(path.read_bytes())))
        self.stir(0, *self.ROUNDS, "--resume")
        self.check_output(rounds=60)

    def test_changed_parameters_or_input_are_refused(self):
        self.stop_after_a_few_steps()
        self.assertIn("cannot resume", self.stir(0, "-D", "rounds=9", "--resume", status=1).stderr)
        self.write("in", "other\n")
        self.assertIn("cannot resume", self.stir(0, *self.ROUNDS, "--resume", status=1).stderr)
