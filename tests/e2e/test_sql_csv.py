"""CSV and TSV as tables of SQL."""

import bz2
import gzip
import os
import random
import struct
import unittest

from duck import literal, needs_duckdb
from sql_files_harness import MANY, SMALL_SPLITS, FilesTest, in_the_middle

SEED = int(os.environ.get("FARO_TEST_SEED", 1))
TYPED = """SELECT i AS id, i % 3 = 0 AS flag, CASE WHEN i % 7 > 0 THEN (i - 50) / 8 END AS price,
    DATE '1999-12-25' + (i * 3)::INT AS day, TIME '00:00:00' + to_milliseconds(i * 4321) AS clock,
    TIMESTAMP '1969-12-31' + to_microseconds(i * 987654321) AS moment,
    TIMESTAMPTZ '2026-03-01 00:00:00+01' + to_hours(i) AS instant,
    ['plain', 'a,b', 'two' || chr(10) || 'lines', '"quoted"', 'blåbær', NULL][i % 6 + 1] AS words
    FROM range(3000) t(i)"""


def many_lines():
    return ["id,n\n", *(f"{n},{n}\n" for n in range(10**6, 10**6 + MANY))]


@needs_duckdb
class Types(FilesTest):
    def test_a_clean_file_is_read_as_by_duckdb(self):
        self.db.execute(f"COPY ({TYPED}) TO {literal(self.dir / 't.csv')}")
        self.assert_as_duckdb("'t.csv'", *SMALL_SPLITS)
        self.agree("SELECT count(*) FROM 't.csv'", *SMALL_SPLITS)
        self.agree("SELECT words, sum(price), max(day) FROM t.csv GROUP BY ALL", *SMALL_SPLITS)

    def test_random_values_are_those_of_duckdbs_casts(self):
        chance = random.Random(SEED)

        def row():
            year, month, day = chance.randint(1, 9999), chance.randint(1, 12), chance.randint(1, 28)
            clock = f"{chance.randrange(24)}:{chance.randrange(60):02}:{chance.randrange(60):02}.{chance.randrange(999)}"
            return [
                chance.randint(-(2**63), 2**63 - 1) >> chance.randrange(64),
                chance.randint(-(2**126), 2**126),
                repr(chance.uniform(-1, 1) * 10 ** chance.randint(-30, 30)),
                f"{chance.randint(-(10**9), 10**9)}.{chance.randrange(1000)}",
                f"{year:04}-{month}-{day}T{clock}{chance.choice(['Z', '+05:30', '-08', '+0100'])}",
                f"{chance.randint(1700, 2200)}-{month:02}-{day:02} {clock}123456",
                "%08x-%04x-%04X-%04x-%012x" % tuple(chance.getrandbits(bits) for bits in (32, 16, 16, 16, 48)),
                chance.randint(0, 255),
            ]

        self.write("t.csv", "a,b,c,d,e,f,g,h\n" + "".join(",".join(map(str, row())) + "\n" for _ in range(2000)))
        ours = self.rows("FROM read_csv('t.csv', types = {'d': 'decimal(13,3)', 'g': 'uuid', 'h': 'utinyint'})")
        types = "BIGINT", "HUGEINT", "DOUBLE", "DECIMAL(13,3)", "TIMESTAMPTZ", "TIMESTAMP_NS", "UUID", "UTINYINT"
        casts = ", ".join(f"{name}::{type}" for name, type in zip("abcdefgh", types))
        expected = self.db.rows(f"SELECT {casts} FROM read_csv('t.csv', all_varchar = true)")
        self.assertEqual(len(ours), len(expected))
        for got, wanted in zip(ours, expected):
            self.assertEqual(tuple(got), wanted, f"seed {SEED}")

    def test_no_digit_is_lost(self):
        columns = {
            "zip": ("VARCHAR", "007", "12"),
            "phone": ("VARCHAR", "+4712345678", "5"),
            "wide": ("HUGEINT", "18446744073709551617", "-1"),
            "wider": ("VARCHAR", "1" * 41, "2"),
            "mixed": ("DECIMAL(38,1)", "9007199254740993.0", "0.5"),
            "money": ("DECIMAL(38,2)", "12345678901234567.89", "-1.50"),
            "fine": ("TIMESTAMP_NS", "2026-01-02 03:04:05.123456789", "2026-01-02 03:04:05"),
            "sex": ("VARCHAR", "F", "F"),
            "version": ("VARCHAR", "1.2.10", "2026.1.2"),
            "Zip": ("BIGINT", "1", "2"),
        }
        types, *rows = zip(*columns.values())
        self.write("t.csv", "".join(",".join(row) + "\n" for row in [columns, *rows]))
        self.assertEqual(self.types("'t.csv'"), dict(zip([*list(columns)[:-1], "Zip_1"], types)))
        self.assertEqual(self.rows("FROM 't.csv'"), list(map(list, rows)))

    def test_doubles_stay_doubles_however_they_are_printed(self):
        chance = random.Random(SEED)
        numbers = [5e-324, 2.0**-1022, 2.0**-24, 2.0**89, 1.7e308, 0.0, 1e23]
        numbers += [chance.uniform(-1, 1) * 10.0 ** chance.choice([0, chance.randint(-25, 25), -300]) for _ in range(1000)]
        numbers += [struct.unpack("f", struct.pack("f", chance.uniform(0, 300)))[0] for _ in range(200)]
        forms = "%r", "%.16g", "%.17g", "%.18e", "%.20f", "%.60g"
        lines = [",".join(form % number for form in forms) for number in numbers]
        half_up = ",".join(["1125899906842624.3"] * len(forms))
        self.write("t.csv", "\n".join(["a,b,c,d,e,f", *lines, half_up]))
        got = self.rows("FROM 't.csv'")
        self.assertEqual(set(self.types("'t.csv'").values()), {"DOUBLE"})
        self.assertEqual([list(map(float, row)) for row in got], [list(map(float, line.split(","))) for line in [*lines, half_up]])

    def test_a_number_that_a_double_would_round(self):
        values = "0.30000000000000005", "1.00000000000000000001", "1.2345678901234567891e3", "1125899906842624.4"
        self.write("t.csv", "a,b,c,d\n" + ",".join(values) + "\n")
        self.assertEqual(self.rows("FROM 't.csv'"), [[*values[:2], "1234.5678901234567891", values[3]]])
        self.write("comma.csv", "a;b\n12.345.678.901.234.567,89;1\n")
        self.assert_refused("FROM 'comma.csv'", "decimal mark")
        self.assertEqual(self.rows("SELECT a FROM 'comma.csv'", "-D", "table.decimal=,"), [["12345678901234567.89"]])
        self.write("u.csv", f"a,b,c\n0.{'3' * 40},12345678901234567.89,1e-400\n1,NaN,1\n")
        for name in "abc":
            self.assert_refused(f"SELECT {name} FROM 'u.csv'", "line 2", "would be rounded by the type DOUBLE", "types = {")
        self.assertEqual(self.rows("SELECT a FROM read_csv('u.csv', types = {a: 'double'})")[0], [repr(1 / 3)])
        self.write("v.csv", in_the_middle(["id,n\n", *["1234567,12345.5\n"] * MANY], "5,12345678901234567.89\n")[0])
        self.assert_refused("SELECT sum(n) FROM read_csv('v.csv', ignore_errors = true)", "{'n': 'DECIMAL(38,2)'}")

    def test_the_advice_is_a_type_that_fits(self):
        self.write("t.csv", "a,b,c,d,e\n1.5,300,1.255,2026-01-02 03:04:05,x\n")
        types = "{a: 'bigint', b: 'tinyint', c: 'decimal(9,2)', d: 'date', e: 'int'}"
        for name, wider in zip("abcde", ["DOUBLE", "BIGINT", "DECIMAL(38,3)", "TIMESTAMP", "VARCHAR"]):
            self.assert_refused(f"SELECT {name} FROM read_csv('t.csv', types = {types})", f"{{'{name}': '{wider}'}}")

    def test_a_type_for_a_column_that_no_table_has(self):
        self.write("t.csv", "ver\n1.10\n")
        self.write("k=1/u.csv", "n\n1\n")
        typo = "-D", "sql.types=vre VARCHAR"
        self.assert_refused("FROM 't.csv'", "sql.types has a column 'vre'", "only ver", options=typo)
        self.assert_refused("FROM 't.csv'", "'vre'", options=[*typo, "-o", "out"])
        self.assert_refused("FROM read_csv('k=1', hive_types = {j: 'int'})", "hive_types has a column 'j'")
        run = self.sql("FROM 't.csv', 'k=1'", "-D", "sql.types=VER text, k DOUBLE")
        self.assertEqual((run.stdout, run.stderr), ("ver,n,k\n1.10,1,1.0\n", ""))
        script = self.sql("SELECT 1 AS a; FROM 't.csv'", *typo)
        self.assertEqual(script.stderr.count("sql.types has a column 'vre'"), 1)
        self.table("p", "SELECT 1 AS n", files=1)
        self.assertIn("does not change the column 'n' of p", self.sql("FROM 'p'", "-D", "sql.types=n text").stderr)

    def test_a_column_without_values_has_the_type_that_the_query_needs(self):
        self.write("t.csv", "a,b,c\n")
        query = "WITH w AS (FROM 't.csv') SELECT max(upper(a)), sum(b), min(year(c)), count(*) FROM w WHERE b > 1"
        self.assertEqual(self.rows(query), [["", "", "", "0"]])
        self.write("u.csv", "a,b\nx,\n")
        self.assertEqual(self.rows("SELECT a, avg(b) FROM 'u.csv' GROUP BY a"), [["x", ""]])
        self.assert_refused("SELECT sum(b), max(upper(b)) FROM 't.csv'", "column 'b' of t.csv", "has no rows")

    def test_a_value_outside_the_sample_that_does_not_fit(self):
        lines = many_lines()
        for value, fault in ("1.5", "would be changed by"), ("007", "would be changed by"), ("x", "is no value of"):
            text, line = in_the_middle(lines, f"5,{value}\n")
            self.write("t.csv", text)
            words = f"t.csv, line {line}: column 'n' has \"{value}\", which {fault} the type BIGINT"
            self.assert_refused("SELECT max(n) FROM 't.csv'", words, "sample_size = -1")
        self.assertEqual(self.rows("SELECT count(id) FROM 't.csv'"), [[str(MANY + 1)]])
        self.assertEqual(self.rows("SELECT max(n) FROM read_csv('t.csv', sample_size = -1)"), [["x"]])
        self.assertEqual(self.rows("SELECT max(n) FROM 't.csv'", "-D", "sql.types=N text"), [["x"]])
        run = self.sql("SELECT count(*) FROM read_csv('t.csv', ignore_errors = true)")
        self.assertEqual(run.stdout.split()[-1], str(MANY))
        self.assertIn("skipped 1 bad row\n", run.stderr)

    def test_the_sample_reaches_the_ends_of_files_and_the_last_file(self):
        self.write("t/a.csv", "".join(many_lines()) + "7,0.5\n")
        for number in range(100):
            self.write(f"t/b{number:03}.csv", "n,id\n1,2\n" if number < 99 else "n,id\n1,x\n")
        self.assertEqual(self.types("'t'"), {"id": "VARCHAR", "n": "DOUBLE"})

    def test_the_order_in_dates_is_never_guessed(self):
        self.write("t.csv", "a,b,c,d\n03/04/2026,03/04/2026,03.04.2026 14:30,03/04/26\n")
        self.write("u.csv", "a,b,c,d\n05/06/2026,12/25/2026,25.12.2026 08:00,25/12/26\n")
        self.assertEqual(self.rows("SELECT b, c FROM '?.csv' LIMIT 1"), [["2026-03-04", "2026-04-03 14:30:00"]])
        self.assert_refused("SELECT a FROM '?.csv'", "t.csv, line 2: column 'a' has \"03/04/2026\"", "dateformat")
        self.assert_refused("SELECT d FROM '?.csv'", "column 'd'", "dateformat")
        self.assertEqual(self.rows("SELECT a FROM 't.csv'", "-D", "sql.dateformat=%d/%m/%Y"), [["2026-04-03"]])
        self.write("v.csv", "t\n3 Apr 2026 02:05:09.25 PM +0100\n")
        table = "read_csv('v.csv', timestampformat = '%-d %b %Y %I:%M:%S.%f %p %z')"
        self.assertEqual(self.rows(f"FROM {table}", "-D", "sql.timezone=UTC"), [["2026-04-03 13:05:09.25+00"]])

    def test_decimal_marks_and_missing_values(self):
        self.write("t.csv", "land;price;count;share;level\nNA;1.200,5;1.200;0.125;NA\nDE;3,25;7;1.125;-999\n")
        self.assertEqual(self.rows("SELECT land, share FROM 't.csv'"), [["NA", "0.125"], ["DE", "1.125"]])
        self.assert_refused("SELECT price FROM 't.csv'", 'line 2: column \'price\' has "1.200,5"', "table.decimal")
        self.assert_refused("SELECT count FROM 't.csv'", "decimal mark")
        self.assert_refused("SELECT level FROM 't.csv'", "nullstr = 'NA'")
        query = "SELECT land, price, count, level FROM 't.csv'"
        said = self.rows(query, "-D", "table.decimal=,", "-D", "table.missing=NA")
        self.assertEqual(said, [["NA", "1200.5", "1200", ""], ["DE", "3.25", "7", "-999"]])
        self.assertEqual(self.rows("SELECT land, level FROM read_csv('t.csv', nullstr = ['NA', '-999'])"), [["", ""], ["DE", ""]])

    def test_given_types_never_round(self):
        self.write("t.csv", "n,span,list\n007,1 day,\"[1, 2]\"\n1.25,soon,[]\n")
        table = "read_csv('t.csv', types = ['decimal(4,2)', 'text', 'int[]'])"
        self.assertEqual(self.rows(f"SELECT n, len(list) FROM {table}"), [["7.00", "2"], ["1.25", "0"]])
        for types, words in [
            ("{'n': 'decimal(4,1)'}", 'line 3: column \'n\' has "1.25", which would be changed'),
            ("{'n': 'decimal(2,2)'}", "out of the range"),
            ("{'span': 'interval'}", "t.csv: column 'span' is INTERVAL, which cannot hold soon"),
            ("{'m': 'int'}", "has only n, span, list"),
            ("{'n': 'int) AS x --'}", "the type of column 'n'"),
        ]:
            self.assert_refused(f"FROM read_csv('t.csv', types = {types})", words)

    def test_other_encodings(self):
        self.write("t.csv", "n,name\n1,Åse €\n".encode("cp1252"))
        self.assert_refused("FROM 't.csv'", "t.csv, line 2: column 'name'", "not UTF-8", "encoding")
        self.assertEqual(self.rows("FROM read_csv('t.csv', encoding = 'cp1252')"), [["1", "Åse €"]])
        self.write("u.csv", "n,name\n1,x\n".encode("utf-16"))
        self.assert_refused("FROM 'u.csv'", "u.csv is in UTF-16")


@needs_duckdb
class Files(FilesTest):
    def test_each_file_goes_by_its_own_header(self):
        self.write("t/a.csv", "\ufeffid,Name\r\n1,a\r\n\r\n2,b")
        self.write("t/b.csv.gz", gzip.compress(b"NAME;ID\nc;3\n"))
        self.write("t/c.tsv.bz2", bz2.compress(b"id\tname\n4\td,e\n"))
        self.write("t/d.csv", "id,name,\n5,f,\n")
        self.write("t/empty.csv", "")
        self.write("t/header.csv", "name,ID\n")
        self.assertEqual(self.rows("FROM 't'"), [["1", "a"], ["2", "b"], ["3", "c"], ["4", "d,e"], ["5", "f"]])
        self.write("t/more.csv", "id,name,age\n6,g,30\n")
        self.assert_refused("SELECT id FROM 't'", "more.csv has a column 'age', which", "a.csv lacks")
        self.write("t/less.csv", "id\n7\n")
        united = self.rows("FROM read_csv('t/[elm]*', union_by_name = true)")
        self.assertEqual(united, [["7", "", ""], ["6", "g", "30"]])
        self.assertEqual(self.rows("SELECT count(id) FROM 't/header.csv'"), [["0"]])
        self.assert_refused("FROM 't/empty.csv'", "empty.csv is empty")

    def test_a_single_line_that_is_not_the_header(self):
        self.write("t/1.csv", "name,town\nAda,Oslo\n")
        self.write("t/2.csv", "Bob,Bergen\n")
        self.assert_refused("SELECT count(*) FROM 't'", "2.csv lacks the column 'name'")

    def test_faros_own_csv_reads_back_with_all_its_rows(self):
        odd = "(NULL, NULL), ('x', 'y'), ('', ' '), ('# a', 'b'), ('a' || chr(10) || chr(10), NULL), ('Total', '3'), (NULL, NULL)"
        many = "SELECT if(i % 2, repeat('\"' || chr(10), 9), NULL) AS x, NULL AS y FROM range(40000) t(i)"
        queries = {f"FROM (VALUES {odd}) t(x, y)": 7, f"SELECT x FROM (VALUES {odd}) t(x, y)": 7, "SELECT 1, 2": 1, many: 40000}
        for number, (query, count) in enumerate(queries.items()):
            self.write(f"printed{number}.csv", self.sql(query).stdout)
            self.sql(query, "-o", f"written{number}.csv")
            for name in "printed", "written":
                run = self.sql(f"SELECT count(*) AS n FROM '{name}{number}.csv'")
                self.assertEqual((run.stdout, run.stderr), (f"n\n{count}\n", ""), (name, query))
        self.assertEqual(self.sql("SELECT NULL AS x, NULL AS y").stdout, 'x,y\n"",\n')
        self.assertEqual(self.db.rows("SELECT count(*), count(x) FROM 'printed3.csv'"), [("40000", "20000")])

    def test_rows_of_empty_cells_are_skipped_with_a_note(self):
        self.write("t.csv", "x,y\na,1\n,\n\nb,2\n")
        count = "SELECT count(*) AS n FROM 't.csv'"
        for statement, *options in [
            [count],
            [count, "-o", "out.csv"],
            [f"COPY ({count}) TO 'copy.csv'"],
            [f"CREATE TABLE t AS {count}"],
            [f"INSERT INTO t {count}"],
        ]:
            stderr = self.sql(statement, *options).stderr
            self.assertRegex(stderr, r"table.empty=keep reads them\):? +1\n", statement)
        self.assertEqual(self.rows(count), [["2"]])
        self.assertEqual(self.rows(count, "-D", "table.empty=keep"), [["3"]])
        self.assertNotIn("table.empty", self.sql(count, "-D", "table.empty=skip").stderr)

    def test_options_are_duckdbs(self):
        self.write("t.txt", "title\n#note\n1|'a|b'|x\n#note\n2|'it\\'s'|\n")
        options = "skip = 1, comment = '#', delim = '|', quote = '''', escape = '\\', header = false"
        self.assert_as_duckdb(f"read_csv('t.txt', {options})")
        self.assert_as_duckdb(f"read_csv('t.txt', {options}, names = ['n'], all_varchar = true)")
        self.assertNotIn("one task", self.plan(f"FROM read_csv('t.txt', {options})"))
        self.write("u.csv", "a,b\nc,d\n")
        self.assert_refused("FROM read_csv('u.csv', columns = {'x': 'text', 'y': 'text'})", "header = false")
        self.assertIn("may round a value", self.agree("FROM read_csv('u.csv', null_padding = true)").stderr)

    def test_faros_rules_hold(self):
        self.write("t.csv", "region,sales\nnorth,1\nsouth,2\nTotal,3\n")
        self.assert_refused("FROM 't.csv'", "t.csv, line 4", "table.footer")
        self.assertEqual(self.rows("SELECT sum(sales) FROM 't.csv'", "-D", "table.footer=true"), [["3"]])
        self.faro("run", "filter", "-D", "where=sales > 1", "-D", "table.footer=true", "t.csv", "filtered")
        self.assertEqual(self.rows("FROM 'filtered'"), [["south", "2"]])

    def test_a_compressed_file_is_cut_by_its_blocks_and_checked(self):
        text, line = in_the_middle(many_lines()[:60000], "1,2,3\n")
        packed = bz2.compress(text.encode(), 1)
        self.write("t.csv.bz2", packed)
        query = "SELECT count(*), sum(id) FROM 't.csv.bz2'"
        expected = [["59999", str(sum(range(10**6, 10**6 + 59999)))]]
        self.assertEqual(self.rows(query, *SMALL_SPLITS, "-D", "table.bad=skip"), expected)
        self.assert_refused(query, f"t.csv.bz2, line {line}", options=SMALL_SPLITS)
        self.write("cut.csv.gz", gzip.compress(text[:5000].encode())[:-20])
        self.assert_refused("FROM 'cut.csv.gz'", "cut.csv.gz")


if __name__ == "__main__":
    unittest.main()
