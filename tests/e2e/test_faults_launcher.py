"""Stop signals, faro -np's restarts and exit status, and life under a plain mpirun."""

import os
import signal
import subprocess
from pathlib import Path

from harness import FARO, wait_until
from test_faults_base import (
    BULKY,
    IMPATIENT,
    NO_BACKUPS,
    REDUCERS,
    RESTARTS,
    FaultTest,
    in_place_only,
    job_arguments,
    mpi_directories,
    mpirun_of,
    send,
)

MPIRUN = os.environ.get("MPIRUN", "mpirun")
# The launcher waits for several timeouts before it starts again.
HASTY = ("--rank-timeout", "500ms")


class StopSignals(FaultTest):
    def assert_stops(self, stop, *options, gate="map", ranks=3):
        self.place(f"hold.{gate}")
        run = self.start_job(*options, ranks=ranks)
        self.await_waiters(gate)
        stop(run)
        self.assertEqual(self.finish(run, 75).json["status"], "stopped")
        self.assertFalse((self.out / "_SUCCESS").exists())
        self.remove(f"hold.{gate}")
        self.assert_right(self.start_job("--resume", ranks=0))

    def test_sigusr1_to_the_launcher(self):
        self.assert_stops(lambda run: run.process.send_signal(signal.SIGUSR1))
        self.assertEqual(self.logged("end")[0]["status"], "stopped")

    def test_sigterm_to_the_launcher_during_planning(self):
        self.assert_stops(lambda run: run.process.terminate(), gate="plan")

    def test_sigusr1_to_a_worker(self):
        self.assert_stops(lambda run: self.strike(run, 2, signal.SIGUSR1), gate="reduce")

    def test_sigterm_to_the_master(self):
        self.assert_stops(lambda run: self.strike(run, 0, signal.SIGTERM), "--shuffle", "alltoall")

    def test_sigusr1_with_no_launcher(self):
        self.assert_stops(lambda run: run.process.send_signal(signal.SIGUSR1), ranks=0)

    def test_sigterm_with_no_launcher(self):
        self.assert_stops(lambda run: run.process.terminate(), ranks=0)

    def test_sigterm_to_every_process(self):
        def stop(run):
            run.process.terminate()
            for pid in run.processes():
                send(pid, signal.SIGTERM)

        self.assert_stops(stop)

    def test_a_signal_outlives_a_stopped_master(self):
        def stop(run):
            self.strike(run, 0, signal.SIGSTOP)
            run.process.terminate()

        self.assert_stops(stop, *IMPATIENT)

    def test_a_signal_while_mpi_starts(self):
        self.place("hold.map")
        run = self.start_job()
        wait_until(run.ranks, "a rank")
        run.process.terminate()
        self.assertEqual(self.finish(run, 75).json["status"], "stopped")


class Launcher(FaultTest):
    def files_of_mpi(self, run):
        maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in run.ranks().values())
        mapped = {Path(word) for word in maps.split() if word.startswith("/dev/shm/")}
        return mapped | mpi_directories(run)

    def assert_restarts(self, disaster, *options):
        self.place("hold.commit.2")
        run = self.start_job(*NO_BACKUPS, *options, ranks=3)
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        files = self.files_of_mpi(run)
        disaster(run)
        wait_until(lambda: self.launches() == 2, "a second launch")
        files |= self.files_of_mpi(run)
        self.remove("hold.commit.2")
        self.assert_right(run)
        self.assertEqual([e["task"] for e in self.since_last_epoch("start", kind="reduce")], [2])
        self.assertTrue(files)
        self.assertEqual([path for path in files if path.exists()], [])

    def strike_all(self, run, signal_number):
        for pid in run.ranks().values():
            send(pid, signal_number)

    def test_restarts_when_mpirun_is_killed(self):
        self.assert_restarts(lambda run: os.kill(mpirun_of(run), signal.SIGKILL))

    def test_restarts_when_mpirun_is_stopped(self):
        self.assert_restarts(lambda run: os.kill(mpirun_of(run), signal.SIGSTOP), *HASTY)

    def test_restarts_when_all_ranks_are_killed(self):
        self.assert_restarts(lambda run: self.strike_all(run, signal.SIGKILL))

    def test_restarts_when_all_ranks_are_stopped(self):
        self.assert_restarts(lambda run: self.strike_all(run, signal.SIGSTOP), *HASTY)

    def test_gives_up_after_three_restarts(self):
        self.place("hold.map")
        run = self.start_job(ranks=1)
        for launch in range(1, 5):
            self.await_logged("start", launch)
            self.strike_all(run, signal.SIGKILL)
        self.assertEqual(self.finish(run, 1).json["status"], "failed")
        self.assertIn("lost the whole job 4 times", run.stderr)
        self.assertEqual(self.launches(), 4)

    def test_a_failure_is_the_status_even_after_a_takeover(self):
        self.place("fail.reduce.3")
        run = self.run_job("--inject", "kill,rank=0,at=map:50%", status=1)
        self.assertIn("told to fail", run.json["error"])
        self.assertFalse((self.out / "_SUCCESS").exists())

    def test_a_killed_launcher_leaves_only_an_empty_directory(self):
        self.place("hold.map")
        run = self.start_job(ranks=2)
        self.await_waiters("map", 2)
        directories = mpi_directories(run)
        run.process.kill()
        wait_until(lambda: not run.processes(), "all processes to end")
        for directory in directories:
            self.assertEqual(os.listdir(directory), [])
            directory.rmdir()


class PlainMpirun(FaultTest):
    @classmethod
    def setUpClass(cls):
        version = subprocess.run([MPIRUN, "--version"], capture_output=True, text=True).stdout
        cls.is_version_4 = ") 4." in version

    def start_under_mpirun(self, *options, recovering=True, **shape):
        if self.is_version_4:
            flags = ["--oversubscribe", *["--enable-recovery"] * recovering]
        else:
            flags = ["--map-by", ":OVERSUBSCRIBE", *["--with-ft", "ulfm"] * (recovering and not RESTARTS)]
        allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        # What MPI leaves behind after a kill is not Faro's, and goes with the test's directory.
        places = ["OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"]
        places += [f"OMPI_MCA_btl_{name}_backing_directory" for name in ("vader", "sm")]
        job = job_arguments(*options, **shape)
        return self.start_command(
            [MPIRUN, *flags, "--bind-to", "none", "-np", 3, FARO, *job],
            env={**self.env, **allowed, **dict.fromkeys(places, str(self.dir))},
        )

    def finish(self, run, status=0):
        """mpirun does not wait for a killed rank's children."""
        run.wait()
        wait_until(lambda: not run.processes(), "all processes to end")
        return super().finish(run, status)

    @in_place_only
    def test_survives_a_killed_worker(self):
        self.assert_right(self.start_under_mpirun("--inject", "kill,rank=1,at=shuffle"))

    @in_place_only
    def test_survives_a_killed_master(self):
        self.assert_right(self.start_under_mpirun("--inject", "kill,rank=0,at=map:50%"))
        self.assertIn(0, self.lost_ranks())

    @in_place_only
    def test_survives_a_death_inside_an_alltoall(self):
        options = (*BULKY, "--shuffle", "alltoall", "--inject", "kill,rank=2,at=shuffle")
        self.assert_right(self.start_under_mpirun(*options), *BULKY)

    @in_place_only
    def test_returns_although_a_worker_is_stopped_for_good(self):
        options = (*IMPATIENT, *NO_BACKUPS, "--inject", "pause,rank=1,at=map:50%")
        self.assert_right(self.start_under_mpirun(*options))
        self.assertIn(1, self.lost_ranks())

    @in_place_only
    def test_returns_although_the_master_is_stopped_for_good(self):
        options = (*IMPATIENT, "--inject", "pause,rank=0,at=map:50%")
        self.assert_right(self.start_under_mpirun(*options))
        self.assertIn(0, self.lost_ranks())

    def test_returns_although_backups_outran_a_stopped_worker(self):
        self.place("hold.map")
        run = self.start_under_mpirun("--rank-timeout", "10m", reducers=0)
        self.await_waiters("map", 3)
        self.strike(run, 2, signal.SIGSTOP)
        self.remove("hold.map")
        self.assert_right(run, reducers=0)

    def test_without_recovery_a_stop_gives_75(self):
        self.place("hold.reduce")
        run = self.start_under_mpirun(recovering=False)
        self.await_waiters("reduce")
        self.strike(run, 1, signal.SIGUSR1)
        self.assertEqual(self.finish(run, 75).json["status"], "stopped")

    def test_without_recovery_a_death_ends_the_job_and_resume_finishes_it(self):
        self.place("hold.reduce")
        run = self.start_under_mpirun(recovering=False)
        self.await_waiters("reduce")
        self.strike(run, 1, signal.SIGKILL)
        self.assertNotEqual(run.wait().status, 0)
        self.remove("hold.reduce")
        self.assert_right(self.start_under_mpirun("--resume", recovering=False))
