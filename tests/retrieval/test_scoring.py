"""Each rule of the score. Ties go by the file's order, so the right answer is stored last."""

from support import entity, graph, relation

import memkit


def ranked(query, *texts):
    memory = graph(*(entity(f"e{index}", "t", text) for index, text in enumerate(texts)))
    return memkit.rank(memory, query).scores.text.tolist()


def test_a_rare_word_outweighs_a_common_one():
    assert ranked("tea mango", "tea hot", "tea cold", "mango ripe")[0] == "mango ripe"


def test_a_short_text_outranks_a_long_one():
    assert ranked("tea", "tea cups plates spoons forks", "tea cups")[0] == "tea cups"


def test_the_word_itself_outranks_a_completion():
    assert ranked("port", "portal", "port") == ["port", "portal"]


def test_a_corrected_spelling_counts_for_less():
    assert ranked("kubernetse mango", "kubernetes", "mango") == ["mango", "kubernetes"]


def test_an_observation_gains_from_the_best_one_of_its_entity():
    memory = graph(entity("x", "t", "tea hot"), entity("y", "t", "tea cold", "mango tea"))
    texts = memkit.rank(memory, "mango tea").scores.text.tolist()
    assert texts == ["mango tea", "tea cold", "tea hot"]


def test_a_word_in_the_type_counts_for_less_than_in_the_text():
    memory = graph(entity("x", "tea", "cup"), entity("y", "cup", "tea"))
    assert memkit.rank(memory, "tea").hits == ["y", "x"]


def test_a_relation_that_scores_far_below_the_best_is_no_hit():
    bob = entity("bob", "t", "Mentors interns weekly")
    memory = graph(entity("ann"), entity("eve"), bob, relation("ann", "mentors", "eve"))
    assert memkit.rank(memory, "mentors interns weekly").hits == ["bob"]
