"""A peer of speed.py, on two threads: polars_job.py wordcount|sort|terasort INPUT OUTPUT"""
# Polars is only in the Python that runs this file, not in the one that checks it.
# mypy: disable-error-code="import"

import os
import sys
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "2"  # read on import
import polars


def main(job: str, source: str, output: str) -> None:
    lines = polars.scan_csv(
        source, has_header=False, separator="\t", quote_char=None, schema={"line": polars.String}
    )
    if job == "wordcount":
        words = lines.select(word=polars.col("line").str.split(" ")).explode("word")
        result = words.group_by("word").len()
    else:
        # In TeraSort a line is its key and then its row's number, so this is a stable sort by key.
        result = lines.sort("line")
    Path(output).mkdir()
    result.sink_csv(
        f"{output}/part-0",
        include_header=False,
        separator="\t",
        quote_style="never",
        line_terminator="\r\n" if job == "terasort" else "\n",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
