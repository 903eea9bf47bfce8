"""What the tests of the store share. The store is the directory "store" in the test's own."""

import os
import random
import shutil
import subprocess
import sys

from harness import FARO, TIME_LIMIT, FaroTest

SEED = int(os.environ.get("FARO_TEST_SEED", random.randrange(1 << 32)))
BLOCK = 16384
SMALL_BLOCKS = ("-D", f"dfs.blocksize={BLOCK}")
SIZES = {"empty": 0, "byte": 1, "block": BLOCK, "d/long": 20 * BLOCK + 5, "d/e/short": BLOCK - 1}


def seeded():
    print(f"FARO_TEST_SEED={SEED}", file=sys.stderr)
    return random.Random(SEED)


def tree(top):
    return {
        str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()
    }


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))


def launcher(ranks):
    return ("-np", ranks) if ranks else ()


class StoreMixin:
    @property
    def store(self):
        return self.dir / "store"

    def start_command(self, command, env=None, **options):
        env = {"FARO_STORE": "store", **(env or {})}
        return super().start_command(command, env=env, **options)

    def fs(self, *arguments, ranks=0, **options):
        return self.faro(*launcher(ranks), "fs", *arguments, **options)

    def admin(self, *arguments, ranks=0, **options):
        return self.faro(*launcher(ranks), "admin", *arguments, **options)

    def fsck(self, *arguments, ranks=0, **options):
        return self.faro(*launcher(ranks), "fsck", "--json", *arguments, **options).json

    def cat(self, path, *options):
        command = [FARO, "fs", *(options or ["--store", self.store]), "-cat", path]
        return subprocess.check_output(command, cwd=self.dir, stderr=subprocess.DEVNULL, timeout=TIME_LIMIT)

    def get(self, path, *flags, **options):
        shutil.rmtree(self.dir / "got", ignore_errors=True)
        self.fs(*flags, "-get", path, "got", **options)
        return tree(self.dir / "got")

    def names(self, path="/"):
        return self.fs("-ls", "-C", path).stdout.split()

    def volumes(self):
        return {volume["name"]: volume for volume in self.admin("-report", "--json").json["volumes"]}

    def blocks(self, path="/"):
        return [block for file in self.fsck(path, "-racks")["files"] for block in file["blocks"]]

    def replicas(self, block=None):
        """The files of one block, or of all."""
        return sorted(self.store.glob(f"volume-*/blocks/{block['block'] if block else '*'}"))

    def logs(self):
        return sorted(self.store.glob("volume-*/journal/edits-*"))

    def put_tree(self, ranks=6, racks=2):
        """Writes /tree, and returns its files."""
        for name, size in SIZES.items():
            self.write(f"tree/{name}", random.Random(name).randbytes(size))
        options = ("--racks", racks) if racks else ()
        self.fs(*options, *SMALL_BLOCKS, "-put", "tree", "/", ranks=ranks)
        return tree(self.dir / "tree")

    def assert_sound(self, **options):
        """Each block has its replicas in the right places, and nothing else is on disk."""
        report = self.fsck(**options)
        counts = {key: value for key, value in report.items() if key.endswith("_blocks") and value}
        self.assertEqual((report["files"], counts, report["damaged_replicas"]), ([], {}, 0))
        self.assertEqual(len(self.replicas()), report["replicas"])
        self.assertEqual(list(self.store.glob("*/incoming/*")), [])

    def start_piped_put(self, path, *options, ranks=0, env=None):
        """Returns the run, and the pipe to its standard input."""
        fifo = self.dir / f"pipe-{len(list(self.dir.glob('pipe-*')))}"
        os.mkfifo(fifo)
        words = [FARO, *launcher(ranks), "fs", *options, "-put", "-", path]
        run = self.start_command(["sh", "-c", f'exec "$@" < {fifo.name}', "sh", *words], env=env)
        pipe = fifo.open("wb", buffering=0)
        self.addCleanup(pipe.close)
        return run, pipe


class StoreTest(StoreMixin, FaroTest):
    maxDiff = None
