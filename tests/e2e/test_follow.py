"""--follow as a command: its outputs, what it refuses, what it says, and where it runs."""

import json
import os
import shutil
import signal
import subprocess
import tarfile

from browser import BrowserTest
from follow_harness import COUNTS, LINES, WORDS, FollowTest, command
from harness import DATA, FARO, JOB_COMPILER, parts, wait_until
from launchers import MPIRUN, OVERSUBSCRIBE
from test_store_base import StoreMixin
from test_web_base import WebTest

PROCESSES = """
#include <faro.h>
#include <unistd.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    return faro_emit(task, line, faro_long(getpid()));
}

FARO_JOB(processes, .map = map, .value_type = FARO_LONG, .reducers = FARO_MAP_ONLY);
"""


class Totals(FollowTest):
    def test_the_scan_is_the_batch_jobs_answer_after_every_batch(self):
        stats = "run", "stats", "-D", "group=town", "-D", "value=rain"
        sums = "streaming", "-mapper", "sh sums.sh", "-reducer", "aggregate"
        self.write("sums.sh", """awk '{ print "LongValueSum:" $0 "\\t1" }'\n""")
        for job, first, more in (COUNTS, "b a\n", "a c\n"), (stats, "town,rain\nx,1\n", "y,2\nx,0.5\n"), (sums, "a\n", "b\na\n"):
            with self.subTest(job[:2]):
                shutil.rmtree(self.dir / "in", ignore_errors=True)
                self.once(job, "--overwrite")
                self.assertEqual(self.scan(), "")
                for text in first, more, more:
                    self.append("in/a", text)
                    self.once(job)
                    self.faro(*command(job, "--overwrite", "--output-format=kv", output="reference"))
                    self.assertTrue(self.scan())
                    self.assertEqual(self.scan(), self.scan("reference"))

    def test_a_job_that_cannot_go_on_is_refused_before_any_input(self):
        for job, reason in (
            (("run", "secondarysort"), "cannot be followed"),
            (("run", "pagerank"), "chain"),
            (("run", "pagerank", "--reducers=0"), "chain"),
            ((*COUNTS, "--output-format=csv"), "keeps its totals in a keyed table"),
            ((*WORDS, "--output-format=hdf5"), "cannot add parts of the format hdf5"),
            ((*WORDS, "--output-format=kv", "-D", "kv.duplicates=first"), "can only be last"),
        ):
            self.assertIn(reason, self.once(job, status=1).stderr)
            self.assertEqual(os.listdir(self.dir), [])

    def test_only_its_follower_and_compaction_change_the_table(self):
        self.write("in/a", "a b\n")
        self.write("rows.csv", "key,value\nz,1\n")
        self.once(COUNTS)
        for words in (
            ("kv", "put", "out", "a", "value=5"),
            ("kv", "delete", "out", "a"),
            ("kv", "load", "out", "--key", "key", "rows.csv"),
            (*COUNTS, "--output-format=kv", "in", "out"),
        ):
            self.assertIn("nothing else can change it", self.faro(*words, status=1).stderr)
        self.faro("kv", "compact", "out")
        self.append("in/a", "a\n")
        self.once(COUNTS)
        self.assertEqual(self.scan(), "a\t2\nb\t1\n")
        self.faro("kv", "load", "out", "--overwrite", "--key", "key", "rows.csv")
        self.faro("kv", "put", "out", "y", "value=5")
        self.assertIn("was not made with --follow", self.once(COUNTS, status=1).stderr)

    def test_new_columns_are_named_with_their_file_and_the_ways_out(self):
        distinct, narrow = ("run", "distinct"), ("run", "distinct", "-D", "columns=a")
        self.write("in/1.jsonl", '{"a":1}\n')
        self.once(distinct)
        self.once(narrow, output="narrow")
        self.write("in/2.jsonl", '{"a":2,"b":3}\n')
        self.assertRegex(
            self.once(distinct, status=1).stderr,
            r"gives the columns a, b, but the totals in \S+out have a\n.*--overwrite.*\n.* is in \S+in/2.jsonl\n",
        )
        self.once(distinct, "--overwrite")
        self.once(narrow, output="narrow")
        self.assertEqual((self.scan(), self.scan("narrow")), ("1\t\n2\t3\n", "1\n2\n"))

    def test_maps_add_their_rows_to_any_table(self):
        job = "streaming", "-mapper", "cat", "-reducer", "NONE", "--output-format=kv"
        self.faro("kv", "put", "out", "a", "value=0")
        self.write("in/a", "b\t1\nb\t2\n")
        self.once(job)
        self.faro("kv", "put", "out", "b", "value=3")
        self.append("in/a", "c\t4\n")
        self.once(job)
        self.assertEqual(self.scan(), "a\t0\nb\t3\nc\t4\n")

    def test_the_sample_of_the_format_carries_on(self):
        """Its paths are of another machine, so the file is one that has gone."""
        with tarfile.open(DATA / "followed.tar.gz") as sample:
            sample.extractall(self.dir)
        self.write("in/new", "a c\n")
        run = self.once(COUNTS, "--resume=force", "--json")
        self.assertEqual((run.json["following"]["batches"], self.scan()), (3, "a\t3\nb\t1\nc\t1\n"))


class Parts(FollowTest):
    def test_they_sort_by_batch_and_are_a_jobs_input(self):
        job = "streaming", "-mapper", "sed /drop/d", "-reducer", "NONE", "--exact-lines"
        for text in "b\n", "drop\n", "a\n":
            self.append("in/a", text)
            self.once(job)
        self.assertEqual(parts(self.dir / "out"), {"part-0000000001-00000": b"b\n", "part-0000000003-00000": b"a\n"})
        self.assertNotIn("passed over", self.faro(*COUNTS, "out", "counts").stderr)
        self.assertEqual(self.text("counts"), b"a\t1\nb\t1\n")
        self.assertIn("streaming: succeeded", self.faro("report", "out").stdout)

    def test_overwrite_replaces_them_once_a_batch_has_succeeded(self):
        self.write("in/a", "a b\n")
        self.faro(*COUNTS, "in", "out")
        self.assertIn("was not made with --follow", self.once(status=1).stderr)
        run = self.faro(*command(WORDS, "--follow=once", "--overwrite", inputs=["out/part-*"]), status=1)
        self.assertIn("is also the output", run.stderr)
        for job in ("run", "sort"), ("streaming", "-mapper", "false", "-reducer", "NONE", "--max-attempts=1"):
            self.once(job, "--overwrite", status=1)
            self.assertEqual(self.text(), b"a\t1\nb\t1\n")
        self.once(WORDS, "--output-by-key", "--overwrite")
        self.assertEqual(sorted(os.listdir(self.dir)), ["in", "out"])
        self.write("out/notes", "mine")
        self.once(("streaming", "-mapper", "false", "-reducer", "NONE", "--max-attempts=1"), "--overwrite", status=1)
        self.assertEqual((self.text("out/a"), self.text("out/b")), (b"a\t1\n", b"b\t1\n"))
        for _ in range(2):
            self.once(LINES, "--overwrite", "--resume")
            self.assertEqual(sorted(os.listdir(self.dir / "out")), [".faro-ledger", ".jobs", "notes", "part-0000000002-00000"])

    def test_what_is_not_a_followers_is_left_alone(self):
        self.write("in/a", "a\n")
        self.write("mine/notes", "")
        self.once(COUNTS, output="table")
        self.once()
        for job, output in (WORDS, "mine"), (WORDS, "mine/notes"), (WORDS, "table"), (COUNTS, "out"):
            self.assertIn("remove it, or choose another", self.once(job, "--overwrite", output=output, status=1).stderr)


class SetBack(FollowTest):
    def lose_second_batch(self, job, table):
        for name in "ab":
            self.write(f"in/{name}", f"{name}\n")
            self.once(job)
        (self.dir / table / "versions/000000000002.json").unlink()
        self.assertIn("faro kv restore", self.once(job, status=1).stderr)
        self.faro("kv", "restore", table, 1)

    def test_parts_that_the_ledger_has_lost_stop_it_also_once_they_are_moved(self):
        self.lose_second_batch(WORDS, "out/.faro-ledger")
        self.assertIn("has gone back to batch 1", self.once(status=1).stderr)
        self.rename("out/part-0000000002-00000", "taken")
        self.assertIn("would count twice", self.once(status=1).stderr)
        self.assertIn("is read again", self.once(WORDS, "--resume=force", "--quiet").stderr)
        self.assertEqual((self.once(WORDS, "--quiet").stderr, self.words()), ("", "a b"))

    def test_no_part_is_written_over(self):
        self.lose_second_batch(WORDS, "out/.faro-ledger")
        (self.dir / "in/b").unlink()
        self.once(WORDS, "--resume=force")
        self.write("in/c", "c\n")
        self.once()
        self.assertEqual(self.words(), "a b c")

    def test_an_old_copy_of_the_ledger_stops_it_and_overwrite_removes_all_parts(self):
        self.write("in/a", "a\n")
        self.once()
        shutil.copytree(self.dir / "out/.faro-ledger", self.dir / "copy")
        for text in "b\n", "c\n":
            self.append("in/a", text)
            self.once()
        shutil.rmtree(self.dir / "out/.faro-ledger")
        self.rename("copy", "out/.faro-ledger")
        self.assertIn("has gone back to batch 1", self.once(status=1).stderr)
        self.once(WORDS, "--overwrite")
        self.assertEqual(self.words(), "a b c")

    def test_totals_go_back_with_their_ledger_and_it_warns_once(self):
        self.lose_second_batch(COUNTS, "out")
        self.assertIn("any of it that has gone meanwhile is lost", self.once(COUNTS, "--quiet").stderr)
        self.assertEqual((self.once(COUNTS, "--quiet").stderr, self.scan()), ("", "a\t1\nb\t1\n"))

    def test_rows_warn_only_if_a_batch_is_undone(self):
        rows = *WORDS, "--output-format=kv"
        for name in "ab":
            self.write(f"in/{name}", f"{name}\n")
            self.once(rows)
        self.faro("kv", "delete", "out", "a")
        for version, warns in (2, False), (1, True):
            self.faro("kv", "restore", "out", version)
            self.assertEqual("has gone back" in self.once(rows).stderr, warns)
            self.assertEqual(self.scan(), "a\t1\nb\t1\n")

    def test_one_that_is_running_warns_too(self):
        rows = *WORDS, "--output-format=kv"
        for name in "ab":
            self.write(f"in/{name}", f"{name}\n")
            self.once(rows)
        run = self.follow(rows)
        self.await_consumed(run, 4)
        self.faro("kv", "restore", "out", 1)
        self.write("in/c", "c\n")
        self.await_consumed(run, 6)
        self.assertIn("has gone back", self.interrupt(run).stderr)
        self.assertEqual(self.scan(), "a\t1\nb\t1\nc\t1\n")


class OtherJobs(FollowTest):
    def test_other_parameters_code_or_input_need_force_or_overwrite(self):
        self.write("in/a", "a\n")
        self.write("map.sh", "cat\n")
        job = "streaming", "-mapper", "sh map.sh", "-reducer", "NONE", "--exact-lines"
        self.once(job)
        self.once(job, "--resume", "--split-size=1K", "--slots=1")
        self.assertIn("made with another value of colour", self.once(job, "-D", "colour=red", status=1).stderr)
        self.assertIn("made with another INPUT", self.once((*job, "-input", "more"), status=1).stderr)
        run = self.follow(job)
        self.await_consumed(run, 2)
        self.write("map.sh", "tr a-z A-Z\n")
        self.append("in/a", "b\n")
        self.assertIn("code has changed", self.finish(run, 1).stderr)
        self.assertIn("made with other code", self.once(job, status=1).stderr)
        self.once(job, "--resume=force")
        self.assertEqual(self.text(), b"a\nB\n")
        self.once(job, "--overwrite")
        self.assertEqual(self.text(), b"A\nB\n")

    def test_totals_go_on_with_another_reducer_by_force(self):
        for factor, options in (1, ()), (10, ("--resume=force",)), (10, ()):
            self.write("reduce.sh", f"awk '{{ n[$1] += $2 }} END {{ for (k in n) print k \"\\t\" n[k] * {factor} }}' | sort")
            self.append("in/a", "a\t1\n" if factor > 1 else "a\t1\nb\t1\n")
            self.once(("streaming", "-mapper", "cat", "-combiner", "cat", "-reducer", "sh reduce.sh"), *options)
        self.assertEqual(self.scan(), "a\t30\nb\t1\n")

    def test_a_source_is_compiled_once_and_its_executors_stay(self):
        self.write("processes.c", PROCESSES)
        self.write("cc.sh", 'echo >> compilations; exec cc "$@"\n')
        self.write("in/a", "a\nb\nc\nd\ne\nf\n")
        self.once(("run", "processes.c"), "--batch-size=2", "--slots=1", env={"CC": "sh cc.sh"})
        self.assertEqual(len(parts(self.dir / "out")), 6)
        self.assertEqual((self.dir / "compilations").read_text(), "\n")
        self.assertLessEqual(len({line.split()[1] for line in self.text().splitlines()}), 2)
        subprocess.check_call([*JOB_COMPILER, "processes.c", "-o", "processes.so"], cwd=self.dir)
        self.once(("run", "processes.so"), output="other")
        self.assertEqual(self.words("other"), "a b c d e f")

    def test_options_that_make_no_sense_are_refused(self):
        for words, reason in (
            (("--poll=1s", "in"), "--poll needs --follow"),
            (("--follow", "--sample=1", "in"), "--sample cannot go with --follow"),
            (("--follow", "--single-file", "in"), "--single-file cannot go with --follow"),
            (("--follow", "-D", "mapreduce.map.failures.maxpercent=5", "in"), "cannot go with --follow"),
            (("--follow", "once", "in"), "did you mean --follow=once"),
            (("--follow", "-"), "--follow must be able to read again"),
        ):
            self.assertIn(reason, self.faro(*COUNTS, *words, "out", status=2).stderr)


class Places(FollowTest):
    def check_follows(self, run, stop=None):
        for size in 2, 4:
            self.append("in/a", "a\n")
            self.await_consumed(run, size)
        run.process.send_signal(stop or signal.SIGTERM)
        self.finish(run, 75)
        self.assertEqual(json.loads(run.stdout.splitlines()[-1])["status"], "stopped")
        self.assertEqual(self.scan(), "a\t2\n")

    def test_on_ranks_of_its_own(self):
        self.check_follows(self.follow(COUNTS, ranks=2), signal.SIGINT)

    def test_under_mpirun(self):
        self.write("in/a", "a\n")
        mpirun = MPIRUN, "--allow-run-as-root", *OVERSUBSCRIBE, "-np", 2, FARO
        run = self.finish(self.start_command([*mpirun, *command(COUNTS, "--follow=once", "--json")]))
        self.assertEqual((run.json["following"]["batches"], self.scan()), (1, "a\t1\n"))

    def test_on_a_server(self):
        server = self.serve()
        self.check_follows(self.start("submit", *command(COUNTS, "--follow", "--json")))
        self.assertIn("cannot be detached", self.faro("submit", "--detach", *command(COUNTS, "--follow"), status=2).stderr)
        self.stop(server)

    def test_the_time_limit_requeues_it_and_overwrite_is_not_repeated(self):
        self.check_is_requeued(*command(COUNTS, "--follow", "--json", "--overwrite"))


class InTheStore(StoreMixin, FollowTest):
    def test_input_and_both_outputs(self):
        self.write("a", "a b\n")
        self.fs("-mkdir", "/in")
        self.inputs = ("faro:///in",)
        for _ in range(2):
            self.fs("-appendToFile", "a", "/in/a")
            self.once(COUNTS, output="faro:///counts")
            self.once(WORDS, output="faro:///words")
        self.assertEqual(self.scan("faro:///counts"), "a\t2\nb\t2\n")
        self.assertEqual(self.cat("/words/part-*"), b"a\t1\nb\t1\n" * 2)

    def test_a_signal_stops_it_while_it_polls_the_store(self):
        self.write("a", "a\n")
        self.fs("-put", "a", "/a")
        self.inputs = ("faro:///a",)
        run = self.follow()
        self.await_consumed(run, 2)
        self.assertEqual(json.loads(self.interrupt(run).stdout.splitlines()[-1])["status"], "stopped")


class Lag(FollowTest, WebTest, BrowserTest):
    def test_the_page_and_the_json_show_it(self):
        self.write("in/a", "one\nhalf")
        run = self.follow(COUNTS, "--web=0")
        self.find_address(run)
        self.await_consumed(run, 4)
        wait_until(lambda: [each for each in self.data().get("followers", []) if each["following"]["held"]], "the lag")
        self.browser.open(self.address)
        self.browser.wait_for_text("its last line has no line end")
        self.assertRegex(self.browser.text(), r"wordcount\s+running\s+1\s+4 B\s+4 B\s+[\d.]+ m?s")
        lag = json.loads(self.interrupt(run).stdout.splitlines()[-1])["following"]
        self.assertEqual((lag["batches"], lag["files"], lag["waiting_bytes"]), (1, 1, 4))
        self.assertGreater(lag["waiting_seconds"], 0)
