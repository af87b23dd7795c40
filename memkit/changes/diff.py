"""`diff`: the changes between two graphs, whatever their order or dialect."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from memkit.changes.renames import likely_renames, merged_names
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import KINDS, Fact, Json, ObservationFact, Relation, RelationFact
from memkit.graph.source import HEADING_MARK, body_of
from memkit.text.jsontext import comparable, to_json
from memkit.text.masking import Masker, rewritten_data
from memkit.text.wording import arrow, count, quoted_listing, visible
from memkit.text.words import labelled_value
from memkit.view import Badge, Lines, Result, View

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T", bound=Hashable)

_SIGNS = {"added": "+", "removed": "-", "changed": "~", "merged": ">", "moved": ">"}
_TONES = {"added": "good", "removed": "bad", "changed": "warn", "merged": "plain", "moved": "plain"}
# By change, and by whether it concerns only a repeat of something that stays.
_OPENINGS = {
    ("merged", False): "Merged",
    ("moved", False): "Moved",
    ("added", False): "Added",
    ("removed", False): "Removed",
    ("changed", False): "Changed",
    ("added", True): "Repeated",
    ("removed", True): "Dropped repeats of",
}


def diff(old: Graph, new: Graph) -> Diff:
    """Say what was added, removed and changed. For an edit, that is all that `save` will change.

    Parameters
    ----------
    old, new : Graph
        The two versions.

    Returns
    -------
    Diff
        The changes. It is true if a fact changed, or if `new` is an edit that changes extra fields,
        other lines of the file or the order of an entity's observations.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> memkit.diff(g, memkit.rename(g, "ledger", "Ledger")).renames
    {'ledger': 'Ledger'}
    """
    return Diff(old, new)


class Diff(Result):
    """The changes between two graphs, as `diff` gives them.

    `len` counts them and `str` gives one a line. The text and the HTML view show a merged entity's
    facts as moved, where `changes` has a removal and an addition. They also say what else differs,
    such as order or extra fields, which is not counted as changes. In Markdown notes, a line that
    has only another heading or another note is one change, "moved".

    Attributes
    ----------
    old, new : Graph
        The two versions.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("fixture")
    >>> memkit.diff(memkit.Graph(), g).changes.change.unique().tolist()
    ['added']
    """

    def __init__(self, old: Graph, new: Graph) -> None:
        self.old, self.new = old, new
        before, after = require_graph(old), require_graph(new)
        self._renames = {old: new.name for old, new in likely_renames(before, after).items()}
        relations = list(_relation_changes(before, after, self._renames))
        self.rows = list(_entity_changes(before, after, self._renames))
        if before.source.places and after.source.places:
            self.rows = _with_lines_followed(self.rows)
        self.rows += [change for change, _, _ in relations]
        #: Each changed relation before and after. None is no relation.
        self.changed_relations = [(lost, gained) for _, lost, gained in relations]
        merged = {
            name: target
            for name, target in merged_names(after).items()
            if name in before.first_row and name not in self._renames
        }
        self._shown = list(_with_moves(self.rows, before, after, merged))
        self._beside_the_facts = list(_beside_the_facts(before, after, self._renames))

    @property
    def changes(self) -> pd.DataFrame:
        """One row for each change: change, kind, subject, old, new, note.

        `old` and `new` are an observation's text or an entity's or a relation's type. Where `note`
        says so, they are a name or an extra field's value.
        """
        from memkit.graph.tables import TEXT, findings_frame, from_rows

        frame = from_rows(self.rows, **dict.fromkeys(Change._fields, TEXT))
        return findings_frame(frame, self.mask)

    @property
    def renames(self) -> dict[str, str]:
        """Likely renames, old name to new."""
        return dict(self._renames)

    def __len__(self) -> int:
        return len(self.rows)

    def __bool__(self) -> bool:
        # Between two files, these are a matter of dialect.
        is_edit = self.new.source.is_edited
        return bool(self.rows or (is_edit and self._beside_the_facts))

    def __str__(self) -> str:
        return "\n".join(map(visible, [self.headline, *map(_line, self._shown)]))

    def _view(self) -> View:
        lines = (Badge(_line(_masked(c, self.mask)), _TONES[c.change]) for c in self._shown)
        return View(self.headline, [Lines(lines, len(self._shown), most=30)], self.mask)

    # The rest is for memkit's own modules.

    @cached_property
    def mask(self) -> Masker:
        """A masker that knows the secrets of both versions."""
        return self.old.mask | self.new.mask

    @property
    def masked_rows(self) -> list[Change]:
        """The changes with their secrets masked."""
        return [_masked(change, self.mask) for change in self.rows]

    @property
    def headline(self) -> str:
        """The number of changes of each kind, and what else differs."""
        tally = Counter((_OPENINGS[c.change, c.note == "repeat"], c.kind) for c in self._shown)
        sentences = []
        for opening in _OPENINGS.values():
            if parts := [count(n, kind) for kind in KINDS if (n := tally[opening, kind])]:
                sentences.append(f"{opening} {', '.join(parts)}.")
        old, new = self.old, self.new
        others = self._beside_the_facts
        if not (sentences or others) and old.content() != new.content():
            others = ["The records are arranged differently."]
        if (others := [*others, *_consequences(old, new)]) and not sentences:
            sentences = ["The facts are the same."]
        return " ".join(sentences + others) or "No changes."


class Change(NamedTuple):
    """One row of `Diff.changes`."""

    change: str
    kind: str
    subject: str
    old: str | None
    new: str | None
    note: str = ""


def _entity_changes(old: Graph, new: Graph, renames: dict[str, str]) -> Iterator[Change]:
    """Yield each entity's own changes, followed by those of its observations."""
    former = {target: source for source, target in renames.items()}
    gone = [name for name in old.first_row if name not in new.first_row and name not in renames]
    for name in [*gone, *new.first_row]:
        was = former.get(name, name)
        before = [old.entity_records[row] for row in old.rows_named(was)]
        after = [new.entity_records[row] for row in new.rows_named(name)]
        if [e.content() for e in before] == [e.content() for e in after]:
            continue
        if was != name:
            yield Change("changed", "entity", name, was, name, "likely renamed")
        had, has = (Counter(e.entity_type for e in side) for side in (before, after))
        for lost, gained, _ in _differences(had, has, same_thing=lambda _: "type"):
            paired = lost is not None and gained is not None
            note = "type" if paired else "repeat" if before and after else ""
            yield Change(_verb(lost, gained), "entity", name, lost, gained, note)
        if len(before) == len(after) == 1:
            yield from _field_changes("entity", name, before[0].own_extra(), after[0].own_extra())
        had, has = Counter(old.observations_of(was)), Counter(new.observations_of(name))
        for lost, gained, note in _differences(had, has, same_thing=_label_or_wording):
            yield Change(_verb(lost, gained), "observation", name, lost, gained, note)


def _with_lines_followed(changes: list[Change]) -> list[Change]:
    """Compare the lines of notes by their own words, since a heading is only their context."""
    lines = [change for change in changes if change.kind == "observation"]
    came: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for c in lines:
        if c.new is not None:
            came[_own_words(c.new)].append((c.subject, c.new))
    found = [change for change in changes if change.kind != "observation"]
    had: defaultdict[str, Counter[str]] = defaultdict(Counter)
    has: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for c in lines:
        if c.old is not None and (same := came[_own_words(c.old)]):
            name, text = next((each for each in same if each[0] == c.subject), same[0])
            same.remove((name, text))
            note = "under another heading" if name == c.subject else f"from {c.subject}"
            found.append(Change("moved", "observation", name, c.old, text, note))
        elif c.old is not None:
            had[c.subject][c.old] += 1
    for name, text in (line for same in came.values() for line in same):
        has[name][text] += 1
    for name in had | has:
        for lost, gained, _ in _differences(had[name], has[name], same_thing=_opening):
            found.append(Change(_verb(lost, gained), "observation", name, lost, gained))
    order = {name: place for place, name in enumerate(dict.fromkeys(c.subject for c in changes))}
    return sorted(found, key=lambda change: order[change.subject])


def _own_words(text: str) -> str:
    return " ".join(body_of(text).split()) or text


def _opening(text: str) -> Hashable:
    """A table or a nested list that grows keeps its first line."""
    headings, _, own = text.rpartition(HEADING_MARK)
    return headings, _label_or_wording(own.strip().partition("\n")[0])


def _relation_changes(
    old: Graph, new: Graph, renames: dict[str, str]
) -> Iterator[tuple[Change, RelationFact | None, RelationFact | None]]:
    """Yield each change with the relation before and after, unless it only follows a rename."""
    had, has = (Counter(map(Relation.triple, side.relation_records)) for side in (old, new))
    for triple in {r.triple(): None for r in old.relations_touching(renames)}:
        moved = triple.renamed(renames)
        if triple not in has and moved in has:
            had[moved] += had.pop(triple)
    for lost, gained, note in _differences(had, has, same_thing=lambda triple: triple.names):
        source, target, kind = gained or lost or ("", "", "")
        before, after = (side.relation_type if side else None for side in (lost, gained))
        subject, note = arrow(source, kind, target), "type" if lost and gained else note
        yield Change(_verb(lost, gained), "relation", subject, before, after, note), lost, gained
    extras = {r.triple(): r.extra for r in new.relation_records if r.extra}
    for r in old.relation_records:
        if r.extra and r.triple() in extras and had[r.triple()] == has[r.triple()] == 1:
            subject = arrow(r.source, r.relation_type, r.target)
            for change in _field_changes("relation", subject, r.extra, extras[r.triple()]):
                yield change, None, None


def _differences(
    had: Counter[T], has: Counter[T], same_thing: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None, str]]:
    """Yield removals and additions, paired where exactly one of each is about the same thing."""
    lost, gained = list((had - has).elements()), list((has - had).elements())
    before = _unique_by(same_thing, {item for item in lost if item not in has})
    after = _unique_by(same_thing, {item for item in gained if item not in had})
    replacements = {item: after[key] for key, item in before.items() if key in after}
    paired = Counter(replacements.values())
    for item in lost:
        yield item, replacements.pop(item, None), "repeat" if item in has else ""
    unpaired = (Counter(gained) - paired).elements()
    yield from ((None, item, "repeat" if item in had else "") for item in unpaired)


def _unique_by(key: Callable[[T], Hashable], items: Iterable[T]) -> dict[Hashable, T]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}


def _label_or_wording(text: str) -> Hashable:
    """Return a key that an edit keeps: the label, or else the words without punctuation."""
    labelled = labelled_value(text)
    return labelled[0] if labelled else tuple(re.findall(r"\w+", text.casefold()) or [text])


def _field_changes(kind: str, subject: str, before: Json, after: Json) -> Iterator[Change]:
    """A field that only one side has is a matter of dialect, not a change."""
    for key, value in before.items():
        if comparable(after.get(key, value)) != comparable(value):
            yield Change(
                "changed", kind, subject, to_json(value), to_json(after[key]), f"field {key}"
            )


def _verb(lost: object, gained: object) -> str:
    return "added" if lost is None else "removed" if gained is None else "changed"


def _with_moves(
    changes: list[Change], old: Graph, new: Graph, new_names: Mapping[str, str]
) -> Iterator[Change]:
    """Replace the removal and the addition of each fact of a merged entity by one move."""
    moves, arrivals = {}, set()
    for name, target in new_names.items():
        for row in old.rows_named(name):
            key = "entity", name, old.entity_records[row].entity_type
            moves[key] = Change("merged", "entity", name, None, None, f"into {target}")
        for text in set(old.observations_of(name)) & set(new.observations_of(target)):
            move = Change("moved", "observation", name, text, text, f"to {target}")
            moves["observation", name, text] = move
            arrivals.add(("observation", target, text))
    triples = {r.triple() for r in new.relations_touching(set(new_names.values()))}
    for r in old.relations_touching(new_names):
        source, target, kind = moved = r.triple().renamed(new_names)
        if moved in triples:
            before, after = arrow(r.source, kind, r.target), arrow(source, kind, target)
            move = Change("moved", "relation", before, kind, kind, f"to {after}")
            moves["relation", before, kind] = move
            arrivals.add(("relation", after, kind))
    for c in changes:
        if c.change == "removed":
            yield moves.get((c.kind, c.subject, c.old or ""), c)
        elif c.change != "added" or (c.kind, c.subject, c.new) not in arrivals:
            yield c


def _beside_the_facts(old: Graph, new: Graph, renames: dict[str, str]) -> Iterator[str]:
    """Say what differs although no fact came or went with it: order, fields and other lines."""
    if names := old.reordered_in(new):
        yield f"Reordered the observations of {quoted_listing(names, 3)}."
    had, has = _extra_fields(old, renames), _extra_fields(new, {})
    if had != has:
        stayed = {fact.renamed(renames) for fact in old.facts()} & new.facts().keys()
        # A changed field of an entity or a relation has a row of its own.
        of_lines = (field for field in had if isinstance(field[0], ObservationFact))
        for verb, fields in {
            "Added": (field for field in has if field not in had),
            "Dropped": (field for field in had if field not in has),
            "Changed": (field for field in of_lines if has.get(field, had[field]) != had[field]),
        }.items():
            if keys := [key for fact, key in fields if fact in stayed]:
                named = quoted_listing(list(dict.fromkeys(keys)), 3)
                yield f"{verb} {count(len(keys), 'extra field')} ({named})."
    gone = set(old.other_text_missing_from(new))
    if foreign := sum(to_json(record.fields) in gone for record in old.foreign):
        yield f"Dropped {count(foreign, 'foreign record')}."
    if (foreign := len(new.foreign) - len(old.foreign) + foreign) > 0:
        yield f"Added {count(foreign, 'foreign record')}."
    if rewritten := sum(map(new.source.has_rewritten, old.other_text())):
        yield f"Redacted {count(rewritten, 'other line')} of the file."
    if unread := sum(note.unread and note.text in gone for note in old.note_records):
        yield f"Dropped {count(unread, 'piece')} of unread text."


def _extra_fields(graph: Graph, renames: dict[str, str]) -> dict[tuple[Fact, str], str]:
    """The value of each extra field, by the fact that it describes and its key."""
    if not any(record.extra for record in graph.records()):
        return {}
    return {
        (fact.renamed(renames), key): value
        for fact, key, value in graph.claims()
        if key is not None and key != "entityType"
    }


def _consequences(old: Graph, new: Graph) -> Iterator[str]:
    """Say what follows from the changes, and from saving them to the file."""
    were_undefined = set(old.undefined)
    if names := [name for name in new.undefined if name not in were_undefined]:
        yield f"Leaves {count(len(names), 'name')} undefined: {quoted_listing(names, 3)}."
    is_one_file = old.source.origin and old.source.origin == new.source.origin
    if is_one_file and not (old.source.store or old.is_in_reference_format):
        codes = dict.fromkeys(note.code for note in old.note_records if not note.harmless)
        yield f"Saving rewrites the file as plain JSONL (its notes: {', '.join(codes)})."
    elif is_one_file and new.source.is_edited and b"\r\n" in (old.source.raw or b""):
        yield "Saving changes the line ends from CRLF to LF."


def _masked(change: Change, mask: Masker) -> Change:
    key = change.note.removeprefix("field ") if change.note.startswith("field ") else ""
    # A field's value is JSON, and is masked as the value that it stands for.
    old, new = (
        text and (to_json(rewritten_data(json.loads(text), mask, key)) if key else mask(text))
        for text in (change.old, change.new)
    )
    return change._replace(subject=mask(change.subject), old=old, new=new, note=mask(change.note))


def _line(c: Change) -> str:
    detail = _detail(c)
    body = f"{c.subject}: {detail}" if c.kind == "observation" else c.subject
    if c.kind != "observation" and detail:
        body += f" ({detail})"
    return f"{_SIGNS[c.change]} {c.kind:<11} {body}" + (f" [{c.note}]" if c.note else "")


def _detail(change: Change) -> str:
    if change.change == "changed":
        return " => ".join(text or '""' for text in (change.old, change.new))
    return "" if change.kind == "relation" else change.new or change.old or ""
