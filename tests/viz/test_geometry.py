from memkit.graph.records import RelationFact
from memkit.viz import geometry


def test_an_edge_bends_around_a_node_in_its_way():
    edge = RelationFact("A", "C", "uses")
    centres = {"A": (0, 0), "B": (100, 0), "C": (200, 0)}
    path = geometry.route_all({edge: 0}, centres, dict.fromkeys(centres, (30, 16)), straight=())[
        edge
    ]
    assert (abs(path - centres["B"]) > (15, 8)).any(axis=1).all()
