"""What the bar and line charts share."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from memkit.viz import styles
from memkit.viz.figures import fonts


def chart_axes(ax: Axes | None, title: str, size: tuple[float, float]) -> Axes:
    if ax is None:
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.set_title(title, color=styles.INK, pad=10, **fonts.literal(12))
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=styles.FAINT)
    ax.tick_params(color=styles.FAINT, labelcolor=styles.INK, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def count_axis(ax: Axes, which: str, label: str, most_ticks: int = 8) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_label_text(label, color=styles.MUTED, fontsize=9)
    axis.grid(color="#eceef0")
