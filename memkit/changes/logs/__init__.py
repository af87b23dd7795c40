"""Logs of an agent's calls to its memory.

`log_files` offers each record to the readers in `clients` and `own_log`. They report to a
`collector`, `results` tells how each call ended, and the calls make a `call_log`. `rerun` then
follows the memory through the calls, for `history` and for `replay`.
"""
