import json

import pytest
from matplotlib.text import Text
from support import ROOT

import memkit

MARKUP = "<img src=x onerror=ran=1> $x^$"


@pytest.fixture
def card(tmp_path):
    stored = (ROOT / "tests" / "stored" / "scorecard.json").read_text(encoding="utf-8")
    (tmp_path / "odd.json").write_text(stored.replace('"broken"', json.dumps(MARKUP)), "utf-8")
    return memkit.Scorecard.from_json(tmp_path / "odd.json")


def test_the_page_needs_nothing_else_and_states_versions_method_and_skips(card, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := card.export(tmp_path / "card.html").as_uri())
    assert requests == [address] and page.locator("img").count() == 0
    for said in (MARKUP, "npm@2026.8.31", "Clopper-Pearson", "The server did not start."):
        assert said in page.inner_text("body")


def test_the_figure_tells_a_skip_from_a_failure(card):
    figure = memkit.plot(card).figure
    figure.canvas.draw()
    texts = [each.get_text() for each in figure.findobj(Text)]
    assert [texts.count(word) for word in ("FAIL", "skipped")] == [
        (card.table.outcome == outcome).sum() for outcome in ("fail", "skipped")
    ]
