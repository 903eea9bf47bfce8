"""Keyed tables in Python: KeyedTable, look-ups in tasks, read_kv and write_kv."""

import collections
import concurrent.futures
import itertools
import json
import math
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import unittest.mock
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from time import sleep
from uuid import UUID

from duck import needs_duckdb
from harness import FARO, wait_until
from python_formats import FormatTest, faro, needs
from python_harness import ScriptTest

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
VALUES = [
    (-(2**63), "BIGINT"),
    (2**100, "DECIMAL(38,0)"),
    (1.0, "DOUBLE"),
    (-math.inf, "DOUBLE"),
    (math.nan, "DOUBLE"),
    (False, "BOOLEAN"),
    ("", "VARCHAR"),
    ("7\t\n\0é\udcff", "VARCHAR"),
    (b"", "BLOB"),
    (b"\0\xff\\x41'a", "BLOB"),
    (b"\x01ab", "BLOB"),
    (Decimal("-0.50"), "DECIMAL(12,2)"),
    (date(1, 2, 3), "DATE"),
    (datetime(2024, 5, 1, 3, 4, 5, 670000), "TIMESTAMP"),
    (datetime(2024, 5, 1, tzinfo=timezone.utc), "TIMESTAMP WITH TIME ZONE"),
    (time(23, 59, 0, 1), "TIME"),
    (timedelta(-2, 3.5), "INTERVAL"),
    (UUID(int=5), "UUID"),
    ([1, 1.0, None, {"a": ["é", True]}], "JSON"),
    ({}, "JSON"),
]
ROW = {"key": "k", **{f"c{i}": value for i, (value, _) in enumerate(VALUES)}}
Point = collections.namedtuple("Point", "name x")


def command(*words):
    return subprocess.run([FARO, *map(str, words)], check=True, capture_output=True, text=True, timeout=60).stdout


def put_and_get(table, number):
    table.put(f"own{number}", n=number)
    return table[f"own{number}"]["n"] + table["a"]["n"]


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(60)
    return child.exitcode


class TableTest(FormatTest):
    def setUp(self):
        super().setUp()
        self.path = self.dir / "a, [table]"
        self.table = faro.KeyedTable(self.path)

    def keep_one_version(self, rows="id,n\na,1\nb,2\nc,3\n"):
        self.write("rows.csv", rows)
        options = "--key=id", "--keep=1", "--range-size=4K", "-Dtable.types=n:integer", "--overwrite", "--quiet"
        command("kv", "load", self.path, *options, self.dir / "rows.csv")

    def holds(self):
        return list((self.path / "readers").glob("*"))


class WithoutRanks(TableTest):
    @classmethod
    def setUpClass(cls):
        pass

    def tearDown(self):
        self.assertIsNone(faro._session.running_session())

    def test_rows_are_put_found_and_deleted(self):
        table = faro.KeyedTable(self.path, key="id")
        self.assertEqual((table.get(1), "a" in table, list(table.scan(prefix="a"))), (None, False, []))
        self.assertEqual(table.put(2, {"Name": "two", "key": 1}, x=None), 2)
        self.assertEqual(table.put_many({10: Point("ten", 0.5), -1: {}}), 3)
        self.assertEqual(table.put_many([{"x": 1.5, "ID": 2}, (3, {"name": "three"})]), 4)
        self.assertEqual(table.delete(3), 5)
        self.assertEqual(table[2], {"id": 2, "Name": "two", "key": 1, "x": 1.5})
        self.assertEqual(table.columns, {"id": "BIGINT", "Name": "VARCHAR", "key": "BIGINT", "x": "DOUBLE"})
        self.assertEqual(table.get_many([-1, 3], columns=["name"]), [{"id": -1, "name": None}, None])
        self.assertEqual([row["id"] for row in table.scan(0)], [2, 10])
        self.assertEqual(table.get(3, "none"), "none")
        self.assertRaises(KeyError, lambda: table[3])
        table.put(2, {**table[2], "key": None})
        self.assertEqual(command("kv", "get", self.path, 2, "--json"), '{"id":2,"Name":"two","x":1.5}\n')
        changes = [(one["number"], one["change"], one["rows_written"]) for one in table.history()]
        self.assertEqual(changes[:3] + changes[4:5], [(1, "create", 0), (2, "put", 1), (3, "put", 2), (5, "delete", 1)])
        self.assertLess(abs(table.history()[0]["time"] - datetime.now(timezone.utc)), timedelta(hours=1))
        self.assertEqual(faro.KeyedTable(self.path, key="ID").version, 6)

    def test_mistakes_are_refused(self):
        table = self.table
        for call in lambda: table.get("a"), lambda: table.delete("a"), table.scan, lambda: faro.read_kv(self.path):
            with self.fails("there is no keyed table at", kind=FileNotFoundError):
                call()
        with self.fails("is not a keyed table", kind=faro.Error):
            faro.KeyedTable(self.write("other/file", "").parent).put("a", n=1)
        table.put_many([{"id": "a", "n": 1}])
        for kind, words, call in [
            (ValueError, "no column 'm'; the table has 'id', 'n'", lambda: table.get("a", columns=["m"])),
            (ValueError, "key is 'id', and not 'n'", lambda: faro.KeyedTable(self.path, key="n")),
            (ValueError, "'id' is the table's key", lambda: table.put("a", id="b")),
            (ValueError, "a record has no 'id'", lambda: table.put_many([{"n": 1}])),
            (ValueError, "1,024 bytes", lambda: table.put("a", {"": 1})),
            (ValueError, "the limit is 64 KiB", lambda: table.put("a" * 70000, n=1)),
            (ValueError, "numbered from 1", lambda: faro.KeyedTable(self.path, 0)),
            (TypeError, "a row is a dict", lambda: table.put("a", 5)),
            (TypeError, "a list of keys", lambda: table.get_many("ab")),
            (TypeError, "scan()", lambda: list(table)),
            (faro.Error, "has no version 2", lambda: faro.KeyedTable(self.path, 2)),
            (faro.Error, "only reads that version", lambda: faro.KeyedTable(self.path, 1).put("a", n=1)),
            (faro.Error, "only within `with", lambda: table.batch().put("a", n=1)),
        ]:
            with self.subTest(words), self.fails(words, kind=kind):
                call()
        self.assertEqual(table.version, 1)

    def test_values_keep_their_types(self):
        self.table.put("k", ROW, absent=None)
        self.assert_same(self.table["k"], ROW)
        self.assertEqual(list(self.table.columns.values()), ["", *(sql for _, sql in VALUES), '"NULL"'])
        east = datetime(2024, 5, 1, 5, 30, tzinfo=timezone(timedelta(hours=5, minutes=30)))
        self.table.put("k", c14=east, c18=(1, Point("p", 2)), absent=3)
        self.assert_same(
            self.table.get("k", columns=["c14", "c18", "absent"]),
            {"key": "k", "c14": ROW["c14"], "c18": [1, {"name": "p", "x": 2}], "absent": 3},
        )

    def test_numbers_widen_without_loss(self):
        self.table.put("a", real=2, wide=2**60 + 1, exact=7, money=Decimal("1.5"))
        self.table.put("b", real=0.5, wide=0.5, exact=2**64, money=Decimal("123456789012.125"))
        self.assert_same(list(self.table["a"].values()), ["a", 2.0, 2**60 + 1, 7, Decimal("1.5")])
        self.assertEqual((self.table["b"]["exact"], self.table.columns["money"]), (2**64, "DECIMAL(15,3)"))

    def test_a_value_that_does_not_fit_is_refused_and_leaves_no_trace(self):
        self.table.put("k", ROW)
        command("kv", "put", self.path, "k", "untyped=7")
        self.assertEqual(self.table["k"]["untyped"], "7")
        misfits = [
            ("untyped", 7), ("c0", "7"), ("c0", True), ("c0", 10**38), ("c2", Decimal(1)), ("c5", 1), ("c6", b""),
            ("c8", ""), ("c11", 0.5), ("c11", Decimal("NaN")), ("c12", ROW["c13"]), ("c13", ROW["c14"]),
            ("c18", {1: 2}), ("c18", [date.min]), ("new", {1}), ("new", 1j), ("new", Decimal("1E-50")),
        ]
        with self.table.batch() as batch:
            for name, value in misfits:
                with self.subTest(name, value=value), self.fails(f"the column {name!r}", kind=TypeError):
                    batch.put("k", {"first": 1, name: value})
            batch.put("other", last=2)
        self.assert_same(list(self.table.scan()), [{**ROW, "untyped": "7"}, {"key": "other", "last": 2}])
        self.assertNotIn("first", self.table.columns)

    def test_a_rival_cannot_change_the_type_of_a_batchs_values(self):
        with self.fails("'n' cannot hold values of the type BIGINT", kind=faro.Error), self.table.batch() as batch:
            batch.put("a", n=1)
            self.table.put("b", n="text")
        self.assertNotIn("a", self.table)

    def test_numpy_and_pandas(self):
        numpy, pandas = needs("numpy"), needs("pandas")
        day, moment = numpy.datetime64("2024-05-01"), numpy.datetime64("2024-05-01T03:04:05", "ns")
        values = [numpy.uint8(3), numpy.float32(0.5), numpy.bool_(True), numpy.str_("a"), day, moment, numpy.eye(1)]
        self.table.put(numpy.int32(1), dict(zip("abcdefg", values)))
        expected = [1, 3, 0.5, True, "a", date(2024, 5, 1), datetime(2024, 5, 1, 3, 4, 5), [[1.0]]]
        self.assert_same(list(self.table[numpy.int64(1)].values()), expected)
        self.assertRaises(TypeError, self.table.put, 1, f=moment + 1)
        self.table.put_many(pandas.DataFrame({"key": [2, 3], "d": ["b", None], "b": [None, 1.5], "f": [moment, None]}))
        self.assert_same(self.table.get_many([2, 3]), [{"key": 2, "d": "b", "f": expected[6]}, {"key": 3, "b": 1.5}])

    def test_a_key_of_the_wrong_type_is_an_error(self):
        for number, (keys, wrong) in enumerate([
            (["", "10", "9", "\udcff"], [10, b"9", None, ("9", "9")]),
            ([-5, 9, 10], ["9", 9.0, True]),
            ([-math.inf, 0.0, 9.5, 10.0], ["9.5", Decimal(1)]),
            ([date(999, 1, 1), date(2024, 1, 1)], ["2024-01-01", datetime(2024, 1, 1)]),
            ([("", 1), ("a", 10), ("a", 9)], ["a", ("a",), ("a", "9"), ["a", 9], ("a", 9, 1)]),
        ]):
            table = faro.KeyedTable(self.dir / str(number))
            table.put_many((key, place) for place, key in reversed(list(enumerate(keys))))
            rows = [tuple(row.values()) for row in table.scan()]
            self.assert_same([row[0] if len(row) == 2 else row[:-1] for row in rows], keys)
            self.assertEqual([table[key]["value"] for key in keys], list(range(len(keys))))
            for key, call in itertools.product(wrong, [table.get, table.put, table.delete]):
                with self.subTest(key=key), self.fails("the table's keys are", kind=TypeError):
                    call(key)
        reals = faro.KeyedTable(self.dir / "2")
        self.assertEqual([row["value"] for row in reals.get_many([-0.0, 10])], [1, 3])
        self.assertRaises(ValueError, reals.get, math.nan)
        self.assertRaises(ValueError, faro.KeyedTable(self.dir / "1").get, 2**63)

    def test_bounds_of_a_key_of_several_columns(self):
        table = faro.KeyedTable(self.path, key=["site", "day", "n"])
        keys = [(site, date(2024, month, 1), 1) for site in ("", ' a,"b', "os", "oslo") for month in (1, 2)]
        table.put_many((key, {}) for key in keys)

        def found(**bounds):
            return [keys.index(tuple(row.values())) for row in table.scan(**bounds)]

        self.assertEqual(found(prefix="os"), [4, 5, 6, 7])
        self.assertEqual([found(prefix=(site,)) for site in ("", ' a,"b', "os")], [[0, 1], [2, 3], [4, 5]])
        self.assertEqual(found(start=("os", date(2024, 1, 2)), stop=("oslo", "2024-02")), [5, 6])
        with self.fails("10 comes before 9", kind=TypeError):
            found(start=keys[0])

    def test_a_batch_is_one_version_or_none(self):
        self.table.put("a", n=1)
        files = sorted((self.path / "data").iterdir())
        with self.assertRaises(ZeroDivisionError), self.table.batch() as batch:
            batch.put_many((str(-n), {"text": "x" * 2**20}) for n in range(40))
            self.assertNotEqual(sorted((self.path / "data").iterdir()), files, "it has outgrown its memory")
            1 / 0
        self.assertEqual(sorted((self.path / "data").iterdir()), files)
        with self.table.batch() as batch:
            batch.delete("a")
            batch.put("a", m=2)
            self.assertEqual(in_child(lambda: batch.__exit__(None)), 0)
            self.assertEqual(self.table["a"], {"key": "a", "n": 1})
        self.assertEqual((batch.version, self.table.put_many([]), self.table["a"]), (2, 2, {"key": "a", "m": 2}))

    def test_each_call_sees_the_latest_version_and_a_scan_sees_one(self):
        self.keep_one_version()
        rows, pinned = self.table.scan(), faro.KeyedTable(self.path, version=1)
        for number in range(5):
            self.assertEqual(self.table.version, number + 1)
            self.assertEqual(in_child(lambda: self.table.put("b", n=number)), 0)
            self.assertEqual(self.table["b"]["n"], number)
        self.keep_one_version("id,n\nz,9\n")
        self.assertEqual([row["n"] for row in rows], [1, 2, 3])
        self.assertEqual([row["n"] for row in pinned.scan()], [1, 2, 3])
        self.assertEqual(in_child(lambda: pinned["c"]), 0)
        self.assertEqual(pickle.loads(pickle.dumps(pinned))["b"]["n"], 2)
        pinned.close()
        self.assertEqual(self.holds(), [])
        with self.fails("no longer keeps version 1", kind=faro.Error):
            pinned["b"]

    def test_a_table_that_takes_the_place_of_another_is_seen(self):
        self.table.put("a", n=1)
        self.assertIn("a", self.table)
        shutil.rmtree(self.path)
        self.keep_one_version("id,n\na,5\n")
        self.assertEqual(self.table["a"]["n"], 5)

    def test_a_look_up_outlives_the_files_of_its_version(self):
        self.keep_one_version()
        self.assertEqual(self.table.version, 1)
        self.keep_one_version("id,n\na,5\n")
        with unittest.mock.patch("faro._engine.kv_is_latest", lambda snapshot: True):
            self.assertEqual(self.table["a"]["n"], 5)

    def test_an_idle_table_keeps_nothing_open(self):
        def open_files():
            return [link for link in os.scandir("/proc/self/fd") if str(self.path) in os.path.realpath(link)]

        def use_and_wait():
            faro._kv_versions.IDLE_SECONDS = 0.2
            self.assertTrue(self.table["a"] and open_files())
            wait_until(lambda: not open_files(), "its files to be closed")
            self.assertEqual((self.holds(), self.table["a"]["n"]), ([], 1))

        self.table.put("a", n=1)
        self.assertEqual(in_child(use_and_wait), 0)

    def test_threads_and_processes_lose_no_change(self):
        self.table.put("a", n=100)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            self.assertEqual(pool.starmap(put_and_get, [(self.table, n) for n in range(6)]), list(range(100, 106)))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(put_and_get, [self.table] * 8, range(6, 14))), list(range(106, 114)))
            with self.table.batch() as batch:
                list(pool.map(lambda n: batch.put(f"own{n}", {"n": n, f"c{n % 7}": n}), range(14, 200)))
        self.assertEqual(sorted(row["n"] for row in self.table.scan(prefix="own")), list(range(200)))

    def test_damage_is_an_error_that_names_the_file(self):
        self.table.put("a", n=1)
        (file,) = (self.path / "data").iterdir()
        file.write_bytes(file.read_bytes().replace(b"\1a", b"\1b", 1))
        for call in lambda: self.table.get("a"), lambda: list(self.table.scan()):
            with self.fails(file.name, kind=faro.Error):
                call()


class WithJobs(TableTest):
    def rows(self, **options):
        return faro.read_kv(self.path, **options).collect()

    def test_counts_give_the_table_of_wordcount(self):
        text = self.write("text", "to be or not to be é\n")
        command("run", "wordcount", "--output-format=kv", "--quiet", text, self.dir / "counts")
        faro.read_text(text).flat_map(str.split).count_by_value().write_kv(self.path)
        self.assertEqual(self.table.columns, faro.KeyedTable(self.dir / "counts").columns)
        self.assertEqual(*(command("kv", "scan", path, "--json") for path in (self.path, self.dir / "counts")))
        self.assertEqual(self.rows(start="c", stop="to"), [{"key": "not", "value": 1}, {"key": "or", "value": 1}])

    def test_types_and_sparse_rows_pass_through_jobs(self):
        faro.from_items([{"key": "a", "c2": 1, "c5": None}, ROW, {"key": "z", "late": None}]).write_kv(self.path)
        faro.read_kv(self.path).write_kv(self.dir / "copy")
        expected = [{"key": "a", "c2": 1.0}, ROW, {"key": "z"}]
        self.assertEqual(repr([sorted(row.items()) for row in faro.KeyedTable(self.dir / "copy").scan()]),
                         repr([sorted(row.items()) for row in expected]))
        self.assertEqual(self.rows(prefix="z", columns=["LATE"]), [{"key": "z", "LATE": None}])
        faro.read_kv(self.path, columns=["c5", "late"]).write_csv(self.dir / "out.csv", single_file=True)
        self.assertEqual((self.dir / "out.csv").read_text(), "key,c5,late\na,,\nk,False,\nz,,\n")

    def test_the_forms_of_records(self):
        faro.from_items([]).write_kv(self.path)
        self.assertEqual(self.rows(), [])
        faro.from_items([Point("a", 1), Point("b", 2)]).write_kv(self.path, key="x")
        faro.from_items([(1, {"y": 5}), (2, {"name": None}), (3, "three")]).write_kv(self.path)
        self.assertEqual(self.rows(), [{"x": 1, "name": "a", "y": 5}, {"x": 2}, {"x": 3, "value": "three"}])
        faro.from_items([(0.5, "s", 7)]).write_kv(self.path, columns=["v", "p", "q"], key=["p", "q"], overwrite=True)
        self.assertEqual(self.rows(prefix=("s",)), [{"p": "s", "q": 7, "v": 0.5}])
        self.assertEqual(len(self.rows(version=3)), 3)

    def test_duplicates(self):
        twice = faro.from_items([("a", 1), ("b", 2), ("a", 3)])
        with self.fails('"a" comes more than once', "duplicates='first' or 'last'"):
            twice.write_kv(self.path)
        self.assertEqual(list((self.path / ".jobs").iterdir()), [])
        for which, value in ("first", 1), ("last", 3):
            twice.write_kv(self.path, duplicates=which)
            self.assertEqual(self.table["a"]["value"], value)

    def test_records_that_do_not_fit_change_nothing(self):
        self.table.put("a", n=1)
        for records, words in [
            ([("b", {"n": "x"})], "the column 'n' holds values of the type BIGINT"),
            ([("b", "text"), ("c", 5)], "the column 'value' cannot hold values of the type BIGINT"),
            ([(1, 1)], "the table's keys are of the type str"),
            ([("b", 1, 2)], "a record is a dict"),
        ]:
            with self.subTest(words), self.fails(words):
                faro.from_items(records).write_kv(self.path)
        with self.fails("the column 'key2' cannot hold values of the type BIGINT"):
            faro.from_items([(("b", 0.5), 1), (("b", 1), 1)]).write_kv(self.path, overwrite=True)
        with self.fails("is not a keyed table", kind=faro.Error):
            faro.from_items([("b", 1)]).write_kv(self.dir)
        self.assertEqual(self.table.version, 1)

    def test_a_dataset_keeps_its_version(self):
        self.keep_one_version("id,n\n" + "".join(f"k{n:04},{n}\n" for n in range(2000)))
        rows = faro.read_kv(self.path, split_size="4K")
        doubled = rows.map(lambda row: (row["id"], 2 * row["n"])).cache()
        doubled.write_kv(self.path, overwrite=True)
        for number in range(4):
            self.table.put("k0000", value=number)
        self.assertEqual(rows.map(lambda row: row["n"]).collect(), list(range(2000)))
        self.assertEqual(rows.map(lambda row: (row["id"], row["n"])).join(doubled).count(), 2000)
        del rows, doubled
        self.table.put("k0000", value=0)
        self.assertEqual(self.holds(), [])

    def test_the_tasks_of_a_result_see_one_version(self):
        self.keep_one_version()
        table, path = self.table, self.path

        def look(number):
            seen = table["a"]["n"], next(faro.KeyedTable(path).scan())["n"]
            subprocess.run([FARO, "kv", "put", path, "a", f"n={seen[0] + 1}"], check=True)
            return seen

        looks = faro.from_items(range(4)).map(look)
        self.assertEqual(looks.collect(), [(1, 1)] * 4)
        self.assertEqual(looks.take(4), [(2, 2)] * 4)
        with faro.KeyedTable(path, version=table.version) as pinned:
            table.put_many({"a": {"n": 0}})
            self.assertEqual(faro.from_items("a".split()).map(pinned.get).collect(), [{"id": "a", "n": 3}])
        table.delete("a")
        self.assertEqual(self.holds(), [])

    def test_a_task_cannot_change_a_table(self):
        table = self.table
        with self.fails("there is no keyed table at"):
            faro.from_items(["a"]).map(table.get).count()
        with self.fails("a task cannot change a keyed table, since it may run twice"):
            faro.from_items(["a"]).map(lambda key: table.put(key, n=1)).count()

    def test_errors_speak_of_the_table(self):
        self.table.put("a", n=1)
        with self.fails(f"in the keyed table {self.path}\nThe record: {{'key': 'a', 'n': 1}}", kind=KeyError):
            faro.read_kv(self.path).map(lambda row: row["m"]).count()
        with self.fails("faro.read_kv reads it"):
            faro.read_text(self.path).count()
        with self.assertRaisesRegex(FileExistsError, "it is a keyed table, .* with write_kv"):
            faro.from_items(["x"]).write_text(self.path)

    def test_writes_at_once_do_not_meet(self):
        gate = self.dir / "gate"
        gate.mkdir()

        def meet(number):
            (gate / str(os.getpid())).touch()
            for _ in range(3000):
                if len(os.listdir(gate)) == 2:
                    return str(os.getpid()), number
                sleep(0.01)

        same = faro.from_items([1]).map(meet)
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            list(pool.map(same.write_kv, [self.path] * 2))
        self.assertEqual((self.table.version, len(list(self.table.scan()))), (2, 2))

    @needs_duckdb
    def test_values_are_spelled_as_duckdb_spells_them(self):
        # A load drops empty values, and Parquet has no form for the others.
        row = {name: value for name, value in ROW.items() if name not in ("c6", "c7", "c8", "c16", "c18", "c19")}
        row["nested"] = {"days": [date(2024, 5, 1), None], "by": {1: Decimal("0.5")}, "raw": b"\xff", "x": 0.5}
        faro.from_items([row]).write_parquet(self.dir / "rows.parquet", single_file=True)
        command("kv", "load", self.path, "--key=key", "--quiet", self.dir / "rows.parquet")
        self.assert_same(self.table["k"], row)
        self.table.put("m", {**row, "key": "m"})
        loaded, put = (line.split("\t")[1:] for line in command("kv", "scan", self.path).splitlines())
        self.assertEqual(put, loaded)
        self.assertRaises(TypeError, self.table.put, "k", nested={"days": [1]})

    def test_against_a_dict(self):
        print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)
        rng = random.Random(SEED)
        self.keep_one_version("id,n\n")
        model = {}
        makers = {"n": lambda: rng.randrange(-9, 9), "t": lambda: "x\0é"[:rng.randrange(4)] * 50, "f": rng.random}

        def key():
            return "".join(rng.choices("ab\0é", k=rng.randrange(5)))

        def new_row(key):
            row = {name: rng.choice([None, make(), make()]) for name, make in makers.items() if rng.random() < 0.6}
            merged = {**model.get(key, {"id": key}), **row}
            model[key] = {name: value for name, value in merged.items() if value is not None}
            return row

        for step in range(60):
            if step % 20 == 10:
                records = [(one, new_row(one)) for one in [key() for _ in range(100)]]
                faro.from_items(records, partitions=4).write_kv(self.path, duplicates="last")
            elif rng.random() < 0.3:
                self.table.put(one := key(), new_row(one))
            else:
                with self.table.batch() as batch:
                    for one in [key() for _ in range(rng.randrange(60))]:
                        if rng.random() < 0.3:
                            batch.delete(one)
                            model.pop(one, None)
                        else:
                            batch.put(one, new_row(one))
            keys = [key() for _ in range(20)]
            self.assertEqual(self.table.get_many(keys), list(map(model.get, keys)))
            start, stop, prefix = (key().replace("\0", "") for _ in range(3))
            wanted = [model[one] for one in sorted(model) if start <= one < stop + "z" and one.startswith(prefix[:1])]
            self.assertEqual(list(self.table.scan(start, stop + "z", prefix[:1])), wanted)
        self.assertEqual(self.rows(split_size="4K"), [model[one] for one in sorted(model)])


# Each job that is held up has done some of its tasks.
RESUMED = """
import os, time
import faro

def held(name, number):
    if number == 3 and os.path.exists(f"hold.{name}"):
        open(f"at.{name}", "w").close()
        while os.path.exists(f"hold.{name}"):
            time.sleep(0.01)

def add(row):
    added.add()
    return row["key"], row["value"] + 1

def look(number):
    held("look", number)
    return number, rates["rate"]["value"]

added, rates = faro.Counter("added"), faro.KeyedTable("rates")
if not faro.resumed():
    faro.from_items([("n", 0)]).write_kv("sums")
for round in range(3):
    held("round", round + 1)
    faro.read_kv("sums").map(add).write_kv("sums")
print(faro.read_kv("sums").collect(), added.value)
looked = faro.from_items(range(6)).map(look).cache()
print(looked.map(lambda pair: pair[1]).sum())
looked.uncache()
faro.from_items(range(6)).map(lambda n: held("write", n) or look(n)).write_kv("looks")
"""


class Scripts(ScriptTest):
    def kv(self, *words):
        return self.faro("kv", *words).stdout

    def start_held(self, name, *words):
        self.write(f"hold.{name}", "")
        run = self.start(*words, "--speculation=off", "job.py")
        wait_until((self.dir / f"at.{name}").exists, f"{name} to be held up")
        return run

    def stop_at(self, name, *options):
        run = self.start_held(name, "run", *options)
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        (self.dir / f"hold.{name}").unlink()

    def change_rate(self, rate):
        table = faro.KeyedTable(self.dir / "rates")
        # So often that the table keeps none of its earlier versions.
        for _ in range(14):
            table.put("rate", value=rate)

    def test_a_resumed_script_adds_each_version_once_and_reads_those_that_it_had(self):
        self.script(RESUMED)
        self.change_rate(1)
        self.stop_at("round")
        shutil.rmtree(self.dir / "sums" / ".jobs")
        self.script(RESUMED.replace('+ 1\n', '+ 1 + 0 * len(row)\n'))
        self.assertIn("has written this version of", self.faro("run", "--resume", "job.py", status=1).stderr)
        self.script(RESUMED)
        self.stop_at("write", "--resume")
        self.change_rate(2)
        faro.KeyedTable(self.dir / "sums").put("other", value=0)
        run = self.faro("run", "--resume", "--overwrite", "job.py")
        self.assertEqual(run.stdout, "[{'key': 'n', 'value': 3}] 3\n6\n")
        self.assertEqual(len(json.loads(self.kv("history", "sums", "--json"))["versions"]), 5)
        self.assertEqual(self.kv("scan", "looks"), "".join(f"{n}\t1\n" for n in range(6)))
        self.change_rate(3)
        self.assertEqual(list((self.dir / "rates" / "readers").iterdir()), [])

    def test_look_ups_and_a_write_outlive_the_master(self):
        functions = RESUMED.partition("if not faro.resumed()")[0]
        self.script(functions + "faro.from_items(range(6)).map(look).write_kv('looks')")
        self.change_rate(1)
        run = self.start_held("look", "-np", 2, "run", "--slots=1")
        wait_until(lambda: list(self.dir.glob("rates/readers/*")), "a look-up")
        os.kill(run.ranks()[0], signal.SIGKILL)
        self.change_rate(2)
        (self.dir / "hold.look").unlink()
        self.finish(run)
        self.assertEqual(self.kv("scan", "looks"), "".join(f"{n}\t1\n" for n in range(6)))
        self.assertEqual(faro.KeyedTable(self.dir / "looks").version, 1)

    def test_in_the_store(self):
        self.script("""
            import multiprocessing, os, threading
            import faro

            faro.start(store="store")
            table = faro.KeyedTable("faro:///table", key="id")
            table.put(1, n=1)
            first, rows = faro.KeyedTable(table.path, version=2), faro.read_kv(table.path)
            for start in multiprocessing.get_context("fork").Process, threading.Thread:
                other = start(target=lambda: table.put(1, n=table[1]["n"] + first[1]["n"]))
                other.start()
                other.join()
            rows.map(lambda row: {"id": 2, "n": row["n"] + table[1]["n"]}).write_kv(table.path)
            print(list(table.scan()))
            faro.start(store="store")
            print(first[1], table[2], sum(f"-{os.getpid()}-" in hold for hold in faro.fs.ls("/table/readers")))
        """)
        run = self.python("job.py")
        self.assertEqual(run.stdout, "[{'id': 1, 'n': 3}, {'id': 2, 'n': 4}]\n{'id': 1, 'n': 1} {'id': 2, 'n': 4} 1\n")
