import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_1samp
from support import ROOT, SHARED, entity, faulty, graph, unavailable

import memkit
from memkit.evaluation.measures import mean

MEMORY = graph(entity("Inês", "person", "Likes tea", "Rides, daily"), entity("Bob", "t", "Rides"))
QUESTIONS = {
    "Who likes tea?": ["Inês"],
    "Who rides daily?": ["Rides, daily", "Likes tea"],
    "Zinc?": [],
}
CSV = 'question,expected\nWho likes tea?,Inês\nWho rides daily?,"Rides, daily"\n'
CSV += "Who rides daily?,Likes tea\nZinc?,\n"


def test_the_server_gets_the_question_and_also_its_best_word():
    scores = memkit.recall(MEMORY, QUESTIONS).set_index(["by", "question"])
    assert scores.recall.dropna().groupby("by").agg(list).to_dict() == {
        "exact": [0, 0],
        "best word": [1, 1],
        "words": [1, 0.5],
    }
    best = scores.loc["best word", "Who rides daily?"]
    assert (best["rank"], best.tokens) == (1, memkit.search(MEMORY, "daily").tokens)
    assert scores.xs("Zinc?", level=1).hits.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.encode("utf-16"),
        f"```csv\n{CSV}```\n".encode(),
        ('"My" questions; all, of them\n\n' + CSV).encode(),
        ("sep=;\n" + CSV.replace("?,", "?;").replace("question,", "question;")).encode(),
        CSV.replace("ê", "e\u0302").encode(),
        CSV.replace("?,", "?;").replace("question,", "Question;").encode("utf-16"),
        pd.DataFrame(QUESTIONS.items(), columns=["question", "expected"])
        .to_json(orient="records", lines=True)
        .encode(),
    ],
)
def test_questions_come_from_a_file_as_people_save_it(data, tmp_path):
    (path := tmp_path / "questions").write_bytes(data)
    assert memkit.recall(MEMORY, path).equals(memkit.recall(MEMORY, QUESTIONS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "question,expected\nTea?,Likes tee\n",
            'line 2, expects "Likes tee".*nearest is "Likes tea"',
        ),
        ("Title\n\nquestion,expected\nTea?,Bobb\n", "line 4, expects"),
        ("q,a\nTea?,Bob\n", "needs the fields"),
        ("question,expected\nTea?,Rides, daily\n", "too many cells"),
        ("question,expected\n,Bob\n", "has no question"),
        ("question,expected\n", "no questions"),
        ('{"question": ', "cannot be read"),
    ],
)
def test_a_mistake_in_the_questions_is_not_scored_as_a_miss(text, message, tmp_path):
    (path := tmp_path / "questions.csv").write_text(text)
    with pytest.raises(memkit.UsageError, match=message):
        memkit.recall(MEMORY, path)


def test_the_questions_encoding_is_not_guessed(tmp_path):
    (path := tmp_path / "questions.csv").write_bytes(CSV.encode("cp1252"))
    with pytest.raises(memkit.UsageError, match=r"Line \d+ of .* is not Unicode"):
        memkit.recall(MEMORY, path)


def test_the_chart_shows_recall_and_tokens():
    scores = memkit.recall(MEMORY, QUESTIONS)
    found, paid = memkit.plot(scores).child_axes
    assert [bar.get_width() for bar in found.patches] == [0, 1, 0.75]
    assert paid.patches[2].get_width() == scores[scores.by == "words"].tokens.mean()


@pytest.mark.usefixtures("english_model")
def test_recall_on_the_conversations_meets_its_targets():
    files = sorted(SHARED.glob("recall/*.questions.jsonl"))
    if not files:
        unavailable("../shared/recall is absent")
    memories = (memkit.load(str(file).replace(".questions", "")) for file in files)
    scores = pd.concat(map(memkit.recall, memories, files, [("words", "meaning")] * len(files)))
    means = scores.groupby("by").recall.mean()
    assert means["words"] >= 0.69 and means["meaning"] >= 0.77


@pytest.mark.usefixtures("english_model")
def test_meaning_finds_paraphrases_and_is_silent_on_a_third_of_the_unanswerable():
    scores = memkit.recall(memkit.example(), ROOT / "benchmarks/questions/team.csv", "meaning")
    assert scores.recall.mean() >= 0.85
    assert (scores[scores.recall.isna()].hits == 0).mean() >= 1 / 3


def warned(message, *arguments, **options):
    with pytest.warns(memkit.MemkitWarning, match=message):
        return memkit.recall(*arguments, **options)


def test_a_function_may_give_any_kind_of_reply():
    found = memkit.search(MEMORY, "daily")
    forms = [
        *(found, found.text, memkit.loads(found.text), "Inês:\n- Likes tea\n- Rides, daily"),
        *(["Inês", "Likes tea", "Rides, daily"], {"hits": [{"who": "Inês", "x": "Likes tea"}]}),
        memkit.tools.search_nodes(MEMORY, "daily").reply,
    ]
    by = [*(lambda query, form=form: form for form in forms), lambda query: [], memkit.search]
    scores = memkit.recall(MEMORY, {"tea": ["Inês", "Likes tea", "es te"]}, by)
    assert scores.recall.tolist() == [1] * len(forms) + [0, 1]
    assert scores.by.is_unique
    with pytest.raises(memkit.UsageError, match="gave None"):
        memkit.recall(MEMORY, QUESTIONS, lambda query: None)


def test_forbidden_text_and_its_order():
    replies = [["Likes tea", "Rides"], ["Rides", "Likes tea"], ["Likes tea"], []]
    by = [lambda query, reply=reply: reply for reply in replies]
    scores = memkit.recall(MEMORY, {"?": {"expected": "tea", "forbidden": "Ride"}}, by)
    assert scores.forbidden.tolist() == [True, True, False, False]
    assert scores.expected_first.tolist() == [True, False, True, False]
    assert len(memkit.plot(scores).child_axes) == 3
    warned("nowhere in the memory", MEMORY, {"?": {"forbidden": "coffee"}})


JOBS = graph(entity("Inês", "t", "Failed jobs wait", "In Leeds", "In York", "From Leeds to York"))


@pytest.mark.parametrize(
    ("reply", "expected", "recall"),
    [
        ("Failed jobs wait", "Failed jobs wait", 1),
        ("- Ine\u0302s", "Inês", 1),
        ({"entities": [{"name": "Inês", "entityType": "t", "hits": ["In York"]}]}, "In York", 1),
        ({"query": "Inês", "hits": []}, "Inês", 0),
        ("0 results for 'Inês'", "Inês", 0),
        ("1 result for 'Inês':\nInês", "Inês", 1),
    ],
)
def test_a_reply_counts_for_what_it_found(reply, expected, recall):
    assert memkit.recall(JOBS, {"Inês": expected}, lambda query: reply).recall[0] == recall


def test_order_counts_within_a_line_but_not_within_an_observation():
    replies = ["In Leeds; In York", "In York; In Leeds", "- From Leeds to York"]
    by = [lambda query, reply=reply: reply for reply in replies]
    scores = memkit.recall(JOBS, {"?": {"expected": "York", "forbidden": "Leeds"}}, by)
    assert scores.expected_first.tolist() == [False, True, True]


def test_the_best_word_prefers_the_reply_in_which_the_expected_leads():
    memory = graph(entity("A", "tea", "old", "new"), entity("B", "coffee", "new", "x" * 99))
    asked = {"tea coffee": {"expected": "new", "forbidden": "old"}}
    assert memkit.recall(memory, asked, "best word").expected_first[0]


def test_what_would_be_misread_in_silence_is_said():
    warned('"forbid" is not read', MEMORY, {"?": {"expected": "Bob", "forbid": "tea"}}, "exact")
    with pytest.raises(memkit.UsageError, match="gave DataFrame"):
        memkit.recall(MEMORY, QUESTIONS, lambda query: pd.DataFrame({"text": ["Inês"]}))


def test_cut_holds_every_reply_to_the_limits():
    def recall(**options):
        return memkit.recall(MEMORY, {"?": "Rides"}, lambda query: MEMORY, **options).recall[0]

    assert [recall(limit=2), recall(limit=2, cut=True), recall(limit=3, cut=True)] == [1, 0, 1]
    assert recall(budget=4, cut=True) == 0


def test_a_name_in_another_case_is_the_nearest():
    memory = graph(entity("Ledger", "t", "LEDGERS", "the ledger is slow"))
    for typed in ("LEDGER", "ledger"):
        with pytest.raises(memkit.UsageError, match='nearest is "Ledger"'):
            memkit.recall(memory, {"?": typed})


@pytest.mark.parametrize(("won", "n"), [(0, 1), (1, 1), (0, 20), (7, 20), (20, 20)])
def test_the_interval_is_the_exact_binomial_one(won, n):
    row = mean("mine", "recall", [1] * won + [0] * (n - won) + [None])
    assert (row.low, row.high) == pytest.approx(tuple(binomtest(won, n).proportion_ci()))


def test_the_interval_of_an_amount_is_student_s():
    row = mean("mine", "tokens", tokens := [90, 100, 140, 120])
    assert (row.low, row.high) == pytest.approx(ttest_1samp(tokens, 0).confidence_interval())


def test_the_views_show_intervals():
    scores = memkit.recall(MEMORY, QUESTIONS)
    assert "1.00 (0.16–1.00)" in repr(scores) and "0.00 (0.00–0.84)" in scores._repr_html_()
    lines = memkit.plot(scores).child_axes[0].collections[0].get_segments()
    assert lines[0][:, 0] == pytest.approx([0, 0.842], abs=0.001)


def test_a_merged_or_renamed_entity_is_followed(tmp_path):
    asked, path = {"Who likes tea?": "Inês"}, tmp_path / "memory.jsonl"
    memkit.save(memkit.merge(MEMORY, ["Bob", "Inês"]), tmp_path / "merged.jsonl")
    merged = memkit.load(tmp_path / "merged.jsonl")
    assert warned('to "Bob": a merge', merged, asked, "words").recall[0] == 1
    renamed = memkit.rename(MEMORY, "Inês", "Ann")
    assert warned("inferred", renamed, asked, "words", before=MEMORY).recall[0] == 1
    memkit.save(MEMORY, path)
    renamed = memkit.merge(memkit.load(path), ["Inês", "Bob"], into="Ann")
    assert warned('to "Ann".*memory.jsonl', renamed, asked, "words").recall[0] == 1
    memkit.save(renamed, path)
    assert warned("a backup", memkit.load(path), asked, "words").recall[0] == 1
    with pytest.raises(memkit.UsageError, match="is gone"):
        memkit.recall(graph(entity("Bob", "t", "Rides with Inês")), asked, before=MEMORY)


def test_real_servers_are_seeded_and_their_faults_are_not_misses():
    targets = {"own": "memkit", "absent": ["no-such-program"]}
    targets |= {fault: faulty(fault) for fault in ("drops-writes", "refuses-create_entities")}
    asked = {"tea": "Inês", "Who rides?": "Bob"}
    scores = warned("does not give back(?s:.*)It refused", MEMORY, asked, "exact", targets=targets)
    by = {
        name: rows.drop(columns="by").reset_index(drop=True) for name, rows in scores.groupby("by")
    }
    assert by.pop("own").equals(by.pop("exact"))
    assert all(rows.recall.isna().all() and rows.note.notna().all() for rows in by.values())
    assert "own (memkit serve)" in repr(scores)
    assert [text.get_text() for text in memkit.plot(scores).child_axes[0].texts][2:] == [
        "not scored"
    ] * 3


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="pandas 3 wrote the pickle")
def test_a_pickled_frame_opens_and_shows_its_means():
    scores = pd.read_pickle(ROOT / "tests" / "stored" / "recall.pickle")
    assert scores.recall.tolist() == [0, 1, 1] and "1.00 (0.03–1.00)" in repr(scores)
