"""The inputs of speed.py, and how two outputs of one input are compared."""

import hashlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator

GENERATOR = Path(__file__).resolve().with_name("gen.c")
SEED = 1


def chunks(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str
    job: str
    size: int
    speedup_target: float

    def input(self, cache: Path) -> Path:
        """Makes the file unless the cache has it, and brings it into the page cache."""
        path = cache / f"{self.kind}-{self.size}-{SEED}"
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=cache) as directory:
                program, partial = Path(directory, "gen"), Path(directory, "partial")
                subprocess.run(["cc", "-O2", GENERATOR, "-o", program], check=True)
                with partial.open("wb") as file:
                    command = [str(program), self.kind, str(self.size), str(SEED)]
                    subprocess.run(command, stdout=file, check=True)
                    # Otherwise the disk would be written while the first runs are timed.
                    os.fsync(file.fileno())
                partial.rename(path)
        for _ in chunks([path]):
            pass
        return path

    def fingerprint(self, output: Path) -> str:
        """Of sorted bytes in order, or of counts in any order. Valid in this process only."""
        parts = sorted(output.glob("part-*"))
        size = sum(part.stat().st_size for part in parts)
        if not size:
            raise RuntimeError(f"{self.title}: the output is empty")
        if self.job == "terasort":
            digest = hashlib.sha1()
            for chunk in chunks(parts):
                digest.update(chunk)
            return f"{size} {digest.hexdigest()}"
        total = 0
        for part in parts:
            with part.open("rb") as lines:
                total += sum(map(hash, lines))
        return f"{size} {total}"


def workloads(scale: float) -> list[Workload]:
    return [
        Workload("Word count, zipf", "zipf", "wordcount", round(1e9 * scale), 2),
        Workload("Word count, unique", "unique", "wordcount", round(5e8 * scale), 1),
        Workload("TeraSort", "tera", "terasort", round(1e9 * scale), 2),
    ]
