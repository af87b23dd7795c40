"""Finding private text, and giving each piece of it a placeholder of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from memkit.errors import UsageError
from memkit.text.personal_data import EMAIL, HOME_PATH, personal_data_in
from memkit.text.secrets import secrets_in
from memkit.text.words import quoted

Pattern = str | re.Pattern[str]

SECRET, OWN_PATTERN = "a likely secret", "a match of your pattern"
_LABELS = {SECRET: "secret", EMAIL: "email", HOME_PATH: "user", OWN_PATTERN: "redacted"}
_PLACEHOLDER = re.compile(rf"\[({'|'.join(_LABELS.values())})-(\d{{1,9}})\]")
# A password that is a plain word or a short number is only replaced where it is given as one.
_SHORTEST = 6
_DISTINCTIVE = re.compile(rf"(?=.*[^\W\d])(?=.*[\d\W]).{{{_SHORTEST},}}|.{{16,}}", re.DOTALL)


class Placeholders:
    """Show it every text with `study`, and then have it `replace` in each."""

    def __init__(self, patterns: Pattern | Iterable[Pattern]) -> None:
        patterns = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        self._patterns = list(map(_compiled, patterns))
        self._secrets: set[str] = set()
        self._lengths_by_prefix: defaultdict[str, set[int]] = defaultdict(set)
        self._highest: Counter[str] = Counter()
        self._given: dict[tuple[str, str], str] = {}

    def study(self, text: str, context: str = "") -> None:
        """Learn the secrets, which may recur with no label, and the placeholders that are taken."""
        text = context + text
        values = (text[start:end] for _, start, end in secrets_in(text))
        for secret in filter(_DISTINCTIVE.fullmatch, values):
            self._secrets.add(secret)
            self._lengths_by_prefix[secret[:_SHORTEST]].add(len(secret))
        for label, number in _PLACEHOLDER.findall(text):
            self._highest[label] = max(self._highest[label], int(number))

    def replace(self, text: str, context: str = "") -> tuple[str, list[tuple[str, str]]]:
        """Return the new text, and the kind and placeholder of each piece that went.

        `context` is what stands before the text, such as the key `"password":"`.
        """
        pieces, replaced, position = [], [], 0
        for kind, start, end in _joined(self._spans(text, context)):
            placeholder = self._placeholder(kind, text[start:end])
            pieces += [text[position:start], placeholder]
            replaced.append((kind, placeholder))
            position = end
        return "".join(pieces) + text[position:], replaced

    def _spans(self, text: str, context: str) -> Iterator[tuple[str, int, int]]:
        shift = len(context)
        for _, start, end in secrets_in(context + text):
            if end > shift:
                yield SECRET, max(0, start - shift), end - shift
        yield from self._known_secrets(text)
        yield from personal_data_in(text)
        taken = [found.span() for found in _PLACEHOLDER.finditer(text)]
        for pattern in self._patterns:
            for start, end in (found.span() for found in pattern.finditer(text)):
                if start < end and not any(a <= start and end <= b for a, b in taken):
                    yield OWN_PATTERN, start, end

    def _known_secrets(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Look each position up, since searching each text for each secret takes quadratic time."""
        for start in range(len(text)) if self._secrets else ():
            for length in self._lengths_by_prefix.get(text[start : start + _SHORTEST], ()):
                if (found := text[start : start + length]) in self._secrets:
                    yield SECRET, start, start + len(found)

    def _placeholder(self, kind: str, value: str) -> str:
        if (kind, value) not in self._given:
            label = _LABELS[kind]
            self._highest[label] += 1
            self._given[kind, value] = f"[{label}-{self._highest[label]}]"
        return self._given[kind, value]


def _joined(spans: Iterable[tuple[str, int, int]]) -> list[tuple[str, int, int]]:
    """Make one span of those that overlap, of the kind of the first and longest."""
    joined: list[tuple[str, int, int]] = []
    for kind, start, end in sorted(spans, key=lambda span: (span[1], -span[2])):
        if joined and start < joined[-1][2]:
            joined[-1] = (*joined[-1][:2], max(end, joined[-1][2]))
        else:
            joined.append((kind, start, end))
    return joined


def _compiled(pattern: Pattern) -> re.Pattern[str]:
    if not isinstance(getattr(pattern, "pattern", pattern), str):
        raise UsageError(f"A pattern is a regular expression as text, not {pattern!r}.")
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(
            f"The pattern {quoted(str(pattern))} is no regular expression: {error}. "
            "For literal text, use re.escape."
        ) from None
