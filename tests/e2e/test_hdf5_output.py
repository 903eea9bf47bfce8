"""HDF5 output, as h5py and h5dump read it."""

import resource
import shutil
import subprocess
import unittest
from collections import Counter

from hdf5_harness import Hdf5Test, h5py, np

TO_HDF5 = "--output-format", "hdf5"


class Output(Hdf5Test):
    def setUp(self):
        super().setUp()
        self.words = [f"wörd{n * n % 50021}" for n in range(60000)]
        self.write("in", " \n".join(self.words))

    def count_words(self, output, *options, **run):
        return self.faro("run", "wordcount", *TO_HDF5, *options, "in", output, **run)

    def files(self, output):
        return {path.name: path.read_bytes() for path in (self.dir / output).glob("*.h5")}

    def assert_counts(self, output):
        with h5py.File(self.dir / output / "all.h5") as file:
            self.assertFalse(file["keys"].is_virtual)
            self.assertEqual(file["values"].dtype, np.int64)
            pairs = list(zip(file["keys"].asstr()[:], file["values"][:].tolist()))
        self.assertEqual(pairs, sorted(Counter(self.words).items()))

    def test_the_joined_file_has_all_records_in_key_order_when_it_is_alone(self):
        self.count_words("out", "--reducers", 3)
        names = [f"part-r-0000{n}.h5" for n in range(3)]
        self.assertEqual(sorted(self.files("out")), ["all.h5", *names])
        (self.dir / "far").mkdir()
        (self.dir / "out/all.h5").rename(self.dir / "far/all.h5")
        self.assert_counts("far")

    @unittest.skipUnless(shutil.which("h5dump"), "needs hdf5-tools")
    def test_h5dump_shows_it_after_a_move(self):
        self.write("in", "b a b")
        self.count_words("out", "--reducers", 5)
        (self.dir / "out").rename(self.dir / "moved")
        dump = subprocess.check_output(["h5dump", self.dir / "moved/all.h5"], cwd="/", text=True)
        self.assertRegex(dump, r'(?s)"keys".*"a", "b".*"values".*\(0\): 1, 2\n')

    def test_the_bytes_depend_only_on_the_input(self):
        self.count_words("a", "--reducers", 2, "--slots", 1)
        fault = "--json", "--inject", "crash,task=reduce:1"
        run = self.count_words("b", "--reducers", 2, "-np", 3, *fault)
        self.assertEqual((run.counter("NUM_FAILED_REDUCES"), len(self.files("a"))), (1, 3))
        self.assertTrue(self.files("a") == self.files("b"))

    def test_compression(self):
        self.count_words("out", "--compress", "gzip")
        self.assert_counts("out")
        with h5py.File(self.dir / "out/part-r-00000.h5") as file:
            self.assertEqual(file["values"].compression, "gzip")
        refused = self.count_words("other", "--compress", "bzip2", status=1)
        self.assert_clear(refused, "not with bzip2")

    def test_it_is_input_again_with_each_record_once(self):
        self.count_words("out", "--reducers", 3)
        for source in "out", "out/all.h5", "out/*.h5":
            rows = self.rows(source, "-D", "hdf5.dataset=keys")
            self.assertEqual(sorted(word for word, in rows), sorted(set(self.words)))

    def test_a_missing_part_is_noticed(self):
        self.count_words("out", "--reducers", 3)
        (self.dir / "out/part-r-00001.h5").unlink()
        self.assert_refused("out", ["-D", "hdf5.dataset=keys"], f"all.h5 has {len(set(self.words))} records", "either")

    def test_parts_that_are_not_sorted_by_key_follow_one_another(self):
        lines = "".join(f"{n}\t{n}\n" for n in range(30))
        joined = self.stream_out(lines, "-D", "hdf5.keys=long", "-numReduceTasks", 2)
        keys = [h5py.File(path)["keys"][:].tolist() for path in [joined, *sorted(joined.parent.glob("part-*"))]]
        self.assertEqual((keys[0], len(keys[0])), (keys[1] + keys[2], 30))
        with h5py.File(self.stream_out("b\t1\na\t2\n", "-numReduceTasks", 0, "--split-size", 4)) as file:
            self.assertEqual(file["keys"][:].tolist(), [b"b", b"a"])

    def test_more_parts_than_descriptors_are_joined(self):
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
        self.count_words("out", "--reducers", 200, **limit)
        self.assert_counts("out")

    def test_resume_makes_the_joined_file(self):
        self.count_words("out", "--reducers", 2)
        before = self.files("out")
        for name in "_SUCCESS", "all.h5", "part-r-00001.h5":
            (self.dir / "out" / name).unlink()
        self.count_words("out", "--reducers", 2, "--resume")
        self.assertTrue(self.files("out") == before)

    def test_no_records(self):
        self.write("in", "\n")
        self.words = []
        self.count_words("out", "--reducers", 2)
        with h5py.File(self.dir / "out/all.h5") as file:
            self.assertEqual((file["keys"].shape, file["values"].shape), ((0,), (0,)))

    def stream_out(self, text, *options, **run):
        output = self.new_output()
        self.write("in", text)
        job = "streaming", "-input", "in", "-output", output, "-mapper", "cat"
        self.last = self.faro(*job, *TO_HDF5, *options, **run)
        return self.dir / output / "all.h5"

    def test_streaming_text_can_become_numbers(self):
        typed = "-D", "hdf5.keys=long", "-D", "hdf5.values=double", "-numReduceTasks", 0
        with h5py.File(self.stream_out("3\t0.1\n-9\t1.0E7\n", *typed)) as file:
            self.assertEqual(file["keys"][:].tolist(), [3, -9])
            self.assertEqual(file["values"][:].tolist(), [0.1, 1e7])
        for text, words in ("3.5\t1\n", "'3.5' is not a long"), ("3\t\n", "'' is not a double"):
            self.stream_out(text, *typed, status=1)
            self.assert_clear(self.last, words)
        self.stream_out(b"a\0b\tc\n", status=1)
        self.assert_clear(self.last, "zero byte")

    def test_an_integer_is_not_rounded_into_a_double(self):
        typed = "-D", "hdf5.values=double", "-numReduceTasks", 0
        exact = [str(2**53), f"-0{2**70} ", "1e23", "9007199254740993.0", "inf"]
        with h5py.File(self.stream_out("".join(f"k\t{text}\n" for text in exact), *typed)) as file:
            self.assertEqual(file["values"][:].tolist(), list(map(float, exact)))
        for integer in 2**53 + 1, -1700000000000000001:
            self.stream_out(f"k\t{integer}\n", *typed, status=1)
            self.assert_clear(self.last, f"the integer {integer}", "hdf5.values=long")

    def test_named_outputs_are_groups(self):
        with h5py.File(self.stream_out("5%\tx\na/b\ty\n5%\tz\n", "--output-by-key")) as file:
            self.assertEqual(file["named/5%/values"][:].tolist(), [b"x", b"z"])
            self.assertEqual(file["named/a/b/values"][:].tolist(), [b"y"])

    def test_a_failed_write_fails_the_job(self):
        self.save("a.h5", [0.0, 1.0])
        run = self.faro(
            "run", "histogram", "-D", "bins=1000000", *TO_HDF5, "--memory", "64M", "a.h5", "out",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**23, 2**23)), status=1,
        )  # fmt: skip
        self.assert_clear(run, "cannot write", "File too large")
        self.assertEqual(self.files("out"), {})

    def test_it_survives_a_lost_master(self):
        fault = "--rank-timeout", "2s", "--inject", "kill,rank=master,at=reduce:50%"
        run = self.count_words("out", "-np", 3, "--reducers", 4, *fault)
        self.assertRegex(run.stderr, r"faults .*1 new master")
        self.assert_counts("out")

    def test_in_and_out_of_the_store(self):
        def faro(*arguments):
            return self.faro("-np", 2, *arguments, env={"FARO_STORE": str(self.dir / "store")})

        self.save("a.h5", np.arange(400000) % 1000, chunks=(30000,), compression="gzip")
        faro("fs", "-put", "a.h5", "/a.h5")
        bins = "-D", "min=0", "-D", "max=1000", "--split-size", "500K", *TO_HDF5
        faro("run", "histogram", *bins, "--reducers", 3, "faro:///a.h5", "faro:///first")
        # The ten counts are all 40,000, and are read from the joined file.
        again = "-D", "hdf5.dataset=values", "-D", "bins=1", "faro:///first/all.h5", "second"
        faro("run", "histogram", *again)
        self.assertEqual(self.table("second"), [["39999.5", "10"]])
        faro("fs", "-get", "/first", "fetched")
        with h5py.File(self.dir / "fetched/all.h5") as file:
            pairs = sorted(zip(file["keys"][:], file["values"][:]))
        self.assertEqual(pairs, [(edge, 40000) for edge in range(0, 1000, 100)])
