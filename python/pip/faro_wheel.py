"""python faro_wheel.py PACKAGE DIRECTORY: packs the package of a build as a wheel, and prints the wheel's path."""

from __future__ import annotations

import base64
import hashlib
import re
import stat
import sys
import sysconfig
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSION = re.findall(r"AC_INIT\(\[Faro\], \[(.*?)\]", (ROOT / "configure.ac").read_text(encoding="utf-8"))[0]
NAME = f"faro-{VERSION}"
DIST_INFO = f"{NAME}.dist-info"
# Not manylinux: the program uses the Open MPI and the other libraries of the system that built it.
TAG = "cp39-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
PROGRAM = "faro/bin/faro"

METADATA = f"""\
Metadata-Version: 2.2
Name: faro
Version: {VERSION}
Summary: Parallel jobs over files, on one machine or a cluster
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Requires-Dist: cloudpickle>=2.0
Provides-Extra: numpy
Requires-Dist: numpy; extra == "numpy"
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Description-Content-Type: text/markdown

"""


def dist_info() -> dict[str, bytes]:
    """The files that describe the wheel, all but the list of its contents."""
    return {
        "METADATA": METADATA.encode() + (ROOT / "README.md").read_bytes(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: faro\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode(),
        "entry_points.txt": b"[console_scripts]\nfaro = _faro_command:main\n",
    }


def record_line(name: str, data: bytes) -> str:
    """How RECORD lists a file."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(package: Path, directory: Path) -> Path:
    """The same build gives the same bytes."""
    sources = sorted(path.name for pattern in ("*.py", "*.pyi") for path in package.glob(pattern))
    members = *sources, "py.typed", "_engine.abi3.so", "bin/faro"
    files = {f"faro/{name}": (package / name).read_bytes() for name in members}
    files["_faro_command.py"] = (HERE / "_faro_command.py").read_bytes()
    files.update({f"{DIST_INFO}/{name}": data for name, data in dist_info().items()})
    record = "".join(record_line(name, data) for name, data in files.items()) + f"{DIST_INFO}/RECORD,,\n"
    files[f"{DIST_INFO}/RECORD"] = record.encode()

    directory.mkdir(parents=True, exist_ok=True)
    wheel = directory / f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == PROGRAM else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


if __name__ == "__main__":
    print(pack(*map(Path, sys.argv[1:])))
