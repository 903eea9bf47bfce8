"""faro sweep and faro case: parameters, placeholders, directories, results and failures."""

import gzip
import json
import os
import shutil
import struct

from harness import FARO, FaroTest, events, wait_until
from sweep_harness import Sweeps
from test_serve_base import ServerTest
from test_store_base import flip

SHOW = "printf", "<%s>"


class SweepTest(Sweeps, FaroTest):
    def sweep(self, content, *command, name="params", options=(), status=0):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.write(name, content)
        return self.faro("sweep", *options, name, "out", "--", *command, status=status)

    def shown(self, content, *words, **how):
        self.sweep(content, *SHOW, *words, **how)
        return self.column("last_line")

    def assert_refused(self, message, content, *words, **how):
        run = self.sweep(content, "touch", self.dir / "ran", *words, status=1, **how)
        self.assertIn(message, run.stderr)
        self.assertFalse((self.dir / "ran").exists() or (self.dir / "out").exists())


class Parameters(SweepTest):
    def test_lines_as_users_save_them(self):
        for name, content in {
            "clean": b"a 1\nb 2\n",
            "windows": b"\xef\xbb\xbfa 1\r\nb 2\r\n\r\n",
            "mac": b"a 1\rb 2",
            "untidy": b"# name size\n\n  a 1 \t\n   \n#c 3\nb 2",
            "packed.gz": gzip.compress(b"a 1\nb 2\n"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.shown(content, "{}", "{2}", name=name), ["<a 1><1>", "<b 2><2>"])

    def test_tables_as_users_save_them(self):
        for name, content in {
            "clean.csv": b'city,size\n"Oslo, N",1\nBern,2\n',
            "EXCEL.CSV": b"\xef\xbb\xbfCity;Size\r\nOslo, N;1\r\n;\r\nBern;2\r\n",
            "spaced.csv": b'size, city\n1, "Oslo, N"\n\n2, Bern',
            "tabs.tsv": b"city\tsize\nOslo, N\t1\nBern\t2\n",
            "packed.csv.gz": gzip.compress(b'city,size,\n"Oslo, N",1,\nBern,2,\n'),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.shown(content, "{city}={size}", name=name), ["<Oslo, N=1>", "<Bern=2>"])

    def test_comments_are_told_of_and_can_be_cases(self):
        self.assertIn("passed over 1 line with #", self.sweep("#f00\nblue\n", "true").stderr)
        self.assertEqual(self.shown("#f00\n", "{}", options=["-Dtable.comment=none"]), ["<#f00>"])

    def test_a_decimal_comma_never_reaches_the_command_unasked(self):
        table = "rate;label\n0,5;1,5\n"
        self.assert_refused("line 2: '0,5' may have a decimal comma", table, "{rate}", name="p.csv")
        self.sweep(table, *SHOW, "{rate}", name="p.csv", options=["-Dtable.decimal=,"])
        self.assertEqual(self.column("last_line"), ["<0.5>"])

    def test_a_first_row_is_not_lost_as_a_header(self):
        for content in "a,x\nb,y\n", "1,2\n3,4\n", "a,x\nb,2\nc,3\n", "a,1\nb,2\n":
            self.assert_refused("table.header", content, "{1}", name="p.csv")
            shown = self.shown(content, "{2}", name="p.csv", options=["-Dtable.header=false"])
            self.assertEqual(shown, [f"<{line[2]}>" for line in content.split()])
            self.assertEqual(self.column("case")[:2], ["1", "2"])

    def test_bad_files(self):
        self.assert_refused("params has no cases", "\n \n")
        self.assert_refused("p.csv has no cases", "a,b\n", "{a}", name="p.csv")
        self.assert_refused("UTF-16", "a\nb\n".encode("utf-16"))
        self.assert_refused("line 3: the command has {2}, but 'c' has no word 2", "a b\n\nc\n", "{2}")
        self.assert_refused("line 3", "a,b\n1,2\n3\n", "{a}", name="p.csv")
        self.assert_refused("too long for an argument", "x" * 200_000)
        self.assert_refused("1,000,000 cases", "1\n" * 1_000_001)


class Placeholders(SweepTest):
    def test_no_shell_reads_a_value(self):
        line = "$(touch ran); `touch ran` * 'a b' \"c d\" {1} \\n -x é"
        self.assertEqual(self.shown(line, "{}", "{6}|{7}", ""), [f"<{line}><a b|c d><>"])

    def test_the_line_is_added_to_a_command_without_any(self):
        self.assertEqual(self.shown("a b\n"), ["<a b>"])
        self.assert_refused("no placeholder, such as {a}", "a,b\n1,2\n", name="p.csv")

    def test_braces_for_other_programs(self):
        words = "{print $1}", '{"a":{"b":{x}}}', "${HOME}", "{a,b}", "{{x}}", "{{}}", "{", "}{#}", "{weight (kg)}"
        shown = self.shown("x,weight (kg)\n7,8\n", *words, name="p.csv")
        self.assertEqual(shown, ['<{print $1}><{"a":{"b":7}}><${HOME}><{a,b}><{x}><{}><{><}1><8>'])

    def test_unknown_ones_are_refused(self):
        for word in "{rat}", "{3}", "{0}", "{.}", "{ rate }", "{weight (kg}":
            self.assert_refused(f"unknown placeholder {word}", "rate,weight (kg)\n1,2\n", word, name="p.csv")
        self.assert_refused("did you mean", "rate,b\n1,2\n", "{rat}", name="p.csv")
        self.assert_refused("write {rate} for", "rate,b\n1,2\n", "${rate}", "{b}", name="p.csv")
        self.assert_refused("--input-format csv", "rate,b\n1,2\n", "{rate}")
        self.assertEqual(self.shown("rate,b\n1,2\n", "{rate}", options=["--input-format", "csv"]), ["<1>"])

    def test_a_format_is_refused(self):
        for word in "{a:.2f}", "{A!r}", "{1:>5}", "{#:03d}":
            self.assert_refused(f"{word}, but a placeholder takes no format", "a,b\n1,2\n", "{b}", word, name="p.csv")
        self.assertEqual(self.shown("a,b\n1,2\n", "{b}{{a:.2f}}{x:.2f}{1: 2}", name="p.csv"), ["<2{a:.2f}{x:.2f}{1: 2}>"])

    def test_the_program(self):
        self.assertIn("cannot find ./missing", self.sweep("a\n", "./missing", status=1).stderr)
        self.assertFalse((self.dir / "out").exists())
        self.sweep("echo\nmissing\nfalse\n", "{}", "hi", status=1)
        self.assertEqual(self.column("exit"), ["0", "", "1"])
        self.assertIn("could not start: cannot find missing", self.column("error")[1])

    def test_usage(self):
        for line, message in {
            "p out echo --quiet": "then --, and then a command",
            "p out --": "then --, and then a command",
            "p -- out echo": "has 1 word there",
            "--max-attempts 2 p out -- echo": "--retries",
            "--link missing p out -- echo": "cannot find missing",
            "-D rate=1 p out -- echo": "no parameter 'rate'",
        }.items():
            self.assertIn(message, self.faro("sweep", *line.split(), status=2).stderr)
        self.assertEqual(self.shown("a\n", "--", "--help", ":", "{}"), ["<--><--help><:><a>"])


class Directories(SweepTest):
    def test_relative_paths_work_and_each_case_keeps_its_own_files(self):
        self.write("work/data/a.txt", "A")
        self.write("work/data/b.txt", "B")
        self.write("work/my file", "M")
        self.write("work/unnamed", "U")
        self.write("work/result", "old")
        self.write("above", "^")
        self.write("work/params", "a\nb\n")
        self.write("work/run.sh", 'cat "$1" "${2#--in=}" "$3" unnamed > result; ls > listing')
        words = "sh run.sh data/{}.txt".split() + ["--in=my file", "../above"]
        command = "env", "-C", "work", FARO, "sweep", "--link", "unnamed", "params", "../out", "--"
        self.finish(self.start_command([*command, *words]))
        self.assertEqual(self.faro("case", "--file", "result", "out").stdout, "AM^UBM^U")
        self.assertEqual(self.column("files"), ["2", "2"])
        self.assertEqual((self.dir / "work/result").read_text(), "old")

    def test_a_case_sees_nothing_of_the_one_before(self):
        self.sweep("a\nb\nc\n", "sh", "-c", 'ls -A; mkdir -p d/e; touch .$1; chmod 0 d', "sh", "{}", options=["--slots", 1])
        self.assertEqual(self.faro("case", "out").stdout, "")

    def test_cases_that_write_to_one_file_do_not_pass_for_good(self):
        self.write("result", "old")
        run = self.sweep("a\n", "sh", "-c", 'echo "$1" > "$2"', "sh", "{}", "result", status=1)
        self.assertIn("ran while result changed", run.stderr)
        self.sweep("a\nb\n", "sh", "-c", "echo {} > result")
        self.assertEqual(self.faro("case", "--file", "result", "out").stdout, "a\nb\n")

    def test_nor_do_those_that_write_to_one_below_a_directory(self):
        self.write("results/old", "old")
        self.write("results/deep/input", "in")
        for path in "results/old", "./results/deep/new":
            for words in ('echo "$1" > "$2"', "sh", "{}", path), (f"echo {{}} > {path}",):
                run = self.sweep("a\nb\nc\nd\n", "sh", "-c", *words, options=["--slots", 2], status=1)
                self.assertIn(f"ran while {path.lstrip('./')} changed", run.stderr)
                self.assertEqual(self.column("status"), ["failed"] * 4)
        script = "mkdir -p results/made; cat results/deep/input > results/made/{}; echo {} >> results/log"
        self.sweep("a\nb\n", "sh", "-c", script)
        self.assertEqual((self.dir / "results/made/b").read_text(), "in")

    def test_what_needs_the_users_directory_gets_a_hint(self):
        self.assertIn("'.' is each case's own", self.sweep("*.dat\n", "find", ".", "-name").stderr)
        self.assertNotIn("each case's own", self.sweep("*.dat\n", "find", ".", "-name", options=["--here"]).stderr)
        self.write("sibling.sh", "")
        self.write("model.py", "")
        for line in ". ./sibling.sh", "python3 -m model":
            self.write("run.sh", f'[ "$1" = a ] || {line}')
            self.assertIn("see --link and --here", self.sweep("a\nb\n", "sh", "run.sh", status=1).stderr)

    def test_here(self):
        self.sweep("a\nb\n", "sh", "-c", "touch {}; echo $PWD", options=["--here"])
        self.assertTrue((self.dir / "a").exists())
        self.assertEqual(self.column("last_line"), [str(self.dir)] * 2)


class Results(SweepTest):
    def test_all_that_a_case_gave_comes_back(self):
        big = os.urandom(3_000_000)
        self.write("big", big)
        script = """cat big; echo one > /dev/stderr; echo two > /dev/stderr; mkdir -p d/empty; cp big d/copy
            printf x > "$(printf 'odd\\377 name')"; printf '#!/bin/sh' > run; chmod 700 run; ln -s d/copy link"""
        self.sweep("a\n", "sh", "-c", script)
        self.faro("case", "--extract", "x", "out", 1)
        case, files = self.dir / "x/1", self.dir / "x/1/files"
        self.assertTrue((case / "stdout").read_bytes() == (files / "link").read_bytes() == big)
        self.assertEqual((case / "stderr").read_text(), "one\ntwo\n")
        self.assertEqual(sorted(os.listdir(bytes(files))), [b"d", b"link", b"odd\xff name", b"run"])
        self.assertEqual((os.readlink(files / "link"), os.listdir(files / "d/empty")), ("d/copy", []))
        self.assertEqual((files / "run").stat().st_mode & 0o777, 0o700)
        self.assertEqual(self.column("files"), ["4"])
        self.assertIn("File exists", self.faro("case", "--extract", "x", "out", status=1).stderr)
        self.assertTrue((case / "stdout").exists())

        (records,) = (self.dir / "out/_records").iterdir()
        flip(records, 1_000_000)
        self.assertIn("is damaged", self.faro("case", "--extract", "y", "out", status=1).stderr)
        self.assertEqual(os.listdir(self.dir / "y"), [])

    def test_many_cases_lie_in_few_files(self):
        lines = [str(number) for number in range(600)]
        self.sweep("\n".join(lines), "echo", options=["--slots", 3])
        self.assertEqual(self.faro("case", "out").stdout.split(), lines)
        self.assertEqual(self.faro("case", "out", "8-9", 2).stdout.split(), ["7", "8", "1"])
        self.assertLessEqual(len(os.listdir(self.dir / "out/_records")), 3)
        self.assertLess(sum(event["event"] == "start" for event in events(self.dir / "out")), 100)
        self.assertIn("has the cases 1-600, and not 601", self.faro("case", "out", 601, status=1).stderr)
        self.assertIn("no file named x", self.faro("case", "--file", "x", "out", 1, status=1).stderr)

    def test_the_table_is_the_next_jobs_input(self):
        self.sweep('status,case,Total\na,1,"x""y"\nb,2,z\n', "echo", "{case}", name="p.csv")
        self.assertEqual(list(self.table()[0])[:5], ["case", "parameter_status", "parameter_case", "Total", "status"])
        self.assertEqual(self.column("Total"), ['x"y', "z"])
        self.faro("run", "stats", "-D", "value=last_line", "out", "stats")
        self.assertIn(",1.5", next((self.dir / "stats").glob("part-*")).read_text())

    def test_the_records_are_as_the_page_of_formats_says(self):
        self.sweep("a\n", "sh", "-c", "echo out; echo err >&2; printf data > f; chmod 640 f")
        name, offset = self.column("record")[0].split(":")
        data = (self.dir / "out/_records" / name).read_bytes()
        self.assertEqual(data[: int(offset)], b"faro-records-1\n")
        size, outcome_size, _ = struct.unpack_from("<QII", data, int(offset))
        at, entries = int(offset) + 16, []
        while at < int(offset) + 16 + size:
            length, name_size, mode, kind = struct.unpack_from("<QHHI", data, at)
            at += 16 + name_size + length + 4
            entries.append((kind, mode, data[at - name_size - length - 4:at - 4]))
        self.assertEqual(entries, [(0, 0, b"out\n"), (1, 0, b"err\n"), (2, 0o640, b"fdata")])
        self.assertEqual(len(data), at + outcome_size + 4)
        self.assertTrue(data[:-4].endswith(b"\0\0out\0\0"))

    def test_output_in_the_store(self):
        words = self.gated_sweep("ab", fail="b")[3:]
        sweep = "sweep", "--store", "store", "--resume", "params", "faro:///out", *words
        self.faro(*sweep, status=1)
        self.lift("fail")
        self.faro(*sweep)
        self.assertEqual(self.faro("case", "--store", "store", "faro:///out").stdout, "good a\ngood b\n")
        self.assertEqual(self.starts(), {"a": 1, "b": 2})


class Failures(SweepTest):
    def test_they_are_listed_and_the_others_go_on(self):
        script = 'seq 20 >&2; case $1 in exit) exit 7;; crash) kill -SEGV $$;; esac # hunter2'
        run = self.sweep("exit\nok\ncrash\n", "sh", "-c", script, "sh", "{}", options=["--json"], status=1)
        tail = "".join(f"    | {line}\n" for line in range(16, 21))
        self.assertIn(f"2 of 3 cases failed, as out/cases.csv shows\n  case 1 (exit) exited with 7\n{tail}", run.stderr)
        self.assertIn("case 3 (crash) died of signal 11 (Segmentation fault)\n    | 20\n", run.stderr)
        self.assertEqual(self.column("status"), ["failed", "succeeded", "failed"])
        self.assertEqual((self.column("exit"), self.column("tries")), (["7", "0", ""], ["1"] * 3))
        self.assertEqual((run.counter("Failed"), run.counter("Succeeded")), (2, 1))
        self.assertFalse((self.dir / "out/_SUCCESS").exists())
        self.assertNotRegex(json.dumps(events(self.dir / "out")), "hunter2|crash")
        self.faro("report", "out")

    def test_a_long_list_is_cut_short(self):
        run = self.sweep("x\n" * 45, "sh", "-c", r"printf '\033[2J\377\n' >&2; exit 1", status=1)
        self.assertEqual(run.stderr.count("exited with 1\n    | ?[2J?\n"), 30)
        self.assertIn("and 15 more", run.stderr)

    def test_retries(self):
        script = 'echo >> "$0/$1.log"; n=$(wc -l < "$0/$1.log"); touch left.$n; [ $n -ge $1 ]'
        self.sweep("1\n2\n9\n", "sh", "-c", script, self.dir, "{}", options=["--retries", 2], status=1)
        self.assertEqual((self.column("tries"), self.column("exit")), (["1", "2", "3"], ["0", "0", "1"]))
        self.assertEqual(self.column("files"), ["1"] * 3)

    def test_the_time_limit_of_a_case_takes_its_children_too(self):
        script = "echo begun; setsid sleep {} & wait"
        run = self.sweep("600\n", "sh", "-c", script, options=["--timeout", "1s"], status=1)
        self.assertIn("case 1 (600) was killed after 1.00 s", run.stderr)
        self.assertEqual(self.column("last_line"), ["begun"])

    def test_background_processes(self):
        run = self.sweep("0.2\n600\n", "sh", "-c", "(sleep {}; echo late) &")
        self.assertEqual(self.column("last_line"), ["late", ""])
        self.assertIn("killed idle background processes of 1", run.stderr)

    def test_a_case_that_signals_its_whole_group(self):
        self.sweep("a\nb\n", "sh", "-c", "trap '' TERM; kill 0; echo {}")
        self.assertEqual(self.column("last_line"), ["a", "b"])
        self.assertNotIn("fail", [event["event"] for event in events(self.dir / "out")])


class Balance(SweepTest):
    def test_slow_cases_keep_no_slot_idle(self):
        """Both slow ones lie in the first span, before many that must not wait for them."""
        names = [f"c{number}" for number in range(30)]
        run = self.start(*self.gated_sweep(names, "--slots", 3, hold=["c0", "c1"]))
        self.await_starts(names)
        self.lift("hold")
        self.finish(run)
        self.assert_swept(names)


class Report(SweepTest):
    def test_it_speaks_of_cases_and_of_options_that_a_sweep_takes(self):
        self.sweep("1 0\n0 1\n0 0\n0 0\n", "sh", "-c", "sleep {1}; exit {2}", options=["--slots", 4], status=1)
        said = self.faro("report", "out", "-o", "page.html").stdout
        self.assertRegex(said, r"(?s)1 of 4 cases failed\..*faro case --stderr")
        self.assertRegex(said, "Case 1 ran for")
        self.assertNotRegex(said, "--speculation|--split-size|[Mm]ap")


class Served(Sweeps, ServerTest):
    def test_submit(self):
        server = self.serve(ranks=2)
        self.assertIn("case 2 (b) exited with 3", self.faro("submit", *self.gated_sweep("abc", fail="b"), status=1).stderr)
        self.lift("fail")
        number = self.detach(*self.gated_sweep("abc", "--resume"))
        wait_until(lambda: self.job(number)["status"] == "succeeded", "the sweep")
        self.faro("submit", *self.word_count("counts"))
        self.stop(server)
        self.assertEqual(self.starts(), {"a": 1, "b": 2, "c": 1})
        self.assertEqual(self.column("last_line"), ["good a", "good b", "good c"])
