"""Putting real server processes to the test: the published checks, probes, comparison.

`evaluate` runs the `checks` of the `published` record and makes a `report`. `probe` runs the
`probes`, and `compare` holds a process against the model. `sandbox` gives a server a scratch
folder, and `replies` reads its answers. The checks of a memory are elsewhere, in `memkit/checks/`.
"""
