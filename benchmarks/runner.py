"""Runs programs in turn on workloads, checks their outputs, and remembers their times."""

import argparse
import os
import shutil
import statistics
from pathlib import Path
from typing import Callable

from harness import RANKS, Command, log, timed, touch_memory
from peers import Program
from workloads import Workload, fingerprint_lines


def faro_program(
    faro: Path, name: str = "Faro", *flags: str, ranks: int = RANKS, file: str = ""
) -> Program:
    def command(job: str, source: Path, output: Path) -> Command:
        return [faro, "-np", str(ranks), "run", file or job, "--quiet", *flags, source, output]

    return Program(name, command)


class Runner:
    def __init__(self, options: argparse.Namespace, outputs: Path) -> None:
        self.cache: Path = options.directory
        self.runs: int = options.runs
        self.output = outputs / "output"
        self.seconds: dict[tuple[Workload, str], list[float]] = {}
        self.answers: dict[Workload, set[str]] = {}

    def title(self, workload: Workload) -> str:
        return f"{workload.title}, {workload.path(self.cache).stat().st_size / 1e6:,.0f} MB"

    def outputs_agree(self, workload: Workload) -> bool:
        return len(self.answers[workload]) == 1

    def run(
        self, workload: Workload, program: Program, timer: Callable[[Command], float] = timed
    ) -> float:
        source = workload.input(self.cache)
        if workload not in self.answers:
            self.answers[workload] = {fingerprint_lines([source])[0]} if workload.sorts else set()
        command = program.command(workload.job, source, self.output)
        os.sync()  # so that no run pays for what the one before left to write
        touch_memory(workload.size)
        seconds = timer(command)
        answer = workload.fingerprint(self.output)
        shutil.rmtree(self.output)
        self.answers[workload].add(answer)
        log(f"{self.title(workload)}: {program.name} {seconds:.2f} s [{answer}]")
        return seconds

    def medians(self, workload: Workload, *programs: Program) -> list[float]:
        """The programs take turns. One that an earlier section has timed does not run again."""
        times = [self.seconds.setdefault((workload, program.name), []) for program in programs]
        for turn in range(self.runs):
            for program, seconds in zip(programs, times):
                if len(seconds) == turn and not (program.slow and turn):
                    seconds.append(self.run(workload, program))
        return [statistics.median(seconds) for seconds in times]
