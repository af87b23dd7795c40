import re

import pytest
from hypothesis import given
from support import entity, graph, graphs, relation, texts

import memkit

G = graph(
    entity("Ada", "person", "İzmir: likes green tea"),
    entity("Tea Room", "place"),
    entity("build_server", "machine", "All checks passed", "Serves the café"),
    entity("Feed", "service", "Uses SSE"),
    relation("Ada", "visits", "Tea Room"),
    relation("Ada", "maintains", "build_server"),
    relation("Ghost", "haunts", "Tea Room"),
    relation("build_server", "builds", "Feed"),
)


@pytest.mark.parametrize(
    ("query", "code", "suggestion"),
    [
        ("likes tea", "phrase", "likes green tea"),
        ("maintains", "relation-type", "Ada"),
        ("SSE", "inside-words", " SSE"),
        ("build server", "separator", "build_server"),
        ("TeaRoom", "separator", "Tea Room"),
        ("machnie", "spelling", "machine"),
        ("cafe", "accents", "café"),
        ('"green tea"', "literal", "green tea"),
        ("ghost", "undefined-name", "Tea Room"),
    ],
)
def test_explain_names_the_cause_and_a_query_that_works(query, code, suggestion):
    explanation = memkit.explain(G, query)
    assert code in explanation.reasons
    assert suggestion in explanation.suggestions


@pytest.mark.parametrize(
    ("query", "reasons"),
    [
        ("green tea?", {"literal": "matched literally"}),
        ("(machine),", {"literal": "matched literally"}),
        ("liking", {"absent": 'The nearest stored is "likes"'}),
        ("maint", {"relation-type": "It is part of a relation type"}),
        ("who likes tea", {"phrase": '"likes", "tea" would hit alone'}),
    ],
)
def test_explain_gives_no_reason_that_is_untrue(query, reasons):
    given = memkit.explain(G, query).reasons
    assert list(given) == list(reasons)
    assert all(reasons[code] in given[code] for code in given), given


@given(graphs, texts)
def test_every_suggestion_hits(g, query):
    explanation = memkit.explain(g, query + "x")
    assert explanation.reasons
    for suggestion, hits in explanation.suggestions.items():
        assert len(memkit.search(g, suggestion).hits) == hits > 0


@pytest.mark.parametrize(
    "query", ["What is the refund policy", "How do I get a berth", "who is on the art team"]
)
def test_suggestions_are_whole_telling_words(query):
    memory = memkit.combine(memkit.example(), graph(entity("chat", "tool", "Start the chat")))
    text = memkit.dumps(memory).lower()
    for suggestion in map(str.lower, memkit.explain(memory, query).suggestions):
        assert suggestion not in ("the", "how", "what", "chat", "a", "is", "who", "art")
        assert re.search(rf"\b{re.escape(suggestion)}", text)


def test_a_word_that_hits_inside_longer_ones_is_not_called_absent():
    memory = graph(entity("LOGReporter", "tool", "Reads the log"))
    assert (
        'only longer words contain "reporter"'
        in memkit.explain(memory, "log reporter").reasons["phrase"]
    )
    assert 'nothing has the word "zebra"' in memkit.explain(memory, "log zebra").reasons["phrase"]
