"""The marking of wrong answers, and the choice of queries. The notebooks' tests mark right ones."""

import re

import pytest
from support import WILD, entity, graph, relation

import memkit
from memkit import tools
from memkit.course import assert_correct, grade, open_query, sample_questions
from memkit.course.exercises import EXERCISES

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
STORED = graph(
    ADA, MILL, entity("Bakery", "place", "Opens at six"), relation("Ada", "owns", "Mill")
)
PAIR = ("create_entities", {"entities": [entity("A"), entity("B")]})
LINK = ("create_relations", {"relations": [relation("A", "knows", "B")]})
KAFKA = memkit.search(TEAM, "Kafka")

# Plausible wrong answers, each with the words that name its fault.
WRONG = {
    "1.1": [(len(TEAM.entities), "not 67"), (11, "not 11")],
    "1.2": [("payment-gateway", "has 8 relations"), ("Booking-API", "No entity is named")],
    "2.1": [
        (TEAM, "unchanged"),
        (created(TEAM, entity("ledger", "service", "Audited in June")), "unchanged"),
        (retyped(AUDITED), "a type or field changed"),
        (told(TEAM, "ledger-db", "Audited in June"), 'not have "Audited in June" in "ledger-db"'),
        (told(TEAM, "ledger", "Audited in june"), 'not have "Audited in june" in "ledger"'),
        (
            created(without(TEAM, "ledger"), entity("ledger", "service", "Audited in June")),
            'lacks "Append-only',
        ),
    ],
    "2.2": [(0, "not 0"), ((TEAM.relations.source == "payment-gateway").sum(), "not 3")],
    "3.1": [
        ([], "lacks 1 item"),
        (["missing-relation-target", "duplicate-entity"], 'not have "duplicate-entity"'),
    ],
    "3.2": [(version, f'not "{version}"') for version in ["2026.1.26", "2026.8.31", "1.0.0"]],
    "4.1": [
        (KAFKA.outside[1:], "lacks 1 item"),
        ([*KAFKA.hits, *KAFKA.outside], 'not have "event-bus"'),
    ],
    "4.2": [
        ("SSE", "and 8 more"),
        ("checkout-web", "does not contain SSE"),
        ("SSE checkout-web", "hits nothing"),
    ],
    "5.1": [
        (adds_only, 'not have "Status: Open"'),
        (starts_afresh, "The graph lacks"),
        (knows_the_old_value, 'tried on "ledger"'),
        (
            lambda server, name, status: knows_the_old_value(server, "Partial refunds", "Done"),
            'tried on "ledger"',
        ),
    ],
    "5.2": [
        ([], "the same replies"),
        ([("no_such_tool", {})], '"no_such_tool" fails'),
        ([PAIR, LINK, ("read_graph", {})], "the same replies"),
    ],
    "6.1": [(line, f"not {line}") for line in [3, 5, 8]],
    "6.2": [
        (created(memkit.repair(DAMAGED), entity("notifier")), f'lacks "{SENDS}"'),
        (created(DAMAGED, entity("notifier", "service", SENDS)), "not repaired"),
        (graph(entity("notifier", "service", SENDS)), "lacks the entity"),
        (
            without(
                created(memkit.repair(DAMAGED), entity("notifier", "service", SENDS)), "ledger"
            ),
            'entity "ledger"',
        ),
    ],
    "7.1": [(subject, f'not "{subject}"') for subject in ["Tidy up", "Audited in June"]],
    "7.2": [
        (AUDITED, "should not have the entity"),
        (without(WEEK_WITH_TIDEPOOL, "Tidepool"), 'lacks the entity "Tidepool"'),
        (without(AUDITED, *PEOPLE[3:], "Booking Team", "booking-api"), "should not have"),
        (without(TEAM, *PEOPLE, "Booking Team", "booking-api"), 'lacks "Audited in June"'),
    ],
    "8.1": [
        ("green tea", "search finds something"),
        ("Who is Inês Carvalho?", "her name"),
        ("What does Inês's team do?", "her name"),
        ("Who enjoys drinks?", "finds nothing"),
        ("Which service sends SMS?", 'puts "notifier" first'),
    ],
    "8.2": [(50, "too small"), (900, "A smaller budget"), (90, "not one of")],
    "9.1": [
        (["likes tea"], "lacks 1 item"),
        (["likes tea", "Where does Ada live?", "Ada"], 'not have "Ada"'),
    ],
    "9.2": [
        (STORED, 'lacks "Lives in Porto" in "Ada"'),
        (told(STORED, "Mill", "Lives in Porto"), 'not have "Lives in Porto" in "Mill"'),
        (told(graph(ADA), "Ada", "Lives in Porto"), 'the entity "Mill"'),
    ],
    "10.1": [(number, f"not {number}") for number in [0, 43, 66, 95]],
    "10.2": [
        ("Offline mode", 'not "Offline mode"'),
        ("Photos wait on the phone until there is a signal", 'not "Photos wait'),
    ],
    "11.1": [(["orders", "ovens"], "lacks 1 item"), (["MEMORY", "ovens"], 'not have "MEMORY"')],
    "11.2": [("ovens", 'not "ovens"'), ("Rye takes an hour", 'not "Rye takes')],
}


@pytest.mark.parametrize("exercise", EXERCISES)
def test_a_wrong_answer_is_told_its_own_fault(exercise, capsys):
    for answer, fault in WRONG[exercise]:
        grade(exercise, answer)
        said = capsys.readouterr().out.strip()
        assert said.startswith("Not yet. ") and said.endswith(EXERCISES[exercise].hint)
        assert fault in said
        with pytest.raises(AssertionError, match=re.escape(said)):
            assert_correct(exercise, answer)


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


@pytest.mark.parametrize("file", WILD)
def test_a_real_memory_has_an_open_result_or_says_that_it_has_none(file, capsys):
    g = memkit.load(file)
    memory, query = open_query(g)
    result = memkit.search(memory, query)
    assert result.outside or result.missing
    assert ("stands in" in capsys.readouterr().out) == (memory is not g) == g.relations.empty


def test_the_query_is_never_a_secret():
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    assert open_query(graph(entity(token), ADA, relation(token, "of", "Ada")))[1] == "Ada"


@pytest.mark.parametrize("file", WILD)
def test_questions_about_a_real_memory_are_about_its_own_entities(file, capsys):
    g = memkit.load(file)
    memory, questions = sample_questions(g)
    assert memory is g and questions and set(questions.values()) <= set(g.entities.name)
    assert memkit.recall(g, questions, by="words").recall.min() == 1
    assert "flatter a search by words" in capsys.readouterr().out


def test_no_question_comes_from_a_secret_and_the_example_stands_in_if_none_is_left(capsys):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    secret = [entity(token, "key", "Opens every door"), entity("CI", "job", f"Deploy key {token}")]
    assert sample_questions(graph(*secret, MILL))[1] == {"What about Grinds and rye?": "Mill"}
    assert sample_questions(graph(*secret))[0] == TEAM
    assert "The example stands in" in capsys.readouterr().out
