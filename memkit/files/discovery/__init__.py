"""The memory files on this machine. Nothing here writes a file or runs a program.

`configs.py` reads the servers in the clients' configurations. `shell.py` follows an entry's command
to the program that it runs, and `launch.py` follows that program to its file. `finder.py` joins
these steps, adds the memories that no entry leads to, and writes better entries.
"""

from memkit.files.discovery.finder import candidates, find, the_only_file

__all__ = ["candidates", "find", "the_only_file"]
