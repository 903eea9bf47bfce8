"""JSON Lines as a table, in and out, against Python's json module. None of it needs DuckDB."""

import bz2
import csv
import gzip
import io
import json
from decimal import Decimal

from harness import FaroTest, parts
from test_store_base import seeded

NO_DUCKDB = {"FARO_DUCKDB": "/nowhere/libduckdb.so"}
JSONL = "--output-format", "jsonl"
ALL_ROWS = "filter", "-D", "where=id >= 0"
CLEAN = '{"id":1,"name":"a"}\n{"id":2,"name":"b"}\n'


class TableTest(FaroTest):
    environment = {}

    def job(self, *arguments, command="run", **options):
        """Runs into a new output, self.out."""
        self.jobs = getattr(self, "jobs", 0) + 1
        self.out = self.dir / f"out{self.jobs}"
        ending = ("-output", self.out) if command == "streaming" else (self.out,)
        return self.faro(command, *arguments, *ending, env=self.environment, **options)

    def text(self):
        return b"".join(parts(self.out).values()).decode()

    def table(self):
        """The rows of CSV parts, as dicts."""
        texts = (io.StringIO(part.decode(), newline="") for part in parts(self.out).values())
        return [row for text in texts for row in csv.DictReader(text)]

    def refused(self, arguments, *words, **options):
        run = self.job(*arguments, status=1, **options)
        for word in words:
            self.assertIn(word, run.stderr)


class JsonTest(TableTest):
    environment = NO_DUCKDB


class Reading(JsonTest):
    def test_random_rows_come_back_at_any_split_size(self):
        rng = seeded()
        pieces = ["a", " ", '"', "\\", "\n", "\r", "\t", "é", "😀", "\u2028", "\x01", "/", "007", "eight by"]
        makers = {
            "text": lambda: "".join(rng.choices(pieces, k=rng.randint(1, 6))),
            'odd "key"\\é': lambda: rng.choice([True, False]),
            "whole": lambda: rng.randint(-(10**30), 10**30),
            "real": lambda: rng.random() * 10 ** rng.randint(-30, 30),
            "nested": lambda: {"a": [1, None, {"}": "]\n"}], "b": {}},
        }
        rows = [{"id": i, **{key: rng.choice([make(), make(), None]) for key, make in makers.items()}} for i in range(400)]
        lines = "".join(
            json.dumps(dict(rng.sample(list(row.items()), len(row))), ensure_ascii=rng.random() < 0.5) + "\n"
            for row in rows
        ).encode()
        for name, content, size in ("a.jsonl", lines, 997), ("b.ndjson.gz", gzip.compress(lines), "1M"), (
            "c.JSON.bz2", bz2.compress(lines), 2000
        ):
            with self.subTest(name):
                self.write(name, content)
                self.job(*ALL_ROWS, *JSONL, "--split-size", size, name)
                self.assertEqual([json.loads(line) for line in self.text().split("\n")[:-1]], rows)

    def test_files_as_they_are_saved(self):
        self.write("in/a.jsonl", '\ufeff\r\n{"id":1,"name":"a"}\r\n \t\r\n { "name" : "b" , "id" : 2 } ')
        self.write("in/b.jsonl", "")
        self.write("in/c.jsonl", '{"name":"c","id":3}\n\n')
        self.job(*ALL_ROWS, "in")
        self.assertEqual(self.text(), "id,name\n1,a\n2,b\n3,c\n")

    def test_numbers_keep_their_digits(self):
        line = '{"id":1,"a":1.10,"b":12345678901234567890.123456789,"c":1E+2,"d":"007","e":[1.10]}\n'
        self.write("in.jsonl", line)
        self.job(*ALL_ROWS, *JSONL, "in.jsonl")
        self.assertEqual(self.text(), line)
        self.write("ids.jsonl", '{"n":9007199254740993}\n{"n":null}\n{"n":NaN}\n{"n":"2"}\n')
        self.job("stats", "-D", "value=n", *JSONL, "ids.jsonl")
        found = json.loads(self.text(), parse_float=Decimal)
        self.assertEqual((found["count"], found["sum"], found["min"]), (2, 9007199254740995, 2))

    def test_what_a_cell_cannot_say_is_counted(self):
        self.write("in.jsonl", '{"id":1,"a":"","b":"x"}\n{"id":2,"b":5}\n{"id":3,"a":null,"b":"y"}\n')
        summary = self.job(*ALL_ROWS, *JSONL, "in.jsonl").stderr
        self.assertEqual(self.text().splitlines()[:2], ['{"id":1,"a":null,"b":"x"}', '{"id":2,"a":null,"b":"5"}'])
        for words in "with empty text", "without a key", "of another type":
            self.assertRegex(summary, rf"{words}\D*1\b")

    def test_a_late_key_is_not_lost(self):
        self.write("in.jsonl", CLEAN * 10 + '{"id":3,"late":true}\n')
        few = "-D", "table.schema.size=100"
        self.refused((*ALL_ROWS, *few, "-D", "table.bad=skip", "in.jsonl"), "in.jsonl, line 21", "'late' would be lost")
        self.job("filter", "-D", "columns=id", *few, "in.jsonl")
        self.assertEqual(len(self.table()), 21)
        self.job(*ALL_ROWS, "in.jsonl")
        self.assertEqual(self.table()[-1], {"id": "3", "name": "", "late": "true"})
        self.refused(("filter", "-D", "columns=price", "in.jsonl"), "no column 'price'")

    def test_bad_lines(self):
        faults = {
            '{"id":3,}': "malformed at character 9",
            '{"id":03}': "malformed",
            '{"id":3,"name":"a\tb"}': "malformed",
            '{"id":3}{"id":4}': "malformed at character 9",
            '{"id":3,"name":"cut': "ends before its object",
            "[3]": "not a JSON object",
            '{"id":3,"\\u0069d":4}': "'id' twice",
            '{"id":3,"name":"\\ud800"}': "surrogate",
            '{"id":3,"name":' + "[" * 100000 + "}": "malformed",
            '{"id":"three"}': "column 'id' has 'three'",
        }
        for line, words in faults.items():
            with self.subTest(words):
                self.write("in.jsonl", CLEAN + line + "\n" + CLEAN)
                self.refused((*ALL_ROWS, "--split-size", 30, "in.jsonl"), "in.jsonl, line 3", words)
        self.write("in.jsonl", CLEAN + "\n".join(faults) + "\n" + CLEAN)
        run = self.job(*ALL_ROWS, "-D", "table.bad=skip", "--json", "in.jsonl")
        self.assertEqual([row["id"] for row in self.table()], list("1212"))
        self.assertEqual(run.counter("Bad rows skipped"), len(faults))

    def test_a_whole_document_is_refused(self):
        for text in json.dumps([{"id": 1}]), json.dumps([{"id": 1}], indent=1), json.dumps({"id": 1}, indent=1):
            self.write("in.json", text)
            self.refused((*ALL_ROWS, "-D", "table.bad=skip", "in.json"), "in.json, line 1", "jq -c")

    def test_other_names_a_sample_and_a_join_with_csv(self):
        self.write("log", CLEAN + "not JSON\n")
        self.refused((*ALL_ROWS, "log"), "--input-format jsonl")
        self.job(*ALL_ROWS, "--input-format", "jsonl", "--sample", 2, "log")
        self.assertEqual(self.text(), "id,name\n1,a\n2,b\n")
        self.write("left.csv", "id,name\n2,007\n")
        self.write("right.jsonl", CLEAN)
        for job in "join", "mapjoin":
            self.job(job, "-D", "on=id", *JSONL, "left.csv", "right.jsonl")
            self.assertEqual(self.text(), '{"id":"2","name":"007","name_3":"b"}\n')


class Writing(JsonTest):
    def test_keys_and_values(self):
        self.write("in", 'b "a" b\n')
        self.job("wordcount", *JSONL, "--compress", "gzip", "in")
        self.assertEqual(list(parts(self.out)), ["part-r-00000.jsonl.gz"])
        self.assertEqual(gzip.decompress(*parts(self.out).values()), b'{"key":"\\"a\\"","value":1}\n{"key":"b","value":2}\n')
        self.faro("run", "wordcount", "-D", "table.names=word,n", "--reducers", 2, "--single-file", "in", "a.ndjson")
        self.assertEqual((self.dir / "a.ndjson").read_text(), '{"word":"\\"a\\"","n":1}\n{"word":"b","n":2}\n')
        self.refused(("wordcount", *JSONL, "-D", "table.names=a,b,c", "in"), "names 3 columns, but the job writes 2")
        self.write("latin", b"caf\xe9\n")
        self.refused(("wordcount", *JSONL, "latin"), '"caf\\xe9"', "not UTF-8")

    def test_declared_types(self):
        self.write("in.csv", 'id;zip;price;ok;more\n1;007;+1,50;TRUE;[1]\n2;;NA;false;\n')
        options = *ALL_ROWS, *JSONL, "-D", "table.decimal=,", "-D", "table.missing=NA"
        self.job(*options, "-D", "table.types=price:decimal(9,2),ok:boolean,more:json", "in.csv")
        self.assertEqual(self.text().splitlines(), [
            '{"id":"1","zip":"007","price":1.50,"ok":true,"more":[1]}',
            '{"id":"2","zip":null,"price":null,"ok":false,"more":null}',
        ])
        self.refused((*options, "-D", "table.types=ok:double", "in.csv"), "column 'ok' has \"TRUE\"")
        self.refused((*options, "-D", "table.types=prize:double", "in.csv"), "names 'prize'", "'price'")
        self.refused((*options, "-D", "table.types=price:money", "in.csv"), "The types are")
        self.refused((*ALL_ROWS, "-D", "table.types=price:double", "in.csv"), "parquet or jsonl")

    def test_streaming(self):
        self.write("in.jsonl", CLEAN + '{"id":3,"name":"\\\\n\\t"}\n')
        lines = (self.dir / "in.jsonl").read_text()
        common = "-input", "in.jsonl", *JSONL, "-reducer", "NONE"
        # The first gets cells, and the second the lines themselves.
        for reading in "jsonl", "text":
            self.job(*common, "--input-format", reading, "-mapper", "cat", command="streaming")
            self.assertEqual(self.text(), lines)
        cut = *common, "--input-format", "jsonl", "-mapper", "awk '{print $1 \"\\t\" $1 \"\\t0\" $1}'"
        self.refused(cut, "3 cells", "table.names", command="streaming")
        self.job(*cut, "-D", "table.names=a,b,c", "-D", "table.types=b:integer", command="streaming")
        self.assertEqual(self.text().splitlines()[0], '{"a":"1","b":1,"c":"01"}')
