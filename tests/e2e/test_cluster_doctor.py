"""faro doctor on separate hosts that are really sick, and under a real Slurm."""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from doctor_harness import PATIENT_DOCTOR, Diagnosis
from harness import FARO
from hosts import ADDRESSES, LOGIN, ON_DISK, PATH, RACKS
from test_cluster_base import MPIRUN, HostsTest, SlurmTest

LIMIT = 180


def library_of(program, name):
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return Path(re.search(rf"{name}\S* => (\S+)", listing)[1]).resolve()


class OnHosts(Diagnosis):
    def files(self):
        places = [self.hosts.disk(host, str(place)) for host in ADDRESSES for place in ON_DISK]
        places += [Path(f"/proc/{init}/root/dev/shm") for init in self.hosts.inits.values()]
        found = {path for place in places for path in place.iterdir()}
        return found | {path for path in self.dir.glob("*") if not path.match("slurm-*.out")}

    def report(self, *command, status=0):
        before = self.files()
        run = self.finish(self.start_command([*command, "--json"]), status, LIMIT)
        self.assertEqual({path for path in self.files() - before if "faro" in path.name or path.name == "new"}, set())
        return run.json


class Hosts(OnHosts, HostsTest):
    def doctor(self, *options, hosts=RACKS, status=0, variables=()):
        placement = "-np", len(hosts), "--hosts", ",".join(hosts)
        return self.report("env", *variables, FARO, *placement, *PATIENT_DOCTOR, *options, status=status)

    def on(self, host, *command):
        subprocess.run(self.hosts.command(command, host), check=True, stdout=subprocess.DEVNULL)

    def remove_from(self, host, path):
        self.on(host, "mount", "--bind", "/dev/null", Path(path).resolve())

    def test_a_healthy_site_is_left_as_it_was(self):
        before = self.files()
        report = self.doctor()
        self.assert_healthy(report, "in-place")
        self.assertEqual([host["name"] for host in report["hosts"] if "TCP" in host["transport"]], list(RACKS))
        self.assertEqual([len(finding["hosts"]) for finding in report["findings"] if finding["check"] == "scratch"], [4])
        self.assertEqual(self.files(), before)

    def test_scratch_and_directory(self):
        work, scratch = self.dir / "work", "/var/tmp/new/scratch"
        work.mkdir()
        for host in "n2", "n3", "n4":
            self.on(host, "mkdir", "-p", scratch)
        self.on("n2", "mount", "-t", "tmpfs", "-o", "size=64k", "none", scratch)
        self.on("n3", "mount", "-t", "tmpfs", "-o", "noexec", "none", scratch)
        self.on("n4", "mount", "--bind", "-o", "ro", scratch, scratch)
        self.on("n2", "mount", "-t", "tmpfs", "none", work)
        self.on("n3", "mount", "--bind", "-o", "ro", work, work)
        self.on("n4", "mount", "--bind", "-o", "noexec", work, work)
        report = self.doctor("--scratch", scratch, work, status=1)
        self.assert_found(report, "warning", "scratch", "noexec", "where programs may run", ["n3"])
        self.assert_found(report, "warning", "directory", "noexec", "-files", ["n4"])
        self.assert_found(report, "problem", "scratch", "No space left", "has room", ["n2"])
        self.assert_found(report, "warning", "scratch", "is in memory", "local disk", ["n3"])
        self.assert_found(report, "problem", "scratch", "Read-only", "you may write", ["n4"])
        self.assert_found(report, "problem", "directory", "is not shared", "every host mounts", ["n2"])
        self.assert_found(report, "problem", "directory", "cannot be written", "for writing", ["n3"])
        self.assertEqual((len(self.faults(report)), "job" in report, list(work.iterdir())), (7, False, []))

    @unittest.skipUnless(shutil.which("mkfs.ext4", path=PATH) and Path("/dev/loop-control").exists(), "needs mkfs.ext4 and loop devices")
    def test_a_small_disk_that_holds_no_programs(self):
        self.on("n1", "sh", "-ec", "cd /tmp; mkdir small; mkfs.ext4 -q image 16M; mount -o loop,noexec image small")
        report = self.doctor("--scratch", "/tmp/small", hosts=["n1"])
        self.assert_found(report, "warning", "scratch", "/tmp/small has only", "with room", ["n1"])
        self.assert_found(report, "warning", "scratch", "noexec", "where programs may run", ["n1"])
        self.assertEqual((len(self.faults(report)), report["job"]["survived"]), (2, "restart"))

    def test_the_launchers_own_disk_and_a_host_without_a_rank(self):
        report = self.report(FARO, "-np", 2, "--hosts", "n1:2,n2", *PATIENT_DOCTOR, "/var/tmp", status=1)
        self.assert_found(report, "warning", "launcher", "only 1 of the 2 hosts", "a rank for each host")
        self.assert_found(report, "problem", "directory", "/var/tmp is not shared", "every host mounts", ["n1"])

    def test_hosts_that_differ(self):
        other = self.write("other", Path(FARO).read_bytes() + b"\0")
        other.chmod(0o755)
        self.on("n1", "mount", "--bind", other, FARO)
        self.remove_from("n2", re.search(rb"/[\w./+-]*libhdf5[\w.-]*", Path(FARO).read_bytes())[0].decode())
        self.remove_from("n4", shutil.which("cc"))
        self.hosts.profile.update(self.sick_host(), SICK_CLOCK="n3")
        self.hosts._write_remote_shell()
        self.hosts.limit_uplink("100mbit")
        report = self.doctor(status=1)
        self.assert_found(report, "problem", "versions", "another build", "Install one build", ["n1"])
        self.assert_found(report, "warning", "libraries", "HDF5 and NetCDF", "install the library", ["n2"])
        self.assert_found(report, "warning", "clocks", "ahead of the others", "NTP", ["n3"])
        self.assert_found(report, "warning", "compilers", "cannot start cc", "run the .so", ["n4"])
        self.assert_found(report, "warning", "transport", "from n2 carries only", "link checked", ["n3"])
        self.assert_found(report, "warning", "transport", "from n4 carries only", "link checked", ["n1"])

    def test_hosts_on_which_no_rank_starts(self):
        self.remove_from("n2", library_of(FARO, "libxxhash"))
        self.remove_from("n3", FARO)
        report = self.doctor(hosts=["n1", "n2", "n3", "n9"], status=1)
        self.assert_found(report, "problem", "launcher", "libxxhash", "Install that library", ["n2"])
        self.assert_found(report, "problem", "launcher", "faro is missing", "Install one build", ["n3"])
        self.assert_found(report, "problem", "launcher", "cannot start a rank", "ssh HOST", ["n9"])
        self.assertEqual(([host["name"] for host in report["hosts"]], report["job"]["survived"]), (["n1"], "restart"))

    def test_a_host_that_does_not_answer(self):
        self.hosts.cut("n2")
        report = self.doctor("--timeout", "8s", hosts=["n1", "n2"], status=1)
        (fault,) = (fault for fault in self.faults(report) if "n2" in fault["hosts"])
        self.assertEqual((fault["level"], fault["check"]), ("problem", "launcher"))
        self.assertIn("Leave out a host that is down", fault["cure"])

    def test_hosts_that_cannot_reach_each_other(self):
        for host, other in ("n1", "n2"), ("n2", "n1"):
            self.on(host, "ip", "route", "add", "prohibit", ADDRESSES[other])
        report = self.doctor("--timeout", "10s", hosts=["n1", "n2"], status=1)
        self.assert_found(report, "problem", "transport", "do not work together", "btl_tcp_if_include")

    def test_no_mpirun(self):
        self.remove_from(LOGIN, shutil.which(MPIRUN))
        report = self.doctor(status=1)
        self.assert_found(report, "problem", "launcher", "mpirun that Faro was built with", "MPICC=")

    def test_a_fabric_that_is_not_used(self):
        port = "/sys/class/infiniband/mlx5_0/ports/1"
        for host in "n1", "n2":
            script = f"mount -t tmpfs none /sys/class; mkdir -p {port}; echo '4: ACTIVE' > {port}/state"
            self.on(host, "sh", "-ec", f"{script}; echo InfiniBand > {port}/link_layer")
        report = self.doctor(hosts=["n1", "n2"], variables=["OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp"])
        self.assert_found(report, "warning", "transport", "mlx5_0 is not used", "UCX", ["n1", "n2"])


class Slurm(OnHosts, SlurmTest):
    def test_sbatch(self):
        job = self.submit(FARO, "sbatch", "-N2", "-c2", "--", *PATIENT_DOCTOR, "--json")
        self.await_end(job)
        report = json.loads(self.job_output(job))
        self.assert_healthy(report, "in-place")
        self.assertEqual([(host["name"], host["ranks"][0]["memory"]) for host in report["hosts"]], [("node1", 600 << 20), ("node2", 600 << 20)])

    def test_too_little_memory_in_an_allocation(self):
        report = self.report("salloc", "-N2", "-c2", "--mem=40", FARO, "-np", 2, *PATIENT_DOCTOR, status=1)
        self.assert_found(report, "problem", "memory", "needs 32 MiB, and has 30 MiB", "--mem", ["node1", "node2"])
        self.assert_found(report, "problem", "job", "share of memory", "problems above")

    def test_one_rank_in_an_allocation(self):
        report = self.report("salloc", "-N3", FARO, *PATIENT_DOCTOR)
        self.assert_found(report, "warning", "launcher", "only 1 of the 3 hosts", "faro -np N")

    def test_srun(self):
        report = self.report("srun", "--mpi=pmix", "-N3", FARO, *PATIENT_DOCTOR)
        self.assert_found(report, "warning", "launcher", "plain srun", "faro -np N")
        self.assertEqual((len(report["hosts"]), report["job"]["survived"]), (3, "by-hand"))
        if report["hosts"][0]["cores"] < os.cpu_count():
            self.assert_found(report, "warning", "slots", "Slurm grants only 1 of", "--exclusive")
        report = self.report("srun", "--mpi=none", "-N2", FARO, *PATIENT_DOCTOR, status=1)
        self.assert_found(report, "problem", "launcher", "srun --mpi=pmix", "faro -np N")


if __name__ == "__main__":
    unittest.main()
