"""faro.sql in Python."""

import datetime
import decimal
import gc
import math
import os
import tempfile
import unittest
from pathlib import Path

from duck import needs_duckdb
from python_harness import ScriptTest, needs

faro = needs("faro")


@needs_duckdb
class InSession(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.session = faro.start(slots=1)
        cls.addClassCleanup(faro.stop)

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="faro-test-", dir="/var/tmp")
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)

    def test_a_variable_is_no_table_until_it_is_passed(self):
        self.assertRaisesRegex(faro.JobError, r"named frame; pass .*faro.sql\(query, frame=", faro.sql, "FROM frame")

    def test_a_result_is_a_dataset_of_dicts_in_order_with_its_types(self):
        rows = faro.sql("""
            SELECT range % 3 AS k, sum(range) AS total, 1.5 AS d, TIMESTAMP '2024-01-01' - TIMESTAMP '2024-01-02' AS span
            FROM range(6) GROUP BY k ORDER BY k DESC
        """)
        rest = {"d": decimal.Decimal("1.5"), "span": datetime.timedelta(days=-1)}
        self.assertEqual(repr(rows.collect()), repr([{"k": k, "total": 3 + 2 * k, **rest} for k in (2, 1, 0)]))
        types = faro.sql("SELECT DISTINCT typeof(total) AS a, typeof(span) AS b FROM Earlier", earlier=rows)
        self.assertEqual(types.collect(), [{"a": "HUGEINT", "b": "INTERVAL"}])

    def test_datasets_and_frames_are_tables(self):
        pandas = needs("pandas")
        sales = faro.from_items(range(4), partitions=2).map(lambda n: {"id": n % 2, "amount": n})
        names = pandas.DataFrame({"id": [0, 1], "name": ["even", "odd"]})
        query = "SELECT name, max(amount) AS most FROM sales JOIN names USING (id) GROUP BY name ORDER BY name"
        frame = faro.sql(query, sales=sales, names=names).to_pandas()
        self.assertEqual(frame.to_dict("list"), {"name": ["even", "odd"], "most": [2, 3]})
        del frame
        gc.collect()
        self.assertEqual(list(Path(self.session.workspace.directory).glob("jobs/*sql-*")), [])

    def test_parquet_without_rows_keeps_its_columns(self):
        needs("pandas")
        faro.sql("COPY (SELECT 1 AS k, 'a' AS c WHERE false) TO 'none.parquet'")
        self.assertEqual(list(faro.read_parquet("none.parquet").to_pandas()), ["k", "c"])
        self.assertEqual(list(faro.read_parquet(["none.parquet"], columns=["c"]).to_pandas()), ["c"])
        faro.read_parquet("none.parquet", types={"k": float}).write_parquet("again")
        self.assertEqual(self.types("'again'"), {"k": "DOUBLE", "c": "VARCHAR"})

    def types(self, table, **tables):
        return {row["column_name"]: row["column_type"] for row in faro.sql(f"DESCRIBE {table}", **tables).collect()}

    def test_what_a_frame_lacks_is_null_and_any_other_nan_stays(self):
        frame = needs("pandas").DataFrame({"x": [10, None, 200]})
        query, expected = "SELECT sum(x) AS s, count(x) AS n FROM {}", [{"s": 210, "n": 2}]
        self.assertEqual(faro.sql(query.format("t"), t=frame).collect(), expected)
        made_in_task = faro.from_items([0]).map_batches(lambda _: frame).map(lambda row: {"x": row["x"]})
        for path, records in ("a", faro.from_items(frame)), ("b", made_in_task):
            records.write_parquet(path)
            self.assertEqual(faro.sql(query.format(path)).collect(), expected)
        self.assertTrue(math.isnan(faro.from_items(frame).collect()[1]["x"]))
        self.assertTrue(math.isnan(faro.sql("FROM t", t=faro.from_items([{"x": math.nan}])).collect()[0]["x"]))

    def test_a_table_without_rows_keeps_its_columns(self):
        pandas = needs("pandas")
        frame = pandas.DataFrame({"k": ["a"], "n": [1], "x": [0.5], "t": pandas.to_datetime(["2026-01-01"])}).set_index("k")
        self.assertEqual(self.types("f", f=frame[frame.n > 9]), {"k": "VARCHAR", "n": "BIGINT", "x": "DOUBLE", "t": "TIMESTAMP"})
        result = faro.sql("SELECT 1 AS a, current_date AS d WHERE false")
        self.assertEqual(dict(result.to_pandas().dtypes.astype(str)), {"a": "int64", "d": "object"})
        result.filter(bool).write_parquet("p")
        self.assertEqual(self.types("p"), {"a": "INTEGER", "d": "DATE"})
        result.write_csv("t.csv", single_file=True)
        self.assertEqual(Path("t.csv").read_text(), "a,d\n")

    def test_a_frame_may_have_any_labels_and_categories(self):
        pandas = needs("pandas")
        frame = pandas.DataFrame({0: pandas.cut([1], [0, 5]), 1: pandas.period_range("2026-01", periods=1, freq="M")})
        frame[2] = pandas.to_timedelta([-1], unit="us")
        expected = {"0": "(0, 5]", "1": "2026-01", "2": datetime.timedelta(microseconds=-1)}
        self.assertEqual(faro.sql("FROM t", t=frame).collect(), [expected])
        grouped = pandas.DataFrame({"k": ["a", "a"], "n": [1, 2]}).groupby("k").agg({"n": ["sum", "max"]})
        self.assertEqual(faro.sql("FROM t", t=grouped).collect(), [{"k": "a", "n_sum": 3, "n_max": 2}])
        with self.assertRaisesRegex(TypeError, "column 'a' of the table t has values of several types.*astype"):
            faro.sql("FROM t", t=pandas.DataFrame({"a": [1, "x"]}))

    def test_a_result_leaves_with_all_its_digits(self):
        pandas, moment = needs("pandas"), "2026-01-01 00:00:00.123456789"
        result = faro.sql(f"FROM (VALUES (TIMESTAMP_NS '{moment}'), (NULL)) v(t)")
        self.assertEqual(result.to_pandas().t.tolist(), [pandas.Timestamp(moment), pandas.NaT])
        result.write_parquet("p")
        self.assertEqual(faro.read_parquet("p").to_pandas().t[0], pandas.Timestamp(moment))
        name = "00000000-0000-0000-0000-000000000001"
        exact = faro.sql(f"SELECT 1.10 AS d, [12345678901234567890.123] AS l, UUID '{name}' AS u")
        exact.write_json("j.jsonl", single_file=True)
        self.assertEqual(Path("j.jsonl").read_text(), f'{{"d":1.10,"l":[12345678901234567890.123],"u":"{name}"}}\n')

    def test_the_session_keeps_settings_and_temporary_tables(self):
        self.addCleanup(faro.sql, "RESET TimeZone; DROP TABLE noon")
        faro.sql("SET TimeZone = 'Asia/Tokyo'")
        made = faro.sql("CREATE TEMP TABLE noon AS SELECT TIMESTAMPTZ '2024-01-01 12:00:00+00' AS t")
        self.assertEqual(made.collect(), [])
        faro.sql("CREATE TABLE hours AS SELECT hour(t) AS h FROM noon", warehouse="w")
        self.assertEqual(faro.sql("FROM hours", warehouse="w").collect(), [{"h": 21}])
        self.assertEqual(os.listdir(), ["w"])

    def test_errors(self):
        for kind, message, query, keywords in [
            (faro.JobError, "Binder Error", "SELECT nothing", {}),
            (faro.JobError, "line 2: Faro does not run DELETE", "SELECT 1;\nDELETE FROM t", {}),
            (FileNotFoundError, "none.parquet does not exist", "FROM 'none.parquet'", {}),
            (ValueError, "did you mean sql.timezone", "SELECT 1", {"params": {"sql.timezon": "UTC"}}),
            (TypeError, "Dataset or a DataFrame", "FROM t", {"t": 5}),
        ]:
            with self.subTest(query), self.assertRaisesRegex(kind, message):
                faro.sql(query, **keywords)


@needs_duckdb
class UnderFaroRun(ScriptTest):
    def test_a_script_that_is_resumed_repeats_no_insertion_and_gets_the_same_rows(self):
        self.script("""
            import faro
            faro.sql("CREATE TABLE t AS SELECT 1 AS n")
            before = faro.sql("SELECT count(*) AS n FROM t")
            faro.sql("INSERT INTO t FROM t")
            assert faro.resumed()
            faro.sql("INSERT INTO t FROM t")
            print(faro.sql("SELECT count(*) AS now, max(b.n) AS before FROM t, b", b=before).collect())
        """)
        self.assertIn("keeps what --resume needs", self.faro("run", "--slots", 1, "job.py", status=1).stderr)
        self.assertEqual(self.faro("run", "--slots", 1, "--resume", "job.py").stdout, "[{'now': 4, 'before': 1}]\n")
        self.assertCountEqual(os.listdir(self.dir), ["job.py", "faro-warehouse"])
