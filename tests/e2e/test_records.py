"""Records of several lines: FASTQ, FASTA and --record-lines, in C jobs, Streaming and Python."""

import bz2
import collections
import gzip
import json
import os
import random
import shutil
import struct
import zlib

from harness import FARO, ROOT, FaroTest, events, parts
from made_logs import Log
from python_harness import ScriptTest

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
print(f"FARO_TEST_SEED={SEED}")
SECOND_LINES = ROOT / "tests/e2e/jobs/second_lines.c"
EVERY_FOURTH = "awk 'NR % 4 == 2'"


def random_reads(count, seed=SEED):
    """(name, sequence, quality). Many qualities start with @ or +."""
    draw = random.Random(seed)
    sizes = [draw.choice([1, 5, 30, 30, 900]) for _ in range(count)]
    return [
        (f"read{number} x", "".join(draw.choices("ACGT", k=size)), "".join(draw.choices("@+I", k=size)))
        for number, size in enumerate(sizes)
    ]


def as_fastq(reads, end="\n"):
    return "".join(f"@{name}\n{bases}\n+\n{quality}\n" for name, bases, quality in reads).replace("\n", end).encode()


def as_fasta(reads):
    return "".join(
        f">{name}\n" + "".join(bases[at:at + 20] + "\n" for at in range(0, len(bases), 20)) for name, bases, _ in reads
    ).encode()


def bgzip(data, block=500):
    packed = b""
    for piece in [*(data[at:at + block] for at in range(0, len(data), block)), b""]:
        deflater = zlib.compressobj(wbits=-15)
        body = deflater.compress(piece) + deflater.flush()
        packed += b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
        packed += body + struct.pack("<II", zlib.crc32(piece), len(piece))
    return packed


def lines_of(output):
    return b"".join(parts(output).values()).decode().splitlines()


def counted(words):
    return [f"{word}\t{count}" for word, count in sorted(collections.Counter(words).items())]


class Records(FaroTest):
    def setUp(self):
        super().setUp()
        self.reads = random_reads(120)
        self.bases = [bases for _, bases, _ in self.reads]
        self.outputs = (f"out{number}" for number in range(100))

    def stream(self, path, mapper, *options):
        """The lines that the mappers print, in order, and the number of maps."""
        output = next(self.outputs)
        self.faro("streaming", "-input", path, "-output", output, "-mapper", mapper, "-reducer", "NONE", *options)
        return [line.rstrip("\t") for line in lines_of(self.dir / output)], len(parts(self.dir / output))

    def test_fastq_under_another_name_is_known_by_its_first_lines(self):
        for top, bases in (b"", []), (b"\xef\xbb\xbf\r\n \r\n", []), (b"@e\r\n\r\n+\r\n\r\n", [""]), (b"@e\n\n+e\n\n", [""]):
            with self.subTest(top):
                self.write("s_1_sequence.txt", top + as_fastq(self.reads, "\r\n"))
                lines, maps = self.stream("s_1_sequence.txt", EVERY_FOURTH, "--split-size", "4K")
                self.assertEqual(lines, bases + self.bases)
                self.assertGreater(maps, 2)
        for chat in "@ann\nhello\n+1\nyes\n\nbye\n", "@ann\n\n+1\n\n\nbye\n", "\n" * 6:
            self.write("chat.txt", chat)
            self.assertEqual(len(self.stream("chat.txt", "cat", "--split-size", "8")[0]), 6)

    def test_piped_fasta_may_start_with_comments(self):
        self.write("genes", b";from a database\n\n;of 1999\n" + as_fasta(self.reads))
        script = '"$0" streaming -input - -output out -mapper "head -n 1" -reducer NONE --split-size 1K < genes'
        self.finish(self.start_command(["sh", "-c", script, FARO]))
        self.assertEqual({line[0] for line in lines_of(self.dir / "out")[1:]}, {">"})

    def test_every_fourth_line_is_right_however_the_file_was_saved(self):
        plain = as_fastq(self.reads)
        files = {
            "a.fastq": plain,
            "b.FQ": b"\xef\xbb\xbf" + as_fastq(self.reads, "\r\n")[:-2],
            "c.fq": b"\n" + b"\n".join(as_fastq([read]) for read in self.reads) + b"\n\n",
            "d.fq.bgz": bgzip(plain),
            "e.Fastq.GZ": bgzip(plain),
            "f.fastq.bz2": b"".join(bz2.compress(plain[at:at + 3000]) for at in range(0, len(plain), 3000)),
        }
        draw = random.Random(SEED)
        for name, content in files.items():
            self.write(name, content)
            with self.subTest(name):
                size = draw.randrange(len(content) // 30, len(content) // 6)
                lines, maps = self.stream(name, EVERY_FOURTH, "--split-size", size)
                self.assertEqual(lines, self.bases)
                self.assertGreater(maps, 4)

    def test_small_files_that_share_a_map_keep_step(self):
        self.write("in/1.fq", b"@a\nAC\n+\nII")
        self.write("in/2.fq.gz", gzip.compress(b"@b\nGG\n+\n@I\n\n"))
        self.write("in/3.fq", b"@empty\n\n+\n")
        self.write("in/4.fq", b"@c\nTT\n+\n+I\n")
        found = self.stream("in", "awk 'NR % 4 == 1'", "-D", "faro.input.combine=true")
        self.assertEqual(found, (["@a", "@b", "@empty", "@c"], 1))

    def test_a_c_job_gets_whole_records_in_each_block_and_while_keys_are_sampled(self):
        self.write("reads.fq", as_fastq(self.reads * 40))
        self.write("reads.txt", as_fastq(self.reads * 40))
        for arguments in ["reads.fq"], ["--record-lines", 4, "reads.txt"]:
            output = next(self.outputs)
            self.faro("run", SECOND_LINES, "--split-size", 9973, "--reducers", 3, *arguments, output)
            self.assertEqual(lines_of(self.dir / output), counted(self.bases * 40))

    def test_declared_lines_stay_together(self):
        text = "".join(f"{number}\n\n{'x' * (number % 7 * 40)}y\n" for number in range(100))
        self.write("in.txt", text + "\n")
        self.write("in.bz2", bz2.compress(text.encode()))
        for name, least_maps in ("in.txt", 10), ("in.bz2", 1):
            lines, maps = self.stream(name, "awk 'NR % 3 == 1'", "--record-lines", 3, "--split-size", 200)
            self.assertEqual(lines, [str(number) for number in range(100)])
            self.assertGreaterEqual(maps, least_maps)

    def test_fasta_records_reach_one_mapper_whole(self):
        self.write("genes.fna", as_fasta(self.reads))
        joiner = """awk '/^>/ { if (NR > 1) print s; s = ""; next } { s = s $0 } END { if (NR) print s }'"""
        self.assertEqual(self.stream("genes.fna", joiner, "--split-size", 700)[0], self.bases)

    def test_parsed_records(self):
        self.write("reads", as_fastq([("tab\there", "A", "I"), *self.reads], "\r\n"))
        self.write("genes", b"; a comment\n\n" + as_fasta(self.reads))
        self.assertEqual(
            self.stream("reads", "cat", "--input-format", "fastq", "--split-size", 3000)[0],
            ["tab here\tA\tI", *map("\t".join, self.reads)],
        )
        self.faro("run", "wordcount", "--input-format", "fasta", "--split-size", 700, "genes", "counts")
        self.assertEqual(lines_of(self.dir / "counts"), counted(self.bases))

    def test_what_is_wrong_is_named(self):
        self.write("cut.fastq", b"@a\nAC\n+\nII\n@b\nACGT\n+\nII")
        self.write("notes.fq", b"not reads\n")
        self.write("five", b"1\n2\n3\n4\n5\n")
        for arguments, words in [
            (["cut.fastq"], "cut.fastq: the FASTQ record at byte 11 ('@b') is cut short"),
            (["notes.fq"], "--record-lines 1 reads any lines"),
            (["--input-format", "fasta", "five"], "five: the FASTA record at byte 0 ('1') does not start with >"),
            (["--record-lines", 2, "five"], "five: the last record, at byte 8, has only 1 of its 2 lines"),
            (["--record-lines", 2, "--input-format", "csv", "five"], "--record-lines needs --input-format text"),
            (["--record-lines", 2, "-D", "textinputformat.record.delimiter=x", "five"], "takes no -D"),
        ]:
            self.assertIn(words, self.faro("run", "wordcount", *arguments, next(self.outputs), status=1).stderr)
        self.faro("run", "wordcount", "--record-lines", 1, "notes.fq", "words")
        self.assertEqual(lines_of(self.dir / "words"), ["not\t1", "reads\t1"])

    def test_nline_still_counts_single_lines(self):
        self.write("reads.fq", as_fastq(self.reads[:3]))
        five = "mapreduce.input.lineinputformat.linespermap=5"
        found = self.stream("reads.fq", "wc -l", "--input-format", "nline", "-D", five)
        self.assertEqual(found, (["5", "5", "2"], 3))

    def test_work_from_when_splits_cut_records_is_done_again(self):
        self.write("reads.fq", as_fastq(self.reads))
        self.write("reads.txt", as_fastq(self.reads))
        command = "run", "wordcount", "--split-size", 3000, "--reducers", 0
        self.write("other.txt", b"title\n" + as_fastq(self.reads))
        for name, is_redone in ("reads.fq", True), ("reads.txt", True), ("other.txt", False):
            output = self.dir / next(self.outputs)
            self.faro(*command, name, output)
            log = Log(1, 0)
            log.events = [
                {name: 0 if name == "revision" else value for name, value in event.items() if name != "sum"}
                for event in events(output) if event["event"] != "end"
            ]
            shutil.rmtree(output / ".faro")
            log.write(output, status=None)
            (output / "_SUCCESS").unlink()
            run = self.faro(*command, "--resume", name, output)
            self.assertEqual("all its work was done again" in run.stderr, is_redone, run.stderr)


class InPython(ScriptTest):
    def test_the_readers(self):
        reads = random_reads(60)
        self.write("reads.fq.gz", bgzip(as_fastq(reads)))
        self.write("reads.txt", as_fastq(reads))
        self.write("genes.fa", as_fasta(reads))
        self.write("cut.fq", b"@a\nAC\n")
        self.script("""
            import json, faro
            found = [
                faro.read_fastq("reads.fq.gz", split_size=900).map(lambda r: [r.name, r.sequence, r.quality]),
                faro.read_fasta("genes.fa", split_size=900),
                faro.read_text("reads.fq.gz", split_size=900).map_batches(lambda lines: lines[1::4]),
                faro.read_text("reads.txt", record_lines=4, split_size=900),
            ]
            print(json.dumps([dataset.collect() for dataset in found]))
            try:
                faro.read_fastq("cut.fq").count()
            except faro.Error as error:
                print(error)
        """)
        first, error = self.python("job.py").stdout.split("\n", 1)
        self.assertEqual(json.loads(first), [
            [list(read) for read in reads],
            [[name, bases] for name, bases, _ in reads],
            [bases for _, bases, _ in reads],
            [[f"@{name}", bases, "+", quality] for name, bases, quality in reads],
        ])
        self.assertIn("cut.fq: the FASTQ record at byte 0 ('@a') is cut short", error)
