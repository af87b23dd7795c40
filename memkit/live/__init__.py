"""Real processes: the MCP client and server. All the async code is here.

`client.py` has `connect`, which starts one of the `targets`. `server.py` is `memkit serve`, which
answers from a `store`. `session.py` carries the messages of both.
"""
