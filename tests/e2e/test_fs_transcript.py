"""faro fs against transcripts of Hadoop's shell."""

import os
import re
import unittest

from harness import DATA, FaroTest

TIME = 1700000000
FILES = {
    "local.txt": b"local\n",
    "data/_SUCCESS": b"",
    "data/a.txt": b"alpha\nbeta\n",
    "data/b.txt": b"gamma",
    "data/empty": b"",
    "data/sub/big.bin": bytes(1572864),
    "data/sub/kilo.bin": bytes(1024),
    "data/sub/odd.bin": bytes(12345),
}


def read_transcript(name):
    """Yields (arguments, stdout's lines, stderr's lines, status)."""
    for entry in (DATA / "hadoop" / "shell" / name).read_text().strip().split("\n\n"):
        command, *lines, last = entry.split("\n")
        out, err = ([line[4:] for line in lines if line.startswith(tag)] for tag in ("out|", "err|"))
        yield command.split()[3:], out, err, int(last.split()[1])


class Replay:
    """The replay, on any file system. A FaroTest that mixes it in says where bare paths are."""

    options = []  # that go before each command

    def working_uri(self):
        """What messages call the directory where relative paths start."""
        raise NotImplementedError

    def install(self):
        """Copies data and local.txt, with their times, from self.dir to that directory."""
        raise NotImplementedError

    def adapt(self, arguments):
        """The arguments to run for those of the transcript, or None to leave the command out."""
        return arguments

    def replay(self, name):
        for path, content in FILES.items():
            self.write(path, content).chmod(0o644)
        (self.dir / "data" / "void").mkdir()
        for path in self.dir.joinpath("data").rglob("*"), [self.dir / "data"]:
            for entry in path:
                entry.chmod(0o755 if entry.is_dir() else 0o644)
                os.utime(entry, (TIME, TIME))
        self.install()
        for original, out, err, status in read_transcript(name):
            if not (arguments := self.adapt(original)):
                continue
            with self.subTest(" ".join(arguments)):
                run = self.faro(
                    "fs", *self.options, *arguments, status=status, env={"TZ": "UTC"}, umask=0o022
                )
                printed = run.stdout.splitlines()
                # Hadoop lists a local directory in the order of its disk here. Faro goes by name.
                if arguments[0] in ("-du", "-find", "-lsr") or arguments[:2] == ["-ls", "-R"]:
                    printed, out = sorted(printed), sorted(out)
                self.assertEqual(list(map(self.general, printed)), list(map(self.general, out)))
                # The transcript lacks the help that follows a mistake of usage.
                complaints = run.stderr.replace(self.working_uri(), "file:/CWD").splitlines()
                self.assertEqual(sorted(complaints[: 1 if status == 255 else None]), sorted(err))

    @staticmethod
    def general(line):
        """Leaves out what depends on the user and the disk: owners, and the size of a directory."""
        line = re.sub(r"^([-d][-rwx]{9} +[-\d]+) \S+ +\S+ ", r"\1 OWNER GROUP ", line)
        return re.sub(r"^(d.* GROUP) +\d+ ", r"\1 SIZE ", line)

    def test_the_reference_transcript(self):
        self.replay("transcript.txt")

    def test_further_commands(self):
        self.replay("further.txt")


class Local(Replay, FaroTest):
    options = ["-fs", "file:///"]

    def working_uri(self):
        return f"file:{self.dir}"

    def install(self):
        pass


if __name__ == "__main__":
    unittest.main()
