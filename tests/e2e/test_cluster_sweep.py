"""faro sweep under faro sbatch, on a real Slurm."""

from harness import FARO, wait_until
from sweep_harness import Sweeps
from test_cluster_base import SlurmTest

NAMES = [f"c{number}" for number in range(12)]


class Batch(Sweeps, SlurmTest):
    def sbatch(self, **gates):
        """Returns once the last case runs, and all others are recorded."""
        job = self.submit(FARO, "sbatch", "-N2", "-t", 30, "--", *self.gated_sweep(NAMES, hold=["c11"], **gates))
        self.await_starts(NAMES)
        wait_until(lambda: self.start("case", "out", "1-11").wait().status == 0, "the others' records")
        return job

    def carry_on(self, job):
        wait_until(lambda: self.slurm.field(job, "State") == "PENDING", "the job to be requeued")
        self.lift("hold")
        self.slurm.ask("scontrol", "update", f"job={job}", "TimeLimit=30")
        self.slurm.release(job)

    def test_across_the_time_limit(self):
        job = self.sbatch(fail=["c1"])
        # Slurm looks at time limits every 30 s, and warns from 60 s before.
        self.slurm.ask("scontrol", "update", f"job={job}", "TimeLimit=1")
        self.carry_on(job)
        self.await_end(job, "FAILED")
        self.assertIn("case 2 (c1) exited with 3\n    | bad c1\n", self.job_output(job))
        self.assertEqual(self.starts(), {**dict.fromkeys(NAMES, 1), "c11": 2})
        self.assertEqual(len(set(self.column("host"))), 2)

        self.lift("fail")
        self.await_end(self.submit(FARO, "sbatch", "--", *self.gated_sweep(NAMES, "--resume")))
        self.assert_swept(NAMES, twice=["c1", "c11"])

    def test_a_case_that_slurm_ends_has_not_failed(self):
        job = self.sbatch()
        self.slurm.ask("scontrol", "requeue", job)
        self.carry_on(job)
        self.await_end(job)
        self.assert_swept(NAMES, twice=["c11"])

    def test_a_mistake_does_not_wait_in_the_queue(self):
        run = self.faro("sbatch", "--", *self.gated_sweep(NAMES), "{rate}", status=2)
        self.assertIn("unknown placeholder {rate}", run.stderr)
        self.assertEqual(self.slurm.ask("squeue", "-h", "-t", "all"), "")
