"""What there is to say about one call."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from rapidfuzz import fuzz, process

from memkit.errors import ToolError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Json, ObservationFact, rewritten
from memkit.large_inputs import collector_paused
from memkit.live.advice import lines, names
from memkit.live.advice.note import Remark, note_of, worded
from memkit.text.masking import Masker, rewritten_data
from memkit.tools.arguments import checked
from memkit.tools.dispatch import READERS, tools_of
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome, with_advice

# A note has room for a few remarks, so a huge call is not compared with the memory in full.
_MOST_EXAMINED = 50
_MOST_SKIPPED = 3
_LEAST_SIMILARITY = 70


class Adviser:
    """The `advise` of a `Store`."""

    def __init__(self, release: Release) -> None:
        self._release = release
        # A graph's own masker would study the whole memory again after each write.
        self._mask = Masker()
        self._study = lru_cache(maxsize=2**18)(self._mask.study)

    def __call__(self, before: Graph, arguments: object, outcome: Outcome) -> Outcome:
        with collector_paused():
            said = self.sentences(before, arguments, outcome)
        return with_advice(outcome, note_of(said.values())) if said else outcome

    def sentences(self, before: Graph, arguments: object, outcome: Outcome) -> dict[Remark, str]:
        """Return the remarks that go in the note, each with its wording."""
        tool = tools_of(self._release).get(outcome.tool)
        if tool is None or outcome.tool in READERS:
            return {}
        try:
            (items,) = checked(outcome.tool, arguments, tool.shape, self._release).values()
        except ToolError:
            return {}  # the reply says what is wrong with the arguments
        if not (remarks := list(_remarks(require_graph(before), items, outcome))):
            return {}
        rewritten_data(items, self._study)
        self._learn_secrets(require_graph(before))
        return worded(remarks, self._mask)

    def _learn_secrets(self, graph: Graph) -> None:
        """A secret that has its label in one line must be masked in any other."""
        texts = [t for e in graph.entity_records for t in (e.name, e.entity_type, *e.observations)]
        texts += [t for r in graph.relation_records for t in (r.source, r.target, r.relation_type)]
        for text in set(texts):
            self._study(text)
        # Walking a whole record is slow, and few have more than those texts.
        for part in (
            *(r for r in graph.records() if r.extra),
            *graph.foreign,
            *graph.note_records,
        ):
            rewritten(part, self._study)


def _remarks(before: Graph, items: list[Any], outcome: Outcome) -> Iterator[Remark]:
    for name in islice(_unknown_names(before, outcome.tool, items), _MOST_EXAMINED):
        if near := names.nearest(name, before):
            yield Remark("unknown name", (name, near))
    if outcome.error is not None:
        return
    after = outcome.graph
    if outcome.tool == "create_entities":
        yield from _secrets(outcome.value, "name")
        yield from _not_stored(before, items)
        created = after.entity_records[len(before.entity_records) :]
        for entity in created[:_MOST_EXAMINED]:
            if existing := names.lookalike(entity, before):
                yield Remark("lookalike", (entity.name, existing))
        new = [ObservationFact(e.name, text) for e in created for text in e.observations]
        yield from lines.remarks_on(new, after, _MOST_EXAMINED)
    elif outcome.tool == "add_observations":
        yield from _secrets([r for r in outcome.value if r["addedObservations"]], "entityName")
        new = [
            ObservationFact(result["entityName"], text)
            for result in outcome.value
            for text in result["addedObservations"]
        ]
        yield from lines.remarks_on(new, after, _MOST_EXAMINED)
    elif outcome.tool == "create_relations":
        yield from _secrets(outcome.value, "from")
    elif outcome.tool == "delete_observations":
        yield from _misquoted_lines(before, after, items)
    elif outcome.tool == "delete_relations":
        yield from _misquoted_relations(before, after, items)


def _unknown_names(before: Graph, tool: str, items: list[Any]) -> Iterator[str]:
    if tool == "delete_entities":
        named = items
    else:
        keys = ("from", "to") if tool.endswith("relations") else ("entityName",)
        named = [] if tool == "create_entities" else [item[key] for item in items for key in keys]
    # A name that only relations have is still something to delete.
    dangling = before.relation_rows if tool in ("delete_entities", "delete_relations") else {}
    return (n for n in dict.fromkeys(named) if n not in before.first_row and n not in dangling)


def _secrets(stored: list[Json], key_of_name: str) -> Iterator[Remark]:
    exposed = (record for record in stored if Masker(record).has_seen_any)
    for record in islice(exposed, _MOST_EXAMINED):
        yield Remark("secret", (record[key_of_name],))


def _not_stored(before: Graph, items: list[Json]) -> Iterator[Remark]:
    """A release that says this does so in the text, which some clients never show their model."""
    existing = (item for item in items if item["name"] in before.first_row)
    lost = dict.fromkeys(
        item["name"]
        for item in existing
        if set(item["observations"]).difference(before.observations_of(item["name"]))
    )
    if lost:
        kind = "exists" if len(lost) <= _MOST_SKIPPED else "many exist"
        yield Remark(kind, (tuple(lost)[:_MOST_SKIPPED],))


def _misquoted_lines(before: Graph, after: Graph, items: list[Json]) -> Iterator[Remark]:
    asked = ((item["entityName"], text) for item in items for text in item["observations"])
    for name, text in islice(asked, _MOST_EXAMINED):
        if text not in before.observations_of(name) and (
            found := process.extractOne(
                text,
                after.observations_of(name),
                scorer=fuzz.ratio,
                processor=lambda line: line[: names.COMPARED].casefold(),
                score_cutoff=_LEAST_SIMILARITY,
            )
        ):
            yield Remark("unknown line", (name,), found[0])


def _misquoted_relations(before: Graph, after: Graph, items: list[Json]) -> Iterator[Remark]:
    stored = {relation.triple() for relation in before.relation_records}
    for item in items[:_MOST_EXAMINED]:
        if (item["from"], item["to"], item["relationType"]) not in stored:
            for relation in after.relations_touching([item["from"]]):
                if {relation.source, relation.target} == {item["from"], item["to"]}:
                    yield Remark("unknown relation", tuple(relation.triple()))
