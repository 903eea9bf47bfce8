"""Tasks that fail, Ctrl-C, and surroundings that refuse."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

from harness import FARO, ROOT, FaroTest, events, leftovers, parts, tasks_of, wait_until

TROUBLE = ROOT / "tests/e2e/jobs/trouble.c"
LAUNCHERS = (), ("-np", 2)
CAUSES = {
    "crash": "crashed with signal 11 (Segmentation fault)",
    "kill": "killed by signal 9",
    "exit": "exited with status 0",
    "fail": "the moon is full",
    "return": "returned 7",
}


class FailingTasks(FaroTest):
    def start_trouble(self, how, *options, launcher=(), **popen):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        (self.dir / "troubled").unlink(missing_ok=True)
        self.write("in", "one\ntwo\nsix\nbad\nten\nend\n")
        arguments = TROUBLE, f"-Dhow={how}", "--split-size=8", "--speculation=off", *options
        return self.start(*launcher, "run", *arguments, "in", "out", **popen)

    def events(self, name):
        return [event for event in events(self.dir / "out") if event["event"] == name]

    def check_retried_elsewhere(self, how, phase, *options):
        options = f"-Din={phase}", "-Donce=1", "--json", *options
        run = self.finish(self.start_trouble(how, *options, launcher=("-np", 2)))
        expected = {"part-r-00000": b"bad\nend\none\nsix\nten\ntwo\n"}
        self.assertEqual(parts(self.dir / "out"), expected)
        self.assertEqual(run.json["counters"]["trouble"], {"mapped": 6, "reduced": 6})
        self.assertEqual(run.counter(f"NUM_FAILED_{phase.upper()}S"), 1)
        (failure,) = self.events("fail")
        task = failure["kind"], tasks_of(failure)[-1]
        (success,) = (done for done in self.events("done") if (done["kind"], done["task"]) == task)
        self.assertNotEqual(success["rank"], failure["rank"])
        return failure["cause"]

    def test_a_failed_attempt_is_retried_on_another_rank_and_counts_for_nothing(self):
        phases = {"crash": "map", "return": "map", "exit": "reduce", "fail": "reduce"}
        for how, phase in phases.items():
            with self.subTest(how=how, phase=phase):
                self.assertIn(CAUSES[how], self.check_retried_elsewhere(how, phase))

    def test_a_hung_attempt_is_killed_with_its_children_and_retried(self):
        self.assertIn("timed out", self.check_retried_elsewhere("hang", "map", "--task-timeout=2s"))

    def test_a_failed_attempt_leaves_nothing_in_a_map_only_part(self):
        run = self.finish(self.start_trouble("fail", "-Donce=1", "--reducers=0"))
        self.assertEqual(b"".join(parts(self.dir / "out").values()), (self.dir / "in").read_bytes())
        self.assertRegex(run.stderr, "map 1 succeeded .* after it failed .* the moon is full")

    def test_the_last_failure_names_the_task_its_input_and_the_cause(self):
        for how, cause in CAUSES.items():
            with self.subTest(how):
                run = self.finish(self.start_trouble(how, "--max-attempts=3", "--quiet"), 1)
                self.assertRegex(run.stderr, r"\Afaro: map 1 failed 3 times, last on rank 0")
                for words in cause, f"byte 12 of {self.dir}/in", f"{self.dir}/in:8+8", "last words":
                    self.assertEqual(run.stderr.count(words), 1, run.stderr)
                self.assertEqual(os.listdir(self.dir / "out"), [".faro"])

    def test_a_reducer_that_always_fails(self):
        run = self.start_trouble("crash", "-Din=reduce", "--json", launcher=("-np", 2))
        self.finish(run, 1)
        self.assertEqual(run.json["status"], "failed")
        self.assertRegex(run.json["error"], "reduce 0 failed 4 times.*signal 11")
        self.assertEqual({failure["rank"] for failure in self.events("fail")}, {0, 1})
        files = [path.name for path in (self.dir / "out").rglob("*") if path.is_file()]
        self.assertEqual(files, ["events.jsonl"])

    def test_a_task_that_always_hangs(self):
        run = self.finish(self.start_trouble("hang", "--task-timeout=1s", "--max-attempts=1"), 1)
        self.assertRegex(run.stderr, "map 1 failed .*timed out.*--task-timeout")

    def test_a_rejection_is_not_retried(self):
        self.assertIn("no such moon", self.finish(self.start_trouble("reject"), 1).stderr)
        self.assertEqual(len(self.events("fail")), 1)

    def interrupt(self, run):
        """Ctrl-C, as a terminal sends it. Nothing that the processes used may stay."""
        shared = set()
        for pid, (_, environment) in run.processes().items():
            try:
                text = Path(f"/proc/{pid}/maps").read_text() + " ".join(environment.values())
            except OSError:
                continue
            shared.update(re.findall(r"/dev/shm/[\w.-]+", text))
        shared -= set(re.findall(r"/dev/shm/[\w.-]+", " ".join(os.environ.values())))
        os.killpg(run.process.pid, signal.SIGINT)
        self.finish(run, 75)
        self.assertEqual(run.stderr.count("stopped by a signal"), 1, run.stderr)
        self.assertEqual([path for path in shared if os.path.exists(path)], [])
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
        self.assertFalse((self.dir / "out" / "_SUCCESS").exists())

    def test_ctrl_c_leaves_nothing_behind(self):
        (self.dir / "tmp").mkdir()
        environment = {"TMPDIR": str(self.dir / "tmp")}
        for launcher in LAUNCHERS:
            with self.subTest(launcher=launcher):
                run = self.start_trouble("hang", "-Din=reduce", launcher=launcher, env=environment)
                wait_until((self.dir / "troubled").exists, "the reducer to hang")
                self.assertIn("attempt", " ".join(leftovers(self.dir / "out")))
                self.interrupt(run)
                self.assertEqual(os.listdir(self.dir / "out"), [".faro"])
                self.assertEqual(leftovers(self.dir / "out"), [])

    def test_ctrl_c_during_the_compilation_leaves_nothing_behind(self):
        (self.dir / "tmp").mkdir()
        self.write("slow-cc", "mktemp\ntouch troubled\nsleep 600\n")
        environment = {"TMPDIR": str(self.dir / "tmp"), "CC": "sh slow-cc"}
        for launcher in LAUNCHERS:
            with self.subTest(launcher=launcher):
                run = self.start_trouble("hang", launcher=launcher, env=environment)
                wait_until((self.dir / "troubled").exists, "the compiler to start")
                self.interrupt(run)


class Refusals(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in/file", "a\n")

    def snapshot(self):
        return {path: path.is_file() and path.stat().st_mtime_ns for path in self.dir.rglob("*")}

    def assert_refused(self, pattern, *arguments, status=1, wrapper=()):
        """One line says why, and no file is made or changed."""
        before = self.snapshot()
        for launcher in LAUNCHERS:
            with self.subTest(arguments=arguments, launcher=launcher):
                command = [*wrapper, FARO, *launcher, "run", "wordcount", *arguments]
                run = self.finish(self.start_command(command), status)
                self.assertRegex(run.stderr, rf"\Afaro: .*{pattern}.*\n\Z")
                self.assertEqual((run.stdout, self.snapshot()), ("", before))

    def bound_by_permissions(self):
        """What to put before a command so that permissions bind it, even as root."""
        wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        if os.geteuid():
            return []
        if not shutil.which("setpriv") or subprocess.run([*wrapper, "true"]).returncode:
            self.skipTest("root cannot give up its right to all files here")
        return wrapper

    def test_missing_input(self):
        self.assert_refused("input absent does not exist", "in", "absent", "deep/out")
        self.assert_refused(r"input in/\*.log matches no", "in/*.log", "out")

    def test_unreadable_input_and_unwritable_output(self):
        wrapper = self.bound_by_permissions()
        self.write("secret", "a\n").chmod(0)
        self.assert_refused("secret: Permission denied", "in", "secret", "out", wrapper=wrapper)
        (self.dir / "locked").mkdir(0o500)
        self.assert_refused("locked/out.*Permission denied", "in", "locked/out", wrapper=wrapper)

    def test_existing_output(self):
        self.write("taken/precious", "mine")
        self.faro("run", "wordcount", "in", "finished")
        for output in "taken", "finished", "in/file":
            self.assert_refused(f"{output} already exists", "in", output)

    def test_unusable_scratch_and_output_paths(self):
        self.assert_refused("cannot use in/file/x for scratch", "--scratch=in/file/x", "in", "out")
        self.assert_refused("cannot use in/file/x for output", "in", "in/file/x")


class FullDisk(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", "".join(f"{number:099}\n" for number in range(120000)))

    def on_small_disk(self, size, *arguments):
        """Runs with a tmpfs of this size on the directory "small", and lists what is left there."""
        (self.dir / "small").mkdir(exist_ok=True)
        mount = f"mount -t tmpfs -o size={size} tmpfs small"
        probe = ["sh", "-c", f"unshare -rm {mount}"]
        if subprocess.run(probe, cwd=self.dir, stderr=subprocess.DEVNULL).returncode:
            self.skipTest("this user cannot mount a tmpfs in a namespace")
        script = f'{mount} && "$@"; status=$?; find small -type f; exit $status'
        command = ["unshare", "-rm", "sh", "-c", script, "sh", FARO, *arguments]
        return self.finish(self.start_command(command), 1)

    def assert_one_message(self, run, pattern):
        self.assertRegex(run.stderr, pattern)
        self.assertEqual(run.stderr.count("faro: "), 1, run.stderr)

    def test_output(self):
        for launcher in LAUNCHERS:
            with self.subTest(launcher=launcher):
                arguments = "run", "sort", "--quiet", "in", "small/out"
                run = self.on_small_disk("1M", *launcher, *arguments)
                self.assert_one_message(run, "small/out.*No space left on device")
                self.assertEqual(run.stdout, "small/out/.faro/epoch-1/events.jsonl\n")

    def test_the_log(self):
        arguments = "run", "grep", "-Dpattern=x", "--quiet", "--split-size=64K", "in", "small/out"
        run = self.on_small_disk("4K", *arguments)
        self.assert_one_message(run, "events.jsonl: No space left on device")
        self.assertNotIn("_SUCCESS", run.stdout)

    def test_scratch_that_is_memory(self):
        arguments = "run", "sort", "--quiet", "--memory=32M", "--scratch=small", "in", "out"
        run = self.on_small_disk("1M", *arguments)
        self.assert_one_message(run, "no space left.*--scratch")
        self.assertEqual(run.stdout, "")

    def test_a_limit_on_the_size_of_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        for name, options, pattern in (
            ("scratch", ["--scratch=room"], "cannot write to scratch in room: File too large"),
            ("output", ["--reducers=0"], "staging/map-.*File too large"),
        ):
            with self.subTest(name):
                arguments = "run", "sort", "--quiet", *options, "in", name
                self.assert_one_message(self.faro(*arguments, status=1, preexec_fn=limit), pattern)
                self.assertEqual(os.listdir(self.dir / name), [".faro"])
                self.assertEqual(os.listdir(self.dir / "room"), [])
