"""Where Faro finds DuckDB's library, and what it says without one."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

from duck import DuckDB, library_path, needs_duckdb
from harness import FARO, ROOT, FaroTest

QUERY = "sql", "--quiet", "--overwrite", "-o", "out", "SELECT 6 * 7 AS n"


class Finding(FaroTest):
    def old_library(self, name):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        source = b'const char *duckdb_library_version(void) { return "v1.4.3"; }'
        subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path], input=source, check=True)
        return path

    def test_a_named_library_is_the_only_one_tried(self):
        for library, cause in (self.dir / "none.so", "No such file"), (self.old_library("old.so"), "is v1.4.3"):
            run = self.faro(*QUERY, env={"FARO_DUCKDB": str(library)}, status=1)
            self.assertRegex(run.stderr, f"FARO_DUCKDB names.*{library.name}.*{cause}.*\n.*conda install")

    def test_the_doctor_warns(self):
        report = self.faro("doctor", "--json", env={"FARO_DUCKDB": str(self.dir / "none.so")}).json
        (finding,) = (finding for finding in report["findings"] if "DuckDB" in finding["text"])
        self.assertEqual(finding["level"], "warning")
        self.assertIn("conda install", finding["detail"])

    def real_library(self):
        if not Path(library_path()).is_absolute():
            raise unittest.SkipTest("DuckDB is on the loader's path, and so is found from anywhere")
        return Path(library_path())

    def moved_faro(self, name):
        """A copy whose configured library is gone, as with its build directory."""
        code, config = Path(FARO).read_bytes(), Path(FARO).with_name("config.h").read_bytes()
        if configured := re.search(rb'FARO_DUCKDB_LIBRARY "(.+)"', config):
            # Not at its end, which the linker may share with the library's bare name.
            code = code.replace(configured[1] + b"\0", b"/?" + configured[1][2:] + b"\0")
        path = self.write(name, code)
        shutil.copymode(FARO, path)
        return path

    def answer_of(self, program, **variables):
        run = self.start_command([program, *QUERY], env={"FARO_DUCKDB": "", "CONDA_PREFIX": "", **variables}).wait()
        with DuckDB(self.dir) as db:
            return run.stderr if run.status else db.value("FROM 'out/*.parquet'")

    def prefix_with_library(self, name):
        """conda's library needs those beside it."""
        (self.dir / name / "lib").mkdir(parents=True, exist_ok=True)
        for path in self.real_library().parent.glob("lib*.so*"):
            (self.dir / name / "lib" / path.name).symlink_to(path)
        return self.dir / name

    @needs_duckdb
    def test_without_the_build_directory(self):
        elsewhere, programs = self.prefix_with_library("elsewhere"), ["bin/faro", "lib/python3/site-packages/faro/bin/faro"]
        installed, in_wheel = (self.moved_faro(f"prefix/{name}") for name in programs)
        if "42" == self.answer_of(installed):
            raise unittest.SkipTest("DuckDB is on the loader's path, and so is found from anywhere")
        self.assertEqual(self.answer_of(installed, LD_LIBRARY_PATH=str(elsewhere / "lib")), "42")

        old = self.old_library("prefix/lib/libduckdb.so")
        self.assertIn(f"{old} is v1.4.3", self.answer_of(installed))
        self.assertEqual(self.answer_of(installed, CONDA_PREFIX=str(elsewhere)), "42")

        old.unlink()
        self.prefix_with_library("prefix")
        self.assertEqual([self.answer_of(installed), self.answer_of(in_wheel)], ["42"] * 2)

    @needs_duckdb
    def test_the_probe_of_configure_and_the_quick_start(self):
        probe, unfit = self.dir / "probe", ["", self.dir / "none.so", self.old_library("old.so"), "libm.so.6"]
        subprocess.run(["cc", "-o", probe, ROOT / "src/duckdb/probe.c", "-ldl"], check=True)
        self.assertEqual(self.finish(self.start_command([probe, *unfit]), 1).stdout, "")
        self.assertEqual(self.finish(self.start_command([probe, *unfit, self.real_library()])).stdout, f"{library_path()}\n")
