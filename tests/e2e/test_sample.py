"""--sample, and pipes as input."""

import bz2
import gzip
import os
import shlex
import signal

from harness import FARO, ROOT, FaroTest, parts, wait_until
from python_harness import ScriptTest, needs
from test_records import EVERY_FOURTH, as_fasta, as_fastq, bgzip, counted, lines_of, random_reads

NUMBERS = [str(number) for number in range(3000)]
TEXT = "".join(number + "\n" for number in NUMBERS).encode()


class Sample(FaroTest):
    def setUp(self):
        super().setUp()
        self.outputs = (f"out{number}" for number in range(100))

    def run_job(self, *arguments, launch=()):
        self.output = self.dir / next(self.outputs)
        self.last = self.faro(*launch, "run", *arguments, self.output)
        return lines_of(self.output)

    def mapped(self, sample, *arguments):
        output = next(self.outputs)
        self.faro("streaming", "--sample", sample, "-output", output, "-mapper", "cat", "-reducer", "NONE", *arguments)
        return [line.rstrip("\t") for line in lines_of(self.dir / output)]

    def test_the_first_lines_across_splits_files_and_codecs(self):
        self.write("plain", TEXT)
        self.write("a.gz", gzip.compress(TEXT))
        self.write("a.bz2", bz2.compress(TEXT))
        self.write("a.bgz", bgzip(TEXT))
        self.write("empty", "")
        for names, sample in (["plain"], 1), (["a.gz"], 700), (["a.bgz"], 1234), (["empty", "a.bz2", "plain"], 3500), \
                (["plain", "a.gz"], 3000), (["plain"], 5000):
            with self.subTest(names):
                found = self.run_job("wordcount", "--sample", sample, "--split-size", 1000, *names)
                self.assertEqual(sorted(found), counted((NUMBERS * min(len(names), 2))[:sample]))
                self.assertIn(f"this is a sample (--sample), of at most the first {sample:,} record", self.last.stderr)

    def test_it_is_the_same_on_any_ranks(self):
        self.write("in", TEXT)
        arguments = "sort", "--sample", 1500, "--split-size", 1000, "--reducers", 3, "in"
        self.assertEqual([line.strip() for line in self.run_job(*arguments)], sorted(NUMBERS[:1500]))
        alone = parts(self.output)
        self.run_job(*arguments, launch=["-np", 3])
        self.assertEqual(parts(self.output), alone)

    def test_a_huge_input_is_not_read_and_can_be_explained(self):
        os.truncate(self.write("huge", TEXT * 100), 1 << 40)
        self.assertEqual(self.run_job("wordcount", "--sample", 3, "--explain", "huge"), counted(NUMBERS[:3]))
        self.assertIn("(4, 2)", self.last.stdout)
        self.assertNotIn("(6, ", self.last.stdout)
        self.assertEqual(len(parts(self.output)), 1)
        self.assertEqual(self.mapped(2, "-input", "huge", "--record-lines", 2), NUMBERS[:4])
        self.assertEqual(self.mapped(2, "-input", "huge", "--input-format", "nline"), ["0\t0", "2\t1"])
        self.assertIn("add --sample 10", self.faro("run", "wordcount", "--explain", "huge", "no", status=1).stderr)

    def test_a_record_is_what_the_format_makes_it(self):
        reads = random_reads(30)
        self.write("r.fq", as_fastq(reads[:7]) + b"@damaged\n")
        self.write("g.fa", as_fasta(reads))
        self.write("t.csv", 'name,n\n"two\nlines",1\nb,2\nc,3\n')
        self.write("f.gz", gzip.compress(b"aabbccdd"))
        self.assertEqual(self.mapped(7, "-input", "r.fq"), as_fastq(reads[:7]).decode().splitlines())
        nine = as_fasta(reads[:9]).decode().splitlines()
        self.assertEqual(self.mapped(9, "-input", "g.fa", "--split-size", 500), nine)
        self.write("noted.fa", ";a note\n\n;another\n>a\nAC\nGT\n>b\nTT\n")
        self.assertEqual(self.mapped(1, "-input", "noted.fa"), [";a note", "", ";another", ">a", "AC", "GT"])
        self.assertEqual(self.mapped(2, "-input", "r.fq", "--input-format", "fastq"), [*map("\t".join, reads[:2])])
        self.assertEqual(self.run_job("distinct", "--sample", 2, "-D", "columns=n", "t.csv"), ["n", "1", "2"])
        fixed = "--input-format", "fixed", "-D", "fixedlengthinputformat.record.length=2"
        self.assertEqual(self.run_job("wordcount", "--sample", 3, *fixed, "f.gz"), ["aabbcc\t1"])
        self.assertEqual(len(self.mapped(1, "-input", "r.fq,g.fa", "--input-format", "paths")), 1)
        self.faro("run", "teragen", "--sample", 5, "1b", "rows")
        self.assertEqual(len(b"".join(parts(self.dir / "rows").values())), 500)

    def test_formats_that_jobs_write(self):
        self.write("in", TEXT)
        for name in "sequence", "hdf5":
            self.faro("run", "wordcount", "--output-format", name, "in", name)
            reading = "--input-format", name.replace("sequence", "sequence-text"), "--split-size", 2000
            dataset = ["-D", "hdf5.dataset=values"] * (name == "hdf5")
            self.assertEqual(self.run_job("wordcount", "--sample", 777, *reading, *dataset, name), ["1\t777"])

    def test_a_jobs_own_reader(self):
        self.write("in/1", b"\1a\1b")
        self.write("in/2", b"\1c\1d\7cut")
        self.assertEqual(self.run_job(ROOT / "tests/e2e/jobs/own_format.c", "--sample", 3, "in"), ["[a;b;c;]"])

    def test_a_chain_samples_only_its_input(self):
        self.write("top", "a b\nb c\nc a\na c\n")
        self.write("all", "a b\nb c\nc a\na c\nd a\ne d\n")
        expected = self.run_job("pagerank", "top")
        self.assertEqual(len(expected), 3)
        self.assertEqual(self.run_job("pagerank", "--sample", 4, "all"), expected)

    def test_a_join_gets_a_sample_of_each_table(self):
        self.write("l.csv", "k,l\na,1\nb,2\nc,3\n")
        self.write("r.csv", "k,r\nb,4\nc,5\na,6\n")
        self.assertEqual(self.run_job("join", "--sample", 2, "-D", "on=k", "l.csv", "r.csv"), ["k,l,r", "b,2,4"])
        self.assertIn("2 records of each input", self.last.stderr)

    def test_a_sample_is_not_taken_for_the_full_output(self):
        self.write("in", TEXT)
        self.faro("run", "wordcount", "--sample", 10, "in", "sampled")
        self.faro("run", "wordcount", "in", "full")
        self.assertIn("--sample", self.faro("run", "wordcount", "--resume", "in", "sampled", status=1).stderr)
        self.assertIn("sampled was made from only a sample", self.faro("run", "sort", "sampled", "next").stderr)
        self.assertNotIn("sample", self.faro("run", "sort", "full", "other").stderr)
        for output, words in ("sampled", "with another --sample"), ("full", "without --sample"):
            run = self.faro("run", "wordcount", "--resume=force", "--sample", 11, "in", output, status=1)
            self.assertIn(words, run.stderr)
        self.assertIn("sample", self.faro("run", "wordcount", "--resume", "--sample", 10, "in", "sampled").stderr)


class SampleInPython(ScriptTest):
    def test_each_source_is_sampled_and_a_cache_is_not_sampled_again(self):
        self.write("in", TEXT)
        self.script("""
            import json, faro
            lines = faro.read_text("in", split_size=4)
            many = lines.flat_map(lambda line: [line] * 5000).cache()
            items = faro.from_items(range(10 ** 12)), faro.from_items(list("abcdef"), partitions=3)
            print(json.dumps([lines.collect(), lines.take(9), many.count(), *(one.collect() for one in items)]))
        """)
        run = self.faro("run", "--sample", 3, "job.py")
        self.assertEqual(run.json, [NUMBERS[:3], NUMBERS[:3], 15000, [0, 1, 2], ["a", "b", "c"]])
        self.assertIn("this is a sample", run.stderr)

    def test_slabs_and_the_option_of_start(self):
        with needs("h5py").File(self.dir / "in.h5", "w") as file:
            file.create_dataset("x", data=list(range(1000)), chunks=(64,), compression="gzip")
        self.script("""
            import faro
            faro.start(sample=100)
            print(faro.read_hdf5("in.h5", split_size=512).map_batches(lambda array: int(array.sum())).sum())
            try:
                faro.read_text("-")
            except ValueError as error:
                print(error)
        """)
        total, refusal = self.python("job.py").stdout.splitlines()
        self.assertEqual(int(total), sum(range(100)))
        self.assertIn("from_items(sys.stdin", refusal)


class Pipes(FaroTest):
    def setUp(self):
        super().setUp()
        self.write("in", TEXT)
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()

    def start_shell(self, line):
        """`faro` is the program, and nothing else tells it of the scratch directory."""
        script = f'faro() {{ {shlex.quote(FARO)} "$@"; }}; {line}'
        return self.start_command(["bash", "-c", script], env={"SLURM_TMPDIR": str(self.scratch)})

    def shell(self, line, status=0):
        run = self.finish(self.start_shell(line), status)
        self.assertEqual([*self.scratch.iterdir(), *self.dir.glob(".faro-*")], [])
        return run

    def test_every_way_to_name_one(self):
        for number, line in enumerate([
            "cat in | faro run wordcount -",
            "faro run wordcount /dev/stdin < in",
            "gzip < in | faro -np 2 run wordcount --split-size 1000 -",
            "bzip2 < in | faro -np 2 --hosts localhost:2 run wordcount /dev/fd/0",
            "head -n 9 in > top; faro -np 2 run wordcount top <(sed -n 10,99p in) <(tail -n +100 in | gzip)",
            "mkfifo _named; cat in > _named & faro run wordcount _named",
        ]):
            with self.subTest(line):
                self.shell(f"{line} out{number}")
                self.assertEqual(lines_of(self.dir / f"out{number}"), counted(NUMBERS))
        self.shell("faro run wordcount - nothing < /dev/null")
        self.assertEqual(lines_of(self.dir / "nothing"), [])

    def test_fastq_is_known_by_its_content(self):
        reads = random_reads(100)
        self.write("plain", as_fastq(reads))
        self.write("packed", bgzip(as_fastq(reads)))
        for name in "plain", "packed":
            mapper = shlex.quote(EVERY_FOURTH)
            self.shell(f"cat {name} | faro streaming -input - -output {name}.out -mapper {mapper} --split-size 1001")
            found = [line.strip() for line in lines_of(self.dir / f"{name}.out")]
            self.assertEqual(found, sorted(bases for _, bases, _ in reads))

    def test_a_sample_of_an_endless_pipe_ends(self):
        record = "$'@r\\nAC\\n+\\nII'"
        for number, (line, expected) in enumerate([
            ("yes | faro run wordcount --sample 10 -", ["y\t10"]),
            ("yes | faro -np 2 run wordcount --sample 2000000 -", ["y\t2000000"]),
            ("yes | gzip -1 | faro run wordcount --sample 10 -", ["y\t10"]),
            (f"yes {record} | faro run {ROOT}/tests/e2e/jobs/second_lines.c --sample 10 -", ["AC\t10"]),
            ("(echo n; yes 7) | faro run distinct --sample 10 -", ["n", "7"]),
            ("while echo y; do sleep 0.02; done | faro run wordcount --sample 3 -", ["y\t3"]),
            ("yes | faro streaming --sample 3 -mapper cat -reducer 'wc -l' -input - -output", ["3\t"]),
        ]):
            with self.subTest(line):
                self.shell(f"{line} out{number}")
                self.assertEqual(lines_of(self.dir / f"out{number}"), expected)
        self.shell("yes abcdef | faro run terasort --sample 3 - sorted")
        self.assertEqual(len(b"".join(parts(self.dir / "sorted").values())), 300)
        run = self.shell("yes | faro run wordcount --sample 3 --input-format fastq -D faro.record.maxsize=1M - no", 1)
        self.assertIn("does not start with @", run.stderr)

    def test_a_wrong_guess_at_the_records_is_refused(self):
        self.write("wide.c", '#include <faro.h>\nFARO_JOB(wide, .input_format = "fixed", .record_size = 4096);\n')
        self.assertIn("too little of a pipe", self.shell("yes | faro run wide.c --sample 1000 - out", 1).stderr)

    def test_nothing_is_left_after_a_failure_or_a_kill(self):
        run = self.shell("cat in | faro streaming -input - -output failed -mapper false --max-attempts 1", status=1)
        self.assertIn("/stdin", run.stderr)
        self.write("map.sh", f"#!/bin/sh\ntouch {self.dir}/mapping; sleep 60\n").chmod(0o755)
        for ending, line, sign in [
            (signal.SIGINT, "(echo a; sleep 60) | faro run wordcount - out1", "scratch/*/stdin"),
            (signal.SIGKILL, "cat in | faro streaming -input - -output out2 -mapper ./map.sh", "mapping"),
        ]:
            run = self.start_shell(line)
            wait_until(lambda: [*self.dir.glob(sign)], sign)
            self.assertTrue([*self.scratch.glob(".faro-input-*/stdin")])
            os.killpg(run.process.pid, ending)
            wait_until(lambda: not [*self.scratch.glob(".faro-input-*")], "the copy's removal")

    def test_where_it_cannot_work(self):
        for line, words in [
            ("faro sbatch --dry-run -- run wordcount - out", "standard input cannot be this job's input"),
            ("faro sbatch --dry-run -- streaming -input <(cat in) -output out", "a batch job starts later"),
            ("faro run wordcount --resume - out", "--resume cannot tell"),
            ("faro submit --socket none --detach run wordcount - out", "with --detach"),
            ("faro run wordcount - /dev/stdin out", "standard input is given twice"),
        ]:
            self.assertIn(words, self.shell(f"{line} < in", status=2).stderr)
        launch = "mpirun --allow-run-as-root --oversubscribe -np 2"
        run = self.start_shell(f"{launch} {shlex.quote(FARO)} run wordcount - out < in").wait()
        self.assertIn("as 'faro -np N' does", run.stderr)
        self.assertFalse((self.dir / "out").exists())
        self.assertNotEqual(run.status, 0)
