"""`combine`: one graph from several."""

import warnings
from dataclasses import replace

from msgspec import structs

from memkit.editing.merging.three_way import conflicts_in, merge_versions
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.joining import join_repeated_names, join_repeated_relations
from memkit.text.jsontext import to_json
from memkit.text.wording import count


def combine(*graphs: Graph, base: Graph | None = None) -> Graph:
    """Make one graph of several: stranded copies of a memory, or two branches of it.

    Without `base`, the result has everything that any of them contains. With it, the two graphs are
    merged fact by fact: what either side added stays, and what either side deleted stays deleted.

    Parameters
    ----------
    *graphs : Graph
        Without `base`, entities of one name are joined as `merge` joins them, so the first wins a
        conflict. With `base` there must be two, ours and theirs.
    base : Graph, optional
        The version that both sides started from.

    Returns
    -------
    Graph
        The result, with foreign records and unread text. It remembers the first graph's file.

    Warns
    -----
    MemkitWarning
        If one side deleted what the other added to, or each gave a type or a field a new value. The
        data is kept, and `.notes` has a row with the code "merge-conflict" for each such case.

    Examples
    --------
    >>> import memkit
    >>> memkit.combine(memkit.example(), memkit.example("fixture")).entities.name.size
    69
    >>> base = memkit.example()
    >>> ours = memkit.tools.delete_entities(base, ["Tidepool"]).graph
    >>> theirs = memkit.reword(base, "Partial refunds", "Status: Open", "Status: Done")
    >>> print(memkit.diff(ours, memkit.combine(ours, theirs, base=base)))
    Changed 1 observation.
    ~ observation Partial refunds: Status: Open => Status: Done
    """
    if base is None:
        return _with_origins(_union(graphs), graphs)
    if len(graphs) != 2:
        raise UsageError(f"With base=, pass two graphs, ours and theirs, not {len(graphs)}.")
    merged = merge_versions(require_graph(base), *map(require_graph, graphs))
    if conflicts := conflicts_in(merged):
        message = f"The merge has {count(len(conflicts), 'conflict')}; see .notes. {conflicts[0]}"
        warnings.warn(message, MemkitWarning, stacklevel=2)
    return _with_origins(merged, graphs)


def _with_origins(combined: Graph, graphs: tuple[Graph, ...]) -> Graph:
    """Let `save` replace any version of a file that went into the result."""
    digests = {digest for graph in graphs for digest in require_graph(graph).source.came_from()}
    return combined.with_source(digests=digests)


def _union(graphs: tuple[Graph, ...]) -> Graph:
    first, *others = [require_graph(graph) for graph in graphs] or [Graph()]
    copies = [
        Graph(tuple(structs.replace(e, line=None) for e in other.entity_records))
        for other in others
    ]
    relations = [structs.replace(r, line=None) for other in others for r in other.relation_records]
    foreign = {to_json(r.fields): r for part in (first, *others) for r in part.foreign}
    combined = first.changed(
        join_repeated_names(first, *copies),
        join_repeated_relations([*first.relation_records, *relations]),
    )
    notes = first.note_records + tuple(
        n._replace(line=None) for other in others for n in other.note_records
    )
    return replace(combined, foreign=tuple(foreign.values()), note_records=notes)
