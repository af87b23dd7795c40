"""Merging versions of a memory.

`three_way` has the rules. `combine` applies them to graphs, and `git_merges` to files, with
`later_edits` for what was done to a file after git left conflict markers in it.
"""
