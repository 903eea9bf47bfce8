"""Gets plain DuckDB's Answer to a query (see duck.py), and compares what faro sql gives with it."""

import collections
import math
import pickle
import re
import signal
import subprocess
import sys

from duck import DuckDB, DuckDBError

CELL = re.compile(r'(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n)')
# Either may stand for a group that has both.
NEEDLESS_SIGN = re.compile(r"-(?=0\.0(?![0-9])|nan)")
FLOATS = "DOUBLE", "FLOAT"
SHOWN = 5
PATIENCE = 5  # seconds, for a query that should take milliseconds


def parse_csv(text):
    """The lines as tuples. An empty cell is None, and "" is the empty string."""
    rows, row, at = [], [], 0
    while at < len(text):
        if not (cell := CELL.match(text, at)):
            raise AssertionError(f"not CSV, or cut short, in row {len(rows) + 1}: {text[at:at + 80]!r}")
        quoted, plain, end = cell.groups()
        row.append(plain or None if quoted is None else quoted.replace('""', '"'))
        if end != ",":
            rows.append(tuple(row))
            row = []
        at = cell.end()
    if row:
        raise AssertionError(f"the last row is cut short: {row}")
    return rows


def are_close(one, other):
    try:
        return one == other or math.isclose(float(one), float(other), rel_tol=1e-9, abs_tol=1e-9)
    except (TypeError, ValueError):
        return False


def rows_difference(rows, answer, is_ordered):
    """None if these are the answer's rows, and otherwise what differs. Only floating-point columns may differ a
    little."""
    if odd := [row for row in rows if len(row) != len(answer.types)]:
        return f"a row has {len(odd[0])} cells, not {len(answer.types)}: {odd[0]}"
    is_float = [type in FLOATS for type in answer.types]
    has_float = [any(name in type for name in FLOATS) for type in answer.types]

    def plain(row):
        return tuple(NEEDLESS_SIGN.sub("", cell) if cell and signed else cell for cell, signed in zip(row, has_float))

    def exact_part(row):
        return tuple(cell for cell, inexact in zip(row, is_float) if not inexact)

    def agree(one, other):
        return exact_part(one) == exact_part(other) and all(map(are_close, one, other))

    got, expected = [plain(row) for row in rows], [plain(row) for row in answer.rows]
    got_counts, expected_counts = collections.Counter(got), collections.Counter(expected)
    unmatched, extra = collections.defaultdict(list), []
    for row in (expected_counts - got_counts).elements():
        unmatched[exact_part(row)].append(row)
    for row in (got_counts - expected_counts).elements():
        candidates = unmatched[exact_part(row)]
        if match := next((other for other in candidates if agree(row, other)), None):
            candidates.remove(match)
        else:
            extra.append(row)
    missing = [row for candidates in unmatched.values() for row in candidates]
    if missing or extra:
        return (
            f"{len(got)} rows, and DuckDB has {len(expected)}\n"
            f"{len(missing)} missing: {missing[:SHOWN]}\n{len(extra)} extra: {extra[:SHOWN]}"
        )
    for number, (one, other) in enumerate(zip(got, expected) if is_ordered else [], 1):
        if not agree(one, other):
            return f"the right rows in the wrong order: row {number} is {one}, not {other}"
    return None


def as_marked(row):
    """CSV has quotes around the first cell of a blank row, be that NULL or the empty text."""
    return row if any((cell or "").strip(" ") for cell in row) else (row[0] or "", *row[1:])


def csv_difference(text, answer, is_ordered):
    """As rows_difference, for CSV with a header line."""
    header, *rows = parse_csv(text) or [()]
    if list(header) != answer.names:
        return f"the columns are {list(header)}, not {answer.names}"
    return rows_difference(
        [as_marked(row) for row in rows], answer._replace(rows=[as_marked(row) for row in answer.rows]), is_ordered
    )


class Oracle:
    """DuckDB in a process of its own, since about one random query in a thousand crashes or hangs it."""

    def __init__(self, directory, settings=""):
        self.command = [sys.executable, __file__, directory, settings]
        self.process = None

    def ask(self, sql):
        """The Answer, or a text that says why there is none."""
        self.process = self.process or subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        pickle.dump(sql, self.process.stdin)
        self.process.stdin.flush()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            self.close()
            return "DuckDB crashed or hung"

    def close(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def is_doubtful(directory, query, answer):
    """Whether DuckDB gives other rows without its optimizer and its own ASOF join. It has bugs too, and then its answer proves nothing."""
    with Oracle(directory, "PRAGMA disable_optimizer; SET debug_asof_iejoin = true") as oracle:
        second = oracle.ask(query.sql)
    return not isinstance(second, str) and rows_difference(second.rows, answer, query.is_ordered) is not None


def serve_answers(directory, settings):
    while True:
        with DuckDB(directory) as db:
            db.execute(settings)
            try:
                while sys.stdin.buffer.peek(1):
                    signal.alarm(PATIENCE)
                    reply(db.query(pickle.load(sys.stdin.buffer)))
                return
            except DuckDBError as error:
                # Some errors leave the database unusable, so the next query gets a new one.
                reply(str(error))


def reply(answer):
    signal.alarm(0)
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()


if __name__ == "__main__":
    serve_answers(*sys.argv[1:])
