"""read_csv, write_csv, to_numpy and to_pandas."""

import collections
import csv
import datetime
import gzip
import io
import os
import random
import sys
import unittest
from unittest import mock

from python_formats import FormatTest, faro, needs

SALES = [{"city": "Oslo", "price": "1.5"}, {"city": "Köln, DE", "price": "2"}]


class Tables(FormatTest):
    def test_each_file_is_read_by_its_own_header(self):
        self.write("in/a.csv", 'city,price\nOslo,1.5\n"Köln, DE",2\n')
        self.write("in/b.csv.gz", gzip.compress("\ufeffprice;city\r\n1.5;Oslo\r\n\r\n2;Köln, DE".encode()))
        self.write("in/c.csv", 'city,price,\nOslo,1.5,\n"Köln, DE",2,\n')
        self.write("in/d.csv", "")
        self.write("in/e.csv", "city,price\n")
        self.write("in/f.tsv", "name\tage\nAda\t36\n")
        self.assertEqual(faro.read_csv(self.dir / "in").collect(), SALES * 3 + [{"name": "Ada", "age": "36"}])

    def test_a_column_without_a_name_is_kept_if_it_is_used(self):
        path = self.write("a.csv", "a,b,\nx,1,\ny,2,note\n")
        self.assertEqual([row["column3"] for row in faro.read_csv(path).collect()], ["", "note"])

    def test_columns_and_types(self):
        path = self.write("a.csv", "ID;Price;day;sold;note\n18446744073709551617;1.200,5;2024-02-29;False;x\n"
                                   "-7;NA;2024-03-01;;\n;;2024-03-02;yes;z\n1,5;1;2024-03-03;no;skipped\n")
        types = {"id": int, "price": float, "day": datetime.date.fromisoformat, "sold": bool}
        rows = faro.read_csv(path, columns=["sold", "id", "price", "day"], types=types, decimal=",", missing="NA", bad="skip")
        self.assert_same(rows.collect(), [
            {"sold": False, "id": 2**64 + 1, "price": 1200.5, "day": datetime.date(2024, 2, 29)},
            {"sold": None, "id": -7, "price": None, "day": datetime.date(2024, 3, 1)},
            {"sold": True, "id": None, "price": None, "day": datetime.date(2024, 3, 2)},
        ])
        with self.fails("a.csv", "no column 'cost'", "'Price'"):
            faro.read_csv(path, types={"cost": float}).count()
        with self.fails("a.csv, line 2", "decimal=',' or decimal='.'"):
            faro.read_csv(path, types={"price": float}).count()

    def test_names(self):
        path = self.write("a.csv", "Oslo,1.5\nBern,2\n")
        rows = faro.read_csv(path, header=False, names=["city", "price"], types={"price": float})
        self.assertEqual(rows.collect(), [{"city": "Oslo", "price": 1.5}, {"city": "Bern", "price": 2}])
        # That the input has no header says nothing of the output.
        rows.write_csv(output := self.output())
        self.assertEqual(self.parts(output), ["city,price\nOslo,1.5\nBern,2.0\n"])
        with self.fails("1 names", "2 columns"):
            faro.read_csv(path, header=False, names=["city"]).count()

    def test_the_advice_is_an_argument_that_works(self):
        rows = 'Oslo,1.5\n"Köln, DE",2\n'
        for text, advice in [
            (f"Sales\n\ncity,price\n{rows}", "skip=2"),
            (f"city,price\n{rows}Total,3.5\n", "footer=True"),
            (f"# by Ada\ncity,price\n{rows}", "comment='#'"),
            (f"city,price\n{rows}Bern\n", "bad='skip'"),
        ]:
            path = self.write("a.csv", text)
            with self.subTest(advice):
                with self.fails("a.csv, line", advice):
                    faro.read_csv(path).collect()
                self.assertEqual(faro.read_csv(path, **eval(f"dict({advice})")).collect(), SALES)
        with self.fails(r"escape='\\'", "escape=False"):
            faro.read_csv(self.write("a.csv", 'a,b\n"5\\" nail",1\n')).take(1)
        with self.fails("separator must be one"):
            faro.read_csv(path, separator="::").write_csv(self.output())

    def test_encodings(self):
        path = self.write("a.csv", "Straße,n\nKöln,1\n".encode("cp1252"))
        self.assertEqual(faro.read_csv(path, encoding="cp1252").collect(), [{"Straße": "Köln", "n": "1"}])
        with self.fails("a.csv", "byte 9", "0xf6", "encoding="):
            faro.read_csv(self.write("a.csv", b"city,n\r\n\nK\xf6ln,1\n")).collect()

    def test_tables_with_other_columns_join_and_unite(self):
        prices = faro.read_csv(self.write("a.csv", "city,price\nOslo,1\nBern,2\n"), types={"price": int})
        lands = faro.read_csv(self.write("b.csv", "land;size;city\nNO;big;Oslo\n"))
        later = faro.read_csv(self.write("c.csv", "Title\ncity,n\nRom,3\n"), skip=1)
        joined = prices.map(lambda row: (row["city"], row["price"])).join(lands.map(lambda row: (row["city"], row["land"])))
        self.assertEqual(joined.collect(), [("Oslo", (1, "NO"))])
        self.assertEqual([list(row.values()) for row in lands.union(later, prices).collect()],
                         [["NO", "big", "Oslo"], ["Rom", "3"], ["Oslo", 1], ["Bern", 2]])

    def test_what_is_written_reads_back_cell_for_cell(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("seed", seed, file=sys.stderr)
        chance = random.Random(seed)
        pieces = ["", "", " ", ",", ";", "\t", "|", '"', "\\", "\n", "\r", "#", "Total", "a", "b", "7", "é", "😀"]
        for names, separator in (["a"], ","), (["a", "b"], "\t"), (["2024", "b, c", "Total"], ","):
            rows = [{name: "".join(chance.choices(pieces, k=chance.randint(1, 3))) for name in names} for _ in range(200)]
            faro.from_items(rows, partitions=3).write_csv(output := self.output(), separator=separator)
            self.assertEqual(faro.read_csv(output, split_size=300).collect(), rows)
            parts = [csv.DictReader(io.StringIO(part, newline=""), delimiter=separator) for part in self.parts(output)]
            self.assertEqual([row for part in parts for row in part], rows)

    def written(self, records, partitions=1, **options):
        faro.from_items(records, partitions=partitions).write_csv(output := self.output(), **options)
        return self.parts(output)

    def test_kinds_of_records(self):
        point = collections.namedtuple("Point", "x y")
        self.assertEqual(self.written([{"a": None, "b": 0.1}, {"b": float("nan"), "a": b"x"}]), ["a,b\n,0.1\nx,\n"])
        self.assertEqual(self.written([point(1, 2), {"y": 4, "x": 3}]), ["x,y\n1,2\n3,4\n"])
        self.assertEqual(self.written([("a", 1), ["b", True]]), ["column1,column2\na,1\nb,True\n"])
        self.assertEqual(self.written(["ab", 5], header=False), ["ab\n5\n"])
        self.assertEqual(self.written([(1, 2), {"y": 3}], 2, columns=["x", "y"]), ["x,y\n1,2\n", "x,y\n,3\n"])
        self.assertEqual(self.written([], columns=["x"]), ["x\n"])

    def test_writing_after_a_shuffle(self):
        counts = faro.from_items(["a", "b", "a"]).count_by_value(partitions=4)
        counts.map(lambda pair: {"word": pair[0], "n": pair[1]}).write_csv(output := self.output(), compress="gzip")
        self.assertCountEqual(faro.read_csv(output / "*.gz").collect(), [{"word": "a", "n": "2"}, {"word": "b", "n": "1"}])

    def test_records_that_disagree_are_refused_within_and_between_parts(self):
        wide = {f"a long name, number {i}": i for i in range(30)}
        for records, options, words in [
            ([{"a": 1}, {"b": 1}], {}, ["columns 'a'", "columns 'b'", "columns="]),
            ([(1, 2), (1, 2, 3)], {}, ["2 cells", "3 cells"]),
            ([wide, {**wide, "z": 1}], {}, ["disagree"]),
            ([{"a": 1, "b": 2}, {"b": 2, "a": 1}], {"header": False}, ["'a', 'b'", "'b', 'a'"]),
        ]:
            for partitions in 1, 2:
                with self.subTest(records=records, partitions=partitions):
                    with self.fails(*words):
                        self.written(records, partitions, **options)
                    self.assertFalse((self.dir / f"out-{self.outputs}/_SUCCESS").exists())
        with self.fails("'b'", "not among columns="):
            self.written([{"a": 1, "b": 2}], columns=["a"])
        with self.fails("names 1", "2 cells"):
            self.written([(1, 2)], columns=["a"])
        with self.fails("NUL"):
            self.written([("a\0b", 2)])

    def test_arrays_are_written_by_their_fields(self):
        numpy = needs("numpy")
        table = numpy.array([(1, 0.5, "2024-01-02T03:04:05")], [("n", "u1"), ("x", "f4"), ("at", "M8[ns]")])
        self.assertEqual(self.written(table), ["n,x,at\n1,0.5,2024-01-02T03:04:05.000000000\n"])
        self.assertEqual(self.written(numpy.eye(2, dtype=int), columns=["a", "b"]), ["a,b\n1,0\n0,1\n"])

    def test_to_numpy(self):
        numpy = needs("numpy")

        def gathered(*sources, **options):
            first, *others = (faro.from_items(source, partitions=2) for source in sources)
            array = first.union(*others).to_numpy(**options)
            return array.dtype, array.tolist()

        grid = numpy.arange(6, dtype="i2").reshape(3, 2)
        self.assertEqual(gathered(grid), (grid.dtype, grid.tolist()))
        self.assertEqual(gathered(grid, [(7, 8)], dtype="f4"), ("f4", [*grid.tolist(), [7, 8]]))
        self.assertEqual(gathered([("a", 1), ("b", 2)]), ("O", [["a", 1], ["b", 2]]))
        self.assertEqual(gathered([2**60 + 1, 0.5]), ("O", [2**60 + 1, 0.5]))
        self.assertEqual(gathered(numpy.array([2**60 + 1]), numpy.array([0.5])), ("O", [2**60 + 1, 0.5]))
        self.assertEqual(gathered([{"a": 1, "b": "x"}]), ([("a", "i8"), ("b", "U1")], [(1, "x")]))
        self.assertEqual(gathered([])[1], [])
        with self.fails("differ in shape", kind=ValueError):
            gathered(grid, numpy.arange(2))
        with self.assertRaises(faro.ResultTooLarge):
            gathered(numpy.zeros(100_000), max_size="100K")

    def test_to_pandas(self):
        numpy, _ = needs("numpy"), needs("pandas")

        def gathered(records, **options):
            return faro.from_items(records, partitions=2).to_pandas(**options).to_dict("list")

        self.assertEqual(gathered([{"id": 2**60 + 1, "a": "x"}, {"a": "y"}]), {"id": [2**60 + 1, None], "a": ["x", "y"]})
        self.assert_same(gathered([("a", 1), ("b", 2)], columns=["k", "n"]), {"k": ["a", "b"], "n": [1, 2]})
        self.assertEqual(gathered(["ab", "cd"], columns=["word"]), {"word": ["ab", "cd"]})
        self.assertEqual(gathered(numpy.array([(1, 2.5), (3, 4.5)], "i4,f4"), columns=["f1"]), {"f1": [2.5, 4.5]})
        self.assertEqual(gathered(numpy.eye(2)), {0: [1, 0], 1: [0, 1]})
        self.assertEqual(gathered([], columns=["a"]), {"a": []})
        with self.fails("2 cells", "3", kind=ValueError):
            gathered([(1, 2), (1, 2, 3)])
        with self.fails("no column 'b'", kind=ValueError):
            gathered([{"a": 1}], columns=["b"])

    def test_mistakes_show_before_any_job(self):
        absent = faro.read_text(self.dir / "absent")
        with mock.patch.dict(sys.modules, pandas=None), self.fails("to_pandas needs pandas", kind=ImportError):
            absent.to_pandas()
        with self.fails("list of names", kind=TypeError):
            faro.read_csv("a.csv", columns="price")
        with self.fails("{'price': float}", kind=TypeError):
            faro.read_csv("a.csv", types={"price": "float"})
        with self.fails("header=False", kind=ValueError):
            faro.read_csv("a.csv", names=["a"])


if __name__ == "__main__":
    unittest.main()
