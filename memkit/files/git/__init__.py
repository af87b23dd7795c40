"""A memory file's past.

`repository.py` asks git, `lineage.py` reduces git's commits to those that matter to one file, and
`versions.py` gives their contents and selects them by date or revision.
"""
