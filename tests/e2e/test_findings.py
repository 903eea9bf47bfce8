"""The report names the cause: a hot key, a slow rank, skipped input. It blames no job for another's fault."""

import json
import os
import signal

from browser import BrowserTest
from harness import events, wait_until
from made_logs import MIB, Log
from test_faults_base import in_place_only
from test_report import MARKUP, Reports
from test_web_base import WebTest

SUM = r"""awk -F'\t' '$1 != key && NR > 1 { print key "\t" sum; sum = 0 } { key = $1; sum += $2 }
                      END { if (NR) print key "\t" sum }'"""
# Each line is a key, as its first letter says: text, a long, a double, or the first part of a pair.
KEYED_JOB = r"""
#include <faro.h>
#include <stdlib.h>
static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    faro_bytes text = {line.data + 1, line.size - 1};
    faro_bytes whole = faro_long(atol(text.data)), real = faro_double(atof(text.data));
    return faro_emit_long(task, *line.data == 'l' ? whole : *line.data == 'd' ? real :
                                *line.data == 'p' ? faro_pair(task, whole, offset) : text, 1);
}
static int reduce(faro_task *task, faro_bytes key, faro_values *values) { return 0; }
static int keep_all(faro_task *task, faro_bytes key, faro_values *values)
{
    for (faro_bytes value; faro_next_value(values, &value);)
        faro_emit(task, key, value);
    return 0;
}
static int reversed(faro_bytes a, faro_bytes b) { return faro_compare(b, a); }
FARO_JOB(keyed, .map = map, .value_type = FARO_LONG, FIELDS);
"""


class FindingsTest(Reports):
    def findings(self, output="out"):
        return {finding["topic"]: f"{finding['text']} {finding['remedy']}" for finding in self.report(output)["findings"]}

    def stream(self, *options, output="out", hot="the", others="w"):
        """A word count, in which 18,000 of the 20,000 words are one."""
        if "--resume" not in options:
            self.write("words", "".join(f"{hot if n % 10 else f'{others}{n}'}\t1\n" for n in range(20000)))
            self.write("sum.sh", SUM)
        return self.faro("streaming", "-input", "words", "-output", output, "--slots=4", "--json", *options)

    def skew(self, run, output="out"):
        """What the summary says, which the report must say too."""
        [advice] = [advice for advice in run.json["advice"] if advice["topic"] == "Skew"]
        told = self.findings(output)["Skew"]
        self.assertIn(advice["text"][1:], told)
        self.assertIn(advice["remedy"], told)
        return f"{advice['text']}. {advice['remedy']}"


class HotKeys(FindingsTest):
    def keyed(self, fields, hot, others, *options, output="out"):
        self.write("job.c", KEYED_JOB.replace("FIELDS", fields))
        self.write("keys", b"".join(b"%s\n" % (hot if n % 10 else others % n) for n in range(20000)))
        return self.skew(self.faro("run", "job.c", "keys", output, "--json", *options), output)

    def test_streaming_with_any_number_of_reducers(self):
        for reducers in 1, 4, 16:
            with self.subTest(reducers):
                output = f"out{reducers}"
                run = self.stream("-reducer", "sh sum.sh", "-numReduceTasks", reducers, output=output)
                self.assertRegex(self.skew(run, output),
                                 r'^the key "the" has 90% of the records \(18,000\).*A `-combiner` shrinks')
                self.assertNotIn("--reducers` to", self.said)
                self.assertNotIn("numReduceTasks", self.said)
        [key] = [event["hot_key"] for event in events(self.dir / output) if "hot_key" in event]
        self.assertEqual((key["name"], key["records"]), ('"the"', 18000))

    def test_following_the_advice_ends_it(self):
        run = self.stream("-reducer", "sh sum.sh", "-combiner", "sh sum.sh", "-numReduceTasks", 4)
        self.assertEqual(run.json["advice"], [])
        self.assertNotIn("Skew", self.findings())
        self.assertFalse([event for event in events(self.dir / "out") if "hot_key" in event])

    def test_other_streaming_jobs_get_other_advice(self):
        for number, (options, advice) in enumerate([
            (("-reducer", "cat", "-combiner", "cat"), "The `-combiner` left that many"),
            (("-reducer", "aggregate"), "add up its own lines"),
            ((), "only sorts"),
        ]):
            with self.subTest(advice):
                run = self.stream(*options, output=f"out{number}", hot="LongValueSum:z", others="LongValueSum:")
                self.assertRegex(self.skew(run, f"out{number}"), f'"LongValueSum:z" has 90%.*{advice}')

    def test_a_key_that_is_a_commands_argument_stays_out_of_the_log(self):
        run = self.stream("-mapper", "sed s/the/hunter2/")
        self.assertIn('"hunter2"', run.json["advice"][-1]["text"])
        self.assertIn('The key "***" has 90%', self.findings()["Skew"])
        self.assertNotIn("hunter2", json.dumps(events(self.dir / "out")))

    def test_keys_of_each_type_on_each_way_through_a_reducer(self):
        merged = ".reduce = reduce, .combine = keep_all, .compare = reversed"
        by_first = ".reduce = reduce, .group = faro_group_by_first, .partition = faro_partition_by_first"
        for number, (fields, hot, others, name, advice) in enumerate([
            (".reduce = faro_sum, .key_type = FARO_LONG", b"l-7", b"l%d", "-7", "Give the job a `.combine`"),
            (".key_type = FARO_DOUBLE", b"d1e99", b"d%d", "1.0E99", "only sorts"),
            (merged, b"t5", b"t%d", '"5"', "`.combine` left that many"),
            (merged, b"t!", b"t%d", '"!"', "`.combine` left that many"),
            (by_first, b"p5", b"p1%d", "5", "`.group` and `.partition`"),
            ('.reduce = reduce, .hot_key_advice = "Filter it."', b"t", b"t%d", '""', "one key. Filter it."),
        ]):
            with self.subTest(fields=fields, hot=hot):
                said = self.keyed(fields, hot, others, "--split-size=16K", "--span=0", "--reducers=2", output=f"out{number}")
                self.assertIn(f"the key {name} has 90% of the records (18,000)", said)
                self.assertIn(advice, said)

    def test_keys_are_escaped_and_cut(self):
        for number, (hot, name) in enumerate([
            (b"\x1b[2J\xff\"\t" + "é\u202e".encode(), r'"\x1b[2J\xff\"\té\xe2\x80\xae"'),
            (("a" + "é" * 100).encode(), f'"a{"é" * 30}"...(201 bytes)'),
        ]):
            self.assertIn(f"the key {name} has", self.keyed(".reduce = reduce", b"t" + hot, b"t%d", output=f"out{number}"))

    def test_join_is_not_told_to_combine(self):
        self.write("left.csv", "city,year,n\n" + "".join(f"{'Oslo' if n % 10 else n},1999,{n}\n" for n in range(20000)))
        self.write("right.csv", "city,year,size\nOslo,1999,7\n")
        for on, name in ("city", '"Oslo"'), ("city,year", '("Oslo", "1999")'):
            said = self.skew(self.faro("run", "join", f"-Don={on}", "left.csv", "right.csv", on, "--json"), on)
            self.assertRegex(said, r"has 90% of the records \(18,001\).*`mapjoin`")
            self.assertIn(f"the key {name} has", said)
            self.assertNotIn("combine", said)

    def test_nor_is_bin(self):
        self.write("rows.csv", "city,n\n" + "".join(f"{'Oslo' if n % 10 else n % 90},{n}\n" for n in range(20000)))
        self.assertNotIn("combine", self.skew(self.faro("run", "bin", "-Dby=city", "rows.csv", "out", "--json")))

    def test_a_resumed_job_remembers_the_key(self):
        self.stream()
        self.assertIn('the key "the" has 90%', self.skew(self.stream("--resume")))

    def test_a_few_keys_of_equal_size_are_not_hot(self):
        self.write("in", "a\nb\n" * 15000)
        self.assertEqual(self.faro("streaming", "-input", "in", "-output", "out", "--json").json["advice"], [])

    def test_skew_by_time_needs_more_to_do(self):
        for topic, written in ("Skew", 50 * MIB), ("Straggler", MIB):
            log = Log(4, 4)
            log.phase("reduce", 4, log.phase("map", 4), lambda task, _:
                      {"seconds": 9, "part_size": written} if task == 2 else {"part_size": MIB})
            log.write(self.dir / topic)
            self.assertEqual(list(self.findings(topic)), [topic])
        self.assertIn("Reducer 2 took 75% of the reducers' time (9.00 s for 1 key)", self.findings("Skew")["Skew"])


class SlowRanks(FindingsTest):
    def told(self, log):
        log.write(self.dir / "out")
        return self.findings()

    def span(self, log, first, splits, rank, start, seconds, backup=False):
        name = {"kind": "map", "task": first, "attempt": 0, "rank": rank, "splits": splits}
        log.add(start, "start", **name, backup=backup)
        log.add(start + seconds, "done", **name, digests=["1"] * splits, cpu=round(seconds * 1e6))

    def test_an_injected_one(self):
        self.write("words", "".join(f"w{n}\n" for n in range(200000)))
        for number, options in enumerate([(), ("--speculation=off",), ("--span=0",)]):
            with self.subTest(options):
                self.faro("-np", 2, "run", "wordcount", "--slots=1", "--split-size=64K", "--reducers=2",
                          "--inject=slow,rank=1,by=20", "words", f"out{number}", *options)
                told = self.findings(f"out{number}")
                self.assertRegex(told["Slow rank"], r"[Rr]ank 1 \(.*`--inject slow,rank=1,by=20`")
                self.assertEqual("--speculation on" in told["Slow rank"], "--speculation=off" in options)
                self.assertNotIn("on rank 1", told.get("Straggler", ""))

    def test_one_that_never_finishes_a_task(self):
        log = Log(6, 0, slots=1)
        for task in range(5):
            log.attempt("map", task, 0, task, 1)
        log.attempt("map", 5, 1, 0, 6, ending="kill", reason="another attempt finished first")
        name = {"kind": "map", "task": 5, "attempt": 1, "rank": 0}
        log.add(5, "start", **name, backup=True)
        log.add(6, "done", **name, counters={"File Input Format Counters": {"BYTES_READ": MIB}})
        self.assertRegex(self.told(log)["Slow rank"],
                         r"^Maps on rank 1 \(node1\) took at least 6.0 times as long as elsewhere.*`--hosts`.$")

    def test_one_whose_span_is_outrun_in_its_last_map(self):
        log = Log(12, 0, slots=1)
        self.span(log, 0, 10, 0, 0, 10)
        log.attempt("map", 10, 1, 0, 11, ending="kill")
        for event in log.events[-2:]:
            event["splits"] = 2
        self.span(log, 11, 1, 0, 10, 1, backup=True)
        self.span(log, 10, 1, 0, 11, 1)
        self.assertIn("rank 1 (node1) took at least 5.5 times", self.told(log)["Slow rank"])

    def test_one_with_a_single_attempt_is_a_suspect(self):
        log = Log(20, 0, slots=1)
        self.span(log, 0, 18, 0, 0, 18)
        self.span(log, 18, 2, 1, 0, 60)
        self.assertRegex(self.told(log)["Straggler"], "on rank 1.*it may be the rank that is slow.$")

    def test_one_span_and_one_reducer_without_speculation(self):
        log = Log(20, 2, slots=1, speculation=False)
        self.span(log, 0, 18, 0, 0, 18)
        self.span(log, 18, 2, 1, 0, 20)
        log.attempt("reduce", 0, 0, 20, 1)
        log.attempt("reduce", 1, 1, 20, 10, cpu=1_000_000)
        told = self.told(log)
        self.assertEqual(list(told), ["Slow rank"])
        self.assertRegex(told["Slow rank"], r"^Tasks on rank 1 \(node1\) took 10.0 times.*`--speculation on`")

    def test_two_that_turn_slow_halfway(self):
        log = Log(64, 0, ranks=4)
        log.phase("map", 64, 0, lambda task, rank: {"seconds": 4 + rank} if task >= 32 and rank % 2 else {})
        self.assertRegex(self.told(log)["Slow rank"], r"rank 3 \(node3\) took 7.0 times .*; rank 1 was slow too")

    def test_a_long_span_is_not_its_ranks_fault(self):
        log = Log(20, 2, slots=1)
        self.span(log, 0, 18, 0, 0, 18)
        self.span(log, 18, 2, 1, 0, 60)
        log.phase("reduce", 2, 60)
        self.assertEqual(list(self.told(log)), ["Straggler"])

    def test_nor_are_long_tasks_that_come_everywhere(self):
        log = Log(96, 0, ranks=8, slots=1)
        log.phase("map", 96, 0, lambda task, rank: {"seconds": 8} if (task >= 80 if rank == 0 else task % 3 == 0) else {})
        self.assertNotIn("Slow rank", self.told(log))


class IdleSlots(FindingsTest):
    def slow_maps(self, mapper, status=0):
        self.write("lines", "a line\n" * 11)
        self.faro("streaming", "-input", "lines", "-output", "out", "-mapper", f"sh -c 'sleep 0.3; {mapper}'",
                  "--split-size=60", "--slots=4", "-reducer", "NONE", "--max-attempts=1", status=status)
        return self.findings()

    def test_unequal_maps_are_all_counted(self):
        self.assertIn("2 maps of unequal size left 3 of the 4 slots idle", self.slow_maps("cat")["Few maps"])

    def test_a_failed_job_is_not_advised_on_them(self):
        self.assertNotIn("Few maps", self.slow_maps("exit 1", status=1))


class SkippedInput(FindingsTest):
    def test_maps(self):
        self.write("in/a", "good\n")
        self.write("in/b", "evil\n")
        self.faro("streaming", "-input", "in", "-output", "out", "-mapper", "grep good", "--split-size=5",
                  "--max-attempts=1", "-Dmapreduce.map.failures.maxpercent=50")
        topic, told = next(iter(self.findings().items()))
        self.assertEqual(topic, "Skipped input")
        self.assertRegex(told, r"^1 of 2 maps failed and was skipped, so the output lacks \S*in/b")

    def test_rows(self):
        self.write("t.csv", "name,price\n" + "a,1\n" * 30 + "b,\nc,1,2\nd,1,2\n")
        self.faro("run", "topn", "-Dby=price", "-Dtable.bad=skip", "t.csv", "out")
        self.assertEqual(self.findings()["Skipped input"], "Bad rows skipped: 2. Rows without a number left out: 1. ")


class Server(BrowserTest, WebTest, FindingsTest):
    def test_a_failed_jobs_bars_show_how_far_it_came(self):
        server = self.serve("--web=0", "--slots=1")
        self.find_address(server)
        self.write("in", "a\n")
        for number, stage in enumerate(["-mapper", "-reducer"]):
            self.faro("submit", "streaming", "-input", "in", "-output", f"out{number}", stage, "false",
                      "--max-attempts=1", status=1)
        self.assertEqual((self.job(2)["map"], self.job(2)["reduce"]), (1, 0))
        self.browser.open(self.address)
        bars = self.browser.evaluate("""[...document.querySelectorAll("#jobs .stacked-bar")].map(bar =>
            [...bar.children].filter(part => part.offsetWidth).map(part => part.style.background).join())""")
        self.browser.open("about:blank")
        self.assertEqual(bars, ["var(--map)", "var(--failed)", "var(--failed)", ""])
        self.stop(server)

    @in_place_only
    def test_a_rank_that_was_lost_earlier_is_no_fault_of_a_later_job(self):
        for rank in 2, 0:
            with self.subTest(rank):
                server = self.serve("--slots=1", "--rank-timeout=2s", ranks=3)
                struck = self.start("submit", *self.gated(f"struck{rank}", maps=3))
                self.wait_for_slots({1: 3})
                os.kill(server.ranks()[rank], signal.SIGKILL)
                wait_until(lambda: any(e["event"] == "rank_lost" for e in events(self.dir / f"struck{rank}")), "the loss")
                self.open_gates(f"struck{rank}")
                self.assertIn("1 lost rank", self.finish(struck).stderr)
                said = self.faro("submit", *self.word_count(f"later{rank}")).stderr
                self.stop(server)
                self.assertIn("Lost rank", self.findings(f"struck{rank}"))
                self.assertRegex(said, "succeeded in .* on 2 ranks")
                self.assertNotIn("faults", said)
                self.report(f"later{rank}")
                self.browser.open(self.page)
                self.assertNotRegex(self.browser.text(), "Lost|was lost|rank lost")
                self.assertRegex(self.browser.text(".tiles"), r"Ranks\s+2\s+2 slots")
                self.assertEqual(self.browser.evaluate("document.querySelectorAll('#ranks tbody tr').length"), 2)


class Page(BrowserTest, FindingsTest):
    def show(self):
        self.report()
        self.browser.open(self.page)

    def bars(self, selector):
        """Each one's colour, and its height as a part of the highest."""
        bars = self.browser.evaluate(f"""[...document.querySelectorAll("#partitions {selector}")]
            .map(bar => [bar.getAttribute("fill").slice(6, -1), bar.getBBox().height])""")
        return [(colour, round(height / max(bar[1] for bar in bars), 2)) for colour, height in bars]

    def test_a_hot_key_and_its_bar(self):
        self.stream("-reducer", "sh sum.sh", "-numReduceTasks", 4, hot=MARKUP)
        self.show()
        name = json.dumps(MARKUP)
        self.assertIn(f"The key {name} has 90% of the records", self.browser.text("#where-the-time-went"))
        self.assertIn(f"the key {name}", self.browser.text("#partitions"))
        self.assertEqual(sorted(height for _, height in self.bars(".records .bar")), [0.03, 0.03, 0.03, 1])
        self.assertEqual(len(self.bars(".time .bar")), 4)
        self.assertEqual(self.bars(".hot"), [("exchange", 1)])
        self.assertEqual(self.browser.evaluate("[window.ran, document.images.length]"), [None, 0])

    def test_a_failed_job_has_bars_and_readable_stderr(self):
        self.write("in", "".join(f"{n}\n" for n in range(100)))
        self.write("said", "größer 日本 ".encode() + b"\xff\xc3 " + "é\n".encode())
        self.write("fail.sh", "cat said >&2; exit 3\n")
        self.faro("streaming", "-input", "in", "-output", "out", "-reducer", "sh fail.sh", "--max-attempts=1", status=1)
        self.show()
        self.assertEqual(self.bars(".bytes .bar"), [("failed", 1)])
        self.assertEqual(self.bars(".time .bar"), [("failed", 1)])
        for card in "#why-it-failed", "#failed-attempts":
            self.assertIn(r"größer 日本 \xff\xc3 é", self.browser.text(card))

    def sweep(self, ranks, micros):
        """Shows a real sweep from 16K to 16M, with these times in place of its own."""
        options = "--json", "--repeat=1", "--warmup=0", "--bytes=16K,512K,16M"
        launch = self.faro(*(("-np", ranks) if ranks > 1 else ()), "bench", "shuffle", *options).json
        for result, time in zip(launch["results"], micros, strict=True):
            seconds = time / 1e6
            result.update(seconds=seconds, seconds_min=seconds * 0.99, seconds_max=seconds * 1.01,
                          bytes_per_second=result["bytes"] / seconds)
        self.write("sweep.json", json.dumps(launch))
        self.faro("report", "sweep.json")
        self.browser.open(self.dir / "sweep.html")
        return self.browser.evaluate("[...document.querySelectorAll('.winners td:nth-child(2)')].map(c => c.innerText)")

    def test_each_size_of_a_sweep_has_a_readable_winner(self):
        winners = self.sweep(2, [200, 100, 150, 50, 300, 400, 450, 200, 1010, 1500, 1000, 900])
        self.assertEqual(winners, ["alltoall by 50%", "pull by 33%", "hierarchical by 1%, runs overlap"])
        for figure in "Rate", "Time", "Share of the best":
            self.browser.evaluate(f"[...document.querySelectorAll('button')].find(b => b.innerText == '{figure}').click()")
            pull, alltoall = self.browser.evaluate("[...document.querySelectorAll('polyline')].map(l => l.points[0].y)")[:2]
            self.assertGreater(abs(pull - alltoall), 20, figure)

    def test_a_sweep_on_one_rank(self):
        self.assertEqual(self.sweep(1, [1, 1, 2, 1, 2, 1, 2, 1, 6, 5, 4, 1]), ["a tie", "alltoall by 100%", "hierarchical by 25%"])
        self.assertIn("A single rank sends nothing", self.browser.text("#plots"))
        self.assertNotRegex(self.browser.text(), "NaN|undefined|Infinity|false")
        self.assertEqual(self.browser.evaluate("[...document.querySelectorAll('.status')].map(s => s.innerText)"), ["succeeded"] * 2)
