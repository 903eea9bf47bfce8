"""A live page says how its own job stands, and an update leaves the reader's place alone."""

import fcntl
import json
import os
import re
import shutil
import signal
import sys
import time

from browser import BrowserTest
from harness import FARO, events, wait_until
from test_web_base import WebTest

RAISES = """import sys
for number in range(300):
    print("working on record", number, file=sys.stderr)
raise ValueError("the needle")
"""
# Where a piece of text is, in the first node of the selector that has it.
FIND_TEXT = """(selector, text) => {
    const walker = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.data.includes(text));
    const node = walker.currentNode, at = node.data.lastIndexOf(text), range = new Range();
    range.setStart(node, at);
    range.setEnd(node, at + text.length);
    node.parentNode.scrollIntoView({block: "nearest"});
    const {x, y, width, height} = range.getBoundingClientRect(), box = node.parentNode.getBoundingClientRect();
    return {x: x + width / 2, y: y + height / 2, isInView: y >= box.top && y + height <= box.bottom};
}"""


class PageTest(BrowserTest, WebTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.browser.open, "about:blank")

    def watch(self, *arguments):
        run = self.start(*arguments, "--web=0")
        self.find_address(run)
        self.browser.open(self.address)
        return run

    def watch_a_short_job(self, *arguments):
        """Its result finds a full pipe, so the command stays until the page has been seen."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        run = self.start_command(["bash", "-c", f'exec "$@" >&{writer}', "bash", FARO, *arguments, "--web=0", "--json"],
                                 pass_fds=[writer])
        os.close(writer)
        self.find_address(run)
        self.browser.open(self.address)
        self.wait_for_ending("failed")
        os.read(reader, 1 << 20)
        return self.finish(run, 1)

    def watch_server(self, *options, **more):
        server = self.serve("--web=0", *options, **more)
        self.find_address(server)
        return server

    def open_job(self, number):
        self.assertEqual(self.ask(f"/{self.token}/job?id={number}")[0], 200)
        self.browser.open(f"{self.address}job?id={number}")

    def wait_for_status(self, status):
        wait_until(lambda: self.browser.text("header .status") == status, f"the status '{status}'", 20)

    def wait_for_ending(self, status):
        self.wait_for_status(status)
        wait_until(lambda: self.browser.text("nav span") == "ended", "the page to know that this is all", 20)

    def wait_for_updates(self, count=2):
        self.browser.evaluate("window.updates = 0; addEventListener('shown', window.count ??= () => updates++)")
        wait_until(lambda: self.browser.evaluate("updates") >= count, "updates", 20)

    def find_text(self, selector, text):
        return self.browser.evaluate(f"({FIND_TEXT})({json.dumps(selector)}, {json.dumps(text)})")

    def tiles(self):
        return self.browser.evaluate("""Object.fromEntries([...document.querySelectorAll('.tiles .card')].map(
            tile => [tile.children[0].innerText, tile.children[1].innerText]))""")

    def raising(self, output):
        self.write("raises.py", RAISES)
        self.write("one", "a\n")
        return "streaming", "-input", "one", "-output", output, "-mapper", f"{sys.executable} raises.py"


class OnAServer(PageTest):
    def test_a_job_that_fails_has_its_report(self):
        server = self.watch_server()
        self.faro("submit", *self.raising("out"), "--max-attempts=2", status=1)
        self.open_job(1)
        self.wait_for_ending("failed")
        self.assertEqual(self.tiles()["Attempts"], "2")
        self.assertTrue(self.find_text("#why-it-failed", "ValueError: the needle")["isInView"])
        self.assertTrue(self.find_text("#why-it-failed", "failed 2 times")["isInView"])

        self.write("broken.c", "int x = undeclared_needle;\n")
        self.faro("submit", "run", "broken.c", "one", "never", status=1)
        self.open_job(2)
        self.wait_for_ending("failed")
        self.assertEqual(self.browser.text("h1"), "broken.c")
        self.assertIn("undeclared_needle", self.browser.text("#why-it-failed"))
        self.assertNotIn("\n", self.job(2)["error"])
        self.assertFalse({"launch", "wrote_log"} & {*self.job(2)})

        self.write("é.sh", "printf 'stray \\377' >&2; exit 3\n")
        self.faro("submit", "streaming", "-input", "one", "-output", "odd\udcff", "-mapper", "sh é.sh", status=1)
        self.open_job(3)
        self.assertEqual(self.tiles()["Attempts"], "4")
        self.stop(server)

    def test_a_queued_chain_and_its_report(self):
        server = self.watch_server("--slots=1")
        self.detach(*self.gated("held"))
        self.wait_for_slots({1: 1})
        self.write("links", "a b\nb a\n")
        self.detach("run", "pagerank", "links", "ranks")
        since = time.monotonic()
        self.open_job(2)
        self.browser.wait_for_text("in the queue", ".tiles")
        self.wait_for_updates(3)
        self.assertEqual([self.browser.text("h1"), self.browser.text(".status")], ["pagerank", "queued"])
        waited = time.monotonic() - since
        said = re.match(r"pagerank: queued after ([\d.]+) s", self.faro("report", "ranks").stdout)
        self.assertGreater(float(said[1]), waited - 0.1)
        self.open_gates("held")
        self.wait_for_ending("succeeded")
        self.assertIn("waited in the server's queue", self.browser.text(".findings"))
        self.assertNotRegex(self.faro("report", "ranks").stdout, "(?i)starting the ranks")
        first = next(event["time"] for event in events(self.dir / "ranks") if event["event"] == "start")
        data = self.data("job?id=2")
        self.assertGreater(data["spent"][4], waited * 1e6 - 2e5)
        self.assertGreaterEqual(data["spent"][0] + data["spent"][4], first - data["started"])
        self.assertEqual(sum(data["spent"]), data["duration"])
        self.assertGreater(data["steps"][0]["start"], waited * 1e6 - 2e5)
        self.stop(server)

    def test_a_job_that_has_no_master_yet_is_queued_too(self):
        server = self.watch_server("--slots=1")
        self.detach(*self.gated("held"))
        for number in range(2, 34):
            self.detach(*self.word_count(f"out{number}"))
        since = time.monotonic()
        self.open_job(33)
        self.wait_for_updates()
        self.assertEqual([self.browser.text("h1"), self.browser.text(".status")], ["wordcount", "queued"])
        self.assertIn("in the queue for", self.browser.text("header"))
        self.assertFalse((self.dir / "out33").exists())
        waited = time.monotonic() - since
        self.open_gates("held")
        self.wait_for_ending("succeeded")
        self.assertGreater(self.data("job?id=33")["spent"][4], waited * 1e6)
        self.stop(server)

    def test_an_output_that_was_deleted_or_reused(self):
        server = self.watch_server()
        for number, output in (1, "seen"), (2, "unseen"):
            self.faro("submit", *self.word_count(output))
            if output == "seen":
                self.open_job(number)
            shutil.rmtree(self.dir / output)
        for is_reused in False, True:
            for number, output, attempts in (1, "seen", "2"), (2, "unseen", None):
                if is_reused:
                    self.faro("submit", *self.raising(output), "--max-attempts=1", status=1)
                self.open_job(number)
                self.wait_for_ending("succeeded")
                self.assertIn("log is gone", self.browser.text("header"))
                self.assertEqual([self.browser.text("h1"), self.tiles().get("Attempts")], ["wordcount", attempts])
        self.open_job(3)
        self.wait_for_ending("failed")
        self.assertEqual(self.tiles()["Attempts"], "1")
        shutil.rmtree(self.dir / "unseen")
        self.open_job(4)
        self.assertTrue(self.find_text("#why-it-failed", "ValueError: the needle")["isInView"])
        self.stop(server)

    def test_a_killed_job_and_the_one_that_resumes_it(self):
        server = self.watch_server()
        job = self.gated("job")
        self.detach(*job)
        self.wait_for_slots({1: 1})
        self.open_job(1)
        self.faro("job", "-kill", 1)
        self.wait_for_ending("killed")
        self.assertRegex(self.faro("report", "job").stdout, "^streaming: killed after")
        self.open_gates("job")
        for _ in range(2):
            self.faro("submit", *job, "--resume")
        for number, status, maps in (1, "killed", "0 of 1"), (2, "succeeded", "1"), (3, "succeeded", None):
            self.open_job(number)
            self.wait_for_ending(status)
            self.assertEqual(self.tiles().get("Maps"), maps)
        self.assertIn("Nothing ran", self.browser.text("header"))
        self.browser.open(self.address)
        self.assertEqual(self.tiles(), {"Slots in use": "0", "Running": "0", "Queued": "0", "Succeeded": "2",
                                        "Failed": "0", "Killed": "1", "Stopped": "0"})
        self.stop(server)

    def test_the_bars_of_a_failed_job_show_how_far_it_came(self):
        server = self.watch_server("--rank-timeout=3s", ranks=2)
        self.write("one", "a\n")
        self.faro("submit", "streaming", "-input", "one", "-output", "out", "-mapper", "cat", "-reducer", "false",
                  "--max-attempts=1", status=1)
        os.kill(server.ranks()[0], signal.SIGKILL)
        self.wait_for_ready(server, 2)
        self.browser.open(self.address)
        widths = self.browser.evaluate("[...document.querySelectorAll('#jobs .stacked-bar i')].map(i => i.style.width)")
        self.assertEqual([widths, self.job(1)["map"]], [["100%", "0%", "0%", "100%"], 1])
        self.open_job(1)
        self.assertEqual(self.tiles()["Maps"], "1")
        self.stop(server)

    def test_a_server_that_stops(self):
        for ranks, route, selector in (0, "job?id=1", "header .status"), (2, "", "#jobs .status"):
            server = self.watch_server(ranks=ranks)
            self.detach(*self.gated(f"job{ranks}"))
            self.wait_for_slots({1: 1})
            self.browser.open(self.address + route)
            self.wait_for_updates(1)
            self.stop(server)
            self.browser.wait_for_text("ended", "nav span")
            self.assertEqual([self.browser.text(selector), self.browser.text("nav span")], ["stopped", "ended"])


class OfOneJob(PageTest):
    def test_a_missing_input(self):
        for launch in (), ("-np", 2):
            self.watch_a_short_job(*launch, "run", "wordcount", "missing", "out")
            self.assertIn("missing", self.browser.text("#why-it-failed"))

    def test_a_page_that_was_sent_just_before_the_end_gets_its_update(self):
        self.write("gate", "until [ -e go ]; do sleep 0.02; done\n")
        run = self.start("streaming", "--web=0", "-input", "gate", "-output", "out", "-mapper", "sh gate")
        self.find_address(run)
        while '"isFinal":false' in self.ask(f"/{self.token}/")[1].replace(" ", ""):
            (self.dir / "go").touch()
            time.sleep(0.3)
        self.assertTrue((self.dir / "out/_SUCCESS").exists())
        self.finish(run)

    def test_a_job_that_is_refused_its_output(self):
        self.faro(*self.word_count("out"))
        self.watch_a_short_job(*self.word_count("out"))
        self.assertIn("already exists", self.browser.text("#why-it-failed"))
        self.assertEqual(self.tiles(), {})

    def test_an_output_in_the_store(self):
        for launch, name, status in ((), "alone", 0), (("-np", 2), "launched", 0), ((), "stopped", 75):
            job = [f"faro:///{name}" if word == name else word for word in self.gated(name)]
            run = self.watch(*launch, *job, f"--store={name}.store")
            self.browser.wait_for_text("0 of 1", ".tiles")
            self.stop_timers()
            if status:
                run.process.send_signal(signal.SIGTERM)
            else:
                self.open_gates(name)
            self.finish(run, status)
            self.wait_for_ending("stopped" if status else "succeeded")
            self.assertEqual([self.tiles()["Maps"], self.browser.text("#notice")], ["0 of 1" if status else "1", ""])

    def stop_timers(self):
        """As a browser does in the background, for up to a minute."""
        self.browser.evaluate("window.setTimeout = () => { window.isAsleep = true; }")
        wait_until(lambda: self.browser.evaluate("window.isAsleep"), "the last update")

    def test_an_output_whose_name_is_not_utf8(self):
        self.watch_a_short_job(*self.raising("odd\udcff"), "--max-attempts=1")
        self.assertEqual([self.tiles()["Attempts"], self.browser.text("#notice")], ["1", ""])

    def test_a_tab_in_the_background(self):
        run = self.watch(*self.gated("job"))
        # Each of these leaves a request behind, and must not crowd the last one out.
        for _ in range(8):
            self.browser.open(self.address)
        self.browser.wait_for_text("0 of 1", ".tiles")
        self.stop_timers()
        self.browser.call("Page.setWebLifecycleState", state="frozen")
        self.open_gates("job")
        self.finish(run)
        self.browser.call("Page.setWebLifecycleState", state="active")
        self.wait_for_ending("succeeded")
        self.assertEqual(self.tiles()["Maps"], "1")

    def test_more_tabs_than_a_browser_has_connections(self):
        run = self.watch(*self.gated("job", 2), "--slots=2")
        tabs = [self.browser.call("Target.createTarget", url=self.address, background=True) for _ in range(7)]
        for tab in tabs:
            self.addCleanup(self.browser.call, "Target.closeTarget", **tab)
        wait_until(lambda: sum(tab["title"] == "streaming - Faro" for tab in
                               self.browser.call("Target.getTargets")["targetInfos"]) == 8, "all the tabs")
        self.write("job.open.0", "")
        self.browser.wait_for_text("1 of 2", ".tiles")
        self.open_gates("job")
        self.finish(run)
        self.wait_for_ending("succeeded")

    def test_a_command_that_is_lost_is_not_said_to_run(self):
        run = self.watch(*self.gated("job"))
        self.browser.wait_for_text("0 of 1", ".tiles")
        run.process.kill()
        self.wait_for_status("last seen running")
        self.assertIn("out of reach", self.browser.text("nav"))

    def test_a_cause_shows_no_argument_of_a_command(self):
        self.write("one", "a\n")
        job = "streaming", "-input", "one", "-output", "out", "-mapper", "no-such-program --password=swordfish"
        run = self.watch_a_short_job(*job)
        self.assertIn("no-such-program", self.browser.text("#why-it-failed"))
        self.assertNotIn("swordfish", self.browser.text(), run.stderr)


class ReplacingAnOutput(PageTest):
    def check_followed_to_the_end(self, name):
        self.browser.wait_for_text("0 of 2", ".tiles")
        self.assertIn(f"{self.dir / name} ·", self.browser.text("header"))
        self.assertEqual([self.browser.text("h1"), self.browser.text(".status")], ["streaming", "running"])
        self.open_gates(name)
        self.wait_for_ending("succeeded")
        self.assertEqual([self.tiles()["Maps"], self.browser.text("#notice")], ["2", ""])

    def test_one_job(self):
        self.faro(*self.word_count("older"))
        self.faro(*self.raising("failed"), "--max-attempts=1", status=1)
        for name, options in ("older", ["--overwrite"]), ("file", ["--single-file"]), ("failed", []):
            run = self.watch(*self.gated(name, 2), *options)
            self.check_followed_to_the_end(name)
            self.finish(run)
        self.watch_a_short_job(*self.word_count("file"), "--single-file")
        self.assertIn("already exists", self.browser.text("#why-it-failed"))
        self.assertEqual([self.browser.text("#notice"), self.tiles()], ["The job left no log.", {}])
        self.watch_a_short_job(*self.raising("older"), "--overwrite", "--max-attempts=1")
        self.assertEqual(self.tiles()["Maps"], "0 of 1")

    def test_in_the_store(self):
        self.faro(*self.word_count("faro:///job"), "--store=S")
        job = ["faro:///job" if word == "job" else word for word in self.gated("job", 2)]
        for options in ["--overwrite"], ["--overwrite", "--single-file"]:
            (self.dir / "job.open").unlink(missing_ok=True)
            run = self.watch(*job, "--store=S", *options)
            self.browser.wait_for_text("0 of 2", ".tiles")
            self.open_gates("job")
            self.finish(run)
            self.wait_for_ending("succeeded")
            self.assertEqual([self.tiles()["Maps"], self.browser.text("#notice")], ["2", ""])

    def test_a_job_that_cannot_move_its_result_into_place(self):
        run = self.watch(*self.gated("file"), "--single-file")
        self.browser.wait_for_text("0 of 1", ".tiles")
        self.write("file", "the user's own\n")
        self.open_gates("file")
        self.finish(run, 1)
        self.wait_for_ending("failed")
        self.assertIn(run.stderr.splitlines()[-1].removeprefix("faro: ").strip(), self.browser.text("#why-it-failed"))

    def test_on_a_server(self):
        server = self.watch_server()
        self.faro("submit", *self.word_count("older"))
        self.faro("submit", *self.raising("failed"), "--max-attempts=1", status=1)
        for name, options in ("older", ["--overwrite"]), ("file", ["--single-file"]), ("failed", []):
            number = self.detach(*self.gated(name, 2), *options)
            self.assertEqual(self.job(number)["output"], str(self.dir / name))
            self.open_job(number)
            self.check_followed_to_the_end(name)
        for number, status in (1, "succeeded"), (2, "failed"):
            self.open_job(number)
            self.wait_for_ending(status)
            self.assertIn("log is gone", self.browser.text("#notice"))
            self.assertEqual(self.tiles(), {})
        self.stop(server)


class TheReadersPlace(PageTest):
    def select(self, selector, word):
        place = self.find_text(selector, word)
        for clicks in 1, 2:
            for action in "Pressed", "Released":
                self.browser.mouse(action, place["x"], place["y"], clicks)
        self.assertEqual(self.selection(), word)

    def selection(self):
        return self.browser.evaluate("String(getSelection())")

    def tab_to(self, test):
        for _ in range(60):
            self.browser.press_tab()
            if self.browser.evaluate(f"(node => {test})(document.activeElement)"):
                return
        self.fail(f"Tab never reached {test}")

    def test_a_traceback_is_in_view_and_its_box_stays_put(self):
        self.write("raises.py", RAISES)
        job = self.gated("job")
        self.write("job.sh", f"mkdir raised 2>/dev/null && exec {sys.executable} raises.py\n"
                   + (self.dir / "job.sh").read_text())
        run = self.watch(*job)
        self.browser.wait_for_text("the needle", "#failed-attempts")
        self.assertTrue(self.find_text("#failed-attempts pre", "ValueError: the needle")["isInView"])
        box = "document.querySelector('#failed-attempts pre')"
        self.assertGreater(self.browser.evaluate(f"{box}.scrollTop"), 100)
        self.browser.evaluate(f"{box}.scrollTop = 60")
        self.wait_for_updates()
        self.open_gates("job")
        self.finish(run)
        self.wait_for_ending("succeeded")
        self.assertEqual(self.browser.evaluate(f"{box}.scrollTop"), 60)

        self.faro("report", "job")
        self.browser.open(self.dir / "job.html")
        self.assertTrue(self.find_text("#failed-attempts pre", "ValueError: the needle")["isInView"])

    def test_updates_go_on_around_a_selection_and_the_focus(self):
        run = self.watch(*self.gated("job", 4), "--slots=2")
        self.browser.wait_for_text("0 of 4", ".tiles")
        self.select(".tiles > :nth-child(3)", "of")
        self.write("job.open.0", "")
        self.browser.wait_for_text("1 of 4", ".tiles")
        self.assertEqual([self.selection(), self.browser.text("nav span")], ["of", "live"])

        places = "node.matches('a.node')", "node.matches('canvas')", "node.title === 'Zoom in'"
        for place in places:
            self.tab_to(place)
            self.wait_for_updates(1)
            self.assertTrue(self.browser.evaluate(f"(node => {place})(document.activeElement)"), place)
        # This row is the last of the table, and rises as it outlasts the finished ones.
        self.tab_to("node.matches('#longest-attempts a') && node.innerText === 'map 2'")
        self.write("job.open.1", "")
        self.browser.wait_for_text("map 2", "#longest-attempts tbody tr")
        self.open_gates("job")
        self.finish(run)
        self.wait_for_ending("succeeded")
        self.assertEqual(self.browser.evaluate("document.activeElement.innerText"), "map 2")

    def test_the_focus_stays_with_a_job_whose_row_moves(self):
        server = self.watch_server("--slots=2")
        for name in "first", "second":
            self.detach(*self.gated(name))
        self.browser.open(self.address)
        self.tab_to("node.href?.endsWith('id=2')")
        for name, status, order in ("first", "running", ["2", "1"]), ("second", "succeeded", ["2", "1"]):
            self.open_gates(name)
            wait_until(lambda: re.findall(r"(?m)^(\d)\t", self.browser.text("#jobs")) == order
                       and self.browser.text("#jobs .status") == status, "the rows to change")
            self.assertEqual(self.browser.evaluate("document.activeElement.search"), "?id=2")
        self.stop(server)

    def test_patching_gives_what_drawing_afresh_would(self):
        self.faro(*self.word_count("out"))
        self.faro("report", "out")
        self.browser.open(self.dir / "out.html")
        self.assertIsNone(self.browser.evaluate("""(() => {
            let seed = 1;
            const below = limit => (seed = seed * 48271 % 2147483647) % limit;
            const text = () => Array.from({length: below(7)}, () => ["a", "bc", " ", " ", "\\n"][below(5)]).join("");
            const nodes = depth => Array.from({length: below(6)}, () => depth && below(3)
                ? el("button", {"data-key": below(4), ...(below(2) && {title: text()})}, nodes(depth - 1))
                : new Text(text()));
            const root = document.body.appendChild(el("div"));
            for (let round = 0; round < 2000; round++) {
                const wanted = nodes(2), fresh = el("div", {}, wanted.map(node => node.cloneNode(true)));
                root.children[below(3)]?.focus();
                patch(root, wanted);
                if (!root.isEqualNode(fresh)) return [root.innerHTML, fresh.innerHTML];
            }
        })()"""))
