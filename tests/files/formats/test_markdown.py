import json
import os
import pickle
import re
import unicodedata
import warnings
from pathlib import Path

import pytest
from hypothesis import example, given, settings, strategies as st
from support import AWKWARD, ROOT, entity, graph, jsonl, needs_symlinks, relation, write_notes

import memkit
from memkit.graph.topics import UNRELATED

TESTING = """\
---
name: Testing rules
description: How tests are run
metadata:
  type: feedback
  created: 2026-03-02
  pinned: true
  version: 1.10
---
# Testing rules

Use a real database,
never a mock. See [[deploy|how we ship]].

## Commands

```sh
make test  # [[not a link]]

- not an item
```

Never skip:
- Migrations
  - even small ones
- `[[code]]` reviews

After the list.

## Empty

## 2026-04-05

| Suite | Owner |
|---|---|
| unit | [Ada](people/ada%20l.md#role) |

[spec]: https://example.com/spec
"""
MEMORY = {
    "MEMORY.md": "- [Tests](feedback_testing.md) — rules\n- [[Testing rules#Commands]]\n",
    "feedback_testing.md": TESTING,
    "project_deploy.md": "---\ntype: project\n---\nShips on Fridays\n",
    "people/ada l.md": "Reads [the rules](../feedback_testing.md) and [[gone]]",
}


def rows(frame, *columns):
    return [tuple(row) for row in frame[list(columns)].itertuples(index=False)]


def triples(g):
    return rows(g.relations, "source", "relation_type", "target")


def facts(g):
    names = g.entities.drop_duplicates("name")
    described = rows(names, "name", "entity_type")
    return set(described), set(rows(g.observations, "entity", "text")), set(triples(g))


@pytest.fixture
def folder(tmp_path):
    return write_notes(tmp_path / "memory", MEMORY)


@pytest.fixture
def load(tmp_path):
    return lambda files, **options: memkit.load(write_notes(tmp_path / "n", files), **options)


def test_a_note_is_an_entity_and_its_front_matter_gives_fields(folder):
    with warnings.catch_warnings(action="error"):
        entities = memkit.load(folder).entities
    assert rows(entities, "name", "entity_type", "file") == [
        ("MEMORY", "index", "MEMORY.md"),
        ("Testing rules", "feedback", "feedback_testing.md"),
        ("ada l", "note", "people/ada l.md"),
        ("project_deploy", "project", "project_deploy.md"),
    ]
    assert rows(entities, "description", "pinned", "version")[1] == (
        "How tests are run",
        True,
        "1.10",
    )


def test_blocks_are_observations_under_their_headings(folder):
    observations = memkit.load(folder / "feedback_testing.md").observations
    assert list(observations.columns)[-4:] == ["file", "line", "section", "entity_type"]
    assert rows(observations, "line", "text") == [
        (3, "How tests are run"),
        (12, "Use a real database,\nnever a mock. See [[deploy|how we ship]]."),
        (17, "Commands ›\n```sh\nmake test  # [[not a link]]\n\n- not an item\n```"),
        (24, "Commands › Never skip: › Migrations\n- even small ones"),
        (26, "Commands › Never skip: › `[[code]]` reviews"),
        (28, "Commands › After the list."),
        (30, "Empty"),
        (
            34,
            "2026-04-05 ›\n| Suite | Owner |\n|---|---|\n| unit | [Ada](people/ada%20l.md#role) |",
        ),
        (38, "2026-04-05 › [spec]: https://example.com/spec"),
    ]


def test_a_title_is_said_once_and_a_long_heading_too(load):
    g = load({"a.md": f"# Title\nOne\n## {'long ' * 50}end\nTwo", "b.md": "# A\nOne\n# B\nTwo"})
    expected = ["Title", "One", "long " * 50 + "end", "Two", "A › One", "B › Two"]
    assert g.observations.text.tolist() == expected


def test_links_are_relations(folder):
    assert rows(memkit.load(folder).relations, "source", "target", "file", "line") == [
        ("MEMORY", "Testing rules", "MEMORY.md", 1),
        ("Testing rules", "project_deploy", "feedback_testing.md", 13),
        ("Testing rules", "ada l", "feedback_testing.md", 36),
        ("ada l", "Testing rules", "people/ada l.md", 1),
        ("ada l", "gone", "people/ada l.md", 1),
    ]


def test_basic_memory_s_syntax(load):
    g = load(
        {
            "pia.md": "---\ntitle: Pia\ntype: person\ntags: [a, b]\nknows: '[[Bo]]'\n---\n# Pia\n"
            "## Observations\n- [preference] Green tea #drinks\n## Relations\n- works_at [[Mill]]\n"
            '- "lives near" [[places/the-mill]] (since May)\n- Once saw [[Issue #5]] too\n',
            "m.md": "---\ntitle: Mill\npermalink: places/the-mill\n---\n![[plan.png]]",
        }
    )
    assert triples(g) == [
        ("Pia", "links_to", "Bo"),
        ("Pia", "works_at", "Mill"),
        ("Pia", "lives near", "Mill"),
        ("Pia", "links_to", "Issue #5"),
    ]
    assert g.observations.text.tolist()[1:] == [
        "[preference] Green tea #drinks",
        '"lives near" [[places/the-mill]] (since May)',
        "Once saw [[Issue #5]] too",
    ]
    assert g.entities.tags[1] == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        *("[[to\\|alias]]", "[a](sub\\to.md)", "[[ALIAS]]", "[[The title]]", "- 2026-01-02 [[to]]"),
        "<details>\n[[to]]\n</details>\n\n<!-- [[old]] -->",
        "".join(f"{'  ' * depth}- a\n" for depth in range(15)) + "  " * 15 + "- and [[to]]",
        "[[to]] ![[data.csv]]",
    ],
    ids=range(8),
)
def test_each_way_to_write_a_link(load, text):
    note = "---\nname: Named\ntitle: The title\naliases: [Alias]\n---\n"
    g = load({"MEMORY.md": text, "sub/to.md": note, "files/data.csv": ""})
    assert triples(g) == [("MEMORY", "links_to", "Named")]


def test_the_frames_of_a_result_have_places(folder):
    g = memkit.load(folder)
    ranked = memkit.rank(g, "Fridays")
    for result in (memkit.search(g, "Fridays"), ranked):
        assert rows(result.observations, "file", "line") == [("project_deploy.md", 4)]
        assert result.entities.file.tolist() == ["project_deploy.md"]
        assert set(result.relations.file) <= {"feedback_testing.md"}
    assert rows(ranked.scores, "file", "line") == [("project_deploy.md", 4)]


def test_the_index_gathers_no_topic(load):
    notes = {"a.md": "tea kettle", "b.md": "tea kettle"}
    notes |= {"c.md": "---\ntype: sport\n---\nsailing", "d.md": "---\ntype: art\n---\nopera"}
    index = "[[a]] tea, [[b]] kettle, [[c]] sailing, [[d]] opera"
    topic = memkit.topics(load({"MEMORY.md": index, **notes})).set_index("entity").topic
    assert topic["a"] == topic["b"]
    assert topic[["MEMORY", "c", "d"]].tolist() == [UNRELATED] * 3


def test_a_cline_memory_bank_is_a_memory(load):
    assert load({"activeContext.md": "Fixing the till", "progress.md": "Half done"}).notes.empty


def test_notes_are_found_below_many_folders(tmp_path):
    for number in range(2001):
        (tmp_path / str(number)).mkdir()
    (tmp_path / "7" / "a.md").write_text("[[b]]")
    assert memkit.load(tmp_path).entities.name.tolist() == ["a"]


OPENINGS = [
    "",
    "",
    "",
    "# ",
    "## ",
    "### ",
    "- ",
    "  - ",
    "1. ",
    "> ",
    "    ",
    "| ",
    "<!-- ",
    "[a]: ",
]
WHOLE_LINES = ["", "", "---", "===", "```", "|---|---|", "-->", "-", "#", "## Relations"]
LINES = st.sampled_from(WHOLE_LINES) | st.builds(
    "{}{}".format,
    st.sampled_from([*OPENINGS, "name: ", "key: ", "description: ", "> " * 30]),
    st.sampled_from(
        ["W", "W:", "W [[W]]", "W [[W|W]]", "W [[../W]]", "W #W", "W | W", "[W](W.md)"]
    ),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(["", "---\n"]), st.lists(LINES, max_size=14))
def test_no_word_is_dropped(tmp_path_factory, opening, lines):
    numbers = iter(range(1000))
    text = re.sub("W", lambda _: f"w{next(numbers)}x", opening + "\n".join(lines))
    (note := tmp_path_factory.getbasetemp() / "words.md").write_text(text)
    g = memkit.load(note)
    stored = json.dumps([g.to_dict(), g.entities.to_dict()], default=str)
    assert set(re.findall(r"w\d+x", stored)) == set(re.findall(r"w\d+x", text))


def test_dates_feed_the_timeline(load):
    g = load(
        {
            "a.md": "---\ndate: 2026-01-02\n---\nOne\n## Log\n- 2026-02-03: Two\n"
            "## 2026-03-04\nThree",
            "b.md": "---\nmetadata:\n  created: 2025-05-06T10:00:00Z\n---\nZero",
        }
    )
    days = memkit.timeline(g).learned.dt.strftime("%F").tolist()
    assert days == ["2026-01-02", "2026-02-03", "2026-03-04", "2025-05-06"]


BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


@pytest.mark.parametrize(
    "yaml",
    [
        "description: Rule: no mocks",
        "a: 1\na: 2",
        BOMB,
        "a: &a [*a]",
        "a: " + "[" * 500,
        'a: "\\U99999999"',
    ],
    ids=["colon", "repeated", "bomb", "cycle", "deep", "escape"],
)
def test_front_matter_that_cannot_be_fields_is_kept_as_text(load, yaml):
    g = load({"a.md": f"---\nname: Rules\n{yaml}\n---\nBody", "b.md": "[[Rules]]"})
    assert g.observations.text.tolist()[:2] == [f"name: Rules\n{yaml}".strip(), "Body"]
    assert rows(g.notes, "code", "text") == [("front-matter", "a.md")]
    assert triples(g) == [("b", "links_to", "Rules")]


def test_a_yaml_tag_runs_nothing(load, tmp_path):
    g = load({"a.md": f"---\nname: a\nx: !!python/object/apply:os.mkdir [{tmp_path}/ran]\n---\n"})
    assert g.entities.x[0] == [f"{tmp_path}/ran"]
    assert not (tmp_path / "ran").exists()


def test_fields_that_share_a_name_with_a_column_or_a_key_are_kept(load, tmp_path):
    g = load({"a.md": "---\nname: [x]\nfile: f\nobservations: o\ntype: t\n---\nText"})
    assert rows(g.entities, "name", "extra.file", "file") == [("a", "f", "a.md")]
    memkit.save(g, tmp_path / "copy.jsonl")
    assert memkit.load(tmp_path / "copy.jsonl") == g


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_as_windows_saves_it(folder, load, codec):
    g = load({name: text.replace("\n", "\r\n").encode(codec) for name, text in MEMORY.items()})
    assert g.observations.equals(memkit.load(folder).observations)
    assert g == memkit.load(folder)
    assert g.notes.empty


def test_another_encoding_is_reported_unless_it_is_named(load):
    files = {"MEMORY.md": "Çay içer, şekersiz".encode("cp1254"), "b.md": bytes(range(256))}
    assert rows(load(files).notes, "code", "text") == [
        ("encoding", "MEMORY.md"),
        ("unread-note", "b.md"),
    ]
    assert load(files, encoding="cp1254").observations.text[0] == "Çay içer, şekersiz"


def test_accents_in_file_names_may_be_decomposed(load):
    g = load({unicodedata.normalize("NFD", "café.md"): "x", "MEMORY.md": "[a](café.md) [[Café]]"})
    assert triples(g) == [("MEMORY", "links_to", "café")]
    assert g.entities.name[1] == "café"


def test_notes_of_one_name_stay_apart_and_a_link_means_the_nearest(load):
    named = "---\nname: Same\n---\n"
    g = load(
        {
            "a/plan.md": "A",
            "b/plan.md": "B",
            "b/x.md": "[[plan]] [[a/plan]]",
            "p.md": named,
            "q.md": named,
        }
    )
    assert g.entities.name.tolist() == ["a/plan", "b/plan", "x", "p", "q"]
    assert g.relations.target.tolist() == ["b/plan", "a/plan"]
    assert "Same" in g.entities.iloc[3].tolist()


@needs_symlinks
def test_nothing_leads_out_of_the_folder(tmp_path):
    outside = write_notes(tmp_path / "outside", {"private.md": "Not for reading"})
    text = f"[a](../outside/private.md) [b]({outside}/private.md) [[../outside/private]] [[link]]"
    folder = write_notes(tmp_path / "in", {"MEMORY.md": text})
    (folder / "link.md").symlink_to(outside / "private.md")
    (folder / "linked").symlink_to(outside)
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.md")
    g = memkit.load(folder)
    assert (g.observations.text.tolist(), triples(g)) == ([text], [])
    assert g.notes.text.tolist() == ["link.md", "linked", "loop", "pipe.md"]


@pytest.mark.parametrize(
    ("files", "limits", "message"),
    [
        ({"node_modules/a/README.md": ""}, {}, "installed packages.*such as .*claude.memory"),
        ({"a.py": "", "b.py": ""}, {}, "most of its files are not Markdown"),
        ({"a.md": "", "b.md": ""}, {"folder_files": 2}, "folder_files="),
        ({"a.md": "12345"}, {"markdown_bytes": 8}, "markdown_bytes="),
    ],
)
def test_what_cannot_be_a_memory_is_refused(load, files, limits, message):
    with pytest.raises(memkit.FormatError, match=message):
        load(
            {"README.md": "Hello", ".claude/memory/MEMORY.md": "", **files},
            limits=memkit.Limits(**limits),
        )


def test_the_home_folder_is_refused(folder, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: folder)
    with pytest.raises(memkit.FormatError, match="home folder"):
        memkit.load(folder)


def test_a_readme_is_not_silently_taken_for_a_memory(tmp_path):
    write_notes(tmp_path, {"README.md": "# Hello\nA project"})
    for path in (tmp_path, tmp_path / "README.md"):
        with pytest.warns(memkit.MemkitWarning, match="plain-markdown"):
            memkit.load(path)
    (tmp_path / "memory.jsonl").write_text(jsonl(entity("Ada")))
    with pytest.raises(memkit.FileError, match=r"The folder has memory\.jsonl"):
        memkit.load(tmp_path)


@pytest.mark.parametrize("start", ["", "# damaged\n", "```json\n"])
def test_json_is_json_under_any_name(tmp_path, start):
    (path := tmp_path / "memory.md").write_text(start + jsonl(entity("Ada"), entity("Bo")))
    assert memkit.load(path).entities.name.tolist() == ["Ada", "Bo"]


def test_a_place_is_no_part_of_the_value(folder):
    g = memkit.load(folder)
    (folder / "MEMORY.md").write_text("\n\n" + MEMORY["MEMORY.md"], "utf-8")
    assert memkit.load(folder) == g
    assert g.replace(entities=g.entities, observations=g.observations, relations=g.relations) == g


def test_a_pickle_keeps_places_and_no_deleted_text(folder):
    g = memkit.load(folder)
    edited = g.replace(observations=g.observations[g.observations.text != "Ships on Fridays"])
    assert b"Fridays" not in (data := pickle.dumps(edited))
    assert pickle.loads(data).observations.equals(edited.observations)


SYNTAX = [
    *"\\`*_[]#|~-+=<>&;.:/ \t\r\n\0\x1b\x85\xa0\u2028\ud800é→←a1",
    "e\u0301",
    "[[a]]",
    "&#10;",
]
SYNTAX += ["---", "1. ", "&amp;", "Type:", "MEMORY", ".md", "Relations", "No entity has this name."]
HOSTILE = st.lists(st.sampled_from(SYNTAX + list(AWKWARD)), max_size=4).map("".join)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(HOSTILE, min_size=4, max_size=4), st.lists(HOSTILE, min_size=6, max_size=6))
@example(names=["a", "b", "c", "d"], texts=["\r ", "  a  ", "", "\t\n", "1.", " "])
def test_an_export_loads_back_to_the_same_facts(tmp_path_factory, names, texts):
    a, b, c, undefined = names
    g = graph(
        entity(a, *texts[:4]),
        entity(b, texts[4]),
        entity(c, "thing", a, b),
        relation(a, texts[5], b),
        relation(c, texts[0], c),
        relation(undefined, texts[1], a),
    )
    memkit.export(g, folder := tmp_path_factory.mktemp("export"))
    loaded = memkit.load(folder)
    assert facts(loaded) == facts(g)
    assert loaded.notes.empty


def test_an_export_of_the_first_release_loads():
    assert facts(memkit.load(ROOT / "tests" / "stored" / "notes-1")) == (
        {("Ada: #1", "person"), ("Mill", "place")},
        {("Ada: #1", "Writes <b>C#</b> & *more*\n- daily")},
        {("Ada: #1", "works_at", "Mill"), ("Who?", "knows", "Ada: #1")},
    )


def test_what_was_added_to_an_export_by_hand_is_read(tmp_path):
    (note,) = memkit.export(graph(entity("Ada", "person", "Codes")), tmp_path)
    note.write_text(note.read_text() + "- Sings\n\n## Ideas\n\nVisit [[Oslo]]\n")
    g = memkit.load(tmp_path)
    assert g.observations.text.tolist() == ["Codes", "Sings", "Ideas › Visit [[Oslo]]"]
    assert triples(g) == [("Ada", "links_to", "Oslo")]


def test_a_name_that_one_reading_changes_is_not_kept_for_the_next(load):
    note = "---\nname: Same\n---\nText"
    assert load({"a.md": note, "b.md": note}).entities.name.tolist() == ["a", "b"]
    assert load({"a.md": note, "b.md": "Other"}).entities.name.tolist() == ["Same", "b"]
