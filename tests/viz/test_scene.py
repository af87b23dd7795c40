from support import entity, graph, relation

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
