"""What ranking promises whatever the scores, on real memories and in every mode."""

import json
import random
import re

import pytest
from support import entity, fault, graph, relation, shared

import memkit
from memkit.text.jsontext import to_json

REAL = [
    *shared("wild/memory-bank.jsonl"),
    *shared("wild/optics-library.jsonl"),
    *shared("changed/typing-trainer.jsonl"),
]
MODES = {"words": {}, "meaning": {"by": "meaning"}, "reranked": {"rerank": True}}


@pytest.fixture(params=MODES)
def mode(request):
    if request.param != "words":
        request.getfixturevalue("reranker" if request.param == "reranked" else "english_model")
    return MODES[request.param]


def texts_of(data):
    return [t for e in data["entities"] for t in (e["name"], e["entityType"], *e["observations"])]


def pieces(memory, number):
    """Draw words, parts of words and runs of text from what is stored."""
    rng, texts = random.Random(0), [text for text in texts_of(memory.to_dict()) if text.strip()]
    for turn in range(number):
        text = rng.choice(texts)
        start = rng.randrange(len(text))
        piece = text[start : start + rng.randint(2, 12)] if turn % 2 else rng.choice(text.split())
        if piece.strip():
            yield piece


def turns(mode):
    """The cross-encoder is slow, so it gets few of them."""
    return 2 if mode.get("rerank") else 40


@pytest.mark.parametrize("path", REAL)
def test_a_line_that_has_the_query_is_returned_and_whole_words_first(path, mode):
    memory = memkit.load(path)
    stored = texts_of(memory.to_dict())
    for query in pieces(memory, turns(mode)):
        result = memkit.rank(memory, query, 3, **mode)
        returned = texts_of(json.loads(result.text))
        assert any(query.lower() in text.lower() for text in returned), query
        whole = re.compile(rf"(?<![\w+#]){re.escape(query)}(?![\w+#])", re.IGNORECASE)
        if query.isalpha() and any(map(whole.search, stored)):
            assert any(map(whole.search, returned)), query
        assert not any(word.lower() in t.lower() for word in result.unknown_words for t in stored)


@pytest.mark.parametrize("path", REAL)
def test_meaning_keeps_the_strong_matches_by_words(path, english_model):
    memory, rng = memkit.load(path), random.Random(0)
    for text in rng.sample(memory.observations.text.tolist(), 15):
        words = re.findall(r"\b[a-z]{5,}\b", text)
        query = f"Is there anything on zebras, sailing or {rng.choice(words or ['x'])}?"
        best = memkit.rank(memory, query).scores.query("not lifted").text[:1]
        if words and query.split()[-1][:-1] in " ".join(best):
            assert set(best) <= set(memkit.rank(memory, query, by="meaning").scores.text), query


def test_meaning_finds_korean_rules_by_their_english_names(english_model):
    texts = [
        "커밋 전에 테스트를 실행한다",
        "금요일에는 배포하지 않는다",
        "비밀 키를 저장하지 않는다",
    ]
    rules = [entity(f"shop::Rule::R{n}", "note", text) for n, text in enumerate(texts)]
    memory = graph(entity("shop::Db", "note", "주문을 저장한다"), *rules)
    found = memkit.rank(memory, "Which rules must I obey before working here?", by="meaning")
    assert set(texts) <= set(found.scores.text)


@pytest.mark.parametrize("path", REAL)
def test_relations_take_no_room_from_observations(path, mode):
    memory, rng = memkit.load(path), random.Random(0)
    links = memory.to_dict()["relations"]
    for link in rng.sample(links, min(len(links), (turns(mode) + 2) // 4)):
        query = f"What {link['relationType']} {link['to']}?"
        result = memkit.rank(memory, query, 5, **mode)
        bare = set(result.hits) - set(memory.observations.entity)
        assert len(result.scores) + len(bare) >= min(5, len(result.scores) + result.more), query
        # A budget with room for the observations alone still has them all.
        data = json.loads(result.text)
        entities = [e for e in data["entities"] if e["observations"] or e["name"] in bare]
        room = len(to_json(data | {"entities": entities, "relations": []})) + 10
        tight = memkit.rank(memory, query, 5, budget=max(room, 50), tokenizer=len, **mode)
        assert set(result.scores.text) <= set(tight.scores.text), query


def test_ten_relations_do_not_hide_the_reason(mode):
    services = [entity(f"svc{n}") for n in range(10)]
    uses = [relation(service["name"], "uses", "Redis") for service in services]
    reason = entity("Ops", "team", "We use Redis only as a cache because it is not backed up")
    memory = graph(entity("Redis"), reason, *services, *uses)
    for budget in (None, 150):
        result = memkit.rank(memory, "Why do we use Redis?", budget=budget, **mode)
        assert result.scores.entity.tolist() == ["Ops"]
    assert len(memkit.rank(memory, "What uses Redis?", **mode).relations) == 10


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Migration", "de"),
        ("Wer plant die Migration?", "de"),
        ("차", "ko"),
        ("차 커피", "ko"),
        ("مدرسة", "ar"),
        ("ירושלים", "he"),
        ("किताब", "hi"),
    ],
)
def test_a_word_inside_another_is_found(query, name, mode):
    assert memkit.rank(memkit.load(fault("languages.jsonl")), query, **mode).hits[0] == name


def test_stop_words_are_dropped_only_in_the_memorys_languages():
    memory = memkit.load(fault("languages.jsonl"))
    result = memkit.rank(memory, "¿Cuál es la capital de Perú?")
    assert (result.hits, result.unknown_words) == ([], ["capital", "Perú"])
    english = graph(entity("a", "t", "The cast is hot"), entity("b", "t", "The die is cast"))
    assert memkit.rank(english, "cast die").hits[0] == "b"


@pytest.mark.parametrize("query", ["C++", "What is in C++?", "🍕", "Who likes 🍕?"])
def test_signs_and_emoji_count(query):
    texts = ["Written in C", "Uses C# for tools", "Uses C++ for the engine", "Likes 🍜", "Likes 🍕"]
    best = memkit.rank(graph(entity("x", "t", *texts)), query).scores.text[0]
    assert best == (texts[2] if "C" in query else texts[4])


def test_a_name_that_is_a_stop_word_or_only_an_end_is_found():
    memory = graph(entity("Will", "person", "Keeps bees"), relation("Will", "runs", "Kafka"))
    for query in ("Who is Will?", "Kafka", "afk", "Where is Kafka?"):
        result = memkit.rank(memory, query)
        assert (result.hits, result.unknown_words) == (["Will"], [])
    assert len(memkit.rank(graph(relation("a", "feeds", "Kafka")), "Kafka").relations) == 1


def test_a_word_that_is_only_inside_another_is_not_called_unknown():
    result = memkit.rank(graph(entity("x", "t", "Tests passed")), "SSE zebra tests")
    assert result.unknown_words == json.loads(result.text)["unknownWords"] == ["zebra"]


@pytest.mark.parametrize("budget", [None, 120])
def test_more_counts_the_matching_observations_that_were_left_out(budget):
    memory = graph(entity("x", "t", *(f"tea {n}" for n in range(25)), "coffee"))
    result = memkit.rank(memory, "tea", 20, budget=budget)
    assert len(result.scores) + result.more == 25 and json.loads(result.text)["more"] == result.more
    assert f"{result.more} more observations" in repr(result)
    assert "more" not in json.loads(memkit.rank(memory, "coffee").text)


SERVICES = graph(
    entity("notes", "doc", *(f"The list of services, part {n}" for n in range(20))),
    *(entity(f"s{n}", "micro_service", *(f"Fact {m}" for m in range(12))) for n in range(14)),
    entity("Ann", "person", "Fact 1"),
)


@pytest.mark.parametrize(
    "query", ["List all services", "Which micro services do we have?", "micro_service"]
)
def test_a_request_to_list_a_type_gives_every_entity_that_fits(query, mode):
    names = {f"s{n}" for n in range(14)}
    assert names <= set(memkit.rank(SERVICES, query, **mode).hits)
    assert names <= set(memkit.rank(SERVICES, query, budget=900, **mode).hits)
    assert memkit.rank(SERVICES, query, budget=200, **mode).tokens <= 200


@pytest.mark.parametrize("query", ["Which service has fact 3?", "Who deploys all micro services?"])
def test_a_question_about_services_is_no_request_for_all(query):
    assert len(memkit.rank(SERVICES, query, 4).hits) <= 4


def test_a_list_that_does_not_fit_says_so():
    result = memkit.rank(SERVICES, "", types="micro_service", budget=200)
    assert f"leaves out {14 - len(result.hits)} entities" in json.loads(result.text)["note"]


def test_a_whole_name_that_only_a_relation_has_comes_before_parts_of_words():
    memory = graph(entity("a"), entity("b", "t", "Hardcore"), relation("a", "has", "CORE"))
    assert memkit.rank(memory, "core", 1).missing == ["CORE"]


def test_part_of_a_version_is_no_whole_word():
    memory = graph(entity("x", "t", "1.2.1", "We pinned the library at 1.2."))
    assert memkit.rank(memory, "1.2", 1).scores.text[0].startswith("We pinned")


def test_more_counts_the_lines_of_a_name_that_is_no_term():
    result = memkit.rank(memkit.load(fault("languages.jsonl")), "ja", 2)
    assert len(result.scores) + result.more == 2


def test_types_narrow_a_search():
    assert memkit.rank(SERVICES, "fact 1", types="person").hits == ["Ann"]
    assert memkit.rank(SERVICES, "", types=["person", "doc"]).hits == ["notes", "Ann"]
    wrong = memkit.rank(SERVICES, "fact", types=["Person"])
    assert wrong.hits == [] and '"person"' in json.loads(wrong.text)["note"]
    with pytest.raises(memkit.UsageError, match="types"):
        memkit.rank(SERVICES, "fact", types=[1])


def test_the_reranker_puts_the_answer_first(reranker):
    texts = ["How many people live in Berlin is often asked", "Berlin has 3.5 million inhabitants"]
    memory, query = graph(entity("x", "t", *texts)), "How many people live in Berlin today?"
    assert memkit.rank(memory, query).scores.text.tolist() == texts
    assert memkit.rank(memory, query, rerank=True).scores.text.tolist() == texts[::-1]


def test_a_model_for_ranking_by_words_is_not_ignored_in_silence():
    with pytest.warns(memkit.MemkitWarning, match='by="meaning"'):
        memkit.rank(SERVICES, "fact", model="multilingual")


def test_a_secret_in_the_query_is_not_shown_as_unknown_words():
    result = memkit.rank(SERVICES, "password: Zebrafrost9x")
    for view in (repr(result), result._repr_html_()):
        assert "o stored text contains" in view and "Zebrafrost" not in view


def test_a_name_in_another_spelling_does_not_displace_the_line_as_typed(mode):
    memory = graph(entity("Data Service", "t", "In Go"), entity("api", "t", "Calls data-service"))
    assert memkit.rank(memory, "data-service", 1, **mode).hits == ["api"]


@pytest.mark.parametrize("query", ["pay", "SSE"])
def test_matches_inside_words_are_returned_or_counted(query):
    team = memkit.example()
    assert set(memkit.search(team, query).hits) <= set(memkit.rank(team, query, limit=50).hits)
    assert memkit.rank(team, query, limit=1).more >= len(memkit.search(team, query).hits) - 1
