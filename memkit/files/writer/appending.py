"""Adding a line to a log that other processes may add to as well."""

import os
from pathlib import Path


def append_line(path: Path, line: bytes) -> None:
    """Append with one write, so that lines never mix. A new file is private to its owner."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        # End a partial line that a killed process left, or it would corrupt this one.
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            line = line if file.read(1) == b"\n" else b"\n" + line
        if file.write(line + b"\n") <= len(line):
            raise OSError("only a part of the line was written")
