"""Keyed tables in SQL: reading one version with its types, and adding versions."""

import json
import os
import random
import re
import shutil
import signal
import sqlite3
import sys
import tempfile

from database_harness import needs_sqlite
from duck import DuckDB, literal, needs_duckdb
from harness import FARO, wait_until
from python_harness import PACKAGE_PATH, needs
from sql_command_harness import SqlTest, Terminal

KV = "--output-format", "kv"
STATIONS = "id,town,rain\nbrg,Bergen,2250\nosl,Oslo,763\ntrd,Trondheim,\n"


class KeyedTest(SqlTest):
    def kv(self, *arguments):
        return self.faro("kv", *arguments).stdout

    def load(self, table, text, *options, key="id"):
        self.write(f"{table}.csv", text)
        self.kv("load", table, "--key", key, "--sync", "off", *options, f"{table}.csv")

    def save(self, table, query, *options, status=0):
        return self.sql("--sync", "off", "-o", table, *KV, *options, query, status=status)

    def types(self, table, *options):
        return {name: kind for name, kind, *_ in self.rows(*options, f"DESCRIBE FROM {table}")}

    def version(self, table):
        return max(int(path.stem) for path in (self.dir / table).glob("versions/*.json"))

    def give_up_old_versions(self, table):
        self.kv("compact", table, "--keep", 1, "--sync", "off")


@needs_duckdb
class Reading(KeyedTest):
    def test_a_table_joins_and_has_versions_and_views(self):
        self.load("stations", STATIONS)
        self.kv("put", "stations", "osl", "rain=770", "checked=yes")
        self.kv("delete", "stations", "brg")
        self.write("visits.csv", "id,n\nosl,2\ntrd,3\n")
        self.assertEqual(self.types("'stations'"), dict(id="VARCHAR", town="VARCHAR", rain="BIGINT", checked="BOOLEAN"))
        self.assertEqual(self.rows("FROM stations"), [("osl", "Oslo", "770", "true"), ("trd", "Trondheim", None, None)])
        script = """CREATE TABLE visits AS FROM 'visits.csv'; CREATE VIEW wet AS FROM './stations/' WHERE rain > 700;
            SELECT wet.rain - old.rain, a.n, b.n FROM wet JOIN read_kv('stations', version = 1) old USING (id)
            JOIN visits a USING (id) JOIN 'visits.csv' b USING (id)"""
        self.assertEqual(self.rows(script), [("7", "2", "2")])
        self.kv("put", "stations", "trd", "rain=900")
        self.assertEqual(self.rows("SELECT id FROM wet"), [("osl",), ("trd",)])
        self.assertEqual(self.rows("-Dkv.version=1", "-Dkv.to=p", "SELECT id FROM stations"), [("brg",), ("osl",)])
        self.assertIn("scan stations: rain (version 4)\n", self.sql("EXPLAIN SELECT sum(rain) FROM stations").stdout)
        self.assert_refused("has no version 9", "FROM read_kv('stations', version = 9)")
        self.assert_refused("takes no such value", "FROM read_kv('stations', version = 0)")
        self.assert_refused("no option 'versoin', but only version,", "FROM read_kv('stations', versoin = 1)")
        self.assert_refused("UNION ALL BY NAME", "FROM read_kv(['stations', 'stations'])")
        self.assert_refused("not a keyed table, but a file", "FROM read_kv('visits.csv')")
        self.assert_refused("a FROM of its own", "FROM 'stat*'")

    def test_every_type_comes_back(self):
        values = r"""'' | '007' | E' a\tb\n' | NULL::DATE | true | (-128)::TINYINT | 18446744073709551615::UBIGINT | 0.1::FLOAT
            170141183460469231731687303715884105727::HUGEINT | 1e100 | 'nan'::DOUBLE | '-inf'::DOUBLE | (-0.5)::DECIMAL(2,2)
            12345678901234567890.123456789::DECIMAL(38,9) | DATE '0012-03-04' | 'infinity'::DATE | '0044-03-15 (BC)'::DATE
            '12345-01-01'::DATE | TIME '24:00:00' | '01:02:03+05:30'::TIMETZ | TIMESTAMP '2024-01-02 03:04:05.678'
            '1677-09-22 00:12:43.145224195'::TIMESTAMP_NS | TIMESTAMPTZ '1850-01-02 03:04:05.6+01' | 'infinity'::TIMESTAMPTZ
            INTERVAL '-1 year 2 days 3.000004 seconds' | '\x00\xFFa\x5C'::BLOB | '\x01ab'::BLOB | ''::BLOB | '0101'::BIT
            '550e8400-e29b-41d4-a716-446655440000'::UUID | 'b c'::ENUM('a''x', 'b c') | '{"a": [1, null]}'::JSON | 'null'::JSON
            [1, NULL] | []::INT[] | ['a,b', 'NULL', NULL, '', '"é\'] | [[1.5, 2.25], []] | [1, 2]::INT[2] | MAP {1: 'a', 2: NULL}
            {'a b': 1, 'c': [DATE '2024-01-01'], 'd': NULL::TEXT} | {'x': '\xFF'::BLOB, 'i': INTERVAL 3 DAY, 'f': 0.1::FLOAT}
            union_value(n := 2)::UNION(s TEXT, n INT) | ['nan'::DOUBLE, 1e300] | [TIMESTAMPTZ '2024-01-02 03:04:05+01']
            ['{"a":1}'::JSON, 'null'::JSON, NULL] | ['0101'::BIT] | ['123456789012345678901234567890123456789012345'::BIGNUM]"""
        values = [value.strip() for line in values.splitlines() for value in line.split(" | ")]
        columns = ", ".join(f"{value} AS v{i}" for i, value in enumerate(values))
        rows = f"SELECT unnest([1, 3, 4]) AS k, {columns} UNION ALL BY NAME SELECT unnest([0, 2]) AS k"
        self.save("t", rows, "-Dsql.timezone=Europe/Oslo")
        self.assertEqual(self.types("'t'"), self.types(f"({rows})"))
        zone = "-Dsql.timezone=Asia/Tokyo"
        self.assertEqual(self.rows(zone, "FROM 't'"), self.rows(zone, f"FROM ({rows}) ORDER BY k"))
        first = json.loads(self.kv("get", "t", 1, "--json"))
        self.assertEqual(first[f"v{values.index('[1, NULL]')}"], [1, None])

    def test_an_old_moment_keeps_the_seconds_of_its_offset(self):
        """Oslo was 53 minutes and 28 seconds ahead."""
        text = "1850-01-01 00:00:00.5+00"
        for kind in ["TIMESTAMPTZ"] + [name for (name,) in self.rows("SELECT 'TIMESTAMPTZ_NS' WHERE version() >= 'v2'")]:
            at = f"'{text}'::{kind}"
            rows = f"SELECT 1 AS k, {at} AS p, [{at}, NULL, 'infinity'] AS l, {{'a': {at}}} AS s, MAP {{{at}: {at}}} AS m"
            self.save(kind, rows, "-Dsql.timezone=Europe/Oslo")
            kept = dict(k=1, p=text, l=[text, None, "infinity"], s={"a": text}, m={text: text})
            self.assertEqual(json.loads(self.kv("get", kind, 1, "--json")), kept)
            zone = "-Dsql.timezone=Asia/Tokyo"
            self.assertEqual(self.rows(zone, f"FROM './{kind}'"), self.rows(zone, rows))

    def test_a_table_that_was_loaded_from_parquet_keeps_its_types(self):
        self.parquet("t.parquet", r"SELECT 7 AS id, DATE '2024-05-01' AS d, 1.50 AS m, [{'a': '\xFF'::BLOB}] AS l, '\x01ab'::BLOB AS b")
        self.kv("load", "t", "--key", "id", "t.parquet")
        self.assertEqual((self.types("'t'"), self.rows("FROM 't'")), (self.types("'t.parquet'"), self.rows("FROM 't.parquet'")))
        self.kv("put", "t", 5_000_000_000, 'l=[ {"a": "x"} ]')
        self.assertEqual(self.rows("SELECT id, l[1].a FROM 't' WHERE id > 7"), [("5000000000", "x")])

    def test_a_column_that_is_declared_as_bytes_has_them_all(self):
        self.load("t", b"id,data\n1,\xff\\x41\\\n", "-Dtable.types=data:bytes")
        self.assertEqual(self.rows("SELECT hex(data) FROM 't'"), [("FF5C7834315C",)])

    def test_text_gets_the_types_of_csv(self):
        text = "id,n,x,zip,ok,day,at,big,mark,none\n"
        text += '1, 5 ,1.5,00501,yes,25.03.2026,2026-03-25T14:05Z,12345678901234567.89,"1,5",\n2,-999,2,10001,no,01.04.2026,,1,NA,\n'
        self.load("t", text)
        for options in "", ", all_varchar = true", ", types = {'zip': 'INT', 'n': 'DOUBLE'}":
            options += ", nullstr = ['NA', ''], decimal_separator = '.'" if "types" in options else ""
            columns = "* EXCLUDE (mark" + (", n)" if "all_varchar" in options else ")")
            self.assertEqual(self.types(f"read_kv('t'{options})"), self.types(f"read_csv('t.csv'{options})"))
            self.assertEqual(
                self.rows("-Dtable.missing=-999", f"SELECT {columns} FROM read_kv('t'{options})"),
                self.rows("-Dtable.missing=-999", f"SELECT {columns} FROM read_csv('t.csv'{options})"),
            )
        self.assert_refused("""t, key "1": column 'mark' has "1,5", which needs a choice of decimal mark""", "FROM 't'")
        self.assertEqual(self.rows("SELECT id, mark FROM read_kv('t', decimal_separator = ',', nullstr = 'NA')"), [("1", "1.5"), ("2", None)])

    def test_keys_that_differ_stay_apart(self):
        keys = dict(a=["007", "7"], b=["1.1", "1.10"], c=["7", " 7"], d=["2024-05-01", "2024/05/01"], e=["true", "yes"], f=["0", "-0"])
        self.load("t", "a,b,c,d,e,f,n,day\n" + "".join(",".join(k[i] for k in keys.values()) + ",-1,2024-05-01\n" for i in (0, 1)), key="a,b,c,d,e,f,n,day")
        self.assertEqual(self.types("'t'"), {**dict.fromkeys(keys, "VARCHAR"), "n": "BIGINT", "day": "DATE"})

    def test_a_value_that_does_not_fit_is_named(self):
        self.save("t", "SELECT range::VARCHAR AS id, current_date AS day, [1] AS list, INTERVAL 1 DAY AS gap FROM range(3)")
        self.kv("put", "t", 0, "gap=36 hours", "list=[2.0]")
        self.assertEqual(self.rows("SELECT gap, list FROM 't' WHERE id = '0'"), [("36:00:00", "[2]")])
        self.kv("put", "t", 1, "day=2024-05-01 10:00", "list=[1.5]", "gap=soon")
        for column, value in ("day", "2024-05-01 10:00"), ("list", "[1.5]"), ("gap", "soon"):
            self.assert_refused(f'''{self.dir}/t, key "1": column '{column}' has "{value}"''', f"SELECT {column} FROM 't'")
        self.assertEqual(self.rows("SELECT count(id) FROM 't'"), [("3",)])
        self.assertEqual(self.rows("SELECT list FROM read_kv('t', types = {'list': 'DOUBLE[]'}) WHERE id = '1'"), [("[1.5]",)])
        self.assert_refused("""key "1": column 'gap' has "soon""", "SELECT gap FROM read_kv('t', types = {'gap': 'INTERVAL'})")
        run = self.sql("SELECT id FROM read_kv('t', ignore_errors = true)")
        self.assertEqual((run.stdout, run.stderr), ("id\n0\n2\n", "faro: skipped 1 bad row\n"))

    def test_outside_the_sample_too_and_each_row_is_read_once(self):
        count = 40_000
        lines = [f"{100_000 + n},{n},{'x' * 200}\n" for n in range(count)]
        at = count * 33 // 62 + count // 200
        lines[at] = f"{100_000 + at}e0,1.5,x\n"
        self.load("t", "id,n,pad\n" + "".join(lines), "--range-size", "1M")
        self.assert_refused(f'''t, key "{100_000 + at}e0": column 'id' has "{100_000 + at}e0", which would be changed''', "SELECT max(id) FROM 't'")
        self.assert_refused("""column 'n' has "1.5", which would be changed by the type BIGINT""", "SELECT sum(n) FROM 't'")
        self.assertEqual(self.types("read_kv('t', sample_size = -1)"), dict(id="VARCHAR", n="DOUBLE", pad="VARCHAR"))
        self.kv("delete", "t", f"{100_000 + at}e0")
        self.kv("put", "t", 100_001 + at, "n=0.5", "late=7")
        self.assertEqual(self.types("'t'"), dict(id="BIGINT", n="DOUBLE", pad="VARCHAR", late="BIGINT"))
        query = "--split-size", "300K", "SELECT count(*), count(DISTINCT id), sum(n), sum(late) FROM 't'"
        self.assertEqual(self.rows(*query), [(str(count - 1), str(count - 1), f"{sum(range(count)) - 2 * at - 0.5}", "7")])
        self.assertRegex(self.sql(*query[:2], f"EXPLAIN {query[2]}").stdout, r"Map, \d\d tasks")

    def test_damage_is_an_error(self):
        self.load("stations", STATIONS)
        (file,) = (self.dir / "stations/data").iterdir()
        file.write_bytes(file.read_bytes().replace(b"Bergen", b"Berlin"))
        self.assert_refused(file.name, "FROM stations")

    def test_in_the_store(self):
        script = """COPY (SELECT 1 AS id, 'a' AS v) TO 'faro:///t' (FORMAT kv); CREATE VIEW v AS FROM 'faro:///t';
            COPY (SELECT id + 1 AS id, v FROM v) TO 'faro:///t' (FORMAT kv); FROM 'faro:///t' WHERE id > 1"""
        self.assertEqual(self.faro("sql", "--store", "store", script).stdout, "id,v\n2,a\n")

    def test_text_in_the_store_is_sampled_though_it_is_smaller_than_its_manifest(self):
        self.kv("put", "--store", "store", "faro:///t", "a", "n=1")
        self.assertEqual(self.faro("sql", "--store", "store", "SELECT n + 1 AS m FROM 'faro:///t'").stdout, "m\n2\n")


@needs_duckdb
class Narrowing(KeyedTest):
    def rows_read(self, condition):
        run = self.sql("-o", "out", "--overwrite", "--sync", "off", "--json", f"FROM 't' WHERE {condition}")
        return run.counter("MAP_INPUT_RECORDS")

    def test_only_the_keys_that_can_match_are_read(self):
        rows = "SELECT 's' || range // 100 AS site, DATE '2024-01-01' + (range % 100)::INT AS day, range AS n FROM range(3000)"
        self.save("t", rows, "-Dkv.key=site,day")
        cases = {
            "site = 's7'": 100,
            "site LIKE 's1%'": 1100,
            "site IN ('s3', 's30', 's29') AND day BETWEEN '2024-01-10' AND DATE '2024-01-19'": 20,
            "(site = 's1' OR site = 's2') AND day = '2024-02-01'": 2,
            "site >= 's8' AND n > 5": 200,
            "site = 's1' AND site = 's2'": 0,
            "site = 's1' OR n = 5": 3000,
        }
        self.assertEqual({condition: self.rows_read(condition) for condition in cases}, cases)
        self.assertIn("only the keys that can match", self.sql("EXPLAIN FROM (SELECT site AS s FROM 't') WHERE s < 'b'").stdout)

    def test_answers_are_those_of_duckdb(self):
        seed = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
        print(f"FARO_TEST_SEED={seed}")
        pick = random.Random(seed).choice
        numbers = "-300", "-1", "0", "7", "7.5", "'8'", "10", "99.4", "250", "1e2", "NULL", "(2 + 3)", "9007199254740993"
        texts = "'a'", "'a1'", "'a10'", "'b'", "'é'", "'é2'", "'a%'", "'a_0'", "'%1'", "''", "'a' || chr(1)", "'a' || chr(0)", "NULL"
        days = "'2024-01-09'", "DATE '2024-03-01'", "TIMESTAMP '2024-02-01 12:00:00'", "'infinity'::DATE", "'2024-02-01 12:00:00'"
        text = "['a', 'b', 'é'][range % 3 + 1] || CASE WHEN range > 2 THEN (range // 3)::VARCHAR ELSE '' END"
        tables = {
            "integers": ("range - 300 AS k", numbers, ()),
            "digits": ("range - 300 AS k", numbers, ("-Dkv.key.type=text",)),
            "doubles": ("['-inf'::DOUBLE, 'nan', 'inf', range / 2 - 150][least(range + 1, 4)] AS k", (*numbers, "'nan'::DOUBLE", "'-0.0'::DOUBLE", "'7.5'"), ()),
            "texts": (f"{text} AS k", texts, ()),
            "days": ("DATE '2024-01-01' + range::INT AS k", days, ()),
            "times": ("TIMESTAMP '2024-01-01' + INTERVAL (range * 6) HOUR AS k", days, ()),
            "pairs": (f"({text})[:2] AS k, nullif(range, 7) AS j", texts, ("-Dkv.key=k,j",)),
        }

        def condition(column, values, depth=0):
            kind = pick(["=", "=", "<", "<=", ">", ">=", "<>", "BETWEEN", "IN", "LIKE", *(["AND", "OR", "NOT"] if depth < 2 else [])])
            if kind in ("AND", "OR", "NOT"):
                return f"({'' if kind == 'NOT' else condition(column, values, depth + 1)} {kind} {condition(column, values, depth + 1)})"
            if kind == "LIKE" and values is texts:
                return pick([f"{column} LIKE ({pick(values)})", f"starts_with({column}, {pick(values)})"])
            if kind in ("IN", "LIKE"):
                return f"{column} IN ({pick(values)}, {pick(values)}, {pick(values)})"
            if kind == "BETWEEN":
                return f"{column} BETWEEN ({pick(values)}) AND ({pick(values)})"
            return pick([f"{column} {kind} ({pick(values)})", f"({pick(values)}) {kind} {column}"])

        with DuckDB() as db:
            for name, (columns, values, options) in tables.items():
                rows = f"SELECT {columns}, range AS n FROM range(600)"
                self.save(name, rows, "-Dkv.range.size=4K", *options)
                db.execute(f"CREATE TEMP TABLE {name} AS {rows}")
                expected, queries = {}, []
                while len(queries) < 12:
                    where = condition("k", values) + (f" AND {condition('j', numbers)}" if name == "pairs" else "")
                    query = f"SELECT {literal(where)} AS c, n FROM {name} WHERE {where}"
                    try:
                        expected[where] = sorted(int(n) for _, n in db.query(query).rows)
                    except Exception as refusal:
                        self.assertRegex(str(refusal), "Binder Error|Conversion Error")
                        continue
                    queries.append(query)
                found = {where: set() for where in expected}
                for where, n in self.rows("--split-size", "3K", " UNION ALL ".join(queries)):
                    found[where].add(int(n))
                for where, wanted in expected.items():
                    self.assertEqual(sorted(found[where]), wanted, f"{name}: {where}")


@needs_duckdb
class OneVersion(KeyedTest):
    def setUp(self):
        super().setUp()
        self.save("t", "SELECT range AS id, 1 AS v FROM range(2000)", "-Dkv.range.size=4K")
        self.first_files = list(self.dir.glob("t/data/*"))
        os.symlink("t", self.dir / "link")
        self.door = self.gate()
        self.query = f"""SELECT count(*) AS n, sum(a.v + b.v) AS total FROM {self.door.table} gate
            JOIN 't' a ON a.v = gate.n JOIN read_kv('link') b USING (id)"""

    def change_all(self):
        self.save("t", "SELECT id, 5 AS v FROM 't'")
        self.give_up_old_versions("t")

    def assert_saw_the_first_version(self):
        self.assertEqual((self.dir / "out.csv").read_text(), "n,total\n2000,4000\n")
        self.kv("put", "t", 0, "v=0")
        self.assertEqual([file for file in self.first_files if file.exists()], [])

    def test_after_a_lost_master(self):
        run = self.start("-np", 2, "sql", "--slots", 1, "--speculation", "off", "-o", "out.csv", self.query)
        self.door.await_task()
        self.change_all()
        os.kill(run.ranks()[0], signal.SIGKILL)
        self.door.open()
        self.finish(run)
        self.assertTrue(list(self.dir.glob(".out.csv.faro/.faro/epoch-*2")))
        self.assert_saw_the_first_version()

    def test_after_resume(self):
        run = self.start("sql", "-o", "out.csv", self.query)
        self.door.await_task()
        run.kill()
        self.change_all()
        self.door.open()
        self.assert_refused("cannot resume", "--resume", "-o", "out.csv", self.query + " WHERE id > 5")
        self.sql("--resume", "-o", "out.csv", self.query)
        self.assert_saw_the_first_version()

    def test_the_prompt_sees_later_versions_and_keeps_none(self):
        terminal = Terminal(self, [FARO, "submit", "--socket", self.socket, "sql"], env={"FARO_READLINE": "none"})
        terminal.expect("faro> ")

        def answer(statement):
            terminal.type(statement + ";\n")
            return terminal.expect("faro> ")

        self.assertIn("2000", answer("SELECT sum(v) FROM 't'"))
        for statement in "DESCRIBE 't'", "SELECT error('no') FROM 't'":
            answer(statement)
            self.assertEqual(os.listdir(self.dir / "t/readers"), [], statement)
        self.change_all()
        self.assertEqual([file for file in self.first_files if file.exists()], [])
        for _ in range(2):
            answer("COPY (SELECT id, v + 1 AS v FROM 't') TO 't' (FORMAT kv)")
        self.assertIn("14000", answer("SELECT sum(v) FROM 't'"))
        self.assertFalse(self.warehouse.exists())

    def test_another_host_does_not_take_a_query_in_scratch_for_ended(self):
        scratch = tempfile.TemporaryDirectory(prefix="faro-test-", dir="/dev/shm")
        self.addCleanup(scratch.cleanup)
        run = self.start("sql", "--scratch", scratch.name, self.query)
        self.door.await_task()
        # To another host, the hold is a stranger's and its mark is missing.
        (hold,) = self.dir.glob("t/readers/*-on-*.hold")
        mark, foreign = hold.read_text(), hold.with_name(re.sub(r"-on-\w+", "-on-0", hold.name))
        hold.rename(foreign).write_text(mark.replace(scratch.name, "/nowhere"))
        self.change_all()
        foreign.rename(hold).write_text(mark)
        self.door.open()
        self.assertEqual(self.finish(run).stdout, "n,total\n2000,4000\n")
        self.assertEqual((os.listdir(self.dir / "t/readers"), [file for file in self.first_files if file.exists()]), ([], []))

    def test_a_table_is_not_made_with_columns_that_have_changed(self):
        pivot = f"CREATE TABLE copy AS FROM 't', (PIVOT {self.door.table} ON n USING count(*))"
        run = self.start_sql(pivot)
        self.door.await_task()
        self.kv("put", "t", 1, "new=1")
        self.door.open()
        self.assertIn("columns have changed meanwhile", self.finish(run, 1).stderr)
        self.assertEqual(self.rows(f"{pivot}; SELECT sum(new) FROM copy"), [("1",)])


@needs_duckdb
class Writing(KeyedTest):
    def test_an_equal_key_of_another_type_is_no_second_row(self):
        self.save("t", "SELECT 1.5 AS k, 1 AS n")
        self.assertIn('"1.50" cannot be a key', self.save("t", "SELECT 1.50 AS k, 2 AS n", status=1).stderr)
        self.save("t", "SELECT 1.50::DECIMAL(9, 1) AS k, 3 AS n")
        self.assertEqual(self.kv("scan", "t"), "1.5\t3\n")

    def test_quiet_says_nothing_of_the_version(self):
        self.assertEqual(self.faro("sql", "--quiet", "COPY (SELECT 1 AS k) TO 't' (FORMAT kv)").stderr, "")
        self.assertIn("version 2", self.faro("sql", "COPY (SELECT 2 AS k) TO 't' (FORMAT kv)").stderr)

    ADD = "COPY (SELECT id, n + 1 AS n FROM 't') TO 't' (FORMAT kv)"

    def test_each_query_adds_one_version(self):
        self.load("stations.db", STATIONS)
        for _ in range(2):
            self.save("stations.db", "SELECT rain + 1 AS RAIN, id, '' AS note FROM 'stations.db' WHERE id > 'c'")
        self.assertEqual(self.rows("SELECT rain, note FROM 'stations.db'"), [("2250", None), ("765", ""), (None, "")])
        self.sql("COPY (SELECT town, id, 1 AS \"a,b\" FROM 'stations.db') TO 'stations.db' (FORMAT KV, OVERWRITE, KEY (\"a,b\", id))")
        self.assertEqual(self.kv("get", "stations.db", "1,osl"), "1\tosl\tOslo\n")
        self.assertEqual((self.version("stations.db"), self.warehouse.exists()), (4, False))
        self.save("empty", "SELECT 1 AS id, [1.5] AS list WHERE false")
        self.assertEqual((self.types("empty"), self.rows("FROM empty")), (dict(id="INTEGER", list="DECIMAL(2,1)[]"), []))

    def test_duplicates(self):
        query = "SELECT range AS n, range % 2 AS id FROM range(6) ORDER BY n"
        self.assertIn("kv.duplicates", self.save("t", query, "-Dkv.key=id", status=1).stderr)
        self.save("t", query, "-Dkv.key=id", "-Dkv.duplicates=last")
        self.assertEqual(self.kv("scan", "t"), "0\t4\n1\t5\n")
        self.sql(f"COPY ({query}) TO 't' (FORMAT kv, DUPLICATES first)")
        self.assertEqual(self.kv("scan", "t"), "0\t0\n1\t1\n")

    def test_refusals_leave_the_table_alone(self):
        self.load("t", STATIONS)
        before = self.kv("scan", "t")
        for options in (), ("--overwrite",), ("--single-file", "--overwrite"):
            self.assert_refused("give --output-format kv", "-o", "t", *options, "SELECT 1", status=2)
        self.assert_refused("FORMAT kv in a COPY", "COPY (SELECT 1) TO 't' (OVERWRITE)")
        self.assert_refused("cannot be partitioned", "-o", "t", *KV, "--partition-by", "town", "FROM 't'", status=2)
        self.assert_refused("a plan is no rows", "-o", "t", *KV, "--overwrite", "EXPLAIN FROM 't'", status=2)
        self.assert_refused("are for FORMAT kv", "COPY (FROM 't') TO 'x.csv' (KEY id)")
        self.assert_refused("not a keyed table, but a file", "SELECT 1; COPY (FROM 't') TO 't.csv' (FORMAT kv)")
        for query, message in {
            "SELECT 'x' AS name, median(range) FROM range(1000000000000000)": "the table's key is id",
            "SELECT NULL::TEXT AS id": "no value in the column 'id'",
            "SELECT 'a' AS id, chr(0) AS town": "only as a BLOB",
        }.items():
            self.assert_refused(message, "-o", "t", *KV, query)
        self.assert_refused("cannot tell from NULL", "COPY (SELECT '' AS a, 1 AS b) TO 'u' (FORMAT kv, KEY (a, b))")
        self.assert_refused("from 1 to 9999", "COPY (SELECT 'infinity'::DATE AS day) TO 'u' (FORMAT kv)")
        for statement in "UPDATE 't' SET rain = 1", "DELETE FROM t", "INSERT INTO 't' VALUES (1)", "INSERT OR REPLACE INTO t FROM t":
            self.assert_refused(f"does not run {statement.split()[0]} on a keyed table. COPY (query) TO 't' (FORMAT kv)", statement)
        self.assertEqual((self.kv("scan", "t"), self.version("t")), (before, 1))

    def test_different_queries_at_once(self):
        gates = [self.gate(f"gate{n}") for n in range(2)]
        runs = []
        for n, gate in enumerate(gates):
            runs.append(self.start_sql("-o", "t", *KV, "-f", self.write(f"{n}.sql", f"SELECT {n} AS id, n FROM {gate.table}")))
            gate.await_task()
        for gate, run in zip(gates, runs):
            gate.open()
            self.finish(run)
        self.assertEqual(self.kv("scan", "t"), "0\t1\n1\t1\n")

    def test_a_resumed_script_adds_each_version_once(self):
        self.save("t", "SELECT 1 AS id, 0 AS n")
        self.write("more.csv", "id,n\n2,1\n")
        self.write("s.sql", f"{self.ADD}; COPY (FROM 'more.csv') TO 't' (FORMAT kv); {self.ADD}; SELECT id, n + 1 AS n FROM 't'")
        command = "-f", "s.sql", "-o", "t", *KV
        self.sql(*command)
        self.assertEqual((self.kv("scan", "t"), self.version("t")), ("1\t3\n2\t3\n", 5))
        self.write("more.csv", "id,n\n3,1\n3,2\n")
        self.assert_refused("--resume leaves out", *command)
        self.write("more.csv", "id,n\n3,1\n")
        for _ in range(2):
            self.sql(*command, "--resume")
            self.assertEqual((self.kv("scan", "t"), self.version("t")), ("1\t6\n2\t6\n3\t3\n", 9))

    def test_a_script_that_is_killed_between_a_version_and_its_record(self):
        self.save("t", "SELECT 1 AS id, 0 AS n")
        gate = self.gate()
        self.write("step.csv", "step\n1\n")
        first = f"COPY (SELECT id, t.n + step AS n FROM 't', 'step.csv', {gate.table}) TO 't' (FORMAT kv)"
        run = self.start_sql(f"{first}; {self.ADD}")
        gate.await_task()
        run.process.send_signal(signal.SIGSTOP)
        gate.open()
        wait_until(lambda: len(list(self.dir.glob("t/.jobs/*/_SUCCESS"))) == 2, "the job's end")
        run.kill()
        self.write("step.csv", "step\n100\n")
        self.give_up_old_versions("t")
        self.sql("--resume", f"{first}; {self.ADD}")
        self.assertEqual(self.kv("scan", "t"), "1\t2\n")

    def test_from_python(self):
        needs("faro")
        script = f"""import faro
faro.sql("COPY (FROM rows) TO 't' (FORMAT kv)", rows=faro.from_items([{{"n": 0, "id": "a"}}]), params={{"kv.key": "id"}})
for _ in range(2):
    faro.sql({self.ADD!r})
print(faro.sql("FROM 't'").collect())"""
        environment = {"PYTHONPATH": str(PACKAGE_PATH), "PYTHONDONTWRITEBYTECODE": "1"}
        run = self.finish(self.start_command([sys.executable, self.write("job.py", script)], env=environment))
        self.assertEqual((run.stdout, self.warehouse.exists()), ("[{'id': 'a', 'n': 2}]\n", False))


@needs_duckdb
@needs_sqlite
class Databases(KeyedTest):
    def test_an_import_goes_on_from_the_last_value_of_its_source(self):
        db = sqlite3.connect(self.dir / "shop.db", isolation_level=None)
        self.addCleanup(db.close)
        db.executescript("CREATE TABLE a (id INTEGER PRIMARY KEY, n INT); INSERT INTO a VALUES (1, 0), (5, 0)")
        shutil.copy(self.dir / "shop.db", self.dir / "other.db")
        after = "--incremental", "id", "--after-import", "t"

        def rows_written(*options, url="sqlite:///shop.db"):
            self.faro("import", url, "a", "t", *KV, *after, *options)
            return json.loads(self.faro("kv", "history", "t", "--json").stdout)["versions"][-1]["rows_written"]

        self.assertEqual(rows_written(), 2)
        db.execute("INSERT INTO a VALUES (6, 0)")
        self.kv("put", "t", 1, "n=7")
        self.kv("compact", "t")
        self.assertEqual([rows_written(), rows_written()], [1, 0])
        self.assertEqual(self.rows("FROM 't' ORDER BY id"), [("1", "7"), ("5", "0"), ("6", "0")])
        self.kv("restore", "t", 1)
        self.assertEqual([rows_written("--where", "id < 6"), rows_written(url="sqlite:///other.db"), rows_written()], [2, 2, 1])
        self.faro("import", "sqlite:///other.db", "a", "t", *KV, "--overwrite")
        self.assertIn("records no last value", self.faro("import", "sqlite:///shop.db", "a", "out", *after, status=1).stderr)

    def test_an_offset_keeps_its_seconds(self):
        self.load("t", "id,moment\n1,1850-01-01 00:00:00-04:56:02\n")
        for table in "'t'", "read_kv('t', types = {'moment': 'TIMESTAMPTZ'})":
            self.assertEqual(self.rows(f"SELECT epoch(moment)::BIGINT FROM {table}"), [("-3786807838",)])

    def test_import_and_export(self):
        db = sqlite3.connect(self.dir / "shop.db", isolation_level=None)
        self.addCleanup(db.close)
        db.executescript(
            """CREATE TABLE a (note TEXT, id INTEGER PRIMARY KEY, data BLOB); INSERT INTO a VALUES ('', 10, x'00ff'), (NULL, 9, NULL);
            CREATE TABLE b (id INTEGER PRIMARY KEY, note TEXT); INSERT INTO b VALUES (11, 'b'); CREATE TABLE texts (id TEXT, price TEXT)"""
        )
        url, log = "sqlite:///shop.db", ("--log", "log")
        self.faro("import", url, "a", "t", *KV, "-Dkv.key=id")
        self.faro("import", url, "b", "t", *KV, "--resume")
        self.assertIn("--output-format kv", self.faro("import", url, "b", "t", "--overwrite", status=2).stderr)
        self.faro("export", *log, "t", url, "copy")
        self.assertEqual(db.execute("SELECT * FROM copy ORDER BY id").fetchall(), [(9, None, None), (10, "", b"\0\xff"), (11, "b", None)])
        self.load("prices", "id,price\n1,1.50\n")
        self.kv("put", "prices", 1, "price=2")
        self.faro("export", *log, "-Dkv.version=1", "prices", url, "texts")
        self.assertEqual(db.execute("SELECT * FROM texts").fetchall(), [("1", "1.50")])
