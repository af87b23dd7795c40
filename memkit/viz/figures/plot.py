"""`plot`: the right picture for each kind of result."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from memkit.analysis.diff import Diff
from memkit.analysis.history import History
from memkit.analysis.search.subgraph import Subgraph, on_release
from memkit.errors import UsageError
from memkit.evaluation.report import Report
from memkit.graph.graph import Graph, contents_of
from memkit.viz import scene
from memkit.viz.figures import charts, graph_figure


def plot(
    x: Graph | Subgraph | Diff | History | Report | Sequence[Report],
    ax: Axes | None = None,
    *,
    pos: Mapping[str, Sequence[float]] | None = None,
    context: bool = False,
    versus: str | None = None,
    relation_labels: bool | None = None,
    seed: int = 0,
) -> Axes:
    """Draw a memory, a search result, a diff, a history or evaluation reports.

    Parameters
    ----------
    x : Graph, Subgraph, Diff, History, Report or list of Report
        What to draw.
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
    if (context or versus) and not isinstance(x, Subgraph):
        raise UsageError("context and versus need a Subgraph. Pass memkit.search(graph, query).")
    if isinstance(x, History):
        return charts.draw_history(x, ax)
    reports: list[Any] = list(x) if isinstance(x, list | tuple) else [x]
    if reports and all(isinstance(report, Report) for report in reports):
        return charts.draw_reports(reports, ax)
    if isinstance(x, Diff):
        panels, when_empty = [scene.of_diff(x)], "No entity or relation came or went."
    elif isinstance(x, Graph):
        panels, when_empty = [scene.of_graph(contents_of(x))], "This memory is empty."
    elif isinstance(x, Subgraph):
        panels = _result_panels(x, context, versus)
        when_empty = "No entity matches. memkit.explain(graph, query) says why."
    else:
        raise UsageError(
            f"Cannot plot a {type(x).__name__}. Pass a Graph, Subgraph, Diff, History or Report."
        )
    return graph_figure.draw(panels, ax, pos, relation_labels, seed, when_empty)


def _result_panels(result: Subgraph, context: bool, versus: str | None) -> list[scene.Scene]:
    results = [result] if versus is None else [result, on_release(result, versus)]
    panels = [scene.of_result(each, with_hidden=context or bool(versus)) for each in results]
    if context:
        whole = scene.of_graph(contents_of(result.graph))
        return [panel.over(whole) for panel in panels]
    return panels
