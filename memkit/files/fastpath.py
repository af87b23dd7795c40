"""Reading runs of lines that are in the reference format, at msgspec's speed."""

from collections.abc import Iterable, Iterator
from itertools import count

import msgspec
from msgspec.structs import replace

from memkit.files.vocabulary import NESTING_KEYS
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Json,
    Record,
    Relation,
    unusual_order,
)

# Small enough that a damaged line sends little else down the slow path.
BLOCK_BYTES = 2**14


class _EntityLine(msgspec.Struct, tag="entity", rename="camel", gc=False):
    name: str
    entity_type: str
    observations: tuple[str, ...]


class _RelationLine(msgspec.Struct, tag="relation", gc=False):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    relation_type: str = msgspec.field(name="relationType")


_TYPED = msgspec.json.Decoder(_EntityLine | _RelationLine)
_UNTYPED = msgspec.json.Decoder()
_encode = msgspec.json.Encoder().encode_lines


def blocks(data: bytes) -> Iterator[bytes]:
    """Cut the data into runs of whole lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def read_block(
    block: bytes, first_line: int, max_depth: int
) -> tuple[list[Entity], list[Relation]] | None:
    """The block's records, or None if it holds anything that needs a closer look."""
    try:
        records = _TYPED.decode_lines(block)
        # The typed decoder overlooks line breaks, key order, and extra or repeated keys.
        # A server's own file has none of those, which shows in its coming back to the byte.
        if _encode(records) == block:
            return _as_records(records, count(first_line))
        lines = enumerate(block.split(b"\n"), first_line)
        filled = {number: line for number, line in lines if line.strip(b" \t\r")}
        objects = dict(zip(filled, map(_UNTYPED.decode, filled.values()), strict=True))
        has_repeated_keys = _encode(objects.values()).count(b'"') != block.count(b'"')
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    if has_repeated_keys or any(_may_nest(filled[n], objects[n], max_depth) for n in objects):
        return None
    entities, relations = _as_records(records, objects)
    return (
        [_with_extra(entity, objects[entity.line or 0], ENTITY_KEYS) for entity in entities],
        [_with_extra(r, objects[r.line or 0], RELATION_KEYS) for r in relations],
    )


def _as_records(
    records: list[_EntityLine | _RelationLine], numbers: Iterable[int]
) -> tuple[list[Entity], list[Relation]]:
    entities, relations = [], []
    for number, record in zip(numbers, records, strict=False):
        if isinstance(record, _EntityLine):
            entities.append(Entity(record.name, record.entity_type, record.observations, number))
        else:
            relations.append(Relation(record.source, record.target, record.relation_type, number))
    return entities, relations


def _may_nest(line: bytes, fields: Json, max_depth: int) -> bool:
    """Whether an extra field could hold relations, or be too deep."""
    return len(fields) > len(ENTITY_KEYS) and (
        not fields.keys().isdisjoint(NESTING_KEYS)
        or line.count(b"[") + line.count(b"{") > max_depth
    )


def _with_extra(record: Record, fields: Json, usual: tuple[str, ...]) -> Record:
    if tuple(fields) == usual:
        return record
    extra = {key: value for key, value in fields.items() if key not in usual}
    return replace(record, extra=extra or None, keys=unusual_order(fields, (*usual, *extra)))
