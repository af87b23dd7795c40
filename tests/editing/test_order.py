"""Within an entity the last word stands, whichever way a memory is tidied or joined."""

import pytest
from hypothesis import given, strategies as st
from support import entity, graph, jsonl, quick_cli

import memkit

RETURN = ["Status: Open", "Status: Done", "Status: Open"]


def job(*lines):
    return graph(entity("Job", "task", *lines))


def lines(g):
    return g.observations.text.tolist()


def last_words(g):
    return list(dict.fromkeys(reversed(lines(g))))


def with_sure_rows(g):
    rows = memkit.review(g)
    return memkit.apply(g, rows[rows.sure])


TIDYING = {
    "repair": memkit.repair,
    "sure": with_sure_rows,
    "merge": lambda g: memkit.merge(g, ["Job"]),
    "combine": lambda g: memkit.combine(g, g),
}


@pytest.mark.parametrize("tidy", TIDYING)
@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_return_to_an_earlier_line_stays(tidy, cut):
    records = [entity("Job", "task", *part) for part in (RETURN[:cut], RETURN[cut:]) if part]
    assert lines(TIDYING[tidy](graph(*records))) == RETURN


@pytest.mark.parametrize("tidy", TIDYING)
@given(st.lists(st.lists(st.sampled_from(["Npm", "Pnpm", "Yarn"]), max_size=4), min_size=1))
def test_tidying_keeps_the_order_in_which_lines_were_last_said(tidy, records):
    g = graph(*(entity("Job", "task", *record) for record in records))
    assert last_words(TIDYING[tidy](g)) == last_words(g)


def test_repair_drops_the_repeats_that_say_nothing():
    assert lines(memkit.repair(job("a", "a", "b", "b", "a"))) == ["a", "b", "a"]
    twice = graph(entity("Job", "task", "a", "b"), entity("Job", "task", "a", "b", "c"))
    assert lines(memkit.repair(twice)) == ["a", "b", "c"]


def test_a_repeat_that_is_chosen_stays_where_it_was_last_said():
    g = job("Uses npm.", "Switched to pnpm", "Uses npm")
    assert lines(memkit.apply(g, memkit.review(g))) == ["Switched to pnpm", "Uses npm."]


def test_an_older_copy_does_not_get_the_last_word():
    assert lines(memkit.combine(job(*RETURN[:2]), job(*RETURN[:1]))) == RETURN[:2]
    assert lines(memkit.combine(job(*RETURN[:2]), job(*RETURN))) == RETURN


@pytest.mark.parametrize("reopened", [RETURN, RETURN[1:]])
def test_a_merge_keeps_a_return_on_either_side(reopened):
    sides = job(*reopened), job(*RETURN[:2], "Is late")
    for ours, theirs in (sides, sides[::-1]):
        merged = lines(memkit.combine(ours, theirs, base=job(*RETURN[:2])))
        merged.remove("Is late")
        assert merged == reopened


def test_a_restored_line_goes_back_to_its_place(repo):
    for status in ("Open", "Done", "Shipped"):
        repo.commit(status, jsonl(entity("Job", "task", "Is small", status, "Is late")))
    restored = memkit.history(repo.file).restore()
    assert lines(restored) == ["Is small", "Open", "Done", "Shipped", "Is late"]


@pytest.mark.parametrize("edit", ["frames", "merge"])
def test_details_that_match_no_observation_are_kept(tmp_path, edit):
    details = [{"text": "Likes coffee", "source": "interview-7"}]

    def ada(*more):
        return graph(entity("Ada", "person", "Likes tea", *more, observationDetails=details))

    if edit == "frames":
        result = ada().replace(observations=ada().observations)
    else:
        result = memkit.combine(ada("Rows"), ada("Sings"), base=ada())
    assert b"interview-7" in memkit.save(result, tmp_path / "memory.jsonl").path.read_bytes()


@pytest.mark.parametrize(
    ("base", "one", "other", "merged"),
    [
        (["Open"], ["Open", "Done"], ["Open."], ["Open.", "Done"]),
        (RETURN, [*RETURN, "Late"], RETURN[:2], [*RETURN[:2], "Late"]),
    ],
)
def test_a_merge_makes_each_change_in_its_place(base, one, other, merged):
    for ours, theirs in [(one, other), (other, one)]:
        assert lines(memkit.combine(job(*ours), job(*theirs), base=job(*base))) == merged


def test_an_older_line_from_another_copy_goes_before_the_one_that_follows_it():
    assert lines(memkit.combine(job("Done"), job("Open", "Done"))) == ["Open", "Done"]


def test_rewording_to_an_earlier_line_keeps_the_last_word():
    assert lines(memkit.reword(job("Open", "Done", "Back"), "Job", "Back", "Open")) == [
        "Done",
        "Open",
    ]


def test_git_s_diff_shows_a_change_of_order(path):
    memkit.save(job("Open", "Done"), path, force=True)
    assert quick_cli("facts", path).stdout.splitlines()[1:] == ["Job: Open", "Job: Done"]
