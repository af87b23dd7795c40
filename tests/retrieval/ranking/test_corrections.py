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


def test_a_correction_does_not_pass_the_entity_that_the_query_names():
    g = graph(entity("Helm", "tool", OLD), entity("Log", "diary", f"Helm: no longer true: {OLD}"))
    assert memkit.rank(g, "Helm").hits == ["Helm", "Log"]


def test_each_of_the_first_three_hits_brings_two_lines_at_most():
    subjects = ["alder aspen", "birch beech", "cedar cherry", "damson date"]
    g = graph(
        *(
            entity(f"E{n}", "t", f"Gateway {subject}", *(f"Removed {subject} {w}" for w in "xyz"))
            for n, subject in enumerate(subjects)
        ),
        *OTHERS,
    )
    rows = memkit.rank(g, "Which gateways?", limit=30).scores
    brought = rows.text.str.startswith("Removed")
    assert brought.groupby(rows.entity).sum().tolist() == [2, 2, 2, 0]
    assert (~brought).sum() == 4


def test_age_alone_demotes_no_line():
    lines = ["2020-01-01: Kubernetes runs the gateway", "2025-01-01: Lunch is by the gateway"]
    g = graph(entity("Ops", "team", lines[0]), entity("Food", "topic", lines[1]), *OTHERS)
    assert memkit.rank(g, "Is the gateway on Kubernetes?").scores.text.tolist() == lines


def test_stamps_never_cost_the_best_line():
    replies = [memkit.rank(memory(OLD), QUESTION, budget=n).text for n in range(50, 130, 2)]
    shown = [(OLD in reply, "learned" in reply) for reply in replies]
    assert shown == sorted(shown) and {(True, False), (True, True)} <= set(shown)


def test_stamps_never_cost_part_of_a_list():
    g = graph(*(entity(f"Svc{n}", "service", f"The service has port {n}") for n in range(4)))
    results = [memkit.rank(g, "list all services", budget=n) for n in range(100, 400, 10)]
    stamped = [result for result in results if "learned" in result.text]
    assert stamped and all(len(result.hits) == 4 for result in stamped)
