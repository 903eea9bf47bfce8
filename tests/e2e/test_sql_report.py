"""What a SQL job shows of itself: its summary, its progress, its failures and its report."""

import json
import os
import re
import signal

from browser import BrowserTest
from duck import DuckDB, literal, needs_duckdb
from harness import FaroTest, events, wait_until
from made_logs import MIB, Log
from test_web_base import WebTest

SALES, SHOPS = 40_000, 50
JOIN = """SELECT region, sum(amount) AS total FROM 'sales.parquet' JOIN 'shops.parquet' USING (shop)
          WHERE amount < 100 AND region <> 'confidential' GROUP BY ALL ORDER BY total DESC LIMIT 3"""
SHUFFLED = "-D", "sql.broadcast.size=0", "--split-size=16K"


class Reports(FaroTest):
    def report(self, output="out"):
        """Returns the page's data. What was printed is in self.said."""
        self.said = self.faro("report", output, "-o", "page.html").stdout
        self.page = self.dir / "page.html"
        return json.loads(re.search(r'id="data">(.*?)</script>', self.page.read_text(), re.S)[1])


@needs_duckdb
class Queries(Reports):
    def setUp(self):
        super().setUp()
        self.make("sales.parquet", f"SELECT n AS id, n % {SHOPS} AS shop, n % 1000 AS amount FROM range({SALES}) t(n)")
        self.make("shops.parquet", f"SELECT n AS shop, 'r' || n % 5 AS region FROM range({SHOPS}) t(n)")

    def make(self, name, select):
        with DuckDB() as db:
            db.execute(f"COPY ({select}) TO {literal(self.dir / name)} (FORMAT parquet, ROW_GROUP_SIZE 2048)")

    def sql(self, query, *options, launcher=(), **expected):
        return self.faro(*launcher, "sql", "-o", "out", *options, query, **expected)

    def printed_stages(self):
        """The table that faro report prints, without its tasks and times."""
        self.report()
        rows = re.findall(r"^ +(\d+|last|) +[\d/]+ +([\d,]+) +([\d,]+) +[\d.]+ m?s +(.*)", self.said, re.M)
        return [(stage, int(rows_in.replace(",", "")), int(rows_out.replace(",", "")), work)
                for stage, rows_in, rows_out, work in rows]


class Summaries(Queries):
    def test_the_summary_is_of_all_stages(self):
        said = self.sql(JOIN).stderr
        self.assertRegex(said, r"tables  40,050 rows \(.*\) from sales.parquet and shops.parquet\n")
        self.assertRegex(said, r"stages  \d, with \d+ tasks, which shuffled \d+ rows")
        self.assertRegex(said, r"output  3 rows \(.*\) in out\n")
        self.assertNotRegex(said, "record|last job")

    def test_a_query_without_tables_tells_of_none(self):
        lines = self.sql("SELECT 1 AS one").stderr.splitlines()
        self.assertEqual(lines[-2], "  stages  1, with 1 task")
        self.assertNotIn("tables", "".join(lines))

    def test_json_counts_each_row_once_through_a_lost_master(self):
        fault = "--inject=kill,rank=master,step=1,at=reduce:50%", "--rank-timeout=1s", "--slots=1"
        totals = self.sql(JOIN, "--json", *SHUFFLED, *fault, launcher=("-np", 2)).json["sql"]
        self.assertIn("rank_lost", [event["event"] for event in events(self.dir / "out")])
        self.assertEqual(totals["tables"], {"sales.parquet": SALES, "shops.parquet": SHOPS})
        self.assertEqual((totals["rows_read"], totals["rows_written"]), (SALES + SHOPS, 3))
        self.assertEqual(totals["bytes_read"], sum(path.stat().st_size for path in self.dir.glob("*.parquet")))
        self.assertEqual([(stage["number"], stage["rows_in"], stage["rows_out"]) for stage in totals["stages"]],
                         [(stage["number"], stage["rows_in"], stage["rows_out"]) for stage in self.report()["stages"]])

    def test_a_failure_names_its_stage_which_can_be_replayed(self):
        query = "SELECT median(id) m FROM 'sales.parquet' WHERE if(id = 7, error('seven'), true) GROUP BY shop "
        failed = self.sql(query + "ORDER BY m LIMIT 1", "--slots=1", status=1)
        self.assertRegex(failed.stderr, r"in stage 1 \(scan sales.parquet, aggregate, top\), map 0 failed .*seven")
        self.assertNotIn("--replay", failed.stderr)
        self.assertRegex(self.report()["cause"], r"^in stage 1 \(")
        self.assertIn("seven", self.sql(query + "ORDER BY m LIMIT 1", "--replay=step:1,map:0", status=1).stderr)
        self.assertIn("in the last stage (scan sales.parquet, aggregate), map", self.sql(query, status=1).stderr)

    def test_skew_is_told_in_a_query_s_words(self):
        self.make("visits.parquet", "SELECT n AS id, CASE WHEN n % 10 = 0 THEN n END AS who FROM range(40000) t(n)")
        said = self.sql("SELECT count(id) OVER (PARTITION BY who) FROM 'visits.parquet'", "--reducers=4").stderr
        skew, = (finding for finding in self.report()["findings"] if finding["topic"] == "Skew")
        for text in said[said.index("  skew"):], skew["text"] + skew["remedy"]:
            self.assertRegex(text, r"n the last stage \(scan visits.parquet, window\), reducer \d got 9\d% of the ")
            self.assertIn('The exchange "shuffle by who" sends', text)
            self.assertNotRegex(text, "combiner|partitioner|records|--reducers|broadcast")


class Stages(Queries):
    def test_each_side_of_a_join_has_its_own_rows(self):
        """With one slot, a span would run from one table's maps into the other's."""
        self.sql("FROM 'sales.parquet' JOIN 'shops.parquet' USING (shop) WHERE amount < 100", *SHUFFLED, "--slots=1")
        self.assertCountEqual(self.printed_stages(), [
            ("last", SALES + SHOPS, 4000, "scan sales.parquet and shops.parquet, join; to the output"),
            ("", SALES, 4000, "scan sales.parquet: filter; shuffle by shop"),
            ("", SHOPS, SHOPS, "scan shops.parquet; shuffle by shop"),
            ("", 4000 + SHOPS, 4000, "reducers: join")])

    def test_stages_have_the_numbers_and_rows_of_explain(self):
        query = """SELECT count(*) FROM 'sales.parquet' s JOIN 'shops.parquet' a ON a.shop = s.shop
                   JOIN (FROM 'shops.parquet' WHERE shop < 20) b ON b.shop = s.amount GROUP BY a.region ORDER BY 1"""
        plan = self.faro("sql", f"EXPLAIN ANALYZE {query}").stdout
        self.sql(query)
        stages = {stage: rest for stage, *rest in self.printed_stages() if stage.isdigit()}
        left = dict(re.findall(r"Stage (\d+)\n(?: .*\n)*?  Leaves (\d+) row", plan))
        collecting, = re.findall(r"Stage (\d+)\n  Collects the broadcasts of stages [12], [12]", plan)
        self.assertEqual(stages.pop(collecting), [SHOPS + 20, SHOPS + 20, "collect broadcasts; broadcast to stage 4"])
        self.assertEqual({stage: str(rows) for stage, (_, rows, _) in stages.items()},
                         {stage: left[stage] for stage in stages})

    def test_the_log_has_no_value_of_the_query(self):
        self.sql(JOIN.replace("SELECT region", "SELECT region || 'confidential'"), *SHUFFLED)
        log = json.dumps(events(self.dir / "out"))
        self.assertIn("shuffle by shop", log)
        self.assertNotIn("confidential", log)


class Findings(Reports):
    def log(self, maps, reducers=0, **reduce):
        log = Log(sum(group["tasks"] for group in maps), reducers)
        outline = {"label": "some work", "maps": maps, **({"reduce": reduce} if reducers else {})}
        next(event for event in log.events if event["event"] == "job")["outline"] = outline
        return log

    def topics(self, log):
        log.write(self.dir / "out")
        return [finding["topic"] for finding in self.report()["findings"]]

    def test_no_option_widens_a_gather(self):
        log = self.log([{"tasks": 4, "table": "t", "exchange": "gather", "route": "gather"}], 1, single=True)
        log.phase("reduce", 1, log.phase("map", 4))
        self.assertEqual(self.topics(log), ["Few reducers"])
        self.assertIn("In the last stage (some work), 1 reducer left 3 of the 4 slots idle", self.said)
        self.assertNotIn("--reducers", self.said)

    def test_a_slow_exchange_asks_for_no_combiner(self):
        log = self.log([{"tasks": 4, "table": "t", "exchange": "shuffle by k", "route": "hash"}], 4)
        log.phase("reduce", 4, log.phase("map", 4), lambda *_: {"waited": 900_000})
        self.assertEqual(self.topics(log), ["Exchange"])
        self.assertNotIn("combiner", self.said)

    def test_loading_duckdb_makes_no_straggler(self):
        log = self.log([{"tasks": 4, "table": "t"}])
        log.phase("map", 4, 0, lambda task, _: {"seconds": 0.01 if task else 0.15})
        self.assertNotIn("Straggler", self.topics(log))

    def test_maps_of_different_tables_are_not_compared(self):
        log = self.log([{"tasks": 14, "table": "quick"}, {"tasks": 2, "table": "slow"}])
        log.phase("map", 16, 0, lambda task, _: {"seconds": 30 if task >= 14 else 1, "size": MIB})
        self.assertEqual(self.topics(log), ["Work"])


class Pages(BrowserTest, Queries, WebTest):
    def rows(self):
        return [line.split("\t") for line in self.browser.text("#stages tbody").splitlines() if "\t" in line]

    def nodes(self):
        return self.browser.evaluate("[...document.querySelectorAll('.node')].map(node => node.innerText.split(/\\n+/))")

    def test_like_stages_stay_apart_and_tables_have_their_names(self):
        odd = "<img src=x onerror=window.ran=1>: \x1b[2J.parquet"
        self.make(odd, "SELECT 3 AS shop")
        parts = [f"(SELECT count(*) FROM 'sales.parquet' WHERE amount < {10 * n})" for n in range(1, 6)]
        said = self.sql(f"SELECT {', '.join(parts)} FROM {literal(odd)}").stderr
        stages = self.report()["stages"]
        self.assertNotIn("\x1b", said + self.said)
        self.browser.open(self.page)
        names = [f"stage {stage['number']}" if stage["number"] else "last stage" for stage in stages]
        self.assertGreater(len(names), 5)
        self.assertEqual([row[0] for row in self.rows() if row[0]], names)
        titles = [node[0] for node in self.nodes()]
        self.assertEqual(set(titles), {*names, "sales.parquet", odd.replace("\x1b", "?"), "OUTPUT"})
        self.assertIn(["sales.parquet", "40,000 rows"], [node[:2] for node in self.nodes()])
        self.assertEqual(self.browser.text("[data-key='Rows read'] b"), "200,001")
        self.assertIsNone(self.browser.evaluate("window.ran"))

    def test_a_running_query_is_followed_stage_by_stage(self):
        hold = "--inject=pause,rank=1,step=2", "--rank-timeout=60s", "--speculation=off", "--slots=1"
        run = self.start("-np", 2, "sql", "-o", "out", "--web=0", *SHUFFLED, *hold, JOIN)
        self.find_address(run)
        self.browser.open(self.address)
        self.browser.wait_for_text("stage 2", "#stages")
        progress = re.compile(rb"faro: stage 2  map .*  \(aggregate, top\)\n")
        wait_until(lambda: progress.search(os.pread(run.files[1].fileno(), 9999, 0)), "a line of progress")
        first, second = (row for row in self.rows() if row[0])
        self.assertEqual((first[0], first[3], first[6]), ("stage 1", "40,050", "to stage 2"))
        self.assertRegex(second[2], r"^\d+ of \d+$")
        for pid in run.processes():
            os.kill(pid, signal.SIGCONT)
        self.browser.wait_for_text("succeeded", "header")
        self.assertEqual([row[4] for row in self.rows() if row[0] == "last stage"], ["3"])
        self.finish(run)

    def test_a_server_lists_a_query_and_names_the_stage_that_failed(self):
        server = self.serve()
        said = self.faro("submit", "sql", "-o", "out", JOIN).stderr
        self.assertIn("tables  40,050 rows", said)
        self.faro("submit", "sql", "-o", "bad", "SELECT region::INT FROM 'shops.parquet'", status=1)
        self.assertRegex(self.faro("job", "-list").stdout, r"1  succeeded .* 100% +100% .* sql .*out\n")
        self.assertRegex(self.job(2)["error"], r"^in the last stage \(scan shops.parquet\), map 0 failed")
        self.stop(server)
