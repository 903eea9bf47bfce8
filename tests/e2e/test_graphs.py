"""Steps that read several inputs and a broadcast, and that run side by side."""

from graph_model import JOIN, LEFT, TOTAL, TWICE, UNSAVED, GraphTest
from harness import FaroTest, parts


class Diamond(GraphTest):
    def test_the_answer_is_the_same_everywhere(self):
        cases = (
            (0,),
            (0, "--slots", 1, *UNSAVED),
            (3, *UNSAVED, "--shuffle", "alltoall"),
            (2, *UNSAVED, "--memory", "32M", "-D", "mapreduce.map.output.compress=true"),
        )
        for number, (ranks, *options) in enumerate(cases):
            with self.subTest(ranks=ranks, options=options):
                self.assert_right(self.start_graph(ranks, *options, output=f"out{number}"), f"out{number}")

    def test_independent_steps_run_side_by_side(self):
        (self.dir / "meeting").mkdir()
        self.assert_right(self.start_graph(0, "--slots", 2, "--split-size", "1M", "-D", "meet=meeting"))
        self.assertEqual({path.name for path in (self.dir / "meeting").iterdir()}, {"left", "right"})

    def test_the_log_and_the_report_have_the_edges(self):
        self.assert_right(self.start_graph(0))
        (job,) = self.logged("job", JOIN)
        one_to_one = [{"edge": "one-to-one", **source} for source in ({"step": LEFT}, {"argument": 2}, {"step": TWICE})]
        self.assertEqual(job["inputs"], [*one_to_one, {"edge": "broadcast", "step": TOTAL}])
        self.assertEqual(job["shuffle"], "sorted")
        self.assertNotIn("shuffle", self.logged("job", TWICE)[0])
        self.faro("report", "out", "-o", "report.html")
        self.assertIn("broadcast", (self.dir / "report.html").read_text())


DRIVER = """
#include <faro.h>
#include <stdio.h>
static int fail(faro_task *task) { return faro_reject(task, "as asked"); }
static int peek(faro_task *task) { faro_broadcast_records(task); return 0; }
static int label(faro_task *task, faro_bytes key, faro_bytes value) {
    const faro_columns *column = faro_find_columns(task, faro_input_number(task), "name");
    faro_bytes name = faro_fields(task, column);
    return faro_emit_long(task, faro_text(name.data), faro_union_index(task));
}
static int noise(faro_task *task, faro_bytes key, faro_bytes value) {
    static char text[100000];
    FILE *random = fopen("/dev/urandom", "r");
    for (size_t i = 0; i < sizeof text; i++) text[i] = 'a' + getc(random) %% 26;
    fclose(random);
    return faro_emit(task, key, (faro_bytes){text, sizeof text});
}
FARO_JOB(noisy, .map = noise);
FARO_JOB(copy);
FARO_JOB(failing, .map_setup = fail);
FARO_JOB(peeking, .reduce_setup = peek);
FARO_JOB(labels, .map = label, .value_type = FARO_LONG, .input_format = "csv", .reducers = FARO_MAP_ONLY);
static int drive(faro_task *d) { faro_data *a = faro_input(d, 0), *b = faro_input(d, 1); %s }
FARO_JOB(main, .drive = drive);
"""


class Drivers(FaroTest):
    def drive(self, code, *inputs, status=0):
        self.write("job.c", DRIVER % code)
        self.write("a", "x\t1\ny\t2\n")
        self.write("b", "x\t3\n")
        return self.faro("run", "job.c", *(inputs or ("a", "b")), "out", status=status)

    def output(self):
        return b"".join(parts(self.dir / "out").values())

    def test_values_come_in_the_order_of_the_union(self):
        self.drive('return faro_finish(d, "copy", faro_union(d, b, a));')
        self.assertEqual(self.output(), b"x\t3\nx\t1\ny\t2\n")

    def test_a_step_can_be_in_a_union_twice_and_be_released_while_it_is_read(self):
        self.drive(
            """faro_data *once = faro_start(d, "copy", b);
            faro_data *twice = faro_start(d, "copy", faro_union(d, once, once));
            faro_release(once);
            return faro_finish(d, NULL, faro_union(d, twice, once));"""
        )
        self.assertEqual(self.output(), b"x\t3\n" * 3)

    def test_a_union_has_the_size_the_counters_and_the_records_of_its_members(self):
        run = self.drive(
            """faro_data *both = faro_union(d, faro_start(d, "copy", b), faro_start(d, "copy", a));
            printf("%d %d\\n", (int)faro_data_size(both),
                   (int)faro_data_counter(both, "Map-Reduce Framework", "MAP_INPUT_RECORDS"));
            faro_values *records = faro_data_records(both);
            for (faro_bytes value; faro_next_value(records, &value);) printf("%.1s", value.data);
            puts("");
            return faro_finish(d, NULL, both);"""
        )
        self.assertIn("12 3\n312\n", run.stderr)

    def test_a_random_step_that_is_released_and_used_again_is_the_same_for_all(self):
        self.drive(
            """faro_data *noisy = faro_run(d, "noisy", b), *first = faro_run(d, "copy", noisy);
            faro_release(noisy);
            return faro_finish(d, NULL, faro_union(d, first, faro_run(d, "copy", noisy)));"""
        )
        first, second = self.output().splitlines()
        self.assertTrue(first == second and len(first) > 100000)

    def test_tables_in_a_union_keep_their_own_columns(self):
        self.write("p.csv", "name,age\nann,3\n")
        self.write("q.csv", "id,name\n1,unused\n")
        self.write("r.csv", "city,zip,name\nrome,1,bob\n")
        self.drive('return faro_finish(d, "labels", faro_union(d, faro_input(d, 2), a));', "p.csv", "q.csv", "r.csv")
        self.assertEqual(self.output(), b"bob\t0\nann\t1\n")

    def test_a_step_that_nobody_waits_for_still_fails_the_job(self):
        run = self.drive('faro_start(d, "failing", a); return faro_finish(d, "copy", b);', status=1)
        self.assertIn("in step 1 (failing)", run.stderr)
        self.assertFalse((self.dir / "out" / "_SUCCESS").exists())

    def test_misuse_is_named(self):
        for number, (words, code) in enumerate(
            (
                ("an INPUT argument twice", "faro_union(d, a, faro_input(d, FARO_ALL_INPUTS));"),
                ("gave faro_union no data", "faro_union(d, a, faro_input(d, 5));"),
                ("not files or a union", "faro_broadcast(d, a);"),
                ("for the maps of a job", 'faro_broadcast(d, faro_run(d, "copy", a)); faro_run(d, "peeking", b);'),
                ("at most 1000 members", 'a = faro_run(d, "copy", a); for (int i = 0; i < 20; i++) a = faro_union(d, a, a);'),
            )
        ):
            with self.subTest(words=words):
                self.assertIn(words, self.drive(code + " return 0;", status=1).stderr)
                if (self.dir / "out").exists():
                    (self.dir / "out").rename(self.dir / f"out{number}")
