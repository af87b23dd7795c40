import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from support import write_notes

import memkit

DAY = "2026-03-02.md"
LONG_INDEX = "- [[first]]\n" + "- Filler\n" * 199 + "- [[late]]\n"


def loaded(graph):
    costs = memkit.costs(graph)
    return dict(zip(costs.entity, costs.loaded.fillna("?"), strict=True))


def command(*words):
    run = [sys.executable, "-m", "memkit", *map(str, words)]
    return subprocess.run(run, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("folder", "files", "title", "when"),
    [
        (".claude/memory", ["MEMORY.md", DAY], "Claude Code", ["always", "never"]),
        (".claude/memory", ["a.md"], "Claude Code", ["?"]),
        (".claude/agent-memory", ["a/MEMORY.md", "b/MEMORY.md"], "subagents", ["always"] * 2),
        (".codex/memories", ["MEMORY.md", "memory_summary.md"], "Codex", ["on demand", "always"]),
        (".hermes/memories", ["MEMORY.md", "a.md"], "Hermes", ["always", "never"]),
        (".serena/memories", ["MEMORY.md"], "Serena", ["on demand"]),
        ("copy", ["MEMORY.md", f"memory/{DAY}"], "OpenClaw", ["always", "on demand"]),
        ("memory", [DAY], "OpenClaw", ["on demand"]),
        ("copy", ["activeContext.md", "more.md"], "Cline", ["always"] * 2),
        ("diary", [DAY], "Notes:", ["?"]),
    ],
)
def test_a_folder_is_known_by_its_path_or_its_files(tmp_path, folder, files, title, when):
    g = memkit.load(write_notes(tmp_path / folder, dict.fromkeys(files, "Hot")))
    assert title in g._repr_html_()
    assert list(loaded(g).values()) == when


def test_basic_memory_is_known_by_its_permalinks(tmp_path):
    g = memkit.load(write_notes(tmp_path, {"a.md": "---\npermalink: a\n---\nHot"}))
    assert "Notes of basic-memory" in g._repr_html_()


def test_only_what_is_loaded_leads_anywhere(tmp_path):
    files = {"first.md": "See `second.md`", "second.md": "[[third]]", "third.md": "End"}
    files |= {"MEMORY.md": LONG_INDEX, "late.md": "[[later]]", "later.md": "[[late]]"}
    when = loaded(memkit.load(write_notes(tmp_path, files)))
    assert [name for name in when if when[name] == "never"] == ["late", "later"]


def test_the_view_and_show_lead_with_what_is_loaded(tmp_path):
    files = {"MEMORY.md": LONG_INDEX, "first.md": "One two", "late.md": "Three"}
    g = memkit.load(write_notes(tmp_path, files))
    always = memkit.costs(g).tokens[0]
    for text in (g._repr_html_(), command("show", tmp_path)):
        assert f"tokens: {always} always loaded, 2 read on demand, and 1 in" in text
        assert "from line 201, are cut off" in text
        assert "read_graph" not in text


def test_a_workspace_is_read_without_the_agents_other_work(tmp_path):
    files = ["MEMORY.md", f"memory/{DAY}", "node_modules/a/README.md", "shop/a.md", "package.json"]
    g = memkit.load(write_notes(tmp_path, dict.fromkeys(files, "[Shop](shop/a.md)")))
    assert g.entities.file.tolist() == files[:2]
    assert "shop/a.md" in g.notes.message.item()
    assert "MEMORY.md" not in set(memkit.check(g).subject)


def test_entries_between_section_signs_are_observations(tmp_path):
    entries = ["The oven runs hot.\n\n- By 10 degrees", "Flour comes on Mondays."]
    files = {"MEMORY.md": "\n§\n".join(entries)}
    found = memkit.load(write_notes(tmp_path / ".hermes/memories", files)).observations
    assert (found.text.tolist(), found.line.tolist()) == (entries, [1, 5])


@pytest.fixture
def shop(tmp_path):
    text = "Open File › Save\n\n## Ovens\n### Care\n- Clean the deck › then the door, the door\n"
    return write_notes(tmp_path, {"MEMORY.md": "[[shop]]", "shop.md": text})


def test_a_section_is_the_headings_and_is_never_stored(shop):
    g = memkit.load(shop)
    assert g.observations.section.fillna("").tolist() == ["", "", "Ovens › Care"]
    assert g.replace(observations=g.observations) == g


def test_hits_name_their_file_and_line(shop):
    g = memkit.load(shop)
    assert memkit.search(g, "door").matches.line.tolist() == [5, 5]
    for result in (memkit.search(g, "door"), memkit.rank(g, "door")):
        assert "shop.md:5" in result._repr_html_()
    assert "shop.md:5: Ovens" in command("search", shop, "door", "--ranked")
    assert json.loads(command("search", shop, "door", "--json"))["places"][-1]["line"] == 5


def test_a_pickle_keeps_the_agent_and_the_sections(shop):
    g = memkit.load(shop)
    copy = pickle.loads(pickle.dumps(g))
    assert copy.observations.equals(g.observations)
    assert copy._repr_html_() == g._repr_html_()


def test_notes_that_a_release_pickled_still_open():
    g = pickle.loads((Path(__file__).parents[1] / "stored/graph-notes.pickle").read_bytes())
    assert g.observations[["file", "line"]].values.tolist()[-1] == ["ovens.md", 2]
    assert loaded(g) == {"MEMORY": "always", "ovens": "on demand"}
    assert "index-too-long" in set(memkit.check(g).code)
