"""A folder of Markdown notes, or one note: an agent's memory, or memkit's export.

Each note is an entity, and its links are relations. `markdown_folder.py` lists a folder's notes,
and `markdown_note.py` parses one. This module joins them into a graph, and writes a graph as notes.
"""

import hashlib
import posixpath
import re
import unicodedata
from bisect import bisect_right
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

from memkit.errors import FileError, FormatError
from memkit.files.dialects import as_extra
from memkit.files.encodings import to_text
from memkit.files.formats.common import Export, joined_repeats
from memkit.files.formats.markdown_folder import (
    SUFFIXES,
    agent_at,
    is_hidden,
    list_folder,
    not_a_memory,
    require_within,
)
from memkit.files.formats.markdown_note import (
    RESERVED,
    FrontMatter,
    NoteBlock,
    NoteLink,
    Observation,
    ParsedNote,
    add_body,
    blocks,
    conflicts,
    entries,
    front_matter,
    lines_of,
    parsed_note,
)
from memkit.graph.agents import AGENTS, INDEX, UNKNOWN, Agent, Limit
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
from memkit.graph.source import UNTYPED, Place, Places, Size, Source
from memkit.paths import DEFAULT_LIMITS, Limits, first_bytes, read_file, shown
from memkit.progress import with_progress
from memkit.text.tokens import count_tokens
from memkit.text.wording import count, listing, visible

_LINE_END = re.compile(r"\r\n?|\n")
_UNMARKED = (
    "This may not be an agent's memory: it has no MEMORY.md, and few or no notes with a wiki link "
    "or with a name or type in front matter. It was read as plain Markdown, each file an entity."
)

_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/~]")
_ATTACHMENT = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|wav|canvas)\Z")
_ANCHOR = re.compile(r"(?<!\s)#")
_SEPARATORS = re.compile(r"[\s_-]+")

_UNDEFINED = "No entity has this name."
_RELATION = re.compile(r"(?:(.*) )?([→←]) \[\[([^\[\]]+)\]\]")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#([0-9]{1,5});|&(amp|lt|gt);")
_NAMED = {"amp": "&", "lt": "<", "gt": ">"}

# The checksum shows whether a note was edited. Those of memkit 0.1.0 have none.
_HEADER = b"---\nsource: memkit\nchecksum: %s\n---\n"
_OUR_MARK = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:.*\n){0,50}?source: memkit\r?\n")
# What masking and redaction leave, in a text or in the name of a linked note.
_STAND_IN = re.compile(rb"[\[-](?:masked|(?:secret|email|user|redacted)-\d)")
_NOT_IN_A_FILE_NAME = re.compile(r"[^\w .,()+-]|\.\.+")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE)
_SYNTAX = re.compile(r"[\\`*_\[\]#|~$%=^!]|^[-+]|(?<=\d)[.)](?= )")
_NOT_ON_A_LINE = re.compile(r"[\x00-\x08\n-\x1f\ud800-\udfff\ufffe\uffff]|\A\s|\s\Z")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def read_folder(path: Path, encoding: str | None, limits: Limits) -> Graph:
    """Read every note below a folder. One that cannot be read is reported, and stops no other."""
    listed = list_folder(path, limits)
    files = dict.fromkeys(listed.other_files, b"")
    for file in listed.notes:
        try:
            files[file] = read_file(path / file, limits)
        except (FileError, FormatError) as error:
            listed.unopened[file] = str(error)
    return read_notes(files, path, encoding, limits, listed.unopened)


def read_notes(
    files: Mapping[str, bytes],
    folder: Path,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    unopened: Mapping[str, str] | None = None,
) -> Graph:
    """Read a folder from its files' bytes, by their paths from its top, and open nothing.

    Of a file that is not a note only the name is used. `unopened` gives the reason for each file
    whose bytes could not be had. No files give an empty graph.
    """
    names = sorted(files, key=lambda file: (file != INDEX, file))
    names = [file for file in names if not is_hidden(file)]
    agent = agent_at(folder, [*names, *(unopened or ())])
    notes = [file for file in names if file.lower().endswith(SUFFIXES) and agent.is_note(file)]
    others = sorted({*names} - {*notes})
    require_within(sum(len(files[file]) for file in notes), limits)
    reader = _NotesReader(agent, encoding, limits)
    unread = dict(unopened or {})
    reader.reports += [_report(file, None, "unread-note", unread[file]) for file in sorted(unread)]
    for file in with_progress(notes, "Reading notes"):
        try:
            reader.add(file, files[file])
        except FormatError as error:
            reader.reports.append(_report(file, None, "unread-note", str(error)))
            unread[file] = str(error)
    if not reader.notes and reader.reports:
        raise FormatError(f"No note could be read. {reader.reports[0].message}")
    if not reader.has_marks:
        if len(others) > len(notes):
            raise not_a_memory(
                "It has no MEMORY.md, and most of its files are not Markdown", folder
            )
        reader.reports.append(Note(None, "plain-markdown", _UNMARKED))
    if others:
        listed = listing([*map(shown, others)])
        kind = f"{agent.name}'s notes" if agent.only else "Markdown"
        message = f"Left out {count(len(others), 'file')} other than {kind}: {listed}."
        reader.reports.append(Note(None, "other-files", message))
    return reader.graph([*others, *unread])


def read_note(path: Path, encoding: str | None, limits: Limits) -> Graph:
    require_within(path.stat().st_size, limits)
    reader = _NotesReader(agent_at(path.parent), encoding, limits)
    reader.add(path.name, read_file(path, limits))
    if not reader.has_marks:
        reader.reports.append(Note(None, "plain-markdown", _UNMARKED))
    return reader.graph(None)


def write_notes(graph: Graph, export: Export) -> None:
    """Write a note for each name, joined to the others by wiki links."""
    _plan_changes(export, _notes_of(graph))
    export.is_disposable = _is_untouched
    described = sum(bool(record.extra) for record in graph.records())
    fields = f"leaves out the extra fields of {count(described, 'record')}" if described else None
    export.tell_of_losses(graph, fields, joined_repeats(graph))


class _NotesReader:
    """Gathers parsed notes, since a link can be followed only once all of them are known."""

    def __init__(self, agent: Agent, encoding: str | None, limits: Limits) -> None:
        self._agent, self._encoding, self._limits = agent, encoding, limits
        self._sizes: dict[str, Size] = {}
        self.notes: list[ParsedNote] = []
        self.reports: list[Note] = []

    @property
    def has_marks(self) -> bool:
        """One such note is not enough: the documentation of a project may have one too."""
        marked = sum(n.is_marked or any(link.is_wiki for link in n.links) for n in self.notes)
        return self._agent is not UNKNOWN or 4 * marked >= len(self.notes)

    def add(self, file: str, data: bytes) -> None:
        file = _composed(file)
        note, reports, self._sizes[file] = _parsed(
            file, data, self._agent, self._encoding, self._limits.depth
        )
        # The cache keeps the original, and this reader may rename the note.
        self.notes.append(copy(note))
        self.reports += reports

    def graph(self, unread_files: list[str] | None) -> Graph:
        """`unread_files` is None for one note that is read without its neighbours."""
        resolver = _Resolver(self.notes, unread_files or [])
        self._make_names_distinct()
        places: defaultdict[Fact, list[Place]] = defaultdict(list)
        entities = []
        sections: dict[Fact, int] = {}
        for note in self.notes:
            if note.entity_type is None:
                continue
            entity = Entity(note.name, note.entity_type, (), 1, note.fields or None)
            entities.append(
                entity.with_observations((o.text, o.details) for o in note.observations)
            )
            places[EntityFact(note.name)].append(Place(note.file, 1))
            for text, line, _, section in note.observations:
                places[ObservationFact(note.name, text)].append(Place(note.file, line))
                if section:
                    sections[ObservationFact(note.name, text)] = section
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
        if self.notes and not (entities or relations):
            raise FormatError(
                "Its notes stand for names that no entity has. Load the whole export."
            )
        agent = self._agent if self._agent is not UNKNOWN else self._agent_by_fields()
        has_index = any(agent.is_index(n.file) and not n.is_exported for n in self.notes)
        is_folder = unread_files is not None
        where = Places(dict(places), is_folder, has_index, agent, self._sizes, sections)
        return Graph(
            tuple(entities),
            tuple(relations.values()),
            (),
            tuple(self.reports),
            Source(places=where),
        )

    def _agent_by_fields(self) -> Agent:
        keys = Counter(key for note in self.notes for key in note.fields)
        return next((a for a in AGENTS if a.field and 2 * keys[a.field] > len(self.notes)), UNKNOWN)

    def _make_names_distinct(self) -> None:
        """Name each note by its path if another has its name. Otherwise they would be merged."""
        uses = Counter(note.name for note in self.notes)
        taken = {name for name, times in uses.items() if times == 1}
        for note in self.notes:
            if uses[note.name] > 1:
                if note.name not in note.file:
                    note.fields = {"extra.name": note.name, **note.fields}
                name = _without_suffix(note.file)
                while name in taken:
                    name += ".md"
                note.name = name
                taken.add(name)


# From one commit to the next, most notes stay as they are.
@lru_cache(maxsize=2048)
def _parsed(
    file: str, data: bytes, agent: Agent, encoding: str | None, depth: int
) -> tuple[ParsedNote, list[Note], Size]:
    text, undecoded = to_text(data, encoding)
    # The last character may only be cut.
    if b"\0" in data and 100 * (text.count("\0") + text[:-1].count("\ufffd")) > len(text):
        raise FormatError("It looks like binary data, and not Markdown.")
    reports = [_report(file, bad.line, "encoding", bad.message) for bad in undecoded[:1]]
    lines = _LINE_END.split(text)
    top = front_matter("\n".join(lines), depth)
    if top.problem:
        line, why = top.problem
        message = f"Its front matter is kept as text: {why}."
        reports.append(_report(file, line, "front-matter", message))
    body = _body(lines, top, agent)
    size = _size(lines, top, body, agent.limit_of(file))
    if merges := conflicts(lines, body):
        message = "A merge was left unresolved here. The text on every side was read."
        reports += [_report(file, markers[0], "conflict-marker", message) for markers in merges]
        # Markdown would take one side for a heading, and the last marker for a quotation.
        marked = {number for markers in merges for number in markers}
        lines = ["" if number in marked else line for number, line in enumerate(lines, 1)]
        body = _body(lines, top, agent)
    if _is_exported(top, body):
        return _exported_note(file, top, body), reports, Size(count_tokens(text))
    return parsed_note(file, lines, top, body, agent), reports, size


def _body(lines: list[str], top: FrontMatter, agent: Agent) -> list[NoteBlock]:
    if agent.separator:
        return entries([""] * top.length + lines[top.length :], agent.separator)
    return blocks(lines, top.length)


def _report(file: str, line: int | None, code: str, message: str) -> Note:
    return Note(line, code, f"{visible(file)}: {message}", file)


def _size(lines: list[str], top: FrontMatter, body: list[NoteBlock], limit: Limit | None) -> Size:
    """Measure a note, and find the lines that its limit cuts off."""
    if limit is None:
        return Size(count_tokens("\n".join(lines)))
    skipped: set[int] = set()
    if limit.skips_comments:
        skipped.update(range(top.length + 1))
        for block in body:
            if block.kind == "other" and block.text[:4] == "<!--" and block.text[-3:] == "-->":
                skipped.update(lines_of(block))
    filled = [n for n, line in enumerate(lines, 1) if line.strip() and n not in skipped]
    numbers = [n for n in range(filled[0], filled[-1] + 1) if n not in skipped] if filled else []
    texts = [lines[number - 1] for number in numbers]
    sizes = [limit.measure(text) + 1 for text in texts]
    # The last line needs no line break.
    fullness = max((sum(sizes) - 1) / limit.size, len(texts) / limit.lines if limit.lines else 0)
    if fullness <= 1 or not limit.cuts:
        return Size(count_tokens("\n".join(texts)), fullness=fullness)
    start = bisect_right([*accumulate(sizes)][: limit.lines], limit.size * limit.head + 1)
    end = len(texts) - bisect_right([*accumulate(sizes[::-1])], limit.size * (1 - limit.head))
    end = max(end, start + 1)
    kept, cut = "\n".join(texts[:start] + texts[end:]), "\n".join(texts[start:end])
    lost = range(numbers[start], numbers[end - 1] + 1)
    return Size(count_tokens(kept), count_tokens(cut), lost, fullness)


class _Resolver:
    """Finds the note that a link means, in the list of notes and never on the disk."""

    def __init__(self, notes: list[ParsedNote], unread_files: Iterable[str]) -> None:
        self._by_file = {note.file: note for note in notes}
        self._unread = {tail for file in unread_files for tail in _tails(_composed(file))}
        self._by_key: defaultdict[str, list[ParsedNote]] = defaultdict(list)
        for note in notes:
            tails = _tails(_without_suffix(note.file))
            for key in {_link_key(text) for text in (*tails, note.name, *_other_names(note))}:
                self._by_key[key].append(note)

    def target(self, link: NoteLink, source: ParsedNote) -> ParsedNote | str | None:
        """Return the note, or the name of a missing one, or None if the link is to no note."""
        if link.is_wiki:
            # Obsidian escapes the bar before an alias, for the sake of tables.
            text = link.target.partition("|")[0].removesuffix("\\")
            return self._of_wiki_link(_composed(text).strip(), source)
        address = _composed(unquote(link.target.partition("#")[0])).replace("\\", "/")
        path = _path_from(source, address)
        if not address or _ELSEWHERE.match(address) or path.startswith("../"):
            return None
        if note := self._by_file.get(path):
            return note
        if path in self._unread:
            return None
        is_a_note = address.lower().endswith(SUFFIXES)
        return (
            self._named(path, source)
            or self._named(address, source)
            or (_without_suffix(path) if is_a_note else None)
        )

    def _of_wiki_link(self, text: str, source: ParsedNote) -> ParsedNote | str | None:
        # A name such as "C# tips" is tried whole, before its end is taken for an anchor.
        name = _ANCHOR.split(text, maxsplit=1)[0]
        if note := self._named(text, source) or self._named(name, source):
            return note
        path = _path_from(source, name)
        if note := self._by_file.get(f"{_without_suffix(path)}.md"):
            return note
        is_unread = {path, f"{path}.md", name, f"{name}.md"} & self._unread
        if not name or is_unread or path.startswith(("../", "/")) or _ATTACHMENT.search(name):
            return None
        return _without_suffix(name)

    def _named(self, text: str, source: ParsedNote) -> ParsedNote | None:
        """Of several, prefer an exact spelling, then the source's own folder, then the top."""
        text = _without_suffix(text.removeprefix("memory://"))
        folder = posixpath.dirname(source.file)

        def distance(note: ParsedNote) -> tuple[bool, bool, int]:
            stem = _without_suffix(note.file)
            is_exact = text in (note.name, stem, posixpath.basename(stem))
            return not is_exact, posixpath.dirname(stem) != folder, stem.count("/")

        return (
            min(self._by_key.get(_link_key(text), ()), key=distance, default=None) if text else None
        )


def _composed(text: str) -> str:
    """macOS may store an accent in a file's name apart from its letter."""
    return unicodedata.normalize("NFC", text)


def _without_suffix(file: str) -> str:
    return file.rpartition(".")[0] if file.lower().endswith(SUFFIXES) else file


def _tails(path: str) -> list[str]:
    """A link may leave out the folders at the start of a path."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _path_from(source: ParsedNote, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source.file), address))


def _link_key(text: str) -> str:
    return _SEPARATORS.sub("-", _composed(text).casefold())


def _other_names(note: ParsedNote) -> list[str]:
    aliases = note.fields.get("aliases")
    names = [note.fields.get("title"), note.fields.get("permalink")]
    # Claude Code opens a file's name with the note's type, and often leaves that out of a link.
    stem = posixpath.basename(_without_suffix(note.file))
    names.append(stem.removeprefix(f"{note.entity_type}_"))
    names += aliases if isinstance(aliases, list) else [aliases]
    return [name for name in names if isinstance(name, str)]


def _is_exported(top: FrontMatter, body: list[NoteBlock]) -> bool:
    return top.fields.get("source") == "memkit" and bool(body) and body[0].level == 1


def _exported_note(file: str, top: FrontMatter, body: list[NoteBlock]) -> ParsedNote:
    """Read a note that `export` wrote, in any release, and whatever was added to it by hand."""
    title, *rest = body
    fields = {key: value for key, value in top.fields.items() if key not in ("source", "checksum")}
    note = ParsedNote(
        file, _unescaped(title.text), "note", as_extra(fields, RESERVED), is_exported=True
    )
    note.observations += [Observation(text, line, {}) for line, text in top.leftovers.items()]
    if rest and rest[0].text == _UNDEFINED:
        note.entity_type, rest = None, rest[1:]
    elif rest and rest[0].text.startswith("Type:") and "\n" not in rest[0].text:
        note.entity_type, rest = _unescaped(rest[0].text.removeprefix("Type:").strip()), rest[1:]
    section, added = "", []
    for block in rest:
        section = block.text if block.kind == "heading" else section
        if block.kind == "item" and section == "Observations":
            note.observations.append(Observation(_unescaped(block.text), block.line, {}))
            note.links += block.links
        elif block.kind == "item" and (found := _RELATION.fullmatch(block.text)):
            label, arrow, stem = found.groups("")
            # As a path, the stem cannot be mistaken for another note's name.
            target = f"{stem}.md"
            note.links.append(NoteLink(target, block.line, False, _unescaped(label), arrow == "←"))
        else:
            added.append(block)
    add_body(note, added)
    note.observations.sort(key=lambda observation: observation.line)
    if note.entity_type is None and (note.observations or note.fields):
        note.entity_type = "note"
    return note


def _unescaped(text: str) -> str:
    """Undo the export's escapes. A Markdown parser would also replace control characters."""
    return _ESCAPE.sub(lambda m: m[1] or (chr(int(m[2])) if m[2] else _NAMED[m[3]]), text)


def _notes_of(graph: Graph) -> dict[str, bytes]:
    stems = _file_stems([*graph.first_row, *graph.undefined])
    files = {}
    for name, stem in stems.items():
        entity_type = graph.type_of(name)
        lines = [f"# {_literal(name)}", ""]
        lines += [_UNDEFINED if entity_type is None else f"Type: {_literal(entity_type)}"]
        links = [
            f"{_literal(r.relation_type)} → [[{stems[r.target]}]]"
            if r.source == name
            else f"{_literal(r.relation_type)} ← [[{stems[r.source]}]]"
            for r in graph.relations_touching([name])
        ]
        sections = {
            "Observations": map(_literal, graph.observations_of(name)),
            "Relations": dict.fromkeys(links),
        }
        for heading, items in sections.items():
            if bullets := [f"- {item}" for item in items]:
                lines += ["", f"## {heading}", "", *bullets]
        files[f"{stem}.md"] = _with_header(("\n".join(lines) + "\n").encode())
    return files


def _literal(stored: str) -> str:
    """Escape a text so that it is shown as it is, and `load` can restore every character."""
    escaped = _SYNTAX.sub(lambda found: "\\" + found[0], stored).translate(_ENTITIES)
    return _NOT_ON_A_LINE.sub(lambda found: f"&#{ord(found[0])};", escaped)


def _is_untouched(note: bytes) -> bool:
    """Tell whether a note is as an export wrote it, but for line ends and a byte order mark."""
    note = note.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    return note == _with_header(note.partition(b"\n---\n")[2])


def _plan_changes(export: Export, notes: dict[str, bytes]) -> None:
    """Plan an export over an earlier one: stale notes go, and edited ones stay."""
    # Stale notes come first, since where case is ignored a new note may have the same path.
    for file in sorted(export.target.glob("*.md")):
        if _composed(file.name) not in notes and _OUR_MARK.match(first_bytes(file, 2**16) or b""):
            export.files[file] = None
    edited, stale = [], {file.name.casefold() for file in export.files}
    for name, new in notes.items():
        file = export.target / name
        old = file.read_bytes() if file.is_file() else None
        if old is not None and not _OUR_MARK.match(old):
            raise FileError(f"{shown(file)} is a note that memkit did not write. Use a new folder.")
        is_edited = old and b"\nchecksum: " in old and not _is_untouched(old)
        if old and is_edited and name.casefold() not in stale and not _hides_more(new, old):
            edited.append(shown(name))
        else:
            export.files[file] = new
    if edited:
        export.remarks.append(
            f"Left {count(len(edited), 'note')} as you edited them: {listing(edited)}. "
            "Delete one to export it again."
        )


def _hides_more(new: bytes, old: bytes) -> bool:
    """Tell whether some of a note's text has been masked or redacted since it was exported."""
    return any(map(_STAND_IN.search, set(new.splitlines()).difference(old.splitlines())))


def _with_header(body: bytes) -> bytes:
    # The letter keeps YAML from taking the checksum for a number.
    return _HEADER % (b"x" + hashlib.sha256(body).hexdigest()[:16].encode()) + body


def _dash(found: re.Match[str]) -> str:
    """Combining marks stay: Hindi and Thai write their vowels with them."""
    return found[0] if unicodedata.category(found[0][0]).startswith("M") else "-"


def _file_stems(names: Iterable[str]) -> dict[str, str]:
    """Safe on every system, and distinct even where case and accents are folded."""
    stems: dict[str, str] = {}
    uses: dict[str, int] = {}
    for name in names:
        safe = _NOT_IN_A_FILE_NAME.sub(_dash, _composed(visible(name[:200])))
        base = safe.encode()[:120].decode(errors="ignore").strip(" .") or "unnamed"
        stem = base = "_" + base if _RESERVED_ON_WINDOWS.match(base) else base
        while stem.casefold() in uses:
            uses[base.casefold()] += 1
            stem = f"{base} ({uses[base.casefold()]})"
        uses[stem.casefold()] = 1
        stems[name] = stem
    return stems
