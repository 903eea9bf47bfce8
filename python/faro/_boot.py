"""python _boot.py MODULE ARGUMENT...: calls main in a module of the package that this file lies in.

The interpreter need not have the package on its path, and may have another copy there.
"""

from __future__ import annotations

import gc
import importlib
import importlib.util
import os
import sys


def main() -> int:
    if sys.version_info < (3, 9):
        sys.exit(f"faro: {sys.executable} is Python {sys.version.split()[0]}, and Faro needs 3.9 or later")
    own_directory = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != own_directory]
    spec = importlib.util.spec_from_file_location("faro", os.path.join(os.path.dirname(__file__), "__init__.py"))
    assert spec and spec.loader
    sys.modules["faro"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["faro"])
    # Importing makes many objects and no garbage.
    gc.disable()
    module = importlib.import_module(f"faro.{sys.argv[1]}")
    gc.freeze()
    gc.enable()
    status: int = module.main(sys.argv[2:])
    return status


if __name__ == "__main__":
    sys.exit(main())
