"""Where the tokens of a reply go."""

import json
from collections import Counter

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph, call_of, selection_of, tokenizer_of
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, shorten
from memkit.tools import read_graph
from memkit.tools.releases import release_named
from memkit.tools.replies import share_of_reply
from memkit.viz import labels, styles
from memkit.viz.appearance import appearance_of
from memkit.viz.figures import fonts, graph_figure
from memkit.viz.figures.charts import chart_axes, count_axis, finished, side_legend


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
