"""A worker is killed or stopped in each phase of a job, and the answer stays the same."""

import os
import signal

from harness import parts, tasks_of, wait_until
from test_faults_base import (
    BULKY,
    IMPATIENT,
    LINES,
    MAPS,
    NO_BACKUPS,
    REDUCERS,
    RESTARTS,
    SPILLING,
    FaultTest,
    has_ended,
    in_place_only,
    lines_of,
    mpirun_of,
    send,
    starting_ranks,
)

VICTIM = 2


class LostWorker:
    def assert_survived(self, run, *options, **shape):
        self.assert_right(run, *options, **shape)
        self.assert_recovered_from(VICTIM)

    def lose_victim(self, run):
        self.strike(run, VICTIM, self.signal)
        self.await_loss(VICTIM)

    def test_during_start_up(self):
        self.place("hold.plan")
        run = self.start_job(*IMPATIENT)
        os.kill(wait_until(lambda: starting_ranks(run).get(VICTIM), "the rank"), self.signal)
        self.remove("hold.plan")
        self.assert_right(run)

    def test_during_planning(self):
        self.place("hold.plan", "hold.reduce")
        run = self.start_job(*self.options)
        self.await_waiters("plan")
        mpirun = mpirun_of(run)
        self.strike(run, VICTIM, self.signal)
        self.remove("hold.plan")
        if RESTARTS:
            wait_until(lambda: mpirun_of(run) not in (mpirun, None), "a second mpirun")
        else:
            self.await_loss(VICTIM)
        self.remove("hold.reduce")
        self.assert_right(run)

    def test_during_maps(self):
        self.place("hold.map")
        run = self.start_job(*self.options)
        self.await_waiters("map", 4)
        self.lose_victim(run)
        self.remove("hold.map")
        self.assert_survived(run)

    def test_during_a_map_only_job(self):
        self.place("hold.map")
        run = self.start_job(*self.options, reducers=0)
        self.await_waiters("map", 4)
        self.lose_victim(run)
        self.remove("hold.map")
        self.assert_survived(run, reducers=0)

    def lose_while_data_moves(self, *options):
        """The victim has the last map, so the others are after its output when it goes."""
        self.place(f"hold.map.rank{VICTIM}", "hold.reduce")
        run = self.start_job(*self.options, *NO_BACKUPS, *SPILLING, *options)
        self.await_done_maps(MAPS - 1)
        victim = run.ranks()[VICTIM]
        self.remove(f"hold.map.rank{VICTIM}")
        self.await_logged("start", kind="reduce")
        os.kill(victim, self.signal)
        self.await_loss(VICTIM)
        self.remove("hold.reduce")
        self.assert_survived(run, *BULKY)

    def test_during_the_pull(self):
        self.lose_while_data_moves()

    def test_during_the_rounds_of_an_alltoall(self):
        self.lose_while_data_moves("--shuffle", "alltoall")

    def test_as_an_alltoall_begins(self):
        fault = f"{self.injected},rank={VICTIM},at=shuffle"
        run = self.start_job(*self.options, *BULKY, "--shuffle", "alltoall", "--inject", fault)
        self.assert_survived(run, *BULKY)
        self.assertNotRegex(run.stderr, "PMIX ERROR: BAD-PARAM|NBC_Progress")

    def test_during_reducers(self):
        self.place("hold.reduce")
        run = self.start_job(*self.options)
        self.await_waiters("reduce", 4)
        self.lose_victim(run)
        self.remove("hold.reduce")
        self.assert_survived(run)


class KilledWorker(LostWorker, FaultTest):
    signal, injected, options = signal.SIGKILL, "kill", ()

    def test_its_executor_dies_with_it(self):
        self.place(f"hold.map.rank{VICTIM}", "hold.reduce")
        run = self.start_job(*NO_BACKUPS)
        (waiter,) = self.await_waiters("map")
        self.lose_victim(run)
        wait_until(lambda: has_ended(waiter.pid), "the executor to end")
        self.remove(f"hold.map.rank{VICTIM}", "hold.reduce")
        self.assert_survived(run)

    def test_all_workers_at_once(self):
        self.place("hold.reduce")
        run = self.start_job()
        self.await_waiters("reduce", 4)
        for rank, pid in run.ranks().items():
            if rank:
                os.kill(pid, signal.SIGKILL)
        for rank in 1, 2, 3:
            self.await_loss(rank)
        self.remove("hold.reduce")
        self.assert_survived(run)


class StoppedWorker(LostWorker, FaultTest):
    signal, injected, options = signal.SIGSTOP, "pause", IMPATIENT

    def test_one_that_wakes_in_time_stays(self):
        self.place("hold.map")
        run = self.start_job(*NO_BACKUPS)
        self.await_waiters("map", 4)
        victim = self.strike(run, VICTIM, signal.SIGSTOP)
        self.remove("hold.map")
        (span,) = self.await_logged("start", rank=VICTIM)
        self.await_done_maps(MAPS - len(tasks_of(span)))
        os.kill(victim, signal.SIGCONT)
        self.assert_right(run)
        self.assertEqual(self.lost_ranks(), set())
        self.assertEqual(run.counter("TOTAL_LAUNCHED_MAPS"), MAPS)

    @in_place_only
    def test_one_that_wakes_too_late_leaves(self):
        self.place("hold.map", "hold.reduce")
        run = self.start_job(*IMPATIENT)
        self.await_waiters("map", 4)
        victim = self.strike(run, VICTIM, signal.SIGSTOP)
        self.remove("hold.map")
        self.await_loss(VICTIM)
        os.kill(victim, signal.SIGCONT)
        wait_until(lambda: has_ended(victim), "the rank to leave")
        self.remove("hold.reduce")
        self.assert_survived(run)
        self.assertEqual(self.logged("done", rank=VICTIM), [])


class Reruns(FaultTest):
    def lose_a_finished_map_after_a_commit(self, *options):
        """The last reducer is at home on the victim, so it starts again without any input."""
        self.place("hold.reduce")
        run = self.start_job(*NO_BACKUPS, *options, reducers=REDUCERS)
        victim = self.await_waiters("reduce", 4)[-1].rank
        self.place(f"hold.commit.rank{victim}")
        self.remove("hold.reduce")
        self.await_logged("done", REDUCERS - 1, kind="reduce")
        self.assertTrue(self.logged("done", kind="map", rank=victim))
        self.strike(run, victim, signal.SIGKILL)
        self.await_loss(victim)
        self.remove(f"hold.commit.rank{victim}")
        return run

    def test_counters_count_a_map_that_ran_twice_once(self):
        run = self.assert_right(self.lose_a_finished_map_after_a_commit())
        self.assertGreater(len(self.done_maps()), MAPS)
        self.assertEqual(run.counter("LINES"), len(LINES))
        self.assertEqual(len(self.logged("done", kind="reduce")), REDUCERS)

    def test_a_random_map_that_runs_again_redoes_the_reducers(self):
        run = self.finish(self.lose_a_finished_map_after_a_commit("-D", "random=1"))
        self.assertTrue(self.logged("redo_reducers"))
        self.assertEqual(lines_of(parts(self.out)), LINES)
        self.assertEqual(run.counter("REDUCE_OUTPUT_RECORDS"), len(LINES))

    def damage_scratch(self, *options):
        self.place(f"hold.map.{MAPS - 1}")
        run = self.start_job(*NO_BACKUPS, *SPILLING, "--max-attempts", 1, *options, ranks=2)
        self.await_all_spans_but(MAPS - 1)
        damaged = 0
        for pid in run.ranks().values():
            for entry in os.scandir(f"/proc/{pid}/fd"):
                if "faro-scratch" in os.readlink(entry):
                    with open(entry, "r+b", buffering=0) as scratch:
                        for offset in range(100, os.stat(entry).st_size, 1 << 18):
                            damaged += os.pwrite(scratch.fileno(), b"damage", offset)
        self.assertTrue(damaged)
        self.remove(f"hold.map.{MAPS - 1}")
        self.assert_right(run, *BULKY)
        self.assertGreater(run.counter("TOTAL_LAUNCHED_MAPS"), MAPS)

    def test_damaged_scratch_runs_the_maps_again(self):
        self.damage_scratch()

    def test_damaged_scratch_under_alltoall(self):
        self.damage_scratch("--shuffle", "alltoall")

    def test_a_rank_that_keeps_failing_gets_no_more(self):
        self.place(f"fail.map.rank{VICTIM}", f"fail.reduce.rank{VICTIM}")
        run = self.assert_right(self.start_job("-D", "map.wait=500"))
        (ban,) = self.logged("rank_banned")
        self.assertEqual(ban["rank"], VICTIM)
        later = [e for e in self.logged("start", rank=VICTIM) if e["time"] > ban["time"]]
        self.assertEqual(later, [])
        self.assertGreaterEqual(run.counter("NUM_FAILED_MAPS"), 3)

    def test_a_rank_whose_spawner_dies_drops_out(self):
        self.place("hold.map")
        run = self.start_job()
        self.await_waiters("map", 4)
        for pid, (name, environment) in run.processes().items():
            if name == "faro-spawner" and environment["OMPI_COMM_WORLD_RANK"] == str(VICTIM):
                send(pid, signal.SIGKILL)
        self.await_loss(VICTIM)
        self.remove("hold.map")
        self.assert_right(run)
