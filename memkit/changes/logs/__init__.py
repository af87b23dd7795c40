"""What an agent did with its memory, from logs.

Reading: `loading.py` offers each record of a `log_file.py` to the `readers/`, which report to a
`collector.py`. `results.py` tells how a call ended. The calls (`logged_call.py`) make a
`call_log.py`.

Replaying: `replay.py` has `rerun.py` choose a release and run the calls on a
`working_memory.py`. memkit's own log also records the file, in `deltas.py`, which `file_states.py`
follows. `caveats.py` says where that record fails.
"""
