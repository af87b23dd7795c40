"""When a served memory's lines were learned, kept up to date while the server runs."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from memkit.changes.blame import Arrival
from memkit.changes.chronology import Arrivals, Chronology, arrivals_in_git, in_git
from memkit.changes.timeline import LoggedArrivals, arrivals_in_log
from memkit.errors import MemkitError
from memkit.graph.graph import Graph
from memkit.graph.records import ObservationFact
from memkit.live.background import Background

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
