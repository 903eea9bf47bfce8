"""Sizes past 32 bits, and memory budgets."""

import re
import time
from pathlib import Path

from harness import FARO, ROOT, TIME_LIMIT, FaroTest, parts

BULK = ROOT / "tests/e2e/jobs/bulk.c"
ROW_SIZE = 64 << 10
MIB = 1 << 20


def memory_of(pid):
    """Private and shared memory, with each shared page divided among its users."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except OSError:
        return 0
    return sum(int(size) << 10 for size in re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", rollup))


class Limits(FaroTest):
    def start_bulk(self, size, output, *options):
        arguments = BULK, "--reducers=2", "--scratch=.", "--json", *options, size // ROW_SIZE
        return self.start("-np", 2, "run", *arguments, output)

    def check_bulk(self, size, output):
        count = size // 8
        line = b"%d\t%d\n" % (count, count * (count - 1) // 2)
        self.assertEqual(parts(self.dir / output), {"part-r-00000": b"", "part-r-00001": line})

    def test_one_partition_of_more_than_two_gibibytes(self):
        size = 2560 * MIB
        for exchange in "pull", "alltoall":
            with self.subTest(exchange):
                options = "--shuffle", exchange, "--split-size", size, "--speculation=off"
                run = self.finish(self.start_bulk(size, exchange, *options), limit=5 * TIME_LIMIT)
                self.check_bulk(size, exchange)
                self.assertGreater(run.counter("REDUCE_SHUFFLE_BYTES"), size)

    def test_a_hot_key_stays_within_the_budget(self):
        budget = 64 * MIB
        size = 4 * 2 * budget
        for exchange in "pull", "alltoall":
            with self.subTest(exchange):
                run = self.start_bulk(size, exchange, "--shuffle", exchange, "--memory", budget)
                peak, deadline = 0, time.monotonic() + TIME_LIMIT
                while run.process.poll() is None and time.monotonic() < deadline:
                    own = [pid for pid, (name, _) in run.processes().items() if "faro" in name]
                    peak = max(peak, sum(map(memory_of, own)))
                    time.sleep(0.01)
                self.finish(run)
                self.check_bulk(size, exchange)
                if b"__asan_init" not in Path(FARO).read_bytes():
                    self.assertTrue(0 < peak <= 2 * budget, f"{peak / MIB} MiB")

    def test_the_smallest_budget_works_and_a_smaller_one_is_refused(self):
        self.write("in", "h\ng\nf\ne\nd\nc\nb\na\n")
        run = self.faro("run", "sort", "--memory", 32 * MIB - 1, "in", "out", status=2)
        self.assertIn("--memory must be at least 32M", run.stderr)
        self.faro("-np", 2, "run", "sort", "--memory=32M", "in", "out")
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": b"a\nb\nc\nd\ne\nf\ng\nh\n"})

    def test_thousands_of_tasks(self):
        self.write("in", "".join(f"{number:04}\n" for number in range(3000)))
        options = "--split-size=5", "--reducers=1000", "--memory=32M"
        self.faro("-np", 2, "run", "wordcount", *options, "in", "out")
        lines = b"".join(parts(self.dir / "out").values()).splitlines()
        self.assertEqual(sorted(lines), [b"%04d\t1" % number for number in range(3000)])

    def test_a_low_limit_on_open_files_is_raised_or_named(self):
        self.write("in", "b\na\n")

        def sort_under(limit, output):
            script = f'ulimit {limit} 40 && exec "$0" run sort --slots 20 in {output}'
            return self.start_command(["sh", "-c", script, FARO])

        self.assertIn("ulimit -n", self.finish(sort_under("-n", "refused"), 1).stderr)
        self.finish(sort_under("-Sn", "out"))
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": b"a\nb\n"})
