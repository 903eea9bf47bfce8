"""HDF5 as tables of SQL and as its output, with h5py as the independent reader and writer."""

import unittest

from duck import needs_duckdb
from hdf5_harness import h5py, netCDF4, np
from sql_files_harness import SMALL_SPLITS, FilesTest

TO_HDF5 = "--output-format", "hdf5"


@needs_duckdb
@unittest.skipUnless(h5py, "needs h5py: install python3-h5py, or set PYTHON to one that has it")
class Hdf5Test(FilesTest):
    def save(self, name, datasets, **options):
        with h5py.File(self.dir / name, "a") as file:
            for path, data in datasets.items():
                file.create_dataset(path, data=data, **options)


class Input(Hdf5Test):
    def test_datasets_of_equal_length_are_columns(self):
        for part in range(3):
            ids = np.arange(part * 5000, part * 5000 + 5000)
            sets = {"p/id": ids.astype("i4" if part == 0 else ">i8"), "p/at": np.outer(ids, [1, 2, 3]).astype("f4")}
            self.save(f"snap{part}.h5", sets, chunks=True, compression="gzip")
            self.save(f"snap{part}.h5", {"time": 0.5})
        self.assertEqual(self.types("'snap*.h5'"), {"at": "FLOAT[3]", "id": "BIGINT"})
        run = self.sql("SELECT count(*), sum(id), sum((\"at\"[3] = 3 * id)::INT) FROM 'snap*.h5'", *SMALL_SPLITS)
        self.assertEqual(run.stdout.split()[-1], f"15000,{sum(range(15000))},15000")
        self.assertIn("/time", run.stderr)
        self.assertEqual(self.rows("SELECT count(*) FROM 'snap*.h5'", *SMALL_SPLITS), [["15000"]])
        self.assertEqual(self.rows("SELECT id FROM 'snap*.h5'", *SMALL_SPLITS), [[str(n)] for n in range(15000)])

    def test_choosing_datasets(self):
        self.save("a.h5", {"gas/m": [1.0, 2.0], "gas/T, K": [3, 4], "dust/m": [5.0, 6.0], "stars/m": [7.0]})
        self.save("b.h5", {"gas/m": [8.0], "gas/T, K": [9]})
        self.assert_refused("FROM 'a.h5'", "/gas/m (2)", "/stars/m (1)", "read_hdf5")
        self.assertEqual(self.rows("FROM read_hdf5('?.h5', 'gas')"), [["3", "1.0"], ["4", "2.0"], ["9", "8.0"]])
        both = self.types("read_hdf5('a.h5', datasets = ['/gas/m', '/dust/m', '/gas/T, K'])")
        self.assertEqual(list(both), ["gas/m", "dust/m", "T, K"])
        self.assert_refused("FROM read_hdf5('?.h5', '/stars')", "b.h5 has no dataset", "hdf5.optional")
        self.assertEqual(self.rows("FROM '?.h5'", "-D", "hdf5.dataset=/stars", "-D", "hdf5.optional=true"), [["7.0"]])
        self.assert_refused("FROM read_hdf5('a.h5', '/gaz')", "has no dataset '/gaz'", "/gas/m")
        self.assert_refused("FROM read_hdf5('a.h5', sets = 'x')", "no option 'sets'", "datasets")

    def test_types(self):
        record = [("id", "u8"), ("ok", "?"), ("tag", "S4"), ("pos", [("x", "f4"), ("ys", "i2", (2,))]), ("é", "f2")]
        self.save("records.h5", {"events": np.array([(2**64 - 1, True, b"ab", (0.5, (1, 2)), 1.5)], record)})
        self.assertEqual(self.rows("FROM 'records.h5'"), [[str(2**64 - 1), "true", "ab", "{'x': 0.5, 'ys': [1, 2]}", "1.5"]])
        self.assertEqual(self.rows("SELECT é, pos.ys[2] FROM 'records.h5'"), [["1.5", "2"]])
        ragged = np.array([np.array([1, 2], "i8"), np.array([], "i8")], h5py.vlen_dtype("i8"))
        sets = {"a": ragged, "b": np.array(["blå", ""], h5py.string_dtype()), "c": np.arange(8).reshape(2, 2, 2)}
        self.save("t.h5", {**sets, "d": [1 + 2j, 3j], "e": np.ones((2, 5000)), "f": [-(2**63), 2**63 - 1]})
        types = "BIGINT[]", "VARCHAR", "BIGINT[2][2]", "STRUCT(r DOUBLE, i DOUBLE)", "DOUBLE[]", "BIGINT"
        self.assertEqual(self.types("'t.h5'"), dict(zip("abcdef", types)))
        self.assertEqual(
            self.rows("SELECT a, b, c, d.i, list_sum(e), f FROM 't.h5'"),
            [
                ["[1, 2]", "blå", "[[0, 1], [2, 3]]", "2.0", "5000.0", str(-(2**63))],
                ["[]", "", "[[4, 5], [6, 7]]", "3.0", "5000.0", str(2**63 - 1)],
            ],
        )

    def test_what_does_not_fit_names_its_file(self):
        self.save("a.h5", {"n": [0.5], "s": [b"x"]})
        self.save("b.h5", {"n": [2**53 + 1], "s": [b"\xff"]})
        self.assert_refused("SELECT n FROM '?.h5'", "b.h5: column 'n' is BIGINT there and DOUBLE in the table")
        self.assert_refused("SELECT s FROM '?.h5'", "b.h5, dataset /s", "not UTF-8")
        self.write("cut.h5", (self.dir / "a.h5").read_bytes()[:1000])
        self.assert_refused("FROM 'cut.h5'", "cut.h5")

    @unittest.skipUnless(netCDF4, "needs netCDF4")
    def test_netcdf(self):
        with netCDF4.Dataset(self.dir / "t.nc", "w") as file:
            for name in "time", "lat":
                file.createDimension(name, 2)
                file.createVariable(name, "i4", name)[:] = [10, 20]
            file.createVariable("count", "i2", "time", fill_value=-1)[:] = [-1, 5]
            packed = file.createVariable("tas", "i2", ("time", "lat"), fill_value=-99)
            packed.scale_factor = 0.5
            packed[:] = np.ma.array([[1.5, 0], [2, 3]], mask=[[0, 1], [0, 0]])
        self.assertEqual(self.rows("FROM 't.nc'"), [["", "[1.5, NULL]", "10"], ["5", "[2.0, 3.0]", "20"]])
        self.assertEqual(self.rows("SELECT count FROM read_hdf5('t.nc', as_stored = true)"), [["-1"], ["5"]])


class Output(Hdf5Test):
    VALUES = {
        "z": "i",
        "flag": "i % 2 = 0",
        "byte": "(i % 256)::UTINYINT",
        "real": "CASE WHEN i = 4 THEN 'nan' ELSE i / 4 END::FLOAT",
        "text": "repeat('é', i % 20)",
        "total": "i::HUGEINT << 40",
        "price": "(i / 100 - 20)::DECIMAL(20,2)",
        "day": "DATE '1960-01-01' + i::INT",
        "moment": "TIMESTAMP '2026-01-01' + to_microseconds(i)",
        "instant": "TIMESTAMPTZ '2026-01-01 00:00:00+02' + to_hours(i)",
        "id": "md5(i::VARCHAR)::UUID",
        "doc": "to_json({'n': i})",
        "grid": "array_value(array_value(i, 1), array_value(2, i), array_value(i, i))",
        "pair": "[i, -i]",
        "a, b": "range(i % 3)",
    }

    def setUp(self):
        super().setUp()
        self.table("t", "FROM range(5000) t(i)")
        nullable = {name: f"CASE WHEN i < 3000 OR i % 7 > 0 THEN {value} END" for name, value in self.VALUES.items()}
        nullable.update(grid=self.VALUES["grid"], pair=f"({nullable['pair']})::BIGINT[2]")
        items = (f'{value} AS "{name}"' for name, value in nullable.items())
        self.query = f"SELECT {', '.join(items)} FROM 't/*.parquet'"
        self.sql(self.query, "-o", "out", *TO_HDF5, "--split-size", "2K", "--compress", "gzip")

    def test_rows_come_back_as_they_were(self):
        self.sql(self.query, "-o", "one.h5")
        self.assertGreater(len(list((self.dir / "out").glob("part-*.h5"))), 1)
        expected = self.db.query(self.query)
        printed = self.agree(self.query).stdout
        for path in "out", "out/all.h5", "one.h5":
            self.assertEqual(list(self.types(f"'{path}'").items()), list(zip(expected.names, expected.types)))
            self.assertTrue(self.sql(f"FROM '{path}'", *SMALL_SPLITS).stdout == printed, path)

    def test_h5py_reads_them(self):
        with h5py.File(self.dir / "out/all.h5") as file:
            self.assertEqual(set(file), {*self.VALUES, "_nulls"})
            self.assertEqual(list(np.flatnonzero(file["_nulls/z"])), list(range(3003, 5000, 7)))
            self.assertEqual([file["z"][3002], file["z"][3003], *file["z"].attrs["_FillValue"]], [3002, -(2**63), -(2**63)])
            self.assertNotIn("_FillValue", file["byte"].attrs)
            self.assertEqual((file["flag"].dtype, file["grid"].shape), (bool, (5000, 3, 2)))
            self.assertEqual((file["price"][1], file["text"].asstr()[2], list(file["a, b"][2])), (-19.99, "éé", [0, 1]))
            self.assertEqual((file["day"][0], file["day"].attrs["units"]), (-3653, "days since 1970-01-01"))
            self.assertTrue(np.isnan(file["price"][3003]))


class OtherOutput(Hdf5Test):
    def test_what_cannot_be_kept_is_refused(self):
        for item, words in [
            ("{'a': 1} AS s", "column 's', which is STRUCT(a INTEGER)"),
            ("INTERVAL 1 DAY AS span", "cast it to VARCHAR"),
            ("[1, NULL] AS l", "a NULL within a list"),
            ("1::HUGEINT << 63 AS n", "more than the 64 bits"),
            ("1234567890.123456 AS d", "more than the 15 digits"),
            ("'a' || chr(0) AS t", "has a NUL"),
            ("1 / 2", "another name with AS"),
        ]:
            self.assert_refused(f"SELECT {item}", words, options=("-o", f"{len(words)}-{len(item)}.h5"))

    def test_no_rows_and_partitions(self):
        self.sql("SELECT 1 AS n, 'x' AS s WHERE false", "-o", "none", *TO_HDF5)
        self.assertEqual(self.sql("FROM 'none'").stdout, "n,s\n")
        self.sql("SELECT i AS n, i % 2 AS k FROM range(4) t(i)", "-o", "by", *TO_HDF5, "--partition-by", "k")
        self.assertEqual(self.rows("FROM 'by' WHERE k = 1"), [["1", "1"], ["3", "1"]])


if __name__ == "__main__":
    unittest.main()
