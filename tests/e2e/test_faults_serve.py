"""A server that loses ranks."""

import os
import signal

from harness import wait_until
from test_serve_base import ServerTest


class ServerFaults(ServerTest):
    def lose(self, rank, how):
        """With one job running, and another that waits for its slots."""
        server = self.serve("--slots=1", "--rank-timeout=2s", ranks=3)
        attached = self.start("submit", *self.gated("a", maps=6))
        self.wait_for_slots({1: 3})
        detached = self.detach(*self.gated("b", maps=2))
        os.kill(server.ranks()[rank], how)
        self.open_gates("a", "b")

        self.finish(attached)
        self.assertIn("succeeded", attached.stderr)
        wait_until(lambda: self.job(detached)["status"] == "succeeded", "the queued job")
        self.check_gated("a", maps=6)
        self.check_gated("b", maps=2)
        self.assertEqual(self.detach(*self.word_count("after")), 3)
        wait_until(lambda: self.job(3)["status"] == "succeeded", "a new job")
        self.check_word_count("after")
        self.stop(server)

    def test_a_killed_worker(self):
        self.lose(2, signal.SIGKILL)

    def test_a_killed_master(self):
        self.lose(0, signal.SIGKILL)

    def test_a_stopped_master(self):
        self.lose(0, signal.SIGSTOP)

    def test_a_killed_job_stays_killed_under_a_new_master(self):
        server = self.serve(ranks=3)
        self.faro("job", "-kill", self.detach(*self.gated("a")))
        os.kill(server.ranks()[0], signal.SIGKILL)
        self.wait_for_ready(server, 2)
        self.assertEqual(self.job(1)["status"], "killed")
        self.stop(server)

    def test_a_client_outlasts_the_loss_of_all_ranks(self):
        server = self.serve("--slots=1", ranks=2)
        client = self.start("submit", *self.gated("a", maps=2))
        self.wait_for_slots({1: 2})
        for pid in server.ranks().values():
            os.kill(pid, signal.SIGKILL)
        self.open_gates("a")
        self.finish(client)
        self.check_gated("a", maps=2)
        self.stop(server)
