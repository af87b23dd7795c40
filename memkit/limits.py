"""How much input memkit takes on."""

from dataclasses import dataclass, field

from memkit.errors import FormatError, UsageError

# Python's own recursion limit is not far beyond this.
_DEEPEST_POSSIBLE = 300


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on what `load` reads, far above real use.

    Parameters
    ----------
    file_bytes : int
        The largest file.
    record_bytes : int
        The longest line.
    depth : int
        How deeply lists and objects may nest; at most 300.
    folder_files : int
        The most files in a folder of Markdown notes, with its subfolders.
    markdown_bytes : int
        The most Markdown, in one note or in all those of a folder.

    Examples
    --------
    >>> import memkit
    >>> memkit.load(memkit.example_path(), limits=memkit.Limits(file_bytes=2**32))
    <Graph: 67 entities, 128 observations, 69 relations>
    """

    file_bytes: int = 2**30
    record_bytes: int = 2**26
    depth: int = 100
    folder_files: int = field(default=20_000, repr=False)
    markdown_bytes: int = field(default=2**25, repr=False)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int) or value < 2:
                raise UsageError(f"Limits: {name} must be a whole number above 1, not {value!r}.")
        if self.depth > _DEEPEST_POSSIBLE:
            raise UsageError(f"Limits: depth can be at most {_DEEPEST_POSSIBLE}.")


DEFAULT_LIMITS = Limits()


def exceeded(what: str, limits: Limits, field: str, line: int | None = None) -> FormatError:
    return FormatError(
        f"{what} is past the limit of {getattr(limits, field):,}. If it really is a memory file, "
        f"raise the limit: load(..., limits=memkit.Limits({field}=...)).",
        line,
    )
