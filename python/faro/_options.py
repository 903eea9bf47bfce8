"""A session's options, which are those of `faro run`. The program checks their values."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Mapping

OF_PLACEMENT = {"--hosts", "--recovery"}
OF_RANKS = {
    "--slots", "--memory", "--scratch", "--web", "--store", "--allow-stale", "--racks", "--topology", "--rank-timeout"
}
OF_SUBMITTING = {"--queue", "--priority"}
OF_JOBS = {
    "--reducers", "--split-size", "--compress", "--shuffle", "--sync", "--max-attempts", "--task-timeout",
    "--speculation", "--span", "--sample",
}
OF_FOLLOWING = {"--poll", "--finished-after", "--batch-size"}
OWN = {"--checkpoint", "--inject", "--overwrite", "--quiet"}
KNOWN = OF_PLACEMENT | OF_RANKS | OF_SUBMITTING | OF_JOBS | OF_FOLLOWING | OWN
TIMES = {"--task-timeout", "--rank-timeout", "--span", "--poll", "--finished-after"}
SWITCHES = {"--sync", "--speculation"}


@dataclass
class Options:
    """Each list has a word for each option."""

    placement: list[str] = field(default_factory=list)
    of_ranks: list[str] = field(default_factory=list)
    of_submitting: list[str] = field(default_factory=list)
    of_jobs: list[str] = field(default_factory=list)
    of_following: list[str] = field(default_factory=list)
    # "--follow" or "--follow=once"
    follow: str | None = None
    # Each is given to one job after another, until it has struck.
    faults: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    # "--resume" or "--resume=force"
    resume: str | None = None
    # The task of --replay; and how `faro run` would be given that option.
    replay: str | None = None
    replay_command: str | None = None
    overwrite: bool = False
    quiet: bool = False
    json: bool = False

    def sample(self) -> int | None:
        """How many records of each input are read. A value that is no number is for the program to refuse."""
        given = [word.partition("=") for word in self.of_jobs]
        values = [value for name, _, value in given if name in ("--sample", "-Dfaro.input.sample")]
        return int(values[-1]) if values and values[-1].isdecimal() else None

    def fault_words(self) -> list[str]:
        return [f"--inject={fault}" for fault in self.faults]

    def drop_struck_fault(self, event: Mapping[str, object]) -> None:
        if event["event"] == "notice":
            self.faults = [fault for fault in self.faults if event["text"] != f"injecting {fault}"]

    def take(self, word: str) -> None:
        """Such as --memory=2G, or -Dname=value."""
        name, _, value = word.partition("=")
        if name == "--inject":
            self.faults.append(value)
        elif name == "--checkpoint":
            self.checkpoint = os.path.abspath(value)
        elif name in ("--resume", "--follow"):
            setattr(self, name[2:], word)
        elif name in OF_FOLLOWING:
            self.of_following.append(word)
        elif name in ("--replay", "--replay-command"):
            setattr(self, name[2:].replace("-", "_"), value)
        elif name in ("--overwrite", "--quiet", "--json"):
            setattr(self, name[2:], True)
        else:
            kinds = (OF_PLACEMENT, self.placement), (OF_RANKS, self.of_ranks), (OF_SUBMITTING, self.of_submitting)
            next((words for names, words in kinds if name in names), self.of_jobs).append(word)


def _words_of(name: str, value: object) -> list[str]:
    if isinstance(value, (list, tuple)):
        items = [str(item) for item in value]
        return [f"{name}={item}" for item in items] if name == "--inject" else [f"{name}={','.join(items)}"]
    if isinstance(value, bool):
        return [f"{name}={'on' if value else 'off'}"] if name in SWITCHES else [name] * value
    if name in TIMES and isinstance(value, (int, float)):
        return [f"{name}={round(1000 * value)}ms"]
    return [] if value is None else [f"{name}={os.fsdecode(value) if isinstance(value, os.PathLike) else value}"]


def parameter_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def definitions_of(params: Mapping[str, object]) -> list[str]:
    return [f"-D{name}={parameter_text(value)}" for name, value in params.items()]


def options_of_call(np: int | None, params: Mapping[str, object], keywords: Mapping[str, object]) -> Options:
    """Of faro.start."""
    options = Options(placement=[] if np is None else [f"-np={np}"])
    for keyword, value in keywords.items():
        name = f"--{keyword.replace('_', '-')}"
        if name not in KNOWN:
            choices = ", ".join(sorted(name[2:].replace("-", "_") for name in KNOWN))
            raise TypeError(f"faro.start takes no option {keyword!r}; it takes np, params, {choices}")
        for word in _words_of(name, value):
            options.take(word)
    for word in definitions_of(params):
        options.take(word)
    return options
