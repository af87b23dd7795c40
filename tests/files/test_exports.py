import re
from pathlib import Path

import pytest
from support import CLEAN, ROOT, entity, graph, quick_cli, relation

import memkit

G = graph(entity("Mill", "place", "Grinds rye"), entity("Oven"))
LATER = graph(entity("Mill", "place", "Grinds oats"), entity("Oven", "tool", "Hot"))
REPORT = memkit.Report.from_json(ROOT / "tests" / "stored" / "report.json")
WRITERS = {
    "export": lambda g, path: memkit.export(g, path, "graphml"),
    "page": lambda g, path: memkit.explore(g).to_html(path),
    "report": lambda g, path: REPORT.to_json(path),
}


def backed_up(caught):
    """Read the backups in the folder that a warning names."""
    (place,) = re.findall(r"Backups are in (.+)\.", "\n".join(str(w.message) for w in caught))
    return sorted(file.read_text("utf-8") for file in Path(place).iterdir())


@pytest.mark.parametrize("writer", WRITERS)
def test_a_memory_is_never_replaced(path, writer):
    with pytest.raises(memkit.FileError, match="is a memory file"):
        WRITERS[writer](G, path)
    assert path.read_bytes() == CLEAN.encode()


@pytest.mark.parametrize("writer", WRITERS)
def test_any_other_file_is_backed_up(path, writer):
    path.write_text("My notes")
    with pytest.warns(memkit.MemkitWarning) as caught:
        WRITERS[writer](G, path)
    assert (backed_up(caught), list(path.parent.iterdir())) == (["My notes"], [path])


def test_an_edited_table_is_backed_up_outside_the_folder(tmp_path):
    files = memkit.export(G, tmp_path / "out.csv")
    files[0].write_text("Edited")
    with pytest.warns(memkit.MemkitWarning) as caught:
        memkit.export(G, tmp_path / "out.csv")
    assert (backed_up(caught), sorted(tmp_path.iterdir())) == (["Edited"], files)


def test_a_backup_beside_an_earlier_export_is_moved_away(tmp_path):
    (tmp_path / "out.mmd.20260301T120000.000000Z.bak").write_text("Old")
    with pytest.warns(memkit.MemkitWarning) as caught:
        files = memkit.export(G, tmp_path / "out.mmd")
    assert (backed_up(caught), list(tmp_path.iterdir())) == (["Old"], files)


def test_a_second_markdown_export_leaves_edited_notes_alone(tmp_path):
    mill, oven = memkit.export(G, tmp_path)
    mill.write_bytes(edited := mill.read_bytes() + b"My own thought\n")
    with pytest.warns(memkit.MemkitWarning, match=r"1 note as you edited them: Mill\.md"):
        assert memkit.export(LATER, tmp_path) == [oven]
    assert (mill.read_bytes(), b"Hot" in oven.read_bytes()) == (edited, True)
    assert sorted(tmp_path.iterdir()) == [mill, oven]


def test_a_note_from_before_checksums_is_backed_up(tmp_path):
    (tmp_path / "Mill.md").write_text(old := "---\nsource: memkit\n---\n# Mill\nMy own thought\n")
    with pytest.warns(memkit.MemkitWarning) as caught:
        memkit.export(G, tmp_path)
    assert backed_up(caught) == [old]


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("text", ["kim@acme.io", "ghp_" + "Zq7a" * 9])
def test_hidden_text_stays_in_no_note_of_an_earlier_export(tmp_path, text, is_edited):
    g = graph(entity(text), entity("CI", "job", text), relation("Gone", "r", text))
    for note in memkit.export(g, tmp_path, secrets="keep") if is_edited else ():
        note.write_bytes(note.read_bytes() + b"My own thought\n")
    memkit.export(g, tmp_path, secrets="keep")
    (tmp_path / "Mine.md").write_text("My own note")
    with pytest.warns(memkit.MemkitWarning) as caught:
        notes = memkit.export(memkit.redact(g) if "@" in text else g, tmp_path)
    assert set(tmp_path.iterdir()) == {*notes, tmp_path / "Mine.md"}
    assert not any(text[-7:] in note.name + note.read_text("utf-8") for note in notes)
    assert sum("My own thought" in old for old in backed_up(caught)) == 3 * is_edited


def test_a_note_that_was_edited_after_a_redaction_is_left_alone(tmp_path):
    g = memkit.redact(graph(entity("CI", "job", "Mail kim@acme.io")))
    (note,) = memkit.export(g, tmp_path)
    note.write_bytes(edited := note.read_bytes() + b"My own thought\n")
    assert (memkit.export(g, tmp_path), note.read_bytes()) == ([], edited)


def test_a_page_or_a_picture_is_simply_made_again(path, recwarn):
    for g in (G, LATER):
        memkit.explore(g).to_html(path.with_name("page.html"))
    for query in ("rye", "Oven"):
        done = quick_cli("plot", path, "--query", query, "-o", path.with_name("a.png"))
        assert (done.returncode, "Backups" in done.stderr) == (0, False)
    assert not any("Backups" in str(warning.message) for warning in recwarn)


@pytest.mark.parametrize(
    "old", [f"<!doctype html>\n{CLEAN}", "My notes, which quote records.\n" * 100 + CLEAN]
)
def test_a_file_that_only_quotes_records_is_no_memory(path, old):
    path.write_bytes(old.encode())
    with pytest.warns(memkit.MemkitWarning) as caught:
        memkit.export(G, path, "graphml")
    assert backed_up(caught) == [old]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_note_that_only_has_other_line_ends_is_exported_again(tmp_path, start):
    _, oven = memkit.export(G, tmp_path)
    oven.write_bytes(start + oven.read_bytes().replace(b"\n", b"\r\n"))
    memkit.export(LATER, tmp_path)
    assert b"Hot" in oven.read_bytes()


def test_an_edited_note_whose_name_changes_case_is_backed_up_and_replaced(tmp_path):
    mill, _ = memkit.export(G, tmp_path)
    mill.write_bytes(mill.read_bytes() + b"My own thought\n")
    with pytest.warns(memkit.MemkitWarning, match="Replaced or removed 1 file"):
        memkit.export(memkit.rename(G, "Mill", "mill"), tmp_path)
    assert "mill" in memkit.load(tmp_path)


def test_tables_are_put_back_if_a_later_one_cannot_be_written(tmp_path):
    *others, last = memkit.export(G, tmp_path / "out.csv")
    before = [file.read_bytes() for file in others]
    last.unlink()
    last.mkdir()
    with pytest.raises(memkit.FileError, match="not a regular file"):
        memkit.export(LATER, tmp_path / "out.csv")
    assert [file.read_bytes() for file in others] == before
