"""The library's jobs beside SQLite, exact fractions and coreutils; and tables as people save them."""

import csv
import gzip
import io
import os
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import urllib.parse
from collections import defaultdict
from fractions import Fraction

from harness import FaroTest, events, parts

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)

SALES = ["id", "region", "shop", "price", "note"]
SHOPS = ["shop", "owner"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read_csv(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), **dialect))


class TableTest(FaroTest):
    runs = 0

    def job(self, name, *inputs, before=(), options=(), status=0, **params):
        """A parameter such as table.skip is passed as table_skip."""
        self.runs += 1
        self.output = self.dir / f"out{self.runs}"
        defines = [f"-D{name.replace('_', '.')}={value}" for name, value in params.items()]
        return self.faro(
            *before, "run", name, "--json", *defines, *options, *inputs, self.output, status=status
        )

    def rows(self, header=None):
        tables = [read_csv(content) for content in parts(self.output).values()]
        self.assertTrue(tables)
        for table in tables:
            self.assertEqual(table[0], header or tables[0][0])
        return [row for table in tables for row in table[1:]]

    def refused(self, words, name, *inputs, **params):
        self.assertIn(words, self.job(name, *inputs, status=1, **params).stderr)
        self.assertFalse((self.output / "_SUCCESS").exists())


class Jobs(TableTest):
    def test_columns_enter_the_fingerprint_as_in_the_first_release(self):
        """Or else its stopped jobs would be refused by --resume."""
        self.write("a", "k,x\na,1\n")
        self.write("b", 'K,"y, z",\na,2,\n')
        for job, released in (
            (["stats", "-D", "value=x", "a"], "bae4c006ac8194cd"),
            (["join", "-D", "on=k", "a", "b"], "65d031fbed52fb83"),
        ):
            self.faro("run", *job, job[0])
            logged = [event for event in events(self.dir / job[0]) if event["event"] == "job"]
            self.assertEqual(logged[0]["parameters"], released)

    def setUp(self):
        super().setUp()
        pick = random.Random(SEED)
        regions = ["north", "south, far", 'the "west"', "two\nlines", "Zürich", "", "../x"]
        shops = ["", *(f"s{n}" for n in range(40))]
        self.sales = [
            [
                str(n),
                pick.choice(regions),
                pick.choice(shops[:30]),
                pick.choice(["", str(pick.randrange(50)), repr(pick.gauss(0, 1e3))]),
                "".join(pick.choices('ab,"\r\n\t\\', k=pick.randrange(6))),
            ]
            for n in range(3000)
        ]
        self.shops = [[pick.choice(shops[:1] + shops[10:]), f"owner {n}"] for n in range(60)]
        self.write("sales.csv", as_csv([SALES, *self.sales]))
        self.write("shops.csv", as_csv([SHOPS, *self.shops]))
        self.database = sqlite3.connect(":memory:")
        self.addCleanup(self.database.close)
        for name, header, rows in ("sales", SALES, self.sales), ("shops", SHOPS, self.shops):
            self.database.execute(f"CREATE TABLE {name} ({', '.join(header)})")
            self.database.executemany(
                f"INSERT INTO {name} VALUES ({', '.join('?' * len(header))})",
                [[cell or None for cell in row] for row in rows],
            )

    def sql(self, query):
        return [
            ["" if cell is None else str(cell) for cell in row]
            for row in self.database.execute(query.replace("PRICE", "CAST(price AS REAL)"))
        ]

    def everywhere(self, name, *inputs, header=None, ranks=(2, 3), reducers=3, **params):
        """Runs alone and under mpirun, with the same bytes as the result, and gives the rows."""
        options = "--split-size", "9001", "--reducers", str(reducers)
        self.job(name, *inputs, options=options, **params)
        alone = parts(self.output)
        for count in ranks:
            self.job(name, *inputs, before=("-np", str(count)), options=options, **params)
            self.assertEqual(parts(self.output), alone)
        return self.rows(header)

    def test_stats(self):
        header = "region column count min max sum mean deviation".split()
        rows = self.everywhere("stats", "sales.csv", header=header, group="Region", value="price,1")
        expected = [
            row
            for column in ("price", "id")
            for row in self.sql(
                f"""SELECT region, '{column}', count(x), min(x), max(x), sum(x), avg(x) FROM
                    (SELECT region, CAST({column} AS REAL) AS x FROM sales) GROUP BY region"""
            )
        ]
        self.assertEqual(len(rows), len(expected))
        for row, wanted in zip(sorted(rows), sorted(expected)):
            self.assertEqual(row[:3], wanted[:3])
            for mine, theirs in zip(row[3:], wanted[3:]):
                self.assertAlmostEqual(float(mine), float(theirs), places=6)

    def test_stats_are_exact_however_the_work_is_cut(self):
        pick = random.Random(SEED)
        kinds = {
            "cancelling": lambda n: (-1) ** n * 1e300 if n < 400 else pick.random(),
            "offset": lambda n: 1e9 + pick.random() / 1000,
            "wide": lambda n: pick.uniform(-1, 1) * 10.0 ** pick.randrange(-300, 300),
            "tiny": lambda n: pick.randrange(-99, 99) * 5e-324,
            "negative": lambda n: -(2.0 ** pick.randrange(0, 128, 32)),
            "equal": lambda n: 0.1,
        }
        groups = {kind: [make(n) for n in range(500)] for kind, make in kinds.items()}
        rows = [[kind, repr(x)] for kind, numbers in groups.items() for x in numbers]
        results = []
        for options in (), ("--split-size", "999"), ("--split-size", "20K", "--slots", "1"):
            pick.shuffle(rows)
            self.write("x.csv", as_csv([["kind", "x"], *rows]))
            self.job("stats", "x.csv", options=options, group="kind", value="x")
            results.append(parts(self.output))
            self.assertEqual(results[-1], results[0])
        self.assertEqual(len(self.rows()), len(kinds))
        for kind, _, count, low, high, total, mean, deviation in self.rows():
            numbers = groups[kind]
            exact = sum(map(Fraction, numbers))
            self.assertEqual(
                [int(count), float(low), float(high), float(total)],
                [500, min(numbers), max(numbers), float(exact)],
            )
            scale = Fraction(max(map(abs, numbers)))
            spread = Fraction(statistics.variance(Fraction(x) / scale for x in numbers) ** 0.5)
            for mine, wanted in (mean, float(exact / 500)), (deviation, float(spread * scale)):
                self.assertLessEqual(abs(float(mine) - wanted), abs(wanted) * 1e-15 + 5e-324, kind)

    def test_filter(self):
        where = "price >= 10 and region != 'south, far' and note~a"
        rows = self.everywhere(
            "filter", "sales.csv", header=["note", "id"], reducers=0, where=where, columns="note,1"
        )
        query = "PRICE >= 10 AND region IS NOT 'south, far' AND instr(note, 'a')"
        self.assertEqual(rows, self.sql(f"SELECT note, id FROM sales WHERE {query}"))
        for test in "< 7", "<= 7", "= 7.0", "!= 7", "> 7":
            self.job("filter", "sales.csv", where=f"price {test}")
            self.assertEqual(self.rows(SALES), self.sql(f"SELECT * FROM sales WHERE PRICE {test}"))
        for where in "id=1 or id=2", "id", "id='1", "id=1 and", "id=1&&id=2", "id=>1":
            self.refused("cannot read", "filter", "sales.csv", where=where)

    def test_topn(self):
        for order, sql, ranks in ("descending", "DESC", (2, 3)), ("ascending", "ASC", ()):
            rows = self.everywhere(
                "topn", "sales.csv", ranks=ranks, by="price", n=7, group="shop", order=order
            )
            expected = self.sql(
                f"""SELECT id, region, shop, price, note FROM (SELECT *, row_number() OVER
                    (PARTITION BY shop ORDER BY PRICE {sql}, id) AS n FROM sales WHERE price NOT NULL)
                    WHERE n <= 7 ORDER BY shop, n"""
            )
            self.assertEqual(sorted(rows, key=lambda row: row[2]), expected)

    def test_distinct(self):
        rows = self.everywhere("distinct", "sales.csv", columns="region,shop", count="rows")
        self.assertCountEqual(rows, self.sql("SELECT region, shop, count(*) FROM sales GROUP BY 1, 2"))
        self.job("distinct", "sales.csv", columns="region,shop")
        self.job("distinct", self.output, columns="region")
        self.assertEqual(self.rows(), self.sql("SELECT DISTINCT region FROM sales ORDER BY 1"))

    def test_bin(self):
        expected = defaultdict(lambda: [SALES])
        for row in self.sales:
            expected[f"region={row[1]}"].append(row)
        for ranks in "1", "3":
            options = "--split-size", "9001", "--reducers", "2"
            self.job("bin", "sales.csv", before=("-np", ranks), options=options, by="region")
            files = [
                (urllib.parse.unquote(path.parent.name), read_csv(path.read_bytes()))
                for path in self.output.glob("*/part-*")
            ]
            self.assertCountEqual(files, expected.items())

    def test_secondarysort(self):
        for params, order, ranks in (
            ({"by": "price"}, "PRICE", (2, 3)),
            ({"by": "price", "order": "descending"}, "PRICE DESC", ()),
            ({"by": "note", "as": "text", "order": "descending"}, "note DESC", ()),
        ):
            rows = self.everywhere(
                "secondarysort", "sales.csv", ranks=ranks, group="region", rank="n", **params
            )
            expected = self.sql(
                f"""SELECT *, row_number() OVER (PARTITION BY region ORDER BY {order}, rowid) AS n
                    FROM sales ORDER BY region, n"""
            )
            self.assertEqual(sorted(rows, key=lambda row: row[1]), expected)

    def test_joins(self):
        header = ["shop", "id", "region", "price", "note", "owner"]
        select = "SELECT a.shop, id, region, price, note, owner FROM"
        queries = {
            "inner": f"{select} sales a JOIN shops b USING (shop) ORDER BY a.rowid, b.rowid",
            "left": f"{select} sales a LEFT JOIN shops b USING (shop) ORDER BY a.rowid, b.rowid",
            "right": f"{select} shops a LEFT JOIN sales b USING (shop)",
        }
        expected = {kind: self.sql(query) for kind, query in queries.items()}
        expected["outer"] = expected["left"] + [row for row in expected["right"] if not row[1]]
        inputs = "sales.csv", "shops.csv"
        for kind, wanted in expected.items():
            ranks = (2, 3) if kind in ("outer", "left") else ()
            params = {"header": header, "ranks": ranks, "on": "shop", "type": kind}
            self.assertEqual(sorted(self.everywhere("join", *inputs, **params)), sorted(wanted))
            if kind in ("inner", "left"):
                self.assertEqual(self.everywhere("mapjoin", *inputs, reducers=0, **params), wanted)
        self.refused("type takes inner or left", "mapjoin", *inputs, on="shop", type="outer")
        in_scratch = {"header": header, "reducers": 0, "on": "shop", "megabytes": 0}
        self.assertEqual(self.everywhere("mapjoin", *inputs, **in_scratch), expected["inner"])
        self.refused("needs 2 INPUT", "join", "sales.csv", on="shop")
        self.refused("is a third", "join", *inputs, "shops.csv", on="shop")

    def test_join_of_a_table_with_itself(self):
        self.write("staff.csv", "name,boss\nAl,Bo\nBo,Cy\nCy,\n")
        for job in "join", "mapjoin":
            self.job(job, "staff.csv", "staff.csv", on="boss", right_on="name")
            self.assertEqual(self.rows(), [["Bo", "Al", "Cy"], ["Cy", "Bo", ""]])

    def test_invertedindex(self):
        pick = random.Random(SEED)
        words = ["a", "ab", "\1", "\1\2", "é", *(f"w{n}" for n in range(300))]
        expected = defaultdict(str)
        for n in range(5):
            path = self.write(f"books/{n}", "".join(w + pick.choice(" \n") for w in pick.choices(words, k=900)))
            with open(path, "rb") as book:
                command = "tr -s ' ' '\\n' | LC_ALL=C sort | LC_ALL=C uniq -c"
                counts = subprocess.check_output(command, shell=True, stdin=book).decode()
            for count, word in map(str.split, counts.splitlines()):
                expected[word] += f"\t{path}:{count}"
        for ranks in "1", "3":
            options = "--split-size", "1K", "--reducers", ranks
            self.job("invertedindex", "books", before=("-np", ranks), options=options)
            lines = b"".join(parts(self.output).values()).decode().splitlines()
            self.assertCountEqual(lines, [word + files for word, files in expected.items()])

    def test_streaming_gets_a_line_for_each_row(self):
        escapes = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
        expected = [f"{row[0]}\t{row[4].translate(escapes)}" for row in self.sales]
        for output, mapper in ("a", ["-mapper", "cat"]), ("b", []):
            self.faro(
                "streaming", "-input", "sales.csv", "-output", output, *mapper,
                "--input-format", "csv", "-D", "table.columns=id,note", "--split-size", "30K",
            )  # fmt: skip
            lines = parts(self.dir / output)["part-00000"].decode().splitlines()
            self.assertEqual(lines, sorted(expected))

    def test_streaming_does_not_ignore_columns_of_plain_text(self):
        arguments = "-input", "sales.csv", "-output", "out", "-D", "table.columns=id"
        self.assertIn("needs --input-format csv", self.faro("streaming", *arguments, status=1).stderr)

    def test_any_job_can_write_csv(self):
        self.write("words", 'a,b "c" a,b\n')
        self.job("wordcount", "words", options=("--output-format", "csv"))
        self.assertEqual(parts(self.output), {"part-r-00000": b'"""c""",1\n"a,b",2\n'})

    def test_help(self):
        listing = self.faro("run", "--help").stdout
        jobs = "stats filter topn distinct bin join mapjoin secondarysort invertedindex"
        for job in jobs.split():
            self.assertIn(f"\n  {job} ", listing)
            self.assertIn(f"faro run {job} ", self.faro("run", job, "--help").stdout)


class HotKey(TableTest):
    def test_a_key_of_four_times_the_budget(self):
        count, filler = 128 * 1024, "x" * 1000
        with open(self.dir / "hot.csv", "w") as file:
            file.write("key,n,filler\n")
            file.writelines(f"k,{n},{filler}\n" for n in range(count))
        self.write("two.csv", "key,side\nk,a\nk,b\n")
        options = "--memory", "32M", "--slots", "1", "--scratch", self.dir

        # The limit is on private memory, so it binds the job and the executor, and not the runs.
        def run(name, *arguments):
            self.output = self.dir / name
            return self.faro(
                "run", name, "--json", *options, *arguments, self.output,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (96 << 20,) * 2),
            )  # fmt: skip

        null = "--output-format", "null"
        joined = run("join", "-Don=key", *null, "two.csv", "hot.csv")
        self.assertEqual(joined.counter("REDUCE_OUTPUT_RECORDS"), 2 * count)
        ordered = run("secondarysort", "-Dgroup=key", "-Dby=n", *null, "hot.csv")
        self.assertEqual(ordered.counter("REDUCE_OUTPUT_RECORDS"), count)
        run("topn", "-Dgroup=key", "-Dby=n", "-Dn=2", "hot.csv")
        self.assertEqual([row[1] for row in self.rows()], [str(count - 1), str(count - 2)])

    def test_held_rows_come_back_from_disk_in_order(self):
        rights = [[key, f"{n:0100}"] for key in "abc" for n in range(30000 if key != "b" else 2)]
        lefts = [["a", "x"], ["a", "y"], ["b", "z"]]
        self.write("left.csv", as_csv([["key", "l"], *lefts]))
        self.write("right.csv", as_csv([["key", "r"], *rights]))
        self.job("join", "left.csv", "right.csv", on="key", type="right")
        expected = [[*left, r] for left in [*lefts, ["c", ""]] for key, r in rights if key == left[0]]
        self.assertTrue(sorted(self.rows(), key=lambda row: row[0]) == expected)


CLEAN = "city,price\nOslo,1200.5\nRome,2.25\nOslo,3\n"
TOTALS = [["Oslo", "2", "1203.5"], ["Rome", "1", "2.25"]]


class AsPeopleSaveThem(TableTest):
    def totals(self, *inputs, **params):
        self.last = self.job("stats", *inputs, group="city", value="price", **params)
        return [[row[0], row[2], row[5]] for row in self.rows()]

    def refused_table(self, content, words, **params):
        self.write("t.csv", content)
        self.refused(words, "stats", "t.csv", group="city", value="price", **params)

    def test_read_without_options(self):
        forms = {
            "CRLF": CLEAN.replace("\n", "\r\n"),
            "CR": CLEAN.replace("\n", "\r"),
            "byte order mark": "\ufeff" + CLEAN,
            "no last line end": CLEAN[:-1],
            "semicolons": CLEAN.replace(",", ";"),
            "tabs": CLEAN.replace(",", "\t"),
            "bars": CLEAN.replace(",", "|"),
            "Excel's hint": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";"),
            "blank rows": "\n,\n" + CLEAN.replace("\n", "\n\n,\n \n"),
            "letter case": CLEAN.replace("city,price", "CITY,Price"),
            "padding": CLEAN.replace(",", " , "),
            "separators at the ends": CLEAN.replace("\n", ",\n"),
            "all in quotes": as_csv(read_csv(CLEAN.encode()), quoting=csv.QUOTE_ALL),
            "joined with cat": CLEAN.replace("Rome", "city,price\nRome"),
            "joined with their marks": "\ufeff" + CLEAN.replace("Rome", "\ufeffcity,price\nRome"),
            "an index without a name": ",city,price\n0,Oslo,1200.5\n1,Rome,2.25\n2,Oslo,3\n",
        }
        for form, content in forms.items():
            with self.subTest(form):
                self.write("t.csv", content)
                self.assertEqual(self.totals("t.csv", options=("--split-size", "16")), TOTALS)

    def test_the_message_names_the_option_that_helps(self):
        semicolons = CLEAN.replace(",", ";")
        for content, line, option, value in (
            ("Sales\n\nof May\n" + CLEAN, 1, "table.skip", "3"),
            ("\nSales;\n" + semicolons, 2, "table.skip", "2"),
            (semicolons.replace(".", ","), 2, "table.decimal", ","),
            (semicolons.replace(".", ",").replace("1200", "1.200"), 2, "table.decimal", ","),
            (CLEAN.replace("1200.5", '"1,200.5"'), 2, "table.decimal", "."),
            (semicolons.replace("2.25", "2.250"), 3, "table.decimal", "."),
            ('city,price,x\nOslo,1200.5,\nRome,2.25,"a" b\nOslo,3,\n', 3, "table.quote", "none"),
            ("a,b;city;price\n,;Oslo;1200.5\n,;Rome;2.25\n,;Oslo;3\n", 1, "table.separator", "';'"),
            ("Sales,,,May\n,,,\ncity,price,x,y\nOslo,1200.5,,\nRome,2.25,,\nOslo,3,,\n", 1, "table.skip", "2"),
            ("\nSales, May\ncity,price,x\nOslo,1200.5,\nRome,2.25,\nOslo,3,\n", 2, "table.skip", "2"),
            ("x,city,price\n,Oslo,1200.5\n,Rome,2.25\n,Oslo,3\n,Sum:,1205.75\n", 5, "table.footer", "true"),
            (CLEAN + "Total ,1205.75\n", 5, "table.footer", "true"),
            (CLEAN + "TOTAL,1205.75\n,\n", 5, "table.footer", "true"),
            ("city,price,2024\nOslo,1200.5,\nRome,2.25,\nOslo,3,\n", 1, "table.header", "true"),
        ):
            with self.subTest(content):
                self.write("t.csv", content)
                run = self.job("stats", "t.csv", status=1, value="price", table_bad="skip")
                self.assertIn(f"t.csv, line {line}: ", run.stderr)
                self.assertIn(f"-D {option}={value}", run.stderr)
                self.assertEqual(self.totals("t.csv", **{option: value.strip("'")}), TOTALS)

    def test_bad_rows_fail_with_their_line_or_are_counted(self):
        start = 'city,price,note\r\nOslo,1200.5,"a\r\nb"\r\n\r\nRome,2.25,\r\nOslo,3,\r\n'
        options = "--split-size", "8"
        for row, words in (
            ("Rome,NA,", "column 'price' has 'NA', which is not a number"),
            ("Rome,1e999,", "column 'price' has '1e999'"),
            ("Rome,1", "the row has 2 fields, and the header has 3"),
            ("Rome,1,2,3", "the row has 4 fields"),
        ):
            self.refused_table(start + row, f"t.csv, line 7: {words}", options=options)
            self.assertEqual(self.totals("t.csv", options=options, table_bad="skip"), TOTALS)
            self.assertEqual(self.last.counter("Bad rows skipped"), 1)
        self.write("t.csv", start + "Rome,NA,")
        self.assertEqual(self.totals("t.csv", table_missing="NA"), TOTALS)
        self.refused_table(start + 'Rome,1,"x\n\n', "line 7: a quote is never", table_bad="skip")
        self.refused_table(start + "Rome,1\0,", "line 7: there is a NUL")

    def test_one_column_with_decimal_commas(self):
        self.write("t.csv", "price\r\n1,5\r\n2\r\n-0,25\r\n")
        self.refused("-D table.decimal=,", "stats", "t.csv", value="price", table_bad="skip")
        self.job("stats", "t.csv", value="price", table_decimal=",")
        self.assertEqual(self.rows()[0][:5], ["price", "3", "-0.25", "2", "3.25"])

    def test_filter_does_not_take_a_mistyped_number_for_text(self):
        self.write("t.csv", "id;price\n9007199254740992;10,5\n9007199254740993;2,25\n")
        for where in "price > 2,5", "price = 1,000", "price < $5", "price >":
            self.refused("is not a number such as", "filter", "t.csv", where=where)
        for where in "price < 2.5", "price = '2,25'", "price ~ 2,2", "id = 9007199254740993":
            self.job("filter", "t.csv", where=where, table_decimal=",")
            self.assertEqual(self.rows(), [["9007199254740993", "2,25"]])

    def test_total_is_data_unless_it_is_last(self):
        self.write("t.csv", CLEAN.replace("Rome", "Total"))
        self.assertEqual(self.totals("t.csv", table_footer="true")[1], ["Total", "1", "2.25"])
        self.write("t.csv", CLEAN + "Total,1\n")
        self.assertEqual(self.totals("t.csv", table_footer="false")[2], ["Total", "1", "1"])

    def test_refusals(self):
        self.refused_table(CLEAN.encode("utf-16"), "is in UTF-16")
        self.refused_table("town,price\n", "has no column 'city'; its header has 'town', 'price'")
        self.refused_table(CLEAN, "stats has no parameter 'grop'", grop="city")
        self.refused_table(CLEAN, "no parameter table.seperator", table_seperator=";")
        self.refused_table(CLEAN, "must be csv, tsv, parquet or jsonl", options=("--input-format", "text"))
        self.refused_table(CLEAN, "must be csv, tsv, parquet or jsonl", options=("--output-format", "text"))
        self.write("t.xlsx", "PK\3\4")
        self.refused("save it as CSV", "distinct", "t.xlsx")

    def test_without_a_header(self):
        self.write("t.tsv", 'a,b\t1\n"c\td"\t2\n')
        formats = "--input-format", "tsv", "--output-format", "tsv"
        self.refused("-D table.header=false", "filter", "t.tsv", options=formats, columns="2,1")
        self.job("filter", "t.tsv", options=formats, columns="2,1", table_header="false")
        self.assertEqual(parts(self.output), {"part-m-00000": b'1\ta,b\n2\t"c\td"\n'})

    def test_files_may_differ_in_order_and_form(self):
        self.write("in/0.csv", "")
        self.write("in/a.csv", "city,price\nOslo,1200.5\n")
        self.write("in/b.csv.gz", gzip.compress(b"PRICE;City\n2.25;Rome\n3;Oslo\n"))
        self.assertEqual(self.totals("in", options=("--split-size", "10")), TOTALS)
        self.job("distinct", "in")
        self.assertCountEqual(self.rows(["city", "price"]), read_csv(CLEAN.encode())[1:])
        self.write("in/c.csv", "city,price,more\nRome,1,2\n")
        self.refused("c.csv has 3 columns, but the first file has 2", "distinct", "in")

    def test_truncated_archive(self):
        self.write("t.csv.gz", gzip.compress(CLEAN.encode())[:-4])
        self.refused("t.csv.gz: the gzip data is cut short", "distinct", "t.csv.gz")

    def test_empty_input(self):
        self.write("empty.csv", "")
        self.write("header.csv", "city,price\n")
        self.write("t.csv", CLEAN)
        self.assertEqual(self.totals("empty.csv"), [])
        self.assertEqual(self.totals("header.csv"), [])
        self.assertEqual(self.totals("empty.csv", "t.csv"), TOTALS)
        self.job("join", "t.csv", "empty.csv", on="city", type="left")
        self.assertCountEqual(self.rows(), read_csv(CLEAN.encode())[1:])

    def test_huge_row(self):
        content = 'a,b\nx,"' + 'line,""\n' * 200000 + '"\ny,z\n'
        self.write("t.csv", content)
        options = "--split-size", "300K"
        self.refused("t.csv, line 2: ", "distinct", "t.csv", options=options)
        self.job("distinct", "t.csv", options=options, table_row_maxsize="2M")
        self.assertTrue(parts(self.output) == {"part-r-00000": content.encode()})
