"""What an agent did with its memory, from logs. `loading.py` explains how they are read."""
