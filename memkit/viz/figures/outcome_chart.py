"""The outcomes of checks or probes, with a column for each server."""

import textwrap
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from memkit.evaluation.labels import distinct
from memkit.evaluation.probe import ProbeReport, launch_probed
from memkit.evaluation.report import Report, launch_in, rows_of, short_name
from memkit.text.wording import shorten
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes

#: By check: its outcome, and whether its output is identical to a record's.
Column = Mapping[str, tuple[str, bool]]

_COLOURS = {"pass": styles.PALETTE[0], "fail": styles.BAD, "error": styles.CHANGED}
_LINE, _LONGEST_HEADING = 16, 64


def draw_reports(reports: Sequence[Report], ax: Axes | None) -> Axes:
    columns = [{r.id: (r.outcome, r.matches_record) for r in rows_of(each)} for each in reports]
    notes = []
    if any(same for column in columns for _, same in column.values()):
        notes.append("Solid, with =: the output is identical to the record.")
    if any(report.is_model for report in reports):
        notes.append("A model is memkit acting as that release, not the release itself.")
    headings = headings_for([*map(short_name, reports)], [*map(launch_in, reports)])
    return _draw("Checks, by server", headings, columns, notes, ax)


def draw_probes(reports: Sequence[ProbeReport], ax: Axes | None) -> Axes:
    columns = [{c["id"]: (c["outcome"], False) for c in r.to_dict()["checks"]} for r in reports]
    notes = []
    if any(report.is_model for report in reports):
        notes.append("memkit serve writes in its own way, and says nothing of any release.")
    headings = headings_for([report.target for report in reports], [*map(launch_probed, reports)])
    return _draw("Probes, by server", headings, columns, notes, ax)


def headings_for(names: list[str], launches: list[str]) -> list[str]:
    # Names are cut first, so that what tells two of them apart is never cut.
    labels = distinct([shorten(name, _LONGEST_HEADING) for name in names], launches)
    return [_wrapped(shorten(label, 400)) for label in labels]


def _wrapped(label: str) -> str:
    lines = label.replace("model of ", "model of\n", 1).replace(" with --", "\n--", 1).split("\n")
    return "\n".join(textwrap.fill(line, _LINE) for line in lines)


def _draw(
    title: str, headings: list[str], columns: Sequence[Column], notes: list[str], ax: Axes | None
) -> Axes:
    ids = list(dict.fromkeys(check for column in columns for check in column))
    lines = max(heading.count("\n") for heading in headings) + len(notes)
    size = max(6.2, 2.2 + 1.15 * len(columns)), 1.2 + 0.15 * lines + 0.33 * len(ids)
    ax = chart_axes(ax, title, size)
    for x, column in enumerate(columns):
        for check, (outcome, identical) in column.items():
            draw_cell(ax, x, ids.index(check), outcome, identical)
    ax.set_xticks(range(len(columns)), headings, **fonts.literal(8.5))
    names = distinct([shorten(check, 36) for check in ids], [""] * len(ids))
    ax.set_yticks(range(len(ids)), names, **fonts.literal(9))
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(ids) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    if any(outcome == "skipped" for column in columns for outcome, _ in column.values()):
        notes = [*notes, "Skipped: not tested, so neither a pass nor a failure."]
    ax.set_xlabel("\n".join(notes), color=styles.MUTED, fontsize=8.5, loc="right")
    return ax


def draw_cell(ax: Axes, x: int, y: float, outcome: str, identical: bool = False) -> None:
    cell = Rectangle((x - 0.47, y - 0.44), 0.94, 0.88)
    if outcome in _COLOURS:
        fill = styles.tint(_COLOURS[outcome], 1 if identical else 0.3)
        cell.set_facecolor(fill)
        ink = styles.ink_on(fill)
    else:
        cell.set(facecolor="none", edgecolor=styles.OTHER, linestyle=":")
        ink = styles.MUTED
    ax.add_patch(cell)
    word = outcome.upper() if outcome in ("fail", "error") else outcome
    ax.text(x, y, f"{word} =" if identical else word, ha="center", va="center", size=8.5, color=ink)
