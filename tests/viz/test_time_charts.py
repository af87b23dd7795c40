import io
import pickle
import re
from collections import Counter

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.dates import num2date
from support import entity, graph, jsonl

import memkit

CHANGING = memkit.example("changing")
ROWS = memkit.timeline(CHANGING)
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def lanes(ax):
    return [tick.get_text().replace(",\n", ", ") for tick in ax.get_yticklabels()]


def marks(ax):
    (drawn,) = (each for each in ax.collections if each.get_gid() == "lines")
    return sorted(map(tuple, drawn.get_offsets().tolist()))


def times(ax):
    return sorted({f"{num2date(x):%Y-%m-%d %H:%M}" for x, _ in marks(ax)})


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def noted(*dates):
    lines = (f"{date}: note {number}" for number, date in enumerate(dates))
    return memkit.timeline(graph(entity("Diary", "book", *lines)))


def through_csv(rows):
    return pd.read_csv(io.StringIO(rows.to_csv(index=False)))


def test_each_mark_is_in_its_topic_at_a_true_date_and_the_rest_is_counted():
    ax = memkit.plot(ROWS)
    rows = ROWS.merge(memkit.topics(CHANGING))
    counts = rows.groupby("topic").learned.agg(["count", "size"])
    assert set(lanes(ax)) == {f"{t} ({n} of {size})" for t, n, size in counts.itertuples()}
    true = set(zip(rows.topic, rows.learned.dt.round("s"), strict=True))
    for x, y in marks(ax):
        assert (lanes(ax)[int(y)].rsplit(" (")[0], pd.Timestamp(num2date(x)).round("s")) in true
    assert f"Not drawn: {ROWS.learned.isna().sum()} of {len(ROWS)} lines" in ax.get_xlabel()
    bases = Counter(ROWS.basis)
    assert legend(ax) == [f"field ({bases['field']})", f"text ({bases['text']})"]


def test_sorted_and_chosen_rows_keep_their_topics():
    whole, shuffled = memkit.plot(ROWS), memkit.plot(ROWS.sort_values("text"))
    assert (lanes(shuffled), marks(shuffled)) == (lanes(whole), marks(whole))
    topic = memkit.topics(CHANGING).set_index("entity").topic["Postgres move"]
    one = memkit.plot(ROWS[ROWS.entity == "Postgres move"].reset_index(drop=True))
    assert (lanes(one), times(one)) == ([f"{topic} (3)"], ["2025-04-08 14:05"])


@pytest.mark.parametrize("stored", [through_csv, lambda rows: pickle.loads(pickle.dumps(rows))])
def test_a_stored_frame_is_drawn_by_entity(stored):
    ax = memkit.plot(stored(ROWS))
    assert ax.get_title().endswith("by entity")
    assert "Postgres move (3)" in lanes(ax) and lanes(ax)[-1].startswith("4 more entities")
    assert times(ax)[0] == "2025-02-03 00:00" and "2025-04-08 14:05" in times(ax)


def test_dates_that_a_spreadsheet_rewrote_are_refused():
    with pytest.raises(memkit.UsageError, match="spreadsheet"):
        memkit.plot(ROWS.assign(learned="03/04/2025"))


def test_with_no_date_the_axis_is_the_order():
    rows = memkit.timeline(graph(entity("Mill", "place", "Grinds rye", "Opens at 5")))
    for ax in memkit.plot(rows), memkit.plot(through_csv(rows)):
        assert ax.get_xlabel().startswith("Order of learning, not time")
        assert marks(ax) == [(1, 0), (2, 0)]


def test_a_burst_is_one_larger_mark_among_months_but_is_spread_out_alone():
    burst = [f"2025-01-03 10:0{minute}" for minute in range(5)]
    ax = memkit.plot(noted(*burst, "2025-06-01"))
    assert times(ax) == ["2025-01-03 10:02", "2025-06-01 00:00"]
    assert "largest mark is 5 lines" in ax.get_xlabel()
    assert times(memkit.plot(noted(*burst))) == burst


def test_one_date_is_shown_among_days():
    start, end = memkit.plot(noted("2025-03-01", "2025-03-01")).get_xlim()
    assert end - start == 4


def test_a_remote_year_is_named_and_does_not_squash_the_rest():
    march = [f"2025-03-{day:02}" for day in range(1, 21)]
    ax = memkit.plot(noted("2009-01-01", *march))
    assert "1 line of 2009" in ax.get_xlabel() and len(times(ax)) == 20
    assert num2date(ax.get_xlim()[0]).year == 2025
    assert times(memkit.plot(noted(*["2009-01-01"] * 5, *march)))[0].startswith("2009")


def test_no_rows_is_said():
    for rows in memkit.timeline(memkit.Graph()), ROWS[:0], through_csv(ROWS[:0]):
        assert memkit.plot(rows).texts[0].get_text() == "No observations to draw."


def test_labels_are_masked_and_stay_text():
    lines = ["2025-03-01: began", "The password is k8Zq2wLp0x"]
    names = [TOKEN, "$a_$ and $b$", "k8Zq2wLp0x"]
    rows = memkit.timeline(graph(*(entity(name, "t", *lines) for name in names)))
    for each in rows, through_csv(rows):
        memkit.plot(each).figure.savefig(svg := io.StringIO(), format="svg")
        assert TOKEN[4:14] not in svg.getvalue() and "k8zq2w" not in svg.getvalue().lower()
    assert "$a_$ and $b$" in svg.getvalue()
    assert b"k8Zq2w" not in pickle.dumps(rows[:1])


def learned_panel(ax):
    return ax.child_axes[2]


def test_a_history_shows_when_its_lines_were_learned(repo):
    for texts in ["Grinds rye"], ["Grinds rye", "Opens at 5"], ["Opens at 5", "Sells bread"]:
        repo.commit("note", jsonl(entity("Mill", "place", *texts)))
    past = memkit.history(repo.file)
    dates = [f"{date:%Y-%m-%d %H:%M}" for date in past.commits.date]
    _, given = plt.subplots()
    assert memkit.plot(past, given) is given
    assert times(learned_panel(given)) == dates[1:] and len(set(dates)) == 3
    assert lanes(learned_panel(given)) == [f"{memkit.topics(past.graph).topic[0]} (2)"]
    recent = memkit.plot(memkit.history(repo.file, since="HEAD^"))
    assert times(learned_panel(recent)) == dates[2:]


def test_a_history_s_parts_fit_the_page_and_keep_clear_of_each_other():
    ax = memkit.plot(memkit.history([memkit.example_path(), memkit.example_path("changing")]))
    ax.figure.canvas.draw()
    page, whole = ax.figure.bbox, ax.get_tightbbox()
    assert page.contains(*whole.min) and page.contains(*whole.max)
    caption = learned_panel(ax).xaxis.label.get_window_extent()
    assert caption.y0 > ax.child_axes[0].title.get_window_extent().y1


def test_a_secret_that_only_an_old_version_labels_is_in_no_topic(repo):
    secret = "zorbly-Quaxen-7741"
    users = [entity(f"{secret} {n}", secret, f"Uses {secret}") for n in range(4)]
    users += [entity(f"Mill {n}", "place", "Grinds rye") for n in range(4)]
    repo.commit("start", jsonl(entity("Vault", "place", f"password: {secret}"), *users))
    repo.commit("tidy", jsonl(*users))
    past = memkit.history(repo.file)
    assert re.search("(?i)zorbly|quaxen", " ".join(memkit.topics(past.graph).topic))
    assert not re.search("(?i)zorbly|quaxen", " ".join(lanes(learned_panel(memkit.plot(past)))))


def test_versions_of_one_minute_get_ticks_that_differ():
    ax = memkit.plot(memkit.history([memkit.example_path()] * 3))
    ticks = [label.get_text() for label in ax.child_axes[1].get_xticklabels()]
    assert [tick.splitlines()[0] for tick in ticks] == ["version 1", "version 2", "version 3"]


def test_a_history_with_no_versions_says_so(tmp_path):
    (log := tmp_path / "calls.jsonl").touch()
    ax = memkit.plot(memkit.history(memkit.load_calls(log)))
    assert [text.get_text() for text in ax.texts] == ["No versions to draw."]
    assert [part.get_visible() for part in ax.child_axes] == [False, False]


def test_a_history_has_the_topics_of_its_memory_whatever_an_old_version_masks(repo):
    mills = [entity(f"Mill {n}", "place", "Grinds rye") for n in range(3)]
    # Only the secret joins these to the mills, so grouping the masked text would leave them out.
    mills += [entity(name, "", "k8Zq2wLp0x") for name in ("Ann", "Bob")]
    mills[0]["observations"].append("k8Zq2wLp0x")
    repo.commit("start", jsonl(entity("Vault", "place", "password: k8Zq2wLp0x"), *mills))
    repo.commit("tidy", jsonl(*mills))
    past = memkit.history(repo.file)
    drawn = [lane.rsplit(" (")[0] for lane in lanes(learned_panel(memkit.plot(past)))]
    assert len(drawn) == memkit.topics(past.graph).topic.nunique() and "other" not in drawn


def test_a_long_label_is_wrapped_and_not_cut():
    name = "Quarterly planning, Warehouse inventory"
    rows = through_csv(memkit.timeline(graph(entity(name, "t", "2025-03-01: began"))))
    (tick,) = memkit.plot(rows).get_yticklabels()
    assert tick.get_text() == "Quarterly planning,\nWarehouse inventory (1)"


def test_one_huge_change_does_not_flatten_the_others(tmp_path):
    files = [tmp_path / f"{size}.jsonl" for size in (1, 2, 3, 4, 200)]
    for file in files:
        memkit.save(graph(entity("Mill", "t", *map(str, range(int(file.stem))))), file)
    scales = [memkit.plot(memkit.history(f)).child_axes[1].get_yscale() for f in (files[:3], files)]
    assert scales == ["linear", "symlog"]
