"""`rank`, and what its reply spends its budget on."""

import json
import subprocess
import sys

import pytest
from support import AWKWARD, MARKUP, entity, graph, relation

import memkit
from memkit.retrieval.subgraph import SeveralCalls

TEAM = memkit.example()


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("She runs every morning", "Who is running?"),
        ("Calls parseHTTPReply", "parse reply"),
        ("Uses PostgreSQL", "postgresql"),
        ("Stores it in postgresql", "PostgreSQL"),
        ("Handles authentication", "auth"),
        ("see refund_worker.py", "RefundWorker"),
        ("Café in Łódź", "cafe lodz"),
        ("cafe\u0301", "CAFÉ"),
        ("他喜欢喝绿茶", "谁喜欢绿茶？"),
        ("東京に住んでいます", "東京はどこ"),
        ("주문은 취소할 수 있다", "주문 취소"),
        ("Читает книги", "книга"),
        ("Runs on Kubernetes", "kubernetse"),
        ("Needs an idempotency key", 'idempotncy AND "NOT* (key'),
    ],
)
def test_other_forms_of_a_word_are_found(stored, query):
    memory = graph(entity("x", "t", "Something else", stored), entity("y", "t", "Nothing alike"))
    assert memkit.rank(memory, query).scores.text.tolist() == [stored]


def test_a_result_is_a_subgraph_of_the_chosen_observations():
    result = memkit.rank(TEAM, "How often is a timeout retried?", limit=2)
    assert isinstance(result, memkit.Subgraph) and "payment-gateway" in result.hits
    assert len(result.scores) == len(result.observations) == 2
    assert result.scores.score.is_monotonic_decreasing
    assert result.observations.merge(TEAM.observations).shape == result.observations.shape
    sent = {e["name"]: e for e in json.loads(result.text)["entities"]}["payment-gateway"]
    assert (len(sent["observations"]), sent["observationCount"]) == (1, 3)
    assert "ledger" in result.outside and "ledger" in result.expand().hits
    assert "Retries" in {m.text[m.start : m.end] for m in result.matches.itertuples()}
    assert "legacy-billing" in memkit.rank(TEAM, "refund-worker").missing


def test_it_is_drawn_as_a_ranking_and_beside_the_servers_search():
    ax = memkit.plot(memkit.rank(TEAM, "refund storm", 3), versus="1.0.0")
    captions = " ".join(text.get_text() for text in ax.texts)
    assert "Ranked by words: 2 hits" in captions and "Model of 1.0.0: 0 hits" in captions


@pytest.mark.parametrize("name", ["ledger", "Ledger", "The Who", "it", "C++", "?"])
def test_an_exact_name_comes_first(name):
    names = ["ledger", "Ledger", "The Who", "it", "C", "C++", "?"]
    loud = entity("loud", "t", *(f"{n} {n} {n}" for n in names))
    memory = graph(loud, *(entity(n, "t", "A long text that says other things") for n in names))
    assert memkit.rank(memory, name).hits[0] == name


def test_relation_types_and_bare_entities_are_searched():
    memory = graph(entity("ann"), entity("bob"), relation("ann", "mentorsWeekly", "bob"))
    result = memkit.rank(memory, "Who mentors bob?")
    assert result.hits[0] == "ann" and result.relations.relation_type.tolist() == ["mentorsWeekly"]
    assert memkit.rank(memory, "about bob").hits == ["bob"]


@pytest.mark.parametrize("query", ["What is sourdough?", "the of and", " * "])
def test_when_nothing_fits_nothing_is_returned(query):
    result = memkit.rank(TEAM, query)
    assert (result.hits, len(result.scores), len(result.entities)) == ([], 0, 0)
    assert result.unknown_words == (["sourdough"] if "sourdough" in query else [])
    assert result.scores.dtypes.equals(memkit.rank(TEAM, "tea").scores.dtypes)
    assert memkit.rank(memkit.Graph(), query).hits == []


@pytest.mark.parametrize("budget", [50, 80, 150, 400, 900])
def test_a_budget_is_kept_and_no_observation_is_cut(budget):
    memory = memkit.combine(TEAM, graph(entity("essay", "t", "refund " * 2000)))
    result = memkit.rank(memory, "refund", budget=budget)
    assert result.hits and result.tokens <= budget
    assert set(result.scores.text) <= set(memory.observations.text)
    assert "essay" in result.hits and "essay" not in set(result.scores.entity)
    assert len(memkit.rank(memory, "refund", budget=budget * 4, tokenizer=len).text) <= budget * 4


def test_a_ranking_is_credited_to_no_release():
    result = memkit.rank(TEAM, "refund sourdough", budget=150)
    for view in (repr(result), result._repr_html_()):
        assert "o stored text contains" in view and result.server not in view
    both = SeveralCalls([result, memkit.lookup(TEAM, "ledger", "0.6.2")])._repr_html_()
    assert "ranked by words, then" in both and "0.6.2" in both and result.server not in both


def test_stored_text_stays_text():
    memory = graph(*(entity(text, text, f"{text} tea") for text in [*AWKWARD, MARKUP]))
    assert MARKUP not in memkit.rank(memory, "tea img", 50)._repr_html_()
    for text in AWKWARD:
        assert "\x1b" not in repr(memkit.rank(memory, text))


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"by": "exact"}, {"budget": 3}, {"budget": "x"}, {"query": None}]
)
def test_wrong_arguments_are_named(options):
    with pytest.raises(memkit.UsageError, match=next(iter(options))):
        memkit.rank(TEAM, **{"query": "tea"} | options)


def test_ranking_by_words_imports_no_model():
    code = "import sys, memkit; memkit.rank(memkit.example(), 'tea'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"onnxruntime", "huggingface_hub", "tokenizers"} & set(modules)


def test_a_miss_is_explained_with_what_ranking_finds():
    why = memkit.explain(TEAM, "Why were cards charged twice?")
    assert why.ranked[0][0] == "INC-31 Double charges" and "212 cards" in repr(why)
    assert memkit.explain(TEAM, "kafka").ranked == []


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
