"""A memory's past, from whichever source has it: git, backups or a log of calls.

`history.py` chooses the source, and `changes/history/` follows the facts through its versions.
"""
