"""A script's own functions, classes and modules, on their way to the ranks and back."""

import textwrap

from python_harness import ScriptTest

START = "import faro\nfaro.start(1, slots=2, max_attempts=1)\n"
SHAPES = """
    import collections, dataclasses, enum, functools, typing
    T = typing.TypeVar("T")
    Row = collections.namedtuple("Row", "a b")
    Color = enum.Enum("Color", "RED GREEN")

    @dataclasses.dataclass(frozen=True)
    class Point(typing.Generic[T]):
        x: int
        tags: tuple = dataclasses.field(default_factory=tuple)

    class Reading(typing.NamedTuple):
        site: str
        rain: float = 0.5

        def doubled(self):
            return self._replace(rain=2 * self.rain)

    class Checked(Reading):
        pass

    class Refused(Exception):
        pass

    @functools.lru_cache(maxsize=None)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
"""
ROUND_TRIPS = """
    import dataclasses

    def make():
        return dataclasses.make_dataclass("Local", ["x"], frozen=True)

    def refuse(_):
        raise Refused("no")

    First, Second = make(), make()
    for kinds in [Point(1), Row(1, 2), Checked("a"), Color.RED, First(1)], [Second(1)]:
        items, shared = faro.from_items(kinds), faro.broadcast(kinds)
        made = faro.from_items(range(len(kinds))).map(lambda n: kinds[n])
        fetched = faro.from_items(range(len(kinds))).map(lambda n: shared.value[n])
        cached = items.union(made, fetched).cache()
        assert cached.collect() == kinds * 3
        assert cached.map(lambda value: value in kinds).collect() == [True] * 3 * len(kinds)
        assert dict(cached.map(lambda value: (value, value)).group_by_key().collect()) == {k: [k] * 3 for k in kinds}
        assert dict(cached.count_by_value().collect()) == dict.fromkeys(kinds, 3)

    assert faro.from_items([Point(1)]).map(dataclasses.asdict).collect() == [{"x": 1, "tags": ()}]
    assert faro.from_items([Point(1)]).map(lambda point: dataclasses.replace(point, x=2)).collect() == [Point(2)]
    assert faro.from_items(["a"]).map(lambda site: Reading(site).doubled()._asdict()).collect() == [{"site": "a", "rain": 1}]
    assert faro.from_items([80]).map(fibonacci).collect() == [23416728348467685]
    try:
        items.map(refuse).count()
    except Refused:
        print("done")
"""
SETTINGS = """
    FACTOR = 1
    _UNSET = type("Unset", (), {"__module__": __name__, "__qualname__": "Unset"})()
    Unset = type(_UNSET)

    def scale(number, factor=_UNSET):
        return number * (FACTOR if factor is _UNSET else factor)
"""
LOCK = "\n    import threading\n    LOCK = threading.Lock()\n"


class Scripts(ScriptTest):
    def run_script(self, *pieces, **options):
        self.script(START + "".join(map(textwrap.dedent, pieces)))
        return self.python("job.py", **options).stdout

    def test_classes_of_the_script(self):
        self.assertEqual(self.run_script(SHAPES, ROUND_TRIPS), "done\n")

    def test_classes_of_a_module_beside_it(self):
        for extra, use in ("", ""), (LOCK, "def refuse(_):\n        shapes.LOCK"):
            self.script(SHAPES + extra, "shapes.py")
            trips = ROUND_TRIPS.replace("def refuse(_):", use) if use else ROUND_TRIPS
            trips = trips.replace("lambda n: kinds[n]", "lambda n: shapes and kinds[n]")
            self.assertEqual(self.run_script("import shapes\nfrom shapes import *\n", trips), "done\n")

    def test_a_class_that_is_defined_again(self):
        printed = self.run_script("""
            found = []
            for version in range(3):
                class Cell:
                    VERSION = version
                found.append((Cell, faro.from_items([0]).map(lambda _: Cell()).cache()))
                found[-1][1].count()
            Cell.VERSION = 9
            print([type(cells.collect()[0]) is kind for kind, cells in found])
            print(found[0][1].union(found[1][1], found[2][1]).map(lambda cell: cell.VERSION).collect())
        """)
        self.assertEqual(printed, "[True, True, True]\n[0, 1, 9]\n")

    def test_what_the_script_has_set_in_a_module(self):
        self.script(SETTINGS, "plain.py")
        self.script(SETTINGS + LOCK, "locked.py")
        self.script(SETTINGS, "loose/settings.py")
        self.script(SETTINGS, "package/settings.py")
        self.script("def scale(n):\n    from . import settings\n    return settings.scale(n)", "package/__init__.py")
        self.script("from plain import scale", "unseen.py")
        printed = self.run_script("""
            import plain, locked, loose.settings, package.settings

            def lazily(number):
                import unseen
                return unseen.scale(number)

            for factor in 2, 3:
                plain.FACTOR = locked.FACTOR = loose.settings.FACTOR = package.settings.FACTOR = factor
                functions = [
                    plain.scale, lambda n: plain.scale(n), lambda n: locked.scale(n), lambda n: loose.settings.scale(n),
                    package.scale,
                ]
                print([faro.from_items([10]).map(function).sum() for function in functions])
            plain.FACTOR = 4
            print(faro.from_items([10]).map(lazily).sum())
        """)
        self.assertEqual(printed, "[20, 20, 20, 20, 20]\n[30, 30, 30, 30, 30]\n40\n")

    def test_a_module_that_is_changed_and_loaded_again(self):
        printed = self.run_script("""
            import importlib, pathlib
            for lock in "", "import threading; LOCK = threading.Lock()":
                for answer in 1, 22:
                    pathlib.Path("edited.py").write_text(f"{lock}\\ndef answer(): return {answer}")
                    importlib.invalidate_caches()
                    edited = importlib.reload(importlib.import_module("edited"))
                    print(set(faro.from_items(range(8)).map(lambda _: edited.answer()).collect()))
        """)
        self.assertEqual(printed, "{1}\n{22}\n" * 2)

    def test_libraries_in_a_virtualenv_inside_the_scripts_directory_are_imported(self):
        self.script("import os\nPID = os.getpid()", "venv/lib/site-packages/ven.py")
        printed = self.run_script(
            "import os, ven\nprint(faro.from_items([0]).map(lambda _: ven.PID == os.getpid()).collect())",
            env={"PYTHONPATH": f"{self.environment['PYTHONPATH']}:{self.dir}/venv/lib/site-packages"},
        )
        self.assertEqual(printed, "[True]\n")

    def test_print_reaches_the_console_once(self):
        self.script(START + textwrap.dedent("""
            pairs = faro.from_items(["a", "é"]).map(lambda letter: print("before", letter) or (letter, 1))
            pairs.group_by_key().map(lambda group: print("after", group[0])).count()
        """))
        printed = [line.partition("] ")[2] for line in self.python("job.py").stderr.splitlines()]
        self.assertCountEqual(printed, ["before a", "before é", "after a", "after é"])

    def test_each_run_has_the_same_program_until_the_code_changes(self):
        job = """
            import faro, shapes
            from faro._pickling import dump_program
            WORDS, shared = {"a", "b", "c"}, faro.broadcast([Point(1), Color.RED])
            functions = lambda x: (x in WORDS, x in {"d", "e"}, Point, Row, fibonacci, shapes, shared)
            print(dump_program(functions)[0].name)
        """
        self.script(SHAPES + job.replace("\n" + " " * 12, "\n    "))
        for module in SHAPES, SHAPES + LOCK:
            names = []
            for text in module, module, module.replace("n < 2", "n < 30"):
                self.script(text, "shapes.py")
                names.append(self.python("job.py", env={"PYTHONHASHSEED": "0"}).stdout)
            self.assertEqual(names[0], names[1])
            self.assertNotEqual(names[0], names[2])
