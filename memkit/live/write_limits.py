"""The limits on a memory's size that 2.x releases take from their environment."""

import re
from collections.abc import Mapping

from memkit.errors import ToolError, UsageError
from memkit.graph.contents import Contents

# Each variable and its unit, in the order that they are checked.
_UNITS = {
    "MEMORY_MAX_ENTITIES": "entities",
    "MEMORY_MAX_RELATIONS": "relations",
    "MEMORY_MAX_FILE_BYTES": "bytes in the memory file",
}


def limits_in(environment: Mapping[str, str]) -> dict[str, int]:
    """Read the limits that are set. Raise UsageError for one that is no positive whole number."""
    values = {name: environment[name].strip() for name in _UNITS if name in environment}
    for name, value in values.items():
        if not re.fullmatch(r"0*[1-9][0-9]{0,15}", value):
            raise UsageError(f"{name} must be a whole number above 0, not {value!r}. Or unset it.")
    return {name: int(value) for name, value in values.items()}


def check_growth(
    limits: Mapping[str, int], old: Contents, new: Contents, old_bytes: int, new_bytes: int
) -> None:
    """Refuse, in the release's words, a write that adds something and grows past a limit."""
    if not limits or _number_of_facts(new) <= _number_of_facts(old):
        return
    sizes = {
        "MEMORY_MAX_ENTITIES": (len(old.entities), len(new.entities)),
        "MEMORY_MAX_RELATIONS": (len(old.relations), len(new.relations)),
        "MEMORY_MAX_FILE_BYTES": (old_bytes, new_bytes),
    }
    for name, limit in limits.items():
        before, after = sizes[name]
        if after > max(limit, before):
            raise ToolError(
                f"Refused: this change would bring the knowledge graph to {after} {_UNITS[name]}, "
                f"over the limit of {limit} set by {name}. Nothing was saved. Delete entities, "
                "relations or observations that are no longer needed to make room, or ask the "
                f"operator to raise {name}."
            )


def _number_of_facts(contents: Contents) -> int:
    return len(contents.entities) + contents.observation_count + len(contents.relations)
