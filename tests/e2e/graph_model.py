"""What the tests of graphs share: jobs/diamond.c, and the same computed in one go."""

import functools
import subprocess
from collections import Counter

from harness import ROOT, FaroTest, events, parts
from test_faults_base import workshop

INPUTS = {
    "left": [(f"k{line * 7 % 300}", line) for line in range(2000)],
    "right": [(f"k{100 + line * 11 % 300}", line % 13) for line in range(2000)],
    "extra": [(f"k{line * 50}", -line) for line in range(12)],
}
LEFT, RIGHT, TWICE, TOTAL, JOIN = 1, 2, 3, 4, 0
UNSAVED = ("-D", "padding=4000")


@functools.cache
def library():
    built = workshop() / "diamond.so"
    source = ROOT / "tests" / "e2e" / "jobs" / "diamond.c"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", built], check=True)
    return built


def sums(pairs, factor=1):
    totals = Counter()
    for key, number in pairs:
        totals[key] += factor * number
    return totals.items()


def expected():
    total = sum(number for _, number in INPUTS["left"])
    rows = {}
    for member, pairs in enumerate([sums(INPUTS["left"]), INPUTS["extra"], sums(INPUTS["right"], 2)]):
        for key, number in pairs:
            rows[key] = rows.get(key, "") + f"{member}:{number + total},"
    return "".join(f"{key}\t{row}\n" for key, row in sorted(rows.items())).encode()


class GraphTest(FaroTest):
    def setUp(self):
        super().setUp()
        for name, pairs in INPUTS.items():
            self.write(name, "".join(f"{key} {number}\n" for key, number in pairs))

    def start_graph(self, ranks, *options, output="out"):
        launch = ["-np", ranks] if ranks else []
        shape = ["--json", "--split-size", "2K", "--speculation", "off"]
        return self.start(*launch, "run", library(), *shape, *options, *INPUTS, output)

    def assert_right(self, run, output="out"):
        self.finish(run)
        self.assertEqual(b"".join(parts(self.dir / output).values()), expected())

    def logged(self, name, step, output="out", **fields):
        wanted = {"event": name, **fields}.items()
        return [e for e in events(self.dir / output) if wanted <= e.items() and e.get("step", 0) == step]
