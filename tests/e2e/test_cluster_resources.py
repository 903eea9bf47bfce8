"""What ranks take from a real Slurm."""

import os
import shutil
import subprocess

from harness import FARO
from slurm import NODES
from test_cluster_base import MPIRUN, SMALL_SHUFFLE, WORD_COUNT, SlurmTest
from test_faults_base import SPILLING

MIB = 1 << 20


class Resources(SlurmTest):
    def members(self, *command):
        shutil.rmtree(self.out, ignore_errors=True)
        self.finish(self.start_command([*command, *WORD_COUNT]))
        joined = self.logged("rank_joined")
        return sorted((event["host"], event["slots"], event["memory"] // MIB) for event in joined)

    def test_names_cores_and_memory(self):
        two = min(2, len(os.sched_getaffinity(0)))
        unbound = MPIRUN, "--bind-to", "none", FARO
        for command, expected in (
            (("srun", "--mpi=pmix", "-N2", "--mem=200", FARO), [(1, 1, 150), (2, 1, 150)]),
            (("srun", "--mpi=pmix", "-N2", "-c2", FARO), [(1, two, 600), (2, two, 600)]),
            (("salloc", "-N2", "--mem-per-cpu=100", *unbound), [(1, 1, 75), (2, 1, 75)]),
            (("salloc", "-N2", "-n5", FARO, "-np", 5), [(1, 1, 300)] * 4 + [(2, 1, 300)]),
            (("srun", "-n1", "-w", "node1", "--mem=200", FARO), [(1, 1, 150)]),
        ):
            with self.subTest(command):
                named = [(f"node{number}", *rest) for number, *rest in expected]
                self.assertEqual(self.members(*command), named)

    def test_ranks_spread_over_whole_nodes(self):
        members = self.members("salloc", "-N4", "--exclusive", FARO, "-np", 4)
        self.assertEqual([host for host, _, _ in members], list(NODES.values()))

    def test_racks(self):
        for launch in (("srun", "--mpi=pmix", "-N3"), ("salloc", "-N3", MPIRUN)):
            with self.subTest(launch):
                command = [*launch, FARO, "bench", "shuffle", "--json", *SMALL_SHUFFLE]
                machine = self.finish(self.start_command(command)).json["machine"]
                self.assertEqual((machine["nodes"], machine["racks"]), (3, 2))

    def scratch_directories(self, *variables):
        """Those in which a rank has a file open while it holds spilled map output."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.place("hold.reduce")
        launch = "srun", "--mpi=pmix", "-N2", "env", *variables, FARO
        run = self.start_command([*launch, *self.job(*SPILLING)])
        self.await_waiters("reduce", 2)
        descriptors = [f"/proc/{pid}/fd" for pid in self.processes("faro")]
        listing = ["find", *descriptors, "-printf", "%l\n"]
        files = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
        self.remove("hold.reduce")
        self.assert_right(run, *SPILLING)
        return {os.path.dirname(file) for file in files if "/faro-scratch-" in file}

    def test_scratch_is_on_a_local_disk(self):
        self.assertEqual(self.scratch_directories("TMPDIR=/dev/shm"), {"/tmp"})
        self.assertEqual(self.scratch_directories("SLURM_TMPDIR=/var/tmp/job"), {"/var/tmp/job"})

    def test_separate_copies_are_refused_with_the_cure(self):
        for interface in ("none", "pmi2"):
            with self.subTest(interface):
                command = ["srun", f"--mpi={interface}", "-N2", FARO, *WORD_COUNT]
                self.assertIn("srun --mpi=pmix", self.finish(self.start_command(command), 1).stderr)
                self.assertFalse(self.out.exists())

    def test_a_task_is_not_taken_for_such_a_copy(self):
        inner = f"sh -c 'cat >/dev/null; {FARO} run sort --quiet in inner'"
        job = "streaming", "-input", "in", "-output", "out", "-mapper", inner
        self.finish(self.start_command(["srun", "--mpi=pmix", "-N2", FARO, *job]))
        self.assertTrue((self.dir / "inner" / "_SUCCESS").exists())
