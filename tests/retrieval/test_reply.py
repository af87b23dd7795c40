"""What a ranked reply spends its budget on."""

import json

import pytest
from support import entity, graph, relation

import memkit

TEAM = memkit.example()


def served(memory, query):
    result = memkit.testing.FakeServer(memory, search="ranked").call(
        "search_nodes", {"query": query}
    )
    return result["result"]


@pytest.mark.parametrize("query", ["Who owns refunds?", "zebra", ""])
def test_a_reply_is_one_compact_text_that_equals_the_structured_content(query):
    result = served(TEAM, query)
    compact = json.dumps(result["structuredContent"], separators=(",", ":"), ensure_ascii=False)
    assert result["content"] == [{"type": "text", "text": compact}]
    assert memkit.rank(TEAM, query, budget=1500).text == compact


def test_a_budget_is_spent_on_as_many_lines_as_fit():
    memory = graph(entity("x", "t", *(f"Tea number {n}" for n in range(200))))
    assert len(memkit.rank(memory, "Which teas?").scores) == 10
    assert len(memkit.rank(memory, "Which teas?", 12, budget=600).scores) == 12
    result = memkit.rank(memory, "Which teas?", budget=600)
    assert len(result.scores) + result.more == 200 and 500 < result.tokens <= 600


def test_weak_matches_get_no_room_after_the_first_ten():
    weak = [entity(f"e{n}", "t", "Drinks tea") for n in range(40)]
    memory = graph(entity("x", "t", "Smoked oolong tea"), *weak)
    assert len(memkit.rank(memory, "Is the oolong tea smoked?", budget=1500).scores) == 10


def test_one_relation_is_followed_from_the_best_entity():
    memory = graph(
        entity("Checkout", "service", "Takes card payments"),
        entity("Orders", "database", "PostgreSQL 16"),
        entity("Vault", "host", "In Oslo"),
        relation("Checkout", "writes_to", "Orders"),
        relation("Orders", "lives_on", "Vault"),
    )
    result = memkit.rank(memory, "What does the card payments service write to?", budget=500)
    assert result.scores.text.tolist() == ["Takes card payments", "PostgreSQL 16"]
    assert "writes_to" in result.relations.relation_type.tolist()


def test_the_best_ten_lines_get_room_before_any_relation():
    lines = [f"We use Redis as a cache for the pages of shop number {n}" for n in range(10)]
    uses = [relation(f"s{n}", "uses", "Redis") for n in range(30)]
    memory = graph(entity("Redis", "t", *lines), *uses)
    result = memkit.rank(memory, "What uses Redis?", budget=300)
    assert set(result.scores.text) == set(lines) and len(result.relations) and len(result.hidden)


def test_only_known_dates_are_sent():
    memory = graph(entity("a", "t", "Tea", "2025-03-01: Tea"), entity("b", "t", "Tea"))
    sent = json.loads(memkit.rank(memory, "tea").text)["entities"]
    assert [each.get("learned") for each in sent] == [["", "2025-03-01"], None]


def test_the_links_of_an_index_take_no_room(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- [Oven](oven.md): how hot the oven is\n")
    (tmp_path / "oven.md").write_text("The oven is as hot as in [[mill]]\n")
    (tmp_path / "mill.md").write_text("Grinds rye\n")
    memory = memkit.load(tmp_path)
    assert set(memory.relations.source) == {"MEMORY", "oven"}
    for budget in (None, 1500):
        assert memkit.rank(memory, "hot oven", budget=budget).relations.source.tolist() == ["oven"]


def test_a_list_comes_before_a_line_that_only_has_the_word_list():
    people = TEAM.entities.query("entity_type == 'person'").name.tolist()
    assert memkit.rank(TEAM, "List all people").hits[: len(people)] == people


@pytest.mark.parametrize("query", ["", "  "])
def test_an_empty_query_gives_an_overview(query):
    sent = served(TEAM, query)["structuredContent"]
    assert sent["entities"][0]["name"] == "booking-api"
    assert not any(each["observations"] for each in sent["entities"])
    assert "67 entities" in sent["note"] and '"service"' in sent["note"]
    assert served(memkit.Graph(), query)["structuredContent"] == {"entities": [], "relations": []}


@pytest.mark.parametrize("query", ["", "List all services", "refund zebra", "zebra" * 90])
@pytest.mark.parametrize("tokenizer", [None, len, str.split])
def test_every_budget_is_kept(query, tokenizer):
    for budget in range(50, 700, 37):
        assert memkit.rank(TEAM, query, budget=budget, tokenizer=tokenizer).tokens <= budget
