"""Reading runs of lines that are in the reference format, at msgspec's speed."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import force_setattr, replace

from memkit.files.reader.field_names import NESTING_KEYS
from memkit.graph.records import (
    ENTITY_KEYS,
    OWN_FIELD_MARK,
    RELATION_KEYS,
    Entity,
    Json,
    Relation,
    unusual_order,
)

# Small enough that a damaged line sends little else down the slow path.
BLOCK_BYTES = 2**14

_TYPED = msgspec.json.Decoder(Entity | Relation)
_UNTYPED = msgspec.json.Decoder()
_encode = msgspec.json.Encoder().encode_lines


class Read(NamedTuple):
    records: list[Entity | Relation]
    line_breaks: int


def blocks(data: bytes) -> Iterator[bytes]:
    """Cut the data into runs of whole lines."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def read_block(block: bytes, first_line: int, max_depth: int) -> Read | None:
    """Return None unless every line is a record in the reference format, or blank."""
    try:
        records = _TYPED.decode_lines(block)
        # The typed decoder overlooks line breaks, key order, and extra or repeated keys.
        # If encoding the records again gives the same bytes, the block had none of those.
        if _encode(records) != block or ord(OWN_FIELD_MARK) in block:
            return _read_line_by_line(block, records, first_line, max_depth)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    for number, record in enumerate(records, first_line):
        force_setattr(record, "line", number)
    return Read(records, len(records))


def _read_line_by_line(
    block: bytes, records: list[Entity | Relation], first_line: int, max_depth: int
) -> Read | None:
    lines = block.split(b"\n")
    filled = {number: line for number, line in enumerate(lines, first_line) if line.strip(b" \t\r")}
    objects = list(map(_UNTYPED.decode, filled.values()))
    if _encode(objects).count(b'"') != block.count(b'"'):
        return None  # a key was repeated
    completed: list[Entity | Relation] = []
    for record, fields, (number, line) in zip(records, objects, filled.items(), strict=True):
        usual = ENTITY_KEYS if isinstance(record, Entity) else RELATION_KEYS
        extra, keys = None, None
        if tuple(fields) != usual:
            if _may_nest(line, fields, max_depth):
                return None
            extra = {key: value for key, value in fields.items() if key not in usual}
            keys = unusual_order(fields, (*usual, *extra))
        completed.append(replace(record, line=number, extra=extra or None, keys=keys))
    return Read(completed, len(lines) - 1)


def _may_nest(line: bytes, fields: Json, max_depth: int) -> bool:
    """Whether an extra field could contain relations, or be too deep."""
    brackets = line.count(b"[") + line.count(b"{")
    return brackets > max_depth or not fields.keys().isdisjoint(NESTING_KEYS)
