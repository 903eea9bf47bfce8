"""What the tests of backtraces and of --replay share: jobs that crash at lines which a comment marks."""

import os
import resource
import shutil
import unittest

from harness import ROOT, FaroTest

JOBS = ROOT / "tests/e2e/jobs"
WORDS = "one\ntwo\nsix\nten\nbad\nbad\nend\nten\n"
# Then the sanitizer tells of a crash, and the runner fails the file for it.
without_sanitizers = unittest.skipIf("-fsanitize" in os.environ.get("CFLAGS", ""), "the jobs crash on purpose")


def line_of(mark, job="crashes.c"):
    """As in crashes.c:12."""
    lines = (JOBS / job).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))
    return f"{job}:{number}"


class CrashTest(FaroTest):
    def setUp(self):
        super().setUp()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for name in "crashes.c", "crashing_chain.c":
            shutil.copy(JOBS / name, self.dir)
        self.write("in", WORDS)

    def need(self, tool):
        if not shutil.which(tool):
            self.skipTest(f"{tool} is missing")

    def fail_job(self, *arguments, launcher=(), **options):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        return self.faro(*launcher, "run", *arguments, "in", "out", status=1, **options)
