"""Authors, dates and revisions in a history."""

import json
from datetime import date, datetime

import pandas as pd
import pytest
from support import entity, jsonl, quick_cli

import memkit


@pytest.fixture
def repo(repo):
    """Commits at noon on 1 to 4 March. The third is Ada's, and the fourth leaves the file alone."""
    repo.commit("one", jsonl(entity("a", "t", "1", "early"), entity("b", "t", "x")))
    repo.commit("two", jsonl(entity("a", "t", "1", "2"), entity("b", "t", "x")))
    repo.git("tag", "v1")
    repo.commit("three", jsonl(entity("a", "t", "1", "2", "3")))
    repo.git("commit", "--amend", "--no-edit", "--author=Ada Ö <ada@example.com>")
    (repo.folder / "other").write_text("")
    repo.commit("four")
    return repo


def test_each_frame_has_the_author(repo):
    past = memkit.history(repo.file)
    assert past.commits.author.tolist() == past.blame().author.tolist() == ["Test", "Test", "Ada Ö"]
    assert past.lost().author.tolist() == ["Test", "Ada Ö", "Ada Ö"]
    assert "Ada Ö" in past._repr_html_()
    assert memkit.history([repo.file]).commits.author.isna().all()


@pytest.mark.parametrize(
    "moment",
    [
        *("2026-03-02", "2026-03-03T11:59", "2026-03-03 13:00+02:00", "v1", "HEAD~2"),
        *(date(2026, 3, 2), datetime(2026, 3, 2, 12), pd.Timestamp("2026-03-03", tz="UTC")),
    ],
)
def test_at_takes_dates_and_revisions(repo, moment):
    assert memkit.history(repo.file).at(moment) == memkit.load(repo.file, rev="v1")


def test_at_takes_a_commit_that_left_the_file_alone(repo):
    assert memkit.history(repo.file, rev="v1").at("HEAD") == memkit.load(repo.file)


@pytest.mark.parametrize("options", [{"since": "2026-03-03"}, {"since": "v1"}, {"rev": "v1.."}])
def test_since_lists_the_later_changes_as_they_were(repo, options):
    past = memkit.history(repo.file, **options)
    assert past.commits[["subject", "observations_added"]].values.tolist() == [["three", 1]]
    assert (past.blame().text.tolist(), past.lost().text.tolist()) == (["3"], ["b", "x"])
    assert "early" not in set(past.restore().observations.text)


def test_rev_ends_the_history_and_cannot_be_saved_over_later_work(repo):
    past = memkit.history(repo.file, rev="v1")
    assert past.commits.subject.tolist() == ["one", "two"]
    with pytest.raises(memkit.ConflictError):
        memkit.save(past.restore(), repo.file)


def test_an_empty_range_and_bad_moments(repo):
    past = memkit.history(repo.file, since="2027-01-01")
    assert past.commits.empty and "0 versions" in past._repr_html_()
    for wrong, cause in [("2020-01-01", "starts at 2026-03-01"), ("2026-13-01", "0 rows")]:
        with pytest.raises(memkit.UsageError, match=cause):
            past.at(wrong)
    with pytest.raises(memkit.UsageError, match="Use a date"):
        memkit.history(repo.file, since="last week")
    with pytest.raises(memkit.GitError, match="Unknown revision"):
        memkit.history(repo.file, rev="--all")


def test_the_command_line(repo):
    rows = json.loads(
        quick_cli("log", repo.file, "--since=2026-03-02", "--rev=v1", "--json").stdout
    )
    assert [(row["subject"], row["author"]) for row in rows] == [("two", "Test")]
    assert "early" in quick_cli("show", repo.file, "--at=2026-03-01", "--entity=a").stdout


def test_a_revision_from_before_the_file_was_renamed(repo):
    repo.git("mv", repo.file.name, "moved.jsonl")
    repo.git("commit", "-m", "move")
    past = memkit.history(repo.folder / "moved.jsonl", rev="v1")
    assert past.commits.subject.tolist() == ["one", "two"]


def test_at_skips_an_unreadable_version_whichever_commit_names_it(repo):
    before = memkit.load(repo.file)
    repo.commit("overwrite", "Dear diary")
    repo.git("commit", "--allow-empty", "-m", "later")
    past = memkit.history(repo.file)
    assert past.at("HEAD") == past.at("HEAD^") == before


@pytest.mark.parametrize("options", [{"rev": "v1...HEAD"}, {"rev": "v1..HEAD", "since": "v1"}])
def test_a_range_that_is_not_understood_is_named(repo, options):
    with pytest.raises(memkit.UsageError, match=r'rev is "v1\.+HEAD"\. Write a range as A\.\.B'):
        memkit.history(repo.file, **options)
