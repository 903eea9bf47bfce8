"""JSON Lines, and other JSON, as tables of SQL."""

import gzip
import json
import os
import random
import unittest
from decimal import Decimal

from duck import literal, needs_duckdb
from sql_files_harness import MANY, SMALL_SPLITS, FilesTest, in_the_middle

SEED = int(os.environ.get("FARO_TEST_SEED", 1))


def lines_of(rows, **style):
    return "".join(json.dumps(row, **style) + "\n" for row in rows)


def random_event(chance, number):
    def maybe(value):
        return value if chance.random() < 0.8 else None

    event = {
        "id": number,
        "ms": maybe(chance.choice([chance.random() * 100, 7])),
        "ok": maybe(chance.random() < 0.5),
        "day": maybe(f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"),
        "at": maybe(f"2026-01-02 03:04:{chance.randrange(60):02}"),
        "user": maybe("%08x-0000-4000-8000-%012x" % (chance.getrandbits(32), number)),
        "text": maybe("".join(chance.choices('a"\\/\n\té😀 ', k=chance.randint(1, 20)))),
        "it's": maybe({"os": maybe("linux"), 'a "b"': maybe([maybe(1), 2]), "deep": maybe({"x": maybe(0.5)})}),
        "items": maybe([maybe({"sku": "a", "n": n}) for n in range(chance.randrange(3))]),
        "any": chance.choice([1, "x", [1, {"a b": "c d"}]]),
        "counts": {f"key{chance.randrange(500)}": number},
    }
    pairs = list(event.items())
    return event if number == 0 else dict(chance.sample(pairs, len(pairs) - 1))


@needs_duckdb
class Json(FilesTest):
    def written(self, query):
        self.sql(query, "-o", "out.jsonl", "--overwrite")
        lines = (self.dir / "out.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line, parse_float=Decimal, parse_constant=self.fail) for line in lines]

    def test_what_is_written_is_json_and_keeps_its_values(self):
        long = "12345678901234567890.12"
        values = {
            "1.1::FLOAT": Decimal("1.1"),
            "'nan'::FLOAT": "NaN",
            "'-inf'::DOUBLE": "-Infinity",
            "-0.5::DECIMAL(20,20)": Decimal("-0.5"),
            f"{2**100}::HUGEINT": 2**100,
            f"""e'{{"a": [{long}, inf, "nan, ]",],\\n"b": NaN}}'::JSON""": {"a": [Decimal(long), "Infinity", "nan, ]"], "b": "NaN"},
            "'a\"' || chr(0)": 'a"\0',
            "DATE '2026-01-02'": "2026-01-02",
            "'a), b'::ENUM('a), b')": "a), b",
            "row(1.1::FLOAT, TIMESTAMPTZ 'infinity')": [Decimal("1.1"), "infinity"],
            "NULL::FLOAT": None,
        }
        shapes = {
            "{}": lambda value: value,
            "[[{}, NULL], [], NULL]": lambda value: [[value, None], [], None],
            """[{{"it's ""a"", (b)": {}, "time": 1}}, NULL]""": lambda value: [{"it's \"a\", (b)": value, "time": 1}, None],
            "MAP {{'k\"': array_value({})}}": lambda value: {'k"': [value]},
            "union_value(u := {})": lambda value: {"u": value},
        }
        for shape, expected in shapes.items():
            with self.subTest(shape):
                (row,) = self.written("SELECT " + ", ".join(f"{shape.format(sql)} c{i}" for i, sql in enumerate(values)))
                self.assertEqual(list(row.values()), list(map(expected, values.values())))
        self.assertEqual(self.written("SELECT {a: 'nan'::DOUBLE}::VARIANT v"), [{"v": {"a": "NaN"}}])

    def test_what_is_written_is_read_back(self):
        self.table("t", "SELECT x::DOUBLE d, [d] l, 'NaN' word FROM unnest(['1.5', 'nan', '-inf', '-0.0', NULL]) t(x)", files=2)
        self.written("FROM 't'")
        self.assertEqual(self.types("'out.jsonl'"), {"d": "DOUBLE", "l": "DOUBLE[]", "word": "VARCHAR"})
        self.assertEqual(self.rows("FROM 'out.jsonl'"), self.rows("FROM 't'"))
        self.assertNotIn("several kinds", self.sql("FROM 'out.jsonl'").stderr)

    def test_random_rows_are_read_as_by_duckdb(self):
        print(f"seed {SEED}")
        chance = random.Random(SEED)
        events = [random_event(chance, number) for number in range(1500)]
        events[0]["it's"] = {"os": "", 'a "b"': [], "deep": {"x": 0.5}}
        self.write("t.jsonl", lines_of(events[:700]) + lines_of(events[700:], ensure_ascii=False))
        self.assert_as_duckdb("'t.jsonl'", *SMALL_SPLITS)
        self.agree("""SELECT "it's".os, count(*), sum(len(items)) FROM read_ndjson_auto('t.jsonl') GROUP BY ALL""")
        self.agree("FROM read_json('t.jsonl', columns = {ms: 'DOUBLE', \"it's\": 'STRUCT(os TEXT)', 'any': 'TEXT'})")

    def test_compressed_events_are_joined_with_parquet(self):
        for part in range(3):
            events = ({"user_id": n % 50, "ms": n % 97 + part / 4} for n in range(2000))
            self.write(f"events/{part}.jsonl.gz", gzip.compress(lines_of(events).encode()))
        users = "SELECT i::INT AS user_id, 'r' || i % 3 AS region FROM range(45) t(i)"
        self.db.execute(f"COPY ({users}) TO {literal(self.dir / 'users.parquet')}")
        run = self.agree(
            """SELECT region, count(DISTINCT user_id), quantile_cont(ms, 0.95)
               FROM 'events/*.jsonl.gz' JOIN 'users.parquet' USING (user_id) GROUP BY ALL"""
        )
        self.assertNotIn("one task", run.stderr)

    def test_what_the_sample_never_had_is_refused(self):
        lines = [f'{{"n":{n},"s":{{"l":[{{"a":1}}]}}}}\n' for n in range(10**6, 10**6 + MANY // 2)]
        for odd, words in [
            ('{"n":1.5}', "column 'n' has 1.5, which would be changed by the type BIGINT"),
            ('{"n":"12"}', "column 'n' has \"12\", which is no value of the type BIGINT"),
            ('{"n":1,"n":2}', 'the key "n" is there twice'),
            ('{"n":1', "the JSON is cut short"),
            ("[1]", "the row is not an object"),
            ('{"s":{"l":[{"a":true}]}}', "column 's.l[].a' has true"),
            ('{"new":1}', 'the key "new" was in none of the rows'),
            ('{"s":{"l":[{"a":1,"b":2}]}}', "the key \"b\" in column 's.l[]' was in none of the rows"),
        ]:
            text, line = in_the_middle(lines, odd + "\n")
            self.write("t.jsonl", text)
            self.assert_refused("SELECT max(n), max(s) FROM 't.jsonl'", f"t.jsonl, line {line}: {words}")
        self.assert_refused("SELECT count(*) FROM 't.jsonl'", '"b"', options=("-D", "table.bad=skip"))
        self.assertEqual(self.rows("SELECT max(s.l[1].b) FROM read_json('t.jsonl', sample_size = -1)"), [["2"]])

    def test_files_as_they_are_saved(self):
        rows = [{"a": n, "b": [f"x{n}"]} for n in range(3000)]
        lines = lines_of(rows)
        forms = {
            "windows.ndjson": "\ufeff" + lines.replace("\n", "\r\n\r\n").rstrip(),
            "joined.jsonl": lines.replace("\n", "", 1),
            "lines.json": lines,
            "array.json": json.dumps(rows),
            "pretty.json": "\ufeff" + json.dumps(rows, indent=2) + "\n",
            "values.json": lines_of(rows, indent=1),
            "array.json.gz": gzip.compress(json.dumps(rows).encode()),
            "nameless.gz": gzip.compress(lines.encode()),
            "empty.json": "[]",
            "blank.json": "\n",
        }
        for name, content in forms.items():
            self.write(f"t/{name}", content)
        query = "SELECT count(*), sum(a), count(DISTINCT b) FROM 't' GROUP BY filename"
        self.assertEqual(self.rows(query, *SMALL_SPLITS), [["3000", "4498500", "3000"]] * 8)
        self.assertEqual(self.rows("SELECT max(a) FROM 't/nameless.gz'"), [["2999"]])
        self.write("cut.json", json.dumps(rows, indent=2)[:-2])
        self.assert_refused("FROM 'cut.json'", f"cut.json, line {6 * len(rows) + 1}: the JSON is cut short")

    def test_rows_that_are_not_objects(self):
        self.write("lines.json", "[1, 2]\n[3]\n")
        self.write("array.json", "[1, 2.5]")
        self.assert_as_duckdb("'lines.json'")
        self.assert_as_duckdb("'array.json'")

    def test_bad_lines_are_skipped_on_request(self):
        self.write("t.jsonl", b'{"a":\n{"a":1,"s":"x"}\n{"a":2,"s":"\xff"}\n{"a":3,"s":"\\ud800"}\n{"a":4}\n')
        self.assert_refused("FROM 't.jsonl'", "t.jsonl, line 1", "table.bad=skip")
        self.assertEqual(self.rows("SELECT a FROM read_json('t.jsonl', ignore_errors = true)"), [["1"], ["4"]])

    def test_no_digit_or_key_is_lost(self):
        self.write("t.jsonl", '{"e":123456789012345678901234,"E":9007199254740993,"o":{"k":1,"K":2}}\n{"E":0.5,"z":null}\n')
        self.assertEqual(self.types("'t.jsonl'"), {"e": "HUGEINT", "E_1": "DECIMAL(38,1)", "o": "MAP(VARCHAR, BIGINT)", "z": "JSON"})
        self.assertEqual(self.rows("FROM 't.jsonl'")[0], ["123456789012345678901234", "9007199254740993.0", "{k=1, K=2}", ""])
        self.write("u.jsonl", '{"a":12345678901234567.89,"b":[1.00000000000000000001],"c":0.10000000000000001}\n')
        self.assertEqual(self.rows("FROM 'u.jsonl'"), [["12345678901234567.89", "[1.00000000000000000001]", "0.1"]])
        self.assertIn("no key for", self.sql("FROM read_json('u.jsonl', types = {aa: 'int'})").stderr)

    def test_given_types(self):
        self.write("t.jsonl", '{"ID":"12","price":19.99,"v":[1,2],"s":{"wait":"1 day"},"other":1}\n')
        columns = "{id: 'INT', price: 'DECIMAL(4,2)', v: 'FLOAT[2]', s: 'STRUCT(wait INTERVAL)', absent: 'DATE'}"
        expected = [["12", "19.99", "[1.0, 2.0]", "{'wait': 1 day}", ""]]
        self.assertEqual(self.rows(f"FROM read_json('t.jsonl', columns = {columns})"), expected)
        self.assert_refused("FROM read_json('t.jsonl', types = {price: 'INT'})", "line 1: column 'price' has 19.99")
        self.assert_refused("FROM read_json('t.jsonl', types = {v: 'INT[3]'})", "t.jsonl: column 'v'")


if __name__ == "__main__":
    unittest.main()
