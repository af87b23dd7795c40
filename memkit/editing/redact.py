"""`redact`: a memory without its secrets and personal data."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Iterable

from memkit.editing.placeholders import Pattern, Placeholders
from memkit.errors import MemkitWarning
from memkit.files.reader.encodings import UNDECODED, as_windows_1252
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import Entity, Foreign, Note, Relation
from memkit.graph.rewriting import Part, rewritten
from memkit.text.wording import arrow, count, quoted

ORIGINALS_REMAIN = (
    "Backups, .rejected files and git history still hold the originals, so revoke any secret."
)
_REDACTED = "redacted"
_ESCAPED_LETTER = re.compile(r"\\u(?![dD][89a-fA-F]|00[01]|0022|005[cC])([0-9a-fA-F]{4})")


def redact(graph: Graph, patterns: Pattern | Iterable[Pattern] = ()) -> Graph:
    """Replace likely secrets, e-mail addresses and the user names in home paths by placeholders.

    The same text gets the same placeholder, such as `[email-1]`, wherever it is: in names, types,
    observations, relations, extra fields, foreign records and unread text. It finds what `check`
    finds, so look the result over before you share it.

    Parameters
    ----------
    graph : Graph
        The memory.
    patterns : iterable of str or re.Pattern
        Regular expressions for further text to replace, such as a customer's name.

    Returns
    -------
    Graph
        A new graph, whose `.notes` has a row with the code "redacted" for each change. It remembers
        the file of the old one. If nothing was found, it is `graph` itself.

    Warns
    -----
    MemkitWarning
        To sum up the changes, and to say that backups and git history still hold the originals.

    Examples
    --------
    >>> import memkit
    >>> text = "Ask ada@example.org about Acme"
    >>> g = memkit.load([{"name": "Help", "entityType": "note", "observations": [text]}])
    >>> memkit.redact(g, ["Acme"]).observations.text[0]
    'Ask [email-1] about [redacted-1]'
    """
    redacted, changes = redact_and_report(graph, patterns)
    if changes:
        message = f"Made {count(len(changes), 'replacement')}, which .notes lists."
        warnings.warn(f"{message} {ORIGINALS_REMAIN}", MemkitWarning, stacklevel=2)
    return redacted


def redact_and_report(
    graph: Graph, patterns: Pattern | Iterable[Pattern]
) -> tuple[Graph, list[Note]]:
    """Redact a graph, and give a note for each placeholder in each record."""
    contents, placeholders = contents_of(graph), Placeholders(patterns)
    parts = contents.parts()
    found: Counter[tuple[str, str]] = Counter()

    def rewrite(text: str, key: str) -> str:
        text, replaced = placeholders.replace(text, key)
        found.update(replaced)
        return text

    for part in parts:
        rewritten(_legible(part), placeholders.study)
    new_parts, changes = [], []
    for part in parts:
        found.clear()
        new = rewritten(_legible(part), rewrite)
        new_parts.append(new if found else part)
        if not isinstance(part, Note) or part.unread or part.partly_read:
            changes += [
                Note(part.line, _REDACTED, f"Replaced {kind} by {placeholder} in {_place(new)}.")
                for kind, placeholder in found
            ]
    if not changes:
        return graph, []
    return graph_of(_assembled(contents, new_parts, changes)), changes


def _assembled(old: Contents, parts: list[Part], changes: list[Note]) -> Contents:
    new = old.with_parts([*parts, *changes]).changed()
    return dataclasses.replace(
        new, source=new.source.with_rewritten(old.other_text_missing_from(new))
    )


def _legible(part: Part) -> Part:
    """A pattern would not match a letter that is written as an escape, or in Windows-1252."""
    if not isinstance(part, Note):
        return part
    plain = UNDECODED.sub(lambda found: as_windows_1252(found[0]), part.text)
    return part._replace(text=_ESCAPED_LETTER.sub(lambda found: chr(int(found[1], 16)), plain))


def _place(part: Part) -> str:
    if isinstance(part, Entity):
        return f"the entity {quoted(part.name)}"
    if isinstance(part, Relation):
        return f"the relation {quoted(arrow(part.source, part.relation_type, part.target), 120)}"
    return "a foreign record" if isinstance(part, Foreign) else "unread text"
