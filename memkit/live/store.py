"""The nine tools over a file, for `memkit serve`. Nothing that the file holds is ever lost."""

import time
from pathlib import Path

from memkit.errors import FormatError, MemkitError
from memkit.files import diagnosis, writing
from memkit.files.atomic import locked, read_if_present, replace_file
from memkit.files.paths import real_path, shown
from memkit.files.reading import read_bytes, salvage
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.tools.dispatch import READERS, TOOLS, run
from memkit.tools.outcome import Outcome
from memkit.tools.releases import Release


class Store:
    def __init__(self, path: Path, release: Release) -> None:
        self._path, self._release = path, release
        self._graph = Graph()
        self._data: bytes | None = None
        self._trusted_stamp: tuple[int, ...] | None = None

    def call(self, name: str, arguments: object) -> Outcome:
        try:
            if name in READERS or name not in TOOLS:
                self._refresh()
                return run(self._graph, name, arguments, self._release)
            return self._write(name, arguments)
        except (MemkitError, OSError) as error:
            message = f"{shown(self._path)}: {error}" if isinstance(error, FormatError) else error
            return Outcome(name, self._release, self._graph, error=str(message))

    def _write(self, name: str, arguments: object) -> Outcome:
        target = real_path(self._path)
        with locked(target):
            self._trusted_stamp = None
            self._refresh()
            outcome = run(self._graph, name, arguments, self._release)
            if outcome.error is not None:
                return outcome
            after = contents_of(outcome.graph)
            unread = (note for note in after.notes if note.unread)
            data = writing.render(after, self._release.final_newline, keep=unread)
            if data == self._data:
                return outcome
            if self._data and any(not n.unread and n.code != "foreign-record" for n in after.notes):
                # The file is about to be converted from another dialect or encoding.
                writing.back_up(target, self._data)
                writing.set_aside(target, (note for note in after.notes if note.partly_read))
            replace_file(target, data)
            self._trusted_stamp = None
            # Notes and echoed fields describe the file, so those are read from it afresh.
            if not after.notes and not self._release.echoes_records:
                self._graph, self._data = outcome.graph, data
        return outcome

    def _refresh(self) -> None:
        stamp = _settled_stamp(self._path)
        if stamp is None or stamp != self._trusted_stamp:
            data = read_if_present(self._path)
            if data != self._data:
                self._graph, self._data = graph_of(_read(data or b"")), data
            self._trusted_stamp = stamp


def _settled_stamp(path: Path) -> tuple[int, ...] | None:
    """None while the file is so fresh that another write could leave the same times on it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    tick = 0.05 if status.st_mtime_ns % 10**9 else 2
    if time.time() - max(status.st_mtime, status.st_ctime) < tick:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(data: bytes) -> Contents:
    """Deleting the last record may leave only odd lines; another program's document is refused."""
    contents = salvage(data)
    odd_lines_only = all(
        note.code == "foreign-record" or (note.unread and "\n" not in note.text)
        for note in contents.notes
    )
    if diagnosis.is_graph(contents) or (odd_lines_only and not diagnosis.is_configuration(data)):
        return contents
    return read_bytes(data)
