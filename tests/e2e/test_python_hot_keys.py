"""A script's hot key is named as Python prints it, with advice for the step that met it."""

import datetime
import decimal
import enum
import importlib

from python_harness import ScriptTest, needs


class Colour(enum.Enum):
    RED = 1


class HotKeys(ScriptTest):
    def test_each_step_gets_its_own_advice(self):
        self.write("in", "".join(f"{'the' if n % 10 else n}\n" for n in range(20000)))
        for number, (steps, name, advice) in enumerate([
            ("group_by_key().map(lambda group: len(group[1])).distinct()", "('the', 1)", "use `reduce_by_key`"),
            ("join(faro.from_items([(0, 0)]))", "('the', 1)", "`faro.broadcast`"),
            ("sort_by(lambda pair: pair[0][0], reverse=True)", "'the'", "Give `sort_by` a key"),
        ]):
            with self.subTest(steps):
                self.script(f"""
                    import faro
                    faro.read_text("in").map(lambda word: ((word, 1), 1)).{steps}.map(str).write_text("out{number}")
                """)
                for said in self.faro("run", "job.py").stderr, self.faro("report", f"out{number}").stdout:
                    self.assertIn(f"he key {name} has 90% of the records (18,000)", said)
                    self.assertIn(advice, said)

    def test_names(self):
        needs("faro")
        engine, names = map(importlib.import_module, ("faro._engine", "faro._hot_keys"))
        as_printed = [None, 0, -3, 2**63 + 1, -(2**70) - 999, 0.1, -2.5e300, float("inf"), "", "é\0\n\u202e\ud800", b"\0\xff",
                      (), (1,), ("a", (None, 2.5))]
        for key, name in [
            *((key, repr(key)) for key in as_printed),
            (frozenset([2, 1]), "{1, 2}"),
            (decimal.Decimal("0.1"), "0.1"),
            (1 + 2j, "complex(1, 2)"),
            (Colour.RED, "Colour('RED')"),
            (datetime.date(2020, 2, 29), "2020-02-29"),
            (datetime.datetime(2020, 2, 29, 1, 2, 3, 4), "2020-02-29 01:02:03.000004"),
            (datetime.datetime(1960, 1, 1, tzinfo=datetime.timezone.utc), "1960-01-01 00:00:00 UTC"),
            (datetime.timedelta(hours=25), "1 day, 1:00:00"),
            ("x" * 100, "'" + "x" * 59 + "..."),
        ]:
            with self.subTest(name):
                self.assertEqual(names.name_of(engine.encode_key(key, False, 0)[0], 60), name)
