"""The engine advises options of the command line. A Python user needs the keyword arguments for them."""

from __future__ import annotations

import contextlib
import re
from typing import Iterator

from ._errors import JobError

RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
SKIPS_DIRECTORIES = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"

PHRASES = {
    f"-D {RECURSIVE}=true": "recursive=True",
    f"-D {SKIPS_DIRECTORIES}=true": "recursive=False",
    f"--split-size ({SPLIT_SIZE})": "split_size",
    "--split-size": "split_size",
    SPLIT_SIZE: "split_size",
    "-D hdf5.fields=A,B": "fields=['A', 'B']",
    "--input-format sequence-text, or -inputformat SequenceFileAsTextInputFormat": "faro.read_sequence",
    "a job of your own and --input-format text": "faro.read_json or faro.read_text",
    "--input-format jsonl": "faro.read_json",
    "--input-format parquet": "faro.read_parquet",
    "-D parquet.intervals=text": "intervals_as_text=True",
    "--input-format hdf5": "faro.read_hdf5",
    "pass --store DIR": "say faro.start(store=DIR), pass --store DIR",
    "mapreduce.output.fileoutputformat.compress.codec": "compress",
    "In a job of your own, add a combiner or split the key.": "Use reduce_by_key if you can, or split the key.",
    "A combiner shrinks a hot key; another partitioner spreads many keys.": "reduce_by_key shrinks a hot key.",
    "Another partitioner, or other keys,": "Other keys",
    "A job reads it with --input-format kv, and then only such tables; beside files, look its keys up, or use SQL "
    "and give it a FROM of its own": "faro.read_kv reads it",
    "-D kv.duplicates=first or =last": "duplicates='first' or 'last'",
    "--input-format whole": "faro.files",
}
KEYWORDS = {
    "table.row.maxsize": "max_row_size",
    "hdf5.slab.size": "batch_size",
    **{f"hdf5.{name}": name for name in ("dataset", "fields", "optional", "unpack", "shape", "name", "fill")},
    **{f"table.{name}": name for name in (
        "header skip units footer subtotals joined empty comment separator quote escape trim decimal missing bad"
    ).split()},
}
VALUES = {"true": "True", "false": "False", "none": "False", "tab": r"'\t'"}
SETTING = re.compile(r"-D (\w+(?:\.\w+)+)(?:=('.'|\w+|\S))?")
# Such as "table.skip must be a number", but not a file of that name.
MENTION = re.compile(rf"(?<![^ ])({'|'.join(map(re.escape, KEYWORDS))})(?= (?:must|cannot|has|works|takes)\b)")


def _as_argument(setting: re.Match[str]) -> str:
    name, value = setting.groups()
    if name not in KEYWORDS:
        return f"params={{{name!r}: {repr(value) if value else '...'}}}"
    if value is None:
        return f"{KEYWORDS[name]}="
    literal = value if value.isdigit() or value.isupper() else repr(value.strip("'"))
    return f"{KEYWORDS[name]}={VALUES.get(value, literal)}"


def reworded(message: str) -> str:
    for phrase, replacement in PHRASES.items():
        message = message.replace(phrase, replacement)
    message = re.sub(r"(?<==\d) (?=-D )", ", ", message)
    return MENTION.sub(lambda mention: KEYWORDS[mention[1]], SETTING.sub(_as_argument, message))


@contextlib.contextmanager
def in_keywords() -> Iterator[None]:
    """Rewords the engine's errors, and leaves those of the user's functions alone."""
    try:
        yield
    except JobError as error:
        if error.original is None:
            error.args = (reworded(str(error)),)
        raise
