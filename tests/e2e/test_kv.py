"""Keyed tables, through faro kv and through jobs."""

import json
import os
import shlex
import shutil
import struct
import subprocess

from harness import DATA, FARO, events, parts
from kv_harness import KeyedTest
from test_store_base import StoreMixin, flip, seeded

PEOPLE = "id,name,town\nb,Bo,\na,Al,Oslo\nc,Cy,Rome\n"
SCANNED = "a\tAl\tOslo\nb\tBo\t\nc\tCy\tRome\n"


def numbered(count, value=lambda n: n):
    return "id,n\n" + "".join(f"k{n * 7919 % count:06},{value(n * 7919 % count)}\n" for n in range(count))


class Commands(KeyedTest):
    def test_a_key_with_a_type_has_one_spelling(self):
        for kind, good, bad in [
            ("integer", ["9", "0", "-12"], ["09", "+9", "9.0", "-0", "x"]),
            ("double", ["2.0", "-0.25", "1e+100", "nan"], ["2", "2.50", ".5", "-0.0"]),
            ("boolean", ["true", "false"], ["TRUE", "1"]),
            ("date", ["2020-01-02"], ["2020-1-2", "02.01.2020", "2020-01-02 00:00:00"]),
            ("timestamp", ["2020-01-02 05:00:00", "2020-01-02 05:00:00.25"],
             ["2020-01-02T05:00:00", "2020-01-02 05:00", "2020-01-02 05:00:00.0", "2020-01-02"]),
        ]:  # fmt: skip
            self.load(f"site,at,n\na,{good[0]},0\n", f"-Dtable.types=at:{kind}", table=kind, key="site,at")
            self.load("site,at,n\n" + "".join(f"a,{at},1\n" for at in good), table=kind, key="site,at")
            self.kv("put", kind, f"a,{good[0]}", "n=1")
            for at in bad:
                self.assert_refused(f'"{at}" cannot be a key: the column \'at\' has the type', "kv", "put", kind, f"a,{at}", "n=2")
            refused = self.load(f"site,at,n\na,{bad[0]},2\n", table=kind, key="site,at", status=1)
            self.assertIn("its keys are spelt", refused.stderr)
            self.assertEqual(self.scan(table=kind), "".join(f"a\t{at}\t1\n" for at in sorted(good)))

    def test_put_get_and_delete(self):
        self.load(PEOPLE)
        self.kv("put", "t", "a", "age=3=4", "NAME=", "never=")
        self.kv("put", "t", "--", "-d", "town=two\tlines\n")
        self.assertEqual(self.kv("delete", "t", "b", "nobody", "--json").json, {"version": 1, "number": 4})
        self.assertEqual(self.scan("--header"), "id\tname\ttown\tage\n-d\t\ttwo\\tlines\\n\t\na\t\tOslo\t3=4\nc\tCy\tRome\t\n")
        self.assertEqual(self.rows("--limit", "2"), [{"id": "-d", "town": "two\tlines\n"}, {"id": "a", "town": "Oslo", "age": "3=4"}])
        got = self.kv("get", "t", "c", "b", "a", "--columns", "town,name", status=1)
        self.assertEqual((got.stdout, got.stderr), ("c\tRome\tCy\na\tOslo\t\n", 'faro: t has no row with the key "b"\n'))
        self.kv("put", "t", "b", "age=1")
        self.assertEqual(self.rows("--prefix", "b"), [{"id": "b", "age": "1"}])
        self.assertEqual([version["change"] for version in self.history()], ["load", "put", "put", "delete", "put"])
        self.assertEqual(self.scan("--version", "1"), SCANNED)

    def test_keys_from_a_file_as_people_save_it(self):
        self.load(PEOPLE)
        self.write("keys", "\ufeffc\r\n\r\na")
        self.assertEqual(self.kv("get", "t", "--keys", "keys").stdout, "c\tCy\tRome\na\tAl\tOslo\n")
        self.write("wide", "a\nb\n".encode("utf-16"))
        self.assert_refused("wide, line 1", "kv", "delete", "t", "c", "--keys", "wide")
        self.kv("delete", "t", "--keys", "keys")
        self.assertEqual(self.scan(), "b\tBo\t\n")

    def test_printed_keys_are_read_back(self):
        odd = ["a", "a\tb", "a\\tb", "a\nb", "a\\nb", "a\r", "a\\", "a\\\\", "a\\\n", "a,b", '"a"', " a "]
        for table, key, rows in [
            ("one", "key", [{"key": text, "value": text} for text in odd]),
            ("two", "x,y", [{"x": x, "y": y, "n": "1"} for x in odd for y in odd]),
        ]:
            self.load("".join(json.dumps(row) + "\n" for row in rows), table=table, key=key, name="in.jsonl")
            lines = self.scan(table=table).split("\n")[:-1]
            keys = ["\t".join(line.split("\t")[: len(key.split(","))]) + "\n" for line in lines]
            self.write("keys", "".join(keys))
            self.assertEqual(self.kv("get", table, "--keys", "keys").stdout, self.scan(table=table))
            kept = self.rows(table=table)[1::2]
            self.write("keys", "".join(keys[::2]))
            self.kv("delete", table, "--keys", "keys")
            self.assertEqual(self.rows(table=table), kept)
        for line, words in ("a", "'cut -f1-2'"), ("a\tb\t1", "has 3 columns, and the table's key has 2"):
            self.write("keys", line)
            self.assert_refused(words, "kv", "delete", "two", "--keys", "keys")
        self.assert_refused("the table's key has 1", "kv", "delete", "one", "--keys", "keys")

    def test_keys_are_read_back_from_a_table_that_prints_as_its_job_would(self):
        self.write("in", "a\\nb c\\td e\\\\\n")
        self.faro("run", "wordcount", "in", "t", "--output-format", "kv")
        for key in "f\ng", "h\ti":
            self.kv("put", "t", key, "value=2")
        self.write("keys", self.scan("--columns", "key"))
        self.assertEqual(self.kv("get", "t", "--keys", "keys").stdout, "a\\nb\t1\nc\\td\t1\ne\\\\\t1\nf\\ng\t2\nh\ti\t2\n")
        self.kv("put", "t", "a\nb", "value=3")
        self.assert_refused("keys, line 1: two keys are printed like this", "kv", "delete", "t", "--keys", "keys")

    def test_files_as_people_save_them(self):
        for number, text in enumerate(["\ufeff" + PEOPLE.replace("\n", "\r\n"), PEOPLE.strip(), PEOPLE.replace(",", ";"),
                                       PEOPLE.replace("\n", "\n\n"), PEOPLE.replace("id", "ID")]):
            self.load(text, table=f"t{number}")
            self.assertEqual(self.scan(table=f"t{number}"), SCANNED, text)
        self.assertIn("If it is a title", self.load("People of 2024\n" + PEOPLE, status=1).stderr)
        self.load("TOWN,Id\nBern,b\n", table="t0")
        self.assertEqual(self.scan("--header", table="t0"), "id\tname\ttown\n" + SCANNED.replace("Bo\t", "Bo\tBern"))

    def test_a_load_changes_only_its_columns_unless_it_overwrites(self):
        self.load(PEOPLE)
        self.load("town,id\n,a\nAyr,d\n")
        self.assertEqual(self.scan(), "a\tAl\t\nb\tBo\t\nc\tCy\tRome\nd\t\tAyr\n")
        self.load("x,y\n1,2\n", "--overwrite", key="y")
        self.assertEqual(self.rows(), [{"y": "2", "x": "1"}])
        self.load("x,y\n", "--overwrite", key="x")
        self.assertEqual(self.scan("--header"), "x\ty\n")

    def test_json_lines_change_only_the_members_that_they_have(self):
        self.load(PEOPLE)
        self.load('{"id": "a", "name": "", "n": 1}\n{"id": "b", "name": null, "n": ""}\n{"id": "c", "town": "Ayr"}\n', name="in.jsonl")
        expected = [{"id": "a", "name": "", "town": "Oslo", "n": 1}, {"id": "b"}, {"id": "c", "name": "Cy", "town": "Ayr"}]
        self.assertEqual(self.rows(), expected)
        self.kv("load", "copy", "--key", "id", "t")
        self.assertEqual(self.rows(table="copy"), expected)
        self.load('{"a": "x", "b": ""}\n{"a": "y", "v": "1"}\n', "-Dtable.types=v:bytes", name="in.jsonl", key="a,b", table="two")
        self.assertEqual(self.scan(table="two"), "x\t\t\ny\t\t1\n")

    def test_restoring(self):
        self.load(PEOPLE, "--keep=3")
        self.load("x,y\n1,2\n", "--overwrite", key="y")
        self.kv("restore", "t", "1")
        for _ in range(4):
            self.kv("delete", "t", "nobody")
        self.assertEqual(self.scan("--header"), "id\tname\ttown\n" + SCANNED)
        self.assert_refused("no longer keeps version 2; it has those from 5 to 7", "kv", "restore", "t", "2")

    def test_duplicates(self):
        self.load(PEOPLE)
        text = numbered(3000) + "k001234,again\n"
        self.assertIn('the key "k001234" comes more than once', self.load(text, "--reducers=3", status=1).stderr)
        self.assertEqual(self.scan(), SCANNED)
        for choice, expected in ("first", "1234"), ("last", "again"):
            self.load(text, "--duplicates", choice, "--split-size=4K", table=choice)
            self.assertEqual(self.kv("get", choice, "k001234").stdout, f"k001234\t{expected}\n")

    def test_one_key_in_most_of_the_rows(self):
        for kind, name in ("text", '"7"'), ("integer", "7"):
            self.load("id,n\n" + "".join(f"7,{n}\n" for n in range(3000)), "--duplicates=last", "--key-type", kind, table=kind)
            self.assertEqual(self.scan(table=kind), "7\t2999\n")
            (work,) = (self.dir / kind / ".jobs").iterdir()
            self.assertEqual([event["hot_key"]["name"] for event in events(work) if "hot_key" in event], [name])

    def test_keys_that_are_numbers(self):
        self.load("id,n\n10,a\n-3,b\n009,c\n", "--key-type", "integer")
        self.kv("put", "t", "--", "-9223372036854775808", "n=d")
        self.assertEqual([row["id"] for row in self.rows()], [-(2**63), -3, 9, 10])
        self.assertEqual(self.scan("--from=-3", "--to", "10"), "-3\tb\n9\tc\n")
        self.assert_refused("keys are integers", "kv", "get", "t", "9223372036854775808")
        self.assertIn("in.csv, line 3", self.load("id,n\n1,a\n1.5,b\n", status=1).stderr)
        self.load("id,n\n1.5,b\n,c\n1,a\n", "-D", "table.bad=skip")
        self.assertEqual([row["id"] for row in self.rows()], [-(2**63), -3, 1, 9, 10])
        self.load('{"id": 2.5, "ok": true}\n{"id": -1e3, "ok": null}\n', name="in.jsonl", table="reals")
        self.assertEqual(self.rows(table="reals"), [{"id": -1000}, {"id": 2.5, "ok": True}])

    def test_a_key_of_several_columns(self):
        self.load('day,site,n\n2,ab,1\n1,ab,2\n3,a,3\n1,"a,b",4\n', key="site,day")
        self.assertEqual(self.scan(), "a\t3\t3\na,b\t1\t4\nab\t1\t2\nab\t2\t1\n")
        self.assertEqual(self.kv("get", "t", '"a,b",1', "ab,2").stdout, "a,b\t1\t4\nab\t2\t1\n")
        self.assertEqual(self.scan("--prefix", "a,"), "a\t3\t3\n")
        self.assertEqual(self.scan("--from", "ab", "--to", "ab,2"), "ab\t1\t2\n")
        self.assert_refused("keys are lists such as site,day", "kv", "get", "t", "ab")

    def test_a_column_keeps_its_type(self):
        self.load('{"id": "a", "n": 1}\n', name="in.jsonl")
        for bad in "x", "1.5", "007", "9223372036854775808":
            self.assert_refused("holds values of the type BIGINT", "kv", "put", "t", "b", f"n={bad}")
        self.assertIn('"oops" for the key "c"', self.load("id,n\nb,2\nc,oops\n", status=1).stderr)
        self.load("id,n\nb,2\n")
        self.load('{"id": "c", "n": 0.5}\n', name="in.jsonl")
        self.assertEqual(self.rows(), [{"id": "a", "n": 1}, {"id": "b", "n": 2}, {"id": "c", "n": 0.5}])
        self.assertEqual(self.version(), 3)

    def test_mistakes_change_nothing(self):
        self.load(PEOPLE)
        self.write("mine/notes", "")
        self.write("other.csv", "name,id\nAl,z\n")
        self.write("keyless.csv", "id,name\nz,Zoe\n,Nobody\n")
        for words, status, arguments in [
            ("is not a keyed table, but a directory", 1, ["put", "mine", "k", "a=1"]),
            ("is not a keyed table, but a directory", 1, ["load", "mine", "--key", "id", "in.csv"]),
            ("is not a keyed table, but a file", 1, ["get", "in.csv", "k"]),
            ("there is no keyed table at none", 1, ["scan", "none"]),
            ("there is no keyed table at none", 1, ["delete", "none", "k"]),
            ("there is no keyed table at none", 1, ["compact", "none"]),
            ("has no column 'nr'", 1, ["load", "none", "--key", "nr", "in.csv"]),
            ("has no version 2", 1, ["scan", "t", "--version", "2"]),
            ("the table's key is id (text), but the new rows' is name", 1, ["load", "t", "--key", "name", "other.csv"]),
            ("keyless.csv, line 3", 1, ["load", "t", "--key", "id", "keyless.csv"]),
            ("is the table's key", 1, ["put", "t", "a", "id=z"]),
            ("is given twice", 1, ["put", "t", "a", "name=x", "Name=y"]),
            ("the limit is 64 KiB", 1, ["put", "t", "k" * 65537, "name=x"]),
            ("there is no column 'nam'", 1, ["scan", "t", "--columns", "nam"]),
            ("not of the form COLUMN=VALUE", 2, ["put", "t", "a", "name"]),
            ("goes after --", 2, ["get", "t", "-5"]),
            ("needs --key", 2, ["load", "t", "in.csv"]),
            ("did you mean scan", 2, ["scna", "t"]),
            ("compact takes no -D kv.version", 2, ["compact", "t", "-D", "kv.version=1"]),
            ("--explain cannot show", 1, ["load", "t", "--key", "id", "in.csv", "-D", "faro.explain=true"]),
            ("did you mean kv.duplicates", 2, ["load", "t", "--key", "id", "in.csv", "-D", "kv.duplicate=last"]),
        ]:
            with self.subTest(words):
                self.assert_refused(words, "kv", *arguments, status=status)
        self.assertEqual((self.scan(), self.version(), self.stray_files()), (SCANNED, 1, set()))
        self.assertEqual(os.listdir(self.dir / "mine"), ["notes"])
        self.assertFalse((self.dir / "none").exists())

    def test_two_pipes_at_once(self):
        load = f"{shlex.quote(FARO)} -np 2 kv load t --quiet --key id -"
        self.finish(self.start_command(["bash", "-ec", f"printf 'id\\na\\n' | {load} & printf 'id\\nb\\n' | {load}; wait $!"]))
        self.assertEqual(self.scan(), "a\nb\n")

    def test_compaction_splits_ranges_and_frees_room(self):
        self.load(numbered(20000))
        self.load(numbered(20000, lambda n: -n))
        self.kv("delete", "t", "k000007")
        expected = self.scan()
        self.faro("-np", "2", "kv", "compact", "t", "--range-size", "32K", "--split-size", "100K", "--keep", "1")
        [only] = self.history()
        self.assertEqual((only["number"], only["layers"], only["rows_written"]), (4, 0, 19999))
        self.assertGreater(only["ranges"], 8)
        self.assertEqual((self.scan(), self.stray_files()), (expected, set()))

    def test_a_full_standard_output_is_an_error(self):
        self.load(PEOPLE)
        run = self.finish(self.start_command(["sh", "-c", f"{shlex.quote(FARO)} kv scan t > /dev/full"]), 1)
        self.assertIn("No space left", run.stderr)


class Jobs(KeyedTest):
    def sorted_lines(self, output):
        return sorted(b"".join(parts(self.dir / output).values()).decode().splitlines())

    def test_a_job_that_forgets_the_format_is_not_told_to_remove_the_table(self):
        self.load(PEOPLE)
        for options in [], ["--overwrite"]:
            self.assert_refused("a job adds a version with --output-format kv", "run", "wordcount", *options, "in.csv", "t")
        self.assertEqual(self.scan(), SCANNED)

    def test_a_choice_of_rows_is_not_ignored_for_files(self):
        self.write("in", "a\n")
        for name in "from", "to", "prefix", "version":
            self.assert_refused(f"-D kv.{name} needs a keyed table", "run", "sort", f"-Dkv.{name}=1", "in", "out")

    def test_the_scan_is_what_the_job_would_write(self):
        rng = seeded()
        self.write("in", "".join(f"w\\t{rng.randrange(30000)} é{n}\tx\n" for n in range(60000)))
        swap = "awk '{ print $2 \"\\t\" $1 \"\\t\" $3 }'"
        for number, job in enumerate([
            ["run", "wordcount", "--reducers=1", "in", "{}"],
            ["-np", "3", "run", "wordcount", "--reducers=7", "in", "{}"],
            ["run", "sort", "--reducers=3", "in", "{}"],
            ["streaming", "-input", "in", "-output", "{}", "-mapper", swap, "-numReduceTasks", "0"],
            ["streaming", "-input", "in", "-output", "{}", "-mapper", swap, "-reducer", "cat", "-numReduceTasks", "2"],
        ]):
            with self.subTest(job):
                self.faro(*[f"plain{number}" if word == "{}" else word for word in job])
                self.faro(*[f"t{number}" if word == "{}" else word for word in job], "--output-format", "kv")
                self.assertEqual(sorted(self.scan(table=f"t{number}").splitlines()), self.sorted_lines(f"plain{number}"))
                self.assertEqual((self.version(f"t{number}"), self.stray_files(f"t{number}")), (1, set()))

    def test_each_run_is_one_version(self):
        self.write("in", "a b a\n")
        job = "run", "wordcount", "--output-format", "kv", "in", "t"
        self.faro(*job)
        self.kv("put", "t", "a", "value=7", "note=mine")
        self.assertIn("nothing ran", self.faro(*job, "--resume").stderr)
        self.assertEqual(self.scan(), "a\t7\tmine\nb\t1\t\n")
        self.assertIn("this is version 3", self.faro(*job).stderr)
        self.assertEqual(self.scan(), "a\t2\tmine\nb\t1\t\n")
        self.assertIn("wordcount: succeeded", self.faro("report", "t").stdout)
        self.assert_refused("already exists", "run", "wordcount", "--overwrite", "in", "t")
        self.assert_refused("cannot be compressed", *job, "--compress", "gzip")
        self.assert_refused("cannot be a --single-file", *job, "--single-file", status=2)

    def test_duplicates_between_tasks(self):
        self.write("in", "".join(f"k{n % 500}\t{n}\n" for n in range(1000)))
        job = "streaming", "-input", "in", "-output", "t", "-numReduceTasks", "0", "--split-size=1K", "--output-format=kv"
        self.assert_refused("comes more than once", *job, "-mapper", "cat")
        self.assert_refused("there is no keyed table", "kv", "scan", "t")
        for choice, expected in ("first", 7), ("last", 507):
            self.faro(*job, "-mapper", "cat", "-D", f"kv.duplicates={choice}")
            self.assertEqual(self.kv("get", "t", "k7").stdout, f"k7\t{expected}\n")

    def test_a_range_is_read_in_parallel(self):
        self.load(numbered(30000), "--range-size=64K")
        self.load("id,n\nk012000,new\nk0120005,added\n")
        self.kv("delete", "t", "k012001")
        for number, options in enumerate([{}, {"from": "k01", "to": "k0251"}, {"prefix": "k012"}, {"version": "1"}, {"from": "z"}]):
            defines = [f"-Dkv.{name}={value}" for name, value in options.items()]
            job = "streaming", "-input", "t", "-output", f"out{number}", "-mapper", "cat", "-numReduceTasks", "0"
            run = self.faro("-np", "2", *job, "--exact-lines", "--split-size=16K" if options else "--split-size=64K", *defines, "--json")
            expected = self.scan(*(f"--{name}={value}" for name, value in options.items()))
            self.assertEqual(b"".join(parts(self.dir / f"out{number}").values()).decode(), expected)
            self.assertGreater(run.counter("TOTAL_LAUNCHED_MAPS"), len(expected) // 100000)

    def test_tables_as_the_inputs_of_table_jobs(self):
        self.load(numbered(5000), "--range-size=16K")
        self.load("id,m\n" + "".join(f"k{n:06},{n % 3}\n" for n in range(0, 6000, 2)), table="u")
        self.faro("run", "join", "-D", "on=id", "t", "u", "joined", "--output-format", "kv")
        self.assertEqual(self.rows(table="joined"), [{"id": f"k{n:06}", "n": str(n), "m": str(n % 3)} for n in range(0, 5000, 2)])
        self.faro("run", "stats", "-D", "value=m", "t", "u", "both")
        self.assertIn("m,3000,0,2,3000,", self.sorted_lines("both")[1])
        self.assert_refused("is a keyed table", "run", "join", "-D", "on=id", "in.csv", "u", "mixed")
        self.kv("put", "t", "k000005", "n=five")
        self.assert_refused('t, key "k000005"', "run", "stats", "-D", "value=n", "t", "bad")

    def test_looking_up_in_c(self):
        self.load("id,name,town\n7,Al,\n-2,Bo,Ayr\n", "--key-type=integer")
        self.write("look.c", """
            #include <faro.h>
            static int map(faro_task *task, faro_bytes offset, faro_bytes key)
            {
                faro_bytes value;
                faro_emit(task, key, faro_kv_get(task, "t", key, faro_param(task, "column", NULL), &value) ? value : faro_text("?"));
                return faro_kv_get(task, "t", faro_long(-2), "NAME", &value) && value.size == 2 ? 0 : faro_reject(task, "lost");
            }
            FARO_JOB(look, .map = map, .reducers = FARO_MAP_ONLY);""")
        self.write("keys", "7\n8\n-2\n")
        self.faro("run", "look.c", "keys", "all")
        self.assertEqual(self.sorted_lines("all"), ["-2\tBo\tAyr", "7\tAl\t", "8\t?"])
        self.faro("run", "look.c", "-D", "column=town", "keys", "towns")
        self.assertEqual(self.sorted_lines("towns"), ["-2\tAyr", "7\t?", "8\t?"])
        self.assert_refused("there is no column 'tonw'", "run", "look.c", "-D", "column=tonw", "keys", "none")


class InTheStore(StoreMixin, KeyedTest):
    def test_all_commands(self):
        table = "faro:///tables/t"
        self.write("in.csv", numbered(3000))
        self.faro("-np", "3", "kv", "load", table, "--key", "id", "in.csv", "--range-size=16K")
        for n in range(12):
            self.kv("put", table, f"k{n:06}", f"n={-n}")
        self.kv("delete", table, "k000012")
        self.faro("-np", "3", "kv", "compact", table)
        self.assertEqual(self.faro("-np", "2", "kv", "get", table, "k000011", "k000013").stdout, "k000011\t-11\nk000013\t13\n")
        self.assertEqual(len(self.rows(table=table)), 2999)
        self.assertEqual([version["number"] for version in self.history(table)], list(range(6, 16)))
        self.faro("run", "stats", "-D", "value=n", "-D", "kv.to=k000013", table, "out")
        self.assertIn(b"n,12,-11,0,-66,", parts(self.dir / "out")["part-r-00000"])
        self.faro("fs", "-rm", f"{table}/versions/000000000015.json")
        self.assert_refused(f"version 15 of {table} cannot be read", "kv", "scan", table)
        self.assertEqual(self.kv("restore", table, "14", "--json").json["number"], 16)


def crc32c(crc, data):
    crc ^= 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


class Format(KeyedTest):
    """The sample has ranges, two layers with every kind of cell, and three versions."""

    def setUp(self):
        super().setUp()
        shutil.copytree(DATA / "keyed", self.dir / "t")
        self.latest = max((self.dir / "t/versions").iterdir())

    def test_version_1(self):
        rows = {n: {"id": n, "square": n * n, "name": f"n{n}"} for n in range(-200, 200)}
        self.assertEqual(self.rows("--version", "1"), list(rows.values()))
        rows[3] = {"id": 3, "square": 9, "note": "é\t"}
        del rows[-200]
        self.assertEqual(self.rows(), list(rows.values()))
        self.kv("put", "t", "3", "name=three")
        self.kv("compact", "t")
        self.assertEqual(self.kv("get", "t", "3", "199").stdout, "3\t9\tthree\té\\t\n199\t39601\tn199\t\n")

    def test_the_checksums_are_as_the_docs_say(self):
        text = self.latest.read_bytes()
        manifest = json.loads(text)
        self.assertEqual(int(manifest["checksum"], 16), crc32c(0, text[: text.rindex(b',"checksum"')]))
        for name, listed in manifest["pieces"].items():
            data, offset = (self.dir / "t/data" / name).read_bytes(), 0
            last, magic = struct.unpack("<Q8s", data[-16:])
            self.assertEqual(magic, b"FAROKV1\n")
            while offset <= last:
                size, checksum = struct.unpack_from("<II", data, offset)
                place = offset ^ (int(listed["id"], 16) if offset < last else 0)
                self.assertEqual(crc32c((place ^ place >> 32) & 0xFFFFFFFF, data[offset + 8 : offset + 8 + size]), checksum)
                offset += 8 + size
            self.assertEqual(json.loads(data[last + 8 : -16])["rows"], listed["rows"])

    def test_damage_is_named_and_nothing_is_built_on_it(self):
        names = json.loads(self.latest.read_text())["ranges"]
        first, second = (self.dir / "t/data" / name for name in names[:2])
        whole = first.read_bytes()
        for damage in lambda: flip(first, 100), lambda: os.truncate(first, 900), lambda: shutil.copy(second, first), first.unlink:
            damage()
            for command in ["kv", "scan", "t"], ["kv", "get", "t", "--", "-199"], ["kv", "compact", "t"], ["run", "sort", "t", "out"]:
                self.assert_refused(first.name, *command)
            self.assertEqual(self.kv("get", "t", "199").stdout, "199\t39601\tn199\t\n")
            first.write_bytes(whole)
        self.assertEqual(self.version(), 3)

    def test_an_earlier_version_outlives_a_damaged_manifest(self):
        flip(self.latest, 200)
        self.assert_refused(f"{self.latest.name} is damaged", "kv", "scan", "t")
        self.assert_refused(f"{self.latest.name} is damaged", "kv", "put", "t", "1", "name=x")
        earlier = self.rows("--version", "2")
        self.assertEqual(len(earlier), 400)
        self.assertEqual(self.history()[-1], {"number": 3, "damage": "damaged"})
        self.assert_refused(f"{self.latest.name} is damaged", "kv", "restore", "t", "3")
        self.kv("restore", "t", "2")
        self.kv("put", "t", "1000", "name=x")
        self.assertEqual(self.rows(), [*earlier, {"id": 1000, "name": "x"}])
        self.assertEqual([one.get("damage") for one in self.history()], [None, None, "damaged", None, None])

    def test_lost_versions_are_named_until_an_earlier_one_is_restored(self):
        earlier, before = self.rows("--version", "2"), set(os.listdir(self.dir / "t/data"))
        self.kv("put", "t", "1000", "name=x")
        self.assertEqual(os.listdir(self.dir / "t/latest"), ["000000000004"])
        lost = set(os.listdir(self.dir / "t/data")) - before
        self.latest.unlink()
        self.latest.with_name("000000000004.json").unlink()
        self.write("in.csv", "id,name\n1,x\n")
        for command in (
            "kv scan t", "kv get t 1", "kv put t 1 name=x", "kv delete t 1", "kv compact t", "kv scan t --version 4",
            "kv load t --key id in.csv", "kv load t --key id in.csv --overwrite", "run sort t out", "kv restore t 4",
        ):  # fmt: skip
            self.assert_refused(f"version 4 of {self.dir}/t cannot be read", *command.split())
        self.assert_refused("'faro kv restore' makes it the latest", "kv", "scan", "t")
        shown = self.kv("history", "t")
        self.assertIn("3  (its manifest is missing)\n      4  (its manifest is missing)\n", shown.stdout)
        self.assertIn("faro kv restore t 2", shown.stderr)
        self.assertEqual(self.rows("--version", "2"), earlier)
        self.assertEqual(self.kv("restore", "t", "2", "--json").json["number"], 5)
        self.assertEqual(self.rows(), earlier)
        self.assertLess(lost, self.stray_files())
        self.kv("compact", "t", "--keep=1")
        self.assertEqual((self.rows(), self.stray_files()), (earlier, set()))

    def test_a_version_whose_files_a_lost_one_has_freed_is_not_restored(self):
        self.load("id,name\n1,x\n", "--overwrite", "--keep=1")
        self.latest.with_name("000000000004.json").unlink()
        self.assert_refused("nothing has changed", "kv", "restore", "t", "3")

    def test_a_witness_may_lag_or_be_lost(self):
        witnesses = self.dir / "t/latest"
        for harm in lambda: next(witnesses.iterdir()).rename(witnesses / "000000000001"), lambda: shutil.rmtree(witnesses):
            harm()
            number = self.kv("put", "t", "1", "name=x", "--json").json["number"]
            self.assertEqual(os.listdir(witnesses), [f"{number:012}"])

    def test_data_without_manifests_is_not_taken_for_no_table(self):
        shutil.rmtree(self.dir / "t/versions")
        self.assert_refused("is missing no earlier version is left", "kv", "history", "t")
        shutil.rmtree(self.dir / "t/latest")
        for command in ["scan", "t"], ["put", "t", "1", "name=x"]:
            self.assert_refused("t/versions is missing", "kv", *command)

    def test_a_later_format_is_refused(self):
        self.latest.write_text(self.latest.read_text().replace('"version":1', '"version":2'))
        for command in ["put", "t", "1", "name=x"], ["restore", "t", "2"]:
            self.assert_refused("has version 2 of its format", "kv", *command)

    def test_a_reader_needs_no_right_to_write(self):
        if os.geteuid():
            self.skipTest("becoming another user takes root")
        self.dir.chmod(0o755)
        shutil.copy(FARO, self.dir / "faro")
        found = subprocess.check_output(["./faro", "kv", "get", "t", "2"], cwd=self.dir, user="nobody", text=True)
        self.assertEqual(found, "2\t4\tn2\t\n")
