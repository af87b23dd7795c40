"""Paths that have left a repository, as `review` shows them."""

import pytest
from support import entity, graph, relation

import memkit


def commit(repo, **changes):
    """Remove the files in `remove`, write those in `write`, and return the commit's short hash."""
    for path in changes.get("remove", ()):
        repo.git("rm", "-r", "-q", path)
    for path, text in changes.get("write", {}).items():
        (repo.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.folder / path).write_text(text)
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
    assert memkit.apply(g, rows) == graph(entity("Tax", "t", "See src/kept.py"))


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
