import json
import sys

import matplotlib.pyplot as plt
import pytest
from support import ROOT, entity, faulty, graph, npm
from typer.testing import CliRunner

import memkit
from memkit.cli import app
from memkit.cli.servers import named_targets

STORED = ROOT / "tests" / "stored" / "scorecard.json"
RANKED = [sys.executable, "-m", "memkit", "serve", "--search", "ranked"]


def rows_of(card, target):
    return card.table[card.table.target == target].set_index("measure")


def test_a_real_release_is_scored_beside_a_server_that_does_not_start():
    with pytest.warns(memkit.MemkitWarning, match="broken: Cannot start"):
        card = memkit.scorecard(
            {"broken": ["no-such-program"], "old": npm("2026.8.31")}, progress=False
        )
    old, broken = rows_of(card, "old"), rows_of(card, "broken")
    assert list(old.index) == list(broken.index)
    checks = old.outcome.filter(like="check: ")
    assert len(checks) == 11
    assert list(checks[checks != "pass"].index) == ["check: missing-relation-target"]
    assert set(old.outcome.filter(like="durability: ")) <= {"pass", "fail"}
    # A search for substrings finds no whole question, though it finds one of its words.
    assert old.value["recall"] == 0 < old.high["recall"] and old.value["recall, best word"] == 1
    assert old.low["latency"] <= old.value["latency"] <= old.high["latency"]
    assert set(broken.outcome.drop("start-up")) == {"skipped"} and broken.value.isna().all()
    assert "no such program" in broken.note["start-up"]


def test_own_questions_are_scored_only_where_the_memory_was_stored():
    moved = entity("News", "log", "Ada now lives in York")
    memory = graph(entity("Ada", "person", "Lives in Leeds", "Likes tea"), moved)
    questions = [{"question": "Where does Ada live?", "expected": "York", "forbidden": "Leeds"}]
    targets = {"ranked": RANKED, "forgetful": faulty("drops-writes")}
    card = memkit.scorecard(targets, memory, questions, only="search", progress=False)
    assert rows_of(card, "ranked").value[["recall", "current fact first"]].tolist() == [1, 1]
    forgetful = rows_of(card, "forgetful")
    assert forgetful.outcome["recall"] == "skipped"
    assert "does not give back" in forgetful.note["recall"]
    assert "ranked (memkit serve)" in repr(card)
    assert "Skipped for every server, as asked: checks" in card._repr_html_()


def test_a_server_gains_nothing_by_losing_answers_or_by_dying():
    memory = graph(entity("Ada", "person", "Likes tea"), entity("Bob", "person", "Rides"))
    targets = {"picky": faulty("refuses-Bob"), "dead": faulty("dies-on-search_nodes")}
    asked = {"tea": "Ada", "Rides": "Bob"}
    card = memkit.scorecard(targets, memory, asked, only="search", progress=False)
    assert rows_of(card, "picky").outcome["recall"] == "partial"
    assert rows_of(card, "dead").outcome["recall"] == "error"
    ax = memkit.plot(card)
    assert ax.texts[0].get_text() == "1.00*" and "* Not comparable" in ax.get_xlabel()
    assert "1.00*" in card._repr_html_()
    plt.close(ax.figure)


def test_a_card_comes_back_from_json(tmp_path):
    card = memkit.Scorecard.from_json(STORED)
    assert len(card.table) == 44 and card.table.value.notna().any()
    (written,) = memkit.export(card, tmp_path / "card.json")
    assert json.loads(written.read_bytes()) == json.loads(STORED.read_bytes())


@pytest.mark.parametrize(
    ("arguments", "options", "said"),
    [
        ([{}], {}, "at least one server"),
        ([["memkit"]], {}, "gives each server a name"),
        ([{"a": "memkit"}], {"only": "speed"}, "no part 'speed'"),
        ([{"a": "memkit"}, None, {"Who?": "Ada"}], {}, "the memory that the questions are about"),
        ([{"a": "node server.js"}], {}, "a command as a list"),
    ],
)
def test_mistakes_are_refused(arguments, options, said):
    with pytest.raises(memkit.UsageError, match=said):
        memkit.scorecard(*arguments, **options)


def test_a_file_that_is_no_card_is_refused():
    with pytest.raises(memkit.FormatError, match="no scorecard of version 1"):
        memkit.Scorecard.from_json(STORED.with_name("report.json"))


def test_the_command_writes_the_card_and_fails_if_a_server_did_not_start(tmp_path):
    arguments = ["scorecard", "mine=no-such-program --flag", "-o", str(tmp_path / "card.json")]
    run = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert run.exit_code == 1 and "no such program" in run.output
    assert memkit.Scorecard.from_json(tmp_path / "card.json").targets == ["mine"]
    with pytest.raises(memkit.UsageError, match=r"\.html or \.json"):
        CliRunner().invoke(app, [*arguments, "-o", "card.pdf"], catch_exceptions=False)


def test_an_option_of_a_command_is_not_taken_for_its_name():
    assert named_targets(["node s.js --port=1"]) == {
        "node s.js --port=1": ["node", "s.js", "--port=1"]
    }


@pytest.mark.parametrize(
    ("command", "telling"),
    [
        (["node", "-e", "require('no-such-module')"], "Cannot find module 'no-such-module'"),
        ([sys.executable, "-c", "import no_such_module"], "No module named 'no_such_module'"),
        ([sys.executable, "-c", "exit('Hi\\nThe key is ' + 'missing\\nBye')"], "key is missing"),
    ],
)
def test_the_note_on_a_server_that_dies_has_the_line_that_says_why(command, telling):
    with pytest.warns(memkit.MemkitWarning):
        card = memkit.scorecard({"dead": command}, only=[], progress=False)
    assert rows_of(card, "dead").note["start-up"].endswith(telling)


def test_the_card_says_how_many_questions_recall_is_scored_on():
    memory = graph(entity("Ada", "person", "Likes tea"))
    questions = {"tea": "Likes tea", "coffee": []}
    card = memkit.scorecard({"a": "memkit"}, memory, questions, only="search", progress=False)
    assert '2 questions. Recall is scored on 1 of them, and "current fact first" on 0' in repr(card)
