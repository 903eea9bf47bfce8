"""What has been published outlasts a power cut.

The output goes onto ext4 in an image. A copy of the image, taken while it is still mounted, holds just
what a power cut would leave.
"""

import ctypes
import mmap
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import FARO, FaroTest

WORDS = "".join(f"w{number % 5003} k{number % 7}\n" for number in range(200_000))
LEAVES_A_SIDE_FILE = """#!/bin/sh
mkdir "${mapreduce_task_output_dir#file:}/side"
tee "${mapreduce_task_output_dir#file:}/side/$mapreduce_task_partition"
"""
# The journal is committed by a sync alone, and never by the clock.
POWER_CUT = """
mount -o loop,commit=3600 image disk || exit 77
{command}
status=$?
cp --sparse=always image cut
mount -o loop cut after && cp -r after/. survived && cp -r disk/. written && exit $status
"""


def tree(directory):
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


class PowerCut(FaroTest):
    def setUp(self):
        super().setUp()
        if os.geteuid() or not shutil.which("mkfs.ext4"):
            self.skipTest("mounting an image takes root and mkfs.ext4")
        self.write("in", WORDS)

    def cut_after(self, *arguments, status=0):
        """The files that a power cut leaves, and those that were written."""
        for name in "disk", "after", "survived", "written":
            shutil.rmtree(self.dir / name, ignore_errors=True)
            (self.dir / name).mkdir()
        os.truncate(self.write("image", ""), 64 << 20)
        subprocess.run(["mkfs.ext4", "-q", "image"], cwd=self.dir, check=True)
        script = POWER_CUT.format(command=shlex.join([FARO, *arguments]))
        run = self.start_command(["unshare", "--mount", "sh", "-c", script]).wait()
        if run.status == 77 or "unshare failed" in run.stderr:
            self.skipTest(f"an image cannot be mounted here: {run.stderr}")
        self.finish(run, status)
        return tree(self.dir / "survived"), tree(self.dir / "written")

    def assert_survives(self, expected, *arguments, **options):
        survived, written = self.cut_after(*arguments, **options)
        self.assertIn(expected, written)
        lost = [name for name in written if survived.get(name) != written[name]]
        self.assertEqual(lost, [])

    def test_parts_in_every_kind_of_file(self):
        for expected, options in {
            "part-r-00002": [],
            "part-r-00002.gz": ["--compress", "gzip"],
            "part-r-00002/index": ["--output-format", "mapfile"],
            "all.h5": ["--output-format", "hdf5"],
        }.items():
            with self.subTest(options=options):
                job = "run", "wordcount", "--reducers=3", *options, "in", "disk/new/out"
                self.assert_survives(f"new/out/{expected}", *job)

    def test_on_several_ranks(self):
        self.assert_survives("out/_SUCCESS", "-np", "2", "run", "sort", "in", "disk/out")

    def test_with_what_a_lost_master_wrote(self):
        job = "run", "wordcount", "--reducers=6", "--inject", "kill,rank=master,at=reduce:50%"
        self.assert_survives("out/.faro/epoch-2/events.jsonl", "-np", "2", *job, "in", "disk/out")

    def test_named_outputs(self):
        mapper = "awk '{ print $2 \"/deep\\t\" $1 }'"
        job = "streaming", "-input", "in", "-output", "disk/out", "-mapper", "./map.sh"
        self.write("map.sh", f"#!/bin/sh\n{mapper}\n").chmod(0o755)
        self.assert_survives("out/k6/deep/part-00000", *job, "--output-by-key")

    def test_side_files(self):
        self.write("reduce.sh", LEAVES_A_SIDE_FILE).chmod(0o755)
        job = "streaming", "-input", "in", "-output", "disk/out", "-reducer", "./reduce.sh"
        self.assert_survives("out/side/0", *job)

    def test_checkpoints(self):
        job = "streaming", "-input", "in", "-output", "out", "-reducer", "false", "--slots=1"
        survived, written = self.cut_after(*job, "--checkpoint", "disk/kept", status=1)
        self.assertEqual([Path(name).name for name in written], ["epoch-1-rank-0-slot-0"])
        self.assertTrue(survived == written)

    def test_what_the_shell_writes(self):
        self.write("tree/deep/a", WORDS)
        self.faro("fs", "--store", "store", "-put", "tree", "/tree")
        fs = "fs", "--store", "store"
        self.assert_survives("tree/deep/a", *fs, "-get", "/tree", "disk")
        self.assert_survives("merged", *fs, "-getmerge", "/tree/deep", "disk/merged")
        survived, written = self.cut_after(*fs, "--sync", "off", "-get", "/tree/deep/a", "disk")
        self.assertEqual((survived, written), ({}, {"a": WORDS.encode()}))

    def test_a_keyed_table(self):
        for rows, command in (1, ["put", "disk/new/t", "k", "n=1"]), (5010, ["load", "disk/new/t", "--key", "1", "rows.tsv"]):
            self.faro("run", "wordcount", "-D", "table.names=word,n", "--single-file", "--overwrite", "in", "rows.tsv")
            self.cut_after("kv", *command)
            self.assertEqual(len(self.faro("kv", "scan", "survived/new/t").stdout.splitlines()), rows)
        self.cut_after("kv", "put", "--sync", "off", "disk/new/t", "k", "n=1")
        self.faro("kv", "scan", "survived/new/t", status=1)

    def test_an_archive(self):
        self.write("tree/a", WORDS)
        self.assert_survives("t.har/part-0", "archive", "-archiveName", "t.har", "-p", "tree", "disk")

    def test_sync_off_gives_the_same_output_without_waiting(self):
        survived, written = self.cut_after("run", "sort", "--sync", "off", "in", "disk/out")
        self.assertEqual(written["out/part-r-00000"].decode(), "".join(sorted(WORDS.splitlines(True))))
        self.assertNotIn("out/_SUCCESS", survived)


def cached_pages(path):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
        pages = ctypes.create_string_buffer(-(-len(view) // mmap.PAGESIZE))
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))
        if ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(view)), pages):
            raise OSError(f"cannot tell what is cached of {path}")
        return sum(page & 1 for page in pages.raw)


class PageCache(FaroTest):
    def test_parts_make_way_only_for_scratch(self):
        self.faro("run", "teragen", "600000", "rows")
        probe = min(self.dir.glob("rows/part-*"))
        with open(probe, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached_pages(probe):
            self.skipTest("this file system keeps its files in memory")
        for memory, stays in ("40M", False), ("1G", True):
            self.faro("run", "terasort", "--reducers=6", "--slots=2", f"--memory={memory}", "--scratch=.", "rows", memory)
            self.assertEqual([cached_pages(part) > 0 for part in self.dir.glob(f"{memory}/part-*")], [stays] * 6)
