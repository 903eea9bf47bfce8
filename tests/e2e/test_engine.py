"""The built-in text jobs against Hadoop's answers, grep and sort."""

import os
import random
import shutil
import subprocess

from harness import DATA, FARO, FaroTest, events, parts

WORDCOUNT = DATA / "hadoop" / "wordcount"
MPIRUN = os.environ.get("MPIRUN", "mpirun")
MPIRUN_ANYWHERE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def hadoop_counters():
    rows = (line.split("\t") for line in (WORDCOUNT / "counters.tsv").read_text().splitlines()[1:])
    return {name: int(value) for _, name, _, value in rows}


class WordCountEqualsHadoop(FaroTest):
    def arguments(self, *options):
        return ["run", "wordcount", "--reducers", 3, "--json", *options, WORDCOUNT / "input", "out"]

    def check(self, run, ranks):
        output = self.dir / "out"
        expected = parts(WORDCOUNT / "output")
        self.assertEqual(parts(output), expected)
        self.assertEqual(sorted(os.listdir(output)), [".faro", "_SUCCESS", *expected])
        self.assertEqual((output / "_SUCCESS").read_bytes(), b"")
        self.assertEqual(events(output)[0]["ranks"], ranks)
        for name in (
            "MAP_INPUT_RECORDS",
            "MAP_OUTPUT_RECORDS",
            "REDUCE_INPUT_GROUPS",
            "REDUCE_OUTPUT_RECORDS",
            "BYTES_READ",
        ):
            self.assertEqual(run.counter(name), hadoop_counters()[name], name)
        # Hadoop's word count emits ints, which are 4 bytes shorter than longs.
        with_ints = run.counter("MAP_OUTPUT_BYTES") - 4 * run.counter("MAP_OUTPUT_RECORDS")
        self.assertEqual(with_ints, hadoop_counters()["MAP_OUTPUT_BYTES"])

    def test_without_a_launcher(self):
        self.check(self.faro(*self.arguments()), 1)

    def test_on_any_number_of_ranks_with_either_exchange(self):
        for ranks in 1, 2, 5:
            for exchange in "pull", "alltoall":
                with self.subTest(ranks=ranks, exchange=exchange):
                    shutil.rmtree(self.dir / "out", ignore_errors=True)
                    options = "--shuffle", exchange, "--split-size", "1K"
                    self.check(self.faro("-np", ranks, *self.arguments(*options)), ranks)

    def test_under_plain_mpirun(self):
        for exchange in "pull", "alltoall":
            with self.subTest(exchange=exchange):
                shutil.rmtree(self.dir / "out", ignore_errors=True)
                arguments = self.arguments("--shuffle", exchange, "--split-size", "4K")
                command = [MPIRUN, "-np", 3, FARO, *arguments]
                self.check(self.finish(self.start_command(command, env=MPIRUN_ANYWHERE)), 3)

    def test_plain_mpirun_reports_a_failure_once(self):
        command = [MPIRUN, "-np", 3, FARO, "run", "wordcount"]
        for arguments, status, words in (
            (["missing", "out"], 1, "missing does not exist"),
            (["--bogus", "in", "out"], 2, "unknown option --bogus"),
        ):
            with self.subTest(words):
                run = self.start_command(command + arguments, env=MPIRUN_ANYWHERE).wait()
                self.assertEqual((run.status, run.stderr.count(words)), (status, 1), run.stderr)

    def test_with_a_map_for_each_file_the_combiner_counts_agree_too(self):
        runs = [
            self.faro("run", "wordcount", "--json", path, f"out-{path.name}")
            for path in WORDCOUNT.glob("input/?.txt")
        ]
        for name in "COMBINE_INPUT_RECORDS", "COMBINE_OUTPUT_RECORDS", "REDUCE_INPUT_RECORDS":
            self.assertEqual(sum(run.counter(name) for run in runs), hadoop_counters()[name], name)

    def test_more_reducers_than_keys_leaves_empty_parts(self):
        self.write("in", "a\n")
        self.faro("-np", 2, "run", "wordcount", "--reducers", 7, "in", "out")
        expected = {f"part-r-{number:05}": b"" for number in range(7)}
        self.assertEqual(parts(self.dir / "out"), {**expected, "part-r-00002": b"a\t1\n"})


class TextJobsEqualTheUnixTools(FaroTest):
    def setUp(self):
        super().setUp()
        chance = random.Random(1)
        words = [b"ERROR", b"warn", b"ab", b"aab", b"x1", b"x22", b"caf\xc3\xa9", b"\0", b"\xff"]
        lines = (b" ".join(chance.choices(words, k=chance.randrange(6))) for _ in range(20000))
        self.write("in", b"first\n" + b"\n".join(lines) + b"\nlast ERROR")

    def tool(self, *command):
        environment = {**os.environ, "LC_ALL": "C"}
        return subprocess.run(command, cwd=self.dir, env=environment, stdout=subprocess.PIPE).stdout

    def job(self, name, *options, launcher=()):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.faro(*launcher, "run", name, "--split-size", "20K", *options, "in", "out")
        return parts(self.dir / "out")

    def test_grep(self):
        for pattern in "ERROR|warn", "^a+b", "x[0-9]{2}$", "^$", "café", "absent", "":
            with self.subTest(pattern):
                output = self.job("grep", "-D", f"pattern={pattern}")
                self.assertEqual(b"".join(output.values()), self.tool("grep", "-aE", pattern, "in"))
                self.assertIn("part-m-00000", output)

    def test_grepcount(self):
        for pattern in "ERROR|warn", "^a", "x[0-9]*", "a*", r"\<ab", "b$":
            with self.subTest(pattern):
                matches = self.tool("grep", "-aoE", pattern, "in").split(b"\n")[:-1]
                lines = (b"%s\t%d\n" % (word, matches.count(word)) for word in sorted(set(matches)))
                output = self.job("grepcount", "-D", f"pattern={pattern}")
                self.assertEqual(output, {"part-r-00000": b"".join(lines)})

    def test_grep_refuses_a_missing_or_bad_pattern(self):
        for options, words in ([], "-D pattern=REGEX"), (["-Dpattern=a("], "bad pattern 'a('"):
            self.assertIn(words, self.faro("run", "grep", *options, "in", "out", status=1).stderr)
            self.assertFalse((self.dir / "out").exists())

    def test_sort(self):
        for launcher, reducers in ((), 1), (("-np", 3), 5):
            with self.subTest(reducers=reducers):
                output = self.job("sort", "--reducers", reducers, launcher=launcher)
                self.assertEqual(b"".join(output.values()), self.tool("sort", "in"))
                self.assertEqual(sum(map(bool, output.values())), reducers)

    def test_keys_compare_unsigned_across_all_parts(self):
        keys = [bytes([a, b]) for a in b"\0\n\x7f\x80\xff" for b in b"\0\n\x7f\x80\xff"]
        keys += [b"a shared start of some length" + key for key in keys]
        self.write("in", b";".join(random.Random(2).sample(keys, len(keys))))
        output = self.job("sort", "--reducers", 4, "-D", "textinputformat.record.delimiter=;")
        self.assertEqual(b"".join(output.values()), b"".join(key + b"\n" for key in sorted(keys)))
        self.assertTrue(all(output.values()))
