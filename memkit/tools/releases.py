"""How the releases of the reference server differ. No other code looks at a version string."""

import re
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
    #: Its npm package was run. The others are modelled on builds of upstream's source.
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
    #: The longest query, in code points.
    max_query_length: int | None = None
    final_newline: bool = False
    #: Lines that are not whole records are skipped, instead of failing calls.
    skips_bad_lines: bool = False
    #: Such lines, and records of other programs, move to the end of the file at a write.
    keeps_other_lines: bool = False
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
    #: read_graph can be called with no `arguments` at all.
    reads_without_arguments: bool = False
    #: Input schemas forbid unknown keys, although nothing checks that.
    closed_input_schemas: bool = False
    #: Tools say whether they only read, destroy, or can safely be repeated.
    annotates_tools: bool = False
    #: It is built on version 2 of the MCP SDK, which words errors and schemas differently.
    second_sdk: bool = False
    #: A repeat inside one `graph` is stored once, and the adding tools are marked idempotent.
    idempotent_adds: bool = False
    #: The reading tools take `limit`, `observationLimit` and `entityTypes`.
    read_options: bool = False
    #: MEMORY_MAX_ENTITIES, MEMORY_MAX_RELATIONS and MEMORY_MAX_FILE_BYTES are obeyed.
    write_limits: bool = False

    @property
    def breaks_its_output_schema(self) -> bool:
        """Whether read results have a `type` key that the release's own schema forbids."""
        return self.structured and self.echoes_records


# Each release is the one before it with these changes.
_CHANGES: dict[str, dict[str, Any]] = {
    "0.6.2": {},
    "2025.4.25": {"reads_path_variable": True, "reported_version": "0.6.3"},
    "2025.8.4": {"reads_without_arguments": True},
    "2025.9.25": {"keeps_extra_fields": False, "closed_input_schemas": True},
    "2025.11.25": {
        "closed_input_schemas": False,
        "validates": True,
        "structured": True,
        "protocol_version": "2025-03-26",
        "default_file": "memory.jsonl",
    },
    "2026.1.26": {"echoes_records": False},
    "2026.7.4": {"boundary_relations": True, "graph_resource": True, "annotates_tools": True},
    "2026.8.31": {"atomic_writes": True},
    "1.0.0": {
        "measured": False,
        "checks_endpoints": True,
        "drops_repeats": True,
        "reports_skips": True,
        "max_query_length": 2048,
        "final_newline": True,
        "skips_bad_lines": True,
        "keeps_other_lines": True,
        "expands_home": True,
        "reported_version": "1.0.0",
    },
    "2.2.1": {
        "second_sdk": True,
        "idempotent_adds": True,
        "keeps_extra_fields": True,
        "read_options": True,
        "write_limits": True,
        "reported_version": "2.2.1",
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
    """Return a release's row. Raise UsageError, naming the nearest, if there is none."""
    if isinstance(version, str) and version in RELEASES:
        return RELEASES[version]
    nearest = nearest_release(str(version))
    hint = f" The nearest model is {nearest.version}." if nearest else ""
    raise UsageError(
        f"Unknown release {version!r}.{hint} The known ones are {', '.join(RELEASES)}."
    )


def nearest_release(version: str) -> Release | None:
    """Find the model to use for any version number: the last one not after it, in its series."""
    if not (numbers := _numbers(version)):
        return None
    series = [r for r in RELEASES.values() if _series(_numbers(r.version)) == _series(numbers)]
    earlier = [release for release in series if _numbers(release.version) <= numbers]
    return earlier[-1] if earlier else series[0]


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"[v^~]?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, found[1].split("."))) if found else ()


def _series(numbers: tuple[int, ...]) -> int:
    """Releases named by date came between 0.x and 1.0.0, although they sort higher."""
    return 0 if numbers[0] > 2000 else min(numbers[0], 2)
