"""A script of several jobs, whose tasks a test can hold up, and which says what has run."""

from harness import parts, wait_until

# Each record of each job notes that it ran. The file hold.JOB holds up that job's later half.
GATED = """
import collections, os, sys, time
import faro

Total = collections.namedtuple("Total", "sum")

def note(line):
    with open("ran", "a") as ran:
        ran.write(line + "\\n")

def gated(job):
    def step(number):
        if number >= 8 and os.path.exists(f"hold.{job}"):
            open(f"at.{job}", "w").close()
            while os.path.exists(f"hold.{job}"):
                time.sleep(0.01)
        note(f"{job} {number}")
        return number
    return step

note(f"script {faro.resumed()}")
seen = faro.Counter("seen")
numbers = faro.from_items(range(16))
total = numbers.map(gated("total")).map(lambda n: seen.add() or n).sum()
kept = numbers.map(gated("cache")).map(lambda n: Total(n + total)).cache()
kept.map(lambda t: t.sum - total).map(gated("first")).write_text("first")
pairs = numbers.map(gated("second")).map(lambda n: (n % 3, n)).union(kept.map(lambda t: (3, isinstance(t, Total))))
pairs.reduce_by_key(lambda a, b: a + b).sort_by(reverse=True).write_text("second")
print(total, seen.value, *sys.argv[1:])
"""
PRINTED = "120 16\n"


class Gated:
    """For a FaroTest."""

    def hold(self, job):
        self.write(f"hold.{job}", "")

    def await_held(self, job):
        wait_until((self.dir / f"at.{job}").exists, f"the job {job} to be held up")

    def let_go(self, job):
        (self.dir / f"hold.{job}").unlink()

    def ran(self, job):
        lines = [line.split() for line in (self.dir / "ran").read_text().splitlines()]
        return [what for name, what in lines if name == job]

    def assert_right(self):
        self.assertEqual(b"".join(parts(self.dir / "first").values()), b"".join(b"%d\n" % n for n in range(16)))
        self.assertEqual(b"".join(parts(self.dir / "second").values()), b"3\t16\n2\t40\n1\t35\n0\t45\n")
        self.assertEqual(list(self.dir.glob(".faro-*")), [])

    def assert_ran_once(self, *jobs):
        for job in jobs:
            self.assertEqual(sorted(map(int, self.ran(job))), list(range(16)), job)
