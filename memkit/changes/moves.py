"""Showing a merge as facts that move, and not as facts that are removed and added."""

from collections.abc import Iterator, Mapping

from memkit.changes.differences import Change
from memkit.graph.contents import Contents
from memkit.text.wording import arrow


def with_moves(
    changes: list[Change], old: Contents, new: Contents, new_names: Mapping[str, str]
) -> Iterator[Change]:
    """Replace the removal and the addition of each fact of a merged entity by one move."""
    moves, arrivals = {}, set()
    for name, target in new_names.items():
        for row in old.rows_named(name):
            key = "entity", name, old.entities[row].entity_type
            moves[key] = Change("merged", "entity", name, None, None, f"into {target}")
        for text in set(old.observations_of(name)) & set(new.observations_of(target)):
            move = Change("moved", "observation", name, text, text, f"to {target}")
            moves["observation", name, text] = move
            arrivals.add(("observation", target, text))
    triples = {r.triple() for r in new.relations_touching(set(new_names.values()))}
    for r in old.relations_touching(new_names):
        source, target = (new_names.get(end, end) for end in (r.source, r.target))
        kind = r.relation_type
        if (source, target, kind) in triples:
            before, after = arrow(r.source, kind, r.target), arrow(source, kind, target)
            move = Change("moved", "relation", before, kind, kind, f"to {after}")
            moves["relation", before, kind] = move
            arrivals.add(("relation", after, kind))
    for c in changes:
        if c.change == "removed":
            yield moves.get((c.kind, c.subject, c.old or ""), c)
        elif c.change != "added" or (c.kind, c.subject, c.new) not in arrivals:
            yield c
