"""search_nodes as `memkit serve --search ranked` answers it. The other tools do not change."""

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError
from memkit.graph.graph import Graph, contents_of
from memkit.graph.records import Json
from memkit.retrieval.ranking.ranker import Ranker, Scored
from memkit.retrieval.ranking.reply import check_budget, fitted
from memkit.text.tokens import count_tokens
from memkit.text.wording import quoted_listing
from memkit.tools.arguments import check_request, checked
from memkit.tools.dispatch import run, tools_of
from memkit.tools.outcome import Outcome
from memkit.tools.output import as_result, as_text
from memkit.tools.reads import Selection
from memkit.tools.releases import Release, release_named
from memkit.tools.tool_list import COUNTED_GRAPH, list_tools, output_schema

_TOOL = "search_nodes"
# Some releases echo a stored record's other keys. A ranked reply never does.
_PLAIN = release_named(DEFAULT_RELEASE)
_DESCRIPTIONS = {
    _TOOL: (
        "Search the memory with a plain question, a few keywords or a name. Use this first. "
        "Entities come best first, each with only its matching observations; observationCount says "
        "how many it has in all, and open_nodes gives them all. An empty result means that nothing "
        "fits, so try other words once before concluding that nothing is stored."
    ),
    "open_nodes": "Return entities whole, with every observation and relation, by exact name.",
    "read_graph": "Return everything in the memory. This can be very long, so prefer search_nodes.",
}
# A reply holds 10 observations, or one for each 100 tokens of a larger budget.
_LEAST_LIMIT, _TOKENS_PER_OBSERVATION = 10, 100


class RankedSearch:
    def __init__(self, release: Release, budget: int, model: str | None) -> None:
        check_budget(budget)
        self._release, self._budget, self._ranker = release, budget, Ranker(model)

    def list_tools(self) -> list[Json]:
        tools = {tool["name"]: tool for tool in list_tools(self._release)}
        for name, description in _DESCRIPTIONS.items():
            tools[name]["description"] = description
        query = tools[_TOOL]["inputSchema"]["properties"]["query"]
        query["description"] = "A question, keywords or a name. There is no query syntax"
        if self._release.structured:
            tools[_TOOL]["outputSchema"] = output_schema(COUNTED_GRAPH, self._release)
        return list(tools.values())

    def call(self, graph: Graph, arguments: object) -> Outcome:
        release, contents = self._release, contents_of(graph)
        try:
            check_request(_TOOL, arguments, release)
            values = checked(_TOOL, arguments, tools_of(release)[_TOOL].shape, release)
        except ToolError:
            return run(graph, _TOOL, arguments, release)  # which fails, in the release's words
        limit = max(_LEAST_LIMIT, self._budget // _TOKENS_PER_OBSERVATION)
        best, unknown_words = self._ranker.rank(contents, values["query"], limit)
        best = _at_most_each(best, values.get("observationLimit"))
        reply, _ = fitted(contents, best, values.get("limit") or limit, self._fits, limit)
        result = as_result(reply, _PLAIN)
        remark = None
        if not reply.entities and unknown_words:
            remark = f"No stored text has {quoted_listing(unknown_words)}."
            text = f"{as_text(result, release)}\n{remark}"
            remark = remark if count_tokens(text) <= self._budget else None
        return Outcome(_TOOL, release, graph, result, result, remark)

    def _fits(self, reply: Selection) -> bool:
        return count_tokens(as_text(as_result(reply, _PLAIN), _PLAIN)) <= self._budget


def _at_most_each(best: list[Scored], most: int | None) -> list[Scored]:
    """Apply the `observationLimit` of 2.x."""
    kept: list[Scored] = []
    for passage, score in best:
        earlier = sum(p.entity == passage.entity and p.text is not None for p, _ in kept)
        is_full = most is not None and earlier >= most
        kept.append(Scored(passage._replace(text=None) if is_full else passage, score))
    return kept
