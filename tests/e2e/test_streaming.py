"""faro streaming, against Hadoop's own output and against `cat | map | sort | reduce`."""

import io
import os
import random
import shlex
import signal
import tarfile
import zipfile

from harness import DATA, FaroTest, parts, wait_until
from test_serve_base import ServerTest

HADOOP = DATA / "hadoop"
LIB = "org.apache.hadoop.mapred.lib."
MAP = """awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'"""
SUM = (
    """awk -F '\\t' '($1 "") != key && NR > 1 { print key "\\t" sum; sum = 0 } """
    """{ key = $1 ""; sum += $2 } END { print key "\\t" sum }'"""
)


class StreamingTest(FaroTest):
    def stream(self, *arguments, ranks=0, output="out", **options):
        launcher = ["-np", ranks] if ranks else []
        paths = ["-output", output] + ([] if "-input" in arguments else ["-input", "in"])
        return self.faro(*launcher, "streaming", *paths, *arguments, **options)

    def result(self, output="out"):
        return b"".join(parts(self.dir / output).values())

    def script(self, name, text, mode=0o755):
        self.write(name, text).chmod(mode)


class LikeHadoop(StreamingTest):
    def check_reference(self, name, *arguments):
        case = HADOOP / "oldapi" / name
        self.assertTrue(parts(case / "output"))
        for number, commands in enumerate([[], ["-mapper", "cat"]]):
            output = f"out{number}"
            self.stream("-input", case / "input.txt", *commands, *arguments, output=output)
            self.assertEqual(parts(self.dir / output), parts(case / "output"))

    def test_identity(self):
        self.check_reference("identity", "-numReduceTasks", 5, "-reducer", "cat")

    def test_map_only(self):
        self.check_reference("map-only", "-reducer", "NONE", "-numReduceTasks", 3)

    def test_aggregate(self):
        self.check_reference("aggregate", "-reducer", "aggregate")

    def test_word_count_with_and_without_a_combiner(self):
        expected = parts(HADOOP / "wordcount" / "output")
        mapper = MAP.replace("{ for", '{ gsub(/[\\f]/, " "); for')
        for ranks, combiner in (0, []), (3, ["-combiner", SUM]):
            run = self.stream(
                *("-input", HADOOP / "wordcount" / "input", "-mapper", mapper, "-reducer", SUM),
                *("-D", "mapred.reduce.tasks=3", "--json", *combiner),
                ranks=ranks,
                output=f"out{ranks}",
            )
            self.assertEqual(
                parts(self.dir / f"out{ranks}"),
                {name.replace("-r-", "-"): part for name, part in expected.items()},
            )
            self.assertEqual(run.counter("MAP_OUTPUT_RECORDS"), 3938)
            self.assertEqual(run.counter("REDUCE_INPUT_GROUPS"), 685)
            self.assertEqual(run.counter("COMBINE_INPUT_RECORDS"), 3938 if combiner else 0)
            combined = run.counter("COMBINE_OUTPUT_RECORDS")
            self.assertIn(combined, range(685, 3938) if combiner else [0])
            self.assertEqual(run.counter("REDUCE_INPUT_RECORDS"), combined if combiner else 3938)

    def test_key_fields_partition_and_order(self):
        self.write("in", "11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.10.1\n11.14.2.2\n11.12.9.1\n")
        self.stream(
            *("-D", "stream.map.output.field.separator=.", "-D", "stream.num.map.output.key.fields=4"),
            *("-D", "map.output.key.field.separator=.", "-jobconf", "num.key.fields.for.partition=2"),
            *("-D", f"mapred.output.key.comparator.class={LIB}KeyFieldBasedComparator"),
            *("-D", "mapred.text.key.comparator.options=-k3,3nr", "-numReduceTasks", 12),
            *("-partitioner", LIB + "KeyFieldBasedPartitioner", "-mapper", "cat", "-lazyOutput"),
        )
        self.assertCountEqual(
            parts(self.dir / "out").values(),
            [b"11.11.4.1\t\n", b"11.12.10.1\t\n11.12.9.1\t\n11.12.1.2\t\n", b"11.14.2.2\t\n11.14.2.3\t\n"],
        )

    def test_separators(self):
        self.write("in", "b::2::x\na::1\n")
        self.stream(
            *("-mapper", "cat", "-reducer", "cat", "-D", "stream.map.output.field.separator=::"),
            *("-D", "stream.reduce.input.field.separator=|", "-D", "stream.reduce.output.field.separator=|"),
            *("-D", "mapred.textoutputformat.separator=,"),
        )
        self.assertEqual(self.result(), b"a,1\nb,2::x\n")

    def test_key_value_input(self):
        self.write("in", "a,1,2\nb\n")
        self.stream(
            *("-inputformat", "org.apache.hadoop.mapred.KeyValueTextInputFormat"),
            *("-D", "key.value.separator.in.input.line=,", "-mapper", "tr '\\t' _", "-reducer", "NONE"),
        )
        self.assertEqual(self.result(), b"a_1,2\t\nb_\t\n")

    def test_a_reducer_without_input_writes_nothing(self):
        self.write("in", "a\n")
        self.stream("-reducer", "wc -l", "-numReduceTasks", 3)
        self.assertEqual(sorted(parts(self.dir / "out").values()), [b"", b"", b"1\t\n"])

    def test_environment_and_a_map_for_each_file(self):
        self.write("in/a b.txt", "x\n")
        self.write("in/empty", "")
        self.write(
            "site.xml",
            "<configuration><property><name> my.size </name><value>a&amp;b</value></property>"
            "<property><name>mapred.reduce.tasks</name><value>7</value></property></configuration>",
        )
        self.stream(
            *("-mapper", "env", "-numReduceTasks", 0, "-cmdenv", "GREETING=hello there=1"),
            *("-D", "mapred.job.name=demo", "-conf", "site.xml"),
        )
        first, second = (part.decode().split("\t\n") for part in parts(self.dir / "out").values())
        for variable in (
            *(f"{name}=file:{self.dir}/in/a b.txt" for name in ("mapreduce_map_input_file", "map_input_file")),
            *("mapreduce_map_input_start=0", "mapreduce_map_input_length=2", "mapreduce_task_ismap=true"),
            *("mapreduce_job_name=demo", "mapred_job_name=demo", "my_size=a&b", "mapred_reduce_tasks=0"),
            "GREETING=hello there=1",
        ):
            self.assertIn(variable, first)
        self.assertIn("mapreduce_task_partition=1", second)
        self.stream("-mapper", "printenv mapreduce_job_reduces mapreduce_job_maps", output="defaults")
        self.assertEqual(self.result("defaults"), b"1\t\n1\t\n2\t\n2\t\n")
        self.assertRegex("\n".join(second), r"mapreduce_task_attempt_id=attempt_\d{13}_0001_m_000001_0\n")

    def test_combined_input_shares_a_map(self):
        self.write("in/a", "x")
        self.write("in/b", "y\n")
        self.stream("-inputformat", LIB + "CombineTextInputFormat", "-mapper", "cat", "-reducer", "NONE")
        self.assertEqual(parts(self.dir / "out"), {"part-00000": b"0\tx\n0\ty\n"})

    def test_reporter_lines(self):
        self.write("in", "a\n")
        lines = "reporter:counter:Mine,rows,2 reporter:counter:Mine,rows,3 reporter:counter:bad note"
        self.script("map.sh", f"#!/bin/sh\nprintf '%s\\n' {lines} >&2\n")
        run = self.stream("-mapper", "map.sh", "--json")
        self.assertEqual(run.json["counters"]["Mine"], {"rows": 5})
        self.assertIn("cannot read this line: reporter:counter:bad", run.stderr)
        self.assertIn("[map 0] note", run.stderr)

    def test_exit_codes(self):
        self.write("in", "a\n")
        for ranks in 0, 2:
            self.assertIn("nowhere", self.stream("-input", "nowhere", ranks=ranks, status=5).stderr)
            self.assertIn("already exists", self.stream(output="in", ranks=ranks, status=5).stderr)
        self.stream("-mapper", "false", status=1)
        self.stream("-mapper", "false", "-D", "stream.non.zero.exit.is.failure=false", output="lenient")

    def test_what_cannot_be_honoured_is_named(self):
        self.write("in", "a\n")
        self.write("broken.xml", "<configuration>\n<property>")
        for arguments, words in (
            (["-numReducers", 3], "-numReducers"),
            (["-mapper", "com.example.WordMapper"], "no Java"),
            (["-libjars", "x.jar"], "no Java"),
            (["-io", "pickle"], "pickle"),
            (["-inputformat", "org.example.XmlInputFormat"], "XmlInputFormat"),
            (["-mapper", "python3", "map.py"], "quotes"),
            (["-numReduceTasks", 2, "-D", "mapreduce.job.reduces=3"], "contradicts"),
            (["-conf", "broken.xml"], "broken.xml, line 2"),
            (["-files", "absent.py"], "absent.py"),
            (["-D", "mapreduce.job.output.key.comparator.class=my.Order"], "my.Order"),
            (["-D", "mapred.mapper.class=my.Mapper"], "my.Mapper"),
            (["-D", "mapred.output.value.groupfn.class=my.Groups"], "my.Groups"),
            (["-fs", "hdfs://namenode:8020"], "no Hadoop cluster"),
            (["-background"], "faro submit --detach"),
        ):
            with self.subTest(arguments):
                self.assertIn(words, self.stream(*arguments, status=1).stderr)
                self.assertFalse((self.dir / "out").exists())

    def test_tuning_properties_get_one_warning(self):
        self.write("in", "a\n")
        run = self.stream("-D", "mapreduce.map.memory.mb=1", "-D", "yarn.x=1", "-D", "mapred.job.name=n", ranks=2)
        warnings = [line for line in run.stderr.splitlines() if "warning" in line]
        self.assertEqual(warnings, ["faro: warning: Faro does not act on -D mapreduce.map.memory.mb, yarn.x"])

    def test_settings_that_mislead_get_a_warning_and_their_right_forms_none(self):
        self.write("in", "a::b\n")
        self.script("map.sh", "cat\n")
        by_fields = "-partitioner KeyFieldBasedPartitioner"
        order = "-D mapred.text.key.comparator.options=-nr"
        for number, (wrong, right, words) in enumerate([
            ("-Dstream.num.map.output.key.field=2", "-Dstream.num.map.output.key.fields=2", "does not act on"),
            ("-Dnum.key.fields.for.partition=1", f"-Dnum.key.fields.for.partition=1 {by_fields}", "does nothing without"),
            (order, f"{order} -Dmapred.output.key.comparator.class=KeyFieldBasedComparator", "does nothing without"),
            ("'-Dstream.map.output.field.separator=\\t'", "'-Dstream.map.output.field.separator=\t'", "write $'\\t'"),
            ("-Dkey.value.separator.in.input.line=::", "-Dkey.value.separator.in.input.line=:", "only the first byte"),
            ("-mapper 'map.sh | sort'", "-mapper 'cut -d | -f 1'", "sh -c 'map.sh | sort'"),
        ]):
            self.assertIn(words, self.stream(*shlex.split(wrong), output=f"wrong{number}").stderr)
            self.assertNotIn("warning", self.stream(*shlex.split(right), output=f"right{number}").stderr)

    def test_rarer_spellings(self):
        self.write("in", "LongValueSum:a\t2\n")
        self.write("more", "LongValueSum:a\t3\n")
        self.script("bin/MAP.SH", "cat - also\n")
        run = self.stream(
            *("-files", "bin/MAP.SH,", "-mapper", "MAP.SH", "-D", "mapred.mapper.class=my.Overridden"),
            *("-D", "mapred.cache.files=more#also", "-reducer", "Aggregate", "-debug", "-dfs", "local", "-jt", "local"),
        )
        self.assertEqual(self.result(), b"a\t5\n")
        self.assertNotIn("warning", run.stderr)
        self.assertIn("faro streaming", self.faro("jar", "hadoop-streaming.jar", status=2).stderr)
        self.assertIn("faro:///user/nobody/in", self.stream("-input", "/user/nobody/in", output="o", status=5).stderr)


class LikeAPipeline(StreamingTest):
    def test_random_lines_come_out_as_from_sort(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print("seed", seed)
        rng = random.Random(seed)
        for number in range(4):
            words = [bytes(rng.choices(b"ab \x7f\xff", k=rng.choice([0, 1, 3, 20]))) for _ in range(300)]
            lines = [b"\t".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(150_000)]
            self.write("in", b"\n".join(lines) + b"\n")
            self.stream(
                *("-mapper", "cat", "-reducer", "cat", "--exact-lines", "--memory", "32M"),
                *("--split-size", rng.choice(["300K", "8M"]), *(["-combiner", "cat"] if number % 2 else [])),
                ranks=rng.choice([0, 2]),
                output=f"out{number}",
            )
            self.assertTrue(self.result(f"out{number}") == b"\n".join(sorted(lines)) + b"\n")

    def test_values_come_in_byte_order(self):
        self.write("in/1", "k\t2\n")
        self.write("in/2", "k\t1\nk\t2\n")
        self.stream("-reducer", "cat", ranks=2)
        self.assertEqual(self.result(), b"k\t1\nk\t2\nk\t2\n")

    def test_line_ends_and_a_byte_order_mark(self):
        self.write("in", b"\xef\xbb\xbfa\r\nb\rc\n\nd")
        self.stream("-mapper", "sed 's/$/.\\r/'", "-reducer", "NONE")
        self.assertEqual(self.result(), b"a.\t\nb.\t\nc.\t\n.\t\nd.\t\n")

    def test_a_line_longer_than_any_buffer(self):
        line = b"k\t" + b"x" * 9_000_000 + b"\n"
        self.write("in", line)
        self.stream("-mapper", "cat", "-combiner", "cat", "-reducer", "cat", "--memory", "32M")
        self.assertTrue(self.result() == line)
        run = self.stream("-mapper", "tr -d '\\n'", "-input", self.write("many", "abc\n" * 900_000), "--split-size=8M",
                          "-D", "faro.record.maxsize=1M", output="limited", status=1)
        self.assertIn("faro.record.maxsize", run.stderr)

    def test_a_mapper_may_stop_early_but_not_fail_early(self):
        self.write("in", "".join(f"{number:09}\n" for number in range(1_000_000)))
        run = self.stream("-mapper", "head -1", "--split-size", "2500000", "--json")
        self.assertEqual(self.result().count(b"\n"), 4)
        self.assertEqual(run.counter("NUM_FAILED_MAPS"), 0)
        run = self.stream("-mapper", "sh -c 'head -1; exit 3'", output="failed", status=1)
        self.assertNotIn("at byte", run.stderr)
        run = self.stream("-combiner", "head -1", output="short", status=1)
        self.assertIn("before it had read all its input", run.stderr)

    def test_a_flood_on_stderr_neither_blocks_nor_fills_the_log(self):
        text = "".join(f"{number:09}\tv\n" for number in range(900_000)).encode()
        self.write("in", text)
        run = self.stream("-mapper", "tee /dev/stderr", "-reducer", "tee /dev/stderr", "--split-size=8M")
        self.assertTrue(self.result() == text)
        self.assertLess(len(run.stderr), 100_000)
        self.assertLess((self.dir / "out/.faro/epoch-1/events.jsonl").stat().st_size, 100_000)

    def test_a_program_as_the_partitioner(self):
        self.write("in", "5\ta\n1\tb\n7\n4\tc\n")
        self.script("part.sh", "#!/bin/sh\nexec awk -v n=\"$1\" '{ print $1 % n }'\n")
        self.stream("-partitioner", "./part.sh", "-numReduceTasks", 3, "--exact-lines")
        self.assertEqual(list(parts(self.dir / "out").values()), [b"", b"1\tb\n4\tc\n7\n", b"5\ta\n"])
        for number, (command, words) in enumerate([("echo", "not a number from 0 to 2"), ("true", "0 numbers for 4")]):
            run = self.stream("-partitioner", command, "-numReduceTasks", 3, output=f"bad{number}", status=1)
            self.assertIn(words, run.stderr)

    def test_bad_aggregates_are_named(self):
        for number, (line, words) in enumerate([
            ("Sum:a\t1", "'Sum:a'"), ("LongValueSum:a\t1.5", "'1.5'"), (f"LongValueMax:a\t{2**63}", "fits in 64 bits"),
        ]):
            self.write("in", line)
            self.assertIn(words, self.stream("-reducer", "aggregate", output=f"out{number}", status=1).stderr)

    def test_aggregates_of_64_bit_integers_are_exact(self):
        most, times = 2**63 - 1, [1700000000000000001, 1700000000000000100, 1700000000000000049]
        lines = [f"LongValue{name}:{name}\t{time}" for name in ("Max", "Min", "Sum") for time in times]
        lines += [f"LongValueSum:cancels\t{number}" for number in (-most, -most, most, most, 7)]
        lines += [f"LongValueSum:over\t{most}", f"LongValueSum:under\t{-most - 1}"] * 3
        lines += [f"ValueHistogram:bars\t{name}\t{count}" for name, count in zip("aabb", (most, most - 1, most - 2, most - 3))]
        self.write("in", "\n".join(lines))
        self.stream("-reducer", "aggregate")
        self.assertEqual(dict(line.split("\t", 1) for line in self.result().decode().splitlines()), {
            "Max": str(max(times)), "Min": str(min(times)), "Sum": str(sum(times)),
            "cancels": "7", "over": str(3 * most), "under": str(-3 * 2**63),
            "bars": f"2\t{2 * most - 5}\t{2 * most - 1}\t{2 * most - 1}\t1.8446744073709552E19\t2.0",
        })

    def test_numeric_key_fields_are_exact(self):
        rising = [-(2**63), -(2**63) + 1, "1e-05", 0.5, " 4", "1.0E7", 1700000000000000001, 1700000000000000050, 2**64]
        self.write("in", "".join(f"{number}\tv\n" for number in reversed(rising)))
        self.stream("-D", "mapred.output.key.comparator.class=KeyFieldBasedComparator",
                    "-D", "mapred.text.key.comparator.options=-k1,1n")
        self.assertEqual(self.result().decode(), "".join(f"{number}\tv\n" for number in rising))

    def test_the_same_answer_after_a_lost_master(self):
        self.write("in", "".join(f"w{number % 977} x\n" for number in range(200_000)))
        job = "-mapper", MAP, "-reducer", SUM, "-numReduceTasks", 4, "--split-size", "50K"
        self.stream(*job, output="healthy")
        self.assertIn("1 new master", self.stream(*job, "--inject", "kill,rank=0,at=map:50%", ranks=3).stderr)
        self.assertEqual(len(self.result().splitlines()), 978)
        self.assertEqual(parts(self.dir / "out"), parts(self.dir / "healthy"))

    def test_resume_notices_a_changed_script(self):
        self.write("in", "a\n")
        self.script("map.sh", "cat\n")
        job = "-mapper", "sh map.sh", "--resume", "-lazyOutput", "-numReduceTasks", 3
        self.stream(*job)
        self.stream(*job)
        self.script("map.sh", "tac\n")
        self.assertIn("code has changed", self.stream(*job, status=1).stderr)


class Combiners(StreamingTest):
    TWO_FIELDS = "-D", "stream.num.map.output.key.fields=2"
    # What mrjob passes for a job with SORT_VALUES.
    SORT_VALUES = (*TWO_FIELDS, "-D", "mapreduce.partition.keypartitioner.options=-k1,1",
                   "-partitioner", LIB + "KeyFieldBasedPartitioner")

    def test_cat_changes_nothing_however_lines_are_cut(self):
        self.write("in", "a\tb\tc\na\tb\na\na\t\n\n\t\t\nb\ta\tz\ty\nc,d,e\nx\ty,z\nc,d\n")
        for number, options in enumerate([
            self.TWO_FIELDS,
            self.SORT_VALUES,
            (*self.SORT_VALUES, "--exact-lines"),
            ("-D", "stream.num.map.output.key.fields=3"),
            ("-D", "stream.num.reduce.output.key.fields=2"),
            ("-D", "stream.reduce.input.field.separator=|"),
            (*self.TWO_FIELDS, "-D", "stream.map.output.field.separator=,", "-D", "stream.reduce.input.field.separator=,"),
        ]):
            with self.subTest(options):
                job = *options, "-numReduceTasks", 3, "-reducer", "cat"
                self.stream(*job, output=f"plain{number}")
                self.stream(*job, "-combiner", "cat", output=f"combined{number}")
                self.assertEqual(parts(self.dir / f"combined{number}"), parts(self.dir / f"plain{number}"))

    def test_a_key_may_hold_the_reducers_separator(self):
        self.write("in", "a\tb,1\na\tb,2\n")
        self.stream("-D", "stream.map.output.field.separator=,", "-combiner", "tail -1")
        self.assertEqual(self.result(), b"a\tb\t2\n")

    def test_it_may_change_the_sorted_part_of_the_key(self):
        keys = "abcdefg"
        for name, values in ("1", (4, 5)), ("2", (1, 2)), ("3", (3, 4)):
            self.write(f"in/{name}", "".join(f"{key}\t{value}\n" for value in values for key in keys))
        job = *self.SORT_VALUES, "-numReduceTasks", 3
        self.stream(*job, "-combiner", SUM, "-reducer", "cat")
        self.stream(*job, "-reducer", "sh -c 'cut -f1 | uniq'", output="keys")
        self.assertEqual(len(self.result().splitlines()), 3 * len(keys))
        for name, part in parts(self.dir / "keys").items():
            wanted = [b"%s\t%d\t" % (key, total) for key in part.split() for total in (3, 7, 9)]
            self.assertEqual(parts(self.dir / "out")[name].splitlines(), wanted)

    def test_it_must_keep_each_record_in_its_group(self):
        self.write("in", "a\t1\nab\t2\n")
        for number, (options, edit, words) in enumerate([
            ((), "s/^/x/", "key 'xa', which it was not given; it must keep the keys"),
            (self.SORT_VALUES, "s/^/x/", "must keep the fields that choose the partition"),
            (self.TWO_FIELDS, "s/1/3/", "unless -partitioner KeyFieldBasedPartitioner"),
        ]):
            self.assertIn(words, self.stream(*options, "-combiner", f"sed {edit}", output=f"out{number}", status=1).stderr)


class Scripts(StreamingTest):
    def setUp(self):
        super().setUp()
        self.write("in", "a\n")

    def test_scripts_run_in_the_submit_directory(self):
        self.write("words", "from here\n")
        self.script("map.sh", "cat words\n")
        self.script("my dir/reduce.sh", "#!/bin/sh\nexec tr a-z A-Z\n")
        self.stream("-mapper", "map.sh", "-reducer", "'my dir/reduce.sh'", ranks=2)
        self.assertEqual(self.result(), b"FROM HERE\t\n")

    def test_a_path_with_spaces_needs_no_inner_quotes(self):
        self.script("my dir/it's map.sh", "#!/bin/sh\nexec tr a b\n")
        for number, shipping in enumerate([[], ["-file", "my dir/it's map.sh"]]):
            self.stream("-mapper", "my dir/it's map.sh", *shipping, output=f"out{number}")
            self.assertEqual(self.result(f"out{number}"), b"b\t\n")

    def test_a_failure_shows_the_scripts_own_words_and_the_input(self):
        self.script("map.py", "#!/usr/bin/env python3\nprint(1 / 0)\n")
        run = self.stream("-mapper", "map.py", ranks=2, status=1)
        for words in "ZeroDivisionError", "'map.py' exited with status 1", f"{self.dir}/in:0+2":
            self.assertEqual(run.stderr.count(words), 1, run.stderr)

    def test_a_script_that_cannot_start_is_diagnosed(self):
        for number, (text, mode, words) in enumerate([
            ("#!/bin/sh\ncat\n", 0o644, "chmod +x"),
            ("#!/usr/bin/env python3\r\n", 0o755, "CRLF"),
            ("\ufeff#!/bin/sh\n", 0o755, "byte order mark"),
            ("#!/usr/bin/python0\n", 0o755, "interpreter /usr/bin/python0"),
            ("#!/usr/bin/env python0\n", 0o755, "interpreter python0"),
        ]):
            self.script("map.py", text, mode)
            self.assertIn(words, self.stream("-mapper", "./map.py", output=f"out{number}", status=1).stderr)
        self.assertIn("cannot find absent.py", self.stream("-mapper", "absent.py", status=1).stderr)

    def test_a_script_without_an_interpreter_line_is_named_when_it_fails(self):
        self.script("map.py", "\n#!/usr/bin/env python3\nprint(1 / 1)\n")
        self.assertIn("does not start with #!", self.stream("-mapper", "map.py", status=1).stderr)

    def test_a_grep_that_finds_nothing_is_explained(self):
        self.assertIn("when no line matches; -D stream.non", self.stream("-mapper", "grep zzz", status=1).stderr)
        for mapper in "grep [", "false":
            self.assertNotIn("no line matches", self.stream("-mapper", mapper, status=1).stderr)

    def test_a_pipe_among_quoted_words_gets_a_warning_unless_it_is_quoted_itself(self):
        self.assertIn("gets '|' as an argument; put", self.stream("-mapper", "echo 'a b' | sort").stderr)
        self.assertNotIn("warning", self.stream("-mapper", "tr 'a' '|'", output="quoted").stderr)

    def test_an_interpreter_finds_its_shipped_script_by_the_old_path(self):
        self.write("src/map.sh", "tr a b\n")
        self.assertNotIn("warning", self.stream("-file", "src/map.sh", "-mapper", "sh src/map.sh").stderr)
        self.assertEqual(self.result(), b"b\t\n")
        run = self.stream("-file", "in", "-mapper", "sh src/map.sh", output="unshipped", status=1)
        self.assertIn("src/map.sh is not among them", run.stderr)

    def test_no_shell_reads_a_command(self):
        self.stream("-mapper", "echo $HOME * | > made", "-reducer", "NONE")
        self.assertEqual(self.result(), b"$HOME * | > made\t\n")

    def test_shipped_files_and_archives(self):
        self.script("src/map.sh", "#!/bin/sh\ncat stop lib/t.txt data.zip/é.txt pkg/p; ls; touch litter\n", 0o644)
        self.write("src/stop.txt", "stop\n")
        self.write("pkg/p", "package\n")
        self.write("in2", "b\n")
        with tarfile.open(self.dir / "a.tgz", "w:gz") as archive:
            archive.add(self.write("t.txt", "tar\n"), "t.txt")
        with zipfile.ZipFile(self.dir / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("é.txt", "zip\n")
        self.stream(
            *("-input", "in", "in2", "-file", "src/map.sh", "-mapper", "src/map.sh", "-reducer", "NONE"),
            *("-files", "src/stop.txt#stop,pkg", "-archives", "a.tgz#lib,data.zip"),
            *("--exact-lines", "--scratch", "scratch", "--slots", 1),
        )
        self.assertEqual(self.result(), b"stop\ntar\nzip\npackage\ndata.zip\nlib\nmap.sh\npkg\nstop\n" * 2)
        self.assertEqual(list((self.dir / "scratch").iterdir()), [])
        self.assertTrue((self.dir / "pkg/p").exists())

    def test_what_is_too_large_to_travel_is_shipped_from_a_hadoop_archive_too(self):
        large = "x" * 17_000_000
        self.write("tree/sub/deep/small", "abc")
        with tarfile.open(self.dir / "tree/a.tar", "w") as archive:
            archive.add(self.write("tree/large", large), "packed")
        self.faro("archive", "-archiveName", "a.har", "-p", "tree", ".")
        har = f"har://{self.dir}/a.har"
        self.stream(
            *("-files", f"{har}/large,{har}/sub", "-archives", f"{har}/a.tar#lib", "-reducer", "NONE"),
            *("-mapper", "stat -L -c %s large lib/packed sub/deep/small", "--exact-lines"),
        )
        self.assertEqual(self.result(), b"17000000\n17000000\n3\n")

    def test_an_archive_stays_in_its_directory(self):
        link = tarfile.TarInfo("up")
        link.type, link.linkname = tarfile.SYMTYPE, str(self.dir)
        for number, name in enumerate(["../../../escaped", f"{self.dir}/escaped", "up/escaped"]):
            with tarfile.open(self.dir / "a.tar", "w") as archive:
                archive.addfile(link)
                archive.addfile(tarfile.TarInfo(name), io.BytesIO())
            run = self.stream("-archives", "a.tar", "-mapper", "cat", "--scratch", "scratch", output=f"out{number}", status=1)
            self.assertIn("cannot unpack", run.stderr)
            self.assertEqual(list(self.dir.rglob("escaped")), [])

    def test_stopping_leaves_no_script_or_directory(self):
        self.script("map.sh", f"#!/bin/sh\nsleep 600 &\ntouch '{self.dir}/started'\nwait\n")
        run = self.start("-np", 2, "streaming", "-input", "in", "-output", "out", "-file", "map.sh",
                         "-mapper", "map.sh", "--scratch", "scratch")
        wait_until((self.dir / "started").exists, "the mapper")
        run.process.send_signal(signal.SIGINT)
        self.finish(run, status=75)
        self.assertEqual(list((self.dir / "scratch").iterdir()), [])

    def test_a_silent_script_times_out(self):
        run = self.stream("-mapper", "sleep 600", "--task-timeout", "300ms", "--max-attempts", 1, status=1)
        self.assertIn("timed out", run.stderr)


class InTheStore(StreamingTest):
    def test_bare_paths_shipped_files_and_side_files(self):
        store = {"env": {"FARO_STORE": str(self.dir / "store")}}
        self.write("home/a", "a\n")
        self.write("home/b", "b\n")
        self.write("home/lib/table", "t\n")
        self.write("local", "c\n")
        self.script("reduce.sh", 'cat; echo side > "${mapreduce_task_output_dir#file:}/note"\n')
        self.faro("fs", "-put", "home", "/home", **store)
        self.faro("fs", "-put", "home/b", "relative", **store)
        self.stream(
            *("-fs", "hdfs:///", "-input", f"/home/{{a,b}},relative,file://{self.dir}/local", "-reducer", "reduce.sh"),
            *("-files", "hdfs:///home/lib,hdfs:///home/a#one,reduce.sh", "-mapper", "cat - lib/table one"),
            ranks=2,
            **store,
        )
        text = self.faro("fs", "-cat", "out/part-00000", "out/note", **store).stdout
        self.assertEqual(text.split(), [*"aaaaabbctttt", "side"])


class OnAServer(ServerTest):
    def test_a_job_never_gets_the_shipped_file_of_an_earlier_one(self):
        server = self.serve("--slots", 1)
        for version in "one", "two":
            self.write("words", f"{version}\t\n")
            self.faro("submit", "streaming", "-input", "words", "-output", version, "-files", "words", "-mapper", "cat words")
            self.assertEqual(parts(self.dir / version), {"part-00000": f"{version}\t\n".encode()})
        self.stop(server)
