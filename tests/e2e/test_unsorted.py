"""The unsorted shuffle, against a sequential model.

FARO_TEST_SEED repeats a run, and FARO_TEST_ROUNDS makes it longer.
"""

import functools
import random
import re
import shutil
import subprocess
import sys

from harness import ROOT, FaroTest, events, map_digests, parts
from test_faults_base import workshop
from test_property import ROUNDS, SEED, hadoop_partition, random_tuning


@functools.cache
def library(job):
    built = workshop() / f"{job}.so"
    source = ROOT / "tests/e2e/jobs/unsorted.c"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", built], check=True)
    return built


def deal(records, reducers, partition):
    dealt = [[] for _ in range(reducers)]
    for record in records:
        dealt[partition(record[0], reducers)].append(record)
    return dealt


def as_text(records):
    return b"".join(key + b"\t" + value + b"\n" for key, value in records)


def expected_parts(job, records, reducers, most=None):
    if job != "listed":
        dealt = deal(records, reducers, functools.cache(hadoop_partition))
        if job == "copy":
            return [as_text(part) for part in dealt]
        records = [record for part in dealt for record in part]
    dealt = deal(records, reducers, lambda key, count: len(key) % count)
    return [as_text(part and [(b"called with", part[0][0]), *part[:most]]) for part in dealt]


def random_records(chance, size):
    keys = [bytes(chance.choices(b"abcz\x80\xff", k=chance.randint(1, 12))) for _ in range(2000)]
    hot_share, padding = chance.choice([0, 0.9]), chance.choice([30, 400])
    records = []
    while size > 0:
        key = keys[0] if chance.random() < hot_share else chance.choice(keys)
        records.append((key, b"%d" % len(records) + b"." * chance.randrange(padding)))
        size -= len(key) + len(records[-1][1]) + 10
    for _ in range(chance.randrange(3)):
        records.insert(chance.randint(0, len(records)), (b"big", b"v" * chance.randrange(500000)))
    return records


class Unsorted(FaroTest):
    def prepare(self, records):
        self.records = records
        self.write("in", as_text(records))

    def check(self, job, *options, reducers=3, launcher=(), most=None, output="out"):
        run = self.faro(*launcher, "run", library(job), "--json", f"--reducers={reducers}", *options, "in", output)
        expected = expected_parts(job, self.records, reducers, most)
        self.assertTrue([*parts(self.dir / output).values()] == expected, f"wrong output from {run.command}")
        return run

    def logged(self, name, output="out", **fields):
        return [e for e in events(self.dir / output) if {"event": name, **fields}.items() <= e.items()]

    def test_the_answer_and_the_digests_depend_on_no_setting(self):
        print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)
        for round_number in range(ROUNDS):
            for job in "copy", "listed", "chained":
                with self.subTest(seed=SEED, round=round_number, job=job):
                    chance = random.Random(f"{SEED} {round_number} {job}")
                    size = chance.choice([1, 500, 200000]) if round_number % 2 else 10 << 20
                    self.check_case(chance, job, size)

    def check_case(self, chance, job, size):
        self.prepare(random_records(chance, size))
        reducers = chance.choice([1, 2, 7, 40])
        split = f"--split-size={(self.dir / 'in').stat().st_size // chance.choice([1, 2, 9, 100]) + 1}"
        # Compression is a parameter, and so is part of a digest.
        packing = f"-Dmapreduce.map.output.compress={chance.choice(['true', 'false'])}"
        digests = []
        for tight in True, False:
            shutil.rmtree(self.dir / "out", ignore_errors=True)
            launcher, options = random_tuning(chance, tight)
            options = [option for option in options if "sort.factor" not in str(option)]
            run = self.check(job, split, packing, *options, reducers=reducers, launcher=launcher)
            for counter in "MAP_OUTPUT_RECORDS", "REDUCE_INPUT_RECORDS", "SPILLED_RECORDS":
                self.assertEqual(run.counter(counter), len(self.records), counter)
            self.assertEqual(run.counter("REDUCE_INPUT_GROUPS"), 0)
            self.assertEqual(run.counter("NUM_FAILED_MAPS") + run.counter("NUM_FAILED_REDUCES"), 0)
            digests.append(map_digests(self.dir / "out"))
        self.assertEqual(digests[0], digests[1])

    def test_reduce_may_leave_records_unread_and_is_not_called_for_none(self):
        self.prepare([(b"k" * (1 + number % 2), b"%d" % number) for number in range(500)])
        run = self.check("listed", "-D", "most=2", "--split-size=1K", reducers=4, most=2)
        self.assertEqual([bool(part) for part in parts(self.dir / "out").values()], [False, True, True, False])
        self.assertEqual(run.counter("REDUCE_INPUT_RECORDS"), 500)

    def test_lost_ranks(self):
        self.prepare(random_records(random.Random(1), 300000))
        for job, fault in ("listed", "rank=1,at=shuffle"), ("chained", "rank=master,step=2,at=map:50%"):
            with self.subTest(job):
                self.check(job, "--split-size=32K", "--slots=1", f"--inject=kill,{fault}",
                           reducers=7, launcher=("-np", 3), output=job)
                self.assertEqual(len(self.logged("rank_lost", job)), 1)

    def test_maps_come_back_from_a_checkpoint(self):
        self.prepare(random_records(random.Random(2), 300000))
        options = "--split-size=32K", "--checkpoint=kept", "--speculation=off"
        self.faro("run", library("listed"), "--reducers=3", *options, "--max-attempts=1",
                  "--inject=crash,task=reduce:1", "in", "out", status=1)
        run = self.check("listed", *options, "--resume", launcher=("-np", 2))
        self.assertEqual(run.counter("TOTAL_LAUNCHED_MAPS"), 0)
        self.assertTrue(self.logged("done", restored=True))

    def test_explain(self):
        self.prepare([(b"z", b"1"), (b"a", b"2"), (b"yy", b"3"), (b"z", b"4"), (b"b", b"5")])
        shown = self.faro("run", library("listed"), "--explain", "--reducers=2", "--split-size=12", "in", "out")
        steps = [" ".join(step.split("\n", 1)[1].split()) for step in re.split(r"(?m)^\d\. ", shown.stdout)[1:]]
        self.assertEqual(steps[3], "map 0, for reducer 0 (yy, 3) map 0, for reducer 1 (z, 1) (a, 2) "
                                   "map 1, for reducer 1 (z, 4) (b, 5)")
        self.assertEqual(steps[4], "reducer 0, on rank 0 (yy, 3) reducer 1, on rank 0 (z, 1) (a, 2) (z, 4) (b, 5)")

    def test_skew_is_told_without_keys(self):
        self.prepare([(b"%05d" % number, b"v") for number in range(20000)])
        said = self.faro("run", library("listed"), "--reducers=2", "in", "out").stderr
        self.assertRegex(said, r"reducer 1 got 100% of the data \([\d.]+ KiB\); the other got 0 B\s+Another partitioner")

    def test_what_needs_a_sort_is_refused(self):
        self.prepare([(b"a", b"1"), (b"b", b"2")])
        conflict = "cannot have .combine, .compare, .group or .total_order"
        cases = {
            ".combine = faro_sum, .reduce = faro_sum": conflict,
            ".compare = faro_compare": conflict,
            ".group = faro_compare": conflict,
            ".total_order = true": conflict,
            ".reduce = faro_max": "would mix different keys' values",
            '.output_format = "mapfile"': "the format mapfile needs keys in order",
        }
        for fields, complaint in cases.items():
            with self.subTest(fields):
                self.write("job.c", f"#include <faro.h>\nFARO_JOB(job, .unsorted = true, {fields});")
                said = self.faro("run", "job.c", "in", "out", status=1).stderr
                self.assertIn("job job is .unsorted", said)
                self.assertIn(complaint, said)
                self.assertEqual(self.logged("start"), [])
        # With no reducers there is no shuffle, and the keys' order is the map's affair.
        self.faro("run", "job.c", "--reducers=0", "in", "out")
