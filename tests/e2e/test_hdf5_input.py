"""HDF5 input, against what h5py and netCDF4 wrote."""

import fcntl
import re

from harness import parts
from hdf5_harness import SEED, Hdf5Test, h5py, np


def particles():
    kind = np.dtype(
        [
            ("id", ">u2"),
            ("name", h5py.string_dtype()),
            ("at", [("x", "<f4"), ("y", ">f8")]),
            ("hits", "i1", (2, 2)),
            ("code", "S3"),
        ],
        align=True,
    )
    rows = [
        (i, "é" * (i % 4), (i / 4, -i / 8), [[1, 2], [3, -i]], b"ab"[: i % 3]) for i in range(99)
    ]
    return np.array(rows, kind)


class Memory(Hdf5Test):
    def test_large_chunks_say_what_they_need(self):
        self.save("in.h5", np.ones((1024, 1024)), chunks=(1024, 1024), compression=1)
        said = self.faro("run", "histogram", "--memory=64M", "--slots=2", "in.h5", "refused", status=1).stderr
        self.assertIn("in.h5, dataset /d: decoding it takes 24 MiB in each slot", said)
        self.faro("run", "histogram", *re.search(r"Say (--memory \d+M --slots 2)", said)[1].split(), "in.h5", "out")


class Lines(Hdf5Test):
    def test_numbers_of_every_type_and_order_read_back_exactly(self):
        print("FARO_TEST_SEED", SEED)
        random = np.random.default_rng(SEED)
        kinds = [o + k for o in "<>" for k in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]
        expected = []
        for number, kind in enumerate(kinds):
            if "f" in kind:
                limits = np.finfo(kind)
                edges = [limits.min, limits.max, limits.tiny, -0.0, 0.1, np.inf, -np.inf, np.nan]
            else:
                edges = [np.iinfo(kind).min, np.iinfo(kind).max, 0]
            noise = np.frombuffer(random.bytes(800), kind)
            values = np.concatenate([np.array(edges, kind), noise]).astype(kind)
            self.save(f"in/{number:02}.h5", values)
            expected += values.tolist()
        rows = self.rows("in", "-D", "faro.input.combine=true")
        self.assertEqual(len(rows), len(expected))
        for (text,), value in zip(rows, expected):
            self.assertEqual(repr(type(value)(text)), repr(value))
        self.assertEqual(len(parts(self.dir / "out-1")), 1, "small files share a map")

    def test_every_layout_at_several_split_sizes_and_rank_counts(self):
        data = np.arange(1003 * 6, dtype=">i4").reshape(1003, 2, 3)
        layouts = [
            {},
            {"chunks": (100, 2, 3)},
            {"chunks": (7, 1, 2)},
            {"chunks": (5000, 2, 3), "maxshape": (None, 2, 3)},
            {"chunks": (64, 2, 1), "compression": "gzip", "shuffle": True, "fletcher32": True},
            {"chunks": (1003, 1, 1), "scaleoffset": 0},
            {"external": [(str(self.write("raw", b"")), 0, data.nbytes)]},
        ]
        for number, layout in enumerate(layouts):
            self.save(f"in/{number}.h5", data, "a/b", **layout)
        expected = data.reshape(-1, 6).astype(str).tolist() * len(layouts)
        for options in [], ["--split-size", 5001], ["-np", 3, "--split-size", "11K"]:
            with self.subTest(options):
                self.assertEqual(self.rows("in", "-D", "hdf5.dataset=/a/b", *options), expected)
                self.assertEqual(self.last.counter("MAP_INPUT_RECORDS"), len(expected))

    def test_splits_end_between_chunks(self):
        self.save("a.h5", np.arange(1000), chunks=(300,), compression="gzip")
        output = self.stream("a.h5", "--split-size", 1)
        self.assertEqual([part.count(b"\n") for part in parts(self.dir / output).values()],
                         [300, 300, 300, 100])  # fmt: skip

    def test_strings(self):
        words = ["plain", "", "a\tb\nc\rd\\", "ünï ", "x" * 70000]
        self.save("in/0.h5", words, dtype=h5py.string_dtype())
        self.save("in/1.h5", np.array([word.encode() for word in words]))
        self.save("in/2.h5", shape=(2,), dtype=h5py.string_dtype())
        with h5py.File(self.dir / "in/3.h5", "w") as file:
            fortran = h5py.h5t.FORTRAN_S1.copy()
            fortran.set_size(6)
            file.create_dataset("d", (1,), h5py.Datatype(fortran))[0] = b"a b"
        words[2] = r"a\tb\nc\rd\\"
        self.assertEqual(self.rows("in"), [[word] for word in words * 2 + ["", "", "a b"]])

    def test_compound_rows_and_chosen_fields(self):
        self.save("p.h5", particles(), chunks=(10,), compression="gzip")
        expected = [
            [str(i), "é" * (i % 4), str(i / 4), str(-i / 8), *"123", str(-i), "ab"[: i % 3]]
            for i in range(99)
        ]
        self.assertEqual(self.rows("p.h5", "--split-size", 1000), expected)
        chosen = self.rows("p.h5", "-D", "hdf5.fields=at,id")
        self.assertEqual(self.rows("p.h5", "-D", "hdf5.fields=at, id"), chosen)
        self.assertEqual(chosen, [[row[2], row[3], row[0]] for row in expected])

    def test_odd_shapes_and_kinds(self):
        cases = [
            (dict(data=2.5), [["2.5"]]),
            (dict(data=np.zeros((0, 3))), []),
            (dict(data=np.zeros((3, 0))), []),
            (dict(data=h5py.Empty("f4")), []),
            (dict(data=[True, False]), [["1"], ["0"]]),
            (dict(data=[7], dtype=h5py.enum_dtype({"red": 7}, ">i2")), [["7"]]),
            (dict(data=[1 - 2j]), [["1.0", "-2.0"]]),
            (dict(shape=(3,), dtype="i4", chunks=(2,), fillvalue=-9), [["-9"]] * 3),
            (dict(data=np.array([([(1, 2), (3, 4)],)], [("a", "i1,i2", 2)])), [list("1234")]),
        ]
        for number, (options, _) in enumerate(cases):
            self.save(f"in/{number}.h5", **options)
        self.assertEqual(self.rows("in"), [row for _, rows in cases for row in rows])
        self.assertEqual(self.rows("in/1.h5"), [])

    def test_links_virtual_datasets_and_a_user_block(self):
        self.save("in/100% data.h5", [1, 2, 3])
        with h5py.File(self.dir / "in/top.h5", "w", libver="latest", userblock_size=1024) as file:
            file["own"] = [4]
            file["far"] = h5py.ExternalLink("100% data.h5", "/d")
            file["soft"] = h5py.SoftLink("/far")
            layout = h5py.VirtualLayout((4,), "i8")
            layout[:3] = h5py.VirtualSource("100%% data.h5", "d", (3,))
            layout[3:] = h5py.VirtualSource(".", "own", (1,))
            file.create_virtual_dataset("virtual", layout)
        self.assertEqual(self.rows("in/top.h5", "-D", "hdf5.dataset=soft"), [["1"], ["2"], ["3"]])
        self.faro("archive", "-archiveName", "a.har", "-p", self.dir / "in", self.dir)
        for top in "in/top.h5", f"har://{self.dir}/a.har/top.h5":
            self.assertEqual(self.rows(top, "-D", "hdf5.dataset=virtual"), [[n] for n in "1234"])
        (self.dir / "in/100% data.h5").unlink()
        self.assert_refused("in/top.h5", ["-D", "hdf5.dataset=virtual"], "source 100% data.h5")
        self.assert_refused("in/top.h5", ["-D", "hdf5.dataset=far"], "/top.h5", "100% data.h5")

    def test_reading_takes_no_lock(self):
        self.save("a.h5", [1])
        broken = self.without_file_locks()
        self.assertEqual(self.rows("a.h5", env=broken), [["1"]])
        self.stream("a.h5", "--output-format", "hdf5", env=broken)
        with open(self.dir / "a.h5") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.assertEqual(self.rows("a.h5"), [["1"]])

    def test_a_sorted_job_gives_each_reducer_a_share(self):
        words = [f"{n * 7919 % 5000:04}" for n in range(5000)]
        self.save("a.h5", np.array(words, "S4"), chunks=(64,))
        self.faro("run", "sort", "--input-format", "hdf5", "--reducers", 3, "a.h5", "out")
        self.assertEqual(self.text("out").split(), sorted(words))
        shares = [part.count(b"\n") for part in parts(self.dir / "out").values()]
        self.assertEqual([1000 < share < 2500 for share in shares], [True] * 3, shares)


class Slabs(Hdf5Test):
    def test_numbers_come_as_doubles_or_longs(self):
        data = (np.arange(40000 * 3) - 60000).reshape(-1, 3)
        expected = [[str(row), str(value)] for row in range(40000) for value in data[row]]
        for kind, wanted in (">i4", "longs"), ("<i8", "longs"), ("<f4", "d"), ("<f8", "d"):
            source = self.save(f"{kind[1:]}.h5", data.astype(kind))
            rows = self.slabs(source, "-D", f"as={wanted}", "--split-size", "400K")
            self.assertEqual(rows, expected)
            counted = self.last.json["counters"]["Slabs"]
            self.assertEqual(counted, {"length": 40000, "width": 3, "values": data.size})

    def test_fields(self):
        data = particles()
        self.save("p.h5", data)
        for field, wanted, expected in [
            ("at", "doubles", [f"{v:g}" for pair in data["at"].tolist() for v in pair]),
            ("at.y", "doubles", [f"{v:g}" for v in data["at"]["y"]]),
            ("hits", "longs", data["hits"].ravel().astype(str).tolist()),
            ("name", "texts", data["name"].tolist()),
            ("code", "texts", data["code"].astype(str).tolist()),
        ]:
            rows = self.slabs("p.h5", "-D", f"field={field}", "-D", f"as={wanted}")
            self.assertEqual([value for _, value in rows], expected)

    def test_misfits_are_named(self):
        self.save("p.h5", particles())
        self.save("u.h5", np.array([1, 2**63], "u8"))
        self.save("long.h5", np.zeros(100000))
        for source, options, words in [
            ("p.h5", [], "field name holds strings, but the job wants numbers"),
            ("p.h5", ["-D", "field=at", "-D", "as=longs"], "at.x holds floats"),
            ("p.h5", ["-D", "field=a"], "its fields are id, name, at.x, at.y, hits, code"),
            ("u.h5", ["-D", "as=longs"], "2^63 or more"),
            ("u.h5", ["--input-format", "text"], "reads HDF5"),
            ("long.h5", ["-D", "fail.past=40000"], "at row 32768 of"),
        ]:
            self.slabs(source, *options, status=1)
            self.assert_clear(self.last, words)

    def test_long_strings_after_short_ones_stay_whole(self):
        words = ["a"] * 3000 + [chr(97 + n % 26) * 2**20 for n in range(40)]
        self.save("a.h5", words, dtype=h5py.string_dtype())
        self.assertEqual([word for _, word in self.slabs("a.h5", "-D", "as=texts")], words)
        self.slabs("a.h5", "-D", "as=texts", "-D", "faro.record.maxsize=1K", status=1)
        self.assert_clear(self.last, "faro.record.maxsize")


class Refusals(Hdf5Test):
    def test_a_missing_dataset_lists_the_others(self):
        self.save("a.h5", [1], "g/x")
        self.save("a.h5", [1], "y")
        for options in [], ["-D", "hdf5.dataset=/no/such"], ["-D", "hdf5.dataset=/g"]:
            self.assert_refused("a.h5", options, "a.h5", "has /g/x, /y")
        self.save("in/1.h5", [1], "x")
        self.save("in/2.h5", [1], "y")
        self.assert_refused("in", [], "2.h5 has the dataset /y", "/x")

    def test_unsupported_types_and_fields_are_named(self):
        ragged = h5py.vlen_dtype(h5py.vlen_dtype("i4"))
        for number, (kind, words) in enumerate(
            [
                (ragged, "variable-length sequences within others"),
                (h5py.ref_dtype, "references"),
                ("V8", "opaque"),
                (np.longdouble, "more than 64 bits"),
                ([("n", "i4"), ("list", ragged)], "field list holds variable-length"),
            ]
        ):
            self.assert_refused(self.save(f"{number}.h5", shape=(2,), dtype=kind), [], " /d:", words)
        self.assertEqual(self.rows("4.h5", "-D", "hdf5.fields=n"), [["0"], ["0"]])
        self.assert_refused("4.h5", ["-D", "hdf5.fields=N"], "no field 'N'", "are n, list")

    def test_a_missing_filter_is_named(self):
        self.save("a.h5", np.zeros(1000), compression="lzf")
        no_plugins = {"HDF5_PLUGIN_PATH": str(self.dir / "none")}
        run = self.faro("run", "histogram", "a.h5", "out", env=no_plugins, status=1)
        self.assert_clear(run, "a.h5", "'lzf'", "32000", "HDF5_PLUGIN_PATH")

    def test_damaged_files(self):
        self.save("a.h5", np.arange(9000), chunks=(1000,), fletcher32=True)
        whole = bytearray((self.dir / "a.h5").read_bytes())
        self.assert_refused(self.write("cut.h5", bytes(whole[:-100])), [], "cut.h5", "truncated")
        self.assert_refused(self.write("empty.h5", ""), [], "empty.h5 is empty")
        self.assert_refused(self.write("a.csv", "1,2\n" * 999), [], "a.csv is not an HDF5 file")
        whole[-100] ^= 1
        self.assert_refused(self.write("flip.h5", bytes(whole)), [], "flip.h5", "cannot read rows")

    def test_hdf5_is_not_taken_for_text(self):
        run = self.faro("run", "wordcount", self.save("a.h5", [1]), "out", status=1)
        self.assert_clear(run, "a.h5", "--input-format hdf5")

    def test_a_huge_row_is_refused_at_once(self):
        self.save("a.h5", shape=(2, 2**20, 2**20), dtype="f8", chunks=(1, 64, 64))
        self.assert_refused("a.h5", [], "a row is larger than", "faro.record.maxsize")
