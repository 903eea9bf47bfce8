"""Faro inside a step of Slurm's: in an interactive shell, or below an MPI program."""

import os
import pty
import shutil
import subprocess
import termios
import threading

from harness import events, parts, wait_until
from launchers import LIBFARO, MPIRUN, mpi_parent, own_program, read_environment
from test_cluster_base import SlurmTest

COUNT = "run wordcount --reducers 1 words"


class StepTest(SlurmTest):
    def setUp(self):
        super().setUp()
        self.write("words", "a b a\n")

    def hosts_of(self, output):
        log = events(self.dir / output)
        return sorted(event["host"] for event in log if event["event"] == "rank_joined")

    def assert_counted(self, output, *nodes):
        self.assertEqual(parts(self.dir / output), {"part-r-00000": b"a\t2\nb\t1\n"})
        self.assertEqual(self.hosts_of(output), [f"node{number}" for number in nodes])

    def await_batch_job(self, said):
        self.await_end((self.dir / said).read_text().split()[-1])


class Shell:
    """Types into a command on a terminal."""

    def __init__(self, test, *command):
        self.test, self.said, self.count = test, b"", 0
        self.keyboard, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, 200))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        self.process = subprocess.Popen(test.hosts.command(["setsid", "-wc", *command]), **streams)
        os.close(terminal)
        threading.Thread(target=self.listen, daemon=True).start()
        test.addCleanup(lambda: (self.process.kill(), self.process.wait()))

    def listen(self):
        with open(self.keyboard, "rb", 0) as screen:
            try:
                while text := screen.read(4096):
                    self.said += text
            except OSError:
                pass

    def type(self, line, status=0):
        self.count += 1
        start, sign = len(self.said), self.test.dir / f"status{self.count}"
        os.write(self.keyboard, f"{line}; echo $? > {sign.name}\n".encode())
        try:
            found = wait_until(lambda: sign.exists() and sign.read_text(), line)
            self.test.assertEqual(int(found), status)
        except AssertionError as error:
            raise AssertionError(self.said[start:].decode(errors="replace")) from error

    def leave(self):
        os.write(self.keyboard, b"exit\n")
        self.test.assertEqual(self.process.wait(60), 0)


class InteractiveShell(StepTest):
    def open_shell(self, default, *shape):
        with open(self.dir / ".slurm/slurm.conf", "a") as configuration:
            configuration.write(f"MpiDefault={default}\n")
        self.slurm.ask("scontrol", "reconfigure")
        shell = Shell(self, "srun", *shape, "--pty", "bash", "--norc")
        wait_until(lambda: b"bash-" in shell.said, "the prompt")
        shell.type("env -0 > inherited")
        inherited = read_environment(self.dir / "inherited")
        self.assertEqual("PMIX_RANK" in inherited, default == "pmix")
        self.assertEqual("PMI_RANK" in inherited, default == "pmi2")
        return shell

    def check(self, default):
        shell = self.open_shell(default, "-N2", "--mem", 900)
        shell.type(f"faro {COUNT} alone")
        self.assert_counted("alone", 1)
        shell.type(f"said=$(faro -np 2 {COUNT} two)")
        self.assert_counted("two", 1, 2)
        shell.type("faro fs --store /tmp/store -put words faro:///words")
        shell.type(f"LD_LIBRARY_PATH={LIBFARO} {shutil.copy(own_program(), self.dir)} -np 2 words lines")
        self.assertEqual(self.hosts_of("lines"), ["node1", "node2"])

        shell.type(f"srun --overlap --mpi=pmix sh -c 'faro {COUNT} step; exit'")
        self.assert_counted("step", 1, 2)
        for command in f"faro {COUNT} copies", f"faro -np 2 {COUNT} copies":
            shell.type(f"! srun --overlap --mpi=none {command} 2> refusal")
            self.assertIn("separate copies", (self.dir / "refusal").read_text())
        self.assertFalse((self.dir / "copies").exists())

        shell.type(f"faro sbatch -N3 -- {COUNT} batch > said")
        self.await_batch_job("said")
        self.assertEqual(len(self.hosts_of("batch")), 3)
        self.write("script", f"#!/bin/sh\nfaro {COUNT} script1 && exec faro -np 2 {COUNT} script2\n")
        shell.type("sbatch -N2 script > said")
        self.await_batch_job("said")
        self.assertEqual([len(self.hosts_of(f"script{ranks}")) for ranks in (1, 2)], [1, 2])
        shell.leave()

    def test_with_no_mpi_by_default(self):
        self.check("none")

    def test_with_pmi2_by_default(self):
        self.check("pmi2")

    def test_with_pmix_by_default(self):
        self.check("pmix")

    def test_with_one_task(self):
        shell = self.open_shell("pmi2", "-c2")
        shell.type(f"faro {COUNT} alone && faro -np 2 {COUNT} two")
        self.assert_counted("alone", 1)
        self.assert_counted("two", 1, 1)

    def test_on_one_node_of_a_larger_job(self):
        shell = Shell(self, "salloc", "-N3", "srun", "-N1", "-n1", "--mpi=pmix", "--pty", "bash", "--norc")
        wait_until(lambda: b"bash-" in shell.said, "the prompt")
        shell.type(f"faro -np 3 {COUNT} three")
        self.assert_counted("three", 1, 2, 3)

    def test_ranks_on_a_terminal_are_still_one_job(self):
        command = "srun", "-N2", "--mpi=pmix", "--pty", "sh", "-c", f"faro {COUNT} out; exit"
        self.assertEqual(Shell(self, *command).process.wait(60), 0)
        self.assert_counted("out", 1, 2)


class MpiProgram(StepTest):
    def check(self, *launcher):
        commands = (
            f"faro {COUNT} alone$CALLER",
            f"faro -np 2 {COUNT} two$CALLER",
            f"faro sbatch -N3 -- {COUNT} batch$CALLER > said$CALLER",
        )
        parent = shutil.copy(mpi_parent(), self.dir), "all", " && ".join(commands)
        run = self.start_command([*launcher, *parent]).wait()
        self.assertEqual(run.status, 0, run.stderr)
        for rank in 0, 1:
            self.assert_counted(f"alone{rank}", 1 + rank)
            self.assert_counted(f"two{rank}", 1, 2)
            self.await_batch_job(f"said{rank}")
            self.assertEqual(len(self.hosts_of(f"batch{rank}")), 3)

    def test_under_srun(self):
        self.check("srun", "-N2", "--mpi=pmix")

    def test_under_mpirun(self):
        self.check("salloc", "-N2", MPIRUN, "-np", 2)
