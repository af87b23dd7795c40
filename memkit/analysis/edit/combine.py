"""`combine`: one graph from several."""

from dataclasses import replace as replace_field

from msgspec.structs import replace

from memkit.analysis.edit.joining import join_repeated_names, join_repeated_relations
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.text.jsontext import to_json


def combine(*graphs: Graph) -> Graph:
    """Make one graph of everything that several hold, such as stranded copies of a memory.

    Parameters
    ----------
    *graphs : Graph
        Entities of one name are joined as `merge` joins them, so the first wins a conflict.

    Returns
    -------
    Graph
        The union, with every graph's foreign records. It remembers the first graph's file.

    Examples
    --------
    >>> import memkit
    >>> memkit.combine(memkit.example(), memkit.example("fixture")).entities.name.size
    69
    """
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
