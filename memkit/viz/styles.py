"""How nodes and edges look. Colour tells the type; shape, fill and line tell the role.

`NODES` and `EDGES` have the fixed style of each role. An `Appearance` is the part that the user
chooses. The figures and the explorer both read these, so that they look alike.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import CSS4_COLORS, is_color_like, to_hex

from memkit.errors import UsageError
from memkit.graph.costs import tokens_by_name
from memkit.graph.frames import entity_frame
from memkit.graph.graph import Graph
from memkit.graph.summary import topics_of
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted, quoted_listing, shorten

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

#: A column's name, a Series, or a mapping from names to values.
Values = str | Mapping[str, Any] | pd.Series
COLOUR_MAP = "viridis"
# How many times as large the node with the highest value is drawn.
_LARGEST_SIZE = 1.7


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
    "folded": NodeStyle("pill", 0.2, 2.2, False, MUTED, "folded: only one hit leads to these"),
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


class Scale(NamedTuple):
    """The range of some numbers."""

    title: str
    low: float
    high: float

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5


@dataclass(frozen=True)
class Appearance:
    """Each node's colour, size and text, from `color=`, `size=` and `labels=`."""

    colours: dict[str, str] = field(default_factory=dict)
    #: Each name's category, and the colour of each category that has one. Numbers have neither.
    categories: dict[str, str] = field(default_factory=dict)
    palette: dict[str, str] = field(default_factory=dict)
    #: What a category is called in the legend.
    noun: str = "type"
    colour_scale: Scale | None = None
    sizes: dict[str, float] = field(default_factory=dict)
    size_scale: Scale | None = None
    #: The text of each node that may have one. None means that each has its name.
    labels: dict[str, str] | None = None
    #: The user chose which nodes have text, so all of those must get it.
    labels_are_chosen: bool = False

    def masked_by(self, mask: Masker) -> "Appearance":
        def masked(table: dict[str, Any]) -> dict[str, Any]:
            # As pairs, or the masker would take an entity called "password" for its value's label.
            return dict(mask.within(list(table.items())))

        return replace(
            self,
            colours=masked(self.colours),
            categories=masked(self.categories),
            palette=masked(self.palette),
            sizes=masked(self.sizes),
            labels=self.labels and masked(self.labels),
        )

    def colour_of(self, name: str) -> str:
        return self.colours.get(name, OTHER)

    def legend(self, names: Iterable[str]) -> list[tuple[str, str]]:
        """List the categories of these names, each with its colour."""
        names = list(names)
        present = {self.categories[name] for name in names if name in self.categories}
        entries = [
            (shorten(category, 36) or f"no {self.noun}", colour)
            for category, colour in self.palette.items()
            if category in present
        ]
        if others := len(present - self.palette.keys()):
            entries.append((count(others, f"other {self.noun}"), OTHER))
        elif any(name not in self.colours for name in names):
            entries.append(("no value", OTHER))
        return entries

    def size_caption(self) -> str:
        if scale := self.size_scale:
            return f"Size shows {scale.title}, from {scale.low:,.6g} to {scale.high:,.6g}."
        return ""


def appearance_of(
    graph: Graph,
    color: Values | None = None,
    size: Values | None = None,
    labels: Values | Iterable[str] | None = None,
    result_rows: Sequence[str] = (),
) -> Appearance:
    """Colours depend on the whole graph, so that they are the same in every picture of it.

    `result_rows` are the names in a result's own `entities`, which a Series may be a column of.
    """

    def values(given: Values, argument: str) -> tuple[str, dict[str, Any]]:
        return _by_name(given, argument, graph, result_rows)

    appearance = _coloured(*values("entity_type" if color is None else color, "color"))
    title, numbers = ("", {}) if size is None else values(size, "size")
    if numbers:
        if not _are_numbers(numbers):
            raise UsageError(
                f"size needs numbers, and {quoted(title)} has other values. Try color=."
            )
        scale = _scale(title, numbers)
        sizes = {name: 1 + (_LARGEST_SIZE - 1) * scale.share(n) for name, n in numbers.items()}
        appearance = replace(appearance, sizes=sizes, size_scale=scale)
    if isinstance(labels, str | Mapping) or (
        isinstance(labels, pd.Series) and not _lists_names(labels, graph)
    ):
        texts = {name: str(value) for name, value in values(labels, "labels")[1].items()}
        are_chosen = len(texts) < len(graph.first_row)
        return replace(appearance, labels=texts, labels_are_chosen=are_chosen)
    if labels is not None:
        graph.require_known(names := list(labels))
        return replace(appearance, labels={name: name for name in names}, labels_are_chosen=True)
    return appearance


def tint(colour: str, strength: float) -> str:
    return "#" + "".join(f"{round(255 - (255 - c) * strength):02x}" for c in _channels(colour))


def ink_on(colour: str) -> str:
    red, green, blue = ((channel / 255) ** 2.2 for channel in _channels(colour))
    return "#ffffff" if 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.2 else "#000000"


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))


def _coloured(title: str, values: dict[str, Any]) -> Appearance:
    if _are_numbers(values):
        scale, shades = _scale(title, values), colormaps[COLOUR_MAP]
        colour_of = {value: to_hex(shades(scale.share(value))) for value in set(values.values())}
        return Appearance({n: colour_of[value] for n, value in values.items()}, colour_scale=scale)
    categories = {name: str(value) for name, value in values.items()}
    ranked = [category for category, _ in Counter(categories.values()).most_common()]
    by_type = title == "entity_type"
    if not by_type and all(c in CSS4_COLORS or (c[:1] == "#" and is_color_like(c)) for c in ranked):
        palette = {category: to_hex(category) for category in ranked}
    else:
        # A memory has dozens of types, and only so many colours can be told apart.
        available = PALETTE if by_type else LONG_PALETTE
        palette = dict(zip(ranked, available, strict=False))
    colours = {name: palette.get(category, OTHER) for name, category in categories.items()}
    return Appearance(colours, categories, palette, noun="type" if by_type else "value")


def _by_name(
    given: Values, argument: str, graph: Graph, result_rows: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """Return a title for the values, and the value of each name that has one."""
    if isinstance(given, str):
        title, pairs = given, _column(given, argument, graph)
    elif isinstance(given, pd.Series):
        names = _names_for(given, argument, graph, result_rows)
        title, pairs = str(given.name or "value"), list(zip(names, given.tolist(), strict=True))
    elif isinstance(given, Mapping):
        title, pairs = "value", list(given.items())
    else:
        raise UsageError(
            f"{argument} takes a column's name, a Series or a mapping, not {type(given).__name__}."
        )
    known = [(n, v) for n, v in pairs if n in graph.first_row or n in graph.relation_rows]
    if pairs and not known:
        example = shorten(repr(pairs[0][0]))
        raise UsageError(f"{argument} must be keyed by entities' names, and {example} is not one.")
    values: dict[str, Any] = {}
    for name, value in known:
        if not _is_missing(value):
            values.setdefault(name, value)
    return shorten(title, 40), values


def _column(name: str, argument: str, graph: Graph) -> list[tuple[str, Any]]:
    frame, names = entity_frame(graph.entity_records), graph.first_row
    derived: dict[str, Callable[[], Iterable[tuple[str, Any]]]] = {
        "entity": lambda: zip(names, names, strict=True),
        "topic": lambda: topics_of(graph).items(),
        "tokens": lambda: tokens_by_name(graph).items(),
        "observations": lambda: ((n, len(graph.observations_of(n))) for n in names),
        "relations": lambda: ((n, graph.degree(n)) for n in names),
    }
    if name in frame:
        # The masker needs the column's name: a column called "password" contains secrets.
        values = graph.mask.within({name: frame[name].tolist()}).popitem()[1]
        return list(zip(frame["name"].tolist(), values, strict=True))
    if name in derived:
        return list(derived[name]())
    choices = quoted_listing([*map(str, frame.columns), *derived], 20)
    raise UsageError(f"{argument}: there is no column {quoted(name)}. Choose from {choices}.")


def _names_for(
    series: "pd.Series[Any]", argument: str, graph: Graph, result_rows: Sequence[str]
) -> list[Any]:
    """A Series is indexed by name, or is a whole column of `entities`, `topics` or `costs`."""
    if not pd.api.types.is_integer_dtype(series.index):
        return series.index.tolist()
    for rows in ([e.name for e in graph.entity_records], list(graph.first_row), result_rows):
        if sorted(series.index) == list(range(len(rows))):
            return [rows[label] for label in series.index]
    raise UsageError(
        f"{argument}: this Series is not a whole column, so its rows match no entities. "
        'Index it by name, as in frame.set_index("name")[column].'
    )


def _lists_names(series: "pd.Series[Any]", graph: Graph) -> bool:
    """Tell whether it is a selection of names, such as `costs.nlargest(5, "tokens").entity`."""
    is_numbered = pd.api.types.is_integer_dtype(series.index)
    return is_numbered and all(isinstance(v, str) and v in graph.first_row for v in series)


def _is_missing(value: Any) -> bool:
    not_finite = isinstance(value, Real) and not math.isfinite(value)
    return value is None or value is pd.NA or value is pd.NaT or not_finite


def _are_numbers(values: dict[str, Any]) -> bool:
    numeric = [isinstance(v, Real) and not isinstance(v, bool) for v in values.values()]
    return bool(numeric) and all(numeric)


def _scale(title: str, values: dict[str, Any]) -> Scale:
    return Scale(title, float(min(values.values())), float(max(values.values())))
