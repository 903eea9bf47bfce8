"""An input that changes while its job runs never gives a mixed answer."""

import gzip
import os
import signal

from harness import FaroTest, parts, wait_until
from test_faults_base import INPUT, LINE_SIZE, MAPS, NO_BACKUPS, FaultTest

OTHER = INPUT.replace(b" 000", b" 999")
MORE = b"000099 00000001\n"


class InMidJob(FaultTest):
    def start_and_hold(self, *options, ranks=0):
        self.place("hold.map.3")
        run = self.start_job(*NO_BACKUPS, *options, ranks=ranks)
        self.await_waiters("map")
        return run

    def release(self):
        self.remove("hold.map.3")

    def append(self, content):
        with open(self.dir / "in", "ab") as file:
            file.write(content)

    def assert_refused(self, run, change):
        self.release()
        self.finish(run, 1)
        self.assertIn(f"input {self.dir}/in {change} while the job ran", run.stderr)
        self.assertFalse((self.out / "_SUCCESS").exists())

    def test_replaced(self):
        run = self.start_and_hold(ranks=2)
        self.write("new", OTHER).rename(self.dir / "in")
        self.assert_refused(run, "was replaced")

    def test_rewritten_with_its_size_and_time_kept(self):
        before = (self.dir / "in").stat()
        run = self.start_and_hold()
        os.utime(self.write("in", OTHER), ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assert_refused(run, "was written to")

    def test_rewritten_longer_with_the_same_start_and_end(self):
        run = self.start_and_hold()
        self.write("in", INPUT.replace(b"00000600", b"00000601") + MORE)
        self.assert_refused(run, "was written to")

    def test_cut_short(self):
        run = self.start_and_hold()
        os.truncate(self.dir / "in", 5 * LINE_SIZE)
        self.assert_refused(run, "has shrunk")

    def test_its_maps_are_not_skipped_as_bad_input(self):
        run = self.start_and_hold("-D", "mapreduce.map.failures.maxpercent=100")
        self.write("in", OTHER)
        self.assert_refused(run, "was written to")

    def test_the_same_bytes_in_a_new_file_are_no_change(self):
        run = self.start_and_hold()
        self.write("new", INPUT).rename(self.dir / "in")
        self.release()
        self.assert_right(run)

    def test_grown(self):
        run = self.start_and_hold()
        self.append(MORE)
        self.release()
        self.assert_right(run)

    def test_grown_before_a_new_master_plans(self):
        run = self.start_and_hold(ranks=3)
        self.append(MORE * 500)
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("epoch", 2)
        self.release()
        self.assert_right(run)
        self.assertEqual(self.logged("job")[0]["maps"], MAPS)

    def test_replaced_before_a_new_master_plans(self):
        run = self.start_and_hold(ranks=3)
        self.await_all_spans_but(3)
        self.write("new", OTHER).rename(self.dir / "in")
        self.strike(run, 0, signal.SIGKILL)
        self.assert_refused(run, "was replaced")

    def stream_until_the_master_is_replaced(self, change):
        self.write("table", "old\n")
        self.write("empty", "")
        script = "echo >>$1; echo >>$2; until [ -e go ]; do sleep 0.01; done; echo >>$1; echo >>$2"
        self.write("map.sh", script + "; cat $3")
        job = "streaming", "-input", "in", "-output", "out", "--slots", 1, *NO_BACKUPS
        run = self.start("-np", 3, *job, "-mapper", "sh map.sh made empty table", env=self.env)
        wait_until(lambda: (self.dir / "empty").read_text(), "the mapper")
        change()
        self.strike(run, 0, signal.SIGKILL)
        return run

    def test_a_commands_data_is_replaced_before_a_new_master_plans(self):
        run = self.stream_until_the_master_is_replaced(
            lambda: self.write("new", "new\n").rename(self.dir / "table")
        )
        self.assertIn(f"{self.dir / 'table'} has changed", self.finish(run, 1).stderr)

    def test_a_new_master_lets_commands_write_the_files_that_they_made(self):
        run = self.stream_until_the_master_is_replaced(lambda: None)
        self.await_logged("epoch", 2)
        self.write("go", "")
        self.finish(run)
        self.assertEqual(set(parts(self.out)["part-00000"].splitlines()), {b"old\t"})


HOLDING_MAPPER = """#!/bin/sh
touch held
until [ -e go ]; do sleep 0.01; done
exec cat
"""

CHAIN = """
#include <faro.h>
#include <stdlib.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    return faro_emit_long(task, line, 1);
}

FARO_JOB(count, .map = map, .value_type = FARO_LONG, .reduce = faro_sum);

static int drive(faro_task *driver)
{
    faro_run(driver, "count", faro_input(driver, 0));
    if (system(faro_param(driver, "between", "")))
        return 1;
    return faro_finish(driver, "count", faro_input(driver, 0));
}

FARO_JOB(twice, .drive = drive);
"""

READS_BESIDE = """
#include <faro.h>
#include <stdlib.h>

static int count_row(faro_task *task)
{
    return faro_emit_long(task, faro_text("rows"), 1);
}

static int setup(faro_task *task)
{
    return system(faro_param(task, "before", "")) || faro_read_table(task, 1, count_row);
}

static int ignore(faro_task *task, faro_bytes offset, faro_bytes row)
{
    return 0;
}

FARO_JOB(beside, .input_format = "csv", .map_setup = setup, .map = ignore,
         .value_type = FARO_LONG, .reduce = faro_sum);
"""

READS_A_MARK = """
#include <faro.h>
#include <stdlib.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    faro_emit(task, line, faro_read_file(task, "mark", 0, 1));
    return system(faro_param(task, "after", ""));
}

FARO_JOB(marks, .map = map);
"""


class AnyKindOfInput(FaroTest):
    def stream_while(self, change, *options, status=0):
        """The first map, of another file, waits while the input changes."""
        self.write("first", "")
        self.write("hold.sh", HOLDING_MAPPER).chmod(0o755)
        job = "streaming", "-mapper", "./hold.sh", "-reducer", "NONE", "--slots=1", "-output", "out"
        run = self.start(*job, "-input", "first", *options)
        wait_until((self.dir / "held").exists, "the first map")
        change()
        self.write("go", "")
        return self.finish(run, status)

    def output(self):
        return b"".join(parts(self.dir / "out").values())

    def patch(self, name, offset, content):
        with open(self.dir / name, "r+b") as file:
            file.seek(offset)
            file.write(content)

    def test_a_last_line_that_grows_ends_where_it_did(self):
        self.write("in", "a\nb")
        self.stream_while(lambda: self.patch("in", 3, b"c\nd\n"), "in")
        self.assertEqual(self.output(), b"a\t\nb\t\n")

    def test_a_compressed_file_that_gains_a_member(self):
        size = self.write("in.gz", gzip.compress(b"a\n")).stat().st_size
        self.stream_while(lambda: self.patch("in.gz", size, gzip.compress(b"b\n")), "in.gz")
        self.assertEqual(self.output(), b"a\t\n")

    def large_input(self):
        """Too large for planning to hash all of it."""
        return self.write("in", (b"x" * 999 + b"\n") * 34_000).stat().st_size

    def test_one_byte_of_a_large_file(self):
        self.large_input()
        run = self.stream_while(lambda: self.patch("in", 100_001, b"y"), "in", status=1)
        self.assertIn("in was written to", run.stderr)

    def test_a_large_file_that_grows_and_gets_another_mode(self):
        def change():
            self.patch("in", size, b"more\n")
            (self.dir / "in").chmod(0o400)

        size = self.large_input()
        run = self.stream_while(change, "in", "--json", "--sync=off")
        self.assertEqual(run.counter("MAP_INPUT_RECORDS"), 34_000)

    def test_the_steps_of_a_chain_read_the_same_bytes(self):
        self.write("twice.c", CHAIN)
        self.write("in/a", "a\n")
        self.faro("run", "twice.c", "-Dbetween=echo b >> in/a; echo c > in/c", "in", "out")
        self.assertEqual(self.output(), b"a\t1\n")
        run = self.faro("run", "twice.c", "-Dbetween=echo x > in/c", "in", "mixed", status=1)
        self.assertIn("in/c was written to", run.stderr)

    def test_a_table_that_every_map_reads(self):
        self.write("beside.c", READS_BESIDE)
        self.write("left.csv", "a,b\n1,2\n")
        self.write("right.csv", "a,b\n1,2\n")
        job = "run", "beside.c", "left.csv", "right.csv"
        self.faro(*job, "out", "-Dbefore=echo 3,4 >> right.csv")
        self.assertEqual(self.output(), b"rows\t1\n")
        run = self.faro(*job, "mixed", "-Dbefore=sed -i s/1/5/ right.csv", status=1)
        self.assertIn("right.csv was replaced", run.stderr)

    def test_a_file_that_the_jobs_code_reads(self):
        self.write("marks.c", READS_A_MARK)
        self.write("in", "a\nb\n")
        self.write("mark", "1")
        job = "run", "marks.c", "--split-size=2", "--slots=1", "in"
        self.faro(*job, "out")
        self.assertEqual(self.output(), b"a\t1\nb\t1\n")
        run = self.faro(*job, "mixed", "-Dafter=printf 2 > mark", status=1)
        self.assertIn("mark, which the job reads, has changed while it ran", run.stderr)
        run = self.faro(*job, "out", "--resume", status=1)
        self.assertIn("mark, which it reads, has changed", run.stderr)
        self.faro(*job, "out", "--resume=force")
