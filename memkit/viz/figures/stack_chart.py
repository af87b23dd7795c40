"""Many memories side by side: a row for each, and a column of bars for each measure."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from matplotlib.axes import Axes

from memkit.files.load_many import Stack, headline
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph
from memkit.text.wording import shorten
from memkit.viz import labels, styles
from memkit.viz.figures import fonts, graph_figure
from memkit.viz.figures.charts import chart_axes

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
