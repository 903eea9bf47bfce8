"""python site_directory.py PREFIX: prints the directory under the prefix in which this Python looks for packages."""

import os
import site
import sys
import sysconfig


def site_directory(prefix: str) -> str:
    """Under a prefix where it does not look, this is the usual place, for PYTHONPATH to name."""
    for directory in *site.getsitepackages(), site.getusersitepackages():
        # All have the form PREFIX/lib/pythonX/NAME. Debian's and Red Hat's differ from the usual in the last three.
        own_prefix, *rest = directory.rsplit(os.sep, 3)
        if os.path.realpath(own_prefix) == os.path.realpath(prefix):
            return os.path.join(prefix, *rest)
    return sysconfig.get_path("platlib", "posix_prefix", {"base": prefix, "platbase": prefix})


if __name__ == "__main__":
    print(site_directory(sys.argv[1]))
