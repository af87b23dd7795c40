"""The one renderer masks, escapes and cuts whatever a result gives it."""

import pytest
from support import MARKUP

from memkit.text.masking import Masker
from memkit.view import Badge, Bar, Beside, Folded, Lines, Table, View, to_html, to_text

PLACES = {
    "title": lambda text: View(text),
    "sentence": lambda text: View("", [text]),
    "heading": lambda text: View("", [Table([text], [[1]])]),
    "cell": lambda text: View("", [Beside([Table(["a"], [[text]])])]),
    "badge": lambda text: View("", [Table(["a"], [[Badge(text, "bad")]])]),
    "bar": lambda text: View("", [Table(["a"], [[Bar(text, 0.5, 0.4, 0.6)]])]),
    "line": lambda text: View("", [Lines([text, Badge(text, "good")])]),
    "summary": lambda text: View("", [Folded(text, ["inside"], is_open=True)]),
}


@pytest.mark.parametrize("place", PLACES)
def test_stored_text_is_masked_and_stays_text(place):
    view = PLACES[place](f"Try Zq7hunter22x \x1b[31m[bold] {MARKUP}")
    view = View(view.title, view.parts, Masker("password: Zq7hunter22x"))
    for shown in (to_text(view), to_text(view, every_row=True), to_html(view)):
        assert "Try [masked] \\x1b[31m[bold]" in shown
    assert "<img" not in to_html(view)


def test_rows_that_are_left_out_are_counted():
    view = View("Numbers", [Table(["n"], [[f"n{n}"] for n in range(30)], most=5)])
    for shown in (to_text(view), to_html(view)):
        assert "n4" in shown and "n5" not in shown and "… and 25 more" in shown
    assert "n29" in to_text(view, every_row=True)


def test_text_shows_folded_parts_only_if_they_are_open():
    view = View("Title", [Folded("Method", ["Measured twice"]), Table(["empty"], [])])
    assert to_text(view) == "Title" and "Measured twice" in to_html(view)
    assert to_text(view.unfolded()) == "Title\n\nMethod\nMeasured twice"
