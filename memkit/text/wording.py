"""Stored text and counts, worded for people."""

import re
from collections.abc import Sequence
from difflib import unified_diff
from itertools import islice

from memkit.text.masking import masked

# Characters that move a cursor, reorder their neighbours, cannot be seen or cannot be encoded.
# The joiners U+200C and U+200D are left alone: emoji and several scripts need them.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    r"""Write as escapes the characters that could act on a terminal or a page.

    >>> print(visible("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode("ascii"), text)


def shorten(text: str, width: int = 80) -> str:
    """Mask, escape and truncate. Pass a graph's text through `Graph.mask` first, as well."""
    # The mask comes first, because half a secret would no longer be recognised.
    shown = visible(masked(text)[: width + 1])
    return shown if len(shown) <= width else shown[: width - 1] + "…"


def quoted(text: str, width: int = 60) -> str:
    return f'"{shorten(text, width)}"'


def count(number: int, noun: str) -> str:
    """Put a number before a noun, in the plural if need be.

    >>> count(1, "entity"), count(1200, "entity")
    ('1 entity', '1,200 entities')
    """
    if number != 1:
        noun = noun[:-1] + "ies" if re.search("[^aeiou]y$", noun) else noun + "s"
    return f"{number:,} {noun}"


def listing(items: Sequence[str], most: int = 5) -> str:
    """Join the first few items, and count the rest.

    >>> listing(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted_listing(items: Sequence[str], most: int = 5) -> str:
    return listing([*map(quoted, items[:most]), *items[most:]], most)


def last_lines(output: bytes, most: int = 10) -> str:
    """The end of what a program printed, indented. Node.js's stack would push out its error."""
    lines = output[-4000:].decode("utf-8", "replace").strip().splitlines()
    lines = [line for line in lines if not line.startswith("    at ")]
    return "\n".join("  " + shorten(line, 300) for line in lines[-most:])


def difference(old: str, new: str, old_name: str, new_name: str, most: int = 60) -> list[str]:
    """The start of a unified diff."""
    lines = unified_diff(old.split("\n"), new.split("\n"), old_name, new_name, lineterm="", n=2)
    return list(islice(lines, most))


def arrow(source: str, relation_type: str, target: str) -> str:
    return f"{source} -[{relation_type}]-> {target}"
