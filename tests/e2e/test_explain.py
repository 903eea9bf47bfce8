"""--explain prints the real job's data, and changes nothing else."""

import gzip
import re
from collections import Counter

from harness import FaroTest, parts

TEXT = "the cat sat\nthe dog sat\nthe cat saw the dog\na cat ran\n"
WORDS = TEXT.split()
MAPPER = "awk '{ for (i = 1; i <= NF; i++) print $i \"\\t1\" }'"
SUMMER = "awk '{ n[$1] += $2 } END { for (w in n) print w \"\\t\" n[w] }'"


def steps(run):
    """The text of each step, by its title."""
    return dict(re.findall(r"^\d\. ([\w ]+):.*\n((?:  .*\n)*)", run.stdout, re.MULTILINE))


def pairs(text):
    return [(word, int(count)) for word, count in re.findall(r"\((\w+), (\d+)\)", text)]


def totals(text):
    return sum((Counter({word: count}) for word, count in pairs(text)), Counter())


class Explain(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", TEXT)

    def check_word_count(self, shown, combines):
        self.assertEqual(re.findall(r'\(\d+, "(.*)"\)', shown["Splits"]), TEXT.splitlines())
        self.assertEqual(pairs(shown["Map output"]), [(word, 1) for word in WORDS])
        if combines:
            self.assertEqual(sorted(pairs(shown["Combined"])), sorted(pairs(shown["Partitioned"])))
            self.assertLess(len(pairs(shown["Combined"])), len(WORDS))
        else:
            self.assertIn("no combiner", shown["Combined"])
        self.assertEqual(totals(shown["Partitioned"]), Counter(WORDS))
        groups = re.findall(r"(\w+) ->(.*)", shown["Grouped"])
        self.assertEqual(
            sorted((word, int(count)) for word, counts in groups for count in counts.split()),
            sorted(pairs(shown["Partitioned"])),
        )
        self.assertEqual(sorted(word for word, _ in groups), sorted(set(WORDS)))
        written = b"".join(parts(self.dir / "out").values()).decode()
        self.assertEqual("".join(f"{w}\t{n}\n" for w, n in pairs(shown["Reduced"])), written)

    def test_it_survives_a_lost_master_and_a_crash(self):
        run = self.faro(
            *"-np 3 run wordcount --explain --split-size 20 --reducers 3 --slots 1".split(),
            *"--inject crash,task=map:0 --inject kill,rank=master,at=shuffle in out".split(),
        )
        self.check_word_count(steps(run), combines=True)
        self.assertEqual(run.stdout.count("1. Splits"), 1)

    def test_streaming_shows_lines(self):
        job = "streaming --explain --split-size 20 -numReduceTasks 2 -input in -output out".split()
        job += ["-mapper", MAPPER, "-reducer", SUMMER]
        self.check_word_count(steps(self.faro(*job)), combines=False)
        (self.dir / "out").rename(self.dir / "first")
        self.check_word_count(steps(self.faro(*job, "-combiner", SUMMER)), combines=True)

    def test_the_output_and_the_summary_are_the_same(self):
        self.write("t.csv", "k,v\na,1\nb,2\na,3\n")
        jobs = [
            "wordcount --output-format sequence --reducers 2 in",
            "wordcount -D mapreduce.map.output.compress=true in",
            "grep -D pattern=cat --reducers 1 in",
            "stats -D group=k -D value=v t.csv",
            "secondarysort -D group=k -D by=v t.csv",
            "bin -D by=k t.csv",
            "teragen 5",
        ]
        for job in jobs:
            with self.subTest(job):
                results = []
                for extra in [], ["--explain"]:
                    run = self.faro("run", *job.split(), *extra, "out")
                    out = self.dir / "out"
                    files = {p: p.read_bytes() for p in out.rglob("part-*")}
                    results.append((files, re.findall(r"^  .*", run.stderr, re.MULTILINE)))
                    self.assertEqual("Map output" in steps(run), bool(extra))
                    out.rename(self.dir / f"{jobs.index(job)}-{len(extra)}")
                self.assertTrue(all(results[0]))
                self.assertEqual(results[0], results[1])

    def test_bytes_are_escaped_and_long_ones_cut(self):
        self.write("odd", b"caf\xc3\xa9 \x1b[2J a\x00\xff \xc2\x9b \xed\xa0\x80 a,b " + b"x" * 999)
        mapped = steps(self.faro("run", "wordcount", "--explain", "odd", "out"))["Map output"]
        for shown in "café", r'"\x1b[2J"', r'"a\x00\xff"', r'"\xc2\x9b"', r'"\xed\xa0\x80"', '"a,b"':
            self.assertIn(f"({shown}, 1)", mapped)
        self.assertIn(f'("{"x" * 200}"...(999 bytes), 1)', mapped)

    def test_input_that_expands_is_cut_short(self):
        self.write("many.gz", gzip.compress(b"a b\n" * 200_000))
        run = self.faro("run", "wordcount", "--explain", "many.gz", "out")
        self.assertIn("and more, which is not shown", steps(run)["Map output"])
        self.assertEqual(pairs(steps(run)["Reduced"]), [("a", 200_000), ("b", 200_000)])
        self.assertLess(len(run.stdout), 40_000)

    def test_a_failed_job_shows_what_finished(self):
        job = "streaming --explain -input in -output out -reducer false -mapper".split()
        shown = steps(self.faro(*job, MAPPER, status=1))
        self.assertEqual(totals(shown["Map output"]), Counter(WORDS))
        self.assertEqual(shown["Reduced"], "  reducer 0 did not finish\n")

    def test_refusals(self):
        self.write("most", "a\n" * 32768)
        self.write("more", "a\n" * 32768 + "a")
        self.faro("run", "wordcount", "--explain", "most", "fits")
        for job, status, cause in [
            ("wordcount more", 1, "at most 64 KiB of input, and this is 65,537 bytes"),
            ("wordcount --reducers 101 in", 1, "100 reducers"),
            ("pagerank in", 1, "is a chain"),
            ("wordcount --json in", 2, "--json"),
        ]:
            with self.subTest(job):
                run = self.faro("run", *job.split(), "--explain", "out", status=status)
                self.assertIn(cause, run.stderr)
                self.assertFalse((self.dir / "out").exists())
