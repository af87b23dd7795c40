"""The style that all charts share, and the charts of tokens, of calls and of many memories.

A chart is a `draw_...(result, ax)` function that starts from `chart_axes`. It masks stored text,
and draws it with `fonts.literal`, or matplotlib reads dollar signs as maths. `plot` passes it
through `finished`. One with arguments of its own is public, like `plot_tokens`, and does so itself.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC
from pathlib import PurePath
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from memkit.changes.logs.call_log import CallLog
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.files.stack import Stack, headline
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph, require_graph
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, shorten
from memkit.tools import read_graph
from memkit.tools.releases import release_named
from memkit.tools.replies import share_of_reply
from memkit.viz import fonts, labels, styles
from memkit.viz.figure import draw_message
from memkit.viz.styles import Appearance, appearance_of

#: A label, its tokens and its colour.
_Cost = tuple[str, int, str]

# Each outcome has a shape as well as a colour.
_CALL_MARKS = {
    "ok": ("o", styles.PALETTE[0]),
    "empty": ("v", styles.CHANGED),
    "error": ("X", styles.BAD),
    "refused": ("s", styles.PALETTE[3]),
    "cut": ("D", styles.PALETTE[4]),
    "unknown": ("P", styles.OTHER),
}
_SMALLEST_AREA, _LARGEST_AREA = 30, 420

_MEASURES: dict[str, Callable[[Graph], int]] = {
    "entities": lambda graph: len(graph.entity_records),
    "observations": lambda graph: graph.observation_count,
    "relations": lambda graph: len(graph.relation_records),
    "estimated tokens": total_tokens,
}
_MOST_ROWS = 50
# The share of a column that its longest bar takes. The rest is for the number.
_LONGEST_BAR = 0.62


def chart_axes(ax: Axes | None, title: str = "", size: tuple[float, float] | None = None) -> Axes:
    """Give axes the style of all charts. Without `ax`, make a figure of `size` inches."""
    if ax is None:
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.set_title(title, color=styles.INK, pad=10, **fonts.literal(12))
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=styles.FAINT)
    ax.tick_params(color=styles.FAINT, labelcolor=styles.INK, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def count_axis(axis: Axis, label: str, most_ticks: int = 8) -> None:
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_label_text(label, color=styles.MUTED, fontsize=9)
    axis.grid(color=styles.GRID)


def date_axis(axis: Axis, **formats: Any) -> None:
    axis.set_major_locator(locator := AutoDateLocator(UTC, minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
    axis.set_major_formatter(ConciseDateFormatter(locator, UTC, **formats))  # type: ignore[no-untyped-call]


def side_legend(ax: Axes, **options: Any) -> Legend:
    return ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **options)


def finished(chart: Axes) -> Axes:
    """Make every text of a chart drawable, and say under it if a character had no glyph."""
    if note := fonts.replace_missing_glyphs(chart):
        label = next((ax for ax in chart.findobj(Axes) if ax.axison), chart).xaxis.label
        text = f"{label.get_text()}\n{note}".strip()
        label.set(text=text, color=styles.MUTED, **fonts.literal(9))
    return chart


def plot_tokens(
    x: Graph | Subgraph,
    ax: Axes | None = None,
    *,
    top: int = 15,
    tokenizer: Tokenizer | None = None,
) -> Axes:
    """Draw where the tokens of a reply go: the costliest entities, and each type's total.

    The bars count the reply's text. The legend also gives the total for `structuredContent`, which
    is what Claude Code and VS Code show their model.

    Parameters
    ----------
    x : Graph or Subgraph
        A graph stands for its read_graph.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Without it, a new figure is sized to its content.
    top : int
        How many entities get a bar.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> import memkit
    >>> len(memkit.plot_tokens(memkit.example(), top=5).patches)
    5
    """
    if not isinstance(top, int) or top < 1:
        raise UsageError(f"top must be a whole number above 0, not {top!r}.")
    whole = require_graph(x.graph if isinstance(x, Subgraph) else x)
    if isinstance(x, Subgraph):
        call, text, release = x.title, x.text, release_named(x.server)
        reply = whole.changed(x.selection.entities, x.selection.relations)
        tokenizer = tokenizer or x.tokenizer
    else:
        call, text, release = "read_graph", read_graph(x).text, release_named(DEFAULT_RELEASE)
        reply = whole
    title = f"Where the tokens of {call} go"
    if not reply.entity_records:
        return draw_message(title, "There are no entities.", ax)

    data = json.loads(text)
    by_name: Counter[str] = Counter()
    for entity, sent in zip(reply.entity_records, data["entities"], strict=True):
        share = to_json(sent) if isinstance(x, Ranking) else share_of_reply(entity, release)
        by_name[entity.name] += count_tokens(share, tokenizer)
    total = count_tokens(text, tokenizer)
    appearance = appearance_of(whole)

    bars = [(whole.mask(n), cost, appearance.colour_of(n)) for n, cost in by_name.most_common(top)]
    ax = chart_axes(ax, title, (9.5, max(3.4, 1.2 + 0.27 * len(bars))))
    _draw_costs(ax, bars)
    unit = "tokens" if tokenizer else "estimated tokens"
    shown = f"the top {len(bars)} of {count(len(by_name), 'entity')}"
    count_axis(ax.xaxis, f"{unit} of the text; {shown}")

    shares = _costs_by_type(by_name, appearance)
    # What is left after the entities: the relations, and the few tokens of JSON around it all.
    if reply.relation_records and (rest := total - by_name.total()) > 0:
        shares.append((count(len(reply.relation_records), "relation"), rest, "white"))
    heading = f"All {total:,}, as text"
    if release.structured:
        heading += f"\n(or {count_tokens(to_json(data), tokenizer):,} as structuredContent)"
    _cost_legend(ax, heading, shares, total)
    return finished(ax)


def draw_calls(log: CallLog, ax: Axes | None) -> Axes:
    """Draw a row for each tool, with a mark for each call that is as large as its reply."""
    calls = log.call_records
    tools = list(dict.fromkeys(call.tool for call in calls))
    ax = chart_axes(ax, log.headline, (8.5, 1.9 + 0.42 * len(tools)))
    ax.title.set_fontsize(10.5)
    # A time axis needs a time for every call, and at least two different ones.
    is_timed = all(call.time for call in calls) and len({call.time for call in calls}) > 1
    places = [date2num(c.time) if is_timed else n for n, c in enumerate(calls, 1)]  # type: ignore[no-untyped-call]
    most = max((call.summary.tokens or 0 for call in calls), default=0)
    for outcome, (marker, colour) in _CALL_MARKS.items():
        marks = [
            (place, tools.index(call.tool), _area(call.summary.tokens, most))
            for place, call in zip(places, calls, strict=True)
            if call.outcome == outcome
        ]
        if marks:
            x, y, areas = zip(*marks, strict=True)
            ax.scatter(x, y, areas, colour, marker=marker, alpha=0.7, lw=0, label=outcome)
    ax.set_yticks(range(len(tools)), [shorten(tool, 24) for tool in tools], **fonts.literal(9))
    ax.set_ylim(len(tools) - 0.4, -0.6)
    ax.grid(axis="y", color=styles.GRID)
    sizes = f"The largest mark is {most:,} tokens."
    count_axis(ax.xaxis, f"{'Time, in UTC' if is_timed else 'Calls, in order'}. {sizes}")
    if is_timed:
        date_axis(ax.xaxis)
    if calls:
        for handle in side_legend(ax, fontsize=9).findobj(PathCollection):
            handle.set_sizes([50])
    return ax


def draw_stack(stack: Stack, ax: Axes | None) -> Axes:
    """Draw a row for each memory, and a column of bars for each measure."""
    title, files = headline(stack), list(dict.fromkeys(stack.files.file))
    if not files:
        return draw_message(title, "There are no memories.", ax)
    memories = {file: stack[file] for file in stack}
    if len(files) > _MOST_ROWS:
        largest = sorted(memories, key=lambda file: -total_tokens(memories[file]))
        files = (largest or files)[:_MOST_ROWS]
        title += f". The {len(files)} largest"
    ax = chart_axes(ax, title, (9.5, 1.1 + len(files) * (0.34 if len(files) < 12 else 0.2)))
    rows = [row for row, file in enumerate(files) if file in memories]
    for column, measure in enumerate(_MEASURES.values()):
        values = [measure(memories[files[row]]) for row in rows]
        widths = [_LONGEST_BAR * value / max(1, *values) for value in values]
        bars = ax.barh(rows, widths, 0.68, column, color=styles.PALETTE[column])
        ax.bar_label(bars, [f"{v:,}" for v in values], padding=3, fontsize=8, color=styles.MUTED)
    for row, file in enumerate(files):
        if file not in memories:
            ax.text(0.02, row, "could not be read", va="center", fontsize=8, color=styles.BAD)
        if row % 2:
            ax.axhspan(row - 0.5, row + 0.5, color=styles.GRID, alpha=0.6, lw=0, zorder=0)
    ax.set_yticks(range(len(files)), _short_names(files), **fonts.literal(9))
    ax.set_xticks(range(len(_MEASURES)), list(_MEASURES), ha="left")
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set(xlim=(0, len(_MEASURES)), ylim=(len(files) - 0.5, -0.5))
    return ax


def _draw_costs(ax: Axes, bars: list[_Cost]) -> None:
    names, costs, colours = zip(*bars, strict=True)
    drawn = ax.barh(range(len(bars)), costs, color=colours, height=0.7)
    ax.bar_label(drawn, fmt="{:,.0f}", padding=3, fontsize=8, color=styles.MUTED)
    ax.set_yticks(range(len(bars)), list(map(_tick_label, names)), **fonts.literal(9))
    ax.set(ylim=(len(bars) - 0.4, -0.6), xlim=(0, max(1, *costs) * 1.12))


def _costs_by_type(by_name: Counter[str], appearance: Appearance) -> list[_Cost]:
    """The types that have no colour of their own are counted as one."""
    palette = appearance.palette
    by_type: Counter[str] = Counter()
    for name, cost in by_name.items():
        by_type[appearance.categories[name]] += cost
    shares = [
        (shorten(kind, 24) or "no type", cost, palette[kind])
        for kind, cost in by_type.most_common()
        if kind in palette
    ]
    if others := [cost for kind, cost in by_type.items() if kind not in palette]:
        shares.append((count(len(others), "other type"), sum(others), styles.OTHER))
    return shares


def _cost_legend(ax: Axes, title: str, shares: list[_Cost], total: int) -> None:
    # Labels are set afterwards: matplotlib drops one that starts with an underscore.
    patches = [Patch(facecolor=c, edgecolor=styles.FAINT, label="-") for _, _, c in shares]
    box = side_legend(ax, handles=patches, title=title, title_fontsize=9, alignment="left")
    for text, (name, cost, _) in zip(box.get_texts(), shares, strict=True):
        text.set(text=f"{name}: {cost:,} ({cost / max(total, 1):.0%})", **fonts.literal(9))


def _tick_label(name: str) -> str:
    return labels.wrap(name, 34, most_lines=1)[0]


def _area(tokens: int | None, most: int) -> float:
    return _SMALLEST_AREA + (_LARGEST_AREA - _SMALLEST_AREA) * (tokens or 0) / max(most, 1)


def _short_names(files: Sequence[str]) -> list[str]:
    """Leave out the folders that all the paths start with, and a last part that all have."""
    paths = [PurePath(file).parts for file in files]
    while len({parts[:1] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[1:] for parts in paths]
    while len({parts[-1:] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[:-1] for parts in paths]
    return [_tick_label(shorten(str(PurePath(*parts)), 400)) for parts in paths]
