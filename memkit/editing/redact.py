"""`redact`: a memory without its secrets and personal data."""

import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Entity, Foreign, Note, Part, Relation, rewritten
from memkit.progress import with_progress
from memkit.text.escapes import Span, found_in_readings
from memkit.text.masking import Masker, substituted
from memkit.text.personal_data import EMAIL, HOME_PATH, personal_data_in
from memkit.text.secrets import PLACEHOLDER
from memkit.text.wording import arrow, count, quoted

Pattern = str | re.Pattern[str]

_SECRET, _OWN_PATTERN = "a likely secret", "a match of your pattern"
_LABELS = {_SECRET: "secret", EMAIL: "email", HOME_PATH: "user", _OWN_PATTERN: "redacted"}
ORIGINALS_REMAIN = "Git history and call logs keep the originals, so revoke any secret."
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
        To sum up the changes, and to say that git history and call logs keep the originals.

    Examples
    --------
    >>> import memkit
    >>> text = "Ask ada@example.org about Acme"
    >>> g = memkit.load([{"name": "Help", "entityType": "note", "observations": [text]}])
    >>> memkit.redact(g, ["Acme"]).observations.text[0]
    'Ask [email-1] about [redacted-1]'
    """
    redacted, changes = redact_and_report(require_graph(graph), patterns)
    if changes:
        message = f"Made {count(len(changes), 'replacement')}, which .notes lists."
        warnings.warn(f"{message} {ORIGINALS_REMAIN}", MemkitWarning, stacklevel=2)
    return redacted


def redact_and_report(
    graph: Graph, patterns: Pattern | Iterable[Pattern]
) -> tuple[Graph, list[Note]]:
    """Redact a graph, and give a note for each placeholder in each record."""
    mask = Masker() | graph.mask
    placeholders = _Placeholders(patterns, mask)
    parts = graph.parts()
    found: Counter[tuple[str, str]] = Counter()

    def rewrite(text: str, key: str) -> str:
        text, replaced = placeholders.replace(text, key)
        found.update(replaced)
        return text

    for part in parts:
        rewritten(_legible(part), placeholders.reserve)
    # The graph's masker has studied everything, but not the notes with their escapes undone.
    for note in graph.note_records:
        rewritten(_legible(note), mask.study)
    new_parts, changes = [], []
    for part in with_progress(parts, "Redacting"):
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
    return _assembled(graph, new_parts, changes), changes


def _assembled(old: Graph, parts: list[Part], changes: list[Note]) -> Graph:
    new = old.with_parts([*parts, *changes]).changed()
    return dataclasses.replace(
        new, source=new.source.with_rewritten(old.other_text_missing_from(new))
    )


def _legible(part: Part) -> Part:
    """A pattern would not match a letter that is written as an escape."""
    if not isinstance(part, Note):
        return part
    return part._replace(text=_ESCAPED_LETTER.sub(lambda found: chr(int(found[1], 16)), part.text))


def _place(part: Part) -> str:
    if isinstance(part, Entity):
        return f"the entity {quoted(part.name)}"
    if isinstance(part, Relation):
        return f"the relation {quoted(arrow(part.source, part.relation_type, part.target), 120)}"
    return "a foreign record" if isinstance(part, Foreign) else "unread text"


class _Placeholders:
    """Gives each piece of private text a placeholder. `reserve` for every text, then `replace`."""

    def __init__(self, patterns: Pattern | Iterable[Pattern], mask: Masker) -> None:
        patterns = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        self._patterns = list(map(_compiled, patterns))
        self._mask = mask
        self._highest: Counter[str] = Counter()
        self._given: dict[tuple[str, str], str] = {}

    def reserve(self, text: str, key: str = "") -> str:
        """Note the placeholders that a text has already, and return it as it is."""
        for label, number in PLACEHOLDER.findall(text):
            self._highest[label] = max(self._highest[label], int(number))
        return text

    def replace(self, text: str, key: str = "") -> tuple[str, list[tuple[str, str]]]:
        """Return the new text, and the kind and placeholder of each piece that went."""
        replaced = []

        def stand_in(kind: str, value: str) -> str:
            replaced.append((kind, self._placeholder(kind, value)))
            return replaced[-1][1]

        secrets = [(_SECRET, start, end) for _, start, end in self._mask.spans(text, key)]
        spans = [*secrets, *found_in_readings(self._other_spans, text)]
        return substituted(text, spans, stand_in), replaced

    def _other_spans(self, text: str) -> Iterator[Span]:
        yield from personal_data_in(text)
        for pattern in self._patterns:
            taken = [found.span() for found in PLACEHOLDER.finditer(text)]
            for start, end in (found.span() for found in pattern.finditer(text)):
                if start < end and not any(a <= start and end <= b for a, b in taken):
                    yield _OWN_PATTERN, start, end

    def _placeholder(self, kind: str, value: str) -> str:
        if (kind, value) not in self._given:
            label = _LABELS[kind]
            self._highest[label] += 1
            self._given[kind, value] = f"[{label}-{self._highest[label]}]"
        return self._given[kind, value]


def _compiled(pattern: Pattern) -> re.Pattern[str]:
    if not isinstance(getattr(pattern, "pattern", pattern), str):
        raise UsageError(f"A pattern is a regular expression as text, not {pattern!r}.")
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(
            f"The pattern {quoted(str(pattern))} is no regular expression: {error}. "
            "For literal text, use re.escape."
        ) from None
