"""Recognising e-mail addresses, and the user names in home paths."""

import re
from collections.abc import Iterator

EMAIL, HOME_PATH = "an e-mail address", "a home path"

# The text may be JSON, in which a word can follow the letter of an escape such as \n.
_EMAIL = re.compile(
    r"(?:(?<![\w.+%\\-])|(?<=\\[nrt])|(?<=[\u3040-\ud7ff]))"
    r"([^\W\u3040-\ud7ff][^\s@\\/:;,=<>()\[\]{}|\"'`*\u3000-\ud7ff\uff00-\uffef]{0,63}"
    r"@(?:[A-Za-z0-9\xc0-\u04ff-]+\.)+[A-Za-z]{2,24})(?![A-Za-z0-9])"
)
_NOT_A_PERSON = re.compile(
    r"(?:git|no-?reply)@|.*\.(?:png|jpe?g|gif|svg|webp|service|js|ts)$", re.I
)
# In postgres://app:secret@db.example.com, what stands before the host is no address.
_IN_A_URL = re.compile(r"://[^\s/]*$")

_NAME = r"[\w][\w.-]*(?<!\.)"
_HOME_PATH = re.compile(
    rf"(?:(?<![\w.~}}>-])|(?<=\\[nrt])|(?<=/mnt/[a-z]))/(?:Users|home)/({_NAME})"
    # Only a later separator shows that a space belongs to the name.
    rf"|\b[A-Za-z]:(?:\\+|/)(?i:users)(?:\\+|/)({_NAME}(?: {_NAME}(?=[\\/]))?)"
)
_SHARED_HOMES = {"shared", "public", "default", "runner", "linuxbrew"}


def personal_data_in(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, start and end of each address, and of the user name in each home path.

    >>> list(personal_data_in("Ask ada@example.org about /Users/ada/notes"))
    [('an e-mail address', 4, 19), ('a home path', 33, 36)]
    """
    for found in _EMAIL.finditer(text) if "@" in text else ():
        before = text[max(0, found.start() - 200) : found.start()]
        if not _NOT_A_PERSON.match(found[1]) and not _IN_A_URL.search(before):
            yield EMAIL, *found.span(1)
    if "/home/" in text or "sers" in text:
        for found in _HOME_PATH.finditer(text):
            group = 1 if found[1] else 2
            if found[group].lower() not in _SHARED_HOMES:
                yield HOME_PATH, *found.span(group)
