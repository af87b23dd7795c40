"""`choose`: ticking the proposals of `review` in a notebook."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import anywidget
import ipywidgets as widgets
import pandas as pd
import traitlets
from markupsafe import Markup

from memkit.changes.diff import Diff
from memkit.editing.apply import apply
from memkit.editing.review import review, savings, verdict
from memkit.errors import UsageError
from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.text.wording import count, shorten
from memkit.view import View, to_html, view_of

_PAGE = 10
_COLUMNS = ("kind", "evidence", "action", "tokens_saved")


def choose(graph: Graph, proposals: pd.DataFrame | None = None) -> "Chooser":
    """Tick proposals in a notebook, and see what they would change and save.

    Parameters
    ----------
    graph : Graph
        The memory.
    proposals : pandas.DataFrame, optional
        Rows of `review`'s result. By default, all of `review(graph)`.

    Returns
    -------
    Chooser
        A widget, in which "all sure" ticks the rows that lose nothing. Its `.graph` has the ticked
        proposals applied. Nothing is written.

    Examples
    --------
    >>> import memkit
    >>> chooser = memkit.choose(memkit.example("damaged"))
    >>> len(chooser.chosen), len(chooser.diff)
    (0, 0)
    """
    proposals = review(graph) if proposals is None else proposals
    if not set(_COLUMNS) <= set(getattr(proposals, "columns", ())):
        raise UsageError("choose takes rows of memkit.review(graph), with all their columns.")
    # Fail here, and not at a later click, if the proposals are for another graph.
    apply(graph, proposals)
    return Chooser(graph, proposals)


class Chooser(widgets.VBox):  # type: ignore[misc]
    """The list of proposals that `choose` gives, above a preview of the ticked ones.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("damaged")
    >>> memkit.choose(g).graph == g
    True
    """

    def __init__(self, graph: Graph, proposals: pd.DataFrame) -> None:
        self._original, self._proposals = graph, proposals.copy()
        self._ticked: set[int] = set()
        self._boxes: dict[int, widgets.Checkbox] = {}
        self._made: list[widgets.HBox] = []
        self._rows, self._preview = widgets.VBox(), widgets.HTML()
        self._more = widgets.Button(description="Show more")
        self._more.on_click(lambda _: self._show_more())
        # Recompute "sure": the caller may have dropped that column, or edited an action.
        fresh = review(graph)
        is_sure = proposals["action"].isin(fresh["action"][fresh["sure"]])
        self._sure = {row for row, sure in enumerate(is_sure) if sure}
        all_sure = self._box(f"all sure ({len(self._sure):,})", self._tick_sure)
        all_sure.layout.display = None if self._sure else "none"
        title = f"{count(len(proposals), 'proposal')}. Tick those that are right."
        heading = widgets.HTML(to_html(View(title if len(proposals) else "Nothing to propose.")))
        super().__init__([heading, all_sure, self._rows, self._more, self._preview])
        self._show_more()
        self._show_preview()

    @property
    def chosen(self) -> pd.DataFrame:
        """The rows that are ticked."""
        return self._proposals.iloc[sorted(self._ticked)]

    @property
    def graph(self) -> Graph:
        """The memory with the ticked proposals applied, ready for `memkit.save`."""
        return apply(self._original, self.chosen)

    @property
    def diff(self) -> Diff:
        """What the ticked proposals change."""
        return Diff(self._original, self.graph)

    def _display_(self) -> anywidget.AnyWidget:
        """marimo shows what this returns."""
        # It lets only a running cell make widgets, so "Show more" must find its rows ready.
        self._make_rows(len(self._proposals))
        return _Mirror(self)

    def __repr__(self) -> str:
        return f"<Chooser: {len(self._ticked):,} of {count(len(self._proposals), 'proposal')}>"

    def _box(
        self, label: str, on_change: Callable[[bool], None], ticked: bool = False
    ) -> widgets.Checkbox:
        layout = {"width": "auto", "min_width": "9em", "flex": "0 0 auto"}
        box = widgets.Checkbox(ticked, description=label, indent=False, layout=layout)
        box.observe(lambda change: on_change(change["new"]), "value")
        return box

    def _make_rows(self, until: int) -> None:
        start = len(self._made)
        page = self._proposals[list(_COLUMNS)].iloc[start:until]
        cells = self._original.mask.within(page.to_numpy().tolist())
        for row, (kind, evidence, action, tokens) in enumerate(cells, start):
            self._boxes[row] = self._box(kind, partial(self._tick, row), row in self._ticked)
            text = _described(f"{verdict(row in self._sure)} {evidence}", action, tokens)
            self._made.append(widgets.HBox([self._boxes[row], widgets.HTML(text)]))

    def _show_more(self) -> None:
        until = len(self._rows.children) + _PAGE
        self._make_rows(until)
        self._rows.children = self._made[:until]
        self._more.layout.display = None if until < len(self._proposals) else "none"

    def _tick(self, row: int, ticked: bool) -> None:
        if ticked != (row in self._ticked):
            self._ticked ^= {row}
            self._show_preview()

    def _tick_sure(self, ticked: bool) -> None:
        self._ticked = self._ticked | self._sure if ticked else self._ticked - self._sure
        for row in self._sure & self._boxes.keys():
            self._boxes[row].value = ticked
        self._show_preview()

    def _show_preview(self) -> None:
        if not self._ticked:
            self._preview.value = ""
            return
        difference = self.diff
        title = f"{len(self._ticked):,} ticked. {savings(self._original, difference.new)}"
        hint = "Nothing is written. This widget's .graph has the result."
        changes = view_of(difference)
        self._preview.value = to_html(
            View(title, [hint, changes.title, *changes.parts], changes.mask)
        )


def _described(evidence: str, action: str, tokens: int) -> str:
    return str(
        Markup(
            '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.4;padding:5px 0;'
            'overflow-wrap:anywhere">{}<div style="opacity:.7">{} Tokens saved: {}.</div></div>'
        ).format(shorten(action, 300), shorten(evidence, 1000), tokens)
    )


class _Mirror(anywidget.AnyWidget):
    """A stand-in for a tree of ipywidgets in marimo, which can show only an anywidget.

    It draws boxes, checkboxes, buttons and HTML, and passes each click on to the real widget.
    """

    _esm = Path(__file__).with_name("chooser.js").read_text(encoding="utf-8")
    tree = traitlets.Dict().tag(sync=True)

    def __init__(self, root: widgets.Widget) -> None:
        self._root = root
        self._widgets: dict[str, widgets.Widget] = {}
        super().__init__(tree=self._described(root))
        self.on_msg(self._on_click)

    def _on_click(self, _mirror: object, message: Json, _buffers: object) -> None:
        widget = self._widgets[message["key"]]
        if isinstance(widget, widgets.Button):
            widget.click()
        else:
            widget.value = message["checked"]
        self.tree = self._described(self._root)

    def _described(self, widget: widgets.Widget, key: str = "") -> Json:
        self._widgets[key] = widget
        return {
            "key": key,
            "kind": type(widget).__name__,
            "label": getattr(widget, "description", None),
            "value": getattr(widget, "value", None),
            "children": [
                self._described(child, f"{key}/{index}")
                for index, child in enumerate(getattr(widget, "children", ()))
                if child.layout.display != "none"
            ],
        }
