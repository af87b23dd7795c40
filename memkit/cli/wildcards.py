"""What a POSIX shell does to a path, which Windows' shells leave to the program.

Only paths are expanded, so a query, a pattern or a server's command arrives as it was typed.
"""

import glob
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path

from memkit.errors import UsageError
from memkit.paths import as_path, shown
from memkit.system import IS_WINDOWS


def expanding_paths(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: object) -> None:
        command(**{name: _expanded(value) for name, value in arguments.items()})

    return run


def one_path(pattern: Path) -> Path:
    path, *others = _paths(pattern)
    if others:
        raise UsageError(f"{shown(pattern)} matches {len(others) + 1:,} files. Name one of them.")
    return path


def _expanded(value: object) -> object:
    if isinstance(value, list) and all(isinstance(each, Path) for each in value):
        return [path for pattern in value for path in _paths(pattern)]
    return one_path(value) if isinstance(value, Path) else value


def _paths(pattern: Path) -> list[Path]:
    if not IS_WINDOWS or os.path.lexists(pattern):
        return [pattern]
    # In "my notes\", the backslash escapes the quote, which no name can have.
    typed = str(pattern).removesuffix('"')
    if '"' in typed:
        raise UsageError(f"{shown(typed)} has a quote in it. Leave out the backslash before that.")
    path = as_path(os.path.expandvars(typed))
    # Windows' wildcards are * and ?, which no name can have. A bracket is a part of a name.
    matches = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    if not matches and {"*", "?"}.intersection(path.name):
        raise UsageError(f"No file matches {shown(path)}. Check the folder and the pattern.")
    return sorted(map(Path, matches)) or [path]
