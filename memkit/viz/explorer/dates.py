"""What the explorer shows of time. `changes/timeline/` knows the dates and the related lines.

A day is an ISO date in UTC, so that Python and the browser can both compare days as text.
"""

from collections import Counter
from dataclasses import replace
from itertools import islice

from memkit.changes.chronology import Stamp, chronology
from memkit.changes.nearness import nearness
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Json, ObservationFact

# The first of the later lines that `related` gives.
_MOST_LATER, _LEAST_SIMILARITY = 3, 0.12
# An exported page compares every line with every other, which takes seconds at this many.
_MOST_COMPARED = 5000


def day_of(stamp: Stamp) -> str | None:
    return stamp.day or None


def is_known_by(learned: str | None, day: str | None) -> bool:
    """Tell whether a line is shown on a day. One with no date may be of any age, so it stays."""
    return learned is None or day is None or learned <= day


class Dates:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._chronology = chronology(graph)
        stamps = iter(self._chronology.stamps)
        #: For each row of the entities, the stamp of each observation.
        self.stamps = [list(islice(stamps, len(e.observations))) for e in graph.entity_records]
        self._finds_later = graph.observation_count <= _MOST_COMPARED

    def to_json(self) -> Json:
        """Give the slider its days, each with the number of lines learned on it."""
        lines = Counter(map(day_of, self._chronology.stamps))
        undated = lines.pop(None, 0)
        return {"days": sorted(lines.items()), "undated": undated, "findsLater": self._finds_later}

    def learned(self, fact: ObservationFact) -> str | None:
        return day_of(self._chronology.stamp_of[fact])

    def later(self, fact: ObservationFact) -> list[ObservationFact]:
        if not self._finds_later:
            return []
        found = nearness(self._graph).later(fact, _MOST_LATER, _LEAST_SIMILARITY)
        return [neighbour.fact for neighbour in found if neighbour.when == "later"]

    def entity_on(self, row: int, day: str) -> Entity | None:
        """Return an entity without its later lines, or None if it has only such lines."""
        entity, stamps = self._graph.entity_records[row], self.stamps[row]
        lines = zip(entity.described_observations(), stamps, strict=True)
        kept = [line for line, stamp in lines if is_known_by(day_of(stamp), day)]
        if len(kept) == len(stamps):
            return entity
        return entity.with_observations(kept) if kept else None

    def memory_on(self, day: str) -> Graph:
        """Leave out what was learned later. A relation has no date, and goes only with an end."""
        whole = self._graph
        entities = [e for row in range(len(self.stamps)) if (e := self.entity_on(row, day))]
        absent = whole.first_row.keys() - {entity.name for entity in entities}
        relations = [r for r in whole.relation_records if absent.isdisjoint((r.source, r.target))]
        return replace(whole.changed(entities, relations), note_records=())
