"""The job API of faro.h, through `faro run job.c`."""

import math
import os
import random
import shutil
import subprocess
from textwrap import dedent

from harness import ROOT, FaroTest, events, parts

PRELUDE = """\
#include <faro.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define MAP int map(faro_task *task, faro_bytes offset, faro_bytes line)
#define REDUCE int reduce(faro_task *task, faro_bytes key, faro_values *values)
#define COMBINE int combine(faro_task *task, faro_bytes key, faro_values *values)
#define HOOK(name) int name(faro_task *task)
#define PARTITION int partition(faro_task *task, faro_bytes key, int reducers)
const char *string(faro_bytes bytes)
{
    static char text[100];
    snprintf(text, sizeof text, "%.*s", (int)bytes.size, bytes.data);
    return text;
}
"""

SAMPLE = """\
#include <faro.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    for (faro_bytes word; faro_next_word(&line, &word);)
        faro_emit_long(task, word, 1);
    return 0;
}

FARO_JOB(wordcount, .map = map, .value_type = FARO_LONG, .combine = faro_sum, .reduce = faro_sum);
"""

LONG_MAX, LONG_MIN = 2**63 - 1, -(2**63)


class JobTest(FaroTest):
    def run_job(self, code, fields, text="a\n", *options, launcher=(), **expectations):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.write("job.c", f"{PRELUDE}{dedent(code)}\nFARO_JOB(job, {fields});\n")
        self.write("in", text)
        return self.faro(*launcher, "run", "job.c", *options, "in", "out", **expectations)

    def output(self, *job, **options):
        self.last = self.run_job(*job, **options)
        return "".join(self.parts())

    def parts(self):
        return [part.decode() for part in parts(self.dir / "out").values()]

    def assert_refused(self, words, *job):
        """The job fails with these words, and without trying again."""
        with self.subTest(words):
            run = self.run_job(*job, status=1)
            self.assertEqual(run.stderr.count(words), 1, run.stderr)
            self.assertNotIn(" times, last", run.stderr)
            self.assertFalse((self.dir / "out" / "_SUCCESS").exists())


class Compiling(JobTest):
    def setUp(self):
        super().setUp()
        self.write("in", "b a b\n")

    def assert_counted(self):
        self.assertEqual(self.parts(), ["a\t1\nb\t2\n"])

    def test_the_sample_job_compiles_without_a_warning(self):
        self.write("my dir/count words.c", SAMPLE)
        environment = {"CFLAGS": "-std=c11 -pedantic -Werror", "TMPDIR": str(self.dir / "tmp")}
        (self.dir / "tmp").mkdir()
        run = self.faro("-np", 2, "run", "my dir/count words.c", "in", "out", env=environment)
        self.assertNotIn("warning", run.stderr)
        self.assert_counted()
        self.assertEqual(os.listdir(self.dir / "tmp"), [])

    def test_a_shared_object(self):
        self.write("job.c", SAMPLE)
        command = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "job.c", "-o", "job.so"]
        subprocess.run(command, cwd=self.dir, check=True)
        self.faro("-np", 2, "run", "job.so", "in", "out", env={"CC": "false"})
        self.assert_counted()

    def test_the_file_name_picks_one_of_several_jobs(self):
        self.write("wordcount.c", SAMPLE + "FARO_JOB(other, .reducers = 1);")
        self.faro("run", "wordcount.c", "in", "out")
        self.assert_counted()

    def test_a_job_may_be_called_streaming(self):
        self.write("streaming.c", SAMPLE.replace("wordcount", "streaming"))
        self.faro("run", "streaming.c", "in", "out")
        self.assert_counted()

    def test_a_warning_is_shown(self):
        self.write("job.c", SAMPLE + "static int forgotten;")
        self.assertRegex(self.faro("run", "job.c", "in", "out").stderr, "warning.*forgotten")

    def test_jobs_that_cannot_be_loaded(self):
        undefined = "int absent(faro_task *); FARO_JOB(job, .check = absent);"
        newer = "faro_job job = {99, sizeof job, \"job\"};\n"
        newer += "__attribute__((constructor)) void enter(void) { faro_register(&job); }"
        crashing = """#include <signal.h>
            __attribute__((constructor)) void enter(void) { signal(SIGABRT, SIG_DFL); __builtin_abort(); }"""
        for name, content, pattern in (
            ("typo.c", SAMPLE.replace("word, 1", "wrod, 1"), r"typo\.c:6:\d+: error.*wrod"),
            ("swapped.c", SAMPLE.replace(".map =", ".reduce ="), "incompatible"),
            ("none.c", "int x;", "defines no job"),
            ("two.c", SAMPLE + "FARO_JOB(other, .reducers = 1);", "none is named two"),
            ("undefined.c", "#include <faro.h>\n" + undefined, "undefined symbol: absent"),
            ("newer.c", "#include <faro.h>\n" + newer, "built for a newer Faro"),
            ("crashing.c", crashing, "while loading.*signal 6"),
            ("text.so", "not a library", "text.so: cannot load the job"),
            ("empty.so", "", "empty file"),
        ):
            with self.subTest(name):
                self.write(name, content)
                self.assertRegex(self.faro("run", name, "in", "out", status=1).stderr, pattern)
                self.assertFalse((self.dir / "out").exists())

    def test_a_missing_job_or_compiler(self):
        run = self.faro("run", "job.c", "in", "out", status=1)
        self.assertIn("cannot read the job job.c: No such file", run.stderr)
        self.write("job.c", SAMPLE)
        run = self.faro("run", "job.c", "in", "out", status=1, env={"CC": "no-such-cc"})
        self.assertIn("cannot start no-such-cc", run.stderr)


class Mapping(JobTest):
    def test_map_gets_offsets_lines_and_the_file(self):
        code = """MAP { faro_emit(task, offset, faro_text(faro_input_file(task)));
                        return faro_emit(task, offset, line); }"""
        fields = ".map = map, .key_type = FARO_LONG, .reducers = FARO_MAP_ONLY"
        path = self.dir / "in"
        self.assertEqual(
            self.output(code, fields, "z\r\n\nlast"),
            f"0\t{path}\n0\tz\n3\t{path}\n3\t\n4\t{path}\n4\tlast\n",
        )
        self.assertEqual(list(parts(self.dir / "out")), ["part-m-00000"])

    def test_batches_are_whole_lines_that_tile_the_file(self):
        code = """
            int batch(faro_task *task, faro_bytes offset, faro_bytes lines)
            {
                const char *start = lines.data;
                for (faro_bytes line; faro_next_line(&lines, &line);)
                    faro_emit(task, faro_long(faro_as_long(offset) + (line.data - start)), line);
                return 0;
            }"""
        fields = ".map_batch = batch, .key_type = FARO_LONG"
        text = "".join(f"{number:08}\r\n" for number in range(200000))
        output = self.output(code, fields, text, "--split-size=999999", "--json")
        self.assertTrue(output == "".join(f"{n * 10}\t{n:08}\n" for n in range(200000)))
        self.assertEqual(self.last.counter("MAP_INPUT_RECORDS"), 200000)

    def test_the_default_map_follows_the_types(self):
        for fields, expected in (
            (".reducers = 1", "a\t\nb\t1\t2\n"),
            (".value_type = FARO_NONE", "a\nb\t1\t2\n"),
            (".key_type = FARO_NONE", "b\t1\t2\na\n"),
            (".key_type = FARO_LONG", "0\tb\t1\t2\n6\ta\n"),
        ):
            with self.subTest(fields):
                self.assertEqual(self.output("", fields, "b\t1\t2\na\n"), expected)

    def test_no_reducers_skips_combine_and_reduce(self):
        code = "MAP { return faro_emit_long(task, line, 1); }"
        fields = ".map = map, .value_type = FARO_LONG, .combine = faro_sum, .reduce = faro_sum"
        self.run_job(code, fields, "b\nb\na\na\n", "--reducers=0", "--split-size=5")
        self.assertEqual(self.parts(), ["b\t1\nb\t1\na\t1\n", "a\t1\n"])

    def test_fixed_records_raw_output_and_separators(self):
        fields = '.input_format = "fixed", .record_size = 3, .value_type = FARO_NONE'
        self.assertEqual(self.output("", fields, "z\nzabc", "--output-format=raw"), "abcz\nz")
        separator = "-Dmapreduce.output.textoutputformat.separator=, "
        self.assertEqual(self.output("", ".reducers = 1", "k\tv\n", separator), "k, v\n")

    def test_hooks_run_once_an_attempt_with_fresh_state(self):
        code = """
            int note(faro_task *task, const char *key)
            {
                return faro_emit_long(task, faro_text(key), *(int64_t *)faro_state(task));
            }
            HOOK(map_setup) { return note(task, "map_setup") || faro_input_file(task); }
            MAP { ++*(int64_t *)faro_state(task); return 0; }
            HOOK(map_cleanup) { return note(task, "map_cleanup") || faro_input_file(task); }
            HOOK(reduce_setup) { return note(task, "reduce_setup"); }
            REDUCE { ++*(int64_t *)faro_state(task); return faro_sum(task, key, values); }
            HOOK(reduce_cleanup) { return note(task, "reduce_cleanup"); }
            PARTITION { return 0; }"""
        names = "map_setup map map_cleanup reduce_setup reduce reduce_cleanup partition".split()
        fields = "".join(f".{name} = {name}, " for name in names)
        fields += ".state_size = 8, .value_type = FARO_LONG, .reducers = 2"
        self.run_job(code, fields, "a\n" * 6, "--split-size=4", "--slots=1")
        self.assertEqual(
            self.parts(),
            [
                "reduce_setup\t0\nmap_cleanup\t6\nmap_setup\t0\nreduce_cleanup\t2\n",
                "reduce_setup\t0\nreduce_cleanup\t0\n",
            ],
        )


class Reducing(JobTest):
    def test_held_values_last_until_reduce_returns(self):
        code = """
            static int count_held(faro_task *task, faro_bytes key)
            {
                int64_t count = 0;
                faro_bytes value;
                for (faro_values *held = faro_held(task); faro_next_value(held, &value);)
                    count++;
                return faro_emit_long(task, key, count);
            }
            REDUCE
            {
                for (faro_bytes value; faro_next_value(values, &value);)
                    if (value.size)
                        faro_hold(task, value);
                return count_held(task, key);
            }
            int cleanup(faro_task *task) { return count_held(task, faro_text("end")); }
        """
        too_many_for_memory = f"c\t{'x' * 1000}\n" * 3000
        text = "a\t1\na\t2\nb\n" + too_many_for_memory + "d\ne\t1\nf\t1\n"
        fields = ".reduce = reduce, .reduce_cleanup = cleanup, .output_value_type = FARO_LONG"
        counts = "a\t2\nb\t0\nc\t3000\nd\t0\ne\t1\nf\t1\nend\t0\n"
        self.assertEqual(self.output(code, fields, text), counts)

    def test_values_come_in_input_order_from_all_ranks(self):
        text = "".join(f"k\t{number}\n" for number in range(99, 9, -1))
        for exchange in "pull", "alltoall":
            options = "--split-size=5", "--shuffle", exchange
            output = self.output("", ".reducers = 1", text, *options, launcher=("-np", 3))
            self.assertEqual(output, text)

    def test_reduce_may_stop_early_or_read_past_the_end(self):
        code = """
            REDUCE
            {
                faro_bytes value;
                for (int left = atoi(string(key)); left > 0; left--)
                    if (faro_next_value(values, &value))
                        faro_emit(task, key, value);
                return 0;
            }"""
        text = "".join(f"{key}\t{value}\n" for value in "xy" for key in "0159")
        output = self.output(code, ".reduce = reduce", text, "--json")
        self.assertEqual(output, "1\tx\n5\tx\n5\ty\n9\tx\n9\ty\n")
        self.assertEqual(self.last.counter("REDUCE_INPUT_GROUPS"), 4)

    def test_a_combiner_may_keep_the_first_value_or_none(self):
        code = """
            COMBINE
            {
                faro_bytes first;
                faro_next_value(values, &first);
                return *key.data == '-' ? 0 : faro_emit(task, key, first);
            }"""
        text = "".join(f"{key}\t{value}\n" for value in range(1000) for key in "-ab")
        fields = ".combine = combine, .reduce = combine"
        self.assertEqual(self.output(code, fields, text, "--json"), "a\t0\nb\t0\n")
        self.assertEqual(self.last.counter("REDUCE_INPUT_RECORDS"), 2)

    def test_a_combiner_is_never_entered_twice(self):
        code = """
            MAP { return faro_emit(task, (faro_bytes){line.data, 3}, line); }
            COMBINE
            {
                bool *is_inside = faro_state(task);
                if (*is_inside)
                    return faro_reject(task, "entered twice");
                *is_inside = true;
                for (faro_bytes value; faro_next_value(values, &value);)
                    faro_emit(task, key, value);
                return *is_inside = false;
            }"""
        lines = [f"{number % 100:03}{number:0200}\n" for number in range(20000)]
        fields = ".map = map, .combine = combine, .reduce = combine, .state_size = 1"
        output = self.output(code, fields, "".join(lines), "--memory=32M", "--reducers=1")
        self.assertTrue(output == "".join(f"{line[:3]}\t{line}" for line in sorted(lines)))

    def test_a_partitioner_under_a_combiner_sees_each_record_and_its_splits_state(self):
        code = """
            MAP { *(int *)faro_state(task) = line.data[0] - '0'; return faro_emit_long(task, faro_text("k"), 1); }
            PARTITION { return *(int *)faro_state(task); }
            COMBINE { return key.size == 1 ? faro_sum(task, key, values) : faro_reject(task, "another key"); }"""
        text = "0\n" * 3000 + "1\n2\n" * 1000 + "2\n" * 2000
        for combine in "faro_sum", "combine":
            for slots in 1, 3:
                fields = f".map = map, .partition = partition, .combine = {combine}, .reduce = faro_sum"
                fields += ", .value_type = FARO_LONG, .state_size = sizeof(int), .reducers = 3"
                self.output(code, fields, text, "--json", "--split-size=1K", f"--slots={slots}")
                self.assertEqual(self.parts(), ["k\t3000\n", "k\t1000\n", "k\t3000\n"])
                self.assertLess(self.last.counter("REDUCE_INPUT_RECORDS"), 50)

    def test_a_partitioner(self):
        code = "PARTITION { return (int)key.size % reducers; }"
        self.run_job(code, ".partition = partition, .reducers = 3", "bb\na\nccc\nd\n")
        self.assertEqual(self.parts(), ["ccc\t\n", "a\t\nd\t\n", "bb\t\n"])

    def test_keys_that_a_comparator_ties_are_one_group_in_input_order(self):
        code = """
            int fold_case(faro_bytes a, faro_bytes b) { return (*b.data | 32) - (*a.data | 32); }
            REDUCE
            {
                for (faro_bytes value; faro_next_value(values, &value);)
                    faro_emit(task, key, faro_value_key(values));
                return 0;
            }"""
        output = self.output(code, ".compare = fold_case, .reduce = reduce", "a\nB\nA\nb\n")
        self.assertEqual(output, "B\tB\nB\tb\na\ta\na\tA\n")

    def test_keys_that_a_comparator_ties_meet_among_several_reducers(self):
        code = """
            #include <strings.h>
            int fold_case(faro_bytes a, faro_bytes b) { return strncasecmp(a.data, b.data, 2); }
            MAP { return faro_emit_long(task, line, 1); }"""
        fields = ".map = map, .compare = fold_case, .value_type = FARO_LONG, .reduce = faro_sum"
        words = [a + b for a in "abcdefg" for b in "xyz"]
        text = "".join(f"{word}\n{word.upper()}\n{word.title()}\n" for word in words)
        output = self.output(code, fields, text, "--reducers=3")
        self.assertEqual(output, "".join(f"{word}\t3\n" for word in words))
        self.assertEqual(list(map(bool, self.parts())), [True] * 3)

    def test_secondary_sort(self):
        code = """
            int by_letter(faro_bytes a, faro_bytes b) { return *a.data - *b.data; }
            int newest_first(faro_bytes a, faro_bytes b)
            {
                return by_letter(a, b) ? by_letter(a, b) : faro_compare(b, a);
            }
            PARTITION { return (*key.data - 'a') * reducers / 26; }
            REDUCE
            {
                char years[2000] = "";
                for (faro_bytes value; faro_next_value(values, &value);)
                    strcat(years, string(faro_value_key(values)) + 1);
                return faro_emit(task, key, faro_text(years));
            }"""
        letters, years = "abcdefghijklmnopqrstuvwxyz", [str(year) for year in range(1900, 2000)]
        text = "".join(f"{letter}{year}\n" for year in years for letter in letters)
        for fields, order in (
            (".partition = partition, .compare = newest_first", years[::-1]),
            (".total_order = true, .compare = newest_first", years[::-1]),
            (".total_order = true", years),
        ):
            with self.subTest(fields):
                fields += ", .group = by_letter, .reduce = reduce, .reducers = 5"
                self.assertEqual(
                    self.output(code, fields, text, "--split-size=1K"),
                    "".join(f"{letter}{order[0]}\t{''.join(order)}\n" for letter in letters),
                )
                self.assertEqual({bool(part) for part in self.parts()}, {True})

    def test_a_total_order_samples_what_map_emits_and_counts_nothing_twice(self):
        code = """MAP { faro_count(task, "my", "lines", 1);
                        return faro_emit(task, faro_long(-atol(string(line))), FARO_EMPTY); }"""
        fields = ".map = map, .key_type = FARO_LONG, .value_type = FARO_NONE, .total_order = true"
        text = "".join(f"{number}\n" for number in range(-500, 500))
        output = self.output(code, fields, text, "--reducers=4", "--json")
        self.assertEqual(output, "".join(f"{number}\n" for number in range(-499, 501)))
        # The shares are of bytes, and small numbers take fewer.
        self.assertEqual([part.count("\n") for part in self.parts()], [245, 253, 256, 246])
        self.assertEqual(self.last.counter("lines"), 1000)


class Types(JobTest):
    LONGS = [str(n) for n in (LONG_MIN, -257, -256, -1, 0, 119, 120, 255, 256, 2**32, LONG_MAX)]
    DOUBLES = "-Infinity -1.0E7 -0.5 -0.0 0.0 1.0E-4 0.1 3.0 1.0E300 Infinity NaN".split()
    NUMBERS = {
        "FARO_LONG": ("faro_long(atoll(string(line)))", LONGS),
        "FARO_DOUBLE": ("faro_double(atof(string(line)))", DOUBLES),
    }

    def test_numbers_sort_and_print_as_in_hadoop(self):
        for kind, (number, ordered) in self.NUMBERS.items():
            with self.subTest(kind):
                code = f"MAP {{ return faro_emit(task, {number}, {number}); }}"
                fields = f".map = map, .key_type = {kind}, .value_type = {kind}"
                output = self.output(code, fields, "\n".join(ordered[::-1]))
                self.assertEqual(output, "".join(f"{text}\t{text}\n" for text in ordered))

    def test_long_keys_are_hashed_as_long_writables(self):
        code = "MAP { return faro_emit(task, faro_long(atoll(string(line))), FARO_EMPTY); }"
        fields = ".map = map, .key_type = FARO_LONG, .value_type = FARO_NONE, .reducers = 3"
        self.run_job(code, fields, "0\n1\n2\n127\n-256\n")
        self.assertEqual(self.parts(), ["0\n", "-256\n1\n127\n", "2\n"])

    def test_reduce_has_output_types_of_its_own(self):
        code = """
            MAP { return faro_emit_long(task, faro_double(0.5), atol(string(line))); }
            REDUCE
            {
                int64_t count = 0, total = 0;
                for (int64_t value; faro_next_long(values, &value); count++)
                    total += value;
                return faro_emit_double(task, faro_long(count), faro_as_double(key) * total);
            }"""
        fields = """.map = map, .reduce = reduce, .key_type = FARO_DOUBLE, .value_type = FARO_LONG,
                    .output_key_type = FARO_LONG, .output_value_type = FARO_DOUBLE"""
        self.assertEqual(self.output(code, fields, "1\n2\n"), "2\t1.5\n")

    def fold(self, function, kind, numbers):
        code = f"MAP {{ return faro_emit(task, FARO_EMPTY, {self.NUMBERS[kind][0]}); }}"
        fields = f".map = map, .key_type = FARO_NONE, .value_type = {kind}"
        fields += f", .combine = {function}, .reduce = {function}"
        return code, fields, "\n".join(map(str, numbers)), "--split-size=45"

    def test_the_ready_made_reducers(self):
        for function, kind, numbers, result in (
            ("faro_min", "FARO_LONG", [5, -300, LONG_MAX, -2], "-300"),
            ("faro_max", "FARO_LONG", [-5, -300, LONG_MIN], "-5"),
            ("faro_sum", "FARO_LONG", [LONG_MAX] * 5 + [LONG_MIN] * 5, "-5"),
            ("faro_min", "FARO_DOUBLE", [0.5, -1.5, 7], "-1.5"),
            ("faro_max", "FARO_DOUBLE", [0.5, -1.5, 7], "7.0"),
            ("faro_sum", "FARO_DOUBLE", [0.5, -1.25, 7], "6.25"),
        ):
            with self.subTest(function=function, kind=kind):
                self.assertEqual(self.output(*self.fold(function, kind, numbers)), result + "\n")

    def test_the_ready_made_reducers_of_longs_on_many_keys(self):
        pick = random.Random(5)
        by_key = {f"k{n:03}": [pick.randint(-(1 << n % 60), 1 << n % 60) for _ in range(1 + n % 3)] for n in range(400)}
        by_key["k200"] = [LONG_MAX, LONG_MAX, LONG_MIN, -9]
        text = "".join(f"{key} {number}\n" for key, numbers in by_key.items() for number in numbers)
        code = """MAP { return faro_emit_long(task, (faro_bytes){line.data, 4},
                                              atoll(string((faro_bytes){line.data + 5, line.size - 5}))); }"""
        for function in sum, min, max:
            fields = f".map = map, .value_type = FARO_LONG, .reduce = faro_{function.__name__}"
            expected = "".join(f"{key}\t{function(numbers)}\n" for key, numbers in by_key.items())
            self.assertEqual(self.output(code, fields, text, "--json"), expected)
            counted = [self.last.counter(f"REDUCE_INPUT_{what}") for what in ("GROUPS", "RECORDS")]
            self.assertEqual(counted, [len(by_key), text.count("\n")])
        fields = ".map = map, .value_type = FARO_LONG, .reduce = faro_sum, .output_value_type = FARO_TEXT"
        self.assert_refused("needs .output_value_type = FARO_LONG", code, fields, "lone 7\n")

    def test_a_sum_of_doubles_is_rounded_once_at_any_memory(self):
        pick = random.Random(12)
        keys = [f"{n:05}" for n in range(30000)]
        spreads = [0, 5, 300]
        terms = [
            (key, pick.uniform(-1, 1) * 10.0 ** pick.randint(0, spreads[int(key) % 3]))
            for key in keys * 4 + keys[:9] * 2000
        ]
        by_key = {key: [] for key in keys}
        for key, term in terms:
            by_key[key].append(term)
        text = "".join(f"{key:<200}{term!r}\n" for key, term in terms)
        code = """
            MAP { return faro_emit_double(task, (faro_bytes){line.data, 200},
                                          atof(string((faro_bytes){line.data + 200, line.size - 200}))); }
            int by_hundreds(faro_bytes a, faro_bytes b) { return memcmp(a.data, b.data, 3); }
            REDUCE
            {
                for (double x; faro_next_double(values, &x);)
                    faro_emit_double(task, faro_value_key(values), x);
                return 0;
            }"""
        combined = set()
        for reduce in "faro_sum", "reduce, .group = by_hundreds":
            for options in ("--memory=32M", "--slots=1"), ("--memory=1G", "--split-size=1M"):
                fields = f".map = map, .value_type = FARO_DOUBLE, .combine = faro_sum, .reduce = {reduce}"
                lines = self.output(code, fields, text, "--json", "--reducers=1", *options).splitlines()
                sums = [(key, float(total)) for key, total in map(str.split, lines)]
                self.assertTrue(sums == [(key, math.fsum(by_key[key])) for key in keys], reduce)
                combined.add(self.last.counter("COMBINE_OUTPUT_RECORDS"))
        self.assertGreater(len(combined), 1)

    def test_a_sum_of_doubles_at_the_ends_of_their_range(self):
        for numbers, result in (
            ([1.5e308] * 7 + [-1.5e308] * 7 + [5e-324], "4.9E-324"),
            ([1e308, 1e308], "Infinity"),
            ([-1e308] * 9 + ["inf"], "Infinity"),
            (["inf", 1, "-inf"], "NaN"),
            ([-0.0, -0.0], "-0.0"),
            ([1, -1], "0.0"),
        ):
            self.assertEqual(self.output(*self.fold("faro_sum", "FARO_DOUBLE", numbers)), result + "\n")

    def test_a_sum_that_overflows_is_refused(self):
        for numbers in [LONG_MAX, 1], [LONG_MIN, -1]:
            job = self.fold("faro_sum", "FARO_LONG", numbers)
            self.assert_refused("sum does not fit in 64 bits", *job)


class Surroundings(JobTest):
    def test_parameters(self):
        code = """
            MAP
            {
                char text[200];
                sprintf(text, "%s|%lld|%g", faro_param(task, "s", "none"),
                        (long long)faro_param_long(task, "n", 7), faro_param_double(task, "x", .5));
                return faro_emit(task, FARO_EMPTY, faro_text(text));
            }"""
        job = code, ".map = map, .key_type = FARO_NONE", "a\n"
        self.assertEqual(self.output(*job), "none|7|0.5\n")
        options = "-D", "s=a=b 'c'", "-Dn=-12", "-D", "x=1e3"
        self.assertEqual(self.output(*job, *options, launcher=("-np", 2)), "a=b 'c'|-12|1000\n")
        self.assert_refused("parameter n must be a whole number, not '1.5'", *job, "-Dn=1.5")
        self.assert_refused("parameter x must be a number, not '1,5'", *job, "-Dx=1,5")

    def test_check_runs_before_anything_is_written(self):
        code = 'HOOK(check) { return faro_reject(task, "give -D %s", "size"); }'
        run = self.run_job(code, ".check = check", status=1)
        self.assertEqual(run.stderr, "faro: give -D size\n")
        self.assertFalse((self.dir / "out").exists())

    def test_counters_add_up_over_maps_and_reducers(self):
        code = """
            MAP { faro_count(task, "lines", string(line), 1); return faro_emit(task, line, line); }
            REDUCE { faro_count(task, "keys", "debt", -5000000000); return 0; }"""
        job = code, ".map = map, .reduce = reduce, .reducers = 2", b"a\nb\na\n\xff\n"
        run = self.run_job(*job, "--split-size=2", "--json", launcher=("-np", 2))
        self.assertEqual(run.json["counters"]["lines"], {"a": 2, "b": 1, "\\xff": 1})
        self.assertEqual(run.json["counters"]["keys"], {"debt": -15000000000})
        self.assertIn("keys, debt: -15,000,000,000", self.run_job(*job).stderr)

    def test_what_a_job_prints_reaches_stderr_and_never_stdout(self):
        code = 'MAP { printf("to stdout\\n"); fprintf(stderr, "no line end"); return 0; }'
        for launcher in (), ("-np", 2):
            run = self.run_job(code, ".map = map", launcher=launcher)
            self.assertIn("[map 0] to stdout\n[map 0] no line end\n", run.stderr)
            self.assertEqual(run.stdout, "")
            run = self.run_job(code, ".map = map", "a\n", "--json", launcher=launcher)
            self.assertEqual(run.json["status"], "succeeded")
            self.assertEqual(run.stderr, "[map 0] to stdout\n[map 0] no line end\n")
            printed = [event["printed"] for event in events(self.dir / "out") if "printed" in event]
            self.assertEqual(printed, ["to stdout\nno line end"])

    def test_a_flood_of_printing_is_bounded(self):
        code = 'MAP { for (int i = 0; i < 100000; i++) printf("%099d\\n", i); return 0; }'
        run = self.run_job(code, ".map = map")
        self.assertIn("99999\n", run.stderr)
        self.assertLess(len(run.stderr) + len(str(events(self.dir / "out"))), 200000)

    def test_a_job_inherits_nothing_of_mpi(self):
        code = """
            extern char **environ;
            MAP
            {
                for (char **entry = environ; *entry; entry++)
                    faro_emit(task, faro_text("variable"), faro_text(*entry));
                char path[40], target[300];
                for (int fd = 0; fd < 1024; fd++) {
                    sprintf(path, "/proc/self/fd/%d", fd);
                    ssize_t size = readlink(path, target, sizeof target);
                    if (size > 0)
                        faro_emit(task, faro_text("open"), (faro_bytes){target, (size_t)size});
                }
                return system("ls /proc/self/fd > descriptors");
            }"""
        with open(self.write("stray", "")) as stray:
            for launcher in (), ("-np", 2):
                options = {"launcher": launcher, "env": {"MINE": "1"}, "pass_fds": [stray.fileno()]}
                output = self.output(code, ".map = map", **options)
                self.assertIn("variable\tMINE=1\n", output)
                self.assertNotRegex(output, "variable\t(OMPI_COMM_|OMPI_FARO_|OMPI_MCA_ess|PMIX_[^M])|open\t.*(stray|/dev/shm)")
                self.assertEqual(output.count("open\tsocket:"), 1, "only the channel to the rank")
                self.assertEqual((self.dir / "descriptors").read_text().split(), list("0123"))

    def test_progress_keeps_a_slow_task_alive(self):
        code = """MAP { for (int i = 0; i < 250; i++) { usleep(10000); faro_progress(task); }
                        return faro_emit(task, line, line); }"""
        options = "--task-timeout=2s", "--max-attempts=1"
        self.assertEqual(self.output(code, ".map = map", "a\n", *options), "a\ta\n")


class Misuse(JobTest):
    def test_definitions(self):
        code = "MAP { return 0; } PARTITION { return 0; }"
        for words, fields in (
            ("both .map and .map_batch", ".map = map, .map_batch = map"),
            ("both .partition and .total_order", ".partition = partition, .total_order = true"),
            (".combine but no .reduce", ".combine = faro_sum"),
            ("output types of its own but no .reduce", ".output_key_type = FARO_LONG"),
            ("not a faro_type", ".key_type = 77"),
            ("negative .reducers", ".reducers = -2"),
            ("at most 100000 reducers", ".reducers = 100001"),
            ("needs .partition or .total_order", ".group = faro_compare, .reducers = 2"),
            ("'xml'", '.input_format = "xml"'),
            ("'xml'", '.output_format = "xml"'),
            ("fixed records need a size", '.input_format = "fixed"'),
            ("raw output format takes bytes", '.output_format = "raw", .key_type = FARO_LONG'),
            ("needs a .map", ".value_type = FARO_LONG"),
            ("needs a .map", ".key_type = FARO_DOUBLE"),
        ):
            self.assert_refused(words, code, fields)
            self.assertFalse((self.dir / "out").exists(), words)

    def test_in_map(self):
        for words, statement, fields in (
            ("faro_emit_long needs .value_type = FARO_LONG", "faro_emit_long(task, line, 1)", ""),
            ("faro_emit_double needs .value_type", "faro_emit_double(task, line, 1)", ""),
            (".key_type, FARO_LONG", "faro_emit(task, line, line)", ".key_type = FARO_LONG"),
            (".value_type, FARO_NONE", "faro_emit(task, line, line)", ".value_type = FARO_NONE"),
            ("as a FARO_LONG, which it is not", "faro_as_long(line)", ""),
            ("as a FARO_DOUBLE, which it is not", "faro_as_double(offset)", ""),
            ("the limit is", "faro_emit(task, line, (faro_bytes){line.data, -1})", ""),
            ("is Faro's own", 'faro_count(task, "Job Counters", "x", 1)', ""),
        ):
            self.assert_refused(words, f"MAP {{ {statement}; return 0; }}", f".map = map, {fields}")

    def test_too_many_counters_in_one_task_or_in_all(self):
        code = 'MAP { faro_count(task, "lines", string(line), 1); return 0; }'
        text = "".join(f"{number}\n" for number in range(1001))
        for size in "1M", "1K":
            self.assert_refused("1000 counters", code, ".map = map", text, "--split-size", size)

    def test_in_other_callbacks(self):
        emit = "return faro_emit(task, FARO_EMPTY, FARO_EMPTY);"
        partitioned = ".partition = partition, .reducers = 2"
        for words, code, fields in (
            ("can emit", f"HOOK(check) {{ {emit} }}", ".check = check"),
            ("can emit", f"PARTITION {{ {emit} }}", partitioned),
            ("partition returned 2, but", "PARTITION { return 2; }", partitioned),
            ("partition returned -1, but", "PARTITION { return -1; }", partitioned),
            ("faro_sum needs .value_type", "", ".reduce = faro_sum"),
            ("faro_max needs .value_type", "", ".reduce = faro_max"),
            (
                "faro_emit_long needs .output_value_type",
                "REDUCE { return faro_emit_long(task, key, 1); }",
                ".reduce = reduce",
            ),
        ):
            self.assert_refused(words, code, fields)

    def test_a_combiner_that_changes_the_key(self):
        code = """
            COMBINE
            {
                for (faro_bytes value; faro_next_value(values, &value);)
                    faro_emit(task, value, value);
                return 0;
            }"""
        for order in "", ".compare = faro_compare":
            fields = f".combine = combine, .reduce = combine, {order}"
            self.assert_refused("combine emitted a key other than", code, fields, "k\t1\nk\t2\n")
