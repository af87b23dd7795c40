"""Observations that say nothing but where something is. Any other may be true history."""

import re

from memkit.analysis.check.labels import is_replaced
from memkit.text.words import labelled_value

_OWN_PLACE = re.compile(
    r"(?i)(?:(?:file ?path|file|path|location|source)\s*:|(?:located|defined|lives) (?:at|in):?)"
    r"\s*`?(\S+?)`?\.?"
)
_ONE_WORD = re.compile(r"`?(\S+?)`?\.?")
# After such a label, a path is expected to be absent.
_ABOUT_ABSENCE = re.compile(r"\b(?:deleted|removed|old|former|previous|from|planned|output)")


def own_paths(observations: list[str]) -> set[str]:
    """Return the paths of the entity itself, as in "Located at: src/a.py"."""
    places = filter(None, map(_OWN_PLACE.fullmatch, observations))
    return {found[1] for found in places if re.search(r"[./\\]", found[1])}


def place_in(text: str) -> str | None:
    """Return what may be a path after any label, as in "Tests: tests/a.py"."""
    label, value = labelled_value(text) or ("", "")
    found = _ONE_WORD.fullmatch(value)
    if not found or is_replaced(label) or _ABOUT_ABSENCE.search(label):
        found = _OWN_PLACE.fullmatch(text)
    return found[1] if found else None
