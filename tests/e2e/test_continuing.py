"""Jobs that continue the totals in a keyed table, as the batches of --follow do, against the batch job.

FARO_TEST_SEED repeats a run.
"""

import csv
import functools
import io
import json
import random
import subprocess
import sys

from harness import JOB_COMPILER, ROOT, FaroTest, parts, wait_until
from hdf5_harness import Hdf5Test, np
from test_faults_base import workshop
from test_property import SEED

CONTINUE = "--output-format", "kv", "-Dfaro.kv.continues=true"
QUICK = "--quiet", "--sync=off"
ADD_UP = """awk -F'\t' '$1 "" != key {if (NR > 1) print key FS sum; key = $1; sum = 0} {sum += $2}
                        END {print key FS sum}'"""


@functools.cache
def library():
    built = workshop() / "continued.so"
    subprocess.run([*JOB_COMPILER, ROOT / "tests/e2e/jobs/continued.c", "-o", built], check=True)
    return built


def own(name):
    """A library's job goes by the file's name."""
    link = library().with_name(f"{name}.so")
    if not link.exists():
        link.symlink_to(library())
    return "run", link


def streaming(reducer, combiner=None, *options):
    return "streaming", "-mapper", "cat", "-reducer", reducer, *(["-combiner", combiner] if combiner else []), *options


def random_pairs(chance, count, keys, value):
    names = ["".join(chance.choices("abAB_0é", k=chance.randint(1, 9))) for _ in range(keys)]
    return [f"{chance.choice(names)}\t{value()}\n" for _ in range(count)]


class Batches(FaroTest):
    files = 0

    def setUp(self):
        super().setUp()
        self.chance = random.Random(f"{SEED} {self.id()}")

    @classmethod
    def setUpClass(cls):
        print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)

    def new_name(self):
        self.files += 1
        return f"f{self.files:03}"

    def command(self, job, inputs, output, *options):
        if job[0] != "streaming":
            return *job, *QUICK, *options, *inputs, output
        return *job, *QUICK, *options, *(word for name in inputs for word in ("-input", name)), "-output", output

    def add(self, job, text, table="table", *options, launcher=(), status=0):
        name = self.write(self.new_name(), text).name
        run = self.faro(*launcher, *self.command(job, [name], table, *CONTINUE, *options), status=status)
        run.input = name
        return run

    def scan(self, table="table", *options):
        return self.faro("kv", "scan", table, *options).stdout.splitlines()

    def batch_output(self, job, inputs):
        output = self.new_name()
        self.faro(*self.command(job, inputs, output, "--reducers=1"))
        return b"".join(parts(self.dir / output).values()).decode()

    def add_in_batches(self, job, lines, *options, header="", batches=3):
        """Gives the table, and the batch job's output."""
        table, inputs = self.new_name(), []
        cuts = sorted(self.chance.randint(0, len(lines)) for _ in range(batches - 1))
        for start, end in zip([0, *cuts], [*cuts, len(lines)]):
            tuning = f"--reducers={self.chance.choice([1, 2, 5])}", f"--split-size={20 * len(lines) // 5}"
            inputs.append(self.add(job, header + "".join(lines[start:end]), table, *tuning, *options).input)
        return table, self.batch_output(job, inputs)

    def assert_same(self, found, expected):
        self.assertTrue(expected)
        self.assertEqual(sorted(set(found) ^ set(expected))[:10], [], f"seed {SEED}")
        self.assertEqual(len(found), len(expected))

    def check(self, job, lines, *options, **how):
        table, expected = self.add_in_batches(job, lines, *options, **how)
        self.assert_same(self.scan(table), expected.splitlines())
        return table

    def whole_numbers(self, count=3000, keys=500):
        return random_pairs(self.chance, count, keys, lambda: self.chance.randint(-50, 99))

    def doubles(self, count=3000, keys=50):
        return random_pairs(self.chance, count, keys, lambda: self.chance.gauss(0, 1) * 10 ** self.chance.randint(-30, 30))

    def refused(self, job, text, reason, *options, table="table"):
        before = self.start("kv", "history", table).wait().stdout
        self.assertIn(reason, self.add(job, text, table, *options, status=1).stderr)
        self.assertEqual(self.start("kv", "history", table).wait().stdout, before)


class TheScanEqualsTheBatchJob(Batches):
    def test_wordcount_through_compactions(self):
        job, lines = ("run", "wordcount"), self.whole_numbers(20000, 5000)
        table, expected = self.add_in_batches(job, lines, "-Dkv.range.size=16K", batches=12)
        self.assertTrue(self.scan(table) == expected.splitlines(), f"seed {SEED}")
        self.faro("kv", "compact", table, "--quiet")
        self.add(job, "".join(lines), table)
        doubled = [f"{word}\t{2 * int(count)}" for word, count in map(str.split, expected.splitlines())]
        self.assert_same(self.scan(table), doubled)

    def test_jobs_in_c(self):
        for name in "ranges", "numbers", "moving", "firsts":
            with self.subTest(name):
                self.check(own(name), self.whole_numbers())

    def test_sums_of_doubles_are_exact(self):
        for name in "doubles", "halves":
            with self.subTest(name):
                self.check(own(name), self.doubles())

    def test_keys_that_a_comparator_ties_share_a_row(self):
        self.check(own("ties"), self.whole_numbers(60000, 30000), batches=5)

    def test_a_sum_that_overflows_fails_as_in_the_batch_job(self):
        job, half = own("longs"), f"a\t{1 << 62}\n"
        self.add(job, half)
        self.refused(job, half, "does not fit in 64 bits")
        self.add(job, f"{half}a\t-1024\n")
        self.assertEqual(self.scan(), [f"a\t{(1 << 63) - 1024}"])

    def test_a_row_can_pass_from_key_to_key(self):
        self.add(own("inverted"), "a\t1\nb\t2\nc\t7\n")
        for reducers, text in (1, "a\t1\nb\t-1\n"), (2, "a\t5\nc\t-5\nb\t3\n"):
            self.add(own("inverted"), text, "table", f"--reducers={reducers}")
        self.assertEqual(self.scan(), ["2\tc", "4\tb", "7\ta"])

    def test_lost_ranks_and_crashes_count_nothing_twice(self):
        job, inputs = own("moving"), []
        faults = ["kill,rank=1,at=reduce:50%", "kill,rank=master,at=reduce:50%", "crash,task=reduce:1"]
        for fault in [None, *self.chance.sample(faults, 3)]:
            options = "--reducers=4", *(["--inject", fault] if fault else [])
            launcher = ("-np", 3) if fault and fault.startswith("kill") else ()
            inputs.append(self.add(job, "".join(self.whole_numbers()), "table", *options, launcher=launcher).input)
        inputs.append(self.write("last", "".join(self.whole_numbers())).name)
        command = self.command(job, ["last"], "table", *CONTINUE, "--reducers=4", "--slots=1")
        self.assertNotEqual(self.start(*command, "--inject", "kill,rank=0,at=reduce:50%").wait().status, 0)
        for _ in range(2):
            self.faro(*command, "--resume")
        self.assert_same(self.scan(), self.batch_output(job, inputs).splitlines())

    def test_overwrite_starts_anew(self):
        self.add(own("longs"), "a\t1\nb\t1\n")
        self.add(own("longs"), "a\t5\n", "table", "--overwrite")
        self.add(own("longs"), "b\t2\n")
        self.assertEqual(self.scan(), ["a\t5", "b\t2"])
        self.assertEqual([line.split()[4] for line in self.faro("kv", "history", "table").stdout.splitlines()[1:]], list("211"))


class TablesOfRows(Batches):
    def check_rows(self, job, key):
        choice, price = self.chance.choice, self.chance.random
        regions, years, units = ["", "n", "s", "a b"], range(8, 12), ["", 7, 2**60]
        lines = [f"{choice(regions)},{choice(years)},{price()},{choice(units)}\n" for _ in range(400)]
        table, text = self.add_in_batches(("run", *job), lines, header="region,year,price,units\n")
        expected = [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(io.StringIO(text))]
        header, *rows = (line.split("\t") for line in self.scan(table, "--header"))
        found = [{name: cell for name, cell in zip(header, row) if cell} for row in rows]
        self.assert_same(*([json.dumps(row, sort_keys=True) for row in rows] for rows in (found, expected)))
        self.assertEqual(header[: len(key)], key)

    def test_stats(self):
        self.check_rows(["stats", "-Dgroup=region,year", "-Dvalue=price,units"], ["region", "year", "column"])
        self.check_rows(["stats", "-Dgroup=region", "-Dvalue=price"], ["region"])
        self.check_rows(["stats", "-Dvalue=price,units"], ["column"])

    def test_distinct(self):
        self.check_rows(["distinct", "-Dcolumns=year,region", "-Dcount=rows"], ["year", "region"])

    def test_topn(self):
        self.check_rows(["topn", "-Dby=price", "-Dn=5"], ["region", "year"])
        self.check_rows(["topn", "-Dby=year", "-Dn=12", "-Dgroup=region", "-Drank=place"], ["region", "place"])

    def test_the_columns_come_with_the_first_rows(self):
        job = "run", "stats", "-Dgroup=a,b", "-Dvalue=c"
        for text in "", "a,b,c\n1,2,3\n", "", "a,b,c\n1,2,5\n":
            self.add(job, text)
        self.assertEqual(self.faro("kv", "get", "table", "1,2", "--columns", "sum").stdout, "1\t2\t8\n")

    def test_columns_in_another_order(self):
        by_name, all_columns = ("run", "stats", "-Dgroup=a", "-Dvalue=b"), ("run", "topn", "-Dby=a")
        self.add(by_name, "a,b\n1,2\n", "sums")
        self.add(by_name, "b,A\n3,1\n", "sums")
        self.assertEqual(self.scan("sums", "--columns", "sum"), ["1\t5"])
        self.add(all_columns, "a,b\n1,2\n")
        self.refused(all_columns, "b,a\n3,4\n", "gives the columns b, a, but the totals")

    def test_a_plain_job_takes_the_key_that_it_declares(self):
        self.write("in.csv", "a,b,c\n1,2,3\n1,4,5\n")
        self.faro("run", "distinct", "-Dcolumns=a,b", "-Dcount=n", "--output-format", "kv", "in.csv", "table")
        self.assertEqual(self.faro("kv", "get", "table", "1,4").stdout, "1\t4\t1\n")


class Histogram(Batches, Hdf5Test):
    def test_it_needs_its_range(self):
        job = "run", "histogram", "-Dmin=-1", "-Dmax=1", "-Dbins=20"
        for name in "a.h5", "b.h5":
            self.save(name, np.array([self.chance.gauss(0, 1) for _ in range(500)]))
            self.faro(*self.command(job, [name], "table", *CONTINUE))
        self.assertEqual(self.scan(), self.batch_output(job, ["a.h5", "b.h5"]).splitlines())
        self.refused(job[:2], "", "without -D min and -D max")


class Streaming(Batches):
    def test_a_reducer_that_is_its_own_combiner(self):
        self.check(streaming(ADD_UP, ADD_UP), self.whole_numbers())

    def test_many_chunks_in_little_memory(self):
        self.check(streaming(ADD_UP, ADD_UP, "--slots=1", "--memory=32M"), self.whole_numbers(60000, 60000), batches=2)

    def test_a_reducer_that_leaves_keys_out(self):
        reducer = self.script("odd", f"{ADD_UP} | sed '/[02468]$/d'")
        self.check(streaming(reducer, ADD_UP), self.whole_numbers())

    def test_keys_of_two_fields_with_an_order_and_a_partitioner(self):
        options = [f"-Dstream.num.{side}.output.key.fields=2" for side in ("map", "reduce")]
        options += ["-Dmapreduce.job.output.key.comparator.class=KeyFieldBasedComparator"]
        options += ["-Dmapreduce.partition.keycomparator.options=-k2,2nr"]
        options += ["-partitioner", self.script("deal", "awk -v n=$1 '{print length($1) % n}'")]
        lines = [f"{line[:-1]}\t{self.chance.randint(0, 9)}\n" for line in self.whole_numbers(500, 5)]
        first = self.script("first", """awk '!seen[$1 FS $2]++'""")
        self.check(streaming(first, first, *options), lines)

    def script(self, name, text):
        self.write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)
        return f"./{name}"

    def test_aggregate(self):
        chance, lines = self.chance, []
        wide, small = (-(2**62), 2**63 - 1), (0, 30)
        functions = dict(LongValueSum=wide, LongValueMax=wide, LongValueMin=wide, StringValueMax=small)
        functions.update(StringValueMin=small, UniqValueCount=small, ValueHistogram=small)
        for name, bounds in functions.items():
            value = functools.partial(chance.randint, *bounds)
            lines += [f"{name}:{name}{line}" for line in random_pairs(chance, 300, 10, value)]
        lines += [f"DoubleValueSum:{line}" for line in self.doubles(300, 10)]
        chance.shuffle(lines)
        self.check(streaming("aggregate"), lines, batches=4)

    def test_refusals_before_any_input(self):
        self.refused(streaming(ADD_UP), "", "it has no -combiner")
        self.refused(("streaming", "-mapper", "cat", "-combiner", ADD_UP), "", "it has no -reducer")

    def test_refusals_of_what_commands_print(self):
        text = "a\t1\na\t1\nb\t1\nc\t1\nd\t1\n"
        total = self.script("total", f"{ADD_UP}; printf 'all\\t5\\n'")
        self.refused(streaming(total, ADD_UP), text, 'its reducer printed the key "all", which it was not given')
        running = """awk '{print $1 "\t" (sum += $2)}'"""
        counting = self.script("counting", f"sed 's/\t.*/\t1/' | {ADD_UP}")
        for reducer, combiner in ("head -n 2", ADD_UP), ("tail -n 2", ADD_UP), (running, ADD_UP), (ADD_UP, counting):
            self.refused(streaming(reducer, combiner), text, "its reducer printed other lines")
        self.refused(streaming("cat", "cat"), text, 'two rows of its result have the key "a"')
        self.refused(streaming("aggregate"), "LongValueSum:a\t1\nLongValueMax:a\t1\n", "two rows of its result")

    def test_head_is_refused_once_it_would_be_wrong(self):
        job = streaming(self.script("two", f"{ADD_UP} | head -n 2"), ADD_UP)
        for key in "bcb":
            self.add(job, f"{key}\t1\n")
        self.assertEqual(self.scan(), ["b\t2", "c\t1"])
        self.refused(job, "a\t1\n", "its reducer printed other lines")

    def test_a_combiner_that_does_not_shrink(self):
        job, text = streaming("awk -F'\t' '!seen[$1]++ {print $1}'", "cat"), f"a\t{'x' * 100000}\n" * 100
        self.add(job, text)
        self.refused(job, text, 'the values of the key "a" take more than 16')


class Refusals(Batches):
    def test_before_any_input(self):
        for job, reason in [
            (("run", "sort"), "it has no combiner"),
            (("run", "join", "-Don=a"), "it has no combiner"),
            (("run", "invertedindex"), "it writes its output in a form of its own"),
            (("run", "grep", "-Dpattern=a"), "it has no reducers"),
            (("run", "pagerank"), "it is a chain of jobs"),
            (own("sizing"), "its driver goes by the size of the input"),
            (own("grouped"), "it has .group"),
            (own("unsorted"), "it is .unsorted"),
            (("run", "wordcount", "--sample=5"), "--sample would leave"),
            (("run", "wordcount", "--explain"), "--explain is for one run"),
            (("run", "wordcount", "-Dkv.duplicates=last"), "-D kv.duplicates would choose"),
        ]:
            with self.subTest(job):
                self.refused(job, "", f"the job cannot be followed, because {reason}")

    def test_as_the_job_runs(self):
        for name, reason in [
            ("opens", "it emits in reduce_setup or reduce_cleanup"),
            ("closes", "it emits in reduce_setup or reduce_cleanup"),
            ("stateful", "its reduce changes its faro_state"),
            ("running", 'its reduce made other records for the key "a"'),
            ("inverted", 'two rows of its result have the key "2"'),
            ("scattered", "its partitioner sends one key to several reducers"),
        ]:
            with self.subTest(name):
                self.refused(own(name), "a\t1\na\t1\nb\t2\n", reason, "--reducers=2", table=name)
        self.refused(own("longs"), "k" * 70000 + "\t1\n", "its map emits a key of 70000 bytes")

    def test_a_row_that_an_earlier_batch_has_under_another_key(self):
        self.add(own("inverted"), "a\t1\n")
        self.refused(own("inverted"), "b\t1\n", 'two rows of its result have the key "1"')

    def test_a_reduce_that_counts_keys_is_refused_before_it_is_wrong(self):
        for key in "abcd":
            self.add(own("head"), f"{key}\t1\n")
        self.refused(own("head"), "e\t1\n", "its reduce made other records")

    def test_a_combiner_that_does_not_shrink(self):
        self.add(own("hoarding"), "\n" * 9)
        self.refused(own("hoarding"), "\n" * 9, 'the values of the key "all" take more than 16')

    def test_a_table_that_another_job_has_filled(self):
        self.add(own("longs"), "a\t1\n")
        self.faro(*own("longs"), "--output-format", "kv", "--overwrite", self.write("in", "a\t2\n"), "table")
        self.refused(own("longs"), "", "has rows that no followed job has made")

    def test_totals_that_change_meanwhile_but_not_by_compaction(self):
        def beside_gated_job(action):
            name = self.write(self.new_name(), "a\t1\n").name
            run = self.start(*self.command(own("gated"), [name], "table", *CONTINUE, f"-Dgate={self.dir}/gate"))
            wait_until((self.dir / "gate").exists, "the reducer")
            action()
            (self.dir / "gate").unlink()
            return run

        for _ in range(2):
            run = self.finish(beside_gated_job(lambda: self.add(own("gated"), "a\t10\n")), status=1)
            self.assertIn("another job has changed the totals", run.stderr)
        self.finish(beside_gated_job(lambda: self.faro("kv", "compact", "table", "--keep", "1")))
        self.assertEqual(self.scan(), ["a\t21"])
