"""Paths that have left a repository, as `check` and `review` show them, and `check` as a gate."""

import json
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from support import ROOT, entity, graph, jsonl, quick_cli, relation

import memkit
from memkit.checks.finding import CODES

pytestmark = pytest.mark.filterwarnings("ignore::memkit.MemkitWarning")


def commit(repo, **changes):
    """Remove the files in `remove`, write those in `write`, and return the commit's short hash."""
    for path in changes.get("remove", ()):
        repo.git("rm", "-r", "-q", path)
    for path, text in changes.get("write", {}).items():
        (repo.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.folder / path).write_text(text, "utf-8")
    return repo.commit("Change files")[:7]


def files(*paths):
    return {path: f"The file {path}" for path in paths}


def actions(repo, *records):
    return memkit.review(graph(*records), repo.folder).action.tolist()


def test_a_removed_path_is_stale_anywhere_in_a_line_or_as_a_name(repo):
    page = "app/(shop)/[id].tsx"
    commit(repo, write=files("src/kept.py", "src/gone.py", "src/old/a.py", page))
    removal = commit(repo, remove=["src/gone.py", "src/old", "app"])
    lines = ["See src/gone.py.", "[It](../src/gone.py)", "(`src/gone.py:12`)", r"In src\gone.py"]
    lines += ["All of src/old/ is slow", f"{repo.folder.as_posix()}/src/gone.py", f"Edit {page}"]
    g = graph(entity("src/gone.py"), entity("Tax", "t", *lines, "See src/kept.py"))
    assert memkit.review(g).empty
    rows = memkit.review(g, repo.folder)
    assert len(rows) == len(lines) + 1 and not rows.sure.any()
    assert rows.evidence.str.startswith(f"Commit {removal} removed").all()
    assert memkit.apply(g, rows) == graph(entity("Tax", "t", *lines, "See src/kept.py"))


def test_what_the_repository_never_had_or_may_still_have_is_not_stale(repo):
    gone = ["src/back.py", "src/local.json", "src/untracked.py", "routes/a.js", "ui/a.ts", "top.py"]
    commit(repo, write=files("src/kept.py", *gone))
    commit(repo, remove=gone)
    commit(repo, write=files("src/back.py") | {".gitignore": "local.json"})
    (repo.folder / "src/untracked.py").touch()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},ui")
    lines = ["TCP/IP", "src/planned.py", "routes/", "top.py", "https://example.com/routes/a.js"]
    assert actions(repo, entity("a", "t", *lines, *gone[:3], "ui/a.ts")) == []


def test_what_tells_of_the_past_is_not_stale(repo):
    commit(repo, write=files("src/kept.py", "src/gone.py"))
    commit(repo, remove=["src/gone.py"])
    past = entity("a", "t", "Removed src/gone.py", "2026-03-01: edited src/gone.py")
    assert actions(repo, past, entity("2026-03-01", "note", "Edited src/gone.py")) == []


def test_a_moved_path_is_corrected_and_its_entity_keeps_its_facts(repo):
    commit(repo, write=files("src/tax.py", "src/ui/a.ts", "src/ui/b.ts") | {"src/x.py": "Same"})
    moved = files("lib/tax.py", "web/ui/a.ts", "web/ui/b.ts") | {"src/y.py": "Same"}
    commit(repo, remove=["src"], write=moved)
    commit(repo, remove=["lib/tax.py"], write=files("core/tax.py"))
    g = graph(
        entity("src/tax.py", "file", "Never round here"),
        entity("Shop", "t", "Uses src/tax.py, not src/tax.pyi.", "See src/ui/ and ./src/x.py."),
    )
    rows = memkit.review(g, repo.folder)
    result = memkit.apply(g, rows)
    assert result.to_dict()["entities"] == [
        entity("core/tax.py", "file", "Never round here"),
        entity("Shop", "t", "Uses core/tax.py, not src/tax.pyi.", "See web/ui/ and ./src/y.py."),
    ]
    assert memkit.apply(result, rows) == result and memkit.review(result, repo.folder).empty


def test_a_file_has_no_new_place_if_several_fit(repo):
    commit(repo, write=files("src/index.ts"))
    commit(repo, remove=["src"], write=files("a/index.ts", "b/index.ts"))
    assert actions(repo, entity("src/index.ts")) == ['delete entity "src/index.ts"']


def test_an_entity_whose_file_is_gone_gets_no_other_proposal(repo):
    commit(repo, write=files("src/a.py", "src/kept.py"))
    commit(repo, remove=["src/a.py"])
    records = entity("src/a.py", "file", "Status: Open", "Status: Done"), entity("src/A.py", "file")
    assert len(memkit.review(graph(*records))) == 2
    assert actions(repo, *records) == ['delete entity "src/a.py"']


def test_the_name_that_a_file_moves_to_is_not_rewired(repo):
    commit(repo, write=files("src/tax.py"))
    commit(repo, remove=["src"], write=files("lib/tax.py"))
    records = entity("src/tax.py"), entity("lib/Tax.py"), relation("x", "reads", "lib/tax.py")
    assert memkit.review(graph(*records)).kind.tolist() == ["rewire"]
    assert actions(repo, *records) == ['merge "src/tax.py" into "lib/tax.py"']


def test_the_root_may_be_a_folder_inside_the_repository(repo):
    commit(repo, write=files("shop/src/gone.py", "shop/kept.py"))
    commit(repo, remove=["shop/src"])
    assert len(memkit.review(graph(entity("src/gone.py")), repo.folder / "shop")) == 1


def test_a_root_outside_git_is_refused(tmp_path):
    with pytest.raises(memkit.GitError, match="in a git repository"):
        memkit.review(graph(), tmp_path)
    with pytest.raises(memkit.UsageError, match="is not a folder"):
        memkit.review(graph(), tmp_path / "absent")


def stale(memory, **options):
    rows = memkit.check(memkit.load(memory), **options)
    return rows[rows.code == "stale-path"]


def test_a_note_has_one_finding_that_names_each_line(repo):
    note = "# Shop\n\n## In src/old/\n- One\n- Two\n\n## Run\n```\nls\npython src/tax.py\n```\n"
    commit(repo, write=files("src/old/a.py", "src/tax.py") | {"memory/shop.md": note})
    last = commit(repo, remove=["src"], write=files("lib/tax.py"))
    (row,) = stale(repo.folder / "memory").itertuples()
    assert (row.severity, row.subject, row.line) == ("warning", "shop.md", 3)
    assert row.message == (
        f'Line 3: commit {last} removed "src/old/". '
        f'Line 10: commit {last} moved "src/tax.py", now "lib/tax.py".'
    )
    assert stale(repo.folder / "memory/shop.md").message.tolist() == [row.message]


def test_a_long_finding_counts_the_rest(repo):
    paths = [f"src/{n}.py" for n in range(12)]
    commit(repo, write=files(*paths) | {"memory/shop.md": "\n".join(paths)})
    commit(repo, remove=["src"])
    assert stale(repo.folder / "memory").message.item().endswith('"src/9.py". And 2 more.')


def test_a_committed_line_counts_only_if_it_was_there_before_the_path_went(repo):
    early = entity("Early", "t", 'The "café" code was moved into src/a.py')
    commit(repo, write=files("src/a.py") | {"memory.jsonl": jsonl(early)})
    late = entity("Late", "t", "We do without src/a.py")
    commit(repo, remove=["src"], write={"memory.jsonl": jsonl(late, early)})
    assert stale(repo.file)[["subject", "line"]].to_numpy().tolist() == [["Early", 2]]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("shop.md", "See src/a.py", 1),
        ("2026-03-02.md", "---\nname: shop\n---\nSee src/a.py", 0),
        ("progress.md", "See src/a.py", 0),
        ("archive/shop.md", "See src/a.py", 0),
        ("shop.md", "- [x] Created src/a.py", 0),
        ("shop.md", "## Completed\n### Tax\n- See src/a.py", 0),
        ("handoff.md", "See src/a.py", 0),
        ("shop.md", "## Files Reviewed\n- See src/a.py", 0),
        ("shop.md", "## Tax\n### Key Changes\n- See src/a.py", 0),
        ("shop.md", "Unit tests created: src/a.py", 0),
        ("tax_fix.md", "See src/a.py", 0),
        ("fixtures.md", "See src/a.py", 1),
        ("shop.md", "## Key files\n- See src/a.py", 1),
        ("shop.md", "## Files related to tax\n- See src/a.py", 1),
        ("shop.md", "## Before making changes\n- See src/a.py", 1),
        ("shop.md", "## When a task is completed\n- See src/a.py", 1),
        ("shop.md", "## Sprint 2026-03-02 and after\n- See src/a.py", 0),
    ],
)
def test_logs_are_skipped(repo, name, text, expected):
    commit(repo, write=files("src/a.py") | {f"memory/{name}": text})
    commit(repo, remove=["src"])
    assert len(stale(repo.folder / "memory")) == expected


def test_the_end_of_a_path_is_enough_if_just_one_fits(repo):
    old = ["web/src/ui/a.ts", "web/src/ui/b.ts", "web/src/api/auth/c.ts"]
    commit(repo, write=files(*old, "app/ui/b.ts"))
    commit(repo, remove=old, write=files("web/src/parts/a.ts"))
    g = graph(entity("Shop", "t", "In ui/a.ts", "In ui/b.ts", "Call api/auth", "In i/a.ts"))
    result = memkit.apply(g, memkit.review(g, repo.folder))
    assert result.observations.text.tolist() == ["In parts/a.ts", *g.observations.text[1:]]


def test_an_empty_file_is_not_taken_to_have_moved(repo):
    commit(repo, write={"src/a.py": ""})
    commit(repo, remove=["src"], write={"logs/.keep": ""})
    assert actions(repo, entity("src/a.py")) == ['delete entity "src/a.py"']


def test_the_root_is_the_project_that_claude_code_named_a_folder_for(repo, tmp_path_factory):
    commit(repo, write=files("src/a.py", "kept"))
    commit(repo, remove=["src"])
    projects = tmp_path_factory.mktemp("home") / ".claude/projects"
    ours, other = re.sub(r"[^A-Za-z0-9]", "-", str(repo.folder.resolve())), "-no-such-project"
    ours = ours[0].lower() + ours[1:]  # A client may spell a drive so, or name another.
    for name in (ours, other):
        (projects / name / "memory").mkdir(parents=True)
        (projects / name / "memory/MEMORY.md").write_text("- See src/a.py")
    assert len(stale(projects / ours / "memory")) == 1
    assert stale(projects / other / "memory").empty
    assert len(stale(projects / other / "memory", root=repo.folder)) == 1
    with pytest.raises(memkit.GitError, match="in a git repository"):
        stale(projects / ours / "memory", root=projects)


def test_a_repository_without_commits_has_no_stale_path(repo):
    repo.file.write_text(jsonl(entity("src/a.py")))
    assert stale(repo.file).empty


def test_a_history_that_cannot_be_read_does_not_stop_the_other_checks(repo):
    commit(repo, write=files("src/a.py") | {"memory.jsonl": jsonl(entity("src/a.py"))})
    tree = repo.git("rev-parse", "HEAD:src")
    commit(repo, remove=["src"])
    (lost := repo.folder / ".git/objects" / tree[:2] / tree[2:]).chmod(0o600)
    lost.unlink()
    assert stale(repo.file).severity.tolist() == ["info"]


def test_a_shallow_clone_is_named_once_and_checked_as_far_as_it_goes(repo, tmp_path_factory):
    notes = {f"memory/{name}.md": f"See src/{name}.py" for name in "ab"}
    commit(repo, write=files("src/a.py", "src/b.py") | notes)
    commit(repo, remove=["src/a.py"])
    commit(repo, remove=["src/b.py"])
    clone = tmp_path_factory.mktemp("clone")
    repo.git("clone", "-q", "--depth=2", repo.folder.as_uri(), str(clone))
    assert stale(repo.folder / "memory").severity.tolist() == ["warning", "warning"]
    warning, info = stale(clone / "memory").itertuples()
    assert warning.subject == "b.md"
    assert info.severity == "info" and "shallow clone" in info.message


@pytest.fixture
def notes(repo):
    index = "- Prices\n- They are in src/a.py\n"
    commit(repo, write=files("src/a.py") | {".claude/memory/MEMORY.md": index})
    commit(repo, remove=["src"])
    return repo.folder / ".claude/memory"


def test_the_command_fails_on_the_level_that_is_asked_for(notes):
    done = quick_cli("check", notes)
    assert done.returncode == 0 and f"stale-path  {notes / 'MEMORY.md'}:2\n" in done.stdout
    levels = [quick_cli("check", notes, "--fail-on", each) for each in ("warning", "info", "x")]
    assert [done.returncode for done in levels] == [1, 1, 2]
    done = quick_cli("check", notes, "--fail-on", "info", "--ignore", "stale-path", "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])


def test_an_unknown_code_or_root_is_refused(notes):
    done = quick_cli("check", notes, "--ignore", "stale")
    assert done.returncode == 2 and '"stale"' in done.stderr and "stale-path" in done.stderr
    assert quick_cli("check", notes, "--root", notes / "absent").returncode == 2


def test_the_codes_that_can_be_ignored_are_those_in_the_manual():
    manual = (ROOT / "docs/checking.md").read_text("utf-8")
    cells = re.findall(r"^\| (.*?) \| (?:error|warning|info) \|", manual, re.MULTILINE)
    assert set(re.findall(r"[a-z-]+", " ".join(cells))) == set(CODES)


def test_the_manuals_hook_stops_commits_until_the_note_is_mended(repo, notes):
    manual = (ROOT / "docs/checking.md").read_text("utf-8")
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    entry = config["repos"][0]["hooks"][1]["entry"]
    hook = repo.folder / ".git/hooks/pre-commit"
    hook.write_bytes(f"#!/bin/sh\n{shlex.quote(sys.executable)} -m {entry}\n".encode())
    hook.chmod(0o755)
    with pytest.raises(subprocess.CalledProcessError):
        commit(repo, write=files("other.py"))
    commit(repo, write={".claude/memory/MEMORY.md": "- Prices are in the database\n"})


@pytest.mark.parametrize(
    "line",
    ["入口在{}里", "See @{}", "In _{}_.", "Fixed-point code is in {}", "Café: {}", "[It]({})"],
)
def test_a_moved_path_is_corrected_whatever_stands_beside_it(repo, line):
    commit(repo, write={"src/a.py": "print()"})
    (note := repo.folder / "MEMORY.md").write_bytes(line.format("src/a.py").encode("gb18030"))
    commit(repo)
    commit(repo, remove=["src"], write={"my lib/a.py": "print()"})
    notes = memkit.load(note, encoding="gb18030")
    corrected = memkit.apply(notes, memkit.review(notes)).observations.text[0]
    assert corrected == line.format("my%20lib/a.py" if "](" in line else "my lib/a.py")


def test_a_path_at_a_revision_is_not_stale(repo):
    commit(repo, write=files("src/a.py"))
    commit(repo, remove=["src"])
    assert actions(repo, entity("Tax", "t", "Run `git show v1:src/a.py`")) == []
