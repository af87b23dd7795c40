"""Where Windows differs: files that are in use, command lines, and finding a program."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

IS_WINDOWS = os.name == "nt"

_PAUSE_SECONDS = 0.005
_PLAIN_WORD = re.compile(r"[\w:\\/.@=+~-]+")
# An apostrophe is a quote only around a whole word, since a path may have one, as in O'Brien.
_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|((?:"[^"]*"|\S)+)""")


def patiently(action: Callable[[], T], seconds: float = 3) -> T:
    """Call `action`, and on Windows call it again for as long as its file may only be in use.

    Windows refuses to replace or delete a file that a reader or a virus scanner has open, and to
    open one that is being replaced or deleted. The error is the same as for a lack of permission.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except PermissionError:
            if not IS_WINDOWS or time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_SECONDS)


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


@contextmanager
def scratch_folder(prefix: str = "memkit-", inside: Path | None = None) -> Iterator[Path]:
    """Make a temporary folder for a process, which may hold it for a moment after it is killed."""
    folder = tempfile.TemporaryDirectory(prefix=prefix, dir=inside)
    try:
        yield Path(folder.name)
    finally:
        patiently(folder.cleanup)


def command_line(words: Sequence[str]) -> str:
    """Quote a command, with the paths in it, for this system's shell."""
    return " ".join(map(_quoted_for_windows if IS_WINDOWS else shlex.quote, words))


def words_of(command: str) -> list[str]:
    """Split a command into words, or raise ValueError. On Windows a backslash escapes nothing."""
    if not IS_WINDOWS:
        return shlex.split(command)
    if command.count('"') % 2:
        raise ValueError("No closing quotation")
    return [single or word.replace('"', "") for single, word in _WINDOWS_WORD.findall(command)]


def find_program(name: str) -> str | None:
    """Return the absolute path of a program, given its path or its name on PATH.

    On Windows `shutil.which` looks in the current folder first, which may be a stranger's clone.
    """
    if not IS_WINDOWS:
        return (found := shutil.which(name)) and str(Path(found).absolute())
    suffixes = os.environ.get("PATHEXT", ".EXE;.CMD;.BAT").lower().split(";")
    names = [name] if Path(name).suffix.lower() in suffixes else [name + end for end in suffixes]
    folders = filter(None, os.get_exec_path()) if Path(name).name == name else ["."]
    paths = (str(Path(folder, each).absolute()) for folder in folders for each in names)
    return next(filter(os.path.isfile, paths), None)


def _quoted_for_windows(word: str) -> str:
    """`list2cmdline` quotes for a program alone, and so leaves & and ; to the shell."""
    quoted = subprocess.list2cmdline([word])
    return quoted if _PLAIN_WORD.fullmatch(word) or quoted.startswith('"') else f'"{quoted}"'
