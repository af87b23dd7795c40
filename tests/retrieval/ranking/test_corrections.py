import json

from support import entity, graph

import memkit

OLD = "The Helm chart deploys the gateway to Kubernetes"
NEW = "Removed the Helm chart"
QUESTION = "How is it deployed to Kubernetes?"
OTHERS = [entity(f"Person {n}", "person", f"Plays {sport}") for n, sport in enumerate("abcdef")]


def memory(*lines):
    return graph(entity("Ops", "team", *lines), *OTHERS)


def test_a_correction_with_no_word_of_the_query_comes_along_and_first():
    result = memkit.rank(memory(OLD, "Meets on Mondays", NEW), QUESTION)
    assert result.scores[["text", "order", "lifted"]].values.tolist() == [
        [NEW, 3, True],
        [OLD, 1, False],
    ]
    (found,) = json.loads(result.text)["entities"]
    assert (found["observations"], found["learned"], result.more) == ([NEW, OLD], ["#3", "#1"], 0)


def test_an_earlier_line_is_no_correction():
    assert memkit.rank(memory(NEW, OLD), QUESTION).scores.text.tolist() == [OLD]


def test_dates_decide_which_is_later():
    lines = ["2025-06-01: The port is now 7002", "2025-01-01: The port is 7001"]
    assert memkit.rank(memory(*lines), "Which port?").scores.text.tolist() == lines


def test_a_chain_of_corrections_comes_newest_first():
    lines = ["Port is 7001", "Port is now 7002 on every host", "Port changed to 7003 on all hosts"]
    assert memkit.rank(memory(*lines), "Which port?").scores.text.tolist() == lines[::-1]


def test_the_best_match_is_never_pushed_out_by_a_guess():
    assert memkit.rank(memory(OLD, NEW), QUESTION, limit=1).scores.text.tolist() == [OLD]


def test_what_contains_the_query_as_typed_stays_first():
    assert memkit.rank(memory(OLD, NEW), "Kubernetes").scores.text.tolist() == [OLD, NEW]


def test_a_correction_obeys_the_types():
    g = graph(entity("Ops", "team", OLD), entity("Log", "diary", f"No longer true: {OLD}"))
    assert memkit.rank(g, QUESTION).hits == ["Log", "Ops"]
    assert memkit.rank(g, QUESTION, types="team").hits == ["Ops"]
