"""`memkit lab --html`: the course, run once, as pages that need no Python and no network.

`running.py` runs a notebook in a kernel, into which `in_kernel.py` is loaded. `site.py` makes the
pages with nbconvert and `page.html.j2`. Jupyter's packages are optional, so they are imported late.
"""
