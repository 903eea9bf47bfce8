"""A Python script's write under --follow, against the same script as a batch."""

import json
import os
import shutil
import signal
import sys
import tarfile
import textwrap
import time

from follow_harness import FollowTest
from harness import DATA, wait_until
from python_harness import ScriptTest, needs
from test_faults_base import IMPATIENT
from test_follow_faults import Writer
from test_store_base import seeded

needs("faro")

JOB = "run", "job.py"
PRELUDE = "import sys, faro\nfrom operator import add\nsource, out = sys.argv[1:3]\nlines = faro.read_text(source)\n"
COUNT = "lines.flat_map(str.split).count_by_value().write_kv(out)"

# What made tests/data/followed-python.tar.gz, from the lines True, 'a', 'a' and (2.0, None).
SAMPLE = """
    import collections
    Total = collections.namedtuple("Total", "count lines")
    lines.map(eval).count_by_value().write_text("counts")
    pairs = lines.map(lambda line: (eval(line), Total(1, {line})))
    totals = pairs.reduce_by_key(lambda a, b: Total(a.count + b.count, a.lines | b.lines))
    totals.map(lambda kv: (kv[0], kv[1].count, len(kv[1].lines))).write_text("totals")
"""


class PythonFollowTest(FollowTest, ScriptTest):
    def start(self, *arguments, **options):
        """A server's socket would be joined by a script."""
        return ScriptTest.start(self, *arguments, **options)

    def job(self, text):
        self.write("job.py", PRELUDE + textwrap.dedent(text) + "\n")

    def run_once(self, *options, status=0, output="out", **run):
        return self.faro("run", "--follow=once", *options, "job.py", "in", output, status=status, **run)

    def follower(self, *options, ranks=0):
        launcher = ("-np", ranks) if ranks else ()
        return self.start(*launcher, "run", "--follow", "--json", "--poll=10ms", *options, "job.py", "in", "out")

    def assert_same_lines(self, got, expected):
        got, expected = sorted(got.splitlines()), sorted(expected.splitlines())
        self.assertTrue(got == expected, (len(got), len(expected), sorted(set(got) ^ set(expected))[:10]))


class AgainstTheBatch(PythonFollowTest):
    def test_each_pipeline_has_the_batchs_answer_after_every_batch(self):
        """One session runs them all, over the same growing files."""
        self.script(f"""
            import collections, datetime, glob, os, random, subprocess, sys, faro
            from operator import add
            from faro._ranks import PROGRAM

            Pair = collections.namedtuple("Pair", "left right")
            KEYS = [1, 1.0, True, 0, False, -0.0, 2.5, "a", "", None, (1, "x"), (1.0, "x"), 2**70, datetime.date(2024, 5, 1)]
            names = faro.broadcast({{n: f"name{{n % 4}}" for n in range(100)}})
            numbers = faro.read_text(["in", "more/*.txt"]).map(int)
            keys = numbers.map(lambda n: KEYS[n % len(KEYS)])
            pairs = numbers.map(lambda n: (n % 5, n))
            texts = dict(
                spelt=keys.count_by_value(partitions=3),
                distinct=keys.map(lambda key: Pair(repr(key), 1)).distinct(),
                spread=numbers.map(lambda n: (n % 2, n % 3)).count_by_value().map(lambda kv: (*kv[0], kv[1])),
                whole=numbers.map(lambda n: ((n % 2, "x"), n)).reduce_by_key(max),
                named=numbers.map(lambda n: (names.value[n], {{n}})).reduce_by_key(set.union).map(lambda kv: f"{{sorted(kv[1])}}"),
                mapped=numbers.cache().filter(lambda n: n % 2).flat_map(lambda n: [n, -n]),
            )
            tables = dict(
                late=pairs.map(lambda kv: (kv[0], 1)).reduce_by_key(add, partitions=2).filter(lambda kv: kv[1] > 3 and kv[1] % 2),
                means=pairs.map(lambda kv: (kv[0], (kv[1], 1))).reduce_by_key(lambda a, b: (a[0] + b[0], a[1] + b[1]))
                    .flat_map(lambda kv: [dict(id=(10 * kv[0] + i), **{{f"c{{kv[1][1] % 2}}": kv[1][0] / kv[1][1]}}) for i in range(kv[1][1] % 3)]),
                ordered=numbers.map(lambda n: (str(n % 3), f"{{n}};")).reduce_by_key(add),
            )

            def lines_of(path):
                if glob.glob(f"{{path}}/part-*"):
                    return sorted(line for part in glob.glob(f"{{path}}/part-*") for line in open(part))
                return sorted(subprocess.check_output([PROGRAM, "kv", "scan", path], text=True).splitlines(True))

            chance = random.Random({seeded().random()})
            faro.start(quiet=True)
            os.mkdir("in"), os.mkdir("more")
            for round, (path, count) in enumerate([("more/a.txt", 3), ("more/a.txt", 12), ("more/b.txt", 60)]):
                with open(path, "a") as file:
                    file.writelines(f"{{n}}\\n" for n in [29, *chance.choices(range(100), k=count)][round > 0:])
                numbers.uncache()
                for name, dataset in texts.items():
                    dataset.write_text(name, follow="once")
                    dataset.write_text("batch", overwrite=True)
                    assert lines_of(name) == lines_of("batch") != [], (name, lines_of(name), lines_of("batch"))
                for name, dataset in tables.items():
                    dataset.write_kv(name, follow="once")
                    dataset.write_kv(f"{{name}}{{round}}")
                    rows = [list(faro.KeyedTable(path).scan()) for path in (name, f"{{name}}{{round}}")]
                    assert rows[0] == rows[1], (name, *rows)
        """)
        self.python("job.py")

    def test_a_keys_spelling_is_its_first_in_reduce_by_key(self):
        self.job("lines.map(lambda line: (eval(line), 1)).reduce_by_key(add).write_text(out)")
        for line in "1.0", "True\n1":
            self.append("in/a", line + "\n")
            self.run_once()
        self.assertEqual(self.scan(), "1.0\t3\n")

    def test_maps_add_parts_or_rows_with_each_writer(self):
        self.job("""
            rows = faro.read_csv(source, types={"n": int})
            rows.write_json("json")
            rows.write_csv("csv", compress="gzip")
            rows.map(lambda row: (row["id"], {f"c{row['n']}": row["n"]})).write_kv("rows")
            faro.read_json("json").map(lambda row: ("sum", row["n"])).reduce_by_key(add).write_kv(out)
            faro.read_csv("csv").map(lambda row: row["id"]).write_text("copy", overwrite=True, follow=False)
        """)
        for text in "id,n\na,1\nb,2\nb,3\n", "a,4\n":
            self.append("in/a.csv", text)
            self.run_once("--reducers=2")
        self.assertEqual((self.scan(), self.text("copy")), ("sum\t10\n", b"a\nb\nb\na\n"))
        rows = [json.loads(line) for line in self.scan("rows", "--json").splitlines()]
        self.assertEqual(rows, [{"key": "a", "c4": 4}, {"key": "b", "c3": 3}])

    def test_parquet_comes_and_goes(self):
        self.job("""
            lines.map(lambda line: (int(line),)).write_parquet("numbers", columns=["n"], types={"n": int})
            faro.read_parquet("numbers").map(lambda row: ("sum", row["n"])).reduce_by_key(add).write_kv(out)
        """)
        if self.start("sql", "SELECT 1").wait().status:
            self.skipTest("needs DuckDB")
        for text in "1\n2\n", "4\n":
            self.append("in/a", text)
            self.run_once("--finished-after=0")
        self.assertEqual(self.scan(), "sum\t7\n")

    def test_each_record_counts_once_across_kills(self):
        self.job(COUNT.replace("count_by_value()", "map(lambda word: (word, 1)).reduce_by_key(add)"))
        chance = seeded()
        (self.dir / "in").mkdir()
        writer = Writer(self.dir / "in", chance.random())
        writer.start()
        self.addCleanup(writer.is_to_stop.set)
        for kind in chance.sample(["everything", "script", "rank", "signal"], 4):
            run = self.follower(*IMPATIENT, "--slots=1", ranks=2 if kind == "rank" else 0)
            self.await_batch(run)
            time.sleep(chance.random() / 10)
            if kind == "rank":
                os.kill(chance.choice(run.ranks()), signal.SIGKILL)
                self.await_batch(run)
            if kind == "signal":
                self.interrupt(run)
            elif kind == "script":
                os.kill(min(pid for pid, (name, _) in run.processes().items() if name.startswith("python")), signal.SIGKILL)
                self.assertNotEqual(run.wait().status, 0)
            else:
                run.kill()
            wait_until(lambda: not run.processes(), "its processes to end")
        writer.is_to_stop.set()
        writer.join()
        self.run_once()
        self.faro(*JOB, "in", "reference")
        self.assertTrue(self.scan())
        self.assert_same_lines(self.scan(), self.scan("reference"))

    def await_batch(self, run):
        def batches():
            self.assertIsNone(run.process.poll(), run.printed()[1])
            return self.lag(run).get("batches", 0)

        before = wait_until(batches, "the follower")
        wait_until(lambda: batches() > before, "a batch")


class Refusals(PythonFollowTest):
    def test_each_names_its_step_before_anything_is_written(self):
        self.write("in/sub/a", "a\n")
        self.job("""
            pairs = lines.map(lambda line: (line, 1))
            counts = lines.count_by_value()

            def second():
                lines.write_text("other")

            def in_a_loop():
                for name in "ab":
                    lines.write_text(name)

            def before_a_call():
                lines.write_text(out)
                second()

            for reason, write in [
                ("group_by_key needs", lambda: pairs.group_by_key().write_kv(out)),
                ("sort_by needs", lambda: counts.sort_by().write_text(out)),
                ("join needs", lambda: pairs.join(pairs).write_text(out)),
                ("distinct after count_by_value", lambda: counts.distinct().write_text(out)),
                ("map_batches after reduce_by_key", lambda: pairs.reduce_by_key(add).map_batches(list).map(str).write_kv(out)),
                ("sample keeps", lambda: lines.sample(0.5).write_text(out)),
                ("union", lambda: lines.union(lines).write_text(out)),
                ("single_file", lambda: lines.write_text(out, single_file=True)),
                ("from_items", lambda: faro.from_items([1]).write_text(out)),
                ("recursive=True", lambda: faro.read_text("in/**/a").write_text(out)),
                ("use write_kv or write_text", lambda: counts.write_csv(out)),
                ("compressed", lambda: counts.write_text(out, compress="gzip")),
                ("duplicates='last'", lambda: counts.write_kv(out, duplicates="last")),
                ("cannot be 'first'", lambda: pairs.write_kv(out, duplicates="first")),
                ("write_hdf5", lambda: lines.write_hdf5(out)),
                ("types=", lambda: pairs.write_parquet(out)),
                ("would never start", in_a_loop),
                ("would never start", before_a_call),
            ]:
                try:
                    write()
                except faro.Error as error:
                    assert "cannot be followed" in str(error) and reason in str(error), error
            print("all were refused")
        """)
        run = self.faro("run", "--follow", "job.py", "in", "out", status=1, limit=20)
        self.assertEqual((run.stdout, sorted(os.listdir(self.dir))), ("all were refused\n", ["in", "job.py"]))
        self.assertIn("ran once and followed nothing", run.stderr)

    def test_a_step_after_the_shuffle_cannot_remember_other_keys(self):
        self.write("in/a", "a\nb\n")
        self.job("""
            import itertools
            numbers = itertools.count()
            lines.distinct().map(lambda line: (line, next(numbers))).write_kv(out)
        """)
        self.assertIn("made other records for the key 'a'", self.run_once(status=1).stderr)

    def test_two_rows_cannot_share_a_key_though_they_come_in_different_batches(self):
        self.job("lines.count_by_value().map(lambda kv: (kv[1], kv[0])).write_text(out)")
        self.write("in/a", "a\n")
        self.run_once()
        self.append("in/a", "b\n")
        self.assertRegex(self.run_once(status=1).stderr, 'two rows of its result have the key "1".* write_kv')
        self.assertEqual(self.scan(), "1\ta\n")

    def test_force_does_not_misread_the_totals_of_another_kind_of_shuffle(self):
        jobs = {"counts": COUNT, "sums": "lines.map(lambda line: (line, 1)).reduce_by_key(add).write_kv(out)"}
        for output, other in ("counts", "sums"), ("sums", "counts"):
            self.job(jobs[output])
            self.append("in/a", "a\n")
            self.run_once(output=output)
            self.job(jobs[other])
            self.append("in/a", "a\n")
            self.assertIn("another kind of shuffle", self.run_once("--resume=force", output=output, status=1).stderr)

    def test_a_functions_error_has_its_traceback_and_the_mended_script_carries_on(self):
        text = "def divide(a, b):\n    return a // b\nlines.map(lambda line: ('k', int(line))).reduce_by_key(divide).write_kv(out)"
        self.job(text)
        self.write("in/a", "8\n")
        self.run_once()
        self.append("in/a", "0\n")
        said = self.run_once("--max-attempts=1", status=1).stderr
        for words in "ZeroDivisionError", "return a // b", "What the step was given: 8 and 0":
            self.assertIn(words, said)
        self.job(text.replace("a // b", "a + b + 1"))
        self.assertIn("was made with other code; --resume=force", self.run_once(status=1).stderr)
        self.run_once("--resume=force")
        self.assertEqual(self.scan(), "k\t9\n")


class Running(PythonFollowTest):
    def test_cron_carries_on_until_a_value_changes(self):
        text = """
            import dataclasses, enum, random, re
            STOP, chance, seen = set("the a an of to in".split()), random.Random(), faro.Counter("seen")
            weights = faro.broadcast({word: {word, "x"} for word in STOP})
            WORD, factor = re.compile(r"\\w+"), int(sys.argv[3])
            Kind = enum.Enum("Kind", "ONE")

            @dataclasses.dataclass(frozen=True)
            class Total:
                count: int
                kind: Kind = Kind.ONE

            def pairs(line):
                seen.add()
                kept = [word for word in WORD.findall(line) if word not in STOP and word not in {"x", "y", "z"}]
                return [(word, Total(factor)) for word in kept if chance.random() < 1 and weights.value]

            totals = lines.flat_map(pairs).reduce_by_key(lambda a, b: Total(a.count + b.count))
            ways = dict(force=dict(resume="force"), anew=dict(overwrite=True)).get(sys.argv[-1], {})
            totals.map(lambda kv: (kv[0], kv[1].count)).write_kv(out, follow="once", **ways)
            print(seen.value)
        """
        for seed, (arguments, count) in enumerate([(["1"], 1), (["1"], 2), (["10", "force"], 12), (["10", "anew"], 40)]):
            self.job("\n" * seed + textwrap.dedent(text))
            self.append("in/a", "the cat\n")
            if count == 12:
                said = self.python("job.py", "in", "out", "10", status=1).stderr
                self.assertIn("other code; resume='force' carries on all the same, and overwrite=True", said)
            run = self.python("job.py", "in", "out", *arguments, env={"PYTHONHASHSEED": str(seed)})
            self.assertEqual((run.stdout, self.scan()), ("4\n" if count == 40 else "1\n", f"cat\t{count}\n"))

    def test_a_batch_scripts_overwrite_does_not_undo_earlier_runs(self):
        self.job(COUNT.replace("(out)", "(out, overwrite=True)"))
        self.write("in/0", "a\n")
        self.faro(*JOB, "in", "out")
        for name, options, count in ("1", [], 1), ("2", [], 2), ("3", ["--overwrite"], 1):
            shutil.rmtree(self.dir / "in")
            self.write(f"in/{name}", f"a{' ' * int(name)}\n")
            self.run_once(*options)
            self.assertEqual(self.scan(), f"a\t{count}\n")
        self.job(COUNT.replace("split", "splitlines").replace("(out)", "(out, overwrite=True)"))
        self.assertIn("was made with other code", self.run_once(status=1).stderr)

    def test_the_states_of_an_earlier_release_go_on(self):
        with tarfile.open(DATA / "followed-python.tar.gz") as sample:
            sample.extractall(self.dir)
        self.job(SAMPLE)
        self.write("in/new", "1.0\n'a'\n(2, None)\n")
        self.run_once("--resume=force")
        self.assertEqual(self.scan("counts"), "(2, None)\t2\nTrue\t2\na\t3\n")
        self.assertEqual(self.scan("totals"), "(2.0, None)\t2\t2\nTrue\t2\t2\na\t3\t1\n")

    def test_options_after_the_scripts_name(self):
        self.job(COUNT)
        self.write("in/a", "a a")
        self.assertEqual(self.faro(*JOB, "--follow=once", "--finished-after", "0", "--quiet", "in", "out").stderr, "")
        self.assertEqual(self.scan(), "a\t2\n")
        self.assertIn("must come before", self.faro(*JOB, "--follow", "--slots=1", "in", "out", status=2).stderr)
        self.job(f"faro.start(poll=5)\n{COUNT}")
        self.faro(*JOB, "in", "batch")
        self.assertIn("--poll needs --follow", self.faro("run", "--poll=1s", "job.py", "in", "other", status=1).stderr)
        self.job("print('--follow' in sys.argv)")
        self.assertEqual(self.faro(*JOB, "--follow", "in", "out").stdout, "True\n")

    def test_batches_share_their_interpreter_and_see_a_tables_changes(self):
        self.job("""
            import os, random
            names, chance, calls = faro.KeyedTable("names"), random.Random(1), []
            def describe(line):
                calls.append(line)
                return names[line]["name"], os.getpid(), len(calls), chance.random()
            # The other branch is no second write.
            if len(sys.argv) < 4:
                lines.map(describe).write_text(out)
            else:
                lines.write_csv(out)
        """)
        self.faro("kv", "put", "names", "k", "name=old")
        run = self.follower("--slots=1")
        for size, name in (2, "new"), (4, "newer"):
            self.append("in/a", "k\n")
            self.await_consumed(run, size)
            self.faro("kv", "put", "names", "k", f"name={name}")
        result = json.loads(self.interrupt(run).stdout.splitlines()[-1])
        self.assertEqual((result["status"], result["following"]["batches"]), ("stopped", 2))
        names, processes, calls, draws = zip(*(line.split() for line in self.text().splitlines()))
        self.assertEqual((names, len(set(processes)), calls, len(set(draws))), ((b"old", b"new"), 1, (b"1", b"2"), 2))
        self.assertEqual(sorted(os.listdir(self.dir)), ["in", "job.py", "names", "out"])

    def test_ctrl_c_leaves_a_notebooks_session_usable(self):
        self.job("""
            seen = faro.Counter("seen")
            try:
                lines.map(lambda line: seen.add() or line).count_by_value().write_kv(out, follow=True)
            except KeyboardInterrupt:
                print(seen.value, faro.read_kv(out).collect())
        """)
        self.write("in/a", "a\n")
        run = self.start_command(
            [sys.executable, "job.py", "in", "out"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        wait_until(lambda: self.start("kv", "get", "out", "a").wait().status == 0, "a batch")
        run.process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(run).stdout, "1 [{'key': 'a', 'value': 1}]\n")
        self.assertIn("2 B consumed in 1 batch", run.stderr)

    def test_on_a_server(self):
        self.job(COUNT)
        server = self.start("serve", "--socket=socket")
        self.wait_for_ready(server)
        for count in 1, 2:
            self.append("in/a", "a\n")
            run = self.start("submit", "--socket=socket", "run", "--follow=once", "job.py", "in", "out").wait()
            self.assertEqual(run.status, 0, run.stderr)
            self.assertEqual(self.scan(), f"a\t{count}\n")
        server.process.send_signal(signal.SIGTERM)
        self.finish(server)

    def test_the_time_limit_requeues_it_and_overwrite_is_not_repeated(self):
        self.job(COUNT)
        self.check_is_requeued("run", "--follow", "--json", "--overwrite", "job.py", "in", "out", path=self.environment["PATH"])
