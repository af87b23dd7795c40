"""A graph in other programs' formats. `export.py` chooses one, and each has a module.

Stored text stays text in each. This folder is above `viz`, because one format is the explorer.
"""
