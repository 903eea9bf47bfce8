"""Users' paths, as the engine takes them."""

from __future__ import annotations

import glob
import os
import re
from typing import Iterable, Union

Path = Union[str, "os.PathLike[str]"]
Paths = Union[Path, Iterable[Path]]

PIPE = re.compile(r"-|/dev/stdin|(/dev|/proc/self)/fd/\d+")
SPECIAL = re.compile(r"[\\*?\[\]{},]")


def has_scheme(path: str) -> bool:
    """As faro:///data has."""
    return bool(re.match(r"[a-z][a-z0-9]*://", path))


def absolute(path: Path) -> str:
    """A dataset is lazy, and must not follow the script into another directory."""
    text = os.path.expanduser(os.fsdecode(path))
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is no path")
    return text if has_scheme(text) else os.path.join(os.getcwd(), text)


def is_named_as_file(path: str) -> bool:
    """As totals.csv is, and unlike totals, totals.csv/ and rate-0.5."""
    return bool(re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]{0,7}", os.path.splitext(path)[1]))


def _as_pattern(path: Path) -> str:
    """What exists is taken as it is spelled, and so is the current directory."""
    whole = absolute(path)
    is_relative = whole != os.path.expanduser(os.fsdecode(path))
    literal = len(whole) if os.path.lexists(whole) else len(os.getcwd()) if is_relative else 0
    return SPECIAL.sub(r"\\\g<0>", whole[:literal]) + whole[literal:]


def goes_through_subdirectories(path: Path) -> bool:
    text = os.path.expanduser(os.fsdecode(path))
    return "**" in text.split("/") and not os.path.lexists(text)


def _through_subdirectories(path: Path) -> list[Path]:
    """To the engine, as to Hadoop, ** is no more than *. Python's users mean any depth by it."""
    text = os.path.expanduser(os.fsdecode(path))
    if not goes_through_subdirectories(path):
        return [path]
    if has_scheme(text):
        raise ValueError(f"** works only on ordinary paths; for {text}, name the directory, with recursive=True")
    found = {match for match in glob.glob(text, recursive=True) if not os.path.isdir(match)}
    visible = sorted(match for match in found if not os.path.basename(match).startswith("_"))
    if not visible:
        raise FileNotFoundError(f"input {text} matches no files")
    return [*visible]


def listed_paths(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, (str, bytes, os.PathLike)) else list(paths)


def input_argument(paths: Paths) -> str:
    """One INPUT argument for a file, a directory or a pattern, or for several."""
    listed = listed_paths(paths)
    if not listed:
        raise ValueError("the list of paths is empty")
    if pipe := next((text for text in map(os.fsdecode, listed) if PIPE.fullmatch(text)), None):
        raise ValueError(
            f"tasks cannot read the script's own pipe {pipe!r}; save it to a file, or pass its lines, "
            "as in faro.from_items(sys.stdin.read().splitlines())"
        )
    return ",".join(_as_pattern(one) for path in listed for one in _through_subdirectories(path))
