"""faro report: its sentences, and its page in a browser."""

import json
import random
import re
import signal
import tarfile

from browser import BrowserTest
from harness import DATA, FaroTest, events, wait_until
from made_logs import MIB, GraphLog, Log, diamond, large_job, loop, reads

MARKUP = "</script><img src=x onerror=window.ran=1><!--&amp;'\""


class Reports(FaroTest):
    def report(self, output="out"):
        """Returns the page's data. What was printed is in self.said."""
        self.said = self.faro("report", output, "-o", "page.html").stdout
        self.page = self.dir / "page.html"
        return json.loads(re.search(r'id="data">(.*?)</script>', self.page.read_text(), re.S)[1])

    def words(self):
        self.write("words", "".join(f"w{n % 5003} x{n}\n" for n in range(40000)))
        return "run", "wordcount", "--split-size=32K", "--reducers=4", "words", "out"

    def start_gated(self, *options):
        self.write("in", "a\n")
        self.write("gate.sh", "until [ -e open ]; do sleep 0.02; done; cat\n")
        arguments = "streaming", "-input", "in", "-output", "out", "-mapper", "sh gate.sh", *options
        run = self.start(*arguments)
        wait_until(lambda: any(e["event"] == "start" for e in events(self.dir / "out")), "a map")
        return run, arguments


class Findings(Reports):
    def check(self, log, topics, *phrases):
        log.write(self.dir / "out")
        self.assertEqual([finding["topic"] for finding in self.report()["findings"]], topics)
        for phrase in phrases:
            self.assertIn(phrase, self.said)

    def test_an_even_job_is_told_so(self):
        log = Log(24, 8)
        log.phase("reduce", 8, log.phase("map", 24))
        self.check(log, ["Work"], "maps took 75% of the time", "100% of the slots", "-np")

    def test_skew(self):
        log = Log(4, 4)
        log.phase("reduce", 4, log.phase("map", 4),
                  lambda task, _: {"seconds": 9, "size": 27 * MIB} if task == 2 else {})
        self.check(log, ["Skew"], "Reducer 2 got 90% of the data (27 MiB under 1 key)", "cannot divide one key")

    def test_too_few_reducers(self):
        log = Log(4, 1)
        log.phase("reduce", 1, log.phase("map", 4))
        self.check(log, ["Few reducers"], "1 reducer left 3 of the 4 slots idle", "--reducers")

    def test_one_map(self):
        log = Log(1, 0)
        log.phase("map", 1)
        self.check(log, ["Few maps"], "--split-size")

    def test_a_straggler_without_speculation(self):
        log = Log(40, 0, speculation=False)
        log.phase("map", 40, 0, lambda task, _: {"seconds": 12} if task == 39 else {})
        self.check(log, ["Straggler"], "Map 39 ran for 12.00 s on rank 1", "--speculation on")

    def test_a_slow_rank(self):
        log = Log(40, 0)
        log.phase("map", 40, 0, lambda _, rank: {"seconds": 1 + 2 * rank})
        self.check(log, ["Slow rank"], "rank 1 (node1) took 3.0 times as long")

    def test_the_exchange_and_spills(self):
        log = Log(4, 4)
        end = log.phase("map", 4, 0, lambda *_: {"scratch": MIB})
        log.phase("reduce", 4, end, lambda *_: {"seconds": 4, "waited": 3_000_000})
        self.check(log, ["Exchange", "Spills"], "75% of their time waiting", "4 MiB of the maps'",
                   "--memory")

    def test_remote_input(self):
        log = Log(16, 0)
        log.phase("map", 16, 0, lambda task, _:
                  {"seconds": 2, "locality": "remote"} if task < 8 else {"locality": "rank"})
        self.check(log, ["Locality"], "50% of the maps", "-setrep")

    def test_waiting_tasks_and_a_slow_start(self):
        log = Log(4, 0)
        log.phase("map", 4, 2, lambda *_: {"cpu": 100_000})
        self.check(log, ["Start-up", "Waiting"], "took 2.00 s, 67%", "only 10%")

    def test_short_maps(self):
        log = Log(400, 0)
        log.phase("map", 400, 0, lambda *_: {"seconds": 0.001})
        self.check(log, ["Short maps"], "larger `--split-size`")

    def test_a_silent_rank(self):
        log = Log(4, 0, slots=2)
        log.phase("map", 4, 0, lambda _, rank: {"seconds": 10, "ending": "kill"} if rank else {})
        log.add(10, "rank_lost", rank=1, cause="silent")
        self.check(log, ["Lost rank"], "Rank 1 was lost at 10.00 s", "--rank-timeout")

    def test_a_rank_whose_death_was_seen_at_once(self):
        log = Log(4, 0, slots=2)
        log.phase("map", 4, 0, lambda _, rank: {"seconds": 10, "ending": "kill"} if rank else {})
        log.add(10, "rank_lost", rank=1, cause="its process is gone")
        log.write(self.dir / "out")
        self.report()
        self.assertIn("Rank 1 was lost", self.said)
        self.assertNotIn("--rank-timeout", self.said)

    def test_steps_side_by_side_fill_the_slots_and_share_the_time(self):
        log = GraphLog()
        log.step(1, "left", [reads(argument=0)], 0)
        log.step(2, "right", [reads(argument=1)], 0.1, shuffle=None, rank=1)
        log.step(3, "right", [reads(2)], 1.1, shuffle=None, rank=1)
        self.check(log, ["Work"])
        data = self.report()
        self.assertEqual(data["spent"], [0, 1_600_000, 500_000, 0, 0])
        self.assertEqual({attempt[6] for attempt in data["attempts"]}, {1}, "all are done")

    def test_remade_partitions(self):
        diamond().write(self.dir / "out")
        self.assertEqual([step["end"] - step["start"] for step in self.report()["steps"]], [2e6, 2e6, 2e6, 1e6])
        self.assertIn("1 partition of step 1 (parse) had to be made again, which took 3.00 s of work; "
                      "2 more came back from saves.\n    With `--checkpoint DIR`", self.said)


class Command(Reports):
    def test_the_traffic_adds_up_with_every_exchange(self):
        job = self.words()
        for exchange in "pull", "alltoall", "hierarchical":
            with self.subTest(exchange):
                run = self.faro("-np", 3, *job[:-1], exchange, "--shuffle", exchange, "--json",
                                "--speculation=off")
                made = [0, 0, 0]
                for event in events(self.dir / exchange):
                    if event["event"] == "done" and event["kind"] == "map":
                        made[event["rank"]] += event["counters"]["Map-Reduce Framework"][
                            "MAP_OUTPUT_MATERIALIZED_BYTES"]
                data = self.report(exchange)
                self.assertEqual([sum(row) for row in data["traffic"]["bytes"]], made)
                self.assertEqual(sum(made), run.counter("REDUCE_SHUFFLE_BYTES"))
                self.assertEqual(sum(data["spent"]), data["duration"])

    def test_the_summary_points_out_skew(self):
        self.write("hot", "hot\tvalue\n" * 30000 + "".join(f"{n}\tv\n" for n in range(100)))
        said = self.faro("streaming", "-input", "hot", "-output", "out", "--reducers=4").stderr
        self.assertRegex(said, r'skew +the key "hot" has 100% of the records \(30,000\), so reducer \d got')
        self.assertNotIn("skew", self.faro(*self.words()[:-1], "even").stderr)

    def test_a_straggler_is_named_while_it_runs(self):
        self.write("in/a", "quick\n")
        self.write("in/b", "slow!\n")
        self.write("gate.sh", "grep quick || until [ -e open ]; do sleep 0.02; done\n")
        run = self.start("streaming", "-input", "in", "-output", "out", "-mapper", "sh gate.sh",
                         "--split-size=6", "--slots=2", "--speculation=off")
        wait_until(lambda: "Map 1 has run for" in self.start("report", "out").wait().stdout,
                   "the finding")
        self.write("open", "")
        self.finish(run)

    def test_a_running_job_then_stopped_then_resumed(self):
        run, arguments = self.start_gated()
        self.assertEqual(self.report()["status"], "running")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        self.assertEqual(self.report()["status"], "stopped")
        self.write("open", "")
        self.faro(*arguments, "--resume")
        data, log = self.report(), events(self.dir / "out")
        self.assertEqual(data["status"], "succeeded")
        [mark] = data["marks"]
        self.assertEqual(mark["type"], "resume")
        self.assertGreater(mark["silence"], 0)
        self.assertEqual(data["duration"] + mark["silence"], log[-1]["time"] - log[0]["started"])

    def test_an_output_in_the_store_running_and_finished(self):
        self.write("in", "a\n")
        self.write("gate.sh", "until [ -e open ]; do sleep 0.02; done; cat\n")
        self.faro("-np", 2, "fs", "--store=S", "-put", "in", "/in")
        run = self.start("-np", 2, "streaming", "--store=S", "-input", "faro:///in",
                         "-output", "faro:///out", "-mapper", "sh gate.sh")
        command = "report", "faro:///out", "--store", "S"
        wait_until(lambda: "streaming: running" in self.start(*command).wait().stdout, "the log")
        self.write("open", "")
        self.finish(run)
        self.assertIn("streaming: succeeded", self.faro(*command).stdout)
        self.assertTrue((self.dir / "out.html").exists())
        self.assertIn("--store", self.faro("report", "faro:///out", status=1).stderr)

    def test_a_chains_steps_that_ran_again_are_lost_work(self):
        log = Log(0, 0)
        for time, step in enumerate([1, 2, 1, 2]):
            name = {"step": step, "kind": "map", "task": 0, "attempt": 0, "rank": 0}
            log.add(time, "job", step=step, name="round", maps=1, reducers=0)
            log.add(time, "start", **name)
            log.add(time + 1, "done", **name)
        log.add(2, "rank_lost", rank=1)
        log.write(self.dir / "out")
        steps = [step for step in self.report()["steps"] if step["number"]]
        self.assertEqual([step["repeated"] for step in steps], [True, True, False, False])
        self.assertIn("2 finished tasks (2.00 s of work) had to run again", self.said)

    def test_a_chain_with_few_maps_is_told_of_reducers(self):
        log = Log(0, 0)
        for step in 1, 2:
            name = {"step": step, "kind": "map", "task": 0, "attempt": 0, "rank": 0}
            log.add(step - 1, "job", step=step, name="round", maps=1, reducers=0)
            log.add(step - 1, "start", **name)
            log.add(step, "done", **name)
        log.write(self.dir / "out")
        self.report()
        self.assertIn("More `--reducers` make more maps of a step's output", self.said)

    def test_a_failed_jobs_cause_is_printed_first(self):
        self.write("in", "a\n")
        self.faro("streaming", "-input", "in", "-output", "out", "-mapper", "false", status=1)
        self.report()
        self.assertRegex(self.said.splitlines()[1], "map 0 failed .*'false' exited with status 1")

    def test_a_log_that_just_stops(self):
        log = Log(1, 0)
        log.add(1, "start", kind="map", task=0, attempt=0, rank=0)
        log.write(self.dir / "out", status=None)
        self.assertEqual(self.report()["status"], "interrupted")

    def test_where_the_page_goes(self):
        Log(0, 0).write(self.dir / "deep/out")
        self.assertIn("The report is in out.html", self.faro("report", "deep/out/").stdout)
        self.assertIn("</html>", (self.dir / "out.html").read_text())
        self.assertTrue(self.faro("report", "deep/out", "-o", "-").stdout.endswith("</html>\n"))
        self.assertIn("no/page", self.faro("report", "deep/out", "-o", "no/page", status=1).stderr)

    def test_refusals(self):
        self.write("plain/file", "")
        self.faro("report", status=2)
        self.faro("report", "plain", "other", status=2)
        self.assertIn("No such file", self.faro("report", "missing", status=1).stderr)
        self.assertIn("not a job's output", self.faro("report", "plain", status=1).stderr)
        for name, fields in ("rank", {"rank": 2, "task": 0}), ("map", {"rank": 0, "task": 1}):
            log = Log(1, 0)
            log.add(1, "start", kind="map", **fields)
            log.write(self.dir / name)
            self.assertIn(f"line 6: the job has no {name}", self.faro("report", name, status=1).stderr)
        path = self.dir / "map/.faro/epoch-1/events.jsonl"
        path.write_text(path.read_text().replace("node1", "node7"))
        self.assertIn("line 5: the job's log is damaged", self.faro("report", "map", status=1).stderr)
        self.assertEqual(list(self.dir.glob("*.html")), [])


class Page(BrowserTest, Reports):
    def show(self, output="out"):
        data = self.report(output)
        self.browser.open(self.page)
        return data

    def test_a_sweep_counts_its_failed_cases(self):
        self.write("params", "true\nfalse\nfalse\n")
        self.faro("sweep", "params", "out", "--", "env", status=1)
        self.show()
        text = self.browser.evaluate("document.body.innerText")
        self.assertRegex(text, r"Cases that succeeded\s+1\s+Cases that failed\s+2\s+cases.csv")
        self.assertNotIn("0 failed", text)

    def place_of(self, condition):
        """Where the first such attempt is on the screen."""
        return self.browser.evaluate(f"""(() => {{
            const attempt = timeline.job.attempts.find(a => {condition}), canvas = timeline.canvas;
            canvas.scrollIntoView();
            const x = timeline.x(attempt.start + attempt.time / 2), box = canvas.getBoundingClientRect();
            return [box.x + x, box.y + timeline.y(timeline.laneOf(attempt) + 0.5)];
        }})()""")

    def colours(self):
        """The names of those that are on the timeline."""
        return set(self.browser.evaluate("""(() => {
            const {canvas} = timeline, image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const seen = new Set(new Uint32Array(image.data.buffer));
            return ["map", "reduce", "exchange", "failed", "backup", "killed", "repeated"].filter(name =>
                seen.has(parseInt("ff" + timeline.colour(name).match(/\\w\\w/g).reverse().join(""), 16)));
        })()"""))

    def test_a_job_with_faults(self):
        self.faro("-np", 3, *self.words(), "--slots=1", "--rank-timeout=3s",
                  "--inject=crash,task=map:1", "--inject=kill,rank=master,at=map:60%")
        self.show()
        self.assertEqual(self.browser.requests, [self.page.as_uri()])
        self.assertIn("wordcount\nsucceeded", self.browser.text("header"))
        self.assertIn("Rank 0 was lost", self.browser.text("#where-the-time-went"))
        self.assertIn("rank 1 becomes master", self.browser.text("#events"))
        self.assertRegex(self.browser.text("#failed-attempts"), "map 1, attempt 0.*signal 11")
        self.assertRegex(self.browser.text("#counters"), r"MAP_INPUT_RECORDS\s+40,000")
        self.assertLessEqual({"map", "reduce", "failed"}, self.colours())
        self.assertEqual(self.browser.evaluate("timeline.lanes.length"), 3)
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('#traffic rect').length"), 9)

    def test_backups_pointing_and_zooming(self):
        log = Log(2, 1, slots=1)
        log.attempt("map", 0, 0, 0, 1, locality="rank")
        log.attempt("map", 1, 1, 0, 4, ending="kill", reason="another attempt finished first")
        name = {"kind": "map", "task": 1, "attempt": 1, "rank": 0}
        log.add(3, "start", **name, backup=True, locality="rack")
        log.add(4, "done", **name)
        log.attempt("reduce", 0, 0, 4, 2, waited=500_000, scratch=MIB)
        log.write(self.dir / "out")
        self.show()
        self.assertEqual(self.colours(), {"map", "reduce", "exchange", "backup", "killed"})
        self.assertIn("its own rack: 1", self.browser.text("#locality"))
        self.assertIn("1 of 1 reducer had 1 MiB", self.browser.text("#spills"))
        x, y = self.place_of("a.backup")
        self.browser.mouse("Moved", x, y)
        self.assertRegex(self.browser.text("#tooltip"), r"map 1, attempt 1 \(a backup\)\s+finished first")
        for action, shift in ("Pressed", -50), ("Moved", 50), ("Released", 50):
            self.browser.mouse(action, x + shift, y)
        start, end = self.browser.evaluate("timeline.span")
        self.assertTrue(3e6 < start < 3.5e6 < end < 4e6, (start, end))
        self.assertEqual(self.colours(), {"backup", "killed"})

    def test_users_text_stays_text(self):
        self.write(f"in/{MARKUP.replace('/', '')}", "a\n")
        self.write("said", f"reporter:counter:{MARKUP},{MARKUP},1\n{MARKUP}\n".encode() + b"\xff\n")
        self.write("map.sh", "cat said >&2; cat\n")
        self.write("reduce.sh", "cat said >&2; exit 3\n")
        output = f"out{MARKUP}"
        self.faro("streaming", "-input", "in", "-output", output, "-mapper", "sh map.sh",
                  "-reducer", "sh reduce.sh", "--max-attempts=1", status=1)
        self.assertEqual(self.show(output)["status"], "failed")
        for part in "header", "#why-it-failed", "#failed-attempts", "#counters":
            self.assertIn(MARKUP, self.browser.text(part))
        self.assertIn(MARKUP.replace("/", ""), self.browser.text("#graph"))
        self.browser.evaluate("timeline.reveal(timeline.job.attempts[0].start, timeline.job.attempts[0].time)")
        self.browser.mouse("Moved", *self.place_of("a.kind === MAP"))
        self.assertIn(MARKUP.replace("/", ""), self.browser.text("#tooltip"))
        self.assertEqual(self.browser.evaluate("[window.ran, document.images.length]"), [None, 0])

    def test_a_chain(self):
        self.write("links", "".join(f"{n}\t{n * n % 37}\n" for n in range(40)))
        self.faro("run", "pagerank", "--reducers=2", "links", "out")
        steps = sum(event["event"] == "step" for event in events(self.dir / "out"))
        self.assertEqual([step["number"] for step in self.show()["steps"]], [*range(1, steps + 1), 0])
        self.assertIn(f"{steps + 1} jobs in a chain", self.browser.text())
        self.browser.evaluate("document.querySelectorAll('#steps a')[1].click()")
        self.assertIn("step 2:", self.browser.text("#partitions"))
        self.assertIsNotNone(self.browser.evaluate("timeline.zoom"))

    def graph(self):
        """The nodes' lines, and the edges as (from, label, to), by where they lie on the screen."""
        nodes, edges = self.browser.evaluate("""(() => {
            const nodes = [...document.querySelectorAll("#graph .node")];
            const boxes = nodes.map(node => node.getBoundingClientRect());
            const nodeAt = (path, length, slack) => {
                const {x, y} = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
                return boxes.findIndex(box => box.left - slack < x && x < box.right + slack &&
                                              box.top - slack < y && y < box.bottom + slack);
            };
            const edges = [...document.querySelectorAll("#graph path")].map(path => {
                const length = path.getTotalLength();
                for (let at = 0; at < length; at += 5)
                    if (nodeAt(path, at, -2) >= 0) throw Error("an edge crosses a node");
                return [nodeAt(path, 0, 2), path.parentNode.lastChild.textContent, nodeAt(path, length, 2)];
            });
            boxes.forEach((a, i) => boxes.slice(0, i).forEach(b => {
                if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
                    throw Error("nodes overlap");
            }));
            return [nodes.map(node => [...node.children].map(line => line.textContent)), edges];
        })()""")
        kinds = [re.search(r" (map|reducer)s?\n", "\n".join([*lines, ""])) for lines in nodes]
        names = [f"{lines[0]} {kind[1]}" if kind else lines[0] for lines, kind in zip(nodes, kinds)]
        self.assertNotRegex(self.browser.text("#graph"), "NaN|undefined|false|null")
        self.assertNotIn(-1, [end for start, _, finish in edges for end in (start, finish)])
        return dict(zip(names, (lines[1:] for lines in nodes))), {(names[a], label, names[b]) for a, label, b in edges}

    def test_the_graph_of_plain_mapreduce(self):
        run = self.faro(*self.words(), "--json")
        self.show()
        nodes, edges = self.graph()
        self.assertEqual(edges, {("INPUT", "one-to-one", "wordcount map"),
                                 ("wordcount map", "sorted shuffle", "wordcount reducer"),
                                 ("wordcount reducer", "files", "OUTPUT")})
        self.assertEqual(nodes["INPUT"], ["words", f"{run.counter('BYTES_READ') / 1024:.0f} KiB"])
        self.assertEqual(nodes["wordcount reducer"][0], "4 reducers")
        self.assertEqual(nodes["OUTPUT"], ["out", f"{run.counter('BYTES_WRITTEN') / 1024:.0f} KiB"])

    def test_the_graph_of_a_diamond(self):
        diamond().write(self.dir / "out")
        self.show()
        nodes, edges = self.graph()
        self.assertEqual(edges, {
            ("INPUT 0", "one-to-one", "parse map"), ("parse map", "sorted shuffle", "parse reducer"),
            ("parse reducer", "one-to-one", "by_person map"), ("INPUT 1", "one-to-one", "by_person map"),
            ("by_person map", "unsorted shuffle", "by_person reducer"),
            ("parse reducer", "one-to-one", "by_product map"),
            ("by_product map", "sorted shuffle", "by_product reducer"),
            ("by_person reducer", "one-to-one", "join map"), ("by_product reducer", "broadcast", "join map"),
            ("join map", "files", "OUTPUT")})
        self.assertEqual(nodes["parse reducer"], ["step 1", "2 reducers", "2 s · 2 MiB", "1 partition remade"])
        self.assertEqual(nodes["by_product reducer"][-1], "2 partitions restored")
        self.assertEqual(nodes["INPUT 1"], ["3 files", "3 MiB"])
        self.assertIn("remaking partition 1 of step 1", self.browser.text("#events"))
        self.assertEqual(self.browser.evaluate("timeline.bands.map(band => band.row)"), [0, 0, 1, 0])
        self.browser.evaluate("[...document.querySelectorAll('#graph a')].find(a => /step 3/.test(a.innerText)).click()")
        self.assertIn("step 3:", self.browser.text("#partitions"))

    def test_the_graph_folds_a_loop(self):
        loop(300).write(self.dir / "out")
        self.show()
        nodes, edges = self.graph()
        self.assertEqual(nodes["spread reducer"], ["300 steps, 2 to 600", "600 reducers", "5 min 0 s · 600 MiB"])
        self.assertEqual(edges, {
            ("INPUT", "one-to-one", "links map"), ("links map", "sorted shuffle", "links reducer"),
            ("links reducer", "one-to-one", "spread map"), ("spread map", "sorted shuffle", "spread reducer"),
            ("spread reducer", "one-to-one", "normalise map"), ("links reducer", "broadcast", "normalise map"),
            ("normalise map", "one-to-one", "spread map"), ("normalise map", "one-to-one", "print map"),
            ("print map", "files", "OUTPUT")})
        self.assertTrue(self.browser.evaluate("graphFrame.scrollWidth <= graphFrame.clientWidth"))

    def test_any_graph_is_drawn_whole_with_no_edge_across_a_node(self):
        for seed in range(8):
            with self.subTest(seed=seed):
                chance, log, expected = random.Random(seed), GraphLog(), set()
                jobs = [chance.choice([f"job{step}", "again", "more"]) for step in range(chance.randint(2, 14))]
                names = [name if jobs.count(name) > 3 else f"job{step}" for step, name in enumerate(jobs)]
                for step, name in enumerate(names, 1):
                    sources = chance.sample(range(step), min(step, chance.randint(1, 3)))
                    log.step(step, name, [reads(source, -1) for source in sources], 2 * step)
                    expected.add((f"{name} map", "sorted shuffle", f"{name} reducer"))
                    expected |= {(f"{names[source - 1]} reducer" if source else "INPUT", "one-to-one", f"{name} map")
                                 for source in sources}
                log.write(self.dir / f"out{seed}", status=None)
                self.show(f"out{seed}")
                self.assertEqual(self.graph()[1], expected)

    def test_the_graph_of_a_log_that_lists_no_inputs(self):
        with tarfile.open(DATA / "released/finished.tar.gz") as archive:
            self.write("out/.faro/epoch-1/events.jsonl", archive.extractfile("ranks/.faro/epoch-1/events.jsonl").read())
        self.show()
        self.assertEqual({edge for edge in self.graph()[1] if edge[1] == "one-to-one"}, {
            ("INPUT", "one-to-one", "pagerank_first map"), ("pagerank_first reducer", "one-to-one", "pagerank_round map"),
            ("pagerank_round reducer", "one-to-one", "pagerank_round map"),
            ("pagerank_round reducer", "one-to-one", "pagerank map")})

    def test_a_job_with_no_tasks_on_a_narrow_screen(self):
        Log(0, 0).write(self.dir / "out")
        self.browser.resize(400, 800)
        self.addCleanup(self.browser.resize, 1280, 900)
        self.show()
        self.assertNotRegex(self.browser.text(), "NaN|undefined|Infinity|false")
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)

    def test_100000_tasks(self):
        large_job(self.dir / "out")
        self.show()
        self.assertLess(self.page.stat().st_size, 16 * MIB)
        self.assertLess(self.browser.evaluate("document.querySelectorAll('*').length"), 5000)
        self.assertIn("rank 77 (node77) took 2.5 times", self.browser.text("#where-the-time-went"))
        self.assertRegex(self.browser.text("#ranks tbody tr"), "77.*node77")
        self.assertIn("96,000", self.browser.text(".tiles"))
        self.assertIn("failed", self.colours())
        self.browser.evaluate("document.querySelector('#failed-attempts a').click()")
        self.browser.mouse("Moved", *self.place_of("a.outcome === FAILED"))
        self.assertRegex(self.browser.text("#tooltip"), r"map 54321, attempt 0\s+failed: the needle")
