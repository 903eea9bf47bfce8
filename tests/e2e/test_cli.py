"""Help, usage errors, and what a run shows."""

import fcntl
import os
import re
import select
import struct
import termios
import tty

from harness import TIME_LIMIT, FaroTest, parts

LAUNCHERS = (), ("-np", 2)
JOBS = "wordcount", "grep", "grepcount", "sort", "teragen", "terasort", "teravalidate"


class Usage(FaroTest):
    def test_help_lists_jobs_options_and_examples(self):
        for arguments in ["--help"], ["-h"], ["help"], ["run", "--help"], ["-np", 2, "--help"]:
            run = self.faro(*arguments)
            self.assertEqual(run.stderr, "")
            for words in *JOBS, "Usage: faro", "--memory SIZE", "Examples:\n  faro ":
                self.assertIn(words, run.stdout)
            self.assertLessEqual(max(map(len, run.stdout.splitlines())), 100)

    def test_jobs_are_listed_by_name(self):
        listing = self.faro("run", "--help").stdout.split("\nJobs")[1].split("\n\n")[0]
        names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        self.assertLessEqual(set(JOBS), set(names))
        self.assertEqual(names, sorted(set(names)))

    def test_each_job_has_help_with_an_example(self):
        for job in JOBS:
            self.assertIn(f"  faro run {job} ", self.faro("run", job, "--help").stdout)

    def test_help_before_a_command_is_that_commands_help(self):
        for command in "run", "fs", "streaming", "sbatch", "bench", "submit":
            self.assertEqual(self.faro("help", command).stdout, self.faro(command, "--help").stdout)

    def test_version(self):
        self.assertRegex(self.faro("--version").stdout, r"\Afaro \d+\.\d+.*\n\Z")

    def test_a_command_that_names_no_job_shows_help_and_fails(self):
        for arguments in [], ["run"], ["run", "--json"]:
            run = self.faro(*arguments, status=2)
            self.assertIn("Usage: faro", run.stderr)
            self.assertEqual(run.stdout, "")

    def test_run_alone_fits_a_screen_and_names_every_job(self):
        short = self.faro("run", status=2).stderr
        self.assertLess(len(short.splitlines()), 20)
        listing = self.faro("run", "--help").stdout.split("\nJobs")[1].split("\n\n")[0]
        jobs = [line.split()[0] for line in listing.splitlines()[1:]]
        self.assertEqual(short.split("Jobs:")[1].split("\n\n")[0].split(), jobs)
        self.assertIn("faro run --help", short)

    def test_faro_alone_lists_the_commands_and_no_more(self):
        short = self.faro(status=2).stderr
        self.assertIn("\n  sql ", short)
        self.assertNotIn("--memory", short)

    def test_a_directory_with_the_name_of_a_file_gets_a_note(self):
        self.write("in", "a\n")
        for words, is_told in (["a.csv"], True), (["b.csv/"], False), (["c"], False), (["--single-file", "d.csv"], False):
            said = self.faro("run", "wordcount", "in", *words).stderr
            self.assertEqual("will be a directory of parts; --single-file" in said, is_told, said)

    def test_usage_errors_name_the_mistake_and_start_nothing(self):
        self.write("in", "a\n")
        for line, words in (
            ("run wordcount -numReducers 3 in out", "unknown option -numReducers"),
            ("-np 2 run wordcount in out --reducer=3", "unknown option --reducer"),
            ("run --reducer 3 wordcount in out", "unknown option --reducer; did you mean --reducers?"),
            ("run wordcount in out --reducers", "--reducers needs a value"),
            ("run wordcount --reducers -1 in out", "--reducers takes a whole number"),
            ("run wordcount --scratch --json in out", "--scratch needs a value"),
            ("run wordcount --memory lots in out", "--memory takes a size"),
            ("run wordcount --task-timeout 5 in out", "--task-timeout takes a time"),
            ("run wordcount --shuffle push in out", "not 'push'"),
            ("run wordcount --input-format xml in out", "'xml'"),
            ("run wordcount --reducers 2 -D mapred.reduce.tasks=3 in out", "contradicts"),
            ("run wordcount -D pattern in out", "-D takes name=value"),
            ("run wordcount -np 2 in out", "-np goes before the command"),
            ("run wordcount in", "needs an input and an output"),
            ("run wordcuont in out", "no job named 'wordcuont'"),
            ("run map.sh in out", "faro streaming -input IN -output OUT -mapper map.sh"),
            ("run wordcount --split-size 0 in out", "such as 64M, of at least 1 B, not '0'"),
            ("wordcount in out", "faro run wordcount"),
            ("python job.py", "faro run SCRIPT.py"),
            ("nightly.sql", "faro sql -f nightly.sql"),
            ("run nightly.sql", "faro sql -f nightly.sql"),
            ("--json run wordcount in out", "options go after 'run'"),
            ("-n 2 run wordcount in out", "write faro -np N"),
            ("submit run wordcount in out", "'faro serve'"),
            ("-np 0 run wordcount in out", "-np takes a whole number"),
            ("-np run wordcount in out", "not 'run'"),
            ("streming -input in", "did you mean streaming?"),
            ("frobnicate", "unknown command 'frobnicate'"),
        ):
            with self.subTest(line):
                run = self.faro(*line.split(), status=2)
                self.assertRegex(run.stderr, rf"\Afaro: .*{re.escape(words)}.*\nTry 'faro (run )?--help'")
                self.assertEqual((run.stdout, os.listdir(self.dir)), ("", ["in"]))


class Reporting(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", "b a\nb\n")

    def count(self, launcher, *options, **popen):
        arguments = "run", "wordcount", *options, "in", f"out{len(launcher)}"
        return self.faro(*launcher, *arguments, **popen)

    def test_a_log_gets_plain_lines_and_a_summary(self):
        for launcher in LAUNCHERS:
            run = self.count(launcher)
            self.assertEqual(run.stdout, "")
            self.assertRegex(
                run.stderr,
                r"\A(faro: map +\d+%  reduce +\d+% .*\n)*"
                r"faro: wordcount succeeded in .* on \d ranks?\n"
                r"  map     1 task read 2 records \(6 B\) and emitted 3\n"
                r"  reduce  1 task merged 2 records .* under 2 keys\n"
                r"  output  2 records \(8 B\) in out\d\n"
                + ("  network shared memory; if a rank is lost, the others go on\n" if launcher else "")
                + r"\Z",
            )

    def test_json_is_one_object_on_stdout_and_nothing_else(self):
        for launcher in LAUNCHERS:
            run = self.count(launcher, "--json")
            self.assertEqual((run.stderr, run.stdout.count("\n")), ("", 1))
            self.assertEqual((run.json["version"], run.json["status"]), (1, "succeeded"))
            self.assertGreater(run.json["seconds"], 0)
            self.assertEqual(run.json["counters"]["Map-Reduce Framework"]["MAP_OUTPUT_RECORDS"], 3)

            run = self.count(launcher, "--json", status=1)
            self.assertEqual(run.json["status"], "failed")
            self.assertIn("already exists", run.json["error"])
            self.assertEqual(run.stderr, f"faro: {run.json['error']}\n")

    def test_quiet_prints_only_errors(self):
        for launcher in LAUNCHERS:
            run = self.count(launcher, "--quiet")
            self.assertEqual(run.stdout + run.stderr, "")
            self.assertIn("already exists", self.count(launcher, "--quiet", status=1).stderr)

    def test_a_hadoop_property_works_or_is_warned_of_once(self):
        for launcher in LAUNCHERS:
            run = self.count(launcher, "-Dmapred.reduce.tasks=2", "-Dmapreduce.job.reducers=9")
            self.assertEqual(run.stderr.count("does not act on -D mapreduce.job.reducers"), 1)
            self.assertEqual(len(parts(self.dir / f"out{len(launcher)}")), 2)

    def test_closed_or_broken_standard_streams_do_not_harm_the_job(self):
        def close_all():
            os.closerange(0, 3)

        def break_stderr():
            reader, writer = os.pipe()
            os.close(reader)
            os.dup2(writer, 2)

        for launcher in LAUNCHERS:
            for harm in close_all, break_stderr:
                with self.subTest(launcher=launcher, harm=harm.__name__):
                    output = f"{harm.__name__}{len(launcher)}"
                    self.faro(*launcher, "run", "wordcount", "in", output, preexec_fn=harm)
                    self.assertEqual(parts(self.dir / output), {"part-r-00000": b"a\t1\nb\t2\n"})

    def read_until(self, screen, text):
        shown = b""
        while text not in shown:
            self.assertTrue(select.select([screen], [], [], TIME_LIMIT)[0], shown)
            shown += os.read(screen, 4096)
        return shown

    def watch_terminal(self, launcher, columns):
        """What a job shows that waits until it is seen to be in progress."""
        self.write(
            "waiting.c",
            """#include <faro.h>
               #include <unistd.h>
               int be_seen(faro_task *task) { while (unlink("seen")) usleep(1000); return 0; }
               FARO_JOB(waiting, .map_setup = be_seen);""",
        )
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        tty.setraw(terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        arguments = *launcher, "run", "waiting.c", "--speculation=off", "in", f"out{columns}"
        run = self.start(*arguments, env={"TERM": "xterm"}, preexec_fn=lambda: os.dup2(terminal, 2))
        os.close(terminal)
        shown = self.read_until(screen, b"%")
        self.write("seen", "")
        shown += self.read_until(screen, b" in out")
        self.finish(run)
        return shown.decode()

    def test_a_terminal_gets_a_bar_that_fits_and_is_wiped(self):
        for launcher, columns, bar in (
            ((), 80, r"map \[\.+\] +0%  reduce \[\.+\] +0%"),
            (("-np", 2), 100, r"map \[\.+\] +0%  reduce \[\.+\] +0%"),
            ((), 20, "map +0%"),
        ):
            with self.subTest(launcher=launcher, columns=columns):
                *bars, summary = self.watch_terminal(launcher, columns).split("\r\033[K")
                self.assertRegex(bars[0], bar)
                self.assertLess(max(map(len, bars)), columns)
                self.assertNotIn("\n", "".join(bars))
                self.assertRegex(summary, r"\Afaro: waiting succeeded")
