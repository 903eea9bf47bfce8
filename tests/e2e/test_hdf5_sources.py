"""HDF5 datasets whose data lies in other files."""

import shutil

from harness import ROOT
from hdf5_harness import STREAM_HDF5, Hdf5Test, h5py, np

VALUES = "-D", "hdf5.dataset=values"


class SourcesTest(Hdf5Test):
    def virtual(self, name, source, size=2):
        layout = h5py.VirtualLayout((size,), "i8")
        layout[:] = h5py.VirtualSource(source, "d", (size,))
        (self.dir / name).parent.mkdir(exist_ok=True)
        with h5py.File(self.dir / name, "w") as file:
            file.create_virtual_dataset("d", layout)
        return name

    def numbered(self, name, *patterns, dataset="d"):
        """The patterns take turns, and each source gives two rows."""
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        whole = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
        for turn, pattern in enumerate(patterns):
            whole.select_hyperslab((2 * turn,), (h5py.h5s.UNLIMITED,), (2 * len(patterns),), (2,))
            source = h5py.h5s.create_simple((2,))
            creation.set_virtual(whole, pattern.encode(), dataset.encode(), source)
        with h5py.File(self.dir / name, "w") as file:
            h5py.h5d.create(file.id, b"d", h5py.h5t.NATIVE_INT64, whole, creation)
        return name

    def external(self, name, raw):
        """Four rows, in two pieces of the raw file."""
        self.write(raw, np.arange(5).tobytes())
        pieces = [(raw.split("/")[-1], 0, 16), (raw.split("/")[-1], 24, h5py.h5f.UNLIMITED)]
        return self.save(name, shape=(4,), dtype="i8", external=pieces)

    def digits(self, source, *options, **run):
        return "".join(value for value, in self.rows(source, *options, **run))


class Missing(SourcesTest):
    def test_numbered_sources(self):
        for number in range(3):
            self.save(f"in/a{number}.h5", [number, number])
            self.save(f"in/b{number}.h5", [7, 8])
        one, two = self.numbered("in/1.h5", "a%b.h5"), self.numbered("in/2.h5", "a%b.h5", "b%b.h5")
        self.assertEqual(self.digits(one, "--split-size", 24), "001122")
        (self.dir / "in/b2.h5").unlink()
        self.assertEqual(self.digits(two), "0078117822")
        (self.dir / "in/b1.h5").unlink()
        self.assert_refused(two, [], "its source b1.h5 cannot be read")
        (self.dir / "in/a1.h5").unlink()
        self.assert_refused(one, [], "its source a1.h5 cannot be read")
        self.assert_refused(self.numbered("in/3.h5", "c%b.h5"), [], "its source c0.h5")

    def test_numbered_datasets_of_one_file(self):
        top = self.numbered("top.h5", "all.h5", dataset="d%b")
        self.save("all.h5", [1, 2], "d0")
        self.assertEqual(self.digits(top), "12")
        self.save("all.h5", [5, 6], "d2")
        self.assert_refused(top, [], "cannot open d1")

    def test_sources_under_a_prefix(self):
        top = self.virtual("in/top.h5", "a.h5")
        self.save("far/a.h5", [1, 2])
        prefixes = [{"HDF5_VDS_PREFIX": p} for p in (f"/none:{self.dir}/far", "${ORIGIN}/../far")]
        for prefix in prefixes:
            self.assertEqual(self.digits(top, env=prefix), "12")
        (self.dir / "far/a.h5").unlink()
        for prefix in prefixes:
            self.assert_refused(top, [], "its source a.h5 cannot be read", env=prefix)

    def test_a_source_that_is_too_short(self):
        self.save("a.h5", [1, 2])
        self.assert_refused(self.virtual("top.h5", "a.h5", 3), [], "a.h5 is smaller")
        layout = h5py.VirtualLayout((2,), "i8")
        layout[:] = h5py.VirtualSource("a.h5", "d", (3,))[1:]
        with h5py.File(self.dir / "tail.h5", "w") as file:
            file.create_virtual_dataset("d", layout)
        self.assert_refused("tail.h5", [], "a.h5 is smaller")

    def test_a_source_that_is_packed_otherwise(self):
        def scale(name, factor):
            with h5py.File(self.dir / name, "a") as file:
                file["d"].attrs["scale_factor"] = factor

        top = self.virtual("top.h5", self.save("a.h5", [1, 2]))
        scale("a.h5", 1.0)
        self.assertEqual(self.digits(top), "12")
        scale("a.h5", 3)
        self.assert_refused(top, [], "source a.h5", "same scale_factor", "hdf5.unpack=false")
        self.assertEqual(self.digits(top, "-D", "hdf5.unpack=false"), "12")
        scale(top, 2)
        self.assert_refused(top, [], "same scale_factor")
        scale(top, 3)
        self.assertEqual(self.digits(top), "36")

    def test_a_source_that_grows_with_its_dataset(self):
        self.save("a.h5", [1, 2, 3], maxshape=(None,))
        endless = slice(0, h5py.h5s.UNLIMITED)
        layout = h5py.VirtualLayout((1,), "i8", (None,))
        layout[endless] = h5py.VirtualSource("a.h5", "d", (1,), maxshape=(None,))[endless]
        with h5py.File(self.dir / "top.h5", "w") as file:
            file.create_virtual_dataset("d", layout)
        self.assertEqual(self.digits("top.h5", "--split-size", 8), "123")
        (self.dir / "a.h5").unlink()
        self.assert_refused("top.h5", [], "its source a.h5 cannot be read")

    def test_a_source_that_goes_after_planning(self):
        self.save("a.h5", [1, 2])
        self.save("in/1.h5", [0, 0])
        self.virtual("in/2.h5", str(self.dir / "a.h5"))
        mapper = "-mapper", f"rm -f {self.dir}/a.h5", "--slots", 1, "--split-size", 16
        run = self.faro(*STREAM_HDF5, "-input", "in", "-output", "out", *mapper, status=1)
        self.assert_clear(run, "a.h5")

    def test_a_joined_file_of_version_1_needs_its_parts(self):
        shutil.copytree(ROOT / "tests/data/hdf5/joined-1", self.dir / "counts", copy_function=shutil.copyfile)
        (self.dir / "counts").chmod(0o755)
        for source in "counts", "counts/all.h5":
            self.assertEqual(sorted(self.rows(source, "-D", "hdf5.dataset=keys,values")), [[key, "1"] for key in "abcdefgh"])
        (self.dir / "alone").mkdir()
        shutil.copy(self.dir / "counts/all.h5", self.dir / "alone")
        self.assert_refused("alone", VALUES, "part-r-00000.h5", "copy the whole directory")
        self.assert_refused("alone", VALUES, "part-r-00000.h5", env={"HDF5_VDS_PREFIX": "/none"})
        self.assert_refused("counts/all.h5,counts/*0.h5", VALUES, "not with", "part-r-00001.h5")
        for part in (self.dir / "counts").glob("part-*"):
            shutil.copy(part, self.dir)
        self.assert_refused("alone", VALUES, "part-r-00000.h5")
        (self.dir / "counts/part-r-00001.h5").unlink()
        self.assert_refused("counts", VALUES, "part-r-00001.h5")
        self.assertIn("1", self.digits("counts/part-*", *VALUES))

    def test_raw_data(self):
        self.external("in/a.h5", "in/raw")
        self.virtual("top.h5", self.external("b.h5", "raw"), 4)
        self.assertEqual(self.digits("in/a.h5,top.h5"), "0134" * 2)
        for source, raw in ("in/a.h5", "in/raw"), ("top.h5", "raw"):
            self.write(raw, bytes(39))
            self.assert_refused(source, [], f"{raw} has 39 bytes, and should have 40")
        (self.dir / "in/raw").unlink()
        self.assert_refused("in/a.h5", [], "its raw data in raw cannot be read")
        self.write("far/raw", np.arange(5, 10).tobytes())
        prefix = {"HDF5_EXTFILE_PREFIX": "${ORIGIN}/../far"}
        self.assertEqual(self.digits("in/a.h5", env=prefix), "5689")


class Changed(SourcesTest):
    def test_resume_notices_a_change_in_any_file_that_gave_data(self):
        self.external("source.h5", "raw")
        self.virtual("virtual.h5", "source.h5", 4)
        for name, target in ("hop.h5", "virtual.h5"), ("top.h5", "hop.h5"):
            with h5py.File(self.dir / name, "w") as file:
                file["d"] = h5py.ExternalLink(target, "d")
        for name in "raw", "source.h5", "virtual.h5", "hop.h5":
            job = *STREAM_HDF5, "-input", "top.h5", "-output", self.new_output(), "-mapper", "cat"
            self.faro(*job)
            self.faro(*job, "--resume")
            self.write(name, (self.dir / name).read_bytes() + b"\0")
            run = self.start(*job, "--resume").wait()
            self.assertNotEqual(run.status, 0, name)
            self.assert_clear(run, f"/{name}")

    def test_a_source_that_is_replaced_in_mid_job(self):
        top = self.virtual("top.h5", self.save("a.h5", [1, 2]))
        self.save("new.h5", [3, 4])
        mapper = "-mapper", f"cp {self.dir}/new.h5 {self.dir}/a.h5", "--slots", 1, "--split-size", 8
        run = self.faro(*STREAM_HDF5, "-input", top, "-output", "out", *mapper, status=1)
        self.assert_clear(run, "/a.h5")
