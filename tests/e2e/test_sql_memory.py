"""Queries keep to the budget, or say what they need."""

import unittest

from duck import needs_duckdb
from sql_answers import csv_difference
from sql_harness import SqlTest
from test_job_memory import MIB, MemoryTest

