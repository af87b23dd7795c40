"""Names cut to the size of a label."""

import re
import unicodedata

from memkit.text.words import visible

# After a separator, or between the humps of camelCase.
_BREAK = re.compile(r"(?<=[ _\-./:])(?![ \d])|(?<= )|(?<=[a-z])(?=[A-Z])")


def columns(text: str) -> int:
    """The width in Latin letters: East Asian characters take two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def wrap(name: str, width: int = 22, most_lines: int = 2) -> list[str]:
    """Even lines of about `width`. A name that is too long loses its middle: ends tell more.

    >>> wrap("Task-1.3-TicketService-Implementation")
    ['Task-1.3-TicketService-', 'Implementation']
    """
    text = visible(name if len(name) < 400 else name[:200] + name[-200:]).strip() or f'"{name}"'
    longest = width + 4
    while columns(text) > longest * most_lines:
        middle = len(text) * 3 // 5
        head, _, tail = text.partition("…") if "…" in text else (text[:middle], "", text[middle:])
        cut_head = 2 * len(head) > 3 * len(tail)
        text = f"{head[:-1]}…{tail}" if cut_head else f"{head}…{tail[1:]}"
    lines: list[str] = []
    while (left := min(most_lines - len(lines), -(-columns(text) // width))) > 1:
        cut = _best_cut(text, columns(text) / left, longest, left)
        lines.append(text[:cut].rstrip())
        text = text[cut:]
    return [*lines, text]


def _best_cut(text: str, ideal: float, longest: int, lines_left: int) -> int:
    natural = {found.start() for found in _BREAK.finditer(text)}

    def badness(cut: int) -> tuple[bool, float]:
        head, rest = columns(text[:cut]), columns(text[cut:])
        penalty = 0 if text[cut - 1] == " " else 3 if cut in natural else 100
        return head > longest + 2 or rest > (longest + 2) * (lines_left - 1), (
            abs(head - ideal) + penalty + (2 if text[cut - 1].isalpha() else 0)
        )

    return min(range(1, len(text)), key=badness)
