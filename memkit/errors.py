"""Everything memkit raises or warns with. Each message names a cause, a place and a remedy."""

from typing import Any


class MemkitError(Exception):
    """The base of every error that memkit raises on purpose.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.loads("Dear diary")
    ... except memkit.MemkitError as error:
    ...     print(type(error).__name__)
    FormatError
    """


class UsageError(MemkitError, ValueError):
    """An argument has a value that the function cannot work with.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.example("zoo")
    ... except memkit.UsageError as error:
    ...     print(error)
    There is no example 'zoo'. Choose from team, fixture, damaged, changing.
    """


class NotFoundError(UsageError, KeyError):
    """A graph or a stack has nothing under that key."""

    def __str__(self) -> str:
        # A KeyError would put its message in quotes.
        return str(self.args[0])


class FormatError(MemkitError, ValueError):
    """The input is not a memory graph, is ambiguous, or is past a limit.

    Attributes
    ----------
    line : int or None
        The line at fault, where there is one.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.load(memkit.example_path("damaged"), strict=True)
    ... except memkit.FormatError as error:
    ...     print(error.line)
    3
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class AmbiguityError(FormatError):
    """Part of the input can be read in two ways. The reader turns this into a note."""


class ToolError(MemkitError):
    """A tool call failed. The message is in the release's own words.

    Attributes
    ----------
    reply : dict or None
        What the release would have answered.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.tools.add_observations(memkit.Graph(), [{"entityName": "Ada", "contents": []}])
    ... except memkit.ToolError as error:
    ...     print(error)
    Entity with name Ada not found
    """

    def __init__(self, message: str, reply: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class ProtocolError(ToolError):
    """A call that the release's SDK refuses with a JSON-RPC error, before any tool runs."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class FileError(MemkitError, OSError):
    """A file could not be read or written. A missing one is also a `FileNotFoundError`.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.load("absent.jsonl")
    ... except memkit.FileError as error:
    ...     print(isinstance(error, FileNotFoundError))
    True
    """


class MissingFileError(FileError, FileNotFoundError):
    """There is no file at that path."""


class ConflictError(FileError):
    """The file changed after it was read, so saving would undo somebody else's work.

    Examples
    --------
    >>> import memkit
    >>> _ = memkit.save(memkit.example(), "memory.jsonl")
    >>> stale = memkit.load("memory.jsonl")
    >>> _ = memkit.save(memkit.rename(stale, "ledger", "Ledger"), "memory.jsonl")
    >>> try:
    ...     memkit.save(stale, "memory.jsonl")
    ... except memkit.ConflictError:
    ...     print("Load it again.")
    Load it again.
    """


class ServerError(MemkitError):
    """A server process could not be installed or started, or stopped answering.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.connect(["nonesuch"])
    ... except memkit.ServerError as error:
    ...     print(error)
    Cannot start 'nonesuch': no such program. Check its name and PATH.
    """


class GitError(MemkitError):
    """A file's past could not be read from git.

    Examples
    --------
    >>> import memkit
    >>> try:
    ...     memkit.history("untracked.jsonl")
    ... except memkit.GitError as error:
    ...     print("Commit it first.")
    Commit it first.
    """


class MemkitWarning(UserWarning):
    """Something was interpreted, set aside or backed up, and the message says what.

    Examples
    --------
    >>> import memkit
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=memkit.MemkitWarning):
    ...     g = memkit.load(memkit.example_path("damaged"))
    """
