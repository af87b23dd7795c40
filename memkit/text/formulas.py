"""Keeping a spreadsheet from running stored text, in a way that can be undone."""

import re

# What a spreadsheet would run, also after blanks and in full-width forms. Text that only looks
# guarded is guarded too, so that removing one apostrophe always gives the original.
_FORMULA = re.compile(r"'*(?:[\t\r]|\\r|\s*[=+\-@＝＋－＠])")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> guard_formula("=1+1"), unguard_formula("'=1+1"), unguard_formula("'tis")
    ("'=1+1", '=1+1', "'tis")
    """
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
