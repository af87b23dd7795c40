"""What `review` proposes, what it keeps quiet about, and `apply` in any order."""

import json
import random
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from shapes import SHAPES, code_map
from support import WILD, cli, entity, graph, graphs, jsonl, relation

import memkit


def actions(*records, root=None):
    return memkit.review(graph(*records), root).action.tolist()


def services(*names):
    return [entity(name, "service", f"Note {number}") for number, name in enumerate(names)]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (
            services("Acme Data Service", "Data Service", "Acme Mail Service", "Mail Service"),
            [
                'merge "Data Service" into "Acme Data Service"',
                'merge "Mail Service" into "Acme Mail Service"',
            ],
        ),
        (
            services("MyApp::Tax", "my-app::Tax", "my_app::Tax", "my-app::Fee"),
            ['merge "MyApp::Tax", "my_app::Tax" into "my-app::Tax"'],
        ),
        (services("a", "a"), ['join the records of "a"']),
        ([entity("ledger"), relation("x", "r", "legder")], ['rewire "legder" to "ledger"']),
        ([entity("app::Tax"), relation("x", "r", "Tax")], ['rewire "Tax" to "app::Tax"']),
        (
            [entity("a", "Bugs"), entity("b", "bug"), entity("c", "bug")],
            ['retype entities "Bugs" as "bug"'],
        ),
        (
            [entity("a", "t", "Uses the cache.", "uses cache")],
            ['drop "uses cache" for "Uses the cache." in "a"'],
        ),
        (
            [entity(name, "t", name, "Author: Sam") for name in "abcde"],
            ['drop "Author: Sam" everywhere'],
        ),
        (
            [entity("a", "t", "Status: Open", "Status: Done")],
            ['drop "Status: Open" for "Status: Done" in "a"'],
        ),
        (
            [entity("a", "t", "Status: Done (2026-03-02)", "Status: Open (2026-03-01)")],
            ['drop "Status: Open (2026-03-01)" for "Status: Done (2026-03-02)" in "a"'],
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
        services("Test Data Service", "Data Service", "Test Mail Service", "Mail Service"),
        services("Acme Data Service", "Globex Data Service", "Data Service"),
        [
            entity("Tax Data Service", "t", "Holds tax rates"),
            entity("Data Service", "t", "Holds all"),
        ],
        [*services("a::Tax", "b::Tax", "ACC-001"), relation("ACC-002", "r", "Tax")],
        [entity("a", "status"), entity("b", "statu"), entity("c", "news"), entity("d", "new")],
        [
            entity(
                "a", "t", "x > 5", "x < 5", "A calls B", "B calls A", "At -5", "At 5", "v1.2", "v12"
            )
        ],
        [entity("a", "t", "Is safe", "Is not safe", "Was safe", "Plan A", "Plan", "C#", "C++")],
        [entity("a", "t", "Port: 80", "Port: 443", "Note: one", "Note: two")],
        [entity(name, "t", "Status: Done") for name in "abcdef"],
        [entity(name, "t", "Type: " + "AB"[name > "e"]) for name in "abcdefg"],
    ],
)
def test_what_only_looks_alike_is_left_alone(records):
    assert actions(*records) == []


def test_check_does_not_take_a_directory_for_a_technology():
    g = graph(entity("supabase", "directory", "x"), entity("Supabase", "technology", "y"))
    assert memkit.check(g).code.tolist() == ["isolated-entities"]


def project(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def test_stale_paths(tmp_path):
    root = project(tmp_path, "src/app/kept.py", "src/new/moved.py", "lib/index.ts")
    fine = ["src/app/kept.py", "app/kept.py", "src/app/kept", "src/app/", r"src\app\kept.py"]
    fine += ["Node.js", "CI/CD", "@acme/ui", "github.com/a/b.git", "/api/v1/a.json", "src/*.py"]
    records = [
        *(entity(name, f"kind {number}") for number, name in enumerate(fine)),
        *map(entity, ["src/gone.py", "src/old/moved.py", "src/index.ts", f"{root}/src/away"]),
        entity("setup.py", "file"),
        entity("Tax", "t", "Path: src/tax.py", "Removed src/old.py in May", "Path: lib/index.ts"),
    ]
    assert actions(*records) == []
    assert actions(*records, root=root) == [
        'delete entity "src/gone.py"',
        'merge "src/old/moved.py" into "src/new/moved.py"',
        'delete entity "src/index.ts"',
        f'delete entity "{root}/src/away"',
        'delete entity "setup.py"',
        'drop "Path: src/tax.py" in "Tax"',
    ]


def test_a_code_map_and_a_wrong_root(tmp_path):
    g = code_map()
    with pytest.raises(memkit.UsageError, match="None of the memory's"):
        memkit.review(g, tmp_path)
    paths = [name for name in g.entities.name if "/" in name]
    proposals = memkit.review(g, project(tmp_path, *paths[26:]))
    assert proposals.subject.tolist() == paths[:26]
    assert not set(paths[:26]) & set(memkit.apply(g, proposals).to_networkx())


# Each of these proposals has been read and judged; docs/tending.md has the result.
JUDGED = {
    "work_diary": {"boilerplate": 1},
    "namespaced_korean": {"merge": 32},
    "renamed_project": {"merge": 3},
    "metrics-library.jsonl": {"merge": 13, "retype": 6},
    "task-list.json": {"retype": 4, "repeat": 1},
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
    assert set(memkit.diff(at_once, stepwise).changes.note) <= {"field mergedFrom"}


CLUTTER = [
    {"type": "_aim"},
    entity("Task List", "Feature", "Status: Open", "Status: Done", since=1),
    entity("task_list", "feature", "Sorted by date", "sorted by date."),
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
        "sorted by date.",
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
    assert json.loads(cli("review", path, "--json").stdout) == proposals.to_dict("records")
    preview = cli("review", path, "--apply=repeat").stdout
    assert "Tokens saved" in preview and "- observation" in preview and "hunter22" not in preview
    assert "give their numbers" in cli("review", path, "--apply=99", "--write").stderr
    assert path.read_text() == original
    cli("review", path, "--ask", input="y\n" + "n\n" * (len(proposals) - 1) + "y\n")
    assert memkit.load(path) == memkit.apply(g, proposals[:1])
