"""When two spellings certainly mean the same. A proposal is sure only on these grounds."""

import re

# In "git add ." and "cd .." the stop is no punctuation.
_FINAL_STOP = re.compile(r"(?<=[\w)])[.。]\Z")
# In "Mb", "README" and "Main.java" the capital is part of the word.
_OPENING_WORD = re.compile(r"\A[^\W\d_]{3,}(?=:? )")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[ _-](?=[^\W\d_])|(?<=[a-z]{2})(?=[A-Z][a-z])")


def plain_sentence(text: str) -> str:
    """Remove a sentence's opening capital and final full stop.

    >>> plain_sentence("Draws 5 mW."), plain_sentence("Main.java runs cd ..")
    ('draws 5 mW', 'Main.java runs cd ..')
    """
    text = _FINAL_STOP.sub("", text.rstrip())
    return _OPENING_WORD.sub(lambda word: word[0].lower() if word[0].istitle() else word[0], text)


def plain_type(name: str) -> str:
    """Write a type's words in lower case, with spaces between them.

    >>> plain_type("worksAt"), plain_type("WORKS_AT"), plain_type(".NET-5")
    ('works at', 'works at', '.net-5')
    """
    return _BETWEEN_WORDS.sub(" ", name).lower()
