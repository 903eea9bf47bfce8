"""After a fault, Faro makes the user's srun or mpirun return, and touches nothing else.

test_cluster_launchers.py has each fault under each launcher.
"""

import shlex
import signal

from harness import FARO, wait_until
from hosts import ADDRESSES
from test_cluster_base import IS_MPI_4, MPIRUN, HostsTest, SlurmTest

RECOVERY = ("--enable-recovery",) if IS_MPI_4 else ("--with-ft", "ulfm")


class DismissalTest:
    def impatient_job(self):
        self.place("hold.reduce")
        return self.job("--rank-timeout", "2s")

    def strike(self, fault):
        self.await_waiters("reduce", 4)
        fault()
        self.remove("hold.reduce")

    def cut(self):
        self.hosts.cut("n3")


class BatchScript(DismissalTest, SlurmTest):
    def check(self, *launcher, fault=None):
        """The script has another step, which must outlast Faro's."""
        self.write(
            "script",
            "#!/bin/sh\nexport SCANCEL_FULL=true SLURM_OVERLAP=1\n"
            "srun -N1 -n1 -w node2 sh -c 'touch up; until [ -e go ]; do sleep 0.1; done' &\n"
            "until [ -e up ]; do sleep 0.1; done\n"
            f"{shlex.join(map(str, [*launcher, FARO, *self.impatient_job()]))}\n"
            "touch go; wait $!; echo $? > other-step\n",
        )
        job = self.submit("sbatch", "-N4", "script")
        self.strike(fault or self.cut)
        said = self.dir / "other-step"
        wait_until(lambda: said.exists() and said.read_text(), "the script to go on")
        self.assertEqual(said.read_text(), "0\n")
        self.assertIn('"status": "succeeded"', self.job_output(job))
        self.assert_output_right()

    def test_srun_and_a_host_that_loses_power(self):
        self.check("srun", "--mpi=pmix", fault=lambda: (self.cut(), self.hosts.kill("n3")))

    def test_srun_where_there_is_no_scancel(self):
        stop = lambda: self.signal_rank("n3", signal.SIGSTOP)
        self.check("srun", "--mpi=pmix", "env", "PATH=/nowhere", fault=stop)

    def test_mpirun_beside_a_daemon_of_its_own(self):
        self.check(MPIRUN, "-np", 4)

    def test_mpirun_as_the_parent_of_a_rank(self):
        with open(self.hosts.disk("n1", "/hosts"), "a") as names:
            names.write(f"{ADDRESSES['n1']} node1\n")
        self.slurm.ask("hostname", "node1", host="n1")

        def cut():
            self.assertEqual(self.processes(("orted", "prted"), ["n1"]), [])
            self.cut()

        self.check(MPIRUN, "-np", 4, fault=cut)


class BySsh(DismissalTest, HostsTest):
    def start_mpirun(self, *options):
        hosts = "-np", 4, "--host", "login,n2,n3,n4"
        return self.start_command([MPIRUN, *options, *hosts, FARO, *self.impatient_job()])

    def test_a_failed_job_does_not_pass_for_a_success(self):
        run = self.start_mpirun()
        self.strike(lambda: (self.cut(), self.place("fail.commit")))
        self.assertIn('"status": "failed"', run.wait().stdout, run.stderr)
        self.assertNotEqual(run.status, 0)

    def test_an_mpirun_that_outlives_ranks_returns_after_a_cut(self):
        run = self.start_mpirun(*RECOVERY)
        self.strike(self.cut)
        self.assertEqual(run.wait().json["status"], "succeeded")

    def test_an_mpirun_that_misses_nobody_is_left_alone(self):
        run = self.start_mpirun(*RECOVERY)
        self.strike(lambda: self.signal_rank("n3", signal.SIGKILL))
        self.assert_right(run)
