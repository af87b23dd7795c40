"""Finding private text, and giving each piece of it a placeholder of its own."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from memkit.errors import UsageError
from memkit.text.escapes import Span, found_in_readings
from memkit.text.masking import Masker, substituted
from memkit.text.personal_data import EMAIL, HOME_PATH, personal_data_in
from memkit.text.wording import quoted

Pattern = str | re.Pattern[str]

SECRET, OWN_PATTERN = "a likely secret", "a match of your pattern"
_LABELS = {SECRET: "secret", EMAIL: "email", HOME_PATH: "user", OWN_PATTERN: "redacted"}
_PLACEHOLDER = re.compile(rf"\[({'|'.join(_LABELS.values())})-(\d{{1,9}})\]")


class Placeholders:
    """Show it every text with `study`, and then have it `replace` in each."""

    def __init__(self, patterns: Pattern | Iterable[Pattern]) -> None:
        patterns = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        self._patterns = list(map(_compiled, patterns))
        self._mask = Masker()
        self._highest: Counter[str] = Counter()
        self._given: dict[tuple[str, str], str] = {}

    def study(self, text: str, key: str = "") -> str:
        """Learn the secrets, which may recur with no label, and the placeholders that are taken."""
        for label, number in _PLACEHOLDER.findall(text):
            self._highest[label] = max(self._highest[label], int(number))
        return self._mask.study(text, key)

    def replace(self, text: str, key: str = "") -> tuple[str, list[tuple[str, str]]]:
        """Return the new text, and the kind and placeholder of each piece that went."""
        replaced = []

        def stand_in(kind: str, value: str) -> str:
            replaced.append((kind, self._placeholder(kind, value)))
            return replaced[-1][1]

        secrets = [(SECRET, start, end) for _, start, end in self._mask.spans(text, key)]
        spans = [*secrets, *found_in_readings(self._other_spans, text)]
        return substituted(text, spans, stand_in), replaced

    def _other_spans(self, text: str) -> Iterator[Span]:
        yield from personal_data_in(text)
        taken = [found.span() for found in _PLACEHOLDER.finditer(text)]
        for pattern in self._patterns:
            for start, end in (found.span() for found in pattern.finditer(text)):
                if start < end and not any(a <= start and end <= b for a, b in taken):
                    yield OWN_PATTERN, start, end

    def _placeholder(self, kind: str, value: str) -> str:
        if (kind, value) not in self._given:
            label = _LABELS[kind]
            self._highest[label] += 1
            self._given[kind, value] = f"[{label}-{self._highest[label]}]"
        return self._given[kind, value]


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
