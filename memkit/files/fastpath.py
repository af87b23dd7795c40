"""Reading runs of lines that are exactly in the reference format, at msgspec's speed."""

from collections.abc import Iterator

import msgspec

from memkit.graph.records import Entity, Relation

# Small enough that a damaged line sends little else down the slow path.
BLOCK_BYTES = 2**16


class _EntityLine(
    msgspec.Struct, tag="entity", rename="camel", forbid_unknown_fields=True, gc=False
):
    name: str
    entity_type: str
    observations: tuple[str, ...]


class _RelationLine(msgspec.Struct, tag="relation", forbid_unknown_fields=True, gc=False):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    relation_type: str = msgspec.field(name="relationType")


_decode = msgspec.json.Decoder(_EntityLine | _RelationLine).decode
_decode_untyped = msgspec.json.Decoder().decode_lines
_encode = msgspec.json.Encoder().encode_lines


def blocks(data: bytes) -> Iterator[bytes]:
    """Cut the data into runs of whole lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def read_block(
    block: bytes, lines: list[bytes], first_line: int
) -> tuple[list[Entity], list[Relation]] | None:
    """The block's records, or None if it holds anything that needs a closer look."""
    numbers = [number for number, line in enumerate(lines, first_line) if line and line != b"\r"]
    try:
        records = [_decode(lines[number - first_line]) for number in numbers]
        if not _says_the_same(block, _encode(records)):
            return None
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    entities, relations = [], []
    for number, record in zip(numbers, records, strict=True):
        if isinstance(record, _EntityLine):
            entities.append(Entity(record.name, record.entity_type, record.observations, number))
        else:
            relations.append(Relation(record.source, record.target, record.relation_type, number))
    return entities, relations


def _says_the_same(block: bytes, rewritten: bytes) -> bool:
    """The typed decoder overlooks key order and repeated keys, and both matter here."""
    if block == rewritten:
        return True
    same_keys = block.count(b'"') == rewritten.count(b'"')
    return same_keys and _encode(_decode_untyped(block)) == rewritten
