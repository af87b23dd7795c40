"""How the releases of the reference server differ. No other code looks at a version string."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from memkit.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Release:
    """How one release of the reference server behaves: a value of `RELEASES`.

    Each field is one way in which releases differ, and its default describes the first release.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.RELEASES["2026.1.26"].boundary_relations
    False
    """

    version: str
    #: Measured by running it. 1.0.0 is modelled from a published record and later source.
    measured: bool = True
    #: Search and open return a relation when either end is a hit, not only when both are.
    boundary_relations: bool = False
    #: A relation to an absent entity fails the call.
    checks_endpoints: bool = False
    #: The same entity or relation twice in one call is stored once.
    drops_repeats: bool = False
    #: Replies say what was skipped or not found.
    reports_skips: bool = False
    #: Read results repeat stored records as they are, with `type` and extra fields.
    echoes_records: bool = True
    #: Extra fields survive a write.
    keeps_extra_fields: bool = True
    #: Arguments and results are validated; unknown keys in arguments are dropped.
    validates: bool = False
    #: Results have structuredContent, and a failure is `isError`, not a JSON-RPC error.
    structured: bool = False
    #: The longest query, in UTF-16 units.
    max_query_length: int | None = None
    final_newline: bool = False
    #: Lines that are not whole records are skipped, instead of failing calls.
    skips_bad_lines: bool = False
    atomic_writes: bool = False
    #: memory://knowledge-graph can be read and subscribed to.
    graph_resource: bool = False
    reads_path_variable: bool = False
    #: A leading ~ in MEMORY_FILE_PATH means the home folder.
    expands_home: bool = False
    #: The file it keeps inside its own package when no path is set.
    default_file: str = "memory.json"
    #: What it answers to a client that asks for 2025-03-26.
    protocol_version: str = "2024-11-05"
    #: serverInfo.version, which does not identify a release.
    reported_version: str = "1.0.0"


# Each release is the one before it with these changes.
_CHANGES: dict[str, dict[str, Any]] = {
    "0.6.2": {},
    "2025.4.25": {"reads_path_variable": True, "reported_version": "0.6.3"},
    "2025.8.4": {},
    "2025.9.25": {"keeps_extra_fields": False},
    "2025.11.25": {
        "validates": True,
        "structured": True,
        "protocol_version": "2025-03-26",
        "default_file": "memory.jsonl",
    },
    "2026.1.26": {"echoes_records": False},
    "2026.7.4": {"boundary_relations": True, "graph_resource": True},
    "2026.8.31": {"atomic_writes": True},
    "1.0.0": {
        "measured": False,
        "checks_endpoints": True,
        "drops_repeats": True,
        "reports_skips": True,
        "max_query_length": 2048,
        "final_newline": True,
        "skips_bad_lines": True,
        "expands_home": True,
        "reported_version": "1.0.0",
    },
}


def _accumulate() -> dict[str, Release]:
    releases, previous = {}, Release(version="")
    for version, changes in _CHANGES.items():
        releases[version] = previous = replace(previous, version=version, **changes)
    return releases


RELEASES: Mapping[str, Release] = MappingProxyType(_accumulate())
PACKAGE = "@modelcontextprotocol/server-memory"
MEASURED = tuple(version for version, release in RELEASES.items() if release.measured)


def release_named(version: str) -> Release:
    if not isinstance(version, str) or version not in RELEASES:
        raise UsageError(f"Unknown release {version!r}. The known ones are {', '.join(RELEASES)}.")
    return RELEASES[version]
