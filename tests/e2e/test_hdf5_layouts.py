"""Files as simulations and models write them: aligned datasets, attributes, and variable-length sequences."""

import subprocess
import unittest

from harness import ROOT
from hdf5_harness import JOBS, Hdf5Test, h5py, netCDF4, np


def choose(names):
    return "-D", f"hdf5.dataset={names}"


def ragged(rows, kind):
    array = np.empty(len(rows), h5py.vlen_dtype(kind))
    for i, row in enumerate(rows):
        array[i] = np.array(row, kind)
    return array


class Layouts(Hdf5Test):
    def contents(self, source, status=0, **params):
        """The pairs that jobs/file_contents.c writes."""
        if not (self.dir / "contents.so").exists():
            flags = "-shared", "-fPIC", f"-I{ROOT}/include", "-o", self.dir / "contents.so"
            subprocess.check_call(["cc", *flags, JOBS / "file_contents.c"])
        options = [word for name, value in params.items() for word in ("-D", f"{name.replace('_', '.')}={value}")]
        self.last = self.faro("run", "contents.so", *options, source, output := self.new_output(), status=status)
        return None if status else [(int(key), value) for key, value in self.table(output)]

    def values(self, source, **params):
        return [value for _, value in self.contents(source, **params)]


class Aligned(Layouts):
    def test_rows_stay_together_whatever_the_chunks_and_splits(self):
        count = 5000
        self.save("a.h5", np.arange(3 * count).reshape(-1, 3), "gas/at", chunks=(700, 1), compression="gzip")
        self.save("a.h5", np.arange(count, dtype="i2"), "gas/id", chunks=(97,))
        self.save("a.h5", [f"n{n}" for n in range(count)], "name")
        rows = self.rows("a.h5", *choose("name,/gas/at, gas/id"), "--split-size", "30K", "-D", "hdf5.slab.size=3K")
        self.assertEqual(rows, [[f"n{n}", *map(str, (3 * n, 3 * n + 1, 3 * n + 2, n))] for n in range(count)])
        self.assertGreater(self.last.counter("TOTAL_LAUNCHED_MAPS"), 1)

    def test_splits_end_between_the_chunks_of_all(self):
        self.save("a.h5", np.zeros(2400), "x", chunks=(200,))
        self.save("a.h5", np.zeros(2400), "y", chunks=(300,))
        self.rows("a.h5", *choose("x,y"), "--split-size", "1K")
        self.assertEqual((self.last.counter("TOTAL_LAUNCHED_MAPS"), self.last.counter("BYTES_READ")), (4, 2400 * 16))

    def test_long_strings_shorten_the_slab_of_each(self):
        self.save("a.h5", np.arange(12), "n")
        self.save("a.h5", [chr(97 + n) * (3 << 20) for n in range(12)], "text")
        job = "streaming", "--input-format", "hdf5", "-numReduceTasks", 0, "-mapper", "cut -c1-4"
        self.faro(*job, *choose("n,text"), "-input", "a.h5", "-output", "out")
        self.assertEqual([(n, text[0]) for n, text in self.table("out")], [(str(n), chr(97 + n)) for n in range(12)])

    def test_the_chunks_of_all_count_against_the_memory(self):
        for name in "abcdef":
            self.save("a.h5", None, name, shape=(1 << 20,), dtype="f8", chunks=(1 << 20,), compression="gzip")
        options = "run", "histogram", "--slots", 1, "--memory", "128M", "-D", "min=0", "-D", "max=1"
        self.faro(*options, *choose("a"), "a.h5", "one")
        self.assert_clear(self.faro(*options, *choose("a,b,c,d,e,f"), "a.h5", "all", status=1), "a.h5", "--memory")

    def test_a_field_names_a_dataset_or_all(self):
        self.save("a.h5", [[1, 2], [3, 4]], "gas/at")
        self.save("a.h5", [2**53 + 1, 7], "gas/id")
        self.save("a.h5", np.array([(5, 6), (8, 9)], [("id", "i4"), ("age", "f4")]), "stars/at")
        names = {"hdf5_dataset": "/gas/at,/gas/id,/stars/at"}
        for field, expected in ("gas/at", "1 2 3 4"), ("/stars/at.age", "6 9"), ("at.id", "5 8"):
            self.assertEqual(self.values("a.h5", field=field, **names), expected.split())
        self.assertEqual(self.values("a.h5", hdf5_fields="age", **names), f"1 2 {2**53 + 1} 6 3 4 7 9".split())
        for field, words in ("at", "more than one"), ("mass", "names none"):
            self.contents("a.h5", 1, field=field, **names)
            self.assert_clear(self.last, "a.h5", "/gas/id", words)

    def test_names_with_commas(self):
        for name, value in ("a,b", 1), ("c", 2):
            self.save("a.h5", [value], name)
        self.assertEqual(self.rows("a.h5", *choose("a,b")), [["1"]])
        self.assertEqual(self.rows("a.h5", *choose(r"c,a\,b")), [["2", "1"]])

    def test_rows_that_differ_are_refused(self):
        self.save("a.h5", np.zeros((5, 3)), "x")
        self.save("a.h5", np.zeros(4), "y")
        self.assert_refused("a.h5", choose("x,y"), "a.h5", "x has 5 rows", "y has 4")
        self.assert_refused("a.h5", choose("x,z"), "no dataset 'z'", "/x, /y")

    def test_raw_data_in_another_file_can_be_read_twice_at_once(self):
        np.arange(3.0).tofile(self.dir / "raw")
        self.save("a.h5", shape=(3,), dtype="f8", external=[("raw", 0, 24)])
        self.assertEqual(self.values("a.h5", object="d"), ["0", "1", "2"])

    @unittest.skipUnless(netCDF4, "needs python3-netcdf4")
    def test_each_netcdf_variable_is_unpacked_by_its_own_attributes(self):
        with netCDF4.Dataset(self.dir / "a.nc", "w") as file:
            file.createDimension("time", None)
            time = file.createVariable("time", "i4", "time")
            time.units = "days"
            time[:] = [10, 20, 30]
            heat = file.createVariable("heat", "i2", "time", fill_value=-1)
            heat.scale_factor = 0.5
            heat[:2] = [1.5, 4]
        self.assertEqual(self.rows("a.nc", *choose("time,heat")), [["10", "1.5"], ["20", "4.0"], ["30", "NaN"]])
        self.assertEqual(self.values("a.nc", hdf5_dataset="time", object="heat"), ["1.5", "4", "nan"])
        units = {"object": "time", "attribute": "units", "as": "texts"}
        self.assertEqual(self.values("a.nc", hdf5_dataset="time", **units), ["days"])


class Wholes(Layouts):
    def setUp(self):
        super().setUp()
        for number in 1, 2:
            with h5py.File(self.dir / self.save(f"in/{number}.h5", [0]), "a") as file:
                file.create_group("Header").attrs.update(
                    Time=number / 4, Counts=np.array([2**60 + number, 3], ">u8"), Names=["a", "é"], Code=np.bytes_("G4"),
                    Nothing=h5py.Empty("f4"),
                )  # fmt: skip

    def header(self, attribute, kind, status=0):
        pairs = self.contents("in", status, hdf5_dataset="d", object="/Header", attribute=attribute, **{"as": kind})
        return pairs and [value for _, value in pairs]

    def test_each_file_gives_its_own(self):
        self.assertEqual(self.header("Time", "1"), ["0.25", "0.5"])
        self.assertEqual(self.header("Counts", "longs"), [str(2**60 + 1), "3", str(2**60 + 2), "3"])
        self.assertEqual(self.header("Names", "texts") + self.header("Code", "texts"), ["a", "é"] * 2 + ["G4"] * 2)
        self.assertEqual(self.header("Nothing", "doubles"), [])

    def test_asking_whether_it_is_there(self):
        self.assertEqual(self.header("Time", "has") + self.header("time", "has"), ["1", "1", "0", "0"])
        self.assertEqual(self.values("in/1.h5", object="/no/such", **{"as": "has"}), ["0"])

    def test_what_is_missing_or_a_misfit_is_named(self):
        for attribute, kind, words in [
            ("time", "1", ["no attribute 'time'", "Names, Nothing, Time"]),
            ("Counts", "1", ["Counts of /Header has 2 values"]),
            ("Code", "doubles", ["attribute Code of /Header", "holds strings"]),
        ]:
            self.header(attribute, kind, 1)
            self.assert_clear(self.last, ".h5", *words)
        self.contents("in", 1, object="/Head", attribute="Time")
        self.assert_clear(self.last, "no group or dataset '/Head'")
        self.contents("in", 1, early=1)
        self.assert_clear(self.last, "current file")

    def test_a_large_dataset_is_refused_before_it_is_read(self):
        self.save("in/1.h5", None, "huge", shape=(1 << 36,), dtype="f8", chunks=(1000,))
        self.contents("in/1.h5", 1, hdf5_dataset="d", object="huge")
        self.assert_clear(self.last, "dataset huge", "read whole", "faro.record.maxsize")


class Sequences(Layouts):
    def setUp(self):
        super().setUp()
        self.lists = [list(range(n, n + n % 5)) for n in range(300)]
        self.save("a.h5", ragged(self.lists, ">i2"), "hits", chunks=(40,))
        self.save("a.h5", np.arange(300), "id")

    def test_a_sequence_is_one_field_of_a_line(self):
        rows = self.rows("a.h5", *choose("hits,id"), "--split-size", "2K")
        self.assertEqual(rows, [[",".join(map(str, hits)), str(n)] for n, hits in enumerate(self.lists)])

    def test_a_job_gets_the_values_and_the_length_of_each_row(self):
        pairs = [(n, str(hit)) for n, hits in enumerate(self.lists) for hit in hits]
        self.assertEqual(self.contents("a.h5", hdf5_dataset="id,hits", field="hits"), pairs)
        whole_rows = [(n, str(value)) for n, hits in enumerate(self.lists) for value in [*hits, n]]
        self.assertEqual(self.contents("a.h5", hdf5_dataset="hits,id"), whole_rows)

    def test_compounds_within_and_around(self):
        hit = np.dtype([("x", "f4"), ("cell", "u8")])
        events = np.empty(2, [("n", "i1"), ("hits", h5py.vlen_dtype(hit))])
        events[0], events[1] = (1, np.array([(0.5, 2**53 + 1), (2, 3)], hit)), (2, np.array([(4, 5)], hit))
        self.save("b.h5", events)
        self.assertEqual(self.rows("b.h5"), [["1", f"0.5,{2**53 + 1},2.0,3"], ["2", "4.0,5"]])
        self.assertEqual(self.contents("b.h5", field="hits.cell"), [(0, str(2**53 + 1)), (0, "3"), (1, "5")])

    def test_histogram_counts_them_and_kmeans_refuses_them(self):
        self.faro("run", "histogram", *choose("hits"), "-D", "bins=1", "a.h5", "out")
        self.assertEqual(int(self.table("out")[0][1]), sum(map(len, self.lists)))
        refused = self.faro("run", "kmeans", *choose("hits"), "-D", "k=2", "a.h5", "means", status=1)
        self.assert_clear(refused, "dataset hits", "variable-length sequences")
