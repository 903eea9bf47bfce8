"""What the tests on separate hosts share."""

import os
import shutil
import unittest
from pathlib import Path

from harness import FARO, QUICK_UCX, TIME_LIMIT, parts, wait_until
from hosts import ADDRESSES, LOGIN, RACKS, Hosts, why_no_hosts
from launchers import IS_MPI_4, MPIRUN  # noqa: F401 (for the tests that build on this)
from slurm import Slurm, why_no_slurm
from test_faults_base import FaultTest, Waiter, fault_free_answer, job_arguments, job_library

ON_ALL_HOSTS = ("-np", len(RACKS), "--hosts", ",".join(RACKS))
WORD_COUNT = ("run", "wordcount", "in", "out")
SMALL_SHUFFLE = ("--bytes", "256K", "--repeat", 1)

# Across hosts, faro gives mpirun over a minute before it starts the ranks again, and then twice that.
LIMIT_WITH_HUNG_START = 200


@unittest.skipIf(why_no_hosts(), why_no_hosts())
class HostsTest(FaultTest):
    """Each test has new hosts, which share self.dir. Commands run on the login host."""

    def setUp(self):
        super().setUp()
        self.env = {}
        self.hosts = Hosts(self.dir, {"FAULT_GATES": str(self.gates), **QUICK_UCX})
        self.addCleanup(self.hosts.close)

    def start_command(self, command, **options):
        return self.start_on(LOGIN, command, **options)

    def start_on(self, host, command, **options):
        return super().start_command(self.hosts.command(command, host), **options)

    def launcher(self):
        (pid,) = self.processes("faro", [LOGIN])
        return pid

    def job(self, *options, **shape):
        return job_arguments(*options, library=shutil.copy(job_library(), self.dir), **shape)

    def start_job(self, *options, placement=ON_ALL_HOSTS, **shape):
        return self.start(*placement, *self.job(*options, **shape))

    def processes(self, name, hosts=ADDRESSES):
        found = (self.hosts.processes(host).items() for host in hosts)
        return [pid for pairs in found for pid, has in pairs if has.startswith(name)]

    def finish(self, run, status=0, limit=TIME_LIMIT):
        run.wait(limit)
        self.assertEqual(run.status, status, run.stderr or run.stdout)
        wait_until(lambda: not self.processes("faro"), "Faro to leave every host", limit=20)
        return run

    def assert_output_right(self, *options):
        self.assertTrue((self.out / "_SUCCESS").exists())
        self.assertTrue(parts(self.out) == fault_free_answer(*options).parts, "the output differs")

    def waiters(self, gate):
        """A pid means nothing off its host, so this cannot tell that a waiter has died."""
        signs = (path.name.split(".")[2:] for path in self.gates.glob(f"at.{gate}.*"))
        return sorted(Waiter(*map(int, sign)) for sign in signs)

    def hosts_that_ran(self, kind):
        names = {event["rank"]: event["host"] for event in self.since_last_epoch("rank_joined")}
        return {names[event["rank"]] for event in self.since_last_epoch("done", kind=kind)}

    def signal_rank(self, host, number):
        (rank,) = (
            pid
            for pid in self.processes("faro", [host])
            if Path(f"/proc/{pid}/comm").read_text() == "faro\n"
            and b"\0PMIX_RANK=" in Path(f"/proc/{pid}/environ").read_bytes()
        )
        os.kill(rank, number)


@unittest.skipIf(why_no_slurm(), why_no_slurm())
class SlurmTest(HostsTest):
    def setUp(self):
        super().setUp()
        self.hosts.profile["PATH"] = f"{Path(FARO).parent}:{self.hosts.profile['PATH']}"
        self.slurm = Slurm(self.hosts)

    def submit(self, *command):
        """Runs sbatch or faro sbatch, and returns the job's number."""
        return self.slurm.ask(*command).split()[-1]

    def job_output(self, job):
        log = self.dir / f"slurm-{job}.out"
        return log.read_text() if log.exists() else ""

    def await_end(self, job, state="COMPLETED"):
        def ending():
            now = self.slurm.field(job, "State")
            return now not in ("PENDING", "RUNNING", "COMPLETING") and now

        try:
            ended = wait_until(ending, f"job {job} to end", LIMIT_WITH_HUNG_START)
        except AssertionError:
            ended = self.slurm.field(job, "State")
        self.assertEqual(ended, state, self.job_output(job) + self.slurm.logs())
