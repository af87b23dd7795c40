"""Writing a file that is made from a memory: a table, a page, a picture or a report.

Such a file is made to be passed on. So it masks likely secrets, never replaces a memory, and leaves
no backup of what it replaces in its own folder.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from memkit.errors import FileError, FormatError, MemkitWarning, UsageError
from memkit.files.atomic import replace_file
from memkit.files.encodings import refuse_garbled
from memkit.files.formats import database_of, table_files
from memkit.files.formats.common import IsDisposable
from memkit.files.guard import GuardedFile, Write, back_up_privately, withdraw_copies
from memkit.files.jsonl import read_bytes
from memkit.files.signatures import is_database
from memkit.graph.graph import Graph
from memkit.graph.records import texts_in
from memkit.paths import PathLike, is_same_file, read_if_present, real_path, shown
from memkit.system import remove
from memkit.text.masking import substituted
from memkit.text.personal_data import personal_data_in
from memkit.text.wording import count

Secrets = Literal["mask", "keep"]


def to_pass_on(graph: Graph, secrets: Secrets, stacklevel: int) -> Graph:
    """Return the records to export, and warn of the private text that the memory has."""
    if secrets not in get_args(Secrets):
        raise UsageError(f'secrets is "mask" or "keep", not {secrets!r}.')
    refuse_garbled(graph)
    shared = graph.masked if secrets == "mask" else graph
    remarks = []
    if shared is not graph and (found := _secrets_in(graph)):
        remarks.append(
            f"Masked the memory's {count(len(found), 'likely secret')}. "
            'For the true text, pass secrets="keep" or --keep-secrets.'
        )
    texts = {text for record in shared.records() for text, _ in texts_in(record)}
    if personal := sum(any(personal_data_in(text)) for text in texts):
        remarks.append(
            f"The memory has personal data in {count(personal, 'text')}, which is not masked. To "
            "leave it out, export memkit.redact(graph), or the copy from "
            "`memkit redact FILE --output COPY`."
        )
    if remarks:
        warnings.warn(" ".join(remarks), MemkitWarning, stacklevel=stacklevel + 1)
    return shared


def write_export(
    path: PathLike,
    data: bytes,
    graph: Graph | None = None,
    is_disposable: IsDisposable = lambda old: False,
) -> None:
    """Write an export that is one file."""
    write_exports({real_path(path): data}, graph, is_disposable)


def write_exports(
    files: Mapping[Path, bytes | None], graph: Graph | None, is_disposable: IsDisposable
) -> None:
    """Write each file, or remove it if it has None, and say where the backups are.

    If one fails, the others are put back, since new tables would be read together with old ones.
    """
    # For each file that has a backup, the folder of that.
    kept: dict[Path, Path] = {}
    earlier: dict[Path, bytes | None] = {}

    def plan(target: Path, data: bytes, old: bytes | None) -> Write:
        if old and old != data and not is_disposable(old):
            _refuse_memory(target, old)
            kept[target] = back_up_privately(target, old).parent
        return Write(data)

    for path in files:
        _refuse_own_memory(real_path(path), graph)
        _refuse_database(real_path(path))
    # Earlier releases left their backups beside the export.
    backups = (b for folder in {p.parent for p in files} for b in folder.glob("*.*.*Z.bak"))
    with_old_backups = {backup.name.rsplit(".", 3)[0] for backup in backups}
    try:
        for path, data in files.items():
            target = real_path(path.parent) / path.name if data is None else real_path(path)
            old = read_if_present(target) if target.is_file() else None
            if data is None:
                kept[target] = back_up_privately(target, old or b"").parent
                remove(target)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                GuardedFile(target, shared=False).write(partial(plan, target, data))
            earlier[target] = old
            if target.name in with_old_backups:
                kept[target] = withdraw_copies(target)
    except OSError as error:
        for target, old in reversed(earlier.items()):
            if old is None:
                remove(target)
            else:
                replace_file(target, old)
        if isinstance(error, FileError):
            raise
        raise FileError(f"Cannot write {shown(path)}: {error.strerror}. Check the path.") from None
    if kept:
        # The files are not named, since an old note's name may be what was redacted.
        file, folder = next(iter(kept.items()))
        message = f"Replaced or removed {count(len(kept), 'file')} in {shown(file.parent)}."
        warnings.warn(f"{message} Backups are in {shown(folder)}.", MemkitWarning, stacklevel=3)


def refuse_early(path: PathLike) -> None:
    """Refuse now what `write_export` would refuse after a long run."""
    target = real_path(path)
    _refuse_database(target)
    if target.is_file():
        _refuse_memory(target, read_if_present(target) or b"")


def _secrets_in(graph: Graph) -> set[str]:
    found: dict[str, str] = {}
    texts = {text for record in graph.records() for text in texts_in(record)}
    for text, key in texts | {(text, "") for text in graph.other_text()}:
        substituted(text, graph.mask.spans(text, key), lambda _, s: found.setdefault(s, s))
    return set(found)


def _refuse_own_memory(target: Path, graph: Graph | None) -> None:
    if graph is None or (origin := graph.source.origin) is None:
        return
    if is_same_file(origin.path, target):
        raise FileError(f"{shown(target)} is the memory file itself. Export to another path.")
    if graph.source.store and _is_part_of(origin.path, target):
        raise FileError(f"{shown(target)} is part of the memory itself. Export to another path.")


def _refuse_database(target: Path) -> None:
    if database_of(target):
        raise FileError(f"{shown(target)} is a database, or a part of one. Export to another path.")


def _refuse_memory(target: Path, data: bytes) -> None:
    if _is_a_memory(data):
        raise FileError(f"{shown(target)} is a memory file. Export to another path.")


def _is_part_of(store: Path, file: Path) -> bool:
    """A folder of notes is many files, and so is an export of tables."""
    if file.suffix.lower() == ".md":
        return store in file.parents
    return file in table_files(store, file.suffix).values()


def _is_a_memory(data: bytes) -> bool:
    """A table or a page may quote records too, but only as a small part of unreadable text."""
    if is_database(data):
        return True
    try:
        graph = read_bytes(data)
    except FormatError:
        return False
    unread = sum(len(note.text) for note in graph.note_records if note.unread)
    is_markup = data.startswith((b"<!doctype", b"<?xml"))
    return bool(graph.records()) and 2 * unread < len(data) and not is_markup
