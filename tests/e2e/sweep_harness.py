"""What the tests of faro sweep share."""

import csv
from collections import Counter

from harness import wait_until

# Notes each start in `started`. A case NAME waits while hold.NAME is there, and then fails if fail.NAME is.
GATED = """\
#!/bin/sh
here=$(dirname "$0")
echo "$1" >> "$here/started"
while [ -e "$here/hold.$1" ]; do sleep 0.02; done
if [ -e "$here/fail.$1" ]; then echo "bad $1" >&2; exit 3; fi
echo "made of $1" > result
echo "good $1"
"""


class Sweeps:
    """For a FaroTest."""

    def table(self, output="out"):
        with open(self.dir / output / "cases.csv", newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, name, output="out"):
        return [row[name] for row in self.table(output)]

    def gated_sweep(self, names, *options, hold=(), fail=()):
        """Returns the words of the command."""
        self.write("gated", GATED).chmod(0o755)
        self.write("params", "".join(f"{name}\n" for name in names))
        for gate in *(f"hold.{name}" for name in hold), *(f"fail.{name}" for name in fail):
            self.write(gate, "")
        return "sweep", *options, "params", "out", "--", "./gated", "{}"

    def lift(self, kind):
        for gate in self.dir.glob(f"{kind}.*"):
            gate.unlink()

    def starts(self):
        log = self.dir / "started"
        return Counter(log.read_text().split() if log.exists() else [])

    def await_starts(self, names, times=1):
        wait_until(lambda: all(self.starts()[name] >= times for name in names), f"the cases {names}")

    def assert_swept(self, names, twice=()):
        self.assertEqual(self.starts(), Counter([*names, *twice]))
        self.assertEqual(self.column("last_line"), [f"good {name}" for name in names])
        self.assertTrue((self.dir / "out/_SUCCESS").exists())
        results = self.faro("case", "--file", "result", "out").stdout
        self.assertEqual(results.splitlines(), [f"made of {name}" for name in names])
