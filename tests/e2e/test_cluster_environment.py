"""What ranks on other hosts get of the user's environment, and who else can see it."""

import os
import shutil
import stat
import uuid
from pathlib import Path

from harness import FARO, events, wait_until
from hosts import ADDRESSES, LOGIN
from launchers import LIBFARO, own_program, read_environment
from test_cluster_base import HostsTest, SlurmTest
from test_faults_base import SPLIT_SIZE

ON_TWO_HOSTS = ("-np", 2, "--hosts", "n1,n2")
AWKWARD = {
    "SPACES": "  a  b ",
    "LINES_": "one\ntwo\r\n",
    "QUOTES": "'a' \"b\" \\n \\",
    "SHELL_TEXT": "$(touch ran) `touch ran` ${HOME} ;#&",
    "EQUALS": "a=b=c;d=e",
    "EMPTY": "",
    "BYTES": os.fsdecode(b"\xff\x01\xc3\xa9"),
    "LONG": "x" * 50000,
    "BASH_FUNC_module%%": "() { true\n}",
    "-odd.name": "1",
}


class EnvironmentTest:
    launch = FARO, *ON_TWO_HOSTS

    def start_mappers(self, **variables):
        """They use a program that only the user's PATH leads to, and wait for the file `go`."""
        self.write(
            "bin/note",
            "#!/bin/sh\n"
            f"cat /proc/$$/environ > {self.dir}/$$-$(hostname)\n"
            f"cd {self.dir}; mv $$-$(hostname) seen-$(hostname)\n"
            "until [ -e go ]; do sleep 0.02; done\n",
        ).chmod(0o755)
        variables["PATH"] = f"{self.dir}/bin:{self.hosts.profile['PATH']}"
        job = "streaming", "-input", "in", "-output", "out", "-mapper", "note", "--slots", 1
        settings = [f"{name}={value}" for name, value in variables.items()]
        run = self.start_command(["env", "--", *settings, *self.launch, *job, "--split-size", SPLIT_SIZE])
        seen = {host: self.dir / f"seen-{host}" for host in ("n1", "n2")}
        wait_until(lambda: all(map(Path.exists, seen.values())) or run.process.poll(), "the mappers")
        self.assertIsNone(run.process.poll(), run.process.poll() and run.wait().stderr)
        return run, {host: read_environment(path) for host, path in seen.items()}

    def let_finish(self, run):
        self.write("go", "")
        self.finish(run)

    def environments(self, **variables):
        run, seen = self.start_mappers(**variables)
        self.let_finish(run)
        return seen

    def files_open_to_others(self, directory):
        for path in directory.iterdir():
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode) and mode & 0o011:
                yield from self.files_open_to_others(path)
            elif stat.S_ISREG(mode) and mode & 0o044 and not path.name.startswith("seen-"):
                yield path

    def test_values_arrive_intact_and_no_other_user_sees_them(self):
        secret = uuid.uuid4().hex
        run, seen = self.start_mappers(TOKEN=secret, **AWKWARD)
        for environment in seen.values():
            self.assertEqual({name: environment.get(name) for name in AWKWARD}, AWKWARD)
            self.assertEqual(environment["TOKEN"], secret)
        names, files = set(), [*self.files_open_to_others(self.dir)]
        for host in ADDRESSES:
            for pid, name in self.hosts.processes(host).items():
                names.add(name)
                files.append(Path(f"/proc/{pid}/cmdline"))
            root = Path(f"/proc/{self.hosts.inits[host]}/root")
            files += [*self.files_open_to_others(root / "dev/shm"), *self.files_open_to_others(root / "run")]
            files += self.files_open_to_others(self.hosts.disk(host))
        self.assertTrue({"orted", "prted"} & names and {"mpirun", "mpirun.openmpi", "prterun"} & names, names)
        for path in files:
            try:
                self.assertNotIn(secret.encode(), path.read_bytes(), path)
            except (FileNotFoundError, ProcessLookupError):
                pass
        self.let_finish(run)
        self.assertFalse((self.dir / "ran").exists())


class BySsh(EnvironmentTest, HostsTest):
    def test_what_describes_a_host_stays_there(self):
        for host in LOGIN, "n1":
            self.hosts.disk(host, "/tmp/mine").mkdir()
        local = {"HOSTNAME": "login", "SLURMD_NODENAME": "login", "SSH_AUTH_SOCK": "/tmp/agent"}
        seen = self.environments(TMPDIR="/tmp/mine", HOME=self.dir, **local)
        self.assertEqual([environment.keys() & local for environment in seen.values()], [set()] * 2)
        self.assertEqual([environment["HOME"] for environment in seen.values()], [str(self.dir)] * 2)
        self.assertEqual([environment.get("TMPDIR") for environment in seen.values()], ["/tmp/mine", None])
        self.assertEqual(self.hosts_that_ran("map"), {"n1", "n2"})

    def test_with_mpiruns_own_list_in_the_environment(self):
        seen = self.environments(OMPI_MCA_mca_base_env_list="A;B=listed", A="a", B="b", C="c")
        self.assertEqual([seen["n2"].get(name) for name in "ABC"], ["a", "listed", "c"])

    def test_with_mpiruns_own_list_in_a_file(self):
        self.write(".openmpi/mca-params.conf", "mca_base_env_list = A;B=listed\n")
        seen = self.environments(HOME=self.dir, A="a", C="c")
        self.assertEqual([seen["n2"].get(name) for name in "ABC"], ["a", "listed", "c"])

    def test_a_program_that_needs_the_library_path_to_load(self):
        (self.dir / "version=1").mkdir()
        program = shutil.copy(own_program(), self.dir / "version=1")
        command = "sh", "-c", f'LD_LIBRARY_PATH={LIBFARO} "$@"', "sh", program, *ON_TWO_HOSTS, "in", "out"
        self.finish(self.start_command(command))
        joined = [event["host"] for event in events(self.out) if event["event"] == "rank_joined"]
        self.assertEqual(sorted(joined), ["n1", "n2"])


class UnderSlurm(EnvironmentTest, SlurmTest):
    launch = "salloc", "-N2", FARO, "-np", 2

    def test_each_node_keeps_its_own_name(self):
        self.launch = "sbatch", "--wait", "-N2", self.write("script", f'#!/bin/sh\n{FARO} -np 2 "$@"\n')
        run, seen = self.start_mappers(MINE="1")
        found = [(environment["SLURMD_NODENAME"], environment["MINE"]) for environment in seen.values()]
        self.assertEqual(found, [("node1", "1"), ("node2", "1")])
