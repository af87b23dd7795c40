"""Putting real server processes to the test. The checks of a memory are in `memkit/checks/`.

| Function | Runs | Gives |
|---|---|---|
| `evaluate` | the `published` checks, or a user's `own_checks` | a `report` |
| `probe` | the `probes`, each on a `bench` | a `ProbeReport` |
| `recall` | `questions`, with `scoring` of each reply | a `recall_table` |
| `scorecard` | those three, on several servers | a `Scorecard` |
| `compare` | the same calls on a process and on the model | their first difference |

Every server runs in a `sandbox`. A `driver` fits calls to its tools, and `responses` reads what it
says. What is found becomes rows of one table, in `measures`.
"""
