"""Hosts that seem to have a fabric: its devices are in their /sys, and UCX runs over their TCP."""

import signal
import unittest

from doctor_harness import PATIENT_DOCTOR
from harness import FARO
from hosts import ADDRESSES, LOGIN, RACKS
from test_cluster_base import LIMIT_WITH_HUNG_START, IS_MPI_4, ON_ALL_HOSTS, HostsTest
from test_transport import ANY_UCX, needs_ucx

TWO_HOSTS = ("-np", 2, "--hosts", "n1,n2")
INFINIBAND = "infiniband/mlx5_0/ports/1/state", "4: ACTIVE"
UNPLUGGED = "infiniband/mlx5_0/ports/1/state", "1: DOWN"
SLINGSHOT = "cxi/cxi0/dev", "0:0"
# Debian's own file of settings turns UCX off.
ALLOWS_UCX = {"OMPI_MCA_pml": "^cm"} if IS_MPI_4 else {}

only_mpi_5 = unittest.skipIf(IS_MPI_4, "Open MPI 4 is started alike for every transport")


class FabricTest(HostsTest):
    def equip(self, hosts, device=INFINIBAND):
        """The rest of /sys/class is hidden, but for the network interfaces."""
        script = """mkdir /run/class; cp -a /sys/class/net /run/class; mkdir -p "/run/class/${1%/*}"
            echo "$2" >"/run/class/$1"; mount --bind /run/class /sys/class"""
        for host in hosts:
            self.finish(self.start_on(host, ["sh", "-ec", script, "sh", *device]))

    def let_ucx_use_tcp(self):
        """It reads of the interfaces in /sys, which must be the host's own for that."""
        for host in ADDRESSES:
            self.finish(self.start_on(host, ["mount", "-t", "sysfs", "none", "/sys"]))
        self.hosts.profile.update(ANY_UCX, **ALLOWS_UCX, UCX_NET_DEVICES="eth0")

    def count_starts(self):
        """Each start of mpirun reaches n1 once."""
        self.write("shell", '#!/bin/sh\n[ $1 = n1 ] && echo >>starts\nexec /run/remote-shell "$@"\n').chmod(0o755)
        return [f"{name}={self.dir}/shell" for name in ("OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent")]

    def assert_runs_on(self, name, recovery, *options, starts=1, **more):
        run = self.start_command(["env", *self.count_starts(), FARO, *TWO_HOSTS, *options, *self.job()])
        transport = self.assert_right(run).json["transport"]
        del transport["components"]
        self.assertEqual(transport, {"name": name, "recovery": recovery, **more})
        self.assertEqual(len((self.dir / "starts").read_text()), 1 if IS_MPI_4 else starts)
        self.assertNotIn("faro:", run.stderr)


@needs_ucx
class Choice(FabricTest):
    def test_a_fabric_is_kept(self):
        self.let_ucx_use_tcp()
        self.equip([LOGIN, "n1", "n2"])
        self.assert_runs_on("UCX", "restart")

    def test_also_from_a_login_host_without_one(self):
        self.let_ucx_use_tcp()
        self.equip(["n1", "n2"], SLINGSHOT)
        self.assert_runs_on("UCX", "restart", starts=2)

    def test_the_doctor_sees_what_a_job_gets(self):
        self.let_ucx_use_tcp()
        self.equip(["n1", "n2"], SLINGSHOT)
        said = self.faro(*TWO_HOSTS, *PATIENT_DOCTOR).stdout
        self.assertRegex(said, r"transport +UCX \(pml=ucx\)(?s:.*) by a restart")

    def test_in_place_does_without_it_and_says_so(self):
        self.let_ucx_use_tcp()
        self.equip([LOGIN, "n1", "n2"])
        self.assert_runs_on("TCP", "in-place", "--recovery", "in-place", idle_device="mlx5_0")
        self.assertIn("TCP, not the hosts' fabric (mlx5_0)", self.faro("report", "out").stdout)

    def test_one_that_mpi_cannot_use_costs_no_survival(self):
        self.equip([LOGIN, "n1", "n2"], SLINGSHOT)
        self.assert_runs_on("TCP", "in-place", starts=2, idle_device="cxi0")

    def test_a_port_that_is_down_is_none(self):
        self.equip([LOGIN, "n1", "n2"], UNPLUGGED)
        self.assert_runs_on("TCP", "in-place")

    @only_mpi_5
    def test_a_file_of_settings_can_ask_for_one(self):
        self.let_ucx_use_tcp()
        self.hosts.profile["OMPI_MCA_mca_base_param_files"] = str(self.write("site.conf", "pml = ucx\n"))
        self.assert_runs_on("UCX", "restart")

    @only_mpi_5
    def test_or_rule_it_out(self):
        self.let_ucx_use_tcp()
        self.equip([LOGIN, "n1", "n2"], SLINGSHOT)
        self.hosts.profile["OMPI_MCA_mca_base_param_files"] = str(self.write("site.conf", "pml = ^ucx,cm\n"))
        self.assert_runs_on("TCP", "in-place", idle_device="cxi0")

    @only_mpi_5
    def test_hosts_that_cannot_agree_on_it_fall_back_aloud(self):
        self.let_ucx_use_tcp()
        self.equip([LOGIN, "n1"])
        self.finish(self.start_on("n2", ["mount", "-t", "tmpfs", "none", "/sys/class"]))
        run = self.assert_right(self.start_job(placement=TWO_HOSTS).wait(LIMIT_WITH_HUNG_START))
        self.assertIn("so TCP is tried", run.stderr, run.stdout)
        self.assertEqual(run.json["transport"]["name"], "TCP")


@needs_ucx
class Losses(FabricTest):
    def lose(self, fault, hosts_left):
        self.let_ucx_use_tcp()
        self.equip(ADDRESSES)
        self.place("hold.reduce")
        run = self.start_job("--rank-timeout", "2s", placement=ON_ALL_HOSTS)
        self.await_waiters("reduce", 4)
        fault()
        self.await_launches(2)
        self.remove("hold.reduce")
        self.assertEqual(self.assert_right(run).json["transport"]["name"], "UCX")
        self.assertEqual({event["host"] for event in self.since_last_epoch("rank_joined")}, hosts_left)
        self.assertEqual([event["status"] for event in self.logged("end")], ["succeeded"])

    def test_a_killed_worker(self):
        self.lose(lambda: self.signal_rank("n3", signal.SIGKILL), {*RACKS})

    def test_a_stopped_master(self):
        self.lose(lambda: self.signal_rank("n1", signal.SIGSTOP), {*RACKS})

    def test_a_killed_host(self):
        self.lose(lambda: self.hosts.kill("n3"), {*RACKS} - {"n3"})

    def test_a_cut_link(self):
        self.lose(lambda: self.hosts.cut("n3"), {*RACKS} - {"n3"})
