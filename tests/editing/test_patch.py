"""Patches of notes, applied by git itself."""

import os
import pickle
import subprocess
import sys
import unicodedata

import pandas as pd
import pytest
from support import entity, graph, jsonl, quick_cli

import memkit

pytestmark = pytest.mark.filterwarnings("ignore::memkit.MemkitWarning")

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
TOP = "---\nname: shop\n---\n"


class Shop:
    """A repository with notes, in which one file has moved and one has gone."""

    def __init__(self, top, folder=".claude/memory"):
        self.top, self.folder = top, top / folder
        self.folder.mkdir(parents=True)
        (top / "src").mkdir()
        (top / "src/tax.py").write_text("VAT = 7\n")
        (top / "src/fax.py").write_text("NUMBER = 1\n")
        self.git("init")

    def git(self, *arguments, input=None):
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
        run = subprocess.run(
            ["git", *who, *arguments], cwd=self.top, input=input, capture_output=True
        )
        assert run.returncode == 0, run.stderr

    def with_notes(self, files, **options):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        self.git("add", "-A")
        self.git("commit", "-m", "Start")
        self.git("rm", "src/fax.py")
        self.git("mv", "src", "lib")
        self.git("commit", "-m", "Move")
        return memkit.load(self.folder, **options)

    def patched(self, files, **options):
        g = self.with_notes(files, **options)
        before = self.files()
        patch = memkit.patch(g, memkit.review(g))
        assert self.files() == before
        self.git("apply", "--allow-empty", input=patch.encode("utf-8", "surrogateescape"))
        return self.files()

    def files(self):
        paths = self.folder.rglob("*.md")
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("start", "is_ended"), [("", True), ("\ufeff", False)])
def test_only_the_named_lines_change(shop, end, start, is_ended):
    def note(*lines):
        return (start + end.join(lines) + end * is_ended).encode()

    same = ["- Rye\tcosts 3 €  ", "", "\x0c\u2028", "", "## Tax"]
    result = shop.patched(
        {
            "MEMORY.md": note("# Index", "- [Shop](shop.md)"),
            "shop.md": note("* Opens at 6", "* Opens at 6", *same, "- Rates:", "\t- src/tax.py "),
            "van.md": note("---", "description: Where it parks", "---", "Behind the mill"),
        }
    )
    assert result["shop.md"] == note("* Opens at 6", *same, "- Rates:", "\t- lib/tax.py ")
    listed = "- [Shop](shop.md)", "- [van](van.md) — Where it parks"
    assert result["MEMORY.md"] == note("# Index", *listed)
    assert memkit.review(memkit.load(shop.folder)).empty


@pytest.mark.parametrize("setting", ["true", "input"])
def test_line_ends_that_git_converts(shop, setting):
    shop.git("config", "core.autocrlf", setting)
    result = shop.patched({"shop.md": b"- Opens at 6\r\n- See src/tax.py\r\n"})
    assert result == {"shop.md": b"- Opens at 6\r\n- See lib/tax.py\r\n"}


NAMES = ["my (old) note.md", "año/麦 #1.md", unicodedata.normalize("NFD", "café.md")]


@pytest.mark.parametrize("name", NAMES + ['a "b"\t[c].md'] * (sys.platform != "win32"))
def test_any_file_name(shop, name):
    result = shop.patched({"MEMORY.md": "", name: "See src/tax.py\n"})
    assert result[name] == b"See lib/tax.py\n"
    assert not {"unindexed-note", "dead-link"} & set(memkit.check(memkit.load(shop.folder)).code)


def test_a_legacy_encoding_stays(shop):
    line = "- Le café\n".encode("cp1252")
    result = shop.patched({"shop.md": line * 2 + b"- See src/tax.py\n"}, encoding="cp1252")
    assert result["shop.md"] == line + b"- See lib/tax.py\n"


@pytest.mark.parametrize(
    "text",
    [
        "## Rates in `src/tax.py`\n- Bread is 7\n- Cake is 19, says src/tax.py\n",
        "## Files\nRun this:\n```sh\ncd ..\n\n  python src/tax.py\n```\n",
        "## Files\n| File | Use |\n|--|--|\n| src/tax.py | Settings › Tax |\n",
        '---\nname: tax\ndescription: "About src/tax.py"\n---\n- Open Settings › src/tax.py\n',
    ],
)
def test_a_moved_path_is_corrected_wherever_it_stands(shop, text):
    assert shop.patched({"shop.md": text})["shop.md"].decode() == text.replace("src/", "lib/")


def test_a_path_with_no_new_place_costs_no_line(shop):
    g = shop.with_notes({"shop.md": TOP + "- Orders close at 5, says src/fax.py\n"})
    rows = memkit.review(g)
    assert rows[["kind", "place"]].values.tolist() == [["stale", "shop.md:4"]]
    assert memkit.apply(g, rows) == g
    with pytest.warns(memkit.MemkitWarning, match="no new place, at shop.md:4"):
        assert memkit.patch(g, rows) == ""
    dropping = rows.assign(action=rows.action.str.replace("keep", "drop"))
    assert "\n-- Orders close" in memkit.patch(g, dropping)


@pytest.mark.parametrize(
    "text",
    [
        "## Scripts that the nightly job runs in order\n- `mix.py`\n- `heat.py`\n",
        "## Status: blocked\n- The flour has not come\n- The van is at the garage\n",
        "## Morning\n- No orders\n## Noon\n- Two orders\n## Morning\n- No orders\n",
        "**Baker**\n- Early\n- Full time\n\n**Driver**\n- Late\n- Full time\n",
        "## Task\n- Mix\n- Planned\n## Task\n- Bake\n- Planned\n",
        "---\nname: van\ndescription: It needs diesel\n---\nIt needs diesel.\n",
    ],
)
def test_what_is_no_repeat(shop, text):
    assert memkit.review(shop.with_notes({"shop.md": text})).empty


def test_a_repeat_goes_with_what_is_nested_in_it(shop):
    item = "- Bake\n  - hot\n\n  - long\n"
    result = shop.patched({"shop.md": f"## Oven\n{item}- Cool\n{item}"})
    assert result["shop.md"].decode() == f"## Oven\n- Cool\n{item}"


@pytest.mark.parametrize("index", ["## Finished\n- [Till](till.md)\n", "- till.md\n## Finished\n"])
def test_new_index_lines_do_not_join_the_last_section(shop, index):
    van = f"---\ndescription: Its key is {TOKEN}\n---\n"
    result = shop.patched({"MEMORY.md": index, "till.md": "x", "oven.md": "y", "van.md": van})
    added = result["MEMORY.md"].decode().removeprefix(index)
    assert added.startswith("\n## Other notes\n\n- [oven](oven.md)\n- [van](van.md) — Its key")
    assert TOKEN not in added


def test_apply_lists_a_note_too(shop):
    g = shop.with_notes({"MEMORY.md": "- Be brief\n", "van.md": "Diesel\n"})
    rows = memkit.review(g)
    listed = memkit.apply(g, rows)
    assert listed.relations.target.tolist() == ["van"] and memkit.apply(listed, rows) == listed


def test_an_index_is_not_filled_past_its_limit(shop):
    index = "## Rules\n" + "".join(f"- Rule {n}\n" for n in range(190))
    result = shop.patched({"MEMORY.md": index} | {f"note-{n}.md": "x" for n in range(20)})
    assert 195 < result["MEMORY.md"].count(b"\n") <= 200


def test_each_subagent_s_note_goes_into_its_own_index(tmp_path):
    shop = Shop(tmp_path, ".claude/agent-memory")
    result = shop.patched({"a/MEMORY.md": "", "b/MEMORY.md": "", "b/van.md": "Diesel"})
    assert (result["a/MEMORY.md"], result["b/MEMORY.md"]) == (b"", b"- [van](van.md)\n")


def test_a_row_names_the_line_within_a_block(shop):
    g = shop.with_notes({"shop.md": "## Run\n```sh\ncd ..\npython src/tax.py\n```\n"})
    assert memkit.review(g).place.tolist() == ["shop.md:4"]


@pytest.mark.parametrize("change", [TOP + "\n{}", TOP + "{}- More\n", "---\ntype: x\n---\n{}"])
def test_a_note_that_has_changed_is_refused(shop, change):
    text = "- See src/tax.py\n"
    g = shop.with_notes({"shop.md": TOP + text, "van.md": "Diesel\n"})
    rows = memkit.review(g)
    (shop.folder / "van.md").write_text("Petrol\n")
    assert memkit.patch(g, rows)
    (shop.folder / "shop.md").write_text(change.format(text))
    with pytest.raises(memkit.UsageError, match=r"shop\.md has changed since it was loaded"):
        memkit.patch(g, rows)


@pytest.mark.parametrize(
    ("data", "action", "cause"),
    [
        ("x", 'merge "shop" into "Shop"', 'No patch can merge "shop" into "Shop"'),
        ("x", 'drop "y" in "shop"', 'drop "y" in "shop": the notes do not have that'),
        ("x\n\n## Oven\n", 'drop "Oven" in "shop"', "shop.md:3 is a heading"),
        ("x\n\nOven\n---\n", 'drop "Oven" in "shop"', "shop.md:3 is a heading"),
        ("x", r'reword "x" as "y\nz" in "shop"', "more or fewer lines"),
        ("x".encode("utf-16"), 'drop "x" in "shop"', "binary file"),
    ],
)
def test_a_row_that_cannot_be_a_patch_is_refused_by_name(shop, data, action, cause):
    with pytest.raises(memkit.UsageError, match=cause):
        memkit.patch(shop.with_notes({"shop.md": data}), pd.DataFrame({"action": [action]}))


def test_only_notes_as_they_were_loaded_are_patched(shop):
    edited = memkit.rename(shop.with_notes({"shop.md": "x"}), "shop", "till")
    causes = [
        (edited, "Load them again"),
        (memkit.load(shop.folder, rev="HEAD"), "Load them again"),
    ]
    for g, cause in (*causes, (graph(entity("a")), "is for Markdown")):
        with pytest.raises(memkit.UsageError, match=cause):
            memkit.patch(g, memkit.review(g))


def test_one_note_outside_a_repository(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- Rye\n- Rye\n")
    g = memkit.load(tmp_path / "MEMORY.md")
    patch = memkit.patch(g, memkit.review(g))
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.encode(), check=True)
    assert (tmp_path / "MEMORY.md").read_text() == "- Rye\n"


def test_a_proposal_names_its_line_in_a_jsonl_file(path):
    path.write_text(jsonl(entity("a"), entity("b", "t", "x", "x")))
    assert memkit.review(memkit.load(path)).place.tolist() == [f"{path.name}:2"]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_the_patch_is_exact_in_a_pipe_and_masked_for_a_person(shop):
    g = shop.with_notes({"shop.md": f"- Key: {TOKEN} \x1b[2J é\r\n- See src/tax.py\r\n"})
    patch = memkit.patch(g, memkit.review(g))
    options = [shop.folder, "--apply=stale", "--patch"]
    command = [sys.executable, "-m", "memkit", "review", *options]
    assert subprocess.run(command, capture_output=True).stdout == patch.encode()
    assert TOKEN in patch and pickle.loads(pickle.dumps(patch)) == patch
    reader, terminal = os.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    printed = os.read(reader, 10_000).decode()
    for descriptor in (reader, terminal):
        os.close(descriptor)
    for shown in (printed, repr(patch), patch._repr_html_()):
        assert "lib/tax.py" in shown and TOKEN[4:16] not in shown and "\x1b[2J" not in shown
    assert "shop.md:2" in quick_cli("review", shop.folder).stdout
    assert "--apply" in quick_cli("review", shop.folder, "--patch").stderr
