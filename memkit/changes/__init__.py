"""How a memory changed: between two graphs (`diff.py`), and over its versions (`history/`)."""
