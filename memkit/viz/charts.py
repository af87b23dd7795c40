"""The style that all charts share, and the chart of calls."""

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

from memkit.changes.logs.call_log import CallLog, calls_of, headline as calls_headline
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.files.stack import Stack, headline
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph, require_graph
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph, call_of, selection_of, tokenizer_of
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, shorten
from memkit.tools import read_graph
from memkit.tools.releases import release_named
from memkit.tools.replies import share_of_reply
from memkit.viz import figure as graph_figure, fonts, labels, styles
from memkit.viz.styles import appearance_of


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


def finished(chart: Axes) -> Axes:
    """Make every text of a chart drawable, and say under it if a character had no glyph."""
    if note := fonts.replace_missing_glyphs(chart):
        label = next((ax for ax in chart.findobj(Axes) if ax.axison), chart).xaxis.label
        text = f"{label.get_text()}\n{note}".strip()
        label.set(text=text, color=styles.MUTED, **fonts.literal(9))
    return chart


def size_in_points(ax: Axes) -> tuple[float, float]:
    share, page, scale = ax.get_position(), ax.figure.bbox, 72 / ax.figure.dpi
    return share.width * page.width * scale, share.height * page.height * scale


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


def draw_calls(log: CallLog, ax: Axes | None) -> Axes:
    calls = calls_of(log)
    tools = list(dict.fromkeys(call.tool for call, _ in calls))
    ax = chart_axes(ax, calls_headline(log), (8.5, 1.9 + 0.42 * len(tools)))
    ax.title.set_fontsize(10.5)
    # A time axis needs a time for every call, and at least two different ones.
    is_timed = all(call.time for call, _ in calls) and len({call.time for call, _ in calls}) > 1
    places = [date2num(c.time) if is_timed else n for n, (c, _) in enumerate(calls, 1)]  # type: ignore[no-untyped-call]
    most = max((summary.tokens or 0 for _, summary in calls), default=0)
    for outcome, (marker, colour) in _CALL_MARKS.items():
        marks = [
            (place, tools.index(call.tool), _area(summary.tokens, most))
            for place, (call, summary) in zip(places, calls, strict=True)
            if summary.outcome == outcome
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


def _area(tokens: int | None, most: int) -> float:
    return _SMALLEST_AREA + (_LARGEST_AREA - _SMALLEST_AREA) * (tokens or 0) / max(most, 1)


# Where the tokens of a reply go.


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
    reply = whole
    if isinstance(x, Subgraph):
        reply = whole.changed(selection_of(x).entities, selection_of(x).relations)
    title = f"Where the tokens of {call_of(x) if isinstance(x, Subgraph) else 'read_graph'} go"
    if not reply.entity_records:
        return graph_figure.message(title, "There are no entities.", ax)

    if tokenizer is None and isinstance(x, Subgraph):
        tokenizer = tokenizer_of(x)
    release = release_named(x.server if isinstance(x, Subgraph) else DEFAULT_RELEASE)
    by_name: Counter[str] = Counter()
    by_type: Counter[str] = Counter()
    text = x.text if isinstance(x, Subgraph) else read_graph(x).text
    data = json.loads(text)
    for entity, sent in zip(reply.entity_records, data["entities"], strict=True):
        share = to_json(sent) if isinstance(x, Ranking) else share_of_reply(entity, release)
        cost = count_tokens(share, tokenizer)
        by_name[entity.name] += cost
        by_type[whole.type_of(entity.name) or ""] += cost
    total = count_tokens(text, tokenizer)
    # What is left after the entities: the relations, and the few tokens of JSON around it all.
    relations = max(0, total - by_name.total()) if reply.relation_records else 0
    palette = appearance_of(whole).palette
    colours = {kind: palette[kind] for kind, _ in by_type.most_common() if kind in palette}

    bars = by_name.most_common(top)
    ax = chart_axes(ax, title, (9.5, max(3.4, 1.2 + 0.27 * len(bars))))
    fills = [colours.get(whole.type_of(name) or "", styles.OTHER) for name, _ in bars]
    drawn = ax.barh(range(len(bars)), [cost for _, cost in bars], color=fills, height=0.7)
    ax.bar_label(drawn, fmt="{:,.0f}", padding=3, fontsize=8, color=styles.MUTED)
    ticks = [labels.wrap(whole.mask(name), 34, most_lines=1)[0] for name, _ in bars]
    ax.set_yticks(range(len(bars)), ticks, **fonts.literal(9))
    ax.set(ylim=(len(bars) - 0.4, -0.6), xlim=(0, max(1, bars[0][1]) * 1.12))
    unit = "tokens" if tokenizer else "estimated tokens"
    count_axis(
        ax.xaxis, f"{unit} of the text; the top {len(bars)} of {count(len(by_name), 'entity')}"
    )

    shares = [(shorten(whole.mask(t), 24) or "no type", by_type[t], c) for t, c in colours.items()]
    if others := [cost for kind, cost in by_type.items() if kind not in colours]:
        shares.append((count(len(others), "other type"), sum(others), styles.OTHER))
    if relations:
        shares.append((count(len(reply.relation_records), "relation"), relations, "white"))
    title = f"All {total:,}, as text"
    if release.structured:
        title += f"\n(or {count_tokens(to_json(data), tokenizer):,} as structuredContent)"
    _legend(ax, title, shares, total)
    return finished(ax)


def _legend(ax: Axes, title: str, shares: list[tuple[str, int, str]], total: int) -> None:
    # Labels are set afterwards: matplotlib drops one that starts with an underscore.
    patches = [Patch(facecolor=c, edgecolor=styles.FAINT, label="-") for _, _, c in shares]
    box = side_legend(ax, handles=patches, title=title, title_fontsize=9, alignment="left")
    for text, (name, cost, _) in zip(box.get_texts(), shares, strict=True):
        text.set(text=f"{name}: {cost:,} ({cost / max(total, 1):.0%})", **fonts.literal(9))


# Many memories side by side: a row for each, and a column of bars for each measure.

_MEASURES: dict[str, Callable[[Graph], int]] = {
    "entities": lambda graph: len(graph.entity_records),
    "observations": lambda graph: graph.observation_count,
    "relations": lambda graph: len(graph.relation_records),
    "estimated tokens": total_tokens,
}
_MOST_ROWS = 50
# The share of a column that its longest bar takes. The rest is for the number.
_LONGEST_BAR = 0.62


def draw_stack(stack: Stack, ax: Axes | None) -> Axes:
    title, files = headline(stack), list(dict.fromkeys(stack.files.file))
    if not files:
        return graph_figure.message(title, "There are no memories.", ax)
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


def _short_names(files: Sequence[str]) -> list[str]:
    """Leave out the folders that all the paths start with, and a last part that all have."""
    paths = [PurePath(file).parts for file in files]
    while len({parts[:1] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[1:] for parts in paths]
    while len({parts[-1:] for parts in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [parts[:-1] for parts in paths]
    names = (shorten(str(PurePath(*parts)), 400) for parts in paths)
    return [labels.wrap(name, 34, most_lines=1)[0] for name in names]
