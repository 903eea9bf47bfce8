"""faro bench shuffle: its figures agree with each other and with arithmetic, in every form."""

import csv
import itertools
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import unittest
from pathlib import Path

from browser import Browser
from harness import FARO, FaroTest, wait_until

EXCHANGES = ["pull", "alltoall", "hierarchical", "mpi"]
DISTANCES = ["bytes_within_node", "bytes_within_rack", "bytes_across_racks"]
ONCE = ("--repeat", 1, "--warmup", 0)
ENDLESS = ("--bytes", "8M", "--repeat", 100000, "--shuffle")
# Ranks outnumber cores here, and MPI_Alltoallv would spin.
POLITE = {"OMPI_MCA_mpi_yield_when_idle": "1"}


class BenchTest(FaroTest):
    def start_bench(self, *options, ranks=2):
        launcher = ["-np", ranks] if ranks else []
        return self.start(*launcher, "bench", "shuffle", *options, env=POLITE)

    def bench(self, *options, status=0, **shape):
        return self.finish(self.start_bench(*options, **shape), status)

    def results(self, *options, **shape):
        results = self.bench("--json", *ONCE, *options, **shape).json["results"]
        self.assertEqual({result["valid"] for result in results}, {True})
        return results


class Figures(BenchTest):
    def test_a_limit_that_spins_is_warned_of(self):
        core = str(min(os.sched_getaffinity(0)))
        command = "taskset", "-c", core, FARO, "-np", 2, "bench", "shuffle", "--bytes", "1K", *ONCE
        for options, env, warnings in ((), {}, 1), ((), POLITE, 0), (("--shuffle", "pull"), {}, 0):
            run = self.finish(self.start_command([*command, *options], env=env))
            self.assertEqual(run.stderr.count("ranks outnumber cores"), warnings)

    def test_all_exchanges_move_the_same_records(self):
        document = self.bench("--json", "--bytes", "3000000", "--repeat", 3, ranks=3).json
        results, machine = document["results"], document["machine"]
        self.assertEqual(document["status"], "succeeded")
        self.assertEqual([result["shuffle"] for result in results], EXCHANGES)
        self.assertEqual(len({result["checksum"] for result in results}), 1)
        self.assertEqual((machine["ranks"], machine["nodes"], machine["racks"]), (3, 1, 1))
        self.assertIn("Open MPI", machine["mpi"])
        self.assertIn("pml=", machine["transport"])
        for result in results:
            seconds, moved, ranks = result["seconds"], result["moved_bytes"], result["per_rank"]
            self.assertEqual((result["valid"], result["records"]), (True, 90000))
            self.assertEqual(len(result["runs"]), 3)
            self.assertEqual(seconds, statistics.median(result["runs"]))
            self.assertEqual(result["seconds_min"], min(result["runs"]))
            self.assertEqual(result["seconds_max"], max(result["runs"]))
            self.assertAlmostEqual(result["bytes_per_second"] * seconds / 9e6, 1, 5)
            self.assertAlmostEqual(result["of_mpi"] * seconds / results[-1]["seconds"], 1, 5)
            self.assertAlmostEqual(moved / result["run_bytes"], 2 / 3, delta=0.01)
            self.assertAlmostEqual(result["bytes_within_node"] / moved, 1, delta=0.01)
            self.assertEqual(sum(rank["received_bytes"] for rank in ranks), result["run_bytes"])
            self.assertLessEqual(max(rank["seconds"] for rank in ranks), seconds)
        self.assertEqual(results[-1]["messages"], 6)

    def test_a_sweep_runs_every_combination(self):
        axes = {
            "bytes": [1, 300000],
            "record_size": [8, 70000],
            "partitions": [1, 50],
            "codec": ["none", "deflate"],
            "chunk_size": [4096, 1 << 20],
        }
        flags = [f"--{name.replace('_', '-')}={a},{b}" for name, (a, b) in axes.items()]
        results = self.results(*flags, "--racks", 2, ranks=3)
        self.assertEqual(
            [tuple(result[name] for name in [*axes, "shuffle"]) for result in results],
            list(itertools.product(*axes.values(), EXCHANGES)),
        )

    def test_keys_set_the_skew(self):
        options = ("--bytes", "1M", "--partitions", 4, "--keys", "uniform,zipf,one")
        uniform, zipf, one = self.results(*options, "--shuffle", "hierarchical", ranks=4)
        self.assertLess(uniform["skew"], 1.03)
        self.assertGreater(zipf["skew"], 1.1)
        self.assertEqual((one["skew"], one["of_mpi"]), (4, None))

    def test_chunks_set_the_messages_and_a_codec_the_bytes(self):
        options = ("--bytes", "4M", "--chunk-size", "16K,512K", "--codec", "none,deflate")
        small, large, _, packed = self.results(*options, "--shuffle", "alltoall")
        self.assertGreater(small["messages"], 4 * large["messages"])
        self.assertLess(packed["moved_bytes"], large["moved_bytes"] / 2)

    def test_gateways_send_fewer_messages_across_racks_and_the_same_bytes(self):
        options = ("--bytes", "2M", "--racks", 2, "--shuffle", "alltoall,hierarchical")
        flat, gathered = self.results(*options, ranks=6)
        self.assertEqual(flat["messages_across_racks"], 3 * gathered["messages_across_racks"])
        self.assertEqual(flat["bytes_across_racks"], gathered["bytes_across_racks"])
        self.assertAlmostEqual(flat["bytes_across_racks"] / flat["run_bytes"], 1 / 2, delta=0.01)
        self.assertGreater(gathered["bytes_within_rack"], flat["bytes_within_rack"])

    def test_runs_past_the_budget_go_through_scratch(self):
        self.results("--bytes", "12M", "--memory", "32M", "--scratch", "s", "--racks", 2, ranks=3)
        self.assertEqual(os.listdir(self.dir / "s"), [])

    def test_one_rank_moves_nothing(self):
        for result in self.results("--bytes", "1M", ranks=0):
            self.assertEqual([result[name] for name in ["moved_bytes", *DISTANCES]], [0] * 4)

    def test_under_plain_mpirun_one_rank_speaks(self):
        mpirun = [os.environ.get("MPIRUN", "mpirun"), "--allow-run-as-root", "--oversubscribe"]
        command = [*mpirun, "-np", 2, FARO, "bench", "shuffle", "--bytes", "1M", "--json", *ONCE]
        run = self.finish(self.start_command(command, env=POLITE))
        self.assertEqual(run.json["machine"]["ranks"], 2)


class Forms(BenchTest):
    def test_the_table(self):
        table = self.bench("--bytes", "64K,1M", "--per-rank", *ONCE).stdout
        self.assertEqual(re.findall(r"^(\w+) .* yes$", table, re.M), EXCHANGES * 2)
        self.assertEqual(re.findall(r"^  rank (\d)", table, re.M), ["0", "1"] * 8)
        self.assertRegex(table, "Open MPI.*transport: pml=")

    def test_csv_holds_what_json_does(self):
        results = self.results("--bytes", "64K,1M", "--csv", "sweep.csv", "--per-rank")
        with open(self.dir / "sweep.csv", newline="") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual([row["rank"] for row in rows], ["all", "0", "1"] * 8)
        self.assertIn("Open MPI", rows[-1]["mpi"])
        for result, row, last in zip(results, rows[::3], rows[2::3], strict=True):
            self.assertEqual((row["shuffle"], row["valid"]), (result["shuffle"], "true"))
            self.assertEqual(float(row["seconds"]), result["seconds"])
            self.assertEqual(int(last["messages"]), result["per_rank"][1]["messages"])

    @unittest.skipUnless(shutil.which("h5dump"), "h5dump is not installed")
    def test_hdf5_holds_what_json_does(self):
        results = self.results("--bytes", "64K,1M", "--hdf5", "sweep.h5")

        def values(*what):
            command = ["h5dump", "-y", "-m", "%.9g", *what, self.dir / "sweep.h5"]
            dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            return re.split(r",\s*", re.search(r"DATA \{\s*(.*?)\s*\}", dump, re.S)[1])

        self.assertEqual(values("-d", "results/shuffle"), [f'"{name}"' for name in EXCHANGES] * 2)
        self.assertEqual(
            list(map(float, values("-d", "results/seconds"))),
            [result["seconds"] for result in results],
        )
        self.assertEqual(
            list(map(int, values("-d", "results/per_rank/received_bytes"))),
            [rank["received_bytes"] for result in results for rank in result["per_rank"]],
        )
        self.assertIn("Open MPI", values("-a", "/machine/mpi")[0])


class Plots(BenchTest):
    def test_launches_in_a_row_are_plotted_by_any_axis(self):
        options = ("--json", *ONCE, "--bytes", "1K,4K,64K")
        first, second = (self.bench(*options, ranks=ranks).json for ranks in (2, 3))
        second["results"][0]["valid"] = False
        second["machine"]["transport"] = markup = "</script><img src=x onerror=alert(1)>"
        saved = json.dumps(first) + "\n" + json.dumps(second, indent=1)
        self.write("sweep.json", "\ufeff" + saved.replace("\n", "\r\n"))
        self.faro("report", "sweep.json")

        browser = Browser()
        self.addCleanup(browser.close)
        browser.open(self.dir / "sweep.html")
        marks = "[...document.querySelectorAll('svg')].map(s => s.querySelectorAll('.mark').length)"
        self.assertEqual(browser.evaluate(marks), [12, 12])
        self.assertIn(markup, browser.text("#conditions"))
        self.assertEqual(browser.text("#results").count("INVALID"), 1)
        press = "[...document.querySelectorAll('button')].find(b => b.innerText == '{}').click()"
        for label in "Messages", "ranks":
            browser.evaluate(press.format(label))
        self.assertEqual(browser.evaluate(marks), [8, 8, 8])
        # In the last plot, mpi sends 2 messages on 2 ranks and 6 on 3.
        plot = "[...document.querySelectorAll('svg')].at(-1)"
        zero = float(browser.evaluate(f"{plot}.querySelector('line').getAttribute('y1')"))
        dots = browser.evaluate(f"[...{plot}.querySelectorAll('circle')].map(c => c.cy.baseVal.value)")
        self.assertAlmostEqual((zero - dots[-1]) / (zero - dots[-2]), 3, 3)

    def test_other_files_are_refused_with_the_cause(self):
        run = self.bench("--json", *ONCE, "--bytes", "1K", "--csv", "csv", ranks=0)
        for content, words in (
            ((self.dir / "csv").read_text(), "--json"),
            ("", "no results"),
            (run.stdout[:500], "at byte 500"),
            ('{"version": 1, "status": "succeeded"}', "not from"),
            (run.stdout.replace('"version": 1', '"version": 2'), "version 2"),
            (run.stdout + run.stdout.replace('"skew"', '"askew"'), "launch 2: result 1"),
        ):
            with self.subTest(words):
                self.write("bad.json", content)
                self.assertIn(words, self.faro("report", "bad.json", status=1).stderr)
                self.assertFalse((self.dir / "bad.html").exists())

    def test_the_page_does_not_replace_the_results(self):
        saved = self.write("s.json", self.bench("--json", *ONCE, "--bytes=1K", ranks=0).stdout)
        self.faro("report", "s.json", "-o", "./s.json", status=1)
        self.assertEqual(json.loads(saved.read_text())["status"], "succeeded")


class Failures(BenchTest):
    def test_bad_options_are_named(self):
        for options, words in (
            (["--shuffle", "pull,push"], "'push'"),
            (["--bytes", "1M,"], "--bytes takes a size"),
            (["--bytes", "1M", "2M"], "commas"),
            (["--bytes", "1M,1024K"], "twice"),
            (["--record-size", "7"], "--record-size"),
            (["--codec", "rar"], "rar"),
            (["--repeat", "0"], "--repeat"),
            (["--topology", "absent"], "absent"),
            (["--csv"], "--csv"),
            (["-np", "2"], "before the command"),
        ):
            with self.subTest(options):
                self.assertIn(words, self.bench(*options, status=2, ranks=0).stderr)

    def test_a_file_that_cannot_be_written_is_found_before_the_sweep(self):
        run = self.bench(*ENDLESS, "pull", "--csv", "absent/sweep.csv", "--json", status=1)
        self.assertIn("absent/sweep.csv", run.json["error"])

    def arenas(self, run):
        links = (link for pid in run.ranks().values() for link in Path(f"/proc/{pid}/fd").iterdir())
        try:
            found = [link for link in links if "faro-arena" in os.readlink(link)]
            return [link for link in found if os.stat(link).st_blocks * 512 > 8 << 20]
        except FileNotFoundError:
            return []

    def test_damaged_bytes_make_a_run_invalid(self):
        run = self.start_bench("--bytes", "8M", "--repeat", 40, "--json", "--shuffle", "alltoall")
        with open(wait_until(lambda: self.arenas(run), "the runs")[0], "r+b", 0) as arena:
            # Again and again, since the first may come before the runs are written.
            wait_until(
                lambda: os.pwrite(arena.fileno(), b"damage", 100000) and run.process.poll(),
                "the benchmark to fail",
            )
        self.finish(run, status=1)
        self.assertEqual([result["valid"] for result in run.json["results"]], [False])
        self.assertIn("a run of alltoall is invalid", run.stderr)

    def test_a_signal_keeps_the_cases_that_are_done(self):
        run = self.start_bench("--bytes", "1K,32M", "--repeat", 200, "--shuffle=pull", "--csv=csv")
        wait_until(lambda: self.arenas(run), "the second case")
        run.process.terminate()
        self.assertIn("stopped by a signal", self.finish(run, status=1).stderr)
        self.assertEqual(len((self.dir / "csv").read_text().splitlines()), 2)

    def test_a_lost_rank_ends_it(self):
        for exchange, victim in ("pull", 1), ("alltoall", 0), ("mpi", 1):
            with self.subTest(exchange):
                run = self.start_bench(*ENDLESS, exchange, "--json", "--timeout", "5s")
                wait_until(lambda: len(self.arenas(run)) >= 2, "the runs")
                os.kill(run.ranks()[victim], signal.SIGKILL)
                self.assertEqual(self.finish(run, status=1).json["status"], "failed")
