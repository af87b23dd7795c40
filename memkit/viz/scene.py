"""What is to be drawn, free of coordinates and of any renderer.

An `of_...` function makes the scene of one kind of result, by giving each node and edge a role.
A scene also knows which of its nodes matter most, so that a large one can be cut to its core.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memkit.changes.diff import (
    Diff,
)
from memkit.graph.graph import Graph
from memkit.graph.records import RelationFact
from memkit.graph.summary import headline, topics_of
from memkit.graph.topics import UNRELATED
from memkit.retrieval.rank import Ranking
from memkit.retrieval.subgraph import Subgraph
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted
from memkit.viz.styles import Appearance

# When not all can be drawn or named, roles with a lower number come first.
_PRIORITY = {"hit": 0, "added": 0, "removed": 0, "changed": 0, "faded": 2, "unchanged": 2}
_MOST_HUBS, _LEAST_HUB_DEGREE = 12, 4
#: A fan of this many nodes is folded.
LEAST_FAN = 6
#: A type that this share of the relations have is said once, if there are this many of it.
USUAL_SHARE, LEAST_USUAL = 0.8, 5


class Node(NamedTuple):
    #: None for a name that no entity has.
    entity_type: str | None
    #: A key of `styles.NODES`.
    role: str
    #: In a diff, the name that it had before.
    former_name: str | None = None
    #: For a folded fan, how many entities it stands for.
    fan_size: int = 0


@dataclass(frozen=True)
class Scene:
    title: str
    caption: str
    nodes: dict[str, Node]
    #: Each distinct relation, with a key of `styles.EDGES`.
    edges: dict[RelationFact, str]
    #: The graph that it is a picture of.
    graph: Graph
    #: Knows the secrets of that graph, and in a diff those of the old one too.
    mask: Masker
    appearance: Appearance = field(default_factory=Appearance)
    #: The type that nearly all relations have, and the legend's words for that.
    usual_type: str | None = None
    usual_remark: str = ""

    def styled(self, appearance: Appearance) -> "Scene":
        """Return the scene as it is drawn: with its colours, every text masked, in the same order.

        Until then names are as they are stored, which is how the user's arguments give them.
        """
        mask = self.mask
        if not mask.has_seen_any:
            return replace(self, appearance=appearance)
        return Scene(
            title=mask(self.title),
            caption=mask(self.caption),
            nodes=dict(mask.within(list(self.nodes.items()))),
            edges=dict(mask.within(list(self.edges.items()))),
            graph=self.graph.masked_by(mask),
            mask=mask,
            appearance=appearance.masked_by(mask),
        )

    def _degrees(self) -> Counter[str]:
        return Counter(name for edge in self.edges for name in set(edge.names))

    def by_importance(self) -> list[str]:
        """List the names: hits and changes first, then by degree and by number of observations."""
        degree = self._degrees()

        def rank(name: str) -> tuple[int, int, int]:
            priority = _PRIORITY.get(self.nodes[name].role, 1)
            return priority, -degree[name], -len(self.graph.observations_of(name))

        return sorted(self.nodes, key=rank)

    def is_focus(self, name: str) -> bool:
        """Tell whether the picture is about this node: it is a hit, or it changed."""
        return _PRIORITY.get(self.nodes[name].role) == 0

    def by_topic(self) -> dict[str, list[str]]:
        """Group the names, largest topic first. A missing entity or a fold joins a neighbour."""
        folds = {name for name, node in self.nodes.items() if node.fan_size}
        topic_of = {n: topic for n, topic in topics_of(self.graph).items() if n not in folds}
        for source, target, _ in self.edges:
            for name, other in ((source, target), (target, source)):
                if other in topic_of:
                    topic_of.setdefault(name, topic_of[other])
        groups = defaultdict(list)
        for name in self.by_importance():
            groups[topic_of.get(name, UNRELATED)].append(name)
        return dict(sorted(groups.items(), key=lambda item: (item[0] == UNRELATED, -len(item[1]))))

    def with_hubs(self) -> "Scene":
        """Give the role "hub" to the few entities that have clearly more relations than most."""
        degree = self._degrees()
        least = max(_LEAST_HUB_DEGREE, 1.5 * degree.total() / max(1, len(degree)))
        hubs = [name for name in self.by_importance()[:_MOST_HUBS] if degree[name] >= least]
        marked = {
            n: self.nodes[n]._replace(role="hub") for n in hubs if self.nodes[n].role == "entity"
        }
        return replace(self, nodes=self.nodes | marked)

    def fans(self) -> dict[str, list[str]]:
        """Give each hit the outside entities that only it leads to, if there are many."""
        neighbours = defaultdict(set)
        for edge, role in self.edges.items():
            if role == "boundary":
                neighbours[edge.source].add(edge.target)
                neighbours[edge.target].add(edge.source)
        fans = defaultdict(list)
        for name, others in neighbours.items():
            if self.nodes[name].role == "outside" and len(others) == 1:
                fans[others.pop()].append(name)
        return {hit: fan for hit, fan in fans.items() if len(fan) >= LEAST_FAN}

    def folded(self) -> "Scene":
        """Make each fan one node, under its first name, with one line for each direction."""
        fans = self.fans().values()
        fold_of = {name: fan[0] for fan in fans for name in fan}
        nodes = {name: node for name, node in self.nodes.items() if name not in fold_of}
        nodes |= {fan[0]: Node(None, "folded", fan_size=len(fan)) for fan in fans}
        edges = {e: role for e, role in self.edges.items() if fold_of.keys().isdisjoint(e.names)}
        bundles = Counter(
            tuple(fold_of.get(n, n) for n in edge.names) for edge in self.edges if edge not in edges
        )
        for (source, target), size in bundles.items():
            line = RelationFact(source=source, target=target, relation_type=count(size, "relation"))
            edges[line] = "boundary"
        return replace(self, nodes=nodes, edges=edges)

    def with_usual_type(self) -> "Scene":
        """Note the type that nearly all relations have, so that no line need be labelled so."""
        types = Counter(e.relation_type for e, role in self.edges.items() if role != "faded")
        for usual, number in types.most_common(1):
            if usual and number >= max(LEAST_USUAL, USUAL_SHARE * types.total()):
                remark = f"{number:,} of {types.total():,} relations are {quoted(usual)}"
                return replace(self, usual_type=usual, usual_remark=remark)
        return self

    def over(self, backdrop: "Scene") -> "Scene":
        """This scene with the rest of `backdrop` faded behind it."""
        nodes = {name: node._replace(role="faded") for name, node in backdrop.nodes.items()}
        edges = dict.fromkeys(backdrop.edges, "faded")
        return replace(self, nodes=nodes | self.nodes, edges=edges | self.edges)

    def only(self, names: Iterable[str]) -> "Scene":
        kept = set(names)
        return replace(
            self,
            nodes={name: node for name, node in self.nodes.items() if name in kept},
            edges={e: role for e, role in self.edges.items() if kept.issuperset(e.names)},
        )

    def core(self, most_nodes: int, most_edges: int) -> "Scene":
        """The most connected part, grown outwards from the most important nodes."""
        part = self if len(self.nodes) <= most_nodes else self.only(self._grown(most_nodes))
        if len(part.edges) <= most_edges:
            return part
        # Keep one relation for every pair of nodes before keeping any parallel ones.
        bundle: Counter[frozenset[str]] = Counter()
        rank = {}
        for edge, role in part.edges.items():
            bundle[frozenset(edge.names)] += 1
            rank[edge] = role == "faded", bundle[frozenset(edge.names)]
        kept = sorted(rank, key=rank.__getitem__)[:most_edges]
        return replace(part, edges={edge: part.edges[edge] for edge in kept})

    def _grown(self, size: int) -> set[str]:
        order = self.by_importance()
        rank = {name: index for index, name in enumerate(order)}
        neighbours = defaultdict(list)
        for source, target, _ in self.edges:
            neighbours[source].append(rank[target])
            neighbours[target].append(rank[source])
        focus = [rank[n] for n in order[: size * 2 // 3] if self.is_focus(n)]
        kept: set[str] = set()
        frontier, seeds = focus, iter(range(len(order)))
        while len(kept) < size:
            name = order[heapq.heappop(frontier) if frontier else next(seeds)]
            if name not in kept:
                kept.add(name)
                for neighbour in neighbours[name]:
                    heapq.heappush(frontier, neighbour)
        return kept


def of_graph(graph: Graph) -> Scene:
    nodes = {name: Node(graph.type_of(name), "entity") for name in graph.first_row}
    nodes |= dict.fromkeys(graph.undefined, Node(None, "missing"))
    edges = {relation.triple(): "relation" for relation in graph.relation_records}
    # The file's name may be what was redacted.
    is_redacted = any(note.code == "redacted" for note in graph.note_records)
    title = "Memory graph" if is_redacted else graph.source.name
    return Scene(title, caption_of(graph), nodes, edges, graph, graph.mask).with_hubs()


def of_result(result: Subgraph, *, with_hidden: bool = False) -> Scene:
    whole, selection = result.graph, result.selection
    roles = {"hit": result.hits, "outside": result.outside, "missing": result.missing}
    nodes = {name: Node(whole.type_of(name), role) for role in roles for name in roles[role]}
    edges = {
        r.triple(): "inside" if nodes[r.source].role == nodes[r.target].role else "boundary"
        for r in selection.relations
    }
    for relation in selection.hidden if with_hidden else []:
        edges[relation.triple()] = "hidden"
        for name in relation.source, relation.target:
            nodes.setdefault(name, Node(whole.type_of(name), "faded"))
    caption = f"{heading_of(result)}: {result.tally}"
    return Scene(result.title, caption, nodes, edges, whole, whole.mask)


def of_diff(difference: Diff) -> Scene:
    old, new = difference.old, difference.new
    renames = difference.renames
    former = {target: source for source, target in renames.items()}

    def role(name: str, touched: bool) -> str:
        # A relation that a rename left behind still uses the old name, which is now undefined.
        was = name in former or (name in old.first_row and name not in renames)
        now = name in new.first_row
        if was != now:
            return "added" if now else "removed"
        return "missing" if not now else "changed" if touched else "unchanged"

    touched = dict.fromkeys(c.subject for c in difference.rows if c.kind != "relation")
    edges = {r.triple(): "relation" for r in new.relations_touching([*touched, *renames])}
    remaining = {r.triple() for r in new.relation_records}
    for lost, gained in difference.changed_relations:
        if lost in remaining:
            edges[lost] = "relation"
        elif lost:
            edges.setdefault(lost.renamed(renames), "removed")
        if gained:
            edges[gained] = "added"
    names = [*touched, *(name for edge in edges for name in edge.names)]
    nodes = {n: Node(new.type_of(n), role(n, n in touched), former.get(n)) for n in names}
    return Scene("What changed", difference.headline, nodes, edges, new, difference.mask)


def caption_of(graph: Graph) -> str:
    """Give the counts, and the reason if there are fewer nodes than entities."""
    if len(graph.first_row) == len(graph.entity_records):
        return headline(graph)
    nodes = count(len(graph.first_row), "node")
    return f"{headline(graph)}. Names repeat, so the entities make {nodes}"


def heading_of(result: Subgraph) -> str:
    return f"Ranked by {result.by}" if isinstance(result, Ranking) else f"Model of {result.server}"
