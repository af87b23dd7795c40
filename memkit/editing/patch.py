"""`patch`: the chosen rows of `review` as a diff of the notes, which memkit itself never writes.

A note is never rebuilt from the graph. Its own bytes are read again, and only the lines that a row
names are changed, once they are seen to say what the row expects.
"""

from __future__ import annotations

import difflib
import re
import unicodedata
import warnings
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from memkit.editing.apply import CHANGE_A_LINE, DROP_A_LINE, Action, Form, actions_of, carried_out
from memkit.errors import MemkitWarning, UsageError
from memkit.files.encodings import codec_of
from memkit.files.load import read_source
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import EntityFact, ObservationFact
from memkit.graph.source import HEADING_MARK, Place
from memkit.paths import DEFAULT_LIMITS, read_file
from memkit.text.masking import Masker
from memkit.text.wording import count, listing, shorten
from memkit.view import Badge, Lines, Result, View

if TYPE_CHECKING:
    import pandas as pd

_IN_A_PATCH = {*CHANGE_A_LINE, Form.LIST}
_AFTER_A_HEADING = re.compile(f"{HEADING_MARK}[ \n]")
_BULLET = re.compile(rb"[-+*]\s+")
_UNDERLINE = re.compile(rb"\s*(?:=+|-+)\s*")
_NEW_SECTION = "Other notes"


def patch(graph: Graph, proposals: pd.DataFrame) -> Patch:
    """Make a diff for `git apply` that carries out proposals of `review` in Markdown notes.

    Nothing is written. The diff corrects, drops or adds the lines that the rows name, and keeps
    every other byte. Apply it at the top of the notes' repository or, if they have none, in their
    folder.

    Parameters
    ----------
    graph : Graph
        The notes, as `load` gave them.
    proposals : pandas.DataFrame
        Rows of `review`'s result, of the kinds stale, repeat, superseded and index. Only the column
        `action` is read.

    Returns
    -------
    str
        A unified diff, which is empty if no line changes. A notebook shows it with secrets masked,
        but the text itself is exact. Write it as bytes, so that its line ends stay as they are.

    Raises
    ------
    UsageError
        If a row cannot be a patch, or its note has changed since it was loaded.

    Examples
    --------
    >>> import pathlib, tempfile, memkit
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "MEMORY.md").write_bytes(b"- Bake at 220 C\\n- Bake at 220 C\\n")
    >>> notes = memkit.load(folder)
    >>> print(*memkit.patch(notes, memkit.review(notes)).splitlines()[2:], sep="\\n")
    @@ -1,2 +1 @@
     - Bake at 220 C
    -- Bake at 220 C
    """
    notes = _Notes(require_graph(graph))
    actions = sorted(actions_of(proposals, "patch"))
    if others := [action for action in actions if action.form not in _IN_A_PATCH]:
        raise UsageError(
            f"No patch can {listing([notes.named(action) for action in others], 3)}. A patch only "
            "changes lines: choose among the rows of the kinds stale, repeat, superseded and index."
        )
    notes.carry_out(actions)
    text = Patch("".join(notes.diff()))
    text._mask = graph.mask
    return text


class Patch(Result, str):
    """The exact text of a diff, which is shown masked."""

    _mask = Masker()

    def __reduce__(self) -> tuple[type[Patch], tuple[str]]:
        # The masker knows secrets that are not in the diff, and a pickle must not carry those.
        return Patch, (str(self),)

    def _view(self) -> View:
        lines = self._mask(str(self)).replace("\r\n", "\n").split("\n")[:-1]
        tones = {"+": "good", "-": "bad"}
        shown = [line.rstrip("\t").expandtabs(4) for line in lines]
        badges = [Badge(line, tones[line[0]]) if line[:1] in tones else line for line in shown]
        notes = sum(line.startswith(("+++ b/", '+++ "b/')) for line in lines)
        return View(f"A patch of {count(notes, 'note')}.", [Lines(badges)], self._mask)


class _Unfit(Exception):
    """Why a note's bytes cannot take an edit."""


class _Notes:
    """The notes that the actions touch, each opened when it is first needed."""

    def __init__(self, graph: Graph) -> None:
        source = graph.source
        if source.places is None:
            raise UsageError(
                "A patch is for Markdown notes. For another memory use --write, or apply and save."
            )
        if source.origin is None or source.is_edited:
            raise UsageError("A patch is for notes as they are on the disk. Load them again.")
        self._graph, self._places, self._path = graph, source.places, source.origin.path
        self._folder = self._path if source.places.is_folder else self._path.parent
        self._loaded = _contents(graph)
        self._now = _contents(read_source(self._path, source.encoding))
        self._opened: dict[str, _PatchedNote] = {}

    def named(self, action: Action) -> str:
        return shorten(str(self._graph.mask.within(action)), 160)

    def carry_out(self, actions: list[Action]) -> None:
        after = carried_out(self._graph, [each for each in actions if each.form in DROP_A_LINE])
        staying = Counter((e.name, text) for e in after.entity_records for text in e.observations)
        kept = []
        for action in actions:
            try:
                if action.form == Form.LIST:
                    self._list(action)
                    continue
                for text in action.going:
                    fact = ObservationFact(action.entity, text)
                    places, old = self._places_of(fact), self._parts(fact, text)
                    if action.form == Form.KEEP:
                        kept += places
                    elif action.form == Form.REWORD:
                        for file, line in places:
                            self._note(file).reword(line, old, self._parts(fact, action.others[0]))
                    else:
                        # As in `apply`, it is the last copy that stays.
                        for file, line in places[: len(places) - staying[fact]]:
                            self._note(file).drop(line, old[-1])
            except _Unfit as cause:
                message = f"No patch can {self.named(action)}: {cause}"
                raise UsageError(shorten(self._graph.mask(message), 600)) from None
        if kept:
            where = listing([shorten(self._graph.mask(f"{f}:{n}")) for f, n in sorted(kept)])
            message = f"The patch leaves the paths that have no new place, at {where}."
            warnings.warn(f"{message} Correct those yourself.", MemkitWarning, stacklevel=3)

    def diff(self) -> Iterator[str]:
        above = (self._folder, *self._folder.parents)
        top = next((folder for folder in above if (folder / ".git").exists()), self._folder)
        for _, note in sorted(self._opened.items()):
            yield from _unified(note.path.relative_to(top).as_posix(), note.data, note.edited())

    def _list(self, action: Action) -> None:
        [(file, _)] = self._places_of(EntityFact(action.entity))
        texts = self._graph.observations_of(action.entity)
        if any(text.endswith(action.others[0]) for text in texts):
            return
        # Under the last heading, such as "Finished", the line would say something of its note.
        last = self._places.section_of(ObservationFact(action.entity, texts[-1])) if texts else None
        self._note(file).append(action.others[0], last is not None and _NEW_SECTION not in last)

    def _parts(self, fact: ObservationFact, text: str) -> list[str]:
        """Split a text into as many headings as the fact has, and its own words."""
        section = self._places.section_of(fact)
        if section is None:
            return [text]
        return _AFTER_A_HEADING.split(text, len(_AFTER_A_HEADING.split(section)))

    def _places_of(self, fact: EntityFact | ObservationFact) -> list[Place]:
        if fact not in self._places.by_fact:
            raise _Unfit("the notes do not have that. Review them again.")
        return self._places.by_fact[fact]

    def _note(self, file: str) -> _PatchedNote:
        if file not in self._opened:
            if self._now[file] != self._loaded[file]:
                raise _Unfit(f"{file} has changed since it was loaded. Load and review it again.")
            self._opened[file] = _PatchedNote(
                file, self._on_disk(file), self._graph.source.encoding
            )
        return self._opened[file]

    def _on_disk(self, file: str) -> Path:
        """A place has a name's accents joined to their letters, and the disk may not."""
        path = self._folder
        for part in file.split("/"):
            path = next(p for p in path.iterdir() if unicodedata.normalize("NFC", p.name) == part)
        return path


def _contents(graph: Graph) -> defaultdict[str, list[object]]:
    """Give all that each note says, and on which lines."""
    contents: defaultdict[str, list[object]] = defaultdict(list)
    places = graph.source.places
    for fact, where in places.by_fact.items() if places else ():
        for file, line in where:
            is_whole = isinstance(fact, EntityFact)
            records = graph.entities_named(fact[0]) if is_whole else ()
            contents[file].append((line, fact, [(e.entity_type, e.extra) for e in records]))
    return contents


class _PatchedNote:
    """One note's bytes and the edits to them. Lines count from 1, as they were when loaded."""

    def __init__(self, file: str, path: Path, encoding: str | None) -> None:
        self._file, self.path, self._encoding = file, path, encoding
        self.data = read_file(path, DEFAULT_LIMITS)
        if b"\0" in self.data:
            raise _Unfit(f"git takes {file} for a binary file. Save it as UTF-8.")
        self._lines = self.data.removeprefix(BOM_UTF8).splitlines(keepends=True)
        self._changed: dict[int, bytes] = {}
        self._added: list[bytes] = []

    def drop(self, line: int, words: str) -> None:
        own = words.split("\n")
        found = [each.strip() for each in self._lines[line - 1 : line - 1 + len(own)]]
        following = b"".join(self._lines[line - 1 + len(own) : line + len(own)])
        if bullet := _BULLET.match(found[0]):
            found[0] = found[0][bullet.end() :]
        expected = [self._encoded(each, n).strip() for n, each in enumerate(own, line)]
        if found != expected or (not bullet and _UNDERLINE.fullmatch(following)):
            raise _Unfit(f"{self._file}:{line} is a heading or a field. Edit it yourself.")
        self._changed |= dict.fromkeys(range(line, line + len(own)), b"")

    def reword(self, line: int, old: list[str], new: list[str]) -> None:
        """Each text is given as its headings, and then its own words."""
        if len(new) != len(old) or new[-1].count("\n") != old[-1].count("\n"):
            raise _Unfit("the new text has other headings or more or fewer lines than the old.")
        (*headings, own), (*new_headings, new_own) = old, new
        for number, pair in enumerate(zip(own.split("\n"), new_own.split("\n"), strict=True), line):
            self._replace(number, *pair)
        for heading, new_heading in reversed([*zip(headings, new_headings, strict=True)]):
            if heading != new_heading:
                line = next((n for n in range(line - 1, 0, -1) if self._is_heading(n, heading)), 1)
                self._replace(line, heading, new_heading)

    def append(self, text: str, under_a_new_heading: bool) -> None:
        last = self._lines[-1] if self._lines else b""
        if not self._added:
            # A heading with nothing under it yet is in no line's section.
            under_a_new_heading |= self.data.rstrip().rpartition(b"\n")[2].startswith(b"##")
            if last.strip() and (under_a_new_heading or not _BULLET.match(last.lstrip())):
                self._added.append(b"")
            if under_a_new_heading:
                self._added += [b"## " + _NEW_SECTION.encode(), b""]
        self._added.append(b"- " + self._encoded(text))

    def edited(self) -> bytes:
        data = b"".join(self._changed.get(n, line) for n, line in enumerate(self._lines, 1))
        if self._added:
            ends = re.findall(rb"\r\n?|\n", data)
            end = ends[-1] if ends else b"\n"
            added = end.join(self._added)
            data += added + end if not data or data.endswith(end) else end + added
        return BOM_UTF8 * self.data.startswith(BOM_UTF8) + data

    def _replace(self, line: int, old: str, new: str) -> None:
        if old == new or self._changed.get(line) == b"":
            return
        # The last match is taken, since a field's name or a bullet comes before the words.
        words = self._encoded(old.strip(), line) or b"\0"
        before, found, after = b"".join(self._lines[line - 1 : line]).rpartition(words)
        if not found:
            raise _Unfit(f"{self._file}:{line} has it escaped or folded. Edit it yourself.")
        changed = before + self._encoded(new.strip(), line) + after
        if self._changed.setdefault(line, changed) != changed:
            raise _Unfit(f"another row changes {self._file}:{line} in another way.")

    def _is_heading(self, line: int, words: str) -> bool:
        return self._lines[line - 1].strip(b"# \t\r\n") == self._encoded(words, line).strip(b"# ")

    def _encoded(self, text: str, line: int | None = None) -> bytes:
        """A note in a legacy encoding may have lines of UTF-8 too."""
        sample = b"".join(self._lines[line - 1 : line]) if line else b""
        codec = codec_of(self.data if sample.isascii() else sample, self._encoding)
        try:
            return text.encode(codec)
        except UnicodeError:
            raise _Unfit(f"the encoding of {self._file} lacks one of its letters.") from None


def _unified(name: str, old: bytes, new: bytes) -> Iterator[str]:
    """With a "diff --git" line, git would pass over the patch in silence in the wrong folder."""

    def lines(data: bytes) -> list[str]:
        return re.findall(r"[^\n]*\n|[^\n]+", data.decode("utf-8", "surrogateescape"))

    for line in difflib.unified_diff(lines(old), lines(new), _label("a", name), _label("b", name)):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _label(side: str, name: str) -> str:
    r"""Write a file's name as git does.

    >>> _label("a", "my note.md"), _label("a", 'say "hi".md')
    ('a/my note.md\t', '"a/say \\042hi\\042.md"')
    """
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\{ord(found[0]):03o}", name)
    return f'"{side}/{escaped}"' if escaped != name else f"{side}/{name}" + "\t" * (" " in name)
