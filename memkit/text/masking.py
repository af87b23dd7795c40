"""Hiding likely secrets. Text is masked whole, before it is quoted, escaped, cut or split."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from os.path import commonprefix
from typing import Any, TypeVar, cast

from memkit.text.escapes import Span, found_in_readings, readings
from memkit.text.secrets import MASKS, PLACEHOLDER, secrets_in

T = TypeVar("T")
#: A function of a text, and of the key of its field, or "" if none.
Rewrite = Callable[[str, str], str]

MASK = "[masked]"
RECURRENCE = "a secret that is labelled elsewhere"
# A shorter secret would recur by chance. A prefix of one at the end of a text must be longer still.
_SHORTEST, _SHORTEST_AT_THE_END = 6, 10
_MOST_SEARCHED_FOR = 100
# Names have letters and separators alone: "shop-api". A passphrase has more words than they do.
# Their capitals start words, unlike those of "xKqPzmWv".
_NAME = re.compile(r"(?!.*[a-z][A-Z]+[a-z][A-Z])[^\W\d_]{1,15}(?:[-_./ ][^\W\d_]{1,15}){0,2}")
_HEXADECIMAL = re.compile("[0-9a-f]+")


class Masker:
    """Masks what looks like a secret, and each recurrence of a secret that it has studied.

    Texts that differ stay different, so that masked names can still be told apart.

    >>> mask = Masker(["password: hunter22", {"api_key": "Zq7-41xx-90Lm"}])
    >>> mask("Try hunter22"), mask("Try Zq7-41xx-90Lm")
    ('Try [masked]', 'Try [masked-2]')
    """

    def __init__(self, data: object = None) -> None:
        #: Whether anything that it has studied contains a secret.
        self.has_seen_any = False
        self._by_prefix: defaultdict[str, set[str]] = defaultdict(set)
        self._numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)
        if data is not None:
            rewritten_data(data, self.study)

    def study(self, text: str, key: str = "") -> str:
        """Learn the secrets in a text, which is returned as it is."""
        for _, secret in _likely_secrets(_with_label(text, key)):
            self.has_seen_any = True
            if _is_distinctive(secret):
                self._by_prefix[secret[:_SHORTEST]].add(secret)
        return text

    def __or__(self, other: "Masker") -> "Masker":
        both = Masker()
        both.has_seen_any = self.has_seen_any or other.has_seen_any
        for prefix, secrets in (*self._by_prefix.items(), *other._by_prefix.items()):
            both._by_prefix[prefix] |= secrets
        return both

    def spans(self, text: str, key: str = "") -> Iterator[Span]:
        """Find the secrets in a text. They may overlap."""
        labelled = _with_label(text, key)
        shift = len(labelled) - len(text) - 1 if key else 0
        for (kind, start, end), _ in _likely_secrets(labelled):
            if end > shift and start - shift < len(text):
                yield kind, max(0, start - shift), min(end - shift, len(text))
        if self._by_prefix:
            yield from found_in_readings(self._recurrences, text)

    def __call__(self, text: str, key: str = "") -> str:
        if not (spans := list(self.spans(text, key))):
            return text
        hidden = substituted(text, spans, lambda kind, value: MASK)
        numbers = self._numbers[hidden]
        number = numbers.setdefault(text, len(numbers) + 1)
        return hidden if number == 1 else hidden.replace(MASK, f"[masked-{number}]", 1)

    def within(self, data: T) -> T:
        """Mask every text in some rows, or in other data made of dicts, lists and tuples."""
        # A column of names or types has the same few texts in thousands of rows.
        return cast(T, rewritten_data(data, cache(self.__call__)))

    def _recurrences(self, text: str) -> Iterator[Span]:
        for start in self._starts_in(text):
            for secret in self._by_prefix.get(text[start : start + _SHORTEST], ()):
                piece = commonprefix([secret, text[start : start + len(secret)]])  # noqa: RUF071
                end = start + len(piece)
                before, after = text[start - 1 : start], text[end : end + 1]
                # Part of a longer number, or of a commit hash, is there by chance.
                if any(side and _HEXADECIMAL.fullmatch(side + piece) for side in (before, after)):
                    continue
                # A truncated line or a quotation may contain only the start of a secret.
                ends_text = not after and _is_distinctive(piece, _SHORTEST_AT_THE_END)
                if piece == secret or after == "…" or ends_text:
                    yield RECURRENCE, start, end

    def _starts_in(self, text: str) -> Iterable[int]:
        """List where a secret may start. Searching for each of very many takes quadratic time."""
        if len(self._by_prefix) >= min(len(text), _MOST_SEARCHED_FOR):
            return range(len(text) - _SHORTEST + 1)
        present = [re.escape(prefix) for prefix in self._by_prefix if prefix in text]
        return [found.start() for each in present for found in re.finditer(f"(?={each})", text)]


def masked(text: str) -> str:
    """Mask a text that belongs to no graph.

    >>> masked("Staging password: hunter22, token is refreshed daily")
    'Staging password: [masked], token is refreshed daily'
    """
    return Masker()(text)


def substituted(text: str, spans: Iterable[Span], stand_in: Callable[[str, str], str]) -> str:
    """Replace each span by `stand_in(kind, value)`. Overlapping spans merge, as the first kind."""
    joined: list[Span] = []
    for kind, start, end in sorted(spans, key=lambda span: (span[1], -span[2])):
        if joined and start < joined[-1][2]:
            joined[-1] = (*joined[-1][:2], max(end, joined[-1][2]))
        else:
            joined.append((kind, start, end))
    pieces, position = [], 0
    for kind, start, end in joined:
        pieces += [text[position:start], stand_in(kind, text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def rewritten_data(value: Any, rewrite: Rewrite, key: str = "") -> Any:
    """Rewrite every text and key. A value comes with its key, which may be "password"."""
    if isinstance(value, str):
        return rewrite(value, key)
    if isinstance(value, dict):
        return {
            rewritten_data(k, rewrite): rewritten_data(item, rewrite, str(k))
            for k, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [rewritten_data(item, rewrite, key) for item in value]
        return getattr(value, "_make", type(value))(items)
    if key and type(value) in (int, float) and (new := rewrite(str(value), key)) != str(value):
        return new
    return value


def _with_label(text: str, key: str) -> str:
    return f'"{key}":"{text}"' if key else text


# Each text is studied, masked and checked, and is still there after an edit of another.
@lru_cache(maxsize=2**17)
def _likely_secrets(text: str) -> tuple[tuple[Span, str], ...]:
    """Find each secret and its decoded value. Skip masks, so that masking twice is harmless."""
    found = []
    for reading, place in readings(text):
        spans = secrets_in(reading)
        masks = [mask.span() for mask in MASKS.finditer(reading)] if spans else []
        for kind, start, end in spans:
            if start < end and not any(a <= start and end <= b + 1 for a, b in masks):
                found.append(((kind, place(start), place(end)), reading[start:end]))
    return tuple(found)


def _is_distinctive(value: str, shortest: int = _SHORTEST) -> bool:
    """Tell whether to mask a value everywhere. A word or a name is masked only at its label."""
    return len(value) >= shortest and not _NAME.fullmatch(value)


def is_redaction(old: bytes, new: Iterable[bytes]) -> bool:
    """Tell whether a file gains a placeholder. `redact` never gives out a number again."""
    find = re.compile(PLACEHOLDER.pattern.encode()).findall
    return not {found for part in new for found in find(part)} <= set(find(old))
