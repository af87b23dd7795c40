import pytest
from hypothesis import given
from support import entity, fault, graph, graphs, jsonl, quick_cli, relation

import memkit


def facts(g):
    return set(g.facts())


@given(graphs)
def test_repair_loses_nothing_and_is_idempotent(g):
    repaired = memkit.repair(g, placeholders=True)
    assert facts(g) <= facts(repaired) <= facts(g) | {(name,) for name in g.to_networkx()}
    assert memkit.repair(repaired) == repaired
    findings = memkit.check(repaired)
    assert not findings.fix.str.startswith("Run memkit.repair").any()
    assert findings[findings.code == "undefined-endpoint"].message.str.contains("means").all()


def test_what_repeats_disagree_on_is_kept():
    g = graph(
        entity("A", "t", "x", at=1),
        entity("a"),
        entity("A", "u", {"text": "x", "by": 2}, "y", at=2),
    )
    merged = entity(
        "A", "t", {"text": "x", "by": 2}, "y", at=1, mergedFrom=[{"entityType": "u", "at": 2}]
    )
    assert memkit.repair(g) == graph(merged, entity("a"))


def test_missing_types_are_filled():
    g = graph({"name": "A", "observations": []}, {"from": "A", "to": "B"})
    expected = entity("A", "unknown"), relation("A", "related_to", "B")
    assert memkit.repair(g) == graph(*expected)


G = graph(
    *(entity("A", "t", "x"), entity("B", "t", "x", "y"), entity("C")),
    *(
        relation("A", "r", "C"),
        relation("B", "r", "C"),
        relation("A", "s", "B"),
        relation("C", "r", "b"),
    ),
)


def test_rename_rewires_and_can_correct_an_endpoint():
    assert memkit.rename(memkit.rename(G, "A", "Z"), "Z", "A") == G
    assert ("Z", "B", "s") in facts(memkit.rename(G, "A", "Z"))
    assert facts(memkit.rename(G, "b", "B")) ^ facts(G) == {("C", "b", "r"), ("C", "B", "r")}
    with pytest.raises(memkit.UsageError, match="merge"):
        memkit.rename(G, "A", "B")
    with pytest.raises(memkit.UsageError, match='Nothing is named "Q"'):
        memkit.rename(G, "Q", "R")


@pytest.mark.parametrize(("names", "into"), [(["A", "B"], "A"), (["B"], "A"), (["A", "B"], "New")])
def test_merge(names, into):
    assert memkit.merge(G, names, into=into).to_dict() == {
        "entities": [entity(into, "t", "x", "y"), entity("C")],
        "relations": [relation(into, "r", "C"), relation(into, "s", into), relation("C", "r", "b")],
    }


@given(graphs, graphs)
def test_combine_is_a_union(a, b):
    both = memkit.combine(a, b, a)
    assert facts(both) == facts(a) | facts(b)
    assert len(set(names := both.entities.name.tolist())) == len(names)


def test_one_and_true_are_different_values():
    g = graph(entity("A", flags=[1], n=1), entity("B", flags=[True], n=1.0))
    assert memkit.merge(g, ["A", "B"]).entities.mergedFrom[0] == [{"name": "B", "flags": [True]}]
    one, true = graph(entity("A", n=1)), graph(entity("A", n=True))
    assert one != true
    assert memkit.diff(one, true).changes.note.tolist() == ["field n"]


def test_combine_keeps_every_graph_s_foreign_records_and_unread_text(path):
    parts = [memkit.loads(jsonl({"type": f"_{n}"}, entity(n)) + f"junk {n}") for n in "AB"]
    saved = memkit.save(memkit.combine(*parts), path, force=True)
    assert {'{"type":"_A"}', '{"type":"_B"}'} <= set(path.read_text().splitlines())
    assert saved.rejected.read_text().splitlines() == ["junk A", "junk B"]


def test_placeholders_are_optional_and_never_hide_a_misspelling(path):
    g = graph(entity("ledger"), relation("ledger", "r", "Ledger"), relation("ledger", "r", "mail"))
    assert memkit.repair(g, placeholders=True).entities.name.tolist() == ["ledger", "mail"]
    assert memkit.repair(g) == g
    memkit.save(g, path, force=True)
    assert (
        "skip the agent's later create_entities"
        in quick_cli("repair", path, "--placeholders").stdout
    )
    assert quick_cli("repair", path).stdout == "Nothing needs repair.\n"


def test_the_command_says_what_it_repaired():
    assert quick_cli("repair", fault("repeat-untyped.jsonl")).stdout.splitlines()[:2] == [
        "Joined 2 entities with another of the same name.",
        "Filled 1 missing type.",
    ]


def test_reword_keeps_the_place_and_the_fields_of_an_observation():
    g = graph(entity("A", "t", {"text": "x", "at": 1}, "y"), entity("B", "t", "x"))
    assert memkit.reword(g, "A", "x", "z") == graph(
        entity("A", "t", {"text": "z", "at": 1}, "y"), entity("B", "t", "x")
    )
    assert memkit.reword(g, "A", "x", "y").observations.values.tolist()[0][:4] == ["A", 0, "y", 1]
    assert len(memkit.reword(g, "A", "x", "y").observations) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Q", "x", "z"), 'No entity is named "Q"'),
        (("B", "y.", "z"), 'The nearest is "y"'),
        (("C", "x", "z"), "It has none"),
        (("A", "x", None), "not None"),
    ],
)
def test_reword_says_what_is_wrong(arguments, message):
    with pytest.raises(memkit.UsageError, match=message):
        memkit.reword(G, *arguments)


def test_repair_does_not_make_the_server_drop_the_agent_s_next_entity():
    repaired = memkit.repair(graph(entity("Ada"), relation("Ada", "owns", "Mill")))
    stored = memkit.tools.create_entities(repaired, [entity("Mill", "place", "Grinds rye")]).graph
    assert stored.observations.text.tolist() == ["Grinds rye"]


def test_repair_refuses_both_sides_of_a_git_conflict():
    text = f"<<<<<<< HEAD\n=======\n{jsonl(entity('Old'))}>>>>>>> side\n"
    with pytest.raises(memkit.ConflictError, match="memkit resolve"):
        memkit.repair(memkit.loads(text))
    assert memkit.repair(memkit.loads(f"Notes\n=======\n{jsonl(entity('Old'))}")) == graph(
        entity("Old")
    )
