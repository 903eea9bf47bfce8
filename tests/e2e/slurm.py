"""A real Slurm on the hosts of hosts.py. It listens only on their network, and ends with them."""

import shutil
import subprocess

from harness import wait_until
from hosts import LOGIN, PATH, RACKS, why_no_hosts

# Each node claims this much, whatever the machine has.
CORES, MEMORY_MIB = 4, 2000
# Slurm's names are not the hosts' own, as at many sites.
NODES = {host: f"node{host[1:]}" for host in RACKS}

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={login}
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=400
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
TopologyPlugin=topology/tree
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm
SlurmctldLogFile={directory}/slurmctld.log
SlurmdLogFile={directory}/%n.log
NodeName={nodes} NodeHostname={hosts} CPUs={cores} RealMemory={memory}
PartitionName=all Nodes=ALL Default=YES
"""


def why_no_slurm():
    for program in ("slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=PATH):
            return f"{program} is missing: Debian has it in slurm-wlm"
    return why_no_hosts()


class Slurm:
    def __init__(self, hosts):
        self.hosts = hosts
        directory = hosts.shared / ".slurm"
        directory.mkdir()
        (directory / "slurm.conf").write_text(
            CONFIGURATION.format(
                login=LOGIN,
                directory=directory,
                nodes=",".join(NODES.values()),
                hosts=",".join(NODES),
                cores=CORES,
                memory=MEMORY_MIB,
            )
        )
        (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (directory / "topology.conf").write_text(
            "SwitchName=rack1 Nodes=node[1-2]\nSwitchName=rack2 Nodes=node[3-4]\n"
            "SwitchName=top Switches=rack1,rack2\n"
        )
        hosts.profile["SLURM_CONF"] = str(directory / "slurm.conf")
        self.ask("sh", "-c", "mkdir /run/slurm && slurmctld -c")
        wait_until(lambda: "UP" in self.ask("scontrol", "ping", check=False), "slurmctld")
        for host in NODES:
            self.ask("sh", "-c", "mkdir /run/slurm && slurmd", host=host)
        wait_until(lambda: self.ask("sinfo", "-ho", "%D %t") == "4 idle", "the nodes")

    def ask(self, *words, host=LOGIN, check=True):
        command = self.hosts.command(words, host)
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert not check or answer.returncode == 0, f"{words}: {answer.stderr}"
        return answer.stdout.strip()

    def logs(self):
        paths = sorted(self.hosts.shared.glob(".slurm/*.log"))
        return "".join(f"\n{path.name}:\n{path.read_text()[-2000:]}" for path in paths)

    def field(self, job, name):
        """As squeue --Format names it."""
        return self.ask("squeue", "-h", "-t", "all", "-j", job, "-O", f"{name}:200")

    def release(self, job):
        """Waits until the job is requeued, and lifts the hold of two minutes that follows."""
        wait_until(lambda: self.field(job, "State") == "PENDING", "the job to be requeued")
        # A node refuses to launch a job in the second in which it ended it.
        self.ask("scontrol", "update", f"job={job}", "StartTime=now+2")
