"""Following the lines of Markdown notes through their versions: when each came, and when it went.

`blame` follows facts, which suits a server's file. Notes are edited as text, and there a fact is
too coarse: it opens with its headings, and may be a whole table. So a line is known here by its own
words, under any heading and in any note, and a version costs only as much as the notes it changed.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz import fuzz, process

from memkit.changes.blame import Churn, Gain, is_mass_deletion
from memkit.changes.versions import Version
from memkit.graph.graph import Graph
from memkit.graph.records import Fact, ObservationFact

_LINE_END = re.compile(r"\r\n?|\n")
_BULLET = re.compile(r"\s*(?:(?:[-+*]|\d{1,9}[.)])\s+)?")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")
_FIELD = re.compile(r"(?!description:)[\w.-]+:")
_ONLY_MARKUP = re.compile(r"[-\s|:=*_>#§]*")
# A private key stays in one piece, since no single line of it could be recognised and masked.
_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[ \t]*"
    r"(?:\n[ \t>]*+(?:[\w-]+: \S+|[\w+/=]*)[ \t]*(?=\n|\Z))*(?:\n[ \t>]*-----END )?"
)
# A sentence this long is not written twice by chance.
_WORDS_IN_A_LONG_LINE = 6
_LEAST_LIKENESS = 70


class Line(NamedTuple):
    number: int
    #: Without its indentation and its bullet.
    text: str
    #: What it is known by: its text, with single spaces.
    words: str
    section: str
    #: A heading, a fence or a field of front matter. It is dated, but neither counted nor lost.
    is_context: bool
    #: The lines that may label a secret in this one: the first of its block, and the one above.
    above: tuple[str, str]


@dataclass(eq=False)
class _Life:
    """One line, from the version that wrote it, wherever it has moved since."""

    learned_in: int


class LostLine(NamedTuple):
    version: int
    #: The note's path at the time.
    file: str
    line: Line
    #: The lines that the same version added to that note.
    beside: Sequence[str]

    def became(self) -> str | None:
        """Return the new line that is most like this one, if it looks like a rewording."""
        found = process.extractOne(
            self.line.text, self.beside, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS
        )
        return found[0] if found else None


class NoteChange(NamedTuple):
    """What one version did to one note."""

    version: int
    file: str
    added: int
    removed: int


_Notes = dict[str, list[tuple[Line, _Life]]]


class LineBlame:
    """The last change to every line, given what `NotesPast.changes` yields from `start` on."""

    def __init__(
        self,
        versions: Sequence[Version],
        changes: Iterable[Mapping[str, str | None]],
        start: int = 0,
    ) -> None:
        self.churn: list[Churn | None] = []
        #: The numbers of notes and of lines in each version.
        self.sizes: list[tuple[int, int]] = []
        self.changes: list[NoteChange] = []
        #: The old path, the new path and the version of each note that was moved.
        self.moves: list[tuple[str, str, int]] = []
        #: The notes of the last version.
        self.notes: _Notes = {}
        self._gone: dict[_Life, LostLine] = {}
        last_child = {parent: i for i, v in enumerate(versions) for parent in v.parents}
        states: dict[int, tuple[_Notes, int]] = {}
        for index, texts in enumerate(changes, start):
            parents = [states.get(parent, ({}, 0)) for parent in versions[index].parents]
            first, size = parents[0]
            self.notes = self._advance(index, [notes for notes, _ in parents], texts, size)
            size += sum(_size(self.notes, file) - _size(first, file) for file in texts)
            self.sizes.append((len(self.notes), size))
            states[index] = self.notes, size
            states = {i: state for i, state in states.items() if last_child.get(i, 0) > index}

    def gains(self, graph: Graph) -> dict[Fact, Gain]:
        """Credit each observation of the last version to the newest of its lines."""
        starts: defaultdict[str, dict[int, ObservationFact]] = defaultdict(dict)
        for fact, places in graph.source.places.by_fact.items() if graph.source.places else ():
            for place in places if isinstance(fact, ObservationFact) else ():
                starts[place.file][place.line] = fact  # type: ignore[assignment]
        learned_in: dict[Fact, int] = {}
        for file, held in self.notes.items():
            current, end = None, 0
            for line, life in held:
                if opened := starts[file].get(line.number):
                    current, end = opened, line.number + opened.text.count("\n")
                if current and line.number <= end and (opened or not line.is_context):
                    learned_in[current] = max(learned_in.get(current, 0), life.learned_in)
        return {f: Gain(i, i) for f in graph.facts() if (i := learned_in.get(f)) is not None}

    def lost(self) -> list[LostLine]:
        """List the lines whose words are gone, each with its last loss, the earliest first.

        A long line is not gone if any note has it, or if its own has it wrapped in another way or
        within a longer line. A short one, such as "Done", counts only in its own note.
        """
        lives = {life for held in self.notes.values() for _, life in held}
        present = {(file, line.words) for file, held in self.notes.items() for line, _ in held}
        anywhere = {words for _, words in present}
        flowed = {f: " ".join(line.words for line, _ in held) for f, held in self.notes.items()}
        found: dict[tuple[str, str], LostLine] = {}
        for life, loss in self._gone.items():
            file, words = self.path_now(loss.file, loss.version), loss.line.words
            is_long = words.count(" ") + 1 >= _WORDS_IN_A_LONG_LINE
            is_kept = is_long and (words in anywhere or f" {words} " in f" {flowed.get(file)} ")
            if not (life in lives or (file, words) in present or is_kept):
                found[file, words] = loss
        return sorted(found.values(), key=lambda loss: (loss.version, loss.file, loss.line.number))

    def path_now(self, file: str, version: int) -> str:
        for old, new, index in self.moves:
            if old == file and index >= version:
                file = new
        return file

    def _advance(
        self, index: int, parents: list[_Notes], texts: Mapping[str, str | None], size: int
    ) -> _Notes:
        """Return a version's notes, and record what it did itself and not through a branch."""
        before = {life: (f, line) for p in parents for f in texts for line, life in p.get(f, ())}
        notes = {file: held for file, held in parents[0].items() if file not in texts}
        fresh = {file: list(lines_of(text)) for file, text in texts.items() if text is not None}
        after = [(file, line) for file, lines in fresh.items() for line in lines]
        lives = _matched(before, after)

        added: defaultdict[str, list[str]] = defaultdict(list)
        carried: Counter[tuple[str, str]] = Counter()
        notes |= {file: [] for file in fresh}
        for (file, line), life in zip(after, lives, strict=True):
            if life and (old := before.pop(life)[0]) not in fresh:
                carried[old, file] += 1
            elif not (life or line.is_context):
                added[file].append(line.text)
            notes[file].append((line, life or _Life(index)))

        # Both sides of a merge may have written the same line, and it keeps one.
        shared = {(file, line.words) for file, line in after} if len(parents) > 1 else set()
        removed: Counter[str] = Counter()
        for life, (file, line) in before.items():
            is_inherited = len(parents) > 1 and life in self._gone
            if not (line.is_context or is_inherited or (file, line.words) in shared):
                self._gone[life] = LostLine(index, file, line, added[file])
                removed[file] += 1

        came = {file for file in fresh if not any(file in parent for parent in parents)}
        went = {f for f in texts if f not in fresh and all(f in parent for parent in parents)}
        for (old, new), lines in carried.most_common():
            if old in went and new in came and 2 * lines >= len(parents[0][old]):
                self.moves.append((old, new, index))
                went.remove(old)
                came.remove(new)
        self.changes += [
            NoteChange(index, file, len(added[file]), removed[file])
            for file in texts
            if added[file] or removed[file]
        ]
        new_lines, old_lines = sum(map(len, added.values())), removed.total()
        # Agents rewrite their notes all the time, so only what is not replaced is a deletion.
        net = Counter(observation=old_lines - new_lines)
        is_mass = bool(old_lines and not notes) or is_mass_deletion(net, Counter(observation=size))
        gained = Counter(entity=len(came), observation=new_lines)
        self.churn.append(Churn(gained, Counter(entity=len(went), observation=old_lines), is_mass))
        return notes


def lines_of(text: str) -> Iterator[Line]:
    """Yield the lines of a note that say something.

    >>> [(line.text, line.is_context) for line in lines_of("# Ovens\\n\\n- Clean weekly\\n---")]
    [('Ovens', True), ('Clean weekly', False)]
    """
    rows = _rows(text)
    has_front_matter = rows[0].rstrip() == "---" and bool(re.match(r"[\w.-]+:", "".join(rows[1:2])))
    fence = section = first = above = ""
    for number, (row, below) in enumerate(zip(rows, [*rows[1:], ""], strict=True), 1):
        if _ONLY_MARKUP.fullmatch(row):
            has_front_matter &= number == 1 or row.rstrip() != "---"
            first = first if row.strip() else ""
            continue
        bullet = _BULLET.match(row)
        own, is_context = row[bullet.end() if bullet else 0 :].rstrip(), False
        if has_front_matter:
            is_context = bool(_FIELD.match(own))
        elif marks := _FENCE.fullmatch(own):
            fence, is_context = "" if fence and own.startswith(fence) else fence or marks[1], True
        elif not fence and (heading := _HEADING.match(row)):
            section = own = heading[1].rstrip()
            is_context = _heads_something(row, (rows[n] for n in range(number, len(rows))))
        elif not (fence or first) and row.startswith(own) and _UNDERLINE.fullmatch(below):
            section, is_context = own, True
        yield Line(number, own, " ".join(own.split()), section, is_context, (first, above))
        first, above = first or row, row


def _heads_something(heading: str, below: Iterable[str]) -> bool:
    """A heading with nothing under it, unless it is the title, says something itself."""
    level = heading.split()[0]
    following = next((row.split()[0] for row in below if row.strip()), "#")
    return level == "#" or not level.startswith(following)


def _rows(text: str) -> list[str]:
    """Split a text into lines. A private key takes one, and leaves the following ones empty."""
    text = _LINE_END.sub("\n", text)
    rows = text.split("\n")
    for key in reversed(list(_KEY.finditer(text))):
        start, end = (text.count("\n", 0, place) for place in key.span())
        rows[start : end + 1] = ["\n".join(rows[start : end + 1]), *[""] * (end - start)]
    return rows


_SAME: tuple[Callable[[str, Line], Hashable], ...] = (
    lambda file, line: (file, line.section, line.words),
    lambda file, line: (file, line.words),
    lambda _, line: line.words,
)


def _matched(
    before: Mapping[_Life, tuple[str, Line]], after: Sequence[tuple[str, Line]]
) -> list[_Life | None]:
    """Find each line's earlier self: in its section, then in its note, then in any other."""
    found: list[_Life | None] = [None] * len(after)
    free = dict(sorted(before.items(), key=lambda item: item[0].learned_in))
    for key in _SAME:
        waiting: defaultdict[Hashable, deque[_Life]] = defaultdict(deque)
        for life, place in free.items():
            waiting[key(*place)].append(life)
        for row, place in enumerate(after):
            if found[row] is None and (lives := waiting.get(key(*place))):
                del free[lives[0]]
                found[row] = lives.popleft()
    return found


def _size(notes: _Notes, file: str) -> int:
    return sum(not line.is_context for line, _ in notes.get(file, ()))
