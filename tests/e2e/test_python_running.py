"""The ways to run a Python script: by itself, with faro run and submit, and in a session."""

import os
import pty
import signal
import subprocess
import sys
import threading

from harness import FARO, parts, wait_until
from launchers import MPIRUN, OVERSUBSCRIBE
from python_gates import GATED, PRINTED, Gated
from python_harness import ScriptTest

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
ENDLESS = """
import faro, os, time

def forever(number):
    open("at.work", "w").close()
    time.sleep(1000)
"""


class Command(Gated, ScriptTest):
    def test_the_script_gets_its_arguments_input_and_modules_and_gives_the_status(self):
        self.script("import faro\ndouble = lambda n: 2 * n\n", "my dir/helper.py")
        self.script("""
            import sys, faro, helper
            faro.start(np=50, max_attempts=1)
            print(sys.argv, __name__, input(), faro.from_items([1, 2]).map(helper.double).collect())
            sys.exit(7)
        """, "my dir/job.py")
        words = ["--help", "", "--", "-np", "a b", "+:"]
        command = ["sh", "-c", 'echo typed | "$@"', "sh", FARO, "-np", 2, "run", "my dir/job.py", *words]
        run = self.finish(self.start_command(command, env={"PYTHONPATH": ""}), 7)
        self.assertEqual(run.stdout, f"{['my dir/job.py', *words]} __main__ typed [2, 4]\n")
        self.assertEqual((run.stderr, [path.name for path in self.dir.glob(".faro-*/*")]), ("", ["ended"]))

    def test_under_mpirun_the_script_runs_once(self):
        self.script(GATED)
        run = self.finish(self.start_command([MPIRUN, *OVERSUBSCRIBE, "-np", 2, FARO, "run", "job.py"], env=AS_ROOT))
        self.assertEqual((run.stdout, self.ran("script")), (PRINTED, ["False"]))
        self.assertIn("on 2 ranks", run.stderr)
        self.assert_right()

    def test_copies_of_a_script_under_mpirun_are_refused(self):
        self.script("import faro\nfaro.from_items([]).count()")
        run = self.start_command([MPIRUN, *OVERSUBSCRIBE, "-np", 2, sys.executable, "job.py"], env=AS_ROOT).wait()
        self.assertIn("have it start 'faro run SCRIPT' instead", run.stderr)

    def test_options_reach_every_job_and_json_sums_them_up(self):
        self.write("in", "a\nb\na\n")
        self.script("""
            import faro
            lines = faro.Counter("lines")
            counts = faro.read_text("in").map(lambda line: print("seen", line) or lines.add() or line).count_by_value()
            assert sorted(counts.map(tuple).cache().collect()) == [("a", 2), ("b", 1)]
            counts.write_text("out")
        """)
        run = self.faro("run", "--reducers", 3, "--compress", "gzip", "--json", "job.py")
        self.assertEqual(list(parts(self.dir / "out")), [f"part-r-0000{n}.gz" for n in range(3)])
        self.assertEqual((run.json["status"], run.counter("lines"), len(run.json["jobs"])), ("succeeded", 6, 3))
        self.assertEqual(run.stderr, "[map 0] seen a\n[map 0] seen b\n[map 0] seen a\n" * 2)

    def test_failures_are_told_plainly(self):
        self.script("import faro\nfaro.read_text('missing').count()\n")
        run = self.faro("run", "job.py", status=1)
        self.assertRegex(run.stderr, r'^Traceback.*\n  File ".*job.py", line 2')
        self.assertRegex(run.stderr, r"FileNotFoundError: input .*missing does not exist\n$")
        self.script("import os\nos.kill(os.getpid(), 9)\n", "killed.py")
        self.assertIn("ended with signal 9", self.faro("run", "killed.py", status=137).stderr)
        self.script("import sys\nsys.stdin.read()\n", "map.py")
        self.assertIn("a mapper runs with 'faro streaming'", self.faro("run", "map.py", "in", "out").stderr)
        self.assertIn("--resume goes to the script", self.faro("run", "map.py", "--resume").stderr)
        self.assertIn("cannot run python3", self.faro("run", "job.py", status=1, env={"PATH": "/none"}).stderr)
        for words, message in (
            (["run", "none.py"], "cannot read the script none.py"),
            (["run", "--explain", "job.py"], "--explain is not for a Python script"),
            (["run", "--reducers=0", "job.py"], "cannot do with --reducers 0"),
            (["submit", "--socket=s", "--detach", "run", "job.py"], "cannot be detached"),
            (["submit", "--socket=s", "run", "--slots=1", "job.py"], "give it to 'faro serve'"),
            (["sbatch", "--dry-run", "--", "run", "none.py"], "cannot read the script none.py"),
        ):
            self.assertIn(message, self.faro(*words, status=2).stderr)

    def test_a_script_that_is_busy_by_itself_is_stopped_too(self):
        self.script("""
            import time
            open("at.work", "w").close()
            try:
                time.sleep(1000)
            finally:
                print("tidied")
        """)
        run = self.start("run", "job.py")
        self.await_held("work")
        run.process.terminate()
        self.assertEqual(self.finish(run, 75).stdout, "tidied\n")
        self.script("")
        self.faro("run", "job.py")
        self.assertEqual(list(self.dir.glob(".faro-*")), [])


class OnAServer(Gated, ScriptTest):
    def test_scripts_join_it_with_their_own_directory_and_variables(self):
        server = self.start("serve", "--socket", "faro.sock", env={"WHOSE": "server"})
        wait_until((self.dir / "faro.sock").exists, "the server")
        joining = {"FARO_SOCKET": str(self.dir / "faro.sock")}
        self.script("""
            import faro, os
            os.chdir("sub")
            for os.environ["WHOSE"] in "first", "second":
                print(faro.from_items([0]).map(lambda _: (os.environ["WHOSE"], os.path.basename(os.getcwd()))).take(1))
        """, "sub/job.py")
        printed = "[('first', 'sub')]\n[('second', 'sub')]\n"
        self.assertEqual(self.start_command([sys.executable, "sub/job.py"], env=joining).wait().stdout, printed)
        submitted = self.start("submit", "--priority=high", "run", "sub/job.py", env=joining).wait()
        self.assertEqual((submitted.status, submitted.stdout), (0, printed))

        self.script(ENDLESS + "faro.from_items([0]).map(forever).count()")
        killed = self.start_command([sys.executable, "job.py"], env=joining)
        self.await_held("work")
        killed.process.kill()

        def jobs():
            listed = self.faro("job", "-list", "--json", env=joining).json["jobs"]
            return [(job["status"], job["priority"].lower()) for job in listed]

        wait_until(lambda: jobs()[-1][0] == "stopped", "the dead script's job to stop")
        self.assertEqual(jobs()[:4], [("succeeded", "normal")] * 2 + [("succeeded", "high")] * 2)
        self.assertEqual(list(self.dir.glob("sub/.faro-*")), [])
        server.process.terminate()
        self.finish(server)


class Sessions(Gated, ScriptTest):
    def test_ctrl_c_stops_the_job_and_leaves_the_ranks_usable(self):
        self.script(ENDLESS + """
session = faro.start(np=2, slots=1)
ranks = session.own_ranks._process.pid
work = faro.from_items(range(4)).map(lambda n: forever(n) if os.path.exists("hold.work") else n)
try:
    work.write_text("out")
except KeyboardInterrupt:
    os.unlink("hold.work")
try:
    work.write_text("out")
except FileExistsError as error:
    print(error)
work.write_text("out", resume=True)
print(faro.read_text("out").collect(), session, session.own_ranks._process.pid == ranks)
""")
        self.hold("work")
        run = self.start_command([sys.executable, "job.py"])
        self.await_held("work")
        os.killpg(run.process.pid, signal.SIGINT)
        refusal, result = self.finish(run).stdout.splitlines()
        self.assertIn("resume=True carries on", refusal)
        self.assertEqual(result, "['0', '1', '2', '3'] <faro.Session with 2 ranks and 2 slots> True")

    def test_nothing_is_left_of_a_script_that_is_killed(self):
        self.script(ENDLESS + """
session = faro.start(np=2)
print(session.own_ranks.directory, session.workspace.directory, flush=True)
faro.from_items([0]).map(forever).count()
""")
        run = self.start_command([sys.executable, "job.py"])
        self.await_held("work")
        run.process.kill()
        wait_until(lambda: not run.processes(), "the ranks to end")
        self.assertEqual([os.path.exists(path) for path in run.wait().stdout.split()], [False, False])

    def test_executors_last_and_the_workspace_does_not_fill(self):
        self.script("""
            import faro, gc, os, signal
            session = faro.start(slots=1, task_timeout=90.5)
            files = lambda: sum(len(names) for _, _, names in os.walk(session.workspace.directory))
            pids = set()
            for round in range(3):
                shared = faro.broadcast(round)
                kept = faro.from_items([round]).map(lambda n: n + shared.value).cache()
                pids.update(kept.distinct().map(lambda n: os.getpid()).collect())
                assert files()
                del kept, shared
                gc.collect()
                assert not files()
            assert len(pids) == 1

            kept = faro.from_items([5]).cache()
            rank = session.own_ranks._process.pid
            try:
                kept.map(lambda n: os.kill(rank, signal.SIGKILL)).count()
            except faro.Error as error:
                print(error)
            print(kept.collect())
            child = os.fork()
            if not child:
                print(faro.from_items([6]).collect())
                raise SystemExit
            os.waitpid(child, 0)
            print(kept.collect())
        """)
        printed = self.python("-u", "job.py").stdout.splitlines()
        self.assertIn("the ranks have ended", printed[0])
        self.assertEqual(printed[1:], ["[5]", "[6]", "[5]"])

    def test_a_small_input_keeps_several_cores_busy(self):
        self.write("in", "".join(f"{number:9}\n" for number in range(10_000)))
        self.script("""
            import faro
            faro.read_text(".").write_text("mapped")
            faro.read_text("in").cache().write_text("cached")
            faro.read_text("in").distinct().write_text("shuffled")
        """, "_job.py")
        self.assertNotIn(".faro-", self.faro("run", "_job.py").stderr)
        self.assertEqual([len(parts(self.dir / name)) for name in ("mapped", "cached", "shuffled")], [16, 16, 8])

    def test_bad_options_are_refused(self):
        self.script("""
            import faro
            for options in {"memroy": 1}, {"memory": "much"}, {"max_attempts": 0}:
                try:
                    with faro.start(**options):
                        faro.from_items([]).count()
                except (TypeError, ValueError) as error:
                    print(error)
        """)
        messages = self.python("job.py").stdout.splitlines()
        self.assertEqual(len(messages), 3)
        for message, words in zip(messages, ["no option 'memroy'", "--memory", "--max-attempts"]):
            self.assertIn(words, message)

    def test_a_terminal_gets_a_bar_which_goes_again(self):
        self.script(GATED)
        self.hold("total")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        environment = {**os.environ, **self.environment, "TERM": "xterm"}
        command = sys.executable, "job.py"
        with subprocess.Popen(command, cwd=self.dir, env=environment, stdout=theirs, stderr=theirs) as script:
            os.close(theirs)
            watchdog = threading.Timer(60, script.kill)
            watchdog.start()
            self.addCleanup(watchdog.cancel)
            shown = b""
            while b"%" not in shown:
                shown += os.read(ours, 4096)
            self.let_go("total")
            while b"120 16" not in shown:
                shown += os.read(ours, 4096)
        self.assertRegex(shown, rb"\rmap \[[#.]+\] +\d+%")
        self.assertRegex(shown, rb"\r +\r120 16")
