"""The explorer: one view in the browser, and two things that can answer it.

In a notebook `widget.py` answers each action, with the JSON of `drawing.py`. The file that
`page.py` exports has no Python, so `static/offline.js` gives the same answers there, and the
browser tests compare the two. `static/view.js` says how the scripts fit together.
"""
