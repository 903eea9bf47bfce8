#!/usr/bin/env python3
"""Has real Hadoop read every kind of file that Faro writes.

Usage: tests/hadoop_reads.py ORACLE [ARGUMENT...]

The arguments are a command that runs Hadoop's own readers. It is given one of these in turn:

    dump PATH...        print SequenceFiles and MapFiles as key, tab, value, LF
    get MAPFILE KEY     print one value, found through the index; exit 1 if there is none
    decompress FILE     print a file, decoded by the codec that its extension names
    harcat HAR MEMBER   print one member of an archive

FARO names the program under test. A codec that this Hadoop lacks is reported and skipped: LZO is no
part of it, and Zstandard needs its native library. The status is 1 if anything else is not read back.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FARO = Path(os.environ.get("FARO", ROOT / "build" / "faro")).resolve()
CODECS = "deflate", "gzip", "bzip2", "snappy", "lz4", "zstd", "lzo", "lzo_deflate"
COMPRESS_TYPE = "mapreduce.output.fileoutputformat.compress.type"
LACKS = {"zstd": "native zStandard library", "lzo": "Lzop?Codec|no codec for", "lzo_deflate": "LzoCodec|no codec for"}
# The reference files in seq/types, with the types of their keys and values.
TYPED = {
    "byte-boolean": ("LONG", "LONG"),
    "bytes-null": ("TEXT", "NONE"),
    "float-double": ("DOUBLE", "DOUBLE"),
    "int-array": ("LONG", "TEXT"),
    "int-vint": ("LONG", "LONG"),
    "long-vlong": ("LONG", "LONG"),
    "null-text": ("NONE", "TEXT"),
    "text-map": ("TEXT", "TEXT"),
}


class Check:
    def __init__(self, oracle, directory):
        self.oracle, self.dir, self.failed = oracle, directory, False
        # Enough for several sync marks, blocks and codec chunks.
        rng = random.Random(1)
        self.lines = [f"key{number:05}\t{rng.getrandbits(1600):x} é\n".encode() for number in range(3000)]
        self.text = b"".join(self.lines)
        (directory / "full").write_bytes(self.text)
        (directory / "empty").write_bytes(b"")

    def faro(self, *arguments):
        subprocess.run([FARO, *arguments], cwd=self.dir, check=True)

    def copy(self, source, *options):
        """Returns the one part."""
        output = Path(tempfile.mkdtemp(dir=self.dir), "out")
        self.faro("streaming", "--quiet", "-input", source, "-output", output, *options)
        return min(output.glob("part-*"))

    def expect(self, title, question, answer, status=0, codec=None):
        run = subprocess.run([*self.oracle, *question], capture_output=True)
        complaint = run.stderr.decode(errors="replace")
        if (run.returncode, run.stdout) == (status, answer):
            print("ok     ", title, flush=True)
        elif codec in LACKS and re.search(LACKS[codec], complaint):
            print("skipped", title, "(this Hadoop lacks the codec)", flush=True)
        else:
            print("FAILED ", title, complaint, flush=True)
            self.failed = True

    def compressed_text(self, codec):
        for source, text in ("full", self.text), ("empty", b""):
            part = self.copy(source, "--compress", codec)
            self.expect(f"{source} text, {codec}", ["decompress", part], text, codec=codec)

    def containers(self, codec, kind):
        options = "--compress", codec, f"-D{COMPRESS_TYPE}={kind}", "-Dio.seqfile.compress.blocksize=400K"
        files = [self.copy(source, "--output-format", name, *options) for source in ("empty", "full") for name in ("sequence", "mapfile")]
        self.expect(f"SequenceFiles and MapFiles, {kind}, {codec}", ["dump", *files], 2 * self.text, codec=codec)
        if codec in ("none", "deflate"):
            for key, value in (self.lines[number].split(b"\t") for number in (0, 2345)):
                self.expect(f"MapFile look-up, {kind}", ["get", files[-1], key], value)
            self.expect(f"MapFile miss, {kind}", ["get", files[-1], "key01000x"], b"", status=1)

    def writables(self):
        for name, (keys, values) in TYPED.items():
            original = ROOT / "tests/data/hadoop/seq/types" / f"{name}.seq"
            classes = re.findall(rb"org\.apache\.hadoop\.io\.(Text|\w+?Writable)", original.read_bytes())
            (self.dir / "copy.c").write_text(
                f"#include <faro.h>\nFARO_JOB(copy, .key_type = FARO_{keys}, .value_type = FARO_{values},"
                f'.output_key_class = "{classes[0].decode()}", .output_value_class = "{classes[1].decode()}");'
            )
            formats = "--input-format=sequence", "--output-format=sequence", "--reducers=0"
            self.faro("run", "copy.c", "--quiet", *formats, "--compress=gzip", original, name)
            self.expect(name, ["dump", self.dir / name / "part-m-00000"], original.with_suffix(".expected").read_bytes())

    def numbered_map_files(self):
        (self.dir / "numbers").write_text("".join(f"{number}\n" for number in range(-900, 900, 3)))
        (self.dir / "table.c").write_text(
            "#include <faro.h>\n#include <stdlib.h>\n"
            "static int map(faro_task *task, faro_bytes offset, faro_bytes line)"
            "{ return faro_emit(task, faro_long(atol(line.data)), faro_long(-atol(line.data))); }\n"
            'FARO_JOB(table, .map = map, .key_type = FARO_LONG, .value_type = FARO_LONG, .output_format = "mapfile");'
        )
        for keys in "IntWritable", "LongWritable", "VLongWritable":
            classes = f"-Dmapreduce.job.output.key.class={keys}", "-Dmapreduce.job.output.value.class=ShortWritable"
            self.faro("run", "table.c", "--quiet", *classes, "numbers", keys)
            self.expect(f"MapFile of {keys} and ShortWritable", ["get", self.dir / keys / "part-r-00000", "-303"], b"303\n")

    def raw_bytes_and_named_outputs(self):
        (self.dir / "short").write_bytes(b"a\tb\n")
        part = self.copy("short", "-io", "rawbytes", "-mapper", "cat", "--output-format", "sequence")
        self.expect("-io rawbytes", ["dump", part], b"00 00 00 00 00 00 00 00\t61 09 62\n")
        self.faro("streaming", "--quiet", "-input", "short", "-output", "named", "--output-by-key", "--output-format=sequence")
        self.expect("a named output", ["dump", self.dir / "named/a/part-00000"], b"a\tb\n")

    def archive(self):
        members = {"a.txt": self.text, "empty": b"", "sub/é 1+1.txt": b"x", "sub/7": b"7", "sub/2499": b"2499"}
        (self.dir / "tree/sub").mkdir(parents=True)
        # Enough for several lines in the master index.
        for name, content in {**{f"sub/{number}": b"" for number in range(2500)}, **members}.items():
            (self.dir / "tree" / name).write_bytes(content)
        self.faro("archive", "-archiveName", "a.har", "-p", "tree", ".")
        for name, content in members.items():
            self.expect(f"HAR member {name}", ["harcat", self.dir / "a.har", name], content)


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        check = Check(sys.argv[1:], Path(directory))
        check.containers("none", "NONE")
        for codec in CODECS:
            check.compressed_text(codec)
            check.containers(codec, "RECORD")
            check.containers(codec, "BLOCK")
        check.writables()
        check.numbered_map_files()
        check.raw_bytes_and_named_outputs()
        check.archive()
    return check.failed


if __name__ == "__main__":
    sys.exit(main())
