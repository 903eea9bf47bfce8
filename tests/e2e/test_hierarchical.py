"""Jobs whose exchange goes through gateways. Pretend racks cut this machine into nodes."""

import os
import signal

from harness import FARO
from hosts import Hosts, why_no_hosts
from test_faults_base import (
    BULKY,
    IMPATIENT,
    MAPS,
    NO_BACKUPS,
    SPILLING,
    FaultTest,
    job_arguments,
    job_library,
)

HIERARCHICAL = ("--shuffle", "hierarchical")
GATEWAYS = (*HIERARCHICAL, "--racks", 2)


class Hierarchical(FaultTest):
    def test_on_nodes_of_unequal_size(self):
        self.assert_right(self.start_job(*GATEWAYS, *BULKY, ranks=5), *BULKY)

    def test_through_scratch_to_fewer_reducers_than_ranks(self):
        run = self.start_job(*GATEWAYS, *SPILLING, reducers=2)
        self.assert_right(run, *BULKY, reducers=2)

    def test_on_separate_hosts(self):
        if reason := why_no_hosts():
            self.skipTest(reason)
        library = self.write("job.so", job_library().read_bytes())
        arguments = job_arguments(*HIERARCHICAL, *BULKY, library=library)
        with Hosts(self.dir) as hosts:
            command = hosts.command([FARO, "-np", 6, "--hosts", "n1:3,n2:1,n3:2", *arguments])
            self.assert_right(self.start_command(command), *BULKY)

    def lose_as_it_begins(self, fault, rank, *options):
        inject = ("--inject", f"{fault},rank={rank},at=shuffle")
        self.assert_right(self.start_job(*GATEWAYS, *BULKY, *options, *inject), *BULKY)
        self.assertIn(rank, self.lost_ranks())
        self.assertEqual(self.launches(), 1)

    def test_a_gateway_dies_as_it_begins(self):
        self.lose_as_it_begins("kill", 2)

    def test_a_gateway_stops_as_it_begins(self):
        self.lose_as_it_begins("pause", 1, *IMPATIENT)

    def test_the_master_dies_as_it_begins(self):
        self.lose_as_it_begins("kill", 0)

    def test_a_whole_node_dies_during_the_rounds(self):
        self.place("hold.map.rank1", "hold.reduce")
        run = self.start_job(*GATEWAYS, *NO_BACKUPS, *SPILLING)
        self.await_done_maps(MAPS - 1)
        ranks = run.ranks()
        self.remove("hold.map.rank1")
        self.await_logged("start", kind="reduce")
        for rank in 1, 3:
            os.kill(ranks[rank], signal.SIGKILL)
        self.await_logged("rank_lost", 2)
        self.remove("hold.reduce")
        self.assert_right(run, *BULKY)
        self.assertEqual((self.lost_ranks(), self.launches()), ({1, 3}, 1))
