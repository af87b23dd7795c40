import csv
import json
import re
import unicodedata
import warnings
from xml.etree import ElementTree

import igraph
import networkx as nx
import pandas as pd
import pytest
from support import AWKWARD, MARKUP, entity, graph, jsonl, quick_cli, relation

import memkit

NAMES = [*AWKWARD, "=1+1", " @x", "../../up", "/abs", "CON", "a", "A", "end", '"]-->x', "x" * 400]
ODD = graph(
    *(entity(name, name, name, tags=[name], id=1, label="x") for name in NAMES),
    *(relation(name, name, "Gone", type_="t", weight="heavy") for name in NAMES),
    relation("a", "second", "Gone"),
)


@pytest.mark.parametrize(("suffix", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)])
def test_networkx_reads_it_back(suffix, read, tmp_path):
    with pytest.warns(memkit.MemkitWarning, match="escapes"):
        (file,) = memkit.export(ODD, tmp_path / f"out.{suffix}")
    network = read(file)
    assert (len(network), network.number_of_edges()) == (len(NAMES) + 1, len(NAMES) + 1)
    stored = [json.loads(texts) for _, texts in network.nodes(data="observations")]
    assert stored == [[name] for name in NAMES] + [[]]
    ids = {label: node for node, label in network.nodes(data="label")}
    assert network.nodes[ids["Gone"]]["missing"] is True
    assert [e["relation_type"] for e in network[ids[MARKUP]][ids["Gone"]].values()] == [MARKUP]


def test_csv_has_no_live_formula(tmp_path):
    files = memkit.export(ODD, tmp_path / "out.csv")
    assert files[0].name == "out.entities.csv"
    for file in files:
        with file.open(encoding="utf-8-sig", newline="") as stream:
            rows = list(csv.reader(stream))
        assert len(rows) > len(NAMES)
        assert [cell for row in rows for cell in row if re.match(r"\s*[=+@-]", cell)] == []
        assert {"'=1+1", "007", "田中"} <= {row[0] for row in rows}


def test_parquet_keeps_the_frames(tmp_path):
    team = memkit.example()
    for file in memkit.export(team, tmp_path / "tables", "parquet"):
        frame = getattr(team, file.stem)
        stored = frame.drop(columns="entity_type") if file.stem == "observations" else frame
        assert pd.read_parquet(file).values.tolist() == stored.values.tolist()
    assert len(pd.read_parquet(memkit.export(ODD, tmp_path / "odd.parquet")[0])) == len(NAMES)


def test_mermaid_labels_hold_no_syntax(tmp_path):
    _, *lines, _ = memkit.export(ODD, tmp_path / "out.mmd")[0].read_text("utf-8").splitlines()
    label = r'"(?:[^\W_]|[ ,]|#\d+;)+"'
    statement = rf"    n\d+(?:\[{label}\](?::::missing)?| -->\|{label}\| n\d+)"
    assert [line for line in lines if not re.fullmatch(statement, line)] == []
    assert len(lines) == 2 * (len(NAMES) + 1)


def test_markdown_stays_in_its_folder_and_its_links_resolve(tmp_path):
    files = memkit.export(ODD, tmp_path / "vault" / "notes")
    assert sorted(file for file in tmp_path.rglob("*") if file.is_file()) == sorted(files)
    assert {file.parent.name for file in files} == {"notes"}
    stems = {file.stem for file in files}
    assert len({stem.casefold() for stem in stems} - {"con"}) == len(NAMES) + 1
    text = "".join(file.read_text("utf-8") for file in files)
    assert set(re.findall(r"\[\[(.*?)\]\]", text)) == stems
    assert "<img" not in text


def test_it_overwrites_only_its_own_files(path):
    g = memkit.load(path)
    path.with_name("Mill.md").write_text("My own note")
    with pytest.raises(memkit.FileError, match="did not write"):
        memkit.export(g, path.parent)
    with pytest.raises(memkit.FileError, match="memory file itself"):
        memkit.export(g, path, "gexf")
    with pytest.raises(memkit.UsageError, match="graphml, gexf"):
        memkit.export(g, "out.xlsx")


def test_html_is_the_explorer_s_page(tmp_path):
    (page,) = memkit.export(memkit.example(), tmp_path / "out.html")
    assert page.read_text("utf-8") == memkit.explore(memkit.example()).to_html()


def test_gexf_has_only_attributes_that_its_schema_allows(tmp_path):
    root = ElementTree.parse(memkit.export(ODD, tmp_path / "out.gexf")[0]).getroot()
    assert set(root.find("{*}graph").attrib) == {"defaultedgetype", "mode"}


def test_graphml_ids_are_the_tokens_that_its_schema_asks_for(tmp_path):
    root = ElementTree.parse(memkit.export(ODD, tmp_path / "out.graphml")[0]).getroot()
    ids = [each.get("id") for each in root.iterfind(".//*[@id]")]
    assert len(ids) > 2 * len(NAMES) and all(re.fullmatch("[a-z0-9]+", each) for each in ids)


@pytest.mark.parametrize("format", ["csv", "parquet", "graphml", "gexf", "markdown"])
def test_a_return_to_an_earlier_line_is_kept(format, tmp_path):
    g = graph(entity("Refunds", "task", "Open", "Done"), entity("Refunds", "task", "Open"))
    file, *_ = memkit.export(g, tmp_path / f"out.{format}")
    assert memkit.load(file).observations.text.tolist() == ["Open", "Done", "Open"]


def test_markdown_says_that_it_leaves_out_extra_fields(tmp_path):
    with pytest.warns(memkit.MemkitWarning, match="extra fields of 1 record"):
        memkit.export(graph(entity("Ada", rank=2), entity("Bo")), tmp_path)


def test_igraph_reads_the_graphml(tmp_path):
    network = igraph.Graph.Read_GraphML(str(memkit.export(ODD, tmp_path / "out.graphml")[0]))
    assert (network.vcount(), network.ecount()) == (len(NAMES) + 1, len(NAMES) + 1)


def test_markdown_file_names_keep_combining_marks(tmp_path):
    names = ["हिन्दी", "น้ำชา", "שָׁלוֹם"]
    files = memkit.export(graph(*map(entity, names)), tmp_path)
    assert [file.stem for file in files] == [unicodedata.normalize("NFC", name) for name in names]


def test_a_chart_too_large_for_mermaid_comes_with_a_warning(tmp_path):
    with pytest.warns(memkit.MemkitWarning, match="maxTextSize"):
        memkit.export(graph(*(entity(f"{n:060}") for n in range(800))), tmp_path / "large.mmd")
    with warnings.catch_warnings(action="error"):
        memkit.export(memkit.example(), tmp_path / "small.mmd")


@pytest.mark.parametrize("name", ["out.csv", "out.html", "notes"])
def test_text_that_was_not_decoded_is_not_exported(path, name):
    path.write_bytes(jsonl(entity("Ada", "person", "Любит чай")).encode("cp1251"))
    refused = quick_cli("export", path, path.with_name(name))
    assert "--encoding" in refused.stderr and list(path.parent.iterdir()) == [path]
    assert quick_cli("export", path, path.with_name(name), "--encoding=cp1251").returncode == 0
