"""Telling the facts that `redact` rewrote from those that were deleted."""

from collections.abc import Collection, Iterable

from memkit.graph.records import Fact
from memkit.text.masking import PLACEHOLDER


def redacted_among(lost: Collection[Fact], present: Iterable[Fact]) -> set[Fact]:
    """Find the lost facts that have a text for which a placeholder stands in another fact."""
    redacted = [fact for fact in (*present, *lost) if any(map(PLACEHOLDER.search, fact))]
    if not redacted:
        return set()
    # A whole fact tells what a bare placeholder was, and a text alone outlives a rename.
    templates = [form for f in redacted for form in _forms(f) if not PLACEHOLDER.fullmatch(form)]
    originals = {form for fact in lost for form in _forms(fact) if not PLACEHOLDER.search(form)}
    private = _replaced_texts(originals, templates)
    return {fact for fact in lost if any(text in part for part in fact for text in private)}


def _forms(fact: Fact) -> list[str]:
    return ["\0".join([fact.kind, *fact]), *fact]


def _replaced_texts(originals: Collection[str], redacted: Iterable[str]) -> set[str]:
    """Work out what the placeholders stand for, from the texts that fit around them.

    >>> _replaced_texts(["The key is 123.", "Likes tea"], ["The key is [secret-1].", "[secret-1]"])
    {'123'}
    """
    meanings: dict[str, set[str]] = {}
    # A text with more around its placeholders fits fewer originals, so it decides.
    for text in sorted(redacted, key=lambda text: -len(PLACEHOLDER.sub("", text))):
        placeholders = [found[0] for found in PLACEHOLDER.finditer(text)]
        if unknown := set(placeholders) - meanings.keys():
            around = PLACEHOLDER.split(text)[::3]
            for values in filter(None, (_between(around, original) for original in originals)):
                for placeholder, value in zip(placeholders, values, strict=True):
                    if placeholder in unknown:
                        meanings.setdefault(placeholder, set()).add(value)
    return {value for values in meanings.values() for value in values if "\0" not in value}


def _between(parts: list[str], text: str) -> list[str] | None:
    """Return what a text has between these parts. A regular expression could take very long."""
    first, *middle, last = parts
    if not (text.startswith(first) and text.endswith(last)):
        return None
    rest, values = text[len(first) : len(text) - len(last)], []
    for part in middle:
        if (end := rest.find(part, 1)) < 0:
            return None
        values.append(rest[:end])
        rest = rest[end + len(part) :]
    return [*values, rest] if rest else None
