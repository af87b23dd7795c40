"""Writing a file that is made from a memory: a table, a page, a picture or a report.

Such a file must not replace a memory, and whoever shares it should know of private text in it.
"""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from memkit.errors import FileError, FormatError, MemkitWarning
from memkit.files.reader.other_files import is_database
from memkit.files.reader.reading import read_bytes
from memkit.files.stores.choosing import database_of
from memkit.files.writer.guard import GuardedFile, Write
from memkit.graph import last_seen
from memkit.graph.contents import Contents
from memkit.graph.records import Entity
from memkit.graph.rewriting import texts_in
from memkit.paths import PathLike, is_same_file, read_if_present, real_path, shown
from memkit.text.personal_data import personal_data_in
from memkit.text.wording import count


def write_export(
    path: PathLike,
    data: bytes,
    contents: Contents | None = None,
    is_disposable: Callable[[bytes], bool] = lambda old: False,
) -> None:
    """Refuse to replace a memory, and back up anything else that somebody may have edited.

    `is_disposable` recognises an earlier export that nobody has edited, which needs no backup.
    """
    target = real_path(path)
    origin = last_seen.up_to_date(contents.source).origin if contents else None
    if origin and is_same_file(origin.path, target):
        raise FileError(f"{shown(target)} is the memory file itself. Export to another path.")
    if origin and contents and contents.source.store and _is_part_of(origin.path, target):
        raise FileError(f"{shown(target)} is part of the memory itself. Export to another path.")
    _refuse_database(target)

    def plan(old: bytes | None) -> Write:
        if not old or last_seen.is_own_export(target, old) or is_disposable(old):
            return Write(data)
        if old != data:
            _refuse_memory(target, old)
        return Write(data, back_up=True)

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {shown(target)}: {error.strerror}. Check the path."
        ) from None
    backup = GuardedFile(target, shared=False).write(plan).backup
    last_seen.record_export(target, data)
    if backup:
        message = f"{shown(target)} was replaced. The old one is kept as {shown(backup.name)}."
        warnings.warn(message, MemkitWarning, stacklevel=3)


def refuse_early(path: PathLike) -> None:
    """Refuse now what `write_export` would refuse after a long run."""
    target = real_path(path)
    _refuse_database(target)
    if target.is_file():
        _refuse_memory(target, read_if_present(target) or b"")


def _refuse_database(target: Path) -> None:
    if database_of(target):
        raise FileError(f"{shown(target)} is a database, or a part of one. Export to another path.")


def _refuse_memory(target: Path, data: bytes) -> None:
    if _is_a_memory(data):
        raise FileError(f"{shown(target)} is a memory file. Export to another path.")


def warn_of_private_text(
    contents: Contents, stacklevel: int, *, observations: bool = True, extras: bool = True
) -> None:
    """`observations` and `extras` say whether the format includes those."""
    texts = set()
    for record in contents.records():
        record = record if extras else replace(record, extra=None)
        if isinstance(record, Entity) and not observations:
            record = replace(record, observations=())
        texts.update(texts_in(record))
    numbers = {
        "a likely secret": sum(any(contents.mask.spans(text, key)) for text, key in texts),
        "personal data": sum(any(personal_data_in(text)) for text, _ in texts),
    }
    if found := [f"{kind} in {count(n, 'text')}" for kind, n in numbers.items() if n]:
        message = (
            f"The export holds {' and '.join(found)}, unmasked. Before you share it, export "
            "memkit.redact(graph) instead, or the copy from `memkit redact FILE --output COPY`."
        )
        warnings.warn(message, MemkitWarning, stacklevel=stacklevel + 1)


def _is_part_of(store: Path, file: Path) -> bool:
    """A folder of notes is many files, and so is an export of tables."""
    if file.suffix.lower() == ".md":
        return store in file.parents
    return _path_exported_to(file) == _path_exported_to(store)


def _path_exported_to(table: Path) -> Path:
    """`out.csv` gives `out.entities.csv`, and a folder gets `entities.csv`."""
    parts = re.fullmatch(r"(?:(.+)\.)?(?:entities|observations|relations)(\.\w+)", table.name)
    if parts is None:
        return table
    return table.with_name(parts[1] + parts[2]) if parts[1] else table.parent


def _is_a_memory(data: bytes) -> bool:
    """A table or a page may quote records too, but only as a small part of unreadable text."""
    if is_database(data):
        return True
    try:
        contents = read_bytes(data)
    except FormatError:
        return False
    unread = sum(len(note.text) for note in contents.notes if note.unread)
    is_markup = data.startswith((b"<!doctype", b"<?xml"))
    return bool(contents.records()) and 2 * unread < len(data) and not is_markup
