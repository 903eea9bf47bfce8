"""The short form of soak.py."""

import unittest

import soak


class Soak(unittest.TestCase):
    def test_a_few_runs(self):
        failures = []
        tally = soak.soak(seed=1, runs=5, report=failures.append)
        self.assertEqual(tally["runs failed"], 0, "\n".join(failures))
        self.assertGreater(tally["signals mid-job"], 0)
