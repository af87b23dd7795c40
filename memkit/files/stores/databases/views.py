"""Tables made from others, for databases that spread a record over several, or pack it as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from memkit.files.stores.databases.tables import Table
from memkit.text.jsontext import to_json


def with_names(table: Table, column: str, names: Table, name: str) -> Table:
    """Put in place of each id in `column` the `name` that it has in the table `names`."""
    at, key = table.columns.index(column), names.position(table.references[column][1])

    def rows() -> Iterator[Sequence[Any]]:
        name_of = {repr(row[key]): row[names.position(name)] for row in names.rows()}
        for row in table.rows():
            yield *row[:at], name_of.get(repr(row[at]), row[at]), *row[at + 1 :]

    references = {other: to for other, to in table.references.items() if other != column}
    return replace(table, rows=rows, references=references, parts=(*table.parts, names.name))


def with_owners(texts: Table, links: Table, text_column: str, owner_column: str) -> Table:
    """Repeat each row of `texts` for each owner that a row of `links` gives it, or for None."""
    key = texts.position(links.references[text_column][1])

    def rows() -> Iterator[Sequence[Any]]:
        owners = defaultdict(list)
        for link in links.rows():
            text, owner = link[links.position(text_column)], link[links.position(owner_column)]
            owners[repr(text)].append(owner)
        for row in texts.rows():
            yield from ((*row, owner) for owner in owners.get(repr(row[key]), [None]))

    references = {**texts.references, owner_column: links.references[owner_column]}
    columns, parts = [*texts.columns, owner_column], (*texts.parts, links.name)
    return replace(texts, columns=columns, references=references, rows=rows, parts=parts)


def with_unpacked(table: Table, column: str, key: str) -> Table | None:
    """Move `key` from the JSON objects in `column` to a column of its own, if any has it."""
    at = table.columns.index(column)

    def rows() -> Iterator[Sequence[Any]]:
        for row in table.rows():
            if key in (fields := _object_in(row[at])):
                value = fields.pop(key)
                yield *row[:at], to_json(fields), *row[at + 1 :], value
            else:
                yield *row, None

    if any(key in _object_in(cell) for cell in table.sample(column)):
        return replace(table, columns=[*table.columns, key], rows=rows)
    return None


def _object_in(cell: Any) -> dict[str, Any]:
    if isinstance(cell, dict):
        return cell
    try:
        return msgspec.json.decode(cell, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError):
        return {}
