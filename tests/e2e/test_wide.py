"""Default splits and reducers give work to many slots, and the summary says where they cannot."""

import bz2
import gzip

from harness import FaroTest, events, parts

BY_BLOCK = "-Dmapreduce.output.fileoutputformat.compress.type=BLOCK"
ROW = b"k%07d,7," + b"x" * 988 + b"\n"


def rows(size):
    return b"".join(ROW % (n * 7919 % 1000003) for n in range(size // 1000))


class Wide(FaroTest):
    def widths(self, output, step=0):
        event = next(e for e in events(self.dir / output) if e["event"] == "widths" and e.get("step", 0) == step)
        return event["map"], event["reduce"]


class Defaults(Wide):
    def assert_fills_16_slots(self, output, *job, step=0):
        self.faro("run", *job, output, "--sync=off")
        for stage in self.widths(output, step):
            self.assertGreaterEqual(stage["slots"], 16, job)

    def test_50_mb_as_text_as_a_table_and_as_records(self):
        self.write("in", rows(50_000_000))
        self.assert_fills_16_slots("words", "wordcount", "in", "--output-format=null")
        self.assert_fills_16_slots("stats", "stats", "-Dtable.header=false", "-Dgroup=1", "-Dvalue=2", "in")
        self.faro("run", "teragen", "500k", "generated", "--sync=off")
        self.assert_fills_16_slots("sorted", "terasort", "generated")
        sizes = [len(part) for part in parts(self.dir / "sorted").values()]
        self.assertLess(max(sizes), 1.2 * sum(sizes) / 16)

    def test_one_group_gets_one_part(self):
        self.write("in.csv", "shop,price\n" + "".join(f"s{n % 50},{n:0100}\n" for n in range(50000)))
        for job, column in ("topn", "by"), ("stats", "value"), ("secondarysort", "by"):
            for group, count in ("", 1), ("shop", 2):
                output = f"{job}-{group}"
                self.faro("run", job, f"-D{column}=price", f"-Dgroup={group}", "in.csv", output)
                self.assertEqual(len(list((self.dir / output).glob("part-*"))), count, output)

    def test_a_sort_balances_bytes_where_some_keys_have_long_records(self):
        self.write("in", b"".join(ROW % n + b"".join(b"z%08d\n" % (n * 10 + i) for i in range(10)) for n in range(8000)))
        self.faro("run", "sort", "in", "out", "--reducers=8", "--sync=off")
        sizes = [len(part) for part in parts(self.dir / "out").values()]
        self.assertLess(max(sizes), 1.6 * sum(sizes) / 8)

    def test_compressed_input_counts_for_more_than_its_size(self):
        self.faro("run", "teragen", "400k", "text", "--sync=off")
        for name, options in {"files": ["--compress=gzip"], "inside": ["--compress=gzip", "--output-format=sequence", BY_BLOCK]}.items():
            self.faro("run", "grep", "-Dpattern=^", "text", name, *options, "--sync=off")
            self.assertLess(sum(map(len, parts(self.dir / name).values())), 16_000_000)
        self.assert_fills_16_slots("a", "wordcount", "files", "--output-format=null")
        self.assert_fills_16_slots("b", "wordcount", "inside", "--input-format=sequence-text", "--output-format=null")


class IdleSlots(Wide):
    def stream(self, source, *options):
        return self.faro("streaming", "-input", source, "-output", "out", "--slots=4", *options)

    def test_a_gzip_file_among_others(self):
        self.write("in/large.gz", gzip.compress(rows(6_000_000), 0))
        for name in "abcdef":
            self.write(f"in/{name}", rows(1_000_000))
        mapper = self.write("wait.sh", "case $mapreduce_map_input_file in *.gz) sleep 2;; esac; wc -l\n")
        said = self.stream("in", "-mapper", f"sh {mapper}", "--reducers=4").stderr
        self.assertRegex(said, r"idle +the file large.gz cannot be split, which left 3 of the 4 slots idle.*\n.*bgzip")
        self.assertRegex(self.faro("report", "out").stdout, r"(?s)large.gz cannot be split.*bgzip")

    def test_streamings_one_reducer(self):
        self.write("in", "a\nb\nc\nd\n")
        run = self.stream("in", "-reducer", "sh -c 'sleep 2; cat'", "--split-size=2", "--json")
        [advice] = run.json["advice"]
        self.assertEqual(advice["topic"], "Few reducers")
        self.assertIn("1 reducer left 3 of the 4 slots idle", advice["text"])
        self.assertIn("-numReduceTasks", advice["remedy"])

    def test_a_slow_job_that_is_well_spread(self):
        self.write("in", "a\nb\nc\nd\n")
        run = self.stream("in", "-mapper", "sh -c 'sleep 2; cat'", "--split-size=2", "--reducers=4", "--json")
        self.assertEqual(run.json["advice"], [])

    def test_each_limit_is_told_apart(self):
        self.write("in", rows(3_000))
        self.write("in.bz2", bz2.compress(rows(100_000)))
        self.write("one", "x" * 100)
        self.write("links", "1 2\n2 1\n")
        cases = [
            (["wordcount", "in"], 0, "split_size", "input"),
            (["wordcount", "--input-format=whole", "--split-size=1K", "--reducers=2", "in"], 0, "format", "option"),
            (["terasort", "--split-size=100", "in.bz2"], 0, "format", "input"),
            (["teravalidate", "one"], 0, "split_size", "job"),
            (["pagerank", "-Drounds=1", "links"], 2, "partitions", "input"),
        ]
        for number, (job, step, *limits) in enumerate(cases):
            self.faro("run", *job, f"out{number}")
            self.assertEqual([stage["limit"] for stage in self.widths(f"out{number}", step)], limits, job)
