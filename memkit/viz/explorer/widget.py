"""`explore`: ipywidgets controls around an SVG canvas. The pure tools give every answer."""

from collections import Counter
from typing import Any

import anywidget
import ipywidgets
import traitlets

from memkit.analysis.search.explain import explain
from memkit.analysis.search.subgraph import Subgraph, lookup, on_release, search
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError, UsageError
from memkit.files.paths import PathLike
from memkit.files.writer.exports import write_export
from memkit.graph.graph import Graph, contents_of
from memkit.graph.records import Json
from memkit.graph.summary import headline
from memkit.text.words import count, quoted, shorten, visible
from memkit.tools.releases import RELEASES, release_named
from memkit.viz.explorer import assets, page
from memkit.viz.explorer.canvas_data import CanvasData, seen_after
from memkit.viz.scene import Node, Scene


def explore(graph: Graph, query: str = "", server: str = DEFAULT_RELEASE) -> "Explorer":
    """Search and browse a memory in a notebook, seeing what the agent would get.

    Parameters
    ----------
    graph : Graph
        The memory, as `memkit.load` gives it.
    query : str
        The search to start with.
    server : str
        The release of the reference server to model, such as "2026.8.31": a key of
        `memkit.tools.RELEASES`. It names a release, not a process; a process is a `target`.

    Returns
    -------
    Explorer
        A widget. Make it the last line of a cell to show it.

    Examples
    --------
    >>> import memkit
    >>> explorer = memkit.explore(memkit.example(), "kafka")
    >>> explorer.result.hits
    ['event-bus']
    """
    return Explorer(graph, query, server)


class _Canvas(anywidget.AnyWidget):
    _esm = assets.script("widget")
    _css = assets.stylesheet()
    drawing = traitlets.Dict().tag(sync=True)
    state = traitlets.Dict().tag(sync=True)
    selection = traitlets.Dict().tag(sync=True)


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """The widget that `explore` gives. Its traits can be set and observed.

    Attributes
    ----------
    query : str
        The search.
    server : str
        The release that is modelled.
    selected : str or None
        The name whose details are shown.
    types : tuple of str
        The entity types that are shown; all if it is empty.
    opened : tuple of str
        The names pulled in since the query, each by an open_nodes call of its own.

    Examples
    --------
    >>> import memkit
    >>> explorer = memkit.explore(memkit.example(), "kafka")
    >>> explorer.query = "ledger-db"
    >>> explorer.result.hits
    ['ledger-db']
    """

    query = traitlets.Unicode()
    server = traitlets.Unicode(DEFAULT_RELEASE)
    selected = traitlets.Unicode(None, allow_none=True)
    types = ipywidgets.trait_types.TypedTuple(traitlets.Unicode())
    opened = ipywidgets.trait_types.TypedTuple(traitlets.Unicode())

    def __init__(self, graph: Graph, query: str = "", server: str = DEFAULT_RELEASE) -> None:
        self._contents = contents_of(graph)
        self.graph = graph
        self._data = CanvasData(self._contents)
        self._canvas = _Canvas(drawing=self._data.drawing())
        self._calls: list[Subgraph] = []
        self._looked_up: Subgraph | None = None
        self._suggestions: list[str] = []
        super().__init__()
        self.query, self.server = query, server
        self.children = [self._controls(), self._canvas]
        self._canvas.on_msg(self._on_message)
        self.observe(self._on_query, "query")
        self.observe(self._refresh, ["server", "types", "opened"])
        self.observe(self._show_selection, "selected")
        self._refresh()

    @property
    def result(self) -> Subgraph:
        """The search, or once nodes are opened, all fetched so far as one lookup. Can be set."""
        if len(self._calls) > 1:
            return lookup(self.graph, [n for call in self._calls for n in call.hits], self.server)
        return self._calls[0] if self._calls else search(self.graph, self.query, self.server)

    @result.setter
    def result(self, result: Subgraph) -> None:
        if not isinstance(result, Subgraph) or result.graph != self.graph:
            raise UsageError("result must be a search or a lookup on this explorer's graph.")
        self.query, self.server, self.opened = result.query or "", result.server, ()
        self._looked_up = result if result.query is None else None
        self._refresh()

    @property
    def tokens(self) -> int:
        """The estimated cost of the search and of every node opened since."""
        return sum(call.tokens for call in self._calls)

    def open_node(self, name: str) -> None:
        """Pull an entity in, as the agent's next open_nodes call would.

        Parameters
        ----------
        name : str
            Its exact name.

        Examples
        --------
        >>> import memkit
        >>> explorer = memkit.explore(memkit.example(), "kafka")
        >>> explorer.open_node("notifier")
        >>> explorer.opened
        ('notifier',)
        """
        if name not in self.opened:
            self.opened = (*self.opened, name)

    def to_html(self, path: PathLike | None = None) -> str:
        """Make a page of this view that needs neither Python nor a network.

        The page holds the whole memory. To share a part, explore `graph.subgraph(names)`.

        Parameters
        ----------
        path : path, optional
            A file to write it to as well.

        Returns
        -------
        str
            The page.

        Examples
        --------
        >>> import memkit
        >>> explorer = memkit.explore(memkit.example(), "kafka")
        >>> _ = explorer.to_html("memory.html")
        """
        start = {
            "query": self.query,
            "server": self.server,
            "lookup": self._looked_up and self._looked_up.hits,
            "opened": list(self.opened),
            "types": self._data.type_indices(self.types),
            "selected": None if self.selected is None else self._data.nodes.get(self.selected),
        }
        text = page.render(self._contents, self._data, start)
        if path is not None:
            write_export(path, text.encode(), self._contents, page.is_page)
        return text

    def __repr__(self) -> str:
        return f"<Explorer of {headline(self._contents)}; query {quoted(self.query)}>"

    @traitlets.validate("server")
    def _known_release(self, proposal: Any) -> str:
        return release_named(proposal.value).version

    @traitlets.validate("selected", "opened", "types")
    def _known_names(self, proposal: Any) -> Any:
        value, trait = proposal.value, proposal.trait.name
        known = self._contents.type_counts if trait == "types" else self._contents.first_row
        for name in [value] if isinstance(value, str) else value or ():
            if name not in known and (trait == "types" or not self._contents.degree(name)):
                raise UsageError(f"{trait}: this graph has no {quoted(name)}. Spelling is exact.")
        return value

    def _controls(self) -> Any:
        look = {"style": {"description_width": "initial"}}
        box = ipywidgets.Text(description="Search", placeholder="what the agent would ask", **look)
        release = ipywidgets.Dropdown(description="Release", options=list(RELEASES), **look)
        types = [(shorten(name, 40) or "no type", (name,)) for name in self._data.types[:200]]
        kinds = ipywidgets.Dropdown(description="Type", options=[("all", ()), *types], **look)
        box.layout.flex = "1 1 240px"
        release.layout.width = kinds.layout.width = "180px"
        traitlets.link((self, "query"), (box, "value"))
        traitlets.link((self, "server"), (release, "value"))
        choices = {value for _, value in kinds.options}
        # Python may choose several types, which the menu shows as no choice.
        to_menu, from_menu = (lambda v: v if v in choices else None), (lambda v: v or ())
        traitlets.link((self, "types"), (kinds, "value"), (to_menu, from_menu))
        return ipywidgets.HBox([box, release, kinds], layout={"flex_flow": "row wrap"})

    def _on_message(self, _canvas: object, message: Json, _buffers: object) -> None:
        index, names = message["index"], list(self._data.nodes)
        if message["action"] == "select":
            self.selected = None if index is None else names[index]
        elif message["action"] == "open":
            self.open_node(names[index])
        elif index < len(self._suggestions):
            self.query = self._suggestions[index]

    def _on_query(self, _change: object) -> None:
        self._looked_up = None
        if self.opened:
            self.opened = ()
        else:
            self._refresh()

    def _refresh(self, _change: object = None) -> None:
        state: Json = {"types": self._data.type_indices(self.types), "advice": [], "tries": []}
        try:
            self._calls = self._replay()
        except ToolError as error:
            self._calls, state["advice"] = [], [visible(str(error))]
        if not self._calls:
            state["status"] = f"{headline(self._contents)}. Type a query, or click a node."
        else:
            seen = seen_after(self._calls)
            self._make_room(seen)
            state |= {"roles": self._data.roles(seen), "status": self._status(seen)}
            if self.query and not self._calls[0].hits:
                why = explain(self.graph, self.query, self.server)
                self._suggestions = list(why.suggestions)
                state["advice"] = list(why.reasons.values())
                state["tries"] = [[shorten(q), hits] for q, hits in why.suggestions.items()]
        if self._data.is_partial:
            state["status"] += f" Only {count(len(self._data.nodes), 'node')} are drawn."
        self._canvas.state = state
        self._show_selection()

    def _replay(self) -> list[Subgraph]:
        first = [search(self.graph, self.query, self.server)] if self.query else []
        if self._looked_up:
            first = [on_release(self._looked_up, self.server)]
        return first + [lookup(self.graph, [name], self.server) for name in self.opened]

    def _status(self, seen: Scene) -> str:
        nodes, edges = Counter(n.role for n in seen.nodes.values()), Counter(seen.edges.values())
        return (
            f"Model of {self.server}: {nodes['hit']:,} returned, {nodes['outside']:,} outside, "
            f"{nodes['missing']:,} missing. Relations: {edges['inside']:,} inside, "
            f"{edges['boundary']:,} boundary, {edges['hidden']:,} hidden. "
            f"An estimated {self.tokens:,} tokens in {count(len(self._calls), 'call')}."
        )

    def _make_room(self, wanted: Scene) -> None:
        if self._data.is_partial:
            self._data.include(wanted)
            self._canvas.drawing = self._data.drawing()

    def _show_selection(self, _change: object = None) -> None:
        name = self.selected
        if name is None:
            self._canvas.selection = {}
            return
        self._make_room(Scene("", "", {name: Node(None, "entity")}, {}))
        detail = self._data.detail(name, self.query)
        self._canvas.selection = {"index": self._data.nodes[name], **detail}
