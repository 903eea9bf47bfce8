"""A case that has succeeded never runs again, whatever happens to its sweep."""

import os
import signal

from harness import FARO, FaroTest, events, leftovers, wait_until
from sweep_harness import Sweeps
from test_faults_base import in_place_only
from test_store_base import flip

NAMES = "abcdefgh"
# Only the span's own end then tells the master of the cases before a held one.
ONE_SPAN = "--slots", 1, "--span", "1h"


class Resuming(Sweeps, FaroTest):
    def test_after_the_program_was_mended(self):
        self.faro(*self.gated_sweep(NAMES, fail="cf"), status=1)
        self.faro(*self.gated_sweep(NAMES, "--resume"), status=1)
        resume = self.gated_sweep(NAMES, "--resume")
        self.write("gated", (self.dir / "gated").read_text().replace("exit 3", ":"))
        self.assertIn("8 succeeded, 6 of them in earlier runs", self.faro(*resume).stderr)
        self.assert_swept(NAMES, twice="cfcf")
        self.assertIn("nothing ran", self.faro(*resume).stderr)
        self.assert_swept(NAMES, twice="cfcf")
        self.faro("report", "out")

    def test_after_the_parameters_were_edited(self):
        self.faro(*self.gated_sweep("abbcx", fail="x"), status=1)
        run = self.faro(*self.gated_sweep("ybbba", "--resume"))
        self.assertIn("leaves out 1 case that succeeded earlier", run.stderr)
        self.assert_swept("ybbba", twice="cx")

        self.assertIn("remove out/_SUCCESS", self.faro(*self.gated_sweep("abcz", "--resume"), status=1).stderr)
        (self.dir / "out/_SUCCESS").unlink()
        self.faro(*self.gated_sweep("abcz", "--resume"))
        self.assert_swept("abcz", twice="bbxy")

    def test_a_column_that_the_command_does_not_use_may_change(self):
        self.gated_sweep("", fail="b")
        words = "sweep", "--resume", "p.csv", "out", "--", "./gated", "{name}"
        self.write("p.csv", "name,size\na,1\nb,2\n")
        self.faro(*words, status=1)
        self.write("p.csv", 'note;name\r\nfine;"a"\r\nmended;c\r\n')
        self.faro(*words)
        self.assert_swept("ac", twice="b")
        self.assertEqual(self.column("note"), ["fine", "mended"])

    def test_parameters_from_a_pipe(self):
        self.gated_sweep("", fail="b")
        for names, status in ("a b", 1), ("a c", 0):
            script = f"printf '%s\\n' {names} | \"$0\" sweep --resume - out -- ./gated"
            self.finish(self.start_command(["sh", "-c", script, FARO]), status)
        self.assert_swept("ac", twice="b")

    def test_another_command_needs_force(self):
        self.faro(*self.gated_sweep("ab", fail="b"), status=1)
        self.lift("fail")
        self.assertIn("another command", self.faro(*self.gated_sweep("ab", "--resume"), "-v", status=1).stderr)
        self.assertIn("another kind of job", self.faro("run", "sort", "--resume", "params", "out", status=1).stderr)
        self.faro(*self.gated_sweep("ab", "--resume=force"), "-v")
        self.assert_swept("ab", twice="b")

    def test_force_knows_a_case_whatever_the_order_of_its_placeholders(self):
        self.write("p.csv", "a,b\n1,2\n2,1\n3,0\n")
        self.faro("sweep", "p.csv", "out", "--", "sh", "-c", "echo $(($1*10/$2))", "sh", "{a}", "{b}", status=1)
        self.write("p.csv", "a,b\n1,2\n2,1\n3,1\n")
        words = "sh", "-c", "echo $(($2*10/$1))", "sh", "{b}", "{a}", "{b}"
        self.assertIn("2 of them in earlier runs", self.faro("sweep", "--resume=force", "p.csv", "out", "--", *words).stderr)
        self.assertEqual(self.column("last_line"), ["5", "20", "30"])

    def test_a_case_whose_number_is_in_the_command_runs_again_under_another(self):
        self.faro(*self.gated_sweep("axb", fail="x"), "{#}", status=1)
        self.assertIn("a case whose number has changed runs again", self.faro(*self.gated_sweep("ab", "--resume"), "{#}").stderr)
        self.assert_swept("ab", twice="xb")

    def test_a_plain_rerun_leaves_the_results_alone(self):
        self.faro(*self.gated_sweep("ab", fail="b"), status=1)
        table = self.table()
        self.lift("fail")
        for words in self.gated_sweep("ab"), ("run", "sort", "params", "out"):
            self.assertRegex(self.faro(*words, status=1).stderr, "--resume.*--overwrite")
            self.assertEqual((self.table(), self.starts()), (table, {"a": 1, "b": 1}))

    def test_overwrite(self):
        self.faro(*self.gated_sweep("ab", fail="b"), status=1)
        table = self.table()
        for turns in 2, 3:
            run = self.faro(*self.gated_sweep("ab", "--overwrite"), status=1)
            self.assertEqual((self.table(), self.starts()), (table, {"a": turns, "b": turns}))
            self.assertIn(f"faro case --stderr {self.dir}/.out.faro 2", run.stderr)
            self.assertEqual(self.column("exit", ".out.faro"), ["0", "3"])
        self.lift("fail")
        self.faro(*self.gated_sweep("ab", "--overwrite", "--resume"))
        self.assert_swept("ab", twice="ababb")
        self.assertIn("--overwrite", self.faro(*self.gated_sweep("c"), status=1).stderr)
        self.faro("sweep", "--overwrite", "out/cases.csv", "out", "--", "echo", "{case}", status=1)
        self.faro(*self.gated_sweep("c", "--overwrite"))
        self.assert_swept("c", twice="abababb")

    def test_one_run_gives_each_case_one_turn(self):
        for run_id, turns in ("7", 1), ("7", 1), ("8", 2):
            self.faro(*self.gated_sweep("ab", "--resume", "--run-id", run_id, fail="b"), status=1)
            self.assertEqual(self.starts(), {"a": 1, "b": turns})

    def test_damaged_records_cost_only_their_own_cases(self):
        self.faro(*self.gated_sweep(NAMES, *ONE_SPAN, fail="a"), status=1)
        (records,) = (self.dir / "out/_records").iterdir()
        offsets = [int(record.split(":")[1]) for record in self.column("record")]
        flip(records, offsets[2] + 34)
        flip(records, offsets[5] - 8)
        os.truncate(records, records.stat().st_size - 1)
        self.lift("fail")
        self.faro(*self.gated_sweep(NAMES, "--resume"))
        self.assert_swept(NAMES, twice="aceh")


class Faults(Sweeps, FaroTest):
    def finish_after(self, names, **twice):
        self.lift("hold")
        self.faro(*self.gated_sweep(names, "--resume"))
        self.assert_swept(names, **twice)

    def test_a_stop(self):
        run = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, hold="e"))
        self.await_starts("e")
        self.assertEqual(self.faro("case", "out", "1-4").stdout, "good a\ngood b\ngood c\ngood d\n")
        self.assertIn("unfinished", self.faro("case", "out", status=1).stderr)
        run.process.send_signal(signal.SIGINT)
        self.assertIn("--resume carries on", self.finish(run, 75).stderr)
        self.finish_after(NAMES, twice="e")

    def test_kill_9_of_everything(self):
        run = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, "--scratch", self.dir, hold="e"))
        self.await_starts("e")
        run.kill()
        self.assertNotIn("done", [event["event"] for event in events(self.dir / "out")])
        (sign,) = self.dir.glob("out/.faro/epoch-1/writers/*")
        resumed = self.start(*self.gated_sweep(NAMES, "--resume"))
        self.await_starts("e", times=2)
        self.assertFalse(sign.exists(), "the dead executor was waited for")
        self.lift("hold")
        self.finish(resumed)
        self.assert_swept(NAMES, twice="e")
        self.assertEqual(leftovers(self.dir / "out"), [])

    def test_a_case_that_a_scheduler_ends_is_not_taken_for_a_success(self):
        """Such a program saves its state, and exits with 0."""
        words = self.gated_sweep("ab", *ONE_SPAN, hold="b")
        self.write("gated", (self.dir / "gated").read_text().replace("here=", "trap 'exit 0' TERM; here="))
        run = self.start(*words)
        self.await_starts("b")
        processes = {name: pid for pid, (name, _) in sorted(run.processes().items(), reverse=True)}
        os.killpg(os.getpgid(processes["gated"]), signal.SIGTERM)
        wait_until(lambda: processes["gated"] not in run.processes(), "the case to end")
        run.process.terminate()
        self.finish(run, 75)
        self.finish_after("ab", twice="b")

    def test_a_stop_ends_what_a_case_runs_in_a_group_of_its_own(self):
        run = self.start(*self.gated_sweep("a", hold="a")[:-2], "timeout", "600", self.dir / "gated")
        self.await_starts("a")
        run.process.terminate()
        self.finish(run, 75)

    def test_a_case_that_kills_its_executor_is_named(self):
        self.write("params", "a\nb\n")
        run = self.faro("sweep", "params", "out", "--", "sh", "-c", "[ {} = a ] || kill -9 $PPID", status=1)
        self.assertIn("its input: case 2\n", run.stderr)

    def test_resuming_takes_a_running_sweep_over(self):
        first = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, hold="e"))
        self.await_starts("e")
        second = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, "--resume"))
        self.assertIn("taken over", self.finish(first, 1).stderr)
        self.await_starts("e", times=2)
        self.lift("hold")
        self.finish(second)
        self.assert_swept(NAMES, twice="e")

    def test_a_case_that_the_older_run_still_records_does_not_run_again(self):
        """The older master is frozen, so only its executor can see the fence."""
        env = self.without_file_locks()
        first = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, hold="e"), env=env)
        self.await_starts("e")
        wait_until(lambda: any(event["event"] == "start" for event in events(self.dir / "out")), "the span's line")
        first.process.send_signal(signal.SIGSTOP)
        second = self.start(*self.gated_sweep(NAMES, *ONE_SPAN, "--resume"), env=env)
        wait_until(lambda: sum(event["event"] == "start" for event in events(self.dir / "out")) > 1, "the takeover")
        self.lift("hold")
        self.finish(second)
        first.process.send_signal(signal.SIGCONT)
        self.finish(first, 1)
        self.assert_swept(NAMES)
        self.assertEqual([record[0] for record in self.column("record")], list("11111222"))

    def test_no_case_starts_once_the_launcher_is_gone(self):
        run = self.start("-np", 2, *self.gated_sweep(NAMES, *ONE_SPAN, hold="bf"))
        self.await_starts("bf")
        run.process.kill()
        run.process.wait()
        self.lift("hold")
        wait_until(lambda: not run.processes(), "the ranks to end")
        self.assertEqual(sorted(self.starts()), list("abef"))
        self.faro(*self.gated_sweep(NAMES, "--resume"))
        self.assertEqual([self.starts()[name] for name in "acdegh"], [1] * 6)

    def lose(self, victim, held):
        """Each of two ranks has half of the cases, and is held at its third. The second of each has failed."""
        run = self.start("-np", 2, *self.gated_sweep(NAMES, *ONE_SPAN, hold="cg", fail="bf"))
        self.await_starts("cg")
        os.kill(victim(run), signal.SIGKILL)
        wait_until(lambda: {"rank_lost", "fail"} & {e["event"] for e in events(self.dir / "out")}, "the loss")
        self.lift("hold")
        self.assertIn("2 of 8 cases failed", self.finish(run, 1).stderr)
        self.assertEqual([self.starts()[name] for name in "abdefh"], [1] * 6)
        self.assertEqual(self.starts()["c"] + self.starts()["g"], 2 + held)
        self.assertEqual(self.column("exit"), list("03000300"))

    @in_place_only
    def test_a_lost_worker(self):
        self.lose(lambda run: run.ranks()[1], held=1)

    def test_a_lost_master(self):
        self.lose(lambda run: run.ranks()[0], held=2)

    def test_a_lost_executor(self):
        def executor(run):
            return os.getpgid(next(pid for pid, (name, _) in run.processes().items() if name == "gated"))

        self.lose(executor, held=1)
