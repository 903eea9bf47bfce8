"""read_hdf5 and write_hdf5, against h5py and netCDF4."""

import resource
import unittest

from python_formats import FormatTest, faro, needs

numpy, h5py = needs("numpy"), needs("h5py")


class Hdf5(FormatTest):
    def save(self, name="a.h5", **datasets):
        with h5py.File(self.dir / name, "w") as file:
            for key, data in datasets.items():
                file[key] = data
        return self.dir / name

    def assert_array(self, actual, expected):
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        self.assert_same(actual.tolist(), expected.tolist())

    def test_arrays_have_the_type_and_the_shape_of_the_file(self):
        arrays = {code: numpy.arange(-3, 9).reshape(2, 3, 2).astype(code) for code in "i1 u2 >i4 u8 f2 >f4 f8 ? c8".split()}
        path = self.save(**arrays, scalar=2.5, empty=numpy.zeros((0, 2)))
        sources = [faro.read_hdf5(path, name) for name in [*arrays, "empty", "scalar"]]
        *batches, scalar = sources[0].union(*sources[1:]).map_batches(lambda array: (array,)).collect()
        self.assertEqual(len(batches), len(arrays))
        for (batch,), array in zip(batches, arrays.values()):
            self.assert_array(batch, array.astype(array.dtype.newbyteorder("=")))
        self.assert_array(scalar[0], numpy.array([2.5]))

    def test_compounds_and_strings(self):
        inner = [("x", "f2"), ("tags", "S3", (2,))]
        fields = [("id", "i8"), ("größe", "f4", (2,)), ("ok", "?"), ("name", h5py.string_dtype()), ("at", inner)]
        events = numpy.array([(2**60 + 1, (1, 2), True, "Köln", (0.5, (b"a", b"abc"))), (2, (3, 4), False, "", (1, (b"", b"z")))],
                             numpy.dtype(fields, align=True))
        path = self.save(events=events, words=numpy.array([["a", "é"], ["", "b"]], h5py.string_dtype()), latin=[b"K\xf6ln"])
        read = faro.read_hdf5(path, "events").to_numpy()
        self.assertEqual(read.dtype.names, events.dtype.names)
        for name in "id", "größe", "ok":
            self.assert_array(read[name], events[name])
        self.assertEqual(read["name"].tolist(), ["Köln", ""])
        self.assert_array(read["at"]["x"], events["at"]["x"])
        self.assertEqual(read["at"]["tags"].tolist(), [["a", "abc"], ["", "z"]])
        self.assert_array(faro.read_hdf5(path, "events", fields=["ok", "id"]).to_numpy(),
                          numpy.array([(True, 2**60 + 1), (False, 2)], [("ok", "?"), ("id", "i8")]))
        self.assert_array(faro.read_hdf5(path, "events", fields="größe").to_numpy(), events["größe"])
        self.assertEqual(faro.read_hdf5(path, "words").map(list).collect(), [["a", "é"], ["", "b"]])
        self.assertEqual(faro.read_hdf5(path, "latin", encoding="cp1252").collect(), ["Köln"])
        with self.fails("dataset=NAME", "/events"):
            faro.read_hdf5(path).count()
        with self.fails("faro.read_hdf5"):
            faro.read_text(path).count()

    def test_arrays_that_are_kept_stay_as_they_were(self):
        path = self.save(x=numpy.arange(50_000))
        rows = faro.read_hdf5(path, batch_size="8K", split_size="200K")
        # The views outlive their arrays, and a list of them outlives the slabs that come after.
        views = rows.map_batches(lambda array: [[array[1:-1:2]]]).reduce(lambda a, b: a + b)
        sizes = [2 * len(view) + 2 for view in views]
        self.assertGreater(len(views), 40)
        self.assertEqual([int(view[0]) for view in views], list(1 + numpy.cumsum([0] + sizes[:-1])))

    def test_slabs_are_not_copied_and_can_be_changed(self):
        rows = faro.read_hdf5(self.save(x=numpy.arange(50_000.0)), batch_size="8K", split_size="1G")

        def look(array):
            array += 1
            return type(array.base).__name__, array.sum()

        owners, sums = zip(*rows.map_batches(look).collect())
        self.assertEqual((set(owners), len(sums), sum(sums)), ({"bytearray"}, 49, 50_000 * 50_001 / 2))

    def test_temporaries_take_no_fresh_pages(self):
        def faults(array):
            (array * array + array * 2).sum()
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt

        counts = faro.read_hdf5(self.save(x=numpy.zeros(3 << 20)), split_size="1G").map_batches(faults).collect()
        self.assertLess(counts[-1] - counts[4], (1 << 20) / resource.getpagesize())

    def test_netcdf_conventions(self):
        netcdf = needs("netCDF4")
        with netcdf.Dataset(path := self.dir / "a.nc", "w") as file:
            file.createDimension("t", 3)
            file.createDimension("letters", 4)
            for name, code, fill, attributes in [
                ("packed", "i2", -1, {"scale_factor": 0.5, "add_offset": 10.0}),
                ("counts", "i4", -1, {}),
                ("whole", "i4", None, {}),
                ("unsigned", "i1", None, {"_Unsigned": "true"}),
                ("wide", "i8", 3, {"add_offset": 2**60}),
            ]:
                variable = file.createVariable(name, code, "t", fill_value=fill)
                variable[:] = [3, -1, 5] if name != "counts" else numpy.ma.masked_equal([3, -1, 5], -1)
                variable.setncatts(attributes)
            names = file.createVariable("names", "S1", ("t", "letters"))
            names._Encoding = "utf-8"
            names[:] = numpy.array(["ab", "", "cdef"], "S4")
        for name, expected in [
            ("packed", numpy.array([11.5, numpy.nan, 12.5])),
            ("counts", numpy.array([3, numpy.nan, 5])),
            ("whole", numpy.array([3, -1, 5], "i4")),
            ("unsigned", numpy.array([3, 255, 5], "u1")),
            ("names", numpy.array(["ab", "", "cdef"], "O")),
        ]:
            self.assert_array(faro.read_hdf5(path, name).to_numpy(), expected)
        self.assert_array(faro.read_hdf5(path, "packed", unpack=False).to_numpy(), numpy.array([3, -1, 5], "i2"))
        with self.fails("a.nc", "too large", "unpack=False"):
            faro.read_hdf5(path, "wide").count()

    def test_a_function_can_use_h5py_on_the_file_that_is_being_read(self):
        path = self.save(x=numpy.arange(3000), factor=2, unit="m")

        def scaled(array):
            with h5py.File(path) as file:
                return int(array.sum() * file["factor"][()]) * len(file["unit"][()])

        self.assertEqual(faro.read_hdf5(path, "x", batch_size="8K").map_batches(scaled).sum(), 2999 * 3000)

    def written(self, dataset, **options):
        dataset.write_hdf5(output := self.output(), **options)
        with h5py.File(output / "all.h5") as file:
            return {name: file[name][:].tolist() for name in file}

    def test_writing(self):
        def items(records):
            return faro.from_items(records, partitions=3)

        self.assert_same(self.written(items([2**63 - 1, -2**63, True]).filter(lambda n: n != 1)), {"values": [2**63 - 1, -2**63]})
        self.assert_same(self.written(items(numpy.arange(20_000, dtype="f4")), compress="gzip"),
                         {"values": [float(n) for n in range(20_000)]})
        self.assertEqual(faro.read_hdf5(self.dir / f"out-{self.outputs}").sum(), 19_999 * 10_000)
        self.assert_same(self.written(items(["é", "b", "é"]).count_by_value().sort_by(partitions=4)),
                         {"keys": [b"b", "é".encode()], "values": [1, 2]})
        self.assert_same(self.written(items([(1, 2), (2, 0.5), (3, None)]), dtype=float),
                         {"keys": [1, 2, 3], "values": [2.0, 0.5, float("nan")]})
        self.assertEqual(self.written(items([2**64, "x"]), dtype=str), {"values": [b"18446744073709551616", b"x"]})

    def test_what_does_not_fit_is_refused(self):
        for records, partitions, options, words in [
            ([1, 0.5], 1, {}, ["integers as values", "floats as values", "dtype=float"]),
            ([1, 0.5], 2, {}, ["integers as values", "floats as values", "dtype=float"]),
            ([(1, 1), 1], 2, {}, ["integers as keys"]),
            ([2**63], 1, {}, ["does not fit"]),
            (numpy.array([2**63], "u8"), 1, {}, ["does not fit"]),
            (numpy.array([2**53 + 1]), 1, {"dtype": float}, ["would round"]),
            ([{"a": 1}], 1, {}, ["no place for"]),
            ([[1, 2], [1, 2, 3]], 2, {}, ["rows of 2 integers", "rows of 3 integers"]),
            ([[[1], [2, 3]]], 1, {}, ["differ in length"]),
            ([[1, "a"]], 1, {}, ["numbers and text"]),
            ([1], 1, {"compress": "zstd"}, ["gzip"]),
        ]:
            with self.subTest(records=records), self.fails(*words):
                self.written(faro.from_items(records, partitions=partitions), **options)
            self.assertFalse((self.dir / f"out-{self.outputs}/_SUCCESS").exists())


if __name__ == "__main__":
    unittest.main()
