"""Corrections, and each rule of the score. Ties go by the file's order."""

import json

import pytest
from support import entity, graph, relation

import memkit

OLD = "The Helm chart deploys the gateway to Kubernetes"
NEW = "Removed the Helm chart"
QUESTION = "How is it deployed to Kubernetes?"
OTHERS = [entity(f"Person {n}", "person", f"Plays {sport}") for n, sport in enumerate("abcdef")]


def memory(*lines):
    return graph(entity("Ops", "team", *lines), *OTHERS)


def notes(folder, text):
    (folder / "shop.md").write_text(f"---\nname: shop\n---\n{text}")
    return memkit.load(folder)


def test_a_correction_with_no_word_of_the_query_comes_along():
    result = memkit.rank(memory(OLD, "Meets on Mondays", NEW), QUESTION)
    assert (result.scores.text.tolist(), result.more) == ([OLD, NEW], 0)


def test_a_correction_that_fits_the_query_is_first_in_scores_but_not_in_the_reply():
    lines = ["The port is 7001", "The port is now 7002 on every host"]
    result = memkit.rank(memory(*lines), "Which port?")
    assert result.scores[["text", "lifted"]].values.tolist() == [
        [lines[1], True],
        [lines[0], False],
    ]
    assert json.loads(result.text)["entities"][0]["observations"] == lines


def test_an_earlier_line_is_no_correction():
    assert memkit.rank(memory(NEW, OLD), QUESTION).scores.text.tolist() == [OLD]


def test_dates_decide_which_is_later():
    lines = ["2025-06-01: The port is 7002 on every host", "2025-01-01: The port is 7001"]
    assert memkit.rank(memory(*lines), "Which port?").scores.text.tolist() == lines


@pytest.mark.parametrize("done", ["Implemented", "✅", "[x]"])
def test_a_finished_task_is_not_passed_by_the_next_but_a_planned_one_is(done):
    query = "Is the login page there?"
    tasks = memory(f"{done} the login page", f"{done} the signup page")
    assert not memkit.rank(tasks, query).scores.lifted.any()
    plan = memory("Planned: login page", f"{done} the login page and its form")
    assert memkit.rank(plan, query).scores.lifted[0]


def test_the_remark_quotes_the_correction_since_a_reply_does_not_have_it_first():
    result = memkit.rank(memory("The port is 7001", "The port is now 7002 here"), "Which port?")
    assert 'may be corrected by "The port is now 7002 here"' in result.remarks[0]


def test_only_one_line_passes_the_best_match():
    lines = ["Port is 7001", "Port is now 7002 on every host", "Port changed to 7003 on all hosts"]
    rows = memkit.rank(memory(*lines), "Which port?").scores
    assert rows.lifted.tolist() == [True, False, False] and rows.text[1] == lines[0]


@pytest.mark.parametrize(
    "steps",
    [
        ["Deploy: stop the database", "Deploy: remove the old database files"],
        ["Deploy step 1: stop the database", "Deploy step 2: now start the database again"],
        ["1. Deploy the database", "2. Now deploy the database again"],
    ],
)
def test_the_steps_of_a_procedure_keep_their_order(steps):
    result = memkit.rank(memory(*steps), "How do I deploy?")
    assert result.scores.text.tolist() == steps and not result.scores.lifted.any()


def test_a_reply_has_entities_by_rank_and_their_lines_as_stored():
    lines = ["Grinds rye and wheat", "Opens at six", "Grinds rye flour for the bakery"]
    g = graph(entity("Farm", "t", "Grows rye"), entity("Mill", "t", *lines))
    result = memkit.rank(g, "Who grinds rye for the bakery?")
    assert result.scores.text[0] == lines[2]
    sent = [(e["name"], e["observations"]) for e in json.loads(result.text)["entities"]]
    assert sent == [("Mill", lines[::2]), ("Farm", ["Grows rye"])]


@pytest.mark.parametrize("heading", ["Proofing times for sourdough", "Updated proofing times"])
def test_a_list_item_is_not_passed_by_those_under_its_heading(tmp_path, heading):
    g = notes(tmp_path, f"## {heading}\n- Rye: 3 hours\n- Rye and spelt: 4 hours\n- Wheat: 5 hours")
    rows = memkit.rank(g, "What is the proofing time for rye?").scores
    assert rows.text[0].endswith("Rye: 3 hours") and not rows.lifted.any()


def test_a_correction_at_the_top_of_a_note_is_lifted(tmp_path):
    g = notes(tmp_path, "Update 2025-06-01: the oven runs at 240 now\n\nThe oven runs at 220\n")
    rows = memkit.rank(g, "How hot does the oven run?").scores
    assert rows.lifted[0] and "240" in rows.text[0]


def test_the_best_match_is_never_pushed_out_by_a_guess():
    g = memory("The port is 7001", "The port is now 7002 on every host")
    assert memkit.rank(g, "Which port?", limit=1).scores.text.tolist() == ["The port is 7001"]


def test_what_contains_the_query_as_typed_stays_first():
    lines = ["The port is 7001", "The port is now 7002, and not 7001"]
    assert memkit.rank(memory(*lines), "port 7001?").scores.lifted[0]
    assert memkit.rank(memory(*lines), "port is 7001").scores.text.tolist() == lines


def test_a_correction_obeys_the_types():
    g = graph(entity("Ops", "team", OLD), entity("Log", "diary", f"Replaced: {OLD}"))
    assert memkit.rank(g, QUESTION).hits == ["Log", "Ops"]
    assert memkit.rank(g, QUESTION, types="team").hits == ["Ops"]


def test_a_correction_does_not_pass_the_entity_that_the_query_names():
    g = graph(entity("Helm", "tool", OLD), entity("Log", "diary", f"Replaced: {OLD}"))
    assert memkit.rank(g, "Helm").hits == ["Helm", "Log"]


def test_each_of_the_first_three_hits_brings_one_line():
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
    assert brought.groupby(rows.entity).sum().tolist() == [1, 1, 1, 0]
    assert (~brought).sum() == 4


def test_age_alone_demotes_no_line():
    lines = ["2020-01-01: Kubernetes runs the gateway", "2025-01-01: Lunch is by the gateway"]
    g = graph(entity("Ops", "team", lines[0]), entity("Food", "topic", lines[1]), *OTHERS)
    assert memkit.rank(g, "Is the gateway on Kubernetes?").scores.text.tolist() == lines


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


def test_in_a_long_note_the_lines_of_the_best_section_come_before_the_others(tmp_path):
    rest = "".join(f"- Rule {word}\n" for word in ("alder", "birch", "cedar"))
    g = notes(tmp_path, f"## Shop\n{rest}\n## Tuesday\n- The oven broke\n- A fuse had blown\n")
    rows = memkit.rank(g, "Why is the oven cold?", budget=1500).scores
    assert rows.text[1].endswith("A fuse had blown")


def test_a_later_line_that_ends_an_open_matter_is_a_correction():
    lines = ["Migrations are not tracked", "Alembic tracks the migrations, at version 8"]
    assert memkit.rank(memory(*lines), "What tracks migrations?").scores.text[0] == lines[1]
    assert not memkit.rank(memory(*lines[::-1]), "What tracks migrations?").scores.lifted.any()


def test_a_question_of_yes_or_no_takes_a_correction_on_less_evidence():
    g = memory(
        "Price imports from the wholesaler go through the queue of the old shop in Oslo",
        "Dropped the queue for cron, which runs nightly on each host, retries twice, keeps a week "
        "of output and mails any warning to whoever is on call that day in the support team",
    )
    assert memkit.rank(g, "Is there a queue?").scores.lifted[0]
    assert not memkit.rank(g, "Why is there a queue?").scores.lifted.any()


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        ("Is dark mode done?", ["[ ] Implement dark mode", "[x] Implement offline mode"]),
        ("Does it retry failed jobs?", ["Retries failed jobs three times", "Logs jobs to a file"]),
    ],
)
def test_a_change_to_something_that_was_not_asked_about_is_not_lifted(query, lines):
    assert not memkit.rank(memory(*lines), query).scores.lifted.any()


def test_a_line_that_is_only_one_relation_from_a_match_gets_no_room():
    ends = entity("Ada", "t", "Likes tea"), entity("Mill", "t", "Old")
    g = graph(*ends, relation("Ada", "owns", "Mill"))
    assert memkit.rank(g, "tea", budget=1500).hits == ["Ada"]
