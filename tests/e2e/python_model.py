"""Random pipelines of (key, int) pairs, each with the records that plain Python makes of it."""

import ast
import collections
import dataclasses
import datetime
from decimal import Decimal
from fractions import Fraction

import faro

MOST_JOINED = 20_000
KEYS = [
    [0, 0.0, -0.0, False, 1, 1.0, True, Decimal(1), 0.5, Fraction(1, 2), 2**53, 2.0**53, 2**53 + 1, 2**70, -3],
    ["", "a", "a\0", "a\0b", "ab", "é", "\udc80", b"a", b"", None, datetime.date(2020, 2, 29)],
    [(), (1,), (True,), (1.0, "a"), (1, "a"), ((1,), None), ("a", ("b", 2)), frozenset([1, 2]), frozenset([2.0, True])],
    list(range(50)),
    [f"word{number}" for number in range(3000)],
]


def canonical(value):
    """A text that is the same for values that are equal."""
    if isinstance(value, (int, float, Decimal, Fraction)):
        return str(Fraction(value))
    if isinstance(value, frozenset):
        return f"{{{','.join(sorted(map(canonical, value)))}}}"
    return f"({','.join(map(canonical, value))})" if isinstance(value, tuple) else repr(value)


def spelled(records):
    return list(map(repr, records))


def fold(values):
    """It tells their order."""
    total = 0
    for value in values:
        total = (total * 31 + value) % 1009
    return total


def grouped(pairs):
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


@dataclasses.dataclass
class Case:
    dataset: faro.Dataset
    records: list
    # False after a shuffle, whose order plain Python cannot foretell.
    is_ordered: bool
    text: str

    def then(self, text, dataset, records, is_ordered=None):
        is_ordered = self.is_ordered if is_ordered is None else is_ordered
        return Case(dataset, list(records), is_ordered, f"{self.text}.{text}")


class Maker:
    """`hazard` is a function that passes records on. It is mapped at one random place."""

    def __init__(self, chance, directory, hazard):
        self.chance, self.directory, self.hazard = chance, directory, hazard
        self.keys = [key for keys in chance.sample(KEYS, chance.randint(1, 3)) for key in keys]
        self.cases = []

    def pipeline(self):
        steps = [
            self.map, self.filter, self.flat_map, self.map_batches, self.sample, self.cache, self.union, self.union,
            self.reduce_by_key, self.group_by_key, self.count_by_value, self.distinct, self.join, self.join,
            self.sort_by,
        ]
        chosen = self.chance.choices(steps, k=self.chance.randint(1, 7))
        chosen.insert(self.chance.randint(0, len(chosen)), self.endanger)
        self.cases.append(self.source())
        for step in chosen:
            self.cases.append(step(self.cases[-1]))
        return self.cases[-1]

    def other(self):
        """An earlier one makes a diamond, and the latest a self-join."""
        case = self.chance.choice(self.cases) if self.chance.random() < 0.6 else self.source()
        return self.chance.choice([lambda same: same, self.map, self.reduce_by_key])(case)

    def partitions(self):
        return self.chance.choice([None, None, 1, 2, 5])

    # ---- Sources ----

    def source(self):
        chance, keys = self.chance, self.keys
        hot, heat = chance.randrange(len(keys)), chance.choice([0, 0, 0.9])
        numbered = [
            (hot if chance.random() < heat else chance.randrange(len(keys)), chance.randrange(1000))
            for _ in range(chance.choice([0, 1, 30, 30, 400, 400, 3000]))
        ]
        records = [(keys[number], value) for number, value in numbered]
        if chance.random() < 0.5:
            partitions = chance.choice([None, 1, 3, 7])
            return Case(faro.from_items(records, partitions=partitions), records, True, f"items({len(records)})")
        directory = self.directory / str(chance.randrange(1 << 32))
        directory.mkdir(parents=True, exist_ok=True)
        cuts = [0, *sorted(chance.choices(range(len(records) + 1), k=chance.randrange(4))), len(records)]
        for number, (start, end) in enumerate(zip(cuts, cuts[1:])):
            (directory / f"file{number}").write_text("".join(f"{pair}\n" for pair in numbered[start:end]))
        split_size = chance.choice([None, len(records) + 7, 4000])
        lines = faro.read_text(directory, split_size=split_size)
        dataset = lines.map(ast.literal_eval).map(lambda pair: (keys[pair[0]], pair[1]))
        return Case(dataset, records, True, f"text({len(records)}, {split_size})")

    # ---- Steps ----

    def endanger(self, case):
        return case.then("hazard", case.dataset.map(self.hazard), case.records)

    def map(self, case):
        keys, factor = self.keys, self.chance.randint(1, 9)
        function = self.chance.choice([
            lambda pair: (pair[0], (pair[1] * factor + 1) % 1000),
            lambda pair: (keys[pair[1] * factor % len(keys)], pair[1]),
        ])
        return case.then("map", case.dataset.map(function), map(function, case.records))

    def filter(self, case):
        modulus = self.chance.choice([1, 2, 3, 3, 10, 10])
        predicate = lambda pair: pair[1] % modulus
        return case.then(f"filter({modulus})", case.dataset.filter(predicate), filter(predicate, case.records))

    def flat_map(self, case):
        function = lambda pair: ((pair[0], pair[1] + step) for step in range(pair[1] % 3))
        records = (item for pair in case.records for item in function(pair))
        return case.then("flat_map", case.dataset.flat_map(function), records)

    def map_batches(self, case):
        function = lambda batch: [(key, value // 2) for key, value in batch if value % 5]
        dataset = case.dataset.map_batches(function, size=self.chance.choice([1, 7, 1024]))
        return case.then("map_batches", dataset, function(case.records))

    def sample(self, case):
        """The model takes the sample from Faro, and so checks that it is the same wherever it is used."""
        dataset = case.dataset.sample(0.6, seed=self.chance.randrange(100))
        records = dataset.collect()
        whole = collections.Counter(case.records)
        assert not collections.Counter(records) - whole, case.text
        return case.then("sample", dataset, records)

    def cache(self, case):
        return case.then("cache", case.dataset.cache(), case.records)

    def union(self, case):
        first, second = self.chance.sample([case, self.other()], 2)
        dataset, is_ordered = first.dataset.union(second.dataset), first.is_ordered and second.is_ordered
        return first.then(f"union({second.text})", dataset, first.records + second.records, is_ordered)

    # ---- Shuffles ----

    def reduce_by_key(self, case):
        function = (lambda a, b: b) if case.is_ordered and self.chance.random() < 0.5 else (lambda a, b: (a + b) % 1000)
        records = {}
        for key, value in case.records:
            records[key] = function(records[key], value) if key in records else value
        dataset = case.dataset.reduce_by_key(function, partitions=self.partitions())
        return case.then("reduce_by_key", dataset, records.items(), False)

    def group_by_key(self, case):
        summary = fold if case.is_ordered else lambda values: fold(sorted(values))
        groups = case.dataset.group_by_key(partitions=self.partitions())
        dataset = groups.map(lambda group: (group[0], summary(group[1])))
        records = [(key, summary(values)) for key, values in grouped(case.records).items()]
        if self.chance.random() < 0.3:
            dataset = dataset.union(groups.map(lambda group: (group[0], len(group[1]))))
            records += [(key, len(values)) for key, values in grouped(case.records).items()]
        return case.then("group_by_key", dataset, records, False)

    def count_by_value(self, case):
        dataset = case.dataset.map(lambda pair: pair[0]).count_by_value(partitions=self.partitions())
        return case.then("count_by_value", dataset, collections.Counter(key for key, _ in case.records).items(), False)

    def distinct(self, case):
        function = lambda pair: (pair[0], pair[1] % 4)
        dataset = case.dataset.map(function).distinct(partitions=self.partitions())
        return case.then("distinct", dataset, dict.fromkeys(map(function, case.records)), False)

    def join(self, case):
        other, how = self.other(), self.chance.choice(["inner", "left", "right", "outer"])
        lefts, rights = grouped(case.records), grouped(other.records)
        if sum(len(values) * len(rights.get(key, ())) for key, values in lefts.items()) > MOST_JOINED:
            other = self.reduce_by_key(other)
            rights = grouped(other.records)
        function = lambda pair: (pair[0], fold(-1 if value is None else value for value in pair[1]))
        records = [
            function((key, (left, right)))
            for key in {**lefts, **rights}
            for left in lefts.get(key, [None] if how in ("right", "outer") else [])
            for right in rights.get(key, [None] if how in ("left", "outer") else [])
        ]
        dataset = case.dataset.join(other.dataset, how, partitions=self.partitions()).map(function)
        return case.then(f"join({other.text}, {how})", dataset, records, False)

    def sort_by(self, case):
        """Only where the order is known can ties be left to it."""
        key = (lambda pair: pair[1] % 10) if case.is_ordered else (lambda pair: (-pair[1] / 2, canonical(pair[0])))
        reverse = self.chance.random() < 0.5
        dataset = case.dataset.sort_by(key, reverse=reverse, partitions=self.partitions())
        return case.then(f"sort_by({reverse})", dataset, sorted(case.records, key=key, reverse=reverse), True)
