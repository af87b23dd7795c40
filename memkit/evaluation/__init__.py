"""Putting real server processes to the test: the published checks, probes, comparison.

`evaluate` runs the `checks` of the `published` record and makes a `report`. `probe` runs the
`probes`, and `compare` holds a process against the model. `recall` scores searches on
`questions`, and `scorecard` does all of this for several servers and makes a `card`. `sandbox`
gives a server a scratch folder, `driver` calls its tools, and `replies` reads its answers.
`privacy` masks what goes into a report. The checks of a memory are elsewhere, in `memkit/checks/`.
"""
