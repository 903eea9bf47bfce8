"""What --follow consumes of files that grow, are rotated or are replaced."""

import gzip
import os
import shutil
import time
import unittest

from duck import needs_duckdb
from follow_harness import COUNTS, LINES, WORDS, FollowTest
from harness import parts, wait_until
from hdf5_harness import h5py
from test_store_base import seeded

ROWS = "run", "filter", "-D", "where=n>=0"
FASTQ = b"@r1\nACGT\n+\n@III\n@r2\nGG\n+r2\n+I\n\n@r3\nT\n+\nI\n"


class Records(FollowTest):
    def feed(self, name, content, job, *options, step=1):
        """Writes a file a few bytes at a time, and has the follower look after each."""
        run = self.follow(job, "--poll=1ms", *options)
        wait_until(lambda: self.lag(run), "the follower")
        for start in range(0, len(content), step):
            self.append(f"in/{name}", content[start : start + step])
            time.sleep(0.004)
        self.interrupt(run)
        return self.once(job, "--finished-after=0", *options)

    def test_lines_of_every_ending_count_once(self):
        self.feed("a", b"\xef\xbb\xbf\na\r\nb\rc\n\r\n\rd\r\ne", LINES)
        self.assertEqual(self.text(), self.batch_answer(LINES))

    def test_any_batch_size_gives_the_same_records(self):
        random = seeded()
        quoted = b'n,text\r\n1,"a\r\n2,b"\r\n3,"""\n"\r\n\r\n4,"x,y"\r\n'
        cases = [
            ("lines", b"\na\r\nb\rc\n\r\n\rd\r\ne", LINES, ()),
            ("pluses", b"+++a++++b+++++++c+", LINES, ("-D", "textinputformat.record.delimiter=+++")),
            ("ends", b"a<>b<><>c<", LINES, ("-D", "textinputformat.record.delimiter=<>")),
            ("pairs", b"a\nb\r\nc\nd\ne\nf\n", ("streaming", "-mapper", "paste - -", *LINES[3:]), ("--record-lines", 2)),
            ("reads", FASTQ, ("streaming", "-mapper", "paste - - - -", *LINES[3:]), ()),
            ("reads.fq", FASTQ, LINES, ("--input-format", "fastq")),
            ("genes.fa", b">a\nAC\nGT\n>b\n\n>c\nT\n", LINES, ("--input-format", "fasta")),
            ("fixed", b"a\0bcd\0efg", ("run", "sort", "--reducers", 0), ("--input-format", "fixed", "-D", "fixedlengthinputformat.record.length=3")),
            ("rows.csv", quoted, ROWS, ("-D", "table.output.header=false")),
            ("rows.jsonl", b'{"n":1,"t":"a"}\n{"n":2}\n\n{"t":"c","n":3}', ROWS, ("-D", "table.output.header=false")),
        ]
        for name, content, job, options in cases:
            with self.subTest(name):
                self.inputs = (self.write(name, content),)
                size = "--batch-size", random.randint(1, 5), "--split-size", random.randint(1, 5)
                run = self.once(job, *options, *size, "--finished-after=0", "--json", output=f"{name}.out")
                self.assertGreater(run.json["following"]["batches"], 1)
                whole = self.batch_answer(job, *options)
                self.assertTrue(whole)
                self.assertEqual(self.text(f"{name}.out"), whole)

    def test_a_table_is_read_alike_however_its_rows_arrive(self):
        content = b'\xef\xbb\xbfn;text\r\n1;"a\r\n2;b"\r\n3;x,y\r\n4;"z"'
        options = "-D", "table.output.header=false"
        self.feed("a.csv", content, ROWS, *options)
        self.assertEqual(self.text(), self.batch_answer(ROWS, *options))

    def test_fastq_without_its_name_waits_for_whole_records(self):
        job = "streaming", "-mapper", "paste - - - -", *LINES[3:]
        self.feed("reads", FASTQ, job, step=3)
        self.assertEqual(self.text(), self.batch_answer(job))

    def test_a_long_table_ends_before_its_open_quote(self):
        rows = b"".join(b'%d,"line\n%d,line"\n' % (i, i) for i in range(30000))
        self.write("in/a.csv", b"n,text\n" + rows + b'7,"open\n8,quote\n')
        options = "-D", "table.output.header=false", "-D", "table.row.maxsize=1K"
        self.assertIn("has a quote that is not closed", self.once(ROWS, *options).stderr)
        self.assertEqual(self.text(), rows)

    def test_each_file_has_its_header_and_the_first_gives_the_columns(self):
        self.write("in/a.csv", "n,text\n1,a\n")
        self.write("in/b.csv", "text,n\n")
        self.assertEqual(self.once(ROWS, "--json").json["following"]["waiting_bytes"], 0)
        self.append("in/b.csv", "b,2\n")
        self.once(ROWS)
        self.assertEqual(self.text(), b"n,text\n1,a\nn,text\n2,b\n")

    def test_a_row_like_a_total_is_judged_by_the_next(self):
        self.write("in/a.csv", "text,n\nShell,1\nTotal,2\n")
        self.assertIn("like a total", self.once(ROWS, "-D", "table.footer=true").stderr)
        self.append("in/a.csv", "BP,3\n")
        self.once(ROWS, "-D", "table.footer=true")
        self.assertEqual(self.text(), b'text,n\nShell,1\ntext,n\n"Total",2\nBP,3\n')

    def test_a_separator_that_turns_out_to_be_another_stops_it(self):
        self.write("in/a.csv", "n,m;x;y\n1,2\n")
        job = "run", "filter", "-D", "where=1!=z"
        self.once(job)
        self.append("in/a.csv", "3;4;5\n" * 3)
        self.assertIn("in/a.csv is now read otherwise", self.once(job, status=1).stderr)

    def test_a_bad_record_is_named_and_stops_it_until_it_is_mended(self):
        self.write("in/a.csv", "n,text\n1,a\n2,b\n")
        self.once(ROWS)
        self.append("in/a.csv", "3,c\n4,d,e\n")
        self.assertIn("in/a.csv, line 5", self.once(ROWS, status=1).stderr)
        self.write("in/a.csv", "n,text\n1,a\n2,b\n3,c\n4,d\n")
        self.once(ROWS)
        self.assertEqual(self.text(), b"n,text\n1,a\n2,b\nn,text\n3,c\n4,d\n")

    def test_a_last_line_waits_until_the_file_is_called_finished(self):
        self.write("in/a", "one\ntw")
        run = self.once(WORDS, "--json")
        self.assertRegex(run.stderr, "2 B of .*in/a wait, since its last line has no line end\n.*--finished-after")
        self.assertEqual([held["bytes"] for held in run.json["following"]["held"]], [2])
        self.append("in/a", "o")
        self.once(WORDS, "--finished-after=1h")
        self.assertEqual(self.words(), "one")
        self.once(WORDS, "--finished-after=200ms")
        self.append("in/a", "\nthree")
        self.once(WORDS, "--finished-after=0")
        self.assertEqual(self.words(), "one two three")
        self.append("in/a", "fold\nfour\n")
        self.assertIn("its last record has grown", self.once(status=1).stderr)
        self.assertIn("the rest of it is passed over", self.once(WORDS, "--resume=force").stderr)
        self.assertEqual(self.words(), "one two three four")

    def test_zeros_wait_to_be_written_over(self):
        path = self.write("in/a", b"one\n\0\0\0\0three\n\0\0")
        self.assertIn("it has zeros", self.once().stderr)
        with path.open("r+b") as file:
            file.write(b"one\ntwo\nthree\n4\n")
        self.once()
        self.assertEqual(self.words(), "one two three 4")

    def test_a_writer_that_does_not_append_is_told_so(self):
        self.write("in/a", bytes(100) + b"line\n")
        self.assertIn("does not append", self.once(WORDS, "--finished-after=0", status=1).stderr)


class WholeFiles(FollowTest):
    def test_a_compressed_file_counts_once_it_is_complete(self):
        packed = gzip.compress(b"one two\nthree")
        self.write("in/a.gz", packed[:-3])
        self.assertIn("does not seem complete", self.once().stderr)
        self.append("in/a.gz", packed[-3:])
        self.once()
        self.once()
        self.assertEqual(self.words(), "one two three")
        self.append("in/a.gz", packed)
        self.assertIn("consumed as a whole, and has grown", self.once(WORDS, "--finished-after=0", status=1).stderr)

    def test_one_too_large_to_check_first_is_found_out_by_its_job(self):
        packed = gzip.compress(b"x" * (5 << 20), 0)
        self.write("in/a.gz", packed[:-3])
        self.write("in/b.gz", gzip.compress(b"small\n"))
        self.assertIn("does not seem complete", self.once().stderr)
        self.assertEqual(self.words(), "small")

    @needs_duckdb
    def test_parquet_waits_for_its_footer(self):
        self.write("rows.csv", "n,text\n1,a\n")
        self.faro(*ROWS, "--single-file", "rows.csv", "rows.parquet")
        whole = (self.dir / "rows.parquet").read_bytes()
        self.write("in/a.parquet", whole)
        self.write("in/b.parquet", whole[:-1])
        self.assertIn("b.parquet wait, since it does not seem complete", self.once(ROWS).stderr)
        self.append("in/b.parquet", whole[-1:])
        self.once(ROWS, "--finished-after=0")
        self.assertEqual(self.text(), b"n,text\n1,a\n" * 2)

    @unittest.skipUnless(h5py, "needs h5py")
    def test_hdf5_is_consumed_whole(self):
        job = "run", "histogram", "-D", "min=0", "-D", "max=4", "-D", "bins=2", "--finished-after=0"
        (self.dir / "in").mkdir()
        self.once(job)
        for name, values in ("a", [1, 2]), ("b", [3]):
            with h5py.File(self.dir / f"in/{name}.h5", "w") as file:
                file["d"] = values
            self.once(job)
        self.assertEqual(self.scan().encode(), self.batch_answer(job[:-1]))

    @unittest.skipUnless(h5py, "needs h5py")
    def test_hdf5_waits_for_its_writer_to_close_it(self):
        job = "run", "histogram", "-D", "min=0", "-D", "max=4", "-D", "bins=2"
        (self.dir / "in").mkdir()
        with h5py.File(self.dir / "in/a.h5", "w") as file:
            values = file.create_dataset("d", (2,), "i4")
            file.flush()
            self.assertIn("its writer has not closed it", self.once(job).stderr)
            values[:] = 3
        self.once(job, "--finished-after=0")
        self.assertEqual(self.scan().encode(), self.batch_answer(job))


class Names(FollowTest):
    def test_a_draft_waits_for_its_name(self):
        self.write("in/a.csv.part", "n,text\n1,a\n")
        self.write("in/b.TMP", "n,text\n9,z\n")
        self.assertIn("a.csv.part wait, since its name is", self.once(ROWS, "--finished-after=0").stderr)
        self.rename("in/a.csv.part", "in/a.csv")
        self.once(ROWS)
        self.write("in/a.csv.tmp", "n,text\n1,a\n2,b\n")
        self.write("in/c.csv", "text,n\nc,3\n")
        self.once(ROWS)
        self.rename("in/a.csv.tmp", "in/a.csv")
        self.assertNotIn("never consumed", self.once(ROWS).stderr)
        self.assertEqual(self.text(), b"n,text\n1,a\nn,text\n3,c\nn,text\n2,b\n")

    def test_a_draft_that_is_asked_for_by_its_name_is_read(self):
        self.inputs = ("in/*.part",)
        self.write("in/a.part", "one\n")
        self.once()
        self.assertEqual(self.words(), "one")

    def test_input_in_a_new_place_is_known_under_force(self):
        self.inputs = ("in/*/a.log",)
        for day in "12345":
            self.write(f"in/{day}/a.log", f"{day}\n")
        self.once()
        shutil.copytree(self.dir / "in", self.dir / "moved")
        self.append("moved/1/a.log", "one\n")
        self.write("moved/0/a.log", "zero\n")
        self.inputs = ("moved/*/a.log",)
        self.assertIn("another INPUT", self.once(status=1).stderr)
        self.assertIn("2 more files are taken to have moved", self.once(WORDS, "--resume=force").stderr)
        self.rename("moved/1/a.log", "moved/1/a.log.2")
        self.write("moved/1/a.log.1", "missed\n")
        self.once()
        self.assertEqual(self.words(), "1 2 3 4 5 one zero missed")

    def test_input_need_not_exist_yet_and_hidden_names_are_passed_over(self):
        self.inputs = "in", "logs/*.log", "single"
        self.assertIn("input single is not there yet", self.once().stderr)
        for name in "in/_draft", "in/.a.swp", "logs/a.txt", "logs/a.log", "single":
            self.write(name, f"{name}\n")
        self.once()
        self.rename("in/_draft", "in/done")
        self.once()
        self.assertEqual(self.words(), "logs/a.log single in/_draft")

    def test_links_and_overlapping_patterns_count_a_file_once(self):
        self.inputs = "in", "in/a*"
        self.write("in/a", "one\n")
        (self.dir / "in/current").symlink_to("a")
        self.once()
        os.link(self.dir / "in/a", self.dir / "in/0")
        self.append("in/a", "two\n")
        self.once()
        self.assertEqual(self.words(), "one two")

    def test_files_with_the_same_bytes_all_count_also_with_one_inode(self):
        for name in "abc":
            self.write(f"in/{name}", "same\n")
            self.once()
            if name != "a":
                (self.dir / "in" / name).unlink()
        self.assertEqual(self.words(), "same same same")

    def test_a_copy_of_the_whole_input_is_known_by_its_bytes(self):
        self.write("in/a", "one\n")
        self.once()
        shutil.copytree(self.dir / "in", self.dir / "moved")
        self.rename("in", "old")
        self.rename("moved", "in")
        self.append("in/a", "two\n")
        self.assertIn("replaced by a file that starts with", self.once().stderr)
        self.assertEqual(self.words(), "one two")

    def test_output_within_the_input_and_an_unfinished_job_are_no_input(self):
        self.write("in/a", "one\n")
        self.write("in/job/part-r-00000", "two\n")
        (self.dir / "in/job/.faro").mkdir()
        options = "-D", "mapreduce.input.fileinputformat.input.dir.recursive=true"
        self.once(WORDS, *options, output="in/out")
        self.assertEqual(self.words("in/out"), "one")
        self.write("in/job/_SUCCESS", "")
        self.once(WORDS, *options, output="in/out")
        self.assertEqual(self.words("in/out"), "one two")


class Rotation(FollowTest):
    """With the rotated files within INPUT."""

    def setUp(self):
        super().setUp()
        self.write("in/app.log", "one\n")
        self.once()

    def compress(self, name):
        self.write(f"{name}.gz", gzip.compress((self.dir / name).read_bytes()))
        shutil.copystat(self.dir / name, self.dir / f"{name}.gz")
        (self.dir / name).unlink()

    def check(self, words):
        self.assertNotIn("warning", self.once(WORDS, "--finished-after=0").stderr)
        self.assertEqual(sorted(self.words().split()), sorted(words.split()))

    def test_by_rename_with_lines_before_and_after(self):
        self.append("in/app.log", "two\n")
        self.rename("in/app.log", "in/app.log.1")
        self.write("in/app.log", "three\n")
        self.check("one two three")
        self.append("in/app.log.1", "late\n")
        self.rename("in/app.log.1", "in/app.log.2")
        self.rename("in/app.log", "in/app.log.1")
        self.check("one two three late")

    def test_twice_between_two_looks(self):
        self.rename("in/app.log", "in/app.log.2")
        self.write("in/app.log.1", "two\n")
        self.write("in/app.log", "three\n")
        self.check("one two three")

    def test_by_copy_and_truncation(self):
        self.append("in/app.log", "two\n")
        shutil.copy(self.dir / "in/app.log", self.dir / "in/app.log.1")
        self.write("in/app.log", "three\n")
        self.check("one two three")

    def test_lines_between_the_copy_and_the_truncation(self):
        shutil.copy(self.dir / "in/app.log", self.dir / "in/app.log.1")
        self.append("in/app.log", "two\n")
        self.once()
        self.write("in/app.log", "three\n")
        self.check("one two three")
        self.compress("in/app.log.1")
        self.check("one two three")

    def test_with_compression(self):
        self.append("in/app.log", "two\nend")
        self.rename("in/app.log", "in/app.log.1")
        self.compress("in/app.log.1")
        self.write("in/app.log", "three\n")
        self.check("one two end three")
        self.rename("in/app.log.1.gz", "in/app.log.2.gz")
        self.rename("in/app.log", "in/app.log.1")
        self.write("in/app.log.1.gz", gzip.compress(b"three\n"))
        self.once()
        (self.dir / "in/app.log.1").unlink()
        self.check("one two end three")
        self.assertEqual(len(os.listdir(self.dir / "out/.jobs")), 1)

    def test_empty_compressed_files_are_all_alike_and_need_no_warning(self):
        def replace(mtime):
            self.write("in/.draft", gzip.compress(b"", mtime=mtime)).rename(self.dir / "in/app.log.1.gz")
            self.check("one")

        replace(0)
        self.rename("in/app.log.1.gz", "in/app.log.2.gz")
        for mtime in 0, 0, 1:
            replace(mtime)


class RotationOutOfThePattern(Rotation):
    inputs = ("in/*.log",)

    def setUp(self):
        super().setUp()
        os.utime(self.write("in/app.log.7", "archive\n"), (1e9, 1e9))

    def test_a_file_under_any_new_name_is_read_on(self):
        for old, new, word in ("app.log", "kept", "two"), ("kept", "kept", "three"), ("kept", "other", "four"):
            self.rename(f"in/{old}", f"in/{new}")
            self.append(f"in/{new}", f"{word}\n")
            self.once()
        self.check("one two three four")

    def test_a_backup_is_no_missed_generation(self):
        self.append("in/app.log", "two\n")
        shutil.copy(self.dir / "in/app.log", self.dir / "in/app.log.old")
        self.rename("in/app.log", "in/app.log.1")
        self.write("in/app.log", "three\n")
        self.once()
        self.assertEqual(self.words(), "one two three")


class RotationIntoASubdirectory(FollowTest):
    inputs = "in/app.log", "in/old"

    def test_copies_there_count_once(self):
        self.write("in/app.log", "one\n")
        self.once()
        self.append("in/app.log", "two\n")
        self.write("in/old/app.log.1", "one\ntwo\n")
        self.once()
        self.write("in/app.log", "three\n")
        self.assertNotIn("warning", self.once().stderr)
        self.write("in/old/app.log.2.gz", gzip.compress(b"three\nfour\n"))
        (self.dir / "in/app.log").unlink()
        self.once(WORDS, "--finished-after=0")
        self.assertEqual(self.words(), "one two three four")


class RotationOfAnEmptyLog(FollowTest):
    """No fingerprint tells where its lines went, and INPUT matches no rotated name."""

    inputs = ("in/app.log",)

    def setUp(self):
        super().setUp()
        os.utime(self.write("in/app.log.9", "archive\n"), (1e9, 1e9))
        self.log = self.write("in/app.log", "")

    def fill_and_copy(self, text, name):
        self.append("in/app.log", text)
        self.write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
        os.truncate(self.log, 0)

    def count(self):
        return self.once(COUNTS, "--quiet", "--finished-after=0").stderr

    def counted(self):
        return self.scan().replace("\t1\n", " ").split()

    def test_the_copies_are_found(self):
        self.assertIn("in/app.log.9 may have been rotated from", self.count())
        self.fill_and_copy("a\n", "in/app.log.2.gz")
        self.fill_and_copy("b\n", "in/app.log.1")
        self.write("in/app.log.1.gz", gzip.compress(b"b\n"))
        self.append("in/app.log", "c\n")
        self.count()
        (self.dir / "in/app.log.1").unlink()
        self.assertEqual((self.count(), self.counted()), ("", ["a", "b", "c"]))

    def test_only_the_latest_copy_is_kept(self):
        self.count()
        for word in "abc":
            (self.dir / "in/app.log.1").unlink(missing_ok=True)
            self.fill_and_copy(f"{word}\n", "in/app.log.1")
            self.assertEqual(self.count(), "")
        self.assertEqual(self.counted(), ["a", "b", "c"])

    def test_it_is_compressed_and_not_made_anew(self):
        self.count()
        self.fill_and_copy("a\n", "in/app.log-20240501.gz")
        self.log.unlink()
        self.assertEqual((self.count(), self.counted()), ("", ["a"]))

    def test_a_running_follower_finds_the_copy(self):
        run = self.follow(WORDS, "--poll=200ms")
        wait_until(lambda: self.lag(run), "the follower")
        self.fill_and_copy("a\n", "in/app.log.1")
        self.await_consumed(run, 2)
        self.interrupt(run)
        self.assertEqual(self.words(), "a")

    def test_a_doubtful_copy_is_told(self):
        self.count()
        self.fill_and_copy("a\n", "in/app-1.log")
        self.assertRegex(self.count(), "app-1.log may have been rotated from .*app.log, but is not read")
        self.assertEqual(self.counted(), [])

    def test_maps_alone_find_the_copy_too(self):
        rows = *WORDS, "--output-format=kv", "-D", "table.names=word,count"
        self.once()
        self.once(rows, output="rows")
        self.fill_and_copy("a\n", "in/app.log.1")
        self.assertEqual(self.once(WORDS, "--quiet").stderr + self.once(rows, "--quiet", output="rows").stderr, "")
        self.assertEqual(parts(self.dir / "out"), {"part-0000000001-00000": b"a\t1\n"})
        self.assertEqual(self.scan("rows", "--header"), "word\tcount\na\t1\n")

    def test_a_copy_elsewhere_is_told(self):
        self.count()
        self.fill_and_copy("", "in/app.log.1")
        self.assertEqual(self.count(), "")
        self.fill_and_copy("a\n", "elsewhere")
        os.utime(self.dir / "in/app.log.1", (1e9, 1e9))
        self.assertIn("app.log is empty, but has changed since it was last seen", self.count())


class Replacement(FollowTest):
    def replace(self, name, content):
        self.write("in/.draft", content).rename(self.dir / name)

    def test_by_a_longer_version_in_either_way(self):
        self.write("in/a", "one\n")
        run = self.follow()
        self.await_consumed(run, 4)
        self.replace("in/a", "one\ntwo\n")
        self.await_consumed(run, 8)
        for part in "", "one\n", "one\ntwo\nthree\n":
            self.write("in/a", part)
            time.sleep(0.05)
        self.await_consumed(run, 14)
        self.assertEqual(self.interrupt(run).stderr.count("warning"), 1)
        self.assertEqual(self.words(), "one two three")

    def test_by_a_version_that_was_consumed_under_another_name_is_told(self):
        self.write("in/a", "one\n")
        self.write("in/a.new", "one\ntwo\n")
        self.once()
        self.rename("in/a.new", "in/a")
        self.assertIn("what the two share has counted twice", self.once(WORDS, "--quiet").stderr)

    def test_by_other_content_is_told(self):
        self.write("in/a", "head\none\n")
        self.write("in/b", "two\n")
        self.once()
        self.write("in/a", "head\nthree\n")
        self.replace("in/b", "four\n")
        said = self.once().stderr
        self.assertIn("in/a was truncated or written anew, so it is read from its start", said)
        self.assertIn("in/b was replaced, so it is read from its start", said)
        self.assertNotIn("warning", self.once().stderr)
        self.assertEqual(self.words(), "head one two head three four")

    def test_by_an_edited_version_stops_it(self):
        self.write("in/a", "one\ntwo\nthree\n")
        self.once()
        self.replace("in/a", "one\ntwo\nTHREE\nfour\n")
        self.assertIn("in/a has changed within the bytes that were consumed", self.once(status=1).stderr)
        self.rename("in/a", "elsewhere")
        self.write("in/b", "five\n")
        self.once()
        self.assertEqual(self.words(), "one two three five")

    def test_a_file_that_is_unpacked_after_it_was_consumed_stops_it(self):
        self.write("in/a.gz", gzip.compress(b"one\ntwo\n"))
        self.once(WORDS, "--finished-after=0")
        self.write("in/a", "one\ntwo\n")
        self.assertIn("looks like a copy of", self.once().stderr)
        (self.dir / "in/a.gz").unlink()
        self.assertIn("starts with what was consumed as", self.once(status=1).stderr)

    def test_a_file_that_is_taken_for_a_copy_is_told(self):
        self.write("in/a.txt", "one\n")
        self.once()
        self.write("in/a-2.txt", "one\ntwo\n")
        (self.dir / "in/a.txt").unlink()
        self.assertIn("so it is taken for a copy", self.once(WORDS, "--quiet").stderr)
        self.assertEqual(self.words(), "one two")

    def test_what_goes_unconsumed_is_told(self):
        self.write("in/a", "one\ntw")
        run = self.follow()
        self.await_consumed(run, 4)
        (self.dir / "in/a").unlink()
        wait_until(lambda: "its last 2 B were never consumed" in run.printed()[1], "the warning")
        self.interrupt(run)
