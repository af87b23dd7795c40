"""`load_many`: many memories in one set of frames."""

import glob
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from memkit.errors import MemkitError, MemkitWarning, MissingFileError, UsageError
from memkit.files.loading import read_source
from memkit.graph import frames
from memkit.graph.contents import Contents
from memkit.graph.extras import label_for
from memkit.graph.graph import Graph, graph_of
from memkit.graph.tables import INTEGER, TEXT, column, from_columns, from_rows
from memkit.large_inputs import with_progress
from memkit.paths import PathLike, as_path, is_same_file, shown
from memkit.text import html
from memkit.text.wording import count, listing

_COUNTS = ("entities", "observations", "relations", "notes")


@dataclass(frozen=True, repr=False, eq=False)
class Stack:
    """The frames of many memories, as `load_many` gives them.

    `stack[file]` is the `Graph` of one of them, and iterating gives the files that could be read.
    `check` and `plot` take a whole stack.

    Attributes
    ----------
    entities, observations, relations, notes : pandas.DataFrame
        As in a `Graph`, with a first column `file`.
    files : pandas.DataFrame
        One row for each file: its counts, or in `error` why it could not be read.

    Examples
    --------
    >>> import memkit
    >>> stack = memkit.load_many([memkit.example_path()], progress=False)
    >>> stack
    <Stack: 1 file, 67 entities>
    >>> stack[memkit.example_path()]
    <Graph: 67 entities, 128 observations, 69 relations>
    """

    entities: pd.DataFrame
    observations: pd.DataFrame
    relations: pd.DataFrame
    notes: pd.DataFrame
    files: pd.DataFrame
    # The default is for a stack that was built by hand, or pickled before stacks had graphs.
    _graphs: Mapping[str, Graph] | None = field(default=None, init=False)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self.files.file[self.files.error.isna()]))

    def __getitem__(self, file: PathLike) -> Graph:
        if self._graphs is None:
            raise UsageError("This stack has only frames. Load it again with memkit.load_many.")
        path = as_path(file)
        if os.fspath(path) in self._graphs:
            return self._graphs[os.fspath(path)]
        for name, error in zip(self.files.file, self.files.error, strict=True):
            if is_same_file(Path(name), path):
                if name in self._graphs:
                    return self._graphs[name]
                raise UsageError(f"{shown(name)} could not be read: {error}")
        files = listing([shown(name) for name in self], 3)
        raise UsageError(f"The stack has no {shown(path)}. It has {files or 'none'}; see .files.")

    def __repr__(self) -> str:
        return f"<Stack: {headline(self)}>"

    def _repr_html_(self) -> str:
        rows = ([None if c is pd.NA else c for c in row] for row in self.files.itertuples(False))
        return html.view(
            headline(self), html.table(list(self.files.columns), rows, len(self.files))
        )


def headline(stack: Stack) -> str:
    failed = int(stack.files.error.notna().sum())
    read = f"{count(len(stack.files) - failed, 'file')}, {count(len(stack.entities), 'entity')}"
    return f"{read}; {failed} could not be read" if failed else read


def load_many(paths: PathLike | Iterable[PathLike], *, progress: bool = True) -> Stack:
    """Read many memory files into one set of frames, as when comparing runs of an agent.

    A file that cannot be read is listed in `.files`, and does not stop the rest.

    Parameters
    ----------
    paths : path or iterable of paths
        A list of files, a folder, or a pattern such as "runs/*.jsonl".
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Stack
        The frames, each with a first column `file`.

    Examples
    --------
    >>> import memkit
    >>> files = [memkit.example_path("team"), memkit.example_path("fixture")]
    >>> memkit.load_many(files, progress=False).files.entities.tolist()
    [67, 2]
    """
    loaded: list[tuple[str, Contents]] = []
    rows: list[tuple[object, ...]] = []
    for path in with_progress(_expanded(paths), "Loading", show=progress, delay=0):
        name = os.fspath(as_path(path))
        try:
            contents = read_source(as_path(path))
        except MemkitError as error:
            rows.append((name, *[None] * len(_COUNTS), str(error)))
        else:
            loaded.append((name, contents))
            rows.append((name, *_counts(contents).values(), None))
    files = from_rows(rows, file=TEXT, **dict.fromkeys(_COUNTS, INTEGER), error=TEXT)
    failed = list(map(shown, files.file[files.error.notna()]))
    noted = sum(bool(contents.notes) for _, contents in loaded)
    remarks = []
    if failed:
        remarks.append(f"Could not read {listing(failed)}; see .files.")
    if noted:
        remarks.append(f"{count(noted, 'file')} needed interpreting; see .notes.")
    if remarks:
        warnings.warn(" ".join(remarks), MemkitWarning, stacklevel=2)
    stack = Stack(**{title: _stacked(loaded, title) for title in _COUNTS}, files=files)
    object.__setattr__(stack, "_graphs", {name: graph_of(contents) for name, contents in loaded})
    return stack


def _expanded(paths: PathLike | Iterable[PathLike]) -> Sequence[PathLike]:
    if not isinstance(paths, str | os.PathLike):
        return list(paths)
    if as_path(paths).is_file():
        return [paths]
    pattern = as_path(paths) / "*.json*" if as_path(paths).is_dir() else as_path(paths)
    if found := sorted(glob.glob(os.fspath(pattern), recursive=True)):  # noqa: PTH207
        return found
    raise MissingFileError(f"No file matches {shown(pattern)}. Check the folder and the pattern.")


def _counts(contents: Contents) -> dict[str, int]:
    """The number of rows that a file has in each frame."""
    return {
        "entities": len(contents.entities),
        "observations": contents.observation_count,
        "relations": len(contents.relations),
        "notes": len(contents.notes),
    }


def _stacked(loaded: list[tuple[str, Contents]], title: str) -> pd.DataFrame:
    everything = Contents(
        tuple(entity for _, contents in loaded for entity in contents.entities),
        tuple(relation for _, contents in loaded for relation in contents.relations),
        notes=tuple(note for _, contents in loaded for note in contents.notes),
    )
    names = [name for name, contents in loaded for _ in range(_counts(contents)[title])]
    # The frame is built anew because rename and insert would move its labels into Arrow, which
    # cannot store a lone surrogate.
    columns = {
        label_for("file", ["file"]) if label == "file" else str(label): cells
        for label, cells in frames.BUILDERS[title](everything).items()
    }
    return from_columns({"file": column(names, TEXT), **columns})
