"""The peer of tables.py, on two threads: duckdb_stats.py GROUP VALUE INPUT OUTPUT"""
# DuckDB is only in the Python that runs this file, not in the one that checks it.
# mypy: disable-error-code="import"

import sys
from pathlib import Path

import duckdb

from duckdb_job import literal

# Given the types, DuckDB spends no time on guessing them.
COLUMNS = """{'id': 'BIGINT', 'day': 'VARCHAR', 'shop': 'VARCHAR', 'customer': 'VARCHAR',
              'quantity': 'INTEGER', 'price': 'DOUBLE', 'weight': 'DOUBLE', 'note': 'VARCHAR'}"""


def main(group: str, value: str, source: str, output: str) -> None:
    database = duckdb.connect(
        config={
            "threads": 2,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
    )
    database.execute("SET enable_progress_bar = false")
    Path(output).mkdir()
    database.execute(
        f"""COPY (SELECT {group}, count({value}) AS count, min({value}) AS min, max({value}) AS max,
                         sum({value}) AS sum, avg({value}) AS mean,
                         stddev_samp({value}) AS deviation
                  FROM read_csv({literal(source)}, columns = {COLUMNS}, header = true, delim = ',',
                                quote = '"', escape = '"', auto_detect = false)
                  GROUP BY {group})
            TO {literal(f"{output}/part-0")} (FORMAT csv)"""
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
