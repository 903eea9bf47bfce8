"""A store that lacks volumes or edits: who may read it, and what a recovery keeps."""

import os
import shutil
import subprocess
import unittest

from harness import FARO, parts, wait_until
from test_serve_base import ServerTest
from test_store_base import BLOCK, SMALL_BLOCKS, StoreMixin, StoreTest, flip, tree
from test_store_jobs import READS_A_FILE

STALE = "may be out of date"


class Volumes:
    def put(self, path, content, *options, ranks=0):
        self.write("source", content)
        return self.fs(*options, "-put", "-f", "source", path, ranks=ranks)

    def keep_only(self, *numbers):
        """The other volumes wait in the directory "away"."""
        away = self.dir / "away"
        away.mkdir(exist_ok=True)
        for volume in [*self.store.glob("volume-*"), *away.iterdir()]:
            stays = int(volume.name.split("-")[1]) in numbers
            volume.rename((self.store if stays else away) / volume.name)

    def overwrite_without_volume_2(self):
        self.keep_only(0, 1)
        self.put("/f", "new\n")
        self.keep_only(2)

    def make_stale(self):
        self.put("/f", "old\n", ranks=3)
        self.overwrite_without_volume_2()

    def assert_refused(self, *arguments):
        run = self.faro(*arguments, status=1)
        self.assertIn(STALE, run.stderr)
        self.assertIn("--allow-stale", run.stderr)
        return run

    def set_aside(self):
        (directory,) = self.store.glob("set-aside-*")
        return directory

    def cat_set_aside(self, path):
        return self.cat(path, "--allow-stale", "--store", self.set_aside())


class Reading(Volumes, StoreTest):
    def test_every_reader_needs_allow_stale_and_is_warned(self):
        self.put("/f", "old\n", ranks=3)
        self.faro("run", "wordcount", "--output-format", "mapfile", "faro:///f", "faro:///map")
        self.faro("archive", "-archiveName", "in.har", "-p", "faro:///", "f", "faro:///")
        self.write("peek.c", READS_A_FILE.replace("16380", "0"))
        self.write("line", "key\n")
        self.overwrite_without_volume_2()
        before = tree(self.store)
        for command, rest, printed in (
            ("fs", ["-cat", "/f"], "old\n"),
            ("fs", ["-ls", "-C", "/f*"], "/f\n"),
            ("fs", ["-test", "-e", "/f"], ""),
            ("fs", ["-cat", "har:///in.har/f"], "old\n"),
            ("-np 2 fs", ["-get", "/map", "got"], ""),
            ("lookup", ["faro:///map", "old"], "1\n"),
            ("archive", ["-archiveName", "out.har", "-p", "faro:///map", "."], ""),
            ("report", ["faro:///map"], None),
            ("run wordcount", ["--quiet", "faro:///f", "quiet"], ""),
            ("-np 2 run wordcount", ["--json", "faro:///f", "json"], None),
            ("streaming", ["--quiet", "-input", "faro:///f", "-output", "cat", "-mapper", "cat"], ""),
            ("run peek.c", ["--quiet", "-D", "file=faro:///f", "line", "peeked"], ""),
        ):
            with self.subTest(f"{command} {rest}"):
                self.assertNotIn("old", self.assert_refused(*command.split(), *rest).stdout.split())
                shutil.rmtree(self.dir / "peeked", ignore_errors=True)
                run = self.faro(*command.split(), "--allow-stale", *rest)
                self.assertEqual(run.stderr.count(STALE), 1, run.stderr)
                self.assertIn("volume-0 on", run.stderr)
                if printed is not None:
                    self.assertEqual(run.stdout, printed)
        for output in "quiet", "json":
            self.assertEqual(parts(self.dir / output), {"part-r-00000": b"old\t1\n"})
        self.assertEqual(parts(self.dir / "peeked"), {"part-m-00000": b"key\told\n\n"})
        self.assertIn("read-only", self.fs("--allow-stale", "-rm", "/f", status=1).stderr)
        self.assertEqual(self.faro("run", "wordcount", "--quiet", "line", "local").stderr, "")
        self.assertEqual(tree(self.store), before)

        self.keep_only(1, 2)
        self.assert_refused("fs", "-cat", "/f")
        self.keep_only(0, 1, 2)
        run = self.fs("--allow-stale", "-cat", "/f")
        self.assertEqual((run.stdout, run.stderr.count(STALE)), ("new\n", 0))

    def test_fsck_and_the_report_say_so(self):
        self.make_stale()
        for flags in [], ["--allow-stale"]:
            run = self.faro("fsck", *flags, status=1)
            self.assertIn("under path '/' is STALE", run.stdout)
            self.assertNotIn("HEALTHY", run.stdout)
            self.assertIn(STALE, run.stderr)
            report = self.fsck(*flags, status=1)
            self.assertEqual((report["status"], report["stale"], report["file_count"]), ("stale", True, 1))
        run = self.admin("-report", "--json")
        self.assertTrue(run.json["stale"])
        self.assertIn(STALE, run.stderr)
        self.keep_only(0, 1)
        self.assertEqual(self.fsck()["status"], "healthy")
        self.assertFalse(self.admin("-report", "--json").json["stale"])

    def test_the_first_volume_of_a_store_that_grew_is_not_the_store(self):
        self.put("/f", "old\n")
        self.fs("-mkdir", "/grown", ranks=3)
        self.keep_only(1, 2)
        self.put("/f", "new\n")
        self.keep_only(0)
        self.assert_refused("fs", "-cat", "/f")

    def test_a_majority_of_earlier_journal_nodes_is_not_the_store(self):
        self.put("/f", "old\n", ranks=8)
        journal_nodes = [int(name[-1]) for name, volume in self.volumes().items() if volume["keeps_log"]]
        for gone in 2, 3:
            self.keep_only(*set(range(8)) - set(journal_nodes[:gone]))
            self.put("/f", f"without {gone}\n")
        self.keep_only(*journal_nodes[:3])
        self.assert_refused("fs", "-ls", "/")

    def test_a_journal_node_that_has_lost_its_log_makes_no_majority(self):
        self.put("/f", "old\n", ranks=4)
        self.admin("-decommission", "volume-3")
        self.overwrite_without_volume_2()
        self.keep_only(1, 2)
        (log,) = self.store.glob("volume-1/journal/edits-*")
        for harm in lambda: os.truncate(log, 0), log.unlink:
            harm()
            self.assertIn("lost their edit log", self.assert_refused("fs", "-cat", "/f").stderr)
        self.keep_only(0, 1, 2)
        self.assertEqual(self.cat("/f"), b"new\n")


class Recovery(Volumes, StoreTest):
    def test_it_needs_force_and_keeps_what_returns(self):
        self.make_stale()
        before = tree(self.store)
        run = self.admin("-recover", status=1)
        self.assertRegex(run.stdout, r"gives up:\n  - volume-0 on \S+, volume-1 on \S+\n  - every change after")
        self.assertIn("-force", run.stderr)
        self.assertEqual(tree(self.store), before)
        run = self.admin("-recover", "-force")
        self.assertIn(f"set aside in {self.set_aside()}", run.stdout)
        self.assertEqual(self.fs("-cat", "/f").stdout, "old\n")

        self.keep_only(0, 1, 2)
        run = self.faro("run", "wordcount", "--quiet", "faro:///f", "faro:///out")
        for name in "volume-0", "volume-1":
            self.assertRegex(run.stderr, f"{name} on .* set aside in {self.set_aside()}")
        self.assertEqual((self.cat("/f"), self.cat_set_aside("/f")), (b"old\n", b"new\n"))
        self.assertEqual(self.admin("-report", "--json").json["set_aside"], [str(self.set_aside())])
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.store.glob("set-aside-*/*")}, {0o700})
        shutil.rmtree(self.set_aside())
        self.assertEqual(self.fs("-mkdir", "/later").stderr, "")
        self.assertEqual(self.admin("-recover").stdout, "The store can be written; replicas copied: 0\n")
        self.assertEqual(list(self.store.glob("set-aside-*")), [])
        self.assert_sound()

    def test_it_names_the_files_that_lack_blocks_and_they_heal(self):
        content = os.urandom(6 * BLOCK)
        self.put("/thin", content, "-D", "dfs.replication=1", *SMALL_BLOCKS, ranks=3)
        self.keep_only(2)
        self.assertIn("the missing blocks of faro:///thin\n", self.admin("-recover", status=1).stdout)
        self.admin("-recover", "-force")
        self.assertEqual(self.fsck(status=1)["status"], "corrupt")
        self.keep_only(0, 1, 2)
        self.assertTrue(self.cat("/thin") == content)
        self.assertEqual(len(list(self.set_aside().iterdir())), 3)
        self.assert_sound()

    def test_blocks_that_are_here_without_their_names_are_kept(self):
        self.put("/f", "old\n", ranks=3)
        self.keep_only(0, 1)
        self.put("/f", "new\n", ranks=3)
        for replica in self.store.glob("volume-[01]/blocks/*"):
            replica.unlink()
        shutil.rmtree(self.store / "volume-3" / "journal")
        self.keep_only(2, 3)
        self.assertIn("1 block that no known file has", self.admin("-recover", "-force").stdout)
        self.keep_only(0, 1, 2, 3)
        self.fs("-mkdir", "/later")
        self.assertEqual(self.cat_set_aside("/f"), b"new\n")

    def test_a_part_that_ran_on_with_a_longer_log_yields_and_is_kept(self):
        self.make_stale()
        self.admin("-recover", "-force")
        self.put("/here", "here\n")
        self.keep_only(0, 1)
        self.fs("-mkdir", *(f"/d{number}" for number in range(30)))
        self.put("/there", "there\n", "-D", "dfs.replication=4", ranks=4)
        self.keep_only(2, 4)
        self.assertIn("volume-4 on", self.fs("-mkdir", "/later").stderr)
        self.keep_only(0, 1, 2, 3, 4)
        self.assertEqual(self.names(), ["/f", "/here", "/later"])
        self.assertEqual(self.cat("/here"), b"here\n")
        self.assertEqual((self.cat_set_aside("/there"), self.cat_set_aside("/f")), (b"there\n", b"new\n"))
        self.assert_sound()

    def test_a_recovered_log_that_is_damaged_does_not_yield_to_the_old_one(self):
        self.make_stale()
        self.admin("-recover", "-force")
        flip(*self.logs(), 20)
        self.keep_only(0, 1)
        self.fs("-mkdir", "/a", "/b", "/c", "/d")
        self.keep_only(0, 1, 2)
        self.assert_refused("fs", "-ls", "/")

    def test_of_two_parts_that_were_each_recovered_neither_is_lost(self):
        self.put("/f", "both\n", ranks=2)
        contents = [b"zero\n", b"one.\n"]
        for number, content in enumerate(contents):
            self.keep_only(number)
            self.admin("-recover", "-force")
            self.put("/f", content)
        self.keep_only(0, 1)
        self.fs("-mkdir", "/later")
        self.assertCountEqual([self.cat("/f"), self.cat_set_aside("/f")], contents)
        self.assertEqual({replica.read_bytes()[:5] for replica in self.replicas()}, {self.cat("/f")})

    def test_journal_nodes_that_were_given_up_cannot_pass_for_the_store_after_their_return(self):
        self.put("/f", "old\n", "-D", "dfs.replication=8", ranks=8)
        journal_nodes = [int(name[-1]) for name, volume in self.volumes().items() if volume["keeps_log"]]
        self.keep_only(*set(range(8)) - set(journal_nodes[:3]))
        self.admin("-recover", "-force")
        self.keep_only(*range(8))
        self.put("/f", "new\n")
        self.keep_only(*journal_nodes[:3])
        self.assertIn("keeps the store's namespace", self.fs("-cat", "/f", status=1).stderr)

    def test_a_volume_that_cannot_be_set_aside_is_left_alone(self):
        self.make_stale()
        self.admin("-recover", "-force")
        obstacle = self.set_aside() / "volume-0"
        obstacle.touch()
        self.keep_only(0, 2)
        before = tree(self.store / "volume-0")
        self.assertIn("volume-0 on", self.fs("-mkdir", "/later").stderr)
        self.assertEqual(tree(self.store / "volume-0"), before)
        obstacle.unlink()
        self.keep_only(0, 1, 2)
        self.fs("-mkdir", "/last")
        self.assertEqual(self.cat_set_aside("/f"), b"new\n")
        self.assert_sound()

    def test_a_volume_on_a_disk_of_its_own_is_copied(self):
        self.make_stale()
        self.admin("-recover", "-force")
        (self.store / "volume-0").mkdir()
        mount = "mount -t tmpfs -o mode=700 tmpfs store/volume-0"
        if subprocess.run(["unshare", "-rm", *mount.split()], cwd=self.dir).returncode:
            self.skipTest("this user cannot mount a tmpfs in a namespace")
        script = f'set -e; {mount}; cp -a away/volume-0/. store/volume-0; "$0" fs -mkdir /later'
        self.finish(self.start_command(["unshare", "-rm", "sh", "-c", script, FARO]))
        self.assertEqual(self.cat_set_aside("/f"), b"new\n")


class Served(Volumes, StoreMixin, ServerTest):
    def test_a_server_refuses_until_the_volumes_are_back(self):
        self.make_stale()
        server = self.serve()
        self.assert_refused("submit", "run", "wordcount", "--quiet", "faro:///f", "out")
        self.assert_refused("fs", "-cat", "/f")
        run = self.fs("--allow-stale", "-cat", "/f")
        self.assertEqual((run.stdout, run.stderr.count(STALE)), ("old\n", 1))
        self.assertEqual(self.fsck(status=1)["status"], "stale")
        self.assert_refused("fs", "-cat", "/f")
        run = self.faro("submit", "run", "wordcount", "--allow-stale", "faro:///f", "out", status=2)
        self.assertIn("faro serve", run.stderr)
        self.keep_only(0, 1, 2)
        wait_until(lambda: self.start("fs", "-cat", "/f").wait().stdout == "new\n", "the new content")
        self.stop(server)

    def test_a_server_that_allows_it_warns_each_client(self):
        self.make_stale()
        server = self.serve("--allow-stale")
        for flag in "--quiet", "--json":
            self.assertIn(STALE, self.faro("submit", "run", "wordcount", flag, "faro:///f", flag[2:]).stderr)
            self.assertEqual(parts(self.dir / flag[2:]), {"part-r-00000": b"old\t1\n"})
        self.assertIn(STALE, self.fs("-cat", "/f").stderr)
        self.assertIn("set aside in", self.admin("-recover", "-force").stdout)
        self.assertEqual(self.faro("submit", "run", "wordcount", "--quiet", "faro:///f", "after").stderr, "")
        self.stop(server)

    def test_a_server_that_loses_its_majority_stops_answering(self):
        server = self.serve(ranks=3)
        self.put("/f", "old\n")
        self.keep_only(0)
        wait_until(lambda: self.start("fs", "-ls", "/").wait().status, "the server to miss them")
        self.assert_refused("fs", "-cat", "/f")
        self.stop(server)


if __name__ == "__main__":
    unittest.main()
