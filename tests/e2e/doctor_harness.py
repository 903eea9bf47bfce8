"""What the tests of faro doctor share."""

import os
import subprocess
from pathlib import Path

import duck

CHECKS = "versions launcher transport binding slots memory scratch directory libraries compilers job".split()
# The tests share the machine, so only those about a timeout have a short one. They name it later.
PATIENT_DOCTOR = "doctor", "--timeout", "2m"


class Diagnosis:
    """For a FaroTest. A report is what --json prints."""

    def faults(self, report, level=("warning", "problem")):
        """Whatever this build or machine lacks by itself is left out."""
        found = [finding for finding in report["findings"] if finding["level"] in level]
        self.assertTrue(all(finding["cure"] for finding in found), found)
        lacking = ["Faro was built without", *([] if duck.version() >= (1, 5) else ["DuckDB, which is for"])]
        return [finding for finding in found if not any(words in finding["text"] for words in lacking)]

    def assert_found(self, report, level, check, text, cure, hosts=None):
        fits = [
            finding
            for finding in self.faults(report, [level])
            if finding["check"] == check and text in finding["text"] + finding.get("detail", "")
        ]
        self.assertEqual(len(fits), 1, report["findings"])
        self.assertIn(cure, fits[0]["cure"])
        if hosts is not None:
            self.assertEqual(sorted(fits[0]["hosts"]), hosts)

    def assert_healthy(self, report, survived):
        self.assertEqual(self.faults(report), [])
        self.assertLessEqual(set(CHECKS), {finding["check"] for finding in report["findings"]})
        self.assertEqual((report["problems"], report["job"].get("survived")), (0, survived))

    def sick_host(self):
        """The variables that preload sick_host.c."""
        library = self.dir / "sick_host.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("sick_host.c")], check=True)
        return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
