"""The Python package as it is after make install, and after pip has installed make wheel's wheel."""

import base64
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import test_install
from harness import ROOT, FaroTest
from python_harness import PACKAGE_PATH, needs
from test_install import BUILD, exported, files_under, layout, output_of

needs("faro")
EXTENSION = PACKAGE_PATH / "faro/_engine.abi3.so"
SOURCES = {path.name for pattern in ("*.py", "*.pyi", "py.typed") for path in (ROOT / "python/faro").glob(pattern)}
JOB = """
import os
import faro

counts = faro.read_text("in").flat_map(str.split).count_by_value()
print(sorted(counts.collect()))
print(os.path.realpath(faro.__file__))
print(*faro.from_items([0]).map(lambda _: os.path.realpath(__import__("faro").__file__)).collect())
"""


def make(*arguments):
    return test_install.make("-s", "--no-print-directory", *arguments)


def make_venv(path):
    """Of this Python's libraries, it sees only cloudpickle. Gives its site directory."""
    output_of(sys.executable, "-m", "venv", "--without-pip", path)
    (site,) = path.glob("lib/python3*/site-packages")
    (site / "cloudpickle").symlink_to(Path(needs("cloudpickle").__file__).parent)
    return site


class InstalledTest(FaroTest):
    def run_in(self, venv, *command, **options):
        environment = {"PATH": f"{venv}/bin:{os.environ['PATH']}", "PYTHONPATH": ""}
        return self.finish(self.start_command(command, env=environment, **options)).stdout

    def assert_runs_jobs(self, venv, package):
        self.write("in", "to be or not to be\n")
        self.write("job.py", JOB)
        wanted = ["[('be', 2), ('not', 1), ('or', 1), ('to', 2)]", *[str(package.resolve() / "__init__.py")] * 2]
        for command in [venv / "bin/python"], [venv / "bin/faro", "-np", 2, "run"]:
            self.assertEqual(self.run_in(venv, *command, "job.py").splitlines(), wanted)


class Extension(unittest.TestCase):
    def test_it_exports_only_its_entry(self):
        # A build for coverage adds the names of its counters' sections.
        self.assertEqual({name for name in exported(EXTENSION) if not name.startswith("__")}, {"PyInit__engine"})

    def test_it_loads_neither_mpi_nor_hdf5_nor_one_python(self):
        libraries = output_of("ldd", EXTENSION)
        self.assertIn("libc.so", libraries)
        self.assertNotRegex(libraries, "libmpi|libhdf5|libpython")

    def test_it_needs_nothing_of_xxhash_that_condas_lacks(self):
        needed = output_of("nm", "-D", "--undefined-only", EXTENSION)
        self.assertIn("XXH3_64bits", needed)
        self.assertNotIn("_dispatch", needed)


class MakeInstall(InstalledTest):
    def test_into_a_venv_that_is_not_active_and_out_again(self):
        venv = self.dir / "venv"
        make_venv(venv)
        before = files_under(venv)
        self.assertNotIn("PYTHONPATH", make("install-exec", *layout(venv), "PYTHON=python3"))
        package = venv / "lib/faro/python/faro"
        self.assertLessEqual(SOURCES, files_under(package))
        self.assertEqual((package / "bin/faro").resolve(), (venv / "bin/faro").resolve())
        self.assert_runs_jobs(venv, package)
        make("uninstall", *layout(venv), "PYTHON=python3")
        self.assertEqual({name for name in files_under(venv) if "__pycache__" not in name}, before)
        self.assertFalse(package.exists())

    def test_staged_for_a_home_with_an_odd_libdir_and_then_moved_there(self):
        prefix, stage = self.dir / "home/.local", self.dir / "stage"
        places = f"DESTDIR={stage}", *layout(prefix), f"libdir={prefix}/lib/odd"
        make("install-exec", *places, f"PYTHON={sys.executable}")
        prefix.parent.mkdir()
        Path(f"{stage}{prefix}").rename(prefix)
        package = (prefix / "lib/odd/faro/python/faro").resolve()
        self.assertEqual((prefix / "bin/../lib/faro/python/faro").resolve(), package)
        self.assertEqual((package / "bin/faro").resolve(), (prefix / "bin/faro").resolve())
        version = "%d.%d" % sys.version_info[:2]
        self.assertEqual((prefix / f"lib/python{version}/site-packages/faro").resolve(), package)

    def test_a_prefix_where_python_does_not_look_gets_advice_and_pips_copy_is_left_alone(self):
        prefix = self.dir / "prefix"
        self.assertIn(f"add {prefix}/lib/faro/python to PYTHONPATH", make("install-exec", *layout(prefix)))
        (link,) = prefix.glob("lib*/python3*/site-packages/faro")
        link.unlink()
        link.mkdir()
        with self.assertRaisesRegex(AssertionError, "pip uninstall faro"):
            make("install-exec", *layout(prefix))
        make("uninstall", *layout(prefix))
        self.assertEqual(list(link.iterdir()), [])


@unittest.skipUnless(importlib.util.find_spec("pip"), "needs pip")
class Wheel(InstalledTest):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="faro-wheel-", dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.wheel = BUILD / make("wheel").splitlines()[-1]
        cls.venv = Path(directory.name, "a venv")
        cls.package = make_venv(cls.venv) / "faro"
        pip = Path(importlib.util.find_spec("pip").origin).parent
        output_of(cls.venv / "bin/python", pip, "install", "--no-index", "--no-deps", "--no-compile", cls.wheel)

    def test_it_holds_the_package_and_lists_it_truly(self):
        self.assertRegex(self.wheel.name, r"^faro-[\d.]+-cp39-abi3-linux_\w+\.whl$")
        self.assertLessEqual(SOURCES | {"_engine.abi3.so", "bin/faro"}, files_under(self.package))
        with zipfile.ZipFile(self.wheel) as wheel:
            (record,) = (name for name in wheel.namelist() if name.endswith("/RECORD"))
            rows = [line.split(",") for line in wheel.read(record).decode().splitlines()]
            self.assertEqual([row[0] for row in rows], wheel.namelist())
            for name, digest, size in rows[:-1]:
                data = wheel.read(name)
                listed = base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
                self.assertEqual((listed, int(size)), (hashlib.sha256(data).digest(), len(data)))

    def test_it_asks_for_cloudpickle_alone_and_has_the_programs_version(self):
        ask = "from importlib.metadata import *; print(version('faro'), *requires('faro'), sep='\\n')"
        version, *required = self.run_in(self.venv, "python", "-c", ask).splitlines()
        self.assertIn(version, self.run_in(self.venv, "faro", "--version").split())
        self.assertEqual([name.partition(">")[0] for name in required if "extra ==" not in name], ["cloudpickle"])

    def test_jobs_run(self):
        self.assert_runs_jobs(self.venv, self.package)

    def test_the_command_passes_on_the_process_as_it_was_given(self):
        """A shell stands in for the program, and tells. Python would replace the C locale."""
        shutil.copy(self.package.with_name("_faro_command.py"), self.dir)
        (self.dir / "faro/bin").mkdir(parents=True)
        (self.dir / "faro/bin/faro").symlink_to("/bin/sh")
        tell = "-c", "echo $PPID $LC_CTYPE; grep -E 'Sig(Ign|Blk)' /proc/self/status"
        environment = {"LC_ALL": "", "LC_CTYPE": "C", "PYTHONPATH": str(self.dir)}
        direct, through = (
            self.finish(self.start_command([command, *tell], env=environment)).stdout
            for command in ("/bin/sh", self.venv / "bin/faro")
        )
        self.assertEqual(through, direct)
