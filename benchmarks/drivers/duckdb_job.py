"""A peer of speed.py, on two threads: duckdb_job.py wordcount|sort|terasort INPUT OUTPUT"""
# DuckDB is only in the Python that runs this file, not in the one that checks it.
# mypy: disable-error-code="import"

import sys
from pathlib import Path

import duckdb


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def main(job: str, source: str, output: str) -> None:
    lines = f"""read_csv({literal(source)}, columns = {{'line': 'VARCHAR'}}, delim = '\t',
                         quote = '', escape = '', header = false, auto_detect = false)"""
    words = f"(SELECT unnest(string_split(line, ' ')) AS word FROM {lines})"
    query, line_end = {
        "wordcount": (f"SELECT word, count(*) FROM {words} GROUP BY word", r"\n"),
        "sort": (f"SELECT line FROM {lines} ORDER BY line", r"\n"),
        # A line is its key and then its row's number, so this is a stable sort by key.
        "terasort": (f"SELECT line FROM {lines} ORDER BY line", r"\r\n"),
    }[job]
    database = duckdb.connect(
        config={
            "threads": 2,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": job != "wordcount",
            "temp_directory": f"{output}/spill",
        }
    )
    database.execute("SET enable_progress_bar = false")
    Path(output).mkdir()
    database.execute(
        f"""COPY ({query}) TO {literal(f"{output}/part-0")}
            (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '',
             NEW_LINE '{line_end}')"""
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
