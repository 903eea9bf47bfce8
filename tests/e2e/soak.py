#!/usr/bin/env python3
"""Sends real signals to random ranks at random times, and checks every run's answer.

FARO names the program, and Open MPI's OMPI_MCA_ variables the transport. A seed fixes each run's
shape, victims and times, but not how the processes interleave.
"""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, namedtuple
from pathlib import Path

from harness import FARO, Run, events, parts, wait_until
from test_faults_base import (
    INPUT,
    LINES,
    REDUCERS,
    fault_free_answer,
    has_ended,
    job_arguments,
    mpirun_of,
    record_counters,
    send,
    starting_ranks,
)

RANK_TIMEOUT = 0.5
MAP_SECONDS, REDUCE_SECONDS, KEYS = 0.25, 0.15, 240
SIZES = {
    "small": (("-D", "padding=0"), ()),
    "bulky": (("-D", "padding=16000"), ()),
    "spilling": (("-D", "padding=32000"), ("--memory", "32M")),
}
# About as many as a job logs. Times are counted in events, so they hit every phase on any machine.
EVENTS_PER_JOB = 32

Blow = namedtuple("Blow", "after_events delay rank kind pause")
Plan = namedtuple("Plan", "ranks shuffle size speculation checkpoint span blows")


def make_plan(chance):
    ranks = chance.randint(2, 5)
    blows = [
        Blow(
            after_events=max(chance.randint(-2, EVENTS_PER_JOB), 0),
            delay=round(chance.uniform(0, 0.03), 3),
            rank=chance.choice([0, *range(ranks)]),
            kind=chance.choice(["kill", "stop", "pause"]),
            pause=round(chance.uniform(0.1, 3) * RANK_TIMEOUT, 3),
        )
        for _ in range(chance.choice([1, 1, 2, 2, 3]))
    ]
    return Plan(
        ranks=ranks,
        shuffle=chance.choice(["pull", "alltoall", "hierarchical"]),
        size=chance.choice(list(SIZES)),
        speculation=chance.choice(["on", "on", "off"]),
        checkpoint=chance.random() < 0.2,
        span=chance.choice(["3s", "3s", "100ms", "0"]),
        blows=sorted(blows),
    )


def command_for(plan):
    job_options, budget = SIZES[plan.size]
    options = [
        *(*job_options, *budget, "--shuffle", plan.shuffle, "--speculation", plan.speculation),
        *("--span", plan.span, "--racks", 2, "--rank-timeout", f"{RANK_TIMEOUT * 1000:.0f}ms"),
        *("-D", f"map.wait={MAP_SECONDS * 1e6 * plan.ranks / len(LINES):.0f}"),
        *("-D", f"reduce.wait={REDUCE_SECONDS * 1e6 * min(plan.ranks, REDUCERS) / KEYS:.0f}"),
        *(("--checkpoint", "kept") if plan.checkpoint else ()),
    ]
    return [FARO, "-np", plan.ranks, *job_arguments(*options)]


class Assailant:
    def __init__(self, run, output, tally):
        self.run, self.output, self.tally = run, output, tally
        self.sleepers = []
        self.mpiruns, self.victims = set(), set()

    def wait_for(self, condition):
        """Or for the run to end. Wakes paused ranks meanwhile."""

        def is_over():
            for sleeper in [sleeper for sleeper in self.sleepers if sleeper[0] < time.monotonic()]:
                self.sleepers.remove(sleeper)
                send(sleeper[1], signal.SIGCONT)
            self.mpiruns.add(mpirun_of(self.run))
            return self.run.process.poll() is not None or condition()

        wait_until(is_over, "the run to go on")

    def logged_lines(self):
        logs = self.output.glob(".faro/epoch-*/events.jsonl")
        return sum(log.read_bytes().count(b"\n") for log in logs)

    def deal(self, blow):
        self.tally["signals planned"] += 1
        self.wait_for(lambda: self.logged_lines() >= blow.after_events and self.run.ranks())
        pid = starting_ranks(self.run).get(blow.rank)
        time.sleep(blow.delay)
        signal_number = signal.SIGKILL if blow.kind == "kill" else signal.SIGSTOP
        if not pid or has_ended(pid) or not send(pid, signal_number):
            return
        self.victims.add(blow.rank)
        if blow.kind == "pause":
            self.sleepers.append((time.monotonic() + blow.pause, pid))
        if (self.output / "_SUCCESS").exists():
            self.tally["signals after the end"] += 1
        elif self.logged_lines():
            self.tally["signals mid-job"] += 1
            self.tally[f"signals mid-job: {blow.kind}"] += 1
        else:
            self.tally["signals during start-up"] += 1


def check(run, output, plan):
    answer = fault_free_answer(*SIZES[plan.size][0])
    has_summary = run.stdout.startswith("{")
    problems = {
        f"status {run.status}": run.status != 0,
        "no _SUCCESS": not (output / "_SUCCESS").exists(),
        "wrong output": parts(output) != answer.parts,
        f"no summary in {run.stdout!r}": not has_summary,
        "wrong counters": run.status == 0 and has_summary and record_counters(run) != answer.counters,
        "processes are left": run.processes(),
    }
    if any(problems.values()):
        names = ", ".join(name for name, found in problems.items() if found)
        raise AssertionError(f"{names}\n{run.stderr}")


def soak_once(plan, directory, tally):
    output = directory / "out"
    (directory / "in").write_bytes(INPUT)
    run = Run(command_for(plan), directory)
    try:
        assailant = Assailant(run, output, tally)
        for blow in plan.blows:
            assailant.deal(blow)
        assailant.wait_for(lambda: False)
        check(run.wait(), output, plan)
    finally:
        run.close()
    epochs = [event for event in events(output) if event["event"] == "epoch"]
    lost = {event["rank"] for event in events(output) if event["event"] == "rank_lost"}
    restarted = len(assailant.mpiruns - {None}) > 1
    tally["runs that lost a rank"] += bool(lost)
    tally["runs that also lost a rank that got no signal"] += bool(lost - assailant.victims)
    tally["runs with a new master"] += any(epoch["master"] for epoch in epochs)
    tally["runs that the launcher restarted"] += restarted
    began_twice = len({epoch["world"] for epoch in epochs}) > 1
    spared = len(assailant.victims) < plan.ranks
    tally["runs that the launcher restarted mid-job with a rank spared"] += began_twice and spared


def soak(seed, runs, first=0, report=print):
    """Returns the counts. A failed run's directory is kept."""
    tally = Counter({"runs failed": 0})
    for number in range(first, first + runs):
        plan = make_plan(random.Random(f"{seed}/{number}"))
        directory = Path(tempfile.mkdtemp(prefix="faro-soak-", dir="/var/tmp"))
        tally["runs"] += 1
        try:
            soak_once(plan, directory, tally)
            shutil.rmtree(directory)
        except (AssertionError, ValueError) as failure:
            tally["runs failed"] += 1
            report(f"--seed {seed} --first {number} --runs 1 failed, in {directory}")
            report(f"{plan}\n{failure}")
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--first", type=int, default=0, help="the number of the first run")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"seed {options.seed}")
    began = time.monotonic()
    tally = soak(options.seed, options.runs, options.first)
    for name, count in sorted(tally.items()):
        print(f"{count:6} {name}")
    print(f"{time.monotonic() - began:6.0f} seconds")
    return 1 if tally["runs failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
