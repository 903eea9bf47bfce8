"""What the shuffle keeps in memory, and what it writes to scratch."""

import time
from pathlib import Path

from harness import FARO, ROOT, TIME_LIMIT, FaroTest, events, parts
from test_limits import MIB, memory_of

ALL_PAIRS = ROOT / "tests/e2e/jobs/all_pairs.c"


class ShuffleMemory(FaroTest):
    def start_pairs(self, output, rows, keys, *options, ranks=2):
        options = "-D", f"keys={keys}", f"--reducers={keys}", "--scratch=.", "--sync=off", *options
        return self.start("-np", ranks, "run", ALL_PAIRS, *options, rows, output)

    def check_pairs(self, output, rows, keys):
        expected = {f"part-r-{key:05}": b"%d\t%d\n" % (key, rows) for key in range(keys)}
        self.assertEqual(parts(self.dir / output), expected)

    def finished(self, output, kind):
        log = events(self.dir / output)
        return [event for event in log if event["event"] == "done" and event["kind"] == kind]

    def test_two_thousand_splits_and_reducers_stay_within_the_budget(self):
        budget = 64 * MIB
        for exchange in "pull", "alltoall":
            with self.subTest(exchange):
                options = "--split-size=1", "--span=0", "--shuffle", exchange, "--memory", budget
                run = self.start_pairs(exchange, 2000, 2000, *options)
                peak, deadline = 0, time.monotonic() + 5 * TIME_LIMIT
                while run.process.poll() is None and time.monotonic() < deadline:
                    own = [pid for pid, (name, _) in run.processes().items() if "faro" in name]
                    peak = max(peak, sum(map(memory_of, own)))
                    time.sleep(0.05)
                self.finish(run)
                self.check_pairs(exchange, 2000, 2000)
                if b"__asan_init" not in Path(FARO).read_bytes():
                    self.assertTrue(0 < peak <= 2 * 1.25 * budget, f"{peak / MIB} MiB")

    def test_what_is_fetched_is_not_written_to_scratch_again(self):
        """Between racks a rank also fetches ahead, until its memory is half full."""
        for racks in (), ("--racks", 2):
            with self.subTest(racks):
                output = f"out{len(racks)}"
                options = "-D", "size=1000", "--split-size=100", "--memory=64M", *racks
                self.finish(self.start_pairs(output, 2000, 100, *options))
                self.check_pairs(output, 2000, 100)
                spilled = sum(event.get("scratch", 0) for event in self.finished(output, "map"))
                self.assertGreater(spilled, 100 * MIB)
                for event in self.finished(output, "reduce"):
                    own = (event["sources"] + [0])[event["rank"]]
                    self.assertLessEqual(event.get("scratch", 0), own)

    def test_input_that_is_larger_than_the_room_for_it(self):
        for exchange in "pull", "alltoall", "hierarchical":
            with self.subTest(exchange):
                options = "-D", "size=8000", "--split-size=50", "--memory=40M", "--slots=2"
                options += "--shuffle", exchange, "--racks", 2
                self.finish(self.start_pairs(exchange, 1000, 8, *options, ranks=3))
                self.check_pairs(exchange, 1000, 8)
                self.assertTrue(
                    any(
                        event.get("scratch", 0) > (event["sources"] + [0, 0])[event["rank"]]
                        for event in self.finished(exchange, "reduce")
                    )
                )
