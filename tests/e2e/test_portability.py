"""Whole jobs, as on Linux 4.18, with answers that must be the same on every processor and C library.

.ci/aarch64 and .ci/glibc-2.28 run this file on their builds too."""

import hashlib
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from harness import DATA, FARO, FaroTest, parts

EMULATOR = os.environ.get("FARO_TEST_EMULATOR", "").split()
# mpirun starts only programs of its own processor.
RANKS = [] if EMULATOR else ["-np", 2]

PROBE = r"""
#include <faro.h>
#include <gnu/libc-version.h>
#include <stdio.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    volatile double tenth = 0.1, ten = 10;
    char text[32];
    faro_emit(task, faro_text("libc"), faro_text(gnu_get_libc_version()));
    snprintf(text, sizeof text, "%d", line.data[0]);
    faro_emit(task, faro_text("char"), faro_text(text));
    snprintf(text, sizeof text, "%g", tenth * ten - 1);
    faro_emit(task, faro_text("product"), faro_text(text));
    return 0;
}

FARO_JOB(probe, .map = map);
"""


def scrambled(number):
    return int.from_bytes(hashlib.sha256(str(number).encode()).digest()[:8], "little")


class Jobs(FaroTest):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.old_kernel = Path(directory.name) / "old_kernel"
        subprocess.check_call(["cc", "-o", cls.old_kernel, Path(__file__).with_name("old_kernel.c")])

    def start(self, *arguments, **options):
        return self.start_command([self.old_kernel, *EMULATOR, FARO, *arguments], **options)

    def output(self, name="out"):
        return b"".join(parts(self.dir / name).values())

    def pairs(self):
        return dict(line.split("\t", 1) for line in self.output().decode().splitlines())

    def test_later_system_calls_are_missing(self):
        run = self.start_command([self.old_kernel, sys.executable, "-c", "import os; os.pidfd_open(os.getpid())"])
        self.assertIn("Function not implemented", run.wait().stderr)

    def test_a_c_job_computes_as_on_x86(self):
        self.write("probe.c", PROBE)
        self.write("in", b"\xe9\n")
        # Where the processor can fuse, the compiler is told so, as on Arm it always is.
        can_fuse = not EMULATOR and " fma " in Path("/proc/cpuinfo").read_text()
        flags = os.environ.get("CFLAGS", "") + " -mfma" * can_fuse
        self.faro(*RANKS, "run", "probe.c", "in", "out", env={"CFLAGS": flags})
        found = self.pairs()
        self.assertEqual((found["char"], found["product"]), ("-23", "0"))
        if "FARO_TEST_GLIBC" in os.environ:
            self.assertEqual(found["libc"], os.environ["FARO_TEST_GLIBC"])

    @unittest.skipIf(EMULATOR, "qemu-user does not pass on PR_SET_CHILD_SUBREAPER")
    def test_a_streaming_job_runs_in_its_directory_and_leaves_relative_paths_alone(self):
        self.write("suffix", "!")
        self.write("map.sh", '#!/bin/sh\nsed "s/$/$(cat shipped)/"\n').chmod(0o755)
        for name in "abc":
            self.write(f"in/{name}", f"{name}\nall\n")
        self.faro(
            *RANKS, "streaming", "--slots", 1, "--split-size", 6, "-files", "map.sh,suffix#shipped",
            "-input", "in", "-output", "out", "-mapper", "map.sh", "-reducer", "uniq -c",
        )  # fmt: skip
        self.assertEqual(self.output().decode().split(), "1 a! 3 all! 1 b! 1 c!".split())

    def test_words_are_counted_through_the_store(self):
        words = [f"é{scrambled(i) % 5000:x}" * (1 + i % 5) for i in range(60000)]
        self.write("in", "".join(word + " \t\n\r\f"[i % 7 % 5] for i, word in enumerate(words)))
        store = {"FARO_STORE": str(self.dir / "store")}
        self.faro("fs", "-put", "in", "/in", env=store)
        self.faro("run", "wordcount", "faro:///in", "out", env=store)
        self.assertEqual(self.pairs(), {word: str(count) for word, count in Counter(words).items()})

    def test_a_sort_that_fills_shared_memory_and_spills(self):
        self.faro("run", "teragen", 400000, "in")
        self.faro("run", "terasort", "--memory", "32M", "--slots", 1, "in", "out")
        records = self.output("in")
        self.assertEqual(self.output(), b"".join(sorted(records[at : at + 100] for at in range(0, len(records), 100))))

    def test_statistics_of_a_table_have_the_same_last_digits(self):
        rows = "".join(f'"k{i % 5000}",{scrambled(i) / 2**44 - 3e5!r}\n' for i in range(30000))
        self.write("in.csv", "key,value\n" + rows)
        self.faro("run", "stats", "-D", "group=key", "-D", "value=value", "in.csv", "out")
        self.assertEqual(hashlib.md5(self.output()).hexdigest(), "ec9520b57b55d447d9cb0acb288ef475")

    def test_hdf5_is_loaded(self):
        dataset = "--input-format", "hdf5", "-D", "hdf5.dataset=e2m1", DATA / "hdf5/floats.h5"
        self.faro("run", "histogram", "-D", "bins=2", "-D", "min=3", "-D", "max=7", *dataset, "out")
        self.assertEqual(self.pairs(), {"3.0": "2", "5.0": "1"})
