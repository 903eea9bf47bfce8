"""--web, on a job and on a server."""

import os
import re
import signal
import socket
from pathlib import Path

from browser import BrowserTest
from harness import FARO, wait_until
from test_web_base import WebTest

MARKUP = "<img src=x onerror=window.ran=1>"


class Guards(WebTest):
    def test_only_reading_with_the_token_on_loopback(self):
        run = self.start(*self.gated("job"), "--web", 0)
        self.find_address(run)
        self.assertEqual(self.ask(f"/{self.token}/")[0], 200)
        wrong = self.token[:-1] + "10"[self.token[-1] == "1"]
        for path in "/", "/job", f"/{wrong}/", f"/{self.token[:-1]}/", f"/{self.token}x/":
            status, body = self.ask(path)
            self.assertEqual(status, 403, path)
            self.assertNotIn(self.token, body)
        for method in "POST", "PUT", "DELETE":
            self.assertEqual(self.ask(f"/{self.token}/", method)[0], 405)
        for route in "job?id=1", "../job.sh", "files?path=/":
            self.assertEqual(self.ask(f"/{self.token}/{route}")[0], 404)
        listening = re.findall(rf"(\w+):{self.port:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text())
        self.assertEqual(listening, ["0100007F"])
        self.open_gates("job")
        self.finish(run)

        first = self.token
        self.find_address(self.faro(*self.word_count("again"), "--web", self.port, "--quiet"))
        self.assertNotEqual(self.token, first)

    def test_a_port_that_cannot_be_had(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            run = self.faro(*self.word_count("out"), "--web", taken.getsockname()[1], status=2)
        self.assertIn("Address already in use", run.stderr)
        self.assertFalse((self.dir / "out").exists())
        self.assertIn("65535", self.faro(*self.word_count("out"), "--web=65536", status=2).stderr)
        self.assertIn("faro serve", self.faro("submit", *self.word_count("out"), "--web=0", status=2).stderr)

    def test_the_pages_die_with_their_job(self):
        run = self.start(*self.gated("job"), "--web", 0)
        self.find_address(run)
        self.assertEqual(self.data()["status"], "running")
        run.process.kill()
        wait_until(lambda: not run.processes(), "the processes to end")

    def test_under_plain_mpirun(self):
        mpirun = os.environ.get("MPIRUN", "mpirun"), "--allow-run-as-root", "--oversubscribe"
        run = self.start_command([*mpirun, "-np", 2, FARO, *self.gated("job"), "--web", 0])
        self.find_address(run)
        wait_until(lambda: self.data()["worldSize"] == 2, "the job")
        self.open_gates("job")
        self.assertEqual(self.finish(run).stderr.count("live pages"), 1)


class Pages(BrowserTest, WebTest):
    def test_a_job_is_followed_through_a_lost_master_to_its_end(self):
        run = self.start("-np", 2, *self.gated("job", 2), "--slots=1", "--web=0", "--rank-timeout=3s")
        self.find_address(run)
        self.browser.open(self.address)
        self.browser.wait_for_text("0 of 2", ".tiles")
        self.assertIn("running", self.browser.text("header"))
        os.kill(run.ranks()[0], signal.SIGKILL)
        self.browser.wait_for_text("rank 1 becomes master", "#events")
        self.open_gates("job")
        self.browser.wait_for_text("succeeded", "header")
        self.finish(run)
        self.check_gated("job", 2)

    def test_a_servers_queues_and_jobs(self):
        self.write("queues", "class 3\nresearch 1\n")
        server = self.serve("--web=0", "--queues=queues", "--scheduler=fair", "--slots=2")
        self.find_address(server)
        self.browser.open(self.address)
        self.assertRegex(self.browser.text("#queues"), r"class\s+75%\s+100%\s+0\s+0\s+0")
        self.faro("submit", *self.word_count(MARKUP))
        self.faro("submit", *self.word_count(MARKUP), status=1)
        self.detach("--queue=research", *self.gated("held", 2))
        wait_until(lambda: re.search(r"research\s+25%\s+100%\s+1\s+0\s+2", self.browser.text("#queues")),
                   "the queue to fill")
        self.assertIn(MARKUP, self.browser.text("#jobs"))
        self.assertEqual(self.browser.evaluate("[window.ran, document.images.length]"), [None, 0])
        self.assertEqual(self.data("job?id=1")["status"], "succeeded")
        self.assertIn("already exists", self.data("job?id=2")["cause"])
        for route in "job", "job?id=9", "job?id=x":
            self.assertEqual(self.ask(f"/{self.token}/{route}")[0], 404)

        self.browser.follow("streaming")
        self.browser.wait_for_text("0 of 2", ".tiles")
        self.open_gates("held")
        self.browser.wait_for_text("succeeded", "header")
        self.write("one", "a\n")
        self.faro("submit", "streaming", "-input", "one", "-output", "bad", "-mapper", "false", status=1)
        self.assertEqual(self.data("job?id=4")["status"], "failed")
        self.stop(server)

    def test_the_stores_files_by_rack(self):
        server = self.serve("--web=0", "--store=S", "--racks=2", "--slots=1", "--rank-timeout=3s", ranks=4)
        self.find_address(server)
        name = f"{MARKUP} 50% & #\udcff"
        self.write("data", "a b\n" * 33000)
        self.faro("fs", "-mkdir", "/dir")
        self.faro("fs", "-D", "dfs.blocksize=512", "-put", "data", f"/dir/{name}")
        self.browser.open(self.address)
        for label in "Files", "dir/", name.replace("\udcff", "\\xff"):
            self.browser.follow(label)
        self.assertIn(MARKUP, self.browser.text("h1"))
        self.assertEqual(self.browser.evaluate("[window.ran, document.images.length]"), [None, 0])
        rows = self.browser.evaluate("""[...document.querySelectorAll('#blocks tbody tr')].map(row =>
            [...row.cells].slice(3).map(cell => [...cell.children].map(chip => chip.innerText)))""")
        self.assertEqual({tuple(sorted(map(len, racks))) for racks in rows}, {(1, 2)})
        columns = [{volume for racks in rows for volume in racks[rack]} for rack in (0, 1)]
        self.assertEqual([len(columns[0]), len(columns[1]), len(columns[0] | columns[1])], [2, 2, 4])
        self.browser.follow("Further blocks")
        self.assertEqual(len(rows) + self.browser.text("#blocks").count("3 of 3"), 258)
        for route in "files?path=/missing", "files?path=/../../etc", "files?from=x":
            self.assertEqual(self.ask(f"/{self.token}/{route}")[0], 404, route)

        os.kill(server.ranks()[0], signal.SIGKILL)
        wait_until(lambda: re.search(r"volume-0\t\S+\t\S+\t[123]\t", self.browser.text("#volumes")),
                   "another rank to serve the lost one's volume")
        self.faro("submit", "run", "wordcount", "data", "faro:///counts")
        self.assertEqual(self.data("job?id=1")["status"], "succeeded")
        self.stop(server)

    def test_a_stale_store_is_shown_only_if_allowed_and_as_such(self):
        self.faro("-np", 2, "fs", "--store=S", "-mkdir", "/dir")
        (self.dir / "S/volume-1").rename(self.dir / "away")
        server = self.serve("--web=0", "--store=S")
        self.find_address(server)
        self.assertEqual(self.ask(f"/{self.token}/files")[0], 503)
        self.assertIn("--allow-stale", self.data("files")["error"])
        self.stop(server)
        server = self.serve("--web=0", "--store=S", "--allow-stale")
        self.find_address(server)
        self.browser.open(f"{self.address}files")
        self.assertIn("may be out of date", self.browser.text("header"))
        self.assertIn("dir/", self.browser.text("#entries"))
        self.stop(server)

    def test_a_job_that_writes_to_the_store(self):
        job = [word if word != "job" else "faro:///job" for word in self.gated("job")]
        run = self.start("-np", 2, *job, "--store=S", "--web=0")
        self.find_address(run)
        self.browser.open(self.address)
        self.browser.wait_for_text("0 of 1", ".tiles")
        self.browser.follow("Files")
        self.assertIn("job/", self.browser.text("#entries"))
        self.open_gates("job")
        self.finish(run)
