"""The engine against a sequential model, on random inputs under random settings.

FARO_TEST_SEED repeats a run, and FARO_TEST_ROUNDS makes it longer.
"""

import os
import random
import shutil
import sys
from collections import defaultdict, namedtuple

from harness import ROOT, FaroTest, parts

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
ROUNDS = int(os.environ.get("FARO_TEST_ROUNDS", 2))
MAX_MAPS = 200

Model = namedtuple("Model", "reduce numeric total_order backwards", defaults=[False] * 3)


def joined(values):
    return [b"".join(values)]


def folded_by(function):
    return lambda values: [b"%d" % function(map(int, values))]


MODELS = {
    "list": Model(list),
    "list_in_total_order": Model(list, total_order=True),
    "join": Model(joined),
    "join_combined": Model(joined),
    "join_backwards": Model(joined, total_order=True, backwards=True),
    "sum": Model(folded_by(sum), numeric=True),
    "sum_combined": Model(folded_by(sum), numeric=True),
    "max_combined": Model(folded_by(max), numeric=True),
}


def hadoop_partition(key, reducers):
    code = 1
    for byte in memoryview(key).cast("b"):
        code = (31 * code + byte) & 0x7FFFFFFF
    return code % reducers


def expected_parts(model, records, reducers):
    groups = defaultdict(list)
    for key, value in records:
        groups[key].append(value)
    lines = [[] for _ in range(reducers)]
    for key in sorted(groups, reverse=model.backwards):
        part = lines[hadoop_partition(key, reducers) if reducers > 1 else 0]
        part.extend(key + b"\t" + value + b"\n" for value in model.reduce(groups[key]))
    return [b"".join(part) for part in lines]


def random_keys(chance):
    def few(alphabet, most):
        return bytes(chance.choices(alphabet, k=chance.randint(0, most)))

    prefix = chance.randbytes(chance.choice([5, 6, 7, 12, 13, 14, 15, 40]))
    kinds = {
        "short": (60000, lambda: few(b"abcdefgh", 8)),
        "binary": (60000, lambda: few(b"\0\1\n\x7f\x80\xff", 18)),
        "shared prefix": (30000, lambda: prefix + few(b"\0a\xff", 11)),
        "long": (3000, lambda: prefix * 4 + chance.randbytes(chance.randrange(300))),
    }
    keys = []
    for most, make in chance.sample(list(kinds.values()), chance.randint(1, 2)):
        keys += [make() for _ in range(chance.choice([1, 50, most, most]))]
    return keys


def random_records(chance, size, numeric):
    keys = random_keys(chance)
    hot_share = chance.choice([0, 0, 0.5])
    padding = chance.choice([30, 130, 400])
    records = []
    while size > 0:
        key = keys[0] if chance.random() < hot_share else chance.choice(keys)
        if numeric:
            value = b"%d" % (chance.getrandbits(chance.randint(1, 40)) - 100)
        else:
            value = b"%d" % len(records) + b"." * chance.randrange(padding)
        records.append((key, value))
        size -= len(key) + len(value) + 20
    for _ in range(chance.randrange(3)):
        oversized = bytes(chance.randrange(200000)), b"1" if numeric else b"v" * 300000
        records.insert(chance.randint(0, len(records)), oversized)
    return records


def random_tuning(chance, tight):
    """Settings that must not change the answer: the launcher's, then the job's."""
    ranks = chance.choice([0, 1, 2, 2] if tight else [0, 2, 3, 4, 5])
    slots = chance.randint(1, 2 if tight else 3)
    megabytes = 26 + 6 * slots + (0 if tight else chance.choice([0, 7, 200]))
    options = [f"--slots={slots}", f"--memory={megabytes}M", "--scratch=."]
    options += ["--shuffle", chance.choice(["pull", "alltoall", "hierarchical"]), "--racks=2"]
    if chance.random() < 0.5:
        options += [f"-Dmapreduce.task.io.sort.factor={chance.choice([2, 3, 10])}"]
    return ["-np", ranks] if ranks else [], options


class EngineEqualsTheModel(FaroTest):
    def write_input(self, chance, records):
        lines = [key.hex().encode() + b"\t" + value + b"\n" for key, value in records]
        cuts = sorted(chance.randint(0, len(lines)) for _ in range(chance.randrange(4)))
        for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(lines)])):
            self.write(f"case/in/{number}", b"".join(lines[start:end]))
        return sum(map(len, lines))

    def check_case(self, chance, name, size):
        model = MODELS[name]
        records = random_records(chance, size, model.numeric)
        shutil.rmtree(self.dir / "case", ignore_errors=True)
        input_size = self.write_input(chance, records)
        job = shutil.copy(ROOT / "tests/e2e/jobs/model.c", self.dir / f"case/{name}.c")
        reducers = chance.choice([1, 2, 3, 7, 40])
        expected = expected_parts(model, records, 1 if model.total_order else reducers)
        split_size = input_size // chance.choice([1, 2, 9, MAX_MAPS]) + 1
        request = job, "--json", f"--reducers={reducers}", f"--split-size={split_size}", "case/in"

        outputs = []
        for tight in True, False:
            launcher, options = random_tuning(chance, tight)
            run = self.faro(*launcher, "run", *options, *request, f"case/out-{tight}")
            output = list(parts(self.dir / f"case/out-{tight}").values())
            comparable = [b"".join(output)] if model.total_order else output
            self.assertTrue(comparable == expected, f"wrong output from {run.command}")
            self.assertEqual(run.counter("MAP_INPUT_RECORDS"), len(records))
            self.assertEqual(run.counter("REDUCE_INPUT_GROUPS"), len(dict(records)))
            self.assertEqual(run.counter("NUM_FAILED_MAPS") + run.counter("NUM_FAILED_REDUCES"), 0)
            outputs.append(output)
        self.assertTrue(outputs[0] == outputs[1], "the parts depend on the settings")

    def test_random_jobs(self):
        print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)
        for round_number in range(ROUNDS):
            for name in MODELS:
                with self.subTest(seed=SEED, round=round_number, job=name):
                    chance = random.Random(f"{SEED} {round_number} {name}")
                    small = chance.choice([1, 500, 200000])
                    self.check_case(chance, name, small if round_number % 2 else 10 << 20)
