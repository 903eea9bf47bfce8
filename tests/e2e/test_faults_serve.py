"""A server that loses ranks."""

import os
import signal
import socket
from pathlib import Path

from harness import wait_until
from test_faults_base import in_place_only
from test_serve_base import SOCKET, ServerTest


def refuses(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) != 0


def sleeps_or_has_ended(run):
    if run.process.poll() is not None:
        return True
    return Path(f"/proc/{run.process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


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

    @in_place_only
    def test_clients_that_come_during_a_takeover_reach_the_new_master(self):
        server = self.serve("--store=store", ranks=3)
        self.faro("fs", "-mkdir", "/a")
        ranks = server.ranks()
        os.kill(ranks[1], signal.SIGSTOP)
        os.kill(ranks[0], signal.SIGKILL)
        wait_until(lambda: refuses(self.dir / SOCKET), "the master to die")
        clients = [self.start("submit", *self.word_count("out")), self.start("fs", "-mkdir", "/b")]
        wait_until(lambda: all(map(sleeps_or_has_ended, clients)), "the clients to knock")
        os.kill(ranks[1], signal.SIGCONT)
        for client in clients:
            self.finish(client)
        self.check_word_count("out")
        self.assertEqual(self.faro("fs", "-ls", "-C", "/").stdout.split(), ["/a", "/b"])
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
