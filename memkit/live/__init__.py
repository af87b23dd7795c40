"""Real processes: the MCP client and server. All the async code is here.

`client.py` has `connect`, which starts one of the `targets`. `server.py` is `memkit serve`, which
answers from a `store`. `session.py` carries the messages of both. `ranked_search`, `advice` and
`call_logging` are what `serve` can add. `replay.py` runs a log's calls again.
"""
