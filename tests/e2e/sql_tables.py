"""Small, awkward tables for sql_model.py to ask about.

All have the columns id (unique), k (a key whose type differs from table to table), g and day, and some of their own.
Fractions are multiples of 1/8, so that their sums do not depend on the order.
"""

import random
from pathlib import Path
from typing import NamedTuple

from duck import identifier, literal


class Domain(NamedTuple):
    type: str
    kind: str  # what queries may do with it
    values: list  # in SQL


WHOLE = ["-1", "0", "1", "2", "3", "4", "7"]
DAYS = ["'1969-12-31'", "'2024-02-28'", "'2024-02-29'", "'2024-03-01'"]
INTEGER = Domain("INTEGER", "int", WHOLE)
BIGINT = Domain("BIGINT", "int", [*WHOLE, "-5", "12"])
DOUBLE = Domain("DOUBLE", "double", [*WHOLE, "'-0.0'", "'nan'", "0.25", "1.5"])
CENTS = Domain("DECIMAL(9, 2)", "decimal", [*WHOLE, "0.25", "1.5"])
WIDE_DECIMAL = Domain("DECIMAL(22, 3)", "decimal", [*WHOLE, "0.125", "1.5"])
DIGITS = Domain("VARCHAR", "digits", ["'-1'", "'0'", "'1'", "'01'", "'2'", "'3'", "'007'", "'12'"])
WORDS = Domain("VARCHAR", "text", ["''", "'a'", "'A'", "'b'", "'é'", "'more than twelve bytes'"])
DATE = Domain("DATE", "date", DAYS)
TIMESTAMP = Domain("TIMESTAMP", "timestamp", [*DAYS, "'2024-02-29 12:30:00.25'"])
ODD_TEXTS = ["", " ", "a", "a ", "it's", 'say "no"', "x,y", "two\nlines", "NULL", "\\N", "日本語", "a%", "long " * 9]
PAIRS = [f"{{'n': {n}, 'w': {w}}}" for n in ("1", "2", "NULL") for w in ("'a'", "''", "NULL")]
OWN_DOMAINS = {
    "n": Domain("INTEGER", "int", [str(n) for n in range(-10, 30)]),
    "tiny": Domain("UTINYINT", "other", ["0", "1", "255"]),
    "huge": Domain("BIGINT", "huge", ["-1", "1", "2", str(2**53), str(2**53 + 1), str(2**63 - 1), str(1 - 2**63)]),
    "x": Domain("DOUBLE", "double", [str(n / 4) for n in range(-8, 20)]),
    "real": DOUBLE._replace(type="FLOAT"),
    "price": Domain("DECIMAL(4, 1)", "decimal", [str(n / 2) for n in range(-3, 12)]),
    "note": Domain("VARCHAR", "text", [literal(text) for text in ODD_TEXTS]),
    "code": DIGITS,
    "flag": Domain("BOOLEAN", "bool", ["true", "false"]),
    "at": TIMESTAMP,
    "list": Domain("INTEGER[]", "list", ["[]", "[NULL]", "[1]", "[1, 2]", "[2, 1]", "[3, NULL, 3]", "[0, 1, 2, 7]"]),
    "pair": Domain("STRUCT(n INTEGER, w VARCHAR)", "struct", PAIRS),
    "map": Domain("MAP(VARCHAR, INTEGER)", "map", ["MAP {}", "MAP {'a': 1}", "MAP {'a': NULL, 'b': 2}", "MAP {'': 0}"]),
    "deep": Domain("STRUCT(l VARCHAR[])[]", "other", ["[]", "[NULL]", "[{'l': NULL}]", "[{'l': ['a', NULL]}, {'l': []}]"]),
    "bytes": Domain("BLOB", "other", ["''", r"'\x00'", r"'a\x00\xFF'"]),
}
ODD_NAMES = ["{} {}", '{}"{}"', "{}'s {}", "{}.{}", "{}, {} --", "É{}_{}"]
# name: the rows, the files, and the domains of k and day
SHAPES = {
    "ant": (60, 3, INTEGER, DATE),
    "bee": (40, 1, BIGINT, TIMESTAMP),
    "cat": (30, 2, DOUBLE, DATE),
    "doe": (24, 1, CENTS, TIMESTAMP),
    "eel": (12, 4, WIDE_DECIMAL, DATE),
    "fox": (16, 1, DIGITS, DATE),
    "one": (1, 2, INTEGER, TIMESTAMP),
    "nil": (0, 1, BIGINT, DATE),
    "lot": (2500, 1, INTEGER, DATE),
}
ROW_GROUPS = 3


class Table:
    def __init__(self, name, rng):
        self.name = name
        self.rows, self.files, key, day = SHAPES[name]
        self.path = f"{name}/*.parquet" if self.files > 1 else f"{name}.parquet"
        domains = {"k": key, "g": WORDS, "day": day}
        for own in ["n", *rng.sample(sorted(OWN_DOMAINS.keys() - {"n"}), 5)]:
            domains[(rng.choice(ODD_NAMES) if rng.random() < 0.25 else "{}_{}").format(name, own)] = OWN_DOMAINS[own]
        self.kinds = {"id": "int", **{column: domain.kind for column, domain in domains.items()}}
        self.cells = [f"{self.cell(domain, rng)} AS {identifier(column)}" for column, domain in domains.items()]

    @staticmethod
    def cell(domain, rng):
        """An expression of id. In some columns most rows have one value, or NULL."""
        count = len(domain.values)
        hot = [rng.choice([*domain.values, "NULL"])] * rng.choice([0, 0, 0, count, 2 * count])
        values = [*domain.values, *hot, *["NULL"] * rng.choice([0, 1, 1, 1 + count // 4])]
        choices = ", ".join(f"({value})::{domain.type}" for value in values)
        return f"[{choices}][1 + (hash(id + {rng.randrange(1 << 40)}) % {len(values)})::INTEGER]"

    def write(self, db, directory, shuffle=None):
        """With `shuffle`, a seed, the same rows lie in another order, and so in other files."""
        ids = list(range(self.rows))
        if shuffle is not None:
            random.Random(shuffle).shuffle(ids)
        for number, in_file in enumerate(pieces(ids, self.files)):
            path = Path(directory, self.path.replace("*", str(number)))
            path.parent.mkdir(parents=True, exist_ok=True)
            # DuckDB ends a row group only where a chunk ends, and each branch of a union is a chunk.
            source = " UNION ALL ".join(f"SELECT unnest({group}::INTEGER[]) AS id" for group in pieces(in_file, ROW_GROUPS))
            select = f"SELECT id, {', '.join(self.cells)} FROM ({source})"
            db.execute(f"COPY ({select}) TO {literal(path)} (ROW_GROUP_SIZE {max(len(in_file) // ROW_GROUPS, 1)})")


def pieces(items, count):
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def random_tables(rng):
    return [Table(name, rng) for name in SHAPES]
