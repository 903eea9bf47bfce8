"""What the tests of --follow share."""

import json
import os
import shutil
import signal

from harness import parts, wait_until
from test_serve_base import ServerTest

# Each word, as a line of its own, in the order of the input.
WORDS = "run", "wordcount", "--reducers", 0
COUNTS = "run", "wordcount"
LINES = "streaming", "-mapper", "cat", "-reducer", "NONE", "--exact-lines"


def command(job, *options, inputs=("in",), output="out"):
    if job[0] == "streaming":
        return *job, *options, *(word for name in inputs for word in ("-input", name)), "-output", output
    return *job, *options, *inputs, output


class FollowTest(ServerTest):
    inputs = ("in",)

    def append(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content if isinstance(content, bytes) else content.encode())

    def rename(self, old, new):
        (self.dir / old).rename(self.dir / new)

    def once(self, job=WORDS, *options, status=0, output="out", **run):
        words = command(job, "--follow=once", *options, inputs=self.inputs, output=output)
        return self.faro(*words, status=status, **run)

    def follow(self, job=WORDS, *options, ranks=0):
        launcher = ("-np", ranks) if ranks else ()
        return self.start(*launcher, *command(job, "--follow", "--json", "--poll=10ms", *options, inputs=self.inputs))

    def lag(self, run):
        """What a follower has last said."""
        lines = run.printed()[0].split("\n")[:-1]
        return json.loads(lines[-1])["following"] if lines else {}

    def await_consumed(self, run, size):
        def is_there():
            self.assertIsNone(run.process.poll(), run.printed()[1])
            return self.lag(run).get("consumed_bytes") == size

        wait_until(is_there, f"{size} bytes to be consumed")

    def interrupt(self, run):
        run.process.send_signal(signal.SIGTERM)
        return self.finish(run, 75)

    def check_is_requeued(self, *words, path=os.environ["PATH"]):
        """The words follow a count of words, from `in` into `out`."""
        self.write("script", self.faro("sbatch", "--dry-run", "--", *words).stdout)
        self.write("bin/scontrol", '#!/bin/sh\necho "$@" >> requeued\n').chmod(0o755)
        env = {"SLURM_JOB_NUM_NODES": "1", "SLURM_JOB_ID": "7", "PATH": f"{self.dir}/bin:{path}"}
        for restarts, size in ("0", 2), ("99", 4):
            shutil.rmtree(self.dir / "in", ignore_errors=True)
            self.write(f"in/{restarts}", "a\n")
            run = self.start_command(["bash", "script"], env={**env, "SLURM_RESTART_COUNT": restarts})
            self.await_consumed(run, size)
            run.process.send_signal(signal.SIGUSR1)
            self.finish(run, 75)
        self.assertEqual(((self.dir / "requeued").read_text(), self.scan()), ("requeue 7\n" * 2, "a\t2\n"))

    def text(self, output="out"):
        return b"".join(parts(self.dir / output).values())

    def words(self, output="out"):
        return " ".join(line.split("\t")[0] for line in self.text(output).decode().splitlines())

    def scan(self, table="out", *options):
        return self.faro("kv", "scan", table, *options).stdout

    def batch_answer(self, job, *options):
        """Of the job without --follow, in one map's order if it has no reducers."""
        self.faro(*command(job, "--overwrite", *options, inputs=self.inputs, output="reference"))
        return self.text("reference")
