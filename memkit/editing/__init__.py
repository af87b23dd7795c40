"""Edits to a memory. Each returns a new graph that remembers its file and any unread text.

`by_name` has `reword`, `rename` and `merge`, and `repair` the fixes that need no judgement.
`review/` proposes those that do. `redact` and `anonymise` remove private text, from a graph and
from a file's bytes. `merging/` combines versions of a memory.
"""
