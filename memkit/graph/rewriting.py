"""Visiting every stored text of a record, for masking and for redacting."""

import re
from typing import Any

from memkit.graph.records import MERGED_FROM, Entity, Foreign, Note, Relation
from memkit.text.masking import Rewrite, rewritten_data

Part = Entity | Relation | Foreign | Note
_BARE_VALUE = re.compile(r"(?:(?i:value): )?(\S+)")


def named_values(part: Part) -> list[str]:
    """Put a name, such as "Staging password", before each of its lines that is only a value."""
    if not isinstance(part, Entity):
        return []
    values = filter(None, map(_BARE_VALUE.fullmatch, part.observations))
    return [f"{part.name}: {value[1]}" for value in values]


def texts_in(part: Part) -> list[tuple[str, str]]:
    """List each text of a record or note, with the key of its extra field, or "" if none."""
    texts = []

    def collect(text: str, key: str) -> str:
        texts.append((text, key))
        return text

    rewritten(part, collect)
    return texts


def rewritten(part: Part, rewrite: Rewrite) -> Any:
    """Return the same record or note, with each text and each extra field's key rewritten."""

    def text(value: str, key: str = "") -> str:
        is_own_key = not key and value in ("type", MERGED_FROM)
        return value if is_own_key else rewrite(value, key)

    def fields(value: Any) -> Any:
        return rewritten_data(value, text)

    if isinstance(part, Foreign):
        return part._replace(fields=fields(part.fields))
    if isinstance(part, Note):
        message = part.message if part.unread else rewrite(part.message, "")
        return part._replace(message=message, text=rewrite(part.text, ""))
    if isinstance(part, Relation):
        source, target, kind = (rewrite(value, "") for value in part.triple())
        return Relation(source, target, kind, part.line, fields(part.extra))
    name, kind = rewrite(part.name, ""), rewrite(part.entity_type, "")
    entity = Entity(name, kind, (), part.line, fields(part.own_extra()) or None)
    return entity.with_observations(
        [(rewrite(t, ""), fields(details)) for t, details in part.described_observations()],
        orphans=[(rewrite(t, ""), fields(details)) for t, details in part.orphan_details()],
    )
