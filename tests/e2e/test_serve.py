"""faro serve, submit and job."""

import contextlib
import os
import shutil
import signal
import socket
import struct
import unittest
from pathlib import Path

from harness import DATA, FARO, ROOT, events, parts, wait_until
from test_serve_base import SOCKET, ServerTest

TROUBLE = ROOT / "tests/e2e/jobs/trouble.c"
NOBODY = 65534


class Jobs(ServerTest):
    def test_a_job_runs_in_the_clients_directory_with_its_status(self):
        server = self.serve(ranks=2)
        self.write("elsewhere/words", "a b a\n")
        script = 'cd elsewhere && exec "$0" submit --socket ../faro.sock run wordcount words out'
        run = self.finish(self.start_command(["sh", "-c", script, FARO]))
        self.assertIn("wordcount succeeded", run.stderr)
        self.check_word_count("elsewhere/out")

        run = self.faro("submit", *self.word_count("out"), "--json")
        self.assertEqual((run.stderr, run.counter("MAP_OUTPUT_RECORDS")), ("", 3))
        self.assertIn("exists", self.faro("submit", *self.word_count("out"), status=1).stderr)
        self.faro("submit", *self.word_count("out"), "--resume")
        missing = "streaming", "-input", "none", "-output", "never"
        self.assertIn("none", self.faro("submit", *missing, status=5).stderr)
        self.assertEqual(self.faro("submit", "--detach", *missing, status=5).stdout, "")
        self.stop(server)

    def test_jobs_side_by_side_get_hadoops_answer_with_any_exchange(self):
        server = self.serve("--scheduler=fair", "--memory=64M", ranks=3)
        reference = DATA / "hadoop/wordcount"
        shape = "--reducers=3", "--split-size=2K", reference / "input"
        exchanges = ["alltoall", "pull", "alltoall"] * 4
        runs = [
            self.start("submit", "run", "wordcount", f"--shuffle={exchange}", *shape, f"out{number}")
            for number, exchange in enumerate(exchanges)
        ]
        for number, run in enumerate(runs):
            self.finish(run)
            self.assertEqual(parts(self.dir / f"out{number}"), parts(reference / "output"))
        self.stop(server)

    def test_one_jobs_crash_or_kill_leaves_another_alone(self):
        server = self.serve("--slots=2", ranks=2)
        bystander = self.start("submit", *self.gated("a"), "--json")
        self.wait_for_slots({1: 1})
        self.write("in", "bad\n")
        crashed = self.faro("submit", "run", TROUBLE, "-D", "how=crash", "in", "out", status=1)
        self.assertIn("crashed with signal 11", crashed.stderr)
        victim = self.start("submit", *self.gated("b"))
        self.wait_for_slots({1: 1, 3: 1})
        self.assertIn("killed", self.faro("job", "-kill", 3).stdout)
        self.assertIn("killed", self.finish(victim, 1).stderr)

        self.open_gates("a")
        self.assertEqual(self.finish(bystander).counter("TOTAL_LAUNCHED_MAPS"), 1)
        self.check_gated("a")
        listed = [line.split()[:2] for line in self.faro("job", "-list").stdout.splitlines()[1:]]
        self.assertEqual(listed, [["1", "succeeded"], ["2", "failed"], ["3", "killed"]])
        self.stop(server)

    def test_stopped_jobs_resume(self):
        server = self.serve("--slots=2")
        interrupted = self.start("submit", *self.gated("a"))
        self.wait_for_slots({1: 1})
        orphaned = self.start("submit", *self.gated("b"))
        self.wait_for_slots({1: 1, 2: 1})
        interrupted.process.send_signal(signal.SIGINT)
        self.finish(interrupted, 75)
        self.stop(server)
        self.assertIn("stopped with its server", self.finish(orphaned, 75).stderr)

        self.open_gates("a", "b")
        for name in "ab":
            paths = "-input", f"{name}.in", "-output", name
            self.faro("streaming", *paths, "-mapper", f"sh {name}.sh", "--resume")
            self.check_gated(name)

    def test_many_jobs_leave_no_descriptor_or_executor_behind(self):
        server = self.serve("--slots=1")
        descriptors = Path(f"/proc/{server.process.pid}/fd")
        self.faro("submit", *self.word_count("first"))
        before = len(list(descriptors.iterdir())), len(server.processes())
        for number in range(80):
            job = "streaming", "-input", "words", "-output", f"out{number}", "-mapper", "cat"
            self.detach(*(job if number % 2 else self.word_count(f"out{number}")))
        self.faro("submit", "--priority=very_low", *self.word_count("last"))

        def is_level():
            now = len(list(descriptors.iterdir())), len(server.processes())
            return now[0] <= before[0] and now[1] <= before[1]

        wait_until(is_level, "the server to be as it was")
        jobs = self.faro("job", "-list", "--json").json["jobs"]
        self.assertEqual([job["status"] for job in jobs], ["succeeded"] * 82)
        self.stop(server)


class Policies(ServerTest):
    def free_slots_of_first_job(self, count):
        for number in range(count):
            self.write(f"a.open.{number}", "")

    def test_fifo_goes_by_priority_then_arrival(self):
        server = self.serve("--slots=1")
        self.detach(*self.gated("a"))
        self.detach(*self.gated("b"))
        self.detach(*self.gated("c"))
        self.detach("--priority=HIGH", *self.gated("d"))
        self.assertEqual(self.job(4)["status"], "queued")
        for opened, running in ("a", 4), ("d", 2), ("b", 3):
            self.open_gates(opened)
            self.wait_for_slots({running: 1})
        self.stop(server)

    def test_capacity_lends_what_is_idle_and_gives_it_back(self):
        self.write("queues", "\ufeffbig 3\r\nsmall 1")
        server = self.serve("--slots=4", "--scheduler=capacity", "--queues=queues")
        self.detach("--queue=small", *self.gated("a", maps=9))
        self.wait_for_slots({1: 4})
        self.detach("--queue=BIG", *self.gated("b", maps=9))
        self.free_slots_of_first_job(4)
        self.wait_for_slots({1: 1, 2: 3})
        refused = self.faro("submit", "--queue=huge", *self.word_count("out"), status=2)
        self.assertRegex(refused.stderr, "huge.*big.*small")
        self.stop(server)

    def test_a_span_is_cut_short_for_a_job_that_waits(self):
        server = self.serve("--slots=1")
        self.detach(*self.gated("a", maps=9, span="3s"))
        self.wait_for_slots({1: 1})
        self.detach("--priority=high", *self.gated("b"))
        wait_until(lambda: any(event["event"] == "cut" for event in events(self.dir / "a")), "the cut")
        self.free_slots_of_first_job(1)
        self.wait_for_slots({2: 1})
        self.open_gates("a", "b")
        wait_until(lambda: self.job(1)["status"] == "succeeded", "the first job")
        self.check_gated("a", maps=9)
        self.stop(server)

    def test_hadoops_properties_choose_the_queue_and_the_priority(self):
        self.write("queues", "default 1\nbig 1\nsmall 1")
        self.write("site.xml", "<configuration><property><name>mapreduce.job.queuename</name>"
                               "<value>small</value></property></configuration>")
        server = self.serve("--queues=queues")
        run, streaming = self.word_count("out")[:-1], ("streaming", "-input", "words", "-output")
        for number, (flags, job, options, wanted) in enumerate([
            ((), run, "-Dmapreduce.job.queuename=big -Dmapreduce.job.priority=HIGH", "big high"),
            ((), run, "-Dmapred.job.queue.name=small -Dmapred.job.priority=1", "small very_low"),
            ((), streaming, "-Dmapreduce.job.queuename=big -Dmapreduce.job.priority=DEFAULT", "big normal"),
            ((), streaming, "-jobconf mapred.job.queue.name=big mapred.job.priority=VERY_HIGH", "big very_high"),
            ((), streaming, "-conf site.xml", "small normal"),
            (("--queue=big", "--priority=low"), streaming, "-conf site.xml", "big low"),
            (("--queue=BIG",), run, "-Dmapreduce.job.queuename=big", "big normal"),
        ], 1):
            with self.subTest(options):
                self.assertNotIn("warning", self.faro("submit", *flags, *job, f"out{number}", *options.split()).stderr)
                self.assertEqual("{queue} {priority}".format(**self.job(number)).lower(), wanted)
        self.faro("submit", *run, "out1", "-Dmapreduce.job.queuename=small", "--resume")
        for flags, option, words in (
            ((), "queuename=huge", "no queue 'huge'"),
            ((), "priority=urgent", "mapreduce.job.priority takes very_low"),
            (("--queue=big",), "queuename=small", "contradicts"),
            (("--priority=low",), "priority=HIGH", "contradicts"),
        ):
            for job in run, streaming:
                refused = self.faro("submit", *flags, *job, "never", f"-Dmapreduce.job.{option}", status=2)
                self.assertIn(words, refused.stderr)
        self.stop(server)

    def test_fair_evens_out_jobs(self):
        server = self.serve("--slots=4", "--scheduler=fair")
        self.detach(*self.gated("a", maps=9))
        self.detach(*self.gated("b", maps=9))
        self.free_slots_of_first_job(4)
        self.wait_for_slots({1: 2, 2: 2})
        self.stop(server)


class Guards(ServerTest):
    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        self.addCleanup(connection.close)
        connection.settimeout(30)
        connection.connect(str(self.dir / SOCKET))
        return connection

    def reply_to(self, request):
        with self.connect() as connection:
            connection.sendall(request)
            reply = b""
            # The server hangs up without reading the rest of a request that it refuses.
            with contextlib.suppress(ConnectionResetError):
                while more := connection.recv(65536):
                    reply += more
            return reply

    def record_request(self):
        """What a real client sends."""
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.dir / "recorder"))
            listener.listen()
            client = self.start("submit", "--socket=recorder", *self.word_count("recorded"))
            with listener.accept()[0] as connection, connection.makefile("rb") as stream:
                (header,) = struct.unpack("<Q", stream.read(8))
                body = stream.read(header >> 8)
                client.kill()
        return header & 255, body

    def test_malformed_and_oversized_requests_are_refused(self):
        server = self.serve()
        kind, body = self.record_request()

        def framed(kind, body):
            return struct.pack("<Q", len(body) << 8 | kind) + body

        idle = self.connect()
        idle.sendall(b"half")
        self.assertIn(b"larger than", self.reply_to(b"GET / HTTP/1.0\r\n\r\n"))
        self.assertIn(b"larger than", self.reply_to(struct.pack("<Q", 5 << 28 | kind)))
        self.assertIn(b"malformed", self.reply_to(framed(0, body)))
        self.assertIn(b"its clients must be", self.reply_to(framed(kind, body.replace(b"faro ", b"fara ", 1))))
        for size in range(len(body)):
            self.assertRegex(self.reply_to(framed(kind, body[:size])), b"malformed|damaged", size)
        self.assertEqual(self.faro("job", "-list", "--json").json["jobs"], [])
        self.assertIn(b"succeeded", self.reply_to(framed(kind, body)))
        self.check_word_count("recorded")
        self.stop(server)

    @unittest.skipUnless(os.geteuid() == 0, "only root can be another user")
    def test_another_user_cannot_submit(self):
        server = self.serve()
        self.dir.chmod(0o755)
        program = shutil.copy(FARO, self.dir)
        self.assertEqual((self.dir / SOCKET).stat().st_mode & 0o777, 0o600)
        submit = [program, "submit", "--socket", SOCKET, *self.word_count("out")]
        self.assertIn("another user", self.finish(self.start_command(submit, user=NOBODY), 1).stderr)

        (self.dir / SOCKET).chmod(0o666)
        os.seteuid(NOBODY)
        try:
            connection = self.connect()
        finally:
            os.seteuid(0)
        self.assertIn(b"its own user only", connection.makefile("rb").read())
        self.stop(server)

    def test_an_output_is_as_private_as_the_client_or_the_server_asks(self):
        server = self.start("serve", umask=0o022)
        self.wait_for_ready(server)
        for mask, mode in (0o077, 0o700), (0o002, 0o755):
            self.faro("submit", *self.word_count(f"out{mask}"), umask=mask)
            self.assertEqual((self.dir / f"out{mask}").stat().st_mode & 0o777, mode)
        self.stop(server)

    def test_a_socket_is_taken_only_from_a_dead_server(self):
        self.assertIn("no server", self.faro("job", "-list", status=1).stderr)
        server = self.serve()
        self.assertIn("already", self.faro("serve", status=1).stderr)
        self.faro("job", "-list")
        server.kill()
        self.assertIn("no server", self.faro("job", "-list", status=1).stderr)
        self.stop(self.serve())
        self.write(SOCKET, "precious")
        self.assertIn("not a socket", self.faro("serve", status=1).stderr)
        self.assertEqual((self.dir / SOCKET).read_text(), "precious")

    def test_wrong_command_lines(self):
        server = self.serve()
        self.write("queues", "a 1\nb many\n")
        for message, arguments in {
            "queues: line 2": ("serve", "--queues=queues"),
            "fifo, capacity or fair": ("serve", "--scheduler=lottery"),
            "faro submit": ("serve", "--reducers=2"),
            "faro serve": ("submit", *self.word_count("out"), "--memory=1G"),
            "very_low": ("submit", "--priority=urgent", *self.word_count("out")),
            "other jobs too": ("submit", *self.word_count("out"), "--inject=kill,rank=0,at=start"),
            "run JOB": ("submit", "wordcount"),
            "one of -list": ("job",),
            "not a job's number": ("job", "-kill", "all"),
        }.items():
            with self.subTest(message):
                self.assertIn(message, self.faro(*arguments, status=2).stderr)
        self.assertIn("has no job 7", self.faro("job", "-status", 7, status=1).stderr)
        self.stop(server)
