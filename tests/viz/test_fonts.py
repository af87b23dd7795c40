import io
import logging
from dataclasses import replace

import matplotlib.pyplot as plt
import pytest
from matplotlib import font_manager
from support import entity, graph, relation

import memkit
from memkit.viz import fonts

# The last is a private-use character, which none of the listed fonts should have.
ODD = "田中 مرحبا 🚀\ufe0f \U0010fffd"
MEMORY = graph(
    entity(ODD, ODD, "2026-01-02: Began"),
    *(entity(f"田中{n}", ODD) for n in range(4)),
    *(relation(ODD, ODD, f"田中{n}") for n in range(4)),
)


@pytest.fixture(params=["installed", "one odd weight", "only matplotlib's"])
def _fonts(request, monkeypatch):
    def forget():
        for each in vars(fonts).values():
            if hasattr(each, "cache_clear"):
                each.cache_clear()

    if request.param != "installed":
        manager = font_manager.fontManager
        faces = [face for face in manager.ttflist if face.name.startswith(("DejaVu", "Last"))]
        if request.param == "one odd weight":
            serif = next(face for face in faces if face.name == "DejaVu Serif")
            faces.append(replace(serif, name="WenQuanYi Zen Hei", weight=500))
        monkeypatch.setattr(manager, "ttflist", faces)
        monkeypatch.setattr(font_manager, "findSystemFonts", list)
    forget()
    yield
    forget()
    plt.close("all")


@pytest.mark.usefixtures("_fonts")
@pytest.mark.filterwarnings("error")
def test_no_figure_logs_or_warns_and_each_says_what_it_could_not_draw(caplog):
    caplog.set_level(logging.WARNING)
    rows = memkit.timeline(MEMORY)
    for ax in memkit.plot(MEMORY), memkit.plot_tokens(MEMORY), memkit.plot(rows, title=ODD):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
        assert "□ is a character that no font here has" in svg.getvalue()
    memkit.plot(memkit.search(MEMORY, "\U0010fffc")).figure.canvas.draw()
    assert caplog.text == ""


def test_text_that_can_be_drawn_gets_no_note():
    assert fonts.missing_glyph_note(["Zoë □ مرحبا\nЖ"]) == ""
