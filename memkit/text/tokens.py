"""What text costs a model. Every estimate in memkit comes from here.

The estimate imitates the tokenizer o200k_base. That cuts ASCII into pieces, such as a word with the
space before it, and most pieces are one token. Each other script has a cost per character.
"""

import re
from collections.abc import Callable, Sized

Tokenizer = Callable[[str], int | Sized]

# Costs are whole hundredths of a token, so that the parts of a text add up to the whole exactly.
_PIECE = re.compile(
    r"[ _./-]?[A-Z]?[a-z]{1,10}|[ _]?[A-Z]{1,3}|[0-9]{1,3}"
    r"| ?[!-/:-@\[-`{-~]{1,4}\n*|\n[ \t\n]*| {2,}"
)
_PIECE_COST = 102
_SCRIPTS = {
    re.compile("[\x80-\u024f\u1e00-\u1eff]+"): 5,  # accented Latin, which also splits a piece
    re.compile("[\u0400-\u052f]+"): 29,  # Cyrillic
    re.compile("[\u0250-\u03ff\u0530-\u1dff]+"): 42,  # Greek, Hebrew, Arabic, Indic, Thai
    re.compile("[\u3040-\u30ff]+"): 66,  # kana
    re.compile("[\uac00-\ud7af]+"): 76,  # Hangul
    re.compile("[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]+"): 80,  # Chinese
    re.compile("[\U00010000-\U0010ffff]+"): 170,  # emoji
}
_OTHER_COST = 100


def count_tokens(text: str, tokenizer: Tokenizer | None = None) -> int:
    """Return the tokenizer's count, or without one an estimate.

    >>> count_tokens("Ada likes green tea"), count_tokens("Ада любит зелёный чай")
    (4, 5)
    """
    if tokenizer is None:
        return (hundredths(text) + 50) // 100
    tokens = tokenizer(text)
    return len(tokens) if isinstance(tokens, Sized) else int(tokens)


def hundredths(text: str) -> int:
    """Return the estimate in hundredths of a token, for adding up."""
    cost = _PIECE_COST * _PIECE.subn("", text)[1]
    if text.isascii():
        return cost
    rest = re.sub("[\0-\x7f]+", "", text)
    for script, rate in _SCRIPTS.items():
        without = script.sub("", rest)
        cost, rest = cost + rate * (len(rest) - len(without)), without
    return cost + _OTHER_COST * len(rest)
