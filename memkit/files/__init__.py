"""Memories on disk: reading, writing and finding them.

To read, `load.py` asks the table in `formats/` whether a path is a database, notes or an export.
Anything else is a memory file, which `jsonl.py` reads with the modules that its docstring lists.
`stack.py` loads many memories at once, and `encodings.py` makes text of bytes for every reader.

To write, `save.py` and `exports.py` decide on the bytes and hand them to `guard.py`, which alone
replaces a user's file, under `lock.py` and through `atomic.py`.

`discovery/` finds memory files from the configurations of MCP clients.
"""
