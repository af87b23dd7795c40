"""`load_many` and its `Stack`: many memories in one set of frames."""

import glob
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from memkit.errors import MemkitError, MemkitWarning, MissingFileError, NotFoundError
from memkit.files.encodings import require_codec
from memkit.files.formats import database_of, store_at, table_files
from memkit.files.formats.markdown_folder import SUFFIXES as NOTE_SUFFIXES, has_notes
from memkit.files.load import read_source
from memkit.graph import frames
from memkit.graph.graph import Graph
from memkit.graph.records import label_for
from memkit.graph.source import INDEX
from memkit.graph.tables import INTEGER, TEXT, column, from_columns, from_rows
from memkit.paths import PathLike, as_path, is_same_file, shown
from memkit.progress import with_progress
from memkit.text.wording import count, listing
from memkit.view import Result, Table, View

_COUNTS = ("entities", "observations", "relations", "notes")


@dataclass(frozen=True, repr=False, eq=False)
class Stack(Result, Mapping[str, Graph]):
    """The frames of many memories, as `load_many` gives them.

    It is a mapping from each file that could be read to its `Graph`, so `stack[file]`, `len(stack)`
    and `stack.items()` work. A file's name is enough, if only one has it. `check` and `plot` take a
    whole stack.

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
    _graphs: Mapping[str, Graph]

    def __iter__(self) -> Iterator[str]:
        return iter(self._graphs)

    def __len__(self) -> int:
        return len(self._graphs)

    def __getitem__(self, file: PathLike) -> Graph:
        if not isinstance(file, str | os.PathLike):
            raise NotFoundError(f"A stack takes a file, not {type(file).__name__}. See .files.")
        path = as_path(file)
        if os.fspath(path) in self._graphs:
            return self._graphs[os.fspath(path)]
        for name, error in zip(self.files.file, self.files.error, strict=True):
            if is_same_file(Path(name), path):
                if name in self._graphs:
                    return self._graphs[name]
                raise NotFoundError(f"{shown(name)} could not be read: {error}")
        if len(named := [name for name in self if Path(name).name == os.fspath(file)]) == 1:
            return self._graphs[named[0]]
        files = listing([shown(name) for name in self], 3)
        raise NotFoundError(
            f"The stack has no {shown(path)}. It has {files or 'none'}; see .files."
        )

    def __repr__(self) -> str:
        return f"<Stack: {headline(self)}>"

    def _view(self) -> View:
        rows = ([None if c is pd.NA else c for c in row] for row in self.files.itertuples(False))
        return View(headline(self), [Table(list(self.files.columns), rows)])


def load_many(
    paths: PathLike | Iterable[PathLike], *, progress: bool = True, encoding: str | None = None
) -> Stack:
    """Read many memory files into one set of frames, as when comparing runs of an agent.

    A file that cannot be read is listed in `.files`, and does not stop the rest.

    Parameters
    ----------
    paths : path or iterable of paths
        A list of anything that `load` reads from a path, a pattern such as "runs/*.jsonl", or a
        folder, which gives the memories directly inside it. A folder of notes is one memory.
    progress : bool
        Whether to show a progress bar.
    encoding : str, optional
        The Python codec, such as "cp1252", for those files that are not Unicode.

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
    loaded: list[tuple[str, Graph]] = []
    rows: list[tuple[object, ...]] = []
    require_codec(encoding)
    found = _expanded(paths)
    for path in with_progress(found, "Loading", show=progress):
        name = os.fspath(as_path(path))
        try:
            graph = read_source(as_path(path), encoding)
        except MemkitError as error:
            rows.append((name, *[None] * len(_COUNTS), str(error)))
        else:
            loaded.append((name, graph))
            rows.append((name, *_counts(graph).values(), None))
    files = from_rows(rows, file=TEXT, **dict.fromkeys(_COUNTS, INTEGER), error=TEXT)
    failed = list(map(shown, files.file[files.error.notna()]))
    noted = sum(bool(graph.note_records) for _, graph in loaded)
    remarks = []
    if failed:
        remarks.append(f"Could not read {listing(failed)}; see .files.")
    if noted:
        remarks.append(f"{count(noted, 'file')} needed interpreting; see .notes.")
    if remarks:
        warnings.warn(" ".join(remarks), MemkitWarning, stacklevel=2)
    graphs = dict(loaded)
    stacked = {title: _stacked(loaded, title) for title in _COUNTS}
    return Stack(**stacked, files=files, _graphs=graphs)


def headline(stack: Stack) -> str:
    failed = int(stack.files.error.notna().sum())
    read = f"{count(len(stack.files) - failed, 'file')}, {count(len(stack.entities), 'entity')}"
    return f"{read}; {failed} could not be read" if failed else read


def _expanded(paths: PathLike | Iterable[PathLike]) -> Sequence[PathLike]:
    if not isinstance(paths, str | os.PathLike):
        return list(paths)
    path = as_path(paths)
    if path.is_dir():
        found = _memories_in(path)
    elif path.is_file() or store_at(path):
        found = [path]
    else:
        found = _matches(os.fspath(path))
    if not found:
        pattern = shown(path / "*.json*" if path.is_dir() else path)
        raise MissingFileError(f"No file matches {pattern}. Check the folder and the pattern.")
    wholes = set(found)
    return [each for each in found if _whole_of(each) == each or _whole_of(each) not in wholes]


def _matches(pattern: str) -> list[Path]:
    return [Path(match) for match in sorted(glob.glob(pattern, recursive=True))]  # noqa: PTH207


def _memories_in(folder: Path) -> list[Path]:
    """List a folder's memories. A folder of notes is one memory, and not one for each note."""
    entries = _matches(f"{glob.escape(os.fspath(folder))}/*")
    notes = {entry for entry in entries if entry.suffix.lower() in NOTE_SUFFIXES}
    others = [entry for entry in entries if entry.is_file() and entry not in notes]
    files = [file for file in others if file.match("*.json*") or _is_a_store(file)]
    has_own_notes = any(note.stem.upper() != "README" for note in notes)
    if (folder / INDEX).is_file() or (has_own_notes and not files):
        return [folder, *files]
    folders = [entry for entry in entries if entry.is_dir() and store_at(entry)]
    if files:
        # Beside memory files, notes with no index are more likely to be documentation.
        folders = [each for each in folders if (each / INDEX).is_file() or not has_notes(each)]
    return sorted([*files, *folders], key=str)


def _is_a_store(file: Path) -> bool:
    """A table beside memories is more likely to be their results, unless an export named it."""
    if file.suffix.lower() in (".csv", ".parquet"):
        return file in table_files(file, file.suffix).values()
    return store_at(file) is not None


def _whole_of(part: Path) -> Path:
    """Return the file that stands for this one: a log's database, or an export's entities."""
    name = re.sub(r"\b(?:observations|relations)(?=\.(?:csv|parquet)$)", "entities", part.name)
    return database_of(part) or part.parent / name


def _counts(graph: Graph) -> dict[str, int]:
    """The number of rows that a file has in each frame."""
    return {
        "entities": len(graph.entity_records),
        "observations": graph.observation_count,
        "relations": len(graph.relation_records),
        "notes": len(graph.note_records),
    }


def _stacked(loaded: list[tuple[str, Graph]], title: str) -> pd.DataFrame:
    everything = Graph(
        tuple(entity for _, graph in loaded for entity in graph.entity_records),
        tuple(relation for _, graph in loaded for relation in graph.relation_records),
        note_records=tuple(note for _, graph in loaded for note in graph.note_records),
    )
    names = [name for name, graph in loaded for _ in range(_counts(graph)[title])]
    # The frame is built anew because rename and insert would move its labels into Arrow, which
    # cannot store a lone surrogate.
    columns = {
        label_for("file", ["file"]) if label == "file" else str(label): cells
        for label, cells in frames.BUILDERS[title](everything).items()
    }
    return from_columns({"file": column(names, TEXT), **columns})
