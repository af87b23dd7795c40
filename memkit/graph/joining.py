"""Making one record of several, without losing what they disagree on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from memkit.graph.graph import Graph
from memkit.graph.records import MERGED_FROM, Entity, Json, Relation, last_copies
from memkit.text.jsontext import comparable, to_json

#: A line, and which time it is said.
Saying = tuple[str, int]


def join_repeated_names(*copies: Graph) -> list[Entity]:
    """Make one entity of each name in a graph, or in several copies of it."""
    names = dict.fromkeys(name for copy in copies for name in copy.first_row)
    return [join_entities(*(copy.entities_named(name) for copy in copies)) for name in names]


def join_entities(*groups: Sequence[Entity]) -> Entity:
    """Make one entity with the first one's name.

    The records of a group follow one another in a file. Groups have no order in time, so a later
    one only adds the lines that the earlier ones lack.
    """
    first, *others = entities = [entity for group in groups for entity in group]
    if not others and len(set(first.observations)) == len(first.observations):
        return first
    details = defaultdict(list)
    order: list[Saying] = []
    for group in groups:
        lines = [line for entity in group for line in entity.described_observations()]
        sayings = _sayings([text for text, _ in lines])
        order = _interleaved(order, dict.fromkeys(sayings))
        for saying, (_, fields) in zip(sayings, lines, strict=True):
            details[saying].append(fields)
    extra = join_fields([{"name": entity.name, **entity.fields()} for entity in entities])
    del extra["name"]
    entity_type = extra.pop("entityType", "")
    joined = replace(first, entity_type=entity_type, extra=extra or None, keys=None)
    return joined.with_observations(
        ((text, join_fields(details[text, number])) for text, number in order),
        orphans=(orphan for entity in entities for orphan in entity.orphan_details()),
    )


def _interleaved(order: list[Saying], other: Iterable[Saying]) -> list[Saying]:
    """Add the other's new lines, each before the known line that follows it there, if any."""
    before: dict[Saying, list[Saying]] = {saying: [] for saying in order}
    new: list[Saying] = []
    for saying in other:
        if saying in before:
            before[saying], new = new, []
        else:
            new.append(saying)
    return [each for saying in order for each in (*before[saying], saying)] + new


def has_idle_repeats(lines: Sequence[str]) -> bool:
    """Tell whether joining would drop a line."""
    return len(set(_sayings(lines))) < len(lines)


def _sayings(lines: Sequence[str]) -> list[Saying]:
    """Number each return to an earlier line. A repeat that adds nothing keeps its number.

    That is one which follows itself, or any if it makes no difference which copy stays.

    >>> _sayings(["Open", "Done", "Done", "Open"])
    [('Open', 1), ('Done', 1), ('Done', 1), ('Open', 2)]
    >>> _sayings(["Open", "Done", "Open", "Done"])
    [('Open', 1), ('Done', 1), ('Open', 1), ('Done', 1)]
    """
    if list(dict.fromkeys(lines)) == last_copies(lines):
        return [(line, 1) for line in lines]
    times: Counter[str] = Counter()
    sayings = []
    for line, run in groupby(lines):
        times[line] += 1
        sayings += [(line, times[line]) for _ in run]
    return sayings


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
