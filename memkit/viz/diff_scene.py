"""A diff as a scene: what changed, in its neighbourhood."""

from memkit.analysis.diff import Diff, changed_relations, changes_of, headline
from memkit.graph.graph import contents_of
from memkit.viz.scene import Node, Scene


def of_diff(difference: Diff) -> Scene:
    old, new = contents_of(difference.old), contents_of(difference.new)
    renames = difference.renames
    former = {target: source for source, target in renames.items()}

    def role(name: str, touched: bool) -> str:
        was, now = former.get(name, name) in old.first_row, name in new.first_row
        if was != now:
            return "added" if now else "removed"
        return "missing" if not now else "changed" if touched else "unchanged"

    def label(name: str) -> str:
        name = renames.get(name, name)
        return f"{name} (was {former[name]})" if name in former else name

    touched = dict.fromkeys(c.subject for c in changes_of(difference) if c.kind != "relation")
    edges = {r.triple(): "relation" for r in new.relations_touching(touched)}
    remaining = {r.triple() for r in new.relations}
    for lost, gained in changed_relations(difference):
        if lost:
            edges[lost] = "relation" if lost in remaining else "removed"
        if gained:
            edges[gained] = "added"
    names = [*touched, *(renames.get(name, name) for edge in edges for name in edge[:2])]
    nodes = {label(name): Node(new.type_of(name), role(name, name in touched)) for name in names}
    drawn = {(label(a), label(b), kind): style for (a, b, kind), style in edges.items()}
    return Scene("What changed", headline(difference), nodes, drawn)
