"""read_parquet and write_parquet, against what DuckDB itself writes and reads."""

import collections
import math
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

from duck import DuckDB, literal, needs_duckdb
from python_formats import FormatTest, faro, needs

ID = "f23e4567-e89b-12d3-a456-426614174000"
EAST = timezone(timedelta(hours=5, minutes=30))
# A value in SQL and in Python, with the type that is found for the latter.
VALUES = [
    ("true", True, "BOOLEAN"),
    ("-9223372036854775807 - 1", -(2**63), "BIGINT"),
    ("18446744073709551615::UBIGINT", 2**64 - 1, "DECIMAL(38,0)"),
    ("1e-300", 1e-300, "DOUBLE"),
    ("-0.50", Decimal("-0.50"), "DECIMAL(18,2)"),
    ("12345678901234567890123456789.123456789", Decimal("12345678901234567890123456789.123456789"), "DECIMAL(38,9)"),
    ("''", "", "VARCHAR"),
    ("'é longer than twelve' || chr(0)", "é longer than twelve\0", "VARCHAR"),
    (r"'\x00\xff'::BLOB", b"\0\xff", "BLOB"),
    (f"'{ID}'::UUID", UUID(ID), "UUID"),
    ("DATE '1969-12-31'", date(1969, 12, 31), "DATE"),
    ("TIME '23:59:59.000001'", time(23, 59, 59, 1), "TIME"),
    ("TIMESTAMP '1969-01-02 03:04:05.678901'", datetime(1969, 1, 2, 3, 4, 5, 678901), "TIMESTAMP"),
    ("TIMESTAMPTZ '2026-01-02 05:30:00+05:30'", datetime(2026, 1, 2, tzinfo=timezone.utc), "TIMESTAMP WITH TIME ZONE"),
    ("INTERVAL '2 days 3.5 seconds'", timedelta(2, 3.5), "INTERVAL"),
    ("[[1, NULL], NULL, []]", [[1, None], None, []], "BIGINT[][]"),
    ("""{'a "b"': [{c: 1}], 'time': NULL::TEXT}""", {'a "b"': [{"c": 1}], "time": None},
     'STRUCT("a ""b""" STRUCT(c BIGINT)[], "time" VARCHAR)'),
    ("MAP {1: 'x', 2: NULL}", {1: "x", 2: None}, "MAP(BIGINT, VARCHAR)"),
]
ROWS = [{f"c{i}": value if row else None for i, (_, value, _) in enumerate(VALUES)} for row in (False, True)]
COLUMNS = ", ".join(f"{sql} AS c{i}" for i, (sql, _, _) in enumerate(VALUES))
QUERY = f"SELECT * EXCLUDE i FROM range(2) r(i) LEFT JOIN (SELECT {COLUMNS}) ON i = 1 ORDER BY i"


@needs_duckdb
class Parquet(FormatTest):
    def setUp(self):
        super().setUp()
        self.db = DuckDB(self.dir)
        self.addCleanup(self.db.close)

    def make(self, name, query, options=""):
        (self.dir / name).parent.mkdir(exist_ok=True, parents=True)
        self.db.execute(f"COPY ({query}) TO {literal(self.dir / name)} (FORMAT parquet {options})")
        return self.dir / name

    def written(self, records, **options):
        self.out = self.output()
        faro.from_items(records).write_parquet(self.out, **options)
        return self.db.query(f"FROM {literal(self.out / '*.parquet')}")

    def test_values_are_read(self):
        self.assert_same(faro.read_parquet(self.make("a.parquet", QUERY)).collect(), ROWS)

    def test_values_are_written(self):
        _, types, rows = self.written(ROWS)
        self.assertEqual(types, [found for _, _, found in VALUES])
        self.assertEqual(rows, self.db.rows(QUERY))
        self.assert_same(faro.read_parquet(self.out).collect(), ROWS)

    def test_what_python_has_no_value_for(self):
        beyond = """SELECT 'infinity'::DATE a, DATE '12345-02-28' b, TIMESTAMP '0044-03-15 (BC) 12:00:00' c,
                    '-infinity'::TIMESTAMP d, TIME '24:00:00' e"""
        (row,) = faro.read_parquet(self.make("a.parquet", beyond)).collect()
        self.assertEqual([tuple(row.values())], self.db.rows(beyond))
        path = self.make("b.parquet", """SELECT TIMESTAMP_NS '2026-01-02 00:00:00.123456789' t, MAP {[1]: 2} m,
                         INTERVAL 1 month i, {a: 1}::VARIANT v, NULL n, 0.5::FLOAT f, '01:00:00+00'::TIMETZ z""")
        self.assertEqual(faro.read_parquet(path).collect(), [{
            "t": datetime(2026, 1, 2, microsecond=123456), "m": [([1], 2)], "i": timedelta(30), "v": '{"a":1}', "n": None,
            "f": 0.5, "z": time(1, tzinfo=timezone.utc),
        }])
        self.assertEqual(faro.read_parquet(path, columns=["T"], types={"t": str}).take(1), [{"T": "2026-01-02 00:00:00.123456789"}])

    def test_the_innermost_directory_of_a_name_counts(self):
        self.make("t/a=1/A=2/0.parquet", "SELECT 7 AS i")
        self.assertEqual(faro.read_parquet(self.dir / "t").collect(), [{"i": 7, "a": "2"}])

    def test_splits_columns_and_directories(self):
        self.make("lr=1/t/day=2026-01-02/who=a%2F'b/0.parquet", "SELECT i, 'x' AS other FROM range(5000) r(i)", ", ROW_GROUP_SIZE 2048")
        self.make("lr=1/t/day=NULL/who=007/0.parquet", "SELECT 'y' AS other, 5000 i")
        rows = faro.read_parquet(self.dir / "lr=1/t", columns=["i", "day", "who"], types={"day": date}, split_size=1000)
        self.assertEqual(rows.collect(), [
            *({"i": i, "day": date(2026, 1, 2), "who": "a/'b"} for i in range(5000)), {"i": 5000, "day": None, "who": "007"}
        ])
        self.assertEqual(list(faro.read_parquet(self.dir / "lr=1/t/day=N*").take(1)[0]), ["other", "i", "day", "who"])
        self.assertEqual(faro.read_parquet(self.dir / "lr=1", params={"faro.input.sample": 2050}).count(), 2050)
        with self.fails("0.parquet", "no column 'price'", "'other'"):
            faro.read_parquet(self.dir / "lr=1", columns=["price"]).count()
        with self.fails("0.parquet", "Conversion Error"):
            faro.read_parquet(self.dir / "lr=1", types={"other": int}).count()
        with self.fails("faro.read_parquet"):
            faro.read_csv(self.dir / "lr=1", recursive=True).count()
        with self.fails("is not a type", kind=ValueError):
            faro.read_parquet(self.dir, types={"i": "INT) FROM other --"})

    def test_types_are_found_from_all_records(self):
        records = [{"n": i, "late": None, "words": {f"w{i}": 1}} for i in range(3000)]
        records.append({"n": 0.5, "late": math.nan, "words": {}, "more": 7})
        records.append({"late": "007"})
        names, types, rows = self.written(records)
        self.assertEqual((names, types), (["n", "late", "words", "more"], ["DOUBLE", "VARCHAR", "MAP(VARCHAR, BIGINT)", "BIGINT"]))
        self.assertEqual(rows[-3:], [("2999.0", None, "{w2999=1}", None), ("0.5", None, "{}", "7"), (None, "007", None, None)])
        for values, words in ([1, "1"], "several types"), ([0.5, 2**53 + 1], "would round"), ([1j], "complex"), ([10**38], "38"):
            with self.fails("column 'column1'", words, kind=ValueError):
                self.written(values)

    def test_given_types_and_other_records(self):
        typed = {"columns": ["a", "b"], "types": {"a": "DECIMAL(4,1)", "b": list[int]}}
        point = collections.namedtuple("Point", "b a")
        self.assertEqual(self.written([(0.1, [1]), point((), 2), {"a": None}], **typed), (
            ["a", "b"], ["DECIMAL(4,1)", "BIGINT[]"], [("0.1", "[1]"), ("2.0", "[]"), (None, None)]
        ))
        self.assertEqual(self.written([], **typed), (["a", "b"], ["DECIMAL(4,1)", "BIGINT[]"], []))
        self.assertEqual(self.written([]).rows, [])
        for record, words in [
            ((0.15, []), "'a' has 0.15, which is no DECIMAL(4,1)"), ((1, [1, 2**63]), f"has {2**63}"), ((1, [True]), "has True"),
            ({"c": 1}, "'c', which is not among columns="), ((1,), "names 2"),
        ]:
            with self.fails(words):
                self.written([record], **typed)

    def test_intervals_and_zones_that_parquet_lacks(self):
        records = [{"span": timedelta(microseconds=-1), "at": time(1, 2, tzinfo=EAST)}]
        with self.fails("'span'", "intervals_as_text=True"):
            self.written(records)
        self.written(records, intervals_as_text=True)
        self.assert_same(faro.read_parquet(self.out, types={"span": timedelta, "at": "TIME WITH TIME ZONE"}).collect(), records)

    def test_one_file_after_a_shuffle(self):
        path = self.dir / "a.parquet"
        groups = faro.from_items(range(10)).map(lambda n: (n % 2, n)).group_by_key()
        groups.write_parquet(path, columns=["odd", "all"], single_file=True, compress="zstd")
        self.assertEqual(self.db.rows("FROM 'a.parquet' ORDER BY 1"), [("0", "[0, 2, 4, 6, 8]"), ("1", "[1, 3, 5, 7, 9]")])
        with self.fails("already exists", kind=FileExistsError):
            groups.map(lambda _: 1 / 0).write_parquet(path, single_file=True)

    def test_arrays_and_frames(self):
        numpy, pandas = needs("numpy"), needs("pandas")
        array = numpy.array([(1, [0.5, 2])], dtype=[("id", "u1"), ("at", "f4", 2)])
        self.assertEqual(self.written(array), (["id", "at"], ["BIGINT", "DOUBLE[]"], [("1", "[0.5, 2.0]")]))
        frame = pandas.DataFrame({"at": pandas.to_datetime(["2026-01-02 00:00:00.000000001", None]), "name": ["a", math.nan]})
        self.assertEqual(self.written(frame).rows, [("2026-01-02 00:00:00.000000001", "a"), (None, None)])
