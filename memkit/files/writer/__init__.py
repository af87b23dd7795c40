"""The only code that replaces a user's file. `guard.py` states the rules and applies them.

`saving.py` and `exports.py` decide what to write, as `memkit serve` does, and hand it to the guard.
`locks.py`, `atomic.py` and `backups.py` are the guard's tools, and `jsonl.py` makes the bytes.
"""
