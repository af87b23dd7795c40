"""A secret has a known format, or is found by three questions.

Is there a label (`labels`)? Where does the value end (`values`)? Is it a placeholder, or
ordinary text (`lookalikes`)? A miss is worse than a false alarm, so doubt counts as a secret.
"""

import re
from bisect import bisect
from collections.abc import Iterator

from memkit.text.secrets.formats import formats_in
from memkit.text.secrets.labels import Label, labels_in, link_after
from memkit.text.secrets.lookalikes import (
    REPLACED,
    is_identifier,
    is_ordinary,
    is_placeholder,
    stands_out,
)
from memkit.text.secrets.values import other_values, value_at, words_in

Secret = tuple[str, int, int]

# A secret is looked for this many characters after a label, and half as many before it.
_REACH = 70
# The search stops at a replaced value, and at a newline except in an indented block or a table
# or next to a code fence.
_BARRIER = re.compile(r"(?<!:)(?<!```)\n(?![ \t|]|```)|\*{8}")
_LONG_VALUE = 200


def secrets_in(text: str) -> Iterator[Secret]:
    """Yield the kind, start and end of each likely secret.

    Spans may overlap. Of those with the same start, the most specific kind comes first.

    >>> list(secrets_in("Log in with password 'open sesame', then set API_KEY=${KEY}"))
    [('a password', 22, 33)]
    """
    # The "secret" in [secret-1] is no label. A filler of the same length keeps the positions.
    text = REPLACED.sub(lambda found: "*" * len(found[0]), text)
    # İ becomes two characters in lower case, which would shift every later position.
    lowered = text.replace("İ", "i").lower()
    found = [s for s in formats_in(text, lowered) if not is_placeholder(text[s[1] : s[2]])]
    if labels := labels_in(text, lowered):
        found += _given_by(labels, text)
        taken = {start for _, start, _ in found}
        found += _near([label for label in labels if not label.is_session], text, taken)
    yield from found


def _given_by(labels: list[Label], text: str) -> Iterator[Secret]:
    """Find values that are linked to their label, as in "password: x"."""
    position = 0
    for label in labels:
        if label.start < position or not (link := link_after(label, text)):
            continue
        first = value_at(text, link.end)
        for value in (*other_values(text, link.end), first):
            if not is_placeholder(value.text) and not is_ordinary(value, label, link):
                yield label.kind, value.start, value.end
        if len(first.text) > _LONG_VALUE:
            # Reading it again for each label inside it would take quadratic time.
            position = first.end


def _near(labels: list[Label], text: str, taken: set[int]) -> Iterator[Secret]:
    """Find words that stand out near a label, as in "rotated the token, it's x since Monday"."""
    for word in words_in(text):
        index = bisect(labels, word.start, key=lambda label: label.end - 1)
        before = [x for x in labels[max(0, index - 3) : index] if _reaches(text, x.end, word.start)]
        after = [x for x in labels[index : index + 1] if _reaches(text, word.end, x.start, 0.5)]
        if (
            (near := before + after)
            and word.start not in taken
            and not is_identifier(text, word.start)
            and stands_out(word.text, near)
            and not is_placeholder(word.text)
        ):
            yield near[0].kind, word.start, word.end


def _reaches(text: str, start: int, end: int, share: float = 1) -> bool:
    """Whether two positions are close, with no barrier between."""
    return 0 <= end - start <= _REACH * share and not _BARRIER.search(text[start:end])
