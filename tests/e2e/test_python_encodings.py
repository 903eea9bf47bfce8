"""Canonical keys and packed values, without a job. FARO_TEST_SEED repeats a run."""

import collections
import dataclasses
import datetime
import enum
import gc
import itertools
import math
import os
import pathlib
import random
import struct
import sys
import threading
import typing
import unittest
import uuid
from decimal import Decimal
from fractions import Fraction

from python_harness import needs

faro = needs("faro")
from faro import _engine, _keys, _pickling  # noqa: E402

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
UTC = datetime.timezone.utc

Pair = collections.namedtuple("Pair", "a b")
Color = enum.Enum("Color", "RED GREEN")
Shade = enum.Enum("Shade", "RED GREEN")
Level = enum.IntEnum("Level", "LOW HIGH")
Access = enum.Flag("Access", "READ WRITE")


class Word(str):
    pass


class Suit(str, enum.Enum):
    CLUBS = "a"


@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: float
    y: float
    note: str = dataclasses.field(default="", compare=False)
    seen: typing.ClassVar[list] = []


@dataclasses.dataclass(frozen=True, eq=False)
class LabelledPoint(Point):
    label: str = ""

    def __hash__(self):
        return 0


def encoded(key, sorts=False):
    return _engine.encode_key(key, sorts, 0)[0]


def packed(*values):
    return _engine.pack(iter(values), sys.maxsize)[0]


def sign(first, second):
    return int(first > second) - int(first < second)


class Keys(unittest.TestCase):
    def setUp(self):
        self.chance = random.Random(SEED)

    def check(self, keys, model=lambda key: key, sorts=True):
        """Each two have equal bytes if they are equal and, for `sorts`, bytes in their order."""
        rows = [(key, model(key), encoded(key), sorts and encoded(key, True)) for key in keys]
        for (a, a_model, a_group, a_sort), (b, b_model, b_group, b_sort) in itertools.combinations(rows, 2):
            if (a_group == b_group) != (a_model == b_model) or sorts and sign(a_sort, b_sort) != sign(a_model, b_model):
                self.fail(f"{a!r} and {b!r}; FARO_TEST_SEED={SEED}")

    def integer(self):
        bits = self.chance.choice([0, 1, 6, 8, 52, 53, 54, 59, 60, 62, 63, 64, 300, 1023, 1024, 2000])
        offset = self.chance.choice([0, 1, 63, 64, 255, 256, 511, 512, 513, self.chance.getrandbits(bits + 1)])
        return self.chance.choice([1, -1]) * (2**bits + self.chance.choice([1, -1]) * offset)

    def numbers(self):
        found = [0, -0.0, True, False, 5e-324, -5e-324, sys.float_info.max, Decimal("-0"), Decimal("1e-400")]
        found.append(Level.HIGH)
        for _ in range(30):
            whole, double = self.integer(), struct.unpack("d", self.chance.randbytes(8))[0]
            ratio = Fraction(self.integer(), self.integer() or 1)
            found += [whole, whole + 1, Decimal(whole), ratio, ratio + Fraction(1, 10**400), Fraction(whole)]
            found += [float(whole)] if abs(whole) < 2**1023 else []
            found += [double, Decimal(double), Fraction(double)] if math.isfinite(double) else []
        return found

    def test_numbers(self):
        self.check(self.numbers(), Fraction)
        self.check([-math.inf, Decimal("-inf"), -(10**400), 0, 10**400, math.inf, Decimal("inf")])
        self.check([1, 1 + 0j, 1j, 1 + 1j, complex(-0.0, 1), 0.5 + 0j, 0.5, (0, 1), complex(math.inf, 1)], sorts=False)

    def test_c_and_python_agree(self):
        for number in self.numbers():
            self.assertEqual(encoded(number), _keys._ratio(*number.as_integer_ratio()), number)
        for text in self.texts():
            self.assertEqual(encoded(text), encoded(Word(text)), ascii(text))

    def texts(self):
        alphabet = "\0\0\1a\x7f\xff\u20ac\ud800\udc80\uffff\U0001f600"
        return ["".join(self.chance.choices(alphabet, k=self.chance.randrange(4))) for _ in range(100)]

    def test_text_and_bytes(self):
        self.check([*self.texts(), Suit.CLUBS, "a", Word("a")])
        self.check([bytes(self.chance.choices(b"\0\0\1\xfe\xff", k=self.chance.randrange(4))) for _ in range(100)])

    def test_tuples(self):
        def make():
            text = self.chance.choice(["", "\0", "a", "a\0"])
            number = self.chance.choice([0, 1, 1.0, True, 2**53 + 1, -1])
            members = (text, number, (number, text)[:self.chance.randrange(3)])[:self.chance.randrange(4)]
            return Pair(*members) if len(members) == 2 and self.chance.random() < 0.5 else members

        self.check([make() for _ in range(150)])
        self.assertLess(encoded([1, [2]], True), encoded([1, [2, 0]], True))

    def test_times(self):
        moments = [datetime.datetime(1, 1, 3), datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)]
        draw = self.chance.randrange
        moments += [datetime.datetime(2024, 1, 1, draw(5), 0, 0, draw(2)) for _ in range(20)]
        zones = [datetime.timezone(datetime.timedelta(hours=self.chance.randint(-2, 2))) for _ in moments]
        self.check(moments)
        self.check([moment.replace(tzinfo=zone) for moment, zone in zip(moments, zones)])
        self.check([moment.date() for moment in moments])
        self.check([moment.time() for moment in moments])
        self.check([moment - moments[2] for moment in moments] + [datetime.timedelta.max, datetime.timedelta.min])

    def test_kinds_stay_apart(self):
        day = datetime.datetime(1970, 1, 1)
        self.check([
            None, 0, 1, "", b"", "a", b"a", (), (None,), ((),), (1,), (1, 1),
            frozenset(), frozenset([1]), frozenset([True]), frozenset([1, "a", None]), frozenset([None, "a", 1.0]),
            day, day.date(), day.time(), day.replace(tzinfo=UTC),
            datetime.timedelta(0), Color.RED, Color.GREEN, Shade.RED, "RED", Level.LOW, Access(0), Access.READ,
            Access.READ | Access.WRITE, uuid.UUID(int=1), uuid.UUID(int=2), pathlib.Path("a"), pathlib.PurePath("a/."),
            Point(1, 1), Point(1.0, True, "noted"), Point(1, 2), LabelledPoint(1, 1, "a"), LabelledPoint(1, 1, "b"),
        ], sorts=False)
        self.check([Point(1, 2), Point(0.5, 3), Point(1, -1), Point(1, 2, "noted")])

    def test_numpy_scalars(self):
        numpy = needs("numpy")
        kinds = "bool_ int8 uint8 int64 uint64 float16 float32 float64 longdouble".split()
        numbers = [getattr(numpy, kind)(number) for kind in kinds for number in (0, 1, 100)]
        numbers += [numpy.uint64(2**64 - 1), 2**64 - 1, numpy.float32(0.1), 0.1, numpy.longdouble(1) / 3, 1 / 3, 1]
        self.check(numbers, lambda key: Fraction(*key.as_integer_ratio()) if key != int(key) else int(key))
        for scalar, plain in (numpy.str_("a"), "a"), (numpy.bytes_(b"a"), b"a"), (numpy.clongdouble(1 + 2j), 1 + 2j):
            self.assertEqual(encoded(scalar), encoded(plain))
        days = "2020-01-01", "1960-03-01"
        self.check([numpy.datetime64(day, unit) for day in days for unit in ("M", "D", "s", "us", "ns")])
        self.check([numpy.timedelta64(*each) for each in [(1, "D"), (24, "h"), (1, "us"), (1000, "ns"), (-1, "ns")]])
        for bad in numpy.float32("nan"), numpy.datetime64("NaT", "s"), numpy.timedelta64(1, "M"), numpy.zeros(2):
            self.assertRaisesRegex(TypeError, "cannot be a key", encoded, bad)

    def test_pandas_times(self):
        pandas = needs("pandas")
        moment, tick = pandas.Timestamp("2020-01-01"), pandas.Timedelta(1)
        self.check([moment, moment + tick, moment - tick, moment.to_pydatetime(), pandas.Timestamp("1950-01-01")])
        in_utc = moment.tz_localize("UTC")
        self.check([in_utc, in_utc.tz_convert("+02:00"), moment.tz_localize("+02:00")])
        self.check([tick, -tick, tick * 1000, -tick * 1001, datetime.timedelta(microseconds=1)])
        self.assertEqual(encoded(moment + tick), encoded((moment + tick).to_datetime64()))
        for bad in pandas.NaT, pandas.NA:
            self.assertRaisesRegex(TypeError, "cannot be a key", encoded, bad)

    def test_what_cannot_be_a_key_is_refused(self):
        class Caseless(str):
            __hash__ = str.__hash__

            def __eq__(self, other):
                return self.lower() == other.lower()

        class Backwards(Pair):
            def __lt__(self, other):
                return tuple(other) < tuple(self)

        changing = dataclasses.make_dataclass("Changing", ["x"])(1)
        for key, sorts, why in [
            (math.nan, False, "NaN"), ((1, Decimal("nan")), True, "NaN"), ([1], False, "make it a tuple"),
            ({1}, False, "make it a frozenset"), (object(), False, "what is equal"),
            (Caseless("a"), False, "what is equal"),
            (Backwards(1, 2), True, "its order"), (frozenset(), True, "its order"), (Color.RED, True, "its order"),
            (changing, False, "frozen=True"), (changing, True, "order=True"), (Decimal("1e999999999"), False, "digits"),
        ]:
            with self.subTest(key=key):
                self.assertRaisesRegex(TypeError, f"cannot be a key: .*{why}", encoded, key, sorts)
        endless = []
        endless.append(endless)
        self.assertRaisesRegex(ValueError, "nested at most", encoded, endless, True)


class Values(unittest.TestCase):
    def test_they_come_back_as_they_were(self):
        chance = random.Random(SEED)
        leaves = [
            None, True, False, 0, -1, 2**63 - 1, -(2**63), 2**63, 10**50, -0.0, math.nan, math.inf, "", "é\0", "\ud800",
            b"", b"\xff" * 200, bytearray(b"a"), 1j, Pair(1, 2), Level.LOW, Word("a"), range(3), {1},
            Point(1, 2), int, collections.OrderedDict(a=1), collections.defaultdict(list),
        ]

        def make(depth):
            items = [make(depth - 1) for _ in range(chance.randrange(4))] if depth else None
            return chance.choice([items, tuple(items), dict(zip([2, "a", (True,)], items))] if depth else leaves)

        values = [make(chance.randrange(4)) for _ in range(500)]
        self.assertEqual(repr(_engine.unpack(packed(*values))), repr(values), f"FARO_TEST_SEED={SEED}")

    def test_cycles_depth_and_shared_parts(self):
        cycle, doubled, deep = {}, [], []
        cycle["self"] = [cycle]
        for _ in range(30):
            doubled = [doubled, doubled]
        for _ in range(100):
            deep = [deep]
        content = packed(cycle, doubled, deep, ["x" * 100_000] * 100_000)
        self.assertLess(len(content), 1 << 20)
        cycle, doubled, copy, repeated = _engine.unpack(content)
        self.assertIs(cycle["self"][0], cycle)
        self.assertIs(doubled[0], doubled[1])
        self.assertEqual((copy, len(repeated)), (deep, 100_000))

    def test_bytes_that_are_cut_short_are_refused(self):
        content = packed((300, 1.5, "text", {"a": [b"b"]}))
        for size in range(1, len(content)):
            self.assertRaisesRegex(ValueError, "damaged", _engine.unpack, content[:size])

    def test_pickling_may_nest_and_run_in_threads(self):
        arrived = threading.Barrier(2, timeout=60)

        class Meeting:
            def __reduce__(self):
                arrived.wait()
                return _engine.unpack, (packed(Fraction(1, 3)),)

        found = {}
        threads = [threading.Thread(target=lambda n=n: found.update({n: packed([n, Meeting(), n])})) for n in range(2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for n in range(2):
            self.assertEqual(_engine.unpack(found[n]), [[n, [Fraction(1, 3)], n]])

    def test_nothing_is_leaked(self):
        samples = [10**6, 2**80, 1.5, "text", "\ud800", b"b", (1, ("a", None)), Fraction(1, 3), [1.5], {"a": [1]}]
        samples += [math.nan, threading.Lock()]

        def work():
            for sample in samples * 100:
                for attempt in encoded, lambda value: _engine.unpack(packed(value)):
                    try:
                        attempt(sample)
                    except TypeError:
                        pass
            _pickling.pickle_value(None)
            gc.collect()
            return sys.getallocatedblocks()

        work()
        self.assertLess(-work() + work(), 50)
