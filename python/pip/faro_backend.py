"""What pip calls to build Faro (PEP 517). It runs the ordinary build on a copy of the sources.

Variables such as MPICC and CFLAGS reach configure from the environment. Its options are given as in
pip install --config-settings configure='--without-lzo'.
"""

from __future__ import annotations

import io
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Mapping, NoReturn, Optional, Union

from faro_wheel import DIST_INFO, NAME, ROOT, dist_info

Settings = Optional[Mapping[str, Union[str, list[str]]]]

# By name, since a checkout may also hold builds, environments and data.
SOURCE_FILES = "configure *.ac *.am *.in *.m4 *.md *.sh *.toml LICENSE*".split()
SOURCE_FOLDERS = "autotools benchmarks docs examples include jobs m4 man python slurm src tests".split()
BUILT_IN_TREE = shutil.ignore_patterns(*"*.o *.lo *.la *.so .libs .deps .dirstamp bin __pycache__".split())
NEEDS = """\
Faro is built with the system's compiler and libraries. On Debian or Ubuntu, this installs all that it needs:
    sudo apt-get install gcc make pkgconf autoconf automake libtool python3-dev openmpi-bin libopenmpi-dev \\
        libhdf5-dev libjansson-dev libxxhash-dev zlib1g-dev libbz2-dev
On a cluster, first load the modules of Open MPI and HDF5."""


def _fail(cause: str) -> NoReturn:
    sys.exit(f"\nfaro: {cause}\n{NEEDS}")


def _run(directory: Path, *command: str) -> None:
    """pip shows the whole output of a build that failed, so only the end of a failed command's is let out."""
    done = subprocess.run(
        command, cwd=directory, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        end = done.stdout.decode(errors="replace").splitlines()[-30:]
        _fail("\n    ".join([f"{os.path.basename(command[0])} failed:", *end]))


def _copy_sources(copy: Path) -> None:
    for path in (path for pattern in SOURCE_FILES for path in ROOT.glob(pattern)):
        shutil.copy2(path, copy)
    for name in SOURCE_FOLDERS:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, copy / name, ignore=BUILT_IN_TREE)


def _configure_options(settings: Settings) -> list[str]:
    given = (settings or {}).get("configure", [])
    return [word for text in ([given] if isinstance(given, str) else given) for word in shlex.split(text)]


@contextmanager
def _made(target: str, settings: Settings) -> Iterator[Path]:
    """A temporary build directory, in which make has made the target."""
    is_generated = (ROOT / "configure").exists()
    tools = ["make", "pkg-config", *([] if is_generated else ["autoreconf", "automake", "libtoolize"])]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        _fail(f"the PATH has no {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix="faro-build-") as directory:
        source, build = Path(directory), Path(directory, "build")
        _copy_sources(source)
        if not is_generated:
            _run(source, "./autogen.sh")
        build.mkdir()
        defaults = "--quiet", "--with-python", "--disable-dependency-tracking", f"PYTHON={sys.executable}"
        flags = f"CFLAGS={os.environ.get('CFLAGS', '-O2')}"
        _run(build, "../configure", *defaults, flags, *_configure_options(settings))
        # A login node has many cores, and many users.
        _run(build, "make", "-s", f"-j{min(len(os.sched_getaffinity(0)), 8)}", target)
        yield build


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    """With this, pip finds out what else it must install before it waits for the build."""
    directory = Path(metadata_directory, DIST_INFO)
    directory.mkdir(parents=True, exist_ok=True)
    for name, data in dist_info().items():
        (directory / name).write_bytes(data)
    return DIST_INFO


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    """What make wheel gives."""
    with _made("wheel", config_settings) as build:
        (wheel,) = build.glob("dist/*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """What make dist gives, with the metadata that a source distribution must have."""
    name, metadata = f"{NAME}.tar.gz", dist_info()["METADATA"]
    with _made("dist", config_settings) as build, tarfile.open(build / name) as tarball:
        with tarfile.open(Path(sdist_directory, name), "w:gz", format=tarfile.PAX_FORMAT) as sdist:
            for member in tarball:
                sdist.addfile(member, tarball.extractfile(member))
            member = tarfile.TarInfo(f"{NAME}/PKG-INFO")
            member.size, member.mtime = len(metadata), tarball.getmember(f"{NAME}/configure.ac").mtime
            sdist.addfile(member, io.BytesIO(metadata))
    return name
