"""The words that memory servers use for the same things.

Keys are compared without case or separators, so `entity_type` is `entityType`. Each field has
tiers of names. The first tier that is present wins, and names in later ones stay extra fields.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from memkit.errors import AmbiguityError
from memkit.text.jsontext import comparable

Tiers = tuple[tuple[str, ...], ...]

FIELDS: dict[str, Tiers] = {
    "name": (("name",), ("entityname",), ("entity",), ("id",)),
    "entityType": (("entitytype",), ("nodetype",), ("type",), ("kind", "category")),
    "observations": (("observations",), ("observation",), ("contents", "facts")),
    "from": (
        ("from",),
        ("fromentity", "fromname", "fromid"),
        ("source", "sourceid", "subject"),
        ("sourcenode", "sourcenodeid", "sourcenodeuuid", "sourceuuid"),
    ),
    "to": (
        ("to",),
        ("toentity", "toname", "toid"),
        ("target", "targetid", "object"),
        ("targetnode", "targetnodeid", "targetnodeuuid", "targetuuid"),
    ),
    "relationType": (
        ("relationtype",),
        ("relationshiptype", "reltype", "edgetype"),
        ("relation", "relationship", "predicate", "rel"),
        ("type",),
        ("label",),
        ("kind", "category"),
        ("name",),
    ),
    "text": (("text",), ("content", "observation", "contents"), ("fact", "value")),
    "owner": (("entityname",), ("entity",), ("name",)),
    "entities": (("entities",), ("nodes",)),
    "relations": (("relations",), ("relationships",), ("edges", "links"), ("rels",)),
}
# Where an entity may nest its own relations.
NESTING_KEYS = ("relations", "relationships")
ID_KEYS = ("id", "uuid")
TAG_KEYS = ("type", "recordtype", "kind")
TAGS = {
    "entity": "entity",
    "node": "entity",
    "relation": "relation",
    "relationship": "relation",
    "edge": "relation",
    "observation": "observation",
}


@lru_cache(maxsize=1024)
def plain(key: str) -> str:
    return re.sub(r"[\s_@-]", "", key).lower()


def has(fields: Mapping[str, Any], *names: str) -> bool:
    return any(plain(key) in names for key in fields)


def key_for(field: str, fields: Mapping[str, Any], line: int | None = None) -> str | None:
    """Return the key for `field`. Raise if two keys of one tier have different values."""
    if field in fields:
        return field
    for tier in FIELDS[field]:
        keys = [key for key in fields if plain(key) in tier]
        if any(comparable(fields[key]) != comparable(fields[keys[0]]) for key in keys[1:]):
            place = f"Line {line}" if line else "A record"
            raise AmbiguityError(
                f"{place} is ambiguous: {' and '.join(map(repr, keys))} could each be its "
                f"{field!r}, and they differ. Remove one, or rename it to {field!r}.",
                line,
            )
        if keys:
            return keys[0]
    return None


def tag_of(fields: Mapping[str, Any]) -> tuple[str, str] | None:
    """The key that says what kind of record this is, and that kind."""
    if fields.get("type") in ("entity", "relation"):
        return "type", fields["type"]
    for key, value in fields.items():
        if isinstance(value, str) and plain(key) in TAG_KEYS and value.lower() in TAGS:
            return key, TAGS[value.lower()]
    return None


def kind_of(fields: Mapping[str, Any]) -> str | None:
    """Whether this is an entity, a relation or an observation, by its tag or else its keys."""
    if tag := tag_of(fields):
        return tag[1]
    present = set(map(plain, fields))

    def gives(field: str, tiers: int = 9) -> bool:
        return any(present.intersection(tier) for tier in FIELDS[field][:tiers])

    if gives("from") and gives("to") and (gives("relationType", 3) or _is_bare_edge(present)):
        return "relation"
    if gives("owner") and ("observation" in present or {"entityname", "contents"} <= present):
        return "observation"
    typed_entity = gives("entityType", 1) and "type" not in present
    if gives("name", 3) and (typed_entity or gives("observations", 1)):
        return "entity"
    return None


def _is_bare_edge(present: set[str]) -> bool:
    """Accept only these keys: a record with more is as likely to be an email or a payment."""
    ends = present - {"type", "kind"}
    is_bare = ends != present and ends in ({"from", "to"}, {"source", "target"})
    return is_bare or {"sourcenodeuuid", "targetnodeuuid"} <= present
