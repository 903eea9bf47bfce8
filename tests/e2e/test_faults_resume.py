"""A job that was stopped or lost carries on with --resume, and with --checkpoint keeps its maps."""

import os
import shutil
import signal

from harness import parts, tasks_of, wait_until
from test_faults_base import (
    INPUT,
    LINES,
    MAPS,
    NO_BACKUPS,
    REDUCERS,
    FaultTest,
    job_library,
    lines_of,
    mpi_directories,
)

UNFINISHED = [1, 4]
HOLDS = [f"hold.commit.{task}" for task in UNFINISHED]
CHECKPOINT = ("--checkpoint", "kept")


class ResumeTest(FaultTest):
    def start_and_hold(self, *options, ranks=3):
        self.place(*HOLDS)
        run = self.start_job(*NO_BACKUPS, *options, ranks=ranks)
        self.await_logged("done", REDUCERS - len(UNFINISHED), kind="reduce")
        return run

    def interrupt(self, *options):
        run = self.start_and_hold(*options)
        run.process.send_signal(signal.SIGUSR1)
        self.finish(run, 75)
        self.remove(*HOLDS)

    def resume(self, *options, ranks=0):
        return self.assert_right(self.start_job("--resume", *NO_BACKUPS, *options, ranks=ranks))

    def started(self, kind):
        return sorted(event["task"] for event in self.since_last_epoch("start", kind=kind))

    def snapshot(self):
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
            for path in self.dir.rglob("*")
        }


class Resume(ResumeTest):
    def test_on_more_ranks(self):
        self.interrupt()
        self.resume("--shuffle", "alltoall", ranks=5)
        self.assertEqual(self.started("reduce"), UNFINISHED)

    def test_on_fewer_ranks_after_everything_was_killed(self):
        run = self.start_and_hold()
        directories = mpi_directories(run)
        run.process.send_signal(signal.SIGSTOP)
        run.kill()
        wait_until(lambda: not run.processes(), "all processes to end")
        for directory in directories:
            shutil.rmtree(directory)
        self.remove(*HOLDS)
        self.resume(ranks=2)
        self.assertEqual(self.started("reduce"), UNFINISHED)

    def test_a_map_only_job(self):
        self.place("hold.map.7")
        run = self.start_job(*NO_BACKUPS, ranks=2, reducers=0)
        self.await_logged("done", MAPS - 1)
        run.process.terminate()
        self.finish(run, 75)
        self.remove("hold.map.7")
        self.assert_right(self.start_job("--resume", ranks=0, reducers=0), reducers=0)
        self.assertEqual(self.started("map"), [7])

    def test_after_a_failure(self):
        self.place("fail.commit.5")
        self.run_job(status=1, ranks=0)
        self.remove("fail.commit.5")
        self.resume()
        self.assertEqual(self.started("reduce"), [5])

    def test_absent_output_starts_afresh_and_finished_output_is_left_alone(self):
        self.resume(ranks=2)
        before = self.snapshot()
        self.assertEqual(self.resume(ranks=2).counter("TOTAL_LAUNCHED_MAPS"), 0)
        self.assertEqual(self.snapshot(), before)

    def test_what_has_changed_is_refused_and_nothing_is_touched(self):
        def assert_refused(complaint, *options, **shape):
            before = self.snapshot()
            self.assertIn(complaint, self.run_job(*options, status=1, **shape).stderr)
            self.assertEqual(self.snapshot(), before)

        self.interrupt()
        assert_refused("--resume carries on", ranks=0)
        assert_refused("code has changed", "--resume", library=job_library("-O0"), ranks=2)
        assert_refused("parameters have changed", "--resume", "-D", "padding=1", ranks=0)
        assert_refused("parameters have changed", "--resume", *CHECKPOINT, reducers=5, ranks=0)
        self.write("in", INPUT.replace(b"00000007", b"00000008"))
        assert_refused("input has changed", "--resume", ranks=0)

    def test_a_deleted_or_truncated_part_is_made_again(self):
        self.interrupt()
        (self.out / "part-r-00000").unlink()
        os.truncate(self.out / "part-r-00003", 100)
        self.resume()
        self.assertEqual(self.started("reduce"), sorted([0, 3, *UNFINISHED]))

    def test_a_torn_log(self):
        self.interrupt()
        log = self.out / ".faro" / "epoch-1" / "events.jsonl"
        text = log.read_bytes()
        torn = self.logged("done", kind="reduce")[-1]["task"]
        log.write_bytes(text[: text.rindex(b'{"event":"done"') + 40])
        self.resume()
        self.assertEqual(self.started("reduce"), sorted([torn, *UNFINISHED]))

    def test_a_damaged_log_is_named(self):
        self.interrupt()
        log = self.out / ".faro" / "epoch-1" / "events.jsonl"
        log.write_bytes(log.read_bytes().replace(b'"task":0', b'"task":2', 1))
        self.assertIn("events.jsonl, line", self.run_job("--resume", status=1, ranks=0).stderr)

    def test_a_random_map_redoes_the_reducers(self):
        self.interrupt("-D", "random=1")
        self.run_job("--resume", "-D", "random=1", ranks=0)
        self.assertEqual(lines_of(parts(self.out)), LINES)

    def test_it_displaces_a_job_that_is_still_running(self):
        first = self.start_and_hold()
        second = self.start_job("--resume", *NO_BACKUPS, ranks=2)
        self.await_logged("epoch", 2)
        first.wait()
        self.assertEqual(first.status, 1)
        self.assertIn("another run has taken over", first.stderr)
        self.remove(*HOLDS)
        self.assert_right(second)
        self.finish(first, 1)
        self.assertEqual(self.started("reduce"), UNFINISHED)

    def test_a_mistaken_one_leaves_a_running_job_alone(self):
        first = self.start_and_hold()
        self.assertEqual(self.start_job("--resume", reducers=2, ranks=0).wait().status, 1)
        self.remove(*HOLDS)
        self.assert_right(first)
        self.assertEqual(len(self.logged("epoch")), 1)


class Checkpoint(ResumeTest):
    def files(self):
        return sorted(path for path in (self.dir / "kept").rglob("*") if path.is_file())

    def restored(self):
        return len(tasks_of(*self.since_last_epoch("done", kind="map", restored=True)))

    def test_maps_are_kept_in_a_file_for_each_slot_until_success(self):
        self.interrupt(*CHECKPOINT)
        self.assertEqual(len(self.files()), 3)
        self.assertEqual(self.files()[0].parent.stat().st_mode & 0o777, 0o700)
        self.place("fail.map")
        run = self.resume(*CHECKPOINT, ranks=2)
        self.assertEqual((self.restored(), run.counter("TOTAL_LAUNCHED_MAPS")), (MAPS, 0))
        self.assertEqual(os.listdir(self.dir / "kept"), [])

    def test_a_damaged_one_is_passed_over(self):
        self.interrupt(*CHECKPOINT)
        flipped, cut, _ = self.files()
        content = bytearray(flipped.read_bytes())
        content[-50] ^= 1
        flipped.write_bytes(content)
        os.truncate(cut, cut.stat().st_size - 1)
        run = self.resume(*CHECKPOINT)
        mapped = [e for e in self.since_last_epoch("done", kind="map") if not e.get("restored")]
        self.assertEqual((len(mapped), run.counter("NUM_FAILED_MAPS")), (2, 0))
        self.assertEqual(self.restored(), MAPS - len(tasks_of(*mapped)))

    def test_a_wiped_directory_only_costs_time(self):
        self.interrupt(*CHECKPOINT)
        (self.dir / "kept").rename(self.dir / "wiped")
        self.assertEqual(self.resume(*CHECKPOINT).counter("TOTAL_LAUNCHED_MAPS"), MAPS)

    def test_it_spares_a_random_job_its_reducers(self):
        self.interrupt(*CHECKPOINT, "-D", "random=1")
        self.run_job("--resume", *CHECKPOINT, "-D", "random=1", ranks=0)
        self.assertEqual(lines_of(parts(self.out)), LINES)
        self.assertEqual(self.started("reduce"), UNFINISHED)

    def test_it_restores_the_maps_of_a_lost_rank(self):
        fault = ("--inject", "kill,rank=1,at=shuffle", "--shuffle", "alltoall")
        run = self.assert_right(self.start_job(*CHECKPOINT, *NO_BACKUPS, *fault))
        self.assertGreater(self.restored(), 0)
        self.assertEqual(len(self.done_maps()) - self.restored(), MAPS)
        self.assertEqual(run.counter("NUM_FAILED_MAPS"), 0)
