"""Compressed input, output and map output, beside the standard programs."""

import bz2
import csv
import gzip
import io
import random
import re
import shutil
import signal
import struct
import subprocess
import zlib
from collections import Counter

from harness import DATA, FaroTest, events, leftovers, parts
from test_faults_base import NO_BACKUPS, REDUCERS, FaultTest, fault_free_answer, record_counters

OUTPUT = "mapreduce.output.fileoutputformat.compress"
MAP_OUTPUT = "mapreduce.map.output.compress"
EXTENSIONS = {
    "deflate": ".deflate",
    "gzip": ".gz",
    "bzip2": ".bz2",
    "snappy": ".snappy",
    "lz4": ".lz4",
    "zstd": ".zst",
    "lzo": ".lzo",
    "lzo_deflate": ".lzo_deflate",
}
BLOCK_MARKER = f"{0x314159265359:048b}"
END_MARKER = f"{0x177245385090:048b}"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def seq(count):
    return b"".join(b"%d\n" % number for number in range(1, count + 1))


def shuffled_lines(count):
    chance = random.Random(1)
    return b"".join(b"%09d %s\n" % (chance.randrange(10**9), b"pad" * 20) for _ in range(count))


def in_order(text):
    return b"".join(sorted(text.splitlines(keepends=True)))


def compress_with(switch, codec):
    return "-D", f"{switch}=true", "-D", f"{switch}.codec={codec}"


def bgzf(data, size=10000):
    """With a subfield before BGZF's own, which the specification allows and bgzip does not write."""
    packed = b""
    for start in range(0, len(data), size):
        plain = data[start : start + size]
        body = zlib.compress(plain)[2:-4] + struct.pack("<II", zlib.crc32(plain), len(plain))
        packed += BGZF_END[:10] + b"\x0b\0xy\1\0zBC\2\0" + struct.pack("<H", len(body) + 22) + body
    return packed + BGZF_END


def bits_of(data):
    return f"{int.from_bytes(data, 'big'):0{8 * len(data)}b}"


def hide_in_selectors(packed, hidden):
    """Adds bits to a one-block bzip2 stream as spare selectors, which are unary numbers below 6."""
    bits = bits_of(packed)
    bits = bits[: bits.rindex(END_MARKER) + 80]
    rows_at = 32 + 48 + 32 + 1 + 24
    count_at = rows_at + 16 + 16 * bits[rows_at : rows_at + 16].count("1") + 3
    count = int(bits[count_at : count_at + 15], 2)
    end = count_at + 15 + re.match(f"(1*0){{{count}}}", bits[count_at + 15 :]).end()
    hidden += "0"
    count += hidden.count("0")
    bits = bits[:count_at] + f"{count:015b}" + bits[count_at + 15 : end] + hidden + bits[end:]
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


class CodecTest(FaroTest):
    def job(self, job, *arguments, ranks=0, status=0):
        """Runs into a new out/."""
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        launch = ("-np", ranks) if ranks else ()
        return self.faro(*launch, "run", job, "--json", *arguments, "out", status=status)

    def output(self):
        return b"".join(parts(self.dir / "out").values())

    def copy(self, *arguments):
        """The records in input order."""
        run = self.job("sort", "--reducers", 0, *arguments)
        return self.output(), run.counter("TOTAL_LAUNCHED_MAPS")

    def refusal(self, *arguments):
        run = self.job("wordcount", *arguments, status=1)
        self.assertFalse((self.dir / "out" / "_SUCCESS").exists())
        return run.stderr

    def pipe(self, command, data):
        if not shutil.which(command[0]):
            self.skipTest(f"{command[0]} is not installed")
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout


class InputTest(CodecTest):
    def test_hadoops_files(self):
        folder = DATA / "hadoop" / "codec"
        for extension in ".deflate", ".gz", ".bz2", ".snappy", ".lz4":
            with self.subTest(extension):
                files = sorted(folder.glob(f"*{extension}"))
                plain = [folder / file.stem.replace("-onewrite", "") for file in files]
                expected = b"".join(file.read_bytes() for file in plain)
                self.assertEqual(self.copy("--split-size", 3000, *files)[0], expected)

    def test_files_of_the_standard_programs_joined(self):
        text = seq(100000)
        for name, *command in [
            ("a.lz4", "lz4", "-B4", "-BD", "-BX", "--content-size"),
            ("b.lz4", "lz4", "-l"),
            ("a.zst", "zstd"),
            ("a.lzo", "lzop"),
            ("A.GZ", "gzip"),
        ]:
            with self.subTest(name):
                members = (self.pipe([*command, "-c"], part) for part in (text, b"", b"end\n"))
                self.write(name, b"".join(members))
                self.assertEqual(self.copy(name)[0], text + b"end\n")

    def test_joined_archives_and_empty_files(self):
        self.write("in/1.gz", b"".join(map(gzip.compress, [b"a\n", b"", b"b\n"])) + bytes(100))
        self.write("in/2.bz2", bz2.compress(b"a\r") + bz2.compress(b"\nb"))
        self.write("in/3.gz", b"")
        self.write("in/4.gz", gzip.compress(b"\xef\xbb\xbfa\n"))
        self.job("wordcount", "in")
        self.assertEqual(self.output(), b"a\t3\nb\t2\n")

    def test_bzip2_is_read_in_splits(self):
        text = seq(200000)
        packed = bz2.compress(text, 1)
        self.write("in.bz2", packed)
        markers = [found.start() // 8 for found in re.finditer(BLOCK_MARKER, bits_of(packed))]
        self.assertGreater(len(markers), 10)
        for size in markers[1], markers[1] + 1, markers[5] + 3, 9973:
            with self.subTest(size):
                output, maps = self.copy("--split-size", size, "in.bz2")
                self.assertEqual(output, text)
                self.assertGreater(maps, 1)
        self.assertGreater(sum(map(bool, parts(self.dir / "out").values())), 10)

    def test_a_block_hidden_in_another_is_never_read(self):
        inner = (bits_of(bz2.compress(b"x\n%d\n" % number)) for number in range(5000))
        blocks = (bits[32 : bits.rindex(END_MARKER) + 80] for bits in inner)
        hidden = next(bits for bits in blocks if "111111" not in bits)
        text = seq(5000)
        packed = hide_in_selectors(bz2.compress(text), hidden)
        self.assertEqual(bz2.decompress(packed), text)
        self.write("in.bz2", packed)
        self.assertEqual(self.copy("in.bz2")[0], text)
        # The map that starts at the hidden block fails too, so it must not get there first.
        self.assertIn("likeness of another", self.refusal("--split-size", 20, "--slots", 1, "in.bz2"))

    def test_truncation_and_damage_name_file_and_offset(self):
        text = seq(50000)
        for extension, packed in (".gz", gzip.compress(text)), (".bz2", bz2.compress(text, 1)):
            half = len(packed) // 2
            for what, content in [
                ("cut short", packed[:half]),
                ("cut short", packed[:-4]),
                ("damaged", packed[:half] + bytes([packed[half] ^ 4]) + packed[half + 1 :]),
            ]:
                with self.subTest(extension=extension, size=len(content)):
                    self.write(f"in{extension}", content)
                    message = self.refusal("--split-size", 9000, f"in{extension}")
                    self.assertRegex(message, rf"in\{extension}: the \w+ data is {what} at byte \d")

    def test_every_codec_names_a_cut_and_a_damaged_size(self):
        self.write("in", seq(50000))
        for codec, extension in EXTENSIONS.items():
            with self.subTest(codec):
                self.copy("--compress", codec, "in")
                packed = (self.dir / "out" / f"part-m-00000{extension}").read_bytes()
                self.write(f"cut{extension}", packed[:-7])
                place = f"cut{extension}: the {codec} data is cut short at byte {len(packed) - 7}"
                self.assertIn(place, self.refusal(f"cut{extension}"))
                at = 38 if codec == "lzo" else 0
                self.write(f"huge{extension}", packed[:at] + b"\x7f\xff" * 4 + packed[at + 8 :])
                place = f"huge{extension}: the {codec} data is damaged at byte "
                self.assertIn(place, self.refusal(f"huge{extension}"))

    def test_options_of_the_standard_programs_that_faro_lacks(self):
        for name, words, *command in [
            ("a.zst", "needs a window over the limit", "zstd", "--long=30"),
            ("a.lzo", "needs lzop's --filter", "lzop", "--filter=1"),
        ]:
            with self.subTest(name):
                self.write(name, self.pipe([*command, "-c"], seq(100)))
                self.assertIn(words, self.refusal(name))

    def test_a_wrong_or_missing_extension_is_named(self):
        self.write("log", gzip.compress(b"a\n"))
        self.write("log.gz", bz2.compress(b"a\n"))
        self.write("plain.gz", b"a\n")
        self.assertIn("log is compressed with gzip", self.refusal("log"))
        self.assertIn("log.gz is compressed with bzip2", self.refusal("log.gz"))
        self.assertIn("plain.gz: the gzip data is damaged", self.refusal("plain.gz"))
        self.assertEqual(self.copy("-D", "faro.input.codec=gzip", "log")[0], b"a\n")
        self.assertEqual(self.copy("-D", "faro.input.codec=none", "plain.gz")[0], b"a\n")

    def test_a_compressed_file_joined_to_a_plain_one_is_named(self):
        self.write("logs", b"a\nb\n" + gzip.compress(b"c\n"))
        self.assertIn("logs: gzip data starts at byte 4", self.refusal("--split-size", 3, "logs"))
        self.assertTrue(self.copy("-D", "faro.input.codec=none", "logs")[0].startswith(b"a\nb\n\x1f"))

    def test_total_order_stays_balanced(self):
        text = shuffled_lines(120000)
        self.write("in.gz", gzip.compress(text, 1))
        self.write("in.bz2", bz2.compress(text[: len(text) // 4], 1))
        for name, size in ("in.gz", len(text)), ("in.bz2", len(text) // 4):
            with self.subTest(name):
                self.job("sort", "--reducers", 4, "--split-size", "40K", name)
                self.assertEqual(self.output(), in_order(text[:size]))
                self.assertLess(max(map(len, parts(self.dir / "out").values())), size / 3)


class BgzfTest(CodecTest):
    def test_it_is_read_in_splits_beside_its_indexes(self):
        text = seq(100000)
        for name in "a.gz", "b.bgz", "c.bgzf":
            self.write(f"in/{name}", bgzf(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")))
            self.write(f"in/{name}.gzi", bytes(8))
            self.write(f"in/{name}.tbi", bgzf(b"TBI\1"))
        self.assertEqual(self.copy("--split-size", 30000, "in")[0], 3 * text)
        self.assertGreater(sum(map(bool, parts(self.dir / "out").values())), 15)
        self.assertEqual(self.copy("--split-size", 30000, "-D", "faro.input.codec=gzip", "in"), (3 * text, 3))

    def test_a_file_of_bgzip_with_ordinary_gzip_after_it(self):
        text, more = shuffled_lines(200000), seq(50000)
        self.write("in.gz", self.pipe(["bgzip"], text) + gzip.compress(more))
        self.assertEqual(self.copy("in.gz")[0], text + more)
        self.assertGreater(sum(map(bool, parts(self.dir / "out").values())), 1)

    def test_a_file_that_is_cut_between_blocks(self):
        text = seq(50000)
        size = self.write("in.gz", bgzf(text)[: -len(BGZF_END)]).stat().st_size
        cause = f"in.gz: the BGZF data is cut short at byte {size}, where it lacks its end-of-file marker"
        self.assertIn(cause, self.refusal("--split-size", 9000, "in.gz"))
        self.assertIn(cause, self.faro("fs", "-text", f"file://{self.dir}/in.gz", status=1).stderr)
        self.assertEqual(self.copy("-D", "faro.input.codec=gzip", "in.gz")[0], text)

    def test_offsets_do_not_depend_on_the_cluster(self):
        self.write("in.gz", bgzf(seq(50000)))
        self.write("job.c", "#include <faro.h>\nFARO_JOB(job, .key_type = FARO_LONG, .reducers = FARO_MAP_ONLY);\n")
        self.job("job.c", "--split-size", 9000, "--slots", 1, "in.gz")
        alone = self.output()
        self.assertTrue(alone.startswith(b"0\t1\n2\t2\n"))
        self.job("job.c", "--split-size", 9000, "--slots", 3, "in.gz", ranks=2)
        self.assertEqual(self.output(), alone)


class TableTest(CodecTest):
    def setUp(self):
        super().setUp()
        chance = random.Random(1)
        notes = "plain", 'a "b",\r\nc', "\n,\n", '"\n"', ""
        self.rows = [(f"k{number % 7}", chance.choice(notes), number) for number in range(40000)]

    def write_table(self):
        text = io.StringIO()
        csv.writer(text).writerows([("key", "note", "value"), *self.rows])
        plain = self.write("in.csv", text.getvalue()).read_bytes()
        self.write("in.csv.bz2", bz2.compress(plain, 1))
        self.write("in.csv.gz", bgzf(plain))

    def test_rows_are_those_of_the_plain_file(self):
        self.write_table()
        expected = self.copy("--input-format", "csv", "in.csv")[0]
        for name in "in.csv.bz2", "in.csv.gz":
            with self.subTest(name):
                self.assertEqual(self.copy("--input-format", "csv", "--split-size", 7000, name)[0], expected)
                self.assertGreater(sum(map(bool, parts(self.dir / "out").values())), 5)

    def test_an_error_names_the_line_of_the_plain_file(self):
        self.rows[30000] = "too", "few"
        self.write_table()
        line = 30002 + sum(row[1].count("\n") for row in self.rows[:30000])
        for name in "in.csv", "in.csv.bz2", "in.csv.gz":
            with self.subTest(name):
                message = self.refusal("--input-format", "csv", "--split-size", 7000, name)
                self.assertIn(f"{name}, line {line}: the row has 2 fields", message)


class MemoryTest(CodecTest):
    def follow_advice(self, words, job, *arguments):
        """The job is refused in little memory, and then runs in as much as it has asked for."""
        said = self.job(job, "--memory=64M", "--slots=4", *arguments, status=1).stderr
        self.assertRegex(said, words)
        self.job(job, *re.search(r"Say (--memory \d+M --slots 4)", said)[1].split(), *arguments)

    def test_a_file_that_needs_more_says_how_much(self):
        text = (b"a" * 99 + b"\n") * 160000
        snappy = b"\x80\xc8\xd0\x07\xfc" + struct.pack("<I", len(text) - 1) + text
        for name, make in [
            ("in.zst", lambda: self.pipe(["zstd", "--long=24"], text)),
            ("in.lz4", lambda: self.pipe(["lz4", "-l"], text)),
            ("in.snappy", lambda: struct.pack(">II", len(text), len(snappy)) + snappy),
        ]:
            with self.subTest(name):
                self.write(name, make())
                self.follow_advice(rf"{name}, in \w+ at byte \d+: decoding it takes", "wordcount", name)
                self.assertEqual(self.output(), b"a" * 99 + b"\t160000\n")

    def test_a_window_that_never_fills_costs_nothing(self):
        self.write("in.zst", self.pipe(["zstd", "--long=27"], seq(200000)))
        self.assertEqual(self.copy("--memory=32M", "in.zst")[0], seq(200000))

    def test_large_blocks_of_a_sequence_file(self):
        text = shuffled_lines(200000)
        self.write("in", text)
        blocks = "-D", f"{OUTPUT}.type=BLOCK", "-D", "io.seqfile.compress.blocksize=16M", "--compress=deflate"
        self.follow_advice(
            "cannot write the output: compressing it takes 33 MiB in each slot",
            *("sort", "--reducers=0", "--split-size=1G", "--output-format=sequence", *blocks, "in"),
        )
        (self.dir / "out" / "part-m-00000").rename(self.dir / "blocks")
        self.write("job.c", "#include <faro.h>\nFARO_JOB(job, .value_type = FARO_NONE, .reducers = FARO_MAP_ONLY);\n")
        self.follow_advice(r"blocks at byte \d+: decoding it takes", "job.c", "--input-format=sequence", "blocks")
        self.assertTrue(self.output() == text)

    def test_a_collector_that_makes_room_changes_nothing(self):
        self.write("in.zst", self.pipe(["zstd", "--long=23"], shuffled_lines(150000)))
        for job in "wordcount", "sort":
            results = []
            for memory in "64M", "4G":
                self.job(job, "--slots=1", "--memory", memory, "in.zst")
                log = events(self.dir / "out")
                digests = [e["digest"] for e in log if e["event"] == "done" and e["kind"] == "map"]
                results.append((digests, zlib.crc32(self.output())))
            self.assertTrue(results[0][0])
            self.assertEqual(*results)

    def test_named_outputs_wait_for_an_encoder(self):
        self.write("in", b"".join(b"k%d\t%d\n" % (number % 6, number) for number in range(9000)))
        self.write("job.c", "#include <faro.h>\nFARO_JOB(job, .reducers = 1);\n")
        results = []
        for memory in "40M", "1G":
            self.job("job.c", "--slots=1", "--memory", memory, "--output-by-key", "--compress=bzip2", "in")
            results.append({path.parent.name: path.read_bytes() for path in self.dir.glob("out/k*/part-*")})
        self.assertEqual(len(results[0]), 6)
        self.assertEqual(*results)


class OutputTest(CodecTest):
    def test_every_codec_is_read_back(self):
        text = shuffled_lines(9000)
        self.write("in/full", text)
        self.write("in/nothing", b"")
        others = {"deflate": zlib.decompress, "gzip": gzip.decompress, "bzip2": bz2.decompress}
        others["zstd"] = lambda data: self.pipe(["zstd", "-dc"], data)
        others["lzo"] = lambda data: self.pipe(["lzop", "-dc"], data)
        for codec, extension in EXTENSIONS.items():
            with self.subTest(codec):
                self.copy("-D", "faro.input.combine=false", *compress_with(OUTPUT, codec), "in")
                folder = (self.dir / "out").rename(self.dir / codec)
                full, empty = (
                    (folder / f"part-m-0000{number}{extension}").read_bytes() for number in (0, 1)
                )
                self.assertLess(len(full), len(text) / 2)
                self.assertEqual(self.copy(codec)[0], text)
                if codec in others:
                    self.assertEqual([others[codec](full), others[codec](empty)], [text, b""])

    def test_the_lzo_index_lists_lzops_blocks_and_splits_the_file(self):
        text = shuffled_lines(30000)
        self.write("in", text)
        self.copy(*compress_with(OUTPUT, "lzo"), "--split-size=4M", "in")
        part = (self.dir / "out").rename(self.dir / "packed") / "part-m-00000.lzo"
        index = part.with_suffix(".lzo.index")
        self.assertEqual(index.read_bytes(), self.index_of(part.read_bytes()))
        ours = index.read_bytes()

        part.write_bytes(self.pipe(["lzop", "-c"], text[1:]))
        index.write_bytes(self.index_of(part.read_bytes()))
        output, maps = self.copy("--split-size", "50K", "packed")
        self.assertEqual(output, text[1:])
        self.assertGreater(maps, 4)
        index.write_bytes(ours)
        self.assertIn("index does not match", self.refusal("--split-size", "50K", "packed"))
        index.unlink()
        self.assertEqual(self.copy("--split-size", "50K", "packed"), (text[1:], 1))

    @staticmethod
    def index_of(packed):
        """For a file with no name in its header and one checksum a block."""
        index, offset = b"", 38
        while packed[offset : offset + 4] != bytes(4):
            index += struct.pack(">q", offset)
            offset += 12 + struct.unpack_from(">I", packed, offset + 4)[0]
        return index

    def test_raw_output_and_fixed_input(self):
        self.job("teragen", "--reducers", 0, 3000)
        expected = self.output()
        self.job("teragen", *compress_with(OUTPUT, "gzip"), 3000)
        self.assertEqual(gzip.decompress(self.output()), expected)
        (self.dir / "out").rename(self.dir / "rows")
        self.job("terasort", "--reducers", 2, "rows")
        rows = [expected[start : start + 100] for start in range(0, len(expected), 100)]
        self.assertEqual(self.output(), b"".join(sorted(rows)))


class MapOutputTest(CodecTest):
    def test_spills_and_merge_passes_through_both_exchanges(self):
        text = shuffled_lines(150000)
        self.write("in", text)
        tight = "--memory", "32M", "--slots", 1, "-D", "mapreduce.task.io.sort.factor=3"
        for exchange, codec in ("pull", "lz4"), ("alltoall", "deflate"):
            with self.subTest(exchange):
                options = "--reducers", 3, "--shuffle", exchange, *compress_with(MAP_OUTPUT, codec)
                run = self.job("sort", *tight, *options, "in", ranks=2)
                self.assertEqual(self.output(), in_order(text))
                self.assertLess(run.counter("MAP_OUTPUT_MATERIALIZED_BYTES"), len(text) / 3)
                self.assertGreater(run.counter("SPILLED_RECORDS"), 150000)

    def test_every_codec_gives_the_same_counts(self):
        text = shuffled_lines(3000)
        self.write("in", text)
        expected = b"".join(b"%s\t%d\n" % pair for pair in sorted(Counter(text.split()).items()))
        plain_size = self.job("wordcount", "in").counter("MAP_OUTPUT_MATERIALIZED_BYTES")
        for codec in EXTENSIONS:
            with self.subTest(codec):
                run = self.job("wordcount", *compress_with(MAP_OUTPUT, codec), "in")
                self.assertLess(run.counter("MAP_OUTPUT_MATERIALIZED_BYTES"), plain_size)
                self.assertEqual(self.output(), expected)


class CheckpointTest(FaultTest):
    def test_compressed_maps_are_restored(self):
        compress = "-D", f"{MAP_OUTPUT}=true"
        options = *NO_BACKUPS, "--checkpoint", "kept", *compress
        self.place("hold.commit.1")
        run = self.start_job(*options, ranks=2)
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        run.process.send_signal(signal.SIGUSR1)
        self.finish(run, 75)
        self.remove("hold.commit.1")
        resumed, answer = self.finish(self.start_job("--resume", *options, ranks=0)), fault_free_answer(*compress)
        self.assertTrue(parts(self.out) == answer.parts, "the output differs")
        # How well a run packs depends on where its span ends, and the spans are the first launch's.
        packed = run.counter("MAP_OUTPUT_MATERIALIZED_BYTES")
        sizes = {"MAP_OUTPUT_MATERIALIZED_BYTES": packed, "REDUCE_SHUFFLE_BYTES": packed}
        self.assertEqual(record_counters(resumed), {**answer.counters, **sizes})
        self.assertEqual(leftovers(self.out), [])
        maps = self.since_last_epoch("done", kind="map")
        self.assertTrue(maps and all(event.get("restored") for event in maps), maps)
