"""Figures and notebook widgets.

A picture of a graph is made in three steps, which the figures and the explorer share:

1. `scene.py` says which nodes and edges there are, and the role of each, such as hit or removed.
2. `appearance.py`, `styles.py` and `labels.py` give them colours, shapes and text.
3. `layout/` says where they go.

`figures/` draws with matplotlib, and **a new figure goes there**: its `__init__.py` says how.
`explorer/` draws in a browser. `chooser.py` is the widget for ticking the proposals of `review`.
"""
