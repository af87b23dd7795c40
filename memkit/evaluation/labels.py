"""Naming targets, so that those in one figure or table can be told apart."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from memkit.evaluation.privacy import Discretion
from memkit.live.targets import Target


def launch_of(target: Target) -> str:
    """Write a target's command down, without secrets or the name of the user's home folder."""
    if target.package:
        return target.label
    program, *arguments = target.command
    if target.is_model:
        program, arguments = "memkit", arguments[arguments.index("serve") :]
    words = Discretion(target.command).within([program, *arguments])
    # A shell expands a tilde only outside quotes.
    return " ".join(
        f"~{shlex.quote(w[1:])}" if w.startswith("~/") else shlex.quote(w) for w in words
    )


def name_of(target: Target) -> str:
    """Give a target's label, with no word cut off."""
    if target.package or target.label == f"memkit@{target.version}":
        return target.label
    return " ".join(map(_short_word, shlex.split(launch_of(target))))


def _short_word(word: str) -> str:
    """Nearly every npm package's script is index.js, so it goes by the package's name."""
    packages = re.findall(r"node_modules/((?:@[^/]+/)?[^./][^/]*)/", Path(word).as_posix())
    return packages[-1] if packages else Path(word).name


def options_of(launch: str) -> str:
    """Give the options of a `memkit serve` command, other than its release."""
    return re.sub(r" --server[ =]\S+", "", launch.partition("memkit serve")[2]).strip()


def distinct(names: Sequence[str], launches: Sequence[str]) -> list[str]:
    """Add to equal names the parts in which their commands differ, or else a number."""
    parts = [re.findall(r"[^\s/\\']+", launch) for launch in launches]
    labels = []
    for name, own in zip(names, parts, strict=True):
        rivals = [other for twin, other in zip(names, parts, strict=True) if twin == name]
        telling = [part for part in own if any(part not in other for other in rivals)]
        labels.append(f"{name} ({' '.join(telling[-2:])})" if telling else name)
    return [
        f"{label} #{labels[: index + 1].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]
