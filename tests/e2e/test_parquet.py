"""Parquet as a table, in and out, against what DuckDB itself writes and reads."""

import json

from duck import DuckDB, literal, needs_duckdb
from harness import parts
from test_jsonl import ALL_ROWS, JSONL, NO_DUCKDB, TableTest

PARQUET = "--output-format", "parquet"
SALES = "SELECT i AS id, ['north', 'south', NULL][1 + i % 3] AS region, i / 4 AS price FROM range({}) r(i)"
ALL_TYPES = r"""
SELECT i AS id, * EXCLUDE i FROM (FROM range(3) r(i) LEFT JOIN (SELECT
    true b, (-128)::TINYINT i8, 65535::USMALLINT u16, 18446744073709551615::UBIGINT u64, -9223372036854775807 - 1 i64,
    0.1::FLOAT f, 1e22 big, 'nan'::DOUBLE nan, '-inf'::DOUBLE inf, 5e-324 tiny, 0.5::DECIMAL(2,2) half,
    -12345678901234567890.123456700::DECIMAL(38,9) wide, '007' zip, e'a,"b"\n\t\\ é' "it's ""odd"" ", '\x00\xff'::BLOB bytes,
    DATE '0001-02-03' AS day, 'infinity'::DATE never, TIME '01:02:03.5' clock, TIMESTAMP '2026-01-02 03:04:05.678' moment,
    TIMESTAMP_NS '2026-01-02 03:04:05.123456789' nanos, TIMESTAMPTZ '2026-01-02 03:04:05+05:30' zoned,
    INTERVAL '1 month 2 days 3 seconds' span, '123e4567-e89b-12d3-a456-426614174000'::UUID uuid, '{"a": 1.10}'::JSON j,
    [1, NULL] list, MAP {1: 'x'} AS map, {a: [12345678901234567890.123456789], b: '\x00'::BLOB, c: 'nan'::DOUBLE, d: ''} nested
) ON i = 1) ORDER BY i
"""


@needs_duckdb
class ParquetTest(TableTest):
    def setUp(self):
        super().setUp()
        self.db = DuckDB(self.dir)
        self.addCleanup(self.db.close)

    def make(self, name, query, options=""):
        (self.dir / name).parent.mkdir(exist_ok=True)
        self.db.execute(f"COPY ({query}) TO {literal(self.dir / name)} (FORMAT parquet {options})")

    def answer(self, order=""):
        return self.db.query(f"FROM read_parquet({literal(self.out / '**/*.parquet')}, hive_partitioning = false) {order}")


class Numbers(ParquetTest):
    def test_a_number_that_passes_through_is_not_rounded(self):
        kept = "0.1", "0.10000000000000001", "1.000000000000000056e-01", "123456789012345.67", "4.9E-324", "1.50000000000000000000"
        self.write("in.jsonl", "".join(f'{{"id":1,"x":{number}}}\n' for number in kept))
        self.job(*ALL_ROWS, *PARQUET, "in.jsonl")
        self.assertEqual([float(x) for _, x in self.answer().rows], list(map(float, kept)))
        for number in "1.00000000000000000001", "9007199254740993.0", "1e-400", "12345678901234567890.12":
            self.write("in.jsonl", f'{{"id":1,"x":{number}}}\n')
            self.refused((*ALL_ROWS, *PARQUET, "in.jsonl"), f'"{number}"', "table.types=x:text")
        self.job(*ALL_ROWS, *PARQUET, "-D", "table.types=x:decimal(38,9)", "in.jsonl")
        self.assertEqual(self.answer().rows, [("1", "12345678901234567890.120000000")])

    def test_zeros_keep_their_signs(self):
        for value in "x::DOUBLE", "x::FLOAT", "[x::DOUBLE]":
            query = f"SELECT id, {value} z FROM (SELECT id, ['0.0', '-0.0'][1 + id % 2] x FROM range(100) t(id))"
            self.make("in.parquet", query, ", DICTIONARY_SIZE_LIMIT 0")
            self.job(*ALL_ROWS, *PARQUET, "in.parquet")
            self.assertEqual(self.answer(), self.db.query(query))
        self.out = self.dir / "by sql"
        self.faro("sql", "-o", self.out, "FROM 'in.parquet'")
        self.assertEqual(self.answer(), self.db.query(query))

    def test_nested_and_non_finite_ones_go_through_json(self):
        self.make("in.parquet", "SELECT 1 id, x::DOUBLE d, [x::FLOAT] l FROM unnest(['1.1', 'nan', '-inf']) t(x)")
        self.job(*ALL_ROWS, *PARQUET, "in.parquet")
        self.assertEqual(self.answer(), self.db.query("FROM 'in.parquet'"))
        self.job(*ALL_ROWS, *JSONL, "in.parquet")
        self.assertEqual(self.text(), "".join(f'{{"id":1,"d":{x},"l":[{x}]}}\n' for x in ("1.1", '"NaN"', '"-Infinity"')))
        self.job(*ALL_ROWS, *PARQUET, self.out)
        self.assertEqual([d for _, d, _ in self.answer().rows], ["1.1", "nan", "-inf"])


class Reading(ParquetTest):
    def test_each_row_once_at_any_split_size(self):
        self.make("in.parquet", SALES.format(10000), ", ROW_GROUP_SIZE 2048")
        for size, maps in (3, 5), (40000, None), ("1G", 1):
            self.job(*ALL_ROWS, *PARQUET, "--split-size", size, "in.parquet")
            self.assertEqual(self.answer(), self.db.query("FROM 'in.parquet'"))
            self.assertEqual(len(parts(self.out)), maps or len(parts(self.out)))
        self.job(*ALL_ROWS, "--sample", 2050, "--split-size", 1000, "in.parquet")
        self.assertEqual([int(row["id"]) for row in self.table()], list(range(2050)))

    def test_statistics(self):
        self.make("in.parquet", "SELECT *, id + 9007199254740993 wide, id::DECIMAL(9,2) d, 0.1::FLOAT f, "
                  f"if(id = 0, 'nan'::DOUBLE, nullif(id, 1)) gaps FROM ({SALES.format(5000)})")
        self.job("stats", "-D", "value=price,wide,d,f,gaps", "in.parquet")
        found = {row["column"]: (row["count"], row["min"], row["sum"]) for row in self.table()}
        total = sum(range(5000))
        self.assertEqual(found, {
            "price": ("5000", "0", str(total // 4)),
            "wide": ("5000", "9007199254740993", str(total + 5000 * 9007199254740993)),
            "d": ("5000", "0", str(total)),
            "f": ("5000", "0.1", "500"),
            "gaps": ("4998", "2", str(total - 1)),
        })
        self.refused(("stats", "-D", "value=wide", *PARQUET, "in.parquet"), '"9007199254740993"', "table.types=min:text")
        self.refused(("stats", "-D", "value=region", "in.parquet"), "in.parquet, row 1: column 'region' has 'north'")
        run = self.job("stats", "-D", "value=region", "-D", "table.bad=skip", "--json", "in.parquet")
        self.assertEqual(run.counter("Bad rows skipped"), 3334)

    def test_files_that_differ(self):
        self.make("in/a.parquet", "SELECT 1 id, 'a' AS name")
        self.make("in/b[1]*.parquet", "SELECT 'b' AS name, 2::BIGINT id")
        self.make("in/c.parquet", "SELECT 3 id, 'c' AS name WHERE false")
        self.write("in/d.csv", "name,id\nd,4\n")
        self.job(*ALL_ROWS, *PARQUET, "in")
        self.assertEqual(self.answer(), (["id", "name"], ["INTEGER", "VARCHAR"], [("1", "a"), ("2", "b"), ("4", "d")]))
        for query, words in [
            ("SELECT 5 id", "e.parquet has no column 'name'"),
            ("SELECT 5 id, 'e' AS name, 0 more", "e.parquet has 3 columns"),
            ("SELECT 5.5 id, 'e' AS name", "column 'id' has \"5.5\""),
            ("SELECT '007' id, 'e' AS name", "column 'id' has \"007\""),
            ("SELECT 5 id, chr(0) AS name", "e.parquet, row 1: column 'name' has a NUL"),
        ]:
            self.make("in/e.parquet", query)
            self.refused((*ALL_ROWS, *PARQUET, "in"), words)

    def test_files_that_are_not_whole(self):
        self.make("whole", SALES.format(1000))
        whole = (self.dir / "whole").read_bytes()
        damaged = whole[:4] + b"\xff" * 40 + whole[44:]
        for content, words in (b"", "empty"), (whole[:-9], "cut short"), (b"id\n" * 9, "not a Parquet"), (damaged, ""):
            self.write("in.parquet", content)
            self.refused((*ALL_ROWS, "in.parquet"), "in.parquet", words)
        self.refused((*ALL_ROWS, "whole"), "--input-format parquet")
        self.environment = NO_DUCKDB
        self.refused((*ALL_ROWS, "--input-format", "parquet", "whole"), "need DuckDB's library")

    def test_a_row_as_text_and_in_streaming(self):
        self.make("in.parquet", "SELECT 1 id, '' a, NULL::DATE b, [0.5::DOUBLE] c, 0.5::DECIMAL(2,2) d")
        self.write("rows.c", """#include <faro.h>
            static int map(faro_task *task, faro_bytes number, faro_bytes row) { return faro_emit(task, number, row); }
            FARO_JOB(rows, .map = map, .key_type = FARO_LONG, .input_format = "parquet");""")
        self.job("rows.c", "in.parquet")
        self.assertEqual(self.text(), '1\t{"id":1,"a":"","b":null,"c":[0.5],"d":0.50}\n')
        self.job("-input", "in.parquet", "--input-format", "parquet", "-mapper", "cat", "-reducer", "NONE", *PARQUET,
                 "-D", "table.columns=c,id", command="streaming")
        self.assertEqual(self.answer(), (["c", "id"], ["DOUBLE[]", "INTEGER"], [("[0.5]", "1")]))

    def test_large_pages_get_memory_or_a_refusal(self):
        self.make("in.parquet", "SELECT i id, repeat(md5(i::VARCHAR), 40) AS text FROM range(25000) r(i)")
        job = "filter", "-D", "where=text ~ xyz", "-D", "columns=id", "--slots", 1
        self.refused((*job, "--memory", "64M", "in.parquet"), "in.parquet", "--memory")
        self.job(*job, "--memory", "256M", "in.parquet")
        self.job("stats", "-D", "value=id", "--slots", 1, "--memory", "64M", "in.parquet")

    def test_the_store(self):
        self.environment = {"FARO_STORE": "store"}
        self.make("in.parquet", SALES.format(7000), ", ROW_GROUP_SIZE 2048")
        for arguments in [
            ("fs", "-D", "dfs.blocksize=16384", "-put", "in.parquet", "faro:///in.parquet"),
            ("run", *ALL_ROWS, *PARQUET, "faro:///in.parquet", "faro:///out"),
            ("fs", "-get", "faro:///out", "out"),
        ]:
            self.faro(*arguments, env=self.environment)
        self.out = self.dir / "out"
        self.assertGreater(len(parts(self.out)), 1)
        self.assertEqual(self.answer(), self.db.query("FROM 'in.parquet'"))


class Writing(ParquetTest):
    def test_types_and_values_pass_through(self):
        self.make("in.parquet", ALL_TYPES)
        expected = self.db.query("FROM 'in.parquet'")
        self.environment = {"TZ": "Asia/Tokyo"}
        for job in ALL_ROWS, ("distinct",), ("topn", "-D", "by=id"), ("bin", "-D", "by=id"):
            with self.subTest(job):
                self.job(*job, *PARQUET, "in.parquet")
                self.assertEqual(self.answer("ORDER BY id"), expected)
        self.job(*ALL_ROWS, *JSONL, "in.parquet")
        row = json.loads(self.text().splitlines()[1])
        self.assertEqual(
            [row[name] for name in ("b", "u64", "half", "zip", "nan", "zoned", "j", "list")],
            [True, 2**64 - 1, 0.5, "007", "NaN", "2026-01-01 21:34:05+00", {"a": 1.1}, [1, None]],
        )

    def test_computed_columns_and_joins(self):
        self.make("sales.parquet", SALES.format(6))
        self.job("stats", "-D", "group=region", "-D", "value=price", "--reducers", 8, *PARQUET, "sales.parquet")
        names, types, rows = self.answer("ORDER BY region")
        self.assertEqual(types, ["VARCHAR", "VARCHAR", "BIGINT", *["DOUBLE"] * 5])
        self.assertEqual([row[:6] for row in rows[::2]], [
            ("north", "price", "2", "0.0", "0.75", "0.75"), (None, "price", "2", "0.5", "1.25", "1.75")
        ])
        self.write("more.jsonl", '{"id":1,"price":"007","ok":true,"n":12345678901234567890}\n')
        self.job("join", "-D", "on=id", "-D", "type=left", *PARQUET, "sales.parquet", "more.jsonl")
        self.assertEqual(self.answer("ORDER BY id LIMIT 2"), (
            ["id", "region", "price", "price_4", "ok", "n"],
            ["BIGINT", "VARCHAR", "DOUBLE", "VARCHAR", "BOOLEAN", "DECIMAL(38,0)"],
            [("0", "north", "0.0", None, None, None), ("1", "south", "0.25", "007", "true", "12345678901234567890")],
        ))

    def test_declared_types(self):
        self.write("in.csv", "id,zip,price,day,at\n01,007,1.5e1,2026-01-02,2026-01-02T03:04:05.500Z\n2,,,,2026-01-02\n")
        types = "table.types=id:integer,price:decimal(4,2),day:date,at:timestamp"
        self.job(*ALL_ROWS, *PARQUET, "-D", types, "in.csv")
        self.assertEqual(self.answer()[1:], (["BIGINT", "VARCHAR", "DECIMAL(4,2)", "DATE", "TIMESTAMP"], [
            ("1", "007", "15.00", "2026-01-02", "2026-01-02 03:04:05.5"), ("2", None, None, None, "2026-01-02 00:00:00")
        ]))
        for kind, cell in [
            ("integer", "9223372036854775808"), ("decimal(4,2)", "1.005"), ("decimal(4,2)", "100"), ("double", "1e999"),
            ("date", "2026-01-02 03:04:05"), ("timestamp", "2026-01-02 03:04:05+02"), ("json", "{"),
        ]:
            self.write("in.csv", f"id,it's\n1,{cell}\n")
            self.refused((*ALL_ROWS, *PARQUET, "-D", f"table.types=it's:{kind}", "in.csv"), f"'it's' has \"{cell}\"")

    def test_one_file_whatever_the_memory_and_the_ranks(self):
        self.make("in.parquet", SALES.format(9000), ", ROW_GROUP_SIZE 2048")
        job = "run", "distinct", "-D", "count=n", "--single-file", "--compress", "gzip", "in.parquet"
        self.faro(*job, "--slots", 1, "--memory", "160M", "--reducers", 1, "a.parquet")
        self.faro("-np", 2, *job, "--split-size", 1000, "--reducers", 3, "b.pq")
        self.assertEqual((self.dir / "a.parquet").read_bytes(), (self.dir / "b.pq").read_bytes())
        expected = self.db.query("SELECT *, 1::BIGINT n FROM 'in.parquet'")
        self.assertEqual(self.db.query("FROM 'a.parquet' ORDER BY id"), expected)
        self.assertEqual(self.db.value("SELECT DISTINCT compression FROM parquet_metadata('a.parquet')"), "GZIP")
        self.assertIn("name promises", self.faro(*job, "--output-format", "csv", "c.parquet", status=1).stderr)
        self.assertIn("Say --memory", self.faro(*job, "--slots", 1, "--memory", "64M", "d.parquet", status=1).stderr)

    def test_keys_and_values(self):
        self.write("in", "b a b\n")
        self.job("wordcount", *PARQUET, "--reducers", 3, "in")
        self.assertEqual(list(parts(self.out)), [f"part-r-0000{number}.parquet" for number in range(3)])
        self.assertEqual(self.answer("ORDER BY 1"), (["key", "value"], ["VARCHAR", "BIGINT"], [("a", "1"), ("b", "2")]))
        self.assertIn("cannot be joined", self.faro("fs", "-getmerge", f"file://{self.out}", "all", status=1).stderr)
        self.write("latin", b"caf\xe9\n")
        self.refused(("wordcount", *PARQUET, "latin"), "not UTF-8")
        self.job("wordcount", *PARQUET, "-D", "table.types=key:bytes", "latin")
        self.assertEqual(self.answer().rows, [("caf\\xE9", "1")])
        self.refused(("wordcount", *PARQUET, "--compress", "bzip2", "in"), "not with bzip2")

    def test_a_replay(self):
        self.make("in.parquet", SALES.format(10))
        self.assertIn("emitted 10", self.job(*ALL_ROWS, *PARQUET, "--replay", "map:0", "in.parquet").stderr)

    def test_intervals_of_a_query(self):
        self.make("in.parquet", "SELECT 1 id")
        query = "sql", "SELECT to_days(-id) span FROM 'in.parquet'", "-o"
        self.assertIn("parquet.intervals=text", self.faro(*query, "a", status=1).stderr)
        self.faro(*query, "b", "-D", "parquet.intervals=text")
        self.assertEqual(self.db.rows("FROM 'b/*.parquet'"), [("-1 day",)])

    def test_many_directories(self):
        self.make("in.parquet", "SELECT i id, DATE '2026-01-01' + (i % 150)::INT AS day FROM range(3000) r(i)")
        self.job("bin", "-D", "by=day", "--reducers", 1, "--sync", "off", *PARQUET, "in.parquet")
        self.assertEqual(len(list(self.out.glob("day=2026-*/part-r-00000.parquet"))), 150)
        self.assertEqual(self.answer("ORDER BY id"), self.db.query("FROM 'in.parquet'"))
        self.make("day=1/a.parquet", "SELECT 1 id")
        self.assertIn("such as day=1 are columns only to", self.job(*ALL_ROWS, "day=1").stderr)
