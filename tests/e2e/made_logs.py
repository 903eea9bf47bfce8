"""Event logs of jobs that are too large, or too exactly timed, to run in a test."""

import ctypes
import json
from pathlib import Path

XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
XXH3.argtypes, XXH3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
BEGAN = 1_700_000_000_000_000
MIB = 1 << 20


class Log:
    """Times are seconds since the launch. Events may be added in any order."""

    def __init__(self, maps, reducers, ranks=2, slots=2, speculation=True):
        self.events, self.ranks, self.slots = [], ranks, slots
        self.add(0, "epoch", launch="1", world="1", started=BEGAN, master=0, ranks=ranks,
                 version=1, epoch=1)
        self.add(0, "job", name="made", maps=maps, reducers=reducers)
        self.add(0, "options", shuffle="pull", speculation=speculation, rank_timeout=10_000_000)
        for rank in range(ranks):
            self.add(0, "rank_joined", rank=rank, host=f"node{rank}", slots=slots, memory=1 << 30)

    def add(self, time, event, **fields):
        self.events.append({"event": event, **fields, "time": BEGAN + round(time * 1e6)})

    def attempt(self, kind, task, rank, start, seconds, size=MIB, ending="done", locality=None,
                number=0, step=0, **fields):
        name = {"kind": kind, "task": task, "attempt": number, "rank": rank, **({"step": step} if step else {})}
        place = {"input": f"/data/part-{task:06}:0+{size}"} if kind == "map" else {}
        counters = (
            {"File Input Format Counters": {"BYTES_READ": size}} if kind == "map" else
            {"Map-Reduce Framework": {"REDUCE_SHUFFLE_BYTES": size, "REDUCE_INPUT_GROUPS": 1}})
        self.add(start, "start", **name, **place, **({"locality": locality} if locality else {}))
        self.add(start + seconds, ending, **name,
                 **{"counters": counters, "cpu": round(seconds * 1e6), **fields})

    def phase(self, kind, count, start=0, vary=lambda task, rank: {}):
        """Deals tasks of one second to the slots in turn, and returns when the last ends."""
        free = [start] * (self.ranks * self.slots)
        for task in range(count):
            lane = task % len(free)
            details = {"seconds": 1, **vary(task, lane // self.slots)}
            self.attempt(kind, task, lane // self.slots, free[lane], **details)
            free[lane] += details["seconds"] + 1e-5
        return max(free)

    def write(self, output, status="succeeded"):
        events = sorted(self.events, key=lambda event: event["time"])
        if status:
            events.append({"event": "end", "status": status, "time": events[-1]["time"]})
        path = Path(output, ".faro/epoch-1/events.jsonl")
        path.parent.mkdir(parents=True)
        with path.open("wb") as file:
            for event in events:
                body = json.dumps(event, separators=(",", ":")).encode()[:-1]
                file.write(b'%s,"sum":"%08x"}\n' % (body, XXH3(body, len(body)) & 0xFFFFFFFF))


def large_job(output):
    """100,000 tasks on 256 ranks, with one failure and one slow rank."""
    log = Log(96_000, 4_000, ranks=256, slots=4)

    def vary_map(task, rank):
        failure = {"ending": "fail", "cause": "the needle"} if task == 54_321 else {}
        return {"seconds": (1 + task * 7919 % 1009 / 999) * (2.5 if rank == 77 else 1), **failure}

    def vary_reducer(task, rank):
        sources = [MIB * (1 + (group + rank // 8) % 5) for group in range(32)]
        return {"seconds": 20 + task % 7, "size": sum(sources), "sources": sources,
                "waited": 1_000_000}

    end = log.phase("map", 96_000, 2, vary_map)
    log.attempt("map", 54_321, 0, end, 1)
    log.phase("reduce", 4_000, end + 1.1, vary_reducer)
    log.write(output)


def reads(step=None, argument=None):
    return {"edge": "one-to-one", **({"step": step} if step else {"argument": argument})}


def broadcast(step):
    return {"edge": "broadcast", "step": step}


class GraphLog(Log):
    """Of a driver that names its steps' inputs. Each task takes a second."""

    def __init__(self, **shape):
        super().__init__(0, 0, **shape)
        self.events = [event for event in self.events if event["event"] != "job"]

    def stage(self, step, kind, tasks, start, rank=0, number=0):
        for task in tasks:
            self.attempt(kind, task, rank, start, 1, number=number, step=step, part_size=MIB // 2)

    def step(self, step, name, inputs, start, shuffle="sorted", rank=0):
        """Two maps and, with a shuffle, two reducers. Returns when it ends."""
        self.add(start, "job", name=name, maps=2, reducers=2 if shuffle else 0, inputs=inputs,
                 **({"step": step} if step else {}), **({"shuffle": shuffle} if shuffle else {}))
        self.stage(step, "map", [0, 1], start, rank)
        if shuffle:
            self.stage(step, "reduce", [0, 1], start + 1, rank)
        return start + (2 if shuffle else 1)


def diamond():
    """Steps 2 and 3 overlap by a second and a half, and a partition of step 1 is made again for them."""
    log = GraphLog()
    log.add(0, "sources", inputs={"0": [{"path": "/data/orders.csv", "size": 2 * MIB}],
                                  "1": [{"path": f"/data/people/{n}", "size": MIB} for n in range(3)]})
    log.step(1, "parse", [reads(argument=0)], 0)
    log.add(2, "remake", step=1, parts=[1])
    log.stage(1, "map", [0, 1], 2, number=1)
    log.stage(1, "reduce", [1], 3, number=1)
    log.step(2, "by_person", [reads(1), reads(argument=1)], 4, "unsorted")
    log.step(3, "by_product", [reads(1)], 4.5, rank=1)
    log.add(6.5, "restore", step=3, parts=[0, 1])
    log.step(0, "join", [reads(2), broadcast(3)], 6.5, shuffle=None)
    return log


def loop(rounds):
    """Each round is two steps, which both read a table from before the loop."""
    log = GraphLog()
    time = log.step(1, "links", [reads(argument=-1)], 0)
    for step in range(2, 2 + 2 * rounds, 2):
        time = log.step(step, "spread", [reads(step - 1), reads(1)], time)
        time = log.step(step + 1, "normalise", [reads(step), broadcast(1)], time, shuffle=None)
    log.step(0, "print", [reads(1 + 2 * rounds)], time, shuffle=None)
    return log
