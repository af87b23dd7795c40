"""A memory file's past: `repository.py` asks git, and `versions.py` lists the versions."""
