"""Text in matplotlib that stays text, in any script."""

import warnings
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.textpath import text_to_path

from memkit.text.wording import shorten

# DejaVu Sans comes with matplotlib; the others cover what it lacks, where they are installed.
_FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "PingFang SC"),
    *("Hiragino Sans", "Apple SD Gothic Neo", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Segoe UI Emoji", "Symbola"),
)


@cache
def families() -> list[str]:
    # matplotlib caches its list of fonts on disk, and so misses a CJK font that is installed later.
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in set(font_manager.findSystemFonts()) - known:
        if "SansCJK" in path:
            font_manager.fontManager.addfont(path)
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _FAMILIES if family in installed]


def literal(size: float) -> dict[str, Any]:
    """Options under which matplotlib draws a string as it is, dollar signs and all."""
    return {"fontfamily": families(), "fontsize": size, "parse_math": False, "usetex": False}


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Return the width of one line in points. Hinting widens small text, hence the extra 4%."""
    return 1.04 * size * sum(_advance(character, bold) for character in text)


def fitted(text: str, size: float, room: float, bold: bool = False) -> str:
    """Shorten a line until it is no wider than `room`."""
    shown = shorten(text, 200)
    while len(shown) > 1 and width_of(shown, size, bold) > room:
        shown = shown[:-2] + "…"
    return shown


def flowed(text: str, size: float, room: float) -> list[str]:
    """Break a sentence into lines no wider than `room`."""
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(fitted(word, size, room))
    return lines


@cache
def _advance(character: str, bold: bool) -> float:
    """How far a character moves the pen, at size 1. Measuring whole labels takes far longer."""
    weight = "bold" if bold else "normal"
    font = font_manager.FontProperties(family=families(), size=100, weight=weight)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # drawing warns of a missing glyph; once is enough
        with_it, without = (
            text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
            for text in (f"|{character}|", "||")
        )
    return float(with_it - without) / 100
