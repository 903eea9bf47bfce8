"""Sites that mount their temporary directories, and perhaps more, with noexec."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from harness import FARO, ROOT, FaroTest, leftovers, parts

PUBLIC = "/tmp", "/var/tmp", "/dev/shm"
WHERE = '#!/bin/sh\ncat > /dev/null\ndirname "$(readlink -f "$0")"\n'
UPPER = """#include <ctype.h>
#include <stdio.h>
int shout(int letter) { return toupper(letter); }
int main(void) { for (int letter; (letter = getchar()) != EOF;) putchar(shout(letter)); }
"""


def needed_by_faro():
    """The trees within the public directories from which Faro, its libraries or Python run."""
    libraries = re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", FARO], text=True))
    paths = [Path(path).resolve() for path in (FARO, sys.executable, *libraries)]
    return {up for path in paths for up in path.parents if str(up.parent) in PUBLIC}


class Noexec(FaroTest):
    """The job is submitted in "project", writes to "results", and has a "home"."""

    def setUp(self):
        super().setUp()
        if os.geteuid():
            self.skipTest("mounting takes root")
        for name in "scratch", "home", "results":
            (self.dir / name).mkdir()
        self.write("project/in", "b a\n")
        self.project, self.out = self.dir / "project", self.dir / "results" / "out"

    def script(self, name, text):
        path = self.write(f"project/{name}", text)
        path.chmod(0o755)
        return path

    def binary(self, name, *flags):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        source = self.write("upper.c", UPPER)
        subprocess.run(["cc", source, *flags, "-o", self.project / name], check=True)
        return self.project / name

    def faro_where(self, allowed, *arguments, status=0, setup=()):
        """Programs may run only in the directories that are `allowed`."""
        shutil.rmtree(self.out, ignore_errors=True)
        kept = [*needed_by_faro(), *(self.dir / name for name in allowed)]
        mounts = [("--bind", path, path) for path in kept]
        for path in PUBLIC:
            mounts += [("--rbind", path, path), ("-o", "remount,bind,noexec", path)]
        mounts += [("-t", "tmpfs", "-o", "noexec", "tmpfs", self.dir / "scratch"), *setup]
        script = " && ".join(shlex.join(["mount", *map(str, words)]) for words in mounts)
        script += f' || exit 77\ncd {self.project} && "$@"'
        environment = {"TMPDIR": str(self.dir / "scratch"), "HOME": str(self.dir / "home"), "SLURM_TMPDIR": ""}
        command = ["unshare", "--mount", "sh", "-c", script, "sh", FARO, *arguments]
        run = self.start_command(command, env=environment).wait()
        if run.status == 77 or "unshare failed" in run.stderr:
            self.skipTest(f"nothing can be mounted here: {run.stderr}")
        self.finish(run, status)
        self.assertEqual([*self.dir.rglob(".faro-programs-*")], [])
        self.assertEqual(leftovers(self.out), [])
        return run

    def stream(self, allowed, *options, launcher=(), **more):
        job = "streaming", *options, "-input", "in", "-output", self.out, "-numReduceTasks", 0
        run = self.faro_where(allowed, *launcher, *job, **more)
        return run.stderr if run.status else b"".join(parts(self.out).values()).decode().strip()

    def test_a_shipped_script_runs_in_the_first_place_that_allows_it(self):
        self.script("map.sh", WHERE)
        places = {"home": "home", "results": "results/out/.faro", "project": "project"}
        for first, (name, place) in enumerate(places.items()):
            with self.subTest(name):
                found = self.stream([*places][first:], "-files", "map.sh", "-mapper", "map.sh")
                self.assertEqual(Path(found).parent, self.dir / place)

    def test_a_full_place_is_passed_over(self):
        self.script("map.sh", WHERE + "#" * 20000)
        full = [("-t", "tmpfs", "-o", "size=4k", "tmpfs", self.dir / "home")]
        found = self.stream(["project"], "-files", "map.sh", "-mapper", "map.sh", setup=full)
        self.assertEqual(Path(found).parent, self.project)

    def test_a_binary_that_a_script_without_an_interpreter_runs_on_several_ranks(self):
        self.binary("upper")
        self.script("map", "./upper\n")
        job = "-files", "map,upper", "-mapper", "./map"
        self.assertEqual(self.stream(["home"], *job, launcher=("-np", 2)), "B A")

    def test_a_binary_too_large_to_be_carried(self):
        os.truncate(self.binary("upper"), 17 << 20)
        self.assertEqual(self.stream(["home"], "-files", "upper", "-mapper", "upper"), "B A")

    def test_programs_in_a_directory_or_an_archive(self):
        self.binary("tools/lib/upper")
        self.script("tools/bin/map.sh", '#!/bin/sh\n"$(dirname "$0")/../current/upper"\nwc -c < tools/data\n')
        (self.project / "tools/current").symlink_to("lib")
        self.write("project/tools/data", "x" * 2_000_000)
        with tarfile.open(self.project / "tools.tar", "w") as archive:
            archive.add(self.project / "tools", ".")
        small_home = [("-t", "tmpfs", "-o", "size=1m", "tmpfs", self.dir / "home")]
        for shipping in ("-files", "tools"), ("-archives", "tools.tar#tools"):
            with self.subTest(shipping):
                found = self.stream([], *shipping, "-mapper", "tools/bin/map.sh", setup=small_home)
                self.assertEqual(found.split(), ["B", "A", "2000000"])

    def test_a_script_finds_its_modules_and_loads_a_library(self):
        self.binary("native/upper.so", "-shared", "-fPIC").chmod(0o644)
        self.write("project/plain/names.py", "LIBRARY = './native/upper.so'\n")
        code = "import ctypes\nfrom plain.names import LIBRARY\ninput()\n"
        self.script("map.py", f"#!{sys.executable} -B\n{code}print(ctypes.CDLL(LIBRARY).shout(97))\n")
        self.assertEqual(self.stream(["home"], "-files", "map.py,native,plain", "-mapper", "map.py"), "65")

    def test_where_no_place_allows_it(self):
        self.script("map.sh", "#!/bin/sh\ncat\n")
        self.assertEqual(self.stream([], "-files", "map.sh", "-mapper", "sh map.sh"), "b a")
        for command in "map.sh", "sh -c ./map.sh":
            said = self.stream([], "-files", "map.sh", "-mapper", command, status=1)
            self.assertRegex(said, "mounted with noexec, and so are all other places.*pass --scratch")
            self.assertNotIn("chmod", said)

    def test_a_script_that_is_not_shipped_is_told_to_be(self):
        self.script("map.sh", "#!/bin/sh\ncat\n")
        said = self.stream(["home"], "-mapper", "./map.sh", status=1)
        self.assertIn("./map.sh lies on a file system that is mounted with noexec; ship it", said)

    def test_a_job_in_c_needs_no_such_place(self):
        shutil.copy(ROOT / "jobs/wordcount.c", self.project)
        self.binary("plain.so", "-shared", "-fPIC", "-I", ROOT / "include", ROOT / "jobs/wordcount.c")
        for job in "wordcount.c", "plain.so":
            self.faro_where([], "run", job, "in", self.out)
            self.assertEqual(parts(self.out), {"part-r-00000": b"a\t1\nb\t1\n"})
