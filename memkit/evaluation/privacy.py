"""Keeping a server's secrets and the user's home out of reports, which are made to be passed on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar, cast

from memkit.text.escapes import Span, found_in_readings
from memkit.text.masking import MASK, Masker, rewritten_data, substituted
from memkit.text.personal_data import personal_data_in

T = TypeVar("T")

# An option or a variable says by its name what it holds, whatever the value looks like.
_SECRET_NAME = re.compile(
    r"(?i)[\w-]*(?:key|token|secret|password|passwd|passphrase|credentials?|authorization)"
    r"|(?:[\w-]*[_-])?(?:pass|pwd|pat|auth|bearer|cookie)"
)
_SETTING = re.compile(r"(?:-[\w-]+=(?=[\w-]+[=:]))?([\w-]+)[=:] ?(.+)", re.DOTALL)
# A shorter value would recur by chance.
_SHORTEST = 4


class Discretion:
    """Masks likely secrets, personal data, and the secrets that a server was started with.

    >>> hide = Discretion(["node", "--api-key", "sesame"])
    >>> hide("Error in /home/ada/index.js: sesame is not valid")
    'Error in /home/[masked]/index.js: [masked] is not valid'
    """

    def __init__(self, command: Sequence[str] = (), env: Mapping[str, str] | None = None) -> None:
        settings = [
            *(env or {}).items(),
            *((a, b) for a, b in pairwise(command) if a.startswith("-") and not b.startswith("--")),
            *((found[1], found[2]) for found in map(_SETTING.fullmatch, command) if found),
        ]
        self._mask = Masker([list(command), dict(env or {})])
        values = (value for name, value in settings if _SECRET_NAME.fullmatch(name))
        values = (re.sub("(?i)^(?:bearer|basic) ", "", value) for value in values)
        # A long line of stderr may have been cut short inside the secret.
        self._secrets = [
            re.compile(rf"{re.escape(value)}|{re.escape(value[:_SHORTEST])}\S*…")
            for value in values
            if len(value) >= _SHORTEST
        ]
        self._home = re.compile(rf"(?<![\w.~-]){re.escape(str(Path.home()))}(?![\w-])")

    def __call__(self, text: str, key: str = "") -> str:
        if Path.home().name:
            text = self._home.sub("~", text)
        spans = [*self._mask.spans(text, key), *found_in_readings(self._other_spans, text)]
        return substituted(text, spans, lambda kind, value: MASK)

    def within(self, data: T) -> T:
        """Mask every text in data made of dicts, lists and tuples."""
        return cast(T, rewritten_data(data, self))

    def _other_spans(self, text: str) -> Iterator[Span]:
        yield from personal_data_in(text)
        for secret in self._secrets:
            yield from (("a secret", *found.span()) for found in secret.finditer(text))
