"""What a format cannot hold: characters become escapes, and a warning tells of the rest."""

import re
import warnings

from memkit.errors import MemkitWarning
from memkit.graph.graph import Graph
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
