"""Random pipelines against plain Python, over ranks, slots, budgets and faults.

FARO_TEST_SEED repeats a run, and FARO_TEST_ROUNDS makes it longer.
"""

import contextlib
import functools
import os
import random
import re
import shutil
import signal
import sys
import zlib
from pathlib import Path

from harness import FaroTest, events, parts
from python_harness import needs

faro = needs("faro")
from python_model import Maker, canonical, fold, grouped, spelled  # noqa: E402

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
ROUNDS = int(os.environ.get("FARO_TEST_ROUNDS", 1))
PIPELINES = 8


def own_rank():
    """In an executor, whose parent is the rank's spawner: the rank's number and pid."""
    pid = int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{os.getppid()}/status").read_text())[1])
    return int(re.search(rb"OMPI_COMM_WORLD_RANK=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())[1]), pid


def fault(marker, victim):
    """A function that passes records on. Once, it kills its "executor", or its rank if that has this number."""
    target = functools.cache(lambda: ("executor", os.getpid()) if victim == "executor" else own_rank())

    def strike(record):
        name, pid = target()
        if name == victim:
            with contextlib.suppress(FileExistsError):
                os.mkdir(marker)
                os.kill(pid, signal.SIGKILL)
        return record

    return strike


class RandomPipelines(FaroTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(faro.stop)
        print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)

    def answer(self, chance, case):
        """Checks results against the model, and returns them to the last bit."""
        records = case.dataset.collect()
        arrange = list if case.is_ordered else sorted
        self.assertEqual(arrange(map(canonical, records)), arrange(map(canonical, case.records)))
        result = chance.choice(["take", "count", "sum", "reduce", "write"])
        if result == "take":
            count = chance.choice([0, 1, 5, len(records) // 2, len(records) + 1])
            other = case.dataset.take(count)
            self.assertEqual(spelled(other), spelled(records[:count]))
        elif result == "count":
            other = case.dataset.count()
            self.assertEqual(other, len(records))
        elif result == "sum":
            other = case.dataset.map(lambda pair: pair[1] / 7).sum()
            self.assertAlmostEqual(other, sum(value for _, value in records) / 7, delta=1e-3)
        elif result == "reduce":
            other = records and case.dataset.map(lambda pair: f"{pair[1]},").reduce(lambda a, b: a + b)
            self.assertEqual(other or "", "".join(f"{value}," for _, value in records))
        else:
            # Sums of floats show any change in the order of the calls.
            sums = case.dataset.map(lambda pair: (pair[0], pair[1] / 7)).reduce_by_key(lambda a, b: a + b)
            sums.map(repr).write_text(self.dir / "out")
            other = parts(self.dir / "out")
            shutil.rmtree(self.dir / "out")
            self.assertEqual(b"".join(other.values()).count(b"\n"), len({key for key, _ in records}))
        return spelled(records), repr(other)

    def run_pipeline(self, seed, expected, hazard=lambda record: record):
        chance = random.Random(seed)
        case = Maker(chance, self.dir / f"in-{seed}", hazard).pipeline()
        with self.subTest(seed=seed, pipeline=case.text):
            answer = self.answer(chance, case)
            self.assertTrue(answer == expected.setdefault(seed, answer), "it differs from the first session's")

    def test_answers_are_pythons_and_the_same_in_any_session(self):
        chance = random.Random(SEED)
        for _ in range(ROUNDS):
            seeds, expected = [chance.randrange(1 << 32) for _ in range(PIPELINES)], {}
            faro.start(1, slots=1)
            for seed in seeds:
                self.run_pipeline(seed, expected)
            faro.start(chance.randint(2, 3), slots=chance.randint(1, 2), shuffle=chance.choice(["pull", "alltoall"]))
            for seed in seeds:
                self.run_pipeline(seed, expected)
            # Rank 0 is the first master.
            faro.start(3, slots=1)
            for seed, victim in zip(seeds, chance.sample(["executor", "executor", 0, chance.randint(1, 2)], 4)):
                self.run_pipeline(seed, expected, fault(str(self.dir / f"struck-{seed}"), victim))

    def test_spilling_and_lost_ranks_change_no_byte(self):
        """It shuffles more than all ranks' budgets, and checks that the faults have struck."""
        chance = random.Random(SEED)
        keys, factor, size = chance.choice([3, 300]), chance.randrange(1, 1000), 16 << 10
        pairs = [(chance.choice([0, float(chance.randrange(keys)), chance.randrange(keys)]), n) for n in range(5000)]
        expected = sorted((key, fold(values)) for key, values in grouped(pairs).items())
        seen = faro.Counter("seen")

        def write(name, *hazards):
            heavy = faro.from_items(pairs).map(lambda pair: seen.add() or pair).map(hazards[0])
            heavy = heavy.map(lambda pair: (pair[0], (pair[1], bytes([pair[1] % 256]) * size)))
            groups = heavy.sort_by(lambda pair: pair[1][0] // factor).group_by_key().map(hazards[1])
            groups.map(lambda group: (
                group[0], fold(n for n, _ in group[1]), sum(zlib.crc32(ballast) / 7 for _, ballast in group[1])
            )).write_text(self.dir / name)
            return parts(self.dir / name)

        faro.start(1, slots=2)
        ample = write("ample", tuple, tuple)
        rows = [line.split() for line in b"".join(ample.values()).splitlines()]
        self.assertEqual(sorted((float(key), int(folded)) for key, folded, _ in rows), expected)

        markers = [self.dir / "first", self.dir / "second"]
        faro.start(2, slots=1, memory="32M")
        hazards = [fault(str(marker), "executor") for marker in markers]
        self.assertEqual(write("tight", *hazards), ample)
        self.assertTrue(all(marker.exists() for marker in markers))
        self.assertTrue(any(event.get("scratch") for event in events(self.dir / "tight")))

        when = chance.choice(["step=1,at=map:50%", "step=2,at=shuffle", "step=2,at=reduce:50%", "step=3,at=map:50%"])
        faro.start(3, slots=1, memory="32M", inject=f"kill,rank={chance.choice(['master', 1])},{when}")
        self.assertEqual(write("struck", tuple, tuple), ample)
        self.assertIn("rank_lost", {event["event"] for event in events(self.dir / "struck")})
        self.assertEqual(seen.value, 3 * len(pairs))
