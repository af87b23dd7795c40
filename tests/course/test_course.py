"""The marking of wrong answers, and the choice of a query. The notebooks' tests mark right ones."""

import pytest
from support import entity, graph, relation

import memkit
from memkit import tools
from memkit.course import grade, open_query
from memkit.course.grading import EXERCISES

TEAM, DAMAGED = memkit.example(), memkit.example("damaged")
PEOPLE = TEAM.entities.name[TEAM.entities.entity_type == "person"].tolist()
SENDS = "Sends email, SMS and push messages"


def told(g, name, *texts):
    return tools.add_observations(g, [{"entityName": name, "contents": list(texts)}]).graph


def without(g, *names):
    return tools.delete_entities(g, list(names)).graph


def created(g, *entities):
    return tools.create_entities(g, list(entities)).graph


def retyped(g):
    plain = g.to_dict()
    return memkit.load(plain | {"entities": [e | {"entityType": "x"} for e in plain["entities"]]})


def adds_only(server, name, status):
    new = {"entityName": name, "contents": [f"Status: {status}"]}
    server.call("add_observations", {"observations": [new]})


def knows_the_old_value(server, name, status):
    old = {"entityName": name, "observations": ["Status: Open"]}
    server.call("delete_observations", {"deletions": [old]})
    adds_only(server, name, status)


def starts_afresh(server, name, status):
    server.call("delete_entities", {"entityNames": [name]})
    server.call("create_entities", {"entities": [entity(name, "task", f"Status: {status}")]})


AUDITED = told(TEAM, "ledger", "Audited in June")
WEEK_WITH_TIDEPOOL = without(AUDITED, *PEOPLE, "Booking Team", "booking-api")
ADA, MILL = entity("Ada", "person", "Likes green tea"), entity("Mill", "place", "Grinds rye")
STORED = graph(ADA, MILL, relation("Ada", "owns", "Mill"))
PAIR = ("create_entities", {"entities": [entity("A"), entity("B")]})
LINK = ("create_relations", {"relations": [relation("A", "knows", "B")]})
KAFKA = memkit.search(TEAM, "Kafka")

WRONG = {
    "1.1": [len(TEAM.entities), TEAM.entities.entity_type.nunique(), 11],
    "1.2": ["Harbourline", "payment-gateway", "Booking-API"],
    "2.1": [
        TEAM,
        retyped(AUDITED),
        told(TEAM, "ledger-db", "Audited in June"),
        created(without(TEAM, "ledger"), entity("ledger", "service", "Audited in June")),
    ],
    "2.2": [0, (TEAM.relations.source == "payment-gateway").sum(), len(TEAM.relations) - 8],
    "3.1": [[], ["duplicate-entity"], ["missing-relation-target", "duplicate-entity"]],
    "3.2": ["2026.1.26", "2026.8.31", "1.0.0"],
    "4.1": [KAFKA.hits, KAFKA.outside[1:], [*KAFKA.hits, *KAFKA.outside]],
    "4.2": ["SSE", "checkout-web", "SSE checkout-web"],
    "5.1": [
        adds_only,
        starts_afresh,
        knows_the_old_value,
        lambda server, name, status: knows_the_old_value(server, "Partial refunds", "Done"),
    ],
    "5.2": [[], [("read_graph", {})], [("no_such_tool", {})], [PAIR, LINK, ("read_graph", {})]],
    "6.1": [3, 5, 8],
    "6.2": [
        memkit.repair(DAMAGED),
        created(DAMAGED, entity("notifier", "service", SENDS)),
        graph(entity("notifier", "service", SENDS)),
        without(told(memkit.repair(DAMAGED), "notifier", SENDS), "ledger"),
    ],
    "7.1": ["Tidy up", "Learn the systems", "Audited in June"],
    "7.2": [
        AUDITED,
        without(WEEK_WITH_TIDEPOOL, "Tidepool"),
        without(AUDITED, *PEOPLE[3:], "Booking Team", "booking-api"),
        without(TEAM, *PEOPLE, "Booking Team", "booking-api"),
    ],
    "8.1": [
        "green tea",
        "Who is Inês Carvalho?",
        "What does Inês's team do?",
        "Who enjoys drinks?",
    ],
    "8.2": [50, 150, 1500],
    "9.1": [[], ["likes tea"], ["likes tea", "Where does Ada live?", "Ada"]],
    "9.2": [
        STORED,
        told(STORED, "Mill", "Lives in Porto"),
        told(graph(ADA), "Ada", "Lives in Porto"),
    ],
    "10.1": [0, 43, 66, 95],
    "10.2": [
        "Offline mode",
        "Known problem: the list of stops goes blank when there is no signal",
        "Photos wait on the phone until there is a signal",
    ],
}


@pytest.mark.parametrize("exercise", EXERCISES)
def test_plausible_wrong_answers_get_the_hint(exercise, capsys):
    for answer in WRONG[exercise]:
        grade(exercise, answer)
    hint = f"Not yet. {EXERCISES[exercise].hint}"
    assert capsys.readouterr().out.splitlines() == [hint] * len(WRONG[exercise])


@pytest.mark.parametrize("exercise", EXERCISES)
def test_an_answer_of_the_wrong_type_is_told_which_type_to_give(exercise, capsys):
    for answer in (TEAM.entities, TEAM.entities.line, tools.read_graph(TEAM), {"a": 1}):
        grade(exercise, answer)
        assert capsys.readouterr().out.startswith("Not yet. Give ")


def test_an_error_in_the_reader_s_function_is_shown(capsys):
    grade("5.1", lambda server, name, status: {}[name])
    assert "your answer raised KeyError('Partial refunds')" in capsys.readouterr().out


def test_the_query_is_not_the_entity_with_most_observations_if_that_has_no_relation():
    g = graph(entity("Diary", "book", *"xyz"), ADA, MILL, relation("Ada", "owns", "Mill"))
    memory, query = open_query(g)
    assert memory is g and memkit.search(g, query).outside


def test_the_example_stands_in_if_every_result_is_closed(capsys):
    memory, _ = open_query(graph(ADA, relation("Ada", "knows", "Ada")))
    assert memory == TEAM
    assert "no name in it finds a relation that leads out" in capsys.readouterr().out


def test_the_query_is_never_a_secret():
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    assert open_query(graph(entity(token), ADA, relation(token, "of", "Ada")))[1] == "Ada"
