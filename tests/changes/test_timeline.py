import json
import sys
from datetime import UTC, datetime

import pytest
from support import entity, graph, jsonl

import memkit
from memkit import tools
from memkit.changes.nearness import nearness
from memkit.graph.records import ObservationFact
from memkit.viz.explorer.drawing import Dates

MOCHA, AVA = "Tests run on Mocha", "The web tests now run on Ava instead"


def in_order(rows):
    return rows.sort_values("order").text.tolist()


def test_with_no_dates_it_is_the_files_order_and_no_date_is_invented():
    rows = memkit.timeline(
        graph(entity("A", "t", "x", "Due 2025-01-01", "x"), entity("B", "t", "y"))
    )
    assert rows.order.tolist() == [1, 2, 3, 4]
    assert rows.learned.isna().all() and set(rows.basis) == {"none"}
    assert rows.dtypes.equals(memkit.timeline(memkit.Graph()).dtypes)


def test_an_undated_line_stays_between_its_neighbours():
    old = entity("A", "t", "a", "2025-09-01: b", "c")
    rows = memkit.timeline(graph(old, entity("B", "t", "d", "2025-03-01: e", "f")))
    assert [text[-1] for text in in_order(rows)] == list("adefbc")
    assert rows.learned.notna().sum() == 2


def test_a_lines_field_beats_its_text_which_beats_its_entitys():
    lines = [{"text": "own", "createdAt": "2025-05-01"}, "2025-01-01: shared"]
    dated = entity("A", "t", *lines, createdAt="2025-02-01")
    rows = memkit.timeline(memkit.load([dated, entity("B", "t", "x", updatedAt="2025-02-01")]))
    assert rows.learned[:2].dt.month.tolist() == [5, 1]
    assert rows.basis.tolist() == ["field", "text", "none"]


def test_a_date_that_is_still_to_come_is_no_stamp():
    assert memkit.timeline(graph(entity("A", "t", "2099-01-01: launch"))).basis[0] == "none"


@pytest.fixture
def corrected(repo):
    """The correction was appended to the first entity, so the file's order is wrong."""
    tests = entity("Tests", "topic", MOCHA, createdAt="2020-01-01")
    repo.commit("first", jsonl(entity("Web", "app", "Serves pages"), tests))
    repo.commit("second", jsonl(entity("Web", "app", "Serves pages", AVA), tests))
    return repo.file


def test_git_beats_fields_and_orders_related_and_rank(corrected):
    g = memkit.load(corrected)
    rows = memkit.timeline(g)
    assert rows.learned.dt.day.tolist() == [1, 2, 1] and set(rows.basis) == {"git"}
    assert memkit.related(g, "Tests", MOCHA)[["text", "when"]].values.tolist() == [[AVA, "later"]]
    assert memkit.related(g, "Web", AVA).when.tolist() == ["earlier"]
    assert memkit.rank(g, "What do tests run on?").scores.text.tolist() == [AVA, MOCHA]


def test_an_edit_since_the_last_commit_is_newest_and_undated(corrected):
    added = [{"entityName": "Web", "contents": ["new"]}]
    rows = memkit.timeline(tools.add_observations(memkit.load(corrected), added).graph)
    assert in_order(rows)[-1] == "new" and rows.basis[2] == "none"


def test_a_log_beats_git_and_the_server_shows_the_same_stamps(corrected, tmp_path_factory):
    log = tmp_path_factory.mktemp("logs") / "calls.jsonl"
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked", "--log", log]
    writes = {"Tests": "Tests moved to Jest", "Web": "Web tests moved from Jest to Vitest"}
    replies = []
    # The first server sees the writes, and the second reads them from the log.
    for todo in (writes, {}):
        with memkit.connect(command, corrected) as server:
            for name, text in todo.items():
                added = [{"entityName": name, "contents": [text]}]
                server.call("add_observations", {"observations": added})
            replies.append(server.call("search_nodes", {"query": "Which tests?"})["result"])
    rows = memkit.timeline(memkit.load(corrected), log)
    assert in_order(rows)[-2:] == list(writes.values())
    assert rows.sort_values("order").basis.tolist() == ["git"] * 3 + ["log"] * 2
    assert (datetime.now(UTC) - rows.learned.max()).total_seconds() < 600
    stamps = {row.text: f"{row.learned:%Y-%m-%d}" for row in rows.itertuples()}
    assert replies[0] == replies[1]
    assert json.loads(replies[0]["content"][0]["text"]) == replies[0]["structuredContent"]
    for found in replies[0]["structuredContent"]["entities"]:
        assert found["learned"] == [stamps[text] for text in found["observations"]]


def test_a_fake_server_has_the_dates_that_a_real_one_reads_from_git(corrected):
    call = "search_nodes", {"query": "Which tests?"}
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked"]
    with memkit.connect(command, corrected) as server:
        reply = server.call(*call)
    assert "learned" in reply["result"]["structuredContent"]["entities"][0]
    assert memkit.testing.FakeServer(memkit.load(corrected), search="ranked").call(*call) == reply


@pytest.mark.parametrize("top", ["", "---\ncreated: 2025-01-01\n---\n"])
def test_a_correction_dated_at_the_top_of_a_note_is_later(tmp_path, top):
    new = f"2025-06-01: {AVA}"
    (tmp_path / "MEMORY.md").write_text(f"{top}{new}\n\n{MOCHA}\n")
    g = memkit.load(tmp_path)
    assert in_order(memkit.timeline(g)) == [MOCHA, new]
    assert memkit.related(g, "MEMORY", MOCHA).when.tolist() == ["later"]
    assert memkit.related(g, "MEMORY", new).when.tolist() == ["earlier"]
    in_explorer, facts = Dates(g), [ObservationFact("MEMORY", t) for t in (MOCHA, new)]
    assert list(map(in_explorer.later, facts)) == [facts[1:], []]


def test_in_notes_only_dates_tell_what_is_later(tmp_path):
    (tmp_path / "MEMORY.md").write_text(f"- {MOCHA}\n- {AVA}\n")
    (tmp_path / "2025-01-01.md").write_text("Tests run on Jest\n")
    (tmp_path / "2025-02-01.md").write_text("Tests run on Tape\n")
    g = memkit.load(tmp_path)
    assert set(memkit.related(g, "MEMORY", MOCHA).when) == {"unknown"}
    assert Dates(g).later(ObservationFact("MEMORY", MOCHA)) == []
    near = memkit.related(g, "2025-01-01", "Tests run on Jest").set_index("text").when
    assert (near["Tests run on Tape"], near[MOCHA]) == ("later", "unknown")


def test_related_leaves_out_copies_and_other_subjects():
    g = graph(entity("A", "t", MOCHA, "Likes tea"), entity("B", "t", MOCHA, AVA))
    assert memkit.related(g, "A", MOCHA).text.tolist() == [AVA]
    assert memkit.related(g, "A", "Likes tea").empty


def test_related_names_the_nearest_line_when_given_none():
    with pytest.raises(memkit.UsageError, match=f'The nearest is "{MOCHA}"'):
        memkit.related(graph(entity("A", "t", "Likes tea", MOCHA)), "A", "tests run on mocha")


def adding(name, text):
    return "add_observations", {"observations": [{"entityName": name, "contents": [text]}]}


def test_a_line_that_replaced_all_of_its_entitys_since_the_last_commit_is_newest(repo):
    repo.commit("first", jsonl(entity("A", "t", "old"), entity("B", "t", "b")))
    gone = [{"entityName": "A", "observations": ["old"]}]
    g = tools.delete_observations(memkit.load(repo.file), gone).graph
    g = tools.add_observations(g, [{"entityName": "A", "contents": ["new"]}]).graph
    assert in_order(memkit.timeline(g)) == ["b", "new"]


def test_what_a_partial_log_wrote_is_later_than_what_it_only_read_or_never_saw():
    fake = memkit.testing.FakeServer(graph(*(entity(name, "t", name) for name in "abc")))
    fake.call(*adding("a", "new"))
    fake.call("open_nodes", {"names": ["b"]})
    assert in_order(memkit.timeline(fake.graph, fake.log)) == ["a", "b", "c", "new"]


def test_what_was_appended_after_a_partial_logs_lines_is_later():
    fake = memkit.testing.FakeServer(graph(entity("a", "t", "a")))
    fake.call("create_entities", {"entities": [entity("b", "t", "b")]})
    fake.call(*adding("a", "new"))
    since = graph(entity("a", "t", "a", "new", "x"), entity("b", "t", "b"), entity("c", "t", "y"))
    assert in_order(memkit.timeline(since, fake.log)) == ["a", "b", "new", "x", "y"]


def test_the_first_session_of_a_log_orders_as_the_log_will(tmp_path):
    file, log = tmp_path / "memory.jsonl", tmp_path / "calls.jsonl"
    memkit.save(graph(entity("Web", "t", "Serves pages"), entity("Tests", "t", MOCHA)), file)
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked", "--log", log]
    with memkit.connect(command, file) as server:
        server.call(*adding("Web", AVA))
        reply = server.call("search_nodes", {"query": "What do tests run on?"})["result"]
    web, tests = reply["structuredContent"]["entities"]
    assert AVA in web["observations"] and web["learned"][-1] and "learned" not in tests
    rows = memkit.timeline(memkit.load(file), log)
    assert (rows.order.tolist(), rows.basis.tolist()) == ([1, 3, 2], ["none", "log", "none"])
    with pytest.warns(memkit.MemkitWarning, match="none of this memory's lines"):
        memkit.timeline(graph(entity("Other", "t", "x")), log)


def test_a_field_or_a_commit_from_the_future_gives_no_date(repo):
    repo.commit("first", jsonl(entity("A", "t", "x", "2025-03-01: y", createdAt="2098-01-01")))
    repo.git("commit", "--amend", "--no-edit", "--date", "2098-01-01T00:00:00Z")
    assert memkit.timeline(memkit.load(repo.file)).basis.tolist() == ["none", "text"]


def test_a_missing_or_empty_log_is_named_as_such(tmp_path):
    with pytest.raises(memkit.GitError, match="no such file or log"):
        memkit.history(tmp_path / "calls.jsonl")
    (tmp_path / "calls.jsonl").touch()
    with pytest.raises(memkit.GitError, match="is empty"):
        memkit.history(tmp_path / "calls.jsonl")


def test_git_is_read_once_for_each_load(corrected, monkeypatch):
    g = memkit.load(corrected)
    memkit.timeline(g)
    monkeypatch.setenv("PATH", "")
    edited = tools.create_entities(g, [entity("New", "t")]).graph
    assert set(memkit.timeline(edited).basis) == {"git"}
    assert "git" not in set(memkit.timeline(memkit.load(corrected)).basis)


@pytest.mark.parametrize(
    ("name", "first", "second", "is_higher"),
    [
        ("A", "Tests run on Mocha", "Tests run on Ava", True),
        ("B", "Tests run on Mocha", "Tests now run on Ava", True),
        ("B", "Tests run on Mocha", "Tests run on Ava 완료", True),
        ("B", "Tests run on Mocha 9", "Tests run on Ava 6", True),
        ("B", "Tests now run on Mocha", "Tests run on Ava", False),
    ],
)
def test_one_entity_a_later_word_of_change_or_two_numbers_score_higher(
    name, first, second, is_higher
):
    def score(name, first, second):
        g = memkit.load([entity("A", "t", first), entity(name, "t", second)])
        near = nearness(g).later(ObservationFact("A", first), 1)[0]
        return round(near.score / near.similarity, 6)

    assert (score(name, first, second) > score("B", MOCHA, "Tests run on Ava")) == is_higher


def test_where_both_know_a_line_the_log_gives_its_order_and_date(repo):
    fake = memkit.testing.FakeServer(graph(entity("A", "t"), entity("B", "t")))
    fake.call(*adding("B", "b"))
    fake.call(*adding("A", "a"))
    repo.commit("first", jsonl(entity("A", "t", "a")))
    repo.commit("second", jsonl(entity("A", "t", "a"), entity("B", "t", "b")))
    rows = memkit.timeline(memkit.load(repo.file), fake.log)
    assert (in_order(rows), set(rows.basis)) == (["b", "a"], {"log"})


def test_a_notebook_can_save_a_timeline_with_half_an_emoji():
    lines = memkit.timeline(graph(entity("Ada", "person", "Cut \ud83d")))
    for view in (repr(lines), lines.set_index("entity")._repr_html_(), lines._repr_html_()):
        assert rb"\ud83d" in view.encode()


def test_a_line_s_own_date_beats_the_day_its_entity_was_created():
    lines = "Is ours", "2025-06-01: Now runs on Python 3.12", "Is fast"
    rows = memkit.timeline(graph(entity("API", "service", *lines, createdAt="2023-01-01")))
    assert rows.basis.tolist() == ["field", "text", "none"]
    assert (rows.learned.dt.year.tolist()[:2], rows.order.tolist()) == ([2023, 2025], [1, 2, 3])


def test_the_day_on_which_something_ends_is_not_when_it_was_learned():
    rows = memkit.timeline(graph(entity("Flat", "place", "Lease ends (2025-06-30)")))
    assert rows.basis.tolist() == ["none"]
