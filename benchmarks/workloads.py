"""The inputs of the benchmarks, and how two outputs of one input are compared."""

import atexit
import functools
import gzip
import hashlib
import os
import random
import shutil
import string
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Iterable, Iterator

from harness import HERE, output_of

SEED = 1
NOT_PROSE = {".html", ".css", ".js", ".json", ".svg", ".xml", ".c", ".h", ".py", ".pl", ".sh"}
CONTROLS_TO_SPACES = bytes(32 if byte < 32 and byte != 10 else byte for byte in range(256))
LONGEST_PROSE_LINE = 1 << 16


@functools.cache
def compiled(name: str) -> Path:
    """The program of a C file in this folder. It lasts as long as this process."""
    directory = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory)
    subprocess.run(["cc", "-O2", HERE / f"{name}.c", "-o", Path(directory, name)], check=True)
    return Path(directory, name)


def chunks(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk


def fingerprint_lines(paths: list[Path]) -> tuple[str, bool]:
    """What the lines are, in any order, and whether they are sorted."""
    contents, _, order = output_of([compiled("fingerprint"), *paths]).rpartition(" ")
    return contents, order == "sorted"


def texts(sources: Iterable[Path]) -> Iterator[bytes]:
    """Each distinct UTF-8 file at or under the sources, gzipped or not, except markup and code."""
    seen = set()
    for source in sources:
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if not path.is_file() or Path(path.name.removesuffix(".gz")).suffix in NOT_PROSE:
                continue
            try:
                text = path.read_bytes()
                text = gzip.decompress(text) if path.suffix == ".gz" else text
                text = text.decode().replace("\ufeff", "").encode()
            except (OSError, EOFError, UnicodeDecodeError):
                continue
            digest = hashlib.sha1(text).digest()
            if b"\0" not in text and digest not in seen:
                seen.add(digest)
                yield text


def prose(sources: Iterable[Path], size: int) -> bytes:
    """With single spaces and no empty lines, so that all programs agree on what a word is. It stops
    once it has the size."""
    lines = bytearray()
    for text in texts(sources):
        for line in text.translate(CONTROLS_TO_SPACES).splitlines():
            if 0 < len(line := b" ".join(line.split())) < LONGEST_PROSE_LINE:
                lines += line + b"\n"
        if len(lines) >= size:
            break
    return bytes(lines)


def write_prose(sources: Iterable[Path], size: int, file: BinaryIO) -> None:
    """Where the text runs out, it starts again with its alphabet shuffled, as if in another
    language. Plain copies would bring no new word and no new line, and so flatter a combiner."""
    text, chance, letters = prose(sources, size), random.Random(SEED), string.ascii_lowercase
    while end := text.rfind(b"\n", 0, size) + 1:
        size -= file.write(text[:end])
        if end < len(text):
            break
        other = "".join(chance.sample(letters, len(letters)))
        both_cases = ((alphabet + alphabet.upper()).encode() for alphabet in (letters, other))
        text = text.translate(bytes.maketrans(*both_cases))


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str
    job: str
    size: int
    speedup_target: float
    prose: tuple[Path, ...] = ()

    def path(self, cache: Path) -> Path:
        origin = hashlib.sha1(repr(self.prose).encode()).hexdigest()[:8] if self.prose else SEED
        return cache / f"{self.kind}-{self.size}-{origin}"

    def write(self, file: BinaryIO) -> None:
        if self.prose:
            write_prose(self.prose, self.size, file)
            if not file.tell():
                raise RuntimeError(f"no text in {', '.join(map(str, self.prose))}: pass --prose")
        else:
            command = [str(compiled("gen")), self.kind, str(self.size), str(SEED)]
            subprocess.run(command, stdout=file, check=True)

    def input(self, cache: Path) -> Path:
        """Makes the file unless the cache has it, and brings it into the page cache."""
        path = self.path(cache)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=cache) as directory:
                partial = Path(directory, "partial")
                with partial.open("wb") as file:
                    self.write(file)
                    # Otherwise the disk would be written while the first runs are timed.
                    file.flush()
                    os.fsync(file.fileno())
                partial.rename(path)
        for _ in chunks([path]):
            pass
        return path

    @property
    def sorts(self) -> bool:
        return self.job != "wordcount"

    def fingerprint(self, output: Path) -> str:
        """Of counts in any order. That of a right sort is that of its input's lines."""
        parts = sorted(output.glob("part-*"))
        if not any(part.stat().st_size for part in parts):
            raise RuntimeError(f"{self.title}: the output is empty")
        contents, in_order = fingerprint_lines(parts)
        return f"{contents}, out of order" if self.sorts and not in_order else contents
