"""How a memory changed: between two graphs (`diff.py`), and over its versions (`history/`).

`differences.py` works out the changes for `diff`, with `renames.py` to recognise a rename.
"""
