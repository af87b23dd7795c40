"""Everything memkit raises or warns with. Each message names a cause, a place and a remedy."""

from typing import Any


class MemkitError(Exception):
    """The base of every error that memkit raises on purpose."""


class UsageError(MemkitError, ValueError):
    """An argument has a value that the function cannot work with."""


class FormatError(MemkitError, ValueError):
    """The input is not a memory graph, is ambiguous, or is past a limit."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class AmbiguityError(FormatError):
    """Part of the input can be read in two ways. The reader turns this into a note."""


class ToolError(MemkitError):
    """A tool call failed. `reply` is what the release would have answered."""

    def __init__(self, message: str, reply: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class FileError(MemkitError, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no file at that path."""


class ConflictError(FileError):
    """The file changed after the graph was loaded from it, so saving would undo that change."""


class ServerError(MemkitError):
    """A server process could not be installed or started, or stopped answering."""


class GitError(MemkitError):
    """A file's past could not be read from git."""


class MemkitWarning(UserWarning):
    """Something was interpreted or set aside, and the result says what."""
