"""The memory files on this machine. Nothing here writes a file or runs a program.

`clients` says where configurations are, and `entries` reads the servers in them. `commands` follows
an entry to the program that it runs, and `locating` to that program's file, with the help of
`packages`. The result is a `places.Place`, for which `corrections` writes a better entry. `finding`
joins these steps, and adds the files that no entry leads to, and the folders of `note_folders`.
"""

from memkit.files.discovery.finder import candidates, find, the_only_file

__all__ = ["candidates", "find", "the_only_file"]
