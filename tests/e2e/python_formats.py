"""What the tests of the Python package's sources and results share: one session for a file, and a directory."""

import contextlib
import tempfile
import unittest
from pathlib import Path

from python_harness import needs

faro = needs("faro")


class FormatTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        faro.start(1, slots=2, max_attempts=1)
        cls.addClassCleanup(faro.stop)

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="faro-test-")
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name)
        self.outputs = 0

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def output(self):
        self.outputs += 1
        return self.dir / f"out-{self.outputs}"

    def parts(self, output):
        return [part.read_bytes().decode() for part in sorted(output.glob("part-*"))]

    @contextlib.contextmanager
    def fails(self, *words, kind=faro.JobError):
        with self.assertRaises(kind) as caught:
            yield
        for word in words:
            self.assertIn(word, str(caught.exception))
        self.assertNotIn("-D ", str(caught.exception))

    def assert_same(self, actual, expected):
        """Also 1, 1.0 and True differ."""
        self.assertEqual(repr(actual), repr(expected))
