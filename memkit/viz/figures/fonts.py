"""Text in matplotlib that stays text, in any script."""

import warnings
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.textpath import text_to_path

# DejaVu Sans comes with matplotlib; the others cover what it lacks, where they are installed.
_FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "PingFang SC"),
    *("Hiragino Sans", "Apple SD Gothic Neo", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Segoe UI Emoji", "Symbola"),
)


@cache
def families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _FAMILIES if family in installed]


def literal(size: float) -> dict[str, Any]:
    """Options under which matplotlib draws a string as it is, dollar signs and all."""
    return {"fontfamily": families(), "fontsize": size, "parse_math": False, "usetex": False}


def width_of(text: str, size: float) -> float:
    font = font_manager.FontProperties(family=families(), size=size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # drawing warns of a missing glyph; once is enough
        width = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    # Hinting widens small text a little.
    return float(width) * 1.04
