"""The table in docs/faults.md: what a job survives under each launcher."""

import signal
import subprocess
import unittest

from harness import FARO, ROOT, wait_until
from hosts import RACKS
from test_cluster_base import IS_MPI_4, MPIRUN, ON_ALL_HOSTS, HostsTest, SlurmTest
from test_faults_base import NO_BACKUPS, REDUCERS

FINISHES = "the job finishes, and the launcher returns 0"
RESTARTS = "the same, after all ranks have been started again"
ENDS = "the job finishes and the launcher returns, but maybe not with 0"
OUT_OF_REACH = "the job finishes and its ranks end, but none can end mpirun"
DIES = "the job dies, the launcher returns, and --resume finishes it"

FAULTS = {
    "killed_worker": lambda test: test.signal_rank("n3", signal.SIGKILL),
    "killed_master": lambda test: test.signal_rank("n1", signal.SIGKILL),
    "stopped_rank": lambda test: test.signal_rank("n3", signal.SIGSTOP),
    "cut_link": lambda test: test.hosts.cut("n3"),
    "killed_host": lambda test: test.hosts.kill("n3"),
}
WITHOUT_RECOVERY = [DIES, DIES, ENDS, ENDS, DIES]


def check(test, fault, outcome):
    test.place("hold.reduce")
    run = test.start_command([*test.launch, *test.job("--rank-timeout", "2s")])
    test.await_waiters("reduce", 4)
    fault(test)
    if outcome == DIES:
        wait_until(lambda: not test.processes("faro"), "the ranks to die")
        run.wait()
    elif outcome == RESTARTS:
        wait_until(lambda: test.launches() == 2, "the second start")
    test.remove("hold.reduce")
    if outcome == DIES:
        test.assert_right(test.start(*test.job("--resume")))
    elif outcome in (ENDS, OUT_OF_REACH):
        wait_until((test.out / "_SUCCESS").exists, "the job")
        if outcome == ENDS:
            test.assertEqual(run.wait().json["status"], "succeeded")
        wait_until(lambda: not test.processes("faro"), "the ranks to end")
        test.assert_output_right()
    else:
        test.assert_right(run)
        test.assertEqual(test.launches(), 2 if outcome == RESTARTS else 1)


def survives(on_mpi_4, on_mpi_5):
    """Adds a test for each fault, whose outcomes are given in the order of FAULTS."""

    def add_tests(case):
        for (name, fault), outcome in zip(FAULTS.items(), on_mpi_4 if IS_MPI_4 else on_mpi_5):
            setattr(case, f"test_a_{name}", lambda test, row=(fault, outcome): check(test, *row))
        return case

    return add_tests


@survives([FINISHES] * 5, [FINISHES] * 4 + [RESTARTS])
class OwnLauncher(HostsTest):
    launch = FARO, *ON_ALL_HOSTS


@survives([FINISHES] * 5, [FINISHES] * 4 + [RESTARTS])
class OwnLauncherUnderSlurm(SlurmTest):
    launch = "salloc", "-N4", FARO, "-np", 4


@survives([DIES, DIES, ENDS, OUT_OF_REACH, DIES], WITHOUT_RECOVERY)
class PlainMpirun(HostsTest):
    launch = MPIRUN, "-np", 4, "--host", ",".join(RACKS), FARO

    @unittest.skipIf(IS_MPI_4, "no rank can end this mpirun")
    def test_a_cut_link_and_a_rank_that_stops_at_the_end(self):
        """n2 exits while the master still listens for n4, which mpirun then wakes."""
        self.place("hold.reduce", "hold.reduce.rank1")
        run = self.start_command([*self.launch, *self.job("--rank-timeout", "2s", *NO_BACKUPS)])
        self.await_waiters("reduce", 4)
        self.hosts.cut("n3")
        self.remove("hold.reduce")
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        self.signal_rank("n4", signal.SIGSTOP)
        self.remove("hold.reduce.rank1")
        self.assertEqual(run.wait().json["status"], "succeeded")
        self.assertNotIn("MPI_ERRORS_ARE_FATAL", run.stderr)
        self.assert_output_right()


@survives([ENDS, ENDS, FINISHES, ENDS, ENDS], [DIES, DIES, FINISHES, ENDS, DIES])
class Srun(SlurmTest):
    launch = "srun", "-N4", "--mpi=pmix", FARO

    def test_a_rank_that_is_slow_to_start(self):
        late = self.dir / "late_fence.so"
        subprocess.check_call(["cc", "-shared", "-fPIC", "-pthread", ROOT / "tests/e2e/jobs/late_fence.c", "-o", late, "-ldl"])
        self.assert_right(self.start_command([*self.launch[:-1], "env", f"LD_PRELOAD={late}", FARO, *self.job()]))
