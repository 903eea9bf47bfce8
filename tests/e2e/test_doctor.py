"""faro doctor on one host. test_cluster_doctor.py has separate hosts and Slurm."""

import os
import signal
import unittest

from doctor_harness import CHECKS, PATIENT_DOCTOR, Diagnosis
from harness import FARO, FaroTest, events, wait_until

MPIRUN = os.environ.get("MPIRUN", "mpirun")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
CORES = sorted(os.sched_getaffinity(0))
RANKS = min(2, len(CORES))
needs_two_cores = unittest.skipIf(RANKS < 2, "needs two cores")


class Doctor(Diagnosis, FaroTest):
    def doctor(self, *options, launch=(FARO,), status=0, env=None):
        """It must leave nothing behind, here or in TMPDIR."""
        (self.dir / "tmp").mkdir(exist_ok=True)
        before = sorted(self.dir.rglob("*"))
        variables = {"TMPDIR": str(self.dir / "tmp"), **AS_ROOT, **(env or {})}
        run = self.finish(self.start_command([*launch, *PATIENT_DOCTOR, *options], env=variables), status)
        self.assertEqual(sorted(self.dir.rglob("*")), before)
        return run

    def report(self, *options, **how):
        return self.doctor("--json", *options, **how).json

    def test_one_rank_is_healthy(self):
        run = self.doctor()
        self.assertEqual([line[9:].split()[0] for line in run.stdout.splitlines() if line[:2] in ("ok", "sk")], CHECKS)
        self.assertIn("--resume gave the right answer", run.stdout)
        self.assertIn("\nNo problems", run.stdout)
        self.assertEqual(run.stderr, "")

    @needs_two_cores
    def test_ranks_are_healthy_and_have_what_a_jobs_have(self):
        (self.dir / "a [1]*,{b}").mkdir()
        report = self.report("a [1]*,{b}", launch=(FARO, "-np", 2), env={"FARO_STORE": str(self.dir / "store")})
        self.assert_healthy(report, "in-place")
        (host,) = report["hosts"]
        self.assertEqual(host["transport"], "shared memory")
        self.assertGreater(host["rate"], 30 << 20)
        self.write("in", "a\n")
        self.faro("-np", 2, "run", "wordcount", "in", "out")
        joined = [event for event in events(self.dir / "out") if event["event"] == "rank_joined"]
        self.assertTrue(joined)
        for event in joined:
            self.assertIn({name: event[name] for name in ("rank", "slots", "memory")}, host["ranks"])

    def test_a_sole_rank_survives_by_a_restart(self):
        self.assert_healthy(self.report(launch=(FARO, "-np", 1)), "restart")

    @needs_two_cores
    def test_plain_mpirun_binds_a_rank_to_one_core(self):
        report = self.report(launch=(MPIRUN, "-np", 1, "--bind-to", "hwthread", FARO))
        self.assert_found(report, "warning", "binding", "bound to 1 of", "--bind-to none")
        self.assert_found(report, "warning", "launcher", "plain mpirun", "faro -np N")
        self.assertEqual(report["job"]["survived"], "by-hand")

    def test_a_problem_is_plain_mpiruns_status_and_is_said_once(self):
        run = self.doctor("missing", launch=(MPIRUN, "--oversubscribe", "-np", 2, FARO), status=1)
        self.assertEqual(run.stdout.count("PROBLEM  directory  cannot write in"), 1, run.stdout)
        self.assertRegex(run.stdout, r"No such file or\s+directory\n +cure: Name a directory")
        self.assertIn("skipped  job", run.stdout)

    @needs_two_cores
    def test_a_missing_directory_is_not_blamed_on_the_launcher(self):
        run = self.doctor("missing", launch=(FARO, "-np", 1), status=1)
        self.assertEqual([line.split()[1] for line in run.stdout.splitlines() if line.startswith("PROBLEM")], ["directory"])
        self.assertRegex(run.stdout, r"\bok +memory")

    def test_taskset(self):
        report = self.report(launch=("taskset", "-c", CORES[0], FARO))
        self.assert_found(report, "warning", "binding", "bound to 1 of", "without taskset")

    def test_more_ranks_or_slots_than_cores(self):
        cores = os.cpu_count()
        report = self.report(launch=(FARO, "-np", 2), env={"SLURM_CPUS_ON_NODE": "1"})
        self.assert_found(report, "warning", "slots", "2 ranks take turns on 1 core", "fewer ranks")
        report = self.report("--slots", cores + 1)
        self.assert_found(report, "warning", "slots", f"{cores + 1} slots take turns", "Lower --slots")

    def test_memory(self):
        report = self.report("--memory", "40M", "--slots", 1)
        self.assert_found(report, "warning", "memory", "each slot has only 40 MiB", "Raise --memory")
        report = self.report("--memory", "8192G", status=1)
        self.assert_found(report, "problem", "memory", "may get them killed", "Lower --memory")

    @needs_two_cores
    def test_too_few_open_files(self):
        report = self.report(launch=("prlimit", "--nofile=36", FARO))
        self.assert_found(report, "warning", "slots", "open files for only 1 of", "ulimit -n")

    def test_missing_scratch_is_made_and_removed(self):
        run = self.doctor("--scratch", "new/deep/", launch=(FARO, "-np", RANKS))
        self.assertIn("new/deep/, which a job would make,", run.stdout)

    def test_scratch_that_cannot_be_made_or_is_in_memory(self):
        self.write("file", "")
        report = self.report("--scratch", "file/scratch", status=1)
        self.assert_found(report, "problem", "scratch", "cannot use file/scratch", "--scratch DIR")
        report = self.report("--scratch", "/dev/shm")
        self.assert_found(report, "warning", "scratch", "is in memory", "on a local disk")

    def test_compilers_that_are_missing_broken_or_stuck(self):
        report = self.report(env={"CC": "no-such-cc"})
        self.assert_found(report, "warning", "compilers", "cannot start no-such-cc", "run the .so")
        report = self.report(env={"CFLAGS": "-include no-such.h"})
        self.assert_found(report, "warning", "compilers", "no-such.h", "run the .so")
        self.write("stuck", "#!/bin/sh\nexec sleep 600\n").chmod(0o755)
        report = self.report("--timeout", "4s", env={"CC": "./stuck"})
        self.assert_found(report, "warning", "compilers", "did not end in time", "--timeout")

    def test_mpi_that_does_not_start(self):
        report = self.report(launch=(FARO, "-np", 2), status=1, env={"OMPI_MCA_pml": "missing"})
        self.assert_found(report, "problem", "launcher", "MPI", "the OMPI_MCA_ variable")
        self.assertEqual(report["hosts"], [])

    def test_a_rank_that_crashes(self):
        sickness = {**self.sick_host(), "SICK_DISK": f"{self.dir}/faro-doctor-", "SICK_CRASH": "1"}
        report = self.report(launch=(FARO, "-np", 2), status=1, env=sickness)
        self.assert_found(report, "problem", "launcher", "a rank crashed", "OMPI_MCA_pml=ob1")

    def test_a_job_that_fails_or_is_wrong(self):
        report = self.report(status=1, env={"FARO_TOPOLOGY": "no-racks"})
        self.assert_found(report, "problem", "job", "cannot read the topology no-racks", "--inject")
        report = self.report(status=1, env={**self.sick_host(), "SICK_DISK": "w000\nw001\n"})
        self.assert_found(report, "problem", "job", "the answer is wrong: w000", "--inject")

    def test_ctrl_c_leaves_nothing(self):
        self.write("stuck", "#!/bin/sh\ntouch compiling\nexec sleep 600\n").chmod(0o755)
        for placement in (), ("-np", 2):
            with self.subTest(placement):
                run = self.start(*placement, "doctor", "--timeout", "10m", env={"CC": "./stuck", "TMPDIR": str(self.dir)})
                wait_until((self.dir / "compiling").exists, "the compiler")
                os.killpg(run.process.pid, signal.SIGINT)
                self.assertEqual(self.finish(run, 1).stderr, "faro: stopped by a signal\n")
                (self.dir / "compiling").unlink()
                self.assertEqual(os.listdir(self.dir), ["stuck"])

    def test_bad_usage(self):
        for words, message in (
            (("a", "b"), "one directory at a time"),
            (("store:///a",), "not a plain directory"),
            (("--memory", "1M"), "--memory must be at least 32M"),
            (("-np", 2), "goes before the command"),
        ):
            self.assertIn(message, self.faro("doctor", *words, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
