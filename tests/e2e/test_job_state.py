"""faro/memory.h: a job's share of memory, cached state and indexes; and setups that are costly."""

import random
import re

from harness import parts
from test_api import JobTest

MIB = 1 << 20


class Share(JobTest):
    def test_it_is_a_part_of_the_slots_memory(self):
        code = "MAP { return faro_emit_long(task, line, faro_memory(task)); }"
        shares = [
            int(self.output(code, f".map = map, .value_type = FARO_LONG, {fields}", "a\n", "--memory=32M").split()[1])
            for fields in (".reducers = 1", ".memory_percent = 25", ".reducers = FARO_MAP_ONLY")
        ]
        self.assertEqual(shares[:2], [0, shares[2] // 4])
        self.assertTrue(MIB <= shares[2] <= 2 * MIB, shares)
        self.assert_refused("not from 0 to 50", "", ".memory_percent = 51")


class Cache(JobTest):
    CODE = """
        void *make(faro_task *task)
        {
            faro_count(task, "Made", "times", 1);
            faro_put_text(task, "lost");
            puts("making");
            return strdup(faro_param(task, "word", "none"));
        }
        void release(void *word) { puts("releasing"); free(word); }
        MAP
        {
            faro_put(task, line);
            const char *word = faro_cached(task, make, release);
            return faro_emit(task, faro_take(task), faro_text(word));
        }"""

    def test_it_is_made_once_and_leaves_no_trace(self):
        output = self.output(self.CODE, ".map = map", "a\n" * 50, "--split-size=2", "--slots=1", "--json")
        self.assertEqual(output, "a\tnone\n" * 50)
        self.assertEqual(self.last.stderr.count("making"), 1)
        self.assertNotIn("Made", self.last.json["counters"])

    def test_each_step_of_a_chain_has_its_own(self):
        code = self.CODE + """
            int drive(faro_task *driver)
            {
                faro_set_param(driver, "word", "first");
                faro_data *first = faro_run(driver, "job", faro_input(driver, 0));
                faro_set_param(driver, "word", "second");
                return faro_finish(driver, "job", first);
            }"""
        self.assertEqual(self.output(code, ".map = map, .drive = drive", "a\n", "--slots=1"), "first\tsecond\n")
        self.assertEqual(re.findall("making|releasing", self.last.stderr), ["making", "releasing", "making"])

    def test_a_failed_attempt_leaves_nothing(self):
        code = """
            void *make(faro_task *task) { return calloc(1, 1); }
            MAP
            {
                char *is_spoilt = faro_cached(task, make, free);
                if (!unlink("fail-once"))
                    return *is_spoilt = 1;
                return faro_emit(task, line, faro_text(*is_spoilt ? "spoilt" : "fresh"));
            }"""
        self.write("fail-once", "")
        self.assertEqual(self.output(code, ".map = map", "a\n", "--slots=1"), "a\tfresh\n")

    def test_making_cannot_emit(self):
        code = """
            void *make(faro_task *task) { faro_emit(task, FARO_EMPTY, FARO_EMPTY); return task; }
            MAP { return !faro_cached(task, make, NULL); }"""
        self.assert_refused("can emit", code, ".map = map")


class Index(JobTest):
    CODE = """
        MAP
        {
            faro_index **index = faro_state(task);
            faro_bytes key = {line.data + 1, line.size - 1}, value;
            if (!*index)
                *index = faro_index_new(task, faro_param_long(task, "memory", 0));
            if (*line.data == '+')
                return faro_index_add(task, *index, key, offset);
            if (*line.data == '-')
                return faro_index_clear(*index), 0;
            faro_values *found =
                *line.data == '?' ? faro_index_find(task, *index, key) : faro_index_records(task, *index);
            while (faro_next_value(found, &value))
                faro_emit(task, faro_long(faro_value_key(found).size), value);
            return faro_next_value(found, &value);
        }
        HOOK(cleanup) { faro_index_free(*(faro_index **)faro_state(task)); return 0; }"""
    FIELDS = (
        ".map = map, .map_cleanup = cleanup, .state_size = sizeof(void *), .reducers = FARO_MAP_ONLY,"
        ".key_type = FARO_LONG, .value_type = FARO_LONG"
    )

    def test_it_agrees_with_a_dictionary_in_any_memory(self):
        pick, lines, expected, offset = random.Random(1), [], [], 0
        # Long keys make the index of pages overflow too, and the longest exceed the whole memory.
        for count, widths in (40000, [0, 1, 6, 7, 8, 20]), (0, [1]), (3000, [900]), (30, [1, 70000]), (3, [2]):
            keys = ["x" * pick.choice(widths) + str(pick.randrange(count + 1))[: pick.randrange(7)] for _ in range(count + 9)]
            table = {}
            for key in keys[:count]:
                table.setdefault(key, []).append(f"{len(key)}\t{offset}\n")
                offset += len(key) + 2
            sought = [*dict.fromkeys(keys[-1000:]), "", "w", "y"]
            reads = ["*", *("?" + key for key in sought), "*", "-"]
            lines += ["+" + key for key in keys[:count]] + reads
            offset += sum(len(line) + 1 for line in reads)
            expected += [line for key in sorted(table) + sought + sorted(table) for line in table.get(key, [])]
        for memory in 0, 300_000, 100 * MIB:
            output = self.output(self.CODE, self.FIELDS, "\n".join(lines), "-D", f"memory={memory}", "--split-size=1G")
            self.assertTrue(output == "".join(expected), memory)

    def test_adding_after_reading_is_refused(self):
        self.assert_refused("must be cleared before adding", self.CODE, self.FIELDS, "+a\n?a\n+b\n")


class CostlySetup(JobTest):
    def count_splits(self, setup, fields, *options):
        """Of 20 MiB, beside a table of 300 KiB."""
        self.write("table", "k\n" + ("t" * 99 + "\n") * 3000)
        code = f"""
            HOOK(visit) {{ return 0; }}
            void *read_once(faro_task *task) {{ faro_read_table(task, 0, visit); return task; }}
            HOOK(setup) {{ faro_emit_long(task, faro_text("splits"), 1); return {setup}; }}
            MAP {{ return 0; }}
            int pass(faro_task *task, faro_bytes offset, faro_bytes row) {{ return faro_emit(task, row, row); }}
            FARO_JOB(copy, .map = pass, .reducers = FARO_MAP_ONLY);
            HOOK(drive)
            {{
                faro_broadcast(task, faro_run(task, "copy", faro_input(task, 0)));
                return faro_finish(task, "job", faro_input(task, 1));
            }}"""
        fields += ", .map_setup = setup, .map = map, .value_type = FARO_LONG, .reduce = faro_sum"
        self.run_job(code, fields, "k\n" + ("r" * 1023 + "\n") * 20 * 1024, *options, "table")
        return int(b"".join(parts(self.dir / "out").values()).split()[1])

    def test_default_splits_are_longer_if_each_reads_a_table(self):
        csv, reads = '.input_format = "csv"', "faro_read_table(task, 0, visit)"
        self.assertEqual(self.count_splits("0", csv), 21)
        self.assertEqual(self.count_splits("!faro_cached(task, read_once, NULL)", csv), 21)
        self.assertEqual(self.count_splits(reads, csv), 11)
        self.assertEqual(self.count_splits(reads, csv, "--split-size=1M"), 21)

    def test_and_if_each_gets_a_broadcast(self):
        self.assertEqual(self.count_splits("0", ".drive = drive"), 10)
