"""Faro inside an MPI program: the scenes of embedded/, under mpirun."""

import collections
import gzip
import math
import os
import random
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import FARO, ROOT, FaroTest, events, leftovers, parts

SCENES = Path(__file__).parent / "embedded"
MPIRUN = [os.environ.get("MPIRUN", "mpirun"), "--allow-run-as-root", "--oversubscribe"]
# Naming the transports saves most of MPI's start.
QUICK_START = {"OMPI_MCA_pml": "ob1", "HWLOC_COMPONENTS": "-pci,-linuxio,-opencl,-gl"}
IS_SANITIZED = "sanitize" in os.environ.get("CFLAGS", "")
EXCHANGES = "pull", "alltoall", "hierarchical"
TEXT = "".join(f"word{line % 37} and {line % 11} more\n" for line in range(3000))


def ask(tool, *arguments):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(Path(FARO).parent), "OMPI_CC": "cc", "OMPI_CXX": "c++"}
    done = subprocess.run([tool, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"{tool} failed:\n{done.stderr}")
    return done.stdout.strip()


def link(program, *words, wrapper="mpicc"):
    mpicc = Path(ask("pkg-config", "--variable=mpicc", "faro"))
    flags = shlex.split(ask("pkg-config", "--cflags", "--libs", "faro"))
    ask(mpicc.with_name(mpicc.name.replace("mpicc", wrapper)), "-O1", "-g", "-o", program, *words, *flags)
    return program


def link_scenes(program):
    return link(program, "-D_GNU_SOURCE", "-w", *sorted(SCENES.glob("*.c")))


def numbers(records=1000, keys=100):
    """What emit_numbers emits, in order."""
    return [(i * 7919 % keys - keys // 2, i) for i in range(records)]


def totals(records):
    sums = collections.Counter()
    for key, value in records:
        sums[key] += value
    return sorted(sums.items())


def pairs(*outputs):
    return [tuple(map(int, line.split())) for lines in outputs for line in lines]


def said_by_faro(run):
    """Open MPI may have warnings of its own."""
    return [line for line in (run.stdout + run.stderr).splitlines() if line.startswith("faro")]


def as_text(records):
    return "".join(f"{key}\t{value}\n" for key, value in records).encode()


def setUpModule():
    global BUILT, PROGRAM
    BUILT = tempfile.TemporaryDirectory(prefix="faro-embedded-", dir="/var/tmp")
    PROGRAM = link_scenes(Path(BUILT.name) / "program")


def tearDownModule():
    BUILT.cleanup()


class EmbeddingTest(FaroTest):
    def mpirun(self, ranks, *command, status=0, **variables):
        environment = {**QUICK_START, **os.environ, **{name: str(value) for name, value in variables.items()}}
        run = self.start_command([*MPIRUN, "-np", ranks, *command], env=environment).wait(300)
        self.assertEqual(bool(run.status), bool(status), run.stderr)
        return run

    def play(self, ranks, *arguments, **variables):
        """Gives each rank's lines."""
        self.run_ = self.mpirun(ranks, PROGRAM, *arguments, **variables)
        return [(self.dir / f"out.{rank}").read_text().splitlines() for rank in range(ranks)]

    def cause(self, ranks, *arguments, **variables):
        """The scene fails alike on all ranks, and none has a record to show."""
        seen = self.play(ranks, *arguments, **variables)
        self.assertEqual(seen, seen[:1] * ranks)
        self.assertEqual(len(seen[0]), 1, seen)
        self.assertRegex(seen[0][0], "^failed: ")
        return seen[0][0].removeprefix("failed: ")


class Answers(EmbeddingTest):
    def test_sums_are_the_same_on_any_ranks_and_by_any_exchange(self):
        for ranks, shuffle in (1, "pull"), (1, "alltoall"), (2, "pull"), *((5, way) for way in EXCHANGES):
            with self.subTest(ranks=ranks, shuffle=shuffle):
                seen = self.play(ranks, "total", "--shuffle", shuffle, "--racks", 2)
                self.assertEqual(sorted(pairs(*seen)), totals(numbers()))
                self.assertTrue(all(seen))
                self.assertEqual(said_by_faro(self.run_), [])

    def test_without_a_launcher(self):
        self.finish(self.start_command([PROGRAM, "total"], env={**QUICK_START, "OMPI_MCA_ess_singleton_isolated": "1"}))
        self.assertEqual(pairs((self.dir / "out.0").read_text().splitlines()), totals(numbers()))

    def test_a_keys_values_come_in_the_order_of_the_ranks(self):
        for reducers in 1, 2, 700:
            seen = pairs(*self.play(4, "group", "--reducers", reducers, RECORDS=5000, KEYS=900))
            self.assertEqual(sorted(seen, key=lambda pair: pair[0]), sorted(numbers(5000, 900)))

    def test_jobs_of_many_shapes_give_what_one_rank_does(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 16)))
        print(f"FARO_TEST_SEED={seed}")
        expected = sorted(pairs(*self.play(1, "shapes", SEED=seed)))
        self.assertTrue(expected)
        for ranks in 2, 5:
            seen = self.play(ranks, "shapes", "--memory", "32M", "--racks", 2, SEED=seed)
            self.assertEqual(sorted(pairs(*seen)), expected)

    def test_no_records(self):
        for scene in "total", "sort":
            self.assertEqual(self.play(3, scene, RECORDS=0), [[], [], []])

    def test_emitted_records_stay_on_their_rank(self):
        self.assertEqual([pairs(lines) for lines in self.play(3, "emitted")], [numbers()[:500], [], numbers()[500:]])

    def test_a_total_order_runs_through_the_ranks_and_is_even(self):
        seen = self.play(4, "sort", RECORDS=400_000, KEYS=300_007)
        self.assertEqual(pairs(*seen), sorted(numbers(400_000, 300_007)))
        self.assertLess(max(map(len, seen)), 110_000)

    def test_a_partitioner_names_the_rank_however_large_the_input(self):
        seen = self.play(3, "migrate", RECORDS=1_500_000, KEYS=100_003)
        emitted = numbers(1_500_000, 100_003)
        for rank, lines in enumerate(seen):
            self.assertTrue(pairs(lines) == [pair for pair in emitted if abs(pair[0]) // 10 % 3 == rank])

    def test_unions_parameters_shared_bytes_and_counters(self):
        scaled = [(key, 3 * value + 1000000) for key, value in numbers()]
        scaled += [(key, 3 * value + 1000001) for key, value in totals(numbers())]
        self.assertEqual(sorted(pairs(*self.play(3, "chain"))), totals(scaled))

    def test_a_broadcast(self):
        sums = dict(totals(numbers()))
        for ranks in 1, 4:
            self.assertEqual(pairs(*self.play(ranks, "broadcast")), [(i, sums[key]) for key, i in numbers()])

    def test_a_sum_of_doubles_is_exact_on_any_ranks(self):
        exact = math.fsum(0.1 * i if i % 3 else (1e18 if i % 2 else -1e18) for i in range(3000))
        for ranks in 1, 3:
            self.assertEqual([float.fromhex(line) for line in sum(self.play(ranks, "doubles"), [])], [exact])

    def test_more_than_the_budget_goes_through_scratch(self):
        records, keys = 6_000_000, 5_000_011
        checksum = sum(key ^ value for key, value in numbers(records, keys))
        for shuffle in "pull", "alltoall":
            options = "--memory", "32M", "--scratch", "scratch", "--shuffle", shuffle
            counts, checksums, grown = zip(*pairs(*self.play(2, "large", *options, RECORDS=records, KEYS=keys)))
            self.assertEqual((sum(counts), sum(checksums)), (records, checksum))
            self.assertEqual(list((self.dir / "scratch").iterdir()), [])
            if not IS_SANITIZED:
                self.assertLess(max(grown), 32 * 1024)

    def test_the_example_draws_the_same_on_any_ranks(self):
        program = link(self.dir / "particles", ROOT / "examples/particles.c")
        one, three = (self.mpirun(ranks, program, 10000, 4).stdout for ranks in (1, 3))
        self.assertEqual(one, three)
        self.assertRegex(one, r"^(step  \d \|.*@.*\| 10000 particles\n){4}$")


class Files(EmbeddingTest):
    def setUp(self):
        super().setUp()
        self.write("in/a", TEXT)
        self.write("in/b.gz", gzip.compress(b"the end\n"))

    def test_the_output_is_that_of_faro_run(self):
        options = "--reducers", 5, "--split-size", "4K"
        self.faro("run", "wordcount", *options, "in", "expected")
        for ranks in 1, 3:
            self.assertEqual(self.play(ranks, "words", *options), [[]] * ranks)
            self.assertEqual(parts(self.dir / "counts"), parts(self.dir / "expected"))
            self.assertTrue((self.dir / "counts/_SUCCESS").exists())
            self.assertEqual(leftovers(self.dir / "counts"), [])
            done = [event for event in events(self.dir / "counts") if event["event"] == "done"]
            self.assertEqual({event["rank"] for event in done}, set(range(ranks)))
            self.assertRegex(self.faro("report", "counts").stdout, "words: succeeded")
            shutil.rmtree(self.dir / "counts")

    def test_a_job_adds_to_what_it_saved(self):
        self.assertEqual(sorted(pairs(*self.play(2, "adding_to_files"))), totals(2 * numbers()))

    def test_the_size_of_files(self):
        self.assertEqual(self.play(2, "size_of_files"), [[str(len(TEXT))]] * 2)

    def test_empty_files(self):
        self.write("in/a", "")
        (self.dir / "in/b.gz").unlink()
        self.assertEqual(self.play(2, "words"), [[], []])
        self.assertEqual(parts(self.dir / "counts"), {"part-r-00000": b""})

    def test_a_map_only_job_writes_a_part_for_each_split(self):
        self.play(3, "split", "--split-size", "16K")
        written = parts(self.dir / "split")
        self.assertGreater(len(written), 3)
        self.assertEqual(b"".join(written.values()).decode().split()[::2], (TEXT + "the end").split())

    def test_files_and_memory_in_one_job(self):
        self.play(2, "words_and_lines")
        counts = collections.Counter((TEXT + "the end" + " from memory" * 2).split())
        lines = b"".join(parts(self.dir / "counts").values()).splitlines()
        self.assertEqual(sorted(lines), sorted(as_text(counts.items()).splitlines()))

    def test_options_hold_until_they_are_taken_back(self):
        self.play(2, "save_twice", "--compress", "gzip", "--reducers", 2)
        first = parts(self.dir / "first")
        self.assertEqual(list(first), ["part-r-00000.gz", "part-r-00001.gz"])
        self.assertEqual(gzip.decompress(first["part-r-00000.gz"]), as_text(totals(numbers())[::2]))
        self.assertEqual(parts(self.dir / "second"), {"part-r-00000": as_text(totals(numbers()))})

    def test_hdf5_parts_are_joined(self):
        self.play(2, "words", "--output-format", "hdf5", "--reducers", 3)
        self.faro("run", "wordcount", "--output-format", "hdf5", "--reducers", 3, "in", "expected")
        for name in "all.h5", "part-r-00002.h5":
            self.assertEqual((self.dir / "counts" / name).read_bytes(), (self.dir / "expected" / name).read_bytes())

    def test_an_existing_output_is_left_alone(self):
        self.write("counts/precious", "data")
        self.assertIn("output directory counts already exists", self.cause(2, "words"))
        self.assertEqual([path.name for path in (self.dir / "counts").iterdir()], ["precious"])

    def test_bad_input_is_named_and_leaves_no_output(self):
        self.write("in/c", "good\nsome poison\n")
        self.assertRegex(self.cause(2, "words"), r"^on rank \d: job words failed in map task \d: at byte 5 of /.*/in/c: a bad word$")
        self.assertFalse((self.dir / "counts").exists())
        shutil.rmtree(self.dir / "in")
        self.assertRegex(self.cause(2, "words"), "in.* does not exist")
        self.assertFalse((self.dir / "counts").exists())


class Failures(EmbeddingTest):
    def test_a_callbacks_failure_comes_back_on_all_ranks_and_the_program_goes_on(self):
        for callback, task, shuffle in ("map", "map", "pull"), ("combine", "map", "alltoall"), *(
            ("reduce", "reduce", way) for way in EXCHANGES
        ):
            with self.subTest(callback=callback, shuffle=shuffle):
                cause = f"failed: on rank 2: job picky failed in {task} task 2: {callback} does not like it"
                seen = self.play(3, "callback", "--shuffle", shuffle, IN=callback, HOW="failing")
                self.assertEqual(seen, [["NULL", "100", cause]] * 3)
                self.assertEqual(said_by_faro(self.run_), [])

    def test_a_failure_between_two_rounds_of_reducers(self):
        options = "--memory", "32M", "--reducers", 200
        cause = self.cause(2, "saving", *options, IN="reduce", HOW="failing", RECORDS=2_000_000, KEYS=2_000_003)
        self.assertEqual(cause, "on rank 1: job picky failed in reduce task 100: reduce does not like it")
        self.assertFalse((self.dir / "totals").exists())

    def test_a_callback_cannot_pull_the_driver_from_under_its_job(self):
        for how, words in (
            ("running", "faro_run is collective"),
            ("closing", "faro_close is collective"),
            ("releasing", "cannot release"),
            ("emitting", "it must emit to its task"),
        ):
            for lines in self.play(2, "callback", IN="map", HOW=how):
                self.assertIn(words, lines[-1])

    def test_declared_parameters_are_checked(self):
        self.assertEqual(self.cause(2, "parameter", NAME="kep"), "choosy has no parameter 'kep'; did you mean keep?")
        self.assertRegex(self.cause(2, "parameter", NAME="keep"), "keep .*long.*short.*medium")

    def test_a_full_scratch(self):
        cause = self.cause(2, "full_scratch", "--memory", "32M", "--scratch", "scratch", RECORDS=1_000_000)
        self.assertEqual(cause, "on rank 1: cannot write to scratch in scratch: File too large")

    def test_each_mistake_is_named(self):
        for words, *arguments in (
            ("on rank 1: the energy is not conserved", "own_cause"),
            ("out of step", "other_job"),
            ("out of step", "other_parameter"),
            ("out of step", "other_shuffle"),
            ("out of step", "leaving_early"),
            ("this program has no job named totl", "unknown_job"),
            ("needs .value_type = FARO_LONG", "wrong_types"),
            ("emitted records need a job", "no_types"),
            ("on rank 1: read a key or value as a FARO_DOUBLE", "misread"),
            ("job total cannot read its input: the data was released", "released"),
            ("released while its records were being read", "released_half_way"),
            ("another driver's data", "foreign_data"),
            ("another driver's data", "foreign_member"),
            ("--memory must be set before", "late_memory"),
            ("here faro_save writes files", "finishing"),
            ("the store is only for Faro's own ranks", "from_store"),
            ("faro_set_param sets", "total", "-D", "a=b"),
            ("MPI_COMM_NULL", "null_communicator"),
            ("did you mean --memory?", "total", "--memroy", "1G"),
            ("no option '--resume'; it takes --memory, ", "total", "--resume", "on"),
            ("--memory must be at least 32M", "total", "--memory", "1M"),
            ("pull", "total", "--shuffle", "push"),
            ("cannot use /dev/null/x for scratch", "total", "--scratch", "/dev/null/x"),
        ):
            with self.subTest(arguments):
                self.assertIn(words, self.cause(2, *arguments))

    def test_a_failure_that_nobody_asks_about_is_printed_once(self):
        self.cause(3, "own_cause", CARELESS=1)
        self.assertEqual(said_by_faro(self.run_), ["faro: on rank 2: the energy is not conserved"])

    def test_a_lost_rank_ends_the_program_and_publishes_nothing(self):
        self.mpirun(2, PROGRAM, "saving", status=1, IN="reduce", HOW="dying", KEYS=1000, RECORDS=1_500_000)
        self.assertEqual([path.name for path in (self.dir / "totals").iterdir()], [".faro"])

    def test_calls_outside_mpis_life(self):
        for body, cause in (
            ("return faro_close(faro_open(MPI_COMM_WORLD));", "must come between MPI_Init and MPI_Finalize"),
            (
                "MPI_Init(0, 0); faro_task *driver = faro_open(MPI_COMM_WORLD); MPI_Finalize();"
                "faro_emitted(driver); return faro_close(driver);",
                "faro_emitted came after MPI_Finalize",
            ),
            ("MPI_Init(0, 0); int status = faro_main(count, words); MPI_Finalize(); return status;", "<faro/mpi.h>"),
        ):
            source = self.write("main.c", f"#include <faro/mpi.h>\nint main(int count, char **words) {{ {body} }}\n")
            run = self.mpirun(1, link(self.dir / "main", source), "run", "job", "in", "out", status=1)
            self.assertIn(cause, said_by_faro(run)[0])


class Manners(EmbeddingTest):
    def test_the_process_and_its_communicator_are_left_as_they_were(self):
        for lines in self.play(2, "guest", RECORDS=2_000_000, KEYS=1_000_003):
            self.assertEqual(lines, [lines[0]] * 4 + ["4711"])

    def test_the_programs_locale_changes_no_number(self):
        made = subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.dir / "comma"], capture_output=True)
        if made.returncode:
            self.skipTest("localedef has no sources: install locales")
        self.assertEqual(self.play(2, "locale", LOCPATH=self.dir, LC_ALL="comma"), [["1,5"]] * 2)
        self.assertEqual(parts(self.dir / "halves"), {"part-r-00000": b"x\t1.25E-300\n"})

    def test_the_programs_own_use_of_hdf5_is_undisturbed(self):
        module = "hdf5-serial" if not subprocess.run(["pkg-config", "hdf5-serial"]).returncode else "hdf5"
        source = SCENES / "with_hdf5/main.c"
        program = link(self.dir / "main", source, *shlex.split(ask("pkg-config", "--cflags", "--libs", module)))
        self.assertEqual(self.mpirun(1, program).stdout, "its own handler\n" * 2)
        for output in "first", "second":
            self.assertTrue((self.dir / output / "_SUCCESS").exists())
        self.assertIn(b"left_open", (self.dir / "own.h5").read_bytes())

    def test_two_communicators_run_jobs_at_once(self):
        seen = self.play(4, "halves")
        self.assertEqual(sorted(pairs(*seen[::2])), totals(numbers()))
        self.assertEqual(sorted(pairs(*seen[1::2])), sorted(numbers()))

    def test_one_process_has_two_drivers(self):
        self.assertEqual(sorted(pairs(*self.play(3, "nested"))), totals(numbers()))

    def test_threads_have_a_driver_each(self):
        self.assertEqual(sorted(pairs(*self.play(2, "threads", THREADS=1))), totals(numbers()))
        outputs = [parts(done.parent) for done in self.dir.glob("totals-*/_SUCCESS")]
        self.assertEqual(outputs, outputs[:1] * 26)

    def assert_level(self, scene, heap_kib):
        for lines in self.play(2, scene, IN="reduce", HOW="failing"):
            heap, resident, mapped, descriptors = (after - before for before, after in zip(*pairs(lines)))
            self.assertEqual(descriptors, 0)
            if not IS_SANITIZED:
                self.assertLess(heap, heap_kib)
                # The heap comes and goes by megabytes. A page lost in each round would be more.
                self.assertLess(max(resident, mapped), 3900)

    def test_a_thousand_opens_and_closes_leave_memory_level(self):
        # What malloc keeps in its caches counts as used. That creeps up by some 30 KiB, and stops.
        self.assert_level("reopening", 128)

    def test_a_thousand_steps_cost_only_their_handles(self):
        self.assert_level("stepping", 1024)

    def test_from_cxx(self):
        flags = "-std=c++20", "-Wall", "-Werror", "-DOMPI_SKIP_MPICXX"
        run = self.mpirun(2, link(self.dir / "main", *flags, SCENES / "program.cpp", wrapper="mpicxx"))
        cause = "on rank 1: job total failed in map task 1: map threw std::runtime_error: no such cell"
        self.assertEqual(sorted(run.stdout.splitlines()), ["90", cause, cause])
