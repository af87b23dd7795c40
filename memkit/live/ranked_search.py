"""search_nodes as `memkit serve --search` answers it. The other tools do not change.

Models load in the background, and so does the history that dates the lines. Until a model is ready,
or if it never is, a search does without it and says so in its note.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import TIMEOUT_MAX, Thread
from typing import Generic, TypeVar

from memkit.changes.blame import Arrival
from memkit.changes.chronology import Arrivals, Chronology, arrivals_in_git, in_git
from memkit.changes.timeline import LoggedArrivals, arrivals_in_log
from memkit.errors import FormatError, MemkitError, ToolError
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import Json, ObservationFact
from memkit.retrieval.models import default_reranker, require_libraries
from memkit.retrieval.rank import ReplyLimits, answer
from memkit.retrieval.ranker import Ranker
from memkit.tools.arguments import check_request, checked
from memkit.tools.dispatch import failure
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome
from memkit.tools.tool_list import list_ranked_tools, ranked_search_shape

T = TypeVar("T")


class Background(Generic[T]):
    """Runs `work` in a thread, starting at once. The thread never touches its result again."""

    def __init__(self, subject: str, work: Callable[[], T]) -> None:
        self._subject, self._work = subject, work
        self._result: T | None = None
        self._thread = Thread(target=self._run, name="background", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def poll(self, seconds: float = 0) -> tuple[T | None, str | None]:
        """Return the result, or else, after at most `seconds`, a sentence on why there is none."""
        self._thread.join(seconds)
        if self.is_running:
            return None, f"{self._subject} is still loading."
        if self._result is None:
            return None, f"{self._subject} could not be loaded."
        return self._result, None

    def _run(self) -> None:
        try:
            self._result = self._work()
        except Exception as error:  # whatever went wrong, the server is useful without it
            sys.stderr.write(f"memkit: {self._subject} is off until a restart. {error}\n")


# The first search waits this long for a history, and otherwise goes by the file alone for now.
_PATIENCE_SECONDS = 2.0
# The steps of this server's own writes come after those of any log.
_FIRST_OWN_STEP = 2**40
_NO_LOG = LoggedArrivals({}, is_partial=False)


class ServedPast:
    """Git and the log are read once, at the start. After that, only this server's writes count."""

    def __init__(self, path: Path | None, log: Path | None) -> None:
        self._earlier = Background("The memory's history", partial(_read, path, log))
        self._patience, self._is_logged = _PATIENCE_SECONDS, log is not None
        self._written: dict[ObservationFact, Arrival] = {}
        self._found: dict[ObservationFact, Arrival] = {}
        self._step, self._has_file = _FIRST_OWN_STEP, path is not None

    def note_write(self, before: Graph, after: Graph) -> None:
        """Date what a write added, as the log does. With no log, the date would not last."""
        if not self._is_logged:
            return
        # What the write found is older than what it adds, wherever each stands in the file.
        found, arrival = Arrival(self._step, None), Arrival(self._step + 1, datetime.now(UTC))
        self._step += 2
        for entity in before.entity_records:
            for text in entity.observations:
                self._found.setdefault(ObservationFact(entity.name, text), found)
        untouched = set(map(id, before.entity_records))
        for entity in (entity for entity in after.entity_records if id(entity) not in untouched):
            for text in set(entity.observations).difference(before.observations_of(entity.name)):
                self._written[ObservationFact(entity.name, text)] = arrival

    def chronology(self, graph: Graph) -> Chronology:
        earlier, _ = self._earlier.poll(self._patience)
        self._patience = 0
        key = self, earlier is None
        if key not in graph.cache:
            log, git = earlier or (_NO_LOG, {})
            # What a partial log lacks may be older than its lines.
            known = {**({} if log.is_partial else self._found), **log.arrivals, **self._written}
            # A fake server has no file of its own, but its graph may have come from one.
            git = git if self._has_file else in_git(graph)
            graph.cache[key] = Chronology(graph, known, git, log_is_partial=log.is_partial)
        order: Chronology = graph.cache[key]
        return order


def _read(path: Path | None, log: Path | None) -> tuple[LoggedArrivals, Arrivals]:
    in_log = _NO_LOG
    # A new server's log is missing or empty.
    with suppress(MemkitError, OSError):
        in_log = arrivals_in_log(log) if log and log.stat().st_size and log.is_file() else _NO_LOG
    return in_log, arrivals_in_git(path) if path else {}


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
