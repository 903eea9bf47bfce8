"""Four hosts in two racks, and a login host, made of namespaces on this machine.

    login   n1   n2           n3   n4
      └─────┴─┬──┘             └─┬──┘
            rack1 ─── uplink ─── rack2

Each has its own name, address, processes, /dev/shm, and disk for /tmp and /var/tmp. One directory
is shared, as over a storage network that no cut link touches. From the login host, mpirun reaches
the others as through ssh. Nothing here can reach the machine's network, or outlive this process.

As a program, it runs a command on the login host, with the current directory as the shared one.
"""

import argparse
import functools
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from duck import library_path

LOGIN = "login"
RACKS = {"n1": "rack1", "n2": "rack1", "n3": "rack2", "n4": "rack2"}
ADDRESSES = {name: f"10.77.0.{10 + index}" for index, name in enumerate([LOGIN, *RACKS])}
REMOTE_SHELL = "/run/remote-shell"
ON_DISK = (Path("/tmp"), Path("/var/tmp"))
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
UNSHARE = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
NSENTER = ["nsenter", "--net", "--mount", "--uts", "--ipc", "--pid", "--target"]
# A host's first process. It reaps orphans, and ends when its input does.
INIT = ["env", "--ignore-signal=CHLD", "cat"]


@functools.cache
def why_no_hosts() -> str | None:
    if os.geteuid():
        return "making hosts takes root"
    for tool in ("unshare", "nsenter", "ip", "tc"):
        if not shutil.which(tool, path=PATH):
            return f"making hosts takes {tool}, from util-linux or iproute2"
    script = "ip link add switch type bridge && ip link add one type veth peer name other"
    probe = subprocess.run(
        [*UNSHARE, "sh", "-c", script], env={"PATH": PATH}, capture_output=True, text=True
    )
    return f"namespaces are not allowed here: {probe.stderr.strip()}" if probe.returncode else None


def programs() -> list[Path]:
    """What every host must see, even if it lies under /tmp: the sources, the build, MPI and DuckDB."""
    found = [Path(__file__).resolve().parents[2]]
    for variable, levels in (("FARO", 0), ("MPIRUN", 1)):
        if program := shutil.which(os.environ.get(variable, "")):
            found.append(Path(program).resolve().parents[levels])
    if (duckdb := Path(library_path())).is_absolute():
        found.append(duckdb.resolve().parent)
    return found


def descendant(pid: int) -> int:
    while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        pid = int(children[0])
    return pid


class Hosts(ExitStack):
    """`profile` is what a login shell would set on each host."""

    def __init__(self, shared: Path, profile: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.shared = shared.resolve()
        self.profile = {"PATH": PATH, "HOME": "/tmp", **(profile or {})}
        self.inits: dict[str, int] = {}
        with ExitStack() as undo:
            undo.callback(self.close)
            self.disks = Path(tempfile.mkdtemp(prefix="faro-hosts-", dir="/var/tmp"))
            self.callback(shutil.rmtree, self.disks)
            for host in ADDRESSES:
                self._boot(host)
            self._connect()
            for host in ADDRESSES:
                self._furnish(host)
            self._write_remote_shell()
            undo.pop_all()

    def command(self, words: Iterable[object], host: str = LOGIN) -> list[str]:
        """What runs the words on a host, in the shared directory."""
        variables = {
            **self.profile,
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_plm_rsh_agent": REMOTE_SHELL,
            "PRTE_MCA_plm_ssh_agent": REMOTE_SHELL,
            "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
            "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
        }
        settings = [f"{name}={value}" for name, value in variables.items()]
        entry = [*NSENTER, str(self.inits[host]), "env", "-C", str(self.shared), *settings]
        return [*entry, *map(str, words)]

    def disk(self, host: str, path: str = "/tmp") -> Path:
        """Where a host's own file is, seen from outside."""
        return self.disks / host / path.lstrip("/")

    def processes(self, host: str) -> dict[int, str]:
        """The living ones but for its first: pid, as seen from outside -> name."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*") if host in self.inits else ():
            try:
                if (entry / "ns/uts").samefile(f"/proc/{self.inits[host]}/ns/uts"):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
            except OSError:
                pass
        found.pop(self.inits.get(host, 0), None)
        return {pid: name for pid, name in found.items() if name not in ("unshare", "nsenter")}

    def limit_uplink(self, rate: str) -> None:
        """Each way between the racks. The rate is as tc takes it, such as 100mbit."""
        shaper = f"root tbf rate {shlex.quote(rate)} burst 256k latency 50ms"
        self._run(LOGIN, [f"tc qdisc replace dev {end} {shaper}" for end in ("uplink", "downlink")])

    def cut(self, link: str) -> None:
        """A host's link, or "uplink". Packets vanish, and neither end is told."""
        self._run(LOGIN, [f"ip link set {link} nomaster"])

    def mend(self, link: str) -> None:
        self._run(LOGIN, [f"ip link set {link} master {RACKS.get(link, 'rack1')}"])

    def kill(self, host: str) -> None:
        """All its processes at once. Peers see connections close, unless its link was cut first."""
        os.kill(self.inits.pop(host), signal.SIGKILL)

    def _run(self, host: str, lines: list[str]) -> None:
        command = [*NSENTER, str(self.inits[host]), "sh", "-ec", "\n".join(lines)]
        subprocess.run(command, env={"PATH": PATH}, check=True)

    def _boot(self, host: str) -> None:
        within = [*NSENTER, str(self.inits[LOGIN])] if self.inits else []
        pipe = subprocess.PIPE
        command = [*within, *UNSHARE, *INIT]
        init = self.enter_context(
            subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        )
        assert init.stdin and init.stdout and init.stderr
        init.stdin.write(b"\n")
        if not init.stdout.read(1):
            raise OSError(f"{host} did not start: {init.stderr.read().decode()}")
        self.inits[host] = descendant(init.pid)

    def _pid_on_login(self, host: str) -> str:
        status = Path(f"/proc/{self.inits[host]}/status").read_text()
        return status.split("NSpid:")[1].splitlines()[0].split()[-2]

    def _connect(self) -> None:
        lines = [f"ip link add {rack} up type bridge" for rack in ("rack1", "rack2")]
        lines.append("ip link add uplink up master rack1 type veth peer name downlink")
        lines.append("ip link set downlink up master rack2")
        for host, rack in RACKS.items():
            peer = f"peer name eth0 netns {self._pid_on_login(host)}"
            lines.append(f"ip link add {host} up master {rack} type veth {peer}")
        lines.append("ip link add login up master rack1 type veth peer name eth0")
        # The switches share the login host's namespace, and must not answer for its address.
        ports = ["rack1", "rack2", "uplink", "downlink", *ADDRESSES]
        lines += [f"ip link set {port} arp off" for port in ports]
        self._run(LOGIN, lines)

    def _furnish(self, host: str) -> None:
        names = self.disk(host, "/hosts")
        for place in ON_DISK:
            self.disk(host, str(place)).mkdir(parents=True)
        table = {"localhost": "127.0.0.1", **ADDRESSES}
        names.write_text("".join(f"{address} {name}\n" for name, address in table.items()))
        commands: list[list[object]] = [
            ["hostname", host],
            ["ip", "link", "set", "lo", "up"],
            ["ip", "link", "set", "eth0", "up"],
            ["ip", "address", "add", f"{ADDRESSES[host]}/24", "dev", "eth0"],
            ["mount", "--bind", names, "/etc/hosts"],
            ["mount", "-t", "tmpfs", "none", "/run"],
            ["mount", "-t", "tmpfs", "none", "/dev/shm"],
        ]
        for path in sorted({self.shared, *programs()}):
            if any(place in path.parents for place in ON_DISK):
                self.disk(host, str(path)).mkdir(parents=True, exist_ok=True)
                commands.append(["mount", "--bind", path, self.disk(host, str(path))])
        commands += [["mount", "--rbind", self.disk(host, str(place)), place] for place in ON_DISK]
        self._run(host, [shlex.join(map(str, command)) for command in commands])

    def _write_remote_shell(self) -> None:
        """Like ssh, it passes on no variable and no directory, and tells of a death by 255."""
        cases = "".join(f"{host}) init={self._pid_on_login(host)} ;; " for host in RACKS)
        variables = shlex.join(f"{name}={value}" for name, value in self.profile.items())
        text = (
            f"#!/bin/sh\ncase $1 in {cases}*) exit 255 ;; esac\nshift\n"
            f'{shlex.join(NSENTER)} $init env -i -C /tmp {variables} sh -c "$*"\n'
            "exit $(($? > 128 ? 255 : $?))\n"
        )
        # It works from the login host alone, but Open MPI 4 looks for it on every host.
        for init in self.inits.values():
            script = Path(f"/proc/{init}/root{REMOTE_SHELL}")
            script.write_text(text)
            script.chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs a command where hosts n1 to n4 exist.")
    parser.add_argument("--uplink", metavar="RATE", help="between the racks, such as 100mbit")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if reason := why_no_hosts():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with Hosts(Path.cwd()) as hosts:
        if options.uplink:
            hosts.limit_uplink(options.uplink)
        sys.exit(subprocess.run(hosts.command(options.command)).returncode)


if __name__ == "__main__":
    main()
