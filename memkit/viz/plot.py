"""`plot`: the right picture for each kind of result. A new figure is added here.

- A chart is a `draw_...(result, ax)` function like those in `charts.py`, and a case in
  `_chart_for`.
- A picture of nodes and edges is an `of_...` function in `scene.py`, and a case in `_scenes_for`.
  It gets its masking, layout and legend from there on.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text

from memkit.changes.diff import Diff
from memkit.changes.history import History
from memkit.changes.logs.call_log import CallLog
from memkit.errors import UsageError
from memkit.evaluation.probes import ProbeReport
from memkit.evaluation.recall_table import COLUMNS
from memkit.evaluation.report import Report
from memkit.evaluation.scorecard import Scorecard
from memkit.files.stack import Stack
from memkit.graph.entry import Entry
from memkit.graph.graph import Graph
from memkit.retrieval.subgraph import Subgraph, lookup, on_release
from memkit.text.wording import shorten
from memkit.viz import charts, figure, scene, scores, time_charts
from memkit.viz.placement import Options
from memkit.viz.styles import Values, appearance_of


def plot(
    x: Graph
    | Entry
    | Stack
    | Subgraph
    | Diff
    | History
    | CallLog
    | Report
    | ProbeReport
    | Scorecard
    | Sequence[Report]
    | Sequence[ProbeReport]
    | pd.DataFrame,
    ax: Axes | None = None,
    *,
    pos: Mapping[str, Sequence[float]] | None = None,
    context: bool = False,
    versus: str | None = None,
    relation_labels: bool | None = None,
    seed: int = 0,
    color: Values | None = None,
    size: Values | None = None,
    labels: Values | Iterable[str] | None = None,
    title: str | None = None,
    font_size: float | None = None,
) -> Axes:
    """Draw a memory, a search result, a diff, a history, a timeline, calls, reports or recall.

    More than 50 nodes are drawn by topic, and of more than 80 only the hits and the main ones are
    named. Six or more outside entities that only one hit leads to are folded into one node, unless
    `context`, `versus`, `pos` or `labels` is given. A type has the same colour in every picture of
    one graph.

    Parameters
    ----------
    x : Graph, Subgraph, Diff, History, CallLog, Report, ProbeReport, Scorecard, list or DataFrame
        What to draw. A list holds reports of one kind. A frame is one that `recall` or `timeline`
        gave, or some of its rows. A timeline that was pickled or read from CSV has lost its topics,
        and is drawn by entity. A Stack from `load_many` is drawn as the sizes of its memories.
        `graph["name"]` is drawn with its neighbours.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Without it, a new figure is sized to its content.
    pos : mapping of str to (float, float), optional
        Each node's x and y, in any unit, as networkx's layouts give them.
    context : bool
        Show a Subgraph within the faded whole graph.
    versus : str, optional
        Another release, whose answer to the same call is drawn beside a Subgraph.
    relation_labels : bool, optional
        Whether to label the relations. By default they are labelled if there are few.
    seed : int
        Another number gives another layout.
    color : str, pandas.Series or mapping, optional
        What colours the nodes; by default their type. Numbers get a colour bar, and anything else a
        legend. A str is a column of `graph.entities`, or "topic", "tokens", "observations" or
        "relations". A Series is indexed by name, or is a whole column of `graph.entities`,
        `topics(graph)` or `costs(graph)`. A mapping is keyed by name.
    size : str, pandas.Series or mapping, optional
        Numbers that make the nodes larger, given in the same ways.
    labels : str, pandas.Series, mapping or list of str, optional
        Text to show in place of names, given in the same ways, or a list of the names to show.
        Other nodes become dots.
    title : str, optional
        The title. An empty one leaves it out.
    font_size : float, optional
        The size of names, in points. By default it is 9, or down to 6 to fit small axes. If the
        picture still does not fit, fewer nodes are named.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. `ax.figure.savefig` writes the picture.

    Examples
    --------
    >>> import memkit
    >>> ax = memkit.plot(memkit.search(memkit.example(), "refund"))
    >>> ax.figure.savefig("refund.png")
    """
    if isinstance(x, Entry):
        x = lookup(x.graph, x.name)
    if (context or versus) and not isinstance(x, Subgraph):
        raise UsageError("context and versus need a Subgraph. Pass memkit.search(graph, query).")
    if font_size is not None and not (isinstance(font_size, Real) and 2 <= font_size <= 40):
        raise UsageError(f"font_size is in points, from 2 to 40, not {font_size!r}.")
    if draw_chart := _chart_for(x):
        if not (color is None and size is None and labels is None):
            raise UsageError("color, size and labels are for nodes, and this chart has none.")
        return charts.finished(_restyled(draw_chart(ax), title, font_size))
    if isinstance(x, Diff) and color is not None:
        raise UsageError("In a diff, colour shows what changed. Leave out color=.")

    panels, when_empty = _scenes_for(x, context, versus)
    rows = [entity.name for entity in x.selection.entities] if isinstance(x, Subgraph) else []
    appearance = appearance_of(panels[0].graph, color, size, labels, rows)
    panels = [panel.styled(appearance).with_usual_type() for panel in panels]
    # These arguments speak of single nodes, which a fold would hide.
    if not (context or versus) and pos is None and labels is None:
        panels = [panel.folded() for panel in panels]
    if isinstance(pos, Mapping):
        pos = {panels[0].mask.within(name): place for name, place in pos.items()}
    title = panels[0].title if title is None else str(title)
    if not panels[0].nodes:
        return figure.draw_message(title, when_empty, ax)
    return figure.draw_scenes(panels, ax, Options(pos, relation_labels, seed), title, font_size)


def _chart_for(x: object) -> Callable[[Axes | None], Axes] | None:
    """Choose the chart of a result that has one."""
    reports: list[Any] = list(x) if isinstance(x, list | tuple) else [x]
    if isinstance(x, History):
        return partial(time_charts.draw_history, x)
    if isinstance(x, Stack):
        return partial(charts.draw_stack, x)
    if isinstance(x, CallLog):
        return partial(charts.draw_calls, x)
    if isinstance(x, Scorecard) or set(map(type, reports)) in ({Report}, {ProbeReport}):
        return partial(scores.draw_reports, reports)
    if isinstance(x, pd.DataFrame) and len(x) and set(COLUMNS) <= set(x.columns):
        return partial(scores.draw_recall, x)
    if isinstance(x, pd.DataFrame) and set(x.columns) >= time_charts.COLUMNS:
        return partial(time_charts.draw_timeline, x)
    return None


def _scenes_for(x: object, context: bool, versus: str | None) -> tuple[list[scene.Scene], str]:
    """Choose the panels of a result that has nodes, and what to say if this one has none."""
    if isinstance(x, Graph):
        return [scene.of_graph(x)], "This memory is empty."
    if isinstance(x, Subgraph):
        panels = _result_panels(x, context, versus)
        return panels, "No entity matches. memkit.explain(graph, query) says why."
    if isinstance(x, Diff):
        return [scene.of_diff(x)], "No entity or relation came or went."
    raise UsageError(
        f"Cannot plot a {type(x).__name__}. Pass a Graph, Subgraph, Diff, History, CallLog, "
        "Report, ProbeReport, Scorecard or Stack, a list of reports of one kind, or a frame "
        "from timeline or recall with all its columns."
    )


def _result_panels(result: Subgraph, context: bool, versus: str | None) -> list[scene.Scene]:
    results = [result] if versus is None else [result, on_release(result, versus)]
    panels = [scene.of_result(each, with_hidden=context or bool(versus)) for each in results]
    if context:
        whole = scene.of_graph(result.graph)
        return [panel.over(whole) for panel in panels]
    # Beside a ranking, the server's search has other hits, and both panels need all the nodes.
    return [panel.over(panels[0].over(panels[-1])) for panel in panels]


def _restyled(chart: Axes, title: str | None, font_size: float | None) -> Axes:
    """Replace the title, and scale all text so that 9-point text gets `font_size`."""
    if title is not None:
        chart.title.set_text(shorten(title, 200))
    if font_size:
        for text in set(chart.findobj(Text)):
            text.set_fontsize(float(text.get_fontsize()) * font_size / 9)
    return chart
