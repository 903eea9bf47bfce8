"""Runs cmocka programs and unittest files a few at a time, and counts their test cases."""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM_TIME_LIMIT = 900
# One measures idleness, and the other takes gigabytes of memory and disk.
RUN_ALONE = {"test_faults_idle.py", "test_limits.py"}
# One of these that started last would end alone.
START_FIRST = re.compile(r"test_(cluster_(launchers|slurm)|embedding|faults_(worker|store_disk)|table|control|out_of_memory)\b")
COUNT_HERE = "--count-here"
# What runs the programs of a build for another processor, such as qemu-aarch64.
EMULATOR = os.environ.get("FARO_TEST_EMULATOR", "").split()


def run_program(path, log):
    try:
        status = subprocess.run(
            [*EMULATOR, path.resolve()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=PROGRAM_TIME_LIMIT,
        ).returncode
    except (OSError, subprocess.TimeoutExpired) as error:
        status = error
    text = Path(log.name).read_text(errors="replace")
    started, passed = (len(re.findall(rf"\[ +{word} +\] ", text)) for word in ("RUN", "OK"))
    skipped = sum(map(int, re.findall(r"\[ +SKIPPED +\] .*?(\d+) test\(s\)", text)))
    failed = started - passed - skipped
    if status or not started:
        print(f"ended after {started} cases with: {status}", file=log)
        # A sanitizer reports leaks after the last case has passed.
        failed = max(failed, 1)
    return Counter(passed=passed, failed=failed, skipped=skipped)


class Result(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passed += 1


def count_here(path, counts_path):
    suite = unittest.TestLoader().discover(str(path.parent), pattern=path.name)
    result = unittest.TextTestRunner(verbosity=2, buffer=True, resultclass=Result).run(suite)
    broken = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    # A case counts once, however many of its subtests failed.
    failed = {getattr(test, "test_case", test).id() for test in broken}
    skipped = len(result.skipped) + len(result.expectedFailures)
    counts = {"passed": result.passed, "failed": len(failed), "skipped": skipped}
    counts_path.write_text(json.dumps(counts))


def sanitizer_options(prefix):
    """Faro outlives a rank or an executor that dies, so reports go to files, where none is missed.

    gcc's UBSan writes only to stderr. It is made to abort, which ASan then reports, as it does a failed
    assertion. Leaks are the unit tests' to find, since Open MPI has many."""
    return {
        "ASAN_OPTIONS": f"log_path={prefix}:handle_abort=1:handle_sigill=1:detect_leaks=0",
        "UBSAN_OPTIONS": f"log_path={prefix}:abort_on_error=1",
    }


@functools.cache
def python_for_the_package():
    """The python3 of the PATH need not be the one that the system's packages are for."""
    for libraries in "cloudpickle, numpy, pandas, h5py", "cloudpickle":
        for python in filter(os.path.exists, [sys.executable, "/usr/bin/python3"]):
            if not subprocess.run([python, "-c", f"import {libraries}"], capture_output=True).returncode:
                return python
    return sys.executable


def run_unittest_file(path, log):
    """In a process of its own, so that files do not share modules, signals or an environment."""
    with tempfile.NamedTemporaryFile("r") as counts, tempfile.TemporaryDirectory() as directory:
        uses_package = re.search(r"^(from|import) python_", path.read_text(), re.M)
        python = python_for_the_package() if uses_package else sys.executable
        command = [python, "-B", __file__, COUNT_HERE, path, counts.name]
        environment = {**os.environ, **sanitizer_options(f"{directory}/report")}
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        text = counts.read()
        reports = [report.read_text(errors="replace") for report in sorted(Path(directory).iterdir())]
    for report in reports:
        print(f"a sanitizer reported:\n{report}", file=log)
    if done.returncode or not text:
        print(f"ended early with: {done.returncode}", file=log)
        return Counter(failed=1)
    return Counter(json.loads(text)) + Counter(failed=len(reports))


def run(path, logs):
    log_path = logs / f"{path.name}.log"
    log_path.unlink(missing_ok=True)
    start = time.monotonic()
    with log_path.open("a", buffering=1) as log:
        counts = (run_unittest_file if path.suffix == ".py" else run_program)(path, log)
    if not any(counts.values()):
        # It only holds what other files share.
        return counts
    verdict = "FAIL" if counts["failed"] else "ok"
    cases = ", ".join(f"{kind} {count}" for kind, count in counts.items() if count)
    report = f"{verdict:4}  {path.name:28} {time.monotonic() - start:6.1f} s  {cases}\n"
    if counts["failed"]:
        report += log_path.read_text(errors="replace") + "\n"
    print(report, end="", flush=True)
    return counts


def run_all(paths, logs, jobs):
    alone = [path for path in paths if path.name in RUN_ALONE]
    # The short programs come last, and fill the gaps that the long files leave.
    shared = [path for path in paths if path not in alone]
    shared.sort(key=lambda path: (not START_FIRST.match(path.name), path.suffix != ".py"))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda path: run(path, logs), shared))
    return sum(results + [run(path, logs) for path in alone], Counter())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, required=True, help="the directory for the logs")
    parser.add_argument("--jobs", type=int, default=3, help="how many files run at once")
    parser.add_argument("tests", type=Path, nargs="+")
    options = parser.parse_args()
    for path in options.tests:
        if not path.is_file():
            parser.error(f"there is no test {path}")
    options.logs.mkdir(parents=True, exist_ok=True)
    total = run_all(options.tests, options.logs, max(options.jobs, 1))
    if total["skipped"]:
        print(f"{total['skipped']} skipped; the logs in {options.logs} say why")
    summary = f"{total['passed']} passed, {total['failed']} failed\n"
    (options.logs / "summary").write_text(summary)
    print(summary, end="")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    if sys.argv[1:2] == [COUNT_HERE]:
        count_here(*map(Path, sys.argv[2:]))
    else:
        sys.exit(main())
