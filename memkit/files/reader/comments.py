"""Finding comments between records, so that a record that is commented out stays out."""

import re
from collections.abc import Iterator

# A comment starts a line or follows an object. Anywhere else it could be part of a cut string.
_START = re.compile(r"(?:^|(?<=\}))[ \t,]*(/\*|//|#)", re.MULTILINE)
# A glob such as "**/*.py" inside a later record must not pass for the end of a block comment.
_BLOCK_END = re.compile(r'\*/(?=[ \t\r]*(?:$|/[*/]|[\]}]\s*$|\{\s*"\w|"\w+"\s*:))', re.MULTILINE)


def find_comments(text: str) -> Iterator[tuple[int, int]]:
    r"""Yield the start and end of each comment. A `/*` that is never closed is not one.

    >>> list(find_comments('{"url": "a://b"} // one\n/* two\n*/'))
    [(17, 23), (24, 33)]
    """
    position, blocks_can_end = 0, True
    while opening := _START.search(text, position):
        position = opening.end()
        if opening[1] != "/*":
            line_end = text.find("\n", position)
            position = len(text) if line_end < 0 else line_end
        elif blocks_can_end and (closing := _BLOCK_END.search(text, position)):
            position = closing.end()
        else:
            blocks_can_end = False
            continue
        yield opening.start(1), position


def blank_comments(text: str) -> str:
    """Replace each comment by as many spaces, so that every other position stays the same."""
    kept, position = [], 0
    for start, end in find_comments(text):
        kept += [text[position:start], " " * (end - start)]
        position = end
    return "".join(kept) + text[position:]


def may_open_block_comment(data: bytes) -> bool:
    """Tell whether lines after `data` could be inside a comment."""
    return b"/*" in data and any(
        opening[1] == "/*" for opening in _START.finditer(data.decode("latin-1"))
    )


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
