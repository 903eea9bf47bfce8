"""read_hdf5 of aligned datasets, attributes and sequences."""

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


if __name__ == "__main__":
    unittest.main()
