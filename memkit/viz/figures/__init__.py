"""Figures, drawn with matplotlib. `plot.py` picks the figure for each kind of result.

To add one:

- **A chart** is a `draw_...(result, ax)` function in `charts.py`, and a case in `plot._chart_for`.
  A long one has its own module, as in `timeline_chart.py`. So has one with arguments of its own,
  which is a public function, as in `token_chart.py`.
- **A picture of nodes and edges** is an `of_...` function in `viz/scene.py`, and a case in `plot`.
  `graph_figure.py` draws any scene, by way of `placement.py`, `painter.py` and `legend.py`.

Mask stored text, and draw it with `fonts.literal`, or matplotlib reads dollar signs as maths.
`plot` passes each chart through `charts.finished`; a public chart of its own must do so itself.
"""
