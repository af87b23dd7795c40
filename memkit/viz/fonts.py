"""Text in matplotlib that stays text, in any script, and draws without a warning."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from memkit.text.wording import shorten

# DejaVu Sans comes with matplotlib; the others cover what it lacks, where they are installed.
_FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "PingFang SC"),
    *("Hiragino Sans", "Apple SD Gothic Neo", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Segoe UI Emoji", "Symbola"),
    "Noto Emoji",
)
_WEIGHTS = {"normal": 400, "bold": 700}


@cache
def families() -> list[str]:
    """List the families to draw with, each of which matplotlib then knows in both weights."""
    manager = font_manager.fontManager
    # matplotlib caches its list of fonts on disk, and so misses a CJK font that is installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        if "SansCJK" in path or "DroidSansFallback" in path:
            manager.addfont(path)
    found = []
    for family in _FAMILIES:
        faces = [f for f in manager.ttflist if f.name == family and Path(f.fname).exists()]
        if faces:
            found.append(family)
            # matplotlib logs a warning if a family lacks a weight, and many CJK fonts have only
            # one. So the nearest face, which it would use anyway, is listed for that weight too.
            for weight in _WEIGHTS.values():
                nearest = min(faces, key=lambda face: manager.score_weight(weight, face.weight))
                if nearest.weight != weight:
                    manager.ttflist.append(replace(nearest, weight=weight))
    return found


def missing_glyph_note(texts: Iterable[str]) -> str:
    """Say what □ stands for, if any of these texts will be drawn with it."""
    missing = [c for c in set("".join(texts)) if c != "□" and _drawable(c) == "□"]
    note = "□ is a character that no font here has." if missing else ""
    is_cjk = any(unicodedata.name(c, "").startswith(("CJK", "HANGUL")) for c in missing)
    return f"{note} Install Noto Sans CJK." if is_cjk else note


def replace_missing_glyphs(ax: Axes) -> str:
    """Put □ for each character that no font has, of which matplotlib would warn.

    It covers every text in the axes, and returns the note on them, if there were any.
    """
    texts = [text for text in ax.findobj(Text) if not text.get_text().isascii()]
    note = missing_glyph_note(text.get_text() for text in texts)
    for axes in ax.findobj(Axes) if texts else ():
        # Tick labels are written anew on every draw, so they have to be replaced at the source.
        for axis in axes.xaxis, axes.yaxis:
            ticks = [tick.get_text() for tick in axis.get_ticklabels()]
            if (drawable := list(map(_drawable, ticks))) != ticks:
                axis.set_ticks(axis.get_ticklocs(), drawable)
    for text in texts:
        text.set(text=_drawable(text.get_text()), fontfamily=families())
    return note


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
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{_drawable(character)}|", "||")
    )
    return float(with_it - without) / 100


def _drawable(text: str) -> str:
    return text if text.isascii() else "".join(map(_stand_in, text))


@cache
def _stand_in(character: str) -> str:
    if character == "\n" or all(_is_covered(character, weight) for weight in _WEIGHTS):
        return character
    # Joiners, selectors and accents take no room of their own.
    return "" if unicodedata.category(character) in ("Cf", "Mn") else "□"


def _is_covered(character: str, weight: str) -> bool:
    return any(_face(family, weight).get_char_index(ord(character)) for family in families())


@cache
def _face(family: str, weight: str) -> FT2Font:
    properties = font_manager.FontProperties(family=[family], weight=weight)
    return font_manager.get_font(font_manager.findfont(properties))
