"""memkit's CSV, Parquet, GraphML and GEXF exports load back."""

import csv
import io
import json
import re
import warnings

import igraph
import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from support import AWKWARD, CLEAN, ROOT, entity, graph, relation

import memkit
from memkit.graph.graph import contents_of

TABLES, NETWORKS = ["csv", "parquet"], ["graphml", "gexf"]
HOSTILE = [
    *AWKWARD,
    *["=1+1", "'=1+1", "''-x", "'tis", " @x", "\tx", "\r", "a\r\nb", "\\r", "\\x00", "\ufffe"],
    *["\ufeff", "(empty)", "a;b", '"', "```", "name", "True", "1.10", "[1]", "]]>", "&amp;", "n0"],
]
ODD = graph(
    *(entity(text, text, text, "Again", "Again", note=f"{text}!") for text in HOSTILE),
    *(relation(text, text, f"Gone{text}") for text in HOSTILE),
)
FIELDS = graph(
    entity("Ada", "person", "Tea", rank=2, tags=["x"], label="=A", role="hit", line=7, on=True),
    entity(
        "Bo", "", rank=-3, tags=None, weight=0.5, code="007", version="1.10", Name="B", blank=""
    ),
    entity("Cy", "", "Old", observationDetails=[{"text": "Old", "createdAt": "2026-03-01"}]),
    relation("Cy", "r", "Ada", id="a", row=1, weight="heavy") | {"source": "chat"},
    relation("Ada", "r", "Bo"),
    relation("Ada", "s", "Bo"),
)
SHEET = graph(
    entity("Café Noir", "shop; bar", "=1+1", "Two\nlines", 'Says "hi", twice', " NA", ""),
    entity("Bo", "person"),
    relation("Bo", "-likes", "Café Noir"),
)


def exported(g, folder, format):
    return memkit.export(g, folder / f"out.{format}")[0]


def facts(g):
    return set(contents_of(g).facts())


@pytest.mark.parametrize("format", TABLES + NETWORKS)
@pytest.mark.parametrize("g", [ODD, FIELDS, graph()], ids=["hostile", "fields", "empty"])
def test_an_export_loads_back_equal(g, format, tmp_path):
    assert memkit.load(exported(g, tmp_path, format)) == g


texts = st.sampled_from(HOSTILE) | st.text(max_size=5)
names = st.sampled_from(["A", "", "\0", "\\x00"]) | texts
entities = st.builds(lambda n, t, o: entity(n, t, *o), names, texts, st.lists(texts, max_size=3))
records = st.lists(entities | st.builds(relation, names, texts, names), max_size=8)


@settings(max_examples=settings.default.max_examples // 4)
@given(records)
def test_any_graph_keeps_its_facts(tmp_path_factory, records):
    # Parsed data has no line numbers, so a record may be a row of nothing but empty cells.
    g = memkit.load(records)
    for format in TABLES + NETWORKS:
        back = memkit.load(exported(g, tmp_path_factory.mktemp("export"), format))
        assert facts(back) == facts(g)
        if format in TABLES:
            assert back.entities.equals(g.entities)
            assert back.relations.equals(g.relations)
            assert len(back.observations) == len(g.observations)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "graphml", "gexf"])
def test_the_exports_of_a_release_load(suffix):
    texts = "=1+1", "007", "Two\nlines", "Likes café"
    assert memkit.load(ROOT / "tests" / "stored" / f"export.{suffix}") == graph(
        entity("Ada Byron", "person", *texts, tags=["x"], rank=2),
        entity("NA", ""),
        relation("Ada Byron", "knows", "NA", since=1990),
        relation("NA", "-owes", "Gone"),
    )


@pytest.mark.parametrize("format", TABLES)
def test_any_table_or_the_path_given_to_export_leads_to_all(format, tmp_path):
    for target in (tmp_path / f"entities.{format}", tmp_path / "folder"):
        for path in [target, *memkit.export(SHEET, target, format)]:
            assert memkit.load(path, strict=True) == SHEET


def test_what_a_format_cannot_carry_is_said(tmp_path):
    g = graph(entity("A", "x", "One"), entity("A", "y", "Two", id="1"), {"type": "marker"})
    with pytest.warns(memkit.MemkitWarning, match="leaves out 1 piece.*joins 1 repeated record"):
        assert facts(memkit.load(exported(g, tmp_path, "gexf"))) == facts(g)
    with pytest.warns(memkit.MemkitWarning, match="leaves out 1 piece[^,]*$"):
        back = memkit.load(exported(g, tmp_path, "csv"))
    assert back.to_dict() == g.to_dict()
    assert back.notes.code.tolist() == ["guessed-type"]
    assert memkit.load(exported(g, tmp_path, "parquet"), strict=True) == g


def test_an_edit_wins_over_the_true_text_and_from_frames_agrees(tmp_path):
    file = exported(graph(entity("a\0", "b\0")), tmp_path, "csv")
    file.write_bytes(file.read_bytes().replace(rb"b\x00", b"edited"))
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    assert memkit.load(file) == memkit.from_frames(frame) == graph(entity("a\0", "edited"))


def resave(folder, above="", encoding="utf-8", change=lambda rows: rows, **dialect):
    """Write the tables again as a spreadsheet does, with quotes only where they are needed."""
    for file in folder.glob("*.csv"):
        rows = list(csv.reader(io.StringIO(file.read_text("utf-8-sig"))))
        csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(change(rows))
        file.write_text(above + text.getvalue(), encoding, newline="\r\n")


@pytest.mark.parametrize(
    "how",
    [
        {"encoding": "utf-8-sig"},
        {"delimiter": ";", "above": "sep=;\n"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"above": "# My memory,,\n,,\n"},
        {"change": lambda rows: [[*row, "", ""] for row in [*rows, ["", "", ""]]]},
        {"change": lambda rows: [[cell.title().replace("_", " ") for cell in rows[0]], *rows[1:]]},
        {"change": lambda rows: [row[::-1] for row in rows]},
    ],
)
def test_csv_as_a_spreadsheet_saves_it(how, tmp_path):
    file = exported(SHEET, tmp_path, "csv")
    resave(tmp_path, **how)
    assert memkit.load(file, strict=True) == SHEET


def test_a_legacy_encoding_is_named_as_a_guess(tmp_path):
    file = exported(SHEET, tmp_path, "csv")
    resave(tmp_path, encoding="cp1252", delimiter=";")
    assert memkit.load(file) == memkit.load(file, strict=True, encoding="cp1252") == SHEET
    assert "read as windows-1252. That is a guess" in memkit.load(file).notes.message[0]


def test_sorted_rows_and_missing_tables_are_noted(tmp_path):
    g = graph(entity("A", "x", "1", "2"), entity("B", "x", "3"), entity("A", "y", "4"))
    file = exported(g, tmp_path, "csv")
    resave(tmp_path, change=lambda rows: [rows[0], *sorted(rows[1:], reverse=True)])
    assert (facts(back := memkit.load(file)), *back.notes.code) == (facts(g), "shared-name")
    file.unlink()
    back = memkit.load(tmp_path / "out.observations.csv")
    assert (facts(back), *back.notes.code) == (facts(g), "missing-table", "missing-field")


def test_a_cell_may_be_longer_than_the_csv_module_allows(tmp_path):
    limit = csv.field_size_limit()
    g = graph(entity("A", "x", "a" * (limit + 1)))
    assert memkit.load(exported(g, tmp_path, "csv")) == g
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("format", NETWORKS)
@pytest.mark.parametrize("g", [SHEET, FIELDS, ODD], ids=["plain", "fields", "hostile"])
def test_saved_again_by_networkx_and_igraph(g, format, tmp_path):
    file, again = exported(g, tmp_path, format), tmp_path / "again"
    network = (nx.read_gexf if format == "gexf" else nx.read_graphml)(file)
    for write in (nx.write_graphml_xml, nx.write_gexf):
        write(network, again)
        assert memkit.load(again) == g
    if format != "gexf":
        with warnings.catch_warnings(action="ignore"):
            igraph.Graph.Read_GraphML(str(file)).write_graphml(str(again))
        assert memkit.load(again) == g


def graphml(body, above="", direction="directed"):
    return (
        f'{above}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        '<key id="o" for="node" attr.name="observations" attr.type="string"/>'
        f'<graph edgedefault="{direction}">{body}</graph></graphml>'
    )


def node(observations="[]"):
    return f'<node id="a"><data key="o">{observations}</data></node>'


BOMB = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
REFUSED = {
    "declares XML entities": graphml(node("&e9;"), f"<!DOCTYPE graphml [{BOMB}]>"),
    "read other files": '<!DOCTYPE gexf [<!ENTITY x SYSTEM "note.txt">]><gexf>&x;</gexf>',
    "damaged XML.*line 1": graphml(node())[:-20],
    "graph, but of no memory": graphml('<node id="a"/>'),
    "lost their direction": graphml(node() + '<edge source="a" target="a"/>', "", "undirected"),
    "share an id": graphml(node() + node()),
    'Node "a": observations must be JSON': graphml(node("Likes tea")),
    "nesting of JSON": graphml(node("[" * 200 + "]" * 200)),
    "nesting of its elements": graphml("<a>" * 200),
    "networkx cannot read it": "<gexf/>",
    "looks like XML": "<svg><graphml/></svg>",
    "looks like a table": "city,people\nOslo,700000\n",
    "after line 2: unexpected end": 'name,entity_type\nAda,person\n"Bo,per',
    "Line 3 has no entity_type": "name,entity_type\nAda,person\nTotal: 1\n",
    "too many cells": "name,entity_type\nByron, Ada,person\n",
    'Two columns are named "name"': "name,entity_type,name\n",
    "damaged Parquet": "PAR1 and no more",
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_its_cause(message, tmp_path):
    (tmp_path / "input").write_text(REFUSED[message])
    with pytest.raises(memkit.FormatError, match=message):
        memkit.load(tmp_path / "input")


def test_parquet_that_is_no_memory_or_unpacks_past_the_limit(tmp_path):
    pd.DataFrame({"city": ["Oslo"]}).to_parquet(file := tmp_path / "table")
    with pytest.raises(memkit.FormatError, match=r'of no memory.*"city"'):
        memkit.load(file)
    pd.DataFrame({"name": ["a" * 1000] * 1000, "entity_type": "x"}).to_parquet(file)
    with pytest.raises(memkit.FormatError, match="unpacked size"):
        memkit.load(file, limits=memkit.Limits(file_bytes=100_000))


def test_a_memory_that_quotes_a_heading_is_still_json(path):
    path.write_text("cut\n" + json.dumps(entity("A", "x", "a,name,entity_type,b")) + "\n" + CLEAN)
    assert len(memkit.load(path).entities) == 4


@pytest.mark.parametrize("format", ["csv", "parquet", "graphml", "gexf"])
def test_an_export_is_read_only_but_may_be_exported_again(format, tmp_path):
    file = exported(SHEET, tmp_path, format)
    before = file.read_bytes()
    with pytest.raises(memkit.MemkitError, match=re.compile("jsonl", re.IGNORECASE)):
        memkit.save(memkit.load(file), file, force=True)
    assert file.read_bytes() == before
    assert memkit.load(memkit.save(memkit.load(file), tmp_path / "copy.jsonl").path) == SHEET
    file.write_bytes(before + b"\n" * (format != "parquet"))
    assert memkit.load(exported(FIELDS, tmp_path, format)) == FIELDS
