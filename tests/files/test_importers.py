"""The JSON exports of Neo4j and mem0."""

import json

import pytest
from support import CLEAN, PLAIN, RECORDS, entity, graph, relation

import memkit


def lines(*values):
    return "\n".join(map(json.dumps, values))


def node(number, *labels, **properties):
    fields = {"id": str(number), "labels": list(labels), "properties": properties}
    return {"type": "node", **{key: value for key, value in fields.items() if value}}


def link(number, start, label, end, *, full=False, **properties):
    def brief(of):
        return {key: of[key] for key in of if key in ("id", "labels") or (full and key != "type")}

    fields = {"id": str(number), "label": label, "start": brief(start), "end": brief(end)}
    return {"type": "relationship", **fields, **({"properties": properties} if properties else {})}


# The first is as mcp-neo4j-memory stores an entity. The second one's name is the first one's id.
ADA = node(0, "Memory", "person", name="Ada", type="person", observations=["Likes tea"])
ZERO = node(1, "Entity", "Number", name="0", id="z", observations=["Even"], created=1772323200000)
BARE = node(2, "User", age=12)
NODES = [ADA, ZERO, BARE]
LINKS = [link(0, ADA, "LIKES", ZERO, since=1993, type="much"), link(1, ZERO, "HAS", BARE)]
NEO4J = graph(
    entity("Ada", "person", "Likes tea", id="0", labels=["Memory", "person"]),
    entity("0", "Number", "Even", id="1", labels=ZERO["labels"], created=1772323200000)
    | {"extra.id": "z"},
    entity("User 2", "User", id="2", labels=["User"], age=12),
    relation("Ada", "LIKES", "0", id="0", since=1993) | {"extra.type": "much"},
    relation("0", "HAS", "User 2", id="1"),
)
APOC = {
    "JSON_LINES": lines(*NODES, *LINKS),
    "ARRAY_JSON": lines(NODES + LINKS),
    "JSON": lines({"nodes": NODES, "rels": LINKS}),
    "JSON_ID_AS_KEYS": lines(
        {"nodes": {n["id"]: n for n in NODES}, "rels": {r["id"]: r for r in LINKS}}
    ),
    "relationships first": lines(*LINKS, *NODES),
    "rows": lines({"a": ADA, "r": LINKS[0], "b": ZERO}, {"a": ZERO, "r": LINKS[1], "b": BARE}),
    "paths": lines({"p": [{"rels": [r], "nodes": NODES} for r in LINKS]}),
    "ends only": lines(
        link(0, ADA, "LIKES", ZERO, full=True, since=1993, type="much"),
        link(1, ZERO, "HAS", BARE, full=True),
    ),
}


@pytest.mark.parametrize("form", APOC)
def test_every_form_of_apoc_gives_one_graph(form):
    g = memkit.loads(APOC[form])
    assert g == NEO4J
    assert set(g.notes.code) - {"array", "document"} == {"neo4j-export"}


def test_namesakes_keep_their_ids_and_a_row_keeps_its_other_columns():
    city, man = node(0, "City", name="Paris"), node(1, name="Paris")
    g = memkit.loads(lines({"n": [city, man], "r": link(0, man, "IN", city), "total": 2}))
    assert g.relations[["source", "start", "end"]].values.tolist() == [["Paris", "1", "0"]]
    assert {"shared-name", "foreign-record"} <= set(g.notes.code)


def test_a_cut_export_keeps_its_whole_records():
    g = memkit.loads(APOC["ARRAY_JSON"][:-30])
    assert (len(g.entities), len(g.relations), "damaged" in set(g.notes.code)) == (3, 1, True)


TEA = {"id": "1", "memory": "Likes tea", "hash": "f0", "user_id": "ada", "metadata": None}
MEMORIES = [
    TEA | {"created_at": "2026-03-02T08:00:00-08:00"},
    {"id": "2", "memory": "Be brief", "agentId": "bot", "createdAt": "2026-03-03T00:00:00Z"},
    TEA | {"id": "3", "memory": "Owns a mill", "created_at": "2026-03-01T00:00:00Z"},
]
MEM0 = {
    "results": {"results": MEMORIES},
    "list": MEMORIES,
    "memories": {"exported_at": "2026-04-01", "memories": MEMORIES},
    "wrapped": {"status": "ok", "data": {"results": MEMORIES, "relations": []}},
    "pages": [{"results": MEMORIES[:2]}, {"results": MEMORIES[2:]}],
}


@pytest.mark.parametrize("form", MEM0)
def test_memories_are_observations_of_their_owner(form):
    g = memkit.loads(json.dumps(MEM0[form], indent=2))
    assert g == memkit.load(MEM0[form])
    assert g.to_dict()["entities"] == [
        entity("ada", "user", "Likes tea", "Owns a mill"),
        entity("bot", "agent", "Be brief"),
    ]
    assert g.observations.id.tolist() == ["1", "3", "2"]


@pytest.mark.parametrize("memories", [[], [TEA]])
@pytest.mark.parametrize("far_end", ["target", "destination"])
def test_the_ends_of_mem0_s_relations_are_entities(memories, far_end):
    owns = {"source": "ada", "relationship": "owns", far_end: "mill", f"{far_end}_type": "place"}
    g = memkit.load({"results": memories, "relations": [owns]})
    assert g.to_dict()["relations"] == [relation("ada", "owns", "mill")]
    assert g.entities.entity_type.tolist() == ["user" if memories else "", "place"]


def test_what_is_no_live_memory_is_noted():
    live = {"content": "Here", "user_id": "u", "app_id": None, "state": "active"}
    gone = live | {"content": "Gone", "state": "deleted"}
    g = memkit.load({"memories": [live, gone, {"id": "9"}], "next": "page=2"})
    assert g.observations.text.tolist() == ["Here"]
    assert set(g.notes.code) == {"mem0-export", "foreign-record", "unusable-record", "one-page"}


@pytest.mark.parametrize("machine", [{"memory": "low"}, {"memory": "512Mi", "user_id": "ada"}])
def test_a_list_of_machines_is_no_memory(machine):
    with pytest.raises(memkit.FormatError, match="another program's"):
        memkit.load({"results": [{"id": "vm-1", "created_at": "2026-03-01", **machine}]})


def test_the_results_of_a_search_have_no_owner():
    g = memkit.load({"results": [{"id": "1", "memory": "Likes tea", "score": 0.8}]})
    assert g.to_dict()["entities"] == [entity("Memories", "", "Likes tea")]


def test_creation_times_feed_the_timeline():
    rows = memkit.timeline(memkit.load(MEMORIES)).sort_values("order")
    assert rows.text.tolist() == ["Owns a mill", "Likes tea", "Be brief"]
    assert str(rows.learned.iloc[1]) == "2026-03-02 16:00:00+00:00"
    assert memkit.timeline(NEO4J).set_index("text").basis["Even"] == "field"


def test_memories_may_stand_one_to_a_line():
    g = memkit.loads(lines(*MEMORIES))
    assert (g, g.notes.code.tolist()) == (memkit.load(MEMORIES), ["mem0-export"])
    assert memkit.load(TEA).observations.text.tolist() == ["Likes tea"]
    assert memkit.loads(CLEAN + lines(TEA)).notes.code.tolist() == ["foreign-record"]


@pytest.mark.parametrize(
    "text",
    [
        APOC["JSON_LINES"],
        lines({"query": "x" * 2**16}, *NODES),
        lines(MEM0["memories"]),
        lines({"query": "x" * 2**16, "results": MEMORIES}),
        lines(*MEMORIES),
    ],
    ids=["neo4j", "neo4j, far down", "mem0", "mem0, far down", "mem0 in lines"],
)
def test_they_are_read_only_and_a_copy_is_an_ordinary_memory(text, path):
    path.write_text(text)
    g = memkit.load(path)
    for other in (g, memkit.example()):
        with pytest.raises(memkit.MemkitError, match=r"(Neo4j|mem0) export"):
            memkit.save(other, path, force=True)
    assert path.read_text() == text
    copy = memkit.save(g, path.with_name("copy.jsonl")).path
    assert memkit.load(copy) == g
    memkit.save(memkit.example(), copy, force=True)


def test_a_memory_with_a_pasted_node_can_still_be_saved(path):
    path.write_text(CLEAN + lines(ADA), "utf-8")
    memkit.save(memkit.load(path), path)
    assert len(memkit.load(path, strict=True).entities) == 4


@pytest.mark.parametrize(
    "value",
    [
        PLAIN | {"memories": [TEA]},
        {"graph": PLAIN, "memories": [TEA]},
        {"graph": PLAIN, "origin": ADA},
        [*RECORDS, TEA],
    ],
)
def test_a_graph_wins_over_an_export_beside_it(value):
    assert memkit.load(value).to_dict() == PLAIN


def test_a_list_of_pages_tells_of_a_page_that_follows():
    pages = [{"results": MEMORIES[:2]}, {"results": MEMORIES[2:], "next": "page=3"}]
    assert "one-page" in set(memkit.load(pages).notes.code)


def test_one_bad_element_costs_an_export_nothing_else():
    g = memkit.load({"nodes": NODES, "rels": [*LINKS, {"type": "relationship", "id": "9"}]})
    assert g == NEO4J
    assert "unusable-record" in set(g.notes.code)
