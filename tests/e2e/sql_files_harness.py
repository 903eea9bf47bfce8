"""What the tests of SQL's tables share."""

import csv
import io

from sql_harness import SqlTest

# More than a sample takes of one file.
MANY = 300_000
SMALL_SPLITS = "--split-size", "20K"


def in_the_middle(lines, odd):
    """Text with the odd line where no sample reaches, and the number of that line."""
    at = len(lines) * 33 // 62 + len(lines) // 200
    return "".join([*lines[:at], odd, *lines[at:]]), at + 1


class FilesTest(SqlTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.stop, self.serve("--slots", 2))

    def rows(self, query, *options):
        """Without the header."""
        return list(csv.reader(io.StringIO(self.sql(query, *options).stdout)))[1:]

    def types(self, table, *options):
        return dict(self.rows(f"SELECT column_name, column_type FROM (DESCRIBE FROM {table})", *options))

    def assert_as_duckdb(self, table, *options):
        """Its names, types and rows."""
        expected = self.db.query(f"FROM {table}")
        self.assertEqual(list(self.types(table).items()), list(zip(expected.names, expected.types)))
        self.agree(f"FROM {table}", *options, is_ordered=True)

    def assert_refused(self, query, *words, options=()):
        message = self.sql(query, *options, status=1).stderr
        self.assertNotIn("crashed", message)
        for word in words:
            self.assertIn(word, message)
