import json

import matplotlib.pyplot as plt
import pytest
from support import AWKWARD, entity, graph, relation

import memkit
from memkit.viz.explorer import canvas_data

TEAM = memkit.example()


def test_opening_nodes_adds_up_and_a_new_query_starts_afresh():
    explorer = memkit.explore(TEAM, "kafka")
    explorer.open_node("notifier")
    assert explorer.result.hits == ["notifier", "event-bus"]
    assert (
        explorer.tokens
        == memkit.search(TEAM, "kafka").tokens + memkit.lookup(TEAM, "notifier").tokens
    )
    explorer.query = "redis"
    assert (explorer.opened, explorer.result.text) == ((), memkit.search(TEAM, "redis").text)


def test_the_result_can_be_set():
    explorer = memkit.explore(TEAM)
    explorer.result = memkit.search(TEAM, "kafka", "0.6.2")
    assert (explorer.query, explorer.server) == ("kafka", "0.6.2")
    explorer.result = memkit.lookup(TEAM, ["ledger"])
    assert (explorer.query, explorer.result.hits) == ("", ["ledger"])
    explorer.types = ["team", "person"]
    assert explorer.types == ("team", "person")


@pytest.mark.parametrize(("trait", "value"), [("server", "9"), ("selected", "?"), ("types", ["?"])])
def test_wrong_values_are_refused(trait, value):
    with pytest.raises(memkit.UsageError):
        setattr(memkit.explore(memkit.Graph()), trait, value)


def test_any_name_can_travel_to_the_browser():
    explorer = memkit.explore(graph(*(entity(text, text, text) for text in AWKWARD)), "i")
    for name in AWKWARD:
        explorer.selected = name
        sent = json.dumps(explorer._canvas.get_state(), ensure_ascii=False, default=str).encode()
        assert b"\x1b" not in sent
    explorer.query = "x" * 3000
    assert "2048" in explorer._canvas.state["advice"][0]


def test_a_hit_beyond_the_drawn_part_is_added_and_nothing_moves(monkeypatch):
    monkeypatch.setattr(canvas_data, "MOST_NODES", 10)
    explorer = memkit.explore(
        graph(*(relation("hub", "r", str(n)) for n in range(20)), entity("far"))
    )
    before = explorer._canvas.drawing["nodes"]
    explorer.query = "far"
    *kept, added = explorer._canvas.drawing["nodes"]
    assert (kept, added["name"]) == (before, "far")
    assert "Only 11 nodes are drawn" in explorer._canvas.state["status"]


def test_the_matrix_of_reports_labels_models():
    ax = memkit.plot([memkit.evaluate("memkit@2026.1.26")])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["model of\n2026.1.26"]
    assert [text.get_text() for text in ax.texts][4:7] == ["pass", "FAIL", "pass"]
    plt.close("all")
