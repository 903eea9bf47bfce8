"""A crash says where it happened, and a skipped task what it printed."""

import os
import re
import shutil
import subprocess

from debugging_harness import CrashTest, line_of, without_sanitizers
from harness import FARO, JOB_COMPILER, events, parts, wait_until
from python_harness import PACKAGE_PATH, needs

ONCE = "--max-attempts=1"
HEADING = "backtrace, innermost call first:"


def frames(text):
    """The lines of the only backtrace."""
    _, rest = text.split(HEADING)
    indent = re.match(r"\n( +)", rest)[1]
    return [line.strip() for line in re.match(rf"(\n{indent}.*)+", rest)[0].strip().splitlines()]


@without_sanitizers
class Backtraces(CrashTest):
    def setUp(self):
        super().setUp()
        self.need("addr2line")

    def build(self, *flags):
        subprocess.run([*JOB_COMPILER, *flags, "crashes.c", "-o", "crashes.so"], cwd=self.dir, check=True)

    def test_each_kind_of_crash_in_a_users_library(self):
        self.build("-g")
        kinds = {"assert": "assert", "libc": "strlen", "free": "free|abort", "pointer": "", "faro": " in faro"}
        # Arm gives 0 for a division by 0.
        kinds.update({"divide": ""} if subprocess.getoutput("uname -m") == "x86_64" else {})
        for how, inner in kinds.items():
            with self.subTest(how):
                found = frames(self.fail_job("crashes.so", f"-Dhow={how}", ONCE).stderr)
                self.assertEqual(found[-2:], [f"misbehave at {line_of(how)}", f"map at {line_of('in map')}"])
                self.assertRegex("\n".join(found[:-2]), inner or r"\A\Z")

    def test_each_callback(self):
        self.build("-g")
        for callback, function in ("setup", "set_up"), ("combine", "combine"), ("reduce", "reduce"):
            with self.subTest(callback):
                found = frames(self.fail_job("crashes.so", f"-Din={callback}", ONCE).stderr)
                self.assertEqual(found[0], f"store_nowhere at {line_of('null')}")
                self.assertEqual(found[-1], f"{function} at {line_of(f'in {callback}')}")

    def test_a_driver(self):
        found = frames(self.fail_job("crashing_chain.c", "-Din=driver", ONCE).stderr)
        lines = (line_of(mark, "crashing_chain.c") for mark in ("null", "in driver"))
        self.assertEqual(found, [f"{function} at {line}" for function, line in zip(("visit", "drive"), lines)])

    def test_a_stack_overflow_is_named_and_its_calls_are_counted(self):
        run = self.fail_job("crashes.c", "-Dhow=recursion", ONCE)
        self.assertIn(f"stack overflow; {HEADING}", run.stderr)
        found = frames(run.stderr)
        self.assertRegex(found[-3], rf"descend at {line_of('recursion')}, [\d,]{{5,}} times")
        self.assertEqual(found[-1], f"map at {line_of('in map')}")

    def test_a_function_that_ends_in_the_crashing_call_keeps_its_frame(self):
        found = frames(self.fail_job("crashes.c", "-Dhow=faro", ONCE).stderr)
        self.assertEqual(found[-2:], [f"misbehave at {line_of('faro')}", f"map at {line_of('in map')}"])

    def test_four_attempts_give_one_backtrace_on_the_console_in_json_and_in_the_report(self):
        run = self.fail_job("crashes.c", "--json", launcher=("-np", 2))
        expected = [f"store_nowhere at {line_of('null')}", f"misbehave at {line_of('inlined')}",
                    f"map at {line_of('in map')}"]
        self.assertIn("failed 4 times", run.stderr)
        self.assertEqual(frames(run.stderr), expected)
        self.assertEqual(frames(run.json["error"]), expected)
        self.faro("report", "out", "-o", "page.html")
        self.assertIn(expected[0], (self.dir / "page.html").read_text())

    def test_code_from_a_header(self):
        self.write("job.c", '#include "crashes.c"\n')
        self.assertEqual(frames(self.fail_job("job.c", ONCE).stderr)[0], f"store_nowhere at {line_of('null')}")

    def test_clang(self):
        self.need("clang")
        found = frames(self.fail_job("crashes.c", "-Dhow=libc", ONCE, env={"CC": "clang"}).stderr)
        self.assertEqual(found[-1], f"map at {line_of('in map')}")

    def test_names_in_cxx_are_as_written(self):
        self.need("c++")
        self.write("job.cpp", """#include <faro.h>
            namespace lab { struct Grid { int *cells; void set(int cell) { cells[cell] = 1; } } grid; }
            static int map(faro_task *, faro_bytes, faro_bytes) { lab::grid.set(2); return 0; }
            FARO_JOB(job, .map = map);""")
        found = frames(self.fail_job("job.cpp", ONCE).stderr)
        self.assertEqual(found[0], "lab::Grid::set(int) at job.cpp:2")
        self.assertRegex(found[1], r"map.* at job.cpp:3")

    def test_what_is_missing_for_lines_is_named(self):
        self.build("-g0")
        run = self.fail_job("crashes.so", ONCE)
        self.assertRegex(frames(run.stderr)[-1], "map in the job, at offset 0x")
        self.assertIn("compile the job with -g", run.stderr)
        run = self.fail_job("crashes.so", "-Dhow=assert", ONCE, env={"PATH": "/nowhere"})
        self.assertIn("abort in libc.so.6", frames(run.stderr))
        self.assertIn("this host needs addr2line", run.stderr)

    def test_a_crash_below_python_shows_the_line_of_python(self):
        needs("faro")
        self.write("job.py", "import ctypes, faro\nfaro.from_items([0]).map(lambda n: ctypes.string_at(n)).count()\n")
        run = self.faro("run", ONCE, "job.py", status=1, env={"PYTHONPATH": str(PACKAGE_PATH)})
        self.assertIn('job.py", line 2 in <lambda>', run.stderr)


class DebuggingInformation(CrashTest):
    def test_resume_goes_by_the_code_and_not_by_comments_or_the_directory(self):
        self.faro("run", "crashes.c", "-Din=nowhere", self.dir / "in", self.dir / "out")
        source = (self.dir / "crashes.c").read_text()
        # The line of its assert is part of the code.
        moved = source.replace("static int set_up", "/* A new line. */\nstatic int set_up")
        self.write("elsewhere/crashes.c", moved)
        resume = f"cd elsewhere && exec \"$0\" run crashes.c -Din=nowhere --resume {self.dir}/in {self.dir}/out"
        command = ["sh", "-c", resume, FARO]
        self.assertIn("nothing ran", self.finish(self.start_command(command)).stderr)
        self.write("elsewhere/crashes.c", moved.replace("line, 1)", "line, 2)"))
        self.assertIn("has changed", self.finish(self.start_command(command), 1).stderr)


class SkippedTasks(CrashTest):
    def stream(self, script, *options):
        self.write("map.sh", script)
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        return self.faro("streaming", "-input", "in", "-output", "out", "-mapper", "sh map.sh --key=tiger", "--span=0",
                         "-numReduceTasks", "0", "-D", "mapreduce.map.failures.maxpercent=100", *options)

    def test_its_stderr_reaches_the_console_and_json_but_no_argument_the_log(self):
        script = 'grep -v bad || { echo "cannot take it with $1" >&2; exit 3; }'
        run = self.stream(script, "-inputformat", "NLineInputFormat", "--json")
        self.assertEqual(run.stderr.count("cannot take it with --key=tiger"), 2)
        self.assertEqual(len(parts(self.dir / "out")), 6)
        self.assertIn("cannot take it", run.json["skipped"][0]["cause"])
        self.assertNotIn("tiger", str(events(self.dir / "out")))

    def test_many_do_not_flood_the_console(self):
        self.write("in", "bad\n" * 13)
        run = self.stream("echo no good >&2; exit 3", "-inputformat", "NLineInputFormat", ONCE)
        self.assertEqual((run.stderr.count("no good"), run.stderr.count("is in the job's log")), (10, 3))

    def test_progress_counts_it_as_skipped(self):
        self.write("in", "bad\nslow\n")
        self.write("map.sh", f"grep -q bad && exit 3; until test -e {self.dir}/go; do sleep 0.05; done")
        run = self.start("streaming", "-input", "in", "-output", "out", "-mapper", "sh map.sh", "--slots=1", "--span=0",
                         "-inputformat", "NLineInputFormat", "-D", "mapreduce.map.failures.maxpercent=50",
                         "--max-attempts=2")

        def said():
            return os.pread(run.files[1].fileno(), 1 << 16, 0).decode()

        line = wait_until(lambda: re.search(r"faro: map .* skipped.*", said()), "a line of progress")[0]
        self.write("go", "")
        self.finish(run)
        self.assertIn("1 skipped", line)
        self.assertNotIn("retried", line)
