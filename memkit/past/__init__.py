"""A memory's past, from whichever source has it: git, backups or a log of calls.

`history.py` chooses the source, `from_log.py` makes versions of a log, and `changes/history/`
follows the facts through the versions.
"""
