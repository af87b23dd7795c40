"""The placeholders that `redact` writes, such as `[email-1]`, and what they give away."""

import re
from collections.abc import Collection, Iterable

PLACEHOLDER = re.compile(r"\[(secret|email|user|redacted)-(\d{1,9})\]")


def is_redaction(old: bytes, new: Iterable[bytes]) -> bool:
    """Tell whether a file gains a placeholder. `redact` never gives out a number again."""
    find = re.compile(PLACEHOLDER.pattern.encode()).findall
    return not {found for part in new for found in find(part)} <= set(find(old))


def replaced_texts(originals: Collection[str], redacted: Iterable[str]) -> set[str]:
    """Work out what the placeholders stand for, from the texts that fit around them.

    >>> replaced_texts(["The key is 123.", "Likes tea"], ["The key is [secret-1].", "[secret-1]"])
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
    return {value for values in meanings.values() for value in values}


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
