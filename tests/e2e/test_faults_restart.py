"""Recovery by restart, as on a fabric: what it keeps, what it tells, and when it gives up.

Over TCP, Open MPI 5 aborts a survivor before it can ask for the restart, as a real fabric may.
"""

import os
import signal

from harness import events, tasks_of, wait_until
from test_faults_base import MAPS, NO_BACKUPS, REDUCERS, RESTARTS, FaultTest, job_arguments, mpirun_of
from test_serve_base import ServerTest

# UCX needs no asking.
RESTARTING = ("-np", 2) if RESTARTS else ("-np", 2, "--recovery", "restart")


class Job(FaultTest):
    def start_job(self, *options, **shape):
        return self.start(*RESTARTING, *job_arguments(*NO_BACKUPS, *options, **shape), env=self.env)

    def lose(self, run, rank):
        launches = self.launches()
        self.strike(run, rank, signal.SIGKILL)
        self.await_launches(launches + 1)

    def test_the_user_is_told_and_parts_are_kept(self):
        self.place("hold.commit.3")
        job = [word for word in job_arguments(*NO_BACKUPS) if word != "--json"]
        run = self.start(*RESTARTING, *job, env=self.env)
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        self.lose(run, 0)
        self.remove("hold.commit.3")
        said = self.finish(run).stderr
        self.assertRegex(said, r"rank 0 on \S+, the master, is lost; starting all ranks again|all ranks are lost; start")
        self.assertRegex(said, r"on 2 ranks\n(.*\n)*  network .*; if a rank is lost, all start again and resume\n")
        self.assertIn("  faults  1 restart\n", said)
        self.assertEqual([e["task"] for e in self.since_last_epoch("start", kind="reduce")], [3])
        self.assertIn("1 restart of all ranks", self.faro("report", "out").stdout)

    def test_the_log_names_a_silent_worker(self):
        self.place("hold.map")
        run = self.start_job("--rank-timeout", "2s")
        self.await_waiters("map", 2)
        self.strike(run, 1, signal.SIGSTOP)
        self.await_launches(2)
        self.remove("hold.map")
        self.assert_right(run)
        self.assertEqual([event["rank"] for event in self.logged("rank_lost")], [1])
        self.assertEqual(run.json["transport"]["recovery"], "restart")

    def test_maps_are_checkpointed_from_the_second_restart_on(self):
        self.place("hold.reduce")
        run = self.start_job()
        saved = []
        for rank in 1, 0, 1:
            wait_until(lambda: self.since_last_epoch("start", kind="reduce") if self.launches() else None, "reducers")
            saved.append(len(tasks_of(*(e for e in self.since_last_epoch("done") if "checkpoint" in e))))
            self.lose(run, rank)
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assertEqual(saved, [0, 0, MAPS])
        self.assertEqual(tasks_of(*self.since_last_epoch("done", restored=True)), [*range(MAPS)])

    def test_any_number_of_losses_is_borne_while_the_job_gets_further(self):
        self.place(*(f"hold.map.{task}" for task in range(MAPS)))
        run = self.start_job("--span", 0, "-D", "map.wait=2000", reducers=0)
        for task in range(5):
            self.remove(f"hold.map.{task}")
            self.await_logged("done", task=task)
            self.lose(run, task % 2)
        self.remove(*(f"hold.map.{task}" for task in range(5, MAPS)))
        self.assert_right(run, reducers=0)
        self.assertEqual(self.done_maps(), [*range(MAPS)])

    def test_it_gives_up_on_a_job_that_gets_no_further(self):
        self.place("hold.map")
        run = self.start_job()
        self.await_launches(1)
        for _ in range(3):
            self.lose(run, 0)
        self.strike(run, 0, signal.SIGKILL)
        self.assertRegex(self.finish(run, 1).json["error"], "a rank was lost 4 times|lost the whole job 4 times")
        self.assertEqual(self.launches(), 4)

    def test_each_injected_kill_strikes_once_however_many(self):
        self.place("hold.map")
        run = self.start_job(*(f"--inject=kill,rank=master,at={time}ms" for time in range(100, 500, 100)))
        self.await_logged("inject", 4)
        self.remove("hold.map")
        self.assert_right(run)
        self.assertEqual([event["fault"] for event in self.logged("inject")], [0, 1, 2, 3])

    def test_ranks_that_mpirun_ends_do_not_stop_the_job(self):
        self.place("hold.map")
        run = self.start_job()
        self.await_waiters("map", 2)
        os.kill(mpirun_of(run), signal.SIGTERM)
        self.await_launches(2)
        self.remove("hold.map")
        self.assert_right(run)
        self.assertEqual([event["status"] for event in self.logged("end")], ["succeeded"])


class Server(ServerTest):
    def test_the_queue_outlasts_a_restart(self):
        server = self.start(*RESTARTING, "serve", "--slots=1")
        self.wait_for_ready(server)
        done = self.faro("submit", *self.word_count("first"), "--json")
        self.assertEqual(done.json["transport"]["recovery"], "restart")
        running = self.detach(*self.gated("a", maps=2))
        # More than a pipe holds, since mpirun takes the queue back to the first rank.
        self.write("d" * 200 + "/empty", "")
        _, job, words, output = self.word_count("b")
        waiting = self.detach("run", job, words, *["d" * 200] * 1000, output)
        os.kill(server.ranks()[1], signal.SIGKILL)
        self.wait_for_ready(server, 2)
        self.open_gates("a")
        for number in 1, running, waiting:
            wait_until(lambda: self.job(number)["status"] == "succeeded", f"job {number}")
        self.check_gated("a", maps=2)
        self.check_word_count("b")
        self.assertEqual(sum(event["event"] == "epoch" for event in events(self.dir / "first")), 1)
        self.stop(server)
