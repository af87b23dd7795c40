"""What `review` proposes, what it keeps quiet about, and `apply` in any order."""

import json
import random
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from shapes import SHAPES
from support import WILD, cli, entity, graph, graphs, jsonl, quick_cli, relation

import memkit


def actions(*records):
    return memkit.review(graph(*records)).action.tolist()


def services(*names):
    return [entity(name, "service", f"Note {number}") for number, name in enumerate(names)]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (
            services("MyApp::Tax", "my-app::Tax", "my_app::Tax", "my-app::Fee"),
            ['merge "MyApp::Tax", "my_app::Tax" into "my-app::Tax"'],
        ),
        ([entity("a", "t", "x"), entity("a", "t", "x", "y")], ['join the records of "a"']),
        ([entity("ledger"), relation("x", "r", "legder")], ['rewire "legder" to "ledger"']),
        (
            [entity("a", "Bugs"), entity("b", "bug"), entity("c", "bug")],
            ['retype entities "Bugs" as "bug"'],
        ),
        (
            [entity("a", "t", "Uses the cache.", "Uses the cache")],
            ['drop "Uses the cache" for "Uses the cache." in "a"'],
        ),
        (
            [entity("a", "t", "Status: Open", "Status: Done")],
            ['drop "Status: Open" for "Status: Done" in "a"'],
        ),
        (
            [entity("a", "t", "Status: Done (2026-03-02)", "Status: Open (2026-03-01)")],
            ['drop "Status: Open (2026-03-01)" for "Status: Done (2026-03-02)" in "a"'],
        ),
        (
            [entity("任务", "t", "状态：进行中", "状态：已完成")],
            ['drop "状态：进行中" for "状态：已完成" in "任务"'],
        ),
    ],
)
def test_each_kind_is_proposed_and_then_is_done(records, expected):
    g = graph(*records)
    proposals = memkit.review(g)
    assert proposals.action.tolist() == expected
    assert memkit.review(memkit.apply(g, proposals)).empty
    first = memkit.apply(g, proposals[:1])
    assert abs(g.tokens - first.tokens - proposals.tokens_saved[0]) <= 3
    assert memkit.apply(first, proposals[:1]) == first


@pytest.mark.parametrize(
    "records",
    [
        services("ACC-001", "ACC-002", "Task 1.12", "Task 11.2", "C", "C++", ".env", "env"),
        [entity("supabase", "directory"), entity("Supabase", "technology")],
        [entity("UserService", "class"), entity("user_service", "module")],
        [entity("Apple", "company"), entity("apple", "fruit"), relation("x", "r", "APPLE")],
        [*services("task list", "TaskList"), relation("TaskList", "renders", "task list")],
        services("Acme Data Service", "Data Service", "Cache", "Cache final"),
        services("a", "a"),
        [*services("a::Tax", "b::Tax", "ACC-001"), relation("ACC-002", "r", "Tax")],
        [entity("a", "status"), entity("b", "statu"), entity("c", "news"), entity("d", "new")],
        [
            entity(
                "a", "t", "x > 5", "x < 5", "A calls B", "B calls A", "At -5", "At 5", "v1.2", "v12"
            )
        ],
        [entity("a", "t", "Is safe", "Is not safe", "Was safe", "Plan A", "Plan", "C#", "C++")],
        [entity("a", "t", "Port: 80", "Port: 443", "Note: one", "Note: two")],
        [
            entity(
                "a",
                "t",
                "Files › Made: › `a.py`",
                "Files › Made: › `b.py`",
                "Files › Old: › `a.py`",
            )
        ],
        [entity("a", "t", "Status: done › Renamed it", "Status: done › Tested it")],
        [entity("a", "t", "Tools › Priority: high", "Tools › Priority: low")],
        [entity("a b", "t", "Path: src/a_b.py"), entity("A B", "t", "Path: lib/a_b.py")],
        [entity("a", "t", "Owner: Pia (backend)", "Owner: Tom (frontend)")],
        [entity("a", "t", "Version: 2.1", "Version: 1.9 is still supported for old clients")],
        [entity("a", "t", "Version: 2 (server)", "Version: 1 (client)")],
        [entity("a", "t", "Current medication: warfarin", "Current medication: metformin")],
        [entity("a", "t", "Output: ./build", "Output: ../build", "Run git add .", "Run git add")],
        [entity("a", "t", "Runs the tests on push", "Never runs the tests on push")],
        [entity("a", "t", "Keeps backups for 1.5 days", "Keeps backups for 15 days")],
        [entity("a", "t", "Pia manages Tom daily", "Tom manages Pia daily")],
    ],
)
def test_what_only_looks_alike_is_left_alone(records):
    assert actions(*records) == []


@pytest.mark.parametrize(
    ("statuses", "kept"),
    [
        (["Blocked until 2026-09-01", "Done on 2026-03-05"], 1),
        (["Open (2026-03-05T09:00)", "Done (2026-03-05 17:00)"], 1),
        (["Done (2026-03-05 17:00)", "Open (2026-03-05T09:00)"], 0),
        (["Done (2026-03-05T09:00Z)", "Open (2026-03-05T10:00+02:00)"], 0),
        (["Open (2026-13-45)", "Done (2026-03-05)"], 1),
    ],
)
def test_the_status_that_was_written_last_stays(statuses, kept):
    g = graph(entity("a", "t", *(f"Status: {status}" for status in statuses)))
    result = memkit.apply(g, memkit.review(g))
    assert result.observations.text.tolist() == [f"Status: {statuses[kept]}"]


def test_an_observation_whose_keeper_has_gone_stays():
    g = graph(entity("a", "t", "Status: Open", "Status: Done"))
    later = memkit.reword(g, "a", "Status: Done", "Shipped")
    assert memkit.apply(later, memkit.review(g)) == later
    opposite = ['drop "Status: Done" for "Status: Open" in "a"', *memkit.review(g).action]
    assert len(memkit.apply(g, pd.DataFrame({"action": opposite})).observations) == 1


def test_a_new_status_does_not_inherit_the_source_of_the_old(path):
    g = graph(entity("a", "t", {"text": "Status: Open", "source": "chat1"}, "Status: Done"))
    memkit.save(memkit.apply(g, memkit.review(g)), path, force=True)
    assert "chat1" not in path.read_text()


def test_check_does_not_take_a_directory_for_a_technology():
    g = graph(entity("supabase", "directory", "x"), entity("Supabase", "technology", "y"))
    assert memkit.check(g).code.tolist() == ["isolated-entities"]


def test_separators_tell_two_files_apart():
    assert actions(*services("src/my-file.py", "src/my_file.py")) == []
    assert len(actions(*services("src/App.py", "src/app.py"))) == 1


# A change in these counts calls for reading the proposals again.
JUDGED = {
    "namespaced_korean": {"merge": 13},
    "metrics-library.jsonl": {"merge": 22, "retype": 6},
    "task-list.json": {"retype": 4},
}


@pytest.mark.parametrize("source", [*SHAPES, *WILD])
def test_the_judged_proposals_in_any_order(source):
    g, name = (SHAPES[source](), source) if source in SHAPES else (memkit.load(source), source.name)
    proposals = memkit.review(g)
    assert Counter(proposals.kind) == JUDGED.get(name, {})
    assert_any_order(g, proposals)


@given(graphs)
def test_any_graph_in_any_order(g):
    assert_any_order(g, memkit.review(g))


def assert_any_order(g, proposals):
    at_once, stepwise = memkit.apply(g, proposals), g
    assert memkit.apply(g, proposals[::-1]) == at_once
    for row in random.Random(0).sample(range(len(proposals)), len(proposals)):
        stepwise = memkit.apply(stepwise, proposals.loc[[row]])
    assert set(memkit.diff(at_once, stepwise).changes.note) <= {"field mergedFrom", "repeat"}


CLUTTER = [
    {"type": "_aim"},
    entity("Task List", "Feature", "Status: Open", "Status: Done", since=1),
    entity("task_list", "feature", "Sorted by date", "Sorted by date."),
    entity("App", "feature", "password=hunter22", "password=hunter22"),
    *(relation("App", "shows", name) for name in ("task_list", "task_list", "TaskList")),
]


def test_rows_about_one_entity_work_in_any_order_and_keep_the_file(path):
    path.write_text(jsonl(*CLUTTER))
    g = memkit.load(path)
    proposals = memkit.review(g)
    assert set(proposals.kind) == {"merge", "retype", "repeat", "superseded"} | {"rewire"}
    assert "hunter22" not in repr(proposals) + proposals._repr_html_()
    assert_any_order(g, proposals)
    proposals.to_csv(stored := path.with_name("proposals.csv"))
    assert not memkit.save(memkit.apply(g, pd.read_csv(stored)), path).left_out
    saved = memkit.load(path)
    assert saved.observations.text.tolist() == [
        "Sorted by date.",
        "Status: Done",
        "password=hunter22",
    ]
    assert saved.entities.since[0] == 1 and "_aim" in path.read_text()


@pytest.mark.parametrize(
    ("action", "cause"),
    [('merge "x" into "y"', "Review this graph again"), ("merge x", "Cannot read the action")],
)
def test_a_row_that_does_not_fit(action, cause):
    with pytest.raises(memkit.UsageError, match=cause):
        memkit.apply(graph(*CLUTTER), pd.DataFrame({"action": [action]}))


def test_the_command_lists_previews_asks_and_writes(path):
    path.write_text(original := jsonl(*CLUTTER))
    g = memkit.load(path)
    proposals = memkit.review(g)
    assert json.loads(quick_cli("review", path, "--json").stdout) == proposals.to_dict("records")
    preview = quick_cli("review", path, "--apply=repeat").stdout
    assert "Tokens saved" in preview and "- observation" in preview and "hunter22" not in preview
    assert "give their numbers" in quick_cli("review", path, "--apply=99", "--write").stderr
    assert path.read_text() == original
    merge = quick_cli("review", path, "--apply=merge").stdout
    assert "Merged 1 entity. Moved 2 observations" in merge and "Removed" not in merge
    quick_cli("review", path, "--apply=sure", "--output", sure := path.with_name("sure.jsonl"))
    assert memkit.load(sure) == memkit.apply(g, proposals[proposals.sure]) != g
    assert len(memkit.load(sure).entities) == len(g.entities)
    cli("review", path, "--ask", input="y\n" + "n\n" * (len(proposals) - 1) + "y\n")
    assert memkit.load(path) == memkit.apply(g, proposals[:1])


def test_a_text_that_a_merge_would_bring_back_is_not_dropped():
    one = entity("Data Store", "t", "Status: Open", "Status: Done")
    assert len(actions(one)) == 1
    both = graph(one, entity("data-store", "t", "Status: Open"))
    assert memkit.review(both).kind.tolist() == ["merge"]


def test_an_action_may_drop_a_line_from_every_entity():
    g = graph(entity("a", "t", "x", "Author: Sam"), entity("b", "t", "Author: Sam"))
    rows = pd.DataFrame({"action": ['drop "Author: Sam" everywhere']})
    assert memkit.apply(g, rows).observations.text.tolist() == ["x"]
