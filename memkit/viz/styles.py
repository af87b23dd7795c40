"""How types and roles look. Colour tells the type; shape, fill and line tell the role."""

from typing import Literal, NamedTuple

INK = "#1f2328"
MUTED = "#59636e"
FAINT = "#c4c9cf"
GRID = "#eceef0"
# From the colour-blind-safe sets of Okabe and Ito and of Paul Tol.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#999933", "#56b4e9", "#663333")
# For categories that the user chose, such as topics, all of which should get a colour.
LONG_PALETTE = (
    *PALETTE,
    *("#d55e00", "#aa4499", "#44aa99", "#ddcc77", "#117733", "#ee99aa", "#6699cc", "#882255"),
    *("#bbcc33", "#99ddff", "#997700", "#222255"),
)
OTHER = "#8a8f98"
GOOD, BAD, CHANGED = "#009e73", "#d55e00", "#e69f00"


class NodeStyle(NamedTuple):
    shape: Literal["box", "pill", "hexagon"]
    #: How much of its colour fills it, from 0 to 1.
    fill: float
    line_width: float
    dashed: bool = False
    #: A fixed colour for this role, which overrides the type's.
    colour: str | None = None
    #: Its text in the legend. A compact legend shows only the part before the colon.
    meaning: str | None = None


class EdgeStyle(NamedTuple):
    colour: str
    line_width: float
    dashes: tuple[float, ...] = ()
    meaning: str | None = None


NODES = {
    "entity": NodeStyle("box", 0.36, 1.2),
    "hub": NodeStyle("box", 1, 1.2),
    "hit": NodeStyle("box", 1, 1.2, meaning="returned"),
    "outside": NodeStyle("pill", 0, 1.4, meaning="outside: named, not returned"),
    "missing": NodeStyle("hexagon", 0, 1.3, True, BAD, "missing: defined nowhere"),
    "faded": NodeStyle("box", 0, 0.7, colour=FAINT, meaning="not in the reply"),
    "added": NodeStyle("box", 1, 1.2, colour=GOOD, meaning="added"),
    "removed": NodeStyle("hexagon", 0.12, 1.5, True, BAD, "removed"),
    "changed": NodeStyle("pill", 0.3, 1.8, colour=CHANGED, meaning="changed"),
    "unchanged": NodeStyle("box", 0, 0.9, colour=OTHER, meaning="unchanged"),
}
EDGES = {
    "relation": EdgeStyle("#7a828c", 0.9),
    "inside": EdgeStyle(INK, 1.2, meaning="inside: between two hits"),
    "boundary": EdgeStyle(MUTED, 1.1, (4, 2.5), "boundary relation"),
    "hidden": EdgeStyle(BAD, 1.0, (1, 2.2), "hidden: this release leaves it out"),
    "faded": EdgeStyle("#d8dce0", 0.7),
    "added": EdgeStyle(GOOD, 1.8, meaning="relation added"),
    "removed": EdgeStyle(BAD, 1.4, (4, 2.5), "relation removed"),
}


def tint(colour: str, strength: float) -> str:
    return "#" + "".join(f"{round(255 - (255 - c) * strength):02x}" for c in _channels(colour))


def ink_on(colour: str) -> str:
    red, green, blue = ((channel / 255) ** 2.2 for channel in _channels(colour))
    return "#ffffff" if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.2 else "#000000"


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))
