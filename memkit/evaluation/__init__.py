"""Putting real server processes to the test: the published checks, probes, comparison."""
