import pandas as pd
import pytest
from support import ROOT, SHARED, entity, graph, unavailable

import memkit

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
        CSV.replace("?,", "?;").replace("question,", "Question;").encode("cp1252"),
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


def test_a_guess_at_the_questions_encoding_is_said(tmp_path):
    (path := tmp_path / "questions.csv").write_bytes(CSV.encode("cp1252"))
    with pytest.warns(memkit.MemkitWarning, match="windows-1252. That is a guess"):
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
def test_meaning_finds_paraphrases_and_is_silent_on_half_of_the_unanswerable():
    scores = memkit.recall(memkit.example(), ROOT / "benchmarks/questions/team.csv", "meaning")
    assert scores.recall.mean() >= 0.85
    assert (scores[scores.recall.isna()].hits == 0).mean() >= 0.5
