"""Finding the pairs of ids in what a chat model wrote.

Models wrap their list in prose and code fences, and chat windows curl its quotes, so this looks for
the list's items and not for valid JSON. Nothing but ids and line numbers leaves this module.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from memkit.editing.review.prompts import ID

LONGEST = 1_000_000
_PLAIN = str.maketrans("“”„‟＂‘’：，", '"""""\'\':,')
_THINKING = re.compile(
    r"(?is)<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[think\].*?(?:\[/think\]|\Z)"
)
# A chat template may supply the opening tag, so that the answer has only the closing one.
_END_OF_THINKING = re.compile(
    r"(?i)</(?:think|thinking|thought|reasoning)>|\[/think\]|<\|channel\|>final"
)
_TOO_DEEP = re.compile(r"(?:[\[{][^\[\]{}]*+){20}")
# The bounds keep unbalanced quotes from taking quadratic time.
_STRING = r'"(?:[^"\\\n]|\\.){0,2000}+"'
_OBJECT = rf'\{{(?=[^{{}}]*:)(?:{_STRING}|[^{{}}"]){{0,400}}+\}}'
# Outside an object, a key or a list of ids is an item that was cut off or has another shape.
_BROKEN = rf"""["']outdated["']\s*:(?!\s*\[\s*\{{)|\[\s*["']{ID.pattern}"""
_ITEM = re.compile(rf"(?i)(?P<object>{_OBJECT})|{_BROKEN}")
_KEY = r"""(["']?)\b(outdated|replaced[\\_ -]{0,2}by)\1"""
# Other strings are matched too, so that no key is found inside one.
_FIELD = re.compile(rf"(?i){_KEY}\s*:\s*(\[[^\[\]]*\]|[^,}}]*)|{_STRING}")
_EMPTY_LIST = re.compile(r"\[\s*\]")
_MOST_IDS = 20


class Fault(Enum):
    """Why part of an answer is ignored. A value follows "Ignored"."""

    TOO_LONG = f"an answer of more than {LONGEST:,} characters"
    TOO_DEEP = "an answer that is nested too deeply"
    NO_LIST = "an answer with no JSON list of outdated lines"
    AMONG_THOUGHTS = "answers that run into thinking with no opening tag. Delete that thinking"
    MALFORMED = 'items that are not {"outdated": id, "replaced_by": id}, with ids from the prompt'
    EXAMPLE = "copies of the prompt's example"
    OTHER_VERSION = "ids for another version of the memory, which needs a new prompt"
    NO_SUCH_LINE = "ids that no line has"
    ITSELF = "lines said to replace themselves"
    BACKWARDS = "lines said to replace one that is known to be newer"
    CYCLE = "lines said to replace each other"


class Id(NamedTuple):
    tag: str
    number: int


def pairs_in(answer: str) -> Iterator[tuple[int, tuple[Id, Id] | Fault]]:
    """Yield each item's line in the answer, with its outdated and replacing ids or its fault.

    >>> list(pairs_in("Sure! [{“outdated”: “bcdf1”, “replaced_by”: “bcdf2”}]"))
    [(1, (Id(tag='bcdf', number=1), Id(tag='bcdf', number=2)))]
    """
    if len(answer) > LONGEST:
        yield 1, Fault.TOO_LONG
        return
    text = _THINKING.sub(lambda found: _line_ends(found[0]), answer.translate(_PLAIN))
    *thoughts, last = _END_OF_THINKING.split(text)
    text = "".join(map(_line_ends, thoughts)) + last
    if any(map(_ITEM.search, thoughts[1:])):
        yield thoughts[0].count("\n") + 1, Fault.AMONG_THOUGHTS
    line_starts = [found.start() for found in re.finditer("(?m)^", text)]
    if deep := _TOO_DEEP.search(text):
        yield bisect(line_starts, deep.start()), Fault.TOO_DEEP
        return
    items = list(_ITEM.finditer(text))
    if not items and not _EMPTY_LIST.search(text):
        yield 1, Fault.NO_LIST
    for item in items:
        line = bisect(line_starts, item.start())
        yield from ((line, pair) for pair in _pairs_of(item["object"] or ""))


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")


def _pairs_of(item: str) -> list[tuple[Id, Id] | Fault]:
    found = [(key[0].lower(), value) for _, key, value in _FIELD.findall(item) if key]
    fields = dict(found)
    # A model that must answer with an object says {"outdated": []} for nothing.
    if _EMPTY_LIST.search(item) and not ID.search(item):
        return []
    if "<id>" in item:
        return [Fault.EXAMPLE]
    outdated, replacing = _ids(fields.get("o", "")), _ids(fields.get("r", ""))
    if len(found) != 2 or not 0 < len(outdated) * len(replacing) <= _MOST_IDS:
        return [Fault.MALFORMED]
    return [(old, new) for old in outdated for new in replacing]


def _ids(value: str) -> list[Id]:
    """Read one id or a list of them. With anything else among them, there are none."""
    found = [ID.fullmatch(word.strip().strip("\"'<>`")) for word in value.strip("[]").split(",")]
    return [Id(match[1].lower(), int(match[2])) for match in found if match] if all(found) else []
