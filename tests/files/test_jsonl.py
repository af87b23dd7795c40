import itertools
import json
from unittest import mock

import pytest
from fuzz_reader import check_one
from hypothesis import given, strategies as st
from support import (
    CLEAN,
    FORMS,
    PLAIN,
    RECORDS,
    WILD,
    entity,
    fault,
    graph,
    jsonl,
    line,
    record_lists,
    relation,
)

import memkit
from memkit.files import scan
from memkit.files.jsonl import salvage


def codes(g):
    return g.notes.code.tolist()


@pytest.mark.parametrize("path", FORMS)
def test_forms_give_the_expected_result(path):
    expected = json.loads((path.parent / "expected.json").read_bytes())[path.name]
    if expected["result"] == "FormatError":
        with pytest.raises(memkit.FormatError, match="No entity or relation"):
            memkit.load(path)
        return
    g = memkit.load(path, encoding="cp1252")
    assert (len(g.notes) > 0) == expected["noted"]
    if isinstance(expected["result"], dict):
        assert {name: len(getattr(g, name)) for name in expected["result"]} == expected["result"]
    else:
        assert g.to_dict() == memkit.load(path.parent / "clean.jsonl").to_dict()


@pytest.mark.parametrize("path", WILD)
def test_wild_files_have_the_published_counts(path):
    rows = [row.split("\t") for row in (path.parent / "SOURCES.tsv").read_text().splitlines()]
    _, entities, relations, *_ = next(row for row in rows if row[0] == path.name)
    network = memkit.load(path).to_networkx()
    assert sum(not missing for _, missing in network.nodes(data="missing")) == int(entities)
    assert network.number_of_edges() == int(relations)


def respelled(**keys):
    return lambda record: {keys.get(key, key): value for key, value in record.items()}


def with_objects(record):
    if "name" not in record:
        return record
    return {**record, "observations": [{"content": o, "at": 1} for o in record["observations"]]}


def dump(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def document(records):
    return {"entities": records[:3], "relations": records[3:]}


DIALECTS = {
    "reference": dict,
    "untagged": lambda record: {k: v for k, v in record.items() if k != "type"},
    "snake": respelled(type="_type", entityType="entity_type", relationType="relation_type"),
    "pascal": lambda record: {key[0].upper() + key[1:]: value for key, value in record.items()},
    "source-target": respelled(**{"from": "source", "to": "target", "relationType": "relation"}),
    "objects": with_objects,
}
FRAMINGS = {
    "lines": lambda records: "\n".join(map(dump, records)),
    "crlf": lambda records: "\r\n\r\n".join(map(dump, records)),
    "cr": lambda records: "\r".join(map(dump, records)),
    "glued": lambda records: "".join(map(dump, records)),
    "commas": lambda records: ",\n".join(map(dump, records)),
    "pretty": lambda records: "\n".join(dump(r, indent=2) for r in records),
    "array": lambda records: dump(records, indent=1),
    "trailing-comma": lambda records: dump(records, indent=1)[:-2] + ",\n]",
    "document": lambda records: dump(document(records)),
    "cut-document": lambda records: dump(document(records), indent=2)[:-6],
    "wrapped": lambda records: dump({"version": 2, "graph": document(records)}, indent=2),
    "fenced": lambda records: f"```json\n{dump(document(records), indent=2)}\n```\n",
    "reply": lambda records: dump(
        {"result": {"content": [{"type": "text", "text": dump(document(records))}]}}
    ),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_encoding_framing_damage_and_dialect_combine(framing):
    for dialect, encoding, damage in itertools.product(DIALECTS, ENCODINGS, ["", '{"type":"en']):
        if framing == "cr" and damage:
            continue
        records = [DIALECTS[dialect](json.loads(line(record))) for record in RECORDS]
        text = (damage and damage + "\n") + FRAMINGS[framing](records)
        g = memkit.loads(text.encode(encoding), encoding="cp1252")
        assert g.to_dict() == PLAIN, (dialect, encoding, damage)
        assert not damage or damage in g.notes.text.tolist()


EXTRAS = [
    {},
    {"line": 3},
    {"\x7fline": 3},
    {"at": 1.5, "big": 2**70},
    {"id": "x", "source": {"a": [None]}, "kind": "node"},
]


@given(
    record_lists, st.booleans(), st.sampled_from(["\n", "\r\n", "\n\n"]), st.sampled_from(EXTRAS)
)
def test_fast_and_tolerant_paths_agree(records, ascii_only, newline, extra):
    records = [
        extra | record if index % 3 == 1 else record | extra for index, record in enumerate(records)
    ]
    lines = [json.dumps(json.loads(line(r))) if ascii_only else line(r) for r in records]
    data = newline.join(lines).encode()
    with mock.patch.object(scan, "pieces", wraps=scan.pieces) as slow_path:
        read = salvage(data)
        assert b"\\ud" in data or not slow_path.called
        # A comment makes the fast path decline the block.
        expected = salvage(data + b" // slow")
        assert slow_path.called
    assert read.records() == expected.records()
    assert read.note_records == ()
    assert [note.code for note in expected.note_records] == ["comment"]


def test_line_numbers_hold_across_fast_and_slow_blocks():
    lines = [line(entity(f"e{n}", "t", "x" * 200)) for n in range(1, 1501)]
    lines[699] = lines[699][:40]
    g = memkit.loads("\n".join(lines))
    assert g.notes[["line", "text"]].values.tolist() == [[700, lines[699]]]
    assert [f"e{n}" for n in g.entities.line] == g.entities.name.tolist()
    assert len(g.entities) == 1499


def records_of(read):
    return [record.to_dict() for record in read.records()]


@given(record_lists.filter(bool), st.data())
def test_a_cut_or_splice_costs_only_the_records_it_touches(records, data):
    rows = [(line(record) + "\n").encode() for record in records]
    whole, ends = b"".join(rows), list(itertools.accumulate(map(len, rows)))
    cut, resume = (data.draw(st.integers(0, len(whole))) for _ in range(2))
    head = [r for r, end in zip(records, ends, strict=True) if end - 1 <= cut]
    tail = [r for r, start in zip(records, [0, *ends], strict=False) if start >= resume]

    read = records_of(salvage(whole[:cut] + whole[resume:]))

    for record in head + tail:
        assert record in read
        read.remove(record)
    # The two cut ends can happen to form one valid record; nothing could tell it from a real one.
    if read:
        seam = whole[:cut].rpartition(b"\n")[2] + whole[resume:].partition(b"\n")[0]
        assert len(read) == 1
        assert isinstance(json.loads(seam.decode("utf-8", "replace")), dict)


def test_every_truncation_keeps_the_whole_records_and_reports_the_rest():
    data = CLEAN.encode()
    for cut in range(data.index(b"\n") + 1, len(data)):
        read = salvage(data[:cut])
        whole = data[: cut + 1].count(b"\n")
        assert records_of(read) == RECORDS[:whole]
        cut_end = b"" if data[cut : cut + 1] == b"\n" else data[:cut].rpartition(b"\n")[2]
        reported = "".join(note.text for note in read.note_records)
        assert reported.encode("utf-8", "surrogateescape") == cut_end.rstrip()


@pytest.mark.parametrize("unit", ["{", '"', "[", '{"a":', '{"', "\\", "{ ", "/*", "{x}", '["'])
def test_a_megabyte_of_noise_is_one_damaged_line(unit):
    g = memkit.loads("x" + unit * (2**20 // len(unit)) + "x\n" + CLEAN)
    assert g.to_dict() == PLAIN
    assert set(g.notes.line) == {1}


def test_json_quoted_in_a_damaged_record_is_not_read_as_a_record():
    damaged = line(entity("Notes", "doc", line(entity("Phantom")), "cut here"))[:-6]
    assert memkit.loads(CLEAN + damaged).to_dict() == PLAIN


def test_a_commented_out_record_stays_out():
    g = memkit.loads("// " + line(entity("Off")) + "\n" + CLEAN)
    assert (g.to_dict(), codes(g)) == (PLAIN, ["comment"])


@pytest.mark.parametrize(
    ("text", "code", "read"),
    [
        (
            '"name":"A","name":"B","entityType":"t","observations":[]',
            "repeated-key",
            entity("B", "t"),
        ),
        (
            '"name":"A","entityType":"t","observations":["x",]',
            "loose-syntax",
            entity("A", "t", "x"),
        ),
        (
            '"name":"A","entityType":"t","observations":[],"n":NaN',
            "dropped-value",
            entity("A", "t"),
        ),
        ('"name":"A","entityType":"t","observations":[null]', "dropped-value", entity("A", "t")),
        ('"name":7,"entityType":"t","observations":[]', "wrong-type", entity("7", "t")),
        ('"name":"A","entityType":"t","observations":[1]', "wrong-type", entity("A", "t", "1")),
        ('"name":"A","observations":[]', "missing-field", entity("A", "")),
    ],
)
def test_a_flawed_record_is_read_and_reported_with_its_text(text, code, read):
    text = f'{{"type":"entity",{text}}}'
    g = memkit.loads(text)
    assert g.to_dict()["entities"] == [read]
    assert g.notes[["line", "code", "text"]].values.tolist() == [[1, code, text]]


@pytest.mark.parametrize("junk", ["null", "42", '"text"', "[1,2]", "\0\0\0", '{"type":"entity"}'])
def test_a_line_that_is_no_record_is_reported(junk):
    g = memkit.loads(CLEAN + junk)
    assert g.to_dict() == PLAIN
    assert g.notes[["line", "text"]].values.tolist() == [[6, junk]]


def test_unicode_line_separators_do_not_end_a_line():
    g = memkit.loads(jsonl(entity("A", "t", "x\u2028y\x85z"), entity("B", version=1)))
    assert (g.entities.line.tolist(), codes(g)) == ([1, 2], [])


def test_keys_of_a_keyed_document_name_its_entities():
    text = dump({"entities": {"A": {"type": "t", "observations": ["x"]}}, "saved": "today"})
    g = memkit.loads(text)
    assert g.to_dict()["entities"] == [entity("A", "t", "x")]
    assert "foreign-record" in codes(g)


def test_fields_one_level_down():
    g = graph({"type": "entity", "data": entity("A", "t", "x"), "at": 1})
    assert g == graph(entity("A", "t", "x", at=1))


def test_the_reference_key_wins_over_a_synonym():
    g = memkit.loads(jsonl(relation("A", "r", "B") | {"source": "chat", "relation": "x"}))
    assert g.relations.iloc[0][["source", "extra.source", "relation"]].tolist() == [
        "A",
        "chat",
        "x",
    ]


def test_names_win_where_no_endpoint_needs_an_id():
    g = memkit.loads(jsonl(entity("1", id="2"), entity("2", id="1"), relation("1", "r", "2")))
    assert (g.to_dict()["relations"], codes(g)) == ([relation("1", "r", "2")], [])


REPLY = dump({"result": {"structuredContent": PLAIN}}) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        '{"type":"relation","from":"A","to":"B","relation":"x","predicate":"y"}',
        dump({"before": PLAIN, "after": PLAIN}),
        REPLY * 2,
    ],
)
def test_what_is_ambiguous_is_refused(text):
    with pytest.raises(memkit.FormatError, match="ambiguous"):
        memkit.loads(text)


@pytest.mark.parametrize(
    ("data", "resemblance"),
    [
        (b'{"role":"user","content":"hi"}\n{"role":"us', '"role", "content"'),
        (b'{"type":"mail","from":"a","to":"b","body":"hi"}', '"body"'),
        (b'{"nodes":[{"name":"Start","type":"trigger"}]}', '"nodes"'),
        (b'{"servers":{"m":{"env":{"KEY":"s3cret","MEMORY_FILE_PATH":"/m.jsonl"}}}}', "/m.jsonl"),
        (b'{"error":{"code":-32603,"message":"Unknown tool"}}', "Unknown tool"),
        (b'{"text":"hi","entities":[]}\n{"text":"Paris","entities":["Paris"]}', '"text"'),
        (b"name,type\nA,t\n", "a table"),
        (b"<graphml/>", "XML"),
        (b"{'entities': []}", "Python's repr"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"Dear diary", "Dear diary"),
        (b"[1, 2]", r"\[1, 2\]"),
    ],
)
def test_other_files_are_named_for_what_they_are(data, resemblance):
    with pytest.raises(memkit.FormatError, match=resemblance) as raised:
        memkit.loads(data)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n \n",
        "[]",
        "{}",
        '{"entities":[],"relations":[]}',
        '{"type":"_aim"}',
        '{"entities":[],"relations":[],"version":2,"meta":{"at":"2026-03-01 10:00","tags":[]}}',
    ],
)
def test_files_without_records_that_are_still_memories(text):
    assert memkit.loads(text) == memkit.Graph()


@pytest.mark.parametrize(
    "text",
    [
        '{"entities":[],"relations":[],"memories":[{"content":"tea"}]}',
        '{"graph":{"nodes":{},"edges":[]},"facts":{"Ada":"Likes tea"}}',
        '{}\n{"note":"喜欢茶"}',
        "# Ada\n## Likes tea",
        '{"type":"_aim"}\n' + CLEAN[:30],
        CLEAN[:30],
    ],
)
def test_a_file_with_content_is_no_empty_memory(text):
    with pytest.raises(memkit.FormatError, match="No entity or relation"):
        memkit.loads(text)


@pytest.mark.parametrize("tag", [{}, {"type": "relation"}, {"type": "edge"}])
def test_kind_is_the_type_of_a_relation(tag):
    g = memkit.loads(dump(tag | {"from": "A", "to": "B", "kind": "reads"}))
    assert g.to_dict()["relations"] == [relation("A", "reads", "B")]


@given(st.binary(max_size=60), st.integers(0, len(CLEAN)))
def test_any_bytes_give_a_graph_or_a_format_error(noise, position):
    data = CLEAN.encode()
    assert len(salvage(data[:position] + b" " + noise + data[position:]).entities) >= 2
    try:
        assert isinstance(memkit.loads(noise), memkit.Graph)
    except memkit.FormatError as error:
        assert str(error).startswith("The text: ")


@pytest.mark.parametrize(
    ("field", "small"), [("file_bytes", 100), ("record_bytes", 100), ("depth", 100)]
)
def test_limits_refuse_clearly_and_can_be_raised(field, small):
    text = line(entity("A"))[:-1] + ',"deep":' + "[" * 120 + "]" * 120 + "}"
    with pytest.raises(memkit.FormatError, match=rf"Limits\({field}="):
        memkit.loads(text, limits=memkit.Limits(**{"depth": 200, field: small}))
    assert len(memkit.loads(text, limits=memkit.Limits(depth=200)).entities) == 1


@pytest.mark.parametrize(
    "data",
    [
        b'{"entities":[{"name":"A"}],"nodes":[{"name":"B","entityType":"t"}]}',
        b'{"name":"My graph","observations":[],"entities":[{"name":"A"}]}',
    ],
)
def test_inputs_that_fuzzing_found(data):
    assert memkit.loads(data).entities.name.tolist() == ["A"]
    check_one(data)


def names(g):
    return g.entities.name.tolist()


def test_records_in_comments_stay_out():
    g = memkit.load(fault("commented-out.jsonl"))
    assert (names(g), codes(g), g.notes.line.tolist()) == (
        ["Kiln", "Shed"],
        ["comment"] * 3,
        [2, 3, 4],
    )


def test_a_block_comment_longer_than_a_fast_block():
    hidden = jsonl(*(entity(f"Off {n}", "t", "src/**/*.py", "x" * 200) for n in range(300)))
    assert memkit.loads(f"/*\n{hidden}*/\n{CLEAN}").to_dict() == PLAIN


def test_a_comment_that_is_never_closed_hides_nothing():
    g = memkit.loads("/* oops\n" + jsonl(entity("A", "t", "src/**/*.py")) + CLEAN)
    assert (len(g.entities), codes(g)) == (4, ["damaged"])


def test_counts_in_a_foreign_record_are_no_sections():
    g = memkit.load(fault("foreign-counts.jsonl"))
    assert (names(g), codes(g)) == (["Kiln"], ["foreign-record"])


@pytest.mark.parametrize(
    "doubtful",
    [
        '{"type":"relation","from":"A","to":"B","relation":"x","predicate":"y"}',
        '{"type":"stats","edges":[1],"links":[2]}',
        dump({"before": PLAIN, "after": PLAIN}),
    ],
)
def test_doubt_about_one_line_is_a_note(doubtful):
    g = memkit.loads(CLEAN + doubtful)
    assert g.to_dict() == PLAIN
    assert g.notes[["line", "code", "text"]].values.tolist() == [[6, "ambiguous", doubtful]]


def test_an_id_that_two_entities_have_is_left_as_written():
    g = graph(entity("A", id="1"), entity("B", id="1"), relation("1", "r", "A"))
    assert (g.relations.source.tolist(), codes(g)) == (["1"], ["ambiguous-id"])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "inner",
    [
        {"mergedFrom": [{"name": "Oven", "entityType": "t"}, entity("Stove")]},
        {"meta": {"before": entity("Oven")}},
        {"relations": [relation("Kiln", "r", "Oven")]},
    ],
)
def test_nothing_inside_a_cut_record_is_read_as_a_record(inner, indent):
    whole = dump({"type": "entity", **entity("Kiln", "t", "x"), **inner}, indent=indent)
    for cut in range(1, len(whole)):
        g = memkit.loads(CLEAN + whole[:cut] + "\n" + jsonl(entity("After")))
        assert (names(g)[3:], len(g.relations)) == (["After"], 2), whole[:cut]
    g = memkit.load(fault("cut-after-merge.jsonl"))
    assert (names(g), codes(g)) == (["Shed"], ["damaged"])


def test_valid_json_is_never_called_damaged():
    g = memkit.load(fault("valid-array-called-damaged.json"))
    assert names(g) == ["Kiln", "Shed", "Wheel"]
    for junk in ("null", '"text"', "[1, 2]", '[{"a": 1}]'):
        assert codes(memkit.loads(CLEAN + junk)) == ["unusable-record"]
    assert memkit.loads(dump([RECORDS[:3], RECORDS[3:]])).to_dict() == PLAIN


def test_memorymesh():
    assert memkit.load(fault("memorymesh.jsonl")) == graph(
        entity("Kiln", "tool", "Heat: high"),
        entity("Shed", "place", "Size: small"),
        relation("Kiln", "stands_in", "Shed"),
    )
    assert graph({"type": "node", "name": "A", "metadata": {"a": 1}}).observations.empty


def test_relations_under_any_key_and_by_uuid():
    g = memkit.load(fault("facts-list-unread.json"))
    assert g.to_dict()["relations"] == [relation("Kiln", "STANDS_IN", "Shed")]


def test_observations_that_were_encoded_twice():
    g = memkit.load(fault("observations-as-json-string.jsonl"))
    assert (g.observations.text.tolist(), codes(g)) == (["Hot", "Electric"], ["wrong-type"])


@pytest.mark.parametrize("comment", ["// one", "/* one\ntwo */"])
def test_a_comment_is_noted_as_one(comment):
    notes = memkit.loads(f"{comment}\n{CLEAN}").notes
    assert notes.values.tolist() == [[1, "comment", "A comment, which is not JSON.", comment]]


def test_a_reply_with_two_graphs_is_refused():
    documents = ({"entities": [entity(name)], "relations": []} for name in "ab")
    reply = {"content": [{"type": "text", "text": json.dumps(each)} for each in documents]}
    with pytest.raises(memkit.FormatError, match="2 graphs"):
        memkit.loads(json.dumps(reply))
