"""The command that a failure prints runs that attempt alone, in the very process that it starts."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from debugging_harness import CrashTest, line_of, without_sanitizers
from harness import FARO, JOB_COMPILER, ROOT, events, parts, wait_until
from python_harness import PACKAGE_PATH, needs
from test_course import BLOCK, pattern_for

ONCE = "--max-attempts=1"
CRASHED = -signal.SIGSEGV


def offered(text):
    (command,) = re.findall(r"run .* alone.*:\n  (.*)", text)
    return command


def contents(directory):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in directory.rglob("*")}


class ReplayTest(CrashTest):
    def setUp(self):
        super().setUp()
        (self.dir / "tmp").mkdir()
        self.env = {"TMPDIR": str(self.dir / "tmp"), "PYTHONPATH": str(PACKAGE_PATH)}

    def shell(self, script, **env):
        """After a crash, the second process tidies up a little later."""
        run = self.start_command(["bash", "-c", script], env={**self.env, **env}).wait(300)
        wait_until(lambda: not run.processes(), "all processes to end")
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
        return run

    def paste(self, command, status, before="", **env):
        kept = contents(self.dir / "out")
        run = self.shell(f"exec env {before} {command}", **env)
        self.assertEqual(run.status, status, run.stdout + run.stderr)
        self.assertEqual(contents(self.dir / "out"), kept)
        return run

    def library(self):
        subprocess.run([*JOB_COMPILER, "-g", "crashes.c", "-o", "crashes.so"], cwd=self.dir, check=True)
        return "crashes.so"


@without_sanitizers
class Crashes(ReplayTest):
    def test_a_map_of_a_job_on_two_ranks(self):
        run = self.fail_job(self.library(), "--split-size=8", "--span=0", "--json", launcher=("-np", 2))
        command = offered(run.stderr)
        self.assertEqual(command, run.json["replay"])
        self.assertRegex(command, r"faro run --replay map:\d crashes.so --split-size=8 --span=0 --json in out$")
        self.assertNotIn("replay", str(events(self.dir / "out")))
        replay = self.paste(command, CRASHED)
        self.assertEqual(replay.stdout, "about to null in map\n")
        self.assertIn(f"map at {line_of('in map')}", replay.stderr)

    def test_a_chains_reducer_its_last_job_and_its_driver(self):
        cases = {"counts": ("step:2,reduce:", ""), "last": ("map:", "2 twice, of 8\n"),
                 "driver": ("plan", "6 different words\n")}
        for place, (task, printed) in cases.items():
            with self.subTest(place):
                command = offered(self.fail_job("crashing_chain.c", f"-Din={place}", ONCE).stderr)
                self.assertIn(f"--replay {task}", command)
                replay = self.paste(command, CRASHED)
                self.assertEqual(replay.stdout, printed)
                self.assertIn(line_of(f"in {place}", "crashing_chain.c"), replay.stderr)

    def test_gdb_stops_in_the_reducer_and_not_in_the_maps_before_it(self):
        self.need("gdb")
        command = offered(self.fail_job("crashes.c", "-Din=reduce", "--reducers=3", ONCE).stderr)
        gdb = f"gdb -batch -ex 'set breakpoint pending on' -ex 'break {line_of('in map')}' -ex run -ex 'up 2'"
        said = self.paste(command, 0, f"CFLAGS=-O0 {gdb} -ex 'print *key.data@key.size' --args").stdout
        self.assertIn("SIGSEGV", said)
        self.assertIn('$1 = "bad"', said)

    def test_valgrind_and_asan_find_an_overrun_and_nothing_else(self):
        self.need("valgrind")
        command = offered(self.fail_job("crashes.c", "-Din=reduce", "-Dhow=overrun", "--memory=100M", ONCE).stderr)
        said = self.paste(command, 9, "valgrind --error-exitcode=9 --leak-check=full").stderr
        self.assertRegex(said, rf"Invalid write of size 1\n.* misbehave \({line_of('overrun')}\)")
        self.assertEqual(re.findall(r"ERROR SUMMARY: (\d+)", said), ["1"])
        asan = "ASAN_OPTIONS= CFLAGS=-fsanitize=address LD_PRELOAD=$(gcc -print-file-name=libasan.so)"
        self.assertRegex(self.paste(command, 1, asan).stderr, rf"(?s)heap-buffer-overflow.*{line_of('overrun')}")
        self.paste(command.replace("-Din=reduce", "-Din=nothing"), 0, asan)

    def test_a_users_own_program(self):
        self.write("main.c", '#include "crashes.c"\nint main(int count, char **words) { return faro_main(count, words); }')
        build = Path(FARO).parent
        subprocess.run(["cc", "-gdwarf-4", "-I", ROOT / "include", "main.c", "-o", "mine", f"-L{build}/.libs", "-lfaro",
                        f"-Wl,-rpath,{build}/.libs"], cwd=self.dir, check=True)
        run = self.finish(self.start_command(["./mine", ONCE, "in", "out"]), 1)
        self.assertIn(f"map at {line_of('in map')}\nfaro: to run", run.stderr)
        self.assertEqual(offered(run.stderr), f"{self.dir}/mine --replay map:0 {ONCE} in out")
        self.assertIn(line_of("in map"), self.paste(offered(run.stderr), CRASHED).stderr)


class Attempts(ReplayTest):
    def stream(self, *options, status=1):
        return self.faro("streaming", "-input", "in", "-output", "out", *options, status=status)

    def test_a_reducer_gets_the_input_that_it_had_although_it_outgrows_memory(self):
        self.write("in", "".join(f"{number * 7919 % 1009}\t{number:0100}\n" for number in range(100_000)))
        options = "-mapper", "cat", "-reducer", "cksum", "-numReduceTasks", 3, "--split-size=1M"
        self.stream(*options, status=0)
        self.write("sum.sh", "cksum >&2")
        for reducer, part in enumerate(parts(self.dir / "out").values()):
            words = *options[:3], "'sh sum.sh'", *options[4:], "--memory=32M", "--slots=1"
            command = f"{FARO} streaming --replay reduce:{reducer} -input in -output out {' '.join(map(str, words))}"
            self.assertIn(part.decode().strip(), self.paste(command, 0).stdout)

    def test_an_output_that_was_to_be_replaced_stays_and_gets_no_neighbour(self):
        self.stream("-mapper", "cat", status=0)
        for options in ("--overwrite",), ("--overwrite", "--single-file"):
            command = offered(self.stream("-mapper", "cat", "-reducer", "false", ONCE, *options).stderr)
            kept = contents(self.dir)
            self.paste(command.replace("false", "cat"), 0)
            self.assertEqual({path for path, _ in contents(self.dir).items() ^ kept.items()}, {self.dir / "tmp"})
            shutil.rmtree(self.dir / "out", ignore_errors=True)

    def test_piped_input(self):
        job = f"streaming -input - -output out -mapper cat -reducer 'grep absent' {ONCE}"
        command = offered(self.shell(f"cat in | {FARO} {job}").stderr)
        self.assertIn("read 8 records and emitted 2", self.shell(f"cat in | {command.replace('absent', 'bad')}").stderr)

    def test_any_word_survives_the_shell_and_a_password_is_asked_of_it(self):
        odd = "it's $HOME `id` \"a\"\\ *\n\t\x01é"
        self.write("fail.sh", 'printf "<%s|%s>" "$ODD" "$DB_PASSWORD" | cksum >&2; exit 3')
        run = self.stream("-mapper", "sh fail.sh", "-cmdenv", f"ODD={odd}", "-cmdenv", "DB_PASSWORD=tiger", ONCE)
        self.assertNotIn("tiger", run.stderr)
        checksum = re.search(r"it printed:\n *(.*)", run.stderr)[1]
        replay = self.paste(offered(run.stderr), 1, DB_PASSWORD="tiger")
        self.assertEqual(replay.stdout, f"{checksum}\n")
        self.assertIn("map:0 failed: the mapper 'sh fail.sh' exited with status 3", replay.stderr)
        self.assertIn("DB_PASSWORD: set it", self.shell(offered(run.stderr)).stderr)

    def test_a_skipped_map_is_offered_and_is_skipped_again_for_a_reducer(self):
        options = ("-mapper", "grep -v bad", "-reducer", "cat", "-inputformat", "NLineInputFormat", ONCE,
                   "-D", "mapreduce.map.failures.maxpercent=25")
        command = offered(self.stream(*options, status=0).stderr)
        self.assertIn("map:4 failed", self.paste(command, 1).stderr)
        command = command.replace("map:4", "reduce:0")
        self.assertIn("it read 6 records", self.paste(command, 0).stderr)
        self.assertRegex(self.paste(command.replace("=25", "=0"), 1).stderr, "map:[45], which must run first, failed")

    def test_a_hang_has_no_time_limit_and_a_kill_leaves_nothing(self):
        self.write("stuck.c", """#include <faro.h>
            #include <stdio.h>
            #include <unistd.h>
            static int map(faro_task *t, faro_bytes k, faro_bytes v) { usleep(400000); fopen("woke", "w"); return pause(); }
            FARO_JOB(stuck, .map = map, .reducers = FARO_MAP_ONLY);""")
        run = self.start("run", "--replay=map:0", "--task-timeout=100ms", "stuck.c", "in", "out", env=self.env)
        wait_until((self.dir / "woke").exists, "the map")
        run.process.kill()
        wait_until(lambda: not run.processes(), "all processes to end")
        self.assertNotIn("timed out", run.wait().stderr)
        self.assertEqual((os.listdir(self.dir / "tmp"), (self.dir / "out").exists()), ([], False))

    def test_a_servers_job_with_input_in_its_store(self):
        socket = self.dir / "socket"
        self.start("serve", "--store", "store", "--socket", socket)
        wait_until(lambda: socket.exists() and Path(f"{socket}.store").exists(), "the server")
        self.faro("fs", "--socket", socket, "-put", "in", "hdfs:///in")
        run = self.faro("submit", "--socket", socket, "streaming", "-input", "hdfs:///in", "-output", "hdfs:///out",
                        "-mapper", "cat", "-reducer", "sh -c 'grep bad >&2; exit 3'", ONCE, status=1)
        self.assertEqual(self.paste(offered(run.stderr), 1).stdout.count("bad"), 2)
        refusal = self.faro("run", "--replay=map:0", "--store=store", "sort", "hdfs:///in", "out", status=2)
        self.assertIn("FARO_SOCKET", refusal.stderr)

    def test_refusals(self):
        for task in "", "map", "map:", "map:-1", "map:3-2", "map:1x", "reduce:0-1", "step:1", "step:1,plan", "map:4294967296":
            self.assertIn("--replay", self.faro("run", f"--replay={task}", "sort", "in", "out", status=2).stderr)
        self.assertIn("one process", self.faro("-np", 2, "run", "--replay=map:0", "sort", "in", "out", status=2).stderr)
        cases = {"map:1": "has 1 map,", "reduce:7": "has 1 reducer,", "step:3,map:0": "no step 3"}
        for task, words in cases.items():
            self.assertIn(words, self.paste(f"{FARO} run --replay {task} sort in out", 1).stderr)
        self.assertIn("absent", self.paste(f"{FARO} run --replay map:0 sort absent out", 1).stderr)
        self.assertFalse((self.dir / "out").exists())

    def test_nothing_is_offered_where_no_code_of_the_users_has_failed(self):
        self.write("broken.c", "int")
        for arguments in ("broken.c", "in"), ("absent.c", "in"), ("crashes.c", "absent"):
            self.assertNotIn("--replay", self.faro("run", *arguments, "out", status=1).stderr)


class Scripts(ReplayTest):
    def setUp(self):
        super().setUp()
        needs("faro")
        self.write("job.py", """import faro
def weigh(pair):
    word, count = pair
    return word, 1 / (len(word) - 3 or count - 2 or word != "bad")
lines = faro.read_text("in")
lines.write_text("copy")
lines.map(lambda word: (word, 1)).reduce_by_key(lambda a, b: a + b).map(weigh).write_text("out")
open("went on", "w")
""")
        self.write("commands", "p word, count\n")

    def check(self, start, **env):
        command = offered(self.shell(start).stderr)
        self.assertNotIn("tiger", command)
        copy, names = contents(self.dir / "copy"), sorted(os.listdir(self.dir))
        replay = self.paste(f"{command} < commands", 1, **env)
        self.assertRegex(replay.stdout, r"job.py\(4\)weigh\(\)\n.*\n\(Pdb\) \('bad', 2\)")
        self.assertIn("failed: ZeroDivisionError: division by zero\n", replay.stderr)
        self.assertEqual((contents(self.dir / "copy"), sorted(os.listdir(self.dir))), (copy, names))
        return command

    def test_under_faro_run_pdb_stops_in_a_reducer_of_the_second_job(self):
        command = self.check(f"{FARO} run --reducers 3 {ONCE} job.py 'a b' --token tiger", token="tiger")
        self.write("job.py", (self.dir / "job.py").read_text().replace("1 / (", "breakpoint() or ("))
        self.write("commands", "p 'seen', word\n" + "c\n" * 9)
        replay = self.paste(f"{command} < commands", 0, token="tiger")
        self.assertIn("('seen', ", replay.stdout)
        self.assertFalse((self.dir / "went on").exists())

    def test_ctrl_c_is_for_pdb_alone(self):
        command = offered(self.shell(f"{FARO} run {ONCE} job.py").stderr)
        os.mkfifo(self.dir / "keys")
        run = self.start_command(["bash", "-c", f"exec {command} < keys"], env=self.env)
        with open(self.dir / "keys", "w") as keys:
            wait_until(lambda: b"(Pdb)" in os.pread(run.files[0].fileno(), 1 << 16, 0), "pdb")
            os.killpg(run.process.pid, signal.SIGINT)
            wait_until(lambda: b"KeyboardInterrupt" in os.pread(run.files[0].fileno(), 1 << 16, 0), "its answer")
            keys.write("p count\n")
        run.wait()
        self.assertEqual((run.status, "(Pdb) 2\n" in run.stdout), (1, True), run.stdout + run.stderr)

    def test_under_python_itself(self):
        command = self.check(f"{shlex.quote(sys.executable)} job.py --password=tiger", password="tiger")
        self.assertTrue(command.startswith("FARO_REPLAY=job:2,"))
        shutil.rmtree(self.dir / "copy")
        self.write("job.py", "import faro\nfaro.read_text('in').count()")
        self.assertIn("ended before its job 2", self.shell(command, password="tiger").stderr)


@without_sanitizers
class Manual(ReplayTest):
    def test_the_page(self):
        needs("faro")
        self.need("gdb")
        self.need("valgrind")
        self.write("bin/python3", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n').chmod(0o755)
        path, printed, compared = f"{self.dir}/bin:{Path(FARO).parent}:{os.environ['PATH']}", "", 0
        for name, language, text in BLOCK.findall((ROOT / "docs/debugging.md").read_text()):
            if name:
                self.write(name, text)
            elif language == "sh":
                printed = self.shell(f"exec 2>&1\n{text}", PATH=path, ASAN_OPTIONS="").stdout
            else:
                self.assertRegex(re.sub(r"==\d+==", "", printed), pattern_for(text))
                compared += 1
        self.assertEqual(compared, 6)
