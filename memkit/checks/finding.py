"""One row of `check`, and the advice that several checks give."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from memkit.graph.graph import Graph

SEVERITIES = ("error", "warning", "info")
#: Every code, so that a misspelt one can be refused.
CODES = (
    *("server-fails", "client-rejects", "server-ignores", "server-erases", "other-server"),
    *("damaged-line", "set-aside", "unreadable-file", "merge-conflict", "flawed-record"),
    *("other-format", "undefined-endpoint", "repeated-name", "repeated-relation"),
    *("repeated-observation", "empty-entity", "isolated-entities", "name-variants"),
    *("type-variants", "relation-type-variants", "similar-names", "conflicting-values"),
    *("likely-secret", "personal-data", "stored-instruction", "hidden-characters", "garbled-text"),
    *("broken-character", "readable-by-others", "token-budget", "stale-path"),
    *("index-too-long", "note-too-long", "near-limit", "unindexed-note", "dead-link"),
    *("conflict-marker", "front-matter", "encoding", "unread-note", "other-files"),
    "plain-markdown",
)
REPAIR = "Run memkit.repair, then memkit.save."


class Finding(NamedTuple):
    code: str
    severity: str
    line: int | None
    subject: str
    message: str
    fix: str


Family = Callable[[Graph], Iterable[Finding]]
