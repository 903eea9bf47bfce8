"""A command's arguments and environment show on its user's console, and nowhere else."""

from harness import events
from test_streaming import StreamingTest
from test_web import WebTest

SECRET = "--password=tiger"


class SecretsTest(StreamingTest):
    def setUp(self):
        super().setUp()
        self.write("in", "a\t1\n")
        self.write("fail.sh", 'echo "usage: fail.sh, not $*" >&2; exit 3\n')

    def kept_text(self, output):
        """Checks all that the job left, and returns what `faro report` says and draws."""
        said = self.faro("report", output, "-o", "page.html").stdout
        files = [path for path in (self.dir / output / ".faro").rglob("*") if path.is_file()]
        self.assertTrue(files)
        for path in *files, self.dir / "page.html":
            self.assertNotRegex(path.read_bytes(), rb"tige|iger|\\xc3", path)
        self.assertNotRegex(said, "tige|iger")
        return said + (self.dir / "page.html").read_text()


class InTheLog(SecretsTest):
    def test_every_role_and_every_way_to_fail(self):
        self.write("die.sh", 'echo "reporter:status:using $1" >&2; kill -KILL $$\n')
        self.write("hang.sh", 'echo "$1" >&2; exec sleep 600\n')
        jobs = [(role, f"sh fail.sh {SECRET}", f"the {role} 'sh fail.sh ...' exited with status 3")
                for role in ("mapper", "combiner", "partitioner", "reducer")]
        jobs += [
            ("mapper", f"sh die.sh {SECRET}", "died of signal 9 (Killed) after it reported 'using ***'"),
            ("mapper", f"sh hang.sh {SECRET}", "timed out", "--task-timeout=2s"),
            ("mapper", f"absent.py {SECRET}", "cannot find absent.py"),
            ("mapper", "PASSWORD=tiger sh fail.sh", "cannot find '***'"),
            ("mapper", f"'fail.sh {SECRET}'", "cannot find '***'"),
            ("mapper", f"sh -xc 'true {SECRET}; exit 4'", "the mapper 'sh ...' exited with status 4"),
            ("mapper", f"cat {SECRET}", "unrecognized option"),
            ("mapper", f"echo {SECRET}", "needs keys such as", "-reducer", "aggregate"),
            ("mapper", f"echo LongValueSum:{SECRET}", "not a whole number", "-reducer", "aggregate"),
            ("mapper", f"sh -c 'printf ab' {SECRET}", "ends inside a record", "-io", "rawbytes"),
            ("combiner", "sh -c 'cat >/dev/null; echo tiger'", "the combiner wrote the key '***'"),
            ("partitioner", f"echo {SECRET}", "the partitioner printed '*** 1'"),
        ]
        for number, (role, command, words, *options) in enumerate(jobs):
            with self.subTest(role=role, command=command):
                run = self.stream(f"-{role}", command, *options, "--max-attempts=1", output=f"out{number}", status=1)
                self.assertIn("tiger", run.stderr)
                self.assertIn(words, self.kept_text(f"out{number}"))

    def test_the_console_and_the_json_result_show_a_long_command_whole(self):
        command = f"sh fail.sh {'x' * 3000} {SECRET}"
        run = self.stream("-mapper", command, "--json", ranks=2, status=1)
        for text in run.stderr, run.json["error"]:
            self.assertIn(f"the mapper '{command}' exited with status 3", text)
        self.assertIn("usage: fail.sh, not ***", self.kept_text("out"))

    def test_what_a_command_repeats_in_part_or_from_its_environment(self):
        self.write("map.sh", """printf '\\377 %s\\n' "${1#-p}" "$2" "$GIVEN" "$db_password" "$INHERITED" >&2
                                echo done >&2; cat""")
        run = self.stream("-mapper", "sh map.sh -ptiger1 éééé", "-cmdenv", "GIVEN=tiger2", "-D", "db.password=iger3",
                          env={"INHERITED": "db://me:lion@host"})
        for secret in "tiger1", "éééé", "tiger2", "iger3", "lion":
            self.assertIn(secret, run.stderr)
        self.kept_text("out")
        [printed] = [event["printed"] for event in events(self.dir / "out") if "printed" in event]
        self.assertEqual(printed, "\\xff ***\n" * 5 + "done\n")

    def test_each_kind_of_variable_is_hidden_by_itself(self):
        self.write("map.sh", "printenv my_word >&2; exit 1")
        for number, options in enumerate([("-cmdenv", "my_word=tiger"), ("-D", "my.word=tiger"), ()]):
            run = self.stream("-mapper", "sh map.sh", *options, output=f"out{number}", status=1,
                              env={} if options else {"my_word": "tiger"})
            self.assertIn("tiger", run.stderr)
            self.assertIn("it printed:\n  ***", self.kept_text(f"out{number}"))

    def test_a_retry(self):
        self.write("map.sh", "mkdir tried && exit 3; cat")
        run = self.stream("-mapper", f"sh map.sh {SECRET}")
        self.assertRegex(run.stderr, f"succeeded on rank 0 after it failed .* 'sh map.sh {SECRET}'")
        self.assertIn("'sh map.sh ...' exited", self.kept_text("out"))

    def test_skipped_maps_across_a_change_of_master(self):
        self.write("several/bad", "bad\n")
        self.write("several/good", "good\n")
        self.write("map.sh", "grep good || sh fail.sh $1")
        run = self.stream("-input", "several", "-mapper", f"sh map.sh {SECRET}", "-reducer", f"sh -xc cat {SECRET}",
                          "-D", "mapreduce.map.failures.maxpercent=50", "--max-attempts=1", "--json",
                          "--inject=kill,rank=master,at=map:100%", ranks=3)
        log = [event["event"] for event in events(self.dir / "out")]
        self.assertIn("epoch", log[log.index("skip"):])
        for text in run.stderr, run.json["skipped"][0]["cause"]:
            self.assertIn(f"the mapper 'sh map.sh {SECRET}' exited", text)
        self.assertIn("'sh map.sh ...' exited", self.kept_text("out"))

    def test_the_password_of_a_job_in_c(self):
        self.write("connect.c", """#include <faro.h>
            static int map(faro_task *task, faro_bytes offset, faro_bytes line)
            {
                return faro_reject(task, "%s refuses %s", faro_param(task, "db", ""),
                                   faro_param(task, "db.password", ""));
            }
            FARO_JOB(connect, .map = map);""")
        run = self.faro("run", "connect.c", "-Ddb=sales", "-Ddb.password=tiger", "in", "out", status=1)
        self.assertIn("sales refuses tiger", run.stderr)
        self.assertIn("sales refuses ***", self.kept_text("out"))

    def test_a_failure_under_a_new_master(self):
        run = self.stream("-mapper", f"sh -c cat {SECRET}", "-reducer", f"sh fail.sh {SECRET}", "--checkpoint=saved",
                          "--inject=kill,rank=master,at=map:100%", ranks=3, status=1)
        self.assertIn(f"the reducer 'sh fail.sh {SECRET}'", run.stderr)
        self.assertIn("usage: fail.sh", (self.dir / "out/.faro/epoch-2/events.jsonl").read_text())
        self.kept_text("out")
        saved = b"".join(path.read_bytes() for path in self.dir.glob("saved/*/*"))
        self.assertIn(b"FAROCKP2", saved)
        self.assertNotIn(b"tiger", saved)


class OnAServer(SecretsTest, WebTest):
    def test_a_servers_list_and_pages(self):
        self.write("map.sh", 'echo "reporter:status:$1 $WORD" >&2; sh fail.sh $1')
        server = self.serve("--web=0")
        job = "streaming", "-input", "in", "-output", "out", "-mapper", f"sh map.sh {SECRET}", "-cmdenv", "WORD=tiger"
        self.assertIn(f"'sh map.sh {SECRET}' exited", self.faro("submit", *job, status=1).stderr)
        self.find_address(server)
        texts = [self.faro("job", *arguments).stdout for arguments in (("-list", "--json"), ("-status", 1))]
        texts += [self.ask(f"/{self.token}/{route}")[1] for route in ("", "job?id=1")]
        for text in texts:
            self.assertIn("'sh map.sh ...' exited with status 3 after it reported '*** ***'", text)
            self.assertNotIn("tiger", text)
        self.kept_text("out")
        self.faro("submit", *job[:4], "unplanned", *job[5:], "-files", "absent", status=1)
        self.assertIn("absent", self.job(2)["error"])
        self.assertNotIn("tiger", str(self.job(2)))
        self.stop(server)
        self.assertNotIn("tiger", server.stdout + server.stderr)
