import json
from datetime import date

import matplotlib.pyplot as plt
import pytest
from support import AWKWARD, entity, graph, relation

import memkit
from memkit.retrieval import models
from memkit.viz.styles import appearance_of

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


@pytest.mark.parametrize(
    ("trait", "value"),
    [("server", "9"), ("by", "?"), ("as_of", "May"), ("selected", "?"), ("types", ["?"])],
)
def test_wrong_values_are_refused(trait, value):
    with pytest.raises(memkit.UsageError):
        setattr(memkit.explore(memkit.Graph()), trait, value)


def test_any_name_can_travel_to_the_browser():
    explorer = memkit.explore(graph(*(entity(text, text, text) for text in AWKWARD)), "i")
    for name in AWKWARD:
        explorer.selected = name
        sent = json.dumps(
            explorer.children[0].get_state(), ensure_ascii=False, default=str
        ).encode()
        assert b"\x1b" not in sent
    explorer.query = "x" * 3000
    assert "2048" in explorer.children[0].answer["advice"][0]


def test_the_result_contains_only_relations_that_some_call_returned():
    explorer = memkit.explore(graph(entity("ann"), entity("bob"), relation("ann", "r", "bob")))
    explorer.server, explorer.query = "2026.1.26", "ann"
    explorer.open_node("bob")
    result = explorer.result
    assert (result.hits, len(result.relations), len(result.hidden)) == (["ann", "bob"], 0, 1)
    assert result.tokens == explorer.tokens and "relationType" not in result.text


def test_opening_what_was_returned_costs_nothing():
    explorer = memkit.explore(TEAM, "kafka")
    explorer.open_node("event-bus")
    assert explorer.opened == ()
    explorer.opened = ["event-bus"]
    assert explorer.tokens == memkit.search(TEAM, "kafka").tokens


def test_a_type_has_the_colour_that_it_has_in_figures():
    drawn = {
        node["name"]: node["colour"] for node in memkit.explore(TEAM).children[0].drawing["nodes"]
    }
    looks = appearance_of(TEAM)
    assert drawn == {name: looks.colour_of(name) for name in drawn}
    chosen = (
        memkit.explore(TEAM, color={"ledger": "red"}, size="tokens").children[0].drawing["nodes"]
    )
    assert [node["name"] for node in chosen if node["colour"] == "#ff0000"] == ["ledger"]
    dearest = memkit.costs(TEAM).set_index("entity").tokens.idxmax()
    assert max(chosen, key=lambda node: node["size"])["name"] == dearest


def test_the_matrix_of_reports_labels_models():
    ax = memkit.plot([memkit.evaluate("memkit@2026.1.26")])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["model of\n2026.1.26"]
    assert [text.get_text() for text in ax.texts][4:7] == ["pass", "FAIL", "pass"]
    plt.close("all")


def test_a_ranked_hit_can_be_opened_to_get_the_rest_of_it():
    explorer = memkit.explore(TEAM, "Who likes tea?")
    assert explorer.result.hits == []
    explorer.by = "words"
    assert explorer.result.observations.text.tolist() == ["Likes green tea"]
    explorer.open_node("Inês Carvalho")
    assert len(explorer.result.observations) == 3


def test_the_ranked_list_has_every_returned_line_whole_and_the_details_mark_them():
    lines = [f"Deploy step {n} {'and so on ' * 30}to its end" for n in range(5)]
    g = graph(entity("Runbook", "deploy notes", "Owned by Ann", *lines))
    explorer = memkit.explore(g, "deploy", by="words")
    (hit,) = explorer.children[0].answer["hits"]
    returned = explorer.result.observations.text.tolist()
    assert set(lines) <= set(returned)
    assert sorted("".join(line["text"]) for line in hit["lines"]) == sorted(returned)
    explorer.query, explorer.selected = "step", "Runbook"
    detail = explorer.children[0].answer["detail"]
    assert ["".join(line["text"]) for line in detail["lines"] if line["isReturned"]] == lines


def test_the_browser_gets_its_answer_though_an_observer_raises():
    explorer = memkit.explore(graph(entity("Ann")))
    explorer.observe(lambda change: 1 / 0, "query")
    with pytest.raises(ZeroDivisionError):
        explorer._on_message(None, {"change": {"query": "ann"}, "ticket": 1}, None)
    assert (
        explorer.children[0].answer["ticket"] == 1
        and "1 returned" in explorer.children[0].answer["status"]
    )
    explorer.selected = "Ann"
    assert explorer.children[0].answer["ticket"] is None


def test_the_menu_offers_meaning(english_model):
    explorer = memkit.explore(TEAM, "Who enjoys a hot drink?")
    assert ("meaning", "ranked by meaning") in explorer.children[0].drawing["searches"]
    explorer._on_message(None, {"change": {"search": "meaning"}, "ticket": 1}, None)
    assert explorer.result.text == memkit.rank(TEAM, explorer.query, by="meaning").text


def test_without_the_extra_the_menu_says_how_to_get_meaning(monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    explorer = memkit.explore(graph(entity("Ann")), "ann")
    assert ("meaning", "by meaning: how to get it") in explorer.children[0].drawing["searches"]
    explorer._on_message(None, {"change": {"search": "meaning"}, "ticket": 1}, None)
    assert explorer.by == "exact" and '".[meaning]"' in explorer.children[0].answer["notice"]


def test_details_have_the_dates_of_timeline_and_the_later_lines_of_related():
    g = memkit.example("changing")
    explorer, dates, found = memkit.explore(g), memkit.timeline(g), 0
    for explorer.selected, rows in dates.groupby("entity"):
        lines = explorer.children[0].answer["detail"]["lines"]
        days = rows.learned.dt.strftime("%Y-%m-%d").fillna("").tolist()
        assert [line["day"] or "" for line in lines] == days
        for line, text in zip(lines, rows.text, strict=True):
            near = memkit.related(g, explorer.selected, text, limit=3)
            assert [each["text"] for each in line["later"]] == [*near.text[near.when == "later"]]
            found += len(line["later"])
    assert found


def test_as_of_leaves_out_what_is_dated_later_and_keeps_the_undated():
    g = graph(
        entity("api", "t", "2025-01-05: Runs on Node", "Has tests", "2025-03-01: Runs on Deno"),
        entity("cache", "t", "2025-03-01: Runs on Redis"),
        relation("api", "uses", "cache"),
    )
    explorer = memkit.explore(g, "on")
    explorer.as_of = "2025-02-28"
    assert explorer.result.observations.text.tolist() == ["2025-01-05: Runs on Node", "Has tests"]
    assert explorer.result.is_closed and explorer.graph is g
    explorer.as_of = date(2025, 3, 1)
    assert explorer.result.text == memkit.search(g, "on").text


def test_a_secret_that_only_a_later_line_gives_away_is_masked_before_it_too():
    lines = ["2025-01-05: Log in with Zq7hunterZq7", '2025-03-01: password: "Zq7hunterZq7"']
    explorer = memkit.explore(graph(entity("vault", "t", *lines)))
    explorer.as_of, explorer.selected = "2025-02-01", "vault"
    for explorer.query, explorer.by in [("log", "exact"), ("log with", "exact"), ("log", "words")]:
        answer = str(explorer.children[0].answer)
        assert "2025-01-05: " in answer and "zq7" not in answer.lower()
