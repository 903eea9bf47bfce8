"""Follows the README and the course as a reader does: saves their files, and types their commands."""

import os
import re
from pathlib import Path

from harness import FARO, ROOT, FaroTest

BLOCK = re.compile(r"(?:this as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BUILDS_FARO = re.compile(r"\./(quickstart|autogen)\.sh")
NEXT_BLOCK = "--- the next block ---"


def pattern_for(shown):
    """In what a page shows, … stands for any text, and any blanks for any others."""
    pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in shown.split("…"))
    return re.compile(".*?".join(pieces), re.DOTALL)


class Reader(FaroTest):
    def follow(self, page, until=None):
        commands, shown = [], {}
        for name, language, text in BLOCK.findall(page.read_text())[:until]:
            if name:
                self.write(name, text)
            elif language == "text":
                shown[len(commands) - 1] = text
            elif not BUILDS_FARO.match(text):
                self.assertEqual(language, "sh", f"a block that nothing runs:\n{text}")
                commands.append(text)
        self.assertTrue(shown)

        script = "exec 2>&1; set -e\n" + f"echo '{NEXT_BLOCK}'\n".join(commands)
        environment = {
            "PATH": f"{Path(FARO).parent}:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(Path(FARO).parent),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }
        run = self.start_command(["bash", "-c", script], env=environment).wait(300)
        self.assertEqual(run.status, 0, run.stdout)
        self.finish(run)
        printed = run.stdout.split(NEXT_BLOCK)
        for number, text in shown.items():
            found = pattern_for(text).search(printed[number])
            self.assertTrue(found, f"the page shows:\n{text}\nbut it printed:{printed[number]}")

    def test_the_first_example_of_embedding(self):
        self.follow(ROOT / "docs/embedding.md", until=3)


for page in ROOT / "README.md", *ROOT.glob("docs/course/[0-9]*.md"):
    setattr(Reader, "test_" + page.stem.replace("-", "_"), lambda self, page=page: self.follow(page))
