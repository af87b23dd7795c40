"""`redact`: a memory without its secrets and personal data."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from memkit.analysis.edit.placeholders import Pattern, Placeholders
from memkit.errors import MemkitWarning
from memkit.files.reader.encodings import UNDECODED, as_windows_1252
from memkit.graph.contents import Contents, digest_of_text
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import MERGED_FROM, Entity, Foreign, Note, Relation
from memkit.text.jsontext import to_json
from memkit.text.words import arrow, count, quoted

ORIGINALS_REMAIN = (
    "Backups, .rejected files and git history still hold the originals, so revoke any secret."
)
_REDACTED = "redacted"
_ESCAPED_LETTER = re.compile(r"\\u(?![dD][89a-fA-F]|00[01])([0-9a-fA-F]{4})")

# A function of a text and of what stands before it.
Rewrite = Callable[[str, str], str]


def redact(graph: Graph, patterns: Pattern | Iterable[Pattern] = ()) -> Graph:
    """Replace likely secrets, e-mail addresses and the user names in home paths by placeholders.

    The same text gets the same placeholder, such as `[email-1]`, wherever it is: in names, types,
    observations, relations, extra fields, foreign records and unread text. It finds what `check`
    finds, so look the result over before you share it.

    Parameters
    ----------
    graph : Graph
        The memory, as `memkit.load` gives it.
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
    parts: list[Any] = [*contents.records(), *contents.foreign, *contents.notes]
    found: Counter[tuple[str, str]] = Counter()

    def study(text: str, context: str) -> str:
        placeholders.study(text, context)
        return text

    def rewrite(text: str, context: str) -> str:
        text, replaced = placeholders.replace(text, context)
        found.update(replaced)
        return text

    for part in parts:
        _rewritten(part, study)
    new_parts, changes = [], []
    for part in parts:
        found.clear()
        new = _rewritten(part, rewrite)
        new_parts.append(new if found else part)
        if not isinstance(part, Note) or part.unread or part.partly_read:
            changes += [
                Note(part.line, _REDACTED, f"Replaced {kind} by {placeholder} in {_place(new)}.")
                for kind, placeholder in found
            ]
    if not changes:
        return graph, []
    return graph_of(_assembled(contents, new_parts, changes)), changes


def _assembled(old: Contents, parts: list[Any], changes: list[Note]) -> Contents:
    def of_kind(kind: type) -> tuple[Any, ...]:
        return tuple(part for part in parts if isinstance(part, kind))

    new = dataclasses.replace(
        old.changed(of_kind(Entity), of_kind(Relation)),
        foreign=of_kind(Foreign),
        notes=(*of_kind(Note), *changes),
        verbatim={},
    )
    rewritten = map(digest_of_text, old.other_text_missing_from(new))
    return dataclasses.replace(new, rewritten=old.rewritten.union(rewritten))


def _rewritten(part: Entity | Relation | Foreign | Note, rewrite: Rewrite) -> Any:
    def text(value: str) -> str:
        return rewrite(value, "")

    if isinstance(part, Foreign):
        return part._replace(fields=_in_json(part.fields, rewrite))
    if isinstance(part, Note):
        # A pattern would not match a letter that is written as an escape, or in Windows-1252.
        plain = UNDECODED.sub(lambda found: as_windows_1252(found[0]), part.text)
        plain = _ESCAPED_LETTER.sub(lambda found: chr(int(found[1], 16)), plain)
        message = part.message if part.unread else text(part.message)
        return part._replace(message=message, text=text(plain))
    if isinstance(part, Relation):
        source, target, kind = map(text, part.triple())
        return Relation(source, target, kind, part.line, _in_json(part.extra, rewrite))
    extra = _in_json(part.own_extra(), rewrite) or None
    entity = Entity(text(part.name), text(part.entity_type), (), part.line, extra)
    pairs = part.described_observations()
    return entity.with_observations((text(t), _in_json(fields, rewrite)) for t, fields in pairs)


def _in_json(value: Any, rewrite: Rewrite, key: str = "") -> Any:
    """A value is read together with its key, which may say that it is a password."""
    if isinstance(value, dict):
        return {
            k if k in ("type", MERGED_FROM) else rewrite(k, ""): _in_json(item, rewrite, k)
            for k, item in value.items()
        }
    if isinstance(value, list):
        return [_in_json(item, rewrite, key) for item in value]
    if value is None or isinstance(value, bool):
        return value
    old = value if isinstance(value, str) else to_json(value)
    new = rewrite(old, f'"{key}":"')
    return value if new == old else new


def _place(part: Entity | Relation | Foreign | Note) -> str:
    if isinstance(part, Entity):
        return f"the entity {quoted(part.name)}"
    if isinstance(part, Relation):
        return f"the relation {quoted(arrow(part.source, part.relation_type, part.target), 120)}"
    return "a foreign record" if isinstance(part, Foreign) else "unread text"
