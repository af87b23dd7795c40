"""Memories that are not JSON files. memkit reads them, and never writes to them.

`choosing.py` has the table in which content decides which reader takes a path. Each of the other
modules is one reader, or a part of one.
"""
