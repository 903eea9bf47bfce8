"""What the tests of keyed tables share."""

import json

from harness import FaroTest

# It holds each map up while the file "hold" exists, and then looks its lines up.
GATED_LOOKUP = r"""
#include <faro.h>
#include <stdio.h>
#include <unistd.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes key)
{
    faro_bytes value;
    if (faro_as_long(offset) > 0 && !access("hold", F_OK))
        fclose(fopen("held", "w"));
    while (faro_as_long(offset) > 0 && !access("hold", F_OK))
        usleep(5000);
    return faro_kv_get(task, "t", key, "n", &value) ? faro_emit(task, key, value) : 0;
}

FARO_JOB(look, .map = map, .reducers = FARO_MAP_ONLY);
"""


class KeyedTest(FaroTest):
    def kv(self, *arguments, **options):
        return self.faro("kv", *arguments, **options)

    def load(self, text, *options, table="t", key="id", name="in.csv", **rest):
        self.write(name, text)
        return self.kv("load", table, "--key", key, name, *options, **rest)

    def scan(self, *options, table="t"):
        return self.kv("scan", table, *options).stdout

    def rows(self, *options, table="t"):
        return [json.loads(line) for line in self.scan("--json", *options, table=table).splitlines()]

    def history(self, table="t"):
        return self.kv("history", table, "--json").json["versions"]

    def version(self, table="t"):
        return self.history(table)[-1]["number"]

    def assertEqual(self, first, second, msg=None):
        """unittest would take minutes to show how two long texts differ."""
        if isinstance(first, (str, list)) and isinstance(second, type(first)) and len(first) > 300 and first != second:
            at = next((i for i, (a, b) in enumerate(zip(first, second)) if a != b), min(len(first), len(second)))
            self.fail(f"from {at} on: {first[at : at + 60]!r:.300} != {second[at : at + 60]!r:.300}")
        super().assertEqual(first, second, msg)

    def assert_refused(self, words, *arguments, status=1):
        self.assertIn(words, " ".join(self.faro(*arguments, status=status).stderr.split()))

    def stray_files(self, table="t"):
        """Those that the latest version does not name."""
        manifest = json.loads(max((self.dir / table / "versions").glob("*.json")).read_text())
        return {path.name for path in (self.dir / table / "data").iterdir()} - set(manifest["pieces"])
