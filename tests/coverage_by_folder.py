"""Prints the line coverage of each folder of src and of python/engine, from the output of llvm-cov export."""

import json
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main():
    run, lines = Counter(), Counter()
    for file in json.load(sys.stdin)["data"][0]["files"]:
        path = Path(file["filename"]).resolve()
        if path.is_relative_to(ROOT / "src") or path.is_relative_to(ROOT / "python"):
            for folder in str(path.parent.relative_to(ROOT)), "total":
                run[folder] += file["summary"]["lines"]["covered"]
                lines[folder] += file["summary"]["lines"]["count"]
    if not run["total"]:
        sys.exit("no line has run: run the tests first, in a build with --enable-coverage")
    print(f"{'Folder':24}{'Lines':>7}{'Run':>7}{'':>8}")
    for folder in sorted(+lines):
        print(f"{folder:24}{lines[folder]:7}{run[folder]:7}{run[folder] / lines[folder]:8.1%}")


if __name__ == "__main__":
    main()
