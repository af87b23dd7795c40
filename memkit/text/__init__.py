"""Stored text on its way out: as JSON, as words for people, as HTML, as tokens."""
