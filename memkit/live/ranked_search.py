"""search_nodes as `memkit serve --search ranked` answers it. The other tools do not change."""

from dataclasses import replace

from memkit.errors import ToolError
from memkit.graph.graph import Graph, contents_of
from memkit.graph.records import Json
from memkit.retrieval.ranking.pipeline import Limits, answer, as_data, unknown_words_remark
from memkit.retrieval.ranking.ranker import Ranker
from memkit.tools.arguments import check_request, checked
from memkit.tools.dispatch import run, tools_of
from memkit.tools.outcome import Outcome
from memkit.tools.releases import Release
from memkit.tools.tool_list import COUNTED_GRAPH, list_tools, output_schema

_TOOL = "search_nodes"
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
# A reply has up to 10 observations, or one for each 100 tokens of a larger budget.
_LEAST_LIMIT, _TOKENS_PER_OBSERVATION = 10, 100


class RankedSearch:
    def __init__(self, release: Release, budget: int, model: str | None) -> None:
        most = max(_LEAST_LIMIT, budget // _TOKENS_PER_OBSERVATION)
        self._limits = Limits(observations=most, entities=most, relations=most, budget=budget)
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
        release = self._release
        try:
            check_request(_TOOL, arguments, release)
            values = checked(_TOOL, arguments, tools_of(release)[_TOOL].shape, release)
        except ToolError:
            return run(graph, _TOOL, arguments, release)  # which fails, in the release's words
        limits = replace(
            self._limits,
            entities=values.get("limit") or self._limits.entities,
            observations_per_entity=values.get("observationLimit"),
        )
        found = answer(self._ranker, contents_of(graph), values["query"], limits)
        result = as_data(found.reply)
        if found.unknown_words and not found.reply.entities:
            remark = unknown_words_remark(found.unknown_words)
            outcome = Outcome(_TOOL, release, graph, result, result, remark)
            if outcome.tokens <= self._budget:
                return outcome
        return Outcome(_TOOL, release, graph, result, result)
