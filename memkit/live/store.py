"""The nine tools over a file, for `memkit serve`."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memkit.errors import FormatError, MemkitError, ToolError, UsageError
from memkit.files import lock, signatures
from memkit.files.encodings import refuse_garbled
from memkit.files.guard import GuardedFile, Write
from memkit.files.jsonl import read_back, read_bytes, render, salvage
from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.paths import shown
from memkit.tools.dispatch import READERS, run, tools_of
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome
from memkit.tools.tool_list import list_tools

if TYPE_CHECKING:
    from memkit.live.ranked_search import RankedSearch

# Each variable and its unit, in the order that they are checked.
_UNITS = {
    "MEMORY_MAX_ENTITIES": "entities",
    "MEMORY_MAX_RELATIONS": "relations",
    "MEMORY_MAX_FILE_BYTES": "bytes in the memory file",
}


class Transition(NamedTuple):
    """The file's bytes as a call found them and as it left them. None means no file."""

    before: bytes | None
    after: bytes | None


class Store:
    """Runs each call on the file as it is at that moment, and writes through the guard."""

    def __init__(
        self,
        path: Path,
        release: Release,
        limits: Mapping[str, int] | None = None,
        ranked: "RankedSearch | None" = None,
        advise: Callable[[Graph, object, Outcome], Outcome] | None = None,
        encoding: str | None = None,
    ) -> None:
        self._ranked, self._advise, self._encoding = ranked, advise, encoding
        self._path, self._release, self._limits = path, release, limits or {}
        self._file = GuardedFile(path, self._report_rescue)
        # The last bytes that were parsed, and their graph.
        self._data: bytes | None = None
        self._graph = Graph()
        # The graph that the present call ran on.
        self._before = self._graph
        #: What the last call did to the file, or None if it never saw the file.
        self.transition: Transition | None = None
        # If the file is emptied before the first call, these are the bytes to rescue.
        with suppress(OSError):
            self._file.read()

    @property
    def instructions(self) -> str | None:
        return self._ranked.instructions if self._ranked else None

    def may_be_slow(self, name: str) -> bool:
        """A write may wait for the file's lock, and a ranked search may run a model."""
        return name not in READERS or (self._ranked is not None and name == "search_nodes")

    def list_tools(self) -> list[Json]:
        tools = self._ranked.list_tools() if self._ranked else list_tools(self._release)
        for tool in tools if self._advise else ():
            # Clients check a reply against this schema, which forbids keys that it does not list.
            if tool["name"] not in READERS and "outputSchema" in tool:
                tool["outputSchema"]["properties"]["advice"] = {"type": "string"}
        return tools

    def call(
        self, name: str, arguments: object, checkpoint: Callable[[], None] = lambda: None
    ) -> Outcome:
        """Run a tool. Until a write begins, `checkpoint` can cancel it by raising."""
        self._before, self.transition = self._graph, None
        outcome = self._run(name, arguments, checkpoint)
        if self._advise:
            try:
                return self._advise(self._before, arguments, outcome)
            except Exception as error:  # the write is done, so the call must not fail
                _log(f"No advice on {name}: {type(error).__name__}.")
        return outcome

    def _run(self, name: str, arguments: object, checkpoint: Callable[[], None]) -> Outcome:
        try:
            if self._ranked and name == "search_nodes":
                return self._ranked.call(self._graph_in(self._file.read()), arguments)
            if name in READERS or name not in tools_of(self._release):
                return run(self._graph_in(self._file.read()), name, arguments, self._release)
            return self._write(name, arguments, checkpoint)
        except (MemkitError, OSError) as error:
            message = f"{shown(self._path)}: {error}" if isinstance(error, FormatError) else error
            return Outcome(name, self._release, self._graph, error=str(message))

    def _write(self, name: str, arguments: object, checkpoint: Callable[[], None]) -> Outcome:
        outcomes: list[Outcome] = []

        def plan(data: bytes | None) -> Write | None:
            checkpoint()
            graph = self._graph_in(data)
            self._refuse_in_mid_merge(graph)
            outcomes.append(run(graph, name, arguments, self._release))
            return None if outcomes[-1].error else self._plan_for(outcomes[-1].graph)

        with lock.cancellable(checkpoint):
            written = self._file.write(plan)
        if self.transition and outcomes[-1].error is None:
            self.transition = self.transition._replace(after=self._data)
        if self._ranked:
            self._ranked.past.note_write(self._before, outcomes[-1].graph)
        if written.backup:
            _log(f"Converted {shown(written.path)}. The old file is {shown(written.backup)}.")
        if written.rejected:
            _log(f"Records that were read only in part are whole in {shown(written.rejected)}.")
        return outcomes[-1]

    def _plan_for(self, graph: Graph) -> Write:
        refuse_garbled(graph)
        unread = (note for note in graph.note_records if note.unread)
        data = render(graph, self._release.final_newline, keep=unread)
        old = self._graph
        _check_growth(self._limits, old, graph, len(self._data or b""), len(data))
        try:
            self._graph = _if_a_memory(read_back(data, graph), data)
        except FormatError as error:
            raise ToolError(
                f"Nothing was written, because {shown(self._path)} would not read back as written. "
                f"{error} Store less at once, or use other names."
            ) from None
        self._data = data
        return Write(
            data,
            back_up=not all(note.unread or note.harmless for note in graph.note_records),
            rejected=[note.text for note in graph.note_records if note.partly_read],
        )

    def _refuse_in_mid_merge(self, graph: Graph) -> None:
        for note in graph.note_records:
            if note.code == "conflict-marker":
                raise ToolError(
                    f"Nothing was written: {shown(self._path)} has a git conflict marker on line "
                    f"{note.line}. Finish the merge first, with `memkit resolve` on the file."
                )

    def _graph_in(self, data: bytes | None) -> Graph:
        self.transition = Transition(data, data)
        if data != self._data:
            graph = salvage(data or b"", self._encoding)
            self._graph, self._data = _if_a_memory(graph, data), data
        self._before = self._graph
        return self._graph

    def _report_rescue(self, backup: Path) -> None:
        _log(f"Another program emptied or cut {shown(self._path)}. It was as in {shown(backup)}.")


def limits_in(environment: Mapping[str, str]) -> dict[str, int]:
    """Read the limits that are set. Raise UsageError for one that is no positive whole number."""
    values = {name: environment[name].strip() for name in _UNITS if name in environment}
    for name, value in values.items():
        if not re.fullmatch(r"0*[1-9][0-9]{0,15}", value):
            raise UsageError(f"{name} must be a whole number above 0, not {value!r}. Or unset it.")
    return {name: int(value) for name, value in values.items()}


def _log(message: str) -> None:
    """Clients keep a server's stderr in their logs. A reply must stay as the release gives it."""
    print(f"memkit: {message}", file=sys.stderr)


def _if_a_memory(graph: Graph, data: bytes | None) -> Graph:
    """Deleting the last record may leave only odd lines; another program's document is refused."""
    odd_lines_only = all(
        note.harmless or note.code == "comment" or (note.unread and "\n" not in note.text)
        for note in graph.note_records
    )
    if not data or signatures.is_graph(graph):
        return graph
    if odd_lines_only and not signatures.is_configuration(data):
        return graph
    return read_bytes(data)  # which raises, saying what the file looks like


def _check_growth(
    limits: Mapping[str, int], old: Graph, new: Graph, old_bytes: int, new_bytes: int
) -> None:
    """Refuse, in the release's words, a write that adds something and grows past a limit."""
    if not limits or _number_of_facts(new) <= _number_of_facts(old):
        return
    sizes = {
        "MEMORY_MAX_ENTITIES": (len(old.entity_records), len(new.entity_records)),
        "MEMORY_MAX_RELATIONS": (len(old.relation_records), len(new.relation_records)),
        "MEMORY_MAX_FILE_BYTES": (old_bytes, new_bytes),
    }
    for name, limit in limits.items():
        before, after = sizes[name]
        if after > max(limit, before):
            raise ToolError(
                f"Refused: this change would bring the knowledge graph to {after} {_UNITS[name]}, "
                f"over the limit of {limit} set by {name}. Nothing was saved. Delete entities, "
                "relations or observations that are no longer needed to make room, or ask the "
                f"operator to raise {name}."
            )


def _number_of_facts(graph: Graph) -> int:
    return len(graph.entity_records) + graph.observation_count + len(graph.relation_records)
