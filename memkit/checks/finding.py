"""One row of `check`, and the advice that several checks give."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from memkit.graph.graph import Graph

SEVERITIES = ("error", "warning", "info")
REPAIR = "Run memkit.repair, then memkit.save."


class Finding(NamedTuple):
    code: str
    severity: str
    line: int | None
    subject: str
    message: str
    fix: str


Family = Callable[[Graph], Iterable[Finding]]
