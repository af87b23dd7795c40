"""Where a query stands as it was typed. The server finds exactly that, so ranking must too."""

import re
from collections.abc import Iterable
from enum import IntEnum

from memkit.graph.contents import Contents
from memkit.graph.matching import spans, text_index

# The signs of C++ and C# belong to the word, and so do the vowel marks of Indic scripts.
_WORD_GOES_ON = re.compile(r"[\w+#\u0300-\u036f\u0900-\u0dff]")
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)\.\d|(?<=\d\.)\d")


class Literal(IntEnum):
    """How a text contains the query."""

    ABSENT = 0
    IN_A_WORD = 1
    WHOLE = 2


def literal_in(texts: Iterable[str], query: str) -> Literal:
    """Find the best way in which one of the texts contains the query.

    >>> literal_in(["Tests passed"], "SSE").name, literal_in(["Uses SSE."], "sse").name
    ('IN_A_WORD', 'WHOLE')
    """
    found = Literal.ABSENT
    for text in texts:
        for start, end in spans(text, query):
            if not (_splits_a_word(text, start) or _splits_a_word(text, end)):
                return Literal.WHOLE
            found = Literal.IN_A_WORD
    return found


def _splits_a_word(text: str, place: int) -> bool:
    if _INSIDE_A_NUMBER.match(text, place):
        return True
    sides = text[place - 1 : place + 1] if place else ""
    return len(sides) == 2 and all(map(_WORD_GOES_ON.match, sides))


def names_containing(contents: Contents, query: str) -> list[str]:
    """Name the entities that the server's search returns."""
    rows = text_index(contents).rows_matching(query)
    return list(dict.fromkeys(contents.entities[row].name for row in rows))


def is_stored(contents: Contents, word: str) -> bool:
    """Tell whether any name, type, observation or relation contains a word, even inside another."""
    of_relations = {text for relation in contents.relations for text in relation.triple()}
    return bool(names_containing(contents, word) or literal_in(of_relations, word))
