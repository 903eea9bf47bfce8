"""Running a job again: --overwrite, and a rerun after a failure."""

import gzip
import os
import signal
import time

from harness import FARO, FaroTest, events, leftovers, parts, wait_until

OLD, NEW = b"a\t2\nb\t1\n", b"c\t1\n"
GATED = "sh -c 'touch $D/began; until [ -e $D/go ]; do sleep 0.02; done; cat'"


def tree(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


class RerunTest(FaroTest):
    def setUp(self):
        super().setUp()
        self.out = self.dir / "out"
        self.write("old", "a b a\n")
        self.write("new", "c\n")

    def count(self, *arguments, **options):
        return self.faro("run", "wordcount", *arguments, **options)

    def streaming(self, mapper, *options, source="new"):
        return "streaming", "-input", source, "-output", "out", "-mapper", mapper, "-cmdenv", f"D={self.dir}", *options

    def fail_a_job(self, *options):
        """Two of its three parts are published."""
        for name in "abc":
            self.write(f"three/{name}", f"{name}\n")
        command = "grep -v c", "-reducer", "NONE", "-D", "faro.input.combine=false", "--slots", "1", *options
        return self.faro(*self.streaming(*command, "--max-attempts", "1", source="three"), status=1)

    def start_gated(self, *options):
        run = self.start(*self.streaming(GATED, *options))
        wait_until((self.dir / "began").exists, "the mapper")
        return run

    def assert_holds(self, content):
        self.assertEqual(list(parts(self.out).values()), [content])
        self.assertTrue((self.out / "_SUCCESS").exists())
        self.assertEqual(leftovers(self.out), [])
        self.assertFalse((self.dir / ".out.faro").exists())


class Overwrite(RerunTest):
    def test_it_replaces_all_of_an_earlier_output(self):
        self.count("--reducers", "3", "--compress", "gzip", "old", "out")
        self.assertIn("--overwrite replaces it", self.count("new", "out", status=1).stderr)
        self.faro("-np", "2", "run", "wordcount", "--overwrite", "new", "out/")
        self.assert_holds(NEW)
        self.assertIn("succeeded", self.faro("report", "out").stdout)

    def test_it_needs_no_earlier_output(self):
        self.count("--overwrite", "old", "out")
        self.assert_holds(OLD)
        (self.dir / "empty").mkdir()
        self.count("--overwrite", "old", "empty")
        self.count("--overwrite", "old", "deep/down/out")
        self.assertEqual(parts(self.dir / "empty"), parts(self.dir / "deep/down/out"))

    def test_every_kind_of_output_is_known_as_a_jobs(self):
        self.write("keys", "x/y z\n")
        for options in ["--output-by-key"], *(["--output-format", name] for name in ("mapfile", "hdf5", "null")):
            self.count("--overwrite", *options, "keys", "out")
        self.count("--overwrite", "new", "out")
        self.assertEqual(sorted(os.listdir(self.out)), [".faro", "_SUCCESS", "part-r-00000"])

    def test_the_earlier_output_stays_until_the_new_job_succeeds(self):
        self.count("old", "out")
        before = tree(self.out)
        self.assertIn("out is as it was", self.fail_a_job("--overwrite").stderr)
        self.assertIn("failed", self.faro("report", "out").stdout)
        self.count("--overwrite", "missing", "out", status=1)
        run = self.start_gated("--overwrite")
        self.assertEqual(tree(self.out), before)
        self.write("go", "")
        self.finish(run)
        self.assert_holds(b"c\t\n")

    def test_a_stopped_one_resumes(self):
        self.count("old", "out")
        run = self.start_gated("--overwrite")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        self.write("go", "")
        self.assertIn("give that option again", self.count("--resume", "old", "out", status=1).stderr)
        self.faro(*self.streaming(GATED, "--overwrite", "--resume"))
        self.assertEqual([event["status"] for event in events(self.out) if event["event"] == "end"],
                         ["stopped", "succeeded"])
        self.assert_holds(b"c\t\n")

    def test_it_refuses_what_is_not_a_jobs_output(self):
        self.write("data/part-r-00000", "mine")
        self.write("data/_SUCCESS", "")
        self.count("old", "out")
        self.write("out/plot.png", "mine")
        self.count("--output-by-key", "old", "keyed")
        self.write("keyed/a/part-r-00000.sorted", "mine")
        for output in "edited", "packed", "added", "joined", "corrected":
            self.count("old", output)
        self.write("edited/part-r-00000", "mine")
        self.write("packed/part-r-00000.gz", gzip.compress(OLD))
        self.write("added/part-r-00007", OLD)
        os.utime(self.write("joined/all.h5", "mine"), (time.time() + 1,) * 2)
        os.utime(self.write("corrected/part-r-00000", OLD.upper()), (time.time() + 10,) * 2)
        before = tree(self.dir)
        for output, reason in [
            ("corrected", "it holds part-r-00000,"),
            ("data", "not a Faro job's"),
            ("old", "not a Faro job's"),
            (".", "not a Faro job's"),
            ("out", "it holds plot.png, which was added or changed after the job"),
            ("edited", "it holds part-r-00000,"),
            ("packed", "it holds part-r-00000.gz"),
            ("added", "it holds part-r-00007"),
            ("joined", "it holds all.h5"),
            ("keyed", "it holds a/part-r-00000.sorted"),
        ]:
            for options in [], ["--single-file"]:
                self.assertIn(reason, self.count("--overwrite", *options, "new", output, status=1).stderr)
        self.assertEqual(tree(self.dir), before)

    def test_a_file_added_meanwhile_is_kept_and_so_is_the_result(self):
        self.count("old", "out")
        run = self.start_gated("--overwrite")
        notes = self.write("out/notes", "mine")
        self.write("go", "")
        self.assertIn("it holds notes", self.finish(run, 1).stderr)
        self.assertEqual(list(parts(self.out).values()), [OLD])
        self.assertIn("the result waits in", self.faro("report", "out").stdout)
        notes.unlink()
        self.assertIn("--resume moves it there", self.count("--overwrite", "old", "out", status=1).stderr)
        self.faro(*self.streaming(GATED, "--overwrite", "--resume"))
        self.assert_holds(b"c\t\n")

    def test_it_refuses_its_own_input(self):
        self.count("old", "out")
        (self.dir / "link").symlink_to("out")
        (self.dir / "part").symlink_to("out/part-r-00000")
        before = tree(self.out)
        for source in "out", "out/part-*", "new,out", "link", "part", "o*/part-r-00000", ".":
            self.assertIn("is also the output", self.count("--overwrite", source, "out", status=1).stderr, source)
        redirected = "sh", "-c", '"$0" run wordcount --overwrite - out < part', FARO
        self.assertIn("is also the output", self.finish(self.start_command(redirected), 2).stderr)
        for shipped in "out#table", "out/part-r-00000", "part":
            words = "streaming", "--overwrite", "-files", shipped, "-input", "new", "-output", "out", "-mapper", "cat"
            self.assertIn("is also the output", self.faro(*words, status=1).stderr, shipped)
        self.assertEqual(tree(self.out), before)
        self.assert_holds(OLD)

    def test_a_word_of_a_command_may_equal_the_outputs_name(self):
        self.count("old", "out")
        self.faro("streaming", "--overwrite", "-input", "new", "-output", "out", "-mapper", "grep -v out")
        self.assert_holds(b"c\t\n")

    def test_a_link_and_the_permissions_stay(self):
        self.count("old", "out")
        self.out.chmod(0o700)
        (self.dir / "link").symlink_to("out")
        self.count("--overwrite", "new", "link")
        self.assertTrue((self.dir / "link").is_symlink())
        self.assertEqual(self.out.stat().st_mode & 0o777, 0o700)
        self.assert_holds(NEW)

    def test_a_later_run_takes_over_from_a_running_one(self):
        run = self.start_gated("--overwrite")
        self.count("--overwrite", "old", "out")
        self.write("go", "")
        self.finish(run, 1)
        self.assert_holds(OLD)

    def test_in_the_store(self):
        store = "--store", "store"
        self.count(*store, "old", "faro:///out")
        for options, name in ([], "/out/part-r-00000"), (["--single-file"], "/out"), (["--single-file"], "/out"):
            self.count(*store, "--overwrite", *options, "new", "faro:///out")
            self.assertEqual(self.faro("fs", *store, "-cat", name).stdout.encode(), NEW)
        self.assertIn("also the output", self.count(*store, "--overwrite", *["faro:///out"] * 2, status=1).stderr)


class AfterAFailure(RerunTest):
    def test_the_next_run_starts_afresh(self):
        self.fail_a_job()
        self.assertEqual(len(parts(self.out)), 2)
        self.fail_a_job()
        run = self.faro("-np", "2", "run", "wordcount", "--json", "old", "out")
        self.assert_holds(OLD)
        self.assertEqual(run.counter("NUM_FAILED_MAPS"), 0)
        self.assertEqual([event["name"] for event in events(self.out) if event["event"] == "job"], ["wordcount"])

    def test_the_next_run_may_make_a_single_file(self):
        self.fail_a_job()
        self.count("--single-file", "old", "out")
        self.assertEqual(self.out.read_bytes(), OLD)

    def test_a_run_that_is_refused_leaves_the_work(self):
        self.fail_a_job()
        before = tree(self.out)
        self.count("missing", "out", status=1)
        self.count("out/part-*", "out", status=1)
        self.assertEqual(tree(self.out), before)
        self.count("old", "out")

    def test_the_users_own_file_is_never_removed(self):
        self.fail_a_job()
        self.write("out/notes", "mine")
        self.assertIn("it holds notes", self.count("old", "out", status=1).stderr)
        self.assertEqual(len(parts(self.out)), 2)

    def test_a_running_or_a_stopped_job_is_not_taken_for_a_failed_one(self):
        self.fail_a_job()
        run = self.start_gated()
        self.assertIn("unfinished job", self.count("old", "out", status=1).stderr)
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        self.assertIn("--overwrite starts afresh", self.count("old", "out", status=1).stderr)
        self.count("--overwrite", "old", "out")
        self.assert_holds(OLD)
