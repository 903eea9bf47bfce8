"""Jobs in C++."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import FARO, JOB_COMPILER, ROOT, FaroTest, parts
from hdf5_harness import find_module
from test_serve_base import ServerTest

JOBS = Path(__file__).parent / "jobs"
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wold-style-cast -Werror".split()
# Without optimizing, the compiler is done sooner.
QUICK = {"CXXFLAGS": "-O0 " + os.environ.get("CFLAGS", "")}
WORD_COUNT = """#include <faro.h>
template <class Tag> struct weights { static inline int64_t of_a_word = WEIGHT; };
static int map(faro_task *task, faro_bytes, faro_bytes line)
{
    for (faro_bytes word; faro_next_word(&line, &word);)
        faro_emit_long(task, word, weights<int>::of_a_word);
    return 0;
}
FARO_JOB(count, .map = map, .value_type = FARO_LONG, .combine = faro_sum, .reduce = faro_sum);
"""
needs_cxx = unittest.skipUnless(shutil.which("c++"), "needs a C++ compiler")


def weighing(weight):
    return WORD_COUNT.replace("WEIGHT", str(weight))


class Header(FaroTest):
    def check(self, compiler, source, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"needs {compiler}")
        command = [compiler, "-fsyntax-only", "-I", ROOT / "include", *flags, source]
        return subprocess.run(command, capture_output=True, text=True)

    def test_every_macro_compiles_without_a_warning(self):
        for compiler in "g++", "clang++":
            for flags in ["-std=c++20"], ["-std=c++2b", "-fno-exceptions", "-fno-rtti"]:
                with self.subTest(compiler=compiler, flags=flags):
                    done = self.check(compiler, JOBS / "everything.cpp", *STRICT, *flags)
                    self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_number_lasts_to_the_end_of_its_block(self):
        flags = subprocess.check_output(
            ["pkg-config", "--cflags", "--libs", "faro"], env={**os.environ, "PKG_CONFIG_PATH": str(Path(FARO).parent)}
        ).split()
        for compiler, level in ("g++", "-O0"), ("g++", "-O3"), ("clang++", "-O3"):
            if compiler == "clang++" and (not shutil.which(compiler) or b"sanitize" in b"".join(flags)):
                continue
            with self.subTest(compiler=compiler, level=level):
                command = compiler, "-std=c++20", level, JOBS / "numbers.cpp", "-o", self.dir / "numbers"
                subprocess.run([*command, *flags], check=True)
                self.finish(self.start_command([self.dir / "numbers"]))

    def test_an_earlier_standard_is_told_what_it_needs(self):
        done = self.check("g++", self.write("job.cpp", weighing(1)), "-std=c++17")
        self.assertEqual(re.findall("error: .*: (.*)", done.stderr), ["compile with -std=c++20"])

    def test_the_examples_in_the_docs_compile_as_they_are(self):
        source = "#include <faro.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
        source += "#include <math.h>\nvoid *model_load(const char *);\nvoid model_free(void *);\n"
        source += "void remember(faro_task *, faro_bytes, faro_bytes);\n"
        pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
        examples = re.findall(r"^```(?:c|cpp)\n(.*?)^```", pages, re.M | re.S)
        jobs = [text for text in examples if re.search("^static ", text, re.M) and "mpi.h" not in text]
        self.assertGreater(len(jobs), 8)
        source += "".join(f"{line}\n" for line in re.findall("^#include <.*>", "".join(jobs), re.M))
        source += "".join(f"namespace example{i} {{\n{text}}}\n" for i, text in enumerate(jobs))
        done = self.check("g++", self.write("all.cpp", source), "-std=c++20")
        self.assertEqual(done.returncode, 0, done.stderr)


@needs_cxx
class Running(ServerTest):
    def setUp(self):
        super().setUp()
        self.write("in", "b a b\n\nc d e\n")

    def output(self, name="out"):
        return b"".join(parts(self.dir / name).values()).decode()

    def test_fields_in_any_order_with_lambdas_and_parameters(self):
        job = "run", JOBS / "everything.cpp"
        run = self.faro("-np", 2, *job, "-D", "weight=7", "--reducers", 2, "in", "out", env=QUICK)
        self.assertNotIn("warning", run.stderr)
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": b"", "part-r-00001": b"5\t14\n0\t7\n"})
        self.assertRegex(self.faro(*job, "--help", env=QUICK).stdout, "weight=INTEGER +what a line")

    def test_the_engine_still_knows_faro_sum(self):
        self.write("job.cc", "#include <faro.h>\nFARO_JOB(job, .unsorted = true, .reduce = faro_sum);")
        run = self.faro("run", "job.cc", "in", "out", status=1, env=QUICK)
        self.assertIn("is .unsorted, so faro_sum", run.stderr)

    def test_resuming_notices_only_a_changed_source(self):
        job = "run", "job.cxx", "--resume", "in", "out"
        flags = {"CXXFLAGS": QUICK["CXXFLAGS"] + " -g -fno-exceptions", "CC": "false"}
        self.write("job.cxx", weighing(1))
        self.faro(*job, env=flags)
        self.assertEqual(self.output(), "a\t1\nb\t2\nc\t1\nd\t1\ne\t1\n")
        self.faro(*job, env=flags)
        self.write("job.cxx", weighing(2))
        self.assertRegex(self.faro(*job, status=1, env=flags).stderr, r"job\.cxx.* changed")

    def test_jobs_on_one_server_keep_their_own_statics(self):
        server = self.start("serve", "--slots", 1, env=QUICK)
        self.wait_for_ready(server)
        for weight in 3, 4:
            self.write("job.cpp", weighing(weight))
            self.faro("submit", "run", "job.cpp", "in", f"out{weight}")
            self.assertEqual(self.output(f"out{weight}").split("\n")[0], f"a\t{weight}")
        self.stop(server)

    def test_without_a_compiler(self):
        self.write("job.cpp", weighing(1))
        run = self.faro("run", "job.cpp", "in", "out", status=1, env={"CXX": "no-such-c++"})
        self.assertRegex(run.stderr, r"cannot start no-such-c\+\+ to compile job.cpp \(set CXX, or")


@needs_cxx
class Exceptions(FaroTest):
    """One that unwound into Faro's own frames would find no handler, and end the executor."""

    CALLBACKS = {
        "plain": "map combine reduce check map_setup map_cleanup reduce_setup reduce_cleanup "
        "partition group needs_one_reducer",
        "sorted": "compare write",
        "batches": "map_batch",
        "reader": "read",
        "driver": "drive",
    }

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="faro-test-", dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.library = Path(directory.name) / "throwing.so"
        command = ["c++", "-std=c++20", *JOB_COMPILER[1:], JOBS / "throwing.cpp", "-o", cls.library]
        subprocess.run(command, check=True)

    def run_job(self, job, thrower, *options, thrown="", status=1, source="in"):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        shutil.copy(self.library, self.dir / f"{job}.so")
        self.write("in", "b\na\nb\n" * 100)
        environment = {"THROWER": thrower, "THROWN": thrown}
        run = self.faro("run", f"{job}.so", *options, source, "out", status=status, env=environment)
        self.assertEqual((self.dir / "out" / "_SUCCESS").exists(), not status)
        self.assertNotRegex(run.stderr, "terminate|signal")
        return run.stderr

    def assert_caught(self, job, callback, *options, **more):
        with self.subTest(callback):
            said = self.run_job(job, callback, *options, **more)
            self.assertIn(f"{callback} threw std::out_of_range: no luck", said)

    def test_in_each_callback_of_a_job(self):
        fields = re.findall(r"^    \w+ \(\*(\w+)\)", (ROOT / "include/faro/core.h").read_text(), re.M)
        self.assertCountEqual(fields, ["map_slab", *" ".join(self.CALLBACKS.values()).split()])
        self.run_job("plain", "none", status=0)
        for job, callbacks in self.CALLBACKS.items():
            for callback in callbacks.split():
                self.assert_caught(job, callback)

    def test_in_a_comparison_while_sampling(self):
        self.assert_caught("sorted", "compare", "--reducers", 3)

    def test_in_map_slab(self):
        h5py = find_module("h5py") or self.skipTest("needs h5py")
        with h5py.File(self.dir / "in.h5", "w") as file:
            file["numbers"] = [1, 2, 3]
        self.assert_caught("slabs", "map_slab", source="in.h5")

    def test_in_the_functions_that_a_job_passes_to_faro(self):
        self.assert_caught("plain", "faro_cached's function")
        self.assert_caught("table", "faro_read_table's function")
        self.assert_caught("caching", "release", status=0)

    def test_of_any_type(self):
        for thrown, words in (
            ("string", "map threw std::string: 100%s wrong"),
            ("literal", "map threw char const*: no luck"),
            ("oddity", "map threw oddity"),
        ):
            with self.subTest(thrown):
                self.assertIn(words, self.run_job("plain", "map", thrown=thrown))
