"""A table's rows in JSON's types, within the limits, with a note of each value that is not."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from memkit.files.reader.collector import Collector
from memkit.files.reader.field_names import plain
from memkit.files.stores.databases.schema import Role
from memkit.graph.records import Json
from memkit.limits import Limits, exceeded
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.wording import quoted

_VECTOR = re.compile(r"(?:embedding|vector)s?(?:json|blob)?$|^(?:emb|vec)$")
_VECTOR_TEXT = re.compile(r"[\[\]\d\s,.eE+-]*|\S{64,}")
# No record of a memory file is shorter.
_LEAST_ROW_BYTES = 50


def rows_of(role: Role, into: Collector, limits: Limits) -> Iterator[Json]:
    """Yield each row without its nulls."""
    table = role.table
    # A small file can hold a great many rows, since DuckDB compresses them.
    too_large = exceeded(f"The size of table {quoted(table.name)} in bytes", limits, "file_bytes")
    if (table.size or 0) * _LEAST_ROW_BYTES > limits.file_bytes:
        raise too_large
    places = {column: quoted(f"{table.name}.{column}") for column in table.columns}
    total = 0
    for cells in table.rows():
        row = {}
        for column, cell in zip(table.columns, cells, strict=True):
            if cell is None:
                continue
            if _VECTOR.search(plain(column)) and not _is_prose(cell):
                into.remark(None, "left-out", f"The vectors in {places[column]} were left out.")
            elif (value := _value(cell, column, role, places[column], into)) is not None:
                row[column] = _as_json(value, limits)
        size = len(to_json(row))
        if size > limits.record_bytes:
            raise exceeded(f"The size of a row of {quoted(table.name)}", limits, "record_bytes")
        if (total := total + size) > limits.file_bytes:
            raise too_large
        yield row


def _is_prose(cell: Any) -> bool:
    """An `attack_vector` is no embedding. One in text is a list of numbers, or a long code."""
    return isinstance(cell, str) and not _VECTOR_TEXT.fullmatch(cell)


def _value(cell: Any, column: str, role: Role, place: str, into: Collector) -> Any:
    if isinstance(cell, bytes):
        if column in role.table.references or plain(column).endswith("id"):
            return cell.hex()
        if column not in role.columns.values():
            into.remark(None, "left-out", f"The binary values in {place} were left out.")
            return None
        cell = cell.decode("utf-8", "surrogateescape")
    if isinstance(cell, str) and SURROGATE.search(cell):
        into.remark(None, "bad-bytes", f"Bytes in {place} are not UTF-8. Correct them there.")
        cell = SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, str) and column == role.columns.get("observations"):
        return _listed(cell, place, into)
    return cell


def _listed(text: str, place: str, into: Collector) -> list[Any]:
    """Nothing tells how a server joined texts in any other way, since they may contain commas."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text or "[]", type=list[Any] | None) or []
    into.remark(None, "wrong-type", f"Text in {place} is no JSON list; read as one observation.")
    return [text]


def _as_json(value: Any, limits: Limits, depth: int = 1) -> Any:
    """JSON has no infinity and no NaN, so these become text."""
    if isinstance(value, dict | list) and depth >= limits.depth:
        raise exceeded("The depth of nesting in a row", limits, "depth")
    if isinstance(value, dict):
        return {key: _as_json(item, limits, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item, limits, depth + 1) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
