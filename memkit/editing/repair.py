"""`repair`: the changes that are safe without asking."""

from msgspec.structs import replace

from memkit.checks.lookalikes import intended_entities
from memkit.errors import ConflictError
from memkit.graph.graph import RESOLVE, Graph, require_graph
from memkit.graph.joining import join_repeated_names, join_repeated_relations
from memkit.graph.records import Entity
from memkit.large_inputs import collector_paused
from memkit.text.wording import count

UNKNOWN_TYPE, UNKNOWN_RELATION, PLACEHOLDER_TYPE = "unknown", "related_to", "placeholder"
_TAKES_THE_NAME = (
    "A placeholder takes the name, so a server will skip the agent's later create_entities for it."
)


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
    return repair_and_report(graph, placeholders)[0]


@collector_paused()
def repair_and_report(graph: Graph, placeholders: bool) -> tuple[Graph, list[str]]:
    """Repair a graph, and say what was done in a sentence for each kind of step."""
    require_graph(graph)
    if graph.has_conflict_markers:
        raise ConflictError(f"The memory has git's conflict markers. {RESOLVE}")
    incomplete = {note.line for note in graph.note_records if note.code == "missing-field"}
    entities, relations = join_repeated_names(graph), list(graph.relation_records)
    filled = 0
    for row, entity in enumerate(entities):
        if not entity.entity_type and entity.line in incomplete:
            entities[row] = replace(entity, entity_type=UNKNOWN_TYPE)
            filled += 1
    for row, relation in enumerate(relations):
        if not relation.relation_type and relation.line in incomplete:
            relations[row] = replace(relation, relation_type=UNKNOWN_RELATION)
            filled += 1
    relations = join_repeated_relations(relations)
    undefined = []
    if placeholders:
        intended = intended_entities(graph)
        undefined = [name for name in graph.undefined if name not in intended]
    entities += [Entity(name, PLACEHOLDER_TYPE, ()) for name in undefined]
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
