"""The faro command of a wheel, which can hold no links. It becomes the program inside the package.

It lies beside the package, so that a command does not wait for the package to be imported.
"""

import os
import signal
import sys


def main() -> None:
    """Undoes what Python did to the process as it started, since ranks and their tools would inherit that."""
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    # In the C locale, Python has added LC_CTYPE to os.environ.
    with open("/proc/self/environ", "rb") as file:
        settings = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    program = os.path.join(os.path.dirname(__file__), "faro", "bin", "faro")
    os.execve(program, sys.argv, {name: value for name, equals, value in settings if name and equals})
