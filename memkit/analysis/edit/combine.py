"""`combine`: one graph from several."""

from dataclasses import replace as replace_field

from msgspec.structs import replace

from memkit.analysis.edit.joining import join_repeated_names, join_repeated_relations
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.text.jsontext import to_json


def combine(*graphs: Graph) -> Graph:
    """One graph with all that these hold, as for stranded copies. The first wins any conflict."""
    first, *others = [contents_of(graph) for graph in graphs] or [Contents()]
    entities = [replace(e, line=None) for other in others for e in other.entities]
    relations = [replace(r, line=None) for other in others for r in other.relations]
    foreign = {to_json(r.fields): r for part in (first, *others) for r in part.foreign}
    combined = first.changed(
        join_repeated_names(Contents((*first.entities, *entities))),
        join_repeated_relations([*first.relations, *relations]),
    )
    notes = first.notes + tuple(n._replace(line=None) for other in others for n in other.notes)
    return graph_of(replace_field(combined, foreign=tuple(foreign.values()), notes=notes))
