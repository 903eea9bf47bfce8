"""Streaming's CSV and TSV output, read back with Python's csv module."""

import csv
import gzip
import io
import os
import random

from harness import parts
from test_streaming import StreamingTest

TABLES = "--input-format", "csv", "--output-format", "csv"
MAP_ONLY = *TABLES, "-reducer", "NONE"


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def rows_of(part, separator=","):
    return list(csv.reader(io.StringIO(part.decode(), newline=""), delimiter=separator))


class RoundTrip(StreamingTest):
    def test_the_smallest_table(self):
        self.write("in", "a,b,c\n1,2,3\n")
        self.stream(*MAP_ONLY, "-mapper", "cat")
        self.assertEqual(parts(self.dir / "out"), {"part-00000": b"a,b,c\n1,2,3\n"})

    def test_backslashes_that_may_be_plain_text(self):
        self.write("in", "C:\\new\t1\n")
        job = "--output-format", "csv", "-mapper", "cat", "--quiet"
        self.assertIn("stream.table.escapes=false", self.stream(*job).stderr)
        self.assertEqual(self.result(), b'"C:\new",1\n')
        self.assertEqual(self.stream(*job, "-Dstream.table.escapes=false", output="plain").stderr, "")
        self.assertEqual(self.result("plain"), b"C:\\new,1\n")

    def test_awkward_cells_come_back_by_every_way(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("seed", seed)
        rng = random.Random(seed)
        pieces = ["\t", "\n", "\r", "\r\n", '"', ",", "\\", "\\t", "\\n", "t", " ", "é", "x"]
        for width in 1, 2, 4:
            header = ["name", 'a "b",\tc', "d\\t", "e"][:width]
            rows = [["".join(rng.choices(pieces, k=rng.choice([0, 0, 1, 4]))) for _ in header] for _ in range(300)]
            self.write("in", as_csv([header, *rows]))
            names = "-D", "table.names=" + as_csv([header]).strip()
            for number, (options, separator) in enumerate([
                (("-reducer", "NONE"), ","),
                (("-reducer", "NONE", "-mapper", "cat"), ","),
                (("-reducer", "NONE", "-mapper", "cat", "--compress=gzip"), "\t"),
                (("-numReduceTasks", 3, *names), "\t"),
                (("-mapper", "cat", "-combiner", "cat", "-reducer", "cat", *names), ","),
                (("-reducer", "cat", "-D", "stream.num.map.output.key.fields=2", *names), ","),
            ]):
                with self.subTest(width=width, options=options):
                    output = f"out{width}{number}"
                    self.stream("--input-format=csv", "--output-format", "csv" if separator == "," else "tsv",
                                "-D", "table.separator=,", "--split-size=1K", *options, output=output)
                    found = []
                    for name, part in parts(self.dir / output).items():
                        first, *rest = rows_of(gzip.decompress(part) if name.endswith(".gz") else part, separator)
                        self.assertEqual(first, header)
                        found += rest
                    (self.assertEqual if "NONE" in options else self.assertCountEqual)(found, rows)

    def test_plain_text_becomes_cells(self):
        self.write("in", "a\tb,c\t\nalone\n\n\\d\\\\n\\\n")
        self.stream("--output-format=csv", "-reducer", "NONE")
        self.assertEqual(self.result(), b'a,"b,c",\nalone\n""\n\\d\\n\\\n')
        run = self.stream("--output-format=csv", "-mapper", "tr a '\\000'", output="nul", status=1)
        self.assertIn("holds a NUL", run.stderr)

    def test_named_outputs(self):
        self.write("in", "city,note\n" + "".join(f'c{number % 6},"{number}\t!"\n' for number in range(12)))
        self.stream(*MAP_ONLY, "-mapper", "cat", "--output-by-key")
        self.assertEqual(parts(self.dir / "out"), {})
        for city in range(6):
            self.assertEqual(self.result(f"out/c{city}").decode(), f"city,note\nc{city},{city}\t!\nc{city},{city + 6}\t!\n")


class Headers(StreamingTest):
    def setUp(self):
        super().setUp()
        self.write("in/1.csv", "a,b,c\nx,2,3\n")
        self.write("in/2.csv", "c;a;b\n6;y;5\n")

    def check(self, wanted, *options):
        output = f"out{len(list(self.dir.iterdir()))}"
        self.stream(*options, output=output)
        self.assertEqual([part.decode() for part in parts(self.dir / output).values()], wanted)

    def test_it_is_kept_where_a_map_only_job_keeps_the_width(self):
        self.check(["a,b,c\nx,2,3\n", "a,b,c\ny,5,6\n"], *MAP_ONLY, "-mapper", "cat")
        self.check(["c,a\n3,x\n", "c,a\n6,y\n"], *MAP_ONLY, "-mapper", "cat", "-D", "table.columns=c,a")
        self.check(["x,2\n", "y,5\n"], *MAP_ONLY, "-mapper", "cut -f1,2")
        self.check(["6,x,2,3\n", "6,y,5,6\n"], *MAP_ONLY, "-D", "stream.map.input.ignoreKey=false")
        self.check(["x,2,3\ny,5,6\n"], *TABLES, "-reducer", "cat")

    def test_a_map_without_rows_does_not_disagree(self):
        self.check(["a,b,c\ny,5,6\n"], *MAP_ONLY, "-mapper", "sed /x/d")
        self.check(["y\n"], *MAP_ONLY, "-mapper", "awk '/y/ { print $1 }'")
        self.check(["a,b,c\n"], *MAP_ONLY, "-mapper", "sed d", "-input", "in/1.csv")
        self.check(["p,q,r\n", "p,q,r\ny,5,6\n"], *MAP_ONLY, "-mapper", "sed /x/d", "-D", "table.names=p,q,r")

    def test_rows_that_disagree_fail_in_one_map_or_in_two(self):
        self.write("both.csv", "a,b,c\nx,2,3\ny,5,6\n")
        for number, (path, shortened) in enumerate([("in", "x"), ("both.csv", "x"), ("both.csv", "y")]):
            job = *MAP_ONLY, "-input", path, "-mapper", f"sed /{shortened}/s/..$//"
            for again in (), ("--resume",):
                run = self.stream(*job, *again, output=f"bad{number}", status=1)
                self.assertIn("write no header with -D table.names=", run.stderr)
            self.assertFalse((self.dir / f"bad{number}/_SUCCESS").exists())
        self.check(["x,2,3\ny,5\n"], *job, "-D", "table.names=")

    def test_a_table_without_one_gets_none_or_the_given_one(self):
        job = *MAP_ONLY, "-input", self.write("bare.csv", "1,2\n"), "-mapper", "cat", "-D", "table.header=false"
        self.check(["1,2\n"], *job)
        self.check(['id,"weight, kg"\n1,2\n'], *job, "-D", 'table.names=id, "weight, kg"')

    def test_names_for_other_jobs(self):
        self.write("words", "a b a\n")
        self.faro("run", "wordcount", "--output-format=csv", "-D", "table.names=word,count", "words", "counts")
        self.assertEqual(self.result("counts"), b"word,count\na,2\nb,1\n")
        self.faro("run", "filter", "-D", "where=b > 2", "-D", "table.names=p,q,r", "--reducers=0", "in", "renamed")
        self.assertEqual(self.result("renamed"), b"p,q,r\ny,5,6\n")

    def test_wrong_names(self):
        self.write("words", "a\n")
        for number, (arguments, words) in enumerate([
            (("streaming", *TABLES, "-D", "table.names=p,q", "-input", "in", "-output"), "names 2 columns, but the job writes 3"),
            (("run", "wordcount", "--output-format=csv", "-D", "table.names=p", "words"), "names 1 column, but the job writes 2"),
            (("run", "wordcount", "--output-format=csv", "-D", 'table.names="p', "words"), "takes a list"),
            (("run", "wordcount", "-D", "table.names=p,q", "words"), "needs --output-format csv, tsv, parquet or jsonl"),
        ]):
            self.assertIn(words, self.faro(*arguments, f"out{number}", status=1).stderr)
