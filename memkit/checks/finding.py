"""One row of `check`, and the advice that several checks give."""

from typing import NamedTuple

SEVERITIES = ("error", "warning", "info")
REPAIR = "Run memkit.repair, then memkit.save."


class Finding(NamedTuple):
    code: str
    severity: str
    line: int | None
    subject: str
    message: str
    fix: str
