"""What steps and results promise beyond the right records, which test_python_property.py checks."""

import concurrent.futures
import datetime
import gc
import itertools
import os
import re
import sys
from decimal import Decimal
from pathlib import Path

from harness import FaroTest, parts
from python_harness import needs

faro = needs("faro")
from faro import _plan, _sinks  # noqa: E402

MIB = 1 << 20


def setUpModule():
    faro.start(1, slots=2, memory="64M")


def tearDownModule():
    faro.stop()


def memory(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


class Keys(FaroTest):
    def test_they_come_back_as_they_were_spelled(self):
        keys = [True, 2.0, -0.0, 2.5, 3, -(2**63), 2**53 + 1, 2**70, Decimal("7.50"), "a\0", "\udc80", b"\0\xff", None]
        keys += [(False, "a"), (1, (2, b"")), datetime.date(2020, 1, 1), float("inf")]
        pairs = faro.from_items(keys).map(lambda key: (key, 0))
        counts = faro.from_items(keys).count_by_value()
        for shuffled in pairs.reduce_by_key(max), pairs.group_by_key(), pairs.join(pairs), counts:
            self.assertCountEqual([repr(key) for key, _ in shuffled.collect()], map(repr, keys))

    def test_equal_ones_are_one(self):
        ones = faro.from_items([True, 1.0, 1, Decimal(1)])
        sums = ones.map(lambda key: (key, 1)).reduce_by_key(lambda a, b: a + b)
        self.assertEqual(repr(sums.collect()), "[(True, 4)]")
        self.assertEqual(repr(ones.count_by_value(partitions=7).collect()), "[(1, 4)]")

    def test_numpy_scalars(self):
        numpy = needs("numpy")
        keys = [numpy.int8(2), 2, numpy.str_("a"), "a", numpy.float32(0.1), numpy.float64(0.5), numpy.bool_(True)]
        counts = {type(key): count for key, count in faro.from_items(keys).count_by_value().collect()}
        self.assertEqual(counts, {int: 2, str: 2, numpy.float32: 1, numpy.float64: 1, numpy.bool_: 1})

    def test_groups_sort_as_lists(self):
        groups = faro.from_items([(0, 2), (1, 1), (0, 0), (1, 5)]).group_by_key()
        self.assertEqual(groups.sort_by(lambda group: group[1]).collect(), [(1, [1, 5]), (0, [2, 0])])


class Memory(FaroTest):
    """The rank has 64 MiB, and the hot key half as much again."""

    COUNT, SIZE = 1536, 64 << 10

    def setUp(self):
        super().setUp()
        size = self.SIZE
        self.hot = faro.from_items(range(self.COUNT), partitions=4).map(lambda n: ("hot", n.to_bytes(size, "little")))

    def test_a_hot_key_is_streamed_to_each_of_its_uses(self):
        def measure(group):
            numbers = [[int.from_bytes(value[:4], "little") for value in group[1]] for _ in range(2)]
            return numbers, memory("RssAnon")

        groups = self.hot.group_by_key()
        (passes, resident), count = groups.map(measure).union(groups.map(lambda group: len(group[1]))).collect()
        self.assertEqual((passes, count), ([list(range(self.COUNT))] * 2, self.COUNT))
        self.assertLess(resident, 80 * MIB)

    def test_a_hot_key_on_either_side_of_a_join(self):
        few = faro.from_items([("hot", b"a"), ("hot", b"b")])
        for joined in self.hot.join(few), few.join(self.hot):
            found = joined.map(lambda pair: (sum(map(len, pair[1])), memory("RssAnon"))).collect()
            self.assertEqual([size for size, _ in found], [self.SIZE + 1] * 2 * self.COUNT)
            self.assertLess(max(resident for _, resident in found), 80 * MIB)

    def test_spilled_values_are_written_sorted_and_collected(self):
        groups = faro.from_items(range(200_000)).map(lambda n: (n % 2, n)).group_by_key(partitions=1)
        expected = [(key, list(range(key, 200_000, 2))) for key in range(2)]
        self.assertTrue(groups.sort_by(lambda group: -group[0]).collect() == expected[::-1])
        groups.write_text(self.dir / "out")
        written = b"".join(parts(self.dir / "out").values()).decode()
        self.assertTrue(written == "".join(f"{key}\t{values}\n" for key, values in expected))

    def test_a_batch_of_large_groups_needs_few_files(self):
        groups = faro.from_items(range(80)).map(lambda n: (n // 2, bytes(300_000))).group_by_key(partitions=1)
        files = groups.map_batches(lambda batch: (len(batch), len(os.listdir("/proc/self/fd"))))
        [(count, open_files)] = files.collect()
        self.assertEqual(count, 40)
        self.assertLess(open_files, 40)

    def test_the_table_that_combines_stays_small(self):
        for keys in 100, 1600:
            numbers = faro.from_items(range(1600), partitions=1)
            pairs = numbers.map(lambda n: (n % keys, (b"x" * 65536, memory("RssAnon"))))
            joined = pairs.reduce_by_key(lambda a, b: (a[0] + b[0], max(a[1], b[1])))
            found = joined.map(lambda pair: (len(pair[1][0]), pair[1][1])).collect()
            self.assertEqual([size for size, _ in found], [1600 // keys * 65536] * keys)
            self.assertLess(max(resident for _, resident in found), 90 * MIB)

    def test_tasks_leak_nothing(self):
        def pairs(count):
            return ((n % 97 + 0.0 if n % 2 else f"k{n}", [n * 1000]) for n in range(count))

        def blocks(batch):
            gc.collect()
            return os.getpid(), sys.getallocatedblocks()

        items = faro.from_items([4000] * 2).flat_map(pairs).filter(len)
        summed = items.reduce_by_key(lambda a, b: a + b, partitions=2)
        joined = summed.join(items.group_by_key().map(lambda group: (group[0], list(group[1]))))
        counted = joined.map(lambda pair: pair[0]).count_by_value()
        work = counted.sort_by(str, partitions=4).map_batches(blocks, size=10**6)
        by_executor = {}
        for _ in range(6):
            for pid, count in dict(work.collect()).items():
                by_executor.setdefault(pid, []).append(count)
        counts = max(by_executor.values(), key=len)
        self.assertLess(counts[-1] - counts[1], 3000, counts)


class Results(FaroTest):
    def test_take_reads_only_what_it_needs(self):
        path = self.write("in", "".join(f"{n:09}\n" for n in range(10_000)))
        read = faro.Counter("read")
        numbers = faro.read_text(path, split_size=1000).map(lambda line: read.add() or int(line))
        self.assertEqual((numbers.union(numbers).take(5), read.value), ([0, 1, 2, 3, 4], 5))
        self.assertEqual(numbers.filter(lambda n: n >= 250).take(2), [250, 251])
        self.assertLess(read.value, 510)
        self.assertEqual(faro.from_items([0]).flat_map(itertools.count).take(3), [0, 1, 2])
        self.assertEqual(faro.from_items(range(10**15)).take(2), [0, 1])

    def test_collect_refuses_what_is_too_large(self):
        endless = faro.from_items([0]).flat_map(itertools.count)
        many_small = faro.from_items(range(10**9), partitions=20_000)
        for dataset in endless, many_small, faro.from_items(range(200_000)):
            with self.assertRaisesRegex(faro.ResultTooLarge, "^the records would take .* limit is 5.0 MiB.*write_text"):
                dataset.collect(max_size="5M")

    def test_values_that_are_too_many_for_a_record(self):
        self.addCleanup(setUpModule)
        faro.start(1, slots=1, params={"faro.record.maxsize": "2M"})
        groups = faro.from_items(range(30)).map(lambda n: (0, bytes(100_000))).group_by_key()
        for result in groups.collect, lambda: groups.write_text(self.dir / "out"):
            self.assertRaisesRegex(ValueError, "the 30 values of a key take 2 MiB.*flat_map", result)
        self.assertEqual(len(faro.from_items([3 * MIB]).map(bytes).collect()[0]), 3 * MIB)

    def test_threads_ask_at_once(self):
        def ask(number):
            class Box:
                def __init__(self, value):
                    self.value = value

            shared, calls = faro.broadcast(Box(number)), faro.Counter(f"calls {number}")
            boxes = faro.from_items(map(Box, range(500)))
            boxes = boxes.map(lambda box: calls.add() or Box(box.value + shared.value.value))
            return [box.value for box in boxes.cache().collect() if type(box) is Box], calls.value

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(ask, range(4))), [(list(range(n, n + 500)), 500) for n in range(4)])


class Sharing(FaroTest):
    def test_counters(self):
        odd = faro.Counter("odd")
        numbers = faro.from_items(range(10)).map(lambda n: odd.add(n % 2) or n)
        cached = numbers.map(int).cache()
        self.assertEqual((cached.sum(), cached.union(cached).count(), odd.value), (45, 20, 5))
        self.assertEqual((numbers.distinct().count(), odd.value, faro.Counter("odd").value), (10, 10, 0))
        self.assertRaisesRegex(faro.Error, "only the script can read it", numbers.map(lambda _: odd.value).collect)

    def test_a_broadcast_is_as_it_was_and_is_loaded_once_by_an_executor(self):
        class Noted:
            def __init__(self, path):
                self.path = path

            def __setstate__(self, state):
                with open(state["path"], "a") as file:
                    print(os.getpid(), file=file)

        table = {1: "one", 2: Noted(self.dir / "loads")}
        shared = faro.broadcast(table)
        table[1] = "changed"
        for count in 20, 30, 40:
            self.assertEqual(faro.from_items([1] * count).map(lambda n: shared.value[n]).collect(), ["one"] * count)
        loads = (self.dir / "loads").read_text().split()
        self.assertCountEqual(loads, set(loads))


class Samples(FaroTest):
    def test_files_and_members_of_a_union_draw_apart(self):
        for name in "ab":
            self.write(f"in/{name}", "".join(f"{name} {n}\n" for n in range(2000)))
        items = faro.from_items(range(2000))
        both = items.map(lambda n: f"a {n}").union(items.map(lambda n: f"b {n}"))
        for dataset in faro.read_text(self.dir / "in"), both:
            drawn = dataset.sample(0.5, seed=1).collect()
            a, b = ({line[2:] for line in drawn if line[0] == name} for name in "ab")
            self.assertAlmostEqual(len(a), 1000, delta=100)
            self.assertAlmostEqual(len(a & b), 500, delta=100)
            self.assertNotEqual(dataset.sample(0.5, seed=2).collect(), drawn)
        self.assertEqual((items.sample(0).count(), items.sample(1).count()), (0, 2000))

    def test_it_is_the_same_beside_a_larger_input(self):
        sample = faro.read_text(self.write("small", "".join(f"{n}\n" for n in range(20_000)))).sample(0.01)
        nothing = faro.read_text(self.write("large", ("y" * 999 + "\n") * 3000)).filter(lambda line: False)
        self.assertEqual(nothing.union(sample).collect(), sample.collect())
        self.assertEqual(sample.union(nothing).sort_by(int).collect(), sample.collect())


class LargeGraphs(FaroTest):
    def plan(self, dataset):
        return _plan.Plan(_plan.branches_of(dataset._node, {}), _sinks.ToScript(), {})

    def test_a_long_chain_of_steps(self):
        numbers = faro.from_items([0, 1], partitions=1)
        for _ in range(10_000):
            numbers = numbers.map(lambda n: n + 1)
        self.assertEqual(numbers.collect(), [10_000, 10_001])

    def test_a_loop_that_splits_and_unites(self):
        numbers, expected = faro.from_items(range(50), partitions=2), list(range(50))
        for turn in range(20):
            is_chosen = lambda n, turn=turn: (n + turn) % 3 == 0
            others = numbers.filter(lambda n, is_chosen=is_chosen: not is_chosen(n))
            numbers = numbers.filter(is_chosen).map(lambda n: n + 1).union(others)
            expected = [n + 1 for n in expected if is_chosen(n)] + [n for n in expected if not is_chosen(n)]
        self.assertEqual(numbers.collect(), expected)

    def test_a_cache_of_many_small_parts_gets_few_tasks(self):
        numbers = faro.from_items(range(300), partitions=300).cache()
        batches = numbers.map_batches(len)
        self.assertEqual(batches.sum(), 300)
        batches.write_text(self.dir / "out")
        self.assertLessEqual(len(list(self.dir.glob("out/part-*"))), 16)

    def test_a_union_of_more_than_a_step_can_read(self):
        path, united = self.write("in", "0\n"), faro.from_items([])
        for number in range(1100):
            united = united.union(faro.read_text(path).map(lambda line, number=number: number))
        self.assertEqual(united.collect(), list(range(1100)))

    def test_plans_grow_as_their_graphs_do(self):
        one = pairs = faro.from_items([(1, 1)])
        for _ in range(2000):
            pairs = pairs.join(pairs).union(one)
        self.assertLess(len(self.plan(pairs).program), 3 * 2000)
