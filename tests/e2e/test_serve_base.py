"""What the tests of faro serve share."""

import os
import signal

from harness import FaroTest, parts, wait_until

SOCKET = "faro.sock"
COUNTS = b"a\t2\nb\t1\n"


class ServerTest(FaroTest):
    def start(self, *arguments, env=None, **options):
        return super().start(*arguments, env={"FARO_SOCKET": SOCKET, **(env or {})}, **options)

    def wait_for_ready(self, server, times=1):
        def is_ready():
            self.assertIsNone(server.process.poll(), os.pread(server.files[1].fileno(), 9999, 0))
            return os.pread(server.files[0].fileno(), 9999, 0).count(b"ready") >= times

        wait_until(is_ready, "the server")

    def serve(self, *options, ranks=0):
        server = self.start(*(("-np", ranks) if ranks else ()), "serve", *options)
        self.wait_for_ready(server)
        return server

    def stop(self, server):
        server.process.send_signal(signal.SIGTERM)
        self.finish(server)
        self.assertFalse((self.dir / SOCKET).exists())

    def detach(self, *arguments):
        return int(self.faro("submit", "--detach", *arguments).stdout)

    def job(self, number):
        return self.faro("job", "--json", "-status", number).json

    def wait_for_slots(self, wanted):
        def holds():
            jobs = self.faro("job", "-list", "--json").json["jobs"]
            return {job["id"]: job["slots"] for job in jobs if job["slots"]} == wanted

        wait_until(holds, f"slots {wanted}")

    def word_count(self, output):
        if not (self.dir / "words").exists():
            self.write("words", "a b a\n")
        return "run", "wordcount", "words", output

    def check_word_count(self, output):
        self.assertEqual(parts(self.dir / output), {"part-r-00000": COUNTS})

    def gated(self, name, maps=1, span="0"):
        """A job whose map N waits for the file NAME.open or NAME.open.N."""
        for number in range(maps):
            self.write(f"{name}.in/{number}", f"{number}\tvalue\n")
        gate = f"[ -e {name}.open ] || [ -e {name}.open.$mapreduce_task_partition ]"
        self.write(f"{name}.sh", f"until {gate}; do sleep 0.02; done; cat\n")
        paths = "-input", f"{name}.in", "-output", name
        return "streaming", *paths, "-mapper", f"sh {name}.sh", "--speculation=off", f"--span={span}"

    def open_gates(self, *names):
        for name in names:
            self.write(f"{name}.open", "")

    def check_gated(self, name, maps=1):
        lines = sorted(b"%d\tvalue\n" % number for number in range(maps))
        self.assertEqual(parts(self.dir / name), {"part-00000": b"".join(lines)})
