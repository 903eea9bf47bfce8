"""faro.fs, and jobs on the store."""

import os
import tempfile
import unittest
from pathlib import Path

from python_harness import needs

faro = needs("faro")
fs = faro.fs


class Store(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(dir="/var/tmp")
        cls.addClassCleanup(directory.cleanup)
        cls.dir = Path(directory.name)
        faro.start(np=2, store=cls.dir / "store")
        cls.addClassCleanup(faro.stop)

    def test_put_list_run_and_get(self):
        (self.dir / "books" / "more").mkdir(parents=True)
        (self.dir / "books" / "a, b.txt").write_text("to be\nor not\n")
        (self.dir / "books" / "more" / "é.txt").write_text("to be\n")
        fs.put(self.dir / "books", "/books")
        self.assertEqual(fs.ls("/books"), ["faro:///books/a, b.txt", "faro:///books/more"])
        self.assertIn("faro:///books", fs.ls())
        self.assertEqual([fs.is_dir(path) for path in fs.ls("faro:///books/")], [False, True])
        self.assertEqual(fs.size("/books/more/é.txt"), 6)
        words = faro.read_text("faro:///books", recursive=True).flat_map(str.split)
        words.count_by_value().write_text("faro:///counts")
        fs.get("/counts", self.dir / "counts")
        self.assertEqual((self.dir / "counts" / "part-r-00000").read_text(), "be\t2\nnot\t1\nor\t1\nto\t2\n")
        fs.get("/books/a, b.txt", self.dir)
        self.assertEqual((self.dir / "a, b.txt").read_text(), "to be\nor not\n")
        with self.assertRaises(FileExistsError):
            fs.put(self.dir / "a, b.txt", "/books")
        (self.dir / "a, b.txt").write_text("new")
        fs.put(self.dir / "a, b.txt", "/books", overwrite=True)
        self.assertEqual(fs.size("/books/a, b.txt"), 3)

    def test_a_file_appears_whole_and_can_be_read_anywhere(self):
        content = os.urandom(9 << 20)
        with fs.open("/new/data", "wb") as file:
            file.write(content)
            file.flush()
            self.assertFalse(fs.exists("/new/data"))
        with fs.open("/new/data", "rb") as file:
            self.assertTrue(file.read() == content)
            file.seek(-3, os.SEEK_END)
            self.assertEqual(file.read(10), content[-3:])

        def copy_start(size):
            with faro.fs.open("/new/data", "rb") as file, faro.fs.open(f"/new/{size}", "w") as copy:
                return copy.write(file.read(size).hex())

        self.assertEqual(faro.from_items([1, 2]).map(copy_start).collect(), [2, 4])
        with fs.open("faro:///new/2") as file:
            self.assertEqual(list(file), [content[:2].hex()])

    def test_errors_are_those_of_ordinary_files(self):
        fs.mkdir("/full/inner")
        for call in fs.open, fs.ls, fs.size, fs.remove:
            with self.assertRaisesRegex(FileNotFoundError, "/none"):
                call("/none")
        with self.assertRaises(OSError):
            fs.remove("/full")
        with self.assertRaisesRegex(ValueError, "starts with /"):
            fs.ls("full")
        with self.assertRaisesRegex(ValueError, "modes"):
            fs.open("/full/file", "r+")
        fs.remove("/full", recursive=True)
        self.assertFalse(fs.exists("/full"))


class WithoutStore(unittest.TestCase):
    def test_the_error_says_how_to_get_one(self):
        with faro.start(), self.assertRaisesRegex(faro.Error, r"faro.start\(store=DIR\)"):
            fs.ls()
