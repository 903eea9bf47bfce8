"""Generators of random numbers that a function takes along from the script.

As mere copies, they would give every executor the same numbers, and a task those that the tasks before it had
left. So each split and reducer seeds them anew, from the script's state and its own place.
"""

from __future__ import annotations

import hashlib
import pickle
import sys
from typing import Any


def _is_of_python(value: Any) -> bool:
    random = sys.modules.get("random")
    return bool(random and isinstance(value, random.Random) and not isinstance(value, random.SystemRandom))


def is_generator(value: Any) -> bool:
    numpy = sys.modules.get("numpy.random")
    return _is_of_python(value) or bool(numpy and isinstance(value, (numpy.Generator, numpy.RandomState)))


def advance(generator: Any) -> None:
    """In the script, so that the next job draws other numbers, as it would without Faro."""
    generator.random()


class Generators:
    """In an executor: those of a program that has just been loaded."""

    def __init__(self, generators: list[Any]) -> None:
        self._starts = [(one, pickle.dumps([one.random(), one.random()])) for one in generators]

    def seed_for(self, *place: object) -> None:
        for generator, start in self._starts:
            digest = hashlib.sha256(start + repr(place).encode()).digest()
            if _is_of_python(generator):
                generator.seed(digest)
                continue
            words = [int.from_bytes(digest[at:at + 4], "little") for at in range(0, len(digest), 4)]
            if hasattr(generator, "bit_generator"):
                generator.bit_generator.state = type(generator.bit_generator)(words).state
            else:
                generator.set_state(type(generator)(type(generator._bit_generator)(words)).get_state(legacy=False))
