"""What the tests of chains share: jobs/stir.c, and the same computed in one go."""

import functools
import subprocess
from collections import defaultdict

from harness import JOB_COMPILER, ROOT, FaroTest, events, parts
from test_faults_base import workshop

CELLS, MODULUS = 200, 1000003
LINES = [b"x" * (line * line % 37) for line in range(1500)]
# Parts of this size are too large to be saved after every step.
LARGE = ("-D", "padding=4000")


@functools.cache
def library():
    built = workshop() / "stir.so"
    source = ROOT / "tests" / "e2e" / "jobs" / "stir.c"
    subprocess.run([*JOB_COMPILER, source, "-o", built], check=True)
    return built


def fold(pairs):
    cells = defaultdict(int)
    for cell, amount in pairs:
        cells[cell] = (cells[cell] * 31 + amount) % MODULUS
    return sorted(cells.items())


def expected(rounds=6):
    offsets = [0]
    for line in LINES:
        offsets.append(offsets[-1] + len(line) + 1)
    cells = fold((offset % CELLS, len(line)) for offset, line in zip(offsets, LINES))
    for number in range(rounds):
        salt = sum(amount for _, amount in cells)
        for cell, amount in cells:
            salt = (salt * 3 + cell + amount) % MODULUS
        cells = fold(
            pair
            for cell, amount in cells
            for pair in ((cell, amount), ((cell * 7 + number) % CELLS, amount + salt))
        )
    return b"".join(b"%d\t%d\n" % pair for pair in cells)


class ChainTest(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", b"".join(line + b"\n" for line in LINES))

    def command(self, ranks, *options, output="out"):
        launch = ["-np", ranks] if ranks else []
        return [*launch, "run", library(), "--json", "--split-size", "4K", *options, "in", output]

    def stir(self, ranks, *options, output="out", status=0):
        return self.faro(*self.command(ranks, *options, output=output), status=status)

    def check_output(self, output="out", rounds=6):
        self.assertEqual(b"".join(parts(self.dir / output).values()), expected(rounds))
        self.assertTrue((self.dir / output / "_SUCCESS").exists())

    def runs_of_step(self, step, output="out"):
        log = events(self.dir / output)
        return sum(event["event"] == "job" and event.get("step") == step for event in log)
