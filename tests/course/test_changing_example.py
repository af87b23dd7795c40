import csv

from support import ROOT

import memkit


def test_each_question_names_a_current_line_and_an_earlier_one():
    rows = memkit.timeline(memkit.example("changing"))
    order = dict(zip(rows.text, rows.order, strict=True))
    with (ROOT / "data" / "changing-questions.csv").open(encoding="utf-8") as file:
        questions = list(csv.DictReader(file))
    assert len(questions) == 12
    assert all(order[each["expected"]] > order[each["forbidden"]] for each in questions)
    assert set(rows.basis) == {"field", "text", "none"}
    assert rows.basis[rows.text.str.contains("VAT report by 2025")].tolist() == ["none"]
