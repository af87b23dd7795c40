"""The past of Markdown notes in git. All data is made up."""

import json
import subprocess
import sys

import pytest

import memkit

pytestmark = pytest.mark.filterwarnings("ignore:.*plain-markdown:memkit.MemkitWarning")

OVENS = (
    "# Ovens\n\n## Care\n- Clean the deck weekly\n- Oil the door\n\n## Heat\n- Rye needs 240 C\n"
)


class Notes:
    def __init__(self, top):
        self.top, self.path = top, top / "memory"
        self.git("init", "-b", "main")

    def git(self, *arguments):
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
        subprocess.run(["git", *who, *arguments], cwd=self.top, check=True, capture_output=True)

    def commit(self, day, files=None):
        for name, text in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).unlink(missing_ok=True)
            if text is not None:
                (self.path / name).write_bytes(text.encode())
        self.git("add", "-A")
        self.git("commit", "-m", day, "--date", f"2026-{day}T12:00:00Z")

    def run(self, command, *options):
        line = [sys.executable, "-m", "memkit", command, str(self.path), *options]
        return subprocess.run(line, check=True, capture_output=True, text=True).stdout

    def days(self):
        rows = memkit.timeline(memkit.load(self.path)).sort_values("order")
        return {
            text.rpartition("›")[2].strip(): str(learned)[5:10] if basis != "none" else None
            for text, learned, basis in rows[["text", "learned", "basis"]].to_numpy()
        }


@pytest.fixture
def notes(tmp_path):
    made = Notes(tmp_path)
    made.commit("01-05", {"ovens.md": OVENS, "MEMORY.md": "- [Ovens](ovens.md)\n"})
    return made


def test_a_lost_line_is_given_with_its_place_and_can_be_restored(notes):
    notes.commit("02-05", {"ovens.md": OVENS.replace("- Oil the door\n", "").replace("240", "230")})
    past = memkit.history(notes.path)
    assert past.lost()[["file", "line", "section", "text"]].to_numpy().tolist() == [
        ["ovens.md", 5, "Care", "Oil the door"],
        ["ovens.md", 8, "Heat", "Rye needs 240 C"],
    ]
    assert past.lost().became.dropna().tolist() == ["Rye needs 230 C"]
    assert [c.new for c in memkit.diff(past.graph, past.restore()).rows] == ["Oil the door"]
    assert past.notes().iloc[0].tolist()[:5] == ["ovens.md", 2, 4, 2, 2]
    assert "ovens.md:5" in notes.run("log", "--lost")
    assert memkit.history(notes.path, since="2026-03-01").lost().empty


def test_a_renamed_heading_and_a_moved_note_lose_nothing(notes):
    notes.commit("02-05", {"ovens.md": OVENS.replace("Care", "Upkeep").replace("\n", "\r\n")})
    notes.commit("03-05", {"ovens.md": None, "shop/kit.md": OVENS.replace("Ovens", "Kit")})
    past = memkit.history(notes.path)
    assert past.lost().empty
    assert set(past.blame().subject) == {"01-05"}
    assert past.renames()[["old", "new"]].to_numpy().tolist() == [["ovens.md", "shop/kit.md"]]
    assert past.commits.observations_added.tolist() == [4, 0, 0]
    assert past.diff("HEAD~1").changes.change.tolist() == ["moved", "moved"]
    assert set(past.notes().file) == {"MEMORY.md", "shop/kit.md"}


def test_a_table_that_grows_and_a_paragraph_that_is_wrapped_again_lose_nothing(notes):
    table, words = "| Loaf | Price |\n|---|---|\n| Rye | 3 |\n", "the van is parked behind the mill"
    notes.commit("02-05", {"a.md": table, "b.md": f"{words}\nand {words} too\n"})
    notes.commit("03-05", {"a.md": table + "| Spelt | 4 |\n", "b.md": f"{words} and {words} too\n"})
    assert memkit.history(notes.path).lost().empty
    assert notes.days()[table + "| Spelt | 4 |"] == "03-05"


def test_a_short_line_is_lost_although_another_note_has_its_words(notes):
    notes.commit("02-05", {"ada.md": "- Likes tea\n", "bo.md": "- Likes tea\n"})
    notes.commit("03-05", {"ada.md": None})
    assert memkit.history(notes.path).lost().file.tolist() == ["ada.md"]


def test_a_comment_in_code_is_no_heading(notes):
    notes.commit("02-05", {"run.md": "```sh\n# Only on Mondays\nbake\n```\n"})
    notes.commit("03-05", {"run.md": "```sh\nbake\n```\n"})
    assert memkit.history(notes.path).lost().text.tolist() == ["# Only on Mondays"]


def test_a_branch_is_credited_with_its_own_changes(notes):
    notes.git("switch", "-c", "side")
    notes.commit("02-05", {"ovens.md": OVENS.replace("Oil the door", "Sweep up")})
    notes.git("switch", "main")
    notes.commit("02-06", {"vans.md": "- Needs diesel\n"})
    notes.git("merge", "side", "-m", "merge")
    past = memkit.history(notes.path)
    assert past.lost().subject.tolist() == ["02-05"]
    assert past.commits.iloc[-1][["observations_added", "observations_removed"]].sum() == 0
    assert notes.days()["Sweep up"] == "02-05"


def test_a_moved_folder_keeps_its_past(notes):
    notes.git("mv", "memory", "bank")
    notes.commit("02-05")
    assert set(memkit.history(notes.top / "bank").blame().subject) == {"01-05"}
    assert len(memkit.load(notes.top / "bank", rev="HEAD~1").entities) == 2
    assert len(memkit.history(notes.path).lost()) == 4


def test_a_folder_and_one_note_are_read_at_a_revision_or_a_date(notes):
    before, alone = memkit.load(notes.path), memkit.load(notes.path / "ovens.md")
    notes.commit("02-05", {"ovens.md": "- Sold\n"})
    assert memkit.load(notes.path, rev="HEAD~1") == before
    assert memkit.history(notes.path).at("2026-01-31") == before
    assert memkit.load(notes.path / "ovens.md", rev="HEAD~1") == alone
    assert len(memkit.history(notes.path / "ovens.md").lost()) == 3
    with pytest.raises(memkit.FormatError, match="markdown_bytes"):
        memkit.load(notes.path, rev="HEAD", limits=memkit.Limits(markdown_bytes=5))


@pytest.mark.parametrize(
    ("span", "added"),
    [
        ("2026-02-05", ["Diesel", "Tyres"]),
        ("2026-02-06", ["Tyres"]),
        ("2026-01-06..2026-02-05", ["Diesel"]),
    ],
)
def test_diff_takes_the_days_that_log_lists(notes, span, added):
    notes.commit("02-05", {"vans.md": "- Diesel\n"})
    notes.commit("03-05", {"vans.md": "- Diesel\n- Tyres\n"})
    rows = json.loads(notes.run("diff", "--rev", span, "--json"))
    assert [row["new"] for row in rows if row["kind"] == "observation"] == added


def test_a_daily_note_goes_before_git_and_an_uncommitted_line_is_newest(notes):
    notes.commit("04-05", {"2026-01-02.md": "- Ordered rye\n"})
    (notes.path / "new.md").write_text("- Fresh\n")
    first, *between, last = notes.days().items()
    assert (first, last) == (("Ordered rye", "01-02"), ("Fresh", None))
    assert {day for _, day in between} == {"01-05"}


def test_secrets_in_lost_lines_are_masked(notes):
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7" + end for end in "ab"])
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
    notes.commit("02-05", {"till.md": f"{key}\n- password: Zq7-41xx-90Lm\n- Try Zq7-41xx-90Lm\n"})
    notes.commit("03-05", {"till.md": None})
    shown = notes.run("log", "--lost") + memkit.history(notes.path).lost()._repr_html_()
    assert "Try [masked" in shown
    assert "Zq7-41xx" not in shown
    assert "MIIEvQ" not in shown


def test_words_about_a_private_key_do_not_hide_the_lines_below(notes):
    text = "- Keys open with -----BEGIN RSA PRIVATE KEY-----\n- Rye is out\n"
    notes.commit("02-05", {"keys.md": text + "- Spelt is in\n"})
    notes.commit("03-05", {"keys.md": text})
    assert memkit.history(notes.path).lost().text.tolist() == ["Spelt is in"]


def test_lines_from_before_the_versions_that_are_read_get_no_date(notes, monkeypatch):
    monkeypatch.setattr("memkit.changes.chronology._MOST_BYTES", 10)
    notes.commit("02-05", {"a.md": "- Older\n"})
    notes.commit("03-05", {"b.md": "- Newer\n"})
    assert {text: day for text, day in notes.days().items() if day} == {"Newer": "03-05"}


def test_the_chart_has_a_lane_for_each_note(notes):
    lanes = memkit.plot(memkit.history(notes.path)).child_axes[-1].get_yticklabels()
    assert {label.get_text() for label in lanes} == {"MEMORY (1)", "ovens (3)"}


@pytest.mark.filterwarnings("ignore:.*other-files:memkit.MemkitWarning")
def test_only_the_notes_of_a_workspace_are_followed(tmp_path):
    notes = Notes(tmp_path)
    notes.path = tmp_path
    own = dict.fromkeys(["MEMORY.md", "AGENTS.md", "SOUL.md", "memory/2026-01-05.md"], "- Rye\n")
    notes.commit("01-05", own | {"node_modules/till/README.md": "Rings up\n"})
    past = memkit.history(tmp_path)
    assert (past.commits.entities.tolist(), len(past.lost())) == ([4], 0)
    assert memkit.load(tmp_path, rev="HEAD") == memkit.load(tmp_path)


def test_a_shallow_clone_gives_its_oldest_lines_no_date(notes, tmp_path_factory):
    notes.commit("02-05", {"vans.md": "- Diesel\n"})
    clone = tmp_path_factory.mktemp("clone")
    notes.git("clone", "--depth=1", notes.top.as_uri(), str(clone))
    assert set(memkit.timeline(memkit.load(clone / "memory")).basis) == {"none"}


def test_notes_outside_git_are_told_what_to_do(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- Rye\n")
    with pytest.raises(memkit.GitError, match=r"not in a git repository.*memkit\.diff"):
        memkit.history(tmp_path)


def test_a_heading_with_nothing_under_it_can_be_lost(repo):
    note = repo.folder / "MEMORY.md"
    note.write_text("# Rules\n## Tests\n- Run them\n## Never force-push\n", "utf-8")
    repo.commit("Start")
    note.write_text("# Our rules\n## Testing\n- Run them\n", "utf-8")
    repo.commit("Tidy")
    assert memkit.history(note).lost().text.tolist() == ["Never force-push"]
