"""Real processes: the MCP client and server. All the async code is here.

`client.py` has `connect`, which starts one of the `targets` and talks to it through a `session`.
`server.py` is `memkit serve`, which answers from a `store`. Both encode messages with `wire.py`.
"""
