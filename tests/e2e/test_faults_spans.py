"""Map tasks are spans of splits. Neither where they end nor what befalls them shows in the answer."""

import random
import shutil
import signal

from harness import events, map_digests, parts, tasks_of
from test_faults_base import (
    LINE_SIZE,
    LINES,
    LINES_PER_MAP,
    MAPS,
    NO_BACKUPS,
    REDUCERS,
    SPLIT_SIZE,
    FaultTest,
    in_place_only,
    lines_of,
    send,
)

# So long that no span is cut for its age, however busy the machine.
LONG = ("--span", "10m", *NO_BACKUPS)
CHECKPOINT = ("--checkpoint", "kept")
SKIPPING = ("-D", "mapreduce.map.failures.maxpercent=10")

# A key with one value is combined only when it leaves the table, at the span's end.
LATE_FAILURE = """
#include <faro.h>
#include <string.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    return faro_emit_long(task, line, 1);
}

static int combine(faro_task *task, faro_bytes key, faro_values *values)
{
    return memcmp(key.data, "000002 00000250", key.size) ? faro_sum(task, key, values) : faro_reject(task, "a bad key");
}

FARO_JOB(late, .map = map, .value_type = FARO_LONG, .combine = combine, .reduce = faro_sum);
"""


class SpanTest(FaultTest):
    def spans(self, name="done", **fields):
        return sorted(tasks_of(event) for event in self.logged(name, kind="map", **fields))


class Shapes(SpanTest):
    SHAPES = [("0", 2), ("10m", 1), ("10m", 3), ("1ms", 2)]

    def test_one_slot_takes_all_splits_at_once(self):
        run = self.assert_right(self.start_job(*LONG, ranks=0))
        self.assertEqual(self.spans("start"), [[*range(MAPS)]])
        self.assertEqual(run.counter("TOTAL_LAUNCHED_MAPS"), MAPS)

    def test_every_slot_gets_a_span(self):
        self.place("hold.map")
        run = self.start_job(*LONG, ranks=5)
        self.await_waiters("map", 5)
        self.assertEqual(sorted(len(tasks_of(e)) for e in self.await_logged("start", 5)), [2, 2, 2, 3, 3])
        self.remove("hold.map")
        self.assert_right(run)

    def test_the_output_and_the_digests_are_the_same_whatever_the_spans(self):
        pick = random.Random(14)
        self.write("in", "".join(f"w{pick.randrange(300)} {pick.uniform(-9, 9) ** 9}\n" for _ in range(6000)))
        for job in "wordcount", "invertedindex", "sort":
            answers, shapes = [], set()
            for span, slots in self.SHAPES:
                options = "--span", span, "--slots", slots, "--split-size=8K", "--reducers=3"
                run = self.faro("run", job, "--json", *options, *NO_BACKUPS, "in", "out")
                counts = [run.counter(f"MAP_{name}") for name in ("INPUT_RECORDS", "OUTPUT_RECORDS", "OUTPUT_BYTES")]
                answers.append((parts(self.out), map_digests(self.out), counts))
                shapes.add(str(self.spans()))
                shutil.rmtree(self.out)
            self.assertTrue(all(answer == answers[0] for answer in answers), job)
            self.assertGreaterEqual(len(shapes), 3)

    def test_each_split_has_its_own_streaming_process(self):
        mapper = 'echo "$mapreduce_task_partition $mapreduce_map_input_start $(wc -l)"'
        self.write("map.sh", f"#!/bin/sh\n{mapper}\n").chmod(0o755)
        options = "--split-size", SPLIT_SIZE, "--slots", 1, *LONG, "--exact-lines"
        self.faro("streaming", "-input", "in", "-output", "out", "-mapper", "./map.sh", *options)
        self.assertEqual(self.spans(), [[*range(MAPS)]])
        seen = sorted(tuple(map(int, line.split())) for line in parts(self.out)["part-00000"].splitlines())
        self.assertEqual([row[:2] for row in seen], [(task, task * SPLIT_SIZE) for task in range(MAPS)])
        self.assertEqual(sum(row[2] for row in seen), len(LINES))

    def test_a_fault_at_half_of_the_maps_comes_about_then(self):
        self.assert_right(self.start_job(*LONG, "--inject", "slow,rank=0,by=2,at=map:50%", ranks=0))
        log = events(self.out)
        before = log[: [event["event"] for event in log].index("inject")]
        self.assertEqual(self.spans(), [[*range(MAPS // 2)], [*range(MAPS // 2, MAPS)]])
        self.assertIn(0, [event["task"] for event in before if event["event"] == "start"])
        self.assertNotIn(MAPS // 2, [event["task"] for event in before if event["event"] == "done"])


class Cuts(SpanTest):
    def test_an_idle_slot_gets_the_tail_of_a_span_whose_executor_is_stopped(self):
        self.place("hold.map.1", "hold.map.6")
        run = self.start_job(*LONG, ranks=2)
        stuck, _ = self.await_waiters("map", 2)
        send(stuck.pid, signal.SIGSTOP)
        self.remove("hold.map.6")
        self.assertEqual(self.await_all_spans_but(1), [0, 1])
        send(stuck.pid, signal.SIGCONT)
        self.remove("hold.map.1")
        self.assert_right(run)
        self.assertEqual(self.logged("cut", task=0)[-1]["splits"], 2)
        self.assertEqual(self.spans(rank=stuck.rank), [[0, 1]])
        self.assertEqual({event["attempt"] for event in self.logged("start")}, {0})
        self.assertEqual((run.counter("TOTAL_LAUNCHED_MAPS"), run.counter("NUM_KILLED_MAPS")), (MAPS, 0))

    def test_an_old_span_ends_with_the_split_that_it_is_at(self):
        self.place("hold.map.0")
        run = self.start_job("--span", "100ms", ranks=0)
        (cut,) = self.await_logged("cut")
        self.remove("hold.map.0")
        self.assert_right(run)
        self.assertEqual((cut["splits"], cut["freed"]), (1, MAPS - 1))

    def test_a_backup_runs_only_the_split_that_is_stuck(self):
        self.place("catch.map.4")
        self.assert_right(self.start_job("--span", "10m", ranks=2))
        self.assertIn([4], self.spans("start", backup=True))
        self.assertEqual(self.done_maps(), [*range(MAPS)])


class Failures(SpanTest):
    def test_a_death_counts_against_the_split_that_was_being_read(self):
        self.place("catch.map.4")
        run = self.start_job(*LONG, ranks=0)
        (waiter,) = self.await_waiters("map")
        send(waiter.pid, signal.SIGKILL)
        self.assert_right(run)
        (failure,) = self.logged("fail")
        self.assertEqual(tasks_of(failure), [*range(5)])
        self.assertRegex(failure["cause"], rf"at byte {4 * SPLIT_SIZE + LINE_SIZE} of .*signal 9")
        self.assertEqual(self.spans(), [[0, 1, 2, 3], [4], [*range(5, MAPS)]])
        counts = [run.counter(name) for name in ("TOTAL_LAUNCHED_MAPS", "NUM_FAILED_MAPS", "NUM_KILLED_MAPS")]
        self.assertEqual(counts, [MAPS + 5, 1, 4])

    def test_the_last_failure_names_the_split(self):
        self.place("die.map.7")
        run = self.run_job(*LONG, "--max-attempts", 1, ranks=0, status=1)
        self.assertIn("map 7 failed on rank 0", run.stderr)
        self.assertIn(f"in:{7 * SPLIT_SIZE}+{SPLIT_SIZE}", run.stderr)

    def test_only_the_split_that_crashes_is_skipped(self):
        self.place("die.map.7")
        run = self.run_job(*LONG, *SKIPPING, ranks=0)
        self.assertEqual([skip["map"] for skip in run.json["skipped"]], [7])
        self.assertEqual(len(lines_of(parts(self.out))), len(LINES) - LINES_PER_MAP)
        self.assertEqual(run.counter("LINES"), len(LINES) - LINES_PER_MAP)
        self.assertEqual(self.spans("fail"), [[*range(8)], [7], [7], [7]])

    def test_no_split_is_skipped_for_a_record_of_an_earlier_one(self):
        self.write("late.c", LATE_FAILURE)
        options = "--split-size", SPLIT_SIZE, "--slots", 1, "--reducers", 2, "--max-attempts", 1, *LONG, *SKIPPING
        run = self.faro("run", "late.c", "--json", *options, "in", "out")
        self.assertEqual([skip["map"] for skip in run.json["skipped"]], [2])
        self.assertEqual(self.spans("fail"), [[*range(MAPS - 1)], [*range(MAPS)], [2]])


class Losses(SpanTest):
    def start_whole_spans(self, *options, ranks):
        """Each rank waits in the last map of its span, where no cut can reach it. Gives the waiters."""
        size = MAPS // ranks
        self.place(*(f"hold.map.{last}" for last in range(size - 1, MAPS, size)))
        run = self.start_job(*LONG, *options, ranks=ranks)
        return run, self.await_waiters("map", ranks)

    def release(self, *waiters):
        self.remove(*(f"hold.map.{waiter.task}" for waiter in waiters))

    def lose_a_finished_span(self, *options):
        """The others may have fetched it, and two of them are idle, so they each run a piece."""
        run, (*early, last) = self.start_whole_spans(*options, ranks=4)
        self.release(*early)
        self.await_logged("done", len(early))
        victim = max(waiter.rank for waiter in early)
        lost, done = self.done_maps(rank=victim), self.done_maps()
        self.strike(run, victim, signal.SIGKILL)
        self.await_done_maps(len(done) + len(lost))
        self.release(last)
        return run, lost

    @in_place_only
    def test_a_lost_span_runs_again_in_pieces(self):
        run, lost = self.lose_a_finished_span()
        self.assert_right(run)
        pieces = [span for span in self.spans() if span != lost and {*span} & {*lost}]
        self.assertGreater(len(pieces), 1)
        self.assertEqual(sum(pieces, []), lost)
        self.assertEqual(self.logged("redo_reducers"), [])

    @in_place_only
    def test_pieces_that_come_out_differently_are_noticed(self):
        run, _ = self.lose_a_finished_span("-D", "random=1")
        self.finish(run)
        self.assertTrue(self.logged("redo_reducers"))
        self.assertEqual(lines_of(parts(self.out)), LINES)

    def test_saved_spans_come_back_whole_on_any_ranks(self):
        self.place("hold.commit.1")
        run = self.start_job(*LONG, *CHECKPOINT, ranks=2)
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        run.process.send_signal(signal.SIGUSR1)
        self.finish(run, 75)
        saved = self.spans()
        self.remove("hold.commit.1")
        self.place("fail.map")
        run = self.assert_right(self.start_job("--resume", "--span", 0, *NO_BACKUPS, *CHECKPOINT, ranks=5))
        self.assertLess(len(saved), MAPS)
        self.assertEqual(self.spans(restored=True), saved)
        self.assertEqual(self.logged("redo_reducers"), [])

    @in_place_only
    def test_a_new_master_keeps_the_spans_that_it_is_offered(self):
        self.place("hold.reduce")
        run, waiters = self.start_whole_spans(ranks=3)
        self.release(*waiters)
        self.await_logged("start", kind="reduce")
        lost = self.done_maps(rank=0)
        self.strike(run, 0, signal.SIGKILL)
        self.await_logged("epoch", 2)
        self.remove("hold.reduce")
        self.assert_right(run)
        self.assertEqual(len(lost), MAPS // 3)
        self.assertEqual(tasks_of(*self.since_last_epoch("done", kind="map")), lost)
