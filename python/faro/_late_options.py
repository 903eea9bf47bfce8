"""`faro run job.py --follow INPUT OUTPUT`, which is how any other job is followed.

What comes after a script's name is the script's. But this one would take --follow for its input, unless it has an
option of that name.
"""

from __future__ import annotations

import re

from ._options import KNOWN, OF_FOLLOWING, Options

FLAGS = {"--follow", "--follow=once", "--resume", "--resume=force", "--overwrite", "--quiet", "--json"}


def _name_of(word: str) -> str:
    return word.partition("=")[0]


def take_from(command: list[str], options: Options) -> list[str]:
    """Gives the script and the arguments that are its own. A ValueError says what is wrong with the others."""
    script, *arguments = command
    if not options.follow and "--follow" not in map(_name_of, arguments):
        return command
    with open(script, errors="replace") as file:
        own = set(re.findall(r"""["'](--?[a-zA-Z][\w-]*)(?:=\w*)?["']""", file.read()))
    if not options.follow and "--follow" in own:
        return command
    kept, words = [script], iter(arguments)
    for word in words:
        name = _name_of(word)
        if word == "--":
            kept += [word, *words]
        elif name in own or name not in {*KNOWN, *FLAGS, "-np", "-D"}:
            kept.append(word)
        elif word in FLAGS or name in OF_FOLLOWING:
            options.take(word if word in FLAGS or "=" in word else f"{word}={next(words, '')}")
        elif name == "--follow":
            raise ValueError(f"there is no {word}; say --follow or --follow=once")
        else:
            raise ValueError(f"{name} is an option of Faro's, and must come before the script's name")
    if options.follow == "--follow" and kept[1:2] == ["once"]:
        raise ValueError("did you mean --follow=once? For a path of that name, say ./once")
    return kept
