"""The man pages, the completion and docs/running.md, held against the program and faro.h."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import FARO, ROOT, FaroTest, parts

PAGES = Path(FARO).parent / "man"
COMPLETE = """
source "$1"
shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_faro "$1" "${@: -1}" "${@: -2:1}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def help_on(*words):
    done = subprocess.run([FARO, *words, "--help"], capture_output=True, text=True, check=True)
    return done.stdout


def listed(title):
    listing = help_on().split(f"\n{title}")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def squeezed(text):
    return " ".join(text.split())


@unittest.skipUnless(shutil.which("groff"), "needs groff-base")
class Pages(FaroTest):
    def render(self, name):
        command = "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", PAGES / name
        run = self.finish(self.start_command(command))
        self.assertEqual(run.stderr, "")
        return run.stdout

    def test_the_programs_page_has_every_line_of_help(self):
        page = squeezed(self.render("faro.1"))
        texts = [help_on(command) for command in listed("Commands")]
        texts += [help_on("run", job) for job in listed("Jobs")]
        self.assertGreater(len(texts), 30)
        for line in "".join(texts).splitlines():
            self.assertTrue(squeezed(line.removeprefix("Usage:")) in page, line)

    def test_the_librarys_page_has_every_declaration(self):
        page = squeezed(self.render("faro.3"))
        header = "".join(path.read_text() for path in ROOT.glob("include/faro/*.h"))
        declarations = re.findall(r"^FARO_API ([^;]*;)", header, re.MULTILINE)
        self.assertGreater(len(declarations), 50)
        for declaration in declarations:
            self.assertTrue(squeezed(declaration) in page, declaration)

    def test_the_librarys_example_runs(self):
        self.write("count.c", self.render("faro.3").split("EXAMPLE")[1].split("INTERFACE")[0])
        self.write("in", "b a b\n")
        self.faro("run", "count.c", "in", "out")
        self.assertEqual(parts(self.dir / "out"), {"part-r-00000": b"a\t1\nb\t2\n"})


class Completion(FaroTest):
    def offers(self, line):
        script = ROOT / "man/completion/faro"
        command = "bash", "-c", COMPLETE, "bash", script, FARO, *line.split(" ")
        run = self.finish(self.start_command(command))
        self.assertEqual(run.stderr, "")
        return run.stdout.split()

    def test_commands_and_jobs(self):
        for start in "", "-np 4 ", "-np 4 --hosts a,b ", "sbatch -N 2 -- ":
            self.assertCountEqual(self.offers(start), listed("Commands"))
        for start in "run ", "submit --queue a run ", "sbatch -- run ":
            self.assertCountEqual(self.offers(start), listed("Jobs"))

    def test_what_follows(self):
        for name in "word.c", "word.cpp", "word.py", "word.so", "word.txt", "words/in", "word$(touch ran).c":
            self.write(name, "")
        shutil.copy(ROOT / "jobs/stats.c", self.dir / "mine.c")
        for line, words in {
            "-": "--help --hosts --recovery --version -np",
            "-np 2 --recovery ": "auto in-place restart",
            "-np ": "",
            "run word": "word.c word.cpp word.py word.so wordcount words/",
            "run word.py --re": "",
            "run wordcount word.py --re": "--record-lines --reducers --replay --resume",
            "run --quiet word.py -D ": "",
            "run wordcount ": "",
            "run wordcount --re": "--record-lines --reducers --replay --resume",
            "run wordcount --shuffle ": "pull alltoall hierarchical",
            "run wordcount --speculation ": "on off",
            "run wordcount --input-format seq": "sequence sequence-text",
            "run wordcount --compress ": "deflate gzip bzip2 snappy lz4 zstd lzo",
            "run wordcount --scratch ": "",
            "run join -D ": "on= right.on= type=",
            "run join -D table.se": "table.separator=",
            "run topn -D order = ": "descending ascending",
            "run mine.c -D ": "value= group=",
            "streaming -D hdf5.v": "hdf5.values=",
            "streaming -in": "-input -inputformat",
            "fs -mk": "-mkdir",
            "fs --store s -rm -": "-f -r -R -skipTrash",
            "fs -fs file:/// -mkdir -": "-p",
            "admin -safemode ": "enter leave get",
            "bench ": "shuffle",
            "submit --priority very": "very_low very_high",
            "submit --detach ": "run streaming sql kv import export sweep",
            "kv ": "load put get delete scan history restore compact",
            "kv scan --pre": "--prefix",
            "kv get --pre": "",
            "kv load --duplicates ": "last first refuse",
            "sql --output-format ": "parquet csv tsv jsonl hdf5 kv",
            "submit sql -D sql.b": "sql.broadcast.size=",
            "sql --sa": "",
            "submit import --as": "--as-text",
            "sweep --re": "--resume --retries",
            "sweep in out -- program --re": "",
            "job -": "--help --json --socket -kill -list -status",
            "frobnicate ": "",
        }.items():
            with self.subTest(line):
                self.assertCountEqual(self.offers(line), words.split())
        self.assertFalse((self.dir / "ran").exists())

    def test_the_program_knows_every_job_option_that_is_offered(self):
        flags = self.offers("run sort --")
        self.assertGreater(len(flags), 20)
        for flag in flags:
            self.assertNotIn("unknown option", self.start("run", "sort", flag).wait().stderr)

    def test_every_job_option_of_the_parser_is_offered(self):
        flags = re.findall(r'"(--[a-z][a-z-]+)"', (ROOT / "src/cli/options/run_options.c").read_text())
        self.assertIn("--memory", flags)
        self.assertEqual(set(flags) - set(self.offers("run sort --") + self.offers("--")), set())


class Docs(unittest.TestCase):
    def test_the_page_of_commands_has_each_in_order(self):
        page = (ROOT / "docs/running.md").read_text().split("## All commands")[1]
        self.assertEqual(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE), listed("Commands"))
