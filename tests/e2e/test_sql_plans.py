"""How a query is split: what runs in parallel, what does not, and the answers where a split could go wrong."""

import re
import unittest

from duck import literal, needs_duckdb
from harness import parts
from sql_harness import NO_BROADCASTS, ONE_TASK, SqlTest, step_counters

BY_FILE = "-D", "faro.input.combine=false"
SALES, SHOPS = "'sales/*.parquet'", "'shops/*.parquet'"


@needs_duckdb
class PlanTest(SqlTest):
    def setUp(self):
        super().setUp()
        self.table("sales", """SELECT i::INTEGER id, nullif(i * i % 41, 4)::INTEGER shop, (i % 97 / 4)::DECIMAL(9, 2) price,
            'a long name, number ' || i % 13 AS item, range(i % 3) tags FROM range(6000) r(i)""")
        self.table("shops", "SELECT nullif(i, 9) shop, 'town ' || i % 5 AS town FROM range(30) r(i)", files=2)
        self.addCleanup(self.stop, self.serve("--slots", 2))

    def sql(self, query, *options, status=0):
        return super().sql(query, *BY_FILE, *options, status=status)

    def in_parallel(self, query, *options, is_ordered=False):
        self.assertNotIn(ONE_TASK, self.agree(query, *options, is_ordered=is_ordered).stderr, query)


class Splitting(PlanTest):
    def test_what_runs_in_parallel(self):
        for query in [
            f"SELECT count(*), sum(price), avg(id), stddev(price), arg_max(item, id), first(item) FROM {SALES}",
            f"SELECT count(DISTINCT shop), count(DISTINCT item), avg(DISTINCT price), max(id) FROM {SALES}",
            f"SELECT item, count(DISTINCT shop), median(price), quantile_cont(id, 0.95), list(id) FROM {SALES} GROUP BY ALL",
            f"SELECT item, shop, grouping(item), sum(price) FROM {SALES} GROUP BY ROLLUP (item, shop)",
            *(f"FROM {SALES} {kind} JOIN {SHOPS} USING (shop)" for kind in "INNER LEFT RIGHT FULL SEMI ANTI".split()),
            f"FROM {SHOPS} s WHERE shop > (SELECT avg(price) FROM {SALES} WHERE shop = s.shop)",
            f"WITH t AS (SELECT shop, sum(id) n FROM {SALES} GROUP BY 1) FROM t WHERE n = (SELECT max(n) FROM t)",
            f"SELECT id, rank() OVER (PARTITION BY shop ORDER BY price), sum(id) OVER (PARTITION BY item) FROM {SALES}",
            *(f"SELECT shop FROM {SALES} {how} SELECT shop FROM {SHOPS}" for how in ["UNION", "INTERSECT ALL", "EXCEPT"]),
            f"SELECT id, tag FROM {SALES}, unnest(tags) t(tag)",
            f"SELECT COLUMNS('^i'), item.upper(), s, unnest(s) FROM {SALES} s WHERE id % 9 = 0",
            f"UNPIVOT {SALES} ON id, shop",
            f"SELECT count(*) FROM (FROM {SALES} USING SAMPLE 77 ROWS)",
            f"SELECT count(*) BETWEEN 900 AND 1500 FROM {SALES} TABLESAMPLE bernoulli(20%)",
            f"SELECT DISTINCT ON (shop) shop, id FROM {SALES} ORDER BY shop, id DESC",
        ]:
            for options in (), NO_BROADCASTS:
                self.in_parallel(query, *options)

    def test_what_does_not_says_so(self):
        for query, reason in [
            (f"SELECT median(price) FROM {SALES}", "median needs all rows"),
            (f"SELECT id, row_number() OVER () FROM {SALES}", "no PARTITION BY"),
            (f"FROM {SHOPS} a FULL JOIN {SHOPS} b ON a.shop < b.shop - 27", "FULL JOIN has no equality"),
            (f"SELECT min(COLUMNS(*)) FROM {SHOPS}", "COLUMNS"),
            (f"SELECT count(DISTINCT upper(town) COLLATE NOCASE) FROM {SHOPS}", "COLLATE"),
            (f"WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT shop + 7 FROM r, {SHOPS} WHERE n = shop) FROM r", "recursive"),
        ]:
            self.assertRegex(self.agree(query).stderr, f"{ONE_TASK}, since .*{reason}")
            self.assertRegex(self.plan(query), f"{ONE_TASK}, since .*{reason}")

    def test_a_pivot_gets_its_columns_from_the_rows(self):
        run = self.sql(f"PIVOT {SHOPS} ON town USING max(shop)")
        self.assertEqual(run.stdout, "town 0,town 1,town 2,town 3,town 4\n25,26,27,28,29\n")
        run = self.sql(f'SELECT "town 3" + 1 AS n FROM (PIVOT {SHOPS} ON town USING max(shop))')
        self.assertEqual(run.stdout, "n\n29\n")
        run = self.sql(f'SELECT "town 7" FROM (PIVOT {SHOPS} ON town USING max(shop))', status=1)
        self.assertIn('"town 7" not found', run.stderr)

    def test_a_median_of_medians_of_medians(self):
        query = f"SELECT median(shop) AS m FROM {SHOPS}"
        for _ in range(16):
            query = f"SELECT median(m) + 1 AS m FROM ({query})"
        self.agree(query)

    def test_a_pivot_of_a_cte_and_its_description(self):
        pivot = "PIVOT few ON town USING max(shop)"
        run = self.sql(f"WITH few AS (FROM {SHOPS} WHERE shop < 2) {pivot}")
        self.assertEqual(run.stdout, "town 0,town 1\n0,1\n")
        self.assertIn("since it has a PIVOT", run.stderr)
        run = self.sql(f"DESCRIBE PIVOT {SHOPS} ON town USING max(shop)")
        self.assertEqual([line[:6] for line in run.stdout.splitlines()[1:]], [f"town {i}" for i in range(5)])

    def test_what_needs_its_tables_by_name(self):
        self.db.execute(f"COPY (FROM {SHOPS}) TO {literal(self.dir / 'shops.csv')}; COPY (FROM {SHOPS}) TO {literal(self.dir / 'shops.parquet')}")
        for query in [
            f"PIVOT {SALES} ON shop IN (SELECT shop FROM {SHOPS} WHERE shop < 4 ORDER BY 1) USING count(*) GROUP BY item",
            "SELECT town, bitstring_agg(shop) FROM 'shops.parquet' GROUP BY town",
            "SELECT count(*), max(town) FROM query_table(['shops.csv', 'shops.parquet'])",
            f"WITH cheap AS (FROM {SALES} WHERE shop < 9) SELECT bin, count FROM histogram(cheap, shop)",
            "SELECT bin, count FROM histogram('shops.csv', town, bin_count := 9)",
        ]:
            self.assertIn(ONE_TASK, self.agree(query).stderr)

    def test_the_inputs_of_one_task_are_made_in_parallel(self):
        self.sql(f"SELECT median(n) FROM (SELECT shop, count(*) n FROM {SALES} GROUP BY 1)", "-o", "out")
        self.assertLess(max(step_counters(self.dir / "out", "REDUCE_INPUT_RECORDS")), 100)

    def test_a_join_goes_by_the_size(self):
        query = f"SELECT id, town FROM {SALES} JOIN {SHOPS} USING (shop) WHERE price > 1"
        small, large = self.plan(query), self.plan(query, "-D", "sql.broadcast.size=100")
        self.assertRegex(small, r"scan sales/\*.parquet: id, shop, price .*\n +filter \(price > 1\)\n +broadcast of stage 1")
        self.assertNotIn("shuffle", small)
        self.assertEqual(large.count("Exchange: shuffle by shop"), 2)
        self.assertNotIn("broadcast", large)

    def test_the_side_whose_rows_stay_is_not_broadcast(self):
        self.in_parallel(f"SELECT count(*), count(id) FROM {SHOPS} LEFT JOIN {SALES} USING (shop)", "-D", "sql.broadcast.size=4K")

    def test_a_key_filter_drops_rows_before_the_shuffle(self):
        query = f"SELECT a.id, b.item FROM {SALES} a JOIN {SALES} b USING (id) WHERE a.price = 2"
        options = "-D", "sql.broadcast.size=500"
        self.in_parallel(query, *options)
        self.sql(query, *options, "-o", "out")
        self.assertLess(sum(step_counters(self.dir / "out", "REDUCE_INPUT_RECORDS")), 400)

    def test_explain_analyze_counts(self):
        query = f"SELECT shop FROM {SALES} WHERE id < 123"
        self.assertIn("Leaves 123 rows", self.sql(f"EXPLAIN ANALYZE {query}").stdout)

    def test_directories_prune(self):
        self.sql(f"SELECT id, id % 3 AS day FROM {SALES}", "--partition-by", "day", "-o", "days")
        self.assertIn("(1 of 3 files)", self.plan("SELECT id FROM 'days' WHERE day + 1 = 2"))
        self.assertEqual(self.sql("SELECT count(*) n FROM 'days' WHERE day + 1 = 2").stdout, "n\n2000\n")
        self.assertEqual(self.sql("SELECT id FROM 'days' WHERE day = 7").stdout, "id\n")

    def test_a_limit_reads_only_the_first_splits(self):
        self.table("long", "FROM range(400)", files=40)
        self.in_parallel("FROM 'long/*.parquet' WHERE range % 2 = 1 LIMIT 3 OFFSET 1", is_ordered=True)
        self.in_parallel("FROM 'long/*.parquet' WHERE range > 390 LIMIT 3", is_ordered=True)
        self.sql("FROM 'long/*.parquet' LIMIT 3", "-o", "out")
        self.assertLess(sum(step_counters(self.dir / "out", "MAP_INPUT_RECORDS")), 20)

    def test_a_large_order_by_goes_by_ranges(self):
        query = f"SELECT item, shop, id FROM {SALES} ORDER BY item DESC, shop NULLS FIRST, id"
        self.in_parallel(query, "--reducers", 5, is_ordered=True)
        self.sql(query, "--reducers", 5, "-o", "out")
        self.assertLess(max(step_counters(self.dir / "out", "REDUCE_INPUT_RECORDS")), 2000)


class Answers(PlanTest):
    def test_keys_of_different_types_meet(self):
        types = ["TINYINT", "BIGINT", "UBIGINT", "DOUBLE", "FLOAT", "DECIMAL(9, 1)", "DECIMAL(38, 7)", "VARCHAR"]
        columns = ", ".join(f"TRY_CAST(i AS {type}) AS k{number}" for number, type in enumerate(types))
        self.table("keys", f"SELECT {columns} FROM range(-9, 9) r(i)")
        for a in range(len(types)):
            pairs = (f"(SELECT count(*) FROM 'keys/*.parquet' a JOIN 'keys/*.parquet' b ON a.k{a} = b.k{b}) AS n{b}"
                     for b in range(a) if types[a] != "VARCHAR" or types[b] != "UBIGINT")
            self.in_parallel(f"SELECT {', '.join(['1', *pairs])}", *NO_BROADCASTS)

    def test_not_in_knows_of_a_null_and_of_an_empty_list_in_every_task(self):
        for inner in "true", "shop IS NOT NULL", "shop = 3", "false":
            query = f"SELECT shop, shop NOT IN (SELECT shop FROM {SHOPS} WHERE {inner}) AS out FROM {SALES}"
            self.assertIn("shuffle by shop", self.plan(query, *NO_BROADCASTS))
            self.in_parallel(query, *NO_BROADCASTS)

    def test_aggregates_of_no_rows(self):
        items = "count(*), count_if(id > 1), sum(id), avg(price), var_samp(id)"
        for last in "first(id)", "count(DISTINCT id)":
            self.in_parallel(f"SELECT {items}, {last} FROM {SALES} WHERE id < 0")
        self.in_parallel(f"SELECT first(id), last(id), stddev(0.1::DOUBLE + 0 * id) = 0 FROM {SALES} WHERE id BETWEEN 2000 AND 4000")

    def test_the_least_text_is_whole(self):
        """DuckDB 1.5.1 cuts it to 8 bytes where it takes it from a file's statistics."""
        run = self.sql(f"SELECT min(item) a, max(item) b FROM {SALES}")
        self.assertEqual(run.stdout, 'a,b\n"a long name, number 0","a long name, number 9"\n')

    def test_a_sum_keeps_its_digits_in_parquet(self):
        self.sql(f"SELECT sum(id::HUGEINT * 10 ** 0 * 1)::HUGEINT * 1000000000000000001 AS n FROM {SALES}", "-o", "out")
        self.assertEqual(self.db.value("FROM 'out/*.parquet'"), str(sum(range(6000)) * (10**18 + 1)))

    def test_an_alias_and_a_column_of_one_name(self):
        self.in_parallel(f"SELECT shop, sum(id) AS id FROM {SALES} WHERE id > 99 GROUP BY shop HAVING id > 800000")
        self.in_parallel(f"SELECT -id AS id, id + 1 AS next FROM {SALES} ORDER BY id LIMIT 3", is_ordered=True)

    def test_literals_keep_their_types(self):
        self.in_parallel(f"SELECT shop / 3e0, typeof(1e3), 18446744073709551615 + shop, -9223372036854775808 FROM {SHOPS}")

    def test_names_and_text_stay_text(self):
        odd = """x"); DROP --' "scan#1" $$ /*"""
        name = '"' + odd.replace('"', '""') + '"'
        self.table("it's [a] *", f"SELECT i % 3 AS {name}, {literal(odd)} AS text FROM range(9) r(i)")
        run = self.sql(f"SELECT {name} AS k, count(*) n FROM 'it''s [a] *' WHERE text = {literal(odd)} GROUP BY 1 ORDER BY 1")
        self.assertEqual(run.stdout, "k,n\n0,3\n1,3\n2,3\n")

    def test_all_tasks_have_one_time_and_their_own_random_numbers(self):
        query = f"SELECT count(DISTINCT now()) a, count(DISTINCT localtimestamp) b, count(DISTINCT random()) c FROM {SALES}"
        self.assertEqual(self.sql(query).stdout, "a,b,c\n1,1,6000\n")

    def test_a_random_cte_is_made_once(self):
        query = f"WITH t AS (SELECT id, random() r FROM {SALES}) SELECT count(*) n FROM t a JOIN t b USING (id, r)"
        self.assertEqual(self.sql(query, *NO_BROADCASTS).stdout, "n\n6000\n")

    def test_the_time_zone(self):
        query = f"SELECT DISTINCT (TIMESTAMPTZ '2026-07-01 00:00:00+00' + to_days(0 * id))::VARCHAR t FROM {SALES}"
        self.assertEqual(self.sql(query, "-D", "sql.timezone=Europe/Oslo").stdout, "t\n2026-07-01 02:00:00+02\n")

    def test_rows_larger_than_a_batch(self):
        self.in_parallel(f"SELECT shop, length(max(big)) FROM (SELECT shop, repeat(town, 300000) big FROM {SHOPS} ORDER BY big) GROUP BY 1")

    def test_mistakes(self):
        for query, words in [
            ("SELECT 1 +* 2 3", "syntax error"),
            (f"SELECT prize FROM {SALES}", 'column "prize" not found'),
            ("FROM nothing", "no table, view or file named nothing"),
            ("FROM 'nothing.parquet'", "nothing.parquet does not exist"),
            (f"SELECT item::INTEGER FROM {SALES}", "Could not convert string 'a long name"),
            (f"SELECT (SELECT shop FROM {SHOPS})", "More than one row"),
        ]:
            run = self.start("submit", "sql", query).wait()
            self.assertNotEqual(run.status, 0)
            self.assertIn(words, run.stderr)
            self.assertEqual((run.stdout, re.findall(r"#\d", run.stderr)), ("", []), run.stderr)


@needs_duckdb
class SameBytes(SqlTest):
    def test_on_any_ranks_slots_and_exchange(self):
        self.table("t", "SELECT i % 1000 AS k, 1 / (i + 1) AS x FROM range(40000) r(i)")
        query = "SELECT k, sum(a.x), list(b.x)[1] FROM 't' a JOIN 't' b USING (k) WHERE b.x > 0.0005 GROUP BY k"
        outputs = []
        for number, (launch, options) in enumerate([
            ((), ("--slots", 1)),
            (("-np", 3), ("--shuffle", "alltoall")),
            (("-np", 2), ("--slots", 2, "--span", 0, "--memory", "400M")),
        ]):
            self.faro(*launch, "sql", *NO_BROADCASTS, "--split-size", "20K", *options, "-o", f"out{number}", query)
            outputs.append(parts(self.dir / f"out{number}"))
        self.assertGreater(len(outputs[0]), 1)
        self.assertEqual(outputs[1:], outputs[:1] * 2)


if __name__ == "__main__":
    unittest.main()
