"""Faro as it is after make install: the library, the header, faro.pc and the program."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import FARO, ROOT, FaroTest, parts

BUILD = Path(FARO).parent
MPIRUN = os.environ.get("MPIRUN", "mpirun")
HEADERS = "".join(path.read_text() for path in ROOT.glob("include/faro/*.h"))
API = set(re.findall(r"^FARO_API .*?(\w+)\(", HEADERS, re.MULTILINE))

JOB = """
#include <faro.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    for (faro_bytes word; faro_next_word(&line, &word);)
        faro_emit_long(task, faro_long(word.size), 1);
    return 0;
}

FARO_JOB(lengths, .map = map, .key_type = FARO_LONG, .value_type = FARO_LONG, .reduce = faro_sum);
"""
MAIN = "int main(int argc, char **argv) { return faro_main(argc, argv); }\n"
TEXT = "to be or not to be\nthat is the question\n"
LENGTHS = b"2\t6\n3\t2\n4\t1\n8\t1\n"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    if done.returncode:
        raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def make(*arguments):
    # The jobs and variables of the make that runs the tests are not meant for this one.
    return output_of("make", "-C", BUILD, *arguments, env={**os.environ, "MAKEFLAGS": ""})


def layout(prefix):
    """All of it is given, so that no option of configure can send a file to the real system."""
    names = {"bindir": "bin", "libdir": "lib", "includedir": "include"}
    names |= {"datadir": "share", "mandir": "share/man", "docdir": "share/doc/faro"}
    return [f"prefix={prefix}", f"exec_prefix={prefix}", *(f"{name}={prefix}/{path}" for name, path in names.items())]


def exported(path):
    return {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", path).splitlines()}


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


class InstallTest(FaroTest):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="faro-prefix-", dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.prefix = Path(directory.name)
        cls.installed = cls.prefix / "bin/faro"
        make("install", *layout(cls.prefix))

    def setUp(self):
        super().setUp()
        self.write("in", TEXT)

    def compile(self, product, source, *options, compiler="cc"):
        search = {**os.environ, "PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        flags = output_of("pkg-config", "--cflags", "--libs", "faro", env=search)
        path = self.write("lengths.c" if compiler == "cc" else "lengths.cpp", source)
        output_of(compiler, path, "-o", self.dir / product, *options, *shlex.split(flags))
        libraries = output_of("ldd", self.dir / product)
        self.assertIn(f"=> {self.prefix}/lib/libfaro.so", libraries)
        return self.dir / product

    def assert_counts_lengths(self, *command, **options):
        self.finish(self.start_command([*command, "in", "out"], **options))
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": LENGTHS})

    def test_the_library_exports_the_api_and_nothing_else(self):
        self.assertIn("faro_emit", API)
        self.assertEqual(exported(self.prefix / "lib/libfaro.so"), API)

    def test_the_program_exports_the_whole_api_built_or_installed(self):
        for program in FARO, self.installed:
            self.assertEqual(API - exported(program), set(), program)

    def test_an_mpi_program_builds_on_the_installed_library(self):
        search = {**os.environ, "PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig"), "OMPI_CC": "cc"}
        mpicc = output_of("pkg-config", "--variable=mpicc", "faro", env=search).strip()
        flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "faro", env=search))
        output_of(mpicc, ROOT / "examples/particles.c", "-o", self.dir / "particles", *flags, env=search)
        launch = MPIRUN, "--allow-run-as-root", "--oversubscribe", "-np", "2"
        self.assertIn("| 100 particles", output_of(*launch, self.dir / "particles", "100", "1"))

    def test_a_users_program_runs_alone(self):
        self.assert_counts_lengths(self.compile("lengths", JOB + MAIN))

    def test_a_users_program_starts_its_own_ranks(self):
        self.assert_counts_lengths(self.compile("lengths", JOB + MAIN), "-np", 2)

    def test_a_users_program_runs_under_mpirun(self):
        program = self.compile("lengths", JOB + MAIN)
        as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        self.assert_counts_lengths(MPIRUN, "--oversubscribe", "-np", 2, program, env=as_root)

    def test_a_users_program_in_cxx(self):
        if not shutil.which("c++"):
            self.skipTest("needs a C++ compiler")
        program = self.compile("lengths", JOB + MAIN, "-std=c++20", compiler="c++")
        self.assert_counts_lengths(program, "-np", 2)

    def test_a_job_linked_with_libfaro_runs_in_the_program(self):
        job = self.compile("lengths.so", JOB, "-shared", "-fPIC")
        self.assert_counts_lengths(self.installed, "-np", 2, "run", job)

    def test_the_installed_program_compiles_a_job(self):
        self.assert_counts_lengths(self.installed, "-np", 2, "run", self.write("lengths.c", JOB))

    def test_the_manual_and_the_completion_are_installed(self):
        pages = {f"doc/faro/{page.relative_to(ROOT)}" for page in ROOT.glob("docs/**/*.md")}
        self.assertIn("doc/faro/docs/jobs.md", pages)
        wanted = {"man/man1/faro.1", "man/man3/faro.3", "bash-completion/completions/faro"}
        wanted |= pages | {"doc/faro/README.md"}
        self.assertEqual(wanted - files_under(self.prefix / "share"), set())

    def test_destdir_stages_the_files_and_uninstall_removes_them(self):
        prefix, stage = self.dir / "prefix", self.dir / "stage"
        make("install", f"DESTDIR={stage}", *layout(prefix))
        staged = Path(f"{stage}{prefix}")
        self.assertFalse(prefix.exists())
        self.assertEqual(files_under(staged), files_under(self.prefix))
        self.assertIn(f"libdir={prefix}/lib\n", (staged / "lib/pkgconfig/faro.pc").read_text())
        make("uninstall", f"DESTDIR={stage}", *layout(prefix))
        self.assertEqual(files_under(stage), set())
