"""Text, JSON Lines, SequenceFiles and plain paths, in and out of the Python package."""

import dataclasses
import datetime
import gzip
import json
import struct
import unittest
from pathlib import Path

from python_formats import FormatTest, faro, needs

HADOOP = Path(__file__).parent.parent / "data/hadoop"


def sequence_file(key_class, value_class, pairs):
    head = b"SEQ\6" + b"".join(bytes([len(name)]) + name.encode() for name in (key_class, value_class)) + bytes(6 + 16)
    return head + b"".join(struct.pack(">ii", len(key + value), len(key)) + key + value for key, value in pairs)


class Files(FormatTest):
    def test_text_as_it_is_saved(self):
        self.write("in/a.txt", "\ufeffone\r\n\r\ntwo\rthree\u2028too")
        self.write("in/b.gz", gzip.compress(b"four\n"))
        self.write("in/c [1], {d}.txt", "five\n")
        self.assertEqual(faro.read_text(self.dir / "in").collect(), ["one", "", "two", "three\u2028too", "four", "five"])
        self.assertEqual(faro.read_text(self.dir / "in/c [1], {d}.txt").collect(), ["five"])

    def test_text_that_is_not_utf8(self):
        path = self.write("a.txt", b"fine\nK\xf6ln\n")
        with self.fails("a.txt", "byte 5", "0xf6", "encoding='cp1252'", kind=ValueError):
            faro.read_text(path).collect()
        self.assertEqual(faro.read_text(path, encoding="cp1252").collect(), ["fine", "Köln"])
        self.assertEqual(faro.read_text(path, errors="replace").collect(), ["fine", "K\ufffdln"])
        for options in {"encoding": None}, {"errors": "surrogateescape"}:
            faro.read_text(path, **options).write_text(output := self.output())
            self.assertEqual(next(output.glob("part-*")).read_bytes(), path.read_bytes())
        with self.fails("line ends of utf-16", kind=ValueError):
            faro.read_text(path, encoding="utf-16")

    def test_subdirectories_and_parameters(self):
        self.write("in/a.txt", "top\n")
        self.write("in/deep/b.txt", "a line of more than 16 bytes\n")
        with self.fails("recursive=True", "recursive=False"):
            faro.read_text(self.dir / "in").count()
        self.assertEqual([faro.read_text(self.dir / "in", recursive=reads).count() for reads in (False, True)], [1, 2])
        with self.fails("b.txt", "params={'faro.record.maxsize': ...}"):
            faro.read_text(self.dir / "in/deep", params={"faro.record.maxsize": 16}).count()
        with self.fails("split_size"):
            faro.read_text(self.dir / "in/deep", split_size="much").count()

    def test_files(self):
        names = ["a.png", "b.gz", "empty", "é, \udcff"]
        for name in [*names, "_SUCCESS"]:
            self.write(f"in/{name}", b"" if name == "empty" else b"\x89PNG\0")
        paths = [str(self.dir / "in" / name) for name in names]
        for split_size, tasks in (None, 4), ("1M", 1):
            faro.files(self.dir / "in", split_size=split_size).write_json(output := self.output())
            self.assertEqual(len(self.parts(output)), tasks)
            self.assertEqual(faro.read_json(output).collect(), paths)

    def test_reading_json(self):
        self.write("in/a.jsonl", '\ufeff{"a": [1, 2.0]}\r\n\r\n  \r\n"é\u2028"\r\n18446744073709551617\r\n[{"b": null}]')
        self.assert_same(faro.read_json(self.dir / "in", split_size=7).collect(),
                         [{"a": [1, 2.0]}, "é\u2028", 2**64 + 1, [{"b": None}]])
        with self.fails("bad.jsonl", "byte 9", "at character", '{"a": 2,}', kind=ValueError):
            faro.read_json(self.write("bad.jsonl", '{"a": 1}\n{"a": 2,}\n')).count()
        for indent in None, 2:
            with self.subTest(indent=indent), self.fails("whole.json", "JSON Lines", "faro.files"):
                faro.read_json(self.write("whole.json", json.dumps([{"a": 1}, {"a": 2}], indent=indent))).count()
        self.assertEqual(faro.read_json(self.write("a.jsonl", '[{"a": 1}]\n'), arrays=True).collect(), [[{"a": 1}]])

    def as_json(self, dataset, **options):
        dataset.write_json(output := self.output(), **options)
        return faro.read_json(output).collect()

    def test_writing_json(self):
        point = dataclasses.make_dataclass("Point", ["x", "day"])
        records = [[{"a": 1}], "two\nlines", (1, None), point(0.1, datetime.date(2024, 2, 29))]
        self.assert_same(self.as_json(faro.from_items(records), compress="gzip"),
                         [[{"a": 1}], "two\nlines", [1, None], {"x": 0.1, "day": "2024-02-29"}])
        self.assertEqual(self.as_json(faro.from_items([("k", 1), ("k", 2)]).group_by_key()), [["k", [1, 2]]])
        with self.fails("JSON has no nan", "nan_as_null=True"):
            self.as_json(faro.from_items([{"a": [float("nan")]}]))
        with self.fails("no form for the bytes"):
            self.as_json(faro.from_items([b"x"]))

    def test_writing_numpy_values(self):
        numpy = needs("numpy")
        table = numpy.array([(1, (0.5, numpy.inf))], [("n", "u8"), ("at", "f4", 2)])
        records = faro.from_items([{numpy.int8(1): numpy.bool_(True)}, table[0], numpy.eye(1)]).union(faro.from_items(table))
        row = {"n": 1, "at": [0.5, None]}
        self.assert_same(self.as_json(records, nan_as_null=True), [{"1": True}, row, [[1.0]], row])
        faro.from_items(table).union(faro.from_items([("k", numpy.arange(2000))])).write_text(output := self.output())
        self.assertEqual(self.parts(output), ["1\t[0.5, inf]\n", f"k\t{list(range(2000))}\n"])

    def test_hadoops_files(self):
        def expected(name):
            return [tuple(line.split("\t")) for line in (HADOOP / name).read_text("utf-8").split("\n")[:-1]]

        def read(name):
            return faro.read_sequence(HADOOP / name).collect()

        self.assertEqual(read("seq/text-block-gzip.seq"), expected("seq/text.expected"))
        self.assertEqual(read("mapfile/numbers.map"), [(int(n), word) for n, word in expected("mapfile/numbers.expected")])
        for name, convert in [
            ("byte-boolean", lambda key, value: (int(key), value == "true")),
            ("bytes-null", lambda key, value: (bytes.fromhex(key), None)),
            ("long-vlong", lambda key, value: (int(key), int(value))),
            ("float-double", lambda key, value: (struct.unpack("f", struct.pack("f", float(key)))[0], float(value))),
        ]:
            self.assert_same(read(f"seq/types/{name}.seq"), [convert(*pair) for pair in expected(f"seq/types/{name}.expected")])
        self.assertEqual(read("seq/types/int-array.seq"), [(0, []), (1, ["één"]), (3, ["één", "", "c"])])
        flat = {"bool": True, "bytes": b"\1\2", "null": None, "int": -7, 300: -300, "long": 2**40, "float": 2.5}
        self.assertEqual(dict(read("seq/types/text-map.seq")),
                         {"empty": {}, "flat": flat, "nested": {"inner": flat}, "unlisted": {"double": 0.25}})

    def test_other_writables(self):
        typed = b"\x0a\0\0\0\1" + b"\x07\0\0\0\1k" + b"\x09\x03\0\0\0\5\x02\1\xff"
        path = self.write("a.seq", sequence_file("my.Key", "org.apache.hadoop.typedbytes.TypedBytesWritable",
                                                 [(b"own", struct.pack(">i", len(typed)) + typed)]))
        self.assert_same(faro.read_sequence(path).collect(), [(b"own", {"k": [5, True]})])
        integers = sequence_file("my.Key", "org.apache.hadoop.io.ArrayWritable", [(b"", struct.pack(">iii", 2, 1, 2))])
        with self.fails("b.seq", "does not hold Text"):
            faro.read_sequence(self.write("b.seq", integers)).collect()

    def test_items(self):
        self.assertEqual(faro.from_items(word for word in "ab").collect(), ["a", "b"])
        self.assertEqual(faro.from_items({"a": 1}.items(), partitions=5).collect(), [("a", 1)])
        with self.fails("read_text", kind=TypeError):
            faro.from_items("books/")


class Store(FormatTest):
    @classmethod
    def setUpClass(cls):
        """Its test starts ranks of its own."""

    def test_each_format_goes_through_the_store(self):
        needs("numpy")
        faro.start(2, slots=1, store=self.dir / "store")
        self.addCleanup(faro.stop)
        pairs = faro.from_items([("a", 1), ("b", 2)])
        pairs.write_csv("faro:///csv", columns=["k", "n"])
        pairs.write_json("faro:///json")
        pairs.write_hdf5("faro:///hdf5")
        self.assertEqual(faro.read_csv("faro:///csv", types={"n": int}).collect(), [{"k": "a", "n": 1}, {"k": "b", "n": 2}])
        self.assertEqual(faro.read_json("faro:///json").collect(), [["a", 1], ["b", 2]])
        self.assertEqual(faro.read_hdf5("faro:///hdf5/all.h5", "keys").collect(), ["a", "b"])
        self.assertEqual(faro.files("faro:///csv").collect(), ["faro:///csv/part-m-00000", "faro:///csv/part-m-00001"])


if __name__ == "__main__":
    unittest.main()
