"""Reading runs of lines that are exactly in the reference format, at msgspec's speed."""

from collections.abc import Iterable, Iterator
from itertools import count

import msgspec

from memkit.graph.records import Entity, Relation

# Small enough that a damaged line sends little else down the slow path.
BLOCK_BYTES = 2**14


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


def read_block(block: bytes, first_line: int) -> tuple[list[Entity], list[Relation]] | None:
    """The block's records, or None if it holds anything that needs a closer look."""
    try:
        records = _TYPED.decode_lines(block)
        numbers = _line_numbers(block, _encode(records), first_line)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    if numbers is None:
        return None
    entities, relations = [], []
    for number, record in zip(numbers, records, strict=False):
        if isinstance(record, _EntityLine):
            entities.append(Entity(record.name, record.entity_type, record.observations, number))
        else:
            relations.append(Relation(record.source, record.target, record.relation_type, number))
    return entities, relations


def _line_numbers(block: bytes, rewritten: bytes, first_line: int) -> Iterable[int] | None:
    """The typed decoder overlooks line breaks, key order and repeated keys, and all three matter.

    So its records are written out again. A server's own file comes back to the byte; one with
    other spacing must have the same keys, in the same order, with one record on each line.
    """
    if block == rewritten:
        return count(first_line)
    lines = {
        n: line for n, line in enumerate(block.split(b"\n"), first_line) if line.strip(b" \t\r")
    }
    if block.count(b'"') != rewritten.count(b'"'):
        return None
    return lines if _encode(map(_UNTYPED.decode, lines.values())) == rewritten else None
