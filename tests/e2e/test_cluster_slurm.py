"""faro sbatch and the scripts in slurm/, on a real Slurm."""

import json
import shutil

from harness import FARO, ROOT, parts, tasks_of, wait_until
from slurm import NODES
from test_cluster_base import LIMIT_WITH_HUNG_START, SMALL_SHUFFLE, WORD_COUNT, SlurmTest
from test_faults_base import MAPS, SPILLING

SCRIPTS = ROOT / "slurm"


class Batch(SlurmTest):
    def sbatch(self, *options, command):
        return self.submit(FARO, "sbatch", *options, "--", *command)

    def test_options_and_arguments_arrive_intact(self):
        name, mapper = "a \"b\" 'c' \\ #d $e", "awk '{ print \"$x  \" $1 }'"
        self.write("my dir/it's", "one two\n")
        command = "streaming", "-input", "my dir/it's", "-output", "out $1", "-mapper", mapper
        script = self.slurm.ask(FARO, "sbatch", "--dry-run", "-N2", "-J", name, "--", *command)
        self.assertEqual(self.slurm.ask("squeue", "-h", "-t", "all"), "")
        for submit in (
            lambda: self.sbatch("-N", 2, "-J", name, command=command),
            lambda: self.submit("sbatch", self.write("script", script + "\n")),
        ):
            self.await_end(job := submit())
            self.assertEqual(self.slurm.field(job, "Name"), name)
            self.assertIn("on 2 ranks", self.job_output(job))
            self.assertEqual(parts(self.dir / "out $1"), {"part-00000": b"$x  one\t\n"})
            shutil.rmtree(self.dir / "out $1")

    def test_slurms_refusal_and_the_jobs_failure_show(self):
        refused = self.faro("sbatch", "-p", "none", "--", *WORD_COUNT, status=1)
        self.assertIn("invalid partition", refused.stderr)
        job = self.sbatch("-N2", command=("run", "sort", "missing", "out"))
        self.await_end(job, "FAILED")
        self.assertIn("missing", self.job_output(job))

    def interrupt(self, job, done_maps):
        """As at the time limit."""
        self.await_done_maps(done_maps)
        self.await_waiters("map")
        self.slurm.ask("scancel", "--batch", "--signal=USR1", job)

    def move_to_fewer_nodes(self, job, nodes):
        wait_until(lambda: self.slurm.field(job, "State") == "PENDING", "the job to be requeued")
        self.assertEqual(self.logged("end")[-1]["status"], "stopped")
        for host in NODES:
            for path in self.hosts.disk(host).glob("faro-*"):
                shutil.rmtree(path)
        for node in list(NODES.values())[:-nodes]:
            self.slurm.ask("scontrol", "update", f"node={node}", "state=drain", "reason=test")
        for sign in self.gates.glob("at.*"):
            sign.unlink()
        self.slurm.release(job)

    def assert_resumed(self, job, nodes, restored):
        self.await_end(job)
        self.assert_output_right(*SPILLING)
        joined = {event["host"] for event in self.since_last_epoch("rank_joined")}
        self.assertEqual(joined, set(list(NODES.values())[-nodes:]))
        maps = self.since_last_epoch("done", kind="map", restored=True)
        self.assertEqual(len(tasks_of(*maps)), restored)

    def test_the_time_limit_requeues_the_job(self):
        self.place("hold.map.0")
        job = self.sbatch("-N", "1-4", "-t", 1, command=self.job(*SPILLING))
        # Slurm looks at time limits every 30 s. The second stop does not wait for that.
        self.await_logged("end", status="stopped")
        self.move_to_fewer_nodes(job, 3)
        self.slurm.ask("scontrol", "update", f"job={job}", "TimeLimit=30")
        self.await_logged("epoch", 2)
        wait_until(lambda: len(tasks_of(*self.since_last_epoch("done"))) == MAPS - 1, "the other maps")
        self.interrupt(job, 0)
        self.move_to_fewer_nodes(job, 2)
        self.remove("hold.map.0")
        self.assert_resumed(job, 2, restored=MAPS - 1)
        self.assertEqual(list(self.out.glob(".faro/faro-*")), [])

    def check_job_script(self, script):
        self.place("hold.map.0")
        job = self.submit("sbatch", "-N", "1-4", script, *self.job(*SPILLING)[1:])
        self.interrupt(job, MAPS - 1)
        self.move_to_fewer_nodes(job, 2)
        self.remove("hold.map.0")
        self.assert_resumed(job, 2, restored=MAPS - 1)

    def test_the_job_script(self):
        self.check_job_script(SCRIPTS / "job.sh")

    def test_the_job_script_with_srun(self):
        text = (SCRIPTS / "job.sh").read_text()
        with_srun = text.replace('\nfaro -np "$SLURM_JOB_NUM_NODES"', "\nsrun --mpi=pmix faro")
        self.assertNotEqual(with_srun, text)
        self.check_job_script(self.write("job.sh", with_srun))

    def test_a_failed_first_node_requeues_the_job(self):
        self.place("hold.reduce")
        job = self.sbatch("-N", "2-4", command=self.job(*SPILLING))
        self.await_waiters("reduce", 4)
        self.hosts.kill("n1")
        # Slurm would find that out by itself, but only after SlurmdTimeout.
        self.slurm.ask("scontrol", "update", "node=node1", "state=down", "reason=test")
        wait_until(lambda: not self.processes("faro"), "the other ranks to end")
        self.remove("hold.reduce")
        self.slurm.release(job)
        self.assert_resumed(job, 3, restored=0)

    def test_scancel_ends_the_job_for_good(self):
        self.place("hold.map")
        job = self.sbatch("-N2", command=self.job())
        self.await_waiters("map", 2)
        self.slurm.ask("scancel", job)
        self.await_end(job, "CANCELLED")
        self.remove("hold.map")
        self.assert_right(self.start(*self.job("--resume")))

    def test_a_follower_is_requeued_and_then_carried_on_under_srun(self):
        def add(name, text):
            with open(self.dir / "arriving" / name, "a") as file:
                file.write(text)

        def await_totals(job, totals):
            def are_there():
                self.assertIn(self.slurm.field(job, "State"), ("PENDING", "RUNNING"), self.job_output(job))
                return self.start("kv", "scan", "out").wait().stdout == totals

            wait_until(are_there, f"the totals {totals!r}", LIMIT_WITH_HUNG_START)

        words = "run", "wordcount", "arriving", "out"
        self.write("arriving/app.log", "a b\nb")
        job = self.sbatch("-N", 2, command=(*words, "--follow"))
        await_totals(job, "a\t1\nb\t1\n")
        self.slurm.ask("scancel", "--batch", "--signal=USR1", job)
        wait_until(lambda: self.slurm.field(job, "State") == "PENDING", "the job to be requeued")
        add("app.log", " c\n")
        (self.dir / "arriving/app.log").rename(self.dir / "arriving/app.log.1")
        add("app.log", "a\n")
        self.slurm.ask("scontrol", "update", "node=node1", "state=drain", "reason=test")
        self.slurm.release(job)
        await_totals(job, "a\t2\nb\t2\nc\t1\n")
        self.slurm.ask("scancel", job)
        self.await_end(job, "CANCELLED")
        add("app.log", "c\n")
        self.finish(self.start_command(["srun", "--mpi=pmix", "-N2", "faro", *words, "--follow=once", "--resume"]))
        self.assertEqual(self.faro("kv", "scan", "out").stdout, "a\t2\nb\t2\nc\t2\n")

    def test_the_shuffle_script(self):
        self.await_end(job := self.submit("sbatch", SCRIPTS / "shuffle.sh", *SMALL_SHUFFLE))
        runs = map(json.loads, (self.dir / f"sweep-{job}.json").read_text().splitlines())
        shapes = [(run["status"], run["machine"]["ranks"], run["machine"]["nodes"]) for run in runs]
        self.assertEqual(shapes, [("succeeded", 4, 2), ("succeeded", 8, 4)])
        self.assertIn("hierarchical", (self.dir / f"sweep-{job}.html").read_text())

    def test_the_server_script(self):
        job = self.submit("sbatch", SCRIPTS / "server.sh")
        wait_until(lambda: "ready" in self.job_output(job), "the server")
        step = "srun", f"--jobid={job}", "--overlap", "-N1", "-n1"
        client = "faro", "submit", "--socket", f"faro-{job}.sock", *WORD_COUNT
        run = self.start_command([*step, *client]).wait()
        self.assertEqual(run.status, 0, run.stderr)
        self.assertIn("on 4 ranks", run.stderr)
        self.slurm.ask("scancel", "--batch", "--signal=TERM", job)
        self.await_end(job)
        self.assertFalse((self.dir / f"faro-{job}.sock").exists())
