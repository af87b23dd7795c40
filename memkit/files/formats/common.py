"""What a format cannot hold: characters become escapes, and a warning tells of the rest."""

import json
import re
import warnings
from typing import Any

from memkit.errors import MemkitWarning
from memkit.graph.graph import Graph
from memkit.paths import Limits, exceeded
from memkit.text.jsontext import to_json
from memkit.text.wording import count, visible

# A carriage return is legal in XML, but parsers turn it into a line feed.
NOT_PLAIN_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Escaper:
    def __init__(self) -> None:
        self.changed = 0

    def __call__(self, text: str, forbidden: re.Pattern[str] = NOT_PLAIN_TEXT) -> str:
        escaped = forbidden.sub(lambda found: visible(found[0]), text)
        self.changed += escaped != text
        return escaped


def warn_of_losses(graph: Graph, format: str, stacklevel: int) -> None:
    """Say what would be missing if the export were loaded in place of the memory."""
    losses = []
    if other := len(graph.other_text()):
        losses.append(f"leaves out {count(other, 'piece')} of text that is no entity or relation")
    if format == "markdown" and (described := sum(bool(r.extra) for r in graph.records())):
        losses.append(f"leaves out the extra fields of {count(described, 'record')}")
    if format in ("csv", "parquet"):
        if orphans := sum(len(entity.orphan_details()) for entity in graph.entity_records):
            losses.append(f"leaves out the details of {count(orphans, 'deleted observation')}")
    else:
        distinct = len(graph.first_row) + len({r.triple() for r in graph.relation_records})
        if repeats := len(graph.records()) - distinct:
            losses.append(
                f"joins {count(repeats, 'repeated record')} to the first, whose type and fields win"
            )
    if losses:
        message = f"The export {', and '.join(losses)}. Only memkit.save keeps everything."
        warnings.warn(message, MemkitWarning, stacklevel=stacklevel + 1)


# JSON that an export wrote as text, since its format has no lists.


def value_in(cell: object, limits: Limits) -> Any:
    """Parse a table's cell. Text such as "1.10", which no number is written as, is not JSON."""
    if isinstance(cell, str):
        # pandas writes True, and a spreadsheet TRUE.
        value = parsed(cell.lower() if cell.lower() in ("true", "false") else cell, limits)
        if type(value) not in (int, float) or cell in (repr(value), to_json(value)):
            return value
    raise json.JSONDecodeError("It is not a value as an export writes one", "", 0)


def parsed(text: str, limits: Limits) -> Any:
    """Raise `json.JSONDecodeError` if it is not JSON, and FormatError if it nests too deeply."""
    too_deep = exceeded("The nesting of JSON in it", limits, "depth")
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # Python also refuses an integer of thousands of digits.
        raise json.JSONDecodeError(str(error), text, 0) from None
    level = [value]
    for _ in range(limits.depth):
        containers = [v.values() if isinstance(v, dict) else v for v in level if _nests(v)]
        if not (level := [item for container in containers for item in container]):
            return value
    raise too_deep


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
