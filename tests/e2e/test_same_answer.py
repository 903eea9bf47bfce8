"""What a combiner sees at once goes by memory and timing. The output's bytes must not show it."""

import math
import os
import random
import shutil
import subprocess
import sys
from collections import defaultdict
from fractions import Fraction

from harness import JOB_COMPILER, ROOT, FaroTest, parts
from hdf5_harness import Hdf5Test, np

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
MOST, LEAST = sys.float_info.max, 5e-324


def setUpModule():
    print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)


def rounded(number):
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def exact_sum(terms):
    if not all(map(math.isfinite, terms)):
        return sum(term for term in terms if not math.isfinite(term))
    if all(repr(term) == "-0.0" for term in terms):
        return -0.0
    return rounded(sum(map(Fraction, terms)))


def hard_terms(pick, count):
    """Terms of one of the kinds on which adding with + goes wrong."""
    power = pick.randint(-1020, 960)
    term = pick.choice([
        lambda: pick.uniform(-1, 1),
        lambda: math.ldexp(pick.uniform(-1, 1), pick.randint(-1074, 1023)),
        lambda: pick.choice([MOST, -MOST, MOST / 2, -MOST / 2, 2.0**970, -(2.0**969), LEAST]),
        lambda: pick.randint(-(2**52), 2**52) * LEAST,
        lambda: pick.choice([1, -1]) * 2.0 ** (power + pick.choice([53, 54, 0, 0, 1, -54])),  # ties
        lambda: pick.choice([-0.0] * 3 * count + [0.0]),
        lambda: pick.choice([MOST, -MOST, 1.0] * count + [math.inf, -math.inf, math.nan]),
    ])
    terms = [term() for _ in range(count)]
    return terms + [-term for term in terms[1:]] if pick.random() < 0.3 else terms


class SameAnswer(FaroTest):
    def setUp(self):
        super().setUp()
        self.pick = random.Random(SEED)

    def everywhere(self, *job, sizes=("8K", "70K", "1G"), more=lambda: ()):
        """The parts, which are the same on three clusters."""
        answers = []
        clusters = zip((1, 2, 3), self.pick.sample([1, 2, 3], 3), self.pick.sample([0, 0, 500], 3))
        for (ranks, slots, spare), size in zip(clusters, self.pick.sample(sizes, 3)):
            launcher = ("-np", ranks) if ranks > 1 else ()
            options = f"--slots={slots}", f"--memory={26 + 6 * slots + spare}M", f"--split-size={size}", *more()
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            self.faro(*launcher, *job, *options, *["-output"] * (job[0] == "streaming"), "out")
            answers.append(parts(self.dir / "out"))
            self.assertTrue(self.comparable(answers[-1]) == self.comparable(answers[0]), f"{job} {ranks} {options}")
        return b"".join(answers[0].values()).decode().splitlines()

    def comparable(self, answer):
        return answer

    def write_terms(self, line):
        counts = [self.pick.choice([1, 2, 3, 9, 40] * 20 + [1500]) for _ in range(1000)]
        terms = {f"{key:04}": hard_terms(self.pick, count) for key, count in enumerate(counts)}
        lines = [line.format(key, term) for key in terms for term in terms[key]]
        self.pick.shuffle(lines)
        self.write("in", "".join(lines))
        return terms

    def assert_sums(self, lines, expected):
        sums = {key: repr(float(total)) for key, total in map(str.split, lines)}
        self.assertEqual(len(lines), len(expected))
        self.assertEqual({key: (sums[key], total) for key, total in expected.items() if sums[key] != repr(total)}, {})


class Sums(SameAnswer):
    def test_faro_sum(self):
        subprocess.run([*JOB_COMPILER, ROOT / "tests/e2e/jobs/sums.c", "-o", self.dir / "sums.so"], check=True)
        terms = self.write_terms("{} {!r}\n")
        sums = {key: exact_sum(terms[key]) for key in terms}
        families = {f"{family:03}": [f"{family:03}{digit}" for digit in range(10)] for family in range(100)}
        expected = dict.fromkeys(("plain", "own", "ordered", "own_grouped"), sums)
        expected["grouped"] = {keys[0]: exact_sum(sum(map(terms.get, keys), [])) for keys in families.values()}
        expected["chained"] = {name: exact_sum([*map(sums.get, keys)]) for name, keys in families.items()}
        for way in expected:
            with self.subTest(way):
                lines = self.everywhere("run", "sums.so", "-D", f"way={way}", "--reducers=3", "in")
                self.assert_sums(lines, expected[way])

    def test_aggregate(self):
        terms = self.write_terms("DoubleValueSum:{}\t{!r}\n")
        lines = self.everywhere("streaming", "-input", "in", "-reducer", "aggregate")
        self.assert_sums(lines, {key: exact_sum(terms[key]) + 0.0 for key in terms})


class Tables(SameAnswer):
    def test_stats(self):
        cells = {}
        for group in range(1000):
            terms = hard_terms(self.pick, self.pick.choice([1, 2, 3, 9, 40] * 20 + [1500]))
            cells[f"g{group}"] = [repr(term) for term in terms if math.isfinite(term)] or ["0.0"]
        rows = [f"{group},{cell}\n" for group in cells for cell in cells[group]]
        self.pick.shuffle(rows)
        self.write("in.csv", "g,x\n" + "".join(rows))
        lines = self.everywhere("run", "stats", "-D", "group=g", "-D", "value=x", "--reducers=1", "in.csv")
        self.assertEqual(len(lines), 1 + len(cells))
        for group, _, count, least, most, total, mean, _ in (line.split(",") for line in lines[1:]):
            # Such a cell is an integer in full, which is read as it is written.
            numbers = [Fraction(float(cell)) if "e" in cell else Fraction(cell) if abs(float(cell)) >= 2**53
                       else Fraction(float(cell)) for cell in cells[group]]
            expected = len(numbers), rounded(min(numbers)), rounded(max(numbers)), rounded(sum(numbers))
            self.assertEqual((int(count), float(least), float(most), float(total)), expected, group)
            exact_mean = rounded(sum(numbers) / len(numbers))
            self.assertLessEqual(abs(float(mean) - exact_mean), math.ulp(exact_mean), group)

    def test_stats_of_one_number_in_two_spellings(self):
        rows = ["a,1e18\n", f"a,{10**18}\n", *["b,1\n"] * 20000, "a,1\n"]
        self.write("in.csv", "g,x\n" + "".join(rows))
        # Whether a combiner sees just the first two goes by the splits.
        outputs = []
        for size in "64", "40K", "1G":
            options = "-D", "group=g", "-D", "value=x", "--reducers=1", f"--split-size={size}", "--slots=2"
            self.faro("run", "stats", *options, "in.csv", size)
            outputs.append(parts(self.dir / size)["part-r-00000"].splitlines()[1].split(b",")[5])
        self.assertEqual(outputs, [b"2.0E18"] * 3)

    def test_ties_in_topn(self):
        spellings = "0", "-0", "0.0", "1", "1.0", "1e0", "-1", str(2**53), str(2**53 + 1), "9.007199254740992e15"
        rows = [(f"g{self.pick.randrange(30)}", self.pick.choice(spellings), f"t{self.pick.randrange(300)}")
                for _ in range(30000)]
        self.write("in.csv", "g,x,t\n" + "".join(",".join(row) + "\n" for row in rows))
        for order, sign, n in ("descending", -1, 7), ("ascending", 1, 250):
            groups = defaultdict(list)
            for row in sorted(rows, key=lambda row: (row[0], sign * Fraction(row[1]), row)):
                groups[row[0]].append(",".join(row))
            options = "-D", "group=g", "-D", "by=x", "-D", f"n={n}", "-D", f"order={order}", "--reducers=1"
            lines = self.everywhere("run", "topn", *options, "in.csv")
            self.assertTrue(lines[1:] == [row for best in groups.values() for row in best[:n]], order)


class PageRank(SameAnswer):
    def comparable(self, answer):
        return sorted(b"".join(answer.values()).splitlines())

    def test_ranks_are_the_same_in_any_number_of_parts(self):
        links = [(self.pick.randrange(300), int(self.pick.paretovariate(0.5)) % 300) for _ in range(20000)]
        self.write("in", "".join(f"{source} {target}\n" for source, target in links))
        reducers = iter([1, 3, 16])
        job = "run", "pagerank", "-D", "rounds=2", "in"
        lines = self.everywhere(*job, more=lambda: ("--reducers", next(reducers)))
        damping, ranks, degrees = Fraction(0.85), [Fraction(1)] * 300, defaultdict(int)
        for source, _ in links:
            degrees[source] += 1
        for _ in range(2):
            shares, ranks = [rank / degrees[page] for page, rank in enumerate(ranks)], [1 - damping] * 300
            for source, target in links:
                ranks[target] += damping * shares[source]
        self.assertEqual(len(lines), 300)
        for page, rank in map(str.split, lines):
            self.assertAlmostEqual(float(rank) / float(ranks[int(page)] / 300), 1, 14)


class Arrays(SameAnswer, Hdf5Test):
    def setUp(self):
        super().setUp()
        self.numbers = np.random.default_rng(SEED)

    def test_histogram(self):
        values = np.round(self.numbers.normal(size=50000), 1)
        lines = self.everywhere("run", "histogram", "-D", "bins=50", self.save("in.h5", values))
        counts, edges = np.histogram(values, 50)
        self.assertEqual([(float(edge), int(count)) for edge, count in map(str.split, lines)], [*zip(edges, counts)])

    def test_kmeans_rounds_by_split_and_by_nothing_else(self):
        points = self.numbers.random(30000) + 10 * self.numbers.integers(1, 3, 30000)
        job = "run", "kmeans", "-D", "start=10;20", self.save("in.h5", points.reshape(-1, 1))
        for size in "8K", "1G":
            lines = self.everywhere(*job, sizes=[size] * 3)
            for line, cluster in zip(lines, (points[points < 15], points[points > 15]), strict=True):
                self.assertEqual(int(line.split()[1]), len(cluster))
                mean = sum(map(Fraction, cluster)) / len(cluster)
                self.assertAlmostEqual(float(line.split()[2]) / float(mean), 1, 12)

    def test_kmeans_samples_the_same_points_from_any_splits(self):
        """Whole numbers add up exactly, so any difference is the sample's."""
        points = self.numbers.integers(0, 1000, (60000, 2)).astype(float)
        job = "run", "kmeans", "-D", "k=5", "-D", "rounds=1"
        self.everywhere(*job, self.save("all.h5", points))
        points[:-6] = np.nan
        lines = self.everywhere(*job, self.save("few.h5", points))
        self.assertEqual(sum(int(line.split()[1]) for line in lines), 6)
