"""The tree keeps to the layers of docs/internals.md, and the docs' links lead somewhere."""

import graphlib
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HIDDEN_FROM_FRONT_ENDS = "attempt/", "plan/", "executor/", "api/context.h"


def c_files(folder):
    return sorted((ROOT / folder).rglob("*.[ch]"))


def includes(path):
    return re.findall(r'^#include ([<"].*?[>"])', path.read_text(), re.M)


def all_includes(path, leaving_out=frozenset()):
    """The headers under src or beside it that a file includes, directly or not."""
    found, waiting = set(), [path]
    while waiting:
        for name in {name.strip('"') for name in includes(waiting.pop())} - found - leaving_out:
            for header in filter(Path.exists, [path.parent / name, ROOT / "src" / name]):
                found.add(name)
                waiting.append(header)
    return found


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Layout(unittest.TestCase):
    layers = re.findall(r"^\| `src/([\w/]+)` \|", (ROOT / "docs/internals.md").read_text(), re.M)

    def depth(self, name):
        """Of a path within src. A subfolder without a row of its own goes by its parent's."""
        return next((self.layers.index(str(up)) for up in Path(name).parents if str(up) in self.layers), -1)

    def sources(self):
        return [(self.depth(path.relative_to(ROOT / "src")), path) for path in c_files("src")]

    def test_the_table_lists_every_folder(self):
        self.assertEqual([path for depth, path in self.sources() if depth < 0], [])
        self.assertEqual([layer for layer in self.layers if not c_files(f"src/{layer}")], [])

    def test_a_folder_includes_only_those_below_it(self):
        upward = [
            f"{path.relative_to(ROOT)} includes {name}"
            for depth, path in self.sources()
            for name in includes(path)
            if name.startswith('"..') or name.startswith('"') and 0 <= self.depth(name[1:-1]) < depth
        ]
        self.assertEqual(upward, [])

    def test_no_modules_include_each_other(self):
        """A module is a .c file with its header. Elsewhere, an interface may list its own implementations."""
        folders, uses = ("cli", "launch", "rank", "worker", "executor", "plan"), {}
        for path in (path for folder in folders for path in c_files(f"src/{folder}")):
            module = str(path.relative_to(ROOT / "src").with_suffix(""))
            uses.setdefault(module, set()).update({name[1:-3] for name in includes(path)} - {module})
        graphlib.TopologicalSorter(uses).prepare()

    def test_a_folder_calls_only_the_public_functions_below_it(self):
        homes = {
            name: depth
            for depth, path in self.sources()
            for name in re.findall(r"^\w[^(\n]*\b(faro_\w+)\([^;{]*\)\n\{", path.read_text(), re.M)
        }
        self.assertIn("faro_emit", homes)
        upward = [
            f"{path.relative_to(ROOT)} calls {name}"
            for depth, path in self.sources()
            for name in re.findall(r"\b(faro_\w+)\(", path.read_text())
            if homes.get(name, depth) < depth
        ]
        self.assertEqual(upward, [])

    def test_a_family_of_formats_includes_only_those_before_it(self):
        families = ["hadoop", "text", "csv", "binary", "hdf5", "typed", "jsonl", "parquet", "mixed"]
        for path in c_files("src/format"):
            own = path.parent.name
            allowed = families[: families.index(own) + 1] if own in families else []
            used = re.findall(r'^#include "format/(\w+)/', path.read_text(), re.M)
            self.assertLessEqual(set(used) - {"files"}, set(allowed), path.name)

    def test_front_ends_see_neither_the_engine_nor_inside_a_task(self):
        front_ends = c_files("src/streaming") + c_files("src/sweep") + c_files("src/sql") + c_files("src/database")
        seen = {name for path in front_ends for name in all_includes(path)}
        self.assertIn("api/front_end.h", seen)
        self.assertEqual([name for name in seen if name.startswith(HIDDEN_FROM_FRONT_ENDS)], [])

    def test_the_python_front_end_sees_no_more_but_for_the_executor_that_it_is(self):
        paths = c_files("src/python") + c_files("python/engine")
        self.assertIn("api/front_end.h", all_includes(ROOT / "python/engine/module.c"))
        for path in paths:
            is_executor = path == ROOT / "python/engine/task.c"
            seen = all_includes(path, leaving_out={"executor/executor.h"} if is_executor else set())
            self.assertEqual([name for name in seen if name.startswith(HIDDEN_FROM_FRONT_ENDS)], [], path.name)
            above = [name for name in seen if 0 <= self.depth(name) < self.layers.index("python")]
            self.assertEqual(above, [], path.name)

    def test_only_the_extension_includes_python(self):
        self.assertEqual([path for path in c_files("src") if "<Python.h>" in includes(path)], [])

    def test_the_engine_knows_no_format(self):
        for layer in "graph", "attempt", "plan", "executor", "streaming":
            for path in c_files(f"src/{layer}"):
                known = [name for name in includes(path) if re.match(r'"(hdf5|format/(?!files/)\w+)/', name)]
                known += re.findall(r'"(?:[ct]sv|hdf5|sequence|fixed)"', path.read_text())
                self.assertEqual(known, [], path.name)

    def test_nothing_needs_a_later_jansson_than_configure_asks_for(self):
        later = re.compile(r"\bjson_object_(update_\w*new|update_recursive|getn|setn\w*|deln|\w*key_?len\w*)\b")
        self.assertEqual([path for path in c_files("src") + c_files("python") if later.search(path.read_text())], [])

    def test_only_net_includes_mpi(self):
        users = {path.parent.name for path in c_files("src") if "<mpi.h>" in includes(path)}
        self.assertEqual(users, {"net"})

    def test_built_in_jobs_use_only_the_public_header(self):
        for path in c_files("jobs"):
            ours = [name for name in includes(path) if name.startswith('"') or "faro" in name]
            self.assertEqual(ours, ["<faro.h>"], path.name)

    def test_links_in_the_docs_lead_somewhere(self):
        broken = []
        for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
            for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                if not target.exists() or anchor and anchor not in anchors(target):
                    broken.append(f"{page.relative_to(ROOT)}: {link}")
        self.assertEqual(broken, [])
