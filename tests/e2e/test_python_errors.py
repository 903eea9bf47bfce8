"""What the script learns when a task fails."""

import ast
import errno
import json
import linecache
import os
import pickle
import resource
import signal
import sys
import threading
import time
import traceback

from harness import FaroTest
from python_harness import needs

faro = needs("faro")


def setUpModule():
    faro.start(1, slots=2, max_attempts=2)


def tearDownModule():
    faro.stop()


def inverse(number):
    return 1 / number


def raising(make):
    def fail(*records):
        raise make()

    return fail


class OddError(Exception):
    def __init__(self, code, *, hint):
        super().__init__(f"code {code}")
        self.code, self.hint, self.lock = code, hint, threading.Lock()


class MuteError(Exception):
    def __str__(self):
        raise ValueError


class FinalError(Exception):
    def __init_subclass__(cls):
        raise TypeError


class Stubborn:
    """It raises StopIteration when it is pickled, or else when it is unpickled."""

    def __init__(self, at_once):
        self.at_once = at_once

    def __reduce__(self):
        return next(iter(())) if self.at_once else (next, (iter(()),))


class ErrorTest(FaroTest):
    def error_of(self, dataset, kind=Exception):
        with self.assertRaises(kind) as caught:
            dataset.collect()
        self.assertIsInstance(caught.exception, faro.JobError)
        return caught.exception

    def check(self, dataset, kind, *present, absent=()):
        text = str(self.error_of(dataset, kind))
        for part in present:
            self.assertIn(part, text + "\n")
        for part in *absent, os.path.dirname(faro.__file__) + "/_", "[failure":
            self.assertNotIn(part, text)

    def error_from(self, make, kind=Exception):
        return self.error_of(faro.from_items([1]).map(raising(make)), kind)


class Places(ErrorTest):
    def setUp(self):
        super().setUp()
        self.write("in/a", "1\n2\n")
        self.path = self.write("in/b", "30\n0\n4\n")
        self.numbers = faro.read_text(self.dir / "in").map(int)

    def test_the_traceback_the_record_and_its_file(self):
        self.check(
            self.numbers.map(inverse).count_by_value(), ZeroDivisionError, f"at byte 3 of {self.path}",
            "The record: '0'\n", "was given: 0\n", f'File "{__file__}"', "in inverse\n    return 1 / number",
        )

    def test_the_report_has_the_calls_but_no_source_and_the_error_has_them_once(self):
        def talk_and_fail(lines):
            print("a needle\n" * lines, end="", file=sys.stderr)
            raise ValueError("é" * 9000 + "\nhunter2")

        for lines in 0, 3, 5000:
            with self.assertRaises(ValueError) as caught:
                faro.from_items([lines]).map(talk_and_fail).write_text(self.dir / f"out{lines}")
            said = str(caught.exception)
            self.assertEqual(said.count("in talk_and_fail"), 1)
            self.assertEqual(["it printed" in said, "a needle" in said], [lines > 0] * 2, said[-999:])
            page = self.faro("report", f"out{lines}", "-o", "-").stdout
            self.assertEqual(["in talk_and_fail" in page, "hunter2" in page], [True, False])

    def test_the_scripts_traceback_ends_where_it_asked(self):
        try:
            self.numbers.map(inverse).sum()
        except ZeroDivisionError as error:
            names = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
        self.assertEqual(names[1:], ["run_job"])

    def test_a_generator_is_blamed_for_its_own_record(self):
        inverses = self.numbers.flat_map(lambda number: (1 / number for _ in "ab")).map(str).filter(len)
        self.check(inverses, ZeroDivisionError, "The record: '0'\n", "was given: 0\n")

    def test_a_line_that_cannot_be_decoded_is_blamed_on_no_other(self):
        self.path.write_bytes(b"30\n\xff\n")
        self.check(self.numbers, ValueError, f"at byte 3 of {self.path}", absent=["record", "given"])

    def test_in_and_after_map_batches(self):
        place = f"in a batch that ends at byte 5 of {self.path}"
        batches = self.numbers.map_batches(lambda batch: list(map(inverse, batch)))
        self.check(batches, ZeroDivisionError, place, "was given: [30, 0, 4]\n", absent=["The record"])
        self.check(self.numbers.map_batches(list).map(inverse), ZeroDivisionError, place, "was given: 0\n")
        self.check(self.numbers.map_batches(print), TypeError, "returned None; for no records, return []")

    def test_in_shuffles(self):
        self.check(self.numbers.sort_by(inverse), ZeroDivisionError, f"at byte 3 of {self.path}", "was given: 0\n")
        for partitions, record in (1, "('k', 0)"), (2, "'k'"):
            quotients = faro.from_items([("k", 5), ("k", 0)], partitions=partitions).reduce_by_key(lambda a, b: a / b)
            self.check(quotients.map(str), ZeroDivisionError, f"The record: {record}\n", "was given: 5 and 0\n")
        groups = self.numbers.map(lambda number: (number % 2, number)).group_by_key()
        inverses = groups.map(lambda group: sum(map(inverse, group[1])))
        self.check(inverses, ZeroDivisionError, "The record: (0, Values([2, 30, 0, 4]))\n")

    def test_without_a_file_of_the_users(self):
        items = faro.from_items([2, 1, 0]).map(inverse)
        self.check(items, ZeroDivisionError, "in piece 2 of from_items", "The record: 0\n", absent=["row"])
        cached = self.numbers.cache().map(inverse)
        self.check(cached, ZeroDivisionError, "in a cached dataset", absent=["part-", "byte"])

    def test_records_that_a_step_cannot_take(self):
        self.check(self.numbers.group_by_key(), TypeError, "needs (key, value) pairs", "was given: 1\n")
        lists = self.numbers.map(lambda number: ([number], 1))
        self.check(lists.reduce_by_key(max), TypeError, "this list cannot be a key", "was given: ([1], 1)\n")
        self.check(self.numbers.flat_map(abs), TypeError, "not iterable", "was given: 1\n")
        self.check(self.numbers.map(lambda _: threading.Lock()), TypeError, "pickle", "was given: <unlocked")

    def test_the_lines_of_a_notebooks_cell(self):
        source, names = "def f(x):\n    return 1 / x\n", {}
        linecache.cache["<cell 1>"] = len(source), None, source.splitlines(True), "<cell 1>"
        exec(compile(source, "<cell 1>", "exec"), names)
        self.check(self.numbers.map(names["f"]), ZeroDivisionError, 'File "<cell 1>", line 2, in f\n    return 1 / x')

    def test_the_log_has_no_record(self):
        secrets = faro.read_text(self.write("secrets", "hunter2\n"))
        failing = secrets.map(inverse), secrets.group_by_key(), secrets.map(str.split).distinct()
        for number, dataset in enumerate(failing):
            with self.assertRaisesRegex(TypeError, "hunter2"):
                dataset.write_text(self.dir / f"out{number}")
            kept = b"".join(path.read_bytes() for path in (self.dir / f"out{number}").rglob("*") if path.is_file())
            self.assertIn(b"TypeError", kept)
            self.assertNotIn(b"hunter2", kept)


class Classes(ErrorTest):
    def test_an_odd_constructor_and_an_attribute_that_does_not_pickle(self):
        error = self.error_from(lambda: OddError(7, hint="wait"), OddError)
        self.assertEqual((error.code, error.hint, error.args, str(error.original)), (7, "wait", ("code 7",), "code 7"))
        copy = pickle.loads(pickle.dumps(error))
        self.assertEqual((str(copy), copy.code, isinstance(copy, OddError)), (str(error), 7, True))

    def test_attributes_of_the_librarys_exceptions(self):
        error = self.error_from(lambda: open("/nonexistent/file"), FileNotFoundError)
        self.assertEqual((error.errno, error.filename), (errno.ENOENT, "/nonexistent/file"))
        self.assertEqual(self.error_from(lambda: json.loads("[1,"), json.JSONDecodeError).pos, 3)
        self.assertEqual(self.error_from(lambda: __import__("no_such"), ModuleNotFoundError).name, "no_such")
        error = self.error_from(lambda: ast.literal_eval("1 +"), SyntaxError)
        self.assertIn("The record: 1", "".join(traceback.format_exception_only(type(error), error)))

    def test_those_that_resist(self):
        self.error_from(MuteError, MuteError)
        self.assertIn("<unlocked", self.error_from(lambda: KeyError(threading.Lock()), KeyError).args[0])
        self.assertRegex(str(self.error_from(lambda: FinalError("last"))), "^FinalError: last\n")
        long = "é" * 3000 + "\n\0\udc80"
        self.assertTrue(str(self.error_from(lambda: ValueError(long), ValueError)).startswith(f"{long}\nWhere: map 0"))

    def test_an_exit_does_not_end_the_script(self):
        for make in lambda: sys.exit(0), KeyboardInterrupt:
            error = self.error_from(make)
            self.assertIs(type(error), faro.JobError)
            self.assertRegex(str(error), "^(SystemExit: 0|KeyboardInterrupt)")

    def test_stop_iteration_ends_no_stream(self):
        pairs, stop = faro.from_items([(1, 1), (1, 2)]), raising(StopIteration)
        one_piece = faro.from_items([(1, 1), (1, 2)], partitions=1)
        for number, dataset in enumerate([
            pairs.map(stop), pairs.filter(stop), pairs.flat_map(stop), pairs.map_batches(stop), pairs.sort_by(stop),
            pairs.reduce_by_key(stop), one_piece.reduce_by_key(stop), pairs.map(lambda _: Stubborn(True)),
            pairs.map(lambda _: Stubborn(False)).cache().map(bool),
        ]):
            with self.subTest(number):
                self.check(dataset, RuntimeError, "StopIteration")
        self.assertRaisesRegex(RuntimeError, "StopIteration", pairs.map(lambda _: Stubborn(False)).collect)
        self.assertRaisesRegex(RuntimeError, "StopIteration", one_piece.reduce, stop)

    def test_what_cannot_be_sent(self):
        items, lock = faro.from_items([1]), threading.Lock()
        self.assertRaisesRegex(faro.Error, "lock.*inside the function", items.map(lambda _: lock).collect)
        self.assertRaisesRegex(faro.Error, "Dataset cannot be used inside a task", items.map(lambda _: items).collect)


class Crashes(ErrorTest):
    def test_an_executor_that_dies(self):
        def crash(line):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            return line == "fine" or (os._exit(0) if line == "exit" else signal.raise_signal(signal.SIGSEGV))

        for line, cause in ("exit", "exited with status 0"), ("crash", "egmentation fault"):
            path = self.write(line, f"fine\n{line}\n")
            self.check(faro.read_text(path).map(crash), faro.JobError, f"at byte 5 of {path}", cause)
        self.assertEqual(faro.from_items(range(4)).sum(), 6)

    def test_a_passing_error_is_tried_again_and_counts_once(self):
        seen, marker = faro.Counter("seen"), self.dir / "failed"

        def flaky(number):
            seen.add()
            if number == 57 and not marker.exists():
                marker.touch()
                raise ConnectionError
            return number

        self.assertEqual(faro.from_items(range(100), partitions=4).map(flaky).collect(), list(range(100)))
        self.assertEqual((seen.value, marker.exists()), (100, True))

    def test_slow_work_is_no_hang(self):
        self.addCleanup(setUpModule)
        faro.start(1, slots=4, max_attempts=1, task_timeout="2s", speculation="off")

        def slowly(record):
            time.sleep(0.1)
            return record

        many = faro.from_items(range(35), partitions=1)
        from_one = many.flat_map(lambda number: () if number else range(35))
        slow = many.map(slowly).union(from_one.map(slowly), many.map_batches(list).map(slowly))
        self.assertEqual(slow.filter(lambda number: number == 34).count(), 3)
        self.check(many.map(lambda _: time.sleep(600)), faro.JobError, "no progress")
