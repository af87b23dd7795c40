"""JSON as people type it: with comments and trailing commas."""

import re

# Strings are matched first, and kept, so that nothing inside one is taken for syntax.
_STRING = r'("(?:[^"\\]+|\\.)*"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])", re.DOTALL)


def to_strict_json(text: str) -> str:
    """Line breaks are kept, so errors still name the right line.

    >>> to_strict_json('["a//b", /* c */ 1,]')
    '["a//b",  1]'
    """
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(lambda found: found[1] or "", text)
