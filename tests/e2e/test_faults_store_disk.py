"""The store on a disk that is slow, or stands still for longer than a rank may."""

import os
import unittest

from harness import parts, wait_until
from slow_files import SlowFiles
from test_faults_base import FaultTest, fault_free_answer, job_arguments, record_counters
from test_serve_base import ServerTest
from test_store_base import SMALL_BLOCKS, StoreMixin, StoreTest, tree

# FARO_TEST_STALL=60 tries a stall that also outlasts the lease and the default timeouts.
STALL_S = int(os.environ.get("FARO_TEST_STALL", 4))
LIMIT = 60 + STALL_S
IMPATIENT = ("--rank-timeout", "2s")
LEASE_S = 10


class StallMixin(StoreMixin):
    def stall_at(self, call="", name=""):
        return SlowFiles(self, f"{self.store}/", stall_s=STALL_S, stall_call=call, stall_name=name)

    def assert_nothing_lost(self, run, slow, volumes):
        self.assertTrue(slow.has_stalled)
        self.assertNotRegex(run.stderr, "lost|takes no more|left out|damaged|no volume")
        self.assertEqual(slow.calls_on_loop, [])
        self.assertEqual(len(list(self.store.glob("volume-*"))), volumes)
        self.assert_sound()


class Commands(StallMixin, StoreTest):
    def put_through_stall(self, call, name):
        files = self.put_tree(ranks=3)
        slow = self.stall_at(call, name)
        words = *IMPATIENT, *SMALL_BLOCKS, "-put", "tree", "/again"
        run = self.fs(*words, ranks=3, env=slow.env, limit=LIMIT)
        self.assert_nothing_lost(run, slow, 3)
        self.assertEqual((self.get("/tree"), self.get("/again")), (files, files))

    def test_a_stall_while_the_volumes_are_claimed(self):
        self.put_through_stall("rename", "/epoch-")

    def test_a_stall_while_a_replica_is_written(self):
        self.put_through_stall("write", "/incoming/")

    def test_a_stall_while_an_edit_is_synced(self):
        self.put_through_stall("sync", "/journal/edits-")

    def test_a_stall_while_a_replica_is_read(self):
        files = self.put_tree(ranks=3)
        slow = self.stall_at("read", "/blocks/")
        run = self.fs(*IMPATIENT, "-get", "/tree", "got", ranks=3, env=slow.env, limit=LIMIT)
        self.assertEqual(tree(self.dir / "got"), files)
        self.assert_nothing_lost(run, slow, 3)

    def test_one_slow_volume_is_waited_for(self):
        files = self.put_tree(ranks=3)
        slow = SlowFiles(self, self.store / "volume-1", 2, STALL_S, "sync", "/incoming/")
        words = *IMPATIENT, *SMALL_BLOCKS, "-put", "tree", "/again"
        self.assert_nothing_lost(self.fs(*words, ranks=3, env=slow.env, limit=LIMIT), slow, 3)
        self.assertEqual(self.get("/again"), files)

    def test_a_writer_keeps_its_lease_through_a_stall(self):
        """The second writer's disk comes back first, and shows a lease that has run out."""
        self.put_tree(ranks=3)
        before = len(self.replicas())
        first_disk, second_disk = (SlowFiles(self, f"{self.store}/", stall_s=LEASE_S + s) for s in (1.3, 1))
        first, pipe = self.start_piped_put("/piped", *SMALL_BLOCKS, env=first_disk.env)
        pipe.write(bytes(2 << 20))
        wait_until(lambda: len(self.replicas()) > before, "the first writer")
        first_disk.begin_stall()
        second_disk.begin_stall()
        self.assertIn("another writer", self.fs("-mkdir", "/second", env=second_disk.env, status=1).stderr)
        pipe.close()
        self.finish(first)
        self.assertEqual((self.names(), self.cat("/piped")), (["/piped", "/tree"], bytes(2 << 20)))


class Job(StallMixin, FaultTest):
    def run_through_stall(self, call, name):
        self.fs("-D", "dfs.blocksize=1600", "-put", "in", "/", ranks=4)
        slow = self.stall_at(call, name)
        *words, _, _ = job_arguments(*IMPATIENT)
        run = self.faro("-np", 4, *words, "faro:///in", "faro:///out", env=self.env | slow.env, limit=LIMIT)
        self.assertIn("_SUCCESS", self.get("/out"))
        self.assertTrue(parts(self.dir / "got") == fault_free_answer().parts, "the output differs")
        self.assertEqual(record_counters(run), fault_free_answer().counters)
        self.assert_nothing_lost(run, slow, 4)

    def test_a_stall_while_the_input_is_read(self):
        self.run_through_stall("read", "/blocks/")

    def test_a_stall_while_an_edit_is_synced(self):
        self.run_through_stall("sync", "/journal/edits-")


class Server(StallMixin, ServerTest):
    def test_commands_wait_for_a_server_whose_disk_stalls(self):
        slow = self.stall_at("write", "/incoming/")
        server = self.start("-np", 3, "serve", *IMPATIENT, env=slow.env)
        self.wait_for_ready(server)
        self.write("words", "a b a\n")
        self.fs("-put", "words", "/", limit=LIMIT)
        self.faro("submit", "run", "wordcount", "faro:///words", "counts")
        self.check_word_count("counts")
        self.stop(server)
        self.assert_nothing_lost(server, slow, 3)


if __name__ == "__main__":
    unittest.main()
