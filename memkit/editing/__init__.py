"""Edits. Each is pure, and gives a graph that remembers its file and what else that holds."""
