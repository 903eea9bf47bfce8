"""Tables with more in them than a header and data, and files that are no tables."""

import csv
import gzip
import io
import sqlite3
import zipfile

from harness import parts
from test_tables import TableTest, as_csv, read_csv

BOM = "\ufeff"
HEADER, FIRST, SECOND = "city,price\n", "Oslo,1\nRome,2\n", "Bern,4\nOslo,8\n"
CLEAN = HEADER + FIRST + SECOND
TINY_SPLITS = "--split-size", "7"


class FormTest(TableTest):
    def copy(self, content, **params):
        """Through a job that takes any header. Gives the table and its counters."""
        self.write("t.csv", content)
        run = self.job("filter", "t.csv", where="1 != '?'", **params)
        self.assertEqual(len(parts(self.output)), 1)
        return next(iter(parts(self.output).values())).decode(), run.json["counters"].get("Tables", {})

    def advice(self, content, *words, job="distinct", **params):
        self.write("t.csv", content)
        message = self.job(job, "t.csv", status=1, **params).stderr
        for word in words:
            self.assertIn(word, message)
        return message

    def read_back(self):
        """The rows of the last job's output, as a Streaming mapper gets them."""
        again = self.dir / f"{self.output.name}-again"
        arguments = "-input", self.output, "-output", again, "-reducer", "NONE", "-mapper", "cat"
        self.faro("streaming", *arguments, "--input-format", "csv")
        return b"".join(parts(again).values()).decode().splitlines()


class Tops(FormTest):
    def test_titles(self):
        for title, lines in (
            ("Sales,May\n", 1),
            ("Sales,2024\n", 1),
            ("Sales report,\n", 1),
            ("Report,Sales\nYear,2024\n\n", 3),
        ):
            with self.subTest(title):
                self.advice(title + CLEAN, "t.csv, line 1: ", f"-D table.skip={lines}")
                counted = {"Lines above the header skipped": lines}
                self.assertEqual(self.copy(title + CLEAN, table_skip=lines), (CLEAN, counted))
        for title in "Staff,,\n", "Staff,May\n", "Staff,,\n,,\n":
            lines = title.count("\n")
            self.advice(title + "name,city,role\nAl,Oslo,cook\nBo,Rome,cook\n", f"skip={lines}")
        for title in "Staff report,May\n", "Source:,survey\n":
            self.advice(title + "name,city\nAl,Oslo\nBo,Rome\n", "-D table.skip=1")
        self.advice("Prices\nprice\n1\n2\n", "-D table.skip=1")

    def test_a_title_under_streaming(self):
        self.write("t.csv.gz", gzip.compress(f"Sales,May\n{CLEAN}".encode()))
        arguments = "-input", "t.csv.gz", "-output", "out", "--input-format", "csv"
        self.assertIn("-D table.skip=1", self.faro("streaming", *arguments, status=1).stderr)

    def test_units(self):
        for units in ",EUR\n", "text,furlongs\n", "-,[kg]\r\n":
            table = HEADER + units + FIRST + SECOND
            self.advice(table, "line 2 has text", "-D table.units=true")
            counted = {"Rows of units skipped": 1}
            self.assertEqual(self.copy(table, table_units="true"), (CLEAN, counted))
        self.advice("t,heat,ratio\ns,K,1\n0,270,2\n", "-D table.units=true")
        self.advice("t,ratio\ns,1\n0,2.5\n1,3.5\n", "-D table.units=true")
        self.advice(table, "-D table.units=true", job="bin", by="city")
        self.assertEqual(self.copy(table, table_bad="skip")[0], CLEAN)
        self.assertEqual(self.copy(table, table_units="false")[0].count("\n"), 6)
        self.advice("Sales,May\n" + table, "-D table.skip=1")
        self.advice("Sales,May\n" + table, "-D table.units=true", table_skip=1)

    def test_what_only_resembles_them_is_data(self):
        for table in (
            "city,price\nOslo,NA\nRome,\nBern,1\nRiga,2\nKiev,3\n",
            "city,price\nOslo,free\nRome,1\nBern,2\nRiga,3\nKiev,free\n",
            "room,code\nHall,x\nAttic,1\nCellar,y\nShed,2\nRoof,z\n",
            "name,city\nAl,Oslo\nname,Rome\n",
            'note,city\nAl,1\nBo,2\nCy,3\n"two\nlines",city\n',
            "[id],[name]\n1,Al\n",
            "#chrom,at\nX,1\nY,2\n",
            "city,2024-01-01\nOslo,1\n",
            "name,code\nAl,A100\nBo,1\nCy,2\nDi,3\n",
            "m\n1\n2\n3\n4\n5m\n",
        ):
            with self.subTest(table):
                self.assertEqual(read_csv(self.copy(table)[0].encode()), read_csv(table.encode()))

    def test_a_mixed_column_is_data_when_the_user_has_spoken(self):
        for table, params in (
            ("name,size\nshirt,L\nshoe,42\nboot,44\n", {"table_bad": "skip"}),
            ("name,zip\nAl,SW1A 1AA\nBo,10001\nCy,94107\n", {"table_header": "true"}),
        ):
            self.assertEqual(read_csv(self.copy(table, **params)[0].encode()), read_csv(table.encode()))

    def test_a_hash_row_is_not_summed_under_the_option_for_bad_rows(self):
        self.advice("k,v\nb,1\n#a,5\n", "table.comment", job="stats", value="v", table_bad="skip")

    def test_a_date_in_place_of_a_name(self):
        self.advice("2024-01-01,Oslo\n2024-01-02,Rome\n", "2024-01-01", "-D table.header=false")

    def test_row_names_without_a_name(self):
        table = "name\tv\nr1\ta\t1\nr2\tb\t2\n"
        self.advice(table, "row names", "-D table.skip=1 -D table.header=false", table_bad="skip")
        self.job("stats", "t.csv", value=3, table_skip=1, table_header="false")
        self.assertEqual(read_csv(next(iter(parts(self.output).values())))[0][1:5], ["2", "1", "2", "3"])

    def test_totals_by_other_names(self):
        for name in "All", "Total Result", "Gesamtergebnis":
            self.advice(f"{CLEAN}{name},15\n", "-D table.footer=true")
            self.assertEqual(self.copy(f"{CLEAN}{name},15\n", table_footer="true")[0], CLEAN)

    def test_subtotals(self):
        table = f"{HEADER}{FIRST}South Total,3\n{SECOND}Subtotal,12\nGrand Total,15\n"
        self.advice(table, "-D table.footer=true")
        self.advice(table, "line 4", "-D table.subtotals=true", table_footer="true")
        counted = {"Footers skipped": 1, "Subtotals skipped": 2}
        self.assertEqual(self.copy(table, table_footer="true", table_subtotals="true"), (CLEAN, counted))
        self.assertIn("South Total", self.copy(table, table_footer="true", table_subtotals="false")[0])

    def test_stray_quotes_do_not_swallow_rows(self):
        table = 'title\tv\n"Weird Al\t1\nb\t2\n12"\t3\nd\t4\n'
        self.advice(table, "line 2", "-D table.quote=none")
        self.assertEqual(len(read_csv(self.copy(table, table_quote="none")[0].encode())), 5)
        self.assertEqual(len(read_csv(self.copy(table, table_quote='"')[0].encode())), 3)
        self.job("filter", "t.csv", options=("--output-format", "tsv"), where="v > 0", table_quote='"')
        self.assertEqual(self.read_back(), ["Weird Al\\t1\\nb\\t2\\n12\t3", "d\t4"])

    def test_a_missing_number_in_another_spelling(self):
        self.write("t.csv", "k,v\na,1\nb,-999\nc,-999.0\nd,2\n")
        self.job("filter", "t.csv", where="v < 5", table_missing=-999)
        self.assertEqual(self.rows(["k", "v"]), [["a", "1"], ["d", "2"]])

    def test_an_empty_date_is_before_no_other(self):
        self.write("t.csv", "k,day\na,2023-05-01\nb,\nc,2024-05-01\n")
        self.job("filter", "t.csv", where="day < 2024-01-01")
        self.assertEqual(self.rows(["k", "day"]), [["a", "2023-05-01"]])

    def test_commas_under_tsv(self):
        tsv = "--input-format", "tsv"
        self.advice(CLEAN, "commas", "--input-format csv", "-D table.separator=tab", options=tsv)
        self.job("distinct", "t.csv", options=tsv, table_separator="tab")
        self.assertEqual(self.rows(["city,price"])[0], ["Bern,4"])
        self.assertEqual(self.copy("name\nLee, Al\n", options=tsv)[0], 'name\n"Lee, Al"\n')

    def test_json(self):
        for content in (
            '{"city": "Oslo", "price": 1}\n{"city": "Rome", "price": 2}\n',
            '{"a":1}\n',
            '[\n  {\n    "a": 1\n  }\n]\n',
            '["a","b"]\n["c","d"]\n',
            "[1,2]\n[3,4]\n",
        ):
            self.advice(content, "this is JSON", table_header="false", table_quote="none")
        self.advice(content, "this is JSON", options=("--input-format", "tsv"))
        self.copy(content, table_separator=",")
        self.assertEqual(self.rows(["[1", "2]"]), [["[3", "4]"]])
        self.advice("<?xml version='1.0'?>\n<a>b</a>\n", "this is XML")


class Joined(FormTest):
    def test_the_clean_result(self):
        title = "Sales of May,\n\n"
        for content, headers, params in (
            (BOM + HEADER + FIRST + BOM + '"city","price"\r\n' + SECOND, 1, {}),
            (HEADER + HEADER + FIRST + "CITY, Price\r" + SECOND, 2, {}),
            (HEADER + FIRST[:-1] + HEADER + SECOND, 1, {}),
            (BOM + HEADER + FIRST[:-1] + BOM + HEADER + SECOND, 1, {}),
            ("sep=,\n" + HEADER + FIRST + "sep=,\n" + HEADER + SECOND, 1, {}),
            (title + HEADER + FIRST + "June,\n\n" + HEADER + SECOND, 1, {"table_skip": 1}),
            ("May\n" + HEADER + FIRST[:-1] + "May\n" + HEADER + SECOND, 1, {"table_skip": 1}),
            ("A,May\n" + HEADER + FIRST + "B,June\n" + HEADER + SECOND, 1, {"table_skip": 1}),
            ("May\n" + HEADER + FIRST + HEADER + SECOND, 1, {"table_skip": 1}),
            (HEADER + ",EUR\n" + FIRST + HEADER + ",EUR\n" + SECOND, 1, {"table_units": "true"}),
            (HEADER + FIRST + "Total,3\n" + HEADER + SECOND, 1, {"table_footer": "true"}),
        ):
            with self.subTest(content):
                table, counted = self.copy(content, **params)
                self.assertEqual((table, counted["Repeated headers skipped"]), (CLEAN, headers))
                run = self.job("distinct", "t.csv", options=TINY_SPLITS, **params)
                self.assertCountEqual(self.rows(), read_csv(CLEAN.encode())[1:])
                self.assertEqual(run.json["counters"]["Tables"], counted)

    def test_the_cause_is_named(self):
        for rest, cause in (
            ("\nprice,city\n4,Bern\n", "another order"),
            ("\ncity;price\nBern;4\n", "another separator"),
            ("\ncity,cost\nBern,4\n", "other columns"),
            ("\ncity,price,year\nBern,4,2024\n", "other columns"),
            ("CITY,PRICE\nBern,4\n", "no last line end"),
            ('\nBern,"4"city,price\n', "no last line end"),
        ):
            with self.subTest(rest):
                content = CLEAN[:-1] + rest
                self.advice(content, cause, "separate inputs", options=TINY_SPLITS, table_bad="skip")
        self.advice(HEADER + FIRST + "Total,3\n" + HEADER + SECOND, "line 4: ", "table.footer")
        self.advice(CLEAN + "Total,15\nSource: the shops\n", "table.footer", table_bad="skip")

    def test_rows_like_the_header_can_be_data(self):
        self.copy("from,to\nto,from\nfrom,to\n", table_joined="false")
        self.assertEqual(self.rows(), [["to", "from"], ["from", "to"]])

    def test_one_column(self):
        self.assertEqual(self.copy("price\n1\n2\nprice\n3price\n4\n")[0], "price\n1\n2\n3\n4\n")
        words = "word\nthe\nword\nend\n"
        self.advice(words, "line 3: ", "-D table.joined=true", "-D table.joined=false")
        self.assertEqual(self.copy(words, table_joined="true")[0], "word\nthe\nend\n")

    def test_marks_without_a_header_and_in_text(self):
        content = f'{BOM}a,1\n{BOM}a,1\n{BOM}{BOM}"a",1\n'
        self.assertEqual(self.copy(content, table_header="false")[0], "a,1\n" * 3)
        self.write("text", f"{BOM}a b\n{BOM}a b\r{BOM}b\n")
        for options in (), TINY_SPLITS:
            self.job("wordcount", "text", options=options)
            self.assertEqual(parts(self.output), {"part-r-00000": b"a\t2\nb\t3\n"})


class EmptyRows(FormTest):
    def test_in_one_column_they_are_missing_values(self):
        for end in "\n", "\r\n", "\r", "\r\r\n":
            content = "n\n1\n\n\n2\n\n".replace("\n", end)
            counted = {"Empty rows read as missing values": 2, "Empty rows skipped": 1}
            self.assertEqual(self.copy(content), ('n\n1\n""\n""\n2\n', counted))
        self.assertEqual(self.copy(content, table_empty="keep")[0].count('""'), 3)
        self.assertEqual(self.copy(content, table_empty="skip"), ("n\n1\n2\n", {"Empty rows skipped": 3}))

    def test_the_summary_says_what_was_passed_over(self):
        self.write("t.csv", "May\n\n" + HEADER + "\n#x\n" + FIRST + ",\n" + SECOND + "Sum,15\n")
        options = "-Dtable.skip=1", "-Dtable.comment=#", "-Dtable.footer=true", *TINY_SPLITS
        summary = self.faro("run", "distinct", *options, "t.csv", "out").stderr
        for words in "header skipped: 1", "Empty rows skipped: 3", "Comment rows skipped: 1":
            self.assertIn(words, summary)
        self.assertIn("Footers skipped: 1", summary)

    def test_a_table_that_every_map_reads_is_counted_once(self):
        self.write("large.csv", CLEAN)
        self.write("small.csv", "city,land\n\nOslo,Norway\n")
        run = self.job("mapjoin", "large.csv", "small.csv", on="city", options=TINY_SPLITS)
        self.assertEqual(run.counter("Empty rows skipped"), 1)

    def test_faro_reads_back_what_it_wrote(self):
        options = {f"table_{name}": "false" for name in ("units", "joined", "footer")}
        for table in (
            [["a", "b"], ["", ""], ["a", "b"], ["B", "A"], ["# c", "1"], [BOM, "2"], ["Total", "3"]],
            [["city", "2024"], ["Oslo", "1"]],
            [["name", "age"], ["Al", "old"], ["Bo", "3"], ["Cy", "4"], ["Di", "5"]],
            [["word"], [""], ["word"], ["a;b"], ["c;d"], [""]],
        ):
            with self.subTest(table):
                content = as_csv(table, quoting=csv.QUOTE_ALL)
                self.copy(content, table_header="true", table_skip=0, **options)
                self.assertEqual(self.rows(table[0]), table[1:])
                self.assertEqual(self.read_back(), [row[0] + "\t" + "".join(row[1:]) for row in table[1:]])


class UnnamedLastColumn(FormTest):
    def test_with_data_it_is_a_column(self):
        self.assertEqual(self.copy("a,b,\n1,2,3\n")[0], "a,b,column3\n1,2,3\n")
        self.assertEqual(self.copy("a,b,\nx,y,z\np,q,1\n")[0], "a,b,column3\nx,y,z\np,q,1\n")
        self.assertEqual(self.copy("a,\n1,2\n3,4\n")[0], "a,column2\n1,2\n3,4\n")
        self.write("t.csv", "a,b,\n" + "1,2,\n1,2\n" * 20000 + "1,2,3\n")
        self.job("distinct", "t.csv", options=("--split-size", "50K"))
        self.assertEqual(self.rows(["a", "b", "column3"]), [["1", "2", ""], ["1", "2", "3"]])

    def test_without_data_it_is_none(self):
        self.assertEqual(self.copy(CLEAN.replace("\n", ",\n"))[0], CLEAN)

    def test_data_in_a_later_file(self):
        self.write("in/1.csv", "a,b,\n1,2,\n")
        self.write("in/2.csv.gz", gzip.compress(b"a,b,\n1,2,\n3,4,5\n"))
        self.job("distinct", "in")
        self.assertEqual(self.rows(), [["1", "2", ""], ["3", "4", "5"]])
        self.write("in/1.csv", "a,b\n1,2\n")
        self.job("distinct", "in", columns="a")
        self.assertEqual(self.rows(), [["1"], ["3"]])
        self.refused("2.csv.gz, line 3: ", "distinct", "in")


class EscapesAndComments(FormTest):
    def test_sparks_quotes(self):
        for written, text in (
            (r'"say \"hi\", ok"', 'say "hi", ok'),
            (r'"5\", long"', '5", long'),
            (r'"a\\\""', 'a\\"'),
        ):
            with self.subTest(written):
                content = f'id,text\n1,{written}\n2,C:\\dir\\\n3,"C:\\dir, \\\\"\n'
                message = self.advice(content, "line 2: ", "-D table.escape='\\'", table_bad="skip")
                self.assertNotIn("table.bad", message)
                self.job("distinct", "t.csv", options=TINY_SPLITS, table_escape="\\")
                self.assertEqual(self.rows(), [["1", text], ["2", "C:\\dir\\"], ["3", "C:\\dir, \\"]])

    def test_a_backslash_is_text_by_default(self):
        self.assertEqual(self.copy('id,path\n1,"C:\\a, b\\"\n')[0], 'id,path\n1,"C:\\a, b\\"\n')

    def test_comments(self):
        for content, comments in (
            ("# of May\n" + CLEAN + "#a,5\n", 2),
            ("# Sales, May\n" + CLEAN, 1),
            (HEADER + "#a,5\n" + FIRST + "#note\n" + SECOND, 2),
            (CLEAN + "#a,5\n#b,lost\n", 2),
            (CLEAN + "# a,5\n", 1),
            (CLEAN + "#Rome,5\n", 1),
            ("id,price\n1,7\n2,4\n#3,5\n4,4\n", 1),
            (HEADER + FIRST + '#,"odd\n' + SECOND + '#"\n', 2),
        ):
            with self.subTest(content):
                params = {"value": "price", "options": TINY_SPLITS}
                message = self.advice(content, "-D table.comment='#'", job="stats", table_bad="skip", **params)
                self.assertNotIn("table.bad", message)
                run = self.job("stats", "t.csv", table_comment="#", **params)
                self.assertEqual((self.rows()[0][4], run.counter("Comment rows skipped")), ("15", comments))
        self.advice("#May\n" + CLEAN + "#a,5\n", "line 7: ", "table.comment", table_skip=1)
        self.advice("#note\n1;2\n3;4\n", "table.comment", table_header="false")

    def test_data_that_starts_with_a_hash(self):
        colours = "colour,n\n#ff0000,1\nred,2\n"
        self.assertEqual(self.copy(colours)[1], {"Rows that start with # read as data (see table.comment)": 1})
        self.assertEqual(self.rows(), [["#ff0000", "1"], ["red", "2"]])
        self.assertEqual(self.copy(colours + "# 1,3\n", table_comment="none")[1], {})
        self.assertEqual(len(self.rows()), 3)
        self.assertEqual(self.copy("a#b\n1#2\n#3\n", table_separator="#"), ("a,b\n1,2\n,3\n", {}))


class OtherFormats(FormTest):
    def test_they_are_named(self):
        database = sqlite3.connect(self.dir / "sqlite")
        database.execute("CREATE TABLE t (a)")
        database.close()
        workbook = io.BytesIO()
        with zipfile.ZipFile(workbook, "w") as archive:
            archive.writestr("[Content_Types].xml", "")
        parquet = b"PAR1\x15\x04\x15\x20\x15\x24\x4c\x15\x04\x15\x00\x12\x00\x00 a b PAR1"
        for name, content, words in (
            ("t.data", parquet, "is Parquet"),
            ("t.gz", gzip.compress(parquet), "is Parquet"),
            ("t.orc", b"ORC\x11\x00\x00\x0a\x06", "is ORC"),
            ("t.avro", b"Obj\x01\x04\x14avro.codec\x08null", "is Avro"),
            ("t.arrow", b"ARROW1\x00\x00\xff\xff\xff\xff", "is Arrow"),
            ("t.nc", b"CDF\x01\x00\x00\x00\x00", "is classic NetCDF"),
            ("t.npy", b"\x93NUMPY\x01\x00v\x00{'descr'", "is a NumPy array"),
            ("t.db", (self.dir / "sqlite").read_bytes(), "is an SQLite database"),
            ("t.xlsx", workbook.getvalue(), "save it as CSV"),
            ("book.csv", workbook.getvalue(), "save it as CSV"),
            ("t.br", b"\x1b\x03\x00\xf8\x25", "Brotli"),
            ("t.lzma", b"\x5d\x00\x00\x00\x04\xff\xff", "lzma"),
        ):
            self.write(name, content)
            for job in "wordcount", "distinct":
                with self.subTest(name=name, job=job):
                    self.refused(words, job, name)
        self.job("wordcount", "t.data", faro_input_codec="none")
        self.assertIn(b"PAR1\t1\n", parts(self.output)["part-r-00000"])

    def test_text_may_start_as_they_do(self):
        for word in "PAR1", "ORCID", "CDF":
            self.assertEqual(self.copy(f"{word},n\na,1\n")[0], f"{word},n\na,1\n")
