"""Making one record of several, without losing what they disagree on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from msgspec.structs import replace

from memkit.graph.contents import Contents
from memkit.graph.records import MERGED_FROM, Entity, Json, Relation
from memkit.text.jsontext import comparable, to_json


def join_repeated_names(contents: Contents) -> list[Entity]:
    return [
        join_entities([contents.entities[row] for row in contents.rows_named(name)])
        for name in contents.first_row
    ]


def join_entities(group: Sequence[Entity]) -> Entity:
    """Make one entity with the first one's name, and each distinct observation once."""
    first = group[0]
    if len(group) == 1 and len(set(first.observations)) == len(first.observations):
        return first
    details = defaultdict(list)
    for entity in group:
        for text, fields in entity.described_observations():
            details[text].append(fields)
    extra = join_fields([{"name": e.name, **e.fields()} for e in group])
    del extra["name"]
    entity_type = extra.pop("entityType", "")
    joined = replace(first, entity_type=entity_type, extra=extra or None, keys=None)
    return joined.with_observations(
        ((text, join_fields(each)) for text, each in details.items()),
        orphans=(orphan for entity in group for orphan in entity.orphan_details()),
    )


def join_repeated_relations(
    relations: Iterable[Relation], only: Callable[[Relation], bool] = lambda relation: True
) -> list[Relation]:
    firsts: dict[Hashable, Relation] = {}
    repeats = defaultdict(list)
    for r in relations:
        key = r.triple() if only(r) else id(r)
        if firsts.setdefault(key, r) is not r:
            repeats[key].append(r)
    for key, later in repeats.items():
        extra = join_fields([r.extra or {} for r in (firsts[key], *later)])
        firsts[key] = replace(firsts[key], extra=extra or None, keys=None)
    return list(firsts.values())


def join_fields(records: Sequence[Json]) -> Json:
    """The first value of each field wins. Those that it overrules are listed in `mergedFrom`."""
    joined: Json = {}
    overruled: dict[str, object] = {}
    for fields in records:
        fields = dict(fields)
        earlier = fields.pop(MERGED_FROM, [])
        losers = {
            key: value
            for key, value in fields.items()
            if comparable(joined.setdefault(key, value)) != comparable(value)
        }
        for loser in [*(earlier if isinstance(earlier, list) else [earlier]), losers]:
            if loser != {}:
                overruled[to_json(loser)] = loser
    return joined | {MERGED_FROM: list(overruled.values())} if overruled else joined
