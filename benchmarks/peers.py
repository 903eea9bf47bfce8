"""The programs that speed.py runs beside Faro, each on two cores."""

import functools
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from harness import DRIVERS, Command, output_of

HOW_TO_GET_PEERS = """\
DuckDB, Polars, Spark and Hadoop (whose jars come with PySpark) are found through one Python. Make it with
    python3 -m venv DIR && DIR/bin/pip install duckdb polars 'pyspark>=4'
or  micromamba create -y -p DIR -c conda-forge python-duckdb polars 'pyspark>=4'
and pass --duckdb-python DIR/bin/python. Spark and Hadoop also need a JDK, 17 or later
(apt-get install default-jdk-headless). GNU sort is in coreutils."""
SPARK_OPENS = """java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.util
    java.util.concurrent java.util.concurrent.atomic jdk.internal.ref sun.nio.ch sun.nio.cs
    sun.security.action sun.util.calendar""".split()
GNU_SORT = 'sort --parallel=2 --buffer-size=4G --temporary-directory="$3"'
GNU_COUNT = rf"""tr ' ' '\n' <"$1" | {GNU_SORT} | uniq -c | awk '{{print $2 "\t" $1}}'"""


@dataclass(frozen=True)
class Program:
    """`command` takes a job's name, its input file, and the output directory to create."""

    name: str
    command: Callable[[str, Path, Path], Command]
    version: str = ""
    slow: bool = False


def answer_of(command: Command) -> Optional[str]:
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def in_python(python: str, name: str) -> Optional[Program]:
    module = name.lower()
    version = answer_of([python, "-c", f"import {module}; print({module}.__version__)"])
    if not version:
        return None
    return Program(name, lambda *job: [python, DRIVERS / f"{module}_job.py", *job], version)


def duckdb_version(python: str) -> str:
    if program := in_python(python, "DuckDB"):
        return program.version
    raise RuntimeError(f"{python} cannot import duckdb\n{HOW_TO_GET_PEERS}")


def gnu_sort(scratch: Path) -> Optional[Program]:
    def command(job: str, source: Path, output: Path) -> Command:
        pipeline = GNU_COUNT if job == "wordcount" else f'{GNU_SORT} "$1"'
        script = f'set -eo pipefail; mkdir "$2"; {pipeline} >"$2/part-0"'
        return ["env", "LC_ALL=C", "bash", "-c", script, "bash", source, output, scratch]

    version = re.search(r"GNU coreutils\) (\S+)", answer_of(["sort", "--version"]) or "")
    return Program("GNU sort", command, version[1], slow=True) if version else None


def properties(settings: dict[str, object]) -> list[str]:
    return [f"-D{name}={value}" for name, value in settings.items()]


@dataclass(frozen=True)
class Jvm:
    jars: Path
    scratch: Path

    def version(self, jar: str) -> str:
        return next(self.jars.glob(f"{jar}*.jar")).stem.rpartition("-")[2]

    @functools.cached_property
    def classes(self) -> Path:
        classes, sources = self.scratch / "classes", sorted(DRIVERS.glob("*.java"))
        flags = "-proc:none", "-nowarn", "-cp", f"{self.jars}/*"
        output_of(["javac", *flags, "-d", classes, *sources])
        return classes

    def java(self, heap: str) -> list[str]:
        return [
            *("env", "LC_ALL=C.UTF-8", "SPARK_LOCAL_IP=127.0.0.1", "java", f"-Xmx{heap}"),
            *("-XX:+UseParallelGC", "-XX:+UseTransparentHugePages"),
            f"-Djava.io.tmpdir={self.scratch}",
            f"-Dlog4j2.configurationFile={DRIVERS / 'log4j2.properties'}",
            *("-cp", f"{self.classes}:{self.jars}/*"),
        ]

    def hadoop(self, job: str, source: Path, output: Path) -> Command:
        settings = {
            "hadoop.tmp.dir": self.scratch,
            "mapreduce.jobtracker.staging.root.dir": self.scratch / "staging",
            "io.file.buffer.size": 131072,
            "mapreduce.client.completion.pollinterval": 20,
            "mapreduce.local.map.tasks.maximum": 2,
            "mapreduce.local.reduce.tasks.maximum": 2,
            "fs.local.block.size": source.stat().st_size // 2 + 100,
            "mapreduce.task.io.sort.factor": 100,
            "mapreduce.task.io.sort.mb": 24 if job == "wordcount" else 800,
        }
        return [*self.java("6g"), "HadoopJob", *properties(settings), job, source, output]

    def spark(self, job: str, source: Path, output: Path) -> Command:
        opens = [f"--add-opens=java.base/{module}=ALL-UNNAMED" for module in SPARK_OPENS]
        settings = {
            "spark.master": "local[2]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.local.dir": self.scratch,
            "spark.sql.warehouse.dir": self.scratch / "warehouse",
            "spark.sql.shuffle.partitions": 2 if job == "wordcount" else 16,
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.files.maxPartitionBytes": "1g",
            "spark.shuffle.compress": "false",
            "spark.shuffle.spill.compress": "false",
        }
        return [*self.java("8g"), *opens, *properties(settings), "SparkJob", job, source, output]


def find_peers(python: str, scratch: Path) -> dict[str, Optional[Program]]:
    """By the names that --peers takes, with None for one that is not installed."""
    spark = hadoop = None
    ask = "from importlib.util import find_spec; print(find_spec('pyspark').origin)"
    if shutil.which("javac") and (pyspark := answer_of([python, "-c", ask])):
        jvm = Jvm(Path(pyspark).with_name("jars"), scratch)
        spark = Program("Spark", jvm.spark, jvm.version("spark-core"), slow=True)
        hadoop = Program("Hadoop", jvm.hadoop, jvm.version("hadoop-client-api"), slow=True)
    found = {name.lower(): in_python(python, name) for name in ("DuckDB", "Polars")}
    return {**found, "spark": spark, "hadoop": hadoop, "sort": gnu_sort(scratch)}
