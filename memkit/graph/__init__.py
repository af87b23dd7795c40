"""The immutable `Graph`, and what can be computed from it alone.

`graph` has the class, which is made of `records` and remembers its `source`. `frames` and
`networks` convert it for pandas and networkx, and `tables` makes every other frame. `joining` makes
one record of several. `summary` is the graph's own view, which draws on `topics` and `costs`.
"""
