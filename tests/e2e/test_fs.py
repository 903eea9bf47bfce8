"""faro fs on local paths: what Hadoop's transcripts do not show, and what must never be lost."""

import bz2
import gzip
import os
import re
import resource
import subprocess
import time
import unittest

from harness import DATA, FARO, FaroTest, wait_until

TRASH_ON = "-Dfs.trash.interval=60"


def with_small_files():
    """Options under which writing a file past 1000 bytes fails."""
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        "restore_signals": False,  # Python ignores SIGXFSZ
    }


def tree(directory):
    """Every file below it, by relative name."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


class ShellTest(FaroTest):
    def fs(self, *arguments, **options):
        home = {"HOME": str(self.dir / "home")}
        return self.faro("fs", "-fs", "file:///", *arguments, env=home, **options)

    def pipe_into(self, *arguments):
        command = [FARO, "fs", "-fs", "file:///", *arguments]
        process = subprocess.Popen(command, cwd=self.dir, stdin=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process


class Paths(ShellTest):
    def test_a_bare_path_needs_a_store_and_a_file_uri_does_not(self):
        self.write("d/a", "text\n")
        run = self.faro("fs", "-cat", "d/a", status=1, env={"FARO_STORE": ""})
        self.assertRegex(run.stderr, r"faro:///user/.+/d/a .*--store DIR or set FARO_STORE")
        uri = f"file://{self.dir}"
        self.assertEqual(self.faro("fs", "-ls", "-C", f"{uri}/*/").stdout, f"{uri}/d/a\n")
        self.faro("fs", "-put", "d/a", f"{uri}/b")
        self.faro("fs", "-get", f"{uri}/b", "c")
        self.assertEqual(self.faro("-np", 2, "fs", "-cat", f"{uri}/c").stdout, "text\n")

    def test_a_name_that_exists_is_not_a_pattern(self):
        self.write("a[1]", "")
        self.write("a1", "")
        self.fs("-rm", "a[1]")
        self.assertEqual(tree(self.dir), {"a1": b""})

    def test_an_empty_operand_stops_the_command(self):
        self.write("a", "")
        self.assertIn("empty string", self.fs("-rm", "-r", "a", "", status=255).stderr)
        self.assertEqual(tree(self.dir), {"a": b""})

    def test_braces_have_a_limit(self):
        for pattern in "{a,b}" * 40, "{a}" * 5000:
            self.assertIn("100 pairs of braces", self.fs("-ls", pattern, status=1).stderr)

    def test_walks_do_not_follow_links(self):
        self.write("outside/secret", "12345").chmod(0o600)
        self.write("d/a", "1")
        (self.dir / "d" / "link").symlink_to("../outside")
        (self.dir / "d" / "broken").symlink_to("nowhere")
        self.assertEqual(self.fs("-ls", "-R", "-C", "d").stdout, "d/a\nd/broken\nd/link\n")
        self.assertEqual(self.fs("-du", "-s", "d").stdout, "1  1  d\n")
        self.fs("-chmod", "-R", "777", "d")
        self.assertEqual(self.fs("-stat", "%a", "outside/secret").stdout, "600\n")
        self.fs("-rm", "d/broken")
        self.fs("-rm", "-r", "d/link/", "d")
        self.assertEqual(tree(self.dir), {"outside/secret": b"12345"})

    def test_help_covers_every_command(self):
        names = re.findall(r"^  (-\w+)", self.fs("-usage").stdout.split("Exit status")[1], re.MULTILINE)
        self.assertLessEqual({"-ls", "-expunge", "-copyFromLocal", "-dus"}, set(names))
        self.assertEqual(self.fs("-help", *names).stdout.count("Usage: faro fs -"), len(names))
        self.assertIn("Usage: faro", self.faro("fs", status=255).stderr)

    def test_bad_settings_are_named(self):
        self.write("a", "")
        for *options, words in [
            ("-D", "dfs.replication=0", "dfs.replication"),
            ("-D", "dfs.blocksize=big", "dfs.blocksize"),
            ("-D", "fs.trash.interval=soon", "fs.trash.interval"),
            ("-D", "novalue", "name=value"),
            ("-fs", "s3://bucket", "file:/// or faro:///"),
        ]:
            self.assertIn(words, self.fs(*options, "-rm", "a", status=255).stderr)
        self.assertEqual(tree(self.dir), {"a": b""})


class Content(ShellTest):
    def test_head_tail_and_truncate(self):
        text = "".join(f"{number}\n" for number in range(1000))
        self.write("a", text)
        self.assertEqual(self.fs("-head", "a").stdout, text[:1024])
        self.assertEqual(self.fs("-tail", "a").stdout, text[-1024:])
        self.assertIn("larger file size", self.fs("-truncate", 9999, "a", status=255).stderr)
        self.assertEqual(self.fs("-truncate", "-w", 4, "a").stdout, "Truncated a to length: 4\n")
        self.assertEqual(tree(self.dir), {"a": b"0\n1\n"})

    def test_tail_follows(self):
        path = self.write("a", "one\n")
        run = self.start("fs", "-tail", "-f", "-s", 10, f"file://{path}")
        wait_until(lambda: os.pread(run.files[0].fileno(), 99, 0) == b"one\n", "the first line")
        self.fs("-appendToFile", self.write("b", "two\n"), "a")
        wait_until(lambda: os.pread(run.files[0].fileno(), 99, 0) == b"one\ntwo\n", "the second")

    def test_text_decodes(self):
        text = "".join(f"line {number}\n" for number in range(50000))
        self.write("a.gz", gzip.compress(text.encode()))
        self.write("b", gzip.compress(b"no extension\n"))
        self.write("c.bz2", bz2.compress(b"bzip2\n"))
        self.write("d", "plain\n")
        self.assertEqual(self.fs("-text", "*").stdout, text + "no extension\nbzip2\nplain\n")
        self.write("cut.gz", gzip.compress(text.encode())[:-100])
        self.assertRegex(self.fs("-text", "cut.gz", status=1).stderr, r"^text: .*cut\.gz")

    def test_text_prints_sequence_files(self):
        seq = DATA / "hadoop" / "seq"
        printed = self.fs("-text", seq / "text-{none,block-gzip,record-bzip2}.seq").stdout
        self.assertEqual(printed, 3 * (seq / "text.expected").read_bytes().decode(errors="replace"))
        self.write("cut", (seq / "text-none.seq").read_bytes()[:-3])
        self.assertRegex(self.fs("-text", "cut", status=1).stderr, r"^text: .*cut")

    def test_a_full_output_is_a_failure(self):
        self.write("a", "text")
        with open("/dev/full", "w") as full:
            command = [FARO, "fs", "-cat", f"file://{self.dir}/a"]
            run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual((run.returncode, run.stderr), (1, "cat: Unable to write to output stream\n"))

    def test_df(self):
        header, row = (line.split() for line in self.fs("-df", ".").stdout.splitlines())
        self.assertEqual(header, ["Filesystem", "Size", "Used", "Available", "Use%"])
        disk = os.statvfs(self.dir)
        self.assertEqual(row[:2], ["file:///", str(disk.f_blocks * disk.f_frsize)])

    def test_owners(self):
        path = self.write("a", "")
        # Only root can give a file away; others can choose among their groups.
        owners = (os.getuid(), max(os.getgid(), *os.getgroups(), 0)) if os.getuid() else (1, 2)
        self.fs("-chown", "%d:%d" % owners, "a")
        self.assertEqual((path.stat().st_uid, path.stat().st_gid), owners)
        self.assertIn("no group named", self.fs("-chgrp", "no-such-group", "a", status=1).stderr)


class Copies(ShellTest):
    def test_a_tree_keeps_content_and_with_p_attributes(self):
        self.write("d/sub/big", os.urandom(3_000_000)).chmod(0o640)
        self.write("d/.hidden", "")
        self.write("d/" + "n" * 255, "long name")
        (self.dir / "d" / "sub").chmod(0o750)
        for name in "d/sub/big", "d/sub":
            os.utime(self.dir / name, (1e9, 1e9))
        self.fs("-put", "-p", "d", "e")
        self.assertEqual(tree(self.dir / "e"), tree(self.dir / "d"))
        stat = self.fs("-stat", "%a %Y", "e/sub", "e/sub/big").stdout
        self.assertEqual(stat, "750 1000000000000\n640 1000000000000\n")

    def test_a_failed_write_leaves_everything_as_it_was(self):
        self.write("big", bytes(5000))
        self.write("d/small", "small")
        self.write("d/zbig", bytes(5000))
        self.write("old", "old")
        before = tree(self.dir)
        for arguments in [
            ("-put", "big", "new"),
            ("-cp", "-f", "big", "old"),
            ("-moveFromLocal", "-f", "big", "old"),
            ("-getmerge", "d", "old"),
            ("-appendToFile", "d/small", "big", "old"),
            ("-appendToFile", "big", "new"),
        ]:
            with self.subTest(arguments):
                run = self.fs(*arguments, status=1, **with_small_files())
                self.assertIn("File too large", run.stderr)
                self.assertEqual(tree(self.dir), before)
        self.fs("-moveFromLocal", "d", "e", status=1, **with_small_files())
        self.assertEqual(tree(self.dir), {**before, "e/small": b"small"})

    def test_standard_input_appears_at_its_end_and_not_after_a_kill(self):
        for name, is_killed in ("killed", True), ("whole", False):
            process = self.pipe_into("-put", "-", name)
            process.stdin.write(bytes(3 << 20))
            wait_until(lambda: list(self.dir.glob(f".{name}.*._COPYING_")), "the draft")
            self.assertFalse((self.dir / name).exists())
            if is_killed:
                process.kill()
                process.wait()
            process.communicate()
            self.assertEqual((self.dir / name).exists(), not is_killed)
        self.pipe_into("-appendToFile", "-", "whole").communicate(b"more")
        self.assertEqual((self.dir / "whole").read_bytes(), bytes(3 << 20) + b"more")

    def test_a_source_is_never_its_own_target(self):
        self.write("d/a", "a")
        (self.dir / "link").symlink_to("d")
        for *arguments, words in [
            ("-cp", "-f", "d/a", "link/a", "are identical"),
            ("-moveFromLocal", "-f", "d/a", "link", "are identical"),
            ("-moveFromLocal", "-f", "d", ".", "are identical"),
            ("-getmerge", "d", "link/a", "are identical"),
            ("-cp", "d", "link/e", "is a subdirectory of itself"),
        ]:
            self.assertIn(words, self.fs(*arguments, status=1).stderr)
            self.assertEqual(tree(self.dir / "d"), {"a": b"a"})

    def test_one_source_does_not_replace_another(self):
        self.write("a/x", "a")
        self.write("b/x", "b")
        self.fs("-mkdir", "to")
        self.assertIn("File exists", self.fs("-moveFromLocal", "-f", "?/x", "to", status=1).stderr)
        self.assertEqual(tree(self.dir), {"to/x": b"a", "b/x": b"b"})

    def test_moving_a_tree_spares_what_it_links_to(self):
        self.write("outside/a", "a")
        self.write("d/b", "b")
        (self.dir / "d" / "link").symlink_to("../outside")
        self.fs("-moveFromLocal", "d", "e")
        self.assertEqual(tree(self.dir), {"outside/a": b"a", "e/b": b"b", "e/link/a": b"a"})
        self.assertFalse((self.dir / "d").exists())

    def test_loops_and_pipes_are_named_and_the_rest_is_copied(self):
        self.write("d/a", "a")
        (self.dir / "d" / "loop").symlink_to(".")
        (self.dir / "d" / "target").symlink_to("../e")
        os.mkfifo(self.dir / "d" / "pipe")
        self.fs("-mkdir", "e")
        complaints = self.fs("-put", "d", "e", status=1).stderr
        for words in "`d/loop': Is a link", "`d/target/d': Is a link", "`d/pipe': Is not a regular":
            self.assertIn(words, complaints)
        self.assertEqual(tree(self.dir / "e"), {"d/a": b"a"})

    def test_replacing_goes_through_a_link(self):
        self.write("new", "new")
        self.write("old", "old")
        (self.dir / "link").symlink_to("old")
        self.fs("-get", "-f", "new", "link")
        self.assertTrue((self.dir / "link").is_symlink())
        self.assertEqual((self.dir / "old").read_text(), "new")
        self.assertEqual(self.fs("-getmerge", "-nl", "new", "old", "-").stdout, "new\nnew\n")

    def test_a_file_of_proc_is_not_copied_empty(self):
        self.fs("-put", "/proc/self/status", "status")
        self.assertIn("Name:\tfaro", (self.dir / "status").read_text())


class Trash(ShellTest):
    def setUp(self):
        super().setUp()
        self.trash = self.dir / "home" / ".Trash"
        self.current = self.trash / "Current" / self.dir.relative_to("/")

    def test_nothing_in_the_trash_is_replaced(self):
        for name, content in ("a", "first"), ("a", "second"), ("a/b", "third"):
            self.write(name, content)
            self.assertRegex(self.fs(TRASH_ON, "-rm", name).stdout, "^Moved: .* to trash at: ")
        self.assertEqual(sorted(tree(self.current).values()), [b"first", b"second", b"third"])
        self.assertEqual((self.current / "a").read_text(), "first")
        self.assertEqual(self.trash.stat().st_mode & 0o777, 0o700)

    def test_what_passes_the_trash_by(self):
        self.write("a", "")
        self.write("b", "")
        self.fs(TRASH_ON, "-rm", "a")
        self.assertIn("contains the trash", self.fs(TRASH_ON, "-rm", "-r", "home", status=1).stderr)
        self.assertEqual(self.fs(TRASH_ON, "-rm", "-skipTrash", "b").stdout, "Deleted b\n")
        self.assertIn("Deleted", self.fs(TRASH_ON, "-rm", self.current / "a").stdout)
        self.assertEqual(tree(self.dir), {})

    def test_expunge_goes_by_age(self):
        self.fs(TRASH_ON, "-expunge")
        for minutes in 30, 200:
            stamp = time.strftime("%y%m%d%H%M%S", time.localtime(time.time() - 60 * minutes))
            self.write(f"home/.Trash/{stamp}/a", str(minutes))
        self.write("home/.Trash/Current/a", "current")
        self.write("home/.Trash/notes", "no checkpoint")
        self.fs("-Dfs.trash.interval=120", "-expunge")
        self.assertEqual(sorted(tree(self.trash).values()), [b"30", b"current", b"no checkpoint"])
        self.assertFalse((self.trash / "Current").exists())
        self.fs(TRASH_ON, "-expunge", "-immediate")
        self.assertEqual(tree(self.trash), {"notes": b"no checkpoint"})


if __name__ == "__main__":
    unittest.main()
