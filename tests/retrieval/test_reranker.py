import pytest

QUESTION = "How many people live in Berlin?"
# The example on the model's card, with the logits that it prints.
CARD = {
    "Berlin is well known for its museums.": -4.320078,
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers.": 8.607138,
}


def test_the_logits_are_those_on_the_models_card(reranker):
    assert reranker.scores(QUESTION, list(CARD)) == pytest.approx(list(CARD.values()), abs=1e-3)


def test_a_score_does_not_depend_on_the_other_texts(reranker):
    texts = ["", "long " * 5000, "\ud83d", *CARD]
    alone = [reranker.scores(QUESTION, [text])[0] for text in texts]
    assert reranker.scores(QUESTION, texts) == pytest.approx(alone, abs=1e-3)


def test_a_long_query_leaves_room_for_the_text(reranker):
    museums, population = reranker.scores(QUESTION * 500, list(CARD))
    assert population > museums


def test_no_texts_have_no_scores(reranker):
    assert reranker.scores(QUESTION, []).shape == (0,)
