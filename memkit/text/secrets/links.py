"""What links a label to its value."""

import re
from collections.abc import Iterator
from enum import IntEnum

from memkit.text.secrets.labels import KEY, Label


class Link(IntEnum):
    """How surely a label assigns a value."""

    DISTANT = 0  # the API key that Sam sent me, x
    WEAK = 1  # password (x)
    ADJACENT = 2  # password x
    QUALIFIED = 3  # the password for the NAS is x
    DIRECT = 4  # password: x
    ASSIGNED = 5  # PASSWORD=x


# These are the parts of a link, as in "**Password** for the wiki: x".
_MARKUP = r"""(?:\\{0,3}["'`]|\*\*?|__|\]){0,3}"""
_ASIDE = rf"(?:(?: ?[(（][^()（）\n]{{1,40}}[)）]| \d){_MARKUP})?"
_WORDS = r"(?:(?![.!?] )[^\n:=,;|]){1,50}?"
# In English, "password reset" is no password, but "password for the NAS" is one.
_OPENER = "(?:for|of|on|to|at|in|from|with|per|del?|d[ioa]|we|s?he|they|I|used|stored|created)"
_SIGN = r"""=>|:=|: \w+ =|=|[＝:：]|(?<= )[-–—] |\|\||\((?=["'])"""
_VERB = (
    r"(?<![a-z])(?:(?:(?:is|was|ha[sd] been) )?(?:(?:re)?set|changed|updated|hard-?coded) (?:to|as)"
    r"|(?:is|are|was|will be|remains|ist|lautet|est|es|é|è|är|je|jest|это|là|adalah|هي)"
    r"(?: now| still| just| currently)?)(?![a-z])|(?<! )'s(?= )"
    r"|(?:已?改|设置)[成为]了?|[是为為は는은を를을]|คือ"
)
_GAP = r"(?:\*\*(?=\s))?(?:(?<=:)\n(?= *\S{1,200}(?<!:)(?:\n|$)))?[ \t\xa0\u3000]{0,40}"
_LINK = rf"(?:[ \t]{{0,40}}(?:{_SIGN})| ?(?:{_VERB}):?){_GAP}"
_USER_NAME = (
    r"(?:user(?:[ _]?name)?|login|e-?mail|usu[aá]rio|utilisateur|benutzer(?:name)?|логин|用户名)"
    r"""(?:[*"' ]{0,3}[:=： ][* ]{0,3}(?!and |or )\S{1,60}(?:\s{1,8}|,(?="))"""
    r"""(?:(?:and|with|und|[yeи/|*·•—–-]) )?[*"']{0,2}| ?/ ?)"""
)

# A row says what must stand before the label, if anything, and what between it and the value.
_ROWS = [
    (Link.ASSIGNED, "", r'=(?![a-z_]+[,)])|"?>(?=[^<>\n]{1,200}</)'),
    (Link.ASSIGNED, _USER_NAME, rf"{_MARKUP} ?[:：]{_GAP}"),
    (Link.DIRECT, "", _MARKUP + _ASIDE + _LINK),
    (Link.DIRECT, rf"{_USER_NAME}|(?<!\S)(?:--|ENV )[\w-]*", " "),
    # A setting's name and value may be two fields, or two arguments.
    (Link.DIRECT, "", r"""(?:["'],?|[,\n])\s{0,40}["']?value["']?[:=] ?"""),
    (Link.DIRECT, r"""\w\( ?["'][\w.#-]*""", r"""["'], ?(?=["'])"""),
    (Link.QUALIFIED, "", rf"{_MARKUP},? {_OPENER} {_WORDS}{_LINK}"),
    (
        Link.QUALIFIED,
        r"\b(?:(?:re)?set|chang|updat|rotat)\w*(?: \S+){0,4} \S*",
        rf"{_MARKUP}(?: {_OPENER} {_WORDS})?? to ",
    ),
    (Link.ADJACENT, "", rf"{_MARKUP} (?=[^\s(])|(?=[「『“])|(?<![ -~])(?=[!-~])"),
    (Link.WEAK, "", rf"{_MARKUP}(?: ?(?:→|->|\|) *| \(|:?\s{{1,2}}```\w*\n)"),
]
_LINKS = [
    (link, before and re.compile(f"(?:{before})$", re.I), re.compile(between, re.I))
    for link, before, between in _ROWS
]
_FREELY_QUALIFIED = re.compile(rf" {_WORDS}{_LINK}", re.I)
_TO = re.compile(rf"(?: {_WORDS})?? (?:a|à|en|auf|para|naar|till|on|to|na|на) ")
_CLAUSE = re.compile(r"(?:(?![.!?] )[^\n|。]){1,60}")
_BEFORE_A_WORD = re.compile(r"(?: \(?|[\u3000-\ud7ff\uff00-\uffef])(?=[!-~]{8})")
_TABLE_BODY = re.compile(rf"{_MARKUP} *\|.{{0,200}}\n *\|[ :]*--.*((?:\n *\|(?![ :]*--).*)+)")
# Tests pass too. That word is a label only after a user name, in a setting or as a field's title.
_SURE_PASS = re.compile(rf"(?:{_USER_NAME}|--|(?:admin|root|db|smtp|mail|ssh|ftp|sql)_?)$", re.I)
_POSSIBLE_PASS = re.compile(
    r"""(?:_|(?:[("']|^[ *-]*|(?i:admin|root|db|wifi) )(?!PASS))\w{4}\Z""", re.M
)
_FIELD = re.compile(rf"{_MARKUP} ?(?:{_SIGN}){_GAP}")


def links_after(label: Label, text: str) -> Iterator[tuple[Link, int]]:
    """Yield each way in which a value may follow a label, and where that value starts."""
    if label.word.lower() == "pass" and not _SURE_PASS.search(label.before):
        if (found := _FIELD.match(text, label.end)) and _POSSIBLE_PASS.search(
            label.before + label.word
        ):
            yield Link.WEAK, found.end()
        return
    for link, before, between in _LINKS:
        if (found := between.match(text, label.end)) and (
            not before or before.search(label.before)
        ):
            yield link, found.end()
    yield from ((Link.DIRECT, cell) for cell in _cells_below(text, label.end))
    is_specific = label.is_credential or not label.is_english
    if is_specific and (found := _FREELY_QUALIFIED.match(text, label.end)):
        yield Link.QUALIFIED, found.end()
    if not label.is_english and (found := _TO.match(text, label.end)):
        yield Link.WEAK, found.end()
    if (is_specific or label.kind != KEY) and (clause := _CLAUSE.match(text, label.end)):
        words = _BEFORE_A_WORD.finditer(text, label.end, clause.end() + 8)
        yield from ((Link.DISTANT, word.end()) for word in words)


def _cells_below(text: str, position: int) -> Iterator[int]:
    """Yield where each cell of a table's column starts, given the end of its heading."""
    if body := _TABLE_BODY.match(text, position):
        column = text[max(0, position - 200) : position].rpartition("\n")[2].count("|")
        cell = re.compile(rf"\n(?:[^|\n]*\|){{{column}}} *")
        yield from (found.end() for found in cell.finditer(text, *body.span(1)))
