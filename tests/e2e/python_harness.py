"""What the tests of the Python package share. tests/run.py runs them in a Python that has its libraries."""

import importlib
import os
import sys
import textwrap
import unittest
from pathlib import Path

from harness import FARO, FaroTest

PACKAGE_PATH = Path(FARO).parent / "python"
sys.path.insert(0, str(PACKAGE_PATH))


def needs(module):
    """The module, such as faro or numpy. Without it, the test or the whole file skips."""
    if module == "faro" and not (PACKAGE_PATH / "faro" / "bin").exists():
        raise unittest.SkipTest("Faro was built without the Python package")
    if module == "faro" and "FARO_TEST_GLIBC" in os.environ:
        raise unittest.SkipTest("this Python cannot load an extension that is tied to another glibc")
    if module == "faro":
        needs("cloudpickle")
        return importlib.import_module(module)
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        raise unittest.SkipTest(str(cause))


class ScriptTest(FaroTest):
    """For tests that run whole scripts. Their commands find this interpreter as python3."""

    def setUp(self):
        needs("faro")
        super().setUp()
        self.environment = {
            "PYTHONPATH": str(PACKAGE_PATH),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def start_command(self, command, env=None, **options):
        return super().start_command(command, env={**self.environment, **(env or {})}, **options)

    def script(self, text, name="job.py"):
        return self.write(name, textwrap.dedent(text))

    def python(self, *arguments, status=0, **options):
        return self.finish(self.start_command([sys.executable, *arguments], **options), status)
