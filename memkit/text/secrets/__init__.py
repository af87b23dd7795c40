"""Recognising text that is likely to be a credential.

There are three kinds of evidence: a known format (`formats`), a place in a URL, header or command
(`places`), and a value that a label assigns (`assignments`, with `labels` and `links`). `values`
says where a value ends and what it looks like. Findings are masked and redacted, so nearness to an
ordinary word is no evidence.
"""

import re

from memkit.text.escapes import Span
from memkit.text.secrets.assignments import assigned_in
from memkit.text.secrets.formats import KNOWN_FORMATS, formats_in
from memkit.text.secrets.places import placed_in

__all__ = ["KNOWN_FORMATS", "secrets_in"]

_REPLACED = re.compile(r"\[(?:masked(?:-\d+)?|(?:secret|email|user|redacted)-\d+)\]")


def secrets_in(text: str) -> list[Span]:
    """List the kind, start and end of each likely secret.

    Spans may overlap. Of those with the same start, the most specific kind comes first.

    >>> secrets_in("Log in with password 'open sesame', then set API_KEY=${KEY}")
    [('a password', 22, 33)]
    """
    # The "secret" in [secret-1] is no label. A filler of the same length keeps the positions.
    text = _REPLACED.sub(lambda found: "*" * len(found[0]), text)
    # İ becomes two characters in lower case, which would shift every later position.
    lowered = text.replace("İ", "i").lower()
    return [*formats_in(text), *placed_in(text, lowered), *assigned_in(text, lowered)]
