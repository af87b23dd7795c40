"""What no memory file may replace: a memory in another form, or a log of calls."""

import os
from itertools import chain, count
from pathlib import Path

from memkit.errors import FileError
from memkit.files.reader.other_files import is_call_log, is_sqlite_log
from memkit.files.stores.choosing import database_of, read_only_kind
from memkit.paths import PathLike, as_path, command_line, first_bytes, real_path, shown
from memkit.text.wording import visible

_EXPORT_SUFFIXES = (".csv", ".parquet", ".graphml", ".gexf", ".html", ".mmd")


def refuse_read_only(path: PathLike) -> None:
    """Raise FileError if JSONL written at `path` would destroy something of another kind."""
    file = as_path(path)
    if kind := read_only_kind(file):
        raise FileError(
            f"{shown(file)} is {kind}, which memkit reads and never writes. {how_to_copy(file)}"
        )
    if not file.exists() and file.suffix.lower() in _EXPORT_SUFFIXES:
        raise FileError(f"{shown(file)} would hold JSONL. Name a .jsonl file, or use export.")
    head = first_bytes(file, 64) or b""
    if is_call_log(head):
        raise FileError(f"{shown(file)} is a log of calls. Keep the memory in another file.")
    if is_sqlite_log(head) or database_of(real_path(file)):
        raise FileError(f"{shown(file)} is a part of a database. Name another file.")


def how_to_copy(store: Path) -> str:
    """Give the commands that copy a store to a JSONL file that does not exist yet."""
    source = str(store.absolute())
    stem = real_path(store).stem.lstrip("-~") or "memory"
    names = chain([f"{stem}.jsonl"], (f"{stem}-{number}.jsonl" for number in count(2)))
    copy = next(name for name in names if not os.path.lexists(name))
    command = command_line(["memkit", "export", source, copy])
    return (
        f"Work on a JSONL copy, from `{visible(command)}` or, in Python, from "
        f"`memkit.save(memkit.load({source!r}), {copy!r})`."
    )
