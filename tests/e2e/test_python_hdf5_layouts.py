"""read_hdf5 of aligned datasets, attributes and sequences; write_hdf5 of rows and arrays."""

import unittest

from python_formats import FormatTest, faro, needs

numpy, h5py = needs("numpy"), needs("h5py")


class Reading(FormatTest):
    def setUp(self):
        super().setUp()
        self.path = self.dir / "*.h5"
        for number in 0, 1:
            with h5py.File(self.dir / f"{number}.h5", "w") as file:
                ids = numpy.arange(2000) + 2000 * number
                file["gas/at"], file["a,b"], file["short"] = numpy.outer(ids, [1, 2]).astype("f4"), ids, [1, 2]
                file["a"], file["b"], file["empty"] = ids * 2, ids * 3, numpy.zeros((0, 2))
                file["short"].attrs["add_offset"] = number + 0.5
                file.attrs.update(time=number / 4, code="é", box=numpy.eye(2, dtype="i2"), ok=True)

    def test_a_list_gives_a_field_for_each(self):
        read = faro.read_hdf5(self.path, ["gas/at", "a,b"], batch_size="4K", split_size="10K").to_numpy()
        self.assertEqual(read.dtype, numpy.dtype([("gas/at", "f4", (2,)), ("a,b", "i8")]))
        self.assertEqual((read["a,b"].tolist(), read["gas/at"][:, 1].tolist()), ([*range(4000)], [*range(0, 8000, 2)]))
        self.assertEqual(faro.read_hdf5(self.path, ["a", "b"]).take(2)[1].tolist(), (2, 3))
        with self.fails("0.h5", "2000 rows", "short has 2"):
            faro.read_hdf5(self.path, ["a", "short"]).count()
        with self.fails("give a list"):
            faro.read_hdf5(self.path, "a,gas/at").count()

    def test_attributes_and_datasets_are_those_of_the_rows_file(self):
        def describe(ids):
            attributes = [faro.hdf5_attribute("/", name, default=None) for name in ("time", "code", "ok", "none")]
            box, short = faro.hdf5_attribute("/", "box"), faro.hdf5_dataset("short")
            return int(ids[0]), *attributes, str(box.dtype), box.tolist(), short.tolist(), faro.hdf5_dataset("empty").shape

        self.assertEqual(
            faro.read_hdf5(self.path, "a", split_size="1G").map_batches(describe).collect(),
            [(4000 * n, n / 4, "é", True, None, "int16", [[1, 0], [0, 1]], [1.5 + n, 2.5 + n], (0, 2)) for n in (0, 1)],
        )

    def test_files_without_the_dataset_can_be_passed_over(self):
        with h5py.File(self.dir / "2.h5", "w") as file:
            file["b"] = [1]
        with self.fails("2.h5", "optional=True"):
            faro.read_hdf5(self.path, "gas/at").count()
        self.assertEqual(faro.read_hdf5(self.path, ["gas/at", "a"], optional=True).count(), 4000)
        for names in "typo", ["a", "b"]:
            with self.fails(".h5"):
                faro.read_hdf5(self.path, names, optional=True).count()

    def test_netcdfs_list_of_one_text_is_a_text(self):
        with h5py.File(self.dir / "0.h5", "a") as file:
            file.attrs["units"] = ["°C"]
        units = faro.read_hdf5(self.dir / "0.h5", "short").map(lambda _: faro.hdf5_attribute("/", "units")).take(1)
        self.assertEqual([(type(text), text) for text in units], [(str, "°C")])

    def test_no_current_file_and_no_such_attribute(self):
        rows = faro.read_hdf5(self.path, "short")
        with self.fails("no attribute 'Time'", "ok, time"):
            rows.map(lambda _: faro.hdf5_attribute("/", "Time")).count()
        with self.fails("no current HDF5 file"):
            rows.map(lambda _: faro.hdf5_attribute("/", "time")).distinct().map(lambda _: faro.hdf5_dataset("a")).count()
        with self.assertRaisesRegex(faro.Error, "no current HDF5 file"):
            faro.hdf5_dataset("a")

    def test_sequences_are_arrays(self):
        with h5py.File(path := self.dir / "ragged", "w") as file:
            hits = file.create_dataset("hits", (3,), h5py.vlen_dtype("f4"))
            hits[0], hits[2] = [1, 2], [3, 4]
            events = file.create_dataset("events", (1,), [("n", "i1"), ("hits", h5py.vlen_dtype("i8"))])
            events[0] = 7, numpy.array([2**60 + 1])
        read = faro.read_hdf5(path, "hits").collect()
        self.assertEqual([(row.dtype, row.tolist()) for row in read], [("f4", [1, 2]), ("f4", []), ("f4", [3, 4])])
        event, = faro.read_hdf5(path, "events").collect()
        self.assertEqual((event["n"], event["hits"].tolist()), (7, [2**60 + 1]))


class Writing(FormatTest):
    def written(self, records, **options):
        faro.from_items(records, partitions=3).write_hdf5(output := self.output(), **options)
        file = h5py.File(output / "all.h5" if output.is_dir() else output)
        self.addCleanup(file.close)
        return file

    def assert_array(self, dataset, expected):
        self.assertEqual(dataset.dtype, expected.dtype)
        numpy.testing.assert_array_equal(dataset[:], expected, strict=True)

    def test_rows_of_several_values(self):
        cube = numpy.arange(30_000 * 6).reshape(-1, 2, 3)
        self.assert_array(self.written(cube.astype("f4"), compress="gzip")["values"], cube.astype(float))
        self.assert_array(self.written(cube, single_file=True)["values"], cube)
        self.assert_array(self.written([(1, 2.5, 3), [4, 5, 0.5]])["values"], numpy.array([[1, 2.5, 3], [4, 5, 0.5]]))
        file = self.written([("b", ["x", ""]), ("a", ("é", "y"))], attributes={"n": 2})
        self.assertEqual((file["keys"].asstr()[:].tolist(), file["values"].attrs["n"]), (["b", "a"], 2))
        self.assertEqual(file["values"].asstr()[:].tolist(), [["x", ""], ["é", "y"]])

    def test_the_joined_file_keeps_the_order_of_a_sort(self):
        faro.from_items([(n, -n) for n in range(4)]).sort_by(lambda pair: pair[1], partitions=4).write_hdf5(self.dir / "out")
        with h5py.File(self.dir / "out/all.h5") as file:
            self.assertEqual(file["keys"][:].tolist(), [3, 2, 1, 0])

    def test_the_joined_file_is_in_key_order_after_a_step_by_key(self):
        for keys in [-70000, -1, 0, 5, 300, 2**40], ["", "a", "ab", "b", "ccc", "é"], [-2.5, 0.25, 1.5, 1e30]:
            faro.from_items(keys[::-1]).count_by_value(partitions=2).write_hdf5(output := self.output())
            self.assertEqual(faro.read_hdf5(output / "all.h5", "keys").collect(), keys)

    def test_an_array_from_cells_and_blocks(self):
        attributes = {"units": "1", "box": numpy.array([0.5, 2]), "/Header/Step": numpy.int32(7), "one": [1]}
        cells = [((1, 0, 2), 5.5), (0, numpy.ones((2, 3), "f4")), ((1, 1), [7.0, 8.0, 9.0])]
        file = self.written(cells, shape=(2, 2, 3), name="grid/x", attributes=attributes)
        self.assert_array(file["grid/x"], numpy.array([[[1] * 3] * 2, [[numpy.nan, numpy.nan, 5.5], [7, 8, 9]]]))
        self.assertEqual({name: numpy.array(value).tolist() for name, value in file["grid/x"].attrs.items()},
                         {"units": "1", "box": [0.5, 2], "one": [1]})
        self.assertEqual(file["Header"].attrs["Step"], 7)
        self.assert_array(self.written([(2, 2**60 + 1)], shape=3, fill=-1)["values"], numpy.array([-1, -1, 2**60 + 1]))
        large = numpy.arange(400_000.0).reshape(2, -1)
        self.assert_array(self.written([(1, large[1]), (0, large[0])], shape=large.shape)["values"], large)

    def test_what_does_not_fit_the_array_is_refused(self):
        for records, words in [
            ([((0, 1), 1.0), ((0, 1), 2.0)], ["(0, 1) is written twice"]),
            ([((0, 3), 1.0)], ["(0, 3) lies outside"]),
            ([((-1, 0), 1.0)], ["(-1, 0) lies outside"]),
            ([((0.5, 0), 1.0)], ["an index is an integer"]),
            ([(0, [1.0, 2.0])], ["(3,), not (2,)"]),
            ([(0, [1, 2, 3])], ["3 of the array's cells", "(1, 0)", "fill=0"]),
            ([((0, 0), 1), ((0, 1), 0.5)], ["dtype=float"]),
        ]:
            with self.subTest(records=records), self.fails(*words):
                self.written(records, shape=(2, 3))
            self.assertFalse((self.dir / f"out-{self.outputs}").exists())


if __name__ == "__main__":
    unittest.main()
