"""The published evaluation's calls and recorded outputs, from data/evaluation.json."""

from functools import cache

import msgspec

from memkit.graph.records import Json
from memkit.paths import bundled


class Check(msgspec.Struct, frozen=True):
    id: str
    name: str
    expected: str
    recorded: str
    tool: str = ""
    arguments: Json = {}


class _File(msgspec.Struct):
    checks: list[Check]


@cache
def checks() -> dict[str, Check]:
    stored = msgspec.json.decode((bundled("data") / "evaluation.json").read_bytes(), type=_File)
    return {check.id: check for check in stored.checks}


def entities() -> list[Json]:
    return list(checks()["create-entities"].arguments["entities"])


def relations() -> list[Json]:
    return list(checks()["create-relation"].arguments["relations"])


def tool_names() -> list[str]:
    """List the nine tools that the record found. A server may have more, and so may memkit."""
    return checks()["tools-list"].recorded.rstrip(".").partition("names=")[2].split(", ")
