"""Follows the manual as a reader does: saves the files of its pages, types their commands, and compares the output."""

import ctypes.util
import os
import re
import shlex
import sys
from pathlib import Path

from duck import has_duckdb
from harness import FARO, ROOT, FaroTest
from python_harness import PACKAGE_PATH, needs

BLOCK = re.compile(r"(?:this as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS_DUCKDB = re.compile(r"\bfaro(\.| | -np \d+ )(sql|import|export)\b|parquet")
# The rest of its page is followed without DuckDB too.
SECTION_ON_SQL = re.compile(r"^## In SQL\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
BUILDS_FARO = re.compile(r"\./(quickstart|autogen)\.sh")
# Whether one shows depends on how busy the machine is.
PROGRESS = re.compile(r"^faro: .*\bmap +\d+%.*\n", re.MULTILINE)
NEXT_BLOCK = "--- the next block ---"


def pattern_for(shown):
    """In what a page shows, … stands for any text, and any blanks for any others."""
    pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in shown.split("…"))
    return re.compile(".*?".join(pieces), re.DOTALL)


def up_to(heading, page):
    """The page's text before the first line that starts with heading. None stands for its end."""
    return page.read_text().partition(f"\n{heading}")[0] if heading else page.read_text()


class Reader(FaroTest):
    def activate_python(self, blocks):
        """Stands for build/venv, and skips if the blocks need more. Returns the directory for the PATH."""
        code = "".join(text for _, language, text in blocks if language == "python" or "python" in text)
        for module in re.findall(r"(?:import |to_)(faro|h5py|numpy|pandas)\b", code):
            needs(module)
        for name in "python", "python3":
            self.write(f".bin/{name}", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n').chmod(0o755)
        return self.dir / ".bin"

    def follow(self, page, until=None):
        """A block of Python that is not saved is run, and the page must show all that it prints."""
        followed = up_to(until, page) if has_duckdb else SECTION_ON_SQL.sub("", up_to(until, page))
        blocks, commands, shown, shown_whole = BLOCK.findall(followed), [], {}, set()
        for name, language, text in blocks:
            if NEEDS_DUCKDB.search(text) and not has_duckdb:
                self.skipTest("needs DuckDB")
            if "sqlite:" in text and not ctypes.util.find_library("sqlite3"):
                self.skipTest("needs SQLite")
            if name:
                self.write(name, text)
            elif language == "text":
                shown[len(commands) - 1] = text
            elif language == "python":
                shown_whole.add(len(commands))
                commands.append(f"python {self.write(f'recipe{len(commands)}.py', text).name}\n")
            elif not BUILDS_FARO.match(text):
                self.assertEqual(language, "sh", f"a block that nothing runs:\n{text}")
                commands.append(text)
        self.assertTrue(shown)
        self.assertLessEqual(shown_whole, set(shown))

        script = "exec 2>&1; set -e\n" + f"echo '{NEXT_BLOCK}'\n".join(commands)
        environment = {
            "PATH": f"{self.activate_python(blocks)}:{Path(FARO).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(PACKAGE_PATH),
            "PYTHONDONTWRITEBYTECODE": "1",
            # Then stdout and stderr come in the order that a terminal shows.
            "PYTHONUNBUFFERED": "1",
            "PKG_CONFIG_PATH": str(Path(FARO).parent),
            "XDG_STATE_HOME": str(self.dir / ".state"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }
        run = self.start_command(["bash", "-c", script], env=environment).wait(300)
        self.assertEqual(run.status, 0, run.stdout)
        self.finish(run)
        printed = PROGRESS.sub("", run.stdout).split(NEXT_BLOCK)
        for number, text in shown.items():
            pattern = pattern_for(text)
            found = (pattern.fullmatch if number in shown_whole else pattern.search)(printed[number].strip())
            self.assertTrue(found, f"the page shows:\n{text}\nbut it printed:{printed[number]}")

    def test_the_stores_formats(self):
        section = (ROOT / "docs/formats.md").read_text().partition("\n## The store\n")[2]
        self.follow(self.write("section.md", section), "### ")

    def test_only_the_pages_for_contributors_open_without_an_example(self):
        bare = {page.stem for page in ROOT.glob("docs/*.md") if "```text" not in up_to("## ", page)}
        self.assertLessEqual(bare, {"contributing", "internals", "performance"})

    def test_the_page_on_python_lists_every_public_name(self):
        faro = needs("faro")
        page = (ROOT / "docs/python.md").read_text().split("## All names")[1]
        listed = set(re.findall(r"`([\w.]+)", page))
        names = {f"faro.{name}" for name in faro.__all__} | set(faro.fs.__all__)
        names |= {name for name in vars(faro.Dataset) if not name.startswith("_")}
        self.assertEqual(names - listed, set())


# A page's opening, which is all before its first section, is followed if it shows any output.
# These pages are followed further: up to that heading, or to their end.
FURTHER = {
    "README": None,
    "databases": None,
    "faults": "## Failing tasks",
    "files": None,
    "follow": None,
    "hadoop": "## Coming from madoop",
    "hdf5": "## Recipes",
    "kv": None,
    "library": None,
    "parquet": "## In SQL",
    "python": None,
    "running": "## Splits",
    "sequences": None,
    "sql": "## The prompt",
    "sql-tables": "## Paths",
    "streaming": None,
    "sweeps": None,
    "tables": "## In C",
    **{lesson.stem: None for lesson in ROOT.glob("docs/course/[0-9]*.md")},
}
# test_replay.py follows debugging.md, with the debuggers that it needs.
for page in ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("docs/course/[0-9]*.md"):
    until = FURTHER.get(page.stem, "## ")
    if "```text" in up_to(until, page) and page.stem != "debugging":
        setattr(Reader, "test_" + page.stem.replace("-", "_"), lambda self, at=(page, until): self.follow(*at))
