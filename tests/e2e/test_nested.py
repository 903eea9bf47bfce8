"""Whether Faro is one of a launcher's ranks, or only has a rank's variables.

test_cluster_nested.py does the same under Slurm.
"""

import os
import shutil
import sys
from pathlib import Path

from harness import FARO, FaroTest, events, parts
from launchers import LIBFARO, MPIRUN, OVERSUBSCRIBE, mpi_parent, mpicc, own_program, read_environment

COUNTS = {"part-r-00000": b"a\t2\nb\t1\n"}
COUNT = "run wordcount --reducers 1 in"


class NestedTest(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", "a b a\n")
        self.env = {
            "PATH": f"{Path(FARO).parent}:{os.environ['PATH']}",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

    def run_command(self, *command, **variables):
        run = self.start_command(command, env={**self.env, **variables}).wait()
        self.assertEqual(run.status, 0, run.stderr)
        return run

    def mpirun(self, ranks, *command, **variables):
        return self.run_command(MPIRUN, *OVERSUBSCRIBE, "-np", ranks, *command, **variables)

    def ranks_of(self, output):
        return sum(event["event"] == "rank_joined" for event in events(self.dir / output))

    def assert_counted(self, output, ranks):
        self.assertEqual(parts(self.dir / output), COUNTS)
        self.assertEqual(self.ranks_of(output), ranks)


class Wrappers(NestedTest):
    def test_ranks_behind_wrappers_are_one_job(self):
        self.write("wrapper.sh", 'timeout 100 nice env A=1 sh -c \'"$@"; exit\' sh "$@"\nexit\n')
        self.mpirun(3, "sh", "wrapper.sh", "faro", *COUNT.split(), "out")
        self.assert_counted("out", 3)

    def test_a_preloaded_profiler_makes_no_mpi_program_of_a_wrapper(self):
        if "-fsanitize" in os.environ.get("CFLAGS", ""):
            self.skipTest("ASan must be the first library")
        source = self.write("profiler.c", "#include <mpi.h>\ndouble now(void) { return PMPI_Wtime(); }")
        mpicc("-shared", "-fPIC", source, "-o", self.dir / "profiler.so")
        preload = "env", f"LD_PRELOAD={self.dir}/profiler.so"
        self.mpirun(2, *preload, "sh", "-c", f"faro {COUNT} out; exit")
        self.assert_counted("out", 2)
        self.mpirun(2, *preload, mpi_parent(), "first", f"faro {COUNT} alone")
        self.assert_counted("alone", 1)

    def test_a_wrapper_that_reads_mpis_library_as_a_debugger_does(self):
        self.write(
            "debugger.py",
            "import mmap, re, subprocess, sys\n"
            "libraries = subprocess.check_output(['ldd', sys.argv[1]], text=True)\n"
            "file = open(re.search(r'/\\S*/libmpi.so\\S*', libraries)[0])\n"
            "symbols = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)\n"
            "sys.exit(subprocess.call(sys.argv[1:]))\n",
        )
        self.mpirun(2, sys.executable, "debugger.py", FARO, *COUNT.split(), "out")
        self.assert_counted("out", 2)

    def test_np_behind_a_wrapper_is_refused(self):
        command = MPIRUN, *OVERSUBSCRIBE, "-np", 2, "sh", "-c", f"faro -np 2 {COUNT} out; exit"
        run = self.start_command(command, env=self.env).wait()
        self.assertEqual((run.status, run.stderr.count("leave it out")), (2, 1), run.stderr)

    def test_a_lone_task_runs_one_command_after_another(self):
        self.mpirun(1, "sh", "-ec", f"faro {COUNT} one; faro {COUNT} two; faro -np 2 {COUNT} three")
        for output, ranks in ("one", 1), ("two", 1), ("three", 2):
            self.assert_counted(output, ranks)


class MpiPrograms(NestedTest):
    def test_each_kind_of_command_from_the_first_rank(self):
        commands = (
            f"faro {COUNT} alone",
            f"faro -np 3 {COUNT} three",
            "faro fs --store store -put in faro:///in",
            "faro -np 2 fs --store store2 -put in faro:///in",
            "faro fs --store store -cat faro:///in > copy",
            f"export LD_LIBRARY_PATH={LIBFARO}",
            f"{own_program()} in own",
            f"{own_program()} -np 2 in own2",
        )
        self.mpirun(2, "--tag-output", mpi_parent(), "first", " && ".join(commands))
        self.assert_counted("alone", 1)
        self.assert_counted("three", 3)
        self.assertEqual((self.dir / "copy").read_text(), "a b a\n")
        self.assertEqual((self.ranks_of("own"), self.ranks_of("own2")), (1, 2))

    def test_after_mpi_has_ended(self):
        self.mpirun(2, mpi_parent(), "after", f"faro {COUNT} out")
        self.assert_counted("out", 1)

    def test_from_a_program_that_no_launcher_started(self):
        self.run_command(mpi_parent(), "first", f"faro {COUNT} alone && faro -np 2 {COUNT} two")
        self.assert_counted("alone", 1)
        self.assert_counted("two", 2)

    def test_in_the_background_once_its_shell_has_gone(self):
        orphan = f"until [ -e go ]; do sleep 0.01; done; exec faro {COUNT} out"
        wait = "touch go; until [ -e out/_SUCCESS ]; do sleep 0.01; done"
        self.mpirun(2, mpi_parent(), "first", f"( ({orphan}) & ); {wait}")
        self.assert_counted("out", 1)

    def test_every_rank_at_once(self):
        commands = (
            f"faro {COUNT} alone$CALLER",
            f"faro -np 2 {COUNT} two$CALLER",
            "faro fs -cat file://$PWD/in > copy$CALLER",
            f"(faro {COUNT} same 2> said$CALLER; echo $? > status$CALLER)",
        )
        self.mpirun(3, mpi_parent(), "all", " && ".join(commands))
        for rank in range(3):
            self.assert_counted(f"alone{rank}", 1)
            self.assert_counted(f"two{rank}", 2)
            self.assertEqual((self.dir / f"copy{rank}").read_text(), "a b a\n")
        self.assert_counted("same", 1)
        outcomes = sorted(
            ((self.dir / f"status{rank}").read_text(), "already exists" in (self.dir / f"said{rank}").read_text())
            for rank in range(3)
        )
        self.assertEqual(outcomes, [("0\n", False), ("1\n", True), ("1\n", True)])

    def test_sbatch_gets_the_users_settings_and_nothing_of_the_rank(self):
        self.write("bin/sbatch", f"#!/bin/sh\nenv -0 > {self.dir}/$TO\n").chmod(0o755)
        # mpirun puts its own directory first in PATH, where the real sbatch may be.
        submit = f"PATH={self.dir}/bin:$PATH faro sbatch -- {COUNT} out"
        self.env.update(OMPI_MCA_btl_tcp_if_include="lo", PMIX_MCA_ptl_base_verbose="0")
        self.run_command("sh", "-c", submit, TO="outside")
        self.mpirun(2, mpi_parent(), "first", submit, TO="inside")
        outside, inside = (
            {
                name: value
                for name, value in read_environment(self.dir / name).items()
                if name.startswith(("OMPI_", "PMI", "PRTE_", "OPAL_"))
            }
            for name in ("outside", "inside")
        )
        self.assertEqual(outside["OMPI_MCA_btl_tcp_if_include"], "lo")
        self.assertLessEqual(outside.items(), inside.items())
        # Settings remain that mpirun took from its own options and files.
        extra = [name for name in inside.keys() - {*outside, "OMPI_VERSION"} if "_MCA_" not in name]
        self.assertEqual(extra, [])
        self.assertNotRegex(" ".join(inside), "_ess|_uri|session_dir|num_procs|wdir|tmpdir")


class Jobs(NestedTest):
    def test_from_a_streaming_command(self):
        inner = f"cd {self.dir}; env -0 > seen; faro {COUNT} alone; faro -np 2 {COUNT} two"
        self.write("map.sh", inner)
        job = "streaming", "-input", "in", "-output", "out", "-mapper", f"sh -e {self.dir}/map.sh"
        for launcher in ("faro", "-np", 2), (MPIRUN, *OVERSUBSCRIBE, "-np", 2, "faro"):
            with self.subTest(launcher):
                self.run_command(*launcher, *job, "--speculation", "off", OMPI_MCA_btl_tcp_if_include="lo")
                self.assert_counted("alone", 1)
                self.assert_counted("two", 2)
                seen = read_environment(self.dir / "seen")
                self.assertEqual(seen["OMPI_MCA_btl_tcp_if_include"], "lo")
                self.assertNotRegex(" ".join(seen), "FARO_LAUNCH|OMPI_FARO|RANK|backing_dir")
                for output in "out", "alone", "two":
                    shutil.rmtree(self.dir / output)

    def test_a_job_sees_the_transport_that_the_user_set_and_not_the_ranks(self):
        self.write("map.sh", f"env -0 > {self.dir}/seen")
        job = "streaming", "-input", "in", "-output", "out", "-mapper", f"sh {self.dir}/map.sh"
        self.run_command("faro", "-np", 2, "--recovery", "in-place", *job, OMPI_MCA_pml="ucx")
        self.assertEqual(read_environment(self.dir / "seen")["OMPI_MCA_pml"], "ucx")

    def test_a_list_of_variables_for_mpirun_is_no_obstacle(self):
        self.run_command("faro", "-np", 2, *COUNT.split(), "out", OMPI_MCA_mca_base_env_list="HOME")
        self.assert_counted("out", 2)
