"""Jobs on four hosts that share only a directory, and a network."""

import os
import shutil
import signal
import tarfile
import unittest

from harness import FARO, parts, wait_until
from hosts import LOGIN, RACKS
from test_cluster_base import IS_MPI_4, ON_ALL_HOSTS, HostsTest
from test_faults_base import JOB_SOURCE, LINES, MAPS, SPILLING, SPLIT_SIZE, job_arguments

TWO_ON_EACH = ("-np", 8, "--hosts", ",".join(f"{host}:2" for host in RACKS))
SHELL_WITH_ONE_BAD_START = """#!/bin/sh
[ $1 = n3 ] && rm bad-start 2>/dev/null && shift && set -- n3 'export TMPDIR=/proc/none;' "$@"
exec /run/remote-shell "$@"
"""


class Jobs(HostsTest):
    def run_on_every_host(self, arguments, ranks=4):
        self.place("hold.map")
        run = self.start(*arguments)
        self.await_waiters("map", ranks)
        self.remove("hold.map")
        return run

    def test_a_host_cannot_read_anothers_files(self):
        self.finish(self.start_command(["touch", "/tmp/own", "/dev/shm/own", "shared"]))
        look = "ls /tmp/own /dev/shm/own shared 2>/dev/null; true"
        run = self.finish(self.start_on("n1", ["sh", "-c", look]))
        self.assertEqual(run.stdout, "shared\n")

    def test_each_exchange_with_map_output_on_private_disks(self):
        for exchange in ("pull", "alltoall", "hierarchical"):
            with self.subTest(exchange):
                shutil.rmtree(self.out, ignore_errors=True)
                job = self.job(*SPILLING, "--shuffle", exchange)
                self.assert_right(self.run_on_every_host([*TWO_ON_EACH, *job], 8), *SPILLING)
                self.assertEqual(self.hosts_that_ran("map"), set(RACKS))

    def test_a_c_job_that_only_the_first_host_can_read(self):
        shutil.copy(JOB_SOURCE, self.hosts.disk("n1", "/tmp/job.c"))
        job = job_arguments(library="/tmp/job.c")
        self.assert_right(self.run_on_every_host([*ON_ALL_HOSTS, *job]))
        self.assertEqual(self.hosts_that_ran("map"), set(RACKS))

    def test_a_named_file_of_which_each_host_has_its_own_version(self):
        for host in RACKS:
            self.hosts.disk(host, "/tmp/own").write_text(f"{host}\n")
        self.write(
            "map.sh",
            f"touch {self.gates}/$(hostname)\n"
            f"until [ $(ls {self.gates} | wc -l) = 4 ]; do sleep 0.02; done\ncat $1\n",
        )
        self.faro(
            *(*ON_ALL_HOSTS, "streaming", "-input", "in", "-output", "out", "--slots", 1),
            *("-mapper", "sh map.sh /tmp/own", "--split-size", SPLIT_SIZE),
        )
        self.assertEqual(set(parts(self.out)["part-00000"].decode().split()), set(RACKS))

    def test_shipped_files_that_only_the_first_host_can_read(self):
        disk = self.hosts.disk("n1")
        (disk / "map.sh").write_text(
            f"touch {self.gates}/$(hostname)\n"
            f"until [ $(ls {self.gates} | wc -l) = 4 ]; do sleep 0.02; done\n"
            'echo "$(cat table kit/tool) $(wc -l)"\n'
        )
        (disk / "table").write_text("shipped ")
        with tarfile.open(disk / "kit.tar.gz", "w:gz") as archive:
            archive.add(self.write("tool", "unpacked"), "tool")
        self.faro(
            *(*ON_ALL_HOSTS, "streaming", "-input", "in", "-output", "out", "--slots", 1),
            *("-files", "/tmp/map.sh,/tmp/table", "-archives", "/tmp/kit.tar.gz#kit"),
            *("-mapper", "sh map.sh", "--split-size", SPLIT_SIZE),
        )
        lines = parts(self.out)["part-00000"].splitlines()
        self.assertEqual([line.split()[:2] for line in lines], [[b"shipped", b"unpacked"]] * MAPS)
        self.assertEqual(sum(int(line.split()[2]) for line in lines), len(LINES))

    def test_input_on_the_login_hosts_disk_is_named(self):
        shutil.copy(self.dir / "in", self.hosts.disk(LOGIN))
        run = self.faro(*ON_ALL_HOSTS, "run", "sort", "/tmp/in", "out", status=1)
        self.assertIn("/tmp/in", run.stderr)
        self.assertFalse(self.out.exists())

    def test_output_on_a_private_disk_never_passes_for_whole(self):
        run = self.start(*ON_ALL_HOSTS, *self.job()[:-1], "/tmp/out").wait()
        self.out = self.hosts.disk("n1", "/tmp/out")
        if run.status == 0:
            self.assert_output_right()
        else:
            self.assertIn("/tmp/out", run.stderr)
            self.assertFalse((self.out / "_SUCCESS").exists())

    def test_an_unknown_host_is_an_error(self):
        run = self.faro("-np", 2, "--hosts", "n1,n9", *self.job(), status=1)
        self.assertIn("failed to start", run.stderr)


class Losses(HostsTest):
    def lose(self, fault, *options, gate="reduce", placement=ON_ALL_HOSTS):
        self.place(f"hold.{gate}")
        run = self.start_job(*SPILLING, "--rank-timeout", "2s", *options, placement=placement)
        self.await_waiters(gate, 4)
        fault()
        self.remove(f"hold.{gate}")
        return self.assert_right(run, *SPILLING)

    def test_the_masters_host_loses_power_during_the_maps(self):
        self.lose(lambda: (self.hosts.cut("n1"), self.hosts.kill("n1")), gate="map")
        self.assertNotIn("n1", self.hosts_that_ran("reduce"))

    def test_a_cut_link_before_a_collective(self):
        self.lose(lambda: self.hosts.cut("n2"), "--shuffle", "alltoall", gate="map")
        self.assertEqual(self.lost_ranks(), {1})

    def test_a_master_that_is_cut_off_but_still_sees_the_output(self):
        self.lose(lambda: self.hosts.cut("n1"))

    def test_a_cut_between_the_racks(self):
        cut = lambda: self.hosts.cut("uplink")
        self.lose(cut, "--shuffle", "hierarchical", gate="map", placement=TWO_ON_EACH)
        self.assertEqual(self.lost_ranks(), {4, 5, 6, 7})

    def test_a_link_that_is_mended_in_time_loses_nothing(self):
        self.place("hold.map")
        run = self.start_job(*SPILLING)
        self.await_waiters("map", 4)
        self.hosts.cut("uplink")
        self.remove("hold.map")
        self.await_done_maps(MAPS // 2)
        self.hosts.mend("uplink")
        self.assert_right(run, *SPILLING)
        self.assertEqual(self.lost_ranks(), set())


class Restarts(HostsTest):
    def restart(self, fault, *options, variables=()):
        self.place("hold.map")
        run = self.start_command(["env", *variables, FARO, *ON_ALL_HOSTS, "--recovery", "restart", *self.job(*options)])
        self.await_waiters("map", 4)
        fault()
        self.await_launches(2)
        self.remove("hold.map")
        self.assert_right(run)
        return {event["host"] for event in self.since_last_epoch("rank_joined")}

    @unittest.skipUnless(IS_MPI_4, "Open MPI 5 has no directory that its mpiruns share")
    def test_a_host_is_kept_though_open_mpi_once_fails_to_make_its_directory(self):
        """As it does when another mpirun removes the parent at that moment."""
        self.write("shell", SHELL_WITH_ONE_BAD_START).chmod(0o755)
        agents = f"OMPI_MCA_plm_rsh_agent={self.dir}/shell", "OMPI_MCA_orte_leave_session_attached=1"
        hosts = self.restart(lambda: (self.write("bad-start", ""), self.signal_rank("n2", signal.SIGKILL)), variables=agents)
        self.assertFalse((self.dir / "bad-start").exists())
        self.assertEqual(hosts, set(RACKS))

    def test_a_fault_to_inject_may_name_a_rank_that_is_gone(self):
        options = "--rank-timeout", "2s", "--inject", "kill,rank=3,at=shuffle"
        self.assertEqual(self.restart(lambda: self.hosts.kill("n4"), *options), {"n1", "n2", "n3"})
        self.assertEqual(self.logged("inject"), [])


class Server(HostsTest):
    def await_ready(self, server, times):
        """Returns the host that listens."""

        def lines():
            said = os.pread(server.files[0].fileno(), 9999, 0).decode().splitlines()
            return len(said) >= times and said

        words = wait_until(lines, "the server")[-1].replace(",", " ").split()
        (host,) = RACKS.keys() & words
        return host

    def submit(self, host, *options):
        job = [word for word in self.job(*options) if word != "--slots"]
        del job[job.index("--reducers") + 2]
        return self.start_on(host, [FARO, "submit", "--socket", "socket", *job])

    def statuses(self, host):
        listing = self.start_on(host, [FARO, "job", "--socket", "socket", "-list", "--json"])
        return [job["status"] for job in listing.wait().json["jobs"]]

    def test_a_server_outlives_its_first_host(self):
        serve = ("serve", "--socket", "socket", "--slots", 1, "--rank-timeout", "2s")
        server = self.start(*ON_ALL_HOSTS, *serve)
        self.assertEqual(self.await_ready(server, 1), "n1")
        self.place("hold.reduce")
        self.submit("n1")
        self.await_waiters("reduce", 4)
        self.hosts.kill("n1")
        self.remove("hold.reduce")
        self.assertEqual(self.await_ready(server, 2), "n2")
        if not IS_MPI_4:
            # All ranks were started again, and the queue went with the old ones.
            self.submit("n2", "--resume")
        # Not _SUCCESS: the old ranks may have written it, while the server has yet to take the job.
        wait_until(lambda: self.statuses("n2") == ["succeeded"], "the job")
        self.assert_output_right()

        shutil.rmtree(self.out)
        again = self.submit("n2").wait()
        self.assertEqual(again.status, 0, again.stderr)
        self.assert_output_right()
        os.kill(self.launcher(), signal.SIGTERM)
        self.finish(server)
