"""One row of `check`, and the advice that several checks give."""

from typing import NamedTuple

SEVERITIES = ("error", "warning", "info")
REPAIR = "Run memkit.repair, then memkit.save."
PLACEHOLDER_CAVEAT = (
    "A placeholder takes the name, so a server will skip the agent's later create_entities for it."
)


class Finding(NamedTuple):
    code: str
    severity: str
    line: int | None
    subject: str
    message: str
    fix: str
