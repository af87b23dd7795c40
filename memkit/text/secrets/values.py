"""Where does a value end?"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTES = ['""', "''", "``", "“”", "‘’", "„“", "«»", "「」", "『』"]
_QUOTED = re.compile(
    "|".join(
        [
            r'\\{1,3}"([^\n]{0,500}?)\\{1,3}"',
            r"\*\*([^\s*][^\n]{0,500}?)\*\*(?!\*)",
            # A quotation mark before a letter is part of the value: 'it's'.
            *(rf"{a}((?:\\.|[^\\\n]){{0,500}}?){b}(?![A-Za-z0-9])" for a, b in map(tuple, _QUOTES)),
        ]
    )
)
# Thai, Chinese, Japanese and Korean prose follows a value with no space between.
_UNSPACED = "\u0e00-\u0e7f\u2014\u201c\u201d\u3000-\ud7ff\uff00-\uffef"
# What ends a bare value: an escaped line break, a closing quotation mark or tag, the next setting.
_STOP = r"""\\[nr]|\\{0,7}["'`](?:[,:;)}\]>]|\s|$)|</|[;&,](?:[A-Z][a-z]+ )?[A-Za-z_]{2,30}="""
_BARE = re.compile(rf"(?:(?!{_STOP})[^\s{_UNSPACED}])*+")
# A quotation mark or a bracket may stand inside a word, unless that makes it a call: Ki'te(44)x.
_INNER = r"""(?<=[A-Za-z\d!#$%&*@])(?:["'](?!s\b)(?=\w)|[(\[](?=\w{1,20}+(?![,.=]|[)\]]\B)))"""
_LETTER = rf"""[^\s{_UNSPACED}"'`=:|<>(\[{{«]"""
_WORD = re.compile(rf"""(?:(?!{_STOP}){_LETTER}|{_INNER})++(?:==?(?![\w"'$=]))?""")
_SHORTEST_WORD = 6
# Application passwords, recovery codes and PINs are written in groups.
_GROUPS = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}\b|\w{4}(?: \w{4}){5}\b|\d{3,6}(?: \d{3,6}\b){1,9}")
_PHRASE = re.compile(r"[^\W_]{1,20}(?: [^\W_]{1,20}){1,30}!?")
_USER = re.compile(r"(?:with |as )?[a-z][\w.@+-]{1,60}(?: / |[/:])(?=[^\s/]{1,200}(?!\S))")
_TABLE_BODY = re.compile(r".{0,200}\n *\|[ :]*--.*((?:\n *\|(?![ :]*--).*)+)")
_END_OF_CLAUSE = re.compile(rf"""[.,;)"'`]|[ \t]{{0,9}}(?:$|\n|\\n|for |[(|{_UNSPACED}])""")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool = False
    ends_clause: bool = False
    is_phrase: bool = False
    follows_user: bool = False


def value_at(text: str, start: int) -> Value:
    """Read the value that starts here: to its closing quotation mark, or else to a space.

    >>> value_at('"open sesame" at the door', 0).text, value_at("a$b(c'd), he said", 0).text
    ('open sesame', "a$b(c'd)")
    """
    if found := _QUOTED.match(text, start):
        group = found.lastindex or 0
        return Value(*found.span(group), found[group], quoted=True)
    # The quotation may never close, as in a line that was cut.
    start += text.startswith(('"', "'", "`"), start)
    found = _GROUPS.match(text, start) or _BARE.match(text, start)
    return _trimmed(text, start, found[0] if found else "")


def other_values(text: str, start: int) -> Iterator[Value]:
    """Yield what else a link may lead to: several words, x in "admin / x", a table's column."""
    if words := _PHRASE.match(text, start):
        yield _trimmed(text, start, words[0])._replace(is_phrase=True)
    if user := _USER.match(text, start):
        yield value_at(text, user.end())._replace(follows_user=True)
    heading = text[max(0, start - 200) : start].rpartition("\n")[2]
    if heading.rstrip().endswith("|") and (body := _TABLE_BODY.match(text, start)):
        cell = re.compile(rf"\n(?:[^|\n]*\|){{{heading.count('|') - 1}}} *")
        yield from (value_at(text, found.end()) for found in cell.finditer(text, *body.span(1)))


def words_in(text: str) -> Iterator[Value]:
    """Yield every word that is long enough to be a secret."""
    for found in _WORD.finditer(text.replace("\\n", "  ")):
        if len(found[0]) >= _SHORTEST_WORD:
            yield _trimmed(text, found.start(), found[0])


def _trimmed(text: str, start: int, value: str) -> Value:
    """Leave out the punctuation of the sentence, and brackets that the value did not open."""
    unopened = "".join(b for a, b in _BRACKETS.items() if value.count(b) > value.count(a))
    value = value.rstrip(".,;:\\\"'`»" + unopened)
    end = start + len(value)
    return Value(start, end, value, ends_clause=bool(_END_OF_CLAUSE.match(text, end)))
