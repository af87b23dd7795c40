"""`explore`: the explorer's state, kept in Python. The pure tools give every answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any, Literal, cast, get_args

import anywidget
import ipywidgets
import traitlets

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError, UsageError
from memkit.files.exports import Secrets, to_pass_on, write_export
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Json
from memkit.graph.summary import headline
from memkit.paths import PathLike
from memkit.progress import as_one_task
from memkit.retrieval.explain import explain_masked
from memkit.retrieval.models import require_libraries
from memkit.retrieval.rank import Ranking, rank
from memkit.retrieval.subgraph import SeveralCalls, Subgraph, lookup, on_release, search
from memkit.text.jsontext import SURROGATE
from memkit.text.wording import quoted, shorten, visible
from memkit.tools.releases import release_named
from memkit.viz.explorer import page
from memkit.viz.explorer.drawing import Drawing, about_ranking, greeting
from memkit.viz.styles import Values, appearance_of

Method = Literal["exact", "words", "meaning"]


def explore(
    graph: Graph,
    query: str = "",
    server: str = DEFAULT_RELEASE,
    *,
    color: Values | None = None,
    size: Values | None = None,
    by: Method = "exact",
) -> "Explorer":
    """Search and browse a memory in a notebook, seeing what the agent would get.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        The search to start with.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    color, size : str, pandas.Series or mapping, optional
        What each node's colour and size show, as in `plot`. By default colour shows the type.
    by : {"exact", "words", "meaning"}
        Whether the query goes to the server's search, or to `rank`. The menu can change it.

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
    return Explorer(graph, query, server, color=color, size=size, by=by)


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """The widget that `explore` gives. Its traits can be set and observed.

    Attributes
    ----------
    query : str
        The search.
    server : str
        The release that is modelled.
    by : {"exact", "words", "meaning"}
        Whether the query goes to the server's search, or to `rank`.
    selected : str or None
        The name whose details are shown.
    types : tuple of str
        The entity types that are shown; all if it is empty.
    opened : tuple of str
        The names pulled in since the query, each by an open_nodes call of its own.
    as_of : datetime.date or None
        The day, in UTC, on which the memory is shown and searched; None for now. Lines that
        `timeline` dates later are left out, and those with no date stay. It takes ISO text too.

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
    by = traitlets.Unicode("exact")
    selected = traitlets.Unicode(None, allow_none=True)
    types = ipywidgets.trait_types.TypedTuple(traitlets.Unicode())
    opened = ipywidgets.trait_types.TypedTuple(traitlets.Unicode())
    as_of = traitlets.Any(None, allow_none=True)

    def __init__(
        self,
        graph: Graph,
        query: str = "",
        server: str = DEFAULT_RELEASE,
        *,
        color: Values | None = None,
        size: Values | None = None,
        by: Method = "exact",
    ) -> None:
        self.graph = require_graph(graph)
        #: The memory on the day that is shown.
        self._then = graph
        with as_one_task():
            self._drawing = Drawing(graph, appearance_of(graph, color, size))
        self._view = _Browser(drawing=self._drawing.picture | {"searches": _searches()})
        self._calls: list[Subgraph] = []
        self._looked_up: Subgraph | None = None
        #: A ranking that was set as the result. It may have had options that the menus lack.
        self._ranking: Ranking | None = None
        self._asked: object = None
        self._refusal = ""
        self._notice = ""
        self._suggestions: list[str] = []
        self._ticket: float | None = None
        self._is_changing = False
        super().__init__([self._view])
        with self._one_answer():
            self.query, self.server, self.by = query, server, by
        self._view.on_msg(self._on_message)
        self.observe(
            self._on_change, ["query", "server", "by", "types", "opened", "selected", "as_of"]
        )

    @property
    def result(self) -> Subgraph:
        """The search, or once nodes are opened, all that the calls have returned. Can be set."""
        if len(self._calls) > 1:
            return SeveralCalls(self._calls)
        return self._calls[0] if self._calls else search(self._then, self.query, self.server)

    @result.setter
    def result(self, result: Subgraph) -> None:
        if not isinstance(result, Subgraph) or result.graph not in (self.graph, self._then):
            raise UsageError("result must be a search or a lookup on this explorer's graph.")
        with self._one_answer():
            self.query, self.server, self.opened = result.query or "", result.server, ()
            self.by = result.by if isinstance(result, Ranking) else "exact"
            self.as_of = None if result.graph == self.graph else self.as_of
            self._looked_up = result if result.query is None else None
            self._ranking = result if isinstance(result, Ranking) else None

    @property
    def tokens(self) -> int:
        """The estimated cost of the search and of every node opened since."""
        return sum(call.tokens for call in self._calls)

    def open_node(self, name: str) -> None:
        """Pull an entity in, as the agent's next open_nodes call would.

        Nothing happens if a call has already returned it.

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
        if name not in self.opened and not _has_whole(self._calls, name):
            self.opened = (*self.opened, name)

    def to_html(self, path: PathLike | None = None, *, secrets: Secrets = "mask") -> str:
        """Make a page of this view that needs neither Python nor a network.

        The page contains the whole memory. To share a part, explore `graph.subgraph(names)`. It
        keeps a ranked result, but answers any new query with the server's search.

        Parameters
        ----------
        path : path, optional
            A file to write it to as well.
        secrets : {"mask", "keep"}
            Whether likely secrets are masked, or written as they are.

        Returns
        -------
        str
            The page.

        Warns
        -----
        MemkitWarning
            To say how many secrets were masked, and that personal data was not.

        Examples
        --------
        >>> import memkit
        >>> explorer = memkit.explore(memkit.example(), "kafka")
        >>> _ = explorer.to_html("memory.html")
        """
        shared = to_pass_on(self.graph, secrets, stacklevel=2)
        nodes = self._drawing.nodes
        lookup = self._looked_up and [nodes[name] for name in self._looked_up.hits]
        start: Json = self._state() | {"lookup": lookup}
        ranking = next((call for call in self._calls if isinstance(call, Ranking)), None)
        if ranking is None:
            start["search"] = "exact"
        if secrets == "mask":
            start["query"] = self.graph.mask(start["query"])
        text = page.render(self._drawing, shared, start, ranking)
        if path is not None:
            write_export(path, text.encode(), self.graph, page.is_page)
        return text

    def _display_(self) -> anywidget.AnyWidget:
        """marimo shows what this returns. It cannot show a box of ipywidgets."""
        return self._view

    def __repr__(self) -> str:
        return f"<Explorer of {headline(self.graph)}; query {quoted(self.query)}>"

    @traitlets.validate("server")
    def _known_release(self, proposal: Any) -> str:
        return release_named(proposal.value).version

    @traitlets.validate("by")
    def _known_search(self, proposal: Any) -> Any:
        if proposal.value not in get_args(Method):
            raise UsageError(f'by is "exact", "words" or "meaning", not {proposal.value!r}.')
        if proposal.value == "meaning":
            require_libraries()
            rank(self.graph, "", by="meaning")  # which raises if the model cannot be had
        return proposal.value

    @traitlets.validate("as_of")
    def _known_day(self, proposal: Any) -> date | None:
        if proposal.value is None:
            return None
        try:
            return datetime.fromisoformat(str(proposal.value)).date()
        except ValueError:
            message = f'as_of is a date, such as "2025-06-30", or None; not {proposal.value!r}.'
            raise UsageError(message) from None

    @traitlets.validate("selected", "opened", "types")
    def _known_names(self, proposal: Any) -> Any:
        value, trait = proposal.value, proposal.trait.name
        known = self.graph.type_counts if trait == "types" else self.graph.first_row
        for name in [value] if isinstance(value, str) else value or ():
            if name not in known and (trait == "types" or not self.graph.degree(name)):
                raise UsageError(f"{trait}: this graph has no {quoted(name)}. Spelling is exact.")
        return value

    @contextmanager
    def _one_answer(self) -> Iterator[None]:
        """Batch changes to several traits, so that the browser gets one answer."""
        was_changing, self._is_changing = self._is_changing, True
        try:
            yield
        finally:
            # The browser waits for its answer, even if one of the user's observers has raised.
            self._is_changing = was_changing
            self._replay()
            if not was_changing:
                self._view.answer = self._answer()

    def _on_change(self, change: Any) -> None:
        with self._one_answer():
            if change.name in ("query", "by", "as_of"):
                self._ranking = None
            if change.name == "query":
                self._looked_up, self.opened = None, ()
            elif change.name == "as_of":
                day, dates = self._day, self._drawing.dates
                self._then = dates.memory_on(day) if day else self.graph

    def _on_message(self, _view: object, message: Json, _buffers: object) -> None:
        """Apply what the user did. The browser knows names and types by their index."""
        names, type_names = self._drawing.names, self._drawing.type_names
        # The ticket tells the browser which of its keystrokes this
        self._ticket = message["ticket"]
        with self._one_answer():
            for action, value in message["change"].items():
                if action == "query":
                    self.query, self.selected = value, None
                elif action == "suggestion" and value < len(self._suggestions):
                    self.query, self.selected = self._suggestions[value], None
                elif action == "selected":
                    self.selected = None if value is None else names[value]
                elif action == "open" and self._can_open(names[value]):
                    self.open_node(names[value])
                elif action == "opened":
                    self.opened = [names[index] for index in value]
                elif action == "types":
                    self.types = [type_names[index] for index in value]
                elif action == "server":
                    self.server = value
                elif action == "day":
                    self.as_of = value
                elif action == "search":
                    try:
                        self.by = value
                    except UsageError as error:  # it says how to get the model
                        self._notice = visible(str(error))

    def _replay(self) -> None:
        """Make the agent's calls again, unless nothing that they depend on has changed."""
        given = self._looked_up, self._ranking
        asked = self.query, self.server, self.by, self.opened, self.as_of, given
        if asked == self._asked:
            return
        self._asked, self._calls, self._refusal = asked, [], ""
        graph = self._then
        try:
            if self._looked_up and self._looked_up.graph is graph:
                self._calls.append(on_release(self._looked_up, self.server))
            elif self._looked_up:
                self._calls.append(lookup(graph, self._looked_up.hits, self.server))
            elif self._ranking:
                self._calls.append(self._ranking)
            elif self.query and self.by != "exact":
                self._calls.append(rank(graph, self.query, by=cast(Any, self.by)))
            elif self.query:
                self._calls.append(search(graph, self.query, self.server))
        except ToolError as error:
            self._refusal = visible(str(error))
            return
        for name in self.opened:
            if not _has_whole(self._calls, name):
                self._calls.append(lookup(graph, [name], self.server))

    def _can_open(self, name: str) -> bool:
        return name in self._then.first_row and not _has_whole(self._calls, name)

    @property
    def _day(self) -> str | None:
        return None if self.as_of is None else str(self.as_of)

    def _state(self) -> Json:
        nodes = self._drawing.nodes
        return {
            "query": SURROGATE.sub("\ufffd", self.query),
            "server": self.server,
            "search": self.by,
            "day": self._day,
            "types": [self._drawing.types[name] for name in self.types],
            "opened": [nodes[name] for name in self.opened],
            "selected": None if self.selected is None else nodes[self.selected],
        }

    def _answer(self) -> Json:
        # The whole memory's masker, since only a later line may tell that some text is a secret.
        mask, then, nodes = self.graph.mask, self._then, self._drawing.nodes
        answer: Json = {"now": self._state(), "hits": [], "tries": []}
        answer["ticket"], self._ticket = self._ticket, None
        answer["status"] = greeting(then)
        answer["absent"] = [nodes[n] for n in self.graph.first_row if n not in then.first_row]
        answer["advice"] = [self._refusal] if self._refusal else []
        answer["notice"], self._notice = self._notice, ""
        if self._calls:
            answer |= self._drawing.seen_after(self._calls, self.result)
        first = self._calls[0] if self._calls else None
        if isinstance(first, Ranking):
            answer["advice"] = about_ranking(first)
        elif first and self.query and not first.hits:
            why = explain_masked(self._then, self.query, self.server, mask if self.as_of else None)
            self._suggestions = list(why.suggestions)
            answer["advice"] = list(why.reasons.values())
            answer["tries"] = [[shorten(mask(query)), n] for query, n in why.suggestions.items()]
            answer["ranked"] = [shorten(mask(name)) for name in dict(why.ranked)]
        if self.selected is not None:
            answer["detail"] = self._drawing.detail(self.selected, first, self._day)
            answer["detail"]["canOpen"] = self._can_open(self.selected)
        return answer


class _Browser(anywidget.AnyWidget):
    """The half that runs in the browser. It gets the drawing once, and then each answer."""

    _esm = page.script("widget")
    _css = page.stylesheet()
    drawing = traitlets.Dict().tag(sync=True)
    answer = traitlets.Dict().tag(sync=True)


def _searches() -> list[tuple[str, str]]:
    """List the entries of the Method menu."""
    try:
        require_libraries()
        meaning = "ranked by meaning"
    except UsageError:
        meaning = "by meaning: how to get it"
    return [("exact", "the server's"), ("words", "ranked by words"), ("meaning", meaning)]


def _has_whole(calls: list[Subgraph], name: str) -> bool:
    """Tell whether a call returned the whole entity. A ranking returns only some observations."""
    return any(name in call.hits for call in calls if not isinstance(call, Ranking))
