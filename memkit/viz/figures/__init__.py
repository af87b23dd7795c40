"""The chart of a history."""
