"""Passing over the rules that cannot match a text, which for most lines is all of them."""

import re
from collections import defaultdict
from typing import Generic, TypeVar

T = TypeVar("T")


class Hinted(Generic[T]):
    """Rules, each with its hints: pieces of text, one of which is in everything that it matches.

    Looking for a piece is many times as fast as trying a pattern.

    >>> Hinted({"an address": ["@"], "a link": ["://", "www."]}).suiting("see www.example.org")
    ['a link']
    """

    def __init__(self, hints: dict[T, list[str]]) -> None:
        self.hints = hints
        self._order = {rule: number for number, rule in enumerate(hints)}
        self._by_hint: defaultdict[str, list[T]] = defaultdict(list)
        for rule, pieces in hints.items():
            for hint in pieces:
                self._by_hint[hint].append(rule)
        # English with a dash or an emoji in it need not be searched for Chinese hints.
        self._ascii = [hint for hint in self._by_hint if hint.isascii()]
        others = "".join(c for hint in self._by_hint for c in hint if not c.isascii())
        self._other_letter = re.compile(f"[{others}]") if others else None

    def suiting(self, text: str) -> list[T]:
        """List the rules that may match a text, in their order."""
        is_plain = text.isascii() or not (self._other_letter and self._other_letter.search(text))
        present = [hint for hint in (self._ascii if is_plain else self._by_hint) if hint in text]
        if not present:
            return []
        rules = {rule for hint in present for rule in self._by_hint[hint]}
        return sorted(rules, key=self._order.__getitem__)
