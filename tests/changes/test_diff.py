import json

import matplotlib.pyplot as plt
import pytest
from hypothesis import given
from support import GRAPH_FORMS, MARKUP, entity, graph, graphs, jsonl, record_lists, relation

import memkit
from memkit import tools

OLD = graph(
    entity("Ada", "person", "Likes tea", "Status: Open", version=1),
    entity("Mill", "place", "Grinds rye", "Built in 1820"),
    entity("Shed", "place", "Leaks"),
    relation("Ada", "owns", "Mill"),
    relation("Ada", "owns", "Shed"),
    relation("Ada", "likes", "Ada"),
)
NEW = graph(
    entity("Old Mill", "place", "Grinds rye", "Built in 1820", "Listed"),
    entity("Ada", "miller", "Status: Done", "Likes tea", version=2),
    relation("Ada", "owns", "Old Mill"),
    relation("Ada", "trusts", "Ada"),
)


def test_the_text_form():
    assert str(memkit.diff(OLD, NEW)).splitlines()[1:] == [
        "- entity      Shed (place)",
        "- observation Shed: Leaks",
        "~ entity      Old Mill (Mill => Old Mill) [likely renamed]",
        "+ observation Old Mill: Listed",
        "~ entity      Ada (person => miller) [type]",
        "~ entity      Ada (1 => 2) [field version]",
        "~ observation Ada: Status: Open => Status: Done",
        "- relation    Ada -[owns]-> Shed",
        "~ relation    Ada -[trusts]-> Ada (likes => trusts) [type]",
    ]


@given(record_lists)
def test_order_is_no_change(records):
    assert not memkit.diff(graph(*records), graph(*reversed(records)))


@pytest.mark.parametrize("path", GRAPH_FORMS)
def test_dialect_is_no_change(path):
    clean, other = memkit.load(path.with_name("clean.jsonl")), memkit.load(path)
    assert bool(memkit.diff(clean, other)) == (clean.to_dict() != other.to_dict())


@given(graphs, graphs)
def test_the_changes_account_for_every_row(old, new):
    changes = memkit.diff(old, new).changes
    for kind, frame in [
        ("entity", "entities"),
        ("observation", "observations"),
        ("relation", "relations"),
    ]:
        verbs = changes.change[changes.kind == kind].tolist()
        growth = len(getattr(new, frame)) - len(getattr(old, frame))
        assert verbs.count("added") - verbs.count("removed") == growth


def test_dropping_a_repeat_is_not_called_a_removal():
    twice = graph(entity("A"), entity("A"))
    assert str(memkit.diff(twice, memkit.repair(twice))).startswith("Dropped repeats of 1 entity.")


def test_boilerplate_does_not_make_renames():
    old, new = (graph(*(entity(f"{p}-{n}", "t", "Open") for n in range(3))) for p in "AB")
    assert memkit.diff(old, new).renames == {}


def test_a_deletion_is_previewed_in_its_neighbourhood():
    team = memkit.example()
    preview = memkit.diff(team, tools.delete_entities(team, ["ledger"]).graph)
    assert preview.changes.kind.tolist() == ["entity"] + ["observation"] * 2 + ["relation"] * 4
    words = {text.get_text() for text in memkit.plot(preview).texts}
    assert {"ledger", "ledger-db", "records in"} <= words
    assert "booking-api" not in words
    assert any("was Mill" in text.get_text() for text in memkit.plot(memkit.diff(OLD, NEW)).texts)
    plt.close("all")


def test_views_keep_text_as_text():
    difference = memkit.diff(graph(), graph(entity(MARKUP, "t", "\x1b[2J\n")))
    assert "<img" not in difference._repr_html_()
    assert str(difference).endswith(r"\x1b[2J\n")


def test_it_says_what_went_beside_the_facts():
    records = [entity("A", "t", {"text": "x", "at": 1}, id=7), relation("A", "r", "A", weight=2)]
    old = memkit.loads(jsonl({"type": "_aim"}, *records) + "junk")
    difference = memkit.diff(old, memkit.load(old.to_dict()))
    said = '3 extra fields ("id", "at", "weight"). Dropped 1 foreign record. Dropped 1 piece of'
    assert (bool(difference), len(difference.changes)) == (False, 0)
    assert (
        str(difference)
        == repr(difference)
        == f"The facts are the same. Dropped {said} unread text."
    )
    assert "1 foreign record" in difference._repr_html_()
    assert "field" not in str(memkit.diff(old, tools.delete_entities(old, ["A"]).graph))
    assert str(memkit.diff(old, old)) == "No changes."


@pytest.mark.parametrize(("kept", "renames"), [(4, {"Alpha": "Omega"}), (3, {})])
def test_a_rename_needs_half_of_what_is_known_in_common(kept, renames):
    old = graph(entity("Alpha", "t", *"abcdef"))
    new = graph(entity("Omega", "t", *"abcdef"[:kept], "y", "z"))
    assert memkit.diff(old, new).renames == renames


@pytest.mark.parametrize(
    ("old", "new", "is_rename"),
    [
        (entity("Alice", "person", "Open", "Big"), entity("Invoice", "bill", "Open", "Big"), False),
        (entity("Alice", "person", "Status: Open"), entity("Bob", "person", "Status: Open"), False),
        (entity("Task 1", "task", "Status: Open"), entity("Task 2", "task", "Status: Open"), False),
        (entity("supabase", "folder", "x"), entity("Supabase", "technology", "y"), False),
        (entity("Mill", "place", "Grinds"), entity("Old Mill", "place", "Grinds"), True),
        (entity("auth service", "t", "x"), entity("AuthService", "t", "y"), True),
        (
            entity("A", "t", "one two three four five six"),
            entity("B", "t", "one two three four five six"),
            True,
        ),
        (entity("A", "t", *"wxyz"), entity("B", "other", *"wxyz"), True),
    ],
)
def test_what_counts_as_a_rename(old, new, is_rename):
    assert bool(memkit.diff(graph(old), graph(new)).renames) == is_rename


def test_a_merge_reads_as_facts_that_move_but_a_loss_still_shows():
    g = graph(
        entity("Ada", "t", "Likes tea"),
        entity("A. L.", "t", "Likes tea", "Keeps bees", "Rows"),
        relation("A. L.", "knows", "Bo"),
    )
    gone = [{"entityName": "Ada", "observations": ["Rows"]}]
    merged = tools.delete_observations(memkit.merge(g, ["Ada", "A. L."]), gone).graph
    assert str(memkit.diff(g, merged)).splitlines() == [
        "Merged 1 entity. Moved 2 observations, 1 relation. Removed 1 observation. "
        'Added 1 extra field ("mergedFrom").',
        "> entity      A. L. [into Ada]",
        "> observation A. L.: Likes tea [to Ada]",
        "> observation A. L.: Keeps bees [to Ada]",
        "- observation A. L.: Rows",
        "> relation    A. L. -[knows]-> Bo [to Ada -[knows]-> Bo]",
    ]


def test_an_edit_is_paired_only_if_it_has_one_candidate():
    old = graph(entity("Ada", "t", "Status: Open"))
    new = graph(entity("Ada", "t", "Status: Done", "Status: Paid"))
    assert memkit.diff(old, new).changes.change.tolist() == ["removed", "added", "added"]


ADA = graph(
    entity("Ada", "t", {"text": "Open", "by": "Bo"}, "Done"),
    entity("Bo"),
    relation("Ada", "r", "Bo"),
)


@pytest.mark.parametrize(
    ("frames", "said"),
    [
        ({"observations": ADA.observations.assign(size=9)}, 'Added 2 extra fields ("size").'),
        ({"relations": ADA.relations.assign(size=9)}, 'Added 1 extra field ("size").'),
        ({"observations": ADA.observations.replace("Bo", "Cy")}, 'Changed 1 extra field ("by").'),
        ({"observations": ADA.observations[::-1]}, 'Reordered the observations of "Ada".'),
        ({"entities": ADA.entities[:1]}, 'Leaves 1 name undefined: "Bo".'),
    ],
)
def test_a_preview_shows_what_the_save_will_change(frames, said):
    difference = memkit.diff(ADA, ADA.replace(**frames))
    assert difference and said in str(difference)


def test_a_preview_says_that_the_save_will_convert_the_file(path):
    path.write_text(json.dumps(ADA.to_dict(), indent=2), "utf-8")
    g = memkit.load(path)
    assert "Saving rewrites the file as plain JSONL" in str(memkit.diff(g, g))


@given(graphs, graphs)
def test_no_changes_means_equal(old, new):
    shuffled = old.replace(entities=old.entities[::-1])
    for other in (old, shuffled, new):
        assert (str(memkit.diff(old, other)) == "No changes.") == (old == other)
