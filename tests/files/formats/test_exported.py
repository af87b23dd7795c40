"""memkit's CSV, Parquet, GraphML and GEXF exports load back."""

import csv
import io
import re
import warnings
from pathlib import Path

import igraph
import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from support import AWKWARD, ROOT, entity, graph, relation

import memkit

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
    entity(
        "Di", "", zip="10115", flag="TRUE", raw='{"a":1}', none="null", deep="[" * 200 + "]" * 200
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
    return set(g.facts())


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
            assert back == g


@pytest.mark.parametrize("suffix", ["csv", "parquet", "graphml", "gexf"])
def test_the_exports_of_a_release_load(suffix):
    texts = "=1+1", "007", "Two\nlines", "Likes café"
    assert memkit.load(ROOT / "tests" / "stored" / f"export.{suffix}") == graph(
        entity("Ada Byron", "person", *texts, tags=["x"], rank=2),
        entity("NA", ""),
        relation("Ada Byron", "knows", "NA", since=1990),
        relation("NA", "-owes", "Gone"),
    )


@pytest.mark.parametrize("suffix", TABLES)
def test_stored_tables_with_namesakes_and_text_that_looks_like_a_number_load(suffix):
    assert memkit.load(ROOT / "tests" / "stored" / f"export-2.{suffix}") == graph(
        entity("Ada Byron", "person", "Open", "Done", zip="10115", rank=2),
        entity("Ada Byron", "ship", "Open"),
        entity("NA", "", "=1+1"),
        relation("Ada Byron", "knows", "NA", since=1990),
    )


def test_stored_graphml_with_numbered_nodes_loads():
    assert memkit.load(ROOT / "tests" / "stored" / "export-2.graphml") == graph(
        entity("Ada Byron", "person", "Open", "Done", "Open", zip="10115"),
        relation("Ada Byron", "knows", "Gone"),
    )


def test_a_folder_of_memories_may_have_other_tables(path):
    memkit.export(SHEET, path.with_name("out.csv"))
    path.with_name("questions.csv").write_text("question,expected\n")
    files = memkit.load_many(path.parent, progress=False).files.file
    assert [Path(file).name for file in files] == [path.name, "out.entities.csv"]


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
    assert back == g
    assert memkit.load(exported(g, tmp_path, "parquet"), strict=True) == g


def test_tables_say_that_they_have_no_row_for_details_that_match_no_observation(tmp_path):
    g = graph(entity("A", "x", "Tea", observationDetails=[{"text": "Coffee", "by": "Bo"}]))
    with pytest.warns(memkit.MemkitWarning, match="details of 1 deleted observation"):
        exported(g, tmp_path, "csv")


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
        {"delimiter": ";"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"change": lambda rows: [[*row, "", ""] for row in [*rows, ["", "", ""]]]},
        {"change": lambda rows: [row[::-1] for row in rows]},
    ],
)
def test_csv_as_a_spreadsheet_saves_it(how, tmp_path):
    file = exported(SHEET, tmp_path, "csv")
    resave(tmp_path, **how)
    assert memkit.load(file, strict=True) == SHEET


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"above": "sep=;\n", "delimiter": ";"}, 'starts with "sep=".*above the heading'),
        ({"above": "My memory\n"}, 'starts with "My memory".*above the heading'),
        ({"change": lambda rows: [[c.title() for c in rows[0]], *rows[1:]]}, "their names back"),
        ({"change": lambda rows: []}, "It is empty"),
        ({"encoding": "cp1252"}, "Line 2.*encoding="),
    ],
)
def test_csv_that_could_be_misread_is_refused(how, message, tmp_path):
    file = exported(SHEET, tmp_path, "csv")
    resave(tmp_path, **how)
    with pytest.raises(memkit.FormatError, match=message):
        memkit.load(file)


def test_a_legacy_encoding_is_read_once_it_is_named(tmp_path):
    file = exported(SHEET, tmp_path, "csv")
    resave(tmp_path, encoding="cp1252", delimiter=";")
    assert memkit.load(file, strict=True, encoding="cp1252") == SHEET


def test_sorted_rows_get_their_order_back(tmp_path):
    lines = [f"Step {n}" for n in range(12)]
    g = graph(entity("A", "bare"), entity("A", "x", *lines), entity("A", "y", "Open", "Done"))
    files = memkit.export(g, tmp_path / "out.csv")
    resave(tmp_path, change=lambda rows: [rows[0], *sorted(rows[1:], reverse=True)])
    entities, observations, _ = (pd.read_csv(file) for file in files)
    assert memkit.load(files[0]) == memkit.from_frames(entities, None, observations) == g


def test_an_added_row_comes_last_and_an_edited_postcode_stays_text(tmp_path):
    memkit.export(graph(entity("A", "x", "Open", zip="10115")), tmp_path / "out.csv")
    resave(
        tmp_path,
        change=lambda rows: [[c.replace("10115", "7", c.isdigit()) for c in row] for row in rows],
    )
    (tmp_path / "out.observations.csv").write_text("entity,position,text\nA,,Done\nA,0,Open\n")
    assert memkit.load(tmp_path / "out.csv") == graph(entity("A", "x", "Open", "Done", zip="7"))


@pytest.mark.parametrize("format", TABLES)
@pytest.mark.parametrize("table", range(3))
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_table_that_is_gone_or_emptied_is_refused(format, table, damage, tmp_path):
    files = memkit.export(SHEET, tmp_path / f"out.{format}")
    damage(files[table])
    for file in filter(Path.exists, files):
        with pytest.raises(memkit.FormatError, match=files[table].name):
            memkit.load(file)


def test_a_cell_may_be_longer_than_the_csv_module_allows(tmp_path):
    limit = csv.field_size_limit()
    g = graph(entity("A", "x", "a" * (limit + 1)))
    assert memkit.load(exported(g, tmp_path, "csv")) == g
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("format", NETWORKS)
@pytest.mark.parametrize("g", [SHEET, FIELDS, ODD], ids=["plain", "fields", "hostile"])
def test_saved_again_by_networkx_and_igraph(g, format, tmp_path):
    file, again = exported(g, tmp_path, format), tmp_path / "again.graphml"
    network = (nx.read_gexf if format == "gexf" else nx.read_graphml)(file)
    for write, copy in (nx.write_graphml_xml, again), (nx.write_gexf, again.with_suffix(".gexf")):
        write(network, copy)
        assert memkit.load(copy) == g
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
    "networkx cannot read it": "<svg/>",
}
REFUSED_TABLES = {
    ("entities", 'starts with "city", "people"'): "city,people\nOslo,700000\n",
    ("entities", "unexpected end"): 'name,entity_type\nAda,person\n"Bo,per',
    ("entities", "Row 3 has no text for entity_type"): "name,entity_type\nAda,person\nTotal: 1\n",
    ("entities", "line 2, saw 3"): "name,entity_type\nByron, Ada,person\n",
    ("entities", 'Two columns are named "name"'): "name,entity_type,name\n",
    ("entities", 'no entity is named "Café Noir"'): "name,entity_type\n",
    ("observations", 'the position "1,5"'): "entity;position;text\nBo;1,5;Tea\n",
    ("entities", 'the line "-"'): "name,entity_type,line\n,,-\n",
    ("people", r"named like out\.entities\.csv"): "name,entity_type\nAda,person\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_graph_is_refused_with_its_cause(message, tmp_path):
    (tmp_path / "input.graphml").write_text(REFUSED[message])
    with pytest.raises(memkit.FormatError, match=message):
        memkit.load(tmp_path / "input.graphml")


@pytest.mark.parametrize(("table", "message"), REFUSED_TABLES)
def test_a_bad_table_is_refused_with_its_cause(table, message, tmp_path):
    exported(SHEET, tmp_path, "csv")
    (file := tmp_path / f"out.{table}.csv").write_text(REFUSED_TABLES[table, message])
    with pytest.raises(memkit.FormatError, match=message):
        memkit.load(file)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": ["a" * 1000] * 1000}, "unpacked size"),
        ({"name": pd.Categorical(["a" * 1000] * 1000)}, "unpacked size"),
        ({"name": ["a" * 200_000]}, "unpacked size"),
        ({"name": ["a"], "tags": [["a" * 1000] * 1000]}, '"tags" is not plain'),
        ({"city": ["Oslo"]}, 'starts with "city"'),
    ],
)
def test_parquet_that_is_no_memory_or_unpacks_past_the_limit(columns, message, tmp_path):
    pd.DataFrame(columns | {"entity_type": "x"}).to_parquet(file := tmp_path / "entities.parquet")
    with pytest.raises(memkit.FormatError, match=message):
        memkit.load(file, limits=memkit.Limits(file_bytes=100_000))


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
