"""Losing the master, or everything, while a result moves into the place of an earlier one."""

import os
import signal

from harness import FaroTest, leftovers, parts, wait_until
from slow_files import SlowFiles

OLD, NEW = b"a\t2\nb\t1\n", b"c\t1\nd\t1\n"
# The calls before which the master can be caught. A rename goes by its new name.
MOMENTS = {
    "before the earlier output moves": ("rename", "/.faro/replaced"),
    "between the two moves": ("rename", "{dir}/out"),
    "before the earlier output is removed": ("remove", "/out/.faro/replaced"),
}


class Delivery(FaroTest):
    def setUp(self):
        super().setUp()
        self.out = self.dir / "out"
        self.write("old", "a b a\n")
        self.write("new", "d c\n")

    def start_stalled(self, moment, *options):
        self.faro("run", "wordcount", "--overwrite", *options, "old", "out")
        call, name = moment
        slow = SlowFiles(self, self.dir, stall_s=0.5, stall_call=call, stall_name=name.format(dir=self.dir))
        job = "run", "wordcount", "--overwrite", "--rank-timeout", "2s", *options, "new", "out"
        run = self.start("-np", "2", *job, env=slow.env)
        ranks = wait_until(lambda: len(run.ranks()) == 2 and run.ranks(), "the ranks")
        wait_until(lambda: slow.has_stalled, "the stall")
        return run, ranks, job

    def result(self):
        return self.out.read_bytes() if self.out.is_file() else b"".join(parts(self.out).values())

    def assert_replaced(self):
        self.assertEqual(self.result(), NEW)
        if self.out.is_dir():
            self.assertEqual(leftovers(self.out), [])
            self.assertFalse((self.dir / ".out.faro").exists())

    def cases(self):
        yield from ((name, moment, ()) for name, moment in MOMENTS.items())
        yield "before the file moves", ("rename", "{dir}/out"), ("--single-file",)
        yield "while the file is made", ("write", "finish-"), ("--single-file",)

    def test_a_successor_completes_it(self):
        for name, moment, options in self.cases():
            with self.subTest(name):
                run, ranks, _ = self.start_stalled(moment, *options)
                os.kill(ranks[0], signal.SIGKILL)
                self.finish(run)
                self.assert_replaced()

    def test_resume_completes_it(self):
        for name, moment, options in self.cases():
            with self.subTest(name):
                run, _, job = self.start_stalled(moment, *options)
                run.kill()
                self.assertIn(self.result(), (OLD, b"", NEW) if self.out.is_dir() or not options else (OLD, NEW))
                self.faro(*job, "--resume")
                self.assert_replaced()

    def test_a_lost_master_of_a_run_that_starts_afresh(self):
        self.write("many", "x y\n" * 50000)
        failing = "streaming", "-input", "old", "-output", "out", "-mapper", "false", "--max-attempts", "1"
        for options in [], ["--overwrite", "--single-file"]:
            self.faro(*failing, *options, status=1)
            faults = "--inject", "kill,rank=master,at=map:50%", "--rank-timeout", "2s", "--split-size", "8K"
            self.faro("-np", "3", "run", "wordcount", *faults, *options, "many", "out")
            self.assertEqual(self.result(), b"x\t50000\ny\t50000\n")
