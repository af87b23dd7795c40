"""Stored text in the cells of an export, changed in ways that can be undone.

Text that a spreadsheet would run as a formula gets an apostrophe. Characters that a format cannot
hold become escapes, which cannot be told from the same letters typed by hand. So a row, node or
edge that has any gets one more cell, with its true texts as JSON. So does a row with text that
looks like a value.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from memkit.text.wording import visible

# What a spreadsheet would run, also after blanks and in full-width forms. Text that only looks
# guarded is guarded too, so that removing one apostrophe always gives the original.
_FORMULA = re.compile(r"'*(?:[\t\r]|\\r|\s*[=+\-@＝＋－＠])")

ORIGINALS = "memkit.unescaped"


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> guard_formula("=1+1"), unguard_formula("'=1+1"), unguard_formula("'tis")
    ("'=1+1", '=1+1', "'tis")
    """
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def originals_cell(originals: Mapping[str, str]) -> str:
    """Write the true texts, by column, in ASCII, which every format can hold."""
    return json.dumps(originals, separators=(",", ":"))


def originals_in(cells: Mapping[Any, Any]) -> dict[str, Any] | None:
    """Read the true texts, or return None if the cell is somebody's own field."""
    try:
        originals = json.loads(cells.get(ORIGINALS) or "{}")
    except (ValueError, TypeError, RecursionError):
        return None
    return originals if isinstance(originals, dict) else None


def unescaped(cells: Mapping[Any, Any]) -> dict[Any, Any]:
    r"""Put the true texts back, except in a cell that has been edited since.

    >>> unescaped({"a": r"\x00", "b": "edited", ORIGINALS: originals_cell({"a": "\0", "b": "\0"})})
    {'a': '\x00', 'b': 'edited'}
    """
    restored = dict(cells)
    if (originals := originals_in(cells)) is None:
        return restored
    restored.pop(ORIGINALS, None)
    for key, original in originals.items():
        texts = restored.get(key, ""), original
        if all(isinstance(text, str) for text in texts) and len(set(map(visible, texts))) == 1:
            restored[key] = original
    return restored
