"""From a path to `Graph`."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from memkit.errors import FileError, FormatError
from memkit.files.reader.encodings import to_text
from memkit.files.stores.markdown.blocks import blocks
from memkit.files.stores.markdown.exported import exported_note, is_exported
from memkit.files.stores.markdown.folder import Listing, list_folder, not_a_memory, require_within
from memkit.files.stores.markdown.front_matter import front_matter
from memkit.files.stores.markdown.index import unloaded_lines
from memkit.files.stores.markdown.links import Resolver, composed, without_suffix
from memkit.files.stores.markdown.notes import ParsedNote, parsed_note
from memkit.graph.graph import Graph
from memkit.graph.records import (
    Entity,
    EntityFact,
    Fact,
    Note,
    ObservationFact,
    Relation,
    RelationFact,
)
from memkit.graph.source import INDEX, UNTYPED, Place, Places, Source
from memkit.limits import Limits
from memkit.paths import read_file, shown
from memkit.text.wording import count, listing, visible

_LINE_END = re.compile(r"\r\n?|\n")
_UNMARKED = (
    "This may not be an agent's memory: it has no MEMORY.md, and few or no notes with a wiki link "
    "or with a name or type in front matter. It was read as plain Markdown, each file an entity."
)


def read_folder(path: Path, encoding: str | None, limits: Limits) -> Graph:
    files = list_folder(path, limits)
    reader = _Reader(encoding, limits)
    for file, reason in sorted(files.unopened.items()):
        reader.report(file, None, "unread-note", reason)
    for file in files.notes:
        try:
            reader.add(file, read_file(path / file, limits))
        except (FileError, FormatError) as error:
            reader.report(file, None, "unread-note", str(error))
            files.unopened[file] = str(error)
    if not reader.notes and reader.reports:
        raise FormatError(f"No note could be read. {reader.reports[0].message}")
    if not reader.has_marks:
        if len(files.other_files) > len(files.notes):
            raise not_a_memory("It has no MEMORY.md, and most of its files are not Markdown", path)
        reader.reports.append(Note(None, "plain-markdown", _UNMARKED))
    if others := files.other_files:
        names = listing([*map(shown, others)])
        message = f"Left out {count(len(others), 'file')} other than Markdown: {names}."
        reader.reports.append(Note(None, "other-files", message))
    return reader.graph(files)


def read_note(path: Path, encoding: str | None, limits: Limits) -> Graph:
    require_within(path.stat().st_size, limits)
    reader = _Reader(encoding, limits)
    reader.add(path.name, read_file(path, limits))
    if not reader.has_marks and not path.with_name(INDEX).is_file():
        reader.reports.append(Note(None, "plain-markdown", _UNMARKED))
    return reader.graph(None)


class _Reader:
    def __init__(self, encoding: str | None, limits: Limits) -> None:
        self._encoding, self._limits = encoding, limits
        self._unloaded = range(0)
        self._has_index = False
        self.notes: list[ParsedNote] = []
        self.reports: list[Note] = []

    @property
    def has_marks(self) -> bool:
        """One such note is not enough: the documentation of a project may have one too."""
        marked = sum(n.is_marked or any(link.is_wiki for link in n.links) for n in self.notes)
        return self._has_index or 4 * marked >= len(self.notes)

    def report(self, file: str, line: int | None, code: str, message: str) -> None:
        self.reports.append(Note(line, code, f"{visible(file)}: {message}", file))

    def add(self, file: str, data: bytes) -> None:
        file = composed(file)
        lines = _LINE_END.split(self._decoded(file, data))
        top = front_matter("\n".join(lines), self._limits.depth)
        if top.problem:
            line, why = top.problem
            self.report(file, line, "front-matter", f"Its front matter is kept as text: {why}.")
        body = blocks(lines, top.length)
        if is_exported(top, body):
            self.notes.append(exported_note(file, top, body))
            return
        self.notes.append(parsed_note(file, lines, top, body))
        if file == INDEX:
            self._has_index, self._unloaded = True, unloaded_lines(lines, top.length, body)

    def graph(self, files: Listing | None) -> Graph:
        resolver = Resolver(self.notes, [*files.other_files, *files.unopened] if files else [])
        self._make_names_distinct()
        places: defaultdict[Fact, list[Place]] = defaultdict(list)
        entities = []
        for note in self.notes:
            if note.entity_type is None:
                continue
            entity = Entity(note.name, note.entity_type, (), 1, note.fields or None)
            entities.append(
                entity.with_observations((o.text, o.details) for o in note.observations)
            )
            places[EntityFact(note.name)].append(Place(note.file, 1))
            for text, line, _ in note.observations:
                places[ObservationFact(note.name, text)].append(Place(note.file, line))
        relations: dict[RelationFact, Relation] = {}
        # An export states a relation in both notes, and its place is where it starts.
        links = [(note, link) for note in self.notes for link in note.links]
        for note, link in sorted(links, key=lambda pair: pair[1].is_incoming):
            target = resolver.target(link, note)
            if target is None or (
                target is note and link.relation_type == UNTYPED and not note.is_exported
            ):
                continue
            ends = note.name, target if isinstance(target, str) else target.name
            source, end = reversed(ends) if link.is_incoming else ends
            fact = RelationFact(source, end, link.relation_type)
            if not (link.is_incoming and fact in relations):
                relations.setdefault(fact, Relation(*fact, link.line))
                places[fact].append(Place(note.file, link.line))
        if not (entities or relations):
            raise FormatError(
                "Its notes stand for names that no entity has. Load the whole export."
            )
        where = Places(dict(places), files is not None, self._has_index, self._unloaded)
        return Graph(
            tuple(entities),
            tuple(relations.values()),
            (),
            tuple(self.reports),
            Source(places=where),
        )

    def _make_names_distinct(self) -> None:
        """Name each note by its path if another has its name. Otherwise they would be merged."""
        uses = Counter(note.name for note in self.notes)
        taken = {name for name, times in uses.items() if times == 1}
        for note in self.notes:
            if uses[note.name] > 1:
                if note.name not in note.file:
                    note.fields = {"extra.name": note.name, **note.fields}
                name = without_suffix(note.file)
                while name in taken:
                    name += ".md"
                note.name = name
                taken.add(name)

    def _decoded(self, file: str, data: bytes) -> str:
        text, undecoded = to_text(data, self._encoding)
        # The last character may only be cut.
        if b"\0" in data and 100 * (text.count("\0") + text[:-1].count("\ufffd")) > len(text):
            raise FormatError("It looks like binary data, and not Markdown.")
        if undecoded:
            self.report(file, undecoded[0].line, "encoding", undecoded[0].message)
        return text
