"""The immutable `Graph`, and what can be computed from it alone.

- The value: `graph` has the class, which is made of `records`.
  `facts` are what those records state.
- Its file: `source` says where a graph came from.
- Other forms: `frames` (with `frame_rows`, `owners` and `tables`) and `networks`. Both name extra
  fields through `extras`.
- Operations on records: `matching`, `joining` and `rewriting`.
- Overviews: `summary` is the graph's own view, and `topics_and_costs` has the public functions.
  Both draw on `clustering` and `costs`.
"""
