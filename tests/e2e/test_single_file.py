"""One file to hand on: --single-file, held against what one reducer writes, and -getmerge."""

import csv
import gzip
import os
import random
import signal

from harness import FaroTest, parts, wait_until
from python_harness import ScriptTest, needs

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
print(f"seed {SEED}")

SWAPPING_JOB = r"""
#include <faro.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    return faro_emit_long(task, line, 1);
}

static int descending(faro_bytes a, faro_bytes b)
{
    int order = memcmp(b.data, a.data, a.size < b.size ? a.size : b.size);
    return order ? order : (int)b.size - (int)a.size;
}

static int by_size(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(key.size % (size_t)reducers);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)values;
    faro_emit(task, faro_text("z"), key);
    return faro_emit(task, faro_text("a"), key);
}

static int end(faro_task *task)
{
    return faro_emit(task, faro_text("end"), faro_text("mark"));
}

FARO_JOB(swap, .map = map, .value_type = FARO_LONG, .output_value_type = FARO_TEXT, .compare = descending,
         .partition = by_size, .reduce = reduce, .reduce_cleanup = end);
"""


class SingleFileTest(FaroTest):
    def setUp(self):
        super().setUp()
        chance = random.Random(SEED)
        self.words = [f"{chance.choice('aBé_')}{chance.randrange(10 ** chance.randint(1, 5))}" for _ in range(30000)]
        self.write("words", "".join(f"{word}\n" for word in self.words))
        rows = (f'{word},{chance.randrange(100)},"x,{i}"\n' for i, word in enumerate(self.words[:3000]))
        self.write("table.csv", "name,amount,note\n" + "".join(rows))

    def read(self, name):
        return (self.dir / name).read_bytes()


class Command(SingleFileTest):
    def of_one_reducer(self, *job):
        self.faro("run", *job, "--overwrite", "--reducers", "1", "one")
        return parts(self.dir / "one").popitem()[1]

    def test_it_is_what_one_reducer_writes(self):
        for job in [
            ("wordcount", "words"),
            ("wordcount", "--output-format", "csv", "words"),
            ("sort", "words"),
            ("invertedindex", "words"),
            ("stats", "-D", "group=name", "-D", "value=amount", "table.csv"),
            ("join", "-D", "on=name", "table.csv", "table.csv"),
        ]:
            with self.subTest(job):
                options = "--single-file", "--overwrite", "--reducers", "7", "--split-size", "20K", "--json"
                run = self.faro("-np", "2", "run", *job, *options, "file")
                self.assertEqual(self.read("file"), self.of_one_reducer(*job))
                self.assertEqual(run.counter("BYTES_WRITTEN"), len(self.read("file")))
        kept = [path.name for path in (self.dir / ".file.faro").rglob("*") if path.is_file()]
        self.assertEqual(sorted(kept), ["_SUCCESS", "events.jsonl", "file"])

    def test_the_order_is_that_of_the_keys_which_reduce_gets(self):
        self.write("swap.c", "#include <string.h>\n" + SWAPPING_JOB)
        self.faro("run", "swap.c", "--single-file", "--reducers", "3", "words", "file")
        self.assertEqual(self.read("file"), self.of_one_reducer("swap.c", "words") + b"end\tmark\n" * 2)

    def test_a_map_only_job_keeps_the_inputs_order_under_one_header(self):
        self.faro("run", "filter", "-D", "where=amount>=0", "--split-size", "4K", "--single-file", "table.csv", "f")
        self.assertEqual(self.read("f"), self.read("table.csv"))

    def test_no_record_gives_an_empty_file_or_the_header(self):
        self.write("empty", "")
        self.faro("run", "wordcount", "--single-file", "-D", "faro.output.lazy=true", "empty", "nothing")
        self.faro("run", "filter", "-D", "where=amount<0", "--single-file", "table.csv", "header")
        self.assertEqual((self.read("nothing"), self.read("header")), (b"", b"name,amount,note\n"))

    def test_the_name_chooses_the_format_and_the_codec(self):
        text = self.of_one_reducer("wordcount", "words")
        for name in "a.CSV", "a.csv.gz", "a.h5":
            self.faro("run", "wordcount", "--single-file", "--reducers", "4", "words", name)
        self.faro("run", "wordcount", "--single-file", "--output-format", "text", "words", "text.csv")
        self.assertEqual(self.read("a.CSV"), text.replace(b"\t", b","))
        self.assertEqual(gzip.decompress(self.read("a.csv.gz")), self.read("a.CSV"))
        self.assertEqual(self.read("text.csv"), text)
        with needs("h5py").File(self.dir / "a.h5") as file:
            self.assertFalse(file["values"].is_virtual)
            self.assertEqual(b"".join(b"%s\t%d\n" % pair for pair in zip(file["keys"][:], file["values"][:])), text)

    def test_an_hdf5_file_says_that_it_is_of_a_sample(self):
        self.faro("run", "wordcount", "--single-file", "--sample", "7", "words", "a.h5")
        with needs("h5py").File(self.dir / "a.h5") as file:
            self.assertEqual(dict(file.attrs), {"faro_sample": 7})

    def test_what_cannot_be_one_file_is_refused(self):
        for options, name, words, status in [
            (["--output-by-key"], "f", "--output-by-key", 1),
            (["--output-format", "mapfile"], "f", "format mapfile", 1),
            (["--compress", "bzip2"], "f.gz", "its name promises", 1),
            ([], "f.h5.gz", "its name promises", 1),
            (["--output-format", "text"], "f.h5", "its name promises", 1),
            (["-D", "hdf5.shape=2"], "f.csv", "its name promises", 1),
            ([], "-", "standard output", 2),
            ([], "f/", "names a directory", 2),
            ([], "words", "not a Faro job's", 1),
        ]:
            run = self.faro("run", "wordcount", "--single-file", *options, "words", name, status=status)
            self.assertIn(words, run.stderr)
        self.assertEqual(sorted(os.listdir(self.dir)), ["table.csv", "words"])

    def test_only_the_jobs_own_file_is_replaced(self):
        job = "run", "wordcount", "--single-file", "words", "file"
        self.faro(*job)
        whole = self.read("file")
        self.assertIn("--overwrite replaces it", self.faro(*job, status=1).stderr)
        resumed = self.faro(*job, "--resume").stderr
        self.assertIn("nothing ran", resumed)
        self.assertNotIn("moved", resumed)
        self.assertIn("succeeded", self.faro("report", "file").stdout)
        failing = "streaming", "-input", "words", "-output", "file", "-mapper", "false", "--max-attempts", "1"
        self.faro(*failing, "--single-file", "--overwrite", status=1)
        self.assertEqual(self.read("file"), whole)
        self.faro(*job, "--overwrite")
        self.assertIn("also the output", self.faro(*job[:3], "--overwrite", "file", "file", status=1).stderr)
        (self.dir / "file").unlink()
        self.faro(*job)
        self.write("file", whole.upper())
        self.assertIn("it has changed since", self.faro(*job, "--overwrite", status=1).stderr)
        self.assertEqual(self.read("file"), whole.upper())

    def test_the_work_directory_is_not_input(self):
        self.faro("run", "wordcount", "--single-file", "words", "files/a")
        self.assertEqual(self.faro("run", "wordcount", "--json", "files", "again").json["notes"], [])


class Streaming(SingleFileTest):
    def stream(self, reducer, reducers, output, *options, **more):
        job = "-input", "words", "-output", output, "-mapper", "cat", "-reducer", reducer
        return self.faro("streaming", *options, *job, "-numReduceTasks", str(reducers), "--single-file", **more)

    def test_lines_are_merged_by_the_jobs_comparator(self):
        reverse = "-D", "mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator"
        for i, options in enumerate([(), (*reverse, "-D", "mapreduce.partition.keycomparator.options=-k1,1r")]):
            self.stream("uniq", 1, f"one{i}", *options)
            self.stream("uniq", 5, f"five{i}", *options)
            self.assertEqual(self.read(f"five{i}"), self.read(f"one{i}"))
        self.assertEqual(self.read("five0").splitlines(), self.read("five1").splitlines()[::-1])

    def test_lines_out_of_order_stay_together_and_the_summary_says_so(self):
        self.assertIn("not in key order", self.stream("tac", 3, "file").stderr)
        self.faro("streaming", *"-input words -output parts -mapper cat -reducer tac -numReduceTasks 3".split())
        self.assertEqual(self.read("file"), b"".join(parts(self.dir / "parts").values()))

    def test_a_command_that_prints_csv_is_not_quoted_in_silence(self):
        job = "streaming", "-input", "table.csv", "-output", "f.csv", "-mapper", "cat", "-reducer", "NONE"
        self.assertIn("--output-format text", self.faro(*job, "--single-file", status=1).stderr)
        self.faro(*job, "--single-file", "--output-format", "text")
        self.assertEqual(self.read("f.csv").replace(b"\t", b""), self.read("table.csv"))

    def test_the_file_is_absent_until_it_is_whole(self):
        gate = f"sh -c '[ $mapreduce_task_partition = 0 ] || until [ -e {self.dir}/go ]; do sleep 0.02; done; uniq'"
        job = "-input words -output file -mapper cat -numReduceTasks 2 --single-file".split()
        run = self.start("streaming", *job, "-reducer", gate)
        piece = self.dir / ".file.faro/.faro/pieces/00000"
        wait_until(piece.exists, "the first piece")
        run.process.send_signal(signal.SIGTERM)
        self.finish(run, 75)
        self.assertIn("--resume carries on", self.stream(gate, 2, "file", status=5).stderr)
        self.write("go", "")
        damaged = bytearray(piece.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        piece.write_bytes(damaged)
        self.assertIn(f"{piece} is damaged", self.stream(gate, 2, "file", "--resume", status=1).stderr)
        self.assertFalse((self.dir / "file").exists())
        piece.unlink()
        self.stream(gate, 2, "file", "--resume")
        self.assertEqual(self.read("file").split(), sorted({word.encode() for word in self.words}))


class Getmerge(SingleFileTest):
    def merged(self, *sources, status=0):
        run = self.faro("fs", "-getmerge", *(f"file://{self.dir}/{name}" for name in sources), "merged", status=status)
        return run.stderr if status else self.read("merged")

    def copy(self, table, output, *options):
        self.faro("run", "filter", "-D", "where=amount>=0", "--split-size", "8K", *options, table, output)

    def test_a_tables_header_comes_once(self):
        table = self.read("table.csv").replace(b"name", b'"first, last"', 1)
        self.write("table.csv", table)
        self.copy("table.csv", "plain")
        self.copy("table.csv", "packed", "--compress", "gzip")
        self.assertGreater(len(parts(self.dir / "plain")), 3)
        self.assertEqual(self.merged("plain"), table)
        self.assertEqual(self.merged("plain/part-*"), table)
        self.assertEqual(gzip.decompress(self.merged("packed")), table)

    def test_a_first_row_that_is_data_stays(self):
        self.write("same.csv", "name,amount\n" + "a,1\n" * 9000)
        self.copy("same.csv", "rows", "-D", "table.output.header=false")
        self.assertEqual(self.merged("rows"), b"a,1\n" * 9000)

    def test_hdf5_files_are_refused(self):
        self.faro("run", "wordcount", "--output-format", "hdf5", "--reducers", "2", "words", "out")
        self.assertIn("all.h5 has all its records", self.merged("out/part-*", status=1))

    def test_other_columns_are_refused(self):
        self.write("other.csv", "amount,name\n1,a\n")
        self.copy("table.csv", "a")
        self.copy("other.csv", "b")
        self.assertIn("b/part-m-00000 has other columns", self.merged("a", "b", status=1))
        self.assertFalse((self.dir / "merged").exists())


class Python(SingleFileTest, ScriptTest):
    def test_steps_by_key_give_key_order(self):
        self.script("""
            import faro
            faro.start(reducers=5, split_size="20K")
            words = faro.read_text("words")
            ones = words.map(lambda word: (word, 1))
            words.count_by_value().write_text("counted", single_file=True)
            ones.reduce_by_key(lambda a, b: a + b).write_text("reduced", single_file=True)
            ones.group_by_key().map(lambda pair: (pair[0], len(list(pair[1])))).write_text("grouped", single_file=True)
            words.sort_by(lambda word: word, reverse=True).write_text("sorted.gz", single_file=True)
            words.write_text("copy", single_file=True)
            numbers = faro.from_items(range(-50, 200)).map(lambda n: (n, n / 2))
            numbers.reduce_by_key(max).write_csv("n.csv", columns=["n", "half"], single_file=True)
            faro.from_items([(1, 2)]).write_csv("n.tsv", header=False, single_file=True)
        """)
        self.python("job.py")
        self.faro("run", "wordcount", "--single-file", "words", "expected")
        for name in "counted", "reduced", "grouped":
            self.assertEqual(self.read(name), self.read("expected"), name)
        self.assertEqual(gzip.decompress(self.read("sorted.gz")).decode().split(), sorted(self.words, reverse=True))
        self.assertEqual(self.read("n.tsv"), b"1\t2\n")
        self.assertEqual(self.read("copy"), self.read("words"))
        self.assertEqual(self.read("n.csv").decode(), "n,half\n" + "".join(f"{n},{n / 2}\n" for n in range(-50, 200)))

    def test_dicts_may_name_their_columns_in_any_order(self):
        self.script("""
            import faro
            rows = faro.from_items(range(400)).filter(lambda n: n >= 100)
            rows.map(lambda n: {"a": n, "b": -n} if n < 200 else {"b": -n, "a": n}).write_csv("t", single_file=True)
        """)
        self.python("job.py")
        with open(self.dir / "t") as file:
            self.assertEqual(list(csv.reader(file)), [["a", "b"], *([str(n), str(-n)] for n in range(100, 400))])

    def test_a_script_runs_again(self):
        self.script("""
            import faro, sys
            numbers = faro.from_items([int(sys.argv[1])]).map(lambda n: 6 // n)
            numbers.write_text("out", overwrite="keyword" in sys.argv)
        """)
        self.python("job.py", "0", status=1)
        self.python("job.py", "1")
        self.assertIn("overwrite=True replaces it", self.python("job.py", "2", status=1).stderr)
        self.python("job.py", "0", "keyword", status=1)
        self.assertEqual(list(parts(self.dir / "out").values()), [b"6\n"])
        self.python("job.py", "2", "keyword")
        self.assertEqual(list(parts(self.dir / "out").values()), [b"3\n"])
        self.assertIn("--overwrite before the script's name", self.faro("run", "job.py", "3", status=1).stderr)
        self.faro("run", "--overwrite", "job.py", "3")
        self.assertEqual(list(parts(self.dir / "out").values()), [b"2\n"])

    def test_a_resumed_script_does_not_replace_its_own_write(self):
        self.script("""
            import faro, os, signal
            faro.from_items([1]).write_text("out", overwrite=True)
            if not faro.resumed():
                os.kill(os.getpid(), signal.SIGTERM)
        """)
        self.faro("run", "job.py", status=75)
        written = (self.dir / "out").stat().st_ino
        self.faro("run", "--resume", "job.py")
        self.assertEqual((self.dir / "out").stat().st_ino, written)
