"""The scripts that faro sbatch writes. test_cluster_slurm.py gives them to a real Slurm."""

import json
import signal

from harness import FaroTest, parts, wait_until

JOB = ("run", "wordcount", "in", "out")


class Sbatch(FaroTest):
    def run_script(self, *command, status=0, **variables):
        self.write("script", self.faro("sbatch", "--dry-run", "-N", 2, "--", *command).stdout)
        env = {"SLURM_JOB_NUM_NODES": "2", **variables}
        return self.finish(self.start_command(["bash", "script"], env=env), status)

    def test_arguments_arrive_intact(self):
        names = ["a b", "it's", '"q"', "$(touch x) `touch x`", "new\r\nline'", "é#;&", "~", "a=b"]
        for name in names:
            self.write(name, "word\n")
        run = self.run_script("run", "wordcount", "--json", *names, "the\\ 'output'\t!")
        self.assertEqual(json.loads(run.stdout)["status"], "succeeded")
        self.assertEqual(parts(self.dir / "the\\ 'output'\t!"), {"part-r-00000": b"word\t8\n"})
        self.assertFalse((self.dir / "x").exists())

    def test_only_a_requeued_job_resumes(self):
        self.write("in", "word\n")
        self.run_script(*JOB)
        self.assertIn("already exists", self.run_script(*JOB, status=1).stderr)
        self.run_script(*JOB, SLURM_RESTART_COUNT="1")

    def test_requeueing_has_an_end(self):
        self.write("in", "word\n")
        job = "streaming", "-input", "in", "-output", "out", "-mapper", "sh -c 'touch up; sleep 99'"
        self.write("script", self.faro("sbatch", "--dry-run", "--", *job).stdout)
        env = {"SLURM_JOB_NUM_NODES": "1", "SLURM_RESTART_COUNT": "10"}
        run = self.start_command(["bash", "script"], env=env)
        wait_until((self.dir / "up").exists, "the mapper")
        run.process.send_signal(signal.SIGUSR1)
        self.assertIn("unfinished after 10 requeues", self.finish(run, 75).stderr)

    def test_mistakes_are_refused_before_the_queue(self):
        for arguments, cause in (
            (("sbatch", "-N", 4), "needs a command after --"),
            (("sbatch", "-N", 4, *JOB), "'run' is no Slurm option"),
            (("sbatch", "--time=5", "job.sh", "--", *JOB), "'job.sh' is no Slurm option"),
            (("sbatch", "-J", "a\nrm x", "--", *JOB), "line break"),
            (("sbatch", "--wrap=true", "--", *JOB), "--wrap would replace"),
            (("-np", 4, "sbatch", "--", *JOB), "in place of -np"),
            (("sbatch", "--", "wordcount", "in", "out"), "'wordcount' is not a command"),
            (("sbatch", "--", "run"), "no job to submit"),
            (("sbatch", "--", "run", "wordcuont", "in", "out"), "no job named 'wordcuont'"),
            (("sbatch", "--", *JOB, "--reducer", 3), "unknown option --reducer"),
            (("sbatch", "--", "streaming", "-numReducers", 3), "-numReducers"),
        ):
            with self.subTest(arguments):
                self.assertIn(cause, self.faro(*arguments, status=2, env={"PATH": "/none"}).stderr)

    def test_without_slurm(self):
        run = self.faro("sbatch", "--", *JOB, status=1, env={"PATH": "/none"})
        self.assertIn("sbatch is not on the PATH", run.stderr)

    def test_copies_from_another_mpis_launcher_are_refused(self):
        self.write("in", "word\n")
        # The daemon that Open MPI starts for a lone copy lingers for a moment.
        run = self.start(*JOB, env={"PMI_RANK": "0", "PMI_SIZE": "4"}).wait()
        self.assertEqual(run.status, 1)
        self.assertIn("4 separate copies", run.stderr)
        self.assertFalse((self.dir / "out").exists())
