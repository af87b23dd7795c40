"""The matrix of checks against servers."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from memkit.evaluation.report import Report, rows_of
from memkit.text.words import shorten
from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.figures.chart_axes import chart_axes

_COLOURS = {
    "pass": styles.PALETTE[0],
    "fail": styles.BAD,
    "error": styles.BAD,
    "skipped": styles.OTHER,
}
_KEY = "Solid, with =: the output is identical to the published record."


def draw(reports: Sequence[Report], ax: Axes | None) -> Axes:
    ids = list(dict.fromkeys(row[0] for report in reports for row in rows_of(report)))
    size = max(5.6, 2.2 + 0.9 * len(reports)), 1.5 + 0.33 * len(ids)
    ax = chart_axes(ax, "The published checks, by server", size)
    for column, report in enumerate(reports):
        for check, outcome, identical, *_ in rows_of(report):
            row = ids.index(check)
            fill = styles.tint(_COLOURS[outcome], 1 if identical else 0.3)
            ax.add_patch(Rectangle((column - 0.47, row - 0.44), 0.94, 0.88, facecolor=fill))
            word = (outcome if outcome == "pass" else outcome.upper()) + " =" * identical
            ax.text(
                column, row, word, ha="center", va="center", size=8.5, color=styles.ink_on(fill)
            )
    ax.set_xticks(range(len(reports)), list(map(_heading, reports)), **fonts.literal(8.5))
    ax.set_yticks(range(len(ids)), [shorten(check, 30) for check in ids], **fonts.literal(9))
    ax.set(xlim=(-0.5, len(reports) - 0.5), ylim=(len(ids) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    models = "\nA model is memkit acting as that release, not the release itself."
    key = _KEY + models * any(report.is_model for report in reports)
    ax.set_xlabel(key, color=styles.MUTED, fontsize=8.5)
    return ax


def _heading(report: Report) -> str:
    name = shorten(report.target.split()[-1], 14)
    return f"model of\n{name}" if report.is_model else name
