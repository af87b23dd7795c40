"""One row of `check`, and the functions that quote stored text in it."""

from collections.abc import Sequence
from typing import NamedTuple

from memkit.text.wording import listing, quoted

SEVERITIES = ("error", "warning", "info")
REPAIR = "Run memkit.repair, then memkit.save."
RESOLVE = (
    "First finish the merge with `memkit resolve FILE`, which keeps deletions deleted. "
    "With `memkit merge-driver` set up, git leaves no markers."
)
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


def advised_to_resolve(finding: Finding) -> Finding:
    """In a file with conflict markers, `repair` would bring back what either side deleted."""
    return finding._replace(fix=RESOLVE) if "memkit.repair" in finding.fix else finding


def show(text: str, width: int = 60) -> str:
    return quoted(text, width)


def as_code(text: str) -> str:
    """Write text as a Python literal, whole, for a fix that can be pasted."""
    return repr(text)


def show_all(texts: Sequence[str], most: int = 5) -> str:
    return listing([*map(show, texts[:most]), *texts[most:]], most)
