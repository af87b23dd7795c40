"""Figures and notebook widgets. `plot.py` chooses each figure, and says how to add one.

A picture of nodes and edges is made in three steps, which the figures and the explorer share:

1. `scene.py` says which nodes and edges there are and the role of each, and masks their text.
2. `styles.py` and `labels.py` give them colours, shapes and lines of text.
3. `layout.py` says where they go, with the help of `geometry.py`.

For matplotlib, `placement.py` measures a scene in the `fonts.py`, and `figure.py` paints it.
`explorer/` draws it in a browser. Every other figure is a chart, in the style of `charts.py`.
`chooser.py` is the widget for ticking the proposals of `review`.
"""
