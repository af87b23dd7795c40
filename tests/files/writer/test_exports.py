import pytest
from support import CLEAN, ROOT, entity, graph, quick_cli

import memkit
from memkit.graph import last_seen

G = graph(entity("Mill", "place", "Grinds rye"), entity("Oven"))
LATER = graph(entity("Mill", "place", "Grinds oats"), entity("Oven", "tool", "Hot"))
REPORT = memkit.Report.from_json(ROOT / "tests" / "stored" / "report.json")
WRITERS = {
    "export": lambda g, path: memkit.export(g, path, "graphml"),
    "page": lambda g, path: memkit.explore(g).to_html(path),
    "report": lambda g, path: REPORT.to_json(path),
}


@pytest.fixture
def restart(monkeypatch):
    return lambda: monkeypatch.setattr(last_seen, "_log", {})


@pytest.mark.parametrize("writer", WRITERS)
def test_a_memory_is_never_replaced(path, writer):
    with pytest.raises(memkit.FileError, match="is a memory file"):
        WRITERS[writer](G, path)
    assert path.read_bytes() == CLEAN.encode()


@pytest.mark.parametrize("writer", WRITERS)
def test_any_other_file_is_backed_up(path, writer):
    path.write_text("My notes")
    with pytest.warns(memkit.MemkitWarning, match=r"kept as memory\.jsonl\..*\.bak"):
        WRITERS[writer](G, path)
    WRITERS[writer](LATER, path)
    assert [backup.read_text() for backup in path.parent.glob("*.bak")] == ["My notes"]


def test_an_edited_table_is_backed_up(tmp_path):
    first, *_ = memkit.export(G, tmp_path / "out.csv")
    first.write_bytes(edited := first.read_bytes().replace(b"place", b"building"))
    memkit.export(G, tmp_path / "out.csv")
    assert [backup.read_bytes() for backup in tmp_path.glob("*.bak")] == [edited]


def test_a_second_markdown_export_leaves_edited_notes_alone(tmp_path, restart):
    mill, oven = memkit.export(G, tmp_path)
    mill.write_bytes(edited := mill.read_bytes() + b"My own thought\n")
    restart()
    with pytest.warns(memkit.MemkitWarning, match=r"1 note as you edited them: Mill\.md"):
        assert memkit.export(LATER, tmp_path) == [oven]
    assert (mill.read_bytes(), b"Hot" in oven.read_bytes()) == (edited, True)
    assert sorted(tmp_path.iterdir()) == [mill, oven]


def test_a_note_from_before_checksums_is_backed_up(tmp_path):
    (tmp_path / "Mill.md").write_text(old := "---\nsource: memkit\n---\n# Mill\nMy own thought\n")
    memkit.export(G, tmp_path)
    assert [backup.read_text() for backup in tmp_path.glob("*.bak")] == [old]


def test_a_page_or_a_picture_is_simply_made_again(path, restart):
    for g in (G, LATER):
        restart()
        memkit.explore(g).to_html(path.with_name("page.html"))
    for query in ("rye", "Oven"):
        assert (
            quick_cli("plot", path, "--query", query, "-o", path.with_name("a.png")).returncode == 0
        )
    assert list(path.parent.glob("*.bak")) == []


@pytest.mark.parametrize(
    "old", [f"<!doctype html>\n{CLEAN}", "My notes, which quote records.\n" * 100 + CLEAN]
)
def test_a_file_that_only_quotes_records_is_no_memory(path, old):
    path.write_bytes(old.encode())
    with pytest.warns(memkit.MemkitWarning, match="kept as"):
        memkit.export(G, path, "graphml")
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [old.encode()]
