"""Input and output formats, named outputs and side files, in C jobs and in Streaming."""

import gzip
import os
import resource
import shutil
import struct
from collections import Counter

from harness import DATA, ROOT, events, parts
from test_streaming import LIB, StreamingTest

SEQ = DATA / "hadoop" / "seq"
MAPRED = "org.apache.hadoop.mapred."
COMPRESS_TYPE = "mapreduce.output.fileoutputformat.compress.type"


def tree(output):
    """The bytes of all the files that a job published, by path."""
    names = (path.relative_to(output) for path in output.rglob("*") if path.is_file())
    return {str(name): (output / name).read_bytes() for name in names if name.parts[0] not in (".faro", "_SUCCESS")}


class FormatTest(StreamingTest):
    def job(self, name, fields, code=""):
        headers = "".join(f"#include <{header}.h>\n" for header in ("faro", "stdio", "stdlib", "unistd"))
        return self.write(f"{name}.c", f"{headers}{code}\nFARO_JOB({name}, {fields});\n")

    def dump(self, path):
        shutil.rmtree(self.dir / "dump", ignore_errors=True)
        self.stream("-input", path, "--input-format", "sequence-text", "-reducer", "NONE", output="dump")
        return self.result("dump")

    def crash_before_success(self, output="out"):
        (self.dir / output / "_SUCCESS").unlink()
        log = max((self.dir / output).glob(".faro/epoch-*/events.jsonl"))
        log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-1]))


class SequenceFiles(FormatTest):
    def test_hadoops_files_reach_a_mapper_as_text(self):
        for name in "text-none", "text-record-gzip", "text-block-bzip2":
            self.stream(
                *("-input", SEQ / f"{name}.seq", "-inputformat", MAPRED + "SequenceFileInputFormat"),
                *("-mapper", "cat", "-reducer", "NONE", "--split-size", "3000"),
                ranks=2 * (name == "text-none"),
                output=name,
            )
            self.assertEqual(self.result(name), (SEQ / "text.expected").read_bytes())

    def test_bytes_go_raw_unless_text_is_asked_for(self):
        for name in "SequenceFileInputFormat", "SequenceFileAsTextInputFormat":
            self.stream("-input", SEQ / "types/bytes-null.seq", "-inputformat", name, "-reducer", "NONE", output=name)
        self.assertTrue(self.result("SequenceFileInputFormat").startswith(b"\t(null)\n\0\t(null)\n\xff\t"))
        self.assertEqual(self.result("SequenceFileAsTextInputFormat"), (SEQ / "types/bytes-null.expected").read_bytes())

    def test_a_c_job_gets_and_writes_typed_records(self):
        job = self.job(
            "copy",
            '.key_type = FARO_LONG, .value_type = FARO_LONG, .reducers = FARO_MAP_ONLY, .input_format = "sequence",'
            '.output_format = "sequence", .output_key_class = "IntWritable", .output_value_class = "VIntWritable"',
        )
        self.faro("run", job, SEQ / "types/int-vint.seq", "out")
        original, copy = (SEQ / "types/int-vint.seq").read_bytes(), self.result()
        self.assertEqual((copy[:77], copy[93:]), (original[:77], original[93:]))
        run = self.faro("run", job, SEQ / "types/long-vlong.seq", "large", status=1)
        self.assertIn("does not fit the class IntWritable", run.stderr)
        run = self.faro("run", job, "-D", "mapred.output.key.class=Text", SEQ / "types/int-vint.seq", "other", status=1)
        self.assertIn("Text is made of FARO_TEXT, but the job writes FARO_LONG", run.stderr)

    def test_a_c_job_takes_arrays_apart_and_builds_them(self):
        job = self.job(
            "arrays",
            '.map = map, .key_type = FARO_LONG, .reducers = FARO_MAP_ONLY, .input_format = "sequence",'
            '.output_format = "sequence", .output_value_class = "ArrayWritable"',
            """static int map(faro_task *task, faro_bytes key, faro_bytes array) {
                char room[FARO_NUMBER_SIZE], doubled[200];
                faro_bytes item;
                faro_next_writable(&array, "IntWritable", room, &item);
                char *end = faro_encode_writable(doubled, "IntWritable", faro_long(2 * faro_as_long(item)));
                while (faro_next_writable(&array, "Text", room, &item))
                    end = faro_encode_writable(faro_encode_writable(end, "Text", item), "Text", faro_text("-"));
                return faro_emit(task, key, (faro_bytes){doubled, end - doubled});
            }""",
        )
        self.faro("run", job, SEQ / "types/int-array.seq", "out")
        self.assertIn("values=[één, -, , -, c, -]]\n", self.dump("out").decode())

    def test_output_reads_back_and_does_not_depend_on_the_ranks(self):
        words = [f"w{number * 7919 % 30011}" for number in range(60_000)]
        self.write("in", " ".join(words))
        expected = sorted(f"{word}\t{count}".encode() for word, count in Counter(words).items())
        for kind in "NONE", "RECORD", "BLOCK":
            job = "run", "wordcount", "--output-format=sequence", "--compress=deflate", f"-D{COMPRESS_TYPE}={kind}", "in"
            self.faro(*job, kind)
            self.assertEqual(list(parts(self.dir / kind)), ["part-r-00000"])
            self.assertTrue(self.dump(kind).splitlines() == expected)
        self.faro("-np", 2, *job, "again")
        self.assertTrue(parts(self.dir / "again") == parts(self.dir / "BLOCK"))

    def test_lzo_is_written_with_the_class_that_hadoop_can_open(self):
        self.write("in", "a\t1\n")
        run = self.start("streaming", "-input", "in", "-output", "out", "--output-format=sequence", "--compress=lzo").wait()
        if "built without" in run.stderr:
            self.skipTest("no liblzo2")
        self.assertIn(b"com.hadoop.compression.lzo.LzoCodec", self.result())
        self.assertEqual(self.dump("out"), b"a\t1\n")

    def test_a_sequence_file_inside_another_is_not_taken_for_its_records(self):
        self.write("in", "".join(f"{number}\t{'x' * 50}\n" for number in range(10_000)))
        self.stream("-outputformat", "SequenceFileOutputFormat", output="inner")
        self.stream("-input", "inner", "--input-format", "whole", "-outputformat", "SequenceFileOutputFormat")
        run = self.faro("run", "wordcount", "--input-format=sequence", "--split-size=50K", "--json", "out", "counts")
        self.assertEqual(run.counter("MAP_INPUT_RECORDS"), 1)

    def test_the_wrong_format_and_damage_are_named(self):
        run = self.faro("run", "wordcount", SEQ / "text-none.seq", "out", status=1)
        self.assertIn("is a SequenceFile", run.stderr)
        run = self.faro("run", "wordcount", "--input-format=sequence", SEQ / "text.expected", "out", status=1)
        self.assertIn("text.expected is not a SequenceFile", run.stderr)
        self.write("cut.seq", (SEQ / "text-none.seq").read_bytes()[:-1])
        run = self.faro("run", "wordcount", "--input-format=sequence", "cut.seq", "out", status=1)
        self.assertRegex(run.stderr, r"cut.seq at byte 29\d\d\d: the file is cut short")
        self.assertFalse((self.dir / "out/_SUCCESS").exists())
        self.write("own.seq", (SEQ / "text-none.seq").read_bytes().replace(b"io.Text", b"my.Pair", 1))
        run = self.stream("-input", "own.seq", "--input-format", "sequence-text", output="own", status=1)
        self.assertIn("my.Pair", run.stderr)
        run = self.stream("-input", "own.seq", "--input-format", "sequence", output="raw", status=1)
        self.assertIn("own.seq at byte 78: Faro runs no Java", run.stderr)


class MapFiles(FormatTest):
    def setUp(self):
        super().setUp()
        self.write("in", "".join(f"key{number}\tvalue{number}\n" for number in range(3000)))
        self.writing = "-outputformat", MAPRED + "MapFileOutputFormat", "-numReduceTasks", 3, "--resume"
        self.stream(*self.writing)

    def test_they_are_input_too(self):
        self.assertCountEqual(self.dump("out").splitlines(), (self.dir / "in").read_bytes().splitlines())
        hadoops = DATA / "hadoop/mapfile"
        self.assertEqual(self.dump(hadoops / "numbers.map"), (hadoops / "numbers.expected").read_bytes())

    def test_a_job_looks_keys_up(self):
        job = self.job(
            "join",
            ".map = map, .reducers = FARO_MAP_ONLY",
            """static int map(faro_task *task, faro_bytes offset, faro_bytes key) {
                faro_bytes value;
                bool found = faro_lookup(task, faro_param(task, "table", "out"), key, &value);
                return faro_emit(task, key, found ? value : faro_text("?"));
            }""",
        )
        self.write("keys", "key2999\nkey\nkey0\nkey130\nz\n")
        self.faro("run", job, "keys", "joined")
        self.assertEqual(self.result("joined"), b"key2999\tvalue2999\nkey\t?\nkey0\tvalue0\nkey130\tvalue130\nz\t?\n")
        run = self.faro("run", job, f"-Dtable={DATA}/hadoop/mapfile/numbers.map", "keys", "typed", status=1)
        self.assertIn("look up a FARO_LONG", run.stderr)

    def test_the_command_looks_keys_up(self):
        self.assertEqual(self.faro("lookup", "out", "key7", "key2000").stdout, "value7\nvalue2000\n")
        run = self.faro("lookup", DATA / "hadoop/mapfile/numbers.map", "1", "x", "-216", status=1)
        self.assertEqual(run.stdout, "dor\n")
        self.assertIn("no key '1'", run.stderr)
        self.assertIn("'x' cannot be a key", run.stderr)

    def test_the_command_reaches_the_store(self):
        self.faro("fs", "--store", "store", "-put", "out", "/table")
        run = self.faro("lookup", "--store", "store", "faro:///table", "--", "key7", "-Dkey", status=1)
        self.assertEqual(run.stdout, "value7\n")
        self.assertIn("no key '-Dkey'", run.stderr)

    def test_resume_makes_again_only_the_one_that_is_damaged(self):
        whole = tree(self.dir / "out")
        self.crash_before_success()
        (self.dir / "out/part-00001/index").unlink()
        self.assertEqual(self.stream(*self.writing, "--json").counter("TOTAL_LAUNCHED_REDUCES"), 1)
        self.assertEqual(tree(self.dir / "out"), whole)

    def test_keys_out_of_order_are_refused(self):
        run = self.stream("--output-format", "mapfile", "-reducer", "tac", output="reversed", status=1)
        self.assertIn("'key998' came after 'key999'", run.stderr)
        self.assertEqual(tree(self.dir / "reversed"), {})


class OtherInput(FormatTest):
    def test_n_lines_a_map(self):
        self.write("in", "a\nb\r\nc\n")
        job = "-inputformat", LIB + "NLineInputFormat", "-mapper", "cat", "-reducer", "NONE"
        self.stream(*job, "-D", "mapred.line.input.format.linespermap=2")
        self.assertEqual(list(parts(self.dir / "out").values()), [b"0\ta\n2\tb\n", b"5\tc\n"])
        self.stream(*job, "-D", "stream.map.input.ignoreKey=true", output="bare")
        self.assertEqual(list(parts(self.dir / "bare").values()), [b"a\t\n", b"b\t\n", b"c\t\n"])
        run = self.stream(*job, "-input", self.write("in.gz", gzip.compress(b"a\n")), output="packed", status=1)
        self.assertIn("in.gz is compressed", run.stderr)

    def test_text_sends_its_offsets_if_asked(self):
        self.write("in", "a\nb\n")
        self.stream("-mapper", "cat", "-D", "stream.map.input.ignoreKey=false")
        self.assertEqual(self.result(), b"0\ta\n2\tb\n")

    def test_whole_files_are_never_cut_or_left_out(self):
        files = {"a": b"x\ny" * 1000, "b.gz": b"\0", "empty": b""}
        for name, content in files.items():
            self.write(f"in/{name}", content)
        job = self.job("whole", '.input_format = "whole", .output_format = "raw", .total_order = true')
        self.faro("run", job, "--split-size", 100, "--reducers", 2, "in", "out")
        self.assertEqual(self.result(), b"".join(bytes(self.dir / "in" / name) + files[name] for name in files))
        run = self.faro("run", job, "-D", "faro.record.maxsize=1K", "in", "limited", status=1)
        self.assertIn("in/a would be one record", run.stderr)

    def test_files_as_users_save_them(self):
        clean = "é\t1\nb\t2\n"
        variants = clean.replace("\n", "\r\n"), clean.replace("\n", "\r"), "\ufeff" + clean, clean.rstrip()
        for name in "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat":
            job = "-inputformat", name, "-mapper", "awk '{ print $(NF - 1), $NF }'", "--exact-lines"
            for number, text in enumerate(variants):
                self.write(f"in/{number}", text)
            self.stream(*job, output=name)
            self.assertEqual(self.result(name).decode(), "b 2\n" * 4 + "é 1\n" * 4)
            run = self.stream(*job, "-input", self.write("wide", clean.encode("utf-16")), status=1)
            self.assertIn("UTF-16", run.stderr)

    def test_wide_encodings_are_named_even_without_a_mark(self):
        for encoding in "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE":
            self.write("in", "été\tà Noël\n".encode(encoding))
            self.assertIn(f"iconv -f {encoding} ", self.stream(status=1).stderr)
        self.write("in", "été\tà Noël\n".encode("latin-1"))
        self.stream()
        self.assertEqual(self.result(), (self.dir / "in").read_bytes())

    def test_subdirectories_are_skipped_if_asked(self):
        self.write("in/a", "a\t1\n")
        self.write("in/sub/b", "b\t1\n")
        skip = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs=true"
        self.assertIn(skip, self.stream(status=1).stderr)
        self.assertNotIn("warning", self.stream("-D", skip).stderr)
        self.assertEqual(self.result(), b"a\t1\n")

    def test_odd_file_names(self):
        names = "t_16:00.txt", "a,b.txt", "a b.txt"
        for name in names:
            self.write(name, name + "\n")
        self.stream("-input", *names, "-mapper", "cat", "--exact-lines")
        self.assertEqual(self.result().decode().splitlines(), sorted(names))

    def test_a_jobs_own_reader_and_writer(self):
        job = ROOT / "tests/e2e/jobs/own_format.c"
        self.write("in/1", b"\1b\3a\nc\1b")
        self.write("in/2", b"\1b")
        run = self.faro("run", job, "--split-size", 2, "--compress", "gzip", "--json", "in", "out")
        self.assertEqual(gzip.decompress(parts(self.dir / "out")["part-r-00000.gz"]), b"[a\nc;bbb;]")
        self.assertEqual((run.counter("MAP_INPUT_RECORDS"), run.counter("TOTAL_LAUNCHED_MAPS")), (4, 2))
        self.assertIn("cut short at byte 2", self.faro("run", job, self.write("bad", b"\1b\5c"), "cut", status=1).stderr)
        self.assertIn("own reader", self.faro("run", job, "--input-format=text", "in", "text", status=1).stderr)

    def test_a_reader_that_can_split(self):
        job = self.job(
            "letters",
            ".read = letters, .splittable = true, .value_type = FARO_LONG, .reduce = faro_sum",
            """static int letters(faro_task *task, int64_t start, int64_t end) {
                for (; start < end; start++)
                    faro_map(task, faro_read(task, start, 1), faro_long(1));
                return 0;
            }""",
        )
        run = self.faro("run", job, "--split-size", 10_000, "--json", self.write("in", "aab" * 10_000), "out")
        self.assertEqual((self.result(), run.counter("TOTAL_LAUNCHED_MAPS")), (b"a\t20000\nb\t10000\n", 3))


class Output(FormatTest):
    def test_null_writes_no_part(self):
        run = self.faro("run", "wordcount", "--output-format", "null", "--json", self.write("in", "a b\n"), "out")
        self.assertEqual(sorted(os.listdir(self.dir / "out")), [".faro", "_SUCCESS"])
        self.assertEqual(run.counter("REDUCE_OUTPUT_RECORDS"), 2)

    def test_compression_by_flag_and_by_old_and_new_properties(self):
        self.write("in", "a\t1\n")
        codec = "org.apache.hadoop.io.compress.GzipCodec"
        new = "mapreduce.output.fileoutputformat.compress"
        for number, options in enumerate([
            ["--compress", "gzip", "-D", f"{new}.codec={codec}"],
            ["-D", f"{new}=true", "-D", f"{new}.codec={codec}", "-D", "mapreduce.map.output.compress=true"],
            ["-jobconf", "mapred.output.compress=true", f"mapred.output.compression.codec={codec}"],
        ]):
            self.assertNotIn("warning", self.stream(*options, output=f"out{number}").stderr)
            self.assertEqual(gzip.decompress(parts(self.dir / f"out{number}")["part-00000.gz"]), b"a\t1\n")
        self.stream("-D", f"{new}=true", "-lazyOutput", "-numReduceTasks", 3)
        self.assertEqual([name[10:] for name in parts(self.dir / "out")], [".deflate"])
        self.assertIn("rar", self.faro("run", "sort", "--compress", "rar", "in", "bad", status=2).stderr)
        self.assertIn("contradicts", self.faro("run", "sort", "--compress=gzip", f"-D{new}=false", "in", "bad", status=2).stderr)

    def test_thousands_of_names_need_few_descriptors(self):
        lines = [f"{number % 2000 // 50}/k{number % 2000}\t{number:040}\n" for number in range(120_000)]
        self.write("in", "".join(lines))
        self.stream(
            *("--output-by-key", "-reducer", "NONE", "--split-size", "1G", "--slots", 1),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        )
        expected = {line.split()[0] + "/part-00000": "".join(lines[at::2000]).encode() for at, line in enumerate(lines[:2000])}
        self.assertTrue(tree(self.dir / "out") == expected)

    def test_a_name_cannot_leave_the_output(self):
        for number, name in enumerate(["../escaped", f"{self.dir}/escaped", ".faro", "_SUCCESS", "part-00000", ""]):
            self.write("in", f"good\t1\n{name}\t2\n")
            run = self.stream("--output-by-key", "-reducer", "NONE", output=f"out{number}", status=1)
            self.assertIn(f"'{name}' cannot name an output", run.stderr)
            self.assertEqual(tree(self.dir / f"out{number}"), {})
        self.assertEqual(list(self.dir.rglob("escaped")), [])

    def named_job(self):
        """Each map also emits its process id, which makes its output differ from run to run."""
        return self.job(
            "named",
            ".map = map, .reduce = reduce, .reducers = 4",
            """static int map(faro_task *task, faro_bytes offset, faro_bytes line) {
                char pid[32];
                sprintf(pid, "%d", faro_param(task, "random", NULL) ? getpid() : 0);
                return faro_emit(task, line, faro_text(pid));
            }
            static int reduce(faro_task *task, faro_bytes key, faro_values *values) {
                for (faro_bytes name; faro_next_value(values, &name);)
                    faro_emit_to(task, name, key, FARO_EMPTY);
                return faro_emit(task, key, FARO_EMPTY);
            }""",
        )

    def test_named_outputs_are_the_same_after_a_lost_master(self):
        self.write("in", "".join(f"{number}\n" for number in range(50_000)))
        job = "run", self.named_job(), "--split-size", "30K", "--compress", "gzip", "in"
        self.faro(*job, "healthy")
        self.faro("-np", 3, *job, "--inject", "kill,rank=0,at=reduce:50%", "out")
        self.assertEqual(len(tree(self.dir / "out")), 8)
        self.assertTrue(tree(self.dir / "out") == tree(self.dir / "healthy"))

    def test_reducers_that_start_again_leave_none_of_their_old_names(self):
        self.write("in", "".join(f"{number}\n" for number in range(100)))
        job = "run", self.named_job(), "-D", "random=1", "--resume", "in", "out"
        self.faro(*job)
        before = set(os.listdir(self.dir / "out"))
        self.crash_before_success()
        (self.dir / "out/part-r-00002").unlink()
        self.faro(*job)
        self.assertIn("redo_reducers", [event["event"] for event in events(self.dir / "out")])
        self.assertEqual(len(before ^ set(os.listdir(self.dir / "out"))), 2)
        self.assertEqual(len(tree(self.dir / "out")), 8)

    def test_side_files_are_published_once_and_only_by_attempts_that_succeed(self):
        self.write("in", "a\nb\n")
        self.script(
            "side.sh",
            'cd "${mapreduce_task_output_dir#file:}" && mkdir sub && cat > sub/$mapreduce_task_partition\n'
            "case $mapreduce_task_attempt_id in *_0) touch litter; exit 1;; esac\n",
        )
        self.stream("-reducer", "side.sh", "-numReduceTasks", 2, "-lazyOutput")
        self.assertEqual(tree(self.dir / "out"), {"sub/0": b"a\t\n", "sub/1": b"b\t\n"})
        for number, (role, name, words) in enumerate([
            ("-reducer", "same", "two tasks wrote"),
            ("-reducer", "part-00001", "has the name of a part"),
            ("-reducer", "_SUCCESS", "cannot publish"),
            ("-mapper", "early", "only reducers"),
        ]):
            self.script("side.sh", f'cat > "${{mapred_work_output_dir#file:}}/{name}"\n')
            self.assertIn(words, self.stream(role, "side.sh", "-numReduceTasks", 2, output=f"bad{number}", status=1).stderr)


def raw(*fields):
    return b"".join(struct.pack(">i", len(field)) + field for field in fields)


class BinaryPipes(FormatTest):
    def test_raw_bytes_pass_any_byte(self):
        self.write("in", "ab\n")
        self.stream("-io", "rawbytes", "-mapper", "tee fed", "-reducer", "cat")
        self.assertEqual((self.dir / "fed").read_bytes(), raw(bytes(8), b"ab"))
        self.assertEqual(self.result(), b"00 00 00 00 00 00 00 00\t61 62\n")

        large = b"\n\t\0\r" * 500_000
        self.write("records", raw(b"\xff", large, b"\n\0", b"", b"\n", b"\t"))
        job = "-io", "rawbytes", "-combiner", "cat", "-reducer", "cat"
        self.stream(*job, "-mapper", "cat records", "-outputformat", "SequenceFileOutputFormat", output="seq")
        self.assertIn(b"io.BytesWritable", self.result("seq")[:50])
        job = "-D", "mapreduce.job.maps=1", *job
        self.stream(*job, "-input", "seq", "-inputformat", "SequenceFileInputFormat", "-mapper", "tee fed", output="back")
        self.assertTrue((self.dir / "fed").read_bytes() == raw(b"\n", b"\t", b"\n\0", b"", b"\xff", large))

    def test_typed_bytes(self):
        self.write("in", "ab\n")
        self.stream("-io", "typedbytes", "-mapper", "tee fed", "-reducer", "cat")
        self.assertEqual((self.dir / "fed").read_bytes(), b"\4" + bytes(8) + b"\7" + raw(b"ab"))
        self.assertEqual(self.result(), b"0\tab\n")

        vector = b"\x08\0\0\0\2" + b"\3" + struct.pack(">i", -7) + b"\6" + struct.pack(">d", 1e7)
        self.write("records", vector + b"\x09\2\1\0" + raw(b"\1\xff") + b"\x0a\0\0\0\1\7" + raw(b"k") + b"\1\5\xff")
        job = "-io", "typedbytes", "-mapper", "cat records", "-reducer", "NONE"
        self.stream(*job, output="text")
        self.stream(*job, "--output-format", "sequence", output="seq")
        for text in self.result("text"), self.dump("seq"):
            self.assertEqual(text, b"[-7, 1.0E7]\t[true, 01ff, {k=5}]\n")

    def test_other_output_is_refused(self):
        self.write("in", "ab\n")
        for number, (kind, mapper, words) in enumerate([
            ("rawbytes", "head -c 13", "ends inside a record"),
            ("rawbytes", "echo text", "ends inside a record"),
            ("typedbytes", "echo -", "something other than -io"),
        ]):
            self.assertIn(words, self.stream("-io", kind, "-mapper", mapper, output=f"out{number}", status=1).stderr)
        self.assertIn("need -io text", self.stream("-io", "rawbytes", "-reducer", "aggregate", status=1).stderr)
