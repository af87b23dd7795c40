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
