"""Python scripts on separate hosts, and under Slurm."""

import sys
from pathlib import Path

from harness import FARO, wait_until
from python_gates import GATED, PRINTED, Gated
from python_harness import PACKAGE_PATH, needs
from test_cluster_base import HostsTest, SlurmTest

QUICK = "--rank-timeout=3s", "--speculation=off"


class WithPython(Gated):
    def setUp(self):
        needs("faro")
        super().setUp()
        self.hosts.profile["PATH"] = f"{Path(sys.executable).parent}:{self.hosts.profile['PATH']}"
        self.hosts.profile["PYTHONDONTWRITEBYTECODE"] = "1"
        self.write("job.py", GATED)


class OnHosts(WithPython, HostsTest):
    def test_the_script_outlives_a_master_whose_successor_is_on_another_host(self):
        self.hold("second")
        self.write("job.py", f'import faro; faro.start(np=2, hosts=["login", "n1"], rank_timeout="3s"){GATED}')
        run = self.start_command(["env", f"PYTHONPATH={PACKAGE_PATH}", "python3", "job.py"])
        self.await_held("second")
        self.signal_rank("login", 9)
        self.let_go("second")
        self.assertEqual(self.finish(run).stdout, PRINTED)
        self.assertRegex(run.stderr, "starting (all ranks|them) again")
        self.assertEqual(self.ran("script"), ["False"])
        self.assert_right()

    def test_a_script_far_from_its_launcher_is_resumed_when_its_host_is_lost(self):
        self.hold("second")
        run = self.start("-np", 2, "--hosts", "n1,n2", "run", *QUICK, "job.py")
        self.await_held("second")
        self.hosts.kill("n1")
        self.let_go("second")
        self.assertEqual(self.finish(run).stdout, PRINTED)
        self.assertIn("job.py runs again from its first line", run.stderr)
        self.assertEqual(self.ran("script"), ["False", "True"])
        self.assert_right()

    def test_a_session_needs_its_first_rank_on_its_own_host(self):
        starting = "import faro; faro.start(np=1, hosts='n1')"
        run = self.finish(self.start_command(["env", f"PYTHONPATH={PACKAGE_PATH}", "python3", "-c", starting]), 1)
        self.assertIn("the first rank must be on the script's own host", run.stderr)


class UnderSlurm(WithPython, SlurmTest):
    def test_the_time_limit_requeues_the_script_without_its_finished_jobs(self):
        self.hold("second")
        job = self.submit(FARO, "sbatch", "-N2", "--", "run", "--speculation=off", "job.py", "an argument")
        self.await_held("second")
        self.slurm.ask("scancel", "--batch", "--signal=USR1", job)
        wait_until(lambda: self.slurm.field(job, "State") == "PENDING", "the job to be requeued")
        self.let_go("second")
        self.slurm.release(job)
        self.await_end(job)
        self.assertIn("120 16 an argument\n", self.job_output(job))
        self.assertIn("on 2 ranks", self.job_output(job))
        self.assertEqual(self.ran("script"), ["False", "True"])
        self.assert_ran_once("total", "cache", "first")
        self.assert_right()
