"""Pure edits that lose nothing: repair, reword, rename, merge and combine."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace as replace_field

from msgspec.structs import replace
from rapidfuzz import process

from memkit.analysis.check.finding import PLACEHOLDER_CAVEAT
from memkit.analysis.check.lookalikes import intended_entities
from memkit.bulk import collector_paused
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import MERGED_FROM, Entity, Json, Relation
from memkit.text.jsontext import comparable, to_json
from memkit.text.secrets import masked
from memkit.text.words import count, quoted, shorten

UNKNOWN_TYPE, UNKNOWN_RELATION, PLACEHOLDER_TYPE = "unknown", "related_to", "placeholder"


def repair(graph: Graph, *, placeholders: bool = True) -> Graph:
    """Do what is safe: join entities of identical name, drop exact repeats, fill missing types."""
    return repair_and_report(graph, placeholders)[0]


def repair_and_report(graph: Graph, placeholders: bool) -> tuple[Graph, list[str]]:
    """Repair a graph, and say what was done in a sentence for each kind of step."""
    contents = contents_of(graph)
    incomplete = {note.line for note in contents.notes if note.code == "missing-field"}
    with collector_paused():
        entities, relations = _joined_entities(contents), list(contents.relations)
        filled = 0
        for row, entity in enumerate(entities):
            if not entity.entity_type and entity.line in incomplete:
                entities[row], filled = replace(entity, entity_type=UNKNOWN_TYPE), filled + 1
        for row, relation in enumerate(relations):
            if not relation.relation_type and relation.line in incomplete:
                relations[row] = replace(relation, relation_type=UNKNOWN_RELATION)
                filled += 1
        relations = _joined_relations(relations)
    intended = intended_entities(contents)
    undefined = [name for name in contents.undefined if name not in intended and placeholders]
    entities += [Entity(name, PLACEHOLDER_TYPE, ()) for name in undefined]
    repaired = contents.changed(entities, relations)

    joined = sum(len(rows) + 1 for rows in contents.repeated_rows.values())
    repeated_texts = contents.observation_count - repaired.observation_count
    steps = [
        ("Joined {} with another of the same name.", joined, "entity"),
        ("Dropped {}.", repeated_texts, "repeated observation"),
        ("Dropped {}.", len(contents.relations) - len(relations), "repeated relation"),
        ("Filled {}.", filled, "missing type"),
        (f"Added {{}}. {PLACEHOLDER_CAVEAT}", len(undefined), "placeholder"),
    ]
    report = [sentence.format(count(number, noun)) for sentence, number, noun in steps if number]
    return graph if not report and contents.is_in_reference_format else graph_of(repaired), report


def reword(graph: Graph, entity: str, old: str, new: str) -> Graph:
    """Replace the text of one observation, where it stands."""
    contents = contents_of(graph)
    for text in (entity, old, new):
        if not isinstance(text, str):
            raise UsageError(f"reword takes a name and two texts, not {shorten(repr(text))}.")
    if entity not in contents.first_row:
        raise UsageError(f"No entity is named {quoted(entity)}. Names are exact; see .entities.")
    if old not in (texts := contents.observations_of(entity)):
        nearest = process.extractOne(old, texts)
        hint = f"The nearest is {quoted(masked(nearest[0]), 200)}." if nearest else "It has none."
        raise UsageError(f"{quoted(entity)} has no observation {quoted(masked(old))}. {hint}")
    entities = list(contents.entities)
    for row in contents.rows_named(entity):
        if old in entities[row].observations:
            entities[row] = _reworded(entities[row], old, new)
    return graph_of(contents.changed(entities))


def _reworded(entity: Entity, old: str, new: str) -> Entity:
    """If the entity already says `new`, the two become one observation."""
    pairs = entity.described_observations()
    places = [place for place, (text, _) in enumerate(pairs) if text in (old, new)]
    pairs[places[0]] = new, _joined_fields([pairs[place][1] for place in places])
    return entity.with_observations(p for place, p in enumerate(pairs) if place not in places[1:])


def rename(graph: Graph, old: str, new: str) -> Graph:
    """Rename an entity, or correct an undefined endpoint, in every record that has the name."""
    contents = contents_of(graph)
    _require_known(contents, [old], new)
    if old != new and old in contents.first_row and new in contents.first_row:
        raise UsageError(
            f"An entity is already named {quoted(new)}. To join the two, use memkit.merge."
        )
    entities = [replace(e, name=new) if e.name == old else e for e in contents.entities]
    return graph_of(contents.changed(entities, _rewired(contents, {old}, new)))


def merge(graph: Graph, names: Iterable[str], into: str | None = None) -> Graph:
    """Join entities into one, by default the first, with all their observations and relations.

    `into` may be one of them, another entity or a new name. A relation between two of them
    becomes a loop.
    """
    contents = contents_of(graph)
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise UsageError("There is nothing to merge. Pass the names to join.")
    into = names[0] if into is None else into
    _require_known(contents, names, into)
    rows = [row for name in dict.fromkeys([into, *names]) for row in contents.rows_named(name)]
    entities: list[Entity | None] = list(contents.entities)
    for row in rows:
        entities[row] = None
    if rows:
        entities[rows[0]] = replace(_join([contents.entities[row] for row in rows]), name=into)
    return graph_of(contents.changed(filter(None, entities), _rewired(contents, set(names), into)))


def combine(*graphs: Graph) -> Graph:
    """One graph with all that these hold, as for stranded copies. The first wins any conflict."""
    first, *others = [contents_of(graph) for graph in graphs] or [Contents()]
    entities = [replace(e, line=None) for other in others for e in other.entities]
    relations = [replace(r, line=None) for other in others for r in other.relations]
    foreign = {to_json(r.fields): r for part in (first, *others) for r in part.foreign}
    combined = first.changed(
        _joined_entities(Contents((*first.entities, *entities))),
        _joined_relations([*first.relations, *relations]),
    )
    notes = first.notes + tuple(n._replace(line=None) for other in others for n in other.notes)
    return graph_of(replace_field(combined, foreign=tuple(foreign.values()), notes=notes))


def _require_known(contents: Contents, names: Iterable[str], new: str) -> None:
    for name in (*names, new):
        if not isinstance(name, str):
            raise UsageError(f"A name must be text, not {name!r}.")
    for name in names:
        if name not in contents.first_row and name not in contents.relation_rows:
            raise UsageError(f"Nothing is named {quoted(name)}. Names are exact; see .entities.")


def _rewired(contents: Contents, old: Collection[str], new: str) -> list[Relation]:
    def moved(name: str) -> str:
        return new if name in old else name

    relations = (
        replace(r, source=moved(r.source), target=moved(r.target)) for r in contents.relations
    )
    return _joined_relations(relations, only_touching=new)


def _joined_entities(contents: Contents) -> list[Entity]:
    entities, repeats = contents.entities, contents.repeated_rows
    return [
        _join([entities[each] for each in (row, *repeats.get(name, ()))])
        for name, row in contents.first_row.items()
    ]


def _join(group: Sequence[Entity]) -> Entity:
    first = group[0]
    if len(group) == 1 and len(set(first.observations)) == len(first.observations):
        return first
    details = defaultdict(list)
    for entity in group:
        for text, fields in entity.described_observations():
            details[text].append(fields)
    extra = _joined_fields([{"name": e.name, **_type_field(e), **e.own_extra()} for e in group])
    del extra["name"]
    entity_type = extra.pop("entityType", "")
    joined = replace(first, entity_type=entity_type, extra=extra or None, keys=None)
    return joined.with_observations((text, _joined_fields(each)) for text, each in details.items())


def _type_field(entity: Entity) -> Json:
    return {"entityType": entity.entity_type} if entity.entity_type else {}


def _joined_relations(
    relations: Iterable[Relation], only_touching: str | None = None
) -> list[Relation]:
    firsts: dict[Hashable, Relation] = {}
    repeats = defaultdict(list)
    for r in relations:
        key = r.triple() if only_touching in (None, r.source, r.target) else id(r)
        if firsts.setdefault(key, r) is not r:
            repeats[key].append(r)
    for key, later in repeats.items():
        extra = _joined_fields([r.extra or {} for r in (firsts[key], *later)])
        firsts[key] = replace(firsts[key], extra=extra or None, keys=None)
    return list(firsts.values())


def _joined_fields(records: Sequence[Json]) -> Json:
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
            overruled |= {to_json(loser): loser} if loser != {} else {}
    return joined | {MERGED_FROM: list(overruled.values())} if overruled else joined
