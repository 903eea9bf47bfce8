"""The built-in jobs keep to the budget, however large a key, a table or a parameter."""

import hashlib
import os
import random
import statistics
import sys
import time
from pathlib import Path

from harness import FARO, ROOT, TIME_LIMIT, FaroTest, parts
from hdf5_harness import Hdf5Test, np

sys.path.append(str(ROOT / "benchmarks"))
import processes  # noqa: E402

MIB = 1 << 20
BUDGET = 64 * MIB


def digest(lines):
    return hashlib.sha1("".join(lines).encode()).hexdigest()


def finish_within_budget(test, run, budget):
    """The peak is that of all the rank's processes, with its map output."""
    peak, deadline = 0, time.monotonic() + 2 * TIME_LIMIT
    while run.process.poll() is None and time.monotonic() < deadline:
        peak = max(peak, processes.memory(run.process.pid).total)
        time.sleep(0.02)
    test.finish(run)
    if os.environ.get("FARO_TEST_PEAKS"):
        print(f"{test.id()}: {peak / MIB:.0f} MiB", file=sys.stderr)
    if b"__asan_init" not in Path(FARO).read_bytes():
        test.assertTrue(0 < peak <= 1.25 * budget, f"{peak / MIB:.0f} MiB")


class MemoryTest(FaroTest):
    def within_budget(self, *arguments, slots=2):
        """The output's lines."""
        output = f"out{slots}"
        to = ["-output"] * (arguments[0] == "streaming") + [output]
        run = self.start(*arguments, "--memory", BUDGET, "--slots", slots, "--scratch=.", *to)
        finish_within_budget(self, run, BUDGET)
        return b"".join(parts(self.dir / output).values()).decode().splitlines(keepends=True)


class Aggregate(MemoryTest):
    def aggregate(self, lines):
        self.write("in", "".join(lines))
        output = self.within_budget("streaming", "-input", "in", "-reducer", "aggregate")
        return dict(line.rstrip().split("\t", 1) for line in output)

    def test_a_histogram_of_very_many_names(self):
        names = range(1_000_000)
        # "7" and "7\t2" are one name, though "7\1" sorts between them.
        lines = [f"ValueHistogram:hot\t{name:060}\t{name % 1000 - 100}\n" for name in names]
        lines += [f"ValueHistogram:hot\t{name:060}{end}\n" for name in names[::50] for end in ("", "\1")]
        counts = sorted([name % 1000 - 100 + (name % 50 == 0) for name in names] + [1] * len(names[::50]))
        result = self.aggregate(lines + ["ValueHistogram:next\ta\n"])
        *wholes, mean, deviation = result["hot"].split("\t")
        self.assertEqual(list(map(int, wholes)), [len(counts), counts[0], counts[len(counts) // 2], counts[-1]])
        self.assertEqual(float(mean), sum(counts) / len(counts))
        self.assertAlmostEqual(float(deviation), statistics.pstdev(counts), 6)
        self.assertEqual(result["next"], "1\t1\t1\t1\t1.0\t0.0")

    def test_the_other_functions_on_hot_keys(self):
        functions = "UniqValueCount", "StringValueMax", "DoubleValueSum"
        count = 250_000
        result = self.aggregate(f"{name}:{name}\t{number:0300}\n" for name in functions for number in range(count))
        self.assertEqual(int(result["UniqValueCount"]), count)
        self.assertEqual(result["StringValueMax"], f"{count - 1:0300}")
        self.assertEqual(float(result["DoubleValueSum"]), count * (count - 1) // 2)


class Tables(MemoryTest):
    def topn(self, rows, groups, n, width, slots=2):
        # Rising numbers give each row a turn among the best.
        lines = [f"{row % groups},{row // 2},{row:0{width}}\n" for row in range(rows)]
        self.write("in.csv", "g,x,text\n" + "".join(lines))
        options = "-D", "by=x", "-D", "group=g", "-D", f"n={n}", "--reducers", min(groups, slots)
        output = self.within_budget("run", "topn", *options, "in.csv", slots=slots)
        best = (sorted(range(group, rows, groups), key=lambda row: (-(row // 2), row))[:n] for group in range(groups))
        expected = [lines[row] for rows in best for row in rows]
        output = sorted((line for line in output if line[0] != "g"), key=lambda line: int(line.split(",")[0]))
        self.assertEqual(digest(output), digest(expected))

    def test_topn_with_a_large_n(self):
        self.topn(rows=250_000, groups=1, n=100_000, width=400)

    def test_topn_with_wide_rows_in_several_slots(self):
        self.topn(rows=2_000, groups=4, n=200, width=60_000, slots=4)

    def test_topn_with_very_many_groups(self):
        self.topn(rows=600_000, groups=300_000, n=1, width=100)

    def test_mapjoin_with_a_table_that_is_not_small(self):
        pick = random.Random(1)
        rights = [(f"key{pick.randrange(300_000)}", f"{row:0100}") for row in range(330_000)]
        lefts = [f"key{pick.randrange(300_000)}" for _ in range(100_000)]
        self.write("right.csv", "k,r\n" + "".join(f"{key},{rest}\n" for key, rest in rights))
        self.write("left.csv", "k,l\n" + "".join(f"{key},{row}\n" for row, key in enumerate(lefts)))
        table = {}
        for key, rest in rights:
            table.setdefault(key, []).append(rest)
        expected = [f"{key},{row},{rest}\n" for row, key in enumerate(lefts) for rest in table.get(key, [""])]
        for slots in 2, 4:
            options = "-D", "on=k", "-D", "type=left", "--split-size=400K", "left.csv", "right.csv"
            output = self.within_budget("run", "mapjoin", *options, slots=slots)
            self.assertEqual(digest(line for line in output if line != "k,l,r\n"), digest(expected))

    def test_join_with_hot_keys_in_several_slots(self):
        rights = [f"{row % 4},{row:01000}\n" for row in range(100_000)]
        self.write("right.csv", "k,r\n" + "".join(rights))
        self.write("left.csv", "k\n0\n1\n2\n3\n")
        output = self.within_budget("run", "join", "-D", "on=k", "--reducers=4", "left.csv", "right.csv", slots=4)
        self.assertEqual(digest(sorted(line for line in output if line != "k,r\n")), digest(sorted(rights)))


class Text(MemoryTest):
    def test_grep_with_a_pattern_of_very_many_states(self):
        pick = random.Random(1)
        lines = ["".join(pick.choices("ab", k=30)) + "c\n" for _ in range(3000)]
        self.write("in", "".join(lines))
        output = self.within_budget("run", "grep", "-D", "pattern=^[ab]*a[ab]{18}c", "in")
        self.assertEqual(output, [line for line in lines if line[-21] == "a"])


class Arrays(MemoryTest, Hdf5Test):
    def test_a_histogram_of_a_million_bins_in_several_slots(self):
        values = np.random.default_rng(1).random(2_000_000)
        options = "-D", "bins=1000000", "-D", "min=0", "-D", "max=1", "--split-size=4M"
        output = self.within_budget("run", "histogram", *options, self.save("in.h5", values), slots=4)
        expected = np.histogram(values, 1_000_000, (0, 1))[0]
        self.assertTrue([int(line.split()[1]) for line in output] == expected.tolist())

    def test_kmeans_of_long_points(self):
        points = np.random.default_rng(1).random((20_000, 500))
        output = self.within_budget("run", "kmeans", "-D", "k=20", "-D", "rounds=1", self.save("in.h5", points))
        self.assertEqual(sum(int(line.split()[1]) for line in output), len(points))
