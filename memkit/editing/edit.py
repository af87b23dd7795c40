"""Direct edits: `reword`, `rename` and `merge` for what the user names, and the safe `repair`."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace
from rapidfuzz import process

from memkit.errors import ConflictError, UsageError
from memkit.graph.graph import RESOLVE, Graph, require_graph
from memkit.graph.joining import (
    join_entities,
    join_fields,
    join_repeated_names,
    join_repeated_relations,
)
from memkit.graph.lookalikes import intended_entities
from memkit.graph.records import Entity, Relation
from memkit.text.wording import count, quoted, shorten

_UNKNOWN_TYPE, _UNKNOWN_RELATION, _PLACEHOLDER_TYPE = "unknown", "related_to", "placeholder"
_TAKES_THE_NAME = (
    "A placeholder takes the name, so a server will skip the agent's later create_entities for it."
)


def reword(graph: Graph, entity: str, old: str, new: str) -> Graph:
    """Change the text of one observation, keeping its place and its extra fields.

    Parameters
    ----------
    graph : Graph
        The memory.
    entity : str
        The entity's exact name.
    old : str
        The whole text of the observation.
    new : str
        Its new text. If the entity already has that, the two become one.

    Returns
    -------
    Graph
        A new graph. It remembers the file, foreign records and unread text of the old one.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> new = memkit.reword(g, "Partial refunds", "Status: Open", "Status: Done")
    >>> print(memkit.diff(g, new))
    Changed 1 observation.
    ~ observation Partial refunds: Status: Open => Status: Done
    """
    require_graph(graph)
    for text in (entity, old, new):
        if not isinstance(text, str):
            raise UsageError(f"reword takes a name and two texts, not {shorten(repr(text))}.")
    if entity not in graph.first_row:
        raise UsageError(
            f"No entity is named {graph.quoted(entity)}. Names are exact; see .entities."
        )
    if old not in (texts := graph.observations_of(entity)):
        nearest = process.extractOne(old, texts)
        hint = f"The nearest is {graph.quoted(nearest[0], 200)}." if nearest else "It has none."
        raise UsageError(f"{graph.quoted(entity)} has no observation {quoted(old)}. {hint}")
    entities = list(graph.entity_records)
    for row in graph.rows_named(entity):
        if old in entities[row].observations:
            entities[row] = _reworded(entities[row], old, new)
    return graph.changed(entities)


def rename(graph: Graph, old: str, new: str) -> Graph:
    """Rename an entity, or correct an undefined name, in every record that has it.

    Parameters
    ----------
    graph : Graph
        The memory.
    old : str
        The exact name of an entity, or a name that only relations mention.
    new : str
        The new name. If two entities would then share it, use `merge` instead.

    Returns
    -------
    Graph
        A new graph. It remembers the file, foreign records and unread text of the old one.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.rename(memkit.example("fixture"), "FixtureGuide", "Guide")
    >>> g.relations.target.tolist()
    ['Guide']
    """
    require_graph(graph)
    _require_known(graph, [old], new)
    if old != new and old in graph.first_row and new in graph.first_row:
        raise UsageError(
            f"An entity is already named {quoted(new)}. To join the two, use memkit.merge."
        )
    entities = [replace(e, name=new) if e.name == old else e for e in graph.entity_records]
    return graph.changed(entities, _rewired(graph, {old}, new))


def merge(graph: Graph, names: Iterable[str], into: str | None = None) -> Graph:
    """Join entities that are one thing, with all their observations and relations.

    A relation between two of them becomes a loop. Where their types or extra fields differ, the
    first wins and the others are kept in the extra field `mergedFrom`.

    Parameters
    ----------
    graph : Graph
        The memory.
    names : iterable of str
        The exact names of the entities.
    into : str, optional
        One of them, another entity or a new name. By default, the first.

    Returns
    -------
    Graph
        A new graph. It remembers the file, foreign records and unread text of the old one.

    Examples
    --------
    >>> import memkit
    >>> memkit.merge(memkit.example(), ["ledger", "ledger-db"])
    <Graph: 66 entities, 128 observations, 69 relations>
    """
    require_graph(graph)
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise UsageError("There is nothing to merge. Pass the names to join.")
    into = names[0] if into is None else into
    _require_known(graph, names, into)
    members = dict.fromkeys([into, *names])
    rows = [row for name in members for row in graph.rows_named(name)]
    entities: list[Entity | None] = list(graph.entity_records)
    for row in rows:
        entities[row] = None
    if rows:
        joined = join_entities(*map(graph.entities_named, members))
        entities[rows[0]] = replace(joined, name=into)
    return graph.changed(filter(None, entities), _rewired(graph, set(names), into))


def repair(graph: Graph, *, placeholders: bool = False) -> Graph:
    """Make the changes that are safe without asking.

    Entities of identical name are joined, missing types are filled, and exact repeats are dropped,
    except a return to an earlier line, as in "Open, Done, Open". Names that only look alike are
    left alone.

    Parameters
    ----------
    graph : Graph
        The memory.
    placeholders : bool
        Add an empty entity for each name that only relations mention, unless `check` takes it for a
        misspelling. A placeholder takes the name, so a server will skip the agent's later
        create_entities for it.

    Returns
    -------
    Graph
        The repaired graph, or `graph` itself if nothing needs repair.

    Raises
    ------
    ConflictError
        If the graph's file has git's conflict markers.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.repair(memkit.example("damaged"))
    >>> "error" in set(memkit.check(g).severity)
    False
    """
    return repair_and_report(require_graph(graph), placeholders)[0]


def repair_and_report(graph: Graph, placeholders: bool) -> tuple[Graph, list[str]]:
    """Repair a graph, and say what was done in a sentence for each kind of step."""
    if graph.has_conflict_markers:
        raise ConflictError(f"The memory has git's conflict markers. {RESOLVE}")
    incomplete = {note.line for note in graph.note_records if note.code == "missing-field"}
    entities, relations = join_repeated_names(graph), list(graph.relation_records)
    filled = 0
    for row, entity in enumerate(entities):
        if not entity.entity_type and entity.line in incomplete:
            entities[row] = replace(entity, entity_type=_UNKNOWN_TYPE)
            filled += 1
    for row, relation in enumerate(relations):
        if not relation.relation_type and relation.line in incomplete:
            relations[row] = replace(relation, relation_type=_UNKNOWN_RELATION)
            filled += 1
    relations = join_repeated_relations(relations)
    undefined = []
    if placeholders:
        intended = intended_entities(graph)
        undefined = [name for name in graph.undefined if name not in intended]
    entities += [Entity(name, _PLACEHOLDER_TYPE, ()) for name in undefined]
    repaired = graph.changed(entities, relations)

    joined = sum(len(rows) + 1 for rows in graph.repeated_rows.values())
    repeated_texts = graph.observation_count - repaired.observation_count
    steps = [
        ("Joined {} with another of the same name.", joined, "entity"),
        ("Dropped {}.", repeated_texts, "repeated observation"),
        ("Dropped {}.", len(graph.relation_records) - len(relations), "repeated relation"),
        ("Filled {}.", filled, "missing type"),
        ("Added {}. " + _TAKES_THE_NAME, len(undefined), "placeholder"),
    ]
    report = [sentence.format(count(number, noun)) for sentence, number, noun in steps if number]
    return graph if not report and graph.is_in_reference_format else repaired, report


def _reworded(entity: Entity, old: str, new: str) -> Entity:
    """If the entity already says `new`, the two become one, where the later of them stood."""
    pairs = entity.described_observations()
    *earlier, last = [place for place, (text, _) in enumerate(pairs) if text in (old, new)]
    pairs[last] = new, join_fields([pairs[place][1] for place in (*earlier, last)])
    return entity.with_observations(p for place, p in enumerate(pairs) if place not in earlier)


def _require_known(graph: Graph, names: Iterable[str], new: str) -> None:
    graph.require_known(names)
    if not isinstance(new, str):
        raise UsageError(f"A name must be text, not {new!r}.")


def _rewired(graph: Graph, old: Collection[str], new: str) -> list[Relation]:
    def moved(name: str) -> str:
        return new if name in old else name

    relations = (
        replace(r, source=moved(r.source), target=moved(r.target)) for r in graph.relation_records
    )
    return join_repeated_relations(relations, only=lambda r: new in (r.source, r.target))
