"""teragen, terasort and teravalidate against gensort's and valsort's published checksums."""

import zlib

from harness import FaroTest, parts

CHECKSUMS = {
    ("binary", 1000): "1f9ffe645ec",
    ("ascii", 1000): "1f5dfb3631a",
    ("binary", 1000000): "7a27e2d0d55de",
    ("ascii", 1000000): "7a19cff467438",
}


def record(key):
    return b"%010d" % key + b"." * 90


class Tera(FaroTest):
    def records(self, directory):
        data = b"".join(parts(self.dir / directory).values())
        return [data[at : at + 100] for at in range(0, len(data), 100)]

    def verdict(self, directory, *options):
        self.faro("run", "teravalidate", *options, directory, f"{directory}-report")
        report = (self.dir / f"{directory}-report" / "part-r-00000").read_text()
        return dict(line.split("\t") for line in report.splitlines())

    def test_a_thousand_records(self):
        for kind, first_key in ("binary", b"JimGrayRIP"), ("ascii", b"AsfAGHM5om"):
            with self.subTest(kind):
                self.faro("run", "teragen", f"-Drecords={kind}", "--split-size=7K", "1k", kind)
                rows = self.records(kind)
                self.assertEqual(rows[0][:10], first_key)
                self.assertEqual(f"{sum(map(zlib.crc32, rows)):x}", CHECKSUMS[kind, 1000])

                self.faro("run", "terasort", "--reducers=4", "--split-size=999", kind, f"{kind}-s")
                self.assertEqual(self.records(f"{kind}-s"), sorted(rows))
                self.assertEqual(
                    self.verdict(f"{kind}-s", "--split-size=3333"),
                    {"checksum": CHECKSUMS[kind, 1000], "duplicates": "0", "records": "1000"},
                )

    def test_a_million_records_through_scratch(self):
        for kind, exchange in ("binary", "pull"), ("ascii", "alltoall"):
            with self.subTest(kind):
                self.faro("run", "teragen", "-D", f"records={kind}", "1m", kind)
                options = "--reducers=6", "--memory=40M", "--scratch=.", f"--shuffle={exchange}"
                self.faro("-np", 2, "run", "terasort", *options, kind, f"{kind}-s")
                self.assertEqual(
                    self.verdict(f"{kind}-s"),
                    {"checksum": CHECKSUMS[kind, 1000000], "duplicates": "0", "records": "1000000"},
                )
                sizes = [path.stat().st_size for path in self.dir.glob(f"{kind}-s/part-*")]
                self.assertLess(max(sizes), 1.1 * min(sizes))

    def test_no_records(self):
        self.faro("run", "teragen", 0, "rows")
        self.faro("run", "terasort", "--reducers", 2, "rows", "sorted")
        self.assertEqual(
            self.verdict("sorted"), {"checksum": "0", "duplicates": "0", "records": "0"}
        )

    def test_duplicates_are_counted_inside_splits_and_at_joints(self):
        self.write("in", b"".join(map(record, [1, 1, 2, 2, 2, 3])))
        self.assertEqual(self.verdict("in", "--split-size", 300)["duplicates"], "3")

    def test_disorder_is_found_and_placed(self):
        self.write("in", b"".join(map(record, [1, 2, 4, 3, 5, 6])))
        for place, split_size in ("inside a split", 200), ("at a joint", 300):
            with self.subTest(place):
                output = f"out-{split_size}"
                options = "--split-size", split_size
                run = self.faro("run", "teravalidate", *options, "in", output, status=1)
                self.assertIn("not sorted", run.stderr)
                self.assertIn(f"byte 300 of {self.dir}/in", run.stderr)
                self.assertFalse((self.dir / output / "_SUCCESS").exists())

    def test_disorder_between_files(self):
        self.write("in/part-0", record(2))
        self.write("in/part-1", record(1))
        run = self.faro("run", "teravalidate", "in", "out", status=1)
        self.assertIn(f"byte 0 of {self.dir}/in/part-1", run.stderr)

    def test_bad_requests(self):
        self.write("whole", record(1))
        self.write("torn", record(1) + b"more")
        for arguments, words in (
            (["teragen", "many"], "'many' is not a number of rows"),
            (["teragen", "-Drecords=text", 1], "binary or ascii, not 'text'"),
            (["terasort", "torn"], "not made of 100-byte records"),
            (["teravalidate", "--reducers=2", "whole"], "exactly one reducer"),
        ):
            with self.subTest(words):
                self.assertIn(words, self.faro("run", *arguments, "out", status=1).stderr)
                self.assertFalse((self.dir / "out").exists())
