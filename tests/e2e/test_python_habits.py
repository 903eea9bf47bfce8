"""What users are used to from Python, NumPy, pandas and PySpark gives the right answer, or a clear error."""

import gzip
import random

from harness import FaroTest, parts
from python_harness import ScriptTest, needs

faro = needs("faro")


class Habits(FaroTest):
    @classmethod
    def tearDownClass(cls):
        faro.stop()

    def test_numpy_takes_a_group_for_its_values(self):
        np = needs("numpy")
        groups = faro.from_items([("k", 1), ("k", 5), ("k", 2)]).group_by_key()
        functions = np.sum, np.argmax, np.size, np.median
        self.assertEqual(groups.flat_map(lambda group: [f(group[1]) for f in functions]).collect(), [8, 1, 3, 2])

    def test_two_stars_reach_any_depth(self):
        for name in "top", "2024/year", "2024/01/d,[a]y", "2024/_hidden":
            self.write(f"logs/{name}.log", name)
        self.assertEqual(faro.read_text(self.dir / "logs/**/*.log").collect(), ["2024/01/d,[a]y", "2024/year", "top"])
        self.assertRaises(FileNotFoundError, faro.files, self.dir / "**/*.none")
        self.assertRaisesRegex(ValueError, "recursive=True", faro.files, "faro:///logs/**/*.log")

    def test_an_index_that_is_data_is_not_lost(self):
        pd = needs("pandas")
        pairs = faro.from_items([("a", 1), ("b", 2), ("a", 3)], partitions=1)
        frame = lambda batch: pd.DataFrame(batch, columns=["k", "v"])
        sums = pairs.map_batches(lambda batch: frame(batch).groupby("k").sum())
        self.assertEqual(sums.collect(), [{"k": "a", "v": 4}, {"k": "b", "v": 2}])
        self.assertEqual(pairs.map_batches(lambda batch: frame(batch).query("v == 2")).collect(), [{"k": "b", "v": 2}])
        self.assertEqual(pairs.map_batches(lambda batch: frame(batch).v * 2).collect(), [2, 4, 6])
        self.assertRaisesRegex(TypeError, r"\.items\(\)", faro.from_items, pd.Series([7, 7, 9]).value_counts())

    def test_nothing_is_written_in_a_shortened_form(self):
        np, pd = needs("numpy"), needs("pandas")
        faro.from_items([("k", {"v": np.arange(2000) / 3})]).write_text(self.dir / "arrays")
        (line,) = b"".join(parts(self.dir / "arrays").values()).decode().splitlines()
        self.assertEqual(eval(line.split("\t")[1], {"array": list})["v"], [n / 3 for n in range(2000)])
        frame = pd.DataFrame({"a": range(100)})
        for number, record in enumerate([frame, ("k", frame.a), {"row": [frame.iloc[0]]}]):
            for write in "write_text", "write_csv":
                with self.assertRaisesRegex(ValueError, "make its rows the records"):
                    getattr(faro.from_items([record]), write)(self.dir / f"{write}-{number}")

    def check_draws(self, make_draw):
        answers = []
        for slots in 1, 3:
            faro.start(slots=slots)
            draw = make_draw()
            numbers = faro.from_items(range(200)).map(lambda _: draw())
            answers.append(numbers.collect() + numbers.collect())
        self.assertEqual(len(set(answers[0])), 400)
        self.assertEqual(answers[0], answers[1])

    def test_a_generator_of_the_script_gives_each_task_its_own_numbers(self):
        self.check_draws(lambda: random.Random(1).random)

    def test_so_do_those_of_numpy(self):
        np = needs("numpy")

        def make_draw():
            new, old = np.random.default_rng(1), np.random.RandomState(1)
            return lambda: (new.random(), old.standard_normal())

        self.check_draws(make_draw)

    def test_cache_holds_for_the_dataset_itself(self):
        calls = faro.Counter("calls")
        numbers = faro.from_items(range(10)).map(lambda n: calls.add() or n)
        numbers.cache()
        self.assertEqual((numbers.count(), numbers.sum(), calls.value), (10, 45, 10))

    def test_a_name_that_says_compressed_is(self):
        faro.from_items(["a"]).write_text(self.dir / "out.txt.gz")
        self.assertEqual(gzip.decompress((self.dir / "out.txt.gz").read_bytes()), b"a\n")

    def test_a_name_with_an_ending_is_one_file(self):
        rows = faro.from_items([{"a": 1, "b": 2}, {"a": 3, "b": 4}], partitions=2)
        for write, name, text in [
            (rows.write_csv, "t.csv", "a,b\n1,2\n3,4\n"),
            (rows.write_csv, "t.TSV", "a\tb\n1\t2\n3\t4\n"),
            (rows.map(lambda row: row["a"]).write_json, "t.jsonl", "1\n3\n"),
            (rows.map(lambda row: row["b"]).write_text, "t.dat", "2\n4\n"),
            (rows.filter(lambda row: False).write_csv, "none.csv", ""),
        ]:
            with self.subTest(name):
                write(self.dir / name)
                self.assertEqual((self.dir / name).read_text(), text)

    def test_any_other_name_is_a_directory(self):
        rows = faro.from_items([{"a": 1}])
        for name, options in ("plain", {}), ("rate-0.5", {}), ("slash.csv/", {}), ("t.csv", {"single_file": False}):
            rows.write_csv(f"{self.dir}/{name}", **options)
            self.assertEqual(list(parts(self.dir / name).values()), [b"a\n1\n"], name)
        self.assertRaisesRegex(FileExistsError, "overwrite=True", rows.write_csv, self.dir / "t.csv")
        rows.write_csv(self.dir / "t.csv", overwrite=True)
        self.assertEqual((self.dir / "t.csv").read_text(), "a\n1\n")

    def test_other_libraries_names_lead_to_ours(self):
        numbers = faro.from_items([])
        self.assertRaisesRegex(AttributeError, "'reduceByKey'; use reduce_by_key", getattr, numbers, "reduceByKey")
        self.assertRaisesRegex(TypeError, r"collect\(\)", list, numbers)
        self.assertRaisesRegex(AttributeError, "'to_csv'; use write_csv", getattr, numbers, "to_csv")
        self.assertRaisesRegex(AttributeError, "'from_pandas'; use from_items", getattr, faro, "from_pandas")
        self.assertRaisesRegex(TypeError, "no 'sep'; use separator", faro.read_csv, "in.csv", sep=";")
        self.assertRaisesRegex(TypeError, "no 'index'; use the same call", numbers.write_csv, "out.csv", index=False)
        self.assertRaisesRegex(TypeError, "no 'on'; use map", numbers.join, numbers, on="id")
        self.assertRaisesRegex(ValueError, "not write .zip files", numbers.write_csv, self.dir / "out.csv.zip")
        self.assertRaisesRegex(TypeError, r"use count\(\)", len, numbers)
        self.assertRaisesRegex(TypeError, r"use take\(n\)", lambda: numbers[0])
        self.assertTrue(numbers)


class InScripts(ScriptTest):
    def test_a_follower_makes_a_directory_whatever_its_name_and_says_so(self):
        self.script('import faro; faro.read_text("in").write_text("out.txt")')
        for name, is_told in ("a", True), ("b", False):
            self.write(f"in/{name}", f"{name}\n")
            said = self.faro("run", "--follow=once", "job.py").stderr
            self.assertEqual("out.txt will be a directory" in said, is_told, said)
        self.assertEqual(b"".join(parts(self.dir / "out.txt").values()), b"a\nb\n")

    def test_a_task_sees_the_scripts_arguments(self):
        self.script("""
            import faro, sys
            faro.from_items(["ERROR a", "ok"]).filter(lambda line: sys.argv[1] in line).write_text("out")
        """)
        self.faro("run", "job.py", "ERROR")
        self.assertEqual(b"".join(parts(self.dir / "out").values()), b"ERROR a\n")
        self.assertIn("code has changed", self.faro("run", "--resume", "job.py", "ok", status=1).stderr)

    def test_a_module_that_only_tasks_import_is_not_kept_after_an_edit(self):
        self.script("""
            import faro, pathlib

            def look(_):
                import helper
                return helper.VALUE

            faro.start(slots=1)
            for value in 1, 222:
                pathlib.Path("helper.py").write_text(f"VALUE = {value}")
                print(faro.from_items([0]).map(look).sum())
        """)
        self.assertEqual(self.python("job.py").stdout, "1\n222\n")
