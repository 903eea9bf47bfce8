"""A rank that waits leaves its core to others. This counts CPU time, which load does not add to."""

import os
import signal
import time

from harness import wait_until
from test_faults_base import BULKY, MAPS, NO_BACKUPS, FaultTest, process_state, send

IDLE_SHARE = 0.05
WINDOW = 1.0
PATIENT = ("--rank-timeout", "10m")


def cpu_seconds(pid):
    user, system = process_state(pid)[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def shares_of_a_core(pids):
    before, began = [cpu_seconds(pid) for pid in pids], time.monotonic()
    time.sleep(WINDOW)
    used = [cpu_seconds(pid) - then for pid, then in zip(pids, before)]
    return [seconds / (time.monotonic() - began) for seconds in used]


class Idle(FaultTest):
    def assert_idle(self, run):
        """Each process has a few windows: work may still be ending in the first, and the kernel's
        ticks are so coarse that in any one window some idle rank may be charged twice its share."""
        names = {pid: name for pid, (name, _) in run.processes().items() if name != "faro-executor"}
        shares = [1.0] * len(names)
        for _ in range(4):
            shares = list(map(min, shares, shares_of_a_core(names)))
            if max(shares) < IDLE_SHARE:
                break
        self.assertLess(max(shares), IDLE_SHARE, list(zip(names.values(), shares)))

    def test_eight_ranks_that_wait_for_a_map(self):
        self.place("hold.map.0")
        run = self.start_job(*NO_BACKUPS, ranks=8, reducers=8)
        self.await_done_maps(MAPS - 1)
        self.assert_idle(run)
        self.remove("hold.map.0")
        self.assert_right(run, reducers=8)

    def assert_idle_while_a_rank_pauses(self, *options, rank):
        fault = ("--inject", f"pause,rank={rank},at=shuffle")
        self.place("hold.reduce")
        run = self.start_job(*NO_BACKUPS, *PATIENT, *BULKY, *fault, *options, ranks=8, reducers=8)
        self.await_logged("inject")
        paused = run.ranks()[rank]
        wait_until(lambda: process_state(paused)[0] == "T", "the pause")
        self.assert_idle(run)
        self.remove("hold.reduce")
        for pid in run.processes():
            if (process_state(pid) or "Z")[0] == "T":
                send(pid, signal.SIGCONT)
        self.assert_right(run, *BULKY, reducers=8)

    def test_a_pull_that_waits_for_a_paused_master(self):
        self.assert_idle_while_a_rank_pauses(rank=0)

    def test_an_alltoall_that_waits_for_a_paused_rank(self):
        self.assert_idle_while_a_rank_pauses("--shuffle", "alltoall", rank=3)

    def test_after_a_death_inside_an_alltoall(self):
        fault = ("--shuffle", "alltoall", "--inject", "kill,rank=2,at=shuffle")
        self.place("hold.reduce")
        run = self.start_job(*NO_BACKUPS, *BULKY, *fault)
        self.await_waiters("reduce", 3)
        self.assert_idle(run)
        self.remove("hold.reduce")
        self.assert_right(run, *BULKY)
