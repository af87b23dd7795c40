"""Memory files: reading, writing and finding them, and their versions in git.

`loading.py` and `load_many.py` turn a source into a graph or frames, with the help of `reader/`.
`writer/` is the only code that replaces a user's file. `discovery/` finds memory files from MCP
clients' configurations, and `git/` reads a file's earlier versions.
"""
