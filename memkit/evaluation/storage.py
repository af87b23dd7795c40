"""Finding out where a server keeps its memory, and in what form, from what it leaves on disk."""

from pathlib import Path
from typing import NamedTuple

from memkit.errors import FormatError
from memkit.files.reader.reading import salvage

JSONL, DOCUMENT = "JSONL", "one JSON document"
SQLITE, DUCKDB = "an SQLite database", "a DuckDB database"
FOLDER, UNKNOWN = "a folder", "a form that memkit does not know"
DATABASES = (SQLITE, DUCKDB)


class Storage(NamedTuple):
    form: str
    #: Relative to the scratch folder. None if nothing was stored there.
    place: Path | None = None
    #: Whether that place is MEMORY_FILE_PATH.
    uses_file: bool = False

    def __str__(self) -> str:
        if self.place is None:
            return "The server ignores MEMORY_FILE_PATH, and stores nothing in the scratch folder."
        if self.uses_file:
            return f"The server keeps its memory at MEMORY_FILE_PATH, as {self.form}."
        return (
            f"The server ignores MEMORY_FILE_PATH, and keeps its memory in "
            f"./{self.place.as_posix()}, as {self.form}."
        )


def locate(root: Path, given: Path, name: str) -> Storage:
    """Look under `root` for the memory of a server that has stored an entity called `name`."""
    if given.is_dir() or (given.exists() and given.stat().st_size):
        return Storage(form_of(given), given.relative_to(root), uses_file=True)
    forms = {file: form_of(file) for file in sorted(root.rglob("*")) if file.is_file()}
    # A log may mention the name too, so files of a known form come first.
    for wanted in (JSONL, DOCUMENT), DATABASES, (UNKNOWN,):
        for file, form in forms.items():
            if form in wanted and (form in DATABASES or name.encode() in file.read_bytes()):
                return Storage(form, file.relative_to(root))
    return Storage(UNKNOWN)


def form_of(path: Path) -> str:
    if path.is_dir():
        return FOLDER
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        return SQLITE
    if data[8:12] == b"DUCK":
        return DUCKDB
    try:
        graph = salvage(data)
    except FormatError:
        return UNKNOWN
    if not graph.entity_records or any(note.unread for note in graph.note_records):
        return UNKNOWN
    return DOCUMENT if any(n.code in ("document", "array") for n in graph.note_records) else JSONL
