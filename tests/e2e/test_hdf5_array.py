"""Output as one array of a given shape, and the recipes of docs/hdf5.md, against NumPy."""

import re
import unittest

import test_course
from harness import ROOT
from hdf5_harness import Hdf5Test, h5py, netCDF4, np
from python_harness import needs

PAGE = (ROOT / "docs/hdf5.md").read_text()


def section(title):
    return re.search(rf"^### {title}\n.*?(?=^##+ )", PAGE, re.MULTILINE | re.DOTALL)[0]


class Streamed(Hdf5Test):
    def array(self, lines, shape, *options, **run):
        self.write("in", lines)
        job = "streaming", "-input", "in", "-mapper", "cat", "-D", f"hdf5.shape={shape}"
        self.last = self.faro(*job, "-output", output := self.new_output(), *options, **run)
        if run.get("status"):
            return self.assertFalse((self.dir / output).exists())
        file = h5py.File(self.dir / output)
        self.addCleanup(file.close)
        return file

    def test_cells_rows_and_gaps(self):
        values = self.array("1,2\t0.5\r\n0\t1\t2, 3\n 1 , 0\t-4", "2,3", "-numReduceTasks", 2)["values"]
        np.testing.assert_array_equal(values[:], [[1, 2, 3], [-4, np.nan, 0.5]])
        longs = "-D", "hdf5.keys=long", "-D", "hdf5.values=long", "-D", "hdf5.fill=-1"
        self.assertEqual(self.array(f"2\t{2**62 + 1}\n", "2x2", *longs)["values"][:].tolist(), [[-1, -1], [2**62 + 1, -1]])
        self.assertEqual(self.array("", "2", "-D", "hdf5.fill=0")["values"][:].tolist(), [0, 0])

    def test_an_array_larger_than_the_writers_memory_comes_in_any_order(self):
        shape, random = (3, 5, 200_001), np.random.default_rng(1)
        cells = random.choice(np.prod(shape), 20_000, replace=False)
        expected = np.zeros(shape)
        expected.flat[cells] = cells + 0.5
        lines = [f"{i},{j},{k}\t{expected[i, j, k]}\n" for i, j, k in zip(*np.unravel_index(cells, shape))]
        options = "3,5,200001", "-D", "hdf5.fill=0", "--compress", "gzip"
        first = self.array("".join(lines), *options, "-numReduceTasks", 0)
        self.assertTrue(first["values"].compression == "gzip" and np.array_equal(first["values"][:], expected))
        self.array("".join(lines), *options, "-numReduceTasks", 3, "-np", 2, "--inject", "crash,task=reduce:1")
        self.assertTrue((self.dir / "out-1").read_bytes() == (self.dir / "out-2").read_bytes())
        self.array("".join(lines + lines[:1]), *options, "-numReduceTasks", 0, status=1)
        self.assert_clear(self.last, f"({lines[0].split()[0].replace(',', ', ')}) is written twice")

    def test_attributes_have_types_and_places(self):
        given = {"a": "K", "b": "3", "c": "1e-3", "d": "1,2.5", "e": '"1.10"', "f": "007", "g": "a, b", "h": ""}
        options = [f"-Dhdf5.attribute.{name}={value}" for name, value in {**given, "/title": "é", "/x/y/z": 1}.items()]
        file = self.array("0\t1\n", "1", "-D", "hdf5.name=/x/grid", *options)
        found = {name: np.array(value).tolist() for name, value in file["x/grid"].attrs.items()}
        self.assertEqual(repr(found), repr({**given, "b": 3, "c": 0.001, "d": [1.0, 2.5], "e": "1.10"}))
        self.assertEqual((file.attrs["title"], file["x/y"].attrs["z"]), ("é", 1))

    def test_what_does_not_fit_is_refused(self):
        for lines, shape, options, words in [
            ("0,3\t1\n", "2,3", [], "(0, 3) lies outside the array's shape, 2,3"),
            ("-1,0\t1\n", "2,3", [], "(-1, 0) lies outside"),
            ("0,0,0\t1\n", "2,3", [], "(0, 0, 0) lies outside"),
            ("6\t1\n", "2,3", ["-D", "hdf5.keys=long"], "cell number 6 lies outside"),
            ("x\t1\n", "2,3", [], "the key 'x' is no index"),
            ("1\t1\n", "2,3", [], "stands for 3 of the shape 2,3, but has 1"),
            ("0\t1,,2\n", "2,3", [], "'' is not a double"),
            ("0\t1\n", "2", ["-D", "hdf5.values=long"], "first for (1), and integers have no NaN"),
            ("", "2", ["-D", "hdf5.fill=none"], "hdf5.fill must be a number"),
            ("", "2,0", [], "sizes of 1 or more"),
            ("", "100000,100000,100000", [], "limit"),
        ]:
            with self.subTest(words):
                self.array(lines, shape, *options, status=1)
                self.assert_clear(self.last, words)


class Recipes(Hdf5Test):
    follow, activate_python = test_course.Reader.follow, test_course.Reader.activate_python

    def snapshot(self, name, count, time=0.25):
        """Some particles lie on the box's far side, or just outside it."""
        random = np.random.default_rng(count)
        position, mass = random.uniform(-0.1, 8.1, (count, 3)).astype("f4"), random.uniform(1, 2, count)
        position[0] = 8
        self.save(name, position, "PartType1/Coordinates", chunks=(1000, 3), compression="gzip")
        self.save(name, mass, "PartType1/Masses")
        with h5py.File(self.dir / name, "a") as file:
            file.create_group("Header").attrs.update(Time=time, BoxSize=8.0)
        return position, mass

    def test_density(self):
        position, mass = map(np.concatenate, zip(*(self.snapshot(f"snap_099.{n}.hdf5", 30_000 + n) for n in range(3))))
        self.follow(self.write("recipe.md", section("A density grid from a snapshot")))
        expected = np.histogramdd(position.astype(float) % 8, 64, [(0, 8)] * 3, weights=mass)[0] * 8**3
        with h5py.File(self.dir / "density.h5") as file:
            np.testing.assert_allclose(file["density"][:], expected, rtol=1e-14)

    def test_density_of_two_times_or_without_a_shape_is_refused(self):
        self.write("density.c", test_course.BLOCK.search(section("A density grid from a snapshot"))[3])
        self.snapshot("a.hdf5", 1000)
        self.snapshot("b.hdf5", 1000, time=0.1 + 0.2)
        job = "run", "density.c", "-D", "hdf5.dataset=/PartType1/Coordinates,/PartType1/Masses"
        run = self.faro(*job, "-D", "hdf5.shape=4,4,4", "*.hdf5", "out.h5", status=1)
        self.assert_clear(run, "attribute Time two values, 0.25 and 0.30000000000000004")
        self.assertFalse((self.dir / "out.h5").exists())
        self.assert_clear(self.faro(*job, "a.hdf5", "out", status=1), "3 dimensions", "-D hdf5.shape")

    @unittest.skipUnless(netCDF4, "needs python3-netcdf4")
    def test_climatology(self):
        needs("cftime")
        months, fields = [], []
        for year, units, step in (0, "days since 2001-01-01", 1), (1, "hours since 2002-01-01", 24):
            with netCDF4.Dataset(self.dir / f"tas_{year}.nc", "w") as file:
                for name, size in ("time", None), ("lat", 5), ("lon", 8):
                    file.createDimension(name, size)
                time = file.createVariable("time", "f8", "time")
                time.setncatts({"units": units, "calendar": "360_day"})
                time[:] = (np.arange(360) + 0.5) * step
                tas = file.createVariable("tas", "i2", ("time", "lat", "lon"), fill_value=-32767, zlib=True)
                tas.setncatts({"units": "K", "scale_factor": 0.01, "add_offset": 280.0 + year})
                tas[:] = np.ma.masked_greater(np.random.default_rng(year).normal(280, 10, (360, 5, 8)), 295)
                months.append(np.arange(360) // 30)
                fields.append(tas[:])
        check = '\n```sh\necho done\n```\n\n```text\ndone\n```\n'
        self.follow(self.write("recipe.md", section("A monthly climatology") + check))
        months, fields = np.concatenate(months), np.ma.concatenate(fields)
        with h5py.File(self.dir / "climatology.h5") as file:
            np.testing.assert_allclose(file["tas"][:], [fields[months == n].mean(0) for n in range(12)], rtol=1e-13)
            self.assertEqual(file["tas"].attrs["units"], "K")
