"""search_nodes as `memkit serve --search` answers it. The other tools do not change.

Models load in the background. Until one is ready, or if it never is, a search does without it and
says so in its note.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import TIMEOUT_MAX

from memkit.errors import FormatError, ToolError
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.live.background import Background
from memkit.live.served_past import ServedPast
from memkit.retrieval.models import default_reranker, require_libraries
from memkit.retrieval.rank import ReplyLimits, answer
from memkit.retrieval.ranker import Ranker
from memkit.tools.arguments import check_request, checked
from memkit.tools.dispatch import failure
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome
from memkit.tools.tool_list import list_ranked_tools, ranked_search_shape

_TOOL = "search_nodes"


class RankedSearch:
    #: Clients put this in the system prompt, so it must never contain stored text.
    instructions = (
        "This memory lasts between conversations. Call search_nodes with a plain question at the "
        "start of a task, and before you answer anything that may depend on earlier decisions, "
        "preferences, people or projects. Store what will still matter in a later conversation, "
        "when you learn it: one self-contained fact to an observation. Search first, add to an "
        "entity that exists, and delete what the new fact replaces. Never store passwords or keys."
    )

    def __init__(
        self,
        release: Release,
        budget: int,
        model: str | None,
        rerank: bool = False,
        path: Path | None = None,
        log: Path | None = None,
    ) -> None:
        """Start to load the models, to index the file at `path`, and to read its past."""
        self.past = ServedPast(path, log)
        self._release, self._limits = release, ReplyLimits(budget=budget)
        self._ranker = Ranker(Graph())
        self._shape = ranked_search_shape(release)
        self._by_meaning = self._reranker = None
        if model is not None or rerank:
            require_libraries()
        if model is not None:
            self._by_meaning = Background("Search by meaning", partial(_indexed, model, path))
        if rerank:
            self._reranker = Background("The reranker", default_reranker)

    @property
    def is_loading(self) -> bool:
        return any(job.is_running for job in (self._by_meaning, self._reranker) if job)

    def wait_for_models(self) -> None:
        for job in (self._by_meaning, self._reranker):
            if job:
                job.poll(TIMEOUT_MAX)

    def list_tools(self) -> list[Json]:
        return list_ranked_tools(self._release)

    def call(self, graph: Graph, arguments: object) -> Outcome:
        release = self._release
        try:
            check_request(_TOOL, arguments, release)
            sent = checked(_TOOL, arguments, self._shape, release)
        except ToolError as error:
            return failure(graph, _TOOL, error, release)
        # Old releases pass unknown keys on unchecked, and ignore them.
        values = {key: sent.get(key) for key in self._shape}
        limits = replace(
            self._limits,
            entities=values.get("limit"),
            observations_per_entity=values.get("observationLimit"),
        )
        model, rerank, note = self._what_is_ready()
        if self._ranker.graph is not graph or self._ranker.model_name != model:
            self._ranker = Ranker(graph, model)
        found = answer(
            self._ranker,
            self.past.chronology(graph),
            sent["query"],
            limits,
            types=values["entityTypes"] or None,
            rerank=rerank,
            note=note,
        )
        return Outcome(_TOOL, release, graph, found.data, found.data, is_compact=True)

    def _what_is_ready(self) -> tuple[str | None, bool, str | None]:
        """Return the model if it is ready, whether to rerank, and a note on what is not."""
        model, no_meaning = self._by_meaning.poll() if self._by_meaning else (None, None)
        reranker, no_reranker = self._reranker.poll() if self._reranker else (None, None)
        notes = [no_meaning and f"Matched by words only. {no_meaning}", no_reranker]
        return model, reranker is not None, " ".join(filter(None, notes)) or None


def _indexed(model: str, path: Path | None) -> str:
    """Load the model and embed the memory, so that a search embeds only what was written since."""
    graph = Graph()
    # A search reports a file that cannot be read.
    with suppress(OSError, FormatError):
        graph = salvage(path.read_bytes()) if path else graph
    Ranker(graph, model)
    return model
