"""`diff`, and how its result reads."""

from __future__ import annotations

import json
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

from memkit.changes.differences import (
    Change,
    beside_the_facts,
    consequences,
    entity_changes,
    relation_changes,
    with_moves,
)
from memkit.changes.renames import likely_renames, merged_names
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import KINDS, RelationFact
from memkit.large_inputs import collector_paused
from memkit.text.jsontext import to_json
from memkit.text.masking import Masker, rewritten_data
from memkit.text.wording import count, visible
from memkit.view import Badge, Lines, Result, View

if TYPE_CHECKING:
    import pandas as pd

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
    such as order or extra fields, which is not counted as changes.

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
        with collector_paused():
            self._relations = list(relation_changes(before, after, self._renames))
        self._changes = list(entity_changes(before, after, self._renames))
        self._changes += [change for change, _, _ in self._relations]
        merged = {
            name: target
            for name, target in merged_names(after).items()
            if name in before.first_row and name not in self._renames
        }
        self._shown = list(with_moves(self._changes, before, after, merged))
        self._beside_the_facts = list(beside_the_facts(before, after, self._renames))

    @property
    def changes(self) -> pd.DataFrame:
        """One row for each change: change, kind, subject, old, new, note.

        `old` and `new` are an observation's text or an entity's or a relation's type. Where `note`
        says so, they are a name or an extra field's value.
        """
        from memkit.graph.tables import TEXT, findings_frame, from_rows

        frame = from_rows(self._changes, **dict.fromkeys(Change._fields, TEXT))
        return findings_frame(frame, self._mask)

    @property
    def renames(self) -> dict[str, str]:
        """Likely renames, old name to new."""
        return dict(self._renames)

    @cached_property
    def _mask(self) -> Masker:
        return self.old.mask | self.new.mask

    def __len__(self) -> int:
        return len(self._changes)

    def __bool__(self) -> bool:
        # Between two files, these are a matter of dialect.
        is_edit = self.new.source.is_edited
        return bool(self._changes or (is_edit and self._beside_the_facts))

    def __str__(self) -> str:
        return "\n".join(map(visible, [headline(self), *map(_line, self._shown)]))

    def _view(self) -> View:
        lines = (Badge(_line(masked_change(self, c)), _TONES[c.change]) for c in self._shown)
        return View(headline(self), [Lines(lines, len(self._shown), most=30)], self._mask)


def changes_of(difference: Diff) -> list[Change]:
    return difference._changes


def mask_of(difference: Diff) -> Masker:
    return difference._mask


def masked_change(difference: Diff, change: Change) -> Change:
    mask = difference._mask
    key = change.note.removeprefix("field ") if change.note.startswith("field ") else ""
    # A field's value is JSON, and is masked as the value that it stands for.
    old, new = (
        text and (to_json(rewritten_data(json.loads(text), mask, key)) if key else mask(text))
        for text in (change.old, change.new)
    )
    return change._replace(subject=mask(change.subject), old=old, new=new, note=mask(change.note))


def changed_relations(difference: Diff) -> list[tuple[RelationFact | None, RelationFact | None]]:
    return [(lost, gained) for change, lost, gained in difference._relations]


def headline(difference: Diff) -> str:
    tally = Counter((_OPENINGS[c.change, c.note == "repeat"], c.kind) for c in difference._shown)
    sentences = []
    for opening in _OPENINGS.values():
        if parts := [count(n, kind) for kind in KINDS if (n := tally[opening, kind])]:
            sentences.append(f"{opening} {', '.join(parts)}.")
    old, new = difference.old, difference.new
    others = difference._beside_the_facts
    if not (sentences or others) and old.content() != new.content():
        others = ["The records are arranged differently."]
    if (others := [*others, *consequences(old, new)]) and not sentences:
        sentences = ["The facts are the same."]
    return " ".join(sentences + others) or "No changes."


def _line(c: Change) -> str:
    detail = _detail(c)
    body = f"{c.subject}: {detail}" if c.kind == "observation" else c.subject
    if c.kind != "observation" and detail:
        body += f" ({detail})"
    return f"{_SIGNS[c.change]} {c.kind:<11} {body}" + (f" [{c.note}]" if c.note else "")


def _detail(change: Change) -> str:
    if change.change == "changed":
        return " => ".join(text or '""' for text in (change.old, change.new))
    return "" if change.kind == "relation" else change.old or change.new or ""
