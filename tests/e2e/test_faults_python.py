"""A Python script outlives lost ranks, and carries on where it was stopped."""

import os
import signal

from harness import events, wait_until
from python_gates import GATED, PRINTED, Gated
from python_harness import ScriptTest

NO_BACKUPS = "--speculation=off"


class Faults(Gated, ScriptTest):
    def setUp(self):
        super().setUp()
        self.script(GATED)

    def lose(self, rank, *placement):
        self.hold("second")
        run = self.start(*placement, "run", "--slots=1", NO_BACKUPS, "job.py")
        self.await_held("second")
        os.kill(run.ranks()[rank], signal.SIGKILL)
        self.let_go("second")
        self.assertEqual(self.finish(run).stdout, PRINTED)
        self.assert_right()
        self.assertEqual(self.ran("script"), ["False"])
        self.assert_ran_once("total", "cache", "first")
        return run

    def test_the_script_outlives_the_master(self):
        self.assertIn("the master, is lost", self.lose(0, "-np", 3).stderr)

    def test_the_script_outlives_a_restart_of_all_ranks(self):
        # The notice depends on who sees the loss first, Faro or Open MPI. The summary does not.
        self.assertRegex(self.lose(1, "-np", 2, "--recovery", "restart").stderr, r"faults .*\b1 restart")

    def test_a_fault_is_injected_once_into_the_first_job_that_has_its_moment(self):
        run = self.faro("-np", 3, "run", "--inject", "kill,rank=1,at=shuffle", "job.py")
        self.assert_right()
        self.assertEqual(run.stdout, PRINTED)
        injected = [[event["event"] for event in events(self.dir / job)].count("inject") for job in ("first", "second")]
        self.assertEqual(injected, [0, 1])

    def stop(self, job, number, *placement, status=75):
        self.hold(job)
        run = self.start(*placement, "run", NO_BACKUPS, "job.py")
        self.await_held(job)
        run.process.send_signal(number)
        run.wait()
        wait_until(lambda: not run.processes(), "all to end")
        self.assertEqual(run.status, status, run.stderr)
        self.let_go(job)
        return run

    def test_resume_skips_finished_jobs_and_says_that_the_script_runs_again(self):
        stopped = self.stop("second", signal.SIGUSR1, "-np", 2)
        self.assertIn("--resume carries on", stopped.stderr)
        self.assertNotIn("Traceback", stopped.stderr)
        written = (self.dir / "first" / "_SUCCESS").stat().st_mtime_ns
        run = self.faro("run", "--resume", "job.py")
        self.assertEqual(run.stdout, PRINTED)
        self.assertIn("job.py runs again from its first line", run.stderr)
        self.assert_right()
        self.assertEqual(self.ran("script"), ["False", "True"])
        self.assert_ran_once("total", "cache", "first")
        self.assertEqual((self.dir / "first" / "_SUCCESS").stat().st_mtime_ns, written)

    def test_resume_keeps_the_parts_of_a_write_that_was_killed(self):
        self.hold("first")
        run = self.start("run", NO_BACKUPS, "job.py")
        self.await_held("first")
        wait_until(lambda: any(event["event"] == "done" for event in events(self.dir / "first")), "a part")
        run.process.kill()
        wait_until(lambda: not run.processes(), "all to end", limit=30)
        self.let_go("first")
        self.assertEqual(self.faro("run", "--resume", "job.py").stdout, PRINTED)
        self.assert_right()
        self.assertLess(len(self.ran("first")), 24)
        self.assert_ran_once("total", "cache")

    def test_resume_refuses_a_write_whose_functions_have_changed(self):
        self.stop("first", signal.SIGTERM)
        self.script(GATED.replace("t.sum - total", "-total + t.sum"))
        refused = self.faro("run", "--resume", "job.py", status=1)
        self.assertIn("code has changed", refused.stderr)
        self.assertEqual(self.faro("run", "--resume=force", "job.py").stdout, PRINTED)
        self.assert_right()

    def test_a_kept_result_is_not_used_once_its_input_has_changed(self):
        self.script("""
            import faro, sys
            print(faro.read_text("in").map(int).sum())
            sys.exit(0 if faro.resumed() else 75)
        """)
        self.write("in", "1\n")
        self.assertEqual(self.faro("run", "job.py", status=75).stdout, "1\n")
        self.write("in", "1\n20\n")
        self.assertEqual(self.faro("run", "--resume", "job.py").stdout, "21\n")

    def test_resume_follows_a_failure_and_a_run_without_it_loses_nothing(self):
        self.stop("second", signal.SIGTERM)
        self.assertIn("already exists", self.faro("run", "job.py", status=1).stderr)
        self.assertEqual(self.faro("run", "--resume", "job.py").stdout, PRINTED)
        self.assertEqual((self.ran("script"), len(self.ran("total"))), (["False", "False", "True"], 32))
        self.assert_right()

        self.script("import faro; faro.from_items([]).count(); assert faro.resumed()")
        self.faro("run", "job.py", status=1)
        self.faro("run", "--resume", "job.py")
