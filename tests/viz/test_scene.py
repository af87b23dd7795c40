from itertools import combinations

from support import entity, graph, relation

import memkit
from memkit.viz import scene


def scene_of(*triples):
    names = sorted({name for source, _, target in triples for name in (source, target)})
    g = graph(*map(entity, names), *(relation(*triple) for triple in triples))
    return scene.of_graph(g)


def test_every_pair_keeps_a_relation_before_any_keeps_two():
    core = scene_of("ArB", "AsB", "AtB", "BrC").core(most_nodes=3, most_edges=2)
    assert [edge.names for edge in core.edges] == [("A", "B"), ("B", "C")]


def test_only_an_entity_with_many_relations_is_a_hub():
    nodes = scene_of("ArB", "ArC", "ArD", "ArE").nodes
    assert [name for name, node in nodes.items() if node.role == "hub"] == ["A"]


def test_a_fold_is_in_the_topic_of_its_hit():
    groups = [[f"{word} {n}" for n in range(8)] for word in ("tea", "rail")]
    links = [relation(a, "r", b) for names in groups for a, b in combinations(names, 2)]
    links += [relation("tea 0", "r", f"rail {n}") for n in range(6)]
    links += [relation(f"tea {n}", "r", "pot") for n in range(8)]
    g = graph(*(entity(name) for names in groups for name in names), entity("pot"), *links)
    whole = scene.of_result(memkit.search(g, "tea"))
    assert len(whole.by_topic()) == 2
    (names,) = whole.folded().by_topic().values()
    assert {"tea 0", "rail 0"} <= set(names)
