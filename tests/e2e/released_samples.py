"""Makes the samples in tests/data/released with the program that FARO names. See the README there."""

import hashlib
import os
import random
import shutil
import signal
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import DATA, FARO, Run, events, wait_until

SAMPLES = DATA / "released"
# Fingerprints and checkpoint directories go by absolute paths. This one is the same in any directory.
HERE = "/proc/self/cwd"
INPUT_TIME = 1_700_000_000

JOBS = {
    "words": ["wordcount", "--split-size=1K", "--reducers=12", f"{HERE}/text"],
    "ranks": ["pagerank.so", "-D", "rounds=6", "--reducers=2", f"{HERE}/links"],
    # Its steps' parts are too large to be saved unless --checkpoint asks for it.
    "long-ranks": ["pagerank.so", "-D", "rounds=6", "--reducers=2", f"{HERE}/long-links"],
    "built-in-ranks": ["pagerank", "-D", "rounds=6", "--reducers=2", f"{HERE}/links"],
    "letters": ["letters.c", "-D", "least=2", "--split-size=1K", f"{HERE}/text"],
}
# These leave their sizes to that release's defaults.
DEFAULT_JOBS = {
    "default-words": ["wordcount", f"{HERE}/large"],
    "default-sort": ["sort", "--reducers=12", f"{HERE}/large"],
}
CHECKPOINT = ["--checkpoint", f"{HERE}/kept"]
# The job, its options, and where it is stopped.
STOPPED = {
    "in-maps": ("words", CHECKPOINT, "at=map:30%"),
    "in-reducers": ("words", CHECKPOINT, "at=reduce:25%"),
    "small-steps": ("ranks", [], "step=4"),
    "large-steps": ("long-ranks", CHECKPOINT, "step=3"),
    "revised": ("built-in-ranks", [], "step=99"),
    "own-code": ("letters", CHECKPOINT, "step=2,at=map:30%"),
}
STOPPED_WITH_DEFAULTS = {
    "default-words": ("default-words", CHECKPOINT, "at=map:30%"),
    "default-sort": ("default-sort", [], "at=reduce:25%"),
}


def job_command(job, output, *options):
    return ["run", *{**JOBS, **DEFAULT_JOBS}[job], f"{HERE}/{output}", "--speculation=off", *options]


def place_jobs(top):
    """Returns the hash of the one that is compiled."""
    for name in "letters.c", "pagerank.c":
        shutil.copy(SAMPLES / name, top)
    compiler = ["cc", "-O1", "-shared", "-fPIC", "-I", SAMPLES / "include"]
    subprocess.run([*compiler, "pagerank.c", "-o", "pagerank.so", "-lm"], cwd=top, check=True)
    return hashlib.sha256((top / "pagerank.so").read_bytes()).hexdigest()


def stored_files():
    numbers = "".join(f"{number}\n" for number in range(1, 1001)).encode()
    return {"numbers": numbers, "empty": b"", "sub/grown": numbers[:700] + b"more\n", "cut": numbers[:600]}


def write_inputs(top):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcde", k=chance.randint(1, 4))) for _ in range(2400)]
    links = [(page, (page * page + turn) % 40) for page in range(40) for turn in range(page % 4)]
    texts = {
        "text": "".join(" ".join(words[at : at + 8]) + "\n" for at in range(0, len(words), 8)),
        "links": "".join(f"{a} {b}\n" for a, b in links),
        "long-links": "".join(f"{a:01500} {b:01500}\n" for a, b in links),
    }
    for name, text in texts.items():
        (top / name).write_text(text)
        os.utime(top / name, (INPUT_TIME, INPUT_TIME))
    (top / "pagerank.sha256").write_text(place_jobs(top))
    return [*texts, "pagerank.sha256"]


def write_large_input(top):
    """Returns its lines, which are too many to keep in an archive."""
    lines = [b"%07d %s\n" % (n * 7919 % 1000003, b"x" * 1991) for n in range(10_000)]
    (top / "large").write_bytes(b"".join(lines))
    os.utime(top / "large", (INPUT_TIME, INPUT_TIME))
    return lines


def pack(name, top, members):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=int(member.mtime), deep=False)

    with tarfile.open(SAMPLES / f"{name}.tar.gz", "w:gz") as archive:
        for member in members:
            archive.add(top / member, member, filter=anonymous)


def make_store(top, faro):
    def fs(*arguments):
        faro("-np", 3, "fs", "--store=store", "-D", "dfs.blocksize=512", *arguments)

    numbers = stored_files()["numbers"]
    for name, content in {"numbers": numbers, "start": numbers[:700], "more": b"more\n"}.items():
        (top / name).write_bytes(content)
    fs("-mkdir", "-p", "/data/sub")
    for name in "numbers", "cut", "gone":
        fs("-put", "numbers", f"/data/{name}")
    fs("-put", "start", "/data/start")
    fs("-appendToFile", "more", "/data/start")
    fs("-mv", "/data/start", "/data/sub/grown")
    fs("-truncate", 600, "/data/cut")
    fs("-touchz", "/data/empty")
    fs("-rm", "-skipTrash", "/data/gone")
    fs("-setrep", "-w", 2, "/data/numbers")
    fs("-chown", "ada:staff", "/data/numbers")
    fs("-chmod", 640, "/data/numbers")
    faro("-np", 3, "run", "wordcount", "--store=store", "faro:///data/cut", "faro:///counts")
    pack("store", top, ["store"])


def stop_half_way(top, samples):
    for name, (job, options, when) in samples.items():
        pause = f"--inject=pause,rank=master,{when},for=2s"
        run = Run([FARO, "-np", 2, *job_command(job, name, *options, "--slots=1", pause)], top)
        wait_until(lambda: any(event["event"] == "inject" for event in events(top / name)), when)
        run.process.send_signal(signal.SIGTERM)
        assert run.wait().status == 75, run.stderr


def make_with_defaults(top):
    write_large_input(top)
    stop_half_way(top, STOPPED_WITH_DEFAULTS)
    pack("defaults", top, [*STOPPED_WITH_DEFAULTS, "kept"])


def make(top):
    def faro(*arguments):
        subprocess.run([FARO, *map(str, arguments)], cwd=top, check=True, timeout=120)

    pack("inputs", top, write_inputs(top))
    for job in JOBS:
        faro("-np", 2, *job_command(job, job, "--slots=1"))
    faro("-np", 3, *job_command("words", "lost-master", "--slots=1", "--inject=kill,rank=master,at=map:50%"))
    faro("-np", 3, *job_command("long-ranks", "lost-steps", "--slots=1", "--inject=kill,rank=1,step=3"))
    pack("finished", top, [*JOBS, "lost-master", "lost-steps"])

    stop_half_way(top, STOPPED)
    pack("stopped", top, [*STOPPED, "kept"])
    make_store(top, faro)


if __name__ == "__main__":
    assert socket.gethostname() == "node", "the samples would hold this host's name"
    for maker in make, make_with_defaults:
        with tempfile.TemporaryDirectory() as directory:
            maker(Path(directory))
